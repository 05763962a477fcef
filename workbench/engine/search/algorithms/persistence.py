"""Looks for a run on which a condition holds throughout. Nothing is assumed fair, and time need not go on.

Such a run takes steps for ever, or waits for ever, or ends where no step is possible.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from workbench.engine.search.algorithms.cycles import Lasso
from workbench.engine.search.algorithms.deadlock import Deadlocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.states import DiscreteState, Invariant, SymbolicStep, settled, slope
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import TRUE, Expr, negation


class _Visit(NamedTuple):
    """A zone in which the condition holds, and the steps into it that keep to the condition."""

    steps: list[SymbolicStep]
    zone: Zone
    invariant: Invariant


class PersistenceSearch:
    """Searches for a run on which a condition always holds.

    Depth first. A zone that equals one on the path closes a cycle; one inside a finished zone adds nothing.

    With `may_idle` a run may wait for ever although it could take a step.
    """

    def __init__(self, space: ZoneGraph, budget: Budget, condition: Expr, may_idle: bool) -> None:
        self.settled: list[Zone] = []  # Nothing new can be learnt from a zone inside one of these.
        self._space = space
        self._budget = budget
        self._condition = condition
        self._may_idle = may_idle
        self._broken = negation(condition)
        self._stuck = Deadlocks(space, budget, lambda step: not space.network.changes_an_input(step.command))
        self._finished: dict[DiscreteState, list[_Visit]] = defaultdict(list)

    def runs_from(self, entries: Iterable[tuple[SymbolicStep, Zone]]) -> Iterator[tuple[Lasso, Zone]]:
        """Each run that begins with one of these steps, and the zone that it ends in. Time has not passed in them."""
        path: list[_Visit] = []
        on_path: dict[DiscreteState, list[int]] = defaultdict(list)
        pending: list[Iterator[_Visit]] = [(visit for step, zone in entries for visit in self._stays(step, zone))]
        while pending and not self._budget.is_spent():
            visit = next(pending[-1], None)
            if visit is None:
                pending.pop()
                if path:
                    discrete = path[-1].steps[0].discrete
                    on_path[discrete].pop()
                    self._finished[discrete].append(path.pop())
                continue
            discrete = visit.steps[0].discrete
            if self._is_covered(discrete, visit):
                continue
            start = next((at for at in on_path[discrete] if _is_same(path[at], visit)), None)
            if start is not None:
                cycle_from = sum(len(each.steps) for each in path[: start + 1])
                yield Lasso(_steps([*path, visit]), self._space.domain.universe(), cycle_from), visit.zone
                continue
            self._budget.states += 1
            self._budget.depth = max(self._budget.depth, len(path))
            if fault := self._space.fault(discrete, visit.zone):
                self._budget.fall_short("unsupported", fault)
                continue
            for end, stops in self._ends(discrete, visit):
                yield Lasso(_steps([*path, visit]), end, None, stops), end
            on_path[discrete].append(len(path))
            path.append(visit)
            pending.append(self._successors(discrete, visit.zone))

    def _is_covered(self, discrete: DiscreteState, visit: _Visit) -> bool:
        alike = (each.zone for each in reversed(self._finished[discrete]) if each.invariant is visit.invariant)
        return any(zone.contains(visit.zone) for zones in (alike, self.settled) for zone in zones)

    def _successors(self, discrete: DiscreteState, zone: Zone) -> Iterator[_Visit]:
        space = self._space
        for edge in space.edges(discrete):
            if (image := edge.outcome.after(zone)) is not None:
                target = space.target(discrete, edge)
                for invariant in target.invariants:
                    yield from self._stays(SymbolicStep(edge.outcome, target, invariant), image)

    def _stays(self, step: SymbolicStep, entry: Zone) -> Iterator[_Visit]:
        """What waiting leads to before the condition first fails."""
        space, discrete, invariant = self._space, step.discrete, step.invariant
        ways = space.test(self._condition, discrete)
        for way in ways:
            inside = entry.within(way.limits)
            if inside is not None and discrete.dead:
                inside.free(discrete.dead)
            if inside is None or (later := settled(inside, invariant)) is None:
                continue
            within = invariant._replace(rows=invariant.rows + way.rows, limits=invariant.limits + way.limits)
            if len(ways) == 1 or invariant.ray is None or not way.rows:
                pieces = [([step._replace(invariant=within)], later.within(way.limits))]
            else:
                beyond = [settled(each, invariant) for each in self._failing(discrete, later)]
                (idle,) = space.test(TRUE, discrete)
                pieces = [(_across(step, within, idle, each), each) for each in later.outside([*filter(None, beyond)])]
            for steps, piece in pieces:
                for zone in space.domain.extrapolate(piece) if piece is not None else ():
                    yield _Visit(steps, zone, invariant)

    def _failing(self, discrete: DiscreteState, zone: Zone) -> list[Zone]:
        parts = (zone.within(way.limits) for way in self._space.test(self._broken, discrete))
        return [each for each in parts if each is not None]

    def _ends(self, discrete: DiscreteState, visit: _Visit) -> Iterator[tuple[Zone, bool]]:
        """The points from which a run may take no further step, and whether time then stops."""
        space, invariant = self._space, visit.invariant
        is_endless = invariant.may_delay and all(slope(row, discrete) >= 0 for row in invariant.rows)
        idle = [visit.zone] if is_endless and self._may_idle else self._stuck.parts(discrete, visit.zone)
        failing = self._failing(discrete, space.domain.universe()) if idle else []
        doomed = [zone for each in failing if (zone := space.rewound(each, discrete, invariant)) is not None]
        return ((end, not is_endless) for zone in idle for end in (zone.outside(doomed) if doomed else [zone]))


def _across(step: SymbolicStep, within: Invariant, idle: Outcome, piece: Zone) -> list[SymbolicStep]:
    """For a condition with alternatives: arrive in one of them, wait, and end in a piece that no gap lies before."""
    ending = Invariant(tuple(piece.rows()), list(piece.constraints()), False, None)
    return [
        step._replace(invariant=within._replace(ray=None)),
        SymbolicStep(idle, step.discrete, step.invariant),
        SymbolicStep(idle, step.discrete, ending),
    ]


def _is_same(first: _Visit, second: _Visit) -> bool:
    return first.invariant is second.invariant and bool(first.zone.equals(second.zone))


def _steps(path: Sequence[_Visit]) -> list[SymbolicStep]:
    return [step for visit in path for step in visit.steps]
