"""Loops in which machines take part, and loops that the rest of the project allows or prevents."""

import pytest

from tests.sketch import call, found, machine, project, rule, state, variable, verified
from workbench.ir.restless_machines import spinning_machines
from workbench.language.parsing import parse_triggers, parse_variable
from workbench.model.expressions import FALSE
from workbench.model.rules import Effect

DECLARED = (
    variable("lamp.on", "boolean", "false"),
    variable("mode.wild", "boolean", "false"),
    variable("x", "clock"),
    variable("pause", "integer", 0, low=0),
)
SWITCH_OFF = rule("off", "lamp.on", "lamp.on := false")
FLICKER = rule("flicker", "mode.wild", "if lamp.on { lamp.on := false } else { lamp.on := true }")
RIVALS = (
    machine("up", "* -> a", "a -> a: [not lamp.on] / lamp.on := true; raise lit"),
    machine("down", "* -> a", "a -> a: [lamp.on] / lamp.on := false"),
)


def automation(name, on, then, when=""):
    return rule(name, when, then, on=parse_triggers(on))


def loops(pool, *parts):
    """The rules of each loop, and whether it is certain. The example of each must go round."""
    sketch = project(*DECLARED, *parts)
    report = verified(pool, sketch)
    assert not report.undecided or any(not each.certain for each in report.findings)
    findings = [each for each in report.findings if each.kind == "loop"]
    assert all(call(pool, "example", sketch, each).cycle_start is not None for each in findings)
    return [(*each.rules, each.certain) for each in findings]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("[x >= 1] / ", [("off", True)]),
        ("[x < 1] / x := 0; ", [("off", True)]),
        ("after 0s / ", [("off", True)]),
        ("after pause / ", [("off", True)]),
        ("[unknown('ready')] / ", [("off", False)]),
        ("[x >= 1] / x := 0; ", []),
        ("[x > pause] / x := 0; ", []),
        ("after 1s / ", []),
    ],
)
def test_a_rule_and_a_machine_loop_if_no_time_has_to_pass(pool, label, expected):
    assert loops(pool, SWITCH_OFF, machine("m", "* -> a", f"a -> a: {label}lamp.on := true")) == expected


def test_a_rule_that_keeps_raising_a_lost_event_loops(pool):
    assert loops(pool, rule("call", "", "raise go"), machine("m", "* -> a", "a -> b: go")) == [("call", True)]


def test_resetting_a_clock_that_is_at_zero_is_no_firing(pool):
    assert loops(pool, *RIVALS, rule("reset", "lamp.on", "shared(x) := 0")) == []


def test_a_rule_gets_no_turn_between_completion_events(pool):
    states = state("p"), state("f", "final", "p")
    chart = machine("m", "* -> p", "*p -> f", "p -> p: done.state.p / lamp.on := true", states=states)
    assert loops(pool, SWITCH_OFF, chart) == []


@pytest.mark.parametrize(
    ("follower", "is_driven"),
    [
        (automation("f", "lamp.on changes", "log.n := log.n + 1"), True),
        (automation("f", "event lit", "wait 1s; log.v := 1"), True),
        (rule("f", "", "log.v := lamp.on"), True),
        (automation("f", "event lit", "log.v := 1", when="shared(pause) > 0"), False),
        (rule("f", "lamp.on", "log.v := 1"), False),
    ],
)
def test_machines_can_drive_a_rule_for_ever(pool, follower, is_driven):
    keeps_pause = rule("keep", "false", "shared(pause) := 0")
    assert loops(pool, *RIVALS, follower, keeps_pause) == [("f", True)] * is_driven


def test_a_machine_that_waits_in_each_round_drives_no_loop(pool):
    blinker = machine("m", "* -> a", "a -> b: after 1s / lamp.on := true", "b -> a: / lamp.on := false")
    assert loops(pool, blinker, automation("f", "lamp.on changes", "log.v := lamp.on")) == []


