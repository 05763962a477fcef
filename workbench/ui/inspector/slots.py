"""Sentences with blanks. A template turns what is typed into its slots into an element, and back."""

import csv
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from workbench.language import parsing, printing
from workbench.language.expression_parser import NO_CONTEXT, Context
from workbench.language.tokens import is_word
from workbench.model.expressions import TRUE, Expr, Value, Var
from workbench.model.project import Project
from workbench.ui.inventory import Category, inventory_of
from workbench.ui.widgets import vocabulary


@dataclass(frozen=True)
class Scope:
    project: Project
    context: Context = NO_CONTEXT
    in_template: bool = False


@dataclass(frozen=True)
class SlotSyntax:
    """How one kind of value is typed."""

    read: Callable[[str, Scope], Any]
    write: Callable[[Any, Scope], str]
    words: Callable[[Scope], Iterable[str]] = lambda _: ()
    code: bool = True


@dataclass(frozen=True)
class Slot:
    label: str  # The words before the blank. Two slots without any, a list and a field, share a line.
    name: str
    syntax: SlotSyntax | Mapping[Any, str]
    hint: str = ""
    optional: bool = False


@dataclass(frozen=True)
class NestedSteps:
    """Steps inside a step, as cards of their own."""

    label: str
    templates: tuple["SentenceTemplate", ...]


@dataclass(frozen=True)
class SentenceTemplate:
    title: str
    slots: tuple[Slot, ...]
    build: Callable[..., Any]
    split: Callable[[Any], tuple[Any, ...] | None]
    blocks: tuple[NestedSteps, ...] = ()  # Their values follow those of the slots.

    def values_of(self, element: Any) -> tuple[Any, ...] | None:
        """What the slots hold for an element.

        None unless that is all of it, so that editing one slot never drops another part.
        """
        values = self.split(element)
        return values if values is not None and self.build(*values) == element else None


def fitting(templates: Iterable[SentenceTemplate], element: Any) -> SentenceTemplate:
    return next(template for template in templates if template.values_of(element) is not None)


def fields(kind: type, *names: str) -> Callable[[Any], tuple[Any, ...] | None]:
    return lambda element: tuple(getattr(element, name) for name in names) if isinstance(element, kind) else None


def optional(syntax: SlotSyntax, blank: Any = None) -> SlotSyntax:
    """The same syntax, in which blank text stands for `blank`."""
    return SlotSyntax(
        lambda text, scope: syntax.read(text, scope) if text.strip() else blank,
        lambda value, scope: "" if value == blank else syntax.write(value, scope),
        syntax.words,
        syntax.code,
    )


def single(syntax: SlotSyntax, what: str) -> SlotSyntax:
    """The syntax of one element, from that of a list of them."""

    def read(text: str, scope: Scope) -> Any:
        elements = syntax.read(text, scope)
        if len(elements) != 1:
            raise ValueError(f"Write exactly one {what} here.")
        return elements[0]

    return SlotSyntax(read, lambda element, scope: syntax.write((element,), scope), syntax.words)


def name(category: Category | None = None, *known: str, lower: bool = False) -> SlotSyntax:
    """The syntax of a name as it is, without quotes."""

    def read(text: str, _: Scope) -> str:
        if not text.strip():
            raise ValueError("A name is needed here.")
        return text.strip().lower() if lower else text.strip()

    def offered(scope: Scope) -> Iterable[str]:
        return dict.fromkeys((*known, *(inventory_of(scope.project).names(category) if category else ())))

    return SlotSyntax(read, lambda text, _: text, offered, code=False)


def whole_number(least: int | None = None) -> SlotSyntax:
    def read(text: str, _: Scope) -> int:
        value = parsing.parse_constant(text)
        if value.kind != "integer" or (least is not None and value.data < least):
            raise ValueError("Expected a whole number" + ("." if least is None else f" from {least} up."))
        return int(value.data)

    return SlotSyntax(read, lambda amount, _: str(amount))


def state_names(scope: Scope) -> Iterable[str]:
    return vocabulary.state_names(scope.project)


def _in_context(parse: Callable[[str, Context], Any], show: Callable[[Any, Context], str]) -> SlotSyntax:
    return SlotSyntax(
        lambda text, scope: parse(text, scope.context),
        lambda value, scope: show(value, scope.context),
        lambda scope: vocabulary.words(scope.project, scope.context),
    )


def _read_value(text: str, scope: Scope) -> Expr:
    """Reads a value. A lone word is text, unless it names a variable. The field then shows which it was taken for."""
    if not is_word(text.strip()):
        return parsing.parse_value(text, scope.context)
    names = inventory_of(scope.project)
    candidates = (parsing.parse_variable(text, scope.context), Var("shared", "", text.strip()))
    return next((var for var in candidates if names.has("variable", var)), Value("text", text.strip()))


def _read_constant(text: str, _: Scope) -> Value:
    return Value("text", text.strip()) if is_word(text.strip()) else parsing.parse_constant(text)


def _read_number(text: str, _: Scope) -> Value:
    value = parsing.parse_constant(text)
    if not value.is_number:
        raise ValueError("Expected a number.")
    return value


def _read_seconds(text: str, scope: Scope) -> Fraction:
    seconds = Fraction(_read_number(text, scope).data)
    if seconds < 0:
        raise ValueError("Expected a duration such as 5s.")
    return seconds


def _read_names(text: str, _: Scope) -> tuple[str, ...]:
    """Reads names between commas. One that has a comma itself stands in double quotes."""
    try:
        rows = list(csv.reader(text.splitlines(), skipinitialspace=True))
    except csv.Error:
        raise ValueError("This name is too long.") from None
    return tuple(dict.fromkeys(each.strip() for row in rows for each in row if each.strip()))


def _show_names(names: Iterable[str], _: Scope) -> str:
    return ", ".join('"' + each.replace('"', '""') + '"' if "," in each or '"' in each else each for each in names)


def _text_words(scope: Scope) -> Iterable[str]:
    return ("true", "false", *dict.fromkeys(printing.quote(t) for _, t in inventory_of(scope.project).names("text")))


PROSE = SlotSyntax(lambda text, _: text, lambda text, _: text, code=False)
CONDITION = _in_context(parsing.parse_condition, printing.show)
GUARD = optional(CONDITION, TRUE)
STEPS = _in_context(parsing.parse_steps, lambda steps, context: printing.show_steps(steps, context, "\n"))
TRIGGERS = _in_context(parsing.parse_triggers, lambda on, context: printing.show_triggers(on, context, "\n"))
VARIABLE = SlotSyntax(
    lambda text, scope: parsing.parse_variable(text, scope.context),
    lambda var, scope: printing.show_variable(var, scope.context),
    lambda scope: vocabulary.variable_words(scope.project, scope.context),
)
VALUE = SlotSyntax(_read_value, CONDITION.write, CONDITION.words)
CONSTANT = SlotSyntax(_read_constant, lambda value, _: printing.show_value(value), _text_words)
NUMBER = SlotSyntax(_read_number, CONSTANT.write)
AMOUNT = SlotSyntax(lambda text, scope: Fraction(_read_number(text, scope).data), lambda n, _: printing.show_number(n))
SECONDS = SlotSyntax(_read_seconds, lambda seconds, _: printing.show_seconds(seconds))
DURATION = SlotSyntax(
    lambda text, _: parsing.parse_value(text),
    lambda time, _: printing.show_duration(time) if isinstance(time, Value) else printing.show(time),
    VARIABLE.words,
)
NAMES = SlotSyntax(_read_names, _show_names, code=False)
