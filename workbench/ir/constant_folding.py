"""Constant propagation in plain expressions, which lets lowering leave out the branches that cannot be taken."""

from collections.abc import Mapping, Sequence

from workbench.model.expressions import (
    FALSE,
    ORDERINGS,
    TRUE,
    UNSET,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    rewrite,
)
from workbench.model.plain import PlainStep, branch


def substituted(expression: Expr, values: Mapping[Var, Expr]) -> Expr:
    """The expression with the variables replaced, and tests of constants worked out."""

    def folded(node: Expr) -> Expr:
        if isinstance(node, Var):
            return values.get(node, node)
        if isinstance(node, Compare):
            return _compared(node)
        if isinstance(node, Not):
            return negation(node.operand)
        if isinstance(node, And):
            return all_of(node.operands)
        return any_of(node.operands) if isinstance(node, Or) else node

    return rewrite(expression, folded)


def guarded(condition: Expr, then: Sequence[PlainStep], otherwise: Sequence[PlainStep] = ()) -> list[PlainStep]:
    """A branch, or just one side of it if the condition is a constant."""
    if isinstance(condition, Value):
        return list(then if condition == TRUE else otherwise)
    return [branch(condition, then, otherwise)] if then or otherwise else []


def differs(one: Expr, other: Expr) -> Expr:
    """Whether writing one where the other stands is a change. Unlike `!=` it also holds if just one is unset."""
    for variable, value in ((one, other), (other, one)):
        if isinstance(value, Value) and value != UNSET:
            return negation(_compared(Compare("==", variable, value)))
    return Compare("differs", one, other)


def _compared(test: Compare) -> Expr:
    left, right = test.left, test.right
    if test.operator != "differs" and UNSET in (left, right):
        return FALSE
    if not (isinstance(left, Value) and isinstance(right, Value)):
        return test
    if test.operator in ORDERINGS:
        holds = left.is_number and right.is_number and ORDERINGS[test.operator](left.data, right.data)
    elif left.is_number and right.is_number and left.data == right.data and left != right:
        return test  # Whether the spelling counts depends on declarations.
    else:
        holds = (left == right) == (test.operator == "==")
    return TRUE if holds else FALSE
