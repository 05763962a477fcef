"""Stores packed into a few 64-bit words."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from workbench.engine.network import Network, Store
from workbench.engine.search.batch.arrays import Array, Numbering
from workbench.model.expressions import Value, Var
from workbench.model.plain import flatten_plain
from workbench.model.steps import Write

Writes: TypeAlias = tuple[tuple[int, str | None], ...]

_WORD = 63  # Bits of a word that are used, which leaves it positive.
_FULL = (1 << _WORD) - 1
_MOST_RESERVED = 1 << 8


class _Field(NamedTuple):
    """Some bits of a slot's code."""

    position: int  # In the state, as one long number.
    width: int
    offset: int  # In the code.


class Packing:
    """Packs stores into words.

    A slot holds the code of its term, and 0 for the term in `base`. One that never changes takes no room.

    When a slot outgrows its bits it gets more at the end, so states that are already packed stay valid.
    """

    def __init__(self, network: Network, base: Store) -> None:
        self.codes = [Numbering(term) for term in base]
        self.bits = [0] * len(base)  # As many as the codes so far need.
        self.size = 0
        self._fields: list[list[_Field]] = [[] for _ in base]
        self._masks = [0] * len(base)
        for var, count in _expected_values(network).items():
            if 1 < count <= _MOST_RESERVED:
                self._widen(network.encoder.index(var), (count - 1).bit_length())

    @property
    def width(self) -> int:
        return max(-(-self.size // _WORD), 1)

    def placed(self, writes: Writes) -> tuple[int, int]:
        """The bits that the writes clear, and those that they then set."""
        cleared = put = 0
        for slot, term in writes:
            code = self.codes[slot](term)
            if code >> self.bits[slot]:
                self.bits[slot] += 1
                if self.bits[slot] > self._masks[slot].bit_count():
                    self._widen(slot, max(self.bits[slot] // 2, 1))
            cleared |= self._masks[slot]
            for position, width, offset in self._fields[slot]:
                put |= (code >> offset & (1 << width) - 1) << position
        return cleared, put

    def mask(self, slots: Iterable[int]) -> int:
        return sum(self._masks[slot] for slot in slots)

    def words(self, states: list[int]) -> Array:
        """A column of words for each state."""
        return np.array([[each >> at * _WORD & _FULL for each in states] for at in range(self.width)], np.int64)

    def padded(self, words: Array) -> Array:
        missing = self.width - len(words)
        return np.concatenate([words, np.zeros((missing, words.shape[1]), np.int64)]) if missing else words

    def numbers(self, words: Array) -> list[int]:
        """Each column of words as one long number."""
        numbers: list[int] = words[0].tolist()
        for at in range(1, len(words)):
            numbers = [low | high << at * _WORD for low, high in zip(numbers, words[at].tolist(), strict=True)]
        return numbers

    def term(self, state: int, slot: int) -> str | None:
        code = 0
        for position, width, offset in self._fields[slot]:
            code |= (state >> position & (1 << width) - 1) << offset
        return self.codes[slot].items[code]

    def store(self, state: int) -> Store:
        return tuple([self.term(state, slot) for slot in range(len(self.codes))])

    def column(self, words: Array, slot: int) -> Array:
        """The slot's code in each state."""
        column = None
        for position, width, offset in self._fields[slot]:
            word, shift = divmod(position, _WORD)
            if word < len(words):
                part = words[word] >> shift
                part &= (1 << width) - 1
                column = part if column is None else column | part << offset
        return np.zeros(words.shape[1], np.int64) if column is None else column

    def _widen(self, slot: int, width: int) -> None:
        if self.size % _WORD + width > _WORD:
            self.size += _WORD - self.size % _WORD
        self._fields[slot].append(_Field(self.size, width, self._masks[slot].bit_count()))
        self._masks[slot] |= (1 << width) - 1 << self.size
        self.size += width


def _expected_values(network: Network) -> dict[Var, int]:
    """How many values the variables are likely to take. A good guess keeps the bits of each together."""
    constants: dict[Var, set[Value]] = defaultdict(set)
    counts: dict[Var, int] = {}
    for step in flatten_plain(network.steps):
        if isinstance(step, Write) and (declared := network.declaration(step.target)).type != "clock":
            if isinstance(step.value, Value):
                constants[step.target] |= {step.value, network.initial_value(step.target)}
            elif declared.type == "integer" and declared.low is not None and declared.high is not None:
                counts[step.target] = int(declared.high - declared.low) + 1
    for layout in network.layouts:
        for parent, region in layout.regions.items():
            counts[region] = sum(each.kind != "initial" for each in layout.hierarchy.children(parent)) + bool(parent)
    return {var: len(values) for var, values in constants.items()} | counts
