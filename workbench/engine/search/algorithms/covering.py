"""The nodes of a search that goes one state at a time, and their covering by inclusion."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from workbench.engine.network import Store
from workbench.engine.search.algorithms.breadth_first import BreadthFirstSearch
from workbench.engine.search.budget import Budget
from workbench.engine.search.reductions.symmetry import Symmetry
from workbench.engine.search.states import DiscreteState, SymbolicStep
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import Command
from workbench.model.expressions import TRUE, Expr
from workbench.model.project import SearchOptions

# Merging zones whose union is convex pays on some models and ruins others, so it must earn its attempts.
_MERGE_CREDIT = 40.0
_MERGE_REWARD = 16.0
_MERGE_ALLOWANCE = 0.15


class ZoneNode:
    """A node of the search: a discrete state with a zone.

    A merged node has no step of its own, and stands for its two `parts`.
    """

    __slots__ = ("closed", "depth", "discrete", "outside", "parent", "parts", "step", "zone")

    def __init__(self, step: SymbolicStep, zone: Zone, parent: "ZoneNode | None") -> None:
        self.step = step
        self.discrete = step.discrete
        self.zone = zone
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.closed = False  # It need not be expanded, or has been.
        self.outside: list[Zone] | None = None  # The settled zones that it has been compared with.
        self.parts: tuple[ZoneNode, ZoneNode] | None = None


class NodeSearch(BreadthFirstSearch[ZoneNode, ZoneNode]):
    """A breadth-first search that expands one node at a time."""

    def __init__(self, space: ZoneGraph, budget: Budget) -> None:
        super().__init__(budget)
        self.waiting: deque[ZoneNode] = deque()
        self._space = space

    def _next_layer(self) -> Iterator[ZoneNode] | None:
        return self._uncovered(len(self.waiting)) if self.waiting else None

    def _uncovered(self, count: int) -> Iterator[ZoneNode]:
        for _ in range(count):
            if not self._is_covered(node := self.waiting.popleft()):
                yield node

    def _is_covered(self, node: ZoneNode) -> bool:
        return node.closed

    def _is_faulty(self, node: ZoneNode) -> bool:
        """Whether the model cannot say what follows the node. The search is then incomplete."""
        if fault := self._space.fault(node.discrete, node.zone):
            self._budget.fall_short("unsupported", fault)
        return bool(fault)


class CoveringSearch(NodeSearch):
    """A search that gives each new node to the caller, who may close it. A zone is covered by any that includes it.

    States in which `keep` does not hold are dropped.
    """

    def __init__(
        self,
        space: ZoneGraph,
        budget: Budget,
        options: SearchOptions,
        keep: Expr = TRUE,
        merging: bool = True,
        symmetry: Symmetry | None = None,
    ) -> None:
        super().__init__(space, budget)
        self.settled: list[Zone] = []  # Nothing new can be learnt inside these. It is replaced, never changed.
        self.taken: set[Command] = set()
        self._options = options
        self._keep = keep
        self._symmetry = symmetry
        self._stored: dict[DiscreteState, list[ZoneNode]] = defaultdict(list)
        self._credit = _MERGE_CREDIT if merging and space.domain.merges else -float("inf")

    def _begin(self) -> Iterator[ZoneNode]:
        return self._arrive(None, self._space.beginnings())

    def _expand(self, node: ZoneNode) -> Iterator[ZoneNode]:
        node.closed = True
        self._is_faulty(node)
        return self._arrive(node, self._space.successors(node.discrete, node.zone))

    def _arrive(self, parent: ZoneNode | None, arrivals: Iterator[tuple[SymbolicStep, Zone]]) -> Iterator[ZoneNode]:
        budget, limit = self._budget, self._options.depth
        for step, zone in arrivals if self._keep == TRUE else kept(self._space, self._keep, arrivals):
            self.taken.add(step.outcome.command)
            if self._is_new(step.discrete, zone):
                node = ZoneNode(step, zone, parent)
                if limit is not None and node.depth > limit:
                    budget.fall_short("limit", f"The search was cut at depth {limit}.")
                    continue
                node.outside = self.settled
                budget.states += 1
                budget.depth = max(budget.depth, node.depth)
                yield node
                self.waiting.append(self._store(node))

    def _is_covered(self, node: ZoneNode) -> bool:
        return node.closed or (node.outside is not self.settled and self._is_settled(node.zone))

    def _is_settled(self, zone: Zone) -> bool:
        return any(part.contains(zone) for part in reversed(self.settled)) if self.settled else False

    def _is_new(self, discrete: DiscreteState, zone: Zone) -> bool:
        for other in reversed(self._stored[discrete]):
            if other.zone.contains(zone):
                return False
        return not self._is_settled(zone) and (self._symmetry is None or self._symmetry.is_new(discrete, zone))

    def _store(self, node: ZoneNode) -> ZoneNode:
        if not self._options.folding:
            return node
        others = self._stored[node.discrete]
        self._credit += _MERGE_ALLOWANCE
        if others:
            node = self._merged(node, others)
            remaining = []
            for other in others:
                if node.zone.contains(other.zone):
                    other.closed = True
                else:
                    remaining.append(other)
            others[:] = remaining
        others.append(node)
        return node

    def _merged(self, node: ZoneNode, others: list[ZoneNode]) -> ZoneNode:
        for other in reversed(others):
            if self._credit < 1 or node.closed:
                break
            if other.closed or other.step.invariant is not node.step.invariant or node.zone.contains(other.zone):
                continue
            self._credit -= 1
            if union := node.zone.merged_with(other.zone):
                self._credit += _MERGE_REWARD
                parts, node = (other, node), ZoneNode(node.step, union, node.parent)
                node.parts = parts
        return node


def nodes_along(space: ZoneGraph, path: Sequence[Store], keep: Expr, symmetry: Symmetry) -> list[ZoneNode]:
    """The nodes at the end of the runs that go through exactly these discrete states, or symmetric ones."""
    nodes: list[ZoneNode] = []
    arriving: list[tuple[ZoneNode | None, Iterator[tuple[SymbolicStep, Zone]]]] = [(None, space.beginnings())]
    for store in path:
        symmetry.forget()
        nodes, orbit = [], symmetry.orbit(space.state(store))
        for parent, arrivals in arriving:
            onward = kept(space, keep, (each for each in arrivals if symmetry.orbit(each[0].discrete) == orbit))
            nodes += [ZoneNode(step, zone, parent) for step, zone in onward if symmetry.is_new(step.discrete, zone)]
        arriving = [(node, space.successors(node.discrete, node.zone)) for node in nodes]
    return nodes


def kept(
    space: ZoneGraph, keep: Expr, arrivals: Iterator[tuple[SymbolicStep, Zone]]
) -> Iterator[tuple[SymbolicStep, Zone]]:
    for step, zone in arrivals:
        for way in space.test(keep, step.discrete):
            if (piece := zone.within(way.limits)) is not None:
                invariant = step.invariant._replace(
                    rows=step.invariant.rows + way.rows, limits=step.invariant.limits + way.limits
                )
                yield (step._replace(invariant=invariant) if way.rows else step), piece
