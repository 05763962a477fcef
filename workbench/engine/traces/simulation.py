"""What can happen next, from the end of a scenario."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from workbench.engine.linear import simple_between
from workbench.engine.maude.semantics import Semantics
from workbench.engine.network import Network
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.traces.replay import Run, describe_move
from workbench.engine.zones.formulas import convex_parts
from workbench.ir.commands import Command
from workbench.model.expressions import Number, number
from workbench.model.footprints import property_expressions
from workbench.model.project import Project
from workbench.model.traces import Move, Option, Scenario, Simulation, Trace
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import ListPaths, Simulate

_MOST_INPUT_CHANGES = 400
_MOST_DELAYS = 6
_MOST_REMEMBERED = 200_000

_latest: list[Semantics] = []


def simulate(job: Simulate) -> Simulation:
    run = first_run(job.project, job.scenario)
    options = tuple(Option(move, describe_move(run.network, move)) for move in _moves(run))
    return Simulation(
        run.trace(), options, tuple(run.network.inputs), any(each.move.kind == "delay" for each in options)
    )


def list_paths(job: ListPaths) -> list[Trace]:
    traces: list[Trace] = []

    def extend(run: Run, depth: int) -> None:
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
    """A simulation asks about one project again and again, and most of Maude's answers stay the same."""
    if _latest and _latest[0].network.project == project and len(_latest[0].replayed) < _MOST_REMEMBERED:
        return _latest[0]
    tests = [test for claim in project.properties for test in property_expressions(replace(claim, within=None))]
    _latest[:] = [Semantics(Network(project, tests))]
    return _latest[0]


def first_run(project: Project, scenario: Scenario) -> Run:
    semantics = _semantics(project)
    network, given = semantics.network, dict(scenario.start)
    open_ones = [var for var in network.of_type("parameter") + network.of_type("clock") if var not in given]
    open_ones = [
        var
        for var in open_ones
        if network.declarations[var].type == "parameter" or network.declarations[var].free_start
    ]
    if open_ones:
        space = ZoneGraph(semantics, reductions=False)
        for hop, _ in space.beginnings():
            inside = space.domain.universe().within(hop.invariant.limits)
            if zone := inside and hop.outcome.before(inside):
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
    return Run(semantics, Scenario(tuple(given.items()), scenario.moves))


def _moves(run: Run) -> Iterator[Move]:
    network, seen = run.network, set()
    for command in run.commands():
        for case in run.cases(command, run.store, even_if_idle=False):
            values = tuple((network.variables[slot], network.encoder.read(term)) for slot, term in case.chosen)
            move = Move("fire", command.fired, command.event, values)
            if move not in seen and (not network.layouts or run.outcome(move) is not None):
                seen.add(move)
                yield move
    yield from (move for delay in _delays(run) if run.outcome(move := Move("delay", delay=Fraction(delay))) is not None)
    changes = (
        Move("input", values=((var, network.encoder.read(term)),))
        for var, slot in zip(network.inputs, map(network.encoder.index, network.inputs), strict=True)
        for term in run.choices(slot)
        if term != run.store[slot]
    )
    for move, _ in zip(changes, range(_MOST_INPUT_CHANGES), strict=False):
        if run.outcome(move) is not None:
            yield move


def _delays(run: Run) -> list[Number]:
    """Up to each moment at which a guard or an invariant changes, and a little beyond where that moment is excluded."""
    network = run.network
    clocks = network.of_type("clock")
    if not clocks:
        return []
    configurations = network.configurations(run.store)
    rates = network.rates(configurations)
    store = list(run.store)
    for clock in clocks:
        slot = network.encoder.index(clock)
        store[slot] = f"n(sum({network.encoder.read(store[slot] or '').data},product({rates.get(clock, 1)},x(0))))"
    moments: dict[Fraction, bool] = {}
    for command in (*run.commands(), *(each.invariant for each in configurations)):
        for case in run.cases(Command("test", command.guard), tuple(store)):
            try:
                rows = [row for part in convex_parts(case.rest, {0: 0}) for row in part if row.terms]
            except WorkerError:
                continue
            for row in rows:
                moment = Fraction(-row.constant, row.terms[0][1])
                moments[moment] = moments.get(moment, False) or row.relation == ">"
    marks = sorted(moment for moment in {Fraction(0), *moments} if moment >= 0)
    delays: list[Number] = []
    for earlier, later in zip(marks, [*marks[1:], None], strict=True):
        if moments.get(earlier) or moments.get(later or marks[0]) or len(marks) == 1:
            delays.append(simple_between(earlier, later))
        delays += [] if later is None else [later]
    return delays[:_MOST_DELAYS]
