"""Decides, with Z3, what Maude leaves of a condition over unknown amounts."""

import operator
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import z3

from workbench.engine.candidates import limits_of
from workbench.engine.interpreter import Tree
from workbench.model.expressions import Number
from workbench.model.rules import Variable

_EFFORT = 1_000_000  # Z3's own measure of work, so that the answer does not depend on the machine's load.
_OPERATORS = {
    "sum": operator.add,
    "difference": operator.sub,
    "product": operator.mul,
    "quotient": lambda left, right: _real(left) / _real(right),
    "both": z3.And,
    "either": z3.Or,
    "neg": z3.Not,
    "whole": lambda amount: z3.IsInt(_real(amount)),
    "positive": lambda amount: amount > 0,
    "nonnegative": lambda amount: amount >= 0,
    "zero": lambda amount: amount == 0,
}


class UndecidableError(Exception):
    """Z3 gave up, or its only solution is irrational."""


def solve(formula: Tree, unknowns: Mapping[int, Variable]) -> dict[int, Number] | None:
    """Amounts for which the formula holds, whole ones if that is possible, or None if there are none."""
    solver = z3.SimpleSolver()
    solver.set("rlimit", _EFFORT)
    amounts = {
        index: z3.Int(f"x{index}") if declared.type == "integer" else z3.Real(f"x{index}")
        for index, declared in unknowns.items()
    }
    solver.add(_translate(formula, amounts))
    for index, declared in unknowns.items():
        low, high = limits_of(declared)
        solver.add([amounts[index] >= z3.RealVal(str(low))] if low is not None else [])
        solver.add([amounts[index] <= z3.RealVal(str(high))] if high is not None else [])
    outcome = solver.check()
    if outcome == z3.unsat:
        return None
    solution = _solution(solver, amounts) if outcome == z3.sat else None
    if solution is None or any(amount.denominator != 1 for amount in solution.values()):
        solver.set("rlimit", _EFFORT // 100)  # Whole numbers only read better.
        solver.add([z3.IsInt(amount) for amount in amounts.values() if amount.is_real()])
        solution = (_solution(solver, amounts) if solver.check() == z3.sat else None) or solution
    if solution is None:
        raise UndecidableError
    return solution


def _solution(solver: Any, amounts: Mapping[int, Any]) -> dict[int, Number] | None:
    model = solver.model()
    found = {index: model.eval(_real(amount), model_completion=True) for index, amount in amounts.items()}
    if not all(map(z3.is_rational_value, found.values())):
        return None
    return {index: Fraction(each.numerator_as_long(), each.denominator_as_long()) for index, each in found.items()}


def _real(amount: Any) -> Any:
    """Integers stay integers elsewhere, since Z3 may search for ever among reals that happen to be whole."""
    return z3.ToReal(amount) if amount.is_int() else amount


def _translate(tree: Tree, amounts: Mapping[int, Any]) -> Any:
    if isinstance(tree, str):
        return z3.BoolVal(tree == "yes") if tree in ("yes", "no") else (z3.RealVal if "/" in tree else z3.IntVal)(tree)
    if tree[0] == "x":
        return amounts[int(tree[1])]
    return _OPERATORS[tree[0]](*(_translate(part, amounts) for part in tree[1:]))
