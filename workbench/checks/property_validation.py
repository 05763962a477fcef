"""Finds properties that claim nothing as written: incomplete ones, ignored fields, and values that a type lacks."""

from collections.abc import Iterator, Mapping

from workbench.language.printing import quote, show, show_value
from workbench.model.expressions import TRUE, Compare, Value, Var, walk
from workbench.model.properties import Property
from workbench.model.rules import Variable, fits


def property_faults(claim: Property, declared: Mapping[Var, Variable]) -> Iterator[str]:
    kind = quote(claim.kind.replace("_", " "))
    if claim.kind == "leads_to":
        if claim.response == TRUE:
            yield "it does not say what its condition leads to; give it a response"
    else:
        if claim.kind == "no_deadlock" and claim.condition != TRUE:
            yield f"{kind} takes no condition"
        if claim.kind != "no_deadlock" and claim.condition == TRUE:
            yield f'{kind} needs a condition other than "true"'
        if claim.response != TRUE:
            yield f'{kind} takes no response; only "leads to" does'
        if claim.within is not None:
            yield f'{kind} takes no deadline; only "leads to" does'
    for test in (node for part in (claim.condition, claim.response) for node in walk(part)):
        if isinstance(test, Compare):
            for var, value in ((test.left, test.right), (test.right, test.left)):
                if isinstance(var, Var) and isinstance(value, Value) and var in declared:
                    yield from _mismatch(test, declared[var], value)


def _mismatch(test: Compare, declared: Variable, value: Value) -> Iterator[str]:
    """Says if a test compares a variable with a value that its type lacks.

    A number outside the declared range is no fault: a property may well claim that the range is kept.
    """
    if declared.type == "any" or (declared.is_numeric and value.is_number):
        return
    name = show(declared.var)
    if not declared.is_numeric and test.operator not in ("==", "!="):
        yield f"{name} is not a number, so {show(test)} can never be true"
    elif not fits(declared, value):
        listed = ", ".join(map(show_value, declared.listed))
        held = f"one of {listed}" if listed else "a number" if declared.is_numeric else "text"
        yield f"{name} cannot be {show_value(value)}: it is {held}"
