"""Why a command cannot run on a canvas just now. An empty answer means that it can."""

from collections.abc import Callable
from typing import TypeAlias

from workbench.model.refs import Ref
from workbench.ui.canvas.canvas import Canvas

Need: TypeAlias = Callable[[Canvas], str]


def first_node(canvas: Canvas) -> Ref | None:
    return None if canvas.picked else next(filter(canvas.drawing.nodes.__contains__, canvas.document.selection), None)


def nothing(canvas: Canvas) -> str:
    return ""


def editing(canvas: Canvas) -> str:
    return "This diagram draws itself. Open the Rules tab to draw." if canvas.editor.is_read_only else ""


def drawing(canvas: Canvas) -> str:
    if canvas.parentWidget() and canvas.parentWidget().isHidden():  # type: ignore[union-attr]
        return "Choose a rule in the overview first."
    return "" if canvas.drawing.nodes else "The diagram is empty."


def own_drawing(canvas: Canvas) -> str:
    return editing(canvas) or drawing(canvas)


def machine(canvas: Canvas) -> str:
    return "" if canvas.diagram.machine else "Open a machine's tab, or insert a machine first."


def selection(canvas: Canvas) -> str:
    return "" if canvas.emphasis.selected and not drawing(canvas) else "Select something on the diagram first."


def own_selection(canvas: Canvas) -> str:
    return ("" if canvas.editor.can_delete else editing(canvas)) or selection(canvas)


def single(canvas: Canvas) -> str:
    return "" if len(canvas.emphasis.selected) == 1 else "Select one thing on the diagram first."


def foldable(canvas: Canvas) -> str:
    ref = first_node(canvas)
    return "" if ref and canvas.drawing.nodes[ref].figure.folded is not None else "Select a card or a container."


def nodes(least: int) -> Need:
    def need(canvas: Canvas) -> str:
        wanted = "a node" if least == 1 else f"at least {least} nodes"
        enough = len(canvas.emphasis.selected) >= least and first_node(canvas)
        return editing(canvas) or ("" if enough else f"Select {wanted} on the diagram first.")

    return need


def kind(what: str, *kinds: str) -> Need:
    def need(canvas: Canvas) -> str:
        ref = first_node(canvas)
        return editing(canvas) or ("" if ref and ref.kind in kinds else f"Select {what} on the diagram first.")

    return need


NODE = nodes(1)
RULE = kind("a rule", "rule")
STATE = kind("a state", "state")
OWNER = kind("a Thing, an agent or the environment", "thing", "agent", "env")
