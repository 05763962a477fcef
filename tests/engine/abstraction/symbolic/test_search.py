"""The SAT-based search alone, against the search that lists states and against a brute-force reading."""

from random import Random

import pytest
from msgspec.structs import replace

from tests.automations import declaring, home, rule
from tests.language.strategies import EFFORT
from tests.oracles import automations as oracle
from tests.sketch import machine
from workbench.engine.abstraction.effort import EffortMeter
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.symbolic import pdr, solving
from workbench.engine.abstraction.symbolic.circuits import Circuit
from workbench.engine.abstraction.system import System
from workbench.engine.interactions import agenda
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.races import Races
from workbench.ir.lower.expansion import expanded

BATCH = 20
ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'


def races(project, symbolic):
    """The pairs that race, each with whether that is certain, and the rules that are left undecided."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agenda, "_GLANCE", 0 if symbolic else 6)
        patch.setattr(agenda, "_IF_SMALL", agenda.Allowance((agenda.Retry(1, symbolic),), 3_000_000))
        ledger = Ledger(System(expanded(project)), 60)
        Races(ledger).run()
    report = ledger.report()
    pairs = {frozenset((*each.rules, *(ref.id for ref in each.elements))): each.certain for each in report.findings}
    return pairs, {name for each in report.unverified if each.reason != "possible" for name in each.rules}


@pytest.mark.parametrize("batch", range(2 * EFFORT))
def test_both_searches_find_the_same_races(batch):
    racing = undecided = 0
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        project = oracle.random_project(Random(seed), timed=seed % 2 == 0)
        (ours, open_here), (listed, open_there) = races(project, True), races(project, False)
        known = {*listed, *(oracle.first_races(project, 300) if "m" not in open_here else ())}
        assert all(pair - {"m"} <= open_here for pair in known - {*ours}), seed
        assert all(pair - {"m"} <= open_there for pair in {*ours} - {*listed}), seed
        racing, undecided = racing + bool(ours), undecided + bool(open_here)
    assert racing
    assert undecided <= 3


def random_timetable(random):
    """Rules that wait a lot, also for unknown times, from moments of the calendar and from each other's events."""
    triggers = ["at 06:00", "at 06:02", "at 06:05", "every 1h", "sunset", "event e", "event relay"]
    waits = ["wait 1min", "wait 2min", "wait 3min", 'wait unknown("u")', "raise relay", "if s.slow { wait 1min }"]
    rules = (
        rule(
            f"r{at}",
            "; ".join(random.sample(triggers, random.randint(1, 2))),
            "; ".join([*random.choices(waits, k=random.randint(0, 3)), last]),
            mode=random.choice(["single", "restart"]),
        )
        for at, last in enumerate((ON, OFF, "raise relay"))
    )
    return home(*rules)


@pytest.mark.parametrize("batch", range(EFFORT))
def test_both_searches_agree_on_which_waits_can_end_together(batch):
    racing = undecided = 0
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        project = random_timetable(Random(seed))
        (ours, open_here), (listed, open_there) = races(project, True), races(project, False)
        assert all(pair <= open_here for pair in {*listed} - {*ours}), seed
        assert all(pair <= open_there for pair in {*ours} - {*listed}), seed
        racing, undecided = racing + bool(ours), undecided + bool(open_here)
    assert racing
    assert undecided <= 5


