"""The zones that a search in batches has reached, and those of them that wait to be expanded."""

from abc import ABC, abstractmethod

import numpy as np

from workbench.engine.search.batch.arrays import Array, grown, marked, ranges, transposed
from workbench.engine.search.batch.clocks import ClockEncoding

_MOST_PAIRS = 1 << 18
_MOST_COMPARED = 1 << 12
_UNREACHED = -2  # In place of a parent. A first node has -1.
_NONE = np.empty(0, np.int64)


class PassedList(ABC):
    is_exact: bool

    def __init__(self, encoding: ClockEncoding) -> None:
        self.count = 0
        self.parents: Array = np.zeros(0, np.int32)
        self._lowest = -encoding.dbm.limit - 2  # Below each bound, and above each minus infinity of a signature.
        self._rows: Array = np.zeros((0, encoding.size**2), encoding.dbm.dtype)
        self._waiting: list[Array] = []

    @abstractmethod
    def add(self, zones: Array, signatures: Array, locations: Array, parents: Array, chosen: Array) -> Array:
        """Takes in the chosen columns, and returns for each a node that covers it."""

    @abstractmethod
    def take(self, nodes: Array) -> tuple[Array, Array]:
        """Of some waiting nodes, those that still have to be expanded, and a row with the zone of each."""

    @abstractmethod
    def location_of(self, nodes: Array) -> Array: ...

    @abstractmethod
    def covers(self, locations: int) -> Array:
        """For each node, the one that now stands for it."""

    def next_layer(self) -> Array:
        layer, self._waiting = np.concatenate([_NONE, *self._waiting]), []
        return layer


class HullList(PassedList):
    """One convex hull for each location, which is its node. That covers more than is reachable."""

    is_exact = False

    def __init__(self, encoding: ClockEncoding) -> None:
        super().__init__(encoding)
        self._is_waiting: Array = np.zeros(0, bool)
        self._writer: Array = np.zeros(0, np.int32)

    def add(self, zones: Array, signatures: Array, locations: Array, parents: Array, chosen: Array) -> Array:
        if (size := int(locations.max()) + 1) > len(self._rows):
            self._rows, self.parents = grown(self._rows, size), grown(self.parents, size, _UNREACHED)
            self._is_waiting, self._writer = grown(self._is_waiting, size), grown(self._writer, size)
        exceeds = (signatures > transposed(self._rows.take(locations, axis=0))).any(axis=0)
        exceeds |= self.parents.take(locations) == _UNREACHED
        pending = np.compress(exceeds.take(chosen), chosen)
        rows, nodes, origins = zones.T[pending], locations.take(pending), parents.take(pending)
        is_first = True
        while len(nodes):
            # Of the zones for one location, one is joined in each round.
            self._writer[nodes] = turns = np.arange(len(nodes))
            now = self._writer.take(nodes) == turns
            joined = np.compress(now, nodes)
            if is_first:
                self._enqueue(joined, np.compress(now, origins))
            self._rows[joined] = np.maximum(self._rows.take(joined, axis=0), np.compress(now, rows, axis=0))
            rows, nodes, is_first = np.compress(~now, rows, axis=0), np.compress(~now, nodes), False
        return locations.take(chosen)

    def take(self, nodes: Array) -> tuple[Array, Array]:
        self._is_waiting[nodes] = False
        return nodes, self._rows.take(nodes, axis=0)

    def location_of(self, nodes: Array) -> Array:
        return nodes

    def covers(self, locations: int) -> Array:
        return np.arange(locations, dtype=np.int32)

    def _enqueue(self, nodes: Array, parents: Array) -> None:
        fresh = np.flatnonzero(self.parents.take(nodes) == _UNREACHED)
        self.parents[nodes.take(fresh)] = parents.take(fresh)
        self._rows[nodes.take(fresh)] = self._lowest
        self.count += len(fresh)
        self._waiting.append(np.compress(~self._is_waiting.take(nodes), nodes))
        self._is_waiting[nodes] = True


