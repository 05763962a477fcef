"""A parameter region, drawn over two parameters."""

from fractions import Fraction

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.language.printing import show_number
from workbench.ui import theme
from workbench.ui.results.plotting import blank_picture, share_of
from workbench.ui.results.region_slice import Point, Slice, round_step, ticks

_SNAP_PIXELS = 3
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOMS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


class RegionPlot(QWidget):
    """Plots a region over two parameters.

    The pointer or the arrow keys move a point; a click or Enter picks it. The wheel, + and - zoom.
    """

    point_moved = Signal()
    picked = Signal()
    zoomed = Signal(int)  # Positive for closer.

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Parameter region")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(150, 70)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.plane: Slice | None = None
        self.point: Point = (Fraction(0), Fraction(0))
        self._tint = "error"
        self._thin: list[tuple[QRectF, list[Point]]] = []  # Segments and points, and where each attracts the pointer.
        self._picture = QPixmap()
        self._drawn_for: object = None
        self._wheel = 0

    def show_plane(self, plane: Slice, tint: str, point: Point) -> None:
        self.plane, self._tint, self.point = plane, tint, point
        self.update()

    def pixel_of(self, point: Point) -> QPointF:
        assert self.plane is not None
        area = self._area()
        across, up = share_of(point[0], *self.plane.x_span), share_of(point[1], *self.plane.y_span)
        return QPointF(area.left() + across * area.width(), area.bottom() - up * area.height())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area = self._area()
        if self.plane is None or not area.adjusted(-6, -6, 6, 6).contains(event.position()):
            return
        across, up = self._per_pixel()
        x = self.plane.x_span[0] + Fraction(event.position().x() - area.left()) * across
        y = self.plane.y_span[0] + Fraction(area.bottom() - event.position().y()) * up
        thin = (shape for reach, shape in self._thin if reach.contains(event.position()))
        self._move_to(self.plane.snap(self._inside((x, y)), (across * _SNAP_PIXELS, up * _SNAP_PIXELS), thin))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._area().adjusted(-6, -6, 6, 6).contains(
            event.position()
        ):
            self.mouseMoveEvent(event)
            self.picked.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel += event.angleDelta().y()
        if notches := int(self._wheel / 120):
            self._wheel = 0
            self.zoomed.emit(notches)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _ARROWS and self.plane:
            steps = [round_step(size * 2 * _SNAP_PIXELS) for size in self._per_pixel()]
            x, y = ((round(self.point[axis] / steps[axis]) + _ARROWS[key][axis]) * steps[axis] for axis in (0, 1))
            self._move_to(self._inside((x, y)))
        elif key in _ZOOMS:
            self.zoomed.emit(_ZOOMS[key])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.picked.emit()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.plane is None:
            return
        looks = (self.plane, self.size(), self.devicePixelRatioF(), self.isEnabled(), theme.colors())
        if looks != self._drawn_for:
            self._picture, self._drawn_for = self._drawn(self.plane), looks
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.color("accent" if self.hasFocus() else "text"), 1.5))
            painter.setBrush(theme.color("surface"))
            if self.point == self._inside(self.point):
                painter.drawEllipse(self.pixel_of(self.point), 3.5, 3.5)

    def _drawn(self, plane: Slice) -> QPixmap:
        picture, area = blank_picture(self), self._area()
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            outside = QPainterPath()
            outside.addRect(area)
            outside.addPolygon(self._polygon(plane.domain_shape))
            painter.fillPath(outside, theme.color("border"))
            self._draw_axes(painter, plane, area)
            self._draw_region(painter, plane)
        return picture

    def _draw_region(self, painter: QPainter, plane: Slice) -> None:
        color = theme.color(self._tint if self.isEnabled() else "disabled")
        union = QPainterPath()
        union.setFillRule(Qt.FillRule.WindingFill)
        self._thin = []
        for shape in plane.shapes:
            polygon = self._polygon(shape)
            if len(shape) > 2:
                union.addPolygon(polygon)
            else:
                self._thin.append((polygon.boundingRect().adjusted(-8, -8, 8, 8), shape))
                painter.setPen(QPen(color, 2.5 if len(shape) == 2 else 7, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(polygon.at(0), polygon.at(1) + QPointF(0.01, 0))
        for start, end, closed in plane.borders():
            style = Qt.PenStyle.SolidLine if closed else Qt.PenStyle.DashLine
            painter.setPen(QPen(color, 1.5, style, Qt.PenCapStyle.FlatCap))
            painter.drawLine(self.pixel_of(start), self.pixel_of(end))
        color.setAlpha(60)
        painter.fillPath(union, color)

    def _draw_axes(self, painter: QPainter, plane: Slice, area: QRectF) -> None:
        line = self.fontMetrics().height()

        def label(box: QRectF, alignment: Qt.AlignmentFlag, text: str, tint: str = "muted") -> None:
            painter.setPen(theme.color(tint))
            fitted = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
            painter.drawText(box, alignment | Qt.AlignmentFlag.AlignVCenter, fitted)

        for amount in ticks(plane.x_span, int(area.width()) // 56):
            x = self.pixel_of((amount, plane.y_span[0])).x()
            painter.setPen(theme.color("grid"))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
            label(QRectF(x - 28, area.bottom() + 2, 56, line), Qt.AlignmentFlag.AlignHCenter, show_number(amount))
        for amount in ticks(plane.y_span, int(area.height()) // 26) if plane.y else ():
            y = self.pixel_of((plane.x_span[0], amount)).y()
            painter.setPen(theme.color("grid"))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            label(QRectF(0, y - line / 2, area.left() - 6, line), Qt.AlignmentFlag.AlignRight, show_number(amount))
        painter.setPen(theme.color("outline"))
        painter.drawRect(area)
        above = QRectF(area.left(), area.top() - line - 4, area.width(), line + 2)
        label(above, Qt.AlignmentFlag.AlignLeft, plane.y or plane.x, "text")
        if plane.y:
            label(area.adjusted(4, area.height() - line - 2, -4, 0), Qt.AlignmentFlag.AlignRight, plane.x, "text")

    def _polygon(self, shape: list[Point]) -> QPolygonF:
        corners = [self.pixel_of(corner) for corner in shape]
        return QPolygonF(corners + corners[:1])

    def _area(self) -> QRectF:
        metrics = self.fontMetrics()
        area = QRectF(self.rect()).adjusted(44.5, metrics.height() + 4.5, -16.5, -metrics.height() - 4.5)
        if self.plane and not self.plane.y:
            area = QRectF(20.5, int(area.center().y()) - 15.5, area.right() - 20.5, 32)
        return area

    def _per_pixel(self) -> Point:
        assert self.plane is not None
        area, (left, right), (bottom, top) = self._area(), self.plane.x_span, self.plane.y_span
        return (right - left) / max(int(area.width()), 1), (top - bottom) / max(int(area.height()), 1)

    def _inside(self, point: Point) -> Point:
        assert self.plane is not None
        (left, right), (bottom, top) = self.plane.x_span, self.plane.y_span
        return min(max(point[0], left), right), min(max(point[1], bottom), top)

    def _move_to(self, point: Point) -> None:
        self.point = point
        self.point_moved.emit()
        self.update()
