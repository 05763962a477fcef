"""Commands that move many nodes at once. Each is one undo step."""

from functools import partial

from workbench.diagrams.diagram import Work
from workbench.diagrams.geometry import Box, minus, plus, union
from workbench.diagrams.nested_diagram import NestedDiagram
from workbench.model import edits
from workbench.model.layout import Point
from workbench.model.refs import Ref
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import Editor


def align(canvas: Canvas, axis: int, share: float) -> None:
    """Line up the point at `share` of each node's width (axis 0) or height (axis 1)."""

    def place(box: Box) -> float:
        return box.corner[axis] + box.size[axis] * share

    editor = canvas.editor
    boxes = _outermost(editor)
    goal = place(union(boxes.values()))
    editor.document.apply("Align", editor.shifted({ref: _along(axis, goal - place(box)) for ref, box in boxes.items()}))


def distribute(canvas: Canvas, axis: int) -> None:
    """Space the nodes with even gaps between the first and the last."""
    editor = canvas.editor
    boxes = _outermost(editor)
    whole = union(boxes.values())
    gap = (whole.size[axis] - sum(box.size[axis] for box in boxes.values())) / max(len(boxes) - 1, 1)
    moves, position = {}, whole.corner[axis]
    for ref, box in sorted(boxes.items(), key=lambda item: item[1].centre[axis]):
        moves[ref] = _along(axis, round(position) - box.corner[axis])
        position += box.size[axis] + gap
    editor.document.apply("Distribute", editor.shifted(moves))


def auto_layout(canvas: Canvas) -> None:
    canvas.runner.start(partial(_laying_out, canvas.editor))


def _laying_out(editor: Editor) -> Work[None]:
    diagram, document = editor.diagram, editor.document
    project = document.project
    if not diagram.figures:
        return
    placement = yield from diagram.lay_out(list(diagram.figures))
    forgotten = [each.ref for each in diagram.connections] if isinstance(diagram, NestedDiagram) else []
    positions: dict[Ref, Point | None] = dict.fromkeys(forgotten)
    for ref in project.layout.collapsed & diagram.figures.keys():
        if home := diagram.home(ref):
            hidden = (each for each in diagram.inside([ref]) if each not in diagram.figures)
            positions |= {each: plus(at, minus(placement[ref], home)) for each in hidden if (at := diagram.home(each))}
    straight = {ref: () for ref in project.layout.bends if editor.ends_of(ref)}
    arranged = edits.bend(edits.move(project, positions | placement), straight)
    yield None
    if document.project is project:
        editor.view.follow(reframe=True)
        document.apply("Auto-Layout", arranged)
    else:
        editor.view.shell.show_message("The project changed while it was being laid out, so the layout was dropped.")


def _outermost(editor: Editor) -> dict[Ref, Box]:
    selected = dict.fromkeys(editor.view.selected_nodes())
    drawing = editor.drawing
    return {
        ref: drawing.nodes[ref].box for ref in selected if not any(each in selected for each in drawing.ancestors(ref))
    }


def _along(axis: int, amount: float) -> Point:
    return (amount, 0) if axis == 0 else (0, amount)
