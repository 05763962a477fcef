"""Sets of values as Z3 formulas, for what polyhedra cannot hold: products, and integers with gaps.

When Z3 cannot decide, a state is kept and not folded, so nothing is lost; a solution is given only with a model.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import z3

from workbench.engine.console import linearizing, z3_terms
from workbench.engine.console.elimination import ExistentialFormula, eliminate
from workbench.engine.console.formulas import (
    Apply,
    Formula,
    NeedsSolverError,
    SmtVariable,
    Sort,
    Step,
    Valuation,
    all_of,
    apply,
    conjuncts,
    factored,
    show,
    show_value,
    sort_of,
    unused_prefix,
    variables_in,
)
from workbench.engine.console.z3_terms import SORTS, Expression, expression_of
from workbench.workers.console_results import Checked

_FIRST_EFFORT = 50_000
_PATIENCE_MS = 2000
_PATIENCE_FOR_MODELS_MS = 20_000


def check(formula: Formula) -> Checked:
    variables = sorted(set(variables_in(formula)), key=lambda variable: variable.name)
    answer, solver = _ask(expression_of(formula, {}), None)
    if answer != z3.sat:
        return Checked("unsat" if answer == z3.unsat else "unknown", {})
    values = _values(solver.model(), {each: expression_of(each, {}) for each in variables})
    texts = {show(each): show_value(value) for each, value in values.items()}
    return Checked("sat", texts)


class Solver:
    def __init__(self) -> None:
        self.everything = ExistentialFormula(z3.BoolVal(True), ())
        self._kept: dict[Hashable, list[tuple[Expression, int]]] = defaultdict(list)

    def image(self, region: ExistentialFormula, step: Step) -> ExistentialFormula | None:
        before, names = _constrained(region, step)
        if _ask(before, _PATIENCE_MS)[0] == z3.unsat:
            return None
        sorts = tuple(map(sort_of, step.outputs))
        results = [new == expression_of(value, names) for new, value in zip(_axes(sorts), step.outputs, strict=True)]
        return eliminate(
            ExistentialFormula(z3.And(before, *results), sorts, (*region.hidden, *names.values())), _axes(sorts)
        )

    def meets(self, region: ExistentialFormula, step: Step) -> bool:
        return bool(_ask(_constrained(region, step)[0], _PATIENCE_MS)[0] != z3.unsat)

    def fold(
        self, key: Hashable, region: ExistentialFormula, number: int
    ) -> tuple[ExistentialFormula | None, int | None]:
        kept = self._kept[key]
        if kept and _ask(z3.And(region.body, z3.Not(z3.Or([other for other, _ in kept]))))[0] == z3.unsat:
            overlaps = (owner for other, owner in kept if _ask(z3.And(region.body, other))[0] != z3.unsat)
            return None, next(overlaps, None)
        kept.append((region.closed, number))
        return region, None

    def formula(self, region: ExistentialFormula, variables: Sequence[SmtVariable]) -> Formula:
        prefix = unused_prefix("#old", variables)
        hidden = [SmtVariable(f"{prefix}{at}", z3_terms.sort_of(each)) for at, each in enumerate(region.hidden, 1)]
        constants = (each.get_id() for each in (*_axes(region.sorts), *region.hidden))
        body = z3_terms.formula_of(region.body, dict(zip(constants, (*variables, *hidden), strict=True)))
        body = _readable(body, [*variables, *hidden])
        return apply("exists", *hidden, body) if hidden else body

    def witness(self, regions: Sequence[ExistentialFormula], steps: Sequence[Step]) -> list[Valuation] | None:
        """Values along a path, found from the steps alone, so that they also check the eliminations."""
        names = [_fresh(step) for step in steps]
        parts = [expression_of(step.guard, own) for step, own in zip(steps, names, strict=True)]
        for at, step in enumerate(steps[:-1]):
            pairs = zip(steps[at + 1].inputs, step.outputs, strict=True)
            parts += [names[at + 1][variable] == expression_of(value, names[at]) for variable, value in pairs]
        answer, solver = _ask(z3.And(parts), _PATIENCE_FOR_MODELS_MS)
        return [_values(solver.model(), own) for own in names] if answer == z3.sat else None


def _ask(expression: Expression, patience_ms: int | None = _PATIENCE_MS) -> tuple[Any, Any]:
    """Asks Z3 whether a formula can hold.

    The plain solver starts far sooner than the one that picks a strategy, and decides most questions.
    """
    solver = z3.SimpleSolver()
    solver.set(rlimit=_FIRST_EFFORT, timeout=_PATIENCE_MS)
    solver.add(expression)
    if (answer := solver.check()) != z3.unknown:
        return answer, solver
    solver = z3.Solver()
    if patience_ms:
        solver.set(timeout=patience_ms)
    solver.add(expression)
    return solver.check(), solver


def _values(model: Any, names: dict[SmtVariable, Expression]) -> Valuation:
    return {variable: z3_terms.value_of(model.eval(each, model_completion=True)) for variable, each in names.items()}


@cache
def _axes(sorts: tuple[Sort, ...]) -> list[Expression]:
    return [z3.Const(f"axis {at}", SORTS[sort]) for at, sort in enumerate(sorts)]


def _fresh(step: Step) -> dict[SmtVariable, Expression]:
    return {variable: z3.FreshConst(SORTS[variable.sort]) for variable in step.variables()}


def _constrained(region: ExistentialFormula, step: Step) -> tuple[Expression, dict[SmtVariable, Expression]]:
    names = _fresh(step)
    renaming = [(axis, names[variable]) for axis, variable in zip(_axes(region.sorts), step.inputs, strict=True)]
    return z3.And(z3.substitute(region.body, *renaming), expression_of(step.guard, names)), names


def _readable(formula: Formula, variables: list[SmtVariable]) -> Formula:
    """Linear comparisons in the form that those of polyhedra have."""
    if not isinstance(formula, Apply) or formula.operator == "exists":
        return formula
    if sort_of(formula.arguments[0]) == "Boolean":
        parts = tuple(_readable(each, variables) for each in formula.arguments)
        if formula.operator == "or":
            return factored(list(map(conjuncts, parts)))
        return all_of(parts) if formula.operator == "and" else Apply(formula.operator, parts)
    linearizer = linearizing.Linearizer(variables)
    try:
        cases = linearizer.cases(formula)
    except NeedsSolverError:
        return formula
    simple = len(cases) == 1 and len(cases[0]) == 1 and not linearizer.definitions
    return linearizing.formula_of(cases[0][0], variables) if simple else formula
