"""Eager transitions, and where events come from."""

from msgspec.structs import replace

from tests.sketch import machine, project, statuses, variable, verified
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
