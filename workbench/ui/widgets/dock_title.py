"""The strip at the top of a panel, by which it is dragged and closed."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDockWidget, QFrame, QHBoxLayout

from workbench.ui import theme
from workbench.ui.widgets.buttons import icon_button
from workbench.ui.widgets.text import PlainLabel


class DockTitle(QFrame):
    def __init__(self, dock: QDockWidget) -> None:
        super().__init__(dock)
        self._shown = True
        theme.set_role(self, "dock-title")
        self._parts = (PlainLabel(dock.windowTitle()), icon_button("close", f"Close {dock.windowTitle()}", dock.close))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.PAD, 0, theme.TIGHT, 0)
        layout.addWidget(self._parts[0], 1)
        layout.addWidget(self._parts[1])

    def set_shown(self, shown: bool) -> None:
        # A dock keeps room for a hidden title, so it shrinks to nothing instead.
        if shown != self._shown:
            self._shown = shown
            for part in self._parts:
                part.setVisible(shown)
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(60, self.fontMetrics().height() + 13 if self._shown else 0)

    minimumSizeHint = sizeHint
