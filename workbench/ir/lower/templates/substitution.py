"""Turns steps into expressions: what each variable holds after them, in terms of the values before them."""

from collections.abc import Iterable, Mapping

from workbench.ir.lower.rules import FAULT
from workbench.ir.lower.templates.scalars import simplified
from workbench.model.expressions import (
    TRUE,
    And,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    rewrite,
    variables_in,
)
from workbench.model.plain import PlainStep
from workbench.model.steps import Branch, Write


class Substitution:
    """The values of variables after some steps, as expressions.

    `faults` are the conditions under which the steps run into a fault, by its message.
    """

    def __init__(self, steps: Iterable[PlainStep]) -> None:
        self.faults: dict[str, Expr] = {}
        self._values = self._run(steps, {}, TRUE)

    def before(self, expression: Expr) -> Expr:
        """What holds before the steps, if the expression holds after them."""
        return _substituted(expression, self._values)

    def _run(self, steps: Iterable[PlainStep], values: dict[Var, Expr], path: Expr) -> dict[Var, Expr]:
        for step in steps:
            if isinstance(step, Write) and step.target == FAULT and isinstance(step.value, Value):
                earlier = [self.faults[step.value.data]] if step.value.data in self.faults else []
                self.faults[step.value.data] = any_of([*earlier, path])
            elif isinstance(step, Write):
                values[step.target] = _substituted(step.value, values)
            elif isinstance(step, Branch):
                test = _substituted(step.condition, values)
                then = self._run(step.then, dict(values), all_of([path, test]))
                otherwise = self._run(step.otherwise, dict(values), all_of([path, negation(test)]))
                values = {var: _merged(var, test, then.get(var), otherwise.get(var)) for var in then | otherwise}
        return values


def _merged(var: Var, test: Expr, then: Expr | None, otherwise: Expr | None) -> Expr:
    # A temporary that one side leaves unwritten is not read after that side.
    missing = (then or otherwise) if var.scope == "state" and not var.owner else None
    then, otherwise = then or missing or var, otherwise or missing or var
    if then is otherwise or isinstance(test, Value):
        return then if test == TRUE else otherwise
    discrete = all(each.scope != "shared" for each in variables_in(test))
    if isinstance(then, Arithmetic) and then.operator in ("+", "-") and then.left is otherwise:
        # Counting would otherwise double the expression in each round.
        return Arithmetic(then.operator, otherwise, Conditional(test, then.right, number(0), discrete))
    return Conditional(test, then, otherwise, discrete)


def _substituted(expression: Expr, values: Mapping[Var, Expr]) -> Expr:
    def change(node: Expr) -> Expr:
        match node:
            case Var():
                return values.get(node, node)
            case Compare():
                return simplified(node)
            case And(operands):
                return all_of(operands)
            case Or(operands):
                return any_of(operands)
            case Not(operand):
                return negation(operand)
        return node

    return rewrite(expression, change) if values else expression
