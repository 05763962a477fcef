"""Jinja's comparisons and sums over symbols."""

import math
import operator
import re
from collections import Counter
from datetime import timedelta
from fractions import Fraction
from itertools import combinations

from workbench.ir.lower.home.literals import amount_in, stored, time_of_day, value_of
from workbench.ir.lower.home.symbols import (
    UNSURE,
    BoundedNumber,
    Cases,
    ClockText,
    LinearSum,
    MinuteOfHour,
    Moment,
    Opaque,
    Reading,
    Selection,
    Span,
    Symbol,
    Symbolic,
    Tally,
    Undefined,
    by_spelling,
    choice,
    is_constant,
)
from workbench.model.events import CALENDAR, DAY, TIME_OF_DAY
from workbench.model.expressions import (
    FALSE,
    MIRRORED,
    NULL,
    ORDERINGS,
    TRUE,
    Arithmetic,
    Compare,
    Comparison,
    Expr,
    Var,
    all_of,
    any_of,
    negation,
    number,
)

RELATIONS = {"==": operator.eq, **ORDERINGS}
NOW = LinearSum(((TIME_OF_DAY, Fraction(1)),))
DATE_PARTS = {"month": 12, "day": 31}  # Each is an input, with its maximum.

_MINUTE = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]")
_MAX_COMBINATIONS = 64


def date_part(name: str) -> Var:
    return Var("env", "", f"now().{name}")


