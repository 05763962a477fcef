"""All the deadlines that the running timers can have, as a matrix of bounds on their differences."""

from collections.abc import Collection
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

# A bound is twice the number of ticks, plus one if equality is allowed.
_AT_MOST_ZERO, _BELOW_ZERO = 1, 0

_remembered = lru_cache(maxsize=4096)  # Many states share their deadlines.


def _sum(first: int, second: int) -> int:
    return first + second - ((first | second) & 1)


class Deadlines(NamedTuple):
    """`bounds[i][j]` bounds moment i less moment j. Moment 0 is now, and the deadlines follow in the timers' order."""

    timers: tuple[str, ...] = ()
    bounds: tuple[tuple[int, ...], ...] = ((_AT_MOST_ZERO,),)

    def keeping(self, timers: Collection[str]) -> "Deadlines":
        return self._arranged(tuple([index for index, timer in enumerate(self.timers, 1) if timer in timers]))

    @_remembered
    def started(self, timer: str, earliest: int, latest: int) -> "Deadlines":
        """With the timer due between so many ticks from now."""
        others = self.keeping(set(self.timers) - {timer}) if timer in self.timers else self
        rows = [(*row, row[0] - 2 * earliest) for row in others.bounds]
        rows.append((*(bound + 2 * latest for bound in others.bounds[0]), _AT_MOST_ZERO))
        grown = Deadlines((*others.timers, timer), tuple(rows))
        return grown._arranged(tuple(sorted(range(1, len(rows)), key=lambda index: grown.timers[index - 1])))

    @_remembered
    def interrupted(self) -> "Deadlines | None":
        """At any later moment before the first deadline."""
        if any(row[0] <= _AT_MOST_ZERO for row in self.bounds[1:]):
            return None
        rows = self._elapsed()
        for index in range(1, len(rows)):
            rows[index][0] &= ~1
        if all(_constrain(rows, 0, index, _BELOW_ZERO) for index in range(1, len(rows))):
            return Deadlines(self.timers, tuple(map(tuple, rows)))
        return None

    @_remembered
    def expired(self, timer: str) -> "tuple[tuple[str, ...], Deadlines] | None":
        """At the timer's deadline, if that can come first: the timers that must be due with it, and the new bounds."""
        rows = self._elapsed()
        if not _constrain(rows, self.timers.index(timer) + 1, 0, _AT_MOST_ZERO):
            return None
        due = tuple(name for index, name in enumerate(self.timers, 1) if rows[index][0] <= _AT_MOST_ZERO)
        if all(_constrain(rows, 0, index, _BELOW_ZERO) for index, name in enumerate(self.timers, 1) if name not in due):
            return due, Deadlines(self.timers, tuple(map(tuple, rows)))
        return None

    @_remembered
    def ties(self) -> tuple[tuple[int, int, int], ...]:
        """The exact distances between deadlines. Only timers that are tied can be due together."""
        pairs = combinations(range(1, len(self.bounds)), 2)
        bounds = self.bounds
        return tuple((i, j, bounds[i][j]) for i, j in pairs if _sum(bounds[i][j], bounds[j][i]) == _AT_MOST_ZERO)

    def covers(self, other: "Deadlines") -> bool:
        if self == other:
            return True
        pairs = zip(self.bounds, other.bounds, strict=True)
        return self.timers == other.timers and all(all(map(int.__ge__, ours, theirs)) for ours, theirs in pairs)

    def _elapsed(self) -> list[list[int]]:
        rows = list(map(list, self.bounds))
        for column in range(1, len(rows)):
            rows[0][column] = min(row[column] for row in self.bounds[1:])
        return rows

    @_remembered
    def _arranged(self, indices: tuple[int, ...]) -> "Deadlines":
        if indices == tuple(range(1, len(self.bounds))):
            return self
        order = [0, *indices]
        bounds = tuple(tuple(self.bounds[row][column] for column in order) for row in order)
        return Deadlines(tuple(self.timers[index - 1] for index in indices), bounds)


def _constrain(rows: list[list[int]], first: int, second: int, bound: int) -> bool:
    """Bounds moment `first` less moment `second`, and all that follows from that. False if nothing is left."""
    if _sum(rows[second][first], bound) < _AT_MOST_ZERO:
        return False
    if bound < rows[first][second]:
        for row in rows:
            through = _sum(row[first], bound)
            for column, rest in enumerate(rows[second]):
                row[column] = min(row[column], _sum(through, rest))
    return True
