"""Whether a target can be reached, and for which values of the parameters."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from workbench.engine.network import Store
from workbench.engine.search.algorithms.covering import CoveringSearch, ZoneNode, nodes_along
from workbench.engine.search.algorithms.cycles import action, lead_in
from workbench.engine.search.algorithms.deadlock import TooManyDetoursError
from workbench.engine.search.budget import Budget
from workbench.engine.search.counterexamples import Evidence
from workbench.engine.search.handover import UnbatchableError, can_batch, has_outgrown
from workbench.engine.search.reductions.symmetry import Symmetry
from workbench.engine.search.reductions.symmetry_detection import SymmetricMachine, symmetric_groups
from workbench.engine.search.states import Invariant, SymbolicStep
from workbench.engine.search.targets import Part, Target
from workbench.engine.search.witness import path_to, spurious
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.domain import BoundsGrewError
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import TRUE, Expr
from workbench.model.project import SearchOptions
from workbench.model.regions import Region
from workbench.model.traces import SearchNode, Trace
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Strategy

_MOST_SPURIOUS = 20
_MOST_UNFOLDED = 5_000  # States, in the search for further paths.


class Reachability:
    """Searches for a target, and collects the parameter values that reach it.

    `shown` are the dimensions of the parameters that the region speaks of.
    """

    def __init__(
        self,
        space: ZoneGraph,
        evidence: Evidence,
        budget: Budget,
        options: SearchOptions,
        shown: list[int],
        strategy: Strategy,
    ) -> None:
        self.traces: list[Trace] = []
        self.graph: tuple[SearchNode, ...] = ()
        self.shortcut: Callable[[], bool] | None = None  # Tried when the search is large. It may settle the matter.
        self._space = space
        self._evidence = evidence
        self._budget = budget
        self._options = options
        self._shown = shown
        self._strategy = strategy
        self._failures = 0
        self._hidden = space.domain.axes(each for each in space.table.dimensions.values() if each not in shown)
        self._found: list[Zone] = []

    def run(self, target: Target, ending: str, shows: Expr | None, keep: Expr = TRUE) -> None:
        space, strategy = self._space, self._strategy
        groups = symmetric_groups(space.network, space.observers) if strategy.symmetry and self._options.folding else []
        in_batches = can_batch(space, self._options, strategy)
        at_once = False
        while True:
            self._budget.restart()
            symmetry = Symmetry(self._space, groups) if groups else None
            exploration = CoveringSearch(self._space, self._budget, self._options, keep, strategy.merging, symmetry)
            self.traces, self._found, self._failures = [], [], 0
            try:
                if at_once:
                    self._search_in_batches(target, ending, shows, keep, groups)
                for node in () if at_once else exploration.explore():
                    if self._is_done_at(node, target, ending, shows):
                        break
                    if len(self.traces) >= self._options.solutions:
                        exploration.settled = self._found
                    if (in_batches or self.shortcut) and not self.traces and self._is_large(exploration):
                        if self._is_cut_short():
                            return
                        if in_batches:
                            self._search_in_batches(target, ending, shows, keep, groups)
                            break
            except BoundsGrewError:
                continue
            except UnbatchableError:
                in_batches = at_once = False
                continue
            except TooManyDetoursError:
                if at_once or not in_batches:
                    raise
                at_once = True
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
        startable = None
        for _, zone in space.beginnings():
            values = zone.copy()
            values.free(self._hidden)
            startable = startable or values
            startable.poly_hull_assign(values)
        variables = {each: space.network.variables[slot] for slot, each in space.table.dimensions.items()}
        plain_names = {each: variables[each].name for each in self._shown}
        return region_of(self._found, domain or space.domain.universe(), startable, self._evidence.names, plain_names)

    def _is_large(self, exploration: CoveringSearch) -> bool:
        return has_outgrown(self._space, self._budget, len(exploration.waiting), self._strategy)

    def _is_cut_short(self) -> bool:
        budget, shortcut, self.shortcut = self._budget, self.shortcut, None
        before = budget.states, budget.depth, budget.shortfall
        budget.restart()
        if shortcut and shortcut():
            return True
        budget.states, budget.depth, budget.shortfall = before
        return False

    def _parts(self, target: Target, node: ZoneNode) -> Iterable[Part]:
        return target.parts(node.discrete, node.zone)

    def _is_done_at(self, node: ZoneNode, target: Target, ending: str, shows: Expr | None) -> bool:
        """Notes what of the node is in the target, and says whether the search can stop."""
        for part in self._parts(target, node):
            self._space.domain.confirm()
            if not self._strategy.witnesses:
                self._budget.fall_short("unsupported", "The search stopped at a state that may be in the target.")
                return True
            if len(self.traces) < self._options.solutions and not self._add_trace(node, part, ending, shows):
                self._failures += 1
                if self._failures == _MOST_SPURIOUS:
                    return True
                continue
            node.closed |= part.zone.contains(node.zone)
            if not self._shown:
                return len(self.traces) == self._options.solutions
            self._add_to_region(part.zone.copy())
        return False

    def _search_in_batches(
        self, target: Target, ending: str, shows: Expr | None, keep: Expr, groups: list[list[SymmetricMachine]]
    ) -> None:
        """Hands the search over to batches.

        The batches only point to paths. Each is followed here, so that one search makes every counterexample.
        """
        from workbench.engine.search.batch.search import leads

        self.traces, self._budget.shortfall = [], None
        for path, is_exact in leads(self._space, self._budget, target, keep, groups, self._strategy.hull):
            found = len(self.traces)
            if self.is_done_along(path, target, ending, shows, keep, groups):
                return
            if is_exact and len(self.traces) == found and not self._budget.shortfall:
                self._budget.fall_short("unsupported", spurious().message)
            self.traces = list({trace.scenario: trace for trace in self.traces}.values())

    def is_done_along(
        self,
        path: list[Store],
        target: Target,
        ending: str,
        shows: Expr | None,
        keep: Expr,
        groups: list[list[SymmetricMachine]],
    ) -> bool:
        """Looks for the target among the zones of these discrete states, and says whether the search can stop."""
        while True:
            with suppress(BoundsGrewError):
                nodes = nodes_along(self._space, path, keep, Symmetry(self._space, groups))
                return self._is_done_among(nodes, target, ending, shows)

    def _is_done_among(self, nodes: list[ZoneNode], target: Target, ending: str, shows: Expr | None) -> bool:
        for node in nodes:
            if fault := self._space.fault(node.discrete, node.zone):
                self._budget.fall_short("unsupported", fault)
            if self._is_done_at(node, target, ending, shows):
                return len({trace.scenario for trace in self.traces}) == len(self.traces)
        return False

    def _add_folded_paths(self, target: Target, ending: str, shows: Expr | None, keep: Expr) -> None:
        """Looks for further paths to the target, without folding.

        Folding keeps one path to each state. The verdict stands, whatever becomes of this search for others.
        """
        shortfall = self._budget.shortfall
        budget = Budget(self._budget.seconds_left, _MOST_UNFOLDED)
        exploration = CoveringSearch(self._space, budget, replace(self._options, folding=False), keep)
        known = {
            tuple((move.fired, move.event) for move in trace.scenario.moves if move.kind == "fire")
            for trace in self.traces
        }
        with suppress(BoundsGrewError, WorkerError):
            for node in exploration.explore():
                for part in target.parts(node.discrete, node.zone)[:1]:
                    node.closed = True
                    steps = (step for step in lead_in(node)[1:] if step.outcome.command.kind in ("rule", "transition"))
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

    def _add_trace(self, node: ZoneNode, part: Part, ending: str, shows: Expr | None) -> bool:
        universe = self._space.domain.universe()
        try:
            if part.way:
                # The goal is the condition itself: the node's zone may hold points that only extrapolation added.
                goal = part.way.before(universe)
                if goal is None:
                    raise spurious()
                steps = [
                    *path_to(self._space, node, goal),
                    SymbolicStep(part.way, node.discrete, Invariant((), [], False, None)),
                ]
            else:
                steps = path_to(self._space, node, part.zone)
            trace, graph = self._evidence.trace(steps, universe if part.way else part.zone, ending, shows)
        except WorkerError as error:
            self._budget.fall_short(error.reason, error.message)
            return False
        self.graph = self.graph if self.traces else graph
        self.traces.append(trace)
        return True
