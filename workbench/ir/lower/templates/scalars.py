"""Numbers and truths as expressions, with the bounds that are known of them, and C's operators on them."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias, cast

from msgspec import Struct

from workbench.language.templates.syntax import CodeError
from workbench.model.expressions import (
    FALSE,
    ORDERINGS,
    TRUE,
    Arithmetic,
    Compare,
    Comparison,
    Conditional,
    Expr,
    Operator,
    Value,
    all_of,
    any_of,
    negation,
    number,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Callable[[int, int], int]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_WORD_BITS = 32


class Integer(Struct, frozen=True):
    expression: Expr
    low: int
    high: int

    @property
    def is_known(self) -> bool:
        return self.low == self.high


class Amount(Struct, frozen=True):
    """A real-valued expression.

    Computed from a clock, a parameter or a free reading, so a search holds it in its zones.
    """

    expression: Expr


class Truth(Struct, frozen=True):
    expression: Expr
    discrete: bool = True  # No Amount has a part in it.


Numeric: TypeAlias = Integer | Amount
Scalar: TypeAlias = Integer | Amount | Truth

YES, NO = Truth(TRUE), Truth(FALSE)


def known(value: int) -> Integer:
    return Integer(Value("integer", value), value, value)


def bounded(expression: Expr, low: int, high: int) -> Integer:
    return known(low) if low == high else Integer(expression, low, high)


def as_number(value: Scalar) -> Numeric:
    return cast(Numeric, choose(value, known(1), known(0))) if isinstance(value, Truth) else value


def as_integer(value: Scalar) -> Integer:
    if isinstance(result := as_number(value), Amount):
        raise CodeError("a whole number is needed here, and this depends on a clock, a parameter or a free reading")
    return result


def as_truth(value: Scalar) -> Truth:
    return value if isinstance(value, Truth) else compare("!=", value, known(0))


def negated(value: Truth) -> Truth:
    return Truth(negation(value.expression), value.discrete)


def conjunction(*parts: Truth) -> Truth:
    return Truth(all_of(each.expression for each in parts), all(each.discrete for each in parts))


def disjunction(*parts: Truth) -> Truth:
    return Truth(any_of(each.expression for each in parts), all(each.discrete for each in parts))


def choose(test: Truth, then: Scalar, otherwise: Scalar) -> Scalar:
    if test.expression in (TRUE, FALSE) or then == otherwise:
        return otherwise if test.expression == FALSE else then
    if isinstance(then, Truth) and isinstance(otherwise, Truth):
        return disjunction(conjunction(test, then), conjunction(negated(test), otherwise))
    then, otherwise = as_number(then), as_number(otherwise)
    expression = Conditional(test.expression, then.expression, otherwise.expression, test.discrete)
    if test.discrete and isinstance(then, Integer) and isinstance(otherwise, Integer):
        return Integer(expression, min(then.low, otherwise.low), max(then.high, otherwise.high))
    return Amount(expression)


def compare(sign: str, first: Scalar, second: Scalar) -> Truth:
    left, right = as_number(first), as_number(second)
    if isinstance(left, Amount) or isinstance(right, Amount):
        return Truth(Compare(cast(Comparison, sign), left.expression, right.expression), discrete=False)
    decided = _decided(sign, left.low - right.high, left.high - right.low)
    if decided is not None:
        return YES if decided else NO
    return Truth(simplified(Compare(cast(Comparison, sign), left.expression, right.expression)))


def simplified(test: Compare) -> Expr:
    """Works out a comparison of constants, or of a constant with a choice between two."""
    match test:
        case Compare(sign, Value("integer" | "boolean", left), Value("integer" | "boolean", right)):
            return TRUE if _decided(sign, left - right, left - right) else FALSE
        case Compare("==", Value("text", left), Value("text", right)):
            return TRUE if left == right else FALSE
        case Compare(sign, Conditional(inner, Value() as then, Value() as otherwise), Value() as right):
            outcomes = [simplified(Compare(sign, each, right)) for each in (then, otherwise)]
            if outcomes[0] == outcomes[1]:
                return outcomes[0]
            if TRUE in outcomes and FALSE in outcomes:
                return inner if outcomes[0] == TRUE else negation(inner)
    return test


def _decided(sign: str, low: int, high: int) -> bool | None:
    """How a difference between these bounds compares with zero, if they settle it."""
    if sign in ("==", "!="):
        return (low == high == 0) == (sign == "==") if low == high or low > 0 or high < 0 else None
    holds = ORDERINGS[sign]
    return bool(holds(low, 0)) if holds(low, 0) == holds(high, 0) else None


def computed(sign: str, first: Scalar, second: Scalar) -> Numeric:
    """Applies a binary operator. The caller has ruled out a zero divisor, and a negative shift or exponent."""
    left, right = as_number(first), as_number(second)
    if sign in ("<?", ">?"):
        return _extreme(sign[0], left, right)
    if sign in _ARITHMETIC and (isinstance(left, Amount) or isinstance(right, Amount)):
        return Amount(Arithmetic(cast(Operator, sign), left.expression, right.expression))
    left, right = as_integer(left), as_integer(right)
    if sign in _ARITHMETIC:
        return _plain(sign, left, right)
    if sign in ("/", "%"):
        return _truncated(sign, left, right)
    if sign in _BITWISE:
        return _bitwise(sign, left, right)
    if sign == "**":
        return _by_cases(
            right, lambda times: reduce(lambda so_far, _: _plain("*", so_far, left), range(times), known(1))
        )
    scale = _by_cases(right, lambda bits: known(1 << bits))
    return _plain("*", left, scale) if sign == "<<" else _floored("//", left, scale)


def _plain(sign: str, left: Integer, right: Integer) -> Integer:
    if right == known(int(sign == "*")):
        return left
    if sign != "-" and left == known(int(sign == "*")):
        return right
    corners = [_ARITHMETIC[sign](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    if max(map(abs, corners)).bit_length() > 64 * _WORD_BITS:
        raise CodeError("this number is too large")
    return bounded(Arithmetic(cast(Operator, sign), left.expression, right.expression), min(corners), max(corners))


def _extreme(sign: str, left: Numeric, right: Numeric) -> Numeric:
    result = as_number(choose(compare(sign, left, right), left, right))
    if isinstance(result, Integer) and isinstance(left, Integer) and isinstance(right, Integer):
        pick = min if sign == "<" else max
        return bounded(result.expression, pick(left.low, right.low), pick(left.high, right.high))
    return result


def _floored(sign: Operator, left: Integer, right: Integer) -> Integer:
    """Division or remainder that rounds down, for a positive divisor."""
    expression, most = Arithmetic(sign, left.expression, right.expression), max(right.high, 1)
    if sign == "//":
        corners = [a // b for a in (left.low, left.high) for b in (max(right.low, 1), most)]
        return left if right == known(1) else bounded(expression, min(corners), max(corners))
    if left.is_known and right.is_known:
        return known(left.low % most)
    return left if left.low >= 0 and left.high < right.low else bounded(expression, 0, most - 1)


def magnitude(value: Integer) -> Integer:
    result = as_integer(choose(compare(">=", value, known(0)), value, _plain("-", known(0), value)))
    return bounded(result.expression, max(result.low, 0), max(abs(value.low), abs(value.high)))


def _truncated(sign: str, left: Integer, right: Integer) -> Integer:
    """Division or remainder as in C, which drops the fraction and gives the remainder the sign of the dividend."""
    size = _floored("//" if sign == "/" else "%", magnitude(left), magnitude(right))
    positive = compare(">=", left, known(0))
    if sign == "/":
        positive = as_truth(choose(compare(">=", right, known(0)), positive, negated(positive)))
    return as_integer(choose(positive, size, _plain("-", known(0), size)))


def _bitwise(sign: str, left: Integer, right: Integer) -> Integer:
    """A bitwise operator as arithmetic, in two's complement: the bit above all others counts negatively."""
    if left.is_known and right.is_known:
        return known(_BITWISE[sign](left.low, right.low))
    if sign != "&":
        shared = _plain("*", known(1 if sign == "|" else 2), _bitwise("&", left, right))
        result, top = _plain("-", _plain("+", left, right), shared), 1 << _width(left, right)
        return bounded(result.expression, 0 if min(left.low, right.low) >= 0 else -top, top - 1)
    width = min([_width(left, right), *(_width(each) for each in (left, right) if each.low >= 0)])
    total = known(0)
    for position in range(width + (max(left.low, right.low) < 0)):
        bits = (_floored("%", _floored("//", each, known(1 << position)), known(2)) for each in (left, right))
        weight = known((-1 if position == width else 1) << position)
        total = _plain("+", total, _plain("*", _plain("*", *bits), weight))
    return total


