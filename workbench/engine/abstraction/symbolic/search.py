"""Decides each fault of a monitor by itself: proves that it cannot happen, or finds an abstract path to it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Doubt, Fault
from workbench.engine.abstraction.symbolic.circuits import YES, Signal
from workbench.engine.abstraction.symbolic.guidance import GuidedGraph
from workbench.engine.abstraction.symbolic.pdr import ProofObligation, PropertyDirectedReachability
from workbench.engine.abstraction.symbolic.transitions import SymbolicModel, SymbolicTransition
from workbench.engine.abstraction.symbolic.witnesses import CubeWitness
from workbench.engine.abstraction.visibility import InterferenceError
from workbench.ir.dependencies import Action
from workbench.model.expressions import TRUE, Expr

_FIRST_SHARE = 5  # No fault gets more than one such part of the effort before the others have had their turn.
_EFFORT_TO_FOLLOW = 25_000


class SymbolicSearch:
    """Decides the faults of a monitor with a SAT solver.

    `is_wanted` says whether a fault is still of interest, as a certain one or else as a possible one.
    """

    def __init__(
        self,
        model: AbstractModel,
        roots: Iterable[Action],
        always: Iterable[Action],
        is_wanted: Callable[[Fault, bool], bool],
    ) -> None:
        self._model = model
        self._always = list(always)
        self._is_wanted = is_wanted
        self._symbolic = SymbolicModel(model, roots)
        self._reachability = PropertyDirectedReachability(self._symbolic, self._guard_of)
        self._violations = model.monitor.violations()
        self._common = model.monitor.precondition()  # Until it is known to be reachable.
        self._undecided = dict.fromkeys(self._violations)
        self._witnessed: list[Fault] = []
        self._tries: Counter[object] = Counter()
        self._goes_on = YES
        self._avoids_guesses = False
        self._possible: list[Fault] = []
        self.unfollowed: list[CubeWitness] = []

    def candidates(self) -> Iterator[tuple[Fault, AbstractState | Doubt]]:
        """The faults that are not ruled out, each with the end of a path to it or the reason that there is none.

        Another call goes on where the effort ran out.
        """
        with closing(self._reachability):
            yield from self._candidates()

    def _candidates(self) -> Iterator[tuple[Fault, AbstractState | Doubt]]:
        evaluator = self._model.evaluator
        share = evaluator.most_effort // _FIRST_SHARE
        yield from ((fault, "spurious") for fault in self._witnessed)
        with suppress(EffortError):
            if self._common != TRUE and not self._witness(self._common, (_FIRST_SHARE - 1) * share):
                return
            self._common = TRUE
        while self._undecided and evaluator.effort < evaluator.most_effort:
            for fault in list(self._undecided):
                with suppress(EffortError):
                    yield from self._decide(fault, share)
                    del self._undecided[fault]
            share *= 2
        yield from ((fault, "undecided") for fault in self._undecided)
        if not self._undecided:
            yield from self._without_guesses(share)

    def _decide(self, fault: Fault, share: int) -> Iterator[tuple[Fault, AbstractState | Doubt]]:
        if self._has_misled(fault) or not self._is_wanted(fault, False):
            self._possible.append(fault)
        elif witness := self._witness(self._violations[fault], share):
            found = self._followed(witness, fault)
            yield found[0] if found else (fault, "spurious")
            # This is not reached if the replay has run out of effort, so the next call tries again.
            self._tries[fault.identity, False] += 1
            self._witnessed.append(fault)
            self._possible += [fault] if all(state.case.unsure for _, state in found) else []

    def _without_guesses(self, share: int) -> Iterator[tuple[Fault, AbstractState]]:
        """Certain paths to the faults that are only possible so far. After this the search proves nothing."""
        self._avoids_guesses = True
        for fault in self._possible:
            is_due = self._model.precision.control or not self._is_wanted(fault, False)
            is_sought = is_due and self._is_wanted(fault, True) and not self._has_misled(fault)
            with suppress(EffortError):
                if is_sought and (witness := self._witness(self._violations[fault], share)):
                    self._tries[fault.identity, True] += 1
                    yield from self._followed(witness, fault)

    def _has_misled(self, fault: Fault) -> bool:
        """Whether paths to it, on any variable, have been of no use so often that a finer model is the better try."""
        return self._tries[fault.identity, self._avoids_guesses] >= (2 if self._model.precision.control else 1)

    def _witness(self, condition: Expr, share: int) -> CubeWitness | None:
        """A run to the condition on which nothing has ended the run before, or None if there is none.

        Each ending is forbidden only once it has been in the way, since it makes every cube longer.
        """
        symbolic, evaluator = self._symbolic, self._model.evaluator
        with self._limited_to(min(share, evaluator.most_effort - evaluator.effort)):
            evaluator.spend(1)
            target = symbolic.circuit.both(symbolic.holds(condition), symbolic.time.in_cohort)
            while path := self._reachability.path_to(target):
                if self._contradicts_itself(path):
                    continue
                witness = CubeWitness(symbolic, path)
                if not (ending := witness.first_to_hold(self._endings)):
                    return witness
                self._endings.remove(ending)
                self._goes_on = symbolic.circuit.both(self._goes_on, -ending)
        return None

    def _contradicts_itself(self, path: ProofObligation) -> bool:
        """Whether a step needs amounts that cannot be. Those are forbidden from then on."""
        predicates, can_all_hold = self._symbolic.encoding.predicates, self._model.evaluator.can_all_hold
        found = {predicates.contradiction(each.cube | each.choices, can_all_hold) for each in path.onward()}
        for signals in sorted(filter(None, found), key=sorted):
            self._reachability.forbid(signals)
        return any(found)

    def _followed(self, witness: CubeWitness, fault: Fault) -> list[tuple[Fault, AbstractState]]:
        model = self._model
        with self._limited_to(_EFFORT_TO_FOLLOW), suppress(EffortError):
            for seen, state in GuidedGraph(model, model.roots, self._always, witness.steps()).faults_on_the_way():
                if seen.identity == fault.identity:
                    return [(seen, state)]
        if witness.disturbed:
            raise InterferenceError(witness.disturbed)
        self.unfollowed.append(witness)
        return []

    def _guard_of(self, transition: SymbolicTransition) -> Signal:
        is_sure = -transition.is_guess if self._avoids_guesses else YES
        return self._symbolic.circuit.all_of((transition.guard, self._goes_on, is_sure))

    @cached_property
    def _endings(self) -> list[Signal]:
        """Those that have not been forbidden yet."""
        return [*map(self._symbolic.holds, self._model.monitor.endings())]

    @contextmanager
    def _limited_to(self, effort: int) -> Iterator[None]:
        evaluator = self._model.evaluator
        most, evaluator.most_effort = evaluator.most_effort, evaluator.effort + effort
        try:
            yield
        finally:
            evaluator.most_effort = most
