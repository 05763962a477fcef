"""The height that the result panels borrow from the diagram."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStyle

from workbench.ui.shell import Shell

_TALLEST = 340  # More is of no use to a plot.
_LEAST_GAIN = 24  # Less than a row is not worth moving the diagram for.


class Room:
    def __init__(self, shell: Shell) -> None:
        self._window = shell.window
        self._borrowed: tuple[str, int, int] | None = None  # The dock, its own height, and the one it was given.
        shell.document.loaded.connect(self.give_back)

    def make(self, name: str, share: float = 0.44) -> None:
        """Give a dock at the bottom this share of the window. It never shrinks one."""
        height, now = min(int(self._window.workspace.height() * share), _TALLEST), self._height()
        if 0 < now <= height - _LEAST_GAIN:
            own = self._borrowed[1] if self._borrowed and self._borrowed[2] == now else now
            self._borrowed = name, own, height
            self._resize(name, height)

    def give_back(self) -> None:
        """Unless the user has chosen another height since."""
        if self._borrowed and self._borrowed[2] == self._height():
            self._resize(*self._borrowed[:2])
        self._borrowed = None

    def _height(self) -> int:
        """Of the docks with their tabs, which is what `resizeDocks` sets."""
        workspace = self._window.workspace
        if layout := workspace.layout():
            layout.activate()
        gap = workspace.style().pixelMetric(QStyle.PixelMetric.PM_DockWidgetSeparatorExtent, None, workspace)
        return workspace.height() - self._window.views.height() - gap

    def _resize(self, name: str, height: int) -> None:
        self._window.workspace.resizeDocks([self._window.docks[name]], [height], Qt.Orientation.Vertical)
