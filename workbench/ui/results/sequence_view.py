"""Who told whom along the open path, as a sequence diagram."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from workbench.diagrams.sequence_diagram import HEAD_HEIGHT, ROW_HEIGHT, SequenceDiagram
from workbench.model.sequence_charts import SequenceRow, sequence_of
from workbench.ui import theme
from workbench.ui.results.playback import Playback
from workbench.ui.widgets.qt_surface import QtSurface
from workbench.ui.widgets.text import tooltip


class SequenceView(QAbstractScrollArea):
    """The sequence diagram of a path. Click a row to select its step. The names of the lifelines stay in view."""

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.setAccessibleName("Sequence diagram")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.verticalScrollBar().setSingleStep(ROW_HEIGHT)
        self.horizontalScrollBar().setSingleStep(ROW_HEIGHT)
        self._playback = playback
        self.diagram: SequenceDiagram | None = None  # None for a path without messages.
        playback.changed.connect(self._show_run)
        playback.moved.connect(self._follow)
        theme.changes.changed.connect(self.viewport().update)
        self._show_run()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (diagram := self.diagram) is None:
            return
        across, down = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
        rows = range(diagram.row_at(down), diagram.row_at(down + self.viewport().height()) + 1)
        with QPainter(self.viewport()) as painter:
            surface = QtSurface(painter, theme.colors())
            painter.fillRect(self.viewport().rect(), theme.color("surface"))
            painter.translate(-across, -down)
            diagram.paint_rows(surface, rows, self._playback.index)
            painter.translate(0, down)
            painter.fillRect(across, 0, self.viewport().width(), HEAD_HEIGHT - 3, theme.color("surface"))
            diagram.paint_heads(surface)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.diagram:
            self.diagram = SequenceDiagram(self.diagram.chart, self.viewport().width())
            self._set_ranges()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event.position().y()):
            self._playback.go_to(row.step)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        if row := self._row_at(event.y()):
            sent = row.message
            text = f"{sent.sender.name} → {sent.receiver.name}: {sent.text}" if sent else row.note
            QToolTip.showText(event.globalPos(), tooltip(text), self)
        return True

    def _row_at(self, y: float) -> SequenceRow | None:
        if self.diagram is None or y < HEAD_HEIGHT:
            return None
        return self.diagram.chart.rows[self.diagram.row_at(y + self.verticalScrollBar().value())]

    def _show_run(self) -> None:
        chart = sequence_of(self._playback.trace)
        self.diagram = SequenceDiagram(chart, self.viewport().width()) if chart else None
        self._set_ranges()

    def _set_ranges(self) -> None:
        width, height = (self.diagram.width, self.diagram.height) if self.diagram else (0, 0)
        for bar, whole, visible in (
            (self.horizontalScrollBar(), width, self.viewport().width()),
            (self.verticalScrollBar(), height, self.viewport().height()),
        ):
            bar.setRange(0, max(0, int(whole) - visible))
            bar.setPageStep(visible)
        self.viewport().update()

    def _follow(self) -> None:
        if self.diagram:
            rows, bar = self.diagram.rows_of(self._playback.index), self.verticalScrollBar()
            lowest = HEAD_HEIGHT + rows.stop * ROW_HEIGHT - self.viewport().height()
            bar.setValue(min(max(bar.value(), lowest), rows.start * ROW_HEIGHT))
        self.viewport().update()
