"""Small models with known answers, each at a point where two features meet."""

import pytest

from tests.sketch import machine, project, rule, state, statuses, variable, verified
from workbench.language.parsing import parse_steps, parse_triggers, parse_variable
from workbench.model.project import SearchOptions
from workbench.model.rules import Effect

X = variable("x", "clock")
N = variable("n", "integer", 0)
CHOICE = state("c", "choice")
HOLDS, FAILS, UNKNOWN = "holds", "violated", "unverified"


def test_a_machine_hears_that_a_state_of_another_is_done(pool):
    inner = [state("p"), state("work", parent="p"), state("end", "final", "p")]
    worker = machine("w", "* -> p", "*p -> work", "work -> end: go", states=inner)
    assert statuses(pool, worker, machine("m", "* -> a", "a -> b: done.state.p"), "never m is b") == [FAILS]


def test_an_invariant_elsewhere_can_forbid_a_state(pool):
    keeper = machine("k", "* -> a", "a -> a: e", states=[state("a", invariant="m is not b")])
    assert statuses(pool, machine("m", "* -> a", "a -> b: go"), keeper, "reachable m is b") == [FAILS]


@pytest.mark.parametrize(("second", "status"), [("x > 2", UNKNOWN), ("x >= 1", HOLDS)])
def test_a_gap_between_the_clock_guards_of_a_choice_proves_nothing(pool, second, status):
    chart = machine("m", "* -> a", "a -> c: go", "c -> a: [x < 1]", f"c -> a: [{second}]", states=[CHOICE])
    assert statuses(pool, chart, X, N, "never m is a and x < 0") == [status]


def test_a_choice_needs_no_way_out_for_values_that_never_get_there(pool):
    lines = ["* -> a", "a -> c: go", "c -> a: [x <= 2] / x := 0", "b -> a"]
    assert statuses(pool, machine("m", *lines, states=[CHOICE, state("a", invariant="x <= 2")]), X, "never m is b") == [
        HOLDS
    ]


def test_whole_numbers_leave_no_gap(pool):
    lines = ["* -> a", "a -> c: go [s.n > s.m] / n := s.n", "c -> a: [n > 5]", "c -> a: [n <= 5]", "b -> a"]
    declared = variable("s.n", "integer", 0), variable("s.m", "integer", 0), N
    assert (
        statuses(pool, machine("m", *lines, states=[CHOICE]), *declared, "never m is b", "no deadlock") == [HOLDS] * 2
    )


def test_a_raised_event_that_an_invariant_holds_up_proves_nothing(pool):
    sender = machine("k", "* -> a", "a -> b: [x > 5] / raise ping", "b -> d")
    chart = machine("m", "* -> a", "a -> b: ping", states=[state("b", invariant="x <= 2")])
    assert statuses(pool, sender, chart, X, "never k is d") == [UNKNOWN]


def test_a_wait_neither_begins_nor_ends_inside_a_choice(pool):
    chart = machine("m", "* -> a", "a -> c: / n := 1", "c -> a: / n := 0", states=[CHOICE])
    claims = "reachable n == 1", "eventually n == 1", "n == 1 leads to n == 2", "eventually m is c"
    assert statuses(pool, chart, N, *claims) == [FAILS, FAILS, HOLDS, HOLDS]


def test_a_write_out_of_range_ends_no_wait(pool):
    counter = rule("up", "f.n < 3", "f.n := f.n + 1"), variable("f.n", "integer", 0, 0, 2)
    assert statuses(pool, *counter, "eventually f.n >= 3") == [UNKNOWN]


@pytest.mark.parametrize(
    "waiting", [state("a", invariant="x <= 5"), state("a", invariant="x < 5"), state("a", urgent=True)]
)
@pytest.mark.parametrize("guard", ["s.go", "f.v == 1", "s.go or x > 0 and x < 1"])
def test_a_machine_in_a_hurry_cannot_make_an_input_change(pool, waiting, guard):
    chart = machine("m", "* -> a", f"a -> b: [{guard}]", states=[waiting])
    assert statuses(pool, chart, X, rule("r", "s.go", "f.v := 1"), "eventually m is b") == [FAILS]


def test_time_can_stop_in_a_part_of_a_zone_while_steps_go_on(pool):
    chart = machine("m", "* -> a", "a -> b: go [x <= 1]", "a -> a: e", states=[state("a", invariant="x < 5")])
    assert statuses(pool, chart, X, "eventually m is b", "m is a leads to m is b within 9") == [FAILS, FAILS]
    report = verified(pool, project(chart, X, search_machines=True))
    assert "time_lock" in [each.kind for each in report.findings]


