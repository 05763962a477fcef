"""Faults that an argument for pruning the search could hide."""

import pytest
from msgspec.structs import replace

from tests.automations import check, effect, rule
from tests.sketch import machine, project, state, variable, verified
from workbench.model.machines import EventDeclaration


def level(name, when, then):
    return rule(name, "", then, when)


def counter(name, start=0):
    return variable(name, "integer", start)


def toggle(one, other):
    return f"if x.v == {one} {{ x.v := {other} }} else {{ x.v := {one} }}"


def kinds(report):
    return {each.kind for each in report.findings if each.severity == "error"}


def interactions(pool, *parts):
    return check(project(*parts), pool, with_examples=False)[0]


_NUDGE = rule("nudge", "event go", "c.n := c.n + 1")
_CHASE = "c.z := c.z + 1; c.y := c.z; c.n := c.n + 1"
_COUNTERS = (counter("c.n"), counter("c.y", 5), counter("c.z", 5))
ENDLESS_COUNTS = {
    "a bound that is copied from a counter": [_NUDGE, rule("a", "c.n changes", _CHASE, "c.n < c.y")],
    "the same in a level-triggered rule": [level("a", "c.n < c.y", _CHASE)],
    "a limit that is unset": [rule("a", "event e", "while not (c.n >= c.limit) { c.n := c.n + 1 }")],
    "a count that is unset": [rule("a", "event e", "while not (d.n > 10) { d.n := d.n + 1; raise tick }")],
}


@pytest.mark.parametrize("name", ENDLESS_COUNTS)
def test_a_count_that_never_reaches_its_bound_is_a_loop(name, pool):
    assert kinds(verified(pool, project(*ENDLESS_COUNTS[name], *_COUNTERS))) == {"loop"}


@pytest.mark.parametrize("test", ["c.n < trigger.to", "not (c.n >= trigger.to)"])
def test_a_count_up_to_a_value_of_the_run_ends(test, pool):
    counting = rule("a", "s.k changes", f"c.n := 0; while {test} {{ c.n := c.n + 1 }}", "trigger.to > 0")
    assert interactions(pool, counting, counter("c.n"), variable("s.k", "integer", 0, input=True)).status == "clean"


@pytest.mark.parametrize("order", [1, -1])
def test_each_machine_that_shares_an_event_writes_in_its_own_name(order, pool):
    machines = [machine(name, "* -> A", f"A -> A: go / {name}.v := 1") for name in ("x", "y")]
    report = interactions(pool, *machines[::order], rule("b", "y.v changes", "x.v := 2"))
    (race,) = (each for each in report.findings if each.kind == "state_conflict")
    assert [each.id for each in race.elements] == ["x"]


def test_the_time_since_sunset_starts_again_at_midnight(pool):
    rules = rule("a", "env.since_sunset < 0 becomes true", "x.v := 1"), rule("b", "at 00:00", "x.v := 2")
    assert interactions(pool, *rules).status != "clean"


@pytest.mark.parametrize(("moment", "status"), [("07:05", "conflicts"), ("07:06", "clean")])
def test_a_test_of_the_time_can_have_to_last(moment, status, pool):
    held = rule("a", "env.time_of_day >= 07:00 becomes true for 5min", "x.v := 1")
    assert interactions(pool, held, rule("b", f"at {moment}", "x.v := 2")).status == status


_RIVAL = rule("b", "event go", "wait 5s; x.v := 2")
_BY_TRIGGER = rule("a", 'd.v changes as "v"; d.w changes', 'if trigger.id == "v" { x.v := 1 } else { x.v := 2 }')
_ANSWER = (rule("a", "event q", "raise p"), rule("s", "event s", "raise p"))


def timed(label):
    return machine("m", "* -> A", "A -> B: go", f"B -> A: {label} / x.v := 1")


def answering(label):
    return machine("m", "* -> A", "A -> B: p", f"B -> A: {label} / raise q")


