"""Shows users' text as text. Qt would read markup in labels and tooltips, and `&` in menus and buttons."""

import html
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from workbench.ui import theme

W = TypeVar("W", bound=QWidget)

_TOOLTIP_LENGTH = 2000


def tooltip(text: str) -> str:
    shown = text if len(text) <= _TOOLTIP_LENGTH else text[:_TOOLTIP_LENGTH] + "…"
    wrapping = "pre-wrap" if any(len(line) > 70 for line in shown.splitlines()) else "pre"
    return f'<p style="white-space: {wrapping}">{html.escape(shown)}</p>' if text else ""


def menu_text(text: str) -> str:
    return " ".join(text.split()).replace("&", "&&")


def named(widget: W, name: str) -> W:
    """Give a control the name by which a screen reader announces it."""
    widget.setAccessibleName(name)
    return widget


class PlainLabel(QLabel):
    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setText(text)
        theme.set_role(self, role)


class ElidedLabel(PlainLabel):
    """One line that ends in an ellipsis when it is short of room."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(" ".join(self.text().split()), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)
