"""Variables that remember the outcome of an unknown, so that it comes out the same when it is asked for again.

The unknown is evaluated even where a memo overrules it, since the run still rests on a guess.
"""

from workbench.ir.lower.home.comparisons import sum_of
from workbench.ir.lower.home.symbols import LinearSum, Reading, Symbol
from workbench.language.printing import show
from workbench.model.events import CALENDAR
from workbench.model.expressions import Compare, Expr, Unknown, Var, all_of, negation
from workbench.model.steps import Branch, Step, Write

_PREFIX = "memo of "


def memo(owner: str, name: str) -> Var:
    return Var("state", owner, f"{_PREFIX}{name}")


def is_memo(var: Var) -> bool:
    return var.scope == "state" and var.name.startswith(_PREFIX)


def computed_from(given: Symbol, how: str, target: Var, unknown: Unknown) -> list[Step]:
    """The steps that write what `how` makes of the given value. Equal amounts give equal results."""
    argument: Expr
    if isinstance(given, Reading):
        argument = given.var
    elif isinstance(given, LinearSum) and all(var not in CALENDAR for var, _ in given.terms):
        argument, how = sum_of(given), f"{how} {given.rounding} {given.unit}"
    else:
        return [Write(target, unknown)]
    last, result = (memo(target.owner, f"the {each} of {how}") for each in ("argument", "result"))
    is_new = all_of((Compare("==", argument, argument), negation(Compare("==", last, argument))))  # It may be unset.
    # Checks of the text alone take two writes of one variable for the same, so it is named after its argument.
    value = Var("local", target.owner, f"{how} of {show(argument)}")
    choice = Branch(is_new, (Write(last, argument), Write(result, value)), (Write(value, result),), implied=True)
    return [Write(value, unknown), choice, Write(target, value)]
