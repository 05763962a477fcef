"""Whether the edges of a node between them leave every point of its zone a way on."""

from typing import NamedTuple

import numpy as np

from workbench.engine.search.batch.arrays import Array, marked, ranges
from workbench.engine.zones.dbm import AT_MOST_ZERO
from workbench.engine.zones.dbm_batch import BatchDBM, added

_MOST_ROUNDS = 12
_MOST_ENTRIES = 1 << 24


class EdgeGuards(NamedTuple):
    """For each edge, in order of source: the bounds under which it can be taken, invariants on both sides included."""

    dbm: BatchDBM
    zones: Array  # A row for each node.
    sources: Array
    upper: Array
    lower: Array
    passes: Array  # Whether time passes in the source.

    def cover(self, nodes: Array, edges: Array) -> Array:
        """Which of the marked nodes the marked edges surely cover. Zones are cut until one edge covers each piece."""
        size, dbm = len(self.upper), self.dbm
        edges = np.flatnonzero(edges & nodes.take(self.sources))
        counts = np.bincount(self.sources.take(edges), minlength=len(nodes))
        starts, covered = np.cumsum(counts) - counts, nodes & (counts > 0)
        pasts = dbm.past(self.upper[:, edges], self.lower[:, edges], self.passes.take(edges))
        pasts = np.ascontiguousarray(np.minimum(pasts, dbm.infinity).transpose(2, 0, 1))
        owners = np.flatnonzero(covered)
        pieces = self.zones.take(owners, axis=0).reshape(-1, size, size)
        for _ in range(_MOST_ROUNDS):
            if not len(owners) or counts.take(owners).sum() * size**2 > _MOST_ENTRIES:
                break
            chosen, paired = ranges(starts.take(owners), counts.take(owners))
            piece, past = pieces.take(paired, axis=0), pasts.take(chosen, axis=0)
            exceeded = (piece > past).reshape(len(paired), -1)
            excess = exceeded.sum(axis=1)
            meets = (added(past, piece.transpose(0, 2, 1)) >= AT_MOST_ZERO).all(axis=(1, 2))
            left = ~marked(len(owners), np.compress(excess == 0, paired))
            best = np.full(len(owners), -1)
            candidates = np.flatnonzero(meets)
            candidates = candidates.take(np.argsort(-excess.take(candidates), kind="stable"))
            best[paired.take(candidates)] = candidates
            covered[np.compress(left & (best < 0), owners)] = False
            left &= covered.take(owners)
            pieces, owners, best = pieces[left], owners[left], best[left]
            i, j = np.divmod(exceeded.take(best, axis=0).argmax(axis=1), size)
            bounds = past[best, i, j]
            halves = [self._tightened(pieces, i, j, bounds), self._tightened(pieces, j, i, AT_MOST_ZERO - bounds)]
            pieces, owners = np.concatenate(halves), np.concatenate([owners, owners])
            finite = np.where(pieces == dbm.infinity, 0, pieces)
            covered[np.compress((np.abs(finite) > dbm.limit).any(axis=(1, 2)), owners)] = False
        covered[owners] = False
        return covered

    def _tightened(self, pieces: Array, i: Array, j: Array, bounds: Array) -> Array:
        each, infinity = np.arange(len(pieces)), self.dbm.infinity
        before, after = pieces[each, :, i], pieces[each, j]
        through = added(added(before, bounds[:, None])[:, :, None], after[:, None])
        is_finite = (before < infinity)[:, :, None] & (after < infinity)[:, None]
        return np.where(is_finite, np.minimum(pieces, through), pieces)
