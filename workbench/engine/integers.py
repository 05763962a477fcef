"""What a conjunction of rows means when some of its dimensions are integers, which a polyhedron cannot say."""

from collections.abc import Container, Sequence
from functools import reduce
from math import gcd

from workbench.engine.linear import Row
from workbench.engine.maude.interpreter import Tree
from workbench.model.expressions import Var
from workbench.model.rules import Variable

_TESTS = {">": "positive", ">=": "nonnegative", "==": "zero"}


def tightened(row: Row, integers: Container[int | None]) -> Row:
    """A row over integers alone, moved to the nearest bound that integers meet."""
    if row.relation == "==" or not row.terms or not all(dimension in integers for dimension, _ in row.terms):
        return row
    common = gcd(*(factor for _, factor in row.terms))
    terms = tuple((dimension, factor // common) for dimension, factor in row.terms)
    return Row(terms, (row.constant - (row.relation == ">")) // common, ">=")


def needs_a_fraction(rows: Sequence[Row], integers: Container[int | None]) -> bool:
    """Whether the tightened rows are shown to have no whole solution. Bounds on differences need no solver."""
    touched = [row for row in rows if any(dimension in integers for dimension, _ in row.terms)]
    if all(_is_difference(row, integers) for row in touched):
        return False
    from workbench.engine import smt

    unknowns = {
        dimension: Variable(Var("hidden", "", str(dimension)), "integer" if dimension in integers else "number")
        for row in rows
        for dimension, _ in row.terms
    }
    try:
        return smt.solve(reduce(lambda left, right: ("both", left, right), map(_formula, rows)), unknowns) is None
    except smt.UndecidableError:
        return False


def may_fall_between(
    rows: Sequence[Row], dimension: int, integers: Container[int | None], free: Container[int]
) -> bool:
    """Whether given amounts bound the integer from both sides so that only fractions may be left for it."""
    sides: set[bool] = set()
    for row in rows:
        factor = dict(row.terms).get(dimension)
        given = [each for each, _ in row.terms if each != dimension and each not in free]
        if factor and given and (abs(factor) != 1 or not all(each in integers for each in given)):
            sides.update((True, False) if row.relation == "==" else (factor > 0,))
    return len(sides) == 2


def _is_difference(row: Row, integers: Container[int | None]) -> bool:
    factors = sorted(factor for _, factor in row.terms)
    return factors in ([1], [-1], [-1, 1]) and all(dimension in integers for dimension, _ in row.terms)


def _formula(row: Row) -> Tree:
    amount: Tree = str(row.constant)
    for dimension, factor in row.terms:
        amount = ("sum", amount, ("product", str(factor), ("x", str(dimension))))
    return _TESTS[row.relation], amount
