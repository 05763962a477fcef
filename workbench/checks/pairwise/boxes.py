"""Coarse bounds on where a condition holds, to skip pairs that plainly cannot meet. Maude decides all the others."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import TypeAlias

from workbench.model.expressions import (
    MIRRORED,
    OPPOSITE,
    TRUE,
    And,
    Arithmetic,
    Compare,
    Comparison,
    Expr,
    Not,
    Number,
    Or,
    Value,
    Var,
    number,
    variables_in,
)

Interval: TypeAlias = tuple[float, float]
Sum: TypeAlias = frozenset[tuple[Var, Number]]  # Variables and their coefficients.
# A dimension is a variable or a sum, or one test of it, which is 1 where it holds and 0 where it does not.
Dimension: TypeAlias = tuple[Var | Sum, Hashable]
Box: TypeAlias = dict[Dimension, Interval]

_MOST_BOXES = 16
ANYTHING = (-math.inf, math.inf)
_NOTHING = (math.inf, -math.inf)


def point(value: Value) -> float:
    """A value as a point on a line. Rounding keeps order, and values that share a point only cost a question."""
    if not value.is_number:
        return float(hash(value) % (1 << 52))
    return float(max(-1e300, min(value.data, 1e300)))


def boxes_of(condition: Expr, variables: Sequence[Var], holds: bool = True) -> list[Box]:
    """A few boxes that cover a condition over numbered variables, in terms of the real ones."""
    if isinstance(condition, Not):
        return boxes_of(condition.operand, variables, not holds)
    if not isinstance(condition, And | Or):
        return [_box_of_test(condition, variables, holds)]
    parts = [boxes_of(operand, variables, holds) for operand in condition.operands]
    if isinstance(condition, And) != holds:
        union = [box for part in parts for box in part]
        return union if len(union) <= _MOST_BOXES else [hull(union)]
    if math.prod(map(len, parts)) > _MOST_BOXES:
        parts = [[hull(part)] for part in parts]
    return [_intersection(combination) for combination in product(*parts)]


def tipping(condition: Expr, position: Var, holds: bool = True) -> tuple[Interval, Interval]:
    """The numbers, and the other values, that can turn some test of the variable in the condition's favour."""
    if isinstance(condition, Not):
        return tipping(condition.operand, position, not holds)
    if isinstance(condition, And | Or):
        numbers, others = zip(*(tipping(operand, position, holds) for operand in condition.operands), strict=True)
        return _span(numbers), _span(others)
    if position not in variables_in(condition):
        return _NOTHING, _NOTHING
    operator, _, value = simple_test(condition) or ("", None, TRUE)
    at = (point(value), point(value))
    if operator == ("==" if holds else "!="):
        return (at, _NOTHING if holds else ANYTHING) if value.is_number else (_NOTHING, at if holds else ANYTHING)
    if operator in ("", "==", "!=") or not value.is_number:
        return ANYTHING, ANYTHING
    return (-math.inf, at[0]) if (operator[0] == "<") == holds else (at[0], math.inf), _NOTHING if holds else ANYTHING


def simple_test(test: Expr) -> tuple[Comparison, Var, Value] | None:
    match test:
        case Compare(operator, Var() as var, Value() as value):
            return operator, var, value
        case Compare(operator, Value() as value, Var() as var):
            return MIRRORED[operator], var, value
    return None


def _linear_test(test: Expr, variables: Sequence[Var]) -> tuple[Comparison, Sum, Value] | None:
    """A test as a comparison of a sum, whose first coefficient is 1, with a number. None if it is no such test."""
    if not isinstance(test, Compare) or (
        test.operator in ("==", "!=") and Arithmetic not in map(type, (test.left, test.right))
    ):
        return None
    form = _form(Arithmetic("-", test.left, test.right))
    terms = sorted((variables[int(var.name)], factor) for var, factor in (form or {}).items() if var)
    # A variable that cancels out still has to be a number.
    if not (form and terms and all(factor for _, factor in terms)):
        return None
    lead = Fraction(terms[0][1])
    operator = test.operator if lead > 0 else MIRRORED[test.operator]
    return operator, frozenset((var, factor / lead) for var, factor in terms), number(-form.get(None, 0) / lead)


