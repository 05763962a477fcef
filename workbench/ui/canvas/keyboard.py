"""Keys that move things, and the selection, around a diagram. The commands with their keys are in `commands`."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from workbench.diagrams.elements import Key, Node
from workbench.diagrams.geometry import GRID_STEP, minus, plus
from workbench.model.layout import Point
from workbench.model.refs import Ref
from workbench.ui.canvas.editor import Editor, PointerTarget
from workbench.ui.widgets.arrow_keys import ARROWS

_TURNS: dict[int, int] = {Qt.Key.Key_BracketRight: 1, Qt.Key.Key_BracketLeft: -1}
_PAN_PIXELS = 64


def claims(event: QKeyEvent) -> bool:
    """Whether the key is the canvas's, even if a command of the window has it too."""
    return event.key() == Qt.Key.Key_Escape or _direction(event) is not None


def handle(editor: Editor, event: QKeyEvent) -> bool:
    """Acts on a key, and says whether it meant something."""
    if turn := _TURNS.get(event.key()):
        _next_edge(editor, turn)
    elif direction := _direction(event):
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            _next_node(editor, direction)
        else:
            _nudge(editor, direction, 5 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
    return bool(turn or _direction(event))


def _direction(event: QKeyEvent) -> Point | None:
    """The direction of an arrow key.

    None with Alt, which steps through a path and must not move anything once that has ended.
    """
    return None if event.modifiers() & Qt.KeyboardModifier.AltModifier else ARROWS.get(event.key())


def _nudge(editor: Editor, direction: Point, steps: int) -> None:
    view, selection = editor.view, editor.document.selection
    by = plus((0, 0), direction, steps * GRID_STEP)
    edge = editor.drawing.edges.get(selection[0]) if len(selection) == 1 else None
    if (nodes := view.selected_nodes()) and not editor.is_read_only:
        editor.document.apply("Move", editor.shifted(dict.fromkeys(nodes, by)), merge=f"nudge {hash(selection)}")
        view.bring_into_view(nodes[:1], may_zoom=False)
    elif edge and edge.label_at:
        editor.move_label(edge, plus(edge.label_at, by), f"nudge {hash(selection)}")
    else:
        view.look(view.camera.panned(plus((0, 0), direction, -steps * _PAN_PIXELS)))


def _next_node(editor: Editor, direction: Point) -> None:
    """Selects the nearest node that way or, with nothing selected, the one in the middle of the view."""
    view = editor.view
    keys = list(view.emphasis.selected)
    box = editor.drawing.box_of(keys[0]) if keys else None
    own = editor.drawing.nodes.get(keys[0]) if keys and isinstance(keys[0], Ref) else None
    origin = (own.heading_box if own else box or view.in_view).centre

    def cost(node: Node) -> float:
        dx, dy = minus(node.heading_box.centre, origin)
        along, across = dx * direction[0] + dy * direction[1], abs(dx * direction[1] + dy * direction[0])
        return math.hypot(dx, dy) if box is None else along + 2.5 * across if along > 1 else math.inf

    best = min(editor.drawing.nodes.values(), key=cost, default=None)
    if best and cost(best) < math.inf:
        view.select([best.figure.ref])
        view.bring_into_view([best.figure.ref], may_zoom=False)


def _next_edge(editor: Editor, turn: int) -> None:
    """Goes round the edges of the node that was selected last."""
    view = editor.view
    if nodes := view.selected_nodes():
        editor.hub = nodes[0]
    edges = editor.drawing.edges_of(editor.hub) if editor.hub else []
    if edges:
        keys: list[Key] = [edge.key for edge in edges]
        at = next((index for index, key in enumerate(keys) if key in view.emphasis.selected), -1 if turn > 0 else 0)
        editor.select(PointerTarget((0, 0), edge=edges[(at + turn) % len(edges)]))
