"""The breadth-first search with covering, for every way of storing nodes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Generic, TypeVar

from workbench.engine.search.budget import Budget

Chunk = TypeVar("Chunk")  # What is expanded in one go: a node, or an array of nodes.
Found = TypeVar("Found")  # What the caller is told.


class BreadthFirstSearch(ABC, Generic[Chunk, Found]):
    """Expands, layer by layer, each node that no other covers.

    A subclass stores the nodes, and supplies their successors and the covering relation.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def explore(self) -> Iterator[Found]:
        """Runs the search as far as the caller iterates. If it ends early, the budget says why."""
        budget = self._budget
        yield from self._begin()
        for depth in count():
            layer = self._next_layer()
            if layer is None:
                return
            for chunk in layer:
                if budget.is_spent():
                    return
                budget.depth = max(budget.depth, depth)
                yield from self._expand(chunk)

    @abstractmethod
    def _begin(self) -> Iterable[Found]:
        """Stores the first nodes."""

    @abstractmethod
    def _next_layer(self) -> Iterable[Chunk] | None:
        """The nodes stored since the last call, less those that are covered when their turn comes. None at the end."""

    @abstractmethod
    def _expand(self, chunk: Chunk) -> Iterable[Found]:
        """Stores those successors of the nodes that no stored node covers."""
