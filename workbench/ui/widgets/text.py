"""Shows users' text as text. Qt would read markup in labels and tooltips, and `&` in menus and buttons."""

import html
import re
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from workbench.ui import theme

W = TypeVar("W", bound=QWidget)

_TOOLTIP_LENGTH = 2000
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_UNSEEN_SPACE = re.compile(r"^ +| +$| {2,}|[\xa0\u2000-\u200d\u202f\u3000\ufeff]")


def tooltip(text: str) -> str:
    shown = text if len(text) <= _TOOLTIP_LENGTH else text[:_TOOLTIP_LENGTH] + "…"
    wrapping = "pre-wrap" if any(len(line) > 70 for line in shown.splitlines()) else "pre"
    return f'<p style="white-space: {wrapping}">{html.escape(shown)}</p>' if text else ""


def visible_spaces(text: str) -> str:
    """Marks the spaces that a reader would miss.

    With a mark for each space in quotes that would not be seen: at either end, doubled, or of another kind.
    """

    def marked(quoted: re.Match[str]) -> str:
        return '"' + _UNSEEN_SPACE.sub(lambda spaces: "␣" * len(spaces[0]), quoted[1]) + '"'

    return _QUOTED.sub(marked, text)


def menu_text(text: str) -> str:
    return " ".join(text.split()).replace("&", "&&")


def named(widget: W, name: str, widest: int = 0) -> W:
    """Give a control without a label of its own the name that a screen reader says."""
    widget.setAccessibleName(name)
    if widest:
        widget.setMinimumWidth(widest // 2)
        widget.setMaximumWidth(widest)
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


class Paragraph(PlainLabel):
    """Text that wraps and can be copied. It takes no room while it is empty."""

    def __init__(self, role: str = "", longest: int = 2000) -> None:
        super().__init__(role=role, wrap=True)
        self._longest = longest
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # Else one long name would widen the window.
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text if len(text) <= self._longest else text[: self._longest] + "…")
        self.setVisible(bool(text))