def _width(*values: Integer) -> int:
    return max(bound.bit_length() for each in values for bound in (each.low, each.high))


def _by_cases(count: Integer, result: Callable[[int], Integer]) -> Integer:
    """A choice among the results for each value of a count below the size of a word."""
    *others, last = range(min(max(count.low, 0), _WORD_BITS - 1), min(max(count.high, 0), _WORD_BITS - 1) + 1)
    chosen = result(last)
    for each in reversed(others):
        chosen = as_integer(choose(compare("==", count, known(each)), result(each), chosen))
    return chosen


def valid_right_side(sign: str, right: Scalar) -> tuple[Truth, str]:
    """What the operator demands of its right operand, and what is wrong if that fails."""
    if sign in ("/", "%"):
        return compare("!=", as_integer(right), known(0)), "A number can be divided by zero"
    if sign in ("<<", ">>", "**"):
        return within(as_integer(right), 0, _WORD_BITS - 1), "A shift or an exponent can be negative, or above 31"
    return YES, ""


def within(value: Numeric, low: int, high: int) -> Truth:
    return conjunction(compare(">=", value, known(low)), compare("<=", value, known(high)))


def exact(value: int | Fraction) -> Numeric:
    return known(int(value)) if value.denominator == 1 else Amount(number(value))
