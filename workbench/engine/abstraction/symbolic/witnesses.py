"""Turns a path of cubes into the actions of one run, each with the way that it takes through its branches."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from workbench.engine.abstraction.symbolic.circuits import Circuit, Signal
from workbench.engine.abstraction.symbolic.execution import Assumption
from workbench.engine.abstraction.symbolic.pdr import ProofObligation
from workbench.engine.abstraction.symbolic.transitions import ActionTransition, Boundary, SymbolicModel
from workbench.ir.dependencies import Action
from workbench.model.plain import PlainStep


class WitnessStep(NamedTuple):
    action: Action
    way: list[PlainStep | Assumption]  # Its writes, and the tests that hold between them.
    leaves: Callable[[int, str], bool]  # Whether a slot can be said to hold a term afterwards.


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
        signal = encoding.value(slot).get(encoding.stored(slot, term))
        return (
            signal is None
            or self._symbolic.model.is_momentary(encoding.evaluator.encoder.variables[slot])
            or self.holds(signal)
        )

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


def witness_of(symbolic: SymbolicModel, first: ProofObligation) -> list[WitnessStep]:
    steps: list[WitnessStep] = []
    before = _Assignment(symbolic, first, None)
    for obligation, following in _links(first):
        transition, after = obligation.transition, _Assignment(symbolic, following, before)
        if isinstance(transition, ActionTransition):
            way = transition.execution.straight_line(symbolic.model.cone.steps[transition.action], before.holds)
            steps.append(
                WitnessStep(
                    transition.action, [Assumption(symbolic.model.guard_of(transition.action)), *way], after.has
                )
            )
        elif isinstance(transition, Boundary) and transition.phase == "root" and not symbolic.model.precision.control:
            steps = []
        before = after
    return steps


def _links(obligation: ProofObligation) -> Iterator[tuple[ProofObligation, ProofObligation]]:
    while following := obligation.following:
        yield obligation, following
        obligation = following


def _filled_in(circuit: Circuit, bit: Signal, given: Collection[Signal], is_liked: Callable[[Signal], bool]) -> bool:
    if not (group := circuit.groups.get(bit)):
        return bit in given or (-bit not in given and is_liked(bit))
    allowed = [each for each in group if each in given] or [each for each in group if -each not in given]
    return bit == next(filter(is_liked, allowed), allowed[0])
