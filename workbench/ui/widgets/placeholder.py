"""What a panel shows while it has nothing to show."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.widgets.buttons import row
from workbench.ui.widgets.text import PlainLabel


class IconLabel(QWidget):
    """An icon that stays sharp and follows the theme."""

    def __init__(self, name: str, tint: str = "muted", size: int = theme.ICON) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_icon(name, tint)

    def set_icon(self, name: str, tint: str = "muted") -> None:
        self._icon = theme.icon(name, tint)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class Placeholder(QWidget):
    """An icon, a heading, a sentence that says what to do, and any buttons that do it."""

    def __init__(self, icon: str, heading: str, hint: str, *buttons: QWidget) -> None:
        super().__init__()
        self.icon = IconLabel(icon, "disabled", 28)
        self.heading = PlainLabel(heading, "heading", wrap=True)
        self.hint = PlainLabel(hint, "muted", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(theme.PAD, theme.TIGHT, theme.PAD, theme.TIGHT)
        layout.setSpacing(theme.TIGHT)
        layout.addStretch(1)
        layout.addWidget(self.icon, 0, Qt.AlignmentFlag.AlignHCenter)
        for label in (self.heading, self.hint):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            layout.addWidget(label)
        if buttons:
            layout.addWidget(row(None, *buttons, None, margin=theme.TIGHT))
        layout.addStretch(1)

    def set_text(self, heading: str, hint: str) -> None:
        self.heading.setText(heading)
        self.hint.setText(hint)
