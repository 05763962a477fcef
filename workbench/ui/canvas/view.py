"""Shows one diagram and keeps it in step with the document. What input means is in `canvas`."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from workbench.diagrams.diagram import Diagram, Work
from workbench.diagrams.elements import Key, PortLink
from workbench.diagrams.emphasis import Emphasis, marks_on
from workbench.diagrams.geometry import Box, Size, union
from workbench.diagrams.ports import variable_port
from workbench.language.printing import show_value
from workbench.model.layout import Point
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.pixel_cache import Backdrop
from workbench.ui.canvas.runner import Runner
from workbench.ui.document import Marks, Spotlight
from workbench.ui.elements import variable_of
from workbench.ui.shell import Shell
from workbench.ui.widgets.qt_surface import QtSurface

_LEGIBLE = 0.5  # A diagram that would open smaller than this opens at its beginning instead.
_COMFORTABLE = 0.62  # Going to an element zooms in from anything smaller.
_READING_ZOOM = 0.75
_MOST_TOUCHED = 200
_MOST_ROUTED = 60
_MOST_KEPT = 20


class View(QWidget):
    camera_changed = Signal()
    redrawn = Signal()  # The drawing or its marks changed.
    selection_shown = Signal()
    left_for = Signal(object)  # The user asked to see this Ref on its own diagram.

    def __init__(self, shell: Shell, diagram: Diagram) -> None:
        super().__init__()
        self.shell, self.document = shell, shell.document
        self.diagram, self.drawing = diagram, diagram.drawing
        self.runner = Runner(shell)
        self.marker = Runner(shell)  # Apart from the other, since no gesture has to wait for marks.
        self._marked: Marks | None = None
        self.backdrop = Backdrop(self.drawing)
        self.camera = Camera(1, 80, 60)
        self.emphasis = Emphasis()
        self.hidden: Collection[Key] = ()  # What a gesture paints itself.
        self.picked: Key | None = None  # A selected edge that is no element of the project.
        self._picked_with: tuple[Ref, ...] = ()
        self.drawn_from: Project | None = None
        self.covered = 0  # The width that the minimap takes at the right edge.
        self._reframe = True
        self._framed = False  # Until the user moves the camera or edits, it follows the size of the widget.
        self._wanted: tuple[tuple[Ref, ...], bool] | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 100)
        self._next_frame = QTimer(self, singleShot=True, interval=0)
        self._next_frame.timeout.connect(self.update)
        self.document.changed.connect(self.follow)
        self.document.marks_changed.connect(self._marks_changed)
        self.document.selection_changed.connect(self.refresh_emphasis)
        self.document.spotlight_changed.connect(self.refresh_emphasis)
        theme.changes.changed.connect(self._restyle)

    @property
    def drawn(self) -> bool:
        return self.drawn_from is not None

    @property
    def extent(self) -> Size:
        return self.width(), self.height()

    @property
    def in_view(self) -> Box:
        return self.camera.seen_in(Box.at((0, 0), self.extent))

    def widget_point(self, point: Point) -> QPoint:
        x, y = self.camera.to_widget(point)
        return QPoint(round(max(min(x, 1e6), -1e6)), round(max(min(y, 1e6), -1e6)))

    def follow(self, *, reframe: bool = False) -> None:
        """Redraws for the current project. A hidden view catches up when it is shown."""
        self._reframe |= reframe
        self._framed = False
        if self.isVisible():
            self.runner.start(self._redraw)

    def catch_up(self) -> bool:
        """Finishes following the last edit, and says whether the drawing now shows the project."""
        return self.drawn and self.runner.catch_up()

    def look(self, camera: Camera) -> None:
        self._framed = False
        self._aim(camera)

    def fit(self) -> None:
        if self.drawing.nodes:
            self.look(Camera.fitting(self._everything(), self.extent))

    def zoom_by(self, factor: float, around: Point | None = None) -> None:
        self.look(self.camera.zoomed(factor, around or (self.width() / 2, self.height() / 2)))

    def bring_into_view(self, refs: Iterable[Ref], *, may_zoom: bool = True) -> None:
        """Move as little as it takes, as soon as the elements are drawn."""
        self._wanted = tuple(refs), may_zoom
        if self.drawn and not self.runner.busy:
            self._go_to_wanted()

    def key_for(self, ref: Ref) -> Ref | None:
        """What stands for the element here. A variable's is its owner's card."""
        var = variable_of(ref) if ref.kind == "variable" and ref.id else None
        return self.diagram.shown_as(ref) or (self.diagram.shown_as(variable_port(var).owner) if var else None)

    def selected_nodes(self) -> list[Ref]:
        return [] if self.picked else [ref for ref in self.document.selection if ref in self.drawing.nodes]

    def select(self, refs: Iterable[Ref], picked: Key | None = None) -> None:
        self.picked, self._picked_with = picked, tuple(refs)
        if self._picked_with == self.document.selection:
            self.refresh_emphasis()
        self.document.select(self._picked_with)

    def hide_keys(self, keys: Collection[Key]) -> None:
        self._touch([*self.hidden, *keys])
        self.hidden = keys
        self.update()

    def refresh_emphasis(self) -> None:
        if not self.isVisible():
            return
        selection, light = self.document.selection, self.document.spotlight or Spotlight()
        if self.picked and (selection != self._picked_with or self.picked not in self.drawing.edges):
            self.picked = None
        variables = frozenset(
            filter(None, (variable_of(ref) for ref in selection if ref.kind == "variable" and ref.id))
        )

        def shown(refs: Collection[Ref]) -> frozenset[Key]:
            # A transition that stays in its state is a row of it, and lights up by its own Ref.
            wanted = frozenset(refs)
            undrawn = wanted.difference(self.drawing.nodes)
            others = (ref if ref.kind == "transition" else self.diagram.shown_as(ref) for ref in undrawn)
            return (wanted - undrawn).union(filter(None, others))

        self._emphasise(
            replace(
                self.emphasis,
                selected=frozenset({self.picked}) if self.picked else shown(selection),
                selected_variables=variables,
                active=shown(light.states),
                fired=shown(light.fired),
                enabled=shown(light.enabled),
                values={var: show_value(value) for var, value in light.values.items() if value.kind != "unset"},
                changed=light.changed,
            )
        )
        self.selection_shown.emit()

    def paint_overlay(self, surface: QtSurface) -> None:
        """Paints whatever changes from frame to frame, in the diagram's coordinates."""

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        with QPainter(self) as painter:
            if not self.drawn:
                painter.fillRect(self.rect(), theme.color("canvas"))
                return
            self.backdrop.paint(painter, self.size(), ratio, self.camera, self.emphasis, self.hidden)
            camera = self.camera.in_pixels(ratio)
            painter.translate(camera.x / ratio, camera.y / ratio)
            painter.scale(self.camera.zoom, self.camera.zoom)
            self.paint_overlay(QtSurface(painter, theme.colors()))
        if not self.backdrop.complete:
            self._next_frame.start()

    def showEvent(self, event: QShowEvent) -> None:
        self.backdrop.spoil_all()
        self.runner.start(self._redraw)

    def resizeEvent(self, event: QResizeEvent) -> None:
        before = event.oldSize()
        if self._framed:
            self._frame()
        elif self.drawing.nodes and not self.runner.busy:
            self._keep_in_view(self.camera.seen_in(Box.at((0, 0), (before.width(), before.height()))))
        self.camera_changed.emit()

    def _keep_in_view(self, seen: Box) -> None:
        """Moves the view, so that a growing panel covers neither the selection nor a diagram that was all in view."""
        whole = self.drawing.bounds
        fitted = Camera.fitting(whole, self.extent, self.camera.zoom)
        if seen.encloses(whole) and not self.in_view.encloses(whole) and fitted.zoom >= _COMFORTABLE:
            self._aim(fitted)
        refs = self.document.selection[:_MOST_KEPT]
        boxes = [node.box for ref in refs if (node := self.drawing.nodes.get(ref))]
        if boxes and seen.encloses(union(boxes)) and not self.in_view.encloses(union(boxes)):
            self.bring_into_view(refs, may_zoom=False)

    def _redraw(self) -> Work[None]:
        project = self.document.project
        yield from self.diagram.update(project)
        earlier, self.drawn_from = self.drawn_from, project
        if self._reframe or self.diagram.was_laid_out_anew:
            self._reframe = False
            self._frame()
        self._go_to_wanted()
        self.refresh_emphasis()
        if earlier is None or not _only_moved(earlier, project):
            self._marked = None
        self.marker.start(self._remark)

    def _remark(self) -> Work[None]:
        found, marks, done = self.document.marks, self.emphasis.marks, self._marked
        self._marked = found
        if not done or done.findings is not found.findings or done.severities is not found.severities:
            marks = yield from marks_on(self.diagram, found.findings, found.severities)
        self._emphasise(replace(self.emphasis, marks=marks, stale=found.stale))
        self.update()
        self.redrawn.emit()

    def _marks_changed(self) -> None:
        if self.isVisible() and not self.runner.busy:
            self.marker.start(self._remark)

    def _emphasise(self, new: Emphasis) -> None:
        old, self.emphasis = self.emphasis, new
        if new == old:
            return
        keys = set((old.active ^ new.active) | (old.enabled ^ new.enabled))
        # These two also change how a node's edges look.
        nodes = (old.selected ^ new.selected) | (old.fired ^ new.fired)
        keys |= nodes
        if len(nodes) < _MOST_TOUCHED:
            keys.update(edge.key for ref in nodes if isinstance(ref, Ref) for edge in self.drawing.edges_of(ref))
        if old.marks is not new.marks or old.stale != new.stale:
            changed = (
                old.marks.items() ^ new.marks.items()
                if old.stale == new.stale
                else {*old.marks.items(), *new.marks.items()}
            )
            keys.update(key for key, _ in changed)
        variables = {var for var, _ in old.values.items() ^ new.values.items()}
        variables |= (old.changed ^ new.changed) | (old.selected_variables ^ new.selected_variables)
        self._touch([*keys, *(variable_port(var).owner for var in variables)])
        self.update()

    def _touch(self, keys: list[Key]) -> None:
        if len(keys) >= _MOST_TOUCHED:
            self.backdrop.spoil_all()
            return
        for key in keys:
            self.drawing.touch(key if isinstance(key, PortLink) else self.diagram.shown_as(key) or key)

    def _everything(self) -> Box:
        drawing = self.drawing
        return (drawing.full_bounds() if len(drawing.edges) <= _MOST_ROUTED else drawing.bounds).grown(4)

    def _frame(self) -> None:
        self._framed = True
        if not self.drawing.nodes:
            return
        bounds = self._everything()
        camera = Camera.fitting(bounds, self.extent)
        if camera.zoom < _COMFORTABLE and self.diagram.centre in self.drawing.nodes:
            box = self.drawing.nodes[self.diagram.centre].box
            camera = Camera.centred((bounds.centre[0], box.centre[1]), _READING_ZOOM, self.extent)
            if not camera.seen_in(Box.at((0, 0), self.extent)).encloses(box):
                camera = Camera.centred(box.centre, _READING_ZOOM, self.extent)
                camera = camera.panned((0, max(theme.PAD - camera.shown_at(box).top, 0)))
        elif camera.zoom < _LEGIBLE and len(self.drawing.nodes) > 40:
            start = min(
                self.drawing.nodes.values(),
                key=lambda node: (node.figure.shape != "initial", node.depth, node.box.left + node.box.top),
            )
            left, top = (margin - edge * _READING_ZOOM for margin, edge in zip((64, 24), start.box.corner, strict=True))
            camera = Camera(_READING_ZOOM, left, top)
            self._framed = start.figure.shape == "initial"  # A view of the top left corner suits any size.
            if start.figure.shape == "initial":
                camera = Camera.centred(start.box.centre, _READING_ZOOM, self.extent)
                shown = camera.shown_at(bounds)
                camera = camera.panned((min(16 - shown.left, 0), min(16 - shown.top, 0)))
        self._aim(camera)

    def _go_to_wanted(self) -> None:
        (refs, may_zoom), self._wanted = self._wanted or ((), False), None
        boxes = [box for ref in refs if (key := self.key_for(ref)) and (box := self.drawing.box_of(key))]
        if not boxes:
            return
        camera, box = self.camera, union(boxes).grown(24)
        room = self.width() - self.covered, self.height()
        seen = camera.seen_in(Box.at((0, 0), room))
        if may_zoom and (camera.zoom < _COMFORTABLE or not _fits(box, seen)):
            camera = Camera.fitting(box, room, max(camera.zoom, _READING_ZOOM), 0)
            if camera.zoom < 0.3:
                # They lie far apart, and one that can be read is of more use than all as specks.
                camera = Camera.fitting(boxes[0].grown(24), room, _READING_ZOOM, 0)
            self.look(camera)
            return
        box = box if _fits(box, seen) else boxes[0].grown(24)
        if not seen.meets(box) or not _fits(box, seen):
            self.look(Camera.centred(box.centre, camera.zoom, room))
        elif not seen.encloses(box):
            dx = max(seen.left - box.left, 0) + min(seen.right - box.right, 0)
            dy = max(seen.top - box.top, 0) + min(seen.bottom - box.bottom, 0)
            self.look(camera.panned((dx * camera.zoom, dy * camera.zoom)))

    def _aim(self, camera: Camera) -> None:
        if camera != self.camera:
            self.camera = camera
            self.update()
            self.camera_changed.emit()

    def _restyle(self) -> None:
        self.backdrop.spoil_all()
        self.update()
        self.redrawn.emit()


def _only_moved(before: Project, after: Project) -> bool:
    same = before.rules is after.rules and before.machines is after.machines
    return same and before.layout is not after.layout and before.layout.collapsed is after.layout.collapsed


def _fits(box: Box, room: Box) -> bool:
    return box.width <= room.width and box.height <= room.height
