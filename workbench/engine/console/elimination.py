"""Removes old variables from a Z3 formula, and keeps it as small as its meaning allows."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import z3

from workbench.engine.console.formulas import Sort
from workbench.engine.console.z3_terms import Expression

_MAX_CUBES = 100
_EFFORT = 2_000_000
_PRODUCTS = {z3.Z3_OP_MUL, z3.Z3_OP_DIV, z3.Z3_OP_IDIV, z3.Z3_OP_MOD, z3.Z3_OP_POWER}


class ExistentialFormula(NamedTuple):
    body: Expression
    sorts: tuple[Sort, ...]
    hidden: tuple[Expression, ...] = ()  # Old variables that could not be eliminated.

    @property
    def closed(self) -> Expression:
        return z3.Exists(list(self.hidden), self.body) if self.hidden else self.body


def eliminate(region: ExistentialFormula, axes: list[Expression]) -> ExistentialFormula:
    """Eliminates the hidden variables of a set. Products of variables have no general elimination, so some may stay."""
    hidden: list[Expression] = []
    body = _opened(_solving_equations()(region.closed).as_expr(), hidden)
    solved = ExistentialFormula(body, region.sorts, tuple(hidden))
    cubes = _cubes(solved, axes, _is_linear(solved.body))
    return solved if cubes is None else ExistentialFormula(z3.Or(cubes), region.sorts)


@cache
def _solving_equations() -> Any:
    return z3.Repeat(z3.Then("qe-light", "simplify", "propagate-values"), 3)


def _cubes(region: ExistentialFormula, axes: list[Expression], linear: bool) -> list[Expression] | None:
    """Covers the region with model-based projections, until no model is left outside them. None if that fails.

    Without linearity only single points can be projected, which serves for a set that has few.
    """
    if not linear and any(map(z3.is_real, axes)):
        return None
    solver = _solver()
    cubes: list[Expression] = []
    solver.add(region.body)
    while (answer := solver.check()) == z3.sat and len(cubes) < _MAX_CUBES:
        model = solver.model()
        values = [model.eval(each, model_completion=True) for each in axes]
        if linear:
            tests = _implicant(region.body, model)
            if region.hidden:
                tests = _implicant(_projection(z3.And(tests), region.hidden, axes, model), model)
        else:
            tests = [axis == value for axis, value in zip(axes, values, strict=True)]
        cubes.append(z3.And(_without_redundant(tests, axes, values)))
        solver.add(z3.Not(cubes[-1]))
    return cubes if answer == z3.unsat else None


def _projection(cube: Expression, hidden: tuple[Expression, ...], axes: list[Expression], model: Any) -> Expression:
    """Projects the hidden variables out of a cube, around a model.

    Where Z3 leaves a variable in, as it can under `mod`, the model's values give a smaller part of the same set.
    """
    values = [(each, model.eval(each, model_completion=True)) for each in hidden]
    projection, allowed = model.project(list(hidden), cube), {axis.get_id() for axis in axes}
    variables = (each for each in _parts(projection) if each.decl().kind() == z3.Z3_OP_UNINTERPRETED)
    if all(each.get_id() in allowed for each in variables) and z3.is_true(model.eval(projection, True)):
        return projection
    return z3.simplify(z3.substitute(cube, *values))


def _solver() -> Any:
    solver = z3.SimpleSolver()
    solver.set(rlimit=_EFFORT)
    return solver


def _implicant(formula: Expression, model: Any) -> list[Expression]:
    """Comparisons that hold in the model and that make the formula hold."""
    tests, seen, pending = [], set(), [formula]
    while pending:
        if (part := pending.pop()).get_id() in seen:
            continue
        seen.add(part.get_id())
        holds, children = z3.is_true(model.eval(part, model_completion=True)), part.children()
        if (z3.is_and(part) and not holds) or (z3.is_or(part) and holds):
            pending.append(next(each for each in children if z3.is_true(model.eval(each, True)) == holds))
        elif children and z3.is_bool(children[0]):
            pending += children
        elif not z3.is_true(part) and not z3.is_false(part):
            tests.append(part if holds else z3.Not(part))
    return tests


def _without_redundant(tests: list[Expression], axes: list[Expression], values: list[Expression]) -> list[Expression]:
    solver = _solver()
    pins = (axis == value for axis, value in zip(axes, values, strict=True))
    # Saying that a value is fixed is shorter than the history that fixed it.
    kept = [pin for pin in pins if solver.check(*tests, z3.Not(pin)) == z3.unsat]
    if len(kept) == len(axes):
        return kept
    for at, test in enumerate(tests):
        if solver.check(*kept, *tests[at + 1 :], z3.Not(test)) != z3.unsat:
            kept.append(test)
    return kept


def _opened(expression: Expression, hidden: list[Expression]) -> Expression:
    """The formula with its existential variables as constants, which are added to `hidden`."""
    if z3.is_quantifier(expression) and expression.is_exists():
        constants = [z3.FreshConst(expression.var_sort(at)) for at in range(expression.num_vars())]
        hidden += constants
        return _opened(z3.substitute_vars(expression.body(), *reversed(constants)), hidden)
    if z3.is_and(expression):
        return z3.And([_opened(each, hidden) for each in expression.children()])
    return expression


def _parts(expression: Expression) -> Iterator[Expression]:
    seen, pending = set(), [expression]
    while pending:
        if (part := pending.pop()).get_id() not in seen:
            seen.add(part.get_id())
            yield part
            pending += part.children()


def _is_linear(expression: Expression) -> bool:
    for part in _parts(expression):
        if z3.is_quantifier(part):
            return False
        if (kind := part.decl().kind()) in _PRODUCTS:
            varies = [not (z3.is_int_value(each) or z3.is_rational_value(each)) for each in part.children()]
            if kind == z3.Z3_OP_POWER or (sum(varies) > 1 if kind == z3.Z3_OP_MUL else varies[1]):
                return False
    return True
