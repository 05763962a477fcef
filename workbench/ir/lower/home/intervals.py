"""Interval arithmetic, for numbers that templates compute in ways that are not linear."""

import math
from collections.abc import Callable, Iterable

from workbench.ir.lower.home.symbols import OPAQUE, BoundedNumber, LinearSum, MinuteOfHour, Symbol, Tally, arms_of
from workbench.model.events import DAY, TIME_OF_DAY

ANY_NUMBER = BoundedNumber()

_HUGE = 1e30
_SLACK = 1e-9  # Covers the rounding of floats.


def bounds(symbol: Symbol) -> BoundedNumber | None:
    """The interval of a value that is sure to be a number."""
    match symbol:
        case BoundedNumber():
            return symbol
        case int() | float() if abs(symbol) < _HUGE:
            return BoundedNumber(low=symbol, high=symbol)
        case MinuteOfHour():
            return BoundedNumber(low=0, high=59)
        case Tally(tests):
            return BoundedNumber(low=0, high=len(tests))
        case LinearSum([(var, weight)], offset, _, unit) if var == TIME_OF_DAY and 0 < weight < _HUGE > abs(offset):
            return BoundedNumber(low=float(offset // unit * unit), high=float(offset + weight * DAY + unit))
    return ANY_NUMBER if isinstance(symbol, LinearSum) else None


def hull(symbols: Iterable[Symbol]) -> Symbol:
    """One interval for all cases of all the values, or an opaque value if one may be no number."""
    parts = [bounds(value) for each in symbols for _, value in arms_of(each)]
    known = [each for each in parts if each]
    if not known or len(known) < len(parts):
        return OPAQUE
    return _between(min(each.low for each in known), max(each.high for each in known))


def calculated(sign: str, left: Symbol, right: Symbol) -> Symbol:
    """The interval of a sum, difference, product or quotient."""
    one, other = bounds(left), bounds(right)
    if not (one and other):
        return OPAQUE
    if sign == "+":
        ends = [one.low + other.low, one.high + other.high]
    elif sign == "-":
        ends = [one.low - other.high, one.high - other.low]
    elif sign == "*" or (sign == "/" and not other.low <= 0 <= other.high):
        factors = (other.low, other.high) if sign == "*" else (1 / other.low, 1 / other.high)
        ends = [each * factor if each and factor else 0 for each in (one.low, one.high) for factor in factors]
    else:
        return OPAQUE
    low, high = min(ends), max(ends)
    return _between(low - abs(low) * _SLACK, high + abs(high) * _SLACK)


def rounded(amount: BoundedNumber, to_whole: Callable[[float], float]) -> BoundedNumber:
    low, high = (to_whole(each) if math.isfinite(each) else each for each in (amount.low, amount.high))
    return BoundedNumber(low=low, high=high)


def extreme(pick: Callable[..., float], values: Iterable[Symbol]) -> Symbol:
    """`min` or `max`. Beside a number the other values are numbers too, or else the template fails."""
    parts = [hull([each]) for each in values]
    if not any(isinstance(each, BoundedNumber) for each in parts):
        return OPAQUE
    known = [each if isinstance(each, BoundedNumber) else ANY_NUMBER for each in parts]
    return _between(pick(each.low for each in known), pick(each.high for each in known))


def _between(low: float, high: float) -> Symbol:
    low, high = low if abs(low) < _HUGE else -math.inf, high if abs(high) < _HUGE else math.inf
    return BoundedNumber(low=low, high=high) if math.isfinite(low) or math.isfinite(high) else OPAQUE
