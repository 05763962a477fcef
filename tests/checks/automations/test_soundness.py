"""Faults that an argument for pruning the search could hide."""

import pytest

from tests.automations import check, rule
from tests.sketch import machine, project, variable, verified


def level(name, when, then):
    return rule(name, "", then, when)


def counter(name, start=0):
    return variable(name, "integer", start)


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
