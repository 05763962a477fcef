"""Plays the same events against a home in our simulator and in Home Assistant."""

import asyncio
from collections import defaultdict
from fractions import Fraction

from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.model.events import START, TIME_OF_DAY, WEEKDAY, WEEKDAYS, event_data
from workbench.model.expressions import Var, constant, number
from workbench.model.traces import Move, Scenario


def value_of(state):
    try:
        return number(Fraction(state))
    except ValueError:
        return constant(state)


def text_of(value):
    return str(float(value.data)) if value.is_number else str(value.data)


def imported(text, folder, files=()):
    for name, each in {"configuration.yaml": text, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(each)
    return registry.read([folder / "configuration.yaml"]).project


def scenario_of(job):
    start = [(Var("thing", entity, "state"), value_of(state)) for entity, state in job["start"].items()]
    start += [(Var("thing", "automation.a", "state"), constant("on"))]
    start += [(TIME_OF_DAY, constant(job.get("time", 0))), (WEEKDAY, constant("mon"))]
    moves, now = [], Fraction(0)
    for moment, kind, *what in job["moves"]:
        moves.append(Move("delay", delay=Fraction(str(moment)) - now))
        now = Fraction(str(moment))
        if kind == "set":
            moves.append(Move("input", values=((Var("thing", what[0], "state"), value_of(what[1])),)))
        elif kind == "restart":
            moves.append(Move("input", event=START))
        elif kind == "event":
            data = tuple((event_data(key), constant(value)) for key, value in dict(*what[1:]).items())
            moves.append(Move("input", event=what[0], values=data))
    return Scenario(tuple(start), tuple(moves))


def job_of(text, trace, longer=0):
    """What comes from outside in the trace."""
    start, moves = trace.values_at(0), []
    for step in trace.steps:
        if step.move and step.move.kind == "input":
            moment, values = float(step.time), step.move.values
            if step.move.event == START:
                moves.append([moment, "restart"])
            elif step.move.event:
                moves.append([moment, "event", step.move.event, {var.name: value.data for var, value in values}])
            else:
                moves.append([moment, "set", values[0][0].owner, text_of(values[0][1])])
    day = WEEKDAYS.index(start[WEEKDAY].data) if WEEKDAY in start else 0
    return {
        "yaml": text,
        "most": 200,
        "time": 86400 * day + (float(start[TIME_OF_DAY].data) if TIME_OF_DAY in start else 0),
        "start": {
            var.owner: "unknown" if value.kind == "unset" else text_of(value)
            for var, value in start.items()
            if var.scope == "thing" and var.name == "state"
        },
        "moves": [*moves, [float(trace.steps[-1].time + longer), "end"]],
    }


def simulated(project, job, pool):
    trace = asyncio.run(Verifier(pool).simulate(project, scenario_of(job))).trace
    return changes_in(trace)


def changes_in(trace):
    return [
        [float(step.time), var.owner, text_of(value)]
        for step in trace.steps[1:]
        for var, value in step.changes
        if var.scope == "thing" and var.name == "state"
    ]


def history(changes, start):
    """The state of each of these entities at the end of every instant that changes it."""
    last = defaultdict(dict)
    for moment, entity, state in changes:
        if entity in start:
            last[round(moment, 2)][entity] = text_of(value_of(state))
    states, found = {entity: text_of(value_of(state)) for entity, state in start.items()}, []
    for moment, settled in last.items():
        found += [(moment, entity, state) for entity, state in sorted(settled.items()) if states[entity] != state]
        states |= settled
    return found
