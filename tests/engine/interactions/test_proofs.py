"""`clean` and `holds` come only from proofs, and what was found outlasts a time limit."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.automations import home
from tests.automations import rule as automation
from tests.sketch import machine, project, rule, state, variable, verified
from workbench.checks.interactions import Interactions, Remembered
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.jobs import find_interactions
from workbench.model.expectations import Acceptance, KnownFinding
from workbench.workers.interactions import FindInteractions

SPENT, COST = variable("acct.spent", "number", 0, 0, 100), variable("req.cost", "number", None, 1, 50)
SPEND = "acct.spent := acct.spent + req.cost"


def answers(pool, *parts):
    return [each.status for each in verified(pool, project(*parts)).properties]


@pytest.mark.parametrize("make", [rule, lambda name, when, then: automation(name, "event call", then, when)])
@pytest.mark.parametrize(
    ("guard", "status"), [("acct.spent + req.cost <= 100", "holds"), ("acct.spent < 100", "violated")]
)
def test_a_budget_holds_only_if_its_guard_counts_the_cost(make, guard, status, pool):
    assert answers(pool, SPENT, COST, make("spend", guard, SPEND), "always acct.spent <= 100") == [status]


def test_a_cap_of_a_million_is_not_counted_up_to(pool):
    count = automation("count", "event e", "n := n + 1", "n < 1000000")
    report = verified(pool, project(variable("n", "integer", 0), count, "always n <= 1000000"))
    assert (report.status, report.properties[0].status) == ("clean", "holds")


def test_a_rule_that_an_invariant_blocks_does_not_stop_time(pool):
    lines = "* -> idle", "idle -> hot: start / door.locked := true", "hot -> idle: stop"
    oven = machine("oven", *lines, states=[state("hot", invariant="door.locked")])
    parts = oven, variable("door.locked", "boolean", "false"), rule("release", "door.locked", "door.locked := false")
    assert answers(pool, *parts, "oven is hot leads to oven is idle within 5s") == ["violated"]


def test_a_rule_that_never_fires_starts_no_loop(pool):
    declared = variable("env.go", "boolean", "false"), variable("b.x", "integer", 0, 0, 2)
    rules = rule("never", "b.x < 0", "env.go := true"), rule("flip", "env.go", "b.x := 2 - b.x")
    assert verified(pool, project(*declared, *rules)).status == "clean"


def test_a_race_at_the_tenth_press_is_found(pool):
    count = automation("count", "event press", "n := n + 1", "n < 10")
    rivals = (automation(name, "n changes to 10", f"lamp.level := {at}") for at, name in enumerate("ab"))
    report = verified(pool, project(variable("n", "integer", 0), count, *rivals))
    assert [each.rules for each in report.findings if each.kind == "state_conflict"] == [("a", "b")]


def test_a_cancel_withholds_only_what_is_open(pool):
    rivals = [automation(name, "event e", f"lamp.x.state := {at}") for at, name in enumerate("ab")]
    interactions = Interactions(home(*rivals, automation("other", "event f", "fan.x.speed := 1")), pool, Remembered())

    async def work():
        running = asyncio.ensure_future(interactions.run(60, lambda progress: running.cancel()))
        await asyncio.wait([running])
        return running.cancelled()

    assert asyncio.run(work())
    report = interactions.report("cancelled", "It was cancelled.")
    # The worker may have found the race by the time that the cancel reaches it.
    told = [(each.reason, each.rules) for each in report.unverified] + [
        (each.kind, each.rules) for each in report.findings
    ]
    assert told in ([("cancelled", ("a", "b"))], [("state_conflict", ("a", "b"))])


def test_a_time_limit_keeps_what_was_found(monkeypatch):
    rules = [
        automation(f"{name}{n}", f"event e{n}", f"lamp.x{n}.state := {at}")
        for n in (1, 2)
        for at, name in enumerate("ab")
    ]
    monkeypatch.setattr(Ledger, "is_late", property(lambda ledger: bool(ledger.report().findings)))
    monkeypatch.setattr(Ledger, "tell", lambda ledger, text, at_once=False: None)
    report = find_interactions(FindInteractions(home(*rules), 60))
    assert [each.rules for each in report.findings] == [("a1", "b1")]
    assert [(each.reason, each.rules) for each in report.unverified] == [("timeout", ("a2", "b2"))]


def test_a_race_that_follows_from_an_accepted_one_is_found(pool):
    first = (automation(name, "event e", f"f.mode := {at}") for at, name in enumerate("ab", 1))
    then = (automation(name, f"f.mode changes to {at}", f"lamp.level := {at}") for at, name in enumerate("cd", 1))
    sketch = home(*first, *then)
    (race,) = (each for each in verified(pool, sketch).findings if each.kind == "state_conflict")
    accepted = (Acceptance(KnownFinding("", race.kind, race.message, race.rules), "Either mode will do."),)
    after = verified(pool, replace(sketch, accepted=accepted))
    assert ("c", "d") in [each.rules for each in after.findings if each.kind == "state_conflict"]


def test_a_loop_that_an_accepted_one_keeps_going_is_withheld(pool):
    sketch = project(
        variable("c.n", "integer", 0),
        automation("feed", "event a", "c.n := 1; wait 10s; raise a; raise z", mode="restart"),
        automation("follow", "event z", "wait 1s; wait 2s; z.z := 1"),
        automation("eat", "event b", "if c.n == 1 { c.n := 0; wait 30s; raise b }", mode="restart"),
    )
    (loop,) = (each for each in verified(pool, sketch).findings if each.kind == "loop")
    accepted = (Acceptance(KnownFinding("", loop.kind, loop.message, loop.rules), "It is meant to poll."),)
    after = verified(pool, replace(sketch, accepted=accepted))
    assert "eat" in after.withheld


def test_parallel_runs_that_a_counter_ends_are_no_certain_loop(pool):
    again = automation("again", "event e", "n := n + 1; wait 1s; raise e", "n < 3", mode="parallel")
    assert verified(pool, project(variable("n", "integer", 0), again)).status != "conflicts"
