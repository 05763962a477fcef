"""The zones that a search has seen for one shape."""

from collections import defaultdict
from fractions import Fraction
from typing import TypeAlias

from workbench.engine.zones.polyhedra import Polyhedron

_Pins: TypeAlias = dict[int, Fraction]
_Shelf: TypeAlias = list[tuple[Polyhedron, int]]

_UNINDEXED = 24


class Covers:
    """The zones of one shape, indexed for finding one that contains another.

    Counters give thousands of zones that differ in a fixed value. A zone can only contain one that has the same fixed
    values, so past the first few they are filed under those.
    """

    def __init__(self) -> None:
        self._first: _Shelf = []
        self._filed: dict[tuple[int, ...], dict[tuple[Fraction, ...], _Shelf]] = defaultdict(dict)

    def add(self, zone: Polyhedron, number: int) -> int | None:
        """Keeps the zone under this number, unless one contains it: then that one's number is returned."""
        shelf = self._first
        if (cover := _cover_on(shelf, zone)) is not None:
            return cover
        if len(shelf) >= _UNINDEXED:
            pins = _pins_of(zone)
            for dimensions, shelves in self._filed.items():
                values = tuple(pins[each] for each in dimensions if each in pins)
                if (cover := _cover_on(shelves.get(values, []), zone)) is not None:
                    return cover
            shelf = self._filed[tuple(pins)].setdefault(tuple(pins.values()), [])
        shelf[:] = [*(entry for entry in shelf if not zone.contains(entry[0])), (zone, number)]
        return None


def _cover_on(shelf: _Shelf, zone: Polyhedron) -> int | None:
    for other, number in reversed(shelf):
        if other.contains(zone):
            return number
    return None


def _pins_of(zone: Polyhedron) -> _Pins:
    bounds = enumerate(map(zone.bounds, range(zone.space_dimension())))
    return {dimension: low for dimension, (low, high) in bounds if low is not None and low == high}