def _form(amount: Expr) -> dict[Var | None, Number] | None:
    """The coefficient of each variable and, under None, the constant. None if it is not linear."""
    if isinstance(amount, Var):
        return {amount: 1}
    if isinstance(amount, Value):
        return {None: amount.data} if amount.is_number else None
    if not (isinstance(amount, Arithmetic) and (left := _form(amount.left)) and (right := _form(amount.right))):
        return None
    if amount.operator in ("+", "-"):
        sign = 1 if amount.operator == "+" else -1
        return {key: left.get(key, 0) + sign * right.get(key, 0) for key in left.keys() | right.keys()}
    if amount.operator == "*" and left.keys() == {None}:
        left, right = right, left
    if amount.operator not in ("*", "/") or right.keys() != {None} or not right[None]:
        return None
    scale = right[None] if amount.operator == "*" else 1 / Fraction(right[None])
    return {key: factor * scale for key, factor in left.items()}


def _box_of_test(test: Expr, variables: Sequence[Var], holds: bool) -> Box:
    var: Var | Sum
    if simple := simple_test(test):
        operator, var, right = simple[0], variables[int(simple[1].name)], simple[2]
    elif linear := _linear_test(test, variables):
        operator, var, right = linear
    else:
        return {}
    at = point(right)
    box: Box = {(var, (operator, right)): (float(holds), float(holds))}
    if holds and operator != "!=":
        box[var, None] = (-math.inf if operator[0] == "<" else at, math.inf if operator[0] == ">" else at)
    if holds and operator != "==":
        box[var, (OPPOSITE[operator], right)] = (0.0, 0.0)
    return box


def after(box: Box, writes: Mapping[Var, Value | None]) -> Box:
    """Where the writes lead from the box. None is a value that is not known."""
    moved = {dimension: interval for dimension, interval in box.items() if not _is_written(dimension[0], writes)}
    for var, value in writes.items():
        if value is not None and value.kind != "unset":
            moved[var, None] = (point(value), point(value))
            moved[var, ("==", value)] = (1.0, 1.0)
    return moved


def _is_written(subject: Var | Sum, writes: Mapping[Var, Value | None]) -> bool:
    return subject in writes if isinstance(subject, Var) else any(var in writes for var, _ in subject)


def overlap(first: Box, second: Box) -> bool:
    for dimension, (low, high) in first.items():
        other = second.get(dimension)
        if other and (other[1] < low or high < other[0]):
            return False
    return True


def _intersection(parts: Iterable[Box]) -> Box:
    box: Box = {}
    for part in parts:
        for dimension, (low, high) in part.items():
            known = box.get(dimension, ANYTHING)
            low, high = max(low, known[0]), min(high, known[1])
            box[dimension] = (low, high) if low <= high else known
    # A failed test of order bounds a variable only if a passed one shows that it is a number.
    orders = [
        (var, test[0], test[1], low)
        for (var, test), (low, high) in box.items()
        if isinstance(test, tuple) and test[0][0] in "<>" and test[1].is_number and low == high
    ]
    numbers = {var for var, _, _, holds in orders if holds}
    for var, operator, value, holds in orders:
        if var in numbers and not holds:
            low, high = box.get((var, None), ANYTHING)
            low, high = (max(low, point(value)), high) if operator[0] == "<" else (low, min(high, point(value)))
            box.update({(var, None): (low, high)} if low <= high else {})
    return box


def _span(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return min(lows), max(highs)


def hull(parts: Sequence[Box]) -> Box:
    common = set(parts[0]).intersection(*parts)
    return {dimension: _span(part[dimension] for part in parts) for dimension in parts[0] if dimension in common}
