"""The engine against a brute-force reading of the same rules, and against itself on projects that mean the same."""

from fractions import Fraction
from random import Random

import pytest
from msgspec.structs import replace

from tests.automations import check, decide, rule
from tests.language.strategies import EFFORT
from tests.oracles import automations as oracle
from tests.sketch import call
from workbench.ir.lower.fifo_queue import OVERFLOW
from workbench.ir.lower.further_runs import FURTHER_RUNS
from workbench.model.events import Event, rewrite_triggers
from workbench.model.expressions import UNSET, Var, constant, rewrite
from workbench.model.machines import EventDeclaration
from workbench.model.steps import Delay, Raise, rewrite_steps
from workbench.model.traces import Move, Scenario
from workbench.workers.jobs import WorkerError

BATCH = 12
BATCHES = range(2 * EFFORT)
MOST_UNDECIDED = 2  # Of a batch, so that an engine that gives up fails.
WORLDS = 1200
_ODD = Fraction(1, 100)  # No outside event falls on a deadline.


def seeds(batch):
    return range(batch * BATCH, (batch + 1) * BATCH)


def parties(finding):
    return frozenset((*finding.rules, *(each.id for each in finding.elements)))


def racing(report):
    return {parties(each) for each in report.findings if each.kind == "state_conflict" or "toggle" in each.message}


def withheld(report):
    return {name for each in report.unverified for name in each.rules}


def compare(project, pool):
    """Whatever the brute force finds is reported, and whatever is reported happens in its reading too."""
    report, traces = check(project, pool)
    for pairs in oracle.first_races_together(project, WORLDS):
        told = {pair for pair in pairs if pair in racing(report) or pair - {"m"} <= withheld(report)}
        # One write can clash with a rule and with those that this has set off. Then the first race stands for all.
        assert all(any(pair & each for each in told) for pair in pairs), pairs
    loops = [each for each in report.findings if each.kind == "loop"]
    assert loops or report.unverified or not oracle.can_loop(project, WORLDS)
    for finding in (each for each in report.findings if each.kind in ("state_conflict", "loop", "stale_override")):
        # The brute force has no switches without a state, and no guesses about how many runs or wakings there are.
        if UNSET in dict(finding.example.start).values() or {FURTHER_RUNS, OVERFLOW} & {*finding.unknowns}:
            continue
        cast = replace(project, rules=tuple(each for each in project.rules if each.id in finding.example.cast))
        worlds = oracle.follow(cast, traces[finding])
        if finding.kind == "state_conflict" and len(parties(finding)) == 2:
            assert any(parties(finding) in world.racing() for world in worlds), finding.message
    return bool(report.unverified)


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("timed", [False, True])
def test_races_and_loops(batch, timed, pool):
    undecided = [seed for seed in seeds(batch) if compare(oracle.random_project(Random(seed), timed), pool)]
    assert len(undecided) <= MOST_UNDECIDED


@pytest.mark.parametrize("batch", BATCHES)
def test_no_stale_write_is_missed(batch, pool):
    """The brute force keeps one run of each rule, and knows only plain delays."""
    for random in map(Random, seeds(batch)[::2]):
        projects = iter(lambda random=random: oracle.random_project(random, rich=False, count=2), None)
        project = next(each for each in projects if "Await" not in repr(each) and "Delay" in repr(each))
        rules = tuple(replace(each, mode=random.choice(["single", "restart"])) for each in project.rules)
        report, _ = check(replace(project, rules=rules), pool)
        stale = {each.rules for each in report.findings if each.kind == "stale_override"}
        assert oracle.overrides(replace(project, rules=rules), WORLDS) <= stale


def relayed(project):
    """The first rule's steps are handed to a helper through an event of its own."""
    first, *others = project.rules
    helper = replace(first, on=(Event("relay"),), when=constant(True))
    caller = replace(first, id="caller", then=(Raise("relay"),))
    return replace(project, rules=(helper, caller, *others), events=(EventDeclaration("relay", "internal"),))


