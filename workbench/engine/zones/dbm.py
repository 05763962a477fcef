"""Difference-bound matrices, one at a time: exact zones over clocks that need no library.

Entry [i][j] bounds x_i - x_j, where x_0 is zero and dimension d is x_(d+1). A bound is 2c for `< c` and 2c + 1 for
`<= c`, so a tighter bound is a smaller number. Constants are whole multiples of 1 / scale.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain
from math import inf, lcm
from operator import eq, ge, itemgetter
from typing import Any, NamedTuple, TypeAlias

from workbench.engine.linear import CONSTANT, Form, Row, row_of
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import unsupported
from workbench.model.expressions import Number

Bound: TypeAlias = Any  # An integer, or `inf` itself.
AT_MOST_ZERO = 1


class Difference(NamedTuple):
    """x_i - x_j is at most numerator / denominator, or below it."""

    i: int
    j: int
    numerator: int
    denominator: int
    weak: bool

    def bound(self, scale: int) -> int:
        return 2 * self.numerator * (scale // self.denominator) + self.weak


def differences(row: Row) -> tuple[Difference, ...] | None:
    """A linear constraint as difference bounds.

    None if the row is not a bound on one dimension or on the difference of two.
    """
    rising = [(dimension + 1, factor) for dimension, factor in row.terms if factor > 0]
    falling = [(dimension + 1, -factor) for dimension, factor in row.terms if factor < 0]
    sizes = {factor for _, factor in rising + falling} or {1}
    if len(rising) > 1 or len(falling) > 1 or len(sizes) > 1:
        return None
    i, j, size = falling[0][0] if falling else 0, rising[0][0] if rising else 0, sizes.pop()
    below = Difference(i, j, row.constant, size, row.relation != ">")
    return (below, Difference(j, i, -row.constant, size, True)) if row.relation == "==" else (below,)


def shift_of(form: Form) -> tuple[int, Number]:
    """The index of the clock that the form reads, or 0 for none, and what it adds to that."""
    sources = [dimension for dimension, factor in form.items() if factor and dimension != CONSTANT]
    if len(sources) > 1 or any(form[each] != 1 for each in sources):
        raise unsupported("A clock can be set only to a number, or to a clock plus a number.")
    return sources[0] + 1 if sources else 0, form.get(CONSTANT, 0)


def _sum(first: Bound, second: Bound) -> Bound:
    return inf if first is inf or second is inf else first + second - ((first | second) & 1)


class DBM(Zone):
    """A difference-bound matrix, always in canonical form.

    Rows are replaced and never changed, so copies share them. A clock may be negative.
    """

    __slots__ = ("_empty", "matrix", "scale")

    def __init__(self, matrix: list[list[Bound]], scale: int = 1) -> None:
        self.matrix = matrix
        self.scale = scale
        self._empty = False

    @classmethod
    def universe(cls, dimensions: int) -> "DBM":
        indices = range(dimensions + 1)
        return cls([[AT_MOST_ZERO if i == j else inf for j in indices] for i in indices])

    @staticmethod
    def limit(row: Row) -> tuple[Difference, ...]:
        if (found := differences(row)) is None:
            raise unsupported("A clock can be compared only with a number or with one other clock.")
        return found

    def copy(self) -> "DBM":
        clone = DBM(self.matrix[:], self.scale)
        clone._empty = self._empty
        return clone

    def is_empty(self) -> bool:
        return self._empty

    def contains(self, other: "DBM") -> bool:
        return other._empty or (not self._empty and self._compares(ge, other))

    def equals(self, other: "DBM") -> bool:
        return self._empty == other._empty and (self._empty or self._compares(eq, other))

    def digest(self) -> int:
        bounds, scale = chain.from_iterable(self.matrix), self.scale
        if scale > 1:
            bounds = chain(each if each is inf else (each & -2) / scale + (each & 1) for each in bounds)
        return 0 if self._empty else hash(tuple(bounds))

    def constraints(self) -> list[tuple[Difference, ...]]:
        if self._empty:
            return [(Difference(0, 0, 0, 1, False),)]
        return [tuple(Difference(i, j, bound >> 1, self.scale, bool(bound & 1)) for i, j, bound in self._entries())]

    def add_constraints(self, limits: Sequence[tuple[Difference, ...]]) -> None:
        for limit in limits:
            for each in limit:
                if self.scale % each.denominator:
                    self._refine(each.denominator)
                if (bound := each.bound(self.scale)) < self.matrix[each.i][each.j]:
                    self._tighten(each.i, each.j, bound)

    def rows(self) -> list[Row]:
        """The zone as constraints.

        Clocks at a fixed distance are tied to the first of them, and only those first ones are bounded.
        """
        if self._empty:
            return [Row((), -1, ">=")]
        matrix, rows, firsts = self.matrix, [], [0]
        for i in range(1, len(matrix)):
            tied = next((j for j in firsts if _sum(matrix[i][j], matrix[j][i]) == AT_MOST_ZERO), None)
            if tied is None:
                firsts.append(i)
            else:
                rows.append(self._row(tied, i)._replace(relation="=="))
        for i in firsts:
            near = [k for k in firsts if k != i and matrix[i][k] is not inf]
            for j in near:
                if not any(k != j and _sum(matrix[i][k], matrix[k][j]) <= matrix[i][j] for k in near):
                    rows.append(self._row(i, j))
        return rows

    def bounds(self, dimension: int) -> tuple[Fraction | None, Fraction | None]:
        below, above = self.matrix[0][dimension + 1], self.matrix[dimension + 1][0]
        return None if below is inf else -self._constant(below), None if above is inf else self._constant(above)

    def is_ahead(self, first: int, second: int) -> bool:
        return bool(self.matrix[second + 1][first + 1] <= AT_MOST_ZERO)

    def far_out(self, ceilings: Mapping[int, Number]) -> set[int]:
        sizes = [0, *(ceilings.get(each, inf) * self.scale for each in range(len(self.matrix) - 1))]
        far = ((i, j) for i, j, bound in self._entries() if abs(bound >> 1) > max(sizes[i], sizes[j]))
        return {index - 1 for pair in far for index in pair if index}

    def relax(self, ceilings: Mapping[int, Number]) -> set[int]:
        """Maximal-constant extrapolation, for clocks that are not compared with each other. Returns those it affects.

        It leaves bounds against a clock that may be negative, for which the usual argument does not hold.
        """
        self._refine(lcm(*(ceiling.denominator for ceiling in ceilings.values())))
        matrix, indices = self.matrix, range(len(self.matrix))
        sizes: list[Bound] = [
            0,
            *(2 * int(ceilings[at - 1] * self.scale) if at - 1 in ceilings else inf for at in indices[1:]),
        ]
        lowest, affected, before = matrix[0], set[int](), matrix[:]
        above = [-bound >= size and bound is not inf for bound, size in zip(lowest, sizes, strict=True)]
        columns = [j for j in indices if lowest[j] <= AT_MOST_ZERO]
        for i, row in enumerate(matrix):
            most = -inf if above[i] else sizes[i] + 1
            for j in columns:
                if (bound := row[j]) is not inf and (bound > most or above[j]) and i != j:
                    relaxed = inf if i else -sizes[j]
                    if relaxed != bound:
                        row = matrix[i] = [*row[:j], relaxed, *row[j + 1 :]]
                        affected.update((i - 1, j - 1))
        if affected:
            self._close([i for i in indices if matrix[i] is not before[i]])
        return affected - {-1}

    def elapse(self, direction: tuple[frozenset[int], bool]) -> None:
        """Lets time pass. The direction is the indices that move, and whether they rise."""
        moving, rises = direction
        matrix, still = self.matrix, _indices_outside(moving, len(self.matrix))
        gaining, losing = (moving, still) if rises else (still, moving)
        for i in gaining:
            row = matrix[i] = matrix[i][:]
            for j in losing:
                row[j] = inf

    def free(self, axes: Sequence[int]) -> None:
        matrix = self.matrix = [row[:] for row in self.matrix]
        for index in axes:
            for row in matrix:
                row[index] = inf
            matrix[index] = [inf] * len(matrix)
            matrix[index][index] = AT_MOST_ZERO

    def assign(self, update: Mapping[int, tuple[int, Number]], backwards: bool = False) -> None:
        """Sets clocks. The update has, for each index that it sets, the `shift_of` the new value."""
        for _, amount in update.values():
            self._refine(amount.denominator)
        moves = {index: (source, 2 * int(amount * self.scale)) for index, (source, amount) in update.items()}
        if backwards:
            entries, self.matrix = list(self._entries()), DBM.universe(len(self.matrix) - 1).matrix
            for i, j, bound in entries:
                (first, gain), (second, loss) = moves.get(i, (i, 0)), moves.get(j, (j, 0))
                self._tighten(first, second, bound - gain + loss)
            return
        matrix = [row[:] for row in self.matrix]
        for index, (source, shift) in moves.items():
            for row, old in zip(matrix, self.matrix, strict=True):
                row[index] = inf if (bound := old[source]) is inf else bound - shift
        self.matrix = matrix[:]
        for index, (source, shift) in moves.items():
            self.matrix[index] = [inf if bound is inf else bound + shift for bound in matrix[source]]

    def swap(self, first: int, second: int) -> None:
        order = list(range(len(self.matrix)))
        order[first + 1], order[second + 1] = second + 1, first + 1
        reordered = itemgetter(*order)
        self.matrix = [[*reordered(row)] for row in reordered(self.matrix)]

    def poly_hull_assign(self, other: "DBM") -> None:
        self._align(other)
        self.matrix = [list(map(max, mine, theirs)) for mine, theirs in zip(self.matrix, other.matrix, strict=True)]

    def _entries(self) -> Iterator[tuple[int, int, int]]:
        for i, row in enumerate(self.matrix):
            for j, bound in enumerate(row):
                if bound is not inf and i != j:
                    yield i, j, bound

    def _constant(self, bound: int) -> Fraction:
        return Fraction(bound >> 1, self.scale)

    def _row(self, i: int, j: int) -> Row:
        bound = self.matrix[i][j]
        form: Form = {index - 1: sign for index, sign in ((i, -1), (j, 1)) if index}
        return row_of(form | {CONSTANT: self._constant(bound)}, ">=" if bound & 1 else ">")

    def _compares(self, test: Any, other: "DBM") -> bool:
        if self.scale != other.scale:
            self._align(other)
        return all(map(test, chain.from_iterable(self.matrix), chain.from_iterable(other.matrix)))

    def _align(self, other: "DBM") -> None:
        self._refine(other.scale)
        other._refine(self.scale)

    def _refine(self, denominator: int) -> None:
        """Makes the scale a multiple of the denominator. The zone stays the same."""
        if self.scale % denominator:
            factor = lcm(self.scale, denominator) // self.scale
            self.scale *= factor
            self.matrix = [
                [bound if bound is inf else (bound & -2) * factor + (bound & 1) for bound in row] for row in self.matrix
            ]

    def _tighten(self, i: int, j: int, bound: int) -> None:
        matrix = self.matrix
        if self._empty or bound >= matrix[i][j]:
            return
        if _sum(bound, matrix[j][i]) < AT_MOST_ZERO:
            self._empty = True
            return
        onward = matrix[j]
        for index, row in enumerate(matrix):
            if (lead := row[i]) is not inf and (via := lead + bound - ((lead | bound) & 1)) < row[j]:
                matrix[index] = _shortened(row, via, onward)

    def _close(self, loosened: Sequence[int]) -> None:
        """Restores the canonical form after bounds in these rows were loosened. The other rows are still tight."""
        matrix = self.matrix
        for k in range(len(matrix)):
            for index in loosened:
                if index != k and (via := matrix[index][k]) is not inf:
                    matrix[index] = _shortened(matrix[index], via, matrix[k])


@cache
def _indices_outside(indices: frozenset[int], size: int) -> frozenset[int]:
    return frozenset(range(size)) - indices


def _shortened(row: list[Bound], via: int, onward: list[Bound]) -> list[Bound]:
    return [
        old if rest is inf or (new := via + rest - ((via | rest) & 1)) >= old else new
        for old, rest in zip(row, onward, strict=True)
    ]
