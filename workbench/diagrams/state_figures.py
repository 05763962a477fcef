"""How states and the labels of transitions look."""

from collections.abc import Sequence

from msgspec.structs import replace

from workbench.diagrams import text
from workbench.diagrams.cards import MARGIN, step_text
from workbench.diagrams.elements import CardRow, Figure, Label, Shape
from workbench.diagrams.geometry import Size
from workbench.diagrams.nested_diagram import label_of
from workbench.language.printing import (
    as_written,
    show_label,
    show_number,
    show_occasion,
    show_variable,
)
from workbench.model.expressions import TRUE
from workbench.model.machines import State, Transition
from workbench.model.refs import Ref

_WIDEST = 260.0
_MOST_DETAILS = 8
_MOST_STEPS = 3
_DOTS: dict[str, tuple[Shape, Size, tuple[str, ...]]] = {
    "initial": ("initial", (16, 16), ()),
    "choice": ("choice", (32, 32), ()),
    "fork": ("bar", (56, 8), ()),
    "join": ("bar", (56, 8), ()),
    "history": ("history", (32, 32), ("H",)),
    "deep_history": ("history", (32, 32), ("H*",)),
}


def state_figure(
    state: State, machine: str, parent: Ref | None, staying: Sequence[Transition], folded: bool | None, region: bool
) -> Figure:
    """Builds the figure of a state.

    `staying` are its transitions without a target, and `region` says that its parent is parallel.
    """
    ref = Ref("state", state.id, machine)
    if state.kind in _DOTS:
        shape, size, title = _DOTS[state.kind]
        return Figure(ref, shape, size, title, parent=parent)
    details = _details(state, machine, staying)
    if state.kind == "final" and state.anonymous and not details:
        return Figure(ref, "end", (24, 24), parent=parent)
    if region and state.anonymous and folded is False and not details:
        return Figure(ref, "region", (64, 6), parent=parent)
    title, width = text.wrap(state.label or state.name, text.TITLE, _WIDEST, 3)
    marks = ("parallel" * (state.kind == "parallel"), "urgent" * state.urgent, "committed" * state.committed)
    subtitle = " · ".join(filter(None, marks))
    header = (40 if folded is None and not details else 32) + (len(title) - 1) * text.TITLE.line_height
    header += (text.SMALL.line_height - 2) * bool(subtitle)
    width = max(width, text.width(subtitle, text.SMALL)) + (2 * MARGIN + 4 if folded is None else 2 * MARGIN + 24)
    rows, top = [], header + 3.0
    for tag, words, stays in details:
        indent = text.width(tag.upper(), text.TAG) + 6 if tag else 0
        lines, used = text.wrap(words, text.BODY, _WIDEST - indent, 3)
        rows.append(
            CardRow(top, len(lines) * text.BODY.line_height + 4, lines, "detail", tag, indent=indent, ref=stays)
        )
        top, width = top + rows[-1].height, max(width, indent + used + 2 * MARGIN)
    size = max(-(-width // 16) * 16, 80), top + 5 if rows else header
    kind: Shape = "final" if state.kind == "final" else "region" if region else "state"
    return Figure(ref, kind, size, title, subtitle, header, tuple(rows), folded, parent)


def transition_label(transition: Transition) -> Label:
    steps = [step_text(step) for step in transition.steps[:_MOST_STEPS]]
    more = len(transition.steps) - len(steps)
    if len(joined := "; ".join(steps)) <= 28:
        steps = [joined] if steps else []
    if more:
        steps[-1] += f"; and {more} more"
    return label_of(
        [
            ("prose", transition.label),
            ("guard", f"select {transition.select}" if transition.select else ""),
            ("event", transition.sync),
            ("event", show_occasion(transition)),
            ("guard", f"[{as_written(transition.guard)}]" if transition.guard != TRUE else ""),
            *(("steps", line if index else f"/ {line}") for index, line in enumerate(steps)),
        ]
    )


def _in_one_line(transition: Transition) -> str:
    steps = "; ".join(map(step_text, transition.steps))
    return " ".join(filter(None, (transition.label, show_label(replace(transition, steps=())), steps and f"/ {steps}")))


def _details(state: State, machine: str, staying: Sequence[Transition]) -> list[tuple[str, str, Ref | None]]:
    rates = ", ".join(f"{show_variable(clock)}' = {show_number(rate)}" for clock, rate in state.rates)
    facts = (
        ("while", as_written(state.invariant) if state.invariant != TRUE else ""),
        ("rate", rates),
        ("entry", "; ".join(map(step_text, state.entry))),
        ("exit", "; ".join(map(step_text, state.exit))),
    )
    details: list[tuple[str, str, Ref | None]] = [(tag, words, None) for tag, words in facts if words]
    details += (("on", _in_one_line(each), Ref("transition", each.id, machine)) for each in staying)
    if len(details) > _MOST_DETAILS:
        details[_MOST_DETAILS - 1 :] = [("", f"and {len(details) - _MOST_DETAILS + 1} more", None)]
    return details
