"""Breadth-first exploration in batches, without clocks and with them."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.network import Store
from workbench.engine.search.algorithms.breadth_first import BreadthFirstSearch
from workbench.engine.search.batch.arrays import Array, distinct, marked
from workbench.engine.search.batch.edge_guards import EdgeGuards
from workbench.engine.search.batch.locations import KEPT, UNSETTLED, VALID, Locations
from workbench.engine.search.batch.pipeline import pipelined
from workbench.engine.search.batch.symmetry import BatchSymmetry
from workbench.engine.search.batch.transitions import BatchTransitions, Steps
from workbench.engine.search.budget import Budget
from workbench.engine.zones.zone import Zone

_CHUNK = 1 << 15
_AT_LEAST_ONE = -1  # The bound 0 - x <= -1.


class ExpandedBatch(NamedTuple):
    """Some nodes and their edges. An edge's source is a position in `nodes`."""

    nodes: Array
    locations: Array
    sources: Array
    labels: Array
    targets: "Array | None" = None  # Nodes, if edges were asked for. Then no edge breaks an invariant.
    total: "Array | None" = None  # Whether every point of the source can take the edge, now or after a delay.
    lasting: "Array | None" = None  # Whether nothing but too small a clock can keep the edge from being taken.
    guards: EdgeGuards | None = None
    # A clock that the edge sets and that may be made to wait for one unit of time first, or 0. See `slowed`.
    pacers: "Array | None" = None

    def having(self, edges: Array) -> Array:
        """Which nodes have one of the marked edges."""
        return marked(len(self.nodes), np.compress(edges, self.sources))

    def slowed(self, edges: Array) -> "ExpandedBatch":
        """The same, but each marked edge waits until its pacer is at least 1. Taken for ever, it lets time diverge."""
        assert self.guards and self.pacers is not None and self.total is not None
        lower, chosen = self.guards.lower.copy(), np.flatnonzero(edges)
        chosen = np.compress(lower[self.pacers.take(chosen), chosen] > _AT_LEAST_ONE, chosen)
        lower[self.pacers.take(chosen), chosen] = _AT_LEAST_ONE
        return self._replace(total=self.total & ~marked(len(edges), chosen), guards=self.guards._replace(lower=lower))

    def covered(self, edges: Array, nodes: Array) -> Array:
        """Which of the marked nodes surely can take one of the marked edges from every point, now or after a delay."""
        covered: Array = nodes & self.having(edges & self.total)
        if self.guards and (doubtful := nodes & ~covered).any():
            covered |= self.guards.cover(doubtful, edges)
        return covered


class BatchExploration(BreadthFirstSearch[Any, ExpandedBatch]):
    """The base class of breadth-first explorations in batches.

    With `with_edges`, each expansion says where its edges lead. It always does if it has an unsettled node.
    """

    is_exact = True  # Each node is reached by the path that leads to it.

    def __init__(
        self,
        transitions: BatchTransitions,
        locations: Locations,
        symmetry: BatchSymmetry,
        budget: Budget,
        with_edges: bool,
    ) -> None:
        super().__init__(budget)
        self.transitions = transitions
        self.locations = locations
        self._symmetry = symmetry
        self._with_edges = with_edges

    def path(self, node: int) -> list[Store]:
        """The discrete states from a first one to the node."""
        return [self.locations.store(each) for each in self.location_of(np.array(self.ancestors(node)[::-1])).tolist()]

    @abstractmethod
    def ancestors(self, node: int) -> list[int]:
        """The nodes from this one back to a first one."""

    @abstractmethod
    def covers(self) -> Array:
        """For each node, the one that now stands for it."""

    @abstractmethod
    def location_of(self, nodes: Array) -> Array: ...

    @abstractmethod
    def zone(self, position: int, expansion: ExpandedBatch | None = None) -> Zone:
        """The zone of a node of an expansion with edges, by default of the last."""

    def _first_states(self) -> Array:
        packing = self.transitions.packing
        stores = [store for _, store, _ in self.transitions.graph.first_steps()]
        return packing.words([packing.placed(tuple(enumerate(store)))[1] for store in stores])

    def _steps(self, locations: Array) -> tuple[list[Steps], Array, Array]:
        """All the steps from the locations, their targets side by side in standard order, and the ranks before that."""
        packing = self.transitions.packing
        steps = list(self.transitions.steps(self.locations.batch(locations)))
        targets = [packing.padded(each.targets) for each in steps]
        states, ranks = self._symmetry.sorted(np.concatenate(targets, axis=1) if steps else packing.words([]))
        return steps, packing.padded(states), ranks