PAIR = frozenset("ab")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("event e", ON, "s.t < s.goal - 2"), ("event e", OFF, "s.t > s.goal + 2"), {}),
        (("event e", ON, "s.t < s.goal + 2"), ("event e", OFF, "s.t > s.goal - 2"), {PAIR: True}),
        (("event e", ON, "s.t < s.low and s.low < s.high"), ("event e", OFF, "s.t > s.high"), {}),
        (("event e", ON, "s.t < 0 and s.low > 0"), ("event e", OFF, "2 * s.t > s.low + 1"), {}),
        (("event e", ON, "s.t < 0"), ("event e", OFF, "s.t > s.low"), {PAIR: True}),
        (("event e", "light.x.level := s.t"), ("event e", "light.x.level := s.t"), {}),
        (("event e", "light.x.level := s.t"), ("event e", "light.x.level := s.t + 1"), {PAIR: True}),
        (("event e", f"wait 10s; wait 20s; {ON}"), ("event e", f"wait 30s; {OFF}"), {PAIR: True}),
        (("event e", f"wait 10s; if s.slow {{ wait 21s }}; {ON}"), ("event e", f"wait 30s; {OFF}"), {}),
        (("at 07:00", f"wait 10min; {ON}"), ("at 07:10", OFF), {PAIR: True}),
        (("every 10min", ON, "env.time_of_day < 07:00"), ("at 07:10", OFF), {}),
        (("event e", ON, 'unknown("the weather")'), ("event e", OFF), {PAIR: False}),
        (("event e", ON, 'unknown("the weather") or s.dark'), ("event e", OFF), {PAIR: True}),
        (("event start", f"wait for {{ event e }}; {ON}"), ("event e", OFF), {PAIR: True}),
        (("s.t > 5 becomes true for 1min", ON), ("s.t < 5 becomes true for 1min", OFF), {}),
        (("s.t > 5 becomes true for 1min", ON), ("s.t > 7 becomes true for 1min", OFF), {PAIR: True}),
    ],
)
def test_two_rules(first, second, expected):
    assert races(home(rule("a", *first), rule("b", *second)), symbolic=True) == (expected, set())


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_rule_on_another_time_trigger_can_come_between_the_two_tests(symbolic):
    rules = (
        rule("a", "at 07:00", ON, "f.flag == 1"),
        rule("b", "at 07:00", OFF, "f.flag == 0"),
        rule("c", "every 1h", "f.flag := 0"),
    )
    assert races(home(*rules), symbolic) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_wait_that_ends_together_with_another_can_come_between_the_two_tests(symbolic):
    rules = (
        rule("start", "event e", "wait 5s; f.go := 1"),
        rule("a", "f.go changes to 1", ON, "f.flag == 1"),
        rule("b", "f.go changes to 1", OFF, "f.flag == 0"),
        rule("c", "event e", "wait 5s; f.flag := 0"),
    )
    assert races(home(*rules), symbolic) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
def test_another_time_trigger_can_start_a_rule_that_comes_between_the_two_tests(symbolic):
    rules = (
        rule("a", "at 07:00", f"{ON}; if 1 == f.never and 2 == f.never {{ raise clear }}", "f.flag == 1"),
        rule("b", "at 07:00", OFF, "f.flag == 0"),
        rule("c", "event clear", "f.flag := 0"),
        rule("d", "every 1h", "raise clear"),
    )
    assert races(home(*rules), symbolic) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("trigger", "others"),
    [
        ("f.go changes to 1", [("event e", "wait 5s; f.go := 1"), ("event e; f.go changes", "wait 5s; f.flag := 0")]),
        ("at 07:10", [("at 07:00; light.x.state changes", "wait 10min; f.flag := 0")]),
    ],
)
def test_a_wait_that_the_race_itself_can_start_may_be_running_already(trigger, others, symbolic):
    rules = rule("a", trigger, ON, "f.flag == 1"), rule("b", trigger, OFF, "f.flag == 0")
    project = home(*rules, *(rule(f"r{at}", *each) for at, each in enumerate(others)))
    assert races(project, symbolic) == ({PAIR: True}, set())


@pytest.mark.parametrize(
    ("trigger", "start"),
    [("at 07:00", ("at 06:00", "raise k")), ("event go", ("event e", "raise k; wait 1h; raise go"))],
)
def test_the_deadline_of_a_machine_can_come_between_the_two_tests(trigger, start):
    rules = rule("a", trigger, ON, "f.flag == 1"), rule("b", trigger, OFF, "f.flag == 0"), rule("start", *start)
    waiting = machine("m", "* -> p", "p -> q: k", "q -> p: after 1h / f.flag := 0")
    project = declaring(home(*rules, machines=(waiting,)), "f.flag", input=True)
    assert races(project, symbolic=False) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("trigger", ["at 07:00", "event go"])
