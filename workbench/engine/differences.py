"""Decides a small formula over unknown amounts without Z3, if it only bounds single amounts and their differences.

Most are like that, and importing Z3 takes longer than all the rest of a small check.
"""

from collections.abc import Mapping
from math import ceil

from workbench.engine.candidates import limits_of
from workbench.engine.linear import CONSTANT, Row, row_of, simple_between
from workbench.engine.maude.interpreter import Tree
from workbench.engine.zones.dbm import DBM
from workbench.engine.zones.formulas import convex_parts
from workbench.model.expressions import Number
from workbench.model.rules import Variable
from workbench.workers.jobs import WorkerError

_LONGEST = 1000  # Characters. The convex parts of a longer formula can be very many.
_MOST_UNKNOWNS = 8


class BeyondDifferencesError(Exception):
    """The formula has more than bounds and differences, so it needs Z3."""


def solve_differences(formula: Tree, unknowns: Mapping[int, Variable]) -> Mapping[int, Number] | None:
    """Whole amounts for which the formula holds, or None if there are no amounts at all."""
    text = repr(formula)
    if len(text) > _LONGEST or len(unknowns) > _MOST_UNKNOWNS or "whole" in text or "quotient" in text:
        raise BeyondDifferencesError
    dimensions = {index: position for position, index in enumerate(unknowns)}
    ranges = [row for index, declared in unknowns.items() for row in _range_rows(dimensions[index], declared)]
    try:
        parts = [[*map(DBM.limit, (*rows, *ranges))] for rows in convex_parts(formula, dimensions)]
    except WorkerError:
        raise BeyondDifferencesError from None
    zones = [zone for limits in parts if (zone := DBM.universe(len(dimensions)).within(limits))]
    for zone in zones:
        amounts = {index: _settled(zone, dimension) for index, dimension in dimensions.items()}
        if all(amount.denominator == 1 for amount in amounts.values()):
            return amounts
    if zones:
        raise BeyondDifferencesError
    return None


def _range_rows(dimension: int, declared: Variable) -> list[Row]:
    limits = zip((1, -1), limits_of(declared), strict=True)
    return [row_of({dimension: sign, CONSTANT: -sign * limit}, ">=") for sign, limit in limits if limit is not None]


def _settled(zone: DBM, dimension: int) -> Number:
    low, high = zone.bounds(dimension)
    return zone.settle(dimension, liked=[0, *([] if low is None else [ceil(low)]), simple_between(low, high)])
