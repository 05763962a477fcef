"""Makes a symbolic path concrete: exact delays, and values for the parameters and the inputs."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from workbench.engine.linear import simple_between
from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.states import DiscreteState, SymbolicStep, settled
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import Number, Value, Var, number
from workbench.model.traces import Move, Scenario
from workbench.workers.jobs import WorkerError


def spurious() -> WorkerError:
    message = "A path was found that could not be replayed with exact values, so it may not be real."
    return WorkerError("unsupported", message)


def path_to(space: ZoneGraph, node: ZoneNode, goal: Zone) -> list[SymbolicStep]:
    """The steps that lead to a node.

    Of the parts of a merged node it follows one from which the goal can be reached.
    """
    nodes: list[ZoneNode] = []
    ancestor: ZoneNode | None = node
    while ancestor and not ancestor.parts:
        nodes.append(ancestor)
        ancestor = ancestor.parent
    if ancestor is None:
        return [each.step for each in reversed(nodes)]
    steps: list[SymbolicStep] = []
    ancestor = node
    while ancestor:
        while ancestor.parts:
            ancestor = ancestor.parts[ancestor.parts[0].zone.is_disjoint_from(goal)]
        steps.append(ancestor.step)
        goal = _before(space, ancestor.step, goal)[1]
        ancestor = ancestor.parent
    return steps[::-1]


def _before(space: ZoneGraph, step: SymbolicStep, goal: Zone) -> tuple[Zone, Zone]:
    """The points that lead to the goal: on arrival, and just before the step."""
    arrival = space.rewound(goal, step.discrete, step.invariant)
    departure = arrival and step.outcome.before(arrival)
    if not arrival or not departure:
        raise spurious()
    return arrival, departure


class Witness:
    """A scenario that follows the steps and ends in the goal. From `cycle_from` on, the steps are a cycle."""

    def __init__(
        self, space: ZoneGraph, steps: Sequence[SymbolicStep], goal: Zone, cycle_from: int | None = None
    ) -> None:
        self._space = space
        self._table = space.table
        self._network = space.network
        self._moves: list[Move] = []
        self._start: list[tuple[Var, Value]] = []
        self._inputs = {var: self._network.initial_value(var) for var in self._network.inputs}
        self.step_of_move: list[int] = []
        self.cycle_start: int | None = None
        self._follow(steps, goal, cycle_from)
        self.scenario = Scenario(tuple(self._start), tuple(self._moves))

    def _follow(self, steps: Sequence[SymbolicStep], goal: Zone, cycle_from: int | None) -> None:
        goals, arrivals = [goal], []
        for step in reversed(steps):
            arrival, departure = _before(self._space, step, goals[-1])
            goals.append(departure)
            arrivals.append(arrival)
        point = goals.pop().copy()
        for slot in (*self._table.parameters, *sorted(self._table.clocks)):
            dimension, var = self._table.dimensions[slot], self._network.variables[slot]
            # With parameters of 0 everything happens at once, which explains little.
            liked = [simple_between(*point.bounds(dimension))] if slot in self._table.parameters else [0]
            amount = point.settle(dimension, liked=liked)
            if slot in self._table.parameters or self._network.declarations[var].free_start:
                self._start.append((var, number(amount)))
        inputs_in_cycle: dict[Var, Value] = {}
        for position, step in enumerate(steps):
            if position == cycle_from:
                self.cycle_start, inputs_in_cycle = len(self._moves), dict(self._inputs)
            point = self._take(step.outcome, steps[position - 1].discrete if position else None, point, arrivals.pop())
            self.step_of_move += [position] * (len(self._moves) - len(self.step_of_move))
            point = self._wait(step, point, goals.pop())
            self.step_of_move += [position] * (len(self._moves) - len(self.step_of_move))
        for var, value in inputs_in_cycle.items():
            if steps[-1].discrete.store[self._network.encoder.index(var)] is None:
                self._change(var, value)
        self.step_of_move += [len(steps) - 1] * (len(self._moves) - len(self.step_of_move))
        if self.cycle_start == len(self._moves):
            self.cycle_start = None

    def _take(self, outcome: Outcome, discrete: DiscreteState | None, point: Zone, arrival: Zone) -> Zone:
        command, variables = outcome.command, self._network.variables
        if outcome.borrowed:
            point.free(outcome.borrowed)
            allowed = outcome.before(arrival, hide_choices=False)
            point = _some(allowed and point.shared_with(allowed))
        unknowns = []
        for slot, term in (
            self._least_change(outcome, discrete) if discrete and command.kind != "input" else outcome.chosen
        ):
            var = variables[slot]
            value = self._amount(slot, term, point) if "x(" in term else self._network.encoder.read(term)
            if var in self._inputs and discrete:
                self._change(var, value, even_if_known=command.kind == "input")
            else:
                unknowns.append((var, value))
        if discrete is None:
            self._start += [(var, value) for var, value in unknowns if self._inputs.get(var) != value]
            self._inputs |= {var: value for var, value in unknowns if var in self._inputs}
        elif command.kind in ("rule", "transition") and outcome.asking == "successors":
            self._moves.append(Move("fire", command.fired, command.event, tuple(unknowns)))
        return _some(outcome.after(point, choices_made=True))

    def _least_change(self, outcome: Outcome, discrete: DiscreteState) -> Sequence[tuple[int, str]]:
        """Asks again with the inputs' present values first, so that only those change that have to."""
        encoder, semantics = self._network.encoder, self._table.semantics
        present = {slot: self._inputs.get(encoder.variables[slot]) for slot, _ in outcome.chosen}
        if all((value := present[slot]) is None or encoder.value(value) == term for slot, term in outcome.chosen):
            return outcome.chosen
        domains = {
            slot: [encoder.value(self._inputs[encoder.variables[slot]]), *semantics.candidates(slot)]
            for slot in semantics.compiled(outcome.command).slots
            if discrete.store[slot] is None and encoder.variables[slot] in self._inputs
        }
        again = self._table.ask(outcome.command, discrete.store, outcome.asking, domains)
        return next((each.chosen for each in again if each.effect == outcome.effect), outcome.chosen)

    def _amount(self, slot: int, term: str, point: Zone) -> Value:
        dimension, present = self._table.dimensions[slot], self._inputs.get(self._network.variables[slot])
        low, high = point.bounds(dimension)
        liked = [present.data] if present and present.is_number else []
        amount = point.settle(
            dimension, liked=[*liked, *([] if low is None else [ceil(low)]), simple_between(low, high)]
        )
        return Value("real", Fraction(amount)) if term[0] == "r" else number(amount)

    def _change(self, var: Var, value: Value, even_if_known: bool = False) -> None:
        """Adds a move that changes an input.

        A rule may have written a stored input since it last changed from outside.
        """
        if even_if_known or self._inputs[var] != value:
            self._inputs[var] = value
            self._moves.append(Move("input", values=((var, value),)))

    def _wait(self, step: SymbolicStep, point: Zone, goal: Zone) -> Zone:
        if step.invariant.ray is None or goal.contains(point):
            return point
        dimension, rate = next((dimension, rate) for dimension, rate in step.discrete.rates.items() if rate)
        before: Number = point.bounds(dimension)[0] or 0
        later = _some(_some(settled(point, step.invariant)).shared_with(goal))
        delay = Fraction(later.settle(dimension, highest=rate < 0) - before) / rate
        if self._moves and self._moves[-1].kind == "delay" and self.cycle_start != len(self._moves):
            delay += self._moves.pop().delay
        self._moves.append(Move("delay", delay=delay))
        return later


def _some(zone: Zone | None) -> Zone:
    if zone is None:
        raise spurious()
    return zone