def test_a_rule_that_the_race_itself_can_start_may_have_a_time_trigger_too(trigger, symbolic):
    rules = (
        rule("start", "at 06:00", "wait 1h; raise go"),
        rule("a", trigger, f"{ON}; if 1 == f.never and 2 == f.never {{ raise clear }}", "f.flag == 1"),
        rule("b", trigger, OFF, "f.flag == 0"),
        rule("c", "event clear; every 1h", "f.flag := 0"),
    )
    assert races(home(*rules), symbolic) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(("wait", "passive"), [("1s", False), ('unknown("u")', False), ('unknown("u")', True)])
def test_the_two_waits_that_end_together_may_follow_a_single_one(wait, passive, symbolic):
    project = home(
        rule("first", "event e", f"wait {wait}; f.ready := 1", passive=passive),
        rule("start", "f.ready changes to 1", "wait 5s; f.go := 1"),
        rule("a", "f.go changes to 1", ON, "f.flag == 1"),
        rule("b", "f.go changes to 1", OFF, "f.flag == 0"),
        rule("c", "f.ready changes to 1", "wait 5s; f.flag := 0"),
    )
    pairs, undecided = races(declaring(declaring(project, "f.ready", "0"), "f.go", "0"), symbolic)
    assert (set(pairs), undecided) == ({PAIR}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("trigger", ["event e", "at 07:00"])
@pytest.mark.parametrize("length", ["5s", 'unknown("v")'])
def test_a_wait_after_one_of_unknown_length_may_end_together_with_another(length, trigger, symbolic):
    rules = rule("a", trigger, f'wait unknown("u"); wait {length}; {ON}'), rule("b", trigger, f"wait 60s; {OFF}")
    assert races(home(*rules), symbolic) == ({PAIR: False}, set())


def test_few_solvers_live_at_once_and_none_outlives_its_search(monkeypatch):
    made, alive = [], []

    def counted(make=solving.Minisat22, **settings):
        made.append(make(**settings))
        alive.append(sum(each.minisat is not None for each in made))
        return made[-1]

    monkeypatch.setattr(solving, "Minisat22", counted)
    monkeypatch.setattr(pdr, "_MOST_SOLVERS", 2)
    rules = rule("a", "event e", f"wait 10s; wait 20s; {ON}"), rule("b", "event e", f"wait 30s; {OFF}")
    assert races(home(*rules), symbolic=True) == ({PAIR: True}, set())
    assert len(made) > max(alive) == 3
    assert all(each.minisat is None for each in made)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("other", "expected"), [("", {}), ("wait 1min; ", {PAIR: False}), ("wait 1h; ", {PAIR: False})]
)
def test_a_wait_of_unknown_length_can_end_with_another_wait_and_not_with_the_calendar(other, expected, symbolic):
    rules = (
        rule("a", "at 06:00; at 07:00", f"{other}{ON}; wait 5min", mode="restart"),
        rule("start", "at 06:00", 'wait unknown("u"); raise over'),
        rule("b", "event over", OFF),
    )
    pairs, undecided = races(home(*rules), symbolic)
    assert (pairs, undecided) == (expected, set())


def test_a_search_that_goes_on_in_small_turns_comes_to_the_same_end(monkeypatch):
    monkeypatch.setattr(agenda, "_GLANCE", 0)
    monkeypatch.setattr(agenda, "_IF_SMALL", agenda.Allowance((agenda.Retry(0.02, True),) * 10, 3_000_000))
    rules = rule("a", "event e", f"wait 30s; {ON}", "s.t > 5"), rule("b", "event e", f"wait 30s; {OFF}", "s.t < 5")
    made = []
    monkeypatch.setattr(pdr.PropertyDirectedReachability, "close", lambda self: made.append(self))
    ledger = Ledger(System(expanded(home(*rules))), 60)
    Races(ledger).run()
    assert ledger.report().status == "clean"
    assert len(made) > len(set(made)) == 1


def test_a_cube_keeps_a_set_of_values_as_one_signal():
    circuit = Circuit()
    values, flag = circuit.one_of(5, is_choice=False), circuit.input(is_choice=False)
    among = circuit.any_of(values[1:4])
    solver = solving.CircuitSolver(circuit, lambda solver, bit: None, EffortMeter(1000))
    assert solver.solve([solver.literal(target := circuit.both(among, flag))])
    assert solver.justification([target]) == {among, flag}
    assert circuit.as_inputs([among]) == {-values[0], -values[4]}
    assert circuit.as_inputs([-among]) == {-each for each in values[1:4]}


