"""Turns a path of cubes into the actions of one run, each with the way that it takes through its branches."""

from collections.abc import Callable, Collection
from functools import cache, cached_property

from workbench.engine.abstraction.symbolic.circuits import YES, Circuit, Signal, TernarySimulation
from workbench.engine.abstraction.symbolic.pdr import ProofObligation
from workbench.engine.abstraction.symbolic.transitions import ActionTransition, Boundary, Havoc, SymbolicModel
from workbench.ir.dependencies import Action
from workbench.ir.time_stamps import OUTSIDE, ExactDeadline, TimeStamp, stamp_of
from workbench.model.expressions import Expr, Var
from workbench.model.steps import Branch, Write

NEEDED = 2


class _Assignment:
    """The values of all inputs at one step. Those that the path leaves open are filled in when they are asked for."""

    def __init__(self, symbolic: SymbolicModel, obligation: ProofObligation, earlier: "_Assignment | None") -> None:
        self._symbolic = symbolic
        self.obligation = obligation
        self._earlier = earlier
        self._simulation = TernarySimulation(symbolic.circuit, self._input)

    def holds(self, signal: Signal) -> bool:
        return bool(self._simulation.value(signal))

    def has(self, slot: int, term: str) -> bool:
        encoding = self._symbolic.encoding
        is_temporary = encoding.evaluator.encoder.variables[slot] in self._symbolic.model.system.symbols.temporaries
        return is_temporary or self.holds(encoding.value(slot).get(encoding.stored(slot, term), YES))

    def _input(self, bit: Signal) -> bool:
        symbolic = self._symbolic
        if bit in symbolic.circuit.choices:
            replaced = symbolic.replaced  # What is forgotten between instants changes only if it has to.
            return _filled_in(
                symbolic.circuit,
                bit,
                self.obligation.choices,
                lambda each: each in replaced and self.holds(replaced[each]),
            )
        if self._earlier and (transition := self._earlier.obligation.transition):
            return self._earlier.holds(transition.next_state(bit))
        return _filled_in(symbolic.circuit, bit, self._given, lambda each: bool(symbolic.first_value(each)))

    @cached_property
    def _given(self) -> set[Signal]:
        return self._symbolic.circuit.as_inputs(self.obligation.cube)


class WitnessStep:
    """One action of a witness, with what the witness says of the way through its steps."""

    def __init__(
        self, symbolic: SymbolicModel, transition: ActionTransition, before: _Assignment, after: _Assignment
    ) -> None:
        self.action = transition.action
        self.agrees = cache(self._agrees)
        self._encoding = symbolic.encoding
        self._execution = transition.execution
        self._before = before
        self._after = after
        self._needed = TernarySimulation.of(symbolic.circuit, before.obligation.cube | before.obligation.choices)

    def agreement(self, fork: Branch, test: Expr, outcome: bool) -> int:
        """How well an outcome of a branch's test, or of a part of it, suits the witness.

        It is positive if the witness has it, and `NEEDED` if the path depends on that. Most tests do not matter to it.
        """
        if (signal := self._execution.outcomes.get(id(fork), {}).get(id(test))) is None:
            return 0
        weight = 1 if self._needed.value(signal) is None else NEEDED
        return weight if self._before.holds(signal) == outcome else -weight

    def result(self, step: Write) -> str | None:
        """The term that the write has to give, if that matters."""
        terms = self._execution.results.get(id(step), {})
        return next((term for term, where in terms.items() if self._needed.value(where)), None)

    def _agrees(self, slot: int, term: str) -> bool:
        """Whether the slot holds the term before the step or after it."""
        return self._before.has(slot, term) or (not self._encoding.is_choice(slot) and self._after.has(slot, term))


class CubeWitness:
    """One run along a path of cubes. It has rules outside the cone change the `disturbed` variables."""

    def __init__(self, symbolic: SymbolicModel, first: ProofObligation) -> None:
        self._symbolic = symbolic
        self._steps: list[tuple[ActionTransition, _Assignment, _Assignment]] = []  # With the states around each.
        self._beginnings: set[int] = set()  # The positions of the steps that begin an instant.
        self.disturbed: set[Var] = set()
        obligation, before = first, _Assignment(symbolic, first, None)
        while following := obligation.following:
            transition, after = obligation.transition, _Assignment(symbolic, following, before)
            if isinstance(transition, ActionTransition):
                self._steps.append((transition, before, after))
            elif isinstance(transition, Havoc):
                bits = (symbolic.replaced[abs(each)] for each in obligation.choices if abs(each) in symbolic.replaced)
                changed = (each for each in bits if before.holds(each) != after.holds(each))
                self.disturbed.update(var for each in changed for var in symbolic.volatile_in(each))
            elif isinstance(transition, Boundary):
                if transition.phase == "root" and not symbolic.model.precision.control:
                    for each in (self.disturbed, self._steps, self._beginnings):
                        each.clear()  # A search from any state need not have come from anywhere.
                self._beginnings.add(len(self._steps))
            obligation, before = following, after

    def first_to_hold(self, signals: Collection[Signal]) -> Signal | None:
        """The one that holds earliest, before the last step."""
        return next((each for _, _, state in self._steps[:-1] for each in signals if state.holds(each)), None)

    @property
    def actions(self) -> list[Action]:
        return [transition.action for transition, _, _ in self._steps]

    def missed_deadlines(self) -> list[ExactDeadline]:
        """The exact deadlines of its timers, as far as the circuit has only coarser ones."""
        now: TimeStamp | None = None
        running: dict[str, TimeStamp | None] = {}
        ended: list[ExactDeadline] = []
        for position, (transition, before, after) in enumerate(self._steps):
            action = transition.action
            now = None if position in self._beginnings else now
            due = stamp_of(action.moment) if action.moment else running.get(action.name)
            due = OUTSIDE if transition.occurrence == "root" else due
            if due and after.holds(self._symbolic.time.in_cohort):
                ended += [ExactDeadline(action.name, due)] if action.timer and transition.occurrence != "root" else []
                if now and not now.meets(due):
                    break
                now = due if not now or now.covers(due) else now
            for timer in (each for each, path in transition.timers if before.holds(path)):
                running[timer.timer] = None if now is None or timer.seconds is None else now.later(timer.seconds)
        return [each for each in ended if not self._symbolic.time.keeps(each)]

    def steps(self) -> list[WitnessStep]:
        return [WitnessStep(self._symbolic, *each) for each in self._steps]


def _filled_in(circuit: Circuit, bit: Signal, given: Collection[Signal], is_liked: Callable[[Signal], bool]) -> bool:
    if not (group := circuit.groups.get(bit)):
        return bit in given or (-bit not in given and is_liked(bit))
    allowed = [each for each in group if each in given] or [each for each in group if -each not in given]
    return bit == next(filter(is_liked, allowed), allowed[0])
