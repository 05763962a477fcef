"""Turns a path of cubes into the actions of one run, each with the way that it takes through its branches."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

from workbench.engine.abstraction.symbolic.circuits import YES, Circuit, Signal
from workbench.engine.abstraction.symbolic.execution import Assumption, WayStep
from workbench.engine.abstraction.symbolic.pdr import ProofObligation
from workbench.engine.abstraction.symbolic.transitions import ActionTransition, Boundary, SymbolicModel
from workbench.ir.dependencies import Action


class WitnessStep(NamedTuple):
    action: Action
    way: list[WayStep]  # Its writes, and the tests that hold between them.
    agrees: Callable[[int, str], bool]  # Whether a slot holds a term before the step or after it.


class _Assignment:
    """The values of all inputs at one step. Those that the path leaves open are filled in when they are asked for."""

    def __init__(self, symbolic: SymbolicModel, obligation: ProofObligation, earlier: "_Assignment | None") -> None:
        self._symbolic = symbolic
        self._obligation = obligation
        self._earlier = earlier
        self._known: dict[Signal, bool] = {}

    def holds(self, signal: Signal) -> bool:
        return self._symbolic.circuit.evaluate(signal, self._known, self._input)

    def has(self, slot: int, term: str) -> bool:
        encoding = self._symbolic.encoding
        is_temporary = encoding.evaluator.encoder.variables[slot] in self._symbolic.model.system.symbols.temporaries
        return is_temporary or self.holds(encoding.value(slot).get(encoding.stored(slot, term), YES))

    def is_choice(self, slot: int) -> bool:
        return self._symbolic.encoding.is_choice(slot)

    def _input(self, bit: Signal) -> bool:
        symbolic = self._symbolic
        if bit in symbolic.circuit.choices:
            replaced = symbolic.replaced  # What is forgotten between instants changes only if it has to.
            return _filled_in(
                symbolic.circuit,
                bit,
                self._obligation.choices,
                lambda each: each in replaced and self.holds(replaced[each]),
            )
        if self._earlier and (transition := self._earlier._obligation.transition):
            return self._earlier.holds(transition.next_state(bit))
        return _filled_in(symbolic.circuit, bit, self._obligation.cube, lambda each: bool(symbolic.first_value(each)))


class CubeWitness:
    """One run along a path of cubes."""

    def __init__(self, symbolic: SymbolicModel, first: ProofObligation) -> None:
        self._symbolic = symbolic
        self._steps: list[tuple[ActionTransition, _Assignment, _Assignment]] = []  # With the states around each.
        obligation, before = first, _Assignment(symbolic, first, None)
        while following := obligation.following:
            transition, after = obligation.transition, _Assignment(symbolic, following, before)
            if isinstance(transition, ActionTransition):
                self._steps.append((transition, before, after))
            elif (
                isinstance(transition, Boundary) and transition.phase == "root" and not symbolic.model.precision.control
            ):
                self._steps.clear()  # A search from any state need not have come from anywhere.
            obligation, before = following, after

    def first_to_hold(self, signals: Collection[Signal]) -> Signal | None:
        """The one that holds earliest, before the last step."""
        return next((each for _, _, state in self._steps[:-1] for each in signals if state.holds(each)), None)

    def steps(self) -> Iterator[WitnessStep]:
        model = self._symbolic.model
        for transition, before, after in self._steps:
            way = transition.execution.straight_line(model.cone.steps[transition.action], before.holds)
            yield WitnessStep(
                transition.action,
                [Assumption(model.guard_of(transition.action)), *way],
                cache(partial(_agrees, before, after)),
            )


def _agrees(before: _Assignment, after: _Assignment, slot: int, term: str) -> bool:
    return before.has(slot, term) or (not before.is_choice(slot) and after.has(slot, term))


def _filled_in(circuit: Circuit, bit: Signal, given: Collection[Signal], is_liked: Callable[[Signal], bool]) -> bool:
    if not (group := circuit.groups.get(bit)):
        return bit in given or (-bit not in given and is_liked(bit))
    allowed = [each for each in group if each in given] or [each for each in group if -each not in given]
    return bit == next(filter(is_liked, allowed), allowed[0])
