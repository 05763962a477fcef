"""Variables and states over time, with the selected step as a cursor."""

from bisect import bisect_right

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from workbench.language.home_wording import HomeWording
from workbench.language.narration import show_elapsed
from workbench.model.home import Home
from workbench.ui import theme
from workbench.ui.results.playback import Playback
from workbench.ui.results.plotting import blank_picture
from workbench.ui.results.timeline_lanes import Lane, NumberLane, lanes_of, step_places
from workbench.ui.widgets.text import tooltip

_LANE, _AXIS, _WIDEST_NAME = 24, 20, 104
_MANY_STEPS = 2000
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class Timeline(QAbstractScrollArea):
    """A plot of a path over time. Click or drag to select a step. Ctrl and the wheel zoom."""

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.setAccessibleName("Timeline")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumHeight(40)
        self.verticalScrollBar().setSingleStep(_LANE)
        self._playback = playback
        self.lanes: list[Lane] = []
        self._places: list[float] = []
        self._zoom = 1.0
        self._left = 0
        self._xs: list[float] = []
        self._picture: QPixmap | None = None  # Everything but the cursor, so that scrubbing repaints next to nothing.
        self._just_opened = False  # Indexing a long path and drawing it would together stall the window.
        self._next_turn = QTimer(self, singleShot=True, interval=1)
        self._next_turn.timeout.connect(self._allow_drawing)
        playback.changed.connect(self._show_run)
        playback.moved.connect(self._follow)
        theme.changes.changed.connect(self._lay_out)
        self._show_run()

    def x_of(self, step: int) -> float:
        return self._xs[step]

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._playback.run is None:
            return
        if self._picture is None:
            if self._just_opened:
                self._next_turn.start()
                return
            self._picture = self._drawn()
        x = self._xs[self._playback.index]
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if x >= self._left:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(theme.color("text" if self.hasFocus() else "accent"), 2))
                painter.drawLine(QPointF(x, _AXIS - 3), QPointF(x, self.viewport().height()))
                painter.drawEllipse(QPointF(x, _AXIS - 3), 1.5, 1.5)
                self._draw_readings(painter, x)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._playback.go_to(self._step_at(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        offset = event.position().x() - self._left
        before, scrolled = self._zoom, self.horizontalScrollBar().value()
        self._zoom = max(1.0, min(before * 1.5 ** (event.angleDelta().y() / 120), len(self._places) / 2))
        self._lay_out()
        self.horizontalScrollBar().setValue(round((scrolled + offset) * self._zoom / before - offset))

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        row = (event.y() - _AXIS + self.verticalScrollBar().value()) // _LANE
        if event.y() > _AXIS and row < len(self.lanes):
            lane, step = self.lanes[row], self._step_at(event.x())
            text = f"{lane.name} at step {step}: {lane.show(lane.track.at(step))}"
            QToolTip.showText(event.globalPos(), tooltip(text), self)
        return True

    def _step_at(self, x: float) -> int:
        return max(0, min(bisect_right(self._xs, x + 1) - 1, self._playback.last))

    def _show_run(self) -> None:
        history = self._playback.history
        project = self._playback.run.project if self._playback.run else None
        self.lanes, self._places, self._zoom = (
            lanes_of(history, HomeWording(project.home if project else Home())),
            step_places(history),
            1.0,
        )
        self._just_opened = len(self._places) > _MANY_STEPS
        longest = max((lane.name for lane in self.lanes), key=len, default="")
        self._left = min(self.fontMetrics().horizontalAdvance(longest) + 6, _WIDEST_NAME) + 2 * theme.GAP
        self._lay_out()

    def _allow_drawing(self) -> None:
        self._just_opened = False
        self.viewport().update()

    def _lay_out(self) -> None:
        size = self.viewport().size()
        room = max(size.width() - self._left - theme.GAP, 1)
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        across.setRange(0, round(room * (self._zoom - 1)))
        across.setPageStep(room)
        down.setRange(0, max(0, len(self.lanes) * _LANE + _AXIS - size.height()))
        down.setPageStep(size.height())
        start, width = self._left - across.value(), room * self._zoom
        self._xs = [start + place * width for place in self._places]
        self._picture = None
        self.viewport().update()

    def _follow(self) -> None:
        x, width = self._xs[self._playback.index], self.viewport().width()
        if not self._left <= x <= width:
            across = self.horizontalScrollBar()
            across.setValue(across.value() + round(x - (self._left + width) / 2))
        self.viewport().update()

    def _drawn(self) -> QPixmap:
        size, picture = self.viewport().size(), blank_picture(self.viewport())
        plot = QRectF(self._left, _AXIS, size.width() - self._left - theme.GAP, size.height() - _AXIS)
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            self._draw_axis(painter, plot)
            for lane, top in self._lanes_in_view():
                self._draw_lane(painter, lane, plot, top)
            if not self.lanes:
                painter.setPen(theme.color("muted"))
                painter.drawText(plot, Qt.AlignmentFlag.AlignCenter, "Nothing changes along this path.")
        return picture

    def _lanes_in_view(self) -> list[tuple[Lane, int]]:
        scrolled = self.verticalScrollBar().value()
        end = min(len(self.lanes), (scrolled + self.viewport().height()) // _LANE + 1)
        return [(self.lanes[row], _AXIS + row * _LANE - scrolled) for row in range(scrolled // _LANE, end)]

    def _draw_readings(self, painter: QPainter, x: float) -> None:
        """Draws each line's value beside the cursor, since a line has no scale."""
        painter.setClipRect(self.viewport().rect().adjusted(self._left, _AXIS, 0, 0))
        painter.setPen(theme.color("text"))
        for lane, top in self._lanes_in_view():
            if isinstance(lane, NumberLane):
                text = lane.show(lane.track.at(self._playback.index))
                width = self.fontMetrics().horizontalAdvance(text) + 6
                box = QRectF(x + 2 if x + width + 2 < self.viewport().width() else x - 2 - width, top + 5, width, 15)
                painter.fillRect(box, theme.color("surface"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _draw_lane(self, painter: QPainter, lane: Lane, plot: QRectF, top: float) -> None:
        painter.setClipRect(QRectF(0, plot.top(), plot.right(), plot.height()))
        painter.setPen(theme.color("text" if lane.machine else "muted"))
        name = self.fontMetrics().elidedText(lane.name, Qt.TextElideMode.ElideMiddle, self._left - 2 * theme.GAP)
        painter.drawText(QRectF(theme.GAP, top, self._left, _LANE), _MIDDLE, name)
        painter.setClipRect(plot)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, isinstance(lane, NumberLane))
        lane.paint(painter, QRectF(plot.left(), top + 3, plot.width(), _LANE - 5), self._xs)

    def _draw_axis(self, painter: QPainter, plot: QRectF) -> None:
        trace, timed = self._playback.trace, self._playback.history.timed
        free_from, free_until = plot.left() - 1, plot.right() + theme.GAP
        if trace.cycle_start is not None:
            left = max(self._xs[min(trace.cycle_start + 1, len(trace.steps) - 1)], plot.left())
            painter.fillRect(QRectF(left, 0, max(plot.right() - left, 0), _AXIS), theme.color("warning_soft"))
            painter.setPen(QPen(theme.color("warning"), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(left, 0), QPointF(left, plot.bottom()))
            free_until = plot.right() - self.fontMetrics().horizontalAdvance("repeats") - theme.GAP
            painter.drawText(QRectF(free_until + theme.TIGHT, 0, plot.width(), _AXIS - 2), _MIDDLE, "repeats")
        painter.setPen(theme.color("muted"))
        painter.drawText(
            QRectF(theme.GAP, 0, self._left, _AXIS - 2), _MIDDLE, "" if self._left < 44 else "time" if timed else "step"
        )
        for index, (step, x) in enumerate(zip(trace.steps, self._xs, strict=False)):
            if not free_from <= x <= plot.right() or (timed and index and step.time == trace.steps[index - 1].time):
                continue
            text = show_elapsed(step.time) if timed else str(index)
            width = self.fontMetrics().horizontalAdvance(text)
            free_from = x + width + 2 * theme.PAD
            painter.setPen(theme.color("border"))
            painter.drawLine(QPointF(x, 4), QPointF(x, plot.bottom()))
            if x + width + 4 <= free_until:
                painter.setPen(theme.color("muted"))
                painter.drawText(QRectF(x + 4, 0, width + 2, _AXIS - 2), _MIDDLE, text)