def test_time_can_stop_for_some_values_of_a_copied_reading(pool):
    lines = ["* -> a", "a -> u: go [s.t > s.low] / f.t := s.t", "u -> b: [f.t > 5]"]
    assert statuses(pool, machine("m", *lines, states=[state("u", urgent=True)]), "m is u leads to m is b") == [FAILS]


@pytest.mark.parametrize("strict", ["a", "b"])
def test_an_input_that_an_invariant_rules_out_is_no_way_out(pool, strict):
    chart = machine("m", "* -> a", "a -> b: [s.go]", "b -> b: e", states=[state(strict, invariant="not s.go")])
    assert statuses(pool, chart, "no deadlock") == [FAILS]


def test_an_input_that_an_invariant_allows_is_a_way_out(pool):
    chart = machine("m", "* -> a", "a -> a: [s.t > 5]", states=[state("a", invariant="s.t < 9")])
    assert statuses(pool, chart, variable("s.t", "number", 0), "no deadlock") == [HOLDS]


def test_a_rule_that_copies_an_input_is_never_done(pool):
    assert statuses(pool, rule("copy", "true", "log.t := s.t"), "no deadlock") == [HOLDS]


@pytest.mark.parametrize(
    ("guard", "status"),
    [
        ("o.n * 2 == 7", FAILS),
        ("o.n * 2 > 6 and o.n * 2 < 8", FAILS),
        ("o.n + o.k == 1 and o.n == o.k", FAILS),
        ("o.n + o.k == 2 and o.n == o.k", HOLDS),
        ("o.n == s.goal", "unverified"),
        ("o.n > s.goal", HOLDS),
    ],
)
def test_a_guard_that_needs_a_fraction_in_an_integer_is_no_way_out(pool, guard, status):
    inputs = variable("o.n", "integer", 0), variable("o.k", "integer", 0), variable("o.t", "number", 0)
    chart = machine("m", "* -> a", "a -> b: set / s.goal := o.t + 1", f"b -> a: go [{guard}]")
    assert statuses(pool, *inputs, variable("s.goal", "number", 0), chart, "no deadlock") == [status]


@pytest.mark.parametrize(("steps", "status"), [("s.done := true", FAILS), ("s.done := false", HOLDS)])
def test_an_automation_that_its_condition_turns_away_is_no_way_out(pool, steps, status):
    once = rule("once", "not s.done", steps, on=parse_triggers("event go"))
    assert statuses(pool, variable("s.done", "boolean", "false"), once, "no deadlock") == [status]


def test_an_automation_with_an_unknown_condition_is_no_sure_way_out(pool):
    maybe = rule("maybe", "unknown('u')", "s.done := true", on=parse_triggers("event go"))
    assert statuses(pool, maybe, "no deadlock") == ["unverified"]


def test_a_condition_can_last_while_an_input_keeps_a_rule_from_firing(pool):
    declared = variable("o.a", "boolean", "false"), variable("l.on", "boolean", "false")
    assert statuses(pool, *declared, rule("r", "o.a", "l.on := true"), "possibly always not l.on") == [HOLDS]


def test_a_delay_is_read_when_its_state_is_entered(pool):
    chart = machine("m", "* -> a", "a -> b: after f.wait")
    parts = chart, X, variable("f.wait", "number", 5), rule("hurry", "x > 3 and m is a", "f.wait := 1")
    assert statuses(pool, *parts, "never f.wait == 1", "never m is b and x < 5") == [FAILS, HOLDS]


@pytest.mark.parametrize(("low", "initial", "status"), [(1, 2, HOLDS), (-1, 2, UNKNOWN), (1, None, UNKNOWN)])
def test_a_delay_must_be_a_number_that_is_not_negative(pool, low, initial, status):
    chart = machine("m", "* -> a", "a -> b: go", "b -> d: after s.wait")
    wait = variable("s.wait", "integer", initial, low, 3)
    assert statuses(pool, chart, wait, "m is b leads to m is d within 3") == [status]


def test_an_integer_that_is_given_a_fraction_is_not_rounded(pool):
    halve = rule("halve", "s.n > 0", "f.n := s.n / 2"), variable("s.n", "integer", 0), variable("f.n", "integer", 0)
    assert statuses(pool, *halve, "never f.n > 0 and f.n < 1") != [HOLDS]


def test_a_write_that_gives_way_has_no_effect(pool):
    rules = rule("low", "s.go", "pump.on := true"), rule("high", "s.go", "pump.on := false", priority=2)
    filling = Effect(parse_steps("pump.on := true")[0], parse_variable("tank.level"), "raises")
    parts = *rules, rule("drain", "s.drain", "tank.level := 0"), variable("tank.level", "number", 0)
    assert statuses(pool, *parts, "never tank.level > 0", effects=[filling], priority_arbitrates=True) == [HOLDS]
    assert statuses(pool, *parts, "never tank.level > 0", effects=[filling]) == [FAILS]


