"""A part of the explored graph, kept for questions that look further than one step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.search.batch.arrays import Array
from workbench.engine.search.batch.digraph import Digraph
from workbench.engine.search.batch.exploration import BatchExploration, ExpandedBatch
from workbench.engine.search.budget import Budget
from workbench.ir.commands import unsupported


class Recorded(NamedTuple):
    expansion: ExpandedBatch
    members: Array  # Which of its nodes belong to the part.
    owed: Array  # Which of its edges a fair run cannot put off for ever.


def recorded(expansion: ExpandedBatch, members: Array, owed: "Array | None" = None) -> Recorded:
    """Keeps the part of an expansion that later questions need.

    It takes less memory than the expansion: without clocks, the edges of other nodes are left out.
    """
    owed = np.zeros(len(expansion.labels), bool) if owed is None else owed
    assert expansion.targets is not None and expansion.total is not None
    edges = [expansion.sources.astype(np.uint16), expansion.labels, expansion.targets.astype(np.int32), expansion.total]
    if expansion.guards is None:
        kept = members.take(expansion.sources)
        edges, owed = [np.compress(kept, each) for each in edges], np.compress(kept, owed)
    sources, labels, targets, total = edges
    return Recorded(expansion._replace(sources=sources, labels=labels, targets=targets, total=total), members, owed)


class RecordedGraph:
    """The members and their edges, each node as it was last expanded. `labels` and the like go by `graph.numbers`."""

    def __init__(self, exploration: BatchExploration, records: list[Recorded], budget: Budget) -> None:
        self.exploration = exploration
        self.records = records
        self.covers = exploration.covers()
        self._budget = budget
        size = len(self.covers)
        self._last = np.full(size, -1, np.int32)
        for position, (expansion, members, _) in enumerate(records):
            self._last[np.compress(members, expansion.nodes)] = position
        self._last[self.covers != np.arange(size)] = -1
        self.members = self._last >= 0
        columns: list[list[Array]] = [[] for _ in range(5)]
        for position, (expansion, _, owed) in enumerate(records):
            assert expansion.targets is not None and expansion.total is not None
            sources = expansion.nodes.astype(np.int32).take(expansion.sources)
            edges = (sources, self.covers.take(expansion.targets), expansion.labels, expansion.total, owed)
            chosen = np.flatnonzero(self._last.take(sources) == position)
            chosen = chosen.take(np.argsort(expansion.sources.take(chosen).astype(np.uint16), kind="stable"))
            for column, values in zip(columns, edges, strict=True):
                column.append(values.take(chosen))
        sources, targets, self.labels, self.total, self.owed = (np.concatenate(columns.pop(0)) for _ in range(5))
        numbers = np.arange(len(sources), dtype=np.int32)
        if (sources[1:] < sources[:-1]).any():
            numbers = np.argsort(sources, kind="stable").astype(np.int32)
            sources, targets = sources.take(numbers), targets.take(numbers)
        self.graph = Digraph(size, sources, targets, numbers, self._pause)

    def current(self, position: int) -> Array:
        """Which nodes of a record are members that it has the last expansion of."""
        return self._last.take(self.records[position].expansion.nodes) == position  # type: ignore[no-any-return]

    def attracted(self, goal: Array, may_use: Callable[[Array], Array], hopeful: "Array | None" = None) -> Array:
        """The nodes from each point of which such labels lead to the goal, or over a slowed edge to a hopeful node."""
        sure, found = self.graph.only((may_use(self.labels) & self.total).take(self.graph.numbers)), goal
        while True:
            found = sure.spread(found)
            known = found.sum()
            for position, (expansion, _, _) in enumerate(self.records):
                if expansion.guards and (doubtful := self.current(position) & ~found.take(expansion.nodes)).any():
                    assert expansion.targets is not None
                    targets = self.covers.take(expansion.targets)
                    ways = found.take(targets)
                    if hopeful is not None and expansion.pacers is not None:
                        slow = (expansion.pacers > 0) & hopeful.take(targets) & ~ways
                        expansion, ways = expansion.slowed(slow), ways | slow
                    covered = expansion.covered(ways & may_use(expansion.labels), doubtful)
                    found[np.compress(covered, expansion.nodes)] = True
            if found.sum() == known:
                return found

    def _pause(self) -> None:
        if self._budget.is_spent():
            raise unsupported("The graph of states is too large to be worked through.")
