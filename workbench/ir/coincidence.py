"""Which writes can fall on one instant, as far as the dependency graph alone can tell."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from math import gcd
from typing import NamedTuple, TypeAlias

from workbench.ir.dependencies import Action, DependencyGraph
from workbench.ir.lower.calendar import moment_period, origin_of, positions_of
from workbench.ir.observations import Demands, Pushed, Requested, are_compatible
from workbench.ir.rivals import LARGE_CYCLE, Rivals, contradictory
from workbench.model.events import DAY
from workbench.model.expressions import Number, Var
from workbench.model.graphs import reachable_bits
from workbench.model.refs import Ref

_MOST_OFFSETS = 6  # Of one action from another. Past that it can come at any time.


class Offset(NamedTuple):
    seconds: Number | None  # None is any time.
    timer: str = ""  # The last one on the way.
    is_fixed: bool = False  # Without `seconds`: the waits on the way have known lengths, which were not added up.


class Arrival(NamedTuple):
    """A root can lead to a writer, so long after the start of its cohort."""

    root: Action
    offsets: frozenset[Offset]
    demands: Demands = ()
    period: int = 0  # It comes again after this long.


class _Meeting(NamedTuple):
    variable: Var
    writers: tuple[Action, ...]
    one_rule: str


_Links: TypeAlias = tuple[tuple[str, Number | None], ...]  # Targets, with their delays.
Arrivals: TypeAlias = dict[Action, list[Arrival]]
_AT_ONCE = frozenset([Offset(0)])
_SOME_TIMER = "some timer"


class Contest(NamedTuple):
    """Writers of which some two may disagree on one of the variables, in an instant that goes back to one of the roots.

    If they belong to more than two parties, the `parts` are the contests of the pairs that can meet.
    """

    variables: tuple[Var, ...]
    roots: tuple[Action, ...]
    writers: tuple[Action, ...]
    parts: tuple["Contest", ...] = ()
    one_rule: str = ""  # The rule, if it is two of its runs that may disagree.

    @property
    def parties(self) -> frozenset[Ref | None]:
        return frozenset(each.party for each in self.writers)

    def by_pair(self) -> tuple["Contest", ...]:
        return self.parts or (self,)

    def requests(self, variable: Var) -> list[Requested | Pushed]:
        return [each for writer in self.writers for each in writer.requests.get(variable, ())]


def united(contests: Sequence[Contest], graph: DependencyGraph) -> Contest:
    """One contest that holds them all."""
    if len(contests) == 1:
        return contests[0]
    pairs: dict[object, list[Contest]] = defaultdict(list)
    for part in (part for each in contests for part in each.by_pair()):
        pairs[part.parties].append(part)
    return Contest(
        tuple(dict.fromkeys(var for each in contests for var in each.variables)),
        graph.in_order(root for each in contests for root in each.roots),
        graph.in_order(writer for each in contests for writer in each.writers),
        tuple(united(each, graph) for each in pairs.values()) if len(pairs) > 1 else (),
        contests[0].one_rule,
    )


class Coincidences:
    """Finds the contests of a dependency graph. The `unhurried` actions can run in any instant."""

    def __init__(self, graph: DependencyGraph, rivals: Rivals, unhurried: Container[Action]) -> None:
        self._graph = graph
        self._unhurried = unhurried
        self._reached: dict[_Links, dict[Action, frozenset[Offset]]] = {}
        self._rivals, self._relays = rivals.of, rivals.relays
        self._writers = list(self._rivals)
        self._leading = graph.upstream(self._writers)
        # With `cache` on its methods it would refer to itself, and a large home's tables would not be freed at once.
        self._following: dict[tuple[Action, Offset], list[tuple[Action, Offset]]] = {}
        self._met: dict[tuple[Action, Action], list[_Meeting]] = {}

    def contests(self, roots: Iterable[Action]) -> Iterator[Contest]:
        by_origin: dict[str, Arrivals] = defaultdict(lambda: defaultdict(list))
        lone: dict[object, tuple[Arrivals, list[Action]]] = {}  # Roots that lead to the same are looked at once.
        of_machines: Arrivals = defaultdict(list)  # They all start in one instant.
        for root in (each for each in roots if each in self._leading):
            reached = list(self._on_the_calendar(root) if root.moment else self._arrivals(root))
            if root.moment or root.kind == "machine":
                group = by_origin[origin_of(root.moment)] if root.moment else of_machines
            else:
                key = tuple((writer, each.offsets, each.demands) for writer, each in reached)
                group, alike_roots = lone.setdefault(key, (defaultdict(list), []))
                reached = [] if alike_roots else reached
                alike_roots.append(root)
            for writer, arrival in reached:
                group[writer].append(arrival)
        alike: dict[object, dict[_Meeting, set[Action]]] = defaultdict(lambda: defaultdict(set))
        for arrivals, own in (*lone.values(), *((each, []) for each in (of_machines, *by_origin.values()))):
            for var, meetings in self._contested(arrivals).items():
                parties = frozenset(
                    [writer.party for each, _ in meetings if not each.one_rule for writer in each.writers]
                )
                for meeting, met in meetings:
                    alike[var, meeting.one_rule or parties][meeting].update(own if len(own) > 1 else met)
        for found in alike.values():
            parts = (
                Contest((each.variable,), self._graph.in_order(met), each.writers, one_rule=each.one_rule)
                for each, met in found.items()
            )
            yield united(list(parts), self._graph)

    def _contested(self, arrivals: Arrivals) -> dict[Var, list[tuple[_Meeting, set[Action]]]]:
        """For each variable, the writers that can meet on it, with the roots that lead to that."""
        found: dict[Var, list[tuple[_Meeting, set[Action]]]] = defaultdict(list)
        position = self._graph.position
        for one, ours in arrivals.items():
            for other, variables in self._rivals[one].items():
                roots: set[Action] = set()
                if other.kind == "lazy" or other in self._unhurried:
                    roots.update(each.root for each in ours if any(not offset.timer for offset in each.offsets))
                if other in arrivals and position[one] < position[other]:
                    has_machine = one.kind == "machine", other.kind == "machine"
                    sides = [ours, arrivals[other]]
                    is_one_rule = one.party == other.party or not variables
                    for first, second in product(*(map(_exact, sides) if is_one_rule else sides)):
                        if not roots >= {first.root, second.root} and _coincide(first, second, has_machine):
                            roots |= {first.root, second.root}
                for meeting in self._meetings(one, other) if roots else ():
                    found[meeting.variable].append((meeting, roots))
        return found

    def _meetings(self, one: Action, other: Action) -> list[_Meeting]:
        if (one, other) in self._met:
            return self._met[one, other]
        writers, one_rule = self._graph.in_order((one, other)), one.rule if one.party == other.party else ""
        relayed = (
            _Meeting(var, (entry,), entry.rule)
            for entry in self._relays.get((one, other), ())
            for var in contradictory(entry)
        )
        self._met[one, other] = [*(_Meeting(var, writers, one_rule) for var in self._rivals[one][other]), *relayed]
        return self._met[one, other]

    def _arrivals(self, root: Action) -> Iterator[tuple[Action, Arrival]]:
        if root in self._rivals:
            yield root, Arrival(root, _AT_ONCE)
        alike: dict[Demands, dict[tuple[str, Number | None], None]] = defaultdict(dict)
        for link in (each for each in root.links if self._graph.actions[each.target] in self._leading):
            alike[link.demands if root.kind == "stimulus" else ()][link.target, link.delay] = None
        for demands, links in alike.items():
            for writer, offsets in self._reached_through(tuple(links)).items():
                yield writer, Arrival(root, offsets, demands)

    def _on_the_calendar(self, root: Action) -> Iterator[tuple[Action, Arrival]]:
        assert root.moment is not None
        period = moment_period(root.moment)
        positions = positions_of(root.moment, period)
        if len(positions) > _MOST_OFFSETS:  # An uneven pattern is taken as the finest even one that holds it.
            period, positions = gcd(DAY, *(each - positions[0] for each in positions)), positions[:1]
        for writer, arrival in self._arrivals(root):
            offsets = (each._replace(seconds=_sum(each.seconds, at)) for each in arrival.offsets for at in positions)
            yield writer, arrival._replace(offsets=frozenset(offsets), period=period)

    def _reached_through(self, links: _Links) -> dict[Action, frozenset[Offset]]:
        """The writers that the links can lead to, each with the times at which they can."""
        if links not in self._reached:
            firsts = ((self._graph.actions[name], delay) for name, delay in links)
            pending = [(each, _later(Offset(0), each, delay)) for each, delay in firsts]
            found: dict[Action, set[Offset]] = defaultdict(set)
            at_any_time = {False: 0, True: 0}  # The writers, as bits, by whether the waits on the way are fixed.
            for action, offset in pending:
                if offset in found[action]:
                    continue
                if offset.seconds is None or (offset.seconds and len(found[action]) >= self._room[action]):
                    at_any_time[offset.is_fixed or offset.seconds is not None] |= self._writers_after[action]
                else:
                    found[action].add(offset)
                    pending += self._set_off_by(action, offset)
            for is_fixed, bits in at_any_time.items():
                for writer in (each for at, each in enumerate(self._writers) if bits >> at & 1) if bits else ():
                    found[writer].add(Offset(None, _SOME_TIMER, is_fixed))
            self._reached[links] = {
                each: frozenset(found[each]) for each in found if each in self._rivals and found[each]
            }
        return self._reached[links]

    def _set_off_by(self, action: Action, offset: Offset) -> list[tuple[Action, Offset]]:
        if (key := (action, offset)) not in self._following:
            self._following[key] = [(target, _later(offset, target, wait)) for target, wait in self._onward[action]]
        return self._following[key]

    @cached_property
    def _writers_after(self) -> dict[Action, int]:
        """For each action, the writers among all that it can set off and itself, as bits."""
        own = {each: 1 << at for at, each in enumerate(self._writers)}
        return reachable_bits(self._leading, lambda action: [each for each, _ in self._onward[action]], own)

    @cached_property
    def _room(self) -> dict[Action, int]:
        """How many offsets are told apart for each action. In a large cycle it would run through them all anyway."""
        crowded = (each for group in self._graph.feedback(self._leading) if len(group) > LARGE_CYCLE for each in group)
        return dict.fromkeys(self._leading, _MOST_OFFSETS) | dict.fromkeys(crowded, 0)

    @cached_property
    def _onward(self) -> dict[Action, list[tuple[Action, Number | None]]]:
        actions = self._graph.actions
        links = {each: ((actions[link.target], _sum(0, link.delay)) for link in each.links) for each in self._leading}
        return {each: [link for link in dict.fromkeys(links[each]) if link[0] in self._leading] for each in links}


def _exact(arrivals: list[Arrival]) -> list[Arrival]:
    """The arrivals, with only the offsets that are known."""
    known = (frozenset(offset for offset in each.offsets if offset.seconds is not None) for each in arrivals)
    return [each._replace(offsets=offsets) for each, offsets in zip(arrivals, known, strict=True)]


def _later(offset: Offset, target: Action, wait: Number | None) -> Offset:
    """The offset of the target of a link. The links do not tell how long a machine waits, but its `after` does."""
    seconds = _sum(offset.seconds, wait)
    is_fixed = (offset.is_fixed or offset.seconds is not None) and (wait is not None or target.kind == "machine")
    return Offset(seconds, target.name if target.timer else offset.timer, is_fixed and seconds is None)


def _sum(one: Number | None, other: Number | None) -> Number | None:
    if one is None or other is None:
        return None
    return total.numerator if (total := one + other).denominator == 1 else total


def _coincide(one: Arrival, other: Arrival, has_machine: tuple[bool, bool]) -> bool:
    period, is_one_root = gcd(one.period, other.period), one.root is other.root
    return are_compatible(one.demands, other.demands) and _meet(
        one.offsets, other.offsets, period, is_one_root, has_machine
    )


@lru_cache(maxsize=50_000)
def _meet(
    these: frozenset[Offset], those: frozenset[Offset], period: int, is_one_root: bool, has_machine: tuple[bool, bool]
) -> bool:
    """Whether two sets of offsets can fall on one instant.

    What follows the end of one timer is left to the contests that have that timer as their root.
    """
    for ours, theirs in product(these, those):
        if ours.seconds is None or theirs.seconds is None:
            if period and all(each.is_fixed or each.seconds is not None for each in (ours, theirs)):
                return True
            # No timer of unknown length ends in the instant in which it is started, or together with the calendar.
            sides = zip((ours, theirs), has_machine, strict=True)
            if all(each.timer or is_machine or each.seconds is None for each, is_machine in sides):
                return True
        elif not (ours.timer and ours == theirs and is_one_root):
            gap = ours.seconds - theirs.seconds
            if (gap % period if period else gap) == 0:
                return True
    return False
