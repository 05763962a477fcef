"""Whether a target can be reached, and for which values of the parameters."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from workbench.engine.search.algorithms.covering import CoveringSearch, Node
from workbench.engine.search.algorithms.cycles import action, lead_in
from workbench.engine.search.algorithms.deadlock import Deadlocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.outcomes import Outcome
from workbench.engine.search.reductions.symmetry import Symmetry
from workbench.engine.search.reductions.symmetry_detection import symmetric_groups
from workbench.engine.search.states import Invariant, SymbolicStep
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.traces.evidence import Evidence
from workbench.engine.traces.witness import path_to, spurious
from workbench.engine.zones.domain import BoundsGrewError
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import TRUE, Expr
from workbench.model.project import SearchOptions
from workbench.model.regions import Region
from workbench.model.traces import SearchNode, Trace
from workbench.workers.jobs import WorkerError

_MOST_SPURIOUS = 20
_MOST_UNFOLDED = 5_000  # States, in the search for further paths.


class Part(NamedTuple):
    """The part of a node that is in the target, and the way in which the target's condition holds there."""

    zone: Zone
    way: Outcome | None = None


Target: TypeAlias = Callable[[Node], Iterable[Part]]


def condition_target(space: ZoneGraph, condition: Expr, passing_counts: bool) -> Target:
    """A machine that passes through a choice is in no state, so only a question about that choice looks there."""

    def parts(node: Node) -> Iterable[Part]:
        ways = space.test(condition, node.place)
        if not ways or space.network.fault(node.place.store):
            return ()
        if not (passing_counts or not any(each.passing for each in node.place.configurations)):
            return ()
        return [Part(zone, way) for way in ways if (zone := node.zone.within(way.limits)) is not None]

    return parts


def deadlock_target(space: ZoneGraph) -> Target:
    # Rules that keep firing beside a machine that cannot move must not hide its deadlock.
    kind = "transition" if space.network.layouts else "rule"
    stuck = Deadlocks(space, lambda command: bool(command.fired) and command.fired[0].kind == kind)

    def parts(node: Node) -> Iterable[Part]:
        configurations = node.place.configurations
        finished = configurations and all(each.is_final for each in configurations)
        return () if finished else map(Part, stuck.parts(node.place, node.zone))

    return parts


class Reachability:
    """`shown` are the dimensions of the parameters that the region speaks of."""

    def __init__(
        self, space: ZoneGraph, evidence: Evidence, budget: Budget, options: SearchOptions, shown: list[int]
    ) -> None:
        self.traces: list[Trace] = []
        self.graph: tuple[SearchNode, ...] = ()
        self._space = space
        self._evidence = evidence
        self._budget = budget
        self._options = options
        self._shown = shown
        self._hidden = space.domain.axes(each for each in space.table.dimensions.values() if each not in shown)
        self._found: list[Zone] = []

    def run(self, target: Target, ending: str, shows: Expr | None, keep: Expr = TRUE, reductions: bool = True) -> None:
        groups = (
            symmetric_groups(self._space.network, self._space.observers) if reductions and self._options.folding else []
        )
        while True:
            self._budget.restart()
            symmetry = Symmetry(self._space, groups) if groups else None
            exploration = CoveringSearch(self._space, self._budget, self._options, keep, reductions, symmetry)
            self.traces, self._found = [], []
            try:
                self._explore(exploration, target, ending, shows)
            except BoundsGrewError:
                continue
            if not self._budget.states and not any(self._space.beginnings()):
                self._budget.fall_short(
                    "bad_input", "No initial state meets the invariants and the initial constraint."
                )
            if 0 < len(self.traces) < self._options.solutions and self._options.folding:
                self._add_folded_paths(target, ending, shows, keep)
            return

    def region(self) -> Region | None:
        if not self._shown:
            return None
        from workbench.engine.zones.regions import region_of

        space, domain = self._space, None
        for outcome in space.table.of(space.start, space.first_store):
            if part := space.domain.universe().within(outcome.limits):
                part.free(self._hidden)
                domain = domain or part
                domain.poly_hull_assign(part)
        variables = {each: space.network.variables[slot] for slot, each in space.table.dimensions.items()}
        plain_names = {each: variables[each].name for each in self._shown}
        return region_of(self._found, domain or space.domain.universe(), self._evidence.names, plain_names)

    def _explore(self, exploration: CoveringSearch, target: Target, ending: str, shows: Expr | None) -> None:
        failures = 0
        for node in exploration.nodes():
            for part in target(node):
                self._space.domain.confirm()
                if len(self.traces) < self._options.solutions and not self._add_trace(node, part, ending, shows):
                    failures += 1
                    if failures == _MOST_SPURIOUS:
                        return
                    continue
                node.closed |= part.zone.contains(node.zone)
                if self._shown:
                    self._add_to_region(part.zone.copy())
                elif len(self.traces) == self._options.solutions:
                    return
                else:
                    break
            if len(self.traces) >= self._options.solutions:
                exploration.settled = self._found

    def _add_folded_paths(self, target: Target, ending: str, shows: Expr | None, keep: Expr) -> None:
        """Folding keeps one path to each state. The verdict stands, whatever becomes of this search for others."""
        shortfall = self._budget.shortfall
        budget = Budget(self._budget.seconds_left, _MOST_UNFOLDED)
        exploration = CoveringSearch(self._space, budget, replace(self._options, folding=False), keep)
        known = {
            tuple((move.fired, move.event) for move in trace.scenario.moves if move.kind == "fire")
            for trace in self.traces
        }
        with suppress(BoundsGrewError, WorkerError):
            for node in exploration.nodes():
                for part in islice(target(node), 1):
                    node.closed = True
                    steps = (hop for hop in lead_in(node)[1:] if hop.outcome.command.kind in ("rule", "transition"))
                    if (actions := tuple(map(action, steps))) not in known:
                        known.add(actions)
                        self._add_trace(node, part, ending, shows)
                if len(self.traces) == self._options.solutions:
                    break
        self._budget.shortfall = shortfall

    def _add_to_region(self, zone: Zone) -> None:
        zone.free(self._hidden)
        if not any(part.contains(zone) for part in self._found):
            self._found = [part for part in self._found if not zone.contains(part)] + [zone]

    def _add_trace(self, node: Node, part: Part, ending: str, shows: Expr | None) -> bool:
        universe = self._space.domain.universe()
        try:
            if part.way:
                # The goal is the condition itself: the node's zone may hold points that only extrapolation added.
                goal = part.way.before(universe)
                if goal is None:
                    raise spurious()
                hops = [
                    *path_to(self._space, node, goal),
                    SymbolicStep(part.way, node.place, Invariant((), [], False, None)),
                ]
            else:
                hops = path_to(self._space, node, part.zone)
            trace, graph = self._evidence.trace(hops, universe if part.way else part.zone, ending, shows)
        except WorkerError as error:
            self._budget.fall_short(error.reason, error.message)
            return False
        self.graph = self.graph if self.traces else graph
        self.traces.append(trace)
        return True
