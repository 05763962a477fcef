"""Follows what happened in Home Assistant through our model, over every order and outcome that it allows."""

from bisect import bisect_right
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from tests.home_assistant.playing import scenario_of, text_of, value_of
from workbench.engine.simulation import first_run
from workbench.engine.traces.replay import ConcreteRun
from workbench.ir.lower.calendar import READINGS
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.home.literals import state_of
from workbench.model.disturbances import Circumstances
from workbench.model.footprints import writes
from workbench.model.traces import Move, Scenario

TOLERANCE = Fraction(4, 10_000)
MOST_STATES = 3000
MOST_OPEN = 6
MOST_RUNS = 12  # That are followed side by side. Leaving some out can only make a difference, and never hide one.


class Outcome(NamedTuple):
    difference: str  # Empty if some run of the model does what Home Assistant did.
    is_exact: bool  # Every run of the model does.


def followed(project, job, result, watched):
    """`result` is what the driver made of the job, and `watched` has the entities to compare."""
    changes = result["changes"]
    scenario, moments = scenario_of(job), [Fraction(str(each[0])) for each in changes]
    speeds = [(state_of(each, "percentage"), value_of("0")) for each in job["start"] if each.startswith("fan.")]
    sun = [(READINGS[origin], value_of(str(-moment))) for origin, moment in result["sun"].items()]
    has_restart = any(kind == "restart" for _, kind, *_ in job["moves"])
    core = replace(expanded(project), circumstances=Circumstances() if has_restart else None)
    start = first_run(core, Scenario((*scenario.start, *speeds, *sun)))
    start = ConcreteRun(start.semantics, start.trace().scenario, narrated=False)
    if not any(rule.countdown for rule in start.network.project.rules):  # No rule can tell that the timer runs out.
        watched = [each for each in watched if not each.startswith("timer.")]
    outside, now = {}, Fraction(0)
    for move in scenario.moves:
        now += move.delay
        outside[now] = [move] if move.kind == "input" else []
    # An entity that follows others is an input, if no rule can tell when it does so.
    written = {var for rule in start.network.project.rules for var in writes(rule)}
    for moment, (_, entity, state) in zip(moments, changes, strict=True):
        if entity in job.get("computed", ()) and state_of(entity) not in written and start.value_of(state_of(entity)):
            outside[moment] = [*outside.get(moment, ()), Move("input", values=((state_of(entity), value_of(state)),))]
    # Where a restart puts a helper or an automation back to how it is configured, the model has a change by hand.
    for moment, entity, state in result["reset"]:
        if entity.startswith(("input_", "automation.")) and start.value_of(state_of(entity)):
            outside[Fraction(str(moment))].append(Move("input", values=((state_of(entity), value_of(state)),)))
    seen = sorted({moment for moment, each in zip(moments, changes, strict=True) if each[1] in watched} | {*outside})

    def differences(run):
        done = changes[: bisect_right(moments, run.time + TOLERANCE)]
        real = job["start"] | {entity: state for _, entity, state in done}
        ours = {entity: run.value_of(state_of(entity)) for entity in watched}
        return [
            f"{entity} is {real[entity]}, not {text_of(value) if value else job['start'][entity]}"
            for entity, value in ours.items()
            if text_of(value or value_of(job["start"][entity])) != text_of(value_of(real[entity]))
        ]

    runs, is_exact = [start], True
    for moment in (each for each in seen if each <= now):
        while early := [run for run in runs if run.time < moment]:
            ends = [end for run in early for end in _next_instant(run, moment, tuple(outside.get(moment, ())))]
            fitting = [end for end in ends if not differences(end)]
            runs = list({(run.time, run.store): run for run in runs + fitting if run not in early}.values())
            runs, is_exact = runs[:MOST_RUNS], is_exact and len(runs) <= MOST_RUNS
            is_exact = is_exact and len(fitting) == len(ends)
            if not runs:
                closest = min(ends, key=lambda end: len(differences(end)))
                return Outcome(f"at {float(closest.time)}: {'; '.join(differences(closest))}", False)
    return Outcome("", is_exact)


def _next_instant(run, latest, inputs):
    """Every way in which the next instant can end. A wait of unknown length may end at any instant."""
    sources, run = run.network.automations, run.fork()
    deadline = sources.next_deadline(run.store)
    assert run.take(Move("delay", delay=min(Fraction(deadline or latest), latest - run.time)))
    pending, ends, known = [(run, inputs if run.time == latest else ())], [], set()
    while pending:
        run, inputs = pending.pop()
        if (run.store, inputs) in known:
            continue
        known.add((run.store, inputs))
        assert len(known) < MOST_STATES, "the model has too many orders"
        forced = [after for each in sources.due(run.store) or sources.urgent(run.store) for after in _taken(run, each)]
        if forced:
            pending += ((after, inputs) for after in forced)
        elif inputs:
            for move in inputs:
                after = run.fork()
                assert after.take(move), move
                pending.append((after, tuple(each for each in inputs if each is not move)))
        else:
            ends.append(run)
            timers = (each for each in sources.running_timers(run.store) if each.unknown)
            pending += ((after, ()) for each in timers for after in _taken(run, each.expiry))
    return ends


def _taken(run, command):
    network = run.network
    for case in run.cases(command, run.chosen(command, (), MOST_OPEN)):
        values = tuple((network.variables[slot], network.encoder.read(term)) for slot, term in case.chosen)
        after = run.fork()
        after.steps = []
        if after.take(run.move_of(command, values)):
            yield after
