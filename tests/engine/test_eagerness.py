"""Eager transitions, when inputs can change, and where events come from."""

import pytest
from msgspec.structs import replace

from tests.automations import effect
from tests.sketch import machine, project, rule, state, statuses, variable, verified
from workbench.model.event_sources import declare_event, keeping_outside_events

TEMP = variable("temp", "number", 20)
X = variable("x", "clock")


def heater(trigger):
    return machine("m", "* -> on", f"on -> off: {trigger} [temp > 70]", "off -> on: reset [temp < 60]")


def test_an_eager_transition_is_taken_at_once(pool):
    assert statuses(pool, TEMP, heater("at once"), "temp > 70 leads to m is off within 0") == ["holds"]


def test_a_trace_says_when_a_lazy_transition_was_the_cause(pool):
    (result,) = verified(pool, project(TEMP, heater(""), "temp > 70 leads to m is off within 1")).properties
    assert any("although on → off could be taken" in step.text for step in result.traces[0].steps)


def test_an_eager_guard_cannot_wait_for_a_clock(pool):
    report = verified(pool, project(X, machine("m", "* -> a", "a -> a: at once [x >= 5] / x := 0")))
    assert "cannot wait for a clock" in report.unverified[0].message


def test_an_added_raise_does_not_silently_shut_out_the_outside(pool):
    lines = ("* -> a", "a -> bad: stop", "bad -> a: go", "a -> b: go", "b -> a: go")
    before = project(machine("m", *lines), "never m is bad")
    after = replace(before, machines=(machine("m", *lines, "b -> b: halt / raise stop"),))
    presumed = verified(pool, after)
    assert presumed.properties[0].status == "holds" and any('"stop"' in each for each in presumed.assumptions)
    assert verified(pool, keeping_outside_events(before, after)).properties[0].status == "violated"
    assert not verified(pool, declare_event(after, "stop", "internal")).assumptions
    assert "it is raised" in verified(pool, declare_event(after, "stop", "outside")).unverified[0].message


ON, FLAG = variable("s.on", "boolean", "false"), variable("a.p", "boolean", "false")
FIRST_READS = {
    "an eager guard": machine(
        "m", "* -> a", "a -> b: at once [s.t > 5] / a.p := true", "a -> c: at once [not s.t > 5]"
    ),
    "an entry step": machine("m", "* -> a", states=[state("a", entry="if s.t > 5 { a.p := true }")]),
    "an invariant": machine("m", "* -> a", "a -> b: go / a.p := true", states=[state("a", invariant="s.t > 5")]),
}


@pytest.mark.parametrize("reader", FIRST_READS.values(), ids=FIRST_READS)
def test_an_input_without_a_first_value_may_begin_with_any(pool, reader):
    assert statuses(pool, FLAG, variable("s.t", "number"), reader, "never a.p") == ["violated"]


def test_a_property_sees_the_first_value_of_an_input_while_a_raised_event_waits(pool):
    hasty = machine("m", "* -> a: / raise next", "a -> b: next", "b -> b: go")
    claims = "never m is a and s.on", "m is a and s.on leads to not s.on"
    assert statuses(pool, variable("s.on", "boolean"), hasty, *claims) == ["violated", "violated"]
    assert statuses(pool, ON, hasty, *claims) == ["holds", "holds"]


def test_a_wait_is_not_over_at_once_for_lack_of_a_first_value(pool):
    claims = "eventually not s.on", "possibly always s.on"
    assert statuses(pool, variable("s.on", "boolean"), *claims) == ["violated", "holds"]
    assert statuses(pool, ON, *claims) == ["holds", "violated"]


def test_an_input_can_change_in_a_choice_whatever_else_reads_it(pool):
    lines, choice = ("* -> a", "a -> c: go [s.on]", "c -> z: [not s.on]", "c -> a: [s.on]"), [state("c", "choice")]
    eager = machine("m", *lines, "a -> k: leave", "k -> a: at once [s.on]", states=choice)
    assert statuses(pool, ON, eager, "never m is z") == ["violated"]
    parts = ON, FLAG, machine("m", *lines, states=choice), rule("r", "m is a", "a.p := false")
    sets = effect("s.on := true", "sets", "a.p", "true")
    assert statuses(pool, *parts, "never m is z and not a.p", effects=[sets]) == ["violated"]


@pytest.mark.parametrize(
    "lines",
    [
        ("a -> b: go [s.on] / raise e", "b -> c: e [not s.on] / a.p := true"),
        ("a -> b: go [s.on]", "b -> c: at once / if not s.on { a.p := true }"),
    ],
)
def test_no_input_changes_before_a_step_that_comes_at_once(pool, lines):
    assert statuses(pool, ON, FLAG, machine("m", "* -> a", *lines), "reachable a.p") == ["violated"]


def test_an_enumeration_that_an_eager_guard_reads_can_lose_its_value(pool):
    lines = "* -> a", "a -> b: at once [s.mode == 'x']", "b -> c: at once [not s.mode == 'x' and not s.mode == 'y']"
    mode = variable("s.mode", "enumeration", values=("x", "y"))
    assert statuses(pool, mode, machine("m", *lines), "never m is c") == ["violated"]


@pytest.mark.parametrize("trigger", ["", "at once"])
def test_a_run_can_end_although_an_input_could_still_change(pool, trigger):
    waiting = machine("m", "* -> a", f"a -> b: {trigger} [s.on and a.p]")
    never = rule("r", "m is b", "a.p := true")
    assert statuses(pool, ON, FLAG, waiting, never, "possibly always not s.on") == ["holds"]


def test_a_property_sees_no_input_change_in_a_state_that_is_left_at_once(pool):
    passing = machine("m", "* -> a", "a -> b: go [s.on]", "b -> a: at once")
    assert statuses(pool, ON, passing, "never m is b and not s.on", "reachable m is b and s.on") == ["holds", "holds"]