def renamed(project):
    def change(node):
        return replace(node, owner=f"{node.owner} itself") if isinstance(node, Var) else node

    rules = (
        replace(
            each,
            on=rewrite_triggers(each.on, change),
            when=rewrite(each.when, change),
            then=rewrite_steps(each.then, change),
        )
        for each in project.rules
    )
    return replace(
        project, rules=tuple(rules), variables=tuple(replace(each, var=change(each.var)) for each in project.variables)
    )


def accompanied(project):
    other = rule("other", "event ping; at 07:00", "wait 2s; lamp.x := 1; wait 1s; lamp.x := 2", mode="restart")
    return replace(project, rules=(other, *project.rules))


@pytest.mark.parametrize("change", [relayed, renamed, accompanied])
@pytest.mark.parametrize("batch", range(EFFORT))
def test_a_fault_survives_a_change_that_keeps_it(change, batch, pool):
    faulty = 0
    for seed in range(batch * BATCH, (batch + 4) * BATCH):
        if faulty and seed not in seeds(batch):
            break
        project = oracle.random_project(Random(seed), rich=False)
        before, after = check(project, pool, False)[0], check(change(project), pool, False)[0]
        faulty += before.status == "conflicts"
        assert after.status != "clean" or before.status != "conflicts", seed
        assert change is relayed or after.unverified or before.unverified or racing(before) == racing(after), seed
    assert faulty


@pytest.mark.parametrize("split", [0, 1, 29])
def test_a_race_survives_its_delay_moving_upstream(split, pool):
    early = replace(rule("early", "event e", "raise f"), then=(Delay(Fraction(split)), Raise("f")))
    late = replace(written := rule("late", "event f", "x.v := 1"), then=(Delay(Fraction(30 - split)), *written.then))
    project = oracle.Project(rules=(early, late, rule("rival", "event e", "wait 30s; x.v := 2")))
    assert racing(check(project, pool)[0]) == {frozenset(("late", "rival"))}


@pytest.mark.parametrize("seed", range(12 * EFFORT))
def test_a_simulation_is_a_run(seed, pool):
    random = Random(seed)
    project = oracle.random_project(random, rich=False)
    moves = []
    for _ in range(10):
        change = Move("input", values=((random.choice(oracle.SWITCHES), constant(random.choice(oracle.STATES))),))
        event = Move("input", event=random.choice(oracle.EVENTS))
        moves += [random.choice([change, change, event]), Move("delay", delay=Fraction(random.randint(1, 9), 2) + _ODD)]
    start = tuple((var, constant(random.choice(oracle.STATES))) for var in oracle.SWITCHES)
    try:
        trace = call(pool, "simulate", project, Scenario(start, tuple(moves))).trace
    except WorkerError as error:
        assert error.reason == "limit"
        assert any(each.kind == "loop" for each in check(project, pool)[0].findings)
        return
    changing = [step for step in trace.steps if step.changes or not (step.move.kind == "input" and step.move.values)]
    assert trace.steps[-1].time == sum(move.delay for move in moves)
    assert oracle.follow(project, replace(trace, steps=tuple(changing)))


@pytest.mark.parametrize("batch", BATCHES)
def test_never_holds_only_if_the_brute_force_does_not_get_there(batch, pool):
    undecided = 0
    for seed in seeds(batch):
        project = oracle.random_project(Random(seed), count=2)
        a, b, c, count = (
            replace(each, initial=each.initial or constant("off"), input=False) for each in project.variables
        )
        project = replace(project, variables=(replace(a, input=True), b, c, count))
        worlds = (world for world, _ in oracle.reachable(project, WORLDS))
        is_reached = any([world.values[var] for var in oracle.SWITCHES] == ["off", "on", "on"] for world in worlds)
        claim = 'never switch.a.state == "off" and switch.b.state == "on" and switch.c.state == "on"'
        status = decide(project, claim, pool).status
        assert status != "holds" or not is_reached, seed
        undecided += status == "unverified"
    assert undecided <= MOST_UNDECIDED
