"""Enlarges a dock while its panel has something to show, and gives the space back to the diagram afterwards."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStyle

from workbench.ui.shell import Shell

_TALLEST = 340  # More is of no use to a plot.
_LEAST_GAIN = 24  # Less than a row is not worth moving the diagram for.
_SIDE_SHARE, _WIDEST_SIDE = 0.39, 640
_NARROW_WORKSPACE = 1500
_LOW_WORKSPACE = 900  # In one that is lower, a diagram above the bottom panels is too small to follow a path on.


class DockSpace:
    def __init__(self, shell: Shell) -> None:
        self._window = shell.window
        self._borrowed: tuple[str, int, int] | None = None  # The dock, its own height, and the one it was given.
        self._widened: tuple[str, int] | None = None  # The dock, and its own width.
        self._bottom_put_away = self._left_put_away = False
        shell.document.loaded.connect(self.give_back)
        shell.closing.connect(self.give_back)  # Or the next start would find the panels put away.

    def make(self, name: str, share: float = 0.44) -> None:
        """Give a dock at the bottom this share of the window. It never shrinks one."""
        height, now = min(int(self._window.workspace.height() * share), _TALLEST), self._height()
        if 0 < now <= height - _LEAST_GAIN:
            own = self._borrowed[1] if self._borrowed and self._borrowed[2] == now else now
            self._borrowed = name, own, height
            self._resize(name, height)

    def make_beside(self, name: str) -> None:
        """Widen a dock at the side and, in a small window, put the other panels away."""
        workspace, dock = self._window.workspace, self._window.docks[name]
        if dock.isFloating() or workspace.dockWidgetArea(dock) == Qt.DockWidgetArea.BottomDockWidgetArea:
            self.make(name)
        elif self._widened is None:
            self._widened = name, dock.width()
            if workspace.height() < _LOW_WORKSPACE and self._height() > 0:
                self._bottom_put_away = True
                self._window.toggle_area("bottom")
            if workspace.width() < _NARROW_WORKSPACE and self._window.views.x() > 0:
                self._left_put_away = True
                self._window.toggle_area("left")
            width = max(min(int(workspace.width() * _SIDE_SHARE), _WIDEST_SIDE), dock.width())
            workspace.resizeDocks([dock], [width], Qt.Orientation.Horizontal)

    def give_back_side(self) -> None:
        if self._widened:
            (name, width), self._widened = self._widened, None
            self._window.workspace.resizeDocks([self._window.docks[name]], [width], Qt.Orientation.Horizontal)
        if self._bottom_put_away and self._height() <= 0:
            self._window.toggle_area("bottom")
        if self._left_put_away and self._window.views.x() == 0:
            self._window.toggle_area("left")
        self._bottom_put_away = self._left_put_away = False

    def give_back(self) -> None:
        """Restores the sizes of the docks, unless the user has chosen another height since."""
        self.give_back_side()
        if self._borrowed and self._borrowed[2] == self._height():
            self._resize(*self._borrowed[:2])
        self._borrowed = None

    def _height(self) -> int:
        """The height of the bottom docks with their tabs, which is what `resizeDocks` sets."""
        workspace = self._window.workspace
        if layout := workspace.layout():
            layout.activate()
        gap = workspace.style().pixelMetric(QStyle.PixelMetric.PM_DockWidgetSeparatorExtent, None, workspace)
        return workspace.height() - self._window.views.height() - gap

    def _resize(self, name: str, height: int) -> None:
        self._window.workspace.resizeDocks([self._window.docks[name]], [height], Qt.Orientation.Vertical)
