"""Small helpers for numpy arrays."""

from collections.abc import Hashable
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = "np.ndarray[Any, Any]"
Item = TypeVar("Item", bound=Hashable)

_BLOCK_BYTES = 32_000
_FEWEST_ROWS = 128


def grown(array: Array, size: int, fill: int = 0) -> Array:
    """The array with room for `size` rows. It doubles, and room that is zero takes no memory until it is used."""
    if size <= len(array):
        return array
    shape = (2 * size, *array.shape[1:])
    larger = np.full(shape, fill, array.dtype) if fill else np.zeros(shape, array.dtype)
    larger[: len(array)] = array
    return larger


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """The members of each range, one after another, and for each member the position of its range."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return (starts - (np.cumsum(counts) - counts)).take(owners) + np.arange(len(owners)), owners


def distinct(values: Array) -> Array:
    """The sorted values, each once. It is several times faster than `np.unique`, and sorts its argument."""
    values.sort()
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return np.compress(first, values)


def transposed(rows: Array) -> Array:
    """A copy with the first axis last. Going in blocks that fit the processor's cache takes half the time."""
    moved = rows.transpose(*range(1, rows.ndim), 0)
    columns, block = np.empty(moved.shape, rows.dtype), max(_BLOCK_BYTES // rows[:1].nbytes, _FEWEST_ROWS)
    for start in range(0, len(rows), block):
        columns[..., start : start + block] = moved[..., start : start + block]
    return columns


def marked(size: int, positions: Array) -> Array:
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


class Numbering(Generic[Item]):
    """Gives each distinct item the next number, so that arrays can refer to it."""

    def __init__(self, *items: Item) -> None:
        self.items: list[Item] = list(items)
        self._numbers = {item: number for number, item in enumerate(items)}

    def __call__(self, item: Item) -> int:
        number = self._numbers.get(item)
        if number is None:
            number = self._numbers[item] = len(self.items)
            self.items.append(item)
        return number
