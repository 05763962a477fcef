"""What can be drawn. A click adds it in the middle of the view, and a drag where it is dropped."""

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QToolButton, QVBoxLayout

from workbench.ui import theme
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import Stamp
from workbench.ui.canvas.gestures import PlaceGesture
from workbench.ui.widgets.text import tooltip

_WIDTH = 54


class ElementPalette(QFrame):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.setAccessibleName("Palette")
        self.setFixedWidth(_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, theme.TIGHT, 2, 0)
        layout.setSpacing(0)
        for stamp in canvas.editor.stamps:
            layout.addWidget(_StampButton(canvas, stamp))
        layout.addStretch(1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Hides the names of the entries when there is no room for them all."""
        buttons = self.findChildren(_StampButton)
        named = self.height() >= len(buttons) * (self.fontMetrics().height() + 28)
        for each in buttons:
            each.setToolButtonStyle(
                Qt.ToolButtonStyle.ToolButtonTextUnderIcon if named else Qt.ToolButtonStyle.ToolButtonIconOnly
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.width() - 1, 0, 1, self.height(), theme.color("border"))


class _StampButton(QToolButton):
    def __init__(self, canvas: Canvas, stamp: Stamp) -> None:
        super().__init__()
        self._canvas, self._stamp = canvas, stamp
        self._dragging = False
        self.setText(stamp.title)
        self.setIcon(theme.icon(stamp.icon, stamp.tint))
        self.setIconSize(QSize(20, 20))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        self.setFixedWidth(_WIDTH - 4)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.84)
        self.setFont(font)
        self.setAccessibleName(f"Add {stamp.title}")
        self.setToolTip(tooltip(f"Add {stamp.title}\nClick, or drag it onto the canvas."))
        self.clicked.connect(lambda: canvas.attempt(lambda: canvas.editor.stamp(stamp)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isDown() and not self.rect().contains(event.position().toPoint()):
            self.setDown(False)
            self._dragging = True
            self._canvas.begin(PlaceGesture(self._canvas.editor, self._stamp))
        if self._dragging:
            self._canvas.drag_to(self._on_canvas(event), event.modifiers())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self._dragging:
            self._dragging = False
            self._canvas.drag_to(self._on_canvas(event), event.modifiers())
            self._canvas.finish_gesture()

    def _on_canvas(self, event: QMouseEvent) -> QPointF:
        return self._canvas.mapFromGlobal(self.mapToGlobal(event.position()))
