"""The whole diagram in a corner, while much of it is out of view. A click or a drag on it moves the view."""

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from workbench.diagrams.diagram import Work
from workbench.ui import theme
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.distant_view import sketch_nodes
from workbench.ui.canvas.runner import Runner
from workbench.ui.canvas.view import View
from workbench.ui.widgets.qt_surface import QtSurface, rect_of

_SIZE = (148, 96)
_BATCH = 500


class Minimap(QWidget):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.view = view
        self.runner = Runner(view.shell)
        self.allowed = True
        self._camera = Camera()
        self._picture = QPixmap()
        self.setFixedSize(*_SIZE)
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._start_sketch)
        view.redrawn.connect(self._sketch_soon)
        view.camera_changed.connect(self.follow)

    def follow(self) -> None:
        view = self.view
        if not view.runner.busy and not self._pause.isActive():
            # For a card or two past the edge, it would hide more than it shows.
            near = view.in_view.grown(_SIZE[0] / view.camera.zoom)
            cut_off = bool(view.drawing.nodes) and not near.encloses(view.drawing.bounds)
            self.setVisible(self.allowed and cut_off and not self._picture.isNull() and view.height() > 2 * _SIZE[1])
            view.covered = 0 if self.isHidden() else _SIZE[0]
        self.move(view.width() - self.width() - theme.GAP, view.height() - self.height() - theme.GAP)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        frame = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.color("outline"))
            painter.setBrush(theme.color("surface"))
            painter.drawRoundedRect(frame, theme.RADIUS, theme.RADIUS)
            painter.drawPixmap(0, 0, self._picture)
            tint = theme.color("accent")
            painter.setPen(QPen(tint, 1.2))
            tint.setAlphaF(0.1)
            painter.setBrush(tint)
            seen = rect_of(self._camera.shown_at(self.view.in_view).grown(1)) & frame.adjusted(1, 1, -1, -1)
            painter.drawRoundedRect(seen, 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._camera.to_diagram((event.position().x(), event.position().y()))
        self.view.look(Camera.centred(self.view.drawing.bounds.nearest(point), self.view.camera.zoom, self.view.extent))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def _sketch_soon(self) -> None:
        # A large sketch waits until the edit's findings have come, and until typing pauses.
        self._pause.start(30 if len(self.view.drawing.nodes) <= _BATCH else 600)

    def _start_sketch(self) -> None:
        self.runner.start(self._sketch)

    def _sketch(self) -> Work[None]:
        drawing, ratio = self.view.drawing, self.devicePixelRatioF()
        camera = Camera.fitting(drawing.bounds, _SIZE, 0.07, 6)
        picture = QPixmap(self.size() * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(Qt.GlobalColor.transparent)
        nodes = list(drawing.nodes.values())
        for start in range(0, len(nodes), _BATCH):
            if start:
                yield None
            with QPainter(picture) as painter:
                surface = QtSurface(painter, theme.colors())
                sketch_nodes(surface, camera, nodes[start : start + _BATCH], self.view.emphasis)
        self._camera, self._picture = camera, picture
        self.follow()
