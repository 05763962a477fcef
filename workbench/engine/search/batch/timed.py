"""Exploration in batches of a system with clocks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from workbench.engine.search.batch.arrays import Array, grown, ranges, transposed
from workbench.engine.search.batch.clocks import ClockEncoding
from workbench.engine.search.batch.edge_guards import EdgeGuards
from workbench.engine.search.batch.exploration import BatchExploration, ExpandedBatch, sources_and_labels
from workbench.engine.search.batch.locations import KEPT, MAY_DELAY, UNSETTLED
from workbench.engine.search.batch.passed import PassedList
from workbench.engine.zones.dbm import AT_MOST_ZERO
from workbench.engine.zones.dbm_batch import added
from workbench.engine.zones.zone import Zone

_ENTRIES = 100_000  # Of all the matrices of a chunk of nodes. Their successors should stay in the processor's cache.
_FEWEST = 64
_MOST_UNLINKED = 1 << 14


class TimedExploration(BatchExploration):
    """Explores a system with clocks.

    The edges of a location are worked out once. All the edges of a chunk of nodes are then taken together.
    """

    def __init__(self, encoding: ClockEncoding, passed: PassedList, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.is_exact = passed.is_exact
        self.passed = passed
        self.effects: Array = np.zeros((0, 4, encoding.size), encoding.dbm.dtype)  # By label.
        self._encoding = encoding
        self._spans: Array = np.zeros((0, 2), np.int64)  # The first edge of each location, and how many, or -1.
        self._edges: Array = np.zeros((0, 2 + self._symmetry.seats), np.int32)  # Target, label and ranks.
        self._edge_count = 0
        self._demands: tuple[Array, ...] = ()
        self._zones: Array = np.zeros(0)

    def ancestors(self, node: int) -> list[int]:
        path = [node]
        while (parent := int(self.passed.parents[path[-1]])) >= 0:
            path.append(parent)
        return path

    def covers(self) -> Array:
        return self.passed.covers(self.locations.states.count)

    def location_of(self, nodes: Array) -> Array:
        return self.passed.location_of(nodes)

    def zone(self, position: int, expansion: ExpandedBatch | None = None) -> Zone:
        zones = expansion.guards.zones if expansion and expansion.guards else self._zones
        return self._encoding.zone(zones[position].reshape(self._encoding.size, -1))

    def _next_layer(self) -> Iterator[Array] | None:
        layer = self.passed.next_layer()
        return self._uncovered(layer) if len(layer) else None

    def _uncovered(self, layer: Array) -> Iterator[Array]:
        """Chunks of the nodes that still have to be expanded. The zones of each are in `_zones`."""
        size = max(_ENTRIES // self._encoding.size**2, _FEWEST)
        layer = np.compress(self.locations.flags.take(self.location_of(layer)) & KEPT > 0, layer)
        for start in range(0, len(layer), _MOST_UNLINKED):
            part = layer[start : start + _MOST_UNLINKED]
            self._link(self.location_of(part))
            for at in range(0, len(part), size):
                nodes, self._zones = self.passed.take(part[at : at + size])
                if len(nodes):
                    yield nodes

    def _expand(self, nodes: Array) -> Iterator[ExpandedBatch]:
        yield self._expanded(nodes)
        self._budget.states = self.passed.count

    def _begin(self) -> Iterable[ExpandedBatch]:
        graph, encoding = self.transitions.graph, self._encoding
        first = [encoding.matrix(zone).ravel() for _, _, zone in graph.first_steps()]
        targets, origins = self.locations.of(self._first_states())
        if len(targets):
            effect = np.concatenate([encoding.guard(()), np.zeros((2, encoding.size), encoding.dbm.dtype)])
            effects = np.repeat(effect[None], len(targets), axis=0)
            zones, vectors = self._matrices(np.array(first).take(origins, axis=0)), self._vectors(targets, None)
            effect, target = self._stacked(effects), self._stacked(vectors)
            self._arrive(zones, effect, target, self._guard(effect, target), targets, np.full(len(targets), -1), None)
        return ()

    def _link(self, locations: Array) -> None:
        """Works out the edges of those that have none yet."""
        self._spans = grown(self._spans, self.locations.states.count, -1)
        if not len(fresh := np.compress(self._spans[:, 1].take(locations) < 0, locations)):
            return
        fresh = fresh if not self.is_exact else np.unique(fresh)
        steps, states, ranks = self._steps(fresh)
        sources, labels = sources_and_labels(steps)
        targets, kept = self.locations.of(states)
        order = np.argsort(sources.take(kept).astype(np.uint16), kind="stable")
        targets, kept = targets.take(order), kept.take(order)
        sources, labels = sources.take(kept), labels.take(kept)
        ranks = ranks.take(kept, axis=0)
        self._check_bounds(fresh.take(sources), labels, self._vectors(targets, ranks))
        counts = np.bincount(sources, minlength=len(fresh))
        first, self._edge_count = self._edge_count, self._edge_count + len(targets)
        self._spans[fresh, 0], self._spans[fresh, 1] = first + np.cumsum(counts) - counts, counts
        self._edges = grown(self._edges, self._edge_count)
        edges = self._edges[first : self._edge_count]
        edges[:, 0], edges[:, 1], edges[:, 2:] = targets, labels, ranks

    def _check_bounds(self, sources: Array, labels: Array, targets: Array) -> None:
        encoding, vectors = self._encoding, self.locations.vectors
        if unseen := self.transitions.labels.items[len(self.effects) :]:
            self.effects = np.concatenate([self.effects, [encoding.effect(each.outcome) for each in unseen]])
            # What a step asks of its source's bounds at the least, and at the most, where it sets the clock.
            least = encoding.bounds_of(self.effects[:, :2])
            most = np.where(self.effects[:, 2:3], least, encoding.dbm.infinity)
            self._demands = least, most
        if len(labels):
            least, most = (each.take(labels, axis=0) for each in self._demands)
            needed = np.minimum(np.maximum(least, targets[:, 2:], out=least), most, out=least)
            encoding.require(needed, vectors.take(sources, axis=0)[:, 2:])

    def _vectors(self, targets: Array, ranks: "Array | None") -> Array:
        """The vectors of the targets, with each clock where it is in the source."""
        vectors = self.locations.vectors.take(targets, axis=0)
        if ranks is None or not self._encoding.moving:
            return vectors
        return np.take_along_axis(vectors, np.argsort(self._symmetry.order(ranks), axis=1)[:, None], axis=2)

    def _expanded(self, nodes: Array) -> ExpandedBatch:
        locations, dbm = self.location_of(nodes), self._encoding.dbm
        numbers, sources = ranges(*self._spans.take(locations, axis=0).T)
        edges = self._edges.take(numbers, axis=0)
        targets, labels, ranks = edges[:, 0].astype(np.int64), edges[:, 1], edges[:, 2:]
        if not len(edges):
            return ExpandedBatch(nodes, locations, sources, labels, targets, np.zeros(0, bool))
        zones = self._matrices(self._zones.take(sources, axis=0))
        effect, target = self._stacked(self.effects.take(labels, axis=0)), self._stacked(self._vectors(targets, ranks))
        upper, lower, _ = guard = self._guard(effect, target)
        flags = self.locations.flags.take(locations)
        if not (self._with_edges or (flags & UNSETTLED).any()):
            taken, _ = self._arrive(zones, effect, target, guard, targets, nodes.take(sources), ranks)
            return ExpandedBatch(nodes, locations, sources.take(taken), labels.take(taken))
        limits = self._stacked(self.locations.vectors.take(locations, axis=0)[:, :1].take(sources, axis=0))[0]
        lasting = ((upper >= limits) & (lower == effect[1])).all(axis=0)
        upper, passes = np.minimum(upper, limits), flags.take(sources) & MAY_DELAY > 0
        total = (zones <= dbm.past(upper, lower, passes)).all(axis=(0, 1))
        is_dead = np.maximum(target[2], target[3]) == -dbm.infinity
        # The abstraction keeps a clock's value up to its bounds, so a pacer is one that a guard or invariant reads.
        fitness = ((effect[2] < 0) | is_dead) * (np.int8(2) * (effect[1] < 0) + (limits < dbm.infinity))
        fitness[0] = 0
        pacers = fitness.argmax(axis=0).astype(np.int16)
        taken, reached = self._arrive(zones, effect, target, guard, targets, nodes.take(sources), ranks)
        sources, labels, total, lasting, passes = (
            each.take(taken) for each in (sources, labels, total, lasting, passes)
        )
        guards = EdgeGuards(dbm, self._zones, sources, upper.take(taken, axis=1), lower.take(taken, axis=1), passes)
        return ExpandedBatch(nodes, locations, sources, labels, reached, total, lasting, guards, pacers.take(taken))

    def _arrive(
        self,
        zones: Array,
        effect: Array,
        target: Array,
        guard: tuple[Array, Array, Array],
        targets: Array,
        parents: Array,
        ranks: "Array | None",
    ) -> tuple[Array, Array]:
        """Takes each zone through an effect into a target. Returns which of them get there, and into which nodes."""
        dbm, size = self._encoding.dbm, self._encoding.size
        upper, lower, admitted = guard
        filled = dbm.constrain(zones, upper, lower) & admitted
        # Setting a dead clock, too, keeps its bounds from drifting.
        dead = (np.maximum(target[2], target[3]) == -dbm.infinity).astype(dbm.dtype)
        dbm.reset(zones, effect[2] | -dead, effect[3] if effect[3].any() else None)
        dbm.delay(zones, self.locations.flags.take(targets) & MAY_DELAY > 0, target[0], filled)
        if ranks is not None and self._encoding.moving:
            order = self._symmetry.order(ranks, (zones <= AT_MOST_ZERO).sum(axis=0).T).T
            zones = zones[order[:, None], order[None], np.arange(len(targets))]
            target = self._stacked(self._vectors(targets, None))
        signatures, taken = dbm.signatures(zones, target[2], target[3]), np.flatnonzero(filled)
        return taken, self.passed.add(
            zones.reshape(size**2, -1), signatures.reshape(size**2, -1), targets, parents, taken
        )

    def _guard(self, effect: Array, target: Array) -> tuple[Array, Array, Array]:
        """The bounds that a step and its target's invariant put on the source, and whether the values set meet it."""
        guard, clocks, values, infinity = effect[:2], effect[2], effect[3], self._encoding.dbm.infinity
        limits = np.minimum(guard, np.maximum(target[:2], clocks & 2 * infinity | ~clocks & -infinity))
        slack = np.minimum(added(target[0], AT_MOST_ZERO - values), added(target[1], AT_MOST_ZERO + values))
        return limits[0], limits[1], ~((slack < AT_MOST_ZERO) & (clocks < 0)).any(axis=0)

    def _matrices(self, zones: Array) -> Array:
        return self._stacked(zones.reshape(len(zones), self._encoding.size, -1))

    def _stacked(self, array: Array) -> Array:
        """The array with its first axis last.

        Memory follows only if that axis is the longer, and so the better inner loop.
        """
        return transposed(array) if len(array) > self._encoding.size else array.transpose(1, 2, 0)
