"""Tests that plainly cannot hold together. It spares Maude questions and cases, and says no when in doubt."""

from collections.abc import Callable

from workbench.model.expressions import And, Arithmetic, Compare, Expr, Not, Or, Unknown, Value, Var, variables_in, walk

_ABOVE, _BELOW = (">", ">="), ("<", "<=")


def exclusive(one: Expr, other: Expr, counts: Callable[[Var], bool] = lambda _: True) -> bool:
    """Only tests of the variables that count are looked at."""
    for ours, theirs in ((one, other), (other, one)):
        if isinstance(ours, Or):
            return all(exclusive(each, theirs, counts) for each in ours.operands)
    for ours, theirs in ((one, other), (other, one)):
        if isinstance(ours, And):
            return any(exclusive(each, theirs, counts) for each in ours.operands)
    for ours, theirs in ((one, other), (other, one)):
        if isinstance(ours, Not) and isinstance(theirs, Compare) and ours.operand == theirs:
            return not any(isinstance(node, Unknown | Arithmetic) for node in walk(theirs)) and all(
                map(counts, variables_in(theirs))
            )
    match one, other:
        case Compare(first, Var() as var, Value() as left), Compare(second, same, Value() as right) if var == same:
            return counts(var) and (_apart(first, left, second, right) or _apart(second, right, first, left))
    return False


def _apart(first: str, left: Value, second: str, right: Value) -> bool:
    if not left.is_number or not right.is_number:
        return first == second == "==" and left != right
    touching = left.data == right.data and (first == "<" or second == ">")
    return first in ("==", *_BELOW) and second in ("==", *_ABOVE) and (left.data < right.data or touching)