FAULTS = {
    "a delay in a variable": ("state_conflict", [timed("after d"), _RIVAL, counter("d", 5)]),
    "a computed delay": ("state_conflict", [timed("after (2 + 3)"), _RIVAL]),
    "a delay of zero": ("loop", [answering("after 0s"), *_ANSWER]),
    "a clock that has long passed its bound": ("loop", [answering("[c >= 5]"), *_ANSWER, variable("c", "clock")]),
    "an addition to a value that the rule has set": (
        "state_conflict",
        [rule("a", "event e", "x.v := 5; x.v := x.v + 1"), rule("b", "event e", "x.v := x.v + 1"), counter("x.v")],
    ),
    "one transition that meets two triggers": (
        "state_conflict",
        [machine("m", "* -> A", "A -> A: go / d.v := 1; d.w := 1"), _BY_TRIGGER],
    ),
    "one rule that meets two triggers": ("state_conflict", [rule("s", "event go", "d.v := 1; d.w := 1"), _BY_TRIGGER]),
    "two rules that meet a trigger each": (
        "state_conflict",
        [rule("s", "event go", "d.v := 1"), rule("t", "event go", "d.w := 1"), _BY_TRIGGER],
    ),
    "two waits that meet a trigger each": (
        "state_conflict",
        [rule("s", "at 07:00", "wait 1h; d.v := 1"), rule("t", "at 08:00", "d.w := 1"), _BY_TRIGGER],
    ),
    "a race behind two machines that disagree": (
        "state_conflict",
        [
            machine("m", "* -> A", "A -> A: go / v.v := 1"),
            machine("n", "* -> A", "A -> A: at once [v.v == 1] / v.v := 2"),
            rule("a", "v.v changes to 2", "x.v := 1"),
            rule("b", "v.v changes to 2", "x.v := 2"),
        ],
    ),
    "a machine that waits from one time of day until another": (
        "state_conflict",
        [
            rule("s", "at 07:00", "raise go"),
            timed("after 1h"),
            rule("b", "at 08:00", "x.v := 2"),
        ],
    ),
    "more ways to wait for a time of day than are told apart": (
        "state_conflict",
        [
            rule("a", "at 07:00", "".join(f"if s.by{n} {{ wait {n}min }}; " for n in (1, 2, 4, 8)) + "x.v := 1"),
            rule("b", "at 07:15", "x.v := 2"),
        ],
    ),
    "a transition that the time of day enables": (
        "state_conflict",
        [
            machine("m", "* -> A", "A -> B: at once [env.time_of_day >= 07:00] / x.v := 1"),
            rule("b", "at 07:00", "x.v := 2"),
        ],
    ),
    "two rules that send one event with different data": (
        "state_conflict",
        [
            rule("a", "event press", "raise set(v = 1)"),
            rule("b", "event press", "raise set(v = 2)"),
            rule("c", "event set", "x.v := event.v"),
        ],
    ),
    "toggles between different values": (
        "state_conflict",
        [rule("a", "event e", toggle(1, 2)), rule("b", "event e", toggle(3, 4))],
    ),
    "a toggle of a value that the rule has set": (
        "state_conflict",
        [rule("a", "event e", f"x.v := 1; {toggle(1, 0)}"), rule("b", "event e", toggle(1, 0)), counter("x.v")],
    ),
    "a level-triggered rule that waits for a clock": (
        "state_conflict",
        [
            rule("a", "event e", "shared(c) := 0; k.armed := 1; wait 5s; x.v := 1"),
            level("l", "k.armed == 1 and shared(c) == 5", "k.flag := 1"),
            rule("b", "k.flag changes", "x.v := 2"),
            *(variable("c", "clock"), counter("k.armed"), counter("k.flag")),
        ],
    ),
    "two machines that wait from the start": (
        "state_conflict",
        [
            machine("m", "* -> A", "A -> B: after 5s / x.v := 1"),
            machine("n", "* -> A", "A -> B: after 5s / raise go"),
            rule("a", "event go", "x.v := 2"),
        ],
    ),
    "two machines that write as they start": (
        "state_conflict",
        [
            *(machine(name, "* -> A", states=[state("A", entry=f"{name}.v := 1")]) for name in "mn"),
            *(rule(f"hears {name}", f"{name}.v changes", f'x.v := "{name}"') for name in "mn"),
            *(counter("m.v"), counter("n.v")),
        ],
    ),
    "a transition that is enabled as an automation writes": (
        "state_conflict",
        [machine("m", "* -> A", "A -> A: [s.t > 28] / x.v := 1"), rule("b", "at 07:30", "x.v := 2")],
    ),
    "a quick loop beside a slow watchdog": (
        "loop",
        [rule("a", "event e", "wait 10s; raise e", mode="restart"), rule("dog", "event e", "wait 65s; raise e")],
    ),
    "two short rounds that take a minute together": (
        "loop",
        [rule("a", "x.v changes", f"wait 30s; {toggle(0, 1)}", mode="restart"), variable("x.v", input=True)],
    ),
    "a quick loop beside a slow one of the same rule, in a large project": (
        "loop",
        [
            rule("a", 'event s as "s"; event f', 'if trigger.id == "s" { wait 5min; raise s } else { raise f }'),
            *(rule(f"p{n}", f"event p{n}", f"p{n}.v := 1") for n in range(26)),
        ],
    ),
    "a wait whose limit is no time": ("loop", [rule("a", "event e", "while true { wait for { event f } within 0s }")]),
    "a loop of a machine that an internal event starts": (
        "loop",
        [
            rule("kick", "event press", "raise go"),
            level("l", "m is B", "k.x := 1"),
            machine("m", "* -> A", "A -> B: go", "B -> C: [k.x == 1] / k.x := 0", "C -> B", "C -> A: / raise go"),
            counter("k.x"),
        ],
    ),
    "a run that starts the one which it will release": (
        "loop",
        [
            rule("a", "event e", "wait for { event f }; raise e; wait 1s; raise g", mode="parallel"),
            rule("b", "event g", "raise f"),
        ],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_shown(name, pool):
    kind, parts = FAULTS[name]
    assert kind in kinds(verified(pool, project(*parts)))


_REFILL = rule("fill", "event start", "while true { wait 60s; c.n := 0 }")
_SPEND = rule("a", "event e", "c.n := c.n + 1; wait 10s; raise e", "c.n < 8", mode="restart")
NOT_RULED_OUT = {
    "a count that a clock resets": [_SPEND, _REFILL],
    "a count that a slow loop resets": [_SPEND, rule("b", "event f", "wait 60s; c.n := 0; raise f", mode="restart")],
    "a bound that is unknown": [rule("a", "event e", "c.n := c.n + 1; raise e", "c.n < unknown('limit')")],
    "the same in a level-triggered rule": [level("a", "c.n < unknown('limit')", "c.n := c.n + 1")],
    "a conflict that needs an unknown": [level("a", "unknown('dark')", "x.v := 1"), level("b", "s.on", "x.v := 2")],
    "a quick loop that is possible, beside a slow one": [
        rule("a", "event e", "if unknown('hurry') { raise e } else { wait 5min; raise e }", mode="restart")
    ],
}


@pytest.mark.parametrize("name", NOT_RULED_OUT)
def test_what_is_neither_shown_nor_ruled_out_is_unverified(name, pool):
    assert verified(pool, project(*NOT_RULED_OUT[name], counter("c.n"))).status == "unverified"


def test_a_cycle_that_a_clock_sets_off_and_that_settles_is_no_loop(pool):
    copies = (rule(one, f"{one}.v changes", f"{other}.v := {one}.v") for one, other in ("xy", "yx"))
    blinker = rule("blink", "event start", f"while true {{ wait 5s; {toggle(0, 1)} }}")
    assert not loops(pool, blinker, *copies, counter("x.v"), counter("y.v"))


def test_level_triggered_rules_can_loop_through_a_clock(pool):
    turns = (level(f"r{n}", f"x.v == {n} and shared(c) >= 1", f"x.v := {1 - n}; shared(c) := 0") for n in (0, 1))
    assert loops(pool, *turns, variable("c", "clock"), counter("x.v")) == ["error"]


_TWO_RACES = [rule(name, "event e", f"env.x := {n}; lock.v := {n}") for n, name in enumerate("ab")]


@pytest.mark.parametrize(("lowered", "left"), [("env_conflict", "state_conflict"), ("state_conflict", "env_conflict")])
def test_a_race_of_lowered_severity_hides_no_other_of_the_pair(lowered, left, pool):
    assert kinds(verified(pool, project(*_TWO_RACES, severities=((lowered, "info"),)))) == {left}


def test_a_race_names_all_that_accepting_it_would_cover(pool):
    (race,) = (each for each in interactions(pool, *_TWO_RACES).findings if each.severity == "error")
    assert "env.x" in race.message and "lock.v" in race.message


def test_many_clashes_that_priority_settles_hide_no_race(pool):
    rules = [rule(f"r{n}", "event e", f"x.v := {n}", priority=min(n, 11)) for n in range(13)]
    assert check(project(*rules, priority_arbitrates=True), pool, False)[0].status == "conflicts"


@pytest.mark.parametrize(
    "others",
    [
        [rule("s", "event go", "d.v := 1; wait 1s; d.w := 1")],
        [rule("s", "event go", "if s.hot { d.v := 1 } else { d.w := 1 }")],
        [rule("s", "event go", "d.v := 1"), rule("t", "x.v changes to 1", "d.w := 1")],
    ],
    ids=["a wait between", "either one", "one after the other"],
)
def test_two_triggers_that_are_not_met_together_are_no_race(others, pool):
    assert interactions(pool, _BY_TRIGGER, *others).status == "clean"


def test_a_loop_that_waits_an_hour_in_a_machine_is_a_warning(pool):
    report = interactions(pool, answering("after 1h"), *_ANSWER)
    assert [each.severity for each in report.findings if each.kind == "loop"] == ["warning"]


def test_a_trigger_on_a_clock_is_refused(pool):
    report = interactions(pool, rule("a", "shared(c) > 5 becomes true", "x.v := 1"), variable("c", "clock"))
    assert [each.reason for each in report.unverified] == ["unsupported"]


@pytest.mark.parametrize(("wait", "status"), [("wait 5s;", "violated"), ("", "holds")])
def test_priority_lasts_for_one_instant(wait, status, pool):
    high = rule("high", "event e", "x.v := 2; raise f", priority=2)
    low = rule("low", "event e", f"wait for {{ event f }}; {wait} x.v := 1", priority=1)
    sketch = project(high, low, "never x.v == 1", priority_arbitrates=True)
    sketch = replace(sketch, events=(EventDeclaration("f", "internal"),))
    assert verified(pool, sketch).properties[0].status == status


def test_priority_does_not_stop_a_loop_that_waits(pool):
    off = rule("off", "v.v changes to 1 for 1s", "v.v := 0", priority=1)
    on = rule("on", "v.v changes to 0 for 1s; event e", "v.v := 1", priority=2)
    assert kinds(check(project(off, on, priority_arbitrates=True), pool)[0]) == {"loop"}


def loops(pool, *parts, **options):
    report = verified(pool, project(*parts, **options))
    assert not report.unverified
    return [each.severity for each in report.findings if each.kind == "loop"]


@pytest.mark.parametrize(
    ("way_back", "expected"),
    [("B -> A: after 1s", ["error"]), ("B -> A: after 1h", ["warning"]), ("B -> C: after 1s", [])],
)
def test_a_level_triggered_rule_can_loop_with_a_machine_that_waits(way_back, expected, pool):
    assert loops(pool, level("a", "m is A", "raise go"), machine("m", "* -> A", "A -> B: go", way_back)) == expected


def test_rules_that_only_follow_a_timed_machine_do_not_loop(pool):
    blinker = machine("m", "* -> A", "A -> B: after 1s", "B -> A: after 1s")
    assert not loops(pool, level("a", "m is A", "x.v := 1"), level("b", "m is B", "x.v := 0"), blinker)


@pytest.mark.parametrize(
    ("when", "then", "expected"),
    [
        ("s.c", "raise e; wait 5s", ["error"]),
        ("s.c", "wait 5s; raise e", ["error"]),
        ("s.c", "raise e", ["error"]),
        ("s.c", "raise e; wait 5min", ["warning"]),
        ("s.c and x.v == 0", "raise e; wait 5s", []),
        ("s.c", "raise unheard; wait 5s", []),
    ],
)
def test_a_level_triggered_rule_raises_its_event_for_as_long_as_it_holds(when, then, expected, pool):
    assert loops(pool, level("a", when, then), rule("b", "event e", "x.v := 1"), counter("x.v")) == expected


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ("env.t := env.t - 1; invoke h.heat", ["error"]),
        ("c.n := 1 - c.n; invoke h.heat", ["error"]),
        ("env.t := 10; invoke h.heat", ["error"]),
        ("invoke h.heat; invoke h.cool", ["error"]),
        ("invoke h.heat", []),
        ("invoke h.heat; env.t := 25", []),
        ("if s.a { invoke h.heat } else { invoke h.cool }", []),
    ],
)
def test_a_rule_that_pushes_a_reading_loops_if_it_does_more_than_that(then, expected, pool):
    effects = effect("invoke h.heat", "raises", "env.t"), effect("invoke h.cool", "lowers", "env.t")
    assert loops(pool, level("a", "env.t > 20", then), counter("c.n"), effects=effects) == expected


def test_the_effects_of_one_input_can_start_a_race(pool):
    flags = [variable(name, "boolean", "false") for name in ("door.open", "k.a", "k.b")]
    rules = (
        rule("on", "k.a becomes true", "lamp.on := true"),
        rule("off", "k.b becomes true", "lamp.on := false"),
        rule("reset", "event z", "k.a := false; k.b := false"),
    )
    effects = [effect("door.open := true", "sets", name, "true") for name in ("k.a", "k.b")]
    assert kinds(verified(pool, project(*flags, *rules, effects=effects))) == {"state_conflict"}
