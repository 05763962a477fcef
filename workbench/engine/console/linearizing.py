"""Formulas as unions of linear constraints, and back.

A truth value is a dimension that is 0 or 1. Constraints over integers are tightened to the integer points.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import product
from math import gcd
from typing import TypeAlias, TypeVar

from workbench.engine.console.formulas import (
    Apply,
    Formula,
    NeedsSolverError,
    SmtVariable,
    Sort,
    apply,
    negation,
    sort_of,
)
from workbench.engine.linear import CONSTANT, Form, Relation, Row, pin, row_of
from workbench.model.expressions import Number

Case: TypeAlias = tuple[Row, ...]
Item = TypeVar("Item")

MAX_CASES = 256

_FALSE = Row((), -1, ">=")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "===": "=/==", "=/==": "==="}
# The sign of left minus right, and its relation to zero.
_COMPARISONS: dict[str, list[tuple[int, Relation]]] = {
    ">": [(1, ">")],
    ">=": [(1, ">=")],
    "<": [(-1, ">")],
    "<=": [(-1, ">=")],
    "===": [(1, "==")],
    "=/==": [(1, ">"), (-1, ">")],
}


class Linearizer:
    """Turns formulas into linear constraints.

    Raises NeedsSolverError for what is not linear. Each quotient gets a dimension, fixed by `definitions`.
    """

    def __init__(self, variables: Sequence[SmtVariable]) -> None:
        self.sorts: list[Sort] = [variable.sort for variable in variables]
        self.definitions: list[Row] = []
        self._quotients: dict[object, int] = {}
        self._dimensions = {variable: at for at, variable in enumerate(variables)}

    def cases(self, formula: Formula, truth: bool = True) -> list[Case]:
        if isinstance(formula, SmtVariable):
            return [(pin(self._dimensions[formula], int(truth)),)]
        if not isinstance(formula, Apply):
            return [()] if formula == truth else []
        operator, arguments = formula.operator, formula.arguments
        first, last = arguments[0], arguments[-1]
        if operator == "not":
            return self.cases(first, not truth)
        if operator == "implies":
            return self.cases(apply("or", negation(first), last), truth)
        if operator in ("and", "or"):
            parts = [self.cases(each, truth) for each in arguments]
            return joined(parts) if (operator == "and") == truth else _capped(case for part in parts for case in part)
        if operator == "ite":
            return self._either(first, self.cases(arguments[1], truth), self.cases(last, truth))
        if operator in ("xor", "===", "=/==") and sort_of(first) == "Boolean":
            same = (operator == "===") == truth
            return self._either(first, self.cases(last, same), self.cases(last, not same))
        if operator == "divisible":
            return self.cases(apply("===", apply("mod", first, last), 0), truth)
        if operator not in _COMPARISONS:
            raise NeedsSolverError
        found = []
        for case, form in self.forms(apply("-", first, last)):
            for sign, relation in _COMPARISONS[operator if truth else _OPPOSITE[operator]]:
                row = tightened(row_of(_scaled(form, sign), relation), self.sorts)
                if row.terms or _holds(row):
                    found.append((*case, row) if row.terms else case)
        return found

    def forms(self, formula: Formula) -> list[tuple[Case, Form]]:
        """The value in each case."""
        if isinstance(formula, SmtVariable):
            return [((), {self._dimensions[formula]: 1})]
        if not isinstance(formula, Apply):
            return [((), {CONSTANT: int(formula) if formula.denominator == 1 else formula})]
        if sort_of(formula) == "Boolean":
            formula = apply("ite", formula, 1, 0)
        operator, (first, *rest) = formula.operator, formula.arguments
        if operator == "ite":
            return _capped(
                (case + inner, form)
                for truth, branch in zip((True, False), rest, strict=True)
                for case, (inner, form) in product(self.cases(first, truth), self.forms(branch))
            )
        values = self.forms(first)
        if not rest and operator in ("-", "toReal"):
            return [(case, _scaled(form, -1 if operator == "-" else 1)) for case, form in values]
        if not rest:
            raise NeedsSolverError
        for other in rest:
            pairs = product(values, self.forms(other))
            values = _capped((a + b, self._combined(operator, left, right)) for (a, left), (b, right) in pairs)
        return values

    def _either(self, test: Formula, then: list[Case], otherwise: list[Case]) -> list[Case]:
        return _capped(joined([self.cases(test), then]) + joined([self.cases(test, False), otherwise]))

    def _combined(self, operator: str, left: Form, right: Form) -> Form:
        if operator in ("+", "-"):
            return added(left, right, 1 if operator == "+" else -1)
        if operator == "*" and _constant(right) is None:
            left, right = right, left
        factor = _constant(right)
        if operator == "*" and factor is not None:
            return _scaled(left, factor)
        if not factor or operator not in ("/", "div", "mod"):
            raise NeedsSolverError
        if operator == "/":
            return _scaled(left, 1 / Fraction(factor))
        dimension = self._quotients.setdefault((frozenset(left.items()), factor), len(self.sorts))
        quotient: Form = {dimension: 1}
        remainder = added(left, quotient, -factor)
        if dimension == len(self.sorts):
            self.sorts.append("Integer")
            self.definitions += (
                row_of(remainder, ">="),
                row_of(added({CONSTANT: max(factor, -factor) - 1}, remainder, -1), ">="),
            )
        return quotient if operator == "div" else remainder


def joined(parts: Iterable[list[Case]]) -> list[Case]:
    """The conjunction of unions."""
    cases: list[Case] = [()]
    for part in parts:
        unions = (tuple(dict.fromkeys(case + other)) for case in cases for other in part if not _clash(case, other))
        cases = _capped(unions)
    return cases


def _clash(case: Case, other: Case) -> bool:
    """Whether two cases plainly contradict each other, as the same condition taken both ways does."""
    for row in other if case else ():
        opposite = tuple((dimension, -factor) for dimension, factor in row.terms)
        for each in case:
            room = each.constant + row.constant
            if each.terms == opposite and (room < 0 or (room == 0 and ">" in (each.relation, row.relation))):
                return True
    return False


def tightened(row: Row, sorts: Sequence[Sort]) -> Row:
    if not row.terms or any(sorts[dimension] != "Integer" for dimension, _ in row.terms):
        return row
    common = gcd(*(factor for _, factor in row.terms))
    if row.relation == "==" and row.constant % common:
        return _FALSE
    constant = (row.constant - (row.relation == ">")) // common
    terms = tuple((dimension, factor // common) for dimension, factor in row.terms)
    return Row(terms, constant, "==" if row.relation == "==" else ">=")


def formula_of(row: Row, variables: Sequence[SmtVariable]) -> Formula:
    """A linear constraint as a formula, with the last variable on the left and no negative coefficients."""
    dimension, factor = row.terms[-1]
    if variables[dimension].sort == "Boolean":
        return variables[dimension] if row.constant else negation(variables[dimension])
    real = any(variables[each].sort == "Real" for each, _ in row.terms)
    unit: Number = Fraction(1, factor) if real and abs(factor) > 1 else 1 if factor > 0 else -1
    number = Fraction if real else int
    left: list[Formula] = []
    right: list[Formula] = []
    for each, amount in reversed(row.terms):
        term: Formula = apply("toReal", variables[each]) if real and variables[each].sort != "Real" else variables[each]
        size = abs(amount) * max(unit, -unit)
        (left if amount * unit > 0 else right).append(term if size == 1 else apply("*", number(size), term))
    bound = -row.constant * unit
    if right and bound:
        right = [apply("+" if bound > 0 else "-", _total(right), number(max(bound, -bound)))]
    operator = "===" if row.relation == "==" else row.relation if factor > 0 else row.relation.replace(">", "<")
    return apply(operator, _total(left), _total(right or [number(bound)]))


def _total(terms: list[Formula]) -> Formula:
    return terms[0] if len(terms) == 1 else Apply("+", tuple(terms))


def _holds(row: Row) -> bool:
    return row.constant == 0 if row.relation == "==" else row.constant > 0 if row.relation == ">" else row.constant >= 0


def _constant(form: Form) -> Number | None:
    return None if any(factor for key, factor in form.items() if key != CONSTANT) else form.get(CONSTANT, 0)


def _scaled(form: Form, factor: Number) -> Form:
    return form if factor == 1 else {key: amount * factor for key, amount in form.items()}


def added(left: Form, right: Form, factor: Number) -> Form:
    total = {**left, **{key: left.get(key, 0) + factor * amount for key, amount in right.items()}}
    return {key: amount for key, amount in total.items() if amount}


def _capped(items: Iterable[Item]) -> list[Item]:
    kept = []
    for item in items:
        kept.append(item)
        if len(kept) > MAX_CASES:
            raise NeedsSolverError
    return kept
