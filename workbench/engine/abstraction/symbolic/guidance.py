"""Follows a witness through the abstract graph, which keeps amounts and times exactly."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from heapq import heappop, heappush
from itertools import count

from workbench.engine.abstraction.daytime import Anchor
from workbench.engine.abstraction.evaluation import Valuation
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState, Cohort, Timing
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Fault
from workbench.engine.abstraction.symbolic.following import distance, follow
from workbench.engine.abstraction.symbolic.witnesses import WitnessStep
from workbench.ir.commands import Command
from workbench.ir.dependencies import Action
from workbench.ir.lower.calendar import Origin
from workbench.model.expressions import Number


class GuidedGraph(AbstractGraph):
    """An abstract graph that follows a witness.

    It takes the actions of the witness in their order, and others only where the run cannot go on without them.
    """

    def __init__(
        self, model: AbstractModel, roots: Iterable[Action], always: Iterable[Action], witness: Iterable[WitnessStep]
    ) -> None:
        super().__init__(model, roots, always)
        self._volatile = frozenset()  # A run that needs interference is no run of this cone.
        self._witness: list[WitnessStep] = []
        self._ticks: list[set[Action]] = [set()]  # Those that come just before each step.
        for step in witness:
            if step.action.moment:
                self._ticks[-1].add(step.action)
            else:
                self._witness.append(step)
                self._ticks.append(set())
        self._position = 0
        self._may_stray = False
        self._anchors = cache(self._anchors_for)

    def faults_on_the_way(self) -> Iterator[tuple[Fault, AbstractState]]:
        """Goes on from the state that is furthest along. Raises EffortError."""
        serials, seen = count(), set[Hashable]()
        queue = [(0, 0, next(serials), each, False) for each in self.beginnings()]
        while queue:
            behind, cost, _, state, self._may_stray = heappop(queue)
            self._position = -behind
            if self._position == len(self._witness) or (key := self._identity(state)) in seen:
                continue
            seen.add(key)
            step = self._witness[self._position]
            if not self._may_stray and state.timing.current:
                heappush(queue, (behind, cost + 1, next(serials), state, True))
            for each in self.successors(state):
                if each.step.action is step.action and not self._may_stray:
                    heappush(
                        queue, (behind - 1, distance(self._evaluator, each.case, step), next(serials), each, False)
                    )
                elif self._may_stray == bool(each.step.action and not each.step.action.moment):
                    heappush(queue, (behind, cost + (not each.step.action), next(serials), each, False))
            found, self.faults = sorted(self.faults, key=lambda each: each[1].case.unsure), []
            yield from found

    def _identity(self, state: AbstractState) -> Hashable:
        last = state.parent if state.parent and state.timing.current is None else state
        readings = tuple(map(last.case.values.get, self.model.daytime.slots.values()))
        return self._position, self._may_stray, state.identity, readings

    def _cases(self, state: AbstractState, action: Action | None, command: Command) -> list[Valuation]:
        step = self._witness[self._position] if self._witness else None
        if action is None or action.moment or (self._may_stray and action not in self._always):
            return super()._cases(state, action, command)
        return follow(self.model, step, self._fresh(state.case)) if step and action is step.action else []

    def _tick(
        self, state: AbstractState, timing: Timing, elapsed: Number | None, unsure: bool = False
    ) -> Iterator[AbstractState]:
        """Begins an instant at a deadline.

        A new cohort of the calendar begins only at a moment that the witness asks for. The time of day goes on from
        the last instant if that is of the same cohort.
        """
        anchor = timing.current and timing.current.anchor
        if anchor and elapsed is None and anchor not in self._anchors(anchor.origin, self._position):
            return iter(())
        last = state.parent
        if last and elapsed and timing.due <= {name for name, _ in (last.timing.current or Cohort()).timers}:
            case = self._fresh(state.case)
            case.values |= self.model.daytime.after(last.case, elapsed)
            state = AbstractState(case, state.timing, last, state.step, state.armed)
        return super()._tick(state, timing, elapsed, unsure)

    def _anchors_for(self, origin: Origin, position: int) -> list[Anchor]:
        """An early, a middle and a late moment that suit the witness. The sun may rule out some of them."""
        daytime, wanted = self.model.daytime, self._ticks[position]

        def suits(anchor: Anchor) -> bool:
            daytime.place(case := Valuation({}), anchor)
            return wanted.issubset(daytime.due_at(anchor)) and not distance(
                self._evaluator, case, self._witness[position]
            )

        found = list(filter(suits, daytime.anchors(origin, self._timed_ticks))) if wanted else []
        return [found[0], found[len(found) // 2], found[-1]] if found else []

    def _is_covered(self, before: AbstractState, after: AbstractState) -> bool:
        return False
