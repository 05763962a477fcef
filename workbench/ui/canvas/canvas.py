"""Turns the mouse into gestures. There are no tool modes: what a drag does depends on where it starts."""

import math
from collections.abc import Callable
from itertools import islice

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip

from workbench.diagrams.diagram import Diagram
from workbench.diagrams.elements import Edge, PortLink
from workbench.diagrams.geometry import Box, nearest_segment
from workbench.model.edits import EditError
from workbench.model.layout import Point
from workbench.model.refs import Ref
from workbench.ui.canvas import keyboard
from workbench.ui.canvas.editor import Editor, Handle, PointerTarget
from workbench.ui.canvas.far_links import paint_far_links
from workbench.ui.canvas.gestures import Band, Connect, Gesture, MoveGesture, Pan, Reshape
from workbench.ui.canvas.pixel_cache import is_detailed
from workbench.ui.canvas.view import View
from workbench.ui.shell import Shell
from workbench.ui.widgets.qt_surface import QtSurface
from workbench.ui.widgets.text import tooltip

_GRAB_PIXELS = 7
_DRAG_PIXELS = 4
_MOST_FAR_LINKS = 40
_ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class Canvas(View):
    menu_requested = Signal(object, QPoint)  # The Hit, and where on the screen.
    fire_requested = Signal(object)  # A Ref that the simulation can fire was clicked.

    def __init__(self, shell: Shell, diagram: Diagram, editor: Callable[[View], Editor]) -> None:
        super().__init__(shell, diagram)
        self.editor = editor(self)
        self.gesture: Gesture | None = None
        self.pointer: QPointF | None = None  # While it is over the canvas.
        self._pressed: tuple[QPointF, PointerTarget, Handle | None] | None = None
        self._hovered: Ref | None = None
        self._space_down = False
        self._modifiers = Qt.KeyboardModifier.NoModifier
        self.setMouseTracking(True)
        self._scroller = QTimer(self, interval=16)
        self._scroller.timeout.connect(self._scroll_towards_pointer)
        self.document.changed.connect(self.cancel_gesture)

    def attempt(self, edit: Callable[[], object]) -> None:
        try:
            edit()
        except EditError as refusal:
            self.shell.show_message(str(refusal))

    def hit_at(self, position: QPointF, *, edges: bool = True) -> PointerTarget:
        point = self.camera.to_diagram((position.x(), position.y()))
        node = self.drawing.node_at(point, 2 / self.camera.zoom)
        in_the_open = edges and (not node or node.holds_others) and is_detailed(self.drawing, self.camera.zoom)
        if in_the_open and (edge := self.drawing.edge_at(point, 5 / self.camera.zoom)):
            return PointerTarget(point, edge=edge)
        return PointerTarget(point, node, node.row_at(point) if node else None)

    def handles(self) -> list[Handle]:
        """The handles to show: of the selected edge, and of the nodes that are selected alone or under the pointer."""
        if not is_detailed(self.drawing, self.camera.zoom):
            return []
        if edge := self.selected_edge():
            found = self.editor.edge_handles(edge)
        else:
            # This runs in every frame, and the selection may be everything.
            selected = list(islice(filter(self.drawing.nodes.__contains__, self.document.selection), 2))
            found = self.editor.handles(self.drawing.nodes[selected[0]]) if len(selected) == 1 else []
        hovered = self.drawing.nodes.get(self._hovered) if self._hovered else None
        return list(dict.fromkeys(found + (self.editor.handles(hovered) if hovered else [])))

    def selected_edge(self) -> Edge | None:
        selection = self.document.selection
        key = self.picked or (selection[0] if len(selection) == 1 else None)
        return self.drawing.edges.get(key) if key else None

    def begin(self, gesture: Gesture) -> None:
        self.gesture = gesture
        self.setFocus()
        if gesture.scrolls:
            self._scroller.start()

    def drag_to(self, position: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        self.pointer, self._modifiers = position, modifiers
        if self.gesture:
            self.gesture.move(self.hit_at(position, edges=False), modifiers)
            self.update()

    def finish_gesture(self) -> None:
        if gesture := self._end_gesture():
            self._hovered = None
            self.attempt(gesture.finish)

    def cancel_gesture(self) -> None:
        if gesture := self._end_gesture():
            gesture.cancel()

    def paint_overlay(self, surface: QtSurface) -> None:
        if self.gesture and not isinstance(self.gesture, Pan):
            self.gesture.paint(surface)
            return
        ends = [key for key in (self._hovered, *islice(self.emphasis.selected, 8)) if isinstance(key, Ref)]
        far = {edge.key: edge for ref in ends for edge in self.drawing.far_edges_of(ref)}
        if (edge := self.selected_edge()) and edge.far:
            far = {edge.key: edge}
        if 0 < len(far) <= _MOST_FAR_LINKS and not paint_far_links(self, surface, far.values()):
            self._next_frame.start()
        size, width = 9 / self.camera.zoom**0.7, round(1.5 / self.camera.zoom**0.7, 1)
        for point in (*(handle.point for handle in self.handles()), *(edge.bends if edge else ())):
            surface.box(Box.around(point, (size, size)), size / 2, "surface", "accent", width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.gesture:
            self.cancel_gesture()
            return
        if not self.catch_up():
            return
        hit, button = self.hit_at(event.position()), event.button()
        if button == Qt.MouseButton.MiddleButton or (button == Qt.MouseButton.LeftButton and self._space_down):
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.begin(Pan(self.editor, hit.point))
        elif button == Qt.MouseButton.LeftButton:
            self._hover(hit.point)
            self._pressed = event.position(), hit, self._handle_at(hit.point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._pressed and (position - self._pressed[0]).manhattanLength() > _DRAG_PIXELS:
            (_, hit, handle), self._pressed = self._pressed, None
            self.begin(self._gesture_from(hit, handle, event.modifiers()))
        self.drag_to(position, event.modifiers())
        if not self.gesture and not self._pressed and self.drawn:
            point = self.camera.to_diagram((position.x(), position.y()))
            self._hover(point)
            starts = self._handle_at(point) or self.editor.handle_in_row(self.hit_at(position, edges=False))
            self._show_cursor(Qt.CursorShape.CrossCursor if starts else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed:
            (_, hit, handle), self._pressed = self._pressed, None
            self.attempt(lambda: self._click(hit, handle, event.modifiers()))
        elif self.gesture:
            self.drag_to(event.position(), event.modifiers())
            self.finish_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._space_down or not self.catch_up():
            self.mousePressEvent(event)
            return
        self._pressed = None
        hit, edge = self.hit_at(event.position()), self.selected_edge()
        if edge and (bend := self._bend_at(edge, hit.point)) >= 0:
            self.editor.set_bends(edge, edge.bends[:bend] + edge.bends[bend + 1 :])
        elif not _on_chevron(hit) and not (self._handle_at(hit.point) and not hit.node and not hit.edge):
            self.attempt(lambda: self.editor.double_click(hit))

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned, position = event.angleDelta(), event.position()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(1.2 ** (turned.y() / 120), (position.x(), position.y()))
        else:
            by = turned * 0.7 if event.pixelDelta().isNull() else event.pixelDelta()
            sideways = event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not by.x()
            self.look(self.camera.panned((by.y(), 0) if sideways else (by.x(), by.y())))
        self.drag_to(position, self._modifiers)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not self.catch_up():
            return
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            hit = self.hit_at(QPointF(event.pos()))
            if hit.edge or not hit.node or hit.node.figure.ref not in self.selected_nodes():
                self.editor.select(
                    hit if hit.edge or not hit.node or (hit.row and hit.row.ref) else PointerTarget(hit.point, hit.node)
                )
        else:
            edge, nodes = self.selected_edge(), [self.drawing.nodes[ref] for ref in self.selected_nodes()[:1]]
            box = self.drawing.box_of(edge.key) if edge else nodes[0].heading_box if nodes else None
            hit = PointerTarget(
                self.in_view.nearest((box or self.in_view).centre), nodes[0] if nodes else None, None, edge
            )
        self.menu_requested.emit(hit, self.mapToGlobal(self.widget_point(hit.point)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.focusWidget() is not self:
            event.ignore()  # A field on the canvas had no use for it.
        elif event.key() == Qt.Key.Key_Escape:
            if self.gesture or self._pressed:
                self.cancel_gesture()
            elif self.editor.field and self.editor.field.is_open:
                self.editor.field.dismiss()
            else:
                self.select(())
        elif event.key() == Qt.Key.Key_Space:
            self._space_down = True
            self._show_cursor(Qt.CursorShape.ArrowCursor)
        elif self.gesture or not self.catch_up() or not keyboard.handle(self.editor, event):
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_down = False
            self._show_cursor(Qt.CursorShape.ArrowCursor)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_down = False
        self.cancel_gesture()

    def leaveEvent(self, event: QEvent) -> None:
        if not self.gesture:
            self.pointer = self._hovered = None
            self.update()

    def event(self, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if self.gesture or keyboard.claims(event):
                event.accept()
        elif kind == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self.explain(self.hit_at(QPointF(event.pos())))), self)
            return True
        elif isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_by(1 + event.value(), (event.position().x(), event.position().y()))
            return True
        return super().event(event)

    def explain(self, hit: PointerTarget) -> str:
        """The element in full, and what was found about it."""
        key = hit.edge.key if hit.edge else hit.node.figure.ref if hit.node and hit.on_heading else None
        if key is None or self.runner.busy:
            return ""
        marks = self.document.marks
        subject = key.user if isinstance(key, PortLink) else key
        found = marks.messages.get(subject, "") if key in self.emphasis.marks else ""
        return "\n\n".join(
            filter(None, (self.editor.describe(key), found and "Before the last edit: " * marks.stale + found))
        )

    def _gesture_from(self, hit: PointerTarget, handle: Handle | None, modifiers: Qt.KeyboardModifier) -> Gesture:
        editor, selected = self.editor, self.selected_edge()
        if selected and (bend := self._bend_at(selected, hit.point)) >= 0:
            return Reshape(editor, hit.point, selected, selected.bends, bend)
        if is_detailed(self.drawing, self.camera.zoom) and (handle := handle or editor.handle_in_row(hit)):
            return Connect(editor, handle)
        if (edge := hit.edge) and editor.can_bend(edge):
            self.editor.select(hit)
            if edge.label_box and edge.label_box.holds(hit.point):
                return Reshape(editor, hit.point, edge)
            _, index = nearest_segment(hit.point, (edge.source.box.centre, *edge.bends, edge.targets[0].box.centre))
            return Reshape(editor, hit.point, edge, (*edge.bends[:index], hit.point, *edge.bends[index:]), index)
        if editor.is_read_only and not modifiers & _ADDING:
            return Pan(editor, hit.point)
        if hit.node and not editor.is_read_only and (hit.on_heading or not modifiers & _ADDING):
            if hit.node.figure.ref not in self.selected_nodes():
                self.select([*(self.selected_nodes() if modifiers & _ADDING else ()), hit.node.figure.ref])
            return MoveGesture(editor, hit.point, hit.node)
        return Band(editor, hit.point, self.selected_nodes() if modifiers & _ADDING else ())

    def _click(self, hit: PointerTarget, handle: Handle | None, modifiers: Qt.KeyboardModifier) -> None:
        refs, light = self.editor.click(hit), self.document.spotlight
        if handle and not handle.edge and not (hit.node and hit.on_heading):
            self.editor.click_handle(handle)
        elif hit.node and _on_chevron(hit):
            self.editor.fold([hit.node.figure.ref])
        elif modifiers & _ADDING:
            selection = self.document.selection
            self.select([ref for ref in selection if ref not in refs] + [ref for ref in refs if ref not in selection])
        elif light and refs and refs[0] in light.enabled:
            self.fire_requested.emit(refs[0])
        elif not handle or not handle.edge:
            self.editor.select(hit)
            if hit.node and hit.row and hit.row.role == "add" and hit.node.figure.shape != "agent":
                self.editor.edit(hit.node.figure.ref, hit.row)

    def _handle_at(self, point: Point) -> Handle | None:
        nearest = min(self.handles(), key=lambda handle: math.dist(handle.point, point), default=None)
        return nearest if nearest and self._is_near(nearest.point, point) else None

    def _bend_at(self, edge: Edge, point: Point) -> int:
        return next((index for index, bend in enumerate(edge.bends) if self._is_near(bend, point)), -1)

    def _is_near(self, one: Point, other: Point) -> bool:
        return math.dist(one, other) * math.pow(self.camera.zoom, 0.7) <= _GRAB_PIXELS

    def _hover(self, point: Point) -> None:
        node = self.drawing.node_at(point, 18)
        ref = node.figure.ref if node else None
        if ref != self._hovered and not self._handle_at(point):
            self._hovered = ref
            self.update()

    def _show_cursor(self, shape: Qt.CursorShape) -> None:
        self.setCursor(Qt.CursorShape.OpenHandCursor if self._space_down else shape)

    def _end_gesture(self) -> Gesture | None:
        gesture, self.gesture, self._pressed = self.gesture, None, None
        if gesture:
            self._scroller.stop()
            self.hide_keys(())
            self._show_cursor(Qt.CursorShape.ArrowCursor)
        return gesture

    def _scroll_towards_pointer(self) -> None:
        """Scrolls the canvas while a drag is past its edge."""
        if self.pointer:
            x, y = self.pointer.x(), self.pointer.y()
            inside = Box.at((0, 0), self.extent).nearest((x, y))
            if inside != (x, y):
                by = (max(min((inside[0] - x) / 3, 24), -24), max(min((inside[1] - y) / 3, 24), -24))
                self.look(self.camera.panned(by))
                self.drag_to(self.pointer, self._modifiers)


def _on_chevron(hit: PointerTarget) -> bool:
    return hit.node is not None and hit.node.figure.folded is not None and hit.node.fold_box.holds(hit.point)
