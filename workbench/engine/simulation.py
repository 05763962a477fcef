"""What can happen next, from the end of a scenario."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice

from msgspec.structs import replace

from workbench.engine.linear import simple_between
from workbench.engine.network import Network
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.traces.messages import sends_messages
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.traces.user_moves import delays, play, skip_turns
from workbench.ir.lower.automations import FULL_CAPACITY
from workbench.ir.tasks import Stimulus
from workbench.model.events import Event
from workbench.model.expressions import number
from workbench.model.footprints import property_expressions
from workbench.model.project import Project
from workbench.model.traces import Move, NextMove, Scenario, Simulation, Trace
from workbench.workers.searches import UNREDUCED, ListPaths, Simulate

_MOST_INPUT_CHANGES = 400
_MOST_DELAYS = 6
_MOST_OPEN = 3  # Unknowns of one step whose outcomes are listed.
_MOST_REMEMBERED = 200_000

_latest: list[Semantics] = []


def simulate(job: Simulate) -> Simulation:
    run = first_run(job.project, job.scenario)
    options = tuple(NextMove(move, run.preview(move)) for move in _moves(run))
    sources = run.network.automations
    inputs = (*run.network.inputs, *(sources.outside.inputs if sources else ()))
    is_idle = bool(sources and sources.automations.each and sources.is_idle(run.store))
    return Simulation(run.trace(), options, inputs, is_idle or any(each.move.kind == "delay" for each in options))


def list_paths(job: ListPaths) -> list[Trace]:
    traces: list[Trace] = []

    def extend(run: ConcreteRun, depth: int) -> None:
        moves = list(_moves(run)) if depth else []
        last = run.steps[-1].move
        for move in moves:
            # Two delays in a row are one delay, and an input that changes twice in a row has changed once.
            repeats = (
                last
                and move.kind == last.kind != "fire"
                and [var for var, _ in move.values] == [var for var, _ in last.values]
            )
            if len(traces) < job.limit and not (repeats and depth < job.depth):
                branch = run.fork()
                branch.take(move)
                extend(branch, depth - 1)
        if not traces or traces[-1].steps[: len(run.steps)] != tuple(run.steps):
            traces.extend([run.trace()] if len(traces) < job.limit else [])

    extend(first_run(job.project, job.scenario), min(job.depth, 200))
    return traces


def _semantics(project: Project) -> Semantics:
    """The project's semantics, kept between calls.

    A simulation asks again and again, and most of Maude's answers stay the same.
    """
    if _latest and _latest[0].network.project == project and len(_latest[0].replayed) < _MOST_REMEMBERED:
        return _latest[0]
    tests = [test for claim in project.properties for test in property_expressions(replace(claim, within=None))]
    _latest[:] = [Semantics(Network(project, tests, capacity=FULL_CAPACITY))]
    return _latest[0]


def first_run(project: Project, scenario: Scenario) -> ConcreteRun:
    semantics = _semantics(project)
    network, given = semantics.network, dict(scenario.start)
    open_ones = [var for var in network.of_type("parameter") + network.of_type("clock") if var not in given]
    open_ones = [
        var
        for var in open_ones
        if network.declarations[var].type == "parameter"
        or (network.declarations[var].free_start and var.scope != "hidden")
    ]
    if open_ones:
        space = ZoneGraph(semantics, strategy=UNREDUCED)
        for step, _ in space.beginnings():
            inside = space.domain.universe().within(step.invariant.limits)
            if zone := inside and step.outcome.before(inside):
                for var in [
                    *(var for var in given if network.declaration(var).is_numeric and var in network.variables),
                    *open_ones,
                ]:
                    if (dimension := space.table.dimensions.get(network.encoder.index(var))) is not None:
                        liked = [given[var].data] if var in given and given[var].is_number else []
                        # A parameter of 0 makes for a dull run, and a clock is expected to start at 0.
                        liked += (
                            [0]
                            if network.declarations[var].type == "clock"
                            else [simple_between(*zone.bounds(dimension))]
                        )
                        given.setdefault(var, number(zone.settle(dimension, liked=liked)))
                break
    run = ConcreteRun(semantics, Scenario(tuple(given.items())))
    for move in scenario.moves:
        play(run, move)
        if scenario.skips_turns:
            skip_turns(run, move.values)
    return run


def _moves(run: ConcreteRun) -> Iterator[Move]:
    network, seen = run.network, set()
    sources, outside = network.automations, []
    for command in run.commands():
        if sources and command in sources.stimulus_of:
            outside.append(sources.stimulus_of[command])
            continue
        for case in run.cases(command, run.chosen(command, (), _MOST_OPEN), even_if_idle=sends_messages(command)):
            values = tuple((network.variables[slot], network.encoder.read(term)) for slot, term in case.chosen)
            move = run.move_of(command, values)
            if move not in seen and (not network.layouts or run.outcome(move) is not None):
                seen.add(move)
                yield move
    yield from (
        move
        for delay in delays(run)[:_MOST_DELAYS]
        if run.outcome(move := Move("delay", delay=Fraction(delay))) is not None
    )
    changes = (
        Move("input", values=((var, network.encoder.read(term)),))
        for var, slot in zip(network.inputs, map(network.encoder.index, network.inputs), strict=True)
        for term in run.choices(slot)
        if term != run.store[slot]
    )
    for move in islice(chain(changes, *(_stimulus_moves(run, each) for each in outside)), _MOST_INPUT_CHANGES):
        if not network.layouts or run.outcome(move) is not None:
            yield move


def _stimulus_moves(run: ConcreteRun, stimulus: Stimulus) -> Iterator[Move]:
    """A change to each telling value, or the event with the data of each trigger that listens for it."""
    encoder, sources, name = run.network.encoder, run.network.automations, stimulus.command.event
    assert sources is not None
    choices = {var: run.choices(encoder.index(free)) for var, free in sources.choices_of(stimulus).items()}
    if var := stimulus.variable:
        terms = (term for term in choices[var] if term != run.store[encoder.index(var)])
        yield from (Move("input", values=((var, encoder.read(term)),)) for term in terms)
        return
    triggers = (each.trigger for each in sources.automations.watchers.by_event.get(name, ()))
    wanted = [dict(each.data) for each in triggers if isinstance(each, Event)] or [{}]
    moves = []
    for data in wanted:
        moves.append(known := tuple((key, data[key.name]) for key in choices if key.name in data))
        for key in (key for key in choices if key.name not in data and len(wanted) <= _MOST_OPEN):
            moves += [(*known, (key, encoder.read(term))) for term in choices[key] if term != "unset"]
    yield from (Move("input", event=name, values=values) for values in dict.fromkeys(moves))
