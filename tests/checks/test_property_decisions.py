import pytest

from tests.sketch import machine, project, state, variable, verified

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
    assert [(each.kind, each.certain) for each in report.findings] == [("property_violated", False)]
    assert verified(pool, press(stuck, claim, "a -> up")).properties[0].status == "holds"
