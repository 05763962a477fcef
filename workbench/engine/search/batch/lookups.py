"""Functions of a store, applied to a batch of packed states and called once for each combination that they read."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from workbench.engine.network import Network
from workbench.engine.search.batch.arrays import Array, distinct, grown
from workbench.engine.search.batch.packing import Packing
from workbench.engine.search.batch.state_set import StateSet
from workbench.ir.lower.configurations import Configuration

_DENSE_BITS = 14
_UNKNOWN = -1
_FEW = 8  # States, for which a dictionary is quicker than the calls of numpy.


class StateBatch:
    """Packed states, one to a column. Functions take `rows`, the positions of those that matter, or None for all."""

    def __init__(self, packing: Packing, words: Array) -> None:
        self.words = words
        self.size: int = words.shape[1]
        self.truths: dict[object, Array] = {}
        self._packing = packing
        self._columns: dict[int, Array] = {}

    @cached_property
    def numbers(self) -> list[int]:
        return self._packing.numbers(self.words)

    def column(self, slot: int, rows: "Array | None") -> Array:
        column = self._columns.get(slot)
        if column is None:
            if rows is not None and 8 * len(rows) < self.size:
                return self._packing.column(self.words.take(rows, axis=1), slot)
            column = self._columns[slot] = self._packing.column(self.words, slot)
        return column if rows is None else column.take(rows)

    def subset(self, rows: "Array | None") -> Array:
        return self.words if rows is None else self.words.take(rows, axis=1)


class TracedStore(dict[int, Any]):
    """A store that is unpacked as it is read. It may be written to, and `read` has the slots that were not."""

    def __init__(self, packing: Packing, state: int, read: set[int]) -> None:
        self._packing = packing
        self._state = state
        self._read = read

    def __missing__(self, slot: int) -> str | None:
        self._read.add(slot)
        return self._packing.term(self._state, slot)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self._packing.codes)))


class TracedConfigurations(Sequence[Configuration]):
    """The configuration of a machine is read from the store only when it is asked for."""

    def __init__(self, network: Network, store: Any) -> None:
        self._network = network
        self._store = store

    def __len__(self) -> int:
        return len(self._network.layouts)

    @overload
    def __getitem__(self, position: int) -> Configuration: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Configuration]: ...
    def __getitem__(self, position: int | slice) -> Configuration | Sequence[Configuration]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        return self._network.configuration(self._store, position)


class Lookup:
    """A table of a function from stores to numbers from 0 on.

    Its key is every slot that the function has been seen to read. When it reads another, the table starts afresh.
    """

    def __init__(self, packing: Packing, function: Callable[[Any], int], dtype: type = np.int32) -> None:
        self._packing = packing
        self._function = function
        self._dtype = dtype
        self._read: set[int] = set()
        self._bits: list[int] | None = None
        self._slots: list[int] = []
        self._varying: list[tuple[int, int]] = []  # Each slot that has had several values, and where its code goes.
        self._answers: Array = np.empty(0, dtype)
        self._keys: StateSet | None = None  # For a key too long to be an index.
        self._is_full = False
        self._known: dict[int, int] = {}  # By the bits of the key, for a few states at a time.
        self._mask = 0
        self._mask_for = (0, 0)

    def __call__(self, batch: StateBatch, rows: "Array | None" = None) -> Array:
        answers = self.compact(batch, rows)
        if isinstance(answers, int):
            return np.full(batch.size if rows is None else len(rows), answers, self._dtype)
        return answers

    def groups(self, batch: StateBatch, rows: "Array | None") -> "list[tuple[int, Array | None]]":
        """Each answer, with the rows that have it."""
        answers = self.compact(batch, rows)
        if isinstance(answers, int):
            return [(answers, rows)]
        if len(found := present(answers)) == 1:
            return [(found[0], rows)]
        return [(each, where(answers == each, rows)) for each in found]

    def compact(self, batch: StateBatch, rows: "Array | None") -> "Array | int":
        """The answer for each row, or one that holds for all. There must be at least one row."""
        if batch.size <= _FEW:
            states = batch.numbers
            found = [self._one(state) for state in (states if rows is None else map(states.__getitem__, rows.tolist()))]
            return found[0] if found.count(found[0]) == len(found) else np.array(found, self._dtype)
        while True:
            bits = self._packing.bits
            if self._bits != [bits[slot] for slot in self._slots] or len(self._slots) < len(self._read):
                self._reset()
            if not self._varying:
                if self._is_full:
                    return int(self._answers[0])
                self._fill(batch, rows, np.zeros(1, np.int64), np.zeros(1, np.int64))
                continue
            keys = self._keys_of(batch, rows)
            answers = self._answers.take(keys)
            if self._is_full or answers[answers.argmin()] != _UNKNOWN:
                return answers
            self._fill(batch, rows, keys, np.flatnonzero(answers == _UNKNOWN))
            if len(self._slots) == len(self._read):
                return self._answers.take(keys)

    def _one(self, state: int) -> int:
        answer = (
            self._known.get(state & self._mask) if self._mask_for == (self._packing.size, len(self._read)) else None
        )
        if answer is None:
            answer = int(self._function(TracedStore(self._packing, state, self._read)))
            if self._mask_for[1] != len(self._read):
                self._known.clear()
            self._mask, self._mask_for = self._packing.mask(self._read), (self._packing.size, len(self._read))
            self._known[state & self._mask] = answer
        return answer

    def _reset(self) -> None:
        was_hashed, same_slots = self._keys is not None, len(self._slots) == len(self._read)
        self._slots = sorted(self._read)
        self._bits = [self._packing.bits[slot] for slot in self._slots]
        self._varying, total = [], 0
        for slot, bits in zip(self._slots, self._bits, strict=True):
            self._varying += [(slot, total)] if bits else []
            total += bits
        if not (was_hashed and same_slots):
            self._keys = StateSet() if total > _DENSE_BITS else None
            self._answers = np.full(1 if self._keys else 1 << total, _UNKNOWN, self._dtype)
            self._is_full = False

    def _keys_of(self, batch: StateBatch, rows: "Array | None") -> Array:
        if self._keys:
            mask = self._packing.words([self._packing.mask(self._slots)])
            keys = self._keys.add(self._packing.padded(batch.subset(rows)) & mask)
            self._answers = grown(self._answers, self._keys.count, _UNKNOWN)
            return keys
        keys = batch.column(self._varying[0][0], rows)
        for slot, shift in self._varying[1:]:
            keys = batch.column(slot, rows) << shift | keys
        return keys

    def _fill(self, batch: StateBatch, rows: "Array | None", keys: Array, missing: Array) -> None:
        if self._keys or len(missing) < 64:
            wanted, first = np.unique(keys.take(missing), return_index=True)
            examples = missing.take(first)
        else:
            example_of = np.full(len(self._answers), -1)
            example_of[keys.take(missing)] = missing
            wanted = np.flatnonzero(example_of >= 0)
            examples = example_of.take(wanted)
        states = self._packing.numbers(batch.subset(examples if rows is None else rows.take(examples)))
        if self._keys:
            self._answers[wanted] = [self._function(TracedStore(self._packing, each, self._read)) for each in states]
        else:  # A small table starts afresh whenever a slot gets another bit, so its answers are also kept apart.
            self._answers[wanted] = [self._one(state) for state in states]
        self._is_full = not self._keys and self._answers.min() != _UNKNOWN


def present(answers: Array) -> list[int]:
    """The distinct answers."""
    if len(answers) < 100:
        return sorted(set(answers.tolist()))
    return distinct(answers.astype(np.int32)).tolist()  # type: ignore[no-any-return]


def where(mask: Array, rows: "Array | None") -> Array:
    """The rows for which the mask, which has an entry for each, is true."""
    chosen = mask.nonzero()[0]
    return chosen if rows is None else rows.take(chosen)