def sources_and_labels(steps: list[Steps]) -> tuple[Array, Array]:
    sources = np.concatenate([np.empty(0, np.int64), *(each.rows for each in steps)])
    return sources, np.repeat(np.array([each.label for each in steps], np.int32), [len(each.rows) for each in steps])


class _Numbered(NamedTuple):
    """The steps from some nodes, once their targets are in the set of states."""

    nodes: Array
    steps: list[Steps]
    targets: "Array | None"  # The number of each step's target. Without them, only the steps that are tests are kept.
    born: range  # The numbers of the new states.


class UntimedExploration(BatchExploration):
    """Explores a system without clocks.

    A node is a location. No parents are kept: a path is found again by expanding one chunk for each step.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._births: list[int] = []  # The first node that each chunk found.
        self._chunks: list[tuple[int, int]] = []
        self._layer_end = 0

    def ancestors(self, node: int) -> list[int]:
        path = [node]
        while chunk := bisect_right(self._births, path[-1]):
            nodes = self._open(*self._chunks[chunk - 1])
            steps, targets, _ = self._steps(nodes)
            wanted = self.transitions.packing.padded(self.locations.states.words[:, path[-1], None])
            path.append(int(nodes[sources_and_labels(steps)[0][(targets == wanted).all(axis=0).argmax()]]))
        return path

    def covers(self) -> Array:
        return np.arange(self.locations.states.count, dtype=np.int32)

    def location_of(self, nodes: Array) -> Array:
        return nodes

    def zone(self, position: int, expansion: ExpandedBatch | None = None) -> Zone:
        return self.transitions.graph.domain.universe()

    def _open(self, start: int, end: int) -> Array:
        return start + np.flatnonzero(self.locations.flags[start:end] & (VALID | KEPT) == VALID | KEPT)

    def _begin(self) -> Iterable[ExpandedBatch]:
        self.locations.add(self._first_states())
        return ()

    def _next_layer(self) -> Iterator[_Numbered] | None:
        start, end = self._layer_end, self.locations.states.count
        self._layer_end = end
        opened = (self._open(at, min(at + _CHUNK, end)) for at in range(start, end, _CHUNK))
        chunks = [nodes for nodes in opened if len(nodes)]
        # Splitting a location adds to the set of states, which the other thread may be doing too.
        overlaps = not self.locations.may_split
        return pipelined(chunks, self._prepare, overlaps) if start < end else None

    def _prepare(self, nodes: Array) -> Callable[[], _Numbered]:
        """Takes every step from the nodes. The task that it returns numbers the targets, and touches only their set."""
        steps, targets, _ = self._steps(nodes)
        states = self.locations.states
        with_edges = self._with_edges or (self.locations.flags.take(nodes) & UNSETTLED).any()
        if not with_edges:
            steps = [each for each in steps if self.transitions.labels.items[each.label].command.kind == "test"]

        def number() -> _Numbered:
            first = states.count
            # Sorting out the repeats first is faster than looking each one up.
            numbers = states.add(targets if with_edges or len(targets) > 1 else distinct(targets[0])[None])
            return _Numbered(nodes, steps, numbers if with_edges else None, range(first, states.count))

        return number

    def _expand(self, chunk: _Numbered) -> Iterable[ExpandedBatch]:
        nodes, steps, numbers, born = chunk
        self._births.append(born.start)
        self._chunks.append((int(nodes[0]), int(nodes[-1]) + 1))
        self._budget.states += len(nodes)
        self.locations.describe(born)
        sources, labels = sources_and_labels(steps)
        if numbers is None:
            return [ExpandedBatch(nodes, nodes, sources, labels)]
        targets, kept = self.locations.valid(numbers)
        return [ExpandedBatch(nodes, nodes, sources.take(kept), labels.take(kept), targets, np.ones(len(kept), bool))]
