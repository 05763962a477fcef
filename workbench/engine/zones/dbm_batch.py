"""Difference-bound matrices in batches: an array [i, j, zone] in the encoding of `dbm.py`, over clocks from zero up.

Bounds on single clocks come as arrays [clock, zone]: `upper` bounds x - 0, and `lower` bounds 0 - x. No operation needs
a cubic closure, since a shortest path passes through the zero clock at most once.
"""

from typing import Any, TypeAlias

import numpy as np

from workbench.engine.zones.dbm import AT_MOST_ZERO

Bounds: TypeAlias = Any  # A numpy array of integers.


class BoundOverflowError(Exception):
    """A bound has outgrown the type of the arrays."""


def added(first: Bounds, second: Bounds) -> Bounds:
    """The sums of bounds, which are weak only if both are. It is quickest with the smaller array second."""
    total: Bounds = first & (second | -2)
    total += second & -2
    return total


class BatchDBM:
    """The operations, for one type of integer. Finite bounds stay within `limit`, so that no sum overflows."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.infinity = int(np.iinfo(dtype).max) // 2 - 1
        self.limit = self.infinity // 4

    def constrain(self, zones: Bounds, upper: Bounds, lower: Bounds) -> Bounds:
        """Intersects in place, and returns which zones are not empty. The others are left meaningless."""
        column, row = self._upper_bounds(zones, upper), zones[0].copy(order="K")
        if len(bounded := np.flatnonzero(lower.min(axis=1) < AT_MOST_ZERO)):
            np.minimum(row, added(zones[bounded], lower[bounded, None]).min(axis=0), out=row)
        filled: Bounds = added(column, row).min(axis=0) >= AT_MOST_ZERO
        self._check(column, filled)
        self._check(-row, filled)
        # Twice infinity, less any finite bound, is still more than infinity.
        column += (column == self.infinity) * self.dtype.type(self.infinity)
        np.minimum(zones, added(column[:, None], row[None]), out=zones)
        return filled

    def reset(self, zones: Bounds, clocks: Bounds, values: "Bounds | None") -> None:
        """Sets clocks in place.

        `clocks` has all bits set for a clock that is set, and `values` has twice the number that it is set to.
        """
        scratch = np.empty_like(zones)
        zones ^= np.bitwise_and(np.bitwise_xor(zones, zones[:1], out=scratch), clocks[:, None], out=scratch)
        zones ^= np.bitwise_and(np.bitwise_xor(zones, zones[:, :1], out=scratch), clocks[None], out=scratch)
        if values is not None:
            zones += (values[:, None] - values[None]) * (zones < self.infinity)

    def delay(self, zones: Bounds, passes: Bounds, upper: Bounds, filled: Bounds) -> None:
        """Lets time pass where it `passes`, up to invariants that the zones already meet."""
        np.maximum(zones[1:, 0], passes * self.dtype.type(self.infinity), out=zones[1:, 0])
        zones[:, 0] = column = self._upper_bounds(zones, upper)
        self._check(column, filled)

    def signatures(self, zones: Bounds, lowers: Bounds, uppers: Bounds) -> Bounds:
        """The signature of each zone, for the test of aLU simulation.

        A zone is aLU-simulated by another exactly if its signature is nowhere above the other's matrix or signature.

        `lowers` and `uppers` have twice the largest constant that each clock must exceed and stay below, or minus
        infinity. This is the test of Herbreteau, Srivathsan and Walukiewicz, solved for the covering zone's entry.
        """
        lowest = zones[0]
        matters = (lowest + uppers > 0).astype(self.dtype)
        rounded = ((lowest + 1 & -2) + self.infinity) * matters - self.infinity
        signatures = np.add(lowers[:, None], rounded[None], out=np.empty_like(zones))
        return np.minimum(signatures, zones, out=signatures)

    def past(self, upper: Bounds, lower: Bounds, passes: Bounds) -> Bounds:
        """The points that meet the bounds now or, where time `passes`, after some delay. It is not canonical."""
        column = upper + (upper == self.infinity) * self.dtype.type(self.infinity)
        column[0] = AT_MOST_ZERO + passes * self.dtype.type(2 * self.infinity - AT_MOST_ZERO)
        return added(column[:, None], lower[None])

    def _upper_bounds(self, zones: Bounds, upper: Bounds) -> Bounds:
        column = zones[:, 0].copy(order="K")
        if len(bounded := np.flatnonzero(upper.min(axis=1) < self.infinity)):
            if 2 * len(bounded) < len(upper):
                zones, upper = zones[:, bounded], upper[bounded]
            np.minimum(column, added(zones, upper[None]).min(axis=1), out=column)
            # Infinity plus a negative bound must not pass for a finite one.
            np.maximum(
                column, (column > 5 * self.limit // 2) * self.dtype.type(self.infinity), out=column, where=column > 0
            )
        return column

    def _check(self, bounds: Bounds, filled: Bounds) -> None:
        if (((bounds > self.limit) & (bounds != self.infinity)).any(axis=0) & filled).any():
            raise BoundOverflowError
