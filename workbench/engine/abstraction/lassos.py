"""Cycles of the abstract graph that a fair run can follow for ever while the world keeps still."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.ranking import exhausted
from workbench.ir.dependencies import Action
from workbench.ir.lower.runs import QUEUE_TURN
from workbench.ir.observations import TimerStarted, Woken
from workbench.model.graphs import cycles_among, strong_components

_LONGEST_TERM = 300  # Characters. An amount that is computed round after round is followed this far.
_LONGEST_LOOK_BACK = 40
_STATES_BEFORE_DIVING = 100
_DIVE = 25  # Steps.


class Arc(NamedTuple):
    """An edge of the explored graph.

    `arrival` is the state as this step reaches it, and `target` the one that stands for all that are equal to it.
    """

    source: AbstractState
    arrival: AbstractState
    target: AbstractState

    @property
    def action(self) -> Action | None:
        return self.arrival.step.action


Arcs: TypeAlias = list[Arc]


class Lassos:
    """Explores an abstract graph and finds its fair cycles.

    A cycle counts if it has an action of the `core`. `counters` are the slots whose numbers may grow without end.
    If it `dives`, it soon goes depth first, which closes a long cycle much earlier.
    """

    def __init__(
        self, graph: AbstractGraph, core: Collection[Action], counters: Collection[int] = (), dives: bool = False
    ) -> None:
        self.arcs: Arcs = []
        self.drifting: list[Arcs] = []  # Paths that come back to where they were, but for the counters.
        self._graph = graph
        self._core = core
        self._counters = counters
        self._dives = dives
        self._rules = graph.model.system.rules

    def stages(self) -> Iterator[None]:
        """Explores the graph, and pauses whenever it has doubled and at its end. Raises EffortError after the last."""
        known: dict[Hashable, AbstractState] = {}
        queue, pause_at, is_cut = deque(self._graph.beginnings()), 32, False
        try:
            for position in takewhile(lambda _: queue, count()):
                is_diving = self._dives and position > _STATES_BEFORE_DIVING and position % _DIVE
                state = queue.pop() if is_diving else queue.popleft()
                for arrival in self._graph.successors(state):
                    target = known.setdefault((arrival.identity, arrival.case.unsure), arrival)
                    self.arcs += [Arc(state, arrival, target)] if state.closed else []
                    if target is not arrival:
                        continue
                    if any(len(each) > _LONGEST_TERM for each in arrival.case.values.values() if isinstance(each, str)):
                        is_cut = True
                    else:
                        queue.append(arrival)
                        self._look_back(arrival)
                if position == pause_at:
                    pause_at *= 2
                    yield
        except EffortError:
            is_cut = True
        yield
        if is_cut:
            raise EffortError

    def are_ruled_out(self) -> bool:
        """Whether the whole graph can be explored, and has no cycle that counts."""
        try:
            for _ in self.stages():
                pass
        except EffortError:
            return False
        return not any(self.components(self.arcs))

    def components(self, arcs: Arcs) -> Iterator[Arcs]:
        """The strongly connected parts, less the steps that cannot go on for ever and the parts that are unfair."""
        pending = [arcs]
        while pending:
            self._graph.model.evaluator.effort += len(pending[-1])
            for part in _connected(pending.pop()):
                if not any(arc.action in self._core for arc in part):
                    continue
                if smaller := self._without_finite(part):
                    pending += smaller
                elif not self._owed(part) - {each for arc in part for each in _done(arc)}:
                    yield part

    def cycle(self, part: Arcs, through: Arc) -> Arcs:
        """A short way round that takes the arc, and lets nothing wait for ever."""
        leaving: dict[AbstractState, Arcs] = {}
        for arc in part:
            leaving.setdefault(arc.source, []).append(arc)
        start, way = through.source, [through]
        for _ in range(len(part)):
            closed = way + (
                _route(leaving, way[-1].target, lambda arc: arc.target is start) if way[-1].target is not start else []
            )
            if not (owed := self._owed(closed) - {each for arc in closed for each in _done(arc)}):
                return closed
            way = closed + _route(leaving, start, partial(self._discharges, min(owed)))
        return way

    def _discharges(self, duty: str, arc: Arc) -> bool:
        return duty in _done(arc) or duty not in self._duties(arc.target)

    def _without_finite(self, part: Arcs) -> list[Arcs]:
        """The smaller graphs of which every endless run stays in one, if there are such."""
        actions = {arc.action for arc in part if arc.action}
        started = {each.rule for each in actions if each.kind in ("start", "lazy")}
        woken = {mark.task for arc in part for mark in arc.arrival.step.marks if isinstance(mark, Woken)}

        def is_finite(action: Action) -> bool:
            if action.timer:  # A `while` or a timer that waits in each round is a clock.
                is_wait = action.timer.is_wait and action.timer.takes_time
                return is_wait and (action.rule not in started or self._rules[action.rule].countdown)
            if action.flag and action.flag.name == QUEUE_TURN:
                return action.rule not in started
            is_spent = action.kind == "summary" and action.rule not in started
            return is_spent or (action.kind in ("start", "summary") and action.name not in woken)

        finite = set(filter(is_finite, actions))
        clocks = {each for each in finite if each.timer and each not in self._core}
        if finite > clocks:
            return [[arc for arc in part if arc.action in clocks or arc.action not in finite]]
        # A clock beside the core may keep its loop alive. What the clock only sets off again and again is no loop.
        if clocks and not self._feeds_itself(part):
            return [[arc for arc in part if arc.action not in clocks]]
        if clocks and len(busy := [arc for arc in part if self._is_busy(arc.source)]) < len(part):
            return [busy]
        for bound, moves in exhausted(arc.arrival.step.marks for arc in part):
            untested = [arc for arc in part if bound not in arc.arrival.step.marks]
            return [untested, [arc for arc in part if moves.isdisjoint(arc.arrival.step.marks)]]
        return []

    def _feeds_itself(self, part: Arcs) -> bool:
        """Whether some actions of the core set each other off in these steps."""
        actions, targets = self._graph.model.actions, defaultdict[Action | None, list[Action | None]](list)
        for arc in (arc for arc in part if arc.action in self._core):
            marks = (each for each in arc.arrival.step.marks if isinstance(each, Woken | TimerStarted))
            targets[arc.action] += [actions.get(each.task if isinstance(each, Woken) else each.timer) for each in marks]
        return bool(cycles_among(list(targets), targets.__getitem__))

    def _is_busy(self, state: AbstractState) -> bool:
        """Whether an action of the core is waiting for its turn or its time."""
        duties = self._duties(state)
        return any(
            each.name in state.armed or f"task {each.flag!r}" in duties or f"timer {each.name}" in duties
            for each in self._core
        )

    def _owed(self, arcs: Arcs) -> set[str]:
        """What is waiting all the way through. Timers count only if time passes."""
        is_timed = any(arc.arrival.step.begins for arc in arcs)
        owed = set.intersection(*(self._duties(arc.source) for arc in arcs))
        return {each for each in owed if is_timed or not each.startswith("timer ")}

    def _duties(self, state: AbstractState) -> set[str]:
        timing = state.timing
        running = (name for each in (*timing.cohorts, timing.current) if each for name, _ in each.timers)
        flags = {f"task {each.flag!r}" for each in self._graph.pending(state)}
        return flags | {f"timer {name}" for name in (*running, *timing.due) if name in self._graph.model.actions}

    def _look_back(self, state: AbstractState) -> None:
        if not (self._counters and state.closed):
            return
        shape, arcs, later = self._shape(state), Arcs(), state
        while (earlier := later.parent) and earlier.closed and len(arcs) < _LONGEST_LOOK_BACK:
            arcs.insert(0, Arc(earlier, later, later))
            if self._shape(earlier) == shape:
                self.drifting.append([*arcs[:-1], arcs[-1]._replace(target=earlier)])
                return
            later = earlier

    def _shape(self, state: AbstractState) -> Hashable:
        values = state.case.values.items()
        fixed = frozenset((slot, held) for slot, held in values if slot not in self._counters and "x(" not in str(held))
        return fixed, state.timing, state.armed


def unrolled(cycle: Sequence[Arc]) -> AbstractState:
    """The state at the end of a path that leads up to the cycle and once round it."""
    state = cycle[0].source
    for arc in cycle:
        each = arc.arrival
        state = AbstractState(each.case, each.timing, state, each.step, each.armed)
    return state


def _done(arc: Arc) -> set[str]:
    action, marks = arc.action, arc.arrival.step.marks
    done = {f"timer {each.timer}" for each in marks if isinstance(each, TimerStarted)}
    return done | ({f"task {action.flag!r}", f"timer {action.name}"} if action else set())


def _connected(arcs: Arcs) -> Iterator[Arcs]:
    leaving: dict[AbstractState, Arcs] = {}
    for arc in arcs:
        leaving.setdefault(arc.source, []).append(arc)
    for states in strong_components(leaving, lambda state: [arc.target for arc in leaving.get(state, ())]):
        members = set(states)
        if inner := [arc for state in states for arc in leaving.get(state, ()) if arc.target in members]:
            yield inner


def _route(leaving: dict[AbstractState, Arcs], start: AbstractState, will_do: Callable[[Arc], bool]) -> Arcs:
    ways, queue = {start: Arcs()}, [start]
    for state in queue:
        for arc in leaving[state]:
            if will_do(arc):
                return [*ways[state], arc]
            if arc.target not in ways:
                ways[arc.target] = [*ways[state], arc]
                queue.append(arc.target)
    return []
