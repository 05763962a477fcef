"""Formulas to Z3's expressions and back."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import z3

from workbench.engine.console.formulas import (
    Apply,
    Formula,
    SmtVariable,
    Sort,
    all_of,
    any_of,
    apply,
    negation,
    unused_prefix,
)

Expression: TypeAlias = Any

SORTS: dict[Sort, Any] = {"Boolean": z3.BoolSort(), "Integer": z3.IntSort(), "Real": z3.RealSort()}

_DIGITS = 10
_UNARY: dict[str, Callable[..., Expression]] = {
    "not": z3.Not,
    "-": operator.neg,
    "toReal": z3.ToReal,
    "toInteger": z3.ToInt,
    "isInteger": z3.IsInt,
}
_BINARY: dict[str, Callable[..., Expression]] = {
    "xor": z3.Xor,
    "implies": z3.Implies,
    "===": operator.eq,
    "=/==": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "div": operator.truediv,
    "mod": operator.mod,
    "divisible": lambda number, divisor: number % divisor == 0,
}
_WHOLE: dict[str, Callable[..., Expression]] = {
    "and": z3.And,
    "or": z3.Or,
    "ite": z3.If,
    "exists": lambda *parts: z3.Exists(list(parts[:-1]), parts[-1]),
}
_NAMES = {"=": "===", "=>": "implies", "if": "ite", "to_real": "toReal", "to_int": "toInteger", "is_int": "isInteger"}
_NAMES |= {"distinct": "=/==", "div0": "div", "mod0": "mod", "/0": "/"}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "===": "=/==", "=/==": "==="}


def expression_of(formula: Formula, names: Mapping[SmtVariable, Expression]) -> Expression:
    if isinstance(formula, SmtVariable):
        return names[formula] if formula in names else z3.Const(formula.name, SORTS[formula.sort])
    if isinstance(formula, bool):
        return z3.BoolVal(formula)
    if not isinstance(formula, Apply):
        return z3.IntVal(formula) if isinstance(formula, int) else z3.RealVal(str(formula))
    arguments = [expression_of(each, names) for each in formula.arguments]
    if formula.operator in _WHOLE:
        return _WHOLE[formula.operator](*arguments)
    if len(arguments) == 1:
        return _UNARY[formula.operator](*arguments)
    return reduce(_BINARY[formula.operator], arguments)


def sort_of(expression: Expression) -> Sort:
    return "Boolean" if z3.is_bool(expression) else "Integer" if z3.is_int(expression) else "Real"


def value_of(expression: Expression) -> Formula:
    if z3.is_algebraic_value(expression):
        return SmtVariable(expression.as_decimal(_DIGITS), "Real")
    return formula_of(expression, {})


def formula_of(expression: Expression, names: Mapping[int, SmtVariable]) -> Formula:
    """Translates a Z3 expression into a formula. `names` gives the variable for each constant's id."""
    if z3.is_true(expression) or z3.is_false(expression):
        return bool(z3.is_true(expression))
    if z3.is_int_value(expression):
        return int(expression.as_long())
    if z3.is_rational_value(expression):
        return Fraction(expression.as_fraction())
    if z3.is_quantifier(expression):
        return _quantified(expression, names)
    if expression.decl().kind() == z3.Z3_OP_UNINTERPRETED:
        return names[expression.get_id()]
    name, arguments = expression.decl().name(), tuple(formula_of(each, names) for each in expression.children())
    if name in ("and", "or"):
        return all_of(arguments) if name == "and" else any_of(arguments)
    if name == "not" and isinstance(test := arguments[0], Apply) and test.operator in _NEGATED:
        return Apply(_NEGATED[test.operator], test.arguments)
    if name == "^":
        return Apply("*", arguments[:1] * int(str(arguments[1])))
    return arguments[0] if name in "+*" and len(arguments) == 1 else Apply(_NAMES.get(name, name), arguments)


def _quantified(quantifier: Expression, names: Mapping[int, SmtVariable]) -> Formula:
    constants = [z3.FreshConst(quantifier.var_sort(at)) for at in range(quantifier.num_vars())]
    prefix = unused_prefix("#any", names.values())
    bound = {
        each.get_id(): SmtVariable(f"{prefix}{at}", sort_of(each)) for at, each in enumerate(constants, len(names))
    }
    body = formula_of(z3.substitute_vars(quantifier.body(), *reversed(constants)), {**names, **bound})
    if quantifier.is_exists():
        return apply("exists", *bound.values(), body)
    return negation(apply("exists", *bound.values(), negation(body)))
