"""Copy and paste through the system's clipboard, as the text of a small project, so it works between windows."""

from PySide6.QtGui import QGuiApplication

from workbench.diagrams.geometry import Box, minus, snapped, union
from workbench.model import edits
from workbench.model.layout import Point
from workbench.model.machines import TOP
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.state_editor import StateEditor

_GAP = 32


def copy(canvas: Canvas) -> None:
    from workbench.formats import project_file

    fragment = edits.copy(canvas.editor.pinned(), canvas.selected_nodes())
    QGuiApplication.clipboard().setText(project_file.write(fragment))


def cut(canvas: Canvas) -> None:
    copy(canvas)
    canvas.editor.delete()


def paste(canvas: Canvas, at: Point | None = None) -> None:
    """Pastes at the pointer if that is over the canvas, and otherwise in a free place in view."""
    from workbench.formats import project_file

    try:
        fragment = project_file.read(QGuiApplication.clipboard().text())
    except ProblemsError:
        raise edits.EditError("The clipboard holds nothing that was copied from a diagram.") from None
    if at is None and canvas.pointer:
        at = canvas.camera.to_diagram((canvas.pointer.x(), canvas.pointer.y()))
    editor, bounds = canvas.editor, _bounds(fragment)
    spot = (
        Box.at(at, bounds.size)
        if at
        else canvas.drawing.node_grid.free_spot(Box.around(canvas.in_view.centre, bounds.size), _GAP)
    )
    parent = editor.parent_at(at) if at and isinstance(editor, StateEditor) else TOP
    project, refs = edits.paste(
        editor.pinned(), fragment, snapped(minus(spot.corner, bounds.corner)), canvas.diagram.machine, parent
    )
    _show(canvas, "Paste", project, refs)


def duplicate(canvas: Canvas) -> None:
    """Copies the selection to just below the originals."""
    refs = canvas.selected_nodes()
    bounds = union(canvas.drawing.nodes[ref].box for ref in refs)
    _show(canvas, "Duplicate", *edits.duplicate(canvas.editor.pinned(), refs, snapped((0, bounds.height + _GAP))))


def _show(canvas: Canvas, title: str, project: Project, refs: list[Ref]) -> None:
    if not refs:
        raise edits.EditError("There is nothing here that can be copied.")
    new = set(refs)
    inner = {
        Ref("state", state.id, machine.id)
        for machine in project.machines
        for state in machine.states
        if Ref("state", state.parent, machine.id) in new
    }
    nodes = [ref for ref in refs if ref.kind != "transition" and ref not in inner]
    canvas.document.apply(title, project, select=nodes)
    canvas.document.reveal(nodes)


def _bounds(fragment: Project) -> Box:
    corners = (corner for ref, corner in fragment.layout.positions.items() if ref.kind != "transition")
    return union(Box.at(corner, (200, 80)) for corner in corners)
