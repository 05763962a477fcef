import pytest

from tests import automations
from tests.sketch import machine, project, rule, state, statuses, variable, verified

STUCK = {
    "an invariant": state("a", invariant="x <= 3"),
    "an urgent state": state("a", urgent=True),
    "a choice": state("a", "choice"),
}


def press(stuck, claim, *further):
    lines = ("* -> idle", "idle -> a: after 1s / x := 0", 'a -> up: [unknown("safe")]', *further)
    return project(variable("x", "clock"), machine("m", *lines, states=(stuck, state("up", "final"))), claim)


@pytest.mark.parametrize("claim", ["eventually m is up", "m is idle leads to m is up within 9s"])
@pytest.mark.parametrize("stuck", STUCK.values(), ids=STUCK)
def test_an_unknown_guard_is_no_sure_way_out_of_stopped_time(pool, stuck, claim):
    report = verified(pool, press(stuck, claim))
    assert report.status == "unverified"
    assert {(each.kind, each.certain) for each in report.findings} - {("time_lock", False)} == {
        ("property_violated", False)
    }
    assert verified(pool, press(stuck, claim, "a -> up")).properties[0].status == "holds"


def test_properties_that_never_end_keep_no_other_from_its_answer(pool):
    """Two take both workers, and one after them needs a worker of its own for induction."""
    counters = [variable(f"c.{name}", "integer", 0) for name in "ab"]
    rules = [rule(name, "true", f"c.{name} := c.{name} + 2") for name in "ab"]
    claims = [f"c.{name} == 0 leads to c.{name} == 1" for name in "ab"]
    report = verified(pool, project(*counters, *rules, *claims, "never c.a == 4", "never c.b < 0"), 4)
    assert [each.status for each in report.properties] == ["unverified", "unverified", "violated", "holds"]


FLAG = variable("a.p", "boolean", "false")
GUESSES = {
    "a trigger": ("a.p", FLAG, automations.rule("r", "unknown('u') becomes true", "a.p := true")),
    "a rule that outranks another": (
        "a.p and a.v == 0",
        FLAG,
        variable("a.v", "integer", 0),
        rule("high", "unknown('u')", "a.v := 1", priority=2),
        rule("low", "", "a.v := 2; a.p := true"),
    ),
    "a delay": (
        "m is b and x < 1",
        variable("x", "clock"),
        machine("m", "* -> a", "a -> b: after unknown('d')", states=[state("b", "final")]),
    ),
    "the property itself": ("unknown('u')", FLAG, rule("r", "s.on", "a.p := true")),
}


@pytest.mark.parametrize("kind", ["reachable", "never"])
@pytest.mark.parametrize("guess", GUESSES.values(), ids=GUESSES)
def test_a_state_that_needs_an_unknown_is_only_possible(pool, guess, kind):
    condition, *parts = guess
    report = verified(pool, project(*parts, f"{kind} {condition}", priority_arbitrates=True))
    assert (report.status, report.properties[0].status) == ("unverified", "unverified")
    assert {each.reason for each in report.unverified} == {"possible"}


def test_a_run_may_keep_an_unknown_true(pool):
    assert statuses(pool, FLAG, rule("r", "s.on", "a.p := true"), "possibly always unknown('u')") == ["unverified"]
