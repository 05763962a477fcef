"""Decides, with Z3, what Maude leaves of a condition over unknown amounts."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

import z3

from workbench.engine.candidates import limits_of
from workbench.engine.maude.interpreter import Tree
from workbench.model.expressions import Number
from workbench.model.rules import Variable

_EFFORT = 1_000_000  # Z3's own measure of work, so that the answer does not depend on the machine's load.
# Z3 reads SMT-LIB several times faster than it builds terms from Python, and makes reals of integers as needed.
_OPERATORS = {
    "sum": "(+ {})",
    "difference": "(- {})",
    "product": "(* {})",
    "quotient": "(/ {})",
    "floored": "(to_int {})",
    "both": "(and {})",
    "either": "(or {})",
    "neg": "(not {})",
    "whole": "(is_int {})",
    "positive": "(> {} 0)",
    "nonnegative": "(>= {} 0)",
    "zero": "(= {} 0)",
}
_TRUTHS = {"yes": "true", "no": "false"}


class UndecidableError(Exception):
    """Z3 gave up, or its only solution is irrational."""


def solve(formula: Tree, unknowns: Mapping[int, Variable]) -> Mapping[int, Number] | None:
    """Amounts for which the formula holds, whole ones if that is possible, or None if there are none."""
    tests = [_text(formula)]
    for index, declared in unknowns.items():
        limits = zip((">=", "<="), limits_of(declared), strict=True)
        tests += [f"({relation} x{index} {_text(str(limit))})" for relation, limit in limits if limit is not None]
    # Integers stay integers, since Z3 may search for ever among reals that happen to be whole.
    sorts = tuple((index, "Int" if declared.type == "integer" else "Real") for index, declared in unknowns.items())
    return _solved(f"(assert (and {' '.join(tests)}))", sorts)


@lru_cache(maxsize=4096)
def _solved(assertion: str, sorts: tuple[tuple[int, str], ...]) -> Mapping[int, Number] | None:
    solver = z3.SimpleSolver()
    solver.set("rlimit", _EFFORT)
    solver.from_string("".join(f"(declare-const x{index} {sort})" for index, sort in sorts) + assertion)
    outcome = solver.check()
    if outcome == z3.unsat:
        return None
    amounts = {index: (z3.Int if sort == "Int" else z3.Real)(f"x{index}") for index, sort in sorts}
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
    found = {index: model.eval(amount, model_completion=True) for index, amount in amounts.items()}
    if any(map(z3.is_algebraic_value, found.values())):
        return None
    return {index: Fraction(each.as_string()) for index, each in found.items()}


def _text(tree: Tree) -> str:
    if isinstance(tree, str):
        numerator, _, denominator = tree.partition("/")
        whole = f"(- {numerator[1:]})" if numerator.startswith("-") else _TRUTHS.get(tree, numerator)
        return f"(/ {whole} {denominator})" if denominator else whole
    return f"x{tree[1]}" if tree[0] == "x" else _OPERATORS[tree[0]].format(" ".join(map(_text, tree[1:])))