@pytest.mark.parametrize("busy", [["a -> c: e", "c -> a"], ["a -> a: e / raise ping", "a -> a: ping", "c -> a"]])
@pytest.mark.parametrize(
    "owed", [rule("r", "m is not z", "f.v := 1"), machine("k", "* -> a", "a -> b: [m is not z] / f.v := 1")]
)
def test_the_middle_of_a_step_elsewhere_excuses_nothing(pool, busy, owed):
    assert statuses(pool, machine("m", "* -> a", *busy, "z -> a", states=[CHOICE]), owed, "eventually f.v == 1") == [
        HOLDS
    ]


@pytest.mark.parametrize("guard", ["true", "s.n > s.m or s.n <= s.m"])
def test_an_input_can_keep_a_transition_from_meeting_an_invariant(pool, guard):
    chart = machine("m", "* -> a", f"a -> b: [{guard}] / n := s.n", states=[state("b", invariant="n < 5")])
    readings = variable("s.n", "integer", 0), variable("s.m", "integer", 0)
    assert statuses(pool, chart, N, *readings, "eventually m is b") == [FAILS]


@pytest.mark.parametrize(("high", "status"), [(2, HOLDS), (3, FAILS)])
def test_time_that_stops_for_some_parameters_meets_no_deadline(pool, high, status):
    chart = machine("m", "* -> a", "a -> b: [x >= p]", states=[state("a", invariant="x <= 2")])
    assert statuses(
        pool, chart, X, variable("p", "parameter", low=0, high=high), "m is a leads to m is b within 2"
    ) == [status]


def test_further_solutions_may_pass_through_a_folded_state(pool):
    chart = machine("m", "* -> a", "a -> b: left", "a -> b: right", "b -> d: on")
    (result,) = verified(pool, project(chart, "reachable m is d", search=SearchOptions(solutions=3))).properties
    assert [[move.event for move in each.scenario.moves] for each in result.traces] == [["left", "on"], ["right", "on"]]
    assert result.exact


def test_a_delay_on_the_way_into_a_join_is_refused(pool):
    inner = [state("p", "parallel"), state("l", parent="p"), state("r", parent="p"), state("j", "join")]
    report = verified(
        pool, project(machine("m", "* -> p", "l -> j", "r -> j: after 5s", "j -> b", states=inner), "never m is b")
    )
    assert "cannot have 'after'" in report.unverified[0].message


def test_clocks_that_are_compared_with_each_other_are_forgotten_together(pool):
    lines = ["* -> a", "a -> a: [z == 1] / z := 0", "a -> b: [x != y]", "a -> a: [x == y]"]
    clocks = X, variable("y", "clock"), variable("z", "clock")
    assert statuses(pool, machine("m", *lines, states=[state("a", invariant="z <= 1")]), *clocks, "never m is b") == [
        HOLDS
    ]


def test_a_countdown_from_any_reading_ends_although_it_takes_time(pool):
    lines = ["* -> a", "a -> b: go [s.n >= 0] / n := s.n", "b -> b: after 1s [n > 0] / n := n - 1", "b -> d: [n <= 0]"]
    assert statuses(pool, machine("m", *lines), N, variable("s.n", "integer", 0), "m is b leads to m is d") == [HOLDS]


def test_only_the_inputs_that_could_stop_time_are_kept(pool):
    chart = machine("m", "* -> a", "a -> b: after 1s [s.go]", "a -> b: after 2s", "b -> d: [f.v == 1]")
    others = [rule(f"r{serial}", f"s{serial}.on", "f.v := 1") for serial in range(20)]
    assert statuses(pool, chart, *others, "eventually m is b") == [HOLDS]


def test_a_machine_that_the_property_does_not_read_still_bounds_the_parameters(pool):
    bounding = machine("k", "* -> a", "a -> a: stay", states=[state("a", invariant="p >= 2")])
    parts = variable("p", "parameter"), machine("m", "* -> a", "a -> b"), bounding, "reachable m is b"
    (result,) = verified(pool, project(*parts, initially="p >= 0")).properties
    assert result.region.text == "p >= 2"


def test_the_steps_of_an_unrelated_rule_can_keep_a_run_in_a_state(pool):
    noting = rule("note", "", "log.seen := true", on=parse_triggers("event ping"))
    assert statuses(pool, machine("m", "* -> a", "a -> b"), noting, "possibly always m is a") == [HOLDS]
