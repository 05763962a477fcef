"""Parallel runs beyond those that the searches follow exactly."""

from random import Random

import pytest
from msgspec.structs import replace

from tests.automations import check, declaring, rule
from tests.engine.interactions.test_oracle import BATCHES, compare, seeds
from tests.oracles import automations as oracle
from workbench.model.machines import EventDeclaration
from workbench.model.project import Project


def races(*rules, pool, internal=()):
    events = tuple(EventDeclaration(each, "internal") for each in internal)
    report = check(declaring(Project(rules=rules, events=events), "door.armed", "false"), pool)[0]
    return report.status, {(*sorted(each.rules), each.certain) for each in report.findings if each.severity == "error"}


@pytest.mark.parametrize(
    "wait", ["wait for { event leave }", "wait 10s", 'wait for { hall.motion changes to "off" for 5s }']
)
def test_they_go_on_only_when_their_wait_ends(wait, pool):
    visitor = rule("visitor", "event arrive", f"{wait}; door.armed := true; lamp.on := false", mode="parallel")
    bell = rule("bell", "event ring", "if door.armed { lamp.on := true }")
    relay = rule("relay", "event ring", 'if door.armed and not door.armed { raise leave; hall.motion := "off" }')
    assert races(visitor, bell, relay, pool=pool) == ("clean", set())


@pytest.mark.parametrize(("rival_waits", "is_race"), [(12, True), (11, False)])
def test_the_third_run_keeps_the_time_of_the_event_that_started_it(rival_waits, is_race, pool):
    found = races(
        rule("source", "event go", "raise job(n = 1); wait 1s; raise job(n = 2); wait 1s; raise job(n = 3)"),
        rule("worker", "event job", "if event.n == 3 { wait 0.5s; raise done } else { wait 100s }", mode="parallel"),
        rule("follower", "event done", "wait 9.5s; lamp.on := false"),
        rule("rival", "event go", f"wait {rival_waits}s; lamp.on := true"),
        pool=pool,
        internal=("job", "done"),
    )
    assert any(each[:2] == ("follower", "rival") for each in found[1]) == is_race
    assert found[0] != "clean" or not is_race


def test_a_race_is_shown_although_the_solver_takes_the_runs_out_of_order(pool):
    level = rule("level", "", "lamp.level := 1", "hall.motion")
    late = rule("late", "event e", "wait 1s; lamp.level := event.n", "event.n >= 1", mode="parallel")
    assert races(level, late, pool=pool) == ("conflicts", {("late", "level", True)})


@pytest.mark.parametrize("batch", BATCHES)
def test_no_fault_of_many_parallel_runs_is_missed(batch, pool):
    for seed in seeds(batch)[::2]:
        project = oracle.random_project(Random(seed))
        compare(
            replace(project, rules=tuple(replace(each, mode="parallel", max_runs=4) for each in project.rules)), pool
        )
