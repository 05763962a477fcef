"""The pixels of a diagram, kept between frames.

A pan scrolls them and an edit repaints its own area. After a zoom the old pixels are stretched, and are replaced
piece by piece within each frame's budget, so a frame costs about the same however large the diagram is.
"""

import time
from collections.abc import Collection, Iterable
from typing import cast

from PySide6.QtCore import QPointF, QRect, QRectF, QSize
from PySide6.QtGui import QPainter, QPen, QPixmap, QPolygonF, QRegion

from workbench.diagrams.drawing import Drawing
from workbench.diagrams.elements import Key
from workbench.diagrams.emphasis import Emphasis
from workbench.diagrams.geometry import Box
from workbench.diagrams.painting import Painter
from workbench.ui import theme
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.distant_view import sketch_edges, sketch_nodes
from workbench.ui.widgets.qt_surface import QtSurface, rect_of

_DETAIL_FROM = 0.3
_ALWAYS_DETAILED = 80  # A diagram of so few nodes is never sketched.
_AT_ONCE = 32  # So few nodes are painted in one piece.
_BUDGET_S = 0.008
_EDGES_FROM = 0.05
_DOTS_FROM, _DOT_STEP = 0.5, 32


def is_detailed(drawing: Drawing, zoom: float) -> bool:
    return zoom >= _DETAIL_FROM or len(drawing.nodes) <= _ALWAYS_DETAILED


class Backdrop:
    def __init__(self, drawing: Drawing) -> None:
        self._drawing = drawing
        self._pixels = QPixmap()
        self._camera = Camera()  # In the screen's pixels, like everything here.
        self._ratio = 1.0
        self._dirty = QRegion()
        self._piece_seconds = 0.0  # How long one has lately taken.

    @property
    def complete(self) -> bool:
        return self._dirty.isEmpty()

    def spoil_all(self) -> None:
        self._dirty = QRegion(self._pixels.rect())

    def paint(
        self, painter: QPainter, size: QSize, ratio: float, camera: Camera, emphasis: Emphasis, hidden: Collection[Key]
    ) -> None:
        deadline = time.perf_counter() + _BUDGET_S
        self._ratio = ratio
        stretched = self._camera.zoom != camera.zoom * ratio
        self._follow(size * ratio, camera.in_pixels(ratio))
        self._spoil(self._drawing.take_damage())
        if not self.complete:
            small = len(self._drawing.nodes) <= _AT_ONCE
            with QPainter(self._pixels) as own:
                for number, piece in enumerate(_rects(self._dirty) if small else self._pieces()):
                    start = time.perf_counter()
                    if (number or stretched) and not small and start + self._piece_seconds > deadline:
                        break
                    self._render(own, piece, emphasis, hidden)
                    self._dirty -= QRegion(piece)
                    self._piece_seconds = (self._piece_seconds + time.perf_counter() - start) / 2
            # Routing happens while painting, and a detour may reach into pixels that were thought done.
            self._spoil(self._drawing.take_damage())
        whole = QRectF(self._pixels.rect())
        painter.drawPixmap(QRectF(0, 0, whole.width() / ratio, whole.height() / ratio), self._pixels, whole)

    def _follow(self, size: QSize, camera: Camera) -> None:
        before, self._camera = self._camera, camera
        if size == self._pixels.size() and camera.zoom == before.zoom:
            if camera != before:
                whole = QRegion(self._pixels.rect())
                dx, dy = (int(max(min(step, 1e6), -1e6)) for step in (camera.x - before.x, camera.y - before.y))
                exposed = whole - whole.translated(dx, dy)
                self._pixels.scroll(dx, dy, self._pixels.rect())
                self._dirty = (self._dirty.translated(dx, dy) + exposed) & whole
                with QPainter(self._pixels) as painter:
                    painter.setClipRegion(exposed)
                    painter.fillRect(self._pixels.rect(), theme.color("canvas"))
            return
        old, self._pixels = self._pixels, QPixmap(size)
        self._pixels.fill(theme.color("canvas"))
        if not old.isNull():
            with QPainter(self._pixels) as painter:
                area = camera.shown_at(before.seen_in(Box(0, 0, old.width(), old.height())))
                painter.drawPixmap(rect_of(area), old, QRectF(old.rect()))
        self.spoil_all()

    def _spoil(self, boxes: Iterable[Box]) -> None:
        whole = QRectF(self._pixels.rect())
        for box in boxes:
            # Badges in a sketch keep their size on the screen.
            area = rect_of(self._camera.shown_at(box).grown(12 * self._ratio)) & whole
            self._dirty += area.toAlignedRect()

    def _pieces(self) -> list[QRect]:
        """Cuts the area that needs repainting into pieces, from the middle outwards."""
        area = self._dirty.boundingRect()
        zoom = self._camera.zoom / self._ratio
        # A piece holds about as many nodes at any zoom.
        side = int(min(max(zoom * (480 if is_detailed(self._drawing, zoom) else 4000), 64), 384) * self._ratio)
        cells = (
            QRect(x, y, side, side)
            for x in range(area.left() // side * side, area.right() + 1, side)
            for y in range(area.top() // side * side, area.bottom() + 1, side)
        )
        pieces = [piece for cell in cells for piece in _rects(self._dirty & cell)]
        middle = self._pixels.rect().center()
        return sorted(pieces, key=lambda piece: (piece.center() - middle).manhattanLength())

    def _render(self, painter: QPainter, piece: QRect, emphasis: Emphasis, hidden: Collection[Key]) -> None:
        camera, drawing, ratio = self._camera, self._drawing, self._ratio
        area = camera.seen_in(Box.at((piece.x(), piece.y()), (piece.width(), piece.height())))
        painter.resetTransform()
        painter.setClipRect(piece)
        painter.fillRect(piece, theme.color("canvas"))
        zoom = camera.zoom / ratio
        if zoom >= _DOTS_FROM:
            self._dots(painter, area)
        surface = QtSurface(painter, theme.colors())
        if is_detailed(drawing, zoom):
            painter.translate(camera.x, camera.y)
            painter.scale(camera.zoom, camera.zoom)
            Painter(surface, emphasis).paint(drawing, area, hidden)
            return
        painter.scale(ratio, ratio)
        in_points = Camera(zoom, camera.x / ratio, camera.y / ratio)
        reach = area.grown((12 if emphasis.marks else 2) / zoom)
        nodes = [drawing.nodes[ref] for ref in drawing.node_grid.meeting(reach) if not hidden or ref not in hidden]
        sketch_nodes(surface, in_points, [node for node in nodes if node.holds_others], emphasis)
        if zoom >= _EDGES_FROM:
            sketch_edges(surface, in_points, drawing.edges_in(area), hidden)
        sketch_nodes(surface, in_points, [node for node in nodes if not node.holds_others], emphasis)

    def _dots(self, painter: QPainter, area: Box) -> None:
        camera = self._camera
        xs, ys = (
            [
                round(n * _DOT_STEP * camera.zoom + shift)
                for n in range(int(low // _DOT_STEP), int(high // _DOT_STEP) + 2)
            ]
            for low, high, shift in ((area.left, area.right, camera.x), (area.top, area.bottom, camera.y))
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(theme.color("grid"), round((2 if camera.zoom > 0.8 * self._ratio else 1) * self._ratio)))
        row = QPolygonF([QPointF(x, 0) for x in xs])
        for y in ys:
            painter.drawPoints(row.translated(0, y))


def _rects(region: QRegion) -> list[QRect]:
    return list(cast(Iterable[QRect], region)) if region.rectCount() <= 3 else [region.boundingRect()]
