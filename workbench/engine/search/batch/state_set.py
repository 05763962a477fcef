"""A hash set of packed states that takes thousands at a time."""

import numpy as np

from workbench.engine.search.batch.arrays import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_EMPTY = -1
_SMALL = 1 << 22  # Below this many buckets the table grows fourfold, since moving takes longer than memory is worth.
_PIECE = 1 << 16


class StateSet:
    """Numbers states in the order in which they come. A state is a column of words, and all of them are compared.

    Later states may have more words, which count as zero in the earlier ones.
    """

    def __init__(self) -> None:
        self.count = 0
        self.words: Array = np.zeros((1, 256), np.int64)
        self._buckets: Array = np.full(1024, _EMPTY, np.int32)

    def add(self, states: Array) -> Array:
        """The number of each state. Those that are new get the numbers from the old `count` on."""
        self._reserve(len(states), self.count + states.shape[1])
        buckets, strides = self._probes(states)
        numbers, pending = np.empty(0, np.int64), None
        while True:
            found = self._buckets.take(buckets).astype(np.int64)
            if len(vacant := np.flatnonzero(found == _EMPTY)):
                found[vacant] = self._claim(buckets.take(vacant), states, vacant)
            if pending is None:
                numbers = found
            else:
                numbers[pending] = found
            differs = self.words[0].take(found) != states[0]
            for stored, word in zip(self.words[1:], states[1:], strict=True):
                differs |= stored.take(found) != word
            if not len(others := np.flatnonzero(differs)):
                return numbers
            pending = others if pending is None else pending.take(others)
            states, strides = states.take(others, axis=1), strides.take(others)
            buckets = (buckets.take(others) + strides) & (len(self._buckets) - 1)

    def append(self, states: Array) -> int:
        """Gives states further numbers, which `add` never returns, and returns the first."""
        first = self.count
        self._reserve(len(states), first + states.shape[1])
        self.count += states.shape[1]
        self.words[: len(states), first : self.count] = states
        return first

    def _claim(self, buckets: Array, states: Array, positions: Array) -> Array:
        """Stores one of the states that want each bucket, and returns what the buckets then hold."""
        self._buckets[buckets] = positions
        winners = np.flatnonzero(self._buckets.take(buckets) == positions)
        first, self.count = self.count, self.count + len(winners)
        self.words[:, first : self.count] = states.take(positions.take(winners), axis=1)
        self._buckets[buckets.take(winners)] = np.arange(first, self.count)
        return self._buckets.take(buckets)

    def _probes(self, states: Array) -> tuple[Array, Array]:
        """The first bucket of each state, and its odd stride. Words of zero at the end change neither."""
        mixed = states[-1].view(np.uint64) * _MIXER
        mixed ^= mixed >> np.uint64(29)
        for word in states[-2::-1]:
            mixed = (mixed + word.view(np.uint64)) * _MIXER
            mixed ^= mixed >> np.uint64(29)
        mixed *= _MIXER
        buckets = (mixed >> np.uint64(65 - len(self._buckets).bit_length())).view(np.int64)
        return buckets, (mixed.view(np.int64) >> 16 & 0xFFFF) | 1

    def _reserve(self, width: int, count: int) -> None:
        if width > len(self.words) or count > self.words.shape[1]:
            words = np.zeros((max(width, len(self.words)), max(count + count // 2, self.words.shape[1])), np.int64)
            words[: len(self.words), : self.count] = self.words[:, : self.count]
            self.words = words
        size = len(self._buckets)
        while 2 * count > size:
            size *= 4 if size < _SMALL else 2
        if size > len(self._buckets):
            self._move_to(size)

    def _move_to(self, size: int) -> None:
        old, self._buckets = self._buckets, np.full(size, _EMPTY, np.int32)
        for start in range(0, len(old), 4 * _PIECE):
            piece = old[start : start + 4 * _PIECE]
            numbers = np.compress(piece != _EMPTY, piece)
            buckets, strides = self._probes(self.words.take(numbers, axis=1))
            while len(numbers):
                held = self._buckets.take(buckets)
                self._buckets[buckets] = np.where(held == _EMPTY, numbers, held)
                left = np.flatnonzero(self._buckets.take(buckets) != numbers)
                numbers, strides = numbers.take(left), strides.take(left)
                buckets = (buckets.take(left) + strides) & (size - 1)
