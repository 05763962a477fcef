"""What is known of the cost of a call. It is computed from the arguments, so it may be negative or have no value."""

from collections.abc import Callable, Iterable

from workbench.ir.lower.agents.call_counters import ZERO
from workbench.ir.lower.agents.call_sites import Site
from workbench.ir.lower.agents.callers import implied
from workbench.language.printing import quote, show
from workbench.model.expressions import Arithmetic, Compare, Conditional, Expr, Or, Unknown, Value, Var
from workbench.model.rules import Variable
from workbench.model.steps import Step


def is_never_negative(site: Site) -> bool:
    chosen = {each.var for each in site.choices if each.low is not None and each.low >= 0}

    def is_sure(amount: Expr) -> bool:
        if isinstance(amount, Arithmetic):
            return amount.operator in ("+", "*") and is_sure(amount.left) and is_sure(amount.right)
        return amount in chosen or (isinstance(amount, Value) and amount.is_number and amount.data >= 0)

    return site.tool.cost is None or is_sure(site.bound(site.tool.cost))


def charged(site: Site, cost: Expr, declarations: Iterable[Variable], add: Callable[[Expr], list[Step]]) -> list[Step]:
    """The steps that add a cost to a sum, which must keep a value: without one it would never pass a limit again.

    A cost that is no number may be any amount. A declared number that is not set yet costs nothing.
    """
    numbers = [each for each in (*declarations, *site.choices) if each.is_numeric]
    if _is_number(cost, {each.var for each in numbers if each.initial is not None}):
        return add(cost)
    unknown = Unknown(f"what {quote(site.tool.name)} costs in {site.caller.title} if {show(cost)} is not a number")
    otherwise = [] if _is_number(cost, {each.var for each in numbers}) else add(unknown)
    return [implied(Or((Compare(">=", cost, ZERO), Compare("<", cost, ZERO))), add(cost), otherwise)]


def _is_number(amount: Expr, numbers: set[Var]) -> bool:
    """Whether it is a number whenever those variables are."""
    match amount:
        case Arithmetic("+" | "-" | "*", left, right) | Conditional(_, left, right):
            return _is_number(left, numbers) and _is_number(right, numbers)
        case Arithmetic(_, left, Value() as divisor):
            return _is_number(left, numbers) and divisor.is_number and divisor.data != 0
        case Value():
            return amount.is_number
    return amount in numbers
