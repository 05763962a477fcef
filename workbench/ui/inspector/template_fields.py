"""The rows of the inspector that are typed in the language of templates."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace
from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.language import parsing, printing
from workbench.language.templates import labels
from workbench.language.templates.syntax import CodeError
from workbench.language.tokens import ExpressionError
from workbench.model import edits
from workbench.model.expressions import TRUE, Code, Expr, shared
from workbench.model.machines import Machine, MachineTemplate
from workbench.model.rules import Variable
from workbench.model.steps import Step, Updates
from workbench.ui.inspector import slots
from workbench.ui.inspector.form import Form
from workbench.ui.inspector.slots import Scope, SlotSyntax
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, clear_layout
from workbench.ui.widgets.text import tooltip

_MOST_CONSTANTS = 40


def _code(part: Literal["definitions", "selections", "parameters"]) -> SlotSyntax:
    """The syntax of text that is kept as typed, once the parser for that part of a template takes it."""

    def read(text: str, _: Scope) -> str:
        from workbench.language.templates.parser import parse_definitions, parse_parameters, parse_selections

        parsers = {"definitions": parse_definitions, "selections": parse_selections, "parameters": parse_parameters}
        try:
            parsers[part](text)
        except CodeError as error:
            lines = text.split("\n")
            start = sum(len(line) + 1 for line in lines[: max(error.line - 1, 0)])
            raise ExpressionError(f"Line {error.line}: {error}" if lines[1:] else str(error), start) from None
        return text.strip()

    return SlotSyntax(read, lambda text, _: text)


def _read_channel(text: str, _: Scope) -> str:
    select, sync, end = labels.split_head(text)
    if select or text[end:].strip():
        raise ValueError("Write a channel, and then ! to send or ? to receive.")
    return sync


def _read_guard(text: str, scope: Scope) -> Expr:
    return parsing.parse_template_condition(text) if scope.in_template else parsing.parse_condition(text)


def _show_guard(guard: Expr, scope: Scope) -> str:
    return (
        "" if guard == TRUE else guard.text if isinstance(guard, Code) and scope.in_template else printing.show(guard)
    )


def _read_steps(text: str, scope: Scope) -> tuple[Step, ...]:
    return parsing.parse_template_steps(text) if scope.in_template else parsing.parse_steps(text)


def _show_steps(steps: tuple[Step, ...], scope: Scope) -> str:
    if scope.in_template and len(steps) == 1 and isinstance(steps[0], Updates):
        return steps[0].text
    return printing.show_steps(steps, separator=";\n" if scope.in_template else "\n")


DEFINITIONS = _code("definitions")
SELECTIONS = _code("selections")
CHANNEL = SlotSyntax(_read_channel, lambda text, _: text)
GUARD = SlotSyntax(_read_guard, _show_guard, slots.GUARD.words)
STEPS = SlotSyntax(_read_steps, _show_steps, slots.STEPS.words)


def add_template_rows(form: Form[Machine]) -> None:
    def is_template() -> bool:
        return form.element.template is not None

    def own(name: str) -> tuple[Callable[[], str], Callable[[str], None]]:
        def put(text: str) -> None:
            form.change(template=replace(form.element.template or MachineTemplate(), **{name: text}))

        return lambda: getattr(form.element.template, name), put

    tip = "Draw it once, and run several instances. Its labels may then use channels, arrays and functions."
    form.switch("A template", (is_template, lambda on: form.change(template=MachineTemplate() if on else None)), tip)
    form.text("Parameters", own("parameters"), _code("parameters"), "const int[1, 3] id", shown=is_template)
    form.text("Each instance has", own("declarations"), DEFINITIONS, "clock x;", shown=is_template, wide=True)
    add_shared_rows(form, is_template)


def add_shared_rows(form: Form[Any], shown: Callable[[], object]) -> None:
    """Adds rows for the declarations and the system of the project, and a button for each constant in them."""

    def of_project(name: str) -> tuple[Callable[[], str], Callable[[str], None]]:
        def put(text: str) -> None:
            form.document.apply("Edit Declarations", replace(form.project, **{name: text}))

        return lambda: getattr(form.project, name), put

    form.text("All templates share", of_project("declarations"), DEFINITIONS, "chan go;", shown=shown, wide=True)
    hint = "one for each value of the parameters"
    form.text("Instances", of_project("system"), DEFINITIONS, hint, shown=shown, wide=True)
    box, listed = QWidget(), dict[str, int]()
    layout = QVBoxLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)

    def start(name: str, value: int) -> None:
        form.shell.run(_make_parameter(form.shell, name, value))

    def update() -> None:
        if (now := dict(_constants(form) if shown() else ())) == listed:
            return
        listed.clear()
        listed.update(now)
        clear_layout(layout)
        for name, value in now.items():
            link = button(f"{name} = {value}", partial(start, name, value), "link", "tune-variant")
            link.setToolTip(tooltip(f"Make {name} a parameter. Verify then says for which values each property holds."))
            layout.addWidget(link)

    form.on_update(update)
    form.heading("Make a constant a parameter", lambda: listed)
    form.add("", box, lambda: listed)


def _constants(form: Form[Any]) -> Iterable[tuple[str, int]]:
    from workbench.ir.lower.templates.instances import constants_of

    return list(constants_of(form.project).items())[:_MOST_CONSTANTS]


async def _make_parameter(shell: Shell, name: str, value: int) -> None:
    from workbench.ir.lower.templates import new_problems

    free, document = Variable(shared(name), "parameter", low=Fraction(0) if value >= 0 else None), shell.document
    generation = document.generation
    fresh = await shell.verifier.compute(new_problems, document.project, edits.declare(document.project, free))
    if generation != document.generation:
        return
    if fresh:
        shell.notify(f"{name} cannot be a parameter. {fresh[0]}.", "warning", key="parameter")
        return
    document.apply("Make Parameter", edits.declare(document.project, free))
    shell.window.banners.dismiss("parameter")
    shell.show_message(f"{name} is a parameter now. Press F5 to find the values for which each property holds.")
