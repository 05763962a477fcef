"""Maude and the planning around it against a brute-force reading of the same rules."""

import asyncio
from fractions import Fraction
from random import Random

import pytest
from msgspec.structs import replace

from tests.automations import check, decide
from tests.language.strategies import EFFORT
from tests.oracles import automations as oracle
from workbench.checks import automations
from workbench.checks.verifier import Verifier
from workbench.model.footprints import writes
from workbench.model.traces import Move, Scenario
from workbench.workers.jobs import WorkerError

SEEDS = range(15 * EFFORT)


@pytest.mark.parametrize("seed", sorted({*SEEDS, 159, 332}))  # A rule ends the loop; another leads into it.
def test_races_and_loops_without_waits(seed, pool):
    project = oracle.random_project(Random(seed), timed=False)
    report, _ = check(project, pool)
    every, first = oracle.races(project)
    pairs = {
        frozenset(each.rules) for each in report.findings if each.kind == "state_conflict" or "toggle" in each.message
    }
    assert not report.unverified
    assert first <= pairs <= every
    assert any(each.kind == "loop" for each in report.findings) == oracle.can_loop(project)


@pytest.mark.parametrize("seed", SEEDS)
def test_races_and_loops_with_waits(seed, pool):
    """The brute force tries one outside event, so it may find fewer. `check` raises if a timeline does not replay."""
    project = oracle.random_project(Random(seed), timed=True)
    report, traces = check(project, pool)
    pairs = {frozenset(each.rules) for each in report.findings if each.kind in ("state_conflict", "redundant")}
    assert oracle.races(project)[1] <= pairs or report.unverified
    assert any(each.kind == "loop" for each in report.findings) or not oracle.can_loop(project) or report.unverified
    assert {each.reason for each in report.unverified} <= {"limit"}
    assert all(traces[each] for each in report.findings if each.kind != "never_fires")


@pytest.mark.parametrize("seed", sorted({*SEEDS, 134, 286}))  # The other rule starts the late one, or before it.
def test_no_stale_write_is_missed(seed, pool):
    """The brute force keeps one run of each rule, and knows only plain delays."""
    random = Random(seed)
    projects = iter(lambda: oracle.random_project(random, timed=True), None)
    project = next(each for each in projects if "Await" not in repr(each) and "Delay" in repr(each))
    project = replace(
        project, rules=tuple(replace(each, mode=random.choice(["single", "restart"])) for each in project.rules)
    )
    report = asyncio.run(automations.findings(project, pool, 60))
    stale = {each.rules for each in report.findings if each.kind == "stale_override"}
    assert oracle.overrides(project) <= stale or report.unverified


@pytest.mark.parametrize("seed", SEEDS)
def test_a_simulation_is_a_run(seed, pool, monkeypatch):
    monkeypatch.setattr(oracle.World, "most_wakings", 100)
    random = Random(seed)
    project = oracle.random_project(random, timed=True)
    moves = []
    for _ in range(12):
        change = Move("input", values=((random.choice(oracle.VARIABLES), random.choice(oracle.STATES)),))
        moves += [
            random.choice([change, change, Move("input", event=random.choice(oracle.EVENTS))]),
            Move("delay", delay=Fraction(random.randint(1, 9), 2)),
        ]
    start = tuple((var, random.choice(oracle.STATES)) for var in oracle.VARIABLES)
    try:
        trace = asyncio.run(Verifier(pool).simulate(project, Scenario(start, tuple(moves)))).trace
    except WorkerError as error:
        assert error.reason == "limit"
        assert any(each.kind == "loop" for each in check(project, pool)[0].findings)
        return
    idle = [
        step
        for step in trace.steps
        if step.move and step.move.kind == "input" and not step.changes and not step.move.event
    ]
    assert trace.steps[-1].time == sum(move.delay for move in moves)
    assert oracle.follow(project, replace(trace, steps=tuple(step for step in trace.steps if step not in idle)))


@pytest.mark.parametrize("seed", sorted({*SEEDS, 77, 149}))  # In these two, wakings pile up without end.
def test_what_brute_force_reaches_in_time_violates_never(seed, pool):
    """The brute force tries two outside events on a grid of times."""
    project = oracle.random_project(Random(seed), timed=True, count=2)
    off = oracle.STATES[1]
    project = replace(
        project,
        variables=tuple(replace(each, initial=off, input=each.var.owner == "switch.a") for each in project.variables),
    )
    written = {var.owner for rule in project.rules for var in writes(rule)}
    inputs = [var for var in oracle.VARIABLES if var.owner == "switch.a" or var.owner not in written]
    pending, seen, reached = [(oracle.World(project, dict.fromkeys(oracle.VARIABLES, off)), 2)], set(), False
    while pending and not reached:
        world, budget = pending.pop()
        if (world.key(), budget) in seen:
            continue
        seen.add((world.key(), budget))
        reached = [world.values[var].data for var in oracle.VARIABLES] == ["off", "on", "on"]
        pending += [(oracle.after(world, "do", job), budget) for job in world.jobs()]
        if not world.jobs():
            pending.append((oracle.after(world, "wait", Fraction(1, 2)), budget))
            allowed = [
                each
                for each in oracle.disturbed(world)
                if all(each.values[var] == world.values[var] or var in inputs for var in oracle.VARIABLES)
            ]
            pending += [(each, budget - 1) for each in allowed if budget]
    result = decide(
        project, 'never switch.a.state == "off" and switch.b.state == "on" and switch.c.state == "on"', pool
    )
    assert result.status == "violated" or not reached
    assert result.status != "unverified" or ("three times" in result.message and oracle.can_loop(project))