class AntichainList(PassedList):
    """For each location, the zones that no other there simulates. Only those that wait keep their matrices."""

    is_exact = True

    def __init__(self, encoding: ClockEncoding) -> None:
        super().__init__(encoding)
        self._size = 0
        self._locations: Array = np.zeros(0, np.int32)
        self._covers: Array = np.zeros(0, np.int32)  # The node that has replaced each, or -1.
        self._summaries: Array = np.zeros(0, np.uint64)
        self._weights: Array = np.zeros(0, np.float64)
        self._spans: Array = np.zeros((0, 2), np.int64)  # Where the nodes of each location are in the pool.
        self._pool: Array = np.zeros(0, np.int32)
        self._pooled = 0
        self._arriving: list[Array] = []
        self._layer = (0, self._rows)  # The first node of the layer that is being expanded, and its zones.

    def add(self, zones: Array, signatures: Array, locations: Array, parents: Array, chosen: Array) -> Array:
        """Takes in the chosen columns, and returns for each a node that covers it.

        The candidates are written behind the nodes, so that they can be compared as nodes are.
        """
        if not len(chosen):
            return chosen
        first, location_of = self._size, locations.take(chosen)
        candidates = np.arange(first, first + len(chosen))
        self._write(np.maximum(signatures, self._lowest, out=signatures), chosen)
        self._spans = grown(self._spans, int(location_of.max()) + 1)
        spans = self._spans.take(location_of, axis=0)
        covers = self._covering(candidates, spans[:, 0], spans[:, 1], self._pool)
        left = np.flatnonzero(covers < 0)
        left = left.take(np.lexsort((-self._weights.take(first + left), location_of.take(left))))
        starts = _group_starts(location_of.take(left))
        covers[left] = self._covering(first + left, starts, np.arange(len(left)) - starts, first + left)
        fresh = np.compress(covers.take(left) < 0, left)
        covers[fresh] = first + fresh
        within = np.flatnonzero(covers >= first)
        while not np.array_equal(onward := covers.take(covers.take(within) - first), covers.take(within)):
            covers[within] = onward
        renumbered = np.zeros(len(chosen), np.int64)
        renumbered[fresh] = nodes = np.arange(first, first + len(fresh))
        covers[within] = renumbered.take(covers.take(within) - first)
        for column in (self._rows, self._summaries, self._weights):
            column[nodes] = column.take(first + fresh, axis=0)
        self._size += len(fresh)
        columns = chosen.take(fresh)
        self._locations[nodes], self.parents[nodes], self._covers[nodes] = (
            location_of.take(fresh),
            parents.take(columns),
            -1,
        )
        self._waiting.append(nodes)
        self._arriving.append(zones.T[columns])
        if len(nodes):
            self._replace_covered(nodes, location_of.take(fresh))
        return covers

    def next_layer(self) -> Array:
        layer = super().next_layer()
        self._layer = (self._size - len(layer), np.concatenate([self._rows[:0], *self._arriving]))
        self._arriving = []
        return np.compress(self._covers.take(layer) < 0, layer)

    def take(self, nodes: Array) -> tuple[Array, Array]:
        nodes = np.compress(self._covers.take(nodes) < 0, nodes)
        return nodes, self._layer[1].take(nodes - self._layer[0], axis=0)

    def location_of(self, nodes: Array) -> Array:
        return self._locations.take(nodes).astype(np.int64)

    def covers(self, locations: int) -> Array:
        onward = np.where(self._covers[: self._size] < 0, np.arange(self._size), self._covers[: self._size])
        while not np.array_equal(further := onward.take(onward), onward):
            onward = further
        return onward.astype(np.int32)

    def _write(self, signatures: Array, chosen: Array) -> None:
        """Stores the chosen signatures behind the nodes, with their weights and summaries.

        A node covers another only if its weight is no less, and its summary has all the other's bits.
        """
        start, end = self._size, self._size + len(chosen)
        self._rows, self._summaries, self._weights, self._locations, self.parents, self._covers = (
            grown(each, end)
            for each in (self._rows, self._summaries, self._weights, self._locations, self.parents, self._covers)
        )
        self._rows[start:end] = rows = signatures.T[chosen]
        self._weights[start:end] = signatures.sum(axis=0, dtype=np.int32 if rows.itemsize == 2 else np.float64)[chosen]
        bits = np.zeros((len(rows), -(-rows.shape[1] // 64) * 64), bool)
        np.greater(rows, 1, out=bits[:, : rows.shape[1]])
        words = np.packbits(bits).view(np.uint64).reshape(len(rows), -1)
        self._summaries[start:end] = np.bitwise_or.reduce(np.ascontiguousarray(words.T), axis=0)

    def _covering(self, nodes: Array, starts: Array, counts: Array, pool: Array) -> Array:
        """For each node, one from its range of the pool that covers it, or -1."""
        covers, ends, done = np.full(len(nodes), -1), np.cumsum(counts), 0
        while done < len(nodes):
            upto = max(int(np.searchsorted(ends, ends[done] - counts[done] + _MOST_PAIRS, "right")), done + 1)
            positions, owners = ranges(starts[done:upto], counts[done:upto])
            owners += done
            others, mine = pool.take(positions), nodes.take(owners)
            likely = np.flatnonzero(self._summaries.take(mine) & ~self._summaries.take(others) == 0)
            likely = np.compress(
                self._weights.take(mine.take(likely)) <= self._weights.take(others.take(likely)), likely
            )
            for at in range(0, len(likely), _MOST_COMPARED):
                pairs = likely[at : at + _MOST_COMPARED]
                smaller, larger = mine.take(pairs), others.take(pairs)
                holds = ~(self._rows.take(smaller, axis=0) > self._rows.take(larger, axis=0)).any(axis=1)
                covers[np.compress(holds, owners.take(pairs))] = np.compress(holds, larger)
            done = upto
        return covers

    def _replace_covered(self, nodes: Array, location_of: Array) -> None:
        """Gives the locations of the new nodes, which come in order of location, new spans without what they cover."""
        firsts = np.flatnonzero(_group_starts(location_of) == np.arange(len(location_of)))
        sizes, changed = np.diff(firsts, append=len(location_of)), location_of.take(firsts)
        positions, owners = ranges(*self._spans.take(changed, axis=0).T)
        old = self._pool.take(positions)
        self._covers[old] = covers = self._covering(old, firsts.take(owners), sizes.take(owners), nodes)
        stays = covers < 0
        self.count += len(nodes) - int((~stays).sum())
        groups = np.concatenate([np.compress(stays, owners), np.repeat(np.arange(len(firsts)), sizes)])
        members = np.concatenate([np.compress(stays, old), nodes]).take(np.argsort(groups, kind="stable"))
        counts = np.bincount(groups)
        if self._pooled + len(members) > len(self._pool):
            self._compact(len(members))
        self._spans[changed, 0], self._spans[changed, 1] = self._pooled + np.cumsum(counts) - counts, counts
        self._pool[self._pooled : self._pooled + len(members)] = members
        self._pooled += len(members)

    def _compact(self, room: int) -> None:
        counts = self._spans[:, 1]
        live = self._pool.take(ranges(self._spans[:, 0], counts)[0])
        self._spans[:, 0], self._pooled = np.cumsum(counts) - counts, len(live)
        self._pool = grown(live, 4 * (len(live) + room + len(counts)))


def _group_starts(keys: Array) -> Array:
    """For each of the sorted keys, the position of the first that equals it."""
    return np.maximum.accumulate(np.arange(len(keys)) * marked(len(keys), np.flatnonzero(np.diff(keys)) + 1))
