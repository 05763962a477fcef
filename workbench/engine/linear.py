"""Linear constraints over numbered dimensions, as plain data."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import floor, gcd, lcm
from typing import Literal, NamedTuple, TypeAlias

from workbench.model.expressions import Number

Relation: TypeAlias = Literal[">=", ">", "=="]
CONSTANT = -1
# Coefficients by dimension, with the constant term under CONSTANT.
Form: TypeAlias = dict[int, Number]


class Row(NamedTuple):
    """The sum of the terms and the constant stands in `relation` to zero."""

    terms: tuple[tuple[int, int], ...]
    constant: int
    relation: Relation

    def excludes(self, other: "Row") -> bool:
        """Whether the two bound one sum and leave no room between them."""
        is_strict = ">" in (self.relation, other.relation)
        if self.terms == other.terms:
            gap = other.constant - self.constant
            rooms = [gap] * (self.relation == "==") + [-gap] * (other.relation == "==")
        elif self.terms == tuple((dimension, -factor) for dimension, factor in other.terms):
            gap = other.constant + self.constant
            rooms = [gap, -gap] if self.relation == other.relation == "==" else [gap]
        else:
            return False
        return any(room < 0 or (room == 0 and is_strict) for room in rooms)

    def negations(self) -> Iterator["Row"]:
        """Disjoint rows whose union is the complement."""
        opposite = tuple((dimension, -factor) for dimension, factor in self.terms)
        yield Row(opposite, -self.constant, ">=" if self.relation == ">" else ">")
        if self.relation == "==":
            yield Row(self.terms, self.constant, ">")


def integral(form: Mapping[int, Number]) -> tuple[tuple[tuple[int, int], ...], int, int]:
    """The terms, the constant and their common denominator."""
    scale = lcm(*(factor.denominator for factor in form.values()))
    terms = sorted((key, int(factor * scale)) for key, factor in form.items() if factor and key != CONSTANT)
    return tuple(terms), int(form.get(CONSTANT, 0) * scale), scale


def row_of(form: Mapping[int, Number], relation: Relation) -> Row:
    terms, constant, _ = integral(form)
    common = gcd(constant, *(factor for _, factor in terms))
    if common > 1:
        terms, constant = tuple((key, factor // common) for key, factor in terms), constant // common
    return Row(terms, constant, relation)


def pin(dimension: int, amount: Number) -> Row:
    return Row(((dimension, amount.denominator),), -amount.numerator, "==")


def simple_between(low: Number | None, high: Number | None) -> Number:
    """A number strictly between the bounds that is easy to read. None is no bound."""
    if low is None:
        return 0 if high is None or high > 0 else -floor(-high) - 1
    if high is None or floor(low) + 1 < high:
        return floor(low) + 1
    return Fraction(low + high) / 2
