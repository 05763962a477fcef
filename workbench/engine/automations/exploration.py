"""The graph of what can happen: Maude's states, each with the phase of the day and the deadlines of its timers."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from workbench.engine.automations.calendar import CLOCK, Calendar, Phase
from workbench.engine.automations.deadlines import Deadlines
from workbench.engine.automations.program import joined
from workbench.engine.automations.stepper import Outcome, Stepper, TooLarge
from workbench.model.events import DAY, TIME_OF_DAY
from workbench.model.expressions import Number, Value, Var
from workbench.workers.automations import QUIET, Stimulus

WATCH = "watch"  # The timer of a property's deadline.

Starts = tuple[tuple[str, Number, Number], ...]  # Timers, each with its earliest and latest duration.


class Node(NamedTuple):
    state: int
    phase: Phase
    deadlines: Deadlines
    budget: int  # How many more outside events may come; negative for any number.
    owed: bool = False  # A property's condition has held, and its response has not yet.


class Edge(NamedTuple):
    """How a node was reached. It is a firing if it has a move but is no instant, and a root if it has neither."""

    node: Node
    outcome: Outcome
    move: str = ""
    instant: bool = False
    stimulus: tuple[Stimulus, Value | None] | None = None
    due: tuple[str, ...] = ()
    starts: Starts = ()
    before: "Edge | None" = None

    def path(self) -> "list[Edge]":
        edges = [self]
        while edges[-1].before:
            edges.append(edges[-1].before)
        return edges[::-1]

    def is_long(self, timer: str) -> bool:
        """Whether another instant has begun since the timer started."""
        edge: Edge | None = self
        while edge and timer not in dict(edge.outcome.report.started):
            if edge.instant:
                return True
            edge = edge.before
        return False

    @property
    def is_guessed(self) -> bool:
        """It takes an outcome of something unknown, or lets a wait of unknown length outlast other events."""
        before = self.before
        open_ended = [timer for timer in self.due if before and timer not in before.node.deadlines.timers]
        return self.outcome.unsure or any(before and before.is_long(timer) for timer in open_ended)


class Exploration:
    def __init__(self, stepper: Stepper, outside: Iterable[Stimulus], extra_durations: Iterable[Number] = ()) -> None:
        self.stepper = stepper
        self.program = program = stepper.program
        self.calendar = Calendar(program)
        self.ticks = math.lcm(*(each.denominator for each in (*program.durations, *extra_durations)))
        self.stops_clock = False  # Once the budget is spent, so that a loop can come round to the same node.
        self.loose_clock = False  # Each phase may last any time, which covers the sun of every day.
        self.aligned = False  # Patterns keep time with the clock and with each other.
        self.eager = False  # Level-triggered rules fire before time passes.
        self.is_pointless: Callable[[Edge], bool] = lambda _: False  # Nothing that follows the edge can matter.
        self._outside = self.stimuli(outside)

    def stimuli(self, ways: Iterable[Stimulus]) -> list[tuple[str, tuple[Stimulus, Value | None]]]:
        program = self.program
        found: list[tuple[str, tuple[Stimulus, Value | None]]] = []
        for way in ways:
            if isinstance(way, str):
                found += [(f"instant(occur({program.events[way]}))", (way, None))] if way in program.events else []
            elif way == QUIET:
                found.append(("instant(nothing)", (way, None)))
            elif way in program.variables and way not in self.calendar.variables:
                index = program.encoder.index(way)
                found += [
                    (f"instant(change({index},{program.value(way, each)}))", (way, each))
                    for each in program.values(way)
                ]
        return found

    def roots(self, values: Mapping[Var, Value], armed: list[int], budget: int) -> Iterator[Edge]:
        """At any time of any day."""
        calendar = self.calendar
        for phase in calendar.phases():
            for starts in self._first_timers(phase):
                yield self._root(values, armed, budget, phase, starts)

    def _first_timers(self, phase: Phase) -> Iterator[Starts]:
        calendar, length = self.calendar, self.calendar.length(phase)
        tied = {
            name: each
            for name, each in calendar.pulses.items()
            if self.aligned and not self.loose_clock and each.keeps_to_the_clock
        }
        free: Starts = tuple((name, 1, each.period) for name, each in calendar.pulses.items() if name not in tied)
        if not tied:
            yield free + (((CLOCK, 1, DAY if self.loose_clock else length),) if calendar.matters else ())
            return
        beats = (range((each.offset - phase.start) % each.period, length, each.period) for each in tied.values())
        for passed in sorted({0}.union(*beats)):
            left = {name: (each.offset - phase.start - passed - 1) % each.period + 1 for name, each in tied.items()}
            left |= {CLOCK: length - passed} if calendar.matters else {}
            yield free + tuple((name, each, each) for name, each in left.items())

    def openings(self, first: Iterable[Stimulus], armed: list[int], budget: int) -> Iterator[Edge]:
        """Every first instant that one of the stimuli can cause."""
        if stimuli := self.stimuli(first):
            for root in self.roots({}, armed, budget):
                for move, stimulus in stimuli:
                    yield from self.taken(root, move, root.node, stimulus=stimulus)
        if TIME_OF_DAY in first:
            for root in self._eves(armed, budget + 1):
                yield from self._expiries(root, opening=True)

    def successors(self, edge: Edge, order: Iterable[str] = ()) -> Iterator[Edge]:
        """`order` is that in which to try the moves that are urgent."""
        node, report = edge.node, edge.outcome.report
        if self.is_pointless(edge):
            return
        for move in (*(order or report.urgent), *report.optional):
            yield from self.taken(edge, move, node, instant=False)
        # With a budget, a state in which nothing waits is only another start.
        if report.urgent or (node.budget >= 0 and not report.timers and not report.listening):
            return
        if self.eager and report.optional:
            for move, stimulus in self._outside:
                yield from self.taken(edge, move, node, stimulus=stimulus)
            return
        if (later := node.deadlines.interrupted()) is not None:
            spent = node._replace(deadlines=later, budget=node.budget - (node.budget > 0))
            for move, stimulus in self._outside if node.budget else ():
                yield from self.taken(edge, move, spent, stimulus=stimulus)
            for timer in report.timers:
                if timer not in later.timers and self._may_end(edge, timer):
                    yield from self.taken(
                        edge, f"instant(expire({timer}))", node._replace(deadlines=later), due=(timer,)
                    )
        # Once the budget is spent, the days do not go round and round a wait that has no deadline.
        if node.budget or any(timer in node.deadlines.timers for timer in report.timers):
            yield from self._expiries(edge)

    def taken(
        self,
        before: Edge,
        move: str,
        node: Node,
        instant: bool = True,
        stimulus: tuple[Stimulus, Value | None] | None = None,
        due: tuple[str, ...] = (),
        starts: Starts = (),
    ) -> Iterator[Edge]:
        """The node has everything but the state and its timers as they are after the move."""
        for outcome in self.stepper.outcomes(node.state, move):
            self.stepper.left -= 1 + len(node.deadlines.timers) ** 3 // 128  # Many timers make a move slow.
            report, deadlines = outcome.report, node.deadlines
            fresh = dict(report.started)
            begun = starts + tuple(
                (name, *each) for name, each in fresh.items() if each is not None and name in report.timers
            )
            if deadlines.timers:
                lasting = (name for name in deadlines.timers if name in report.timers or self._outlasts(name, node))
                deadlines = deadlines.keeping([name for name in lasting if name not in fresh])
            deadlines = self.with_timers(deadlines, begun)
            yield Edge(
                Node(outcome.state, node.phase, deadlines, node.budget, node.owed),
                outcome,
                move,
                instant,
                stimulus,
                due,
                begun,
                before,
            )

    def with_timers(self, deadlines: Deadlines, starts: Starts) -> Deadlines:
        for name, earliest, latest in starts:
            deadlines = deadlines.started(name, int(earliest * self.ticks), int(latest * self.ticks))
        return deadlines

    def _may_end(self, edge: Edge, timer: str) -> bool:
        if not self.stepper.guessing and edge.is_long(timer):
            self.stepper.withheld = True
            return False
        return True

    def _outlasts(self, timer: str, node: Node) -> bool:
        if timer == CLOCK:
            return node.budget != 0 or not self.stops_clock
        return timer == WATCH or (timer in self.calendar.pulses and node.budget != 0)

    def _expiries(self, edge: Edge, opening: bool = False) -> Iterator[Edge]:
        node, calendar = edge.node, self.calendar
        options = dict(filter(None, map(node.deadlines.expired, node.deadlines.timers)))
        for timers, deadlines in options.items():
            due = tuple(timer for timer in timers if timer != WATCH)
            phase = calendar.following(node.phase) if CLOCK in due else node.phase
            pulses = [name for name in due if name in calendar.pulses]
            budget = node.budget - (
                node.budget > 0 and (opening or bool(pulses) or (CLOCK in due and bool(calendar.moments(phase))))
            )
            after = node._replace(phase=phase, deadlines=deadlines, budget=budget)
            lengths = [(name, calendar.pulses[name].period, calendar.pulses[name].period) for name in pulses]
            if CLOCK in due:
                lengths.append(
                    (CLOCK, 1, DAY) if self.loose_clock else (CLOCK, calendar.length(phase), calendar.length(phase))
                )
            starts = tuple(each for each in lengths if self._outlasts(each[0], after))
            expiries = [f"expire({timer})" for timer in due if timer in edge.outcome.report.timers]
            move = f"instant({joined('together', calendar.happenings(due, phase) + expiries, 'nothing')})"
            yield from self.taken(edge, move, after, due=due or timers, starts=starts)

    def _eves(self, armed: list[int], budget: int) -> Iterator[Edge]:
        """A root one second before each moment at which a different set of clock triggers fires."""
        calendar = self.calendar
        for phase in calendar.phases():
            end = phase.start + calendar.length(phase)
            moments = {(): end} if calendar.matters else {}
            for pulse in calendar.pulses.values():
                times = range(phase.start + 1 + (pulse.offset - phase.start - 1) % pulse.period, end + 1, pulse.period)
                for time in times[:60]:
                    due = tuple(
                        name for name, each in calendar.pulses.items() if (time - each.offset) % each.period == 0
                    )
                    moments.setdefault((*due, time == end), time)  # type: ignore[arg-type]
            for time in sorted(set(moments.values())):
                left = {name: (each.offset - time) % each.period + 1 for name, each in calendar.pulses.items()}
                left |= {CLOCK: end - time + 1} if calendar.matters else {}
                yield self._root({}, armed, budget, phase, tuple((name, each, each) for name, each in left.items()))

    def _root(self, values: Mapping[Var, Value], armed: list[int], budget: int, phase: Phase, starts: Starts) -> Edge:
        outcome = self.stepper.initial({**values, **self.calendar.tested(phase)}, armed)
        return Edge(Node(outcome.state, phase, self.with_timers(Deadlines(), starts), budget), outcome, starts=starts)


def search(
    roots: Iterable[Edge], successors: Callable[[Edge], Iterable[Edge]], stepper: Stepper, depth_first: bool = False
) -> Iterator[Edge]:
    """The first edge to each node that no earlier one covers. Raises TooLarge."""
    seen: dict[tuple[object, ...], list[Node]] = {}
    pending = deque([iter(roots)])
    while pending:
        if stepper.left < 0:
            raise TooLarge
        edge = next(pending[0], None)
        if edge is None:
            pending.popleft()
            continue
        state, phase, deadlines, budget, owed = edge.node
        known = seen.setdefault((state, phase, deadlines.timers, owed, budget < 0 and deadlines.ties()), [])
        stepper.left -= len(known) // 8
        if not any(each.budget >= budget and each.deadlines.covers(deadlines) for each in known):
            known.append(edge.node)
            yield edge
            pending.insert(0 if depth_first else len(pending), iter(successors(edge)))
