"""Tells the limits on calls from other tests. A limit is a comparison that more calls can tip, either way round."""

from collections.abc import Iterator

from workbench.model.expressions import OPPOSITE, And, Arithmetic, Calls, Compare, Conditional, Expr, Not, Or, Value
from workbench.model.tools import in_excess


def limited_calls(test: Expr, outcome: bool) -> list[Calls]:
    """The counts and costs that can give the test that outcome by growing."""
    if calls := in_excess(test, outcome):
        return [calls]
    if isinstance(test, Not):
        return limited_calls(test.operand, not outcome)
    if isinstance(test, And | Or):
        return [calls for each in test.operands for calls in limited_calls(each, outcome)]
    if not isinstance(test, Compare) or test.operator in ("==", "!="):
        return []
    operator = test.operator if outcome else OPPOSITE[test.operator]
    return list(_driving(Arithmetic("-", test.left, test.right), upwards=operator in (">", ">=")))


def _driving(amount: Expr, upwards: bool) -> Iterator[Calls]:
    """The counts and costs whose growth may move the amount that way."""
    match amount:
        case Calls() if upwards:
            yield amount
        case Arithmetic("+", left, right) | Conditional(_, left, right):
            yield from (*_driving(left, upwards), *_driving(right, upwards))
        case Arithmetic("-", left, right):
            yield from (*_driving(left, upwards), *_driving(right, not upwards))
        case Arithmetic("*" | "/" | "//", scaled, Value() as factor) | Arithmetic("*", Value() as factor, scaled):
            yield from _driving(scaled, upwards == (factor.data > 0)) if factor.is_number else ()
        case Arithmetic(_, left, right):  # The signs are not known.
            yield from (calls for side in (left, right) for way in (True, False) for calls in _driving(side, way))