def test_a_path_is_followed_at_a_time_of_day_that_suits_the_sun():
    rules = (
        rule("a", "every 30min", ON, "env.time_of_day >= 09:00 and env.since_sunset > 0"),
        rule("b", "every 30min", f"{OFF}; wait 2min; {ON}"),
    )
    assert races(home(*rules), symbolic=True) == ({PAIR: True}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("trigger", ["event e", "at 07:00", "every 1h"])
def test_a_wait_of_unknown_length_may_end_together_with_another(trigger, symbolic):
    rules = rule("a", trigger, f'wait unknown("a template"); {ON}'), rule("b", trigger, f"wait 60s; {OFF}")
    assert races(home(*rules), symbolic) == ({PAIR: False}, set())


def only_from_anywhere(monkeypatch):
    monkeypatch.setattr(Refinement, "_search_from_the_start", lambda self, first: None)


def test_a_deadline_that_a_path_gets_wrong_is_kept_apart_from_then_on(monkeypatch):
    """The second rule seems to restart itself, so at first its waits may end at any multiple of five minutes."""
    only_from_anywhere(monkeypatch)
    rules = (
        rule("a", "at 07:00", ON),
        rule(
            "b",
            'light.x.state changes to "on"; lamp.on changes to false',
            f"wait 1h; lamp.on := true; wait 5min; {OFF}; lamp.on := false",
            'light.x.state == "on"',
            mode="restart",
        ),
    )
    assert races(home(*rules), symbolic=True) == ({}, set())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("trigger", ["at 06:00", "sunset", "event e"])
def test_a_wait_of_unknown_length_does_not_end_with_one_that_a_later_moment_starts(trigger, symbolic):
    rules = (
        rule("a", f"{trigger}; at 07:00", f'if trigger.id == "0" {{ wait unknown("u"); {ON} }}'),
        rule("b", "at 07:00", f"wait 60s; {OFF}"),
    )
    first = replace(rules[0], on=tuple(replace(each, id=str(at)) for at, each in enumerate(rules[0].on)))
    assert races(home(first, rules[1]), symbolic) == ({}, set())


def test_a_path_is_followed_at_times_of_day_that_fit_its_waits(monkeypatch):
    only_from_anywhere(monkeypatch)
    night = "env.time_of_day < 01:00 or env.time_of_day >= 22:00"
    rules = (
        rule("a", "event e", f"wait 20s; if env.time_of_day >= 12:00 {{ {ON} }}", night),
        rule("b", "event e", f"wait 20s; {OFF}"),
    )
    assert races(home(*rules), symbolic=True) == ({PAIR: True}, set())


def test_a_run_is_brought_to_its_wait_by_the_rules_of_the_failed_path_alone(monkeypatch):
    sizes = []
    search = Refinement._search

    def noting(self, cone, monitor, precision, is_complete):
        sizes.extend([len({each.rule for each in cone.actions} - {""})] * precision.control)
        search(self, cone, monitor, precision, is_complete)

    monkeypatch.setattr(Refinement, "_search", noting)
    relays = (rule(f"relay{at}", "event e", "raise f", f"s.mode == {at}") for at in range(6))
    rules = rule("a", "event start", f"wait for {{ event f }}; {ON}"), rule("b", "event e", OFF), *relays
    assert races(home(*rules), symbolic=True) == ({PAIR: True}, set())
    assert sizes == [3]


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(("written", "is_certain"), [("1", False), ("2", True)])
@pytest.mark.parametrize("sign", ["", "not "])
def test_a_race_is_certain_only_if_a_real_value_spares_it_the_unknown(sign, written, is_certain, symbolic):
    rules = (
        rule("a", "event e", ON, f'f.mode == 2 or {sign}unknown("u")'),
        rule("b", "event e", OFF),
        rule("setter", "event set", f"f.mode := {written}"),
    )
    assert races(declaring(home(*rules), "f.mode", "0"), symbolic) == ({PAIR: is_certain}, set())
