"""Fixpoints and shortest routes in a large graph that is held as arrays of edges."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from workbench.engine.search.batch.arrays import Array, ranges

_BLOCK = 2048


class Digraph:
    """A directed graph as arrays.

    The edges come in order of source. `numbers` says what the caller calls each of them.
    """

    def __init__(self, size: int, sources: Array, targets: Array, numbers: Array, pause: Callable[[], None]) -> None:
        self.size = size
        self.sources = sources
        self.targets = targets
        self.numbers = numbers
        self.degrees = np.bincount(sources, minlength=size)
        self._pause = pause
        self._starts = np.cumsum(self.degrees) - self.degrees

    def only(self, edges: Array) -> "Digraph":
        if edges.all():
            return self
        kept = (np.compress(edges, each) for each in (self.sources, self.targets, self.numbers))
        return Digraph(self.size, next(kept), next(kept), next(kept), self._pause)

    def spread(self, values: Array, every: "Array | None" = None) -> Array:
        """Gives each node the bits of any successor or, for the nodes marked in `every`, the truth of all of them.

        Blocks of nodes are swept from the last, since most edges of a breadth-first numbering lead to later nodes.
        """
        values, nodes = values.copy(), np.flatnonzero(self.degrees)
        combine = np.bitwise_or if every is None else np.bitwise_and
        cuts = [*range(0, len(nodes), _BLOCK), len(nodes)]
        changed = True
        while changed:
            changed = False
            self._pause()
            for start, end in reversed(list(pairwise(cuts))):
                block = nodes[start:end]
                starts = self._starts.take(block)
                targets = self.targets[starts[0] : starts[-1] + self.degrees[block[-1]]]
                while True:
                    gained, old = combine.reduceat(values.take(targets), starts - starts[0]), values.take(block)
                    new = old | (gained if every is None else gained & every.take(block))
                    if np.array_equal(new, old):
                        break
                    values[block], changed = new, True
        return values

    def route(self, start: int, wanted: Array) -> list[int]:
        """The edges of a shortest way from the start through one of the marked edges, or none."""
        came, layer = np.full(self.size, -1), np.array([start])
        while len(layer):
            edges = ranges(self._starts.take(layer), self.degrees.take(layer))[0]
            if len(last := np.compress(wanted.take(edges), edges)):
                route = [int(last[0])]
                while (node := self.sources[route[-1]]) != start:
                    route.append(int(came[node]))
                return route[::-1]
            edges = np.compress(came.take(self.targets.take(edges)) < 0, edges)
            came[self.targets.take(edges)] = edges
            layer = np.unique(self.targets.take(edges))
        return []

    def near(self, start: int, most: int) -> list[int]:
        """The nodes that the start leads to, the nearest first."""
        found = {start: None}
        for node in (queue := [start]):
            first = self._starts[node]
            fresh = set(self.targets[first : first + self.degrees[node]].tolist()) - found.keys()
            if len(found) >= most:
                break
            found.update(dict.fromkeys(fresh))
            queue += sorted(fresh)
        return list(found)
