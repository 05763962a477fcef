"""The strip at the top of a panel, by which it is dragged and closed."""

from PySide6.QtWidgets import QDockWidget, QFrame, QHBoxLayout

from workbench.ui import theme
from workbench.ui.widgets.buttons import icon_button
from workbench.ui.widgets.text import PlainLabel


class DockTitle(QFrame):
    def __init__(self, dock: QDockWidget) -> None:
        super().__init__(dock)
        theme.set_role(self, "dock-title")
        self._label = PlainLabel(dock.windowTitle())
        self._label.setContentsMargins(0, 6, 0, 7)
        self._close = icon_button("close", f"Close {dock.windowTitle()}", dock.close)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.PAD, 0, theme.TIGHT, 0)
        layout.addWidget(self._label, 1)
        layout.addWidget(self._close)

    def set_shown(self, shown: bool) -> None:
        # A dock keeps room for a hidden title, so it shrinks to nothing instead.
        self._label.setVisible(shown)
        self._close.setVisible(shown)