def compare(relation: Comparison, left: Symbol, right: Symbol) -> Expr:
    """Compares two symbols as Jinja does. Unlike that of a Compare, its `!=` holds of a missing value."""
    if relation == "!=":
        return negation(compare("==", left, right))
    if isinstance(left, Cases):
        return choice([(test, compare(relation, value, right)) for test, value in left.arms])
    if isinstance(right, Cases) or (isinstance(right, Symbolic) and not isinstance(left, Symbolic)):
        return compare(MIRRORED[relation], right, left)
    match left, right:
        case Reading(), _:
            return _compare_reading(relation, left, right)
        case LinearSum(), LinearSum() | int() | float() | Fraction():
            return _compare_amount(relation, left, right)
        case Moment(), Moment():
            return compare(relation, left.seconds, right.seconds)
        case Span(seconds), timedelta():
            return compare(relation, seconds, right.total_seconds())
        case Moment(LinearSum([_, (age, _)])), None if relation == "==":
            return Compare("==", age, NULL) if age.name == "last_triggered" else FALSE
        case Tally(tests), int() | float():
            return _compare_tally(relation, tests, right)
        case MinuteOfHour(), int() if fitting := [each for each in range(60) if RELATIONS[relation](each, right)]:
            start, end = 60 * fitting[0], 60 * fitting[-1] + 60
            return any_of(
                all_of((_compare_amount(">=", NOW, hour + start), _compare_amount("<", NOW, hour + end)))
                for hour in range(0, DAY, 3600)
            )
        case ClockText(), str() if _MINUTE.fullmatch(right):
            minutes = LinearSum(((TIME_OF_DAY, Fraction(1, 60)),), rounding="towards zero")
            return _compare_amount(relation, minutes, time_of_day(right) // 60)
        case Selection(items), [] if relation == "==":
            return negation(any_of(test for test, _ in items))
        case BoundedNumber(low=low, high=high), int() | float() | Fraction():
            outcomes = {RELATIONS[relation](each, right) for each in (low, high, min(max(low, right), high))}
            return UNSURE if len(outcomes) > 1 else TRUE if outcomes.pop() else FALSE
        case Opaque(pattern), str() if relation == "==" and not re.fullmatch(pattern, right, re.DOTALL):
            return FALSE
        case LinearSum() | Undefined(), _ if relation == "==" and is_constant(right):
            return FALSE
    try:
        return (TRUE if RELATIONS[relation](left, right) else FALSE) if is_constant([left, right]) else UNSURE
    except TypeError:
        return UNSURE


def is_exactly(value: Symbol, wanted: bool | None) -> Expr:
    """Whether it is that very truth, or none. A number that only equals it is not."""
    if isinstance(value, Reading):
        return FALSE if value.is_text else Compare("==", value.var, value_of(wanted))
    return TRUE if value is wanted else FALSE


def contains(container: Symbol, item: Symbol) -> Expr:
    match container:
        case Cases(arms):
            return choice([(test, contains(value, item)) for test, value in arms])
        case list() | tuple() | dict():
            if isinstance(item, Cases):
                return choice([(test, contains(container, value)) for test, value in item.arms])
            return any_of(compare("==", item, each) for each in container)
        case Selection(items):
            return any_of(all_of((test, compare("==", item, each))) for test, each in items)
        case str() if isinstance(item, str):
            return TRUE if item in container else FALSE
        case Undefined():
            return FALSE
    return UNSURE


def linear(left: Symbol, factor: Fraction, right: Symbol = 0) -> Symbol:
    """`left * factor + right`, for numbers and Amounts that are not rounded. Anything else gives None."""
    terms: Counter[Var] = Counter()
    offset = Fraction(0)
    for side, scale in ((left, factor), (right, Fraction(1))):
        if isinstance(side, timedelta):
            side = side.total_seconds()
        if isinstance(side, LinearSum) and not side.rounding:
            terms.update({var: weight * scale for var, weight in side.terms})
            offset += side.offset * scale
        elif isinstance(side, int | float | Fraction) and math.isfinite(side):
            offset += amount_in(side) * scale
        else:
            return None
    kept = tuple((var, Fraction(weight)) for var, weight in terms.items() if weight)
    return LinearSum(kept, offset) if kept else float(offset)


def sum_of(amount: LinearSum) -> Expr:
    """The amount before it is rounded."""
    parts = [var if weight == 1 else Arithmetic("*", number(weight), var) for var, weight in amount.terms]
    total: Expr = parts[0]
    for part in (*parts[1:], *([number(amount.offset)] if amount.offset else [])):
        total = Arithmetic("+", total, part)
    return total


def _compare_reading(relation: Comparison, left: Reading, right: Symbol) -> Expr:
    if isinstance(right, Reading) and relation == "==":
        if bool(left.padded) != bool(right.padded):
            return compare("==", by_spelling(left), by_spelling(right))
        return Compare("==", left.var, right.var)
    if isinstance(right, LinearSum) and not left.is_text:
        return _compare_amount(relation, LinearSum(((left.var, Fraction(1)),)), right)
    if not is_constant(right):
        return UNSURE
    if relation == "==":
        if left.is_text and not isinstance(right, str):
            return FALSE
        if left.subject.owner == "event" and right in (0, 1):  # Python takes a truth to equal a number.
            return any_of(Compare("==", left.var, value_of(kind(right))) for kind in (bool, int))
        return Compare("==", left.var, stored(left.subject, right))
    if left.options and isinstance(right, str):
        return any_of(compare("==", left, each) for each in left.options if RELATIONS[relation](each, right))
    is_numeric = not left.is_text and isinstance(right, int | float)
    return Compare(relation, left.var, value_of(right)) if is_numeric else UNSURE


def _compare_amount(relation: Comparison, left: LinearSum, right: Symbol) -> Expr:
    if left.rounding:
        if isinstance(right, LinearSum):
            return _compare_rounded(relation, left, right)
        if relation == "==":
            return all_of((_compare_amount(">=", left, right), _compare_amount("<=", left, right)))
        relation, right = _before_rounding(relation, left, amount_in(right))
    difference = linear(right, Fraction(-1), LinearSum(left.terms, left.offset))
    if not isinstance(difference, LinearSum):
        return UNSURE if difference is None else compare(relation, difference, 0)
    (var, weight), *others = difference.terms
    relation = relation if weight > 0 else MIRRORED[relation]
    bound = -difference.offset / weight
    if others:
        if any(each in CALENDAR or each.scope == "hidden" for each, _ in difference.terms):
            return UNSURE
        return Compare(relation, var, sum_of(LinearSum(tuple((each, -part / weight) for each, part in others), bound)))
    if var == TIME_OF_DAY and relation != "==" and not 0 < bound < DAY:
        return TRUE if RELATIONS[relation](1, bound) else FALSE
    if relation == "==" and var not in CALENDAR:
        return Compare("==", var, number(bound))
    return UNSURE if relation == "==" else Compare(relation, var, number(bound))


def _compare_rounded(relation: Comparison, left: LinearSum, right: LinearSum) -> Expr:
    """Compares two amounts. If both are rounded alike, that keeps their order or makes them equal."""
    if (left.rounding, left.unit) != (right.rounding, right.unit):
        return UNSURE
    plain = _compare_amount(relation, LinearSum(left.terms, left.offset), LinearSum(right.terms, right.offset))
    return all_of((plain, UNSURE)) if relation in ("<", ">") else any_of((plain, UNSURE))


def _before_rounding(relation: Comparison, amount: LinearSum, bound: Fraction) -> tuple[Comparison, Fraction]:
    """The same test of the amount before it is rounded."""
    steps = bound / amount.unit
    is_lower = relation in (">", ">=")
    # The least multiple that is above the line that the test draws.
    least = math.floor(steps) + 1 if relation in (">", "<=") else math.ceil(steps)
    if amount.rounding == "nearest":
        line, is_inside = least - Fraction(1, 2), least % 2 == 0
    else:
        line, is_inside = (Fraction(least), True) if least > 0 else (Fraction(least - 1), False)
    if is_lower:
        return ">=" if is_inside else ">", line * amount.unit
    return "<" if is_inside else "<=", line * amount.unit


def _compare_tally(relation: Comparison, tests: tuple[Expr, ...], bound: float) -> Expr:
    def at_least(count: int) -> Expr:
        if count <= 0 or count > len(tests):
            return TRUE if count <= 0 else FALSE
        if math.comb(len(tests), count) > _MAX_COMBINATIONS and count > 1:
            return all_of((any_of(tests), UNSURE))
        return any_of(map(all_of, combinations(tests, count)))

    above, reached = at_least(math.floor(bound) + 1), at_least(math.ceil(bound))
    outcomes = {">": above, ">=": reached, "<": negation(reached), "<=": negation(above)}
    return outcomes.get(relation) or all_of((reached, negation(above)))
