"""From a symbolic path to the trace that is shown: replayed in Maude, with its constraints and its surroundings."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from workbench.engine.linear import Row
from workbench.engine.network import Network
from workbench.engine.search.states import SymbolicStep, settled
from workbench.engine.search.witness import Witness, spurious
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.traces.step_wording import describe
from workbench.engine.zones.zone import Zone
from workbench.language.narration import StateNames
from workbench.language.printing import show_value, show_variable
from workbench.model.expressions import Expr, Value, Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Move, Scenario, SearchNode, Trace
from workbench.workers.jobs import WorkerError

_NEIGHBOURS = 6
_LONGEST_WITH_NEIGHBOURS = 60


class Evidence:
    """Turns the paths of a search into traces.

    `project` is whole, whereas the search may have left out rules, writes and regions that cannot matter.
    """

    def __init__(self, space: ZoneGraph, project: Project, tests: Sequence[Expr]) -> None:
        self._space = space
        self._project = project
        self._tests = tests
        self._state_names = StateNames(project)
        network = space.network
        self.names = {each: show_variable(network.variables[slot]) for slot, each in space.table.dimensions.items()}

    @cached_property
    def _semantics(self) -> Semantics:
        if self._project is self._space.network.project:
            return self._space.table.semantics
        return Semantics(Network(self._project, self._tests))

    @cached_property
    def _given(self) -> set[Row]:
        """What holds at every step, and is not worth repeating."""
        table = self._space.table
        parameters = {table.dimensions[slot] for slot in table.parameters}
        rows = (row for outcome in table.of(self._space.start, self._space.first_store)[:1] for row in outcome.rows)
        given = {row for row in rows if all(dimension in parameters for dimension, _ in row.terms)}
        return given | {Row(((table.dimensions[slot], 1),), 0, ">=") for slot in table.clocks}

    def trace(
        self,
        steps: Sequence[SymbolicStep],
        goal: Zone,
        ending: str,
        shows: Expr | None = None,
        cycle_from: int | None = None,
    ) -> tuple[Trace, tuple[SearchNode, ...]]:
        """Makes a path concrete and replays it. `shows` is a condition that the last state is claimed to meet."""
        witness = Witness(self._space, steps, goal, cycle_from)
        try:
            run = ConcreteRun(self._semantics, Scenario(witness.scenario.start))
        except WorkerError:
            raise spurious() from None
        for move in witness.scenario.moves:
            if not (run.take(move) or any(map(run.take, _with_partners(run, move)))):
                raise spurious()
        if shows is not None and not run.may_hold(shows):
            raise spurious()
        zones = self._zones(steps)
        words = [self._words(zone) for zone in zones]
        positions = [0, *witness.step_of_move]
        # An input that a step needs changes just before it, in the state that the step leaves.
        shown = [
            position
            - (step.move is not None and step.move.kind == "input" and steps[position].outcome.command.kind != "input")
            for position, step in zip(positions, run.steps, strict=True)
        ]
        told = tuple(replace(step, constraints=words[max(at, 0)]) for at, step in zip(shown, run.steps, strict=True))
        trace = Trace(run.trace().scenario, told, witness.cycle_start, ending)
        return trace, self._surroundings(trace, steps, zones, shown)

    def _zones(self, steps: Sequence[SymbolicStep]) -> list[Zone]:
        """The zone after each step: exactly what the path allows, with nothing forgotten."""
        zones = [self._space.domain.universe()]
        for step in steps:
            image = step.outcome.after(zones[-1])
            if image is None or (zone := settled(image, step.invariant, in_place=True)) is None:
                raise spurious()
            zones.append(zone)
        return zones[1:]

    def _words(self, zone: Zone) -> tuple[str, ...]:
        if not self.names:
            return ()
        from workbench.engine.zones.regions import in_words

        own = self._space.own_axes
        if own:
            zone = zone.copy()
            zone.free(own)
        return tuple(in_words(row, self.names) for row in zone.rows() if row not in self._given)

    def _surroundings(
        self, trace: Trace, steps: Sequence[SymbolicStep], zones: list[Zone], shown: list[int]
    ) -> tuple[SearchNode, ...]:
        network = self._space.network
        nodes: list[SearchNode] = []
        node_of_step: dict[int, int] = {}
        for told, position in zip(trace.steps, shown, strict=True):
            if told.move is None or told.move.kind != "delay":
                label = self._label(told.states, told.changes if nodes else ())
                node_of_step[position] = len(nodes)
                nodes.append(SearchNode(len(nodes) - 1 if nodes else None, told.text if nodes else "", label, True))
        for position, parent in list(node_of_step.items())[:_LONGEST_WITH_NEIGHBOURS]:
            following = steps[position + 1].outcome if position + 1 < len(steps) else None
            others = (
                each
                for each in self._space.neighbours(steps[position].discrete, zones[position])
                if each[0].outcome is not following
            )
            for (step, zone), _ in zip(others, range(_NEIGHBOURS), strict=False):
                covering = (
                    at
                    for at in node_of_step
                    if steps[at].discrete is step.discrete and self._covers(zones[at], zone, step)
                )
                states = tuple(ref for each in step.discrete.configurations for ref in each.refs)
                written = [(network.variables[slot], term) for slot, term in step.outcome.writes if "x(" not in term]
                label = self._label(states, [(var, network.encoder.read(term)) for var, term in written])
                via = describe(network, step.outcome.command)
                nodes.append(
                    SearchNode(parent, via, label, folded_into=next((node_of_step[at] for at in covering), None))
                )
        return tuple(nodes)

    def _label(self, states: tuple[Ref, ...], changes: Sequence[tuple[Var, Value]]) -> str:
        values = [f"{show_variable(var)} = {show_value(value)}" for var, value in changes if var.scope != "state"]
        return "; ".join(self._state_names.by_machine(states).values()) or ", ".join(values) or "start"

    def _covers(self, zone: Zone, other: Zone, step: SymbolicStep) -> bool:
        if step.discrete.dead:
            zone = zone.copy()
            zone.free(step.discrete.dead)
        return bool(zone.contains(other))


def _with_partners(run: ConcreteRun, move: Move) -> Iterator[Move]:
    """The move as it is when regions that the search has left out take its event too."""
    for command in run.commands(move.fired) if move.kind == "fire" and move.event else ():
        if command.event == move.event and set(command.fired) > set(move.fired):
            yield replace(move, fired=command.fired)
