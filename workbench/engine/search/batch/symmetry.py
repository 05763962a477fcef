"""Puts machines that can trade places in a standard order, for a batch of states at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench.engine.network import Store
from workbench.engine.search.batch.arrays import Array, Numbering
from workbench.engine.search.batch.lookups import StateBatch
from workbench.engine.search.batch.transitions import BatchTransitions
from workbench.engine.search.reductions.symmetry import Seat

_Condition = tuple[tuple[str | None, ...], tuple[bool, ...]]  # What a seat's slots hold, and which badges are its.


class _SymmetryGroup:
    def __init__(self, transitions: BatchTransitions, seats: Sequence[Seat]) -> None:
        table = transitions.graph.table
        indices = {slot: index for index, slot in enumerate(sorted(table.clocks), 1)}
        self.clocks = np.array([[indices[slot] for slot in seat.slots if slot in indices] for seat in seats], np.int64)
        self._transitions = transitions
        self._seats = [seat._replace(slots=[slot for slot in seat.slots if slot not in indices]) for seat in seats]
        self._conditions: Numbering[_Condition] = Numbering()
        self._lookups = [transitions.lookup(partial(self._condition, seat)) for seat in self._seats]
        self._writes: list[list[int]] = []  # By condition and seat, the writes that put the one in the other.

    def sorted(self, states: Array) -> tuple[Array, Array]:
        """The states in standard order, and a row for each with the rank that each seat had."""
        transitions = self._transitions
        batch = StateBatch(transitions.packing, states)
        ranks = np.stack([lookup(batch) for lookup in self._lookups], axis=1)
        for terms, owned in self._conditions.items[len(self._writes) :]:
            badges = (
                [badge for badge, is_own in zip(seat.badges, owned, strict=True) if is_own] for seat in self._seats
            )
            writes = (
                (*zip(seat.slots, terms, strict=True), *own) for seat, own in zip(self._seats, badges, strict=True)
            )
            self._writes.append([transitions.writes(each) for each in writes])
        for writes_of_seat, conditions in zip(np.array(self._writes).T, np.sort(ranks, axis=1).T, strict=True):
            states = transitions.written(states, writes_of_seat.take(conditions))
        return states, ranks

    def _condition(self, seat: Seat, store: Store) -> int:
        owned = tuple(store[slot] == term for slot, term in seat.badges)
        return self._conditions((tuple(store[slot] for slot in seat.slots), owned))


class BatchSymmetry:
    """Sorts the symmetric machines of each state.

    Any order is sound. Machines are ranked by their discrete state, and those that tie by their clocks.
    """

    def __init__(self, transitions: BatchTransitions, groups: Sequence[Sequence[Seat]]) -> None:
        self._groups = [_SymmetryGroup(transitions, seats) for seats in groups]
        self._size = len(transitions.graph.table.clocks) + 1
        self.seats = sum(map(len, groups))
        # Each list has the clocks that play one part in the machines of a group.
        self.counterparts: list[list[int]] = [each for group in self._groups for each in group.clocks.T.tolist()]

    def sorted(self, states: Array) -> tuple[Array, Array]:
        """The states in standard order, and for each the ranks from which `order` tells how its clocks have moved."""
        ranks = [np.zeros((states.shape[1], 0), np.int32)]
        for group in self._groups if states.shape[1] else ():
            states, found = group.sorted(states)
            ranks.append(found)
        return states, np.concatenate(ranks, axis=1).reshape(states.shape[1], self.seats)

    def order(self, ranks: Array, ages: "Array | None" = None) -> Array:
        """For each row of ranks, the clock that moves to each index. `ages` has a number for each clock."""
        order = np.repeat(np.arange(self._size)[None], len(ranks), axis=0)
        first = 0
        for group in self._groups:
            keys = ranks[:, first : first + len(group.clocks)].astype(np.int64)
            first += len(group.clocks)
            if group.clocks.size:
                keys = keys if ages is None else keys << 32 | ages[:, group.clocks].sum(axis=2)
                order[:, group.clocks] = group.clocks[np.argsort(keys, axis=1, kind="stable")]
        return order
