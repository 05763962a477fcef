"""Integers in polyhedra. A zone stands for its points that are whole in the integer dimensions.

Dropping such a dimension can add points (the shadow of y = 2x has odd y too), so each drop is checked to be exact.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from math import ceil, floor

from workbench.engine.console.formulas import NeedsSolverError, Sort
from workbench.engine.console.linearizing import added, tightened
from workbench.engine.linear import Form, Row, pin
from workbench.engine.zones.polyhedra import Polyhedron, constraint, constraints
from workbench.model.expressions import Number

_MAX_SLICES = 32
_MAX_MISSES = 200


def lost_integers(sorts: Sequence[Sort], outputs: Sequence[Form]) -> list[int]:
    """Integer dimensions that, together with these integer outputs, make all the others whole."""
    left = {dimension for dimension, sort in enumerate(sorts) if sort == "Integer"}
    forms = list(outputs)
    while forms:
        form = forms.pop()
        pivot = next((dimension for dimension, factor in form.items() if dimension in left and abs(factor) == 1), None)
        if pivot is not None:
            left.remove(pivot)
            forms = [added(other, form, -other[pivot] * form[pivot]) if pivot in other else other for other in forms]
    return sorted(left)


def without_last(zone: Polyhedron, sorts: Sequence[Sort]) -> list[Polyhedron]:
    """What is left when the last dimension, an integer one, is removed. The zone is used up."""
    last, slices = len(sorts) - 1, [zone]
    low, high = zone.bounds(last)
    if low is not None and low == high:
        if low.denominator != 1:
            return []
    else:
        rows = zone.rows()
        if tighter := [tight for row in rows if (tight := tightened(row, sorts)) != row]:
            zone.add_constraints(constraints(tighter))
            if zone.is_empty():
                return []
            rows = zone.rows()
        if not _casts_exact_shadow([row for row in rows if row.terms[-1][0] == last], sorts):
            if low is None or high is None or high - low > _MAX_SLICES:
                raise NeedsSolverError
            pins = (constraint(pin(last, amount)) for amount in range(ceil(low), floor(high) + 1))
            slices = [piece for limit in pins if (piece := zone.within([limit]))]
    for piece in slices:
        piece.remove_higher_space_dims(last)
    return slices


def point_in(zone: Polyhedron, sorts: Sequence[Sort], integers_only: bool = False) -> dict[int, Number] | None:
    """A point with simple values, or None if there is none. The zone must not be empty, and is used up."""
    whole = [at for at, sort in enumerate(sorts) if sort == "Integer"]
    found = _whole_point(zone, whole, count())
    if found is None:
        return None
    zone, point = found
    if not integers_only:
        point |= {dimension: zone.settle(dimension) for dimension, sort in enumerate(sorts) if sort != "Integer"}
    return point


def _whole_point(
    zone: Polyhedron, dimensions: list[int], misses: Iterator[int]
) -> tuple[Polyhedron, dict[int, Number]] | None:
    if not dimensions:
        return zone, {}
    first, *rest = dimensions
    low, high = zone.bounds(first)
    for amount in _whole_numbers(low, high):
        narrowed = zone if low == amount == high else zone.within([constraint(pin(first, amount))])
        if narrowed and (found := _whole_point(narrowed, rest, misses)):
            return found[0], {first: amount, **found[1]}
        if next(misses) > _MAX_MISSES:
            raise NeedsSolverError
    return None


def _whole_numbers(low: Fraction | None, high: Fraction | None) -> Iterator[int]:
    """The whole numbers within the bounds, nearest to zero first."""
    nearest = ceil(low) if low is not None and low > 0 else floor(high) if high is not None and high < 0 else 0
    for distance in count():
        around = dict.fromkeys((nearest + distance, nearest - distance))
        if not (inside := [each for each in around if (low is None or each >= low) and (high is None or each <= high)]):
            return
        yield from inside


def _casts_exact_shadow(rows: list[Row], sorts: Sequence[Sort]) -> bool:
    """Whether these bounds on the last dimension have a whole number between them whenever they have any."""

    def is_whole(row: Row) -> bool:
        return abs(row.terms[-1][1]) == 1 and all(sorts[each] == "Integer" for each, _ in row.terms)

    if equalities := [row for row in rows if row.relation == "=="]:
        return any(map(is_whole, equalities))
    lower, upper = ([row for row in rows if (row.terms[-1][1] > 0) == side] for side in (True, False))
    if not lower or not upper:
        return True
    # A whole bound that is attained is itself a solution.
    return any(all(is_whole(row) and row.relation == ">=" for row in side) for side in (lower, upper))