def test_an_automation_that_stops_the_machine_gets_its_turn(pool):
    blinker = machine("m", "* -> a", "a -> b: [not mode.wild] / lamp.on := true", "b -> a: / lamp.on := false")
    stop = automation("stop", "lamp.on changes", "mode.wild := true")
    assert loops(pool, blinker, stop, rule("f", "", "log.v := lamp.on")) == []


@pytest.mark.parametrize("can_begin", [True, False])
@pytest.mark.parametrize("writer", ["automation", "machine", "state"])
def test_a_loop_has_to_begin_in_the_whole_project(pool, writer, can_begin):
    guard = "s.t > 5" if can_begin else "s.t > 5 and s.t < 3"
    chart = machine("m", "* -> a", f"a -> b: go [{guard}] / mode.wild := true")
    parts = {
        "automation": (FLICKER, automation("arm", "event go", "mode.wild := true", when=guard)),
        "machine": (FLICKER, chart),
        "state": (rule("flicker", "m is b", "if lamp.on { lamp.on := false } else { lamp.on := true }"), chart),
    }
    assert loops(pool, *parts[writer]) == [("flicker", True)] * can_begin


@pytest.mark.parametrize(("test", "status"), [("s.n > 20", "conflicts"), ("s.n < 0", "unverified")])
@pytest.mark.parametrize("steps", ["s.m := s.m + 1", "s.m := 1 - s.m"])
def test_a_loop_is_certain_only_at_a_count_that_a_run_gets_to(pool, test, status, steps):
    counters = variable("s.n", "integer", 0), variable("s.m", "integer", 0)
    rules = automation("count", "event go", "s.n := s.n + 1"), rule("spin", test, steps)
    assert verified(pool, project(*counters, *rules), timeout=10).status == status


def test_a_rule_can_undo_a_machine_through_an_effect(pool):
    cut = rule("cut", "", "invoke mains.cut")
    effects = [Effect(cut.then[0], parse_variable("lamp.on"), "sets", FALSE)]
    sketch = project(*DECLARED, cut, machine("m", "* -> a", "a -> a: / lamp.on := true"), effects=effects)
    assert found(verified(pool, sketch), "loop") == [("loop", "cut")]


def test_a_loop_that_needs_an_unknown_to_begin_is_only_possible(pool):
    assert loops(pool, FLICKER, rule("arm", "unknown('storm')", "mode.wild := true")) == [("flicker", False)]


def test_a_loop_is_not_found_at_a_time_that_never_comes(pool):
    flicker = rule("flicker", "shared(x) > 5", "if lamp.on { lamp.on := false } else { lamp.on := true }")
    ticker = machine("m", "* -> a", "a -> a: after 2s / x := 0")
    assert found(verified(pool, project(*DECLARED, flicker, ticker)), "loop") == []


@pytest.mark.parametrize(
    ("lines", "spins"),
    [
        (["a -> b: [x >= 2]", "b -> a: / x := 0"], False),
        (["a -> b: [2 < x]", "b -> a: / x := 0", "b -> a"], True),
        (["a -> b: [x >= 2]", "b -> a: / x := 3"], True),
        (["a -> b: [x >= 0]", "b -> a: / x := 0"], True),
        (["a -> b: press", "b -> a"], False),
    ],
)
def test_a_cycle_that_resets_a_clock_and_waits_for_it_takes_time(lines, spins):
    assert bool(spinning_machines(project(*DECLARED, machine("m", "* -> a", *lines)))) == spins


@pytest.mark.parametrize("trigger", ["lamp.on changes", "event lit"])
@pytest.mark.parametrize(
    ("steps", "spins"), [("while true {{ {} }}", True), ("while true {{ {}; wait 1s }}", False), ("{}", False)]
)
def test_a_spinning_machine_can_keep_ending_the_wait_of_a_run(pool, trigger, steps, spins):
    follow = automation("follow", "event go", steps.format(f"wait for {{ {trigger} }}; mode.wild := lamp.on"))
    assert loops(pool, follow, *RIVALS) == [("follow", True)] * spins
