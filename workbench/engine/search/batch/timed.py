"""Exploration in batches of a system with clocks."""

from collections.abc import Iterator

import numpy as np

from workbench.engine.network import Store
from workbench.engine.search.batch.arrays import Array, grown, ranges
from workbench.engine.search.batch.clocks import ClockEncoding
from workbench.engine.search.batch.exploration import BatchExploration, Expansion, sources_and_labels
from workbench.engine.search.batch.locations import CALM, KEPT, UNSETTLED, Locations
from workbench.engine.search.batch.passed import PassedList
from workbench.engine.search.batch.transitions import BatchTransitions
from workbench.engine.search.budget import Budget
from workbench.engine.zones.dbm import AT_MOST_ZERO
from workbench.engine.zones.dbm_batch import added
from workbench.engine.zones.zone import Zone

_ENTRIES = 50_000  # Of all the matrices of a chunk of nodes. Their successors should stay in the processor's cache.
_FEWEST = 64
_MOST_UNLINKED = 1 << 14


class TimedExploration(BatchExploration):
    """The edges of a location are worked out once. All the edges of a chunk of nodes are then taken together."""

    def __init__(
        self,
        transitions: BatchTransitions,
        locations: Locations,
        budget: Budget,
        with_edges: bool,
        encoding: ClockEncoding,
        passed: PassedList,
    ) -> None:
        super().__init__(transitions, locations, budget, with_edges)
        self.is_exact = passed.is_exact
        self.passed = passed
        self.effects: Array = np.zeros((0, 4, encoding.size), encoding.dbm.dtype)  # By label.
        self._encoding = encoding
        self._spans: Array = np.zeros((0, 2), np.int64)  # The first edge of each location, and how many, or -1.
        self._edges: Array = np.zeros((0, 2), np.int32)  # Target and label.
        self._edge_count = 0
        self._demands: tuple[Array, ...] = ()
        self._zones: Array = np.zeros(0)

    def expansions(self) -> Iterator[Expansion]:
        passed, budget = self.passed, self._budget
        chunk = max(_ENTRIES // self._encoding.size**2, _FEWEST)
        self._begin()
        while len(layer := passed.next_layer()):
            layer = np.compress(self.locations.flags.take(self.location_of(layer)) & KEPT > 0, layer)
            for start in range(0, len(layer), _MOST_UNLINKED):
                part = layer[start : start + _MOST_UNLINKED]
                self._link(self.location_of(part))
                for at in range(0, len(part), chunk):
                    if budget.is_spent():
                        return
                    nodes, self._zones = passed.take(part[at : at + chunk])
                    if len(nodes):
                        yield self._expand(nodes)
                    budget.states = passed.count
            budget.depth += 1
        budget.depth = max(budget.depth - 1, 0)

    def path(self, node: int) -> list[Store]:
        path = [node]
        while (parent := int(self.passed.parents[path[-1]])) >= 0:
            path.append(parent)
        return [self.locations.store(each) for each in self.location_of(np.array(path[::-1])).tolist()]

    def location_of(self, nodes: Array) -> Array:
        return self.passed.location_of(nodes)

    def zone(self, position: int) -> Zone:
        return self._encoding.zone(self._zones[position].reshape(self._encoding.size, -1))

    def _begin(self) -> None:
        graph, encoding = self.transitions.graph, self._encoding
        first = [encoding.matrix(zone).ravel() for _, _, zone in graph.first_steps()]
        targets, origins = self.locations.of(self._first_states())
        if len(targets):
            effect = np.concatenate([encoding.guard(()), np.zeros((2, encoding.size), encoding.dbm.dtype)])
            effects = np.repeat(effect[None], len(targets), axis=0)
            self._arrive(np.array(first).take(origins, axis=0), effects, targets, np.full(len(targets), -1))

    def _link(self, locations: Array) -> None:
        """Works out the edges of those that have none yet."""
        self._spans = grown(self._spans, self.locations.states.count, -1)
        if not len(fresh := np.compress(self._spans[:, 1].take(locations) < 0, locations)):
            return
        fresh = fresh if not self.is_exact else np.unique(fresh)
        steps, states = self._steps(fresh)
        sources, labels = sources_and_labels(steps)
        targets, kept = self.locations.of(states)
        order = np.argsort(sources.take(kept).astype(np.uint16), kind="stable")
        targets, kept = targets.take(order), kept.take(order)
        sources, labels = sources.take(kept), labels.take(kept)
        self._check_bounds(fresh.take(sources), labels, targets)
        counts = np.bincount(sources, minlength=len(fresh))
        first, self._edge_count = self._edge_count, self._edge_count + len(targets)
        self._spans[fresh, 0], self._spans[fresh, 1] = first + np.cumsum(counts) - counts, counts
        self._edges = grown(self._edges, self._edge_count)
        self._edges[first : self._edge_count, 0], self._edges[first : self._edge_count, 1] = targets, labels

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
            needed = np.clip(vectors.take(targets, axis=0)[:, 2:], least, most)
            encoding.require(needed, vectors.take(sources, axis=0)[:, 2:])

    def _expand(self, nodes: Array) -> Expansion:
        locations, zones = self.location_of(nodes), self._zones
        edges, sources = ranges(*self._spans.take(locations, axis=0).T)
        targets, labels = self._edges.take(edges, axis=0).T
        flags = self.locations.flags.take(locations)
        wanted = self._with_edges or bool((flags & UNSETTLED).any())
        if not len(edges):
            return Expansion(nodes, locations, sources, labels, sources, np.zeros(0, bool))
        effects, total = self.effects.take(labels, axis=0), None
        if wanted:
            total = self._are_total(zones, sources, effects, locations, targets)
        taken, reached = self._arrive(zones.take(sources, axis=0), effects, targets, nodes.take(sources))
        total = None if total is None else total.take(taken)
        return Expansion(nodes, locations, sources.take(taken), labels.take(taken), reached, total)

    def _are_total(self, zones: Array, sources: Array, effects: Array, locations: Array, targets: Array) -> Array:
        origins, vectors = locations.take(sources), self.locations.vectors
        effect, target, origin = map(self._stacked, (effects, vectors.take(targets, 0), vectors.take(origins, 0)))
        upper, lower, _ = self._guard(effect, target)
        passes = self.locations.flags.take(origins) & CALM > 0
        matrices = self._matrices(zones.take(sources, axis=0))
        total: Array = self._encoding.dbm.can_wait_for(matrices, np.minimum(upper, origin[0]), lower, passes)
        return total

    def _arrive(self, zones: Array, effects: Array, targets: Array, parents: Array) -> tuple[Array, Array]:
        """Takes each zone through an effect into a target. Returns which of them get there, and into which nodes."""
        dbm = self._encoding.dbm
        matrices = self._matrices(zones)
        effect, target = self._stacked(effects), self._stacked(self.locations.vectors.take(targets, axis=0))
        upper, lower, admitted = self._guard(effect, target)
        filled = dbm.constrain(matrices, upper, lower) & admitted
        # Setting a dead clock, too, keeps its bounds from drifting.
        dead = (np.maximum(target[2], target[3]) == -dbm.infinity).astype(dbm.dtype)
        dbm.reset(matrices, effect[2] | -dead, effect[3] if effect[3].any() else None)
        dbm.delay(matrices, self.locations.flags.take(targets) & CALM > 0, target[0], filled)
        signatures = dbm.signatures(matrices, target[2], target[3])
        flat = (self._encoding.size**2, len(targets))
        taken = np.flatnonzero(filled)
        return taken, self.passed.add(matrices.reshape(flat), signatures.reshape(flat), targets, parents, taken)

    def _guard(self, effect: Array, target: Array) -> tuple[Array, Array, Array]:
        """The bounds that a step and its target's invariant put on the source, and whether the values set meet it."""
        guard, clocks, values, infinity = effect[:2], effect[2], effect[3], self._encoding.dbm.infinity
        limits = np.minimum(guard, np.maximum(target[:2], clocks & 2 * infinity | ~clocks & -infinity))
        slack = np.minimum(added(target[0], AT_MOST_ZERO - values), added(target[1], AT_MOST_ZERO + values))
        return limits[0], limits[1], ~((slack < AT_MOST_ZERO) & (clocks < 0)).any(axis=0)

    def _matrices(self, zones: Array) -> Array:
        return self._stacked(zones.reshape(len(zones), self._encoding.size, -1))

    def _stacked(self, array: Array) -> Array:
        """With its first axis last. Memory follows only if that axis is the longer, and so the better inner loop."""
        moved = array.transpose(1, 2, 0)
        return np.ascontiguousarray(moved) if len(array) > self._encoding.size else moved
