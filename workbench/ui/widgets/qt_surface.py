"""Lets a diagram paint itself with QPainter."""

from collections.abc import Sequence
from functools import cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath, QPen

from workbench.diagrams import text
from workbench.diagrams.colors import Colors, resolve
from workbench.diagrams.elements import Curve
from workbench.diagrams.geometry import Box
from workbench.diagrams.surface import Align
from workbench.model.layout import Point

_SAMPLE = "The quick brown fox_jumps.over >= 1024"


def rect_of(box: Box) -> QRectF:
    return QRectF(box.left, box.top, box.right - box.left, box.bottom - box.top)


class QtSurface:
    def __init__(self, painter: QPainter, colors: Colors) -> None:
        self.painter = painter
        self._inks = _inks(colors)
        self._font: text.Font | None = None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def box(self, box: Box, radius: float, fill: str, stroke: str = "", width: float = 1, dashed: bool = False) -> None:
        painter = self.painter
        if not radius and not stroke:
            painter.fillRect(rect_of(box), self._inks.brush(fill))
            return
        painter.setPen(self._inks.pen(stroke, width, dashed))
        painter.setBrush(self._inks.brush(fill))
        painter.drawRoundedRect(rect_of(box), radius, radius)

    def polygon(self, points: Sequence[Point], fill: str, stroke: str = "", width: float = 1) -> None:
        self.painter.setPen(self._inks.pen(stroke, width, False))
        self.painter.setBrush(self._inks.brush(fill))
        self.painter.drawPolygon([QPointF(*point) for point in points])

    def line(self, start: Point, end: Point, stroke: str, width: float = 1) -> None:
        self.painter.setPen(self._inks.pen(stroke, width, False))
        self.painter.drawLine(QLineF(*start, *end))

    def curve(self, curve: Curve, stroke: str, width: float, dashed: bool = False) -> None:
        path = QPainterPath(QPointF(*curve[0]))
        for index in range(1, len(curve), 3):
            path.cubicTo(*curve[index], *curve[index + 1], *curve[index + 2])
        self.painter.strokePath(path, self._inks.pen(stroke, width, dashed))

    def text(self, at: Point, words: str, font: text.Font, color: str, align: Align = "left") -> None:
        face, metrics = _face(font)
        if font is not self._font:
            self._font = font
            self.painter.setFont(face)
        x = at[0] if align == "left" else at[0] - metrics.horizontalAdvance(words) / (2 if align == "centre" else 1)
        self.painter.setPen(self._inks.pen(color, 1, False))
        self.painter.drawText(QPointF(x, at[1]), words)

    def color(self, name: str) -> QColor:
        return self._inks.brush(name).color()


class _Inks:
    def __init__(self, colors: Colors) -> None:
        self._colors = colors
        self.brush = cache(self._brush)
        self.pen = cache(self._pen)

    def _brush(self, name: str) -> QBrush:
        return QBrush(QColor(resolve(self._colors, name))) if name else QBrush()

    def _pen(self, name: str, width: float, dashed: bool) -> QPen:
        if not name:
            return QPen(Qt.PenStyle.NoPen)
        pen = QPen(self.brush(name), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
        if dashed:
            pen.setDashPattern([4 / width, 5 / width])
        return pen


_inks = cache(_Inks)


@cache
def _face(font: text.Font) -> tuple[QFont, QFontMetricsF]:
    """The window's font, a size larger if it is narrow enough for the room that the layout left."""
    face = QFont(QGuiApplication.font())
    face.setBold(font.bold)
    # Hinted text would change its width with the zoom.
    face.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    face.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    for size in range(font.size + 1, font.size - 3, -1):
        face.setPixelSize(size)
        if QFontMetricsF(face).horizontalAdvance(_SAMPLE) <= text.width(_SAMPLE, font) * (
            0.96 if size > font.size else 1
        ):
            break
    return face, QFontMetricsF(face)
