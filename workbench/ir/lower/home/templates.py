"""The symbolic value of a setting with templates in it. They are parsed and never run."""

import ast
import re
from fractions import Fraction
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError
from msgspec.structs import replace

from workbench.ir.lower.home import intervals
from workbench.ir.lower.home.comparisons import NOW, compare
from workbench.ir.lower.home.evaluation import TemplateContext, TemplateFailure, TooMuchWork
from workbench.ir.lower.home.interpreter import JinjaInterpreter, syntax_tree
from workbench.ir.lower.home.literals import SECRET, is_template
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNSURE,
    LinearSum,
    Moment,
    Opaque,
    Reading,
    Span,
    Symbol,
    arms_of,
    cases,
    is_sure,
    mapped,
    named,
    simplified,
    with_tests,
)
from workbench.model.events import TRIGGER_ID
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Value,
    Var,
    any_of,
    constant,
    negation,
)

_MAX_PERIODS = 8
_NUMERIC = re.compile(r"[+-]?(?!0\d)\d*(?:\.\d*)?")


class Rendered(NamedTuple):
    value: Symbol
    failure: Expr = FALSE  # When the template raises an error.
    reads: tuple[Var, ...] = ()


def render(data: Any, surroundings: TemplateContext, *, parse: bool = True) -> Rendered:
    """The value of any setting. With `parse`, text that spells a number or a list becomes one, as in a variable."""
    if isinstance(data, list | dict):
        parts = [render(each, surroundings) for each in (data.values() if isinstance(data, dict) else data)]
        values = [each.value for each in parts]
        return Rendered(
            dict(zip(data, values, strict=True)) if isinstance(data, dict) else values,
            any_of(dict.fromkeys(each.failure for each in parts)),
            tuple(var for each in parts for var in each.reads),
        )
    if not is_template(data):
        return Rendered(OPAQUE if isinstance(data, str) and data.startswith(SECRET) else data)
    interpreter, text = JinjaInterpreter(surroundings), data.strip()
    value = _output(interpreter, text)
    if _is_vague(value):
        value = value if (better := _case_by_case(interpreter, text)) == OPAQUE else better
    if interpreter.has_imported and (_is_vague(value) or not all(is_sure(test) for test, _ in arms_of(value))):
        interpreter.read_unnamed()  # The part that is not understood may be about entities that the text does not name.

    def finished(test: Expr) -> Expr:
        return named(simplified(test, lambda atom: _without_ages(atom, surroundings)) if has_ages else test, text)

    has_ages = "last_" in text or "timestamp" in text or interpreter.has_imported
    value = with_tests(mapped(value, _parsed) if parse else value, finished, _lasting if has_ages else None)
    return Rendered(value, finished(any_of(interpreter.failures)), tuple(interpreter.reads))


def _output(interpreter: JinjaInterpreter, text: str) -> Symbol:
    try:
        return interpreter.output(syntax_tree(text))
    except TemplateFailure:
        interpreter.failures = {TRUE: None}
    except (TooMuchWork, TemplateSyntaxError, RecursionError):
        interpreter.failures, interpreter.has_overflowed = {}, True
    return OPAQUE


def _is_vague(value: Symbol) -> bool:
    return any(isinstance(each, Opaque) for _, each in arms_of(value))


def _case_by_case(first: JinjaInterpreter, text: str) -> Symbol:
    """Evaluates the template anew for each trigger or each hour, where the first evaluation lost track of them.

    The value is opaque if that does not help.
    """
    surroundings = first.surroundings
    runs: list[tuple[Expr, JinjaInterpreter]]
    if by_trigger := first.has_overflowed and bool(first.trigger_ids):
        names = [*first.trigger_ids, constant("any other trigger")]
        runs = [(Compare("==", TRIGGER_ID, each), JinjaInterpreter(surroundings, trigger_id=each)) for each in names]
    elif first.has_read_hour:
        runs = [(compare("<", NOW, 3600 * (hour + 1)), JinjaInterpreter(surroundings, hour=hour)) for hour in range(24)]
    else:
        return OPAQUE
    arms = []
    for test, run in runs:
        arms.append((test, _output(run, text)))
        first.reads |= run.reads
        if any(each == OPAQUE for _, each in arms_of(arms[-1][1])):
            return OPAQUE
    value = cases([*arms[:-1], (TRUE, arms[-1][1])])
    # Each test of the time makes the searches larger.
    is_plain = not _is_vague(value) and len(arms_of(value)) <= _MAX_PERIODS
    return value if is_plain or by_trigger else intervals.hull([value])


def _without_ages(atom: Expr, surroundings: TemplateContext) -> Expr:
    if not isinstance(atom, Compare) or not isinstance(age := atom.left, Var) or age.scope != "hidden":
        return atom
    if not age.owner or not isinstance(bound := atom.right, Value):
        return UNSURE
    if not bound.is_number:
        return surroundings.is_older(age, None)
    if atom.operator == "==" or bound.data <= 0:
        return UNSURE
    test = surroundings.is_older(age, Fraction(bound.data))
    return test if atom.operator in (">", ">=") else negation(test)


def _lasting(leaf: Symbol) -> Symbol:
    """Makes an age or a timestamp opaque, since it does not outlast its evaluation."""
    amount = leaf.seconds if isinstance(leaf, Moment | Span) else leaf
    return OPAQUE if isinstance(amount, LinearSum) and any(var.scope == "hidden" for var, _ in amount.terms) else leaf


def _parsed(value: Symbol) -> Symbol:
    if isinstance(value, Reading) and not value.options:
        return replace(value, is_text=False)
    if not isinstance(value, str) or not (value[:1] in "[{(TFN" or _NUMERIC.fullmatch(value)):
        return value
    try:
        result = ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return value
    return result if isinstance(result, int | float | list | dict | tuple | None) else value
