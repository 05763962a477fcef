"""Which writes can fall on one instant, as far as the dependency graph alone can tell."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import combinations
from math import gcd
from typing import NamedTuple

from workbench.ir.dependencies import Action, DependencyGraph, Link
from workbench.ir.lower.calendar import moment_period, origin_of, positions_of
from workbench.ir.observations import Demands, Pushed, Requested, are_compatible
from workbench.model.events import DAY
from workbench.model.expressions import Number, Value, Var

_MOST_OFFSETS = 12  # Of one action from another. Past that it can come at any time.
_MOST_COMPARED = 200


class Offset(NamedTuple):
    seconds: Number | None  # None is any time.
    timer: str = ""  # The last one on the way.


class Arrival(NamedTuple):
    """A root can lead to a writer, so long after the start of its cohort."""

    root: Action
    writer: Action
    offset: Offset
    demands: Demands = ()
    period: int = 0  # It comes again after this long.


class Contest(NamedTuple):
    """Writers of one variable, of which some two may disagree in an instant that goes back to one of the roots."""

    variable: Var
    roots: tuple[Action, ...]
    writers: tuple[Action, ...]


def may_differ(ours: Iterable[Requested | Pushed], theirs: Iterable[Requested | Pushed]) -> bool:
    """Two additions commute, and a push contradicts only the opposite push."""

    def differ(one: Requested | Pushed, other: Requested | Pushed) -> bool:
        if isinstance(one, Pushed) or isinstance(other, Pushed):
            return isinstance(one, Pushed) and isinstance(other, Pushed) and one.rises != other.rises
        return not (one.manner == other.manner == "adds" or (isinstance(one.value, Value) and one.value == other.value))

    return any(differ(one, other) for one in ours for other in theirs)


class Coincidences:
    """`automations` are the rules of which one must take part in each contest."""

    def __init__(self, graph: DependencyGraph, automations: Container[str]) -> None:
        self._graph = graph
        self._automations = automations
        self._offsets: dict[str, list[tuple[Action, Offset]]] = {}
        self._level: dict[Var, list[Action]] = defaultdict(list)
        parties: dict[Var, set[object]] = defaultdict(set)
        for action in graph.actions.values():
            for var in action.requests:
                parties[var].add(action.party)
                self._level[var] += [action] if action.kind == "lazy" else []
        self._contested = {var for var, each in parties.items() if len(each) > 1}
        writers = (each for each in graph.actions.values() if not self._contested.isdisjoint(each.requests))
        self._leading = graph.upstream(writers)

    def contests(self, roots: Iterable[Action]) -> Iterator[Contest]:
        by_origin: dict[str, list[Arrival]] = defaultdict(list)
        for root in (each for each in roots if each in self._leading and each.kind != "summary"):
            if root.moment:
                by_origin[origin_of(root.moment)] += self._on_the_calendar(root)
            else:
                yield from self._contests(self._arrivals(root))
        for arrivals in by_origin.values():
            yield from self._contests(arrivals)

    def _contests(self, arrivals: Iterable[Arrival]) -> Iterator[Contest]:
        by_variable: dict[Var, list[Arrival]] = defaultdict(list)
        for arrival in arrivals:
            for var in arrival.writer.requests:
                by_variable[var] += [arrival] if var in self._contested else []
        for var, listed in by_variable.items():
            pairs = list(self._pairs(var, listed))
            # A level-triggered rule takes part in any instant at which its condition holds.
            for arrival in (each for each in listed if not each.offset.timer):
                rivals = (each for each in self._level[var] if self._are_rivals(var, arrival.writer, each))
                pairs += [(arrival, arrival._replace(writer=each)) for each in rivals]
            if pairs:
                roots = dict.fromkeys(each.root for pair in pairs for each in pair)
                yield Contest(var, tuple(roots), tuple(dict.fromkeys(each.writer for pair in pairs for each in pair)))

    def _pairs(self, var: Var, arrivals: list[Arrival]) -> Iterator[tuple[Arrival, Arrival]]:
        if len(arrivals) <= _MOST_COMPARED:
            pairs = combinations(arrivals, 2)
            yield from (
                each for each in pairs if _coincide(*each) and self._are_rivals(var, each[0].writer, each[1].writer)
            )
            return
        for one in arrivals:  # One partner each names them all.
            partners = (
                each for each in arrivals if _coincide(one, each) and self._are_rivals(var, one.writer, each.writer)
            )
            yield from [(one, other)] if (other := next(partners, None)) else []

    def _are_rivals(self, var: Var, one: Action, other: Action) -> bool:
        if one.party == other.party or not (one.rule in self._automations or other.rule in self._automations):
            return False
        return may_differ(one.requests[var], other.requests[var])

    def _arrivals(self, root: Action) -> Iterator[Arrival]:
        yield Arrival(root, root, Offset(0))
        for link in dict.fromkeys(root.links):
            demands = link.demands if root.kind == "stimulus" else ()
            for writer, offset in self._reached_from(link.target):
                later = _through(link, self._graph.actions[link.target], offset)
                yield Arrival(root, writer, later, demands)

    def _on_the_calendar(self, root: Action) -> Iterator[Arrival]:
        assert root.moment is not None
        period = moment_period(root.moment)
        positions = positions_of(root.moment, period)
        if len(positions) > _MOST_OFFSETS:  # An uneven pattern is taken as the finest even one that holds it.
            period, positions = gcd(DAY, positions[1] - positions[0]), positions[:1]
        for arrival in self._arrivals(root):
            seconds = arrival.offset.seconds
            for position in positions:
                offset = arrival.offset._replace(seconds=None if seconds is None else seconds + position)
                yield arrival._replace(offset=offset, period=period)

    def _reached_from(self, name: str) -> list[tuple[Action, Offset]]:
        """The writers that the action can lead to, each with the times after it at which it can."""
        if name not in self._offsets:
            actions = self._graph.actions
            found: dict[Action, set[Offset]] = defaultdict(set)
            pending = [(actions[name], Offset(0))] if actions[name] in self._leading else []
            for action, offset in pending:
                if len(found[action]) >= _MOST_OFFSETS:
                    offset = Offset(None, action.name)
                if offset not in found[action]:
                    found[action].add(offset)
                    for link in dict.fromkeys((each.target, each.delay) for each in action.links):
                        if (target := actions[link[0]]) in self._leading:
                            seconds = None if None in (offset.seconds, link[1]) else offset.seconds + link[1]  # type: ignore[operator]
                            pending.append((target, Offset(seconds, target.name if target.timer else offset.timer)))
            writers = (each for each in found if not self._contested.isdisjoint(each.requests))
            self._offsets[name] = [(each, offset) for each in writers for offset in sorted(found[each], key=repr)]
        return self._offsets[name]


def _through(link: Link, target: Action, offset: Offset) -> Offset:
    seconds = None if link.delay is None or offset.seconds is None else offset.seconds + link.delay
    return Offset(seconds, offset.timer or (target.name if target.timer else ""))


def _coincide(one: Arrival, other: Arrival) -> bool:
    """What follows the end of one timer is left to the contests that have that timer as their root."""
    ours, theirs = one.offset, other.offset
    if ours.timer and ours == theirs and ours.seconds is not None and one.root is other.root:
        return False
    if ours.seconds is None or theirs.seconds is None:
        # No timer of unknown length ends in the instant in which it is started, or together with the calendar.
        is_timed = (
            each.offset.timer or each.writer.kind == "machine" or each.offset.seconds is None for each in (one, other)
        )
        return all(is_timed) and are_compatible(one.demands, other.demands)
    gap, period = ours.seconds - theirs.seconds, gcd(one.period, other.period)
    return (gap % period if period else gap) == 0 and are_compatible(one.demands, other.demands)
