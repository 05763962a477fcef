"""The frame of the window: menus, toolbar, banners, and the docks around the central views."""

from bisect import bisect_right
from collections import defaultdict
from typing import Literal, TypeAlias

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QMenu,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from workbench.ui import theme
from workbench.ui.actions import MENUS, Action
from workbench.ui.widgets.banner import BannerStack

Area: TypeAlias = Literal["left", "right", "bottom"]

TITLE = "Rule Workbench"
_AREAS: dict[Area, Qt.DockWidgetArea] = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}
_SIZES: dict[Area, int] = {"left": 216, "right": 316, "bottom": 200}


class Window(QMainWindow):
    close_requested = Signal(QCloseEvent)  # Ignore the event to keep the window open.

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle(TITLE)
        self.resize(1340, 720)
        self.docks: dict[str, QDockWidget] = {}
        self._homes: dict[str, tuple[Area, bool]] = {}
        self._menus = {name: self._new_menu(name) for name in MENUS}
        self._entries: dict[str, list[tuple[int, QAction]]] = defaultdict(list)

        self.views = QTabWidget(documentMode=True, tabBarAutoHide=True)
        # The docks have a main window of their own, so that the start page can take the place of them all.
        self.workspace = QMainWindow()
        self.workspace.setWindowFlags(Qt.WindowType.Widget)
        self.workspace.setCentralWidget(self.views)
        self.workspace.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.workspace.setDocumentMode(True)
        self.workspace.setCorner(Qt.Corner.BottomRightCorner, _AREAS["right"])
        self.pages = QStackedWidget()
        self.pages.addWidget(self.workspace)

        self.toolbar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18), objectName="toolbar")
        self.toolbar.toggleViewAction().setVisible(False)
        self.workspace.addToolBar(self.toolbar)
        self.toolbar_end = QWidget()
        self._end_layout = QHBoxLayout(self.toolbar_end)
        self._end_layout.setContentsMargins(0, 0, 0, 0)
        self._end_layout.setSpacing(theme.GAP)
        self._end_orders: list[int] = []

        self.banners = BannerStack()
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banners)
        column.addWidget(self.pages, 1)
        self.setCentralWidget(centre)
        self.statusBar().setSizeGripEnabled(False)

    def show_workspace(self) -> None:
        self.pages.setCurrentWidget(self.workspace)

    def add_dock(self, name: str, title: str, widget: QWidget, area: Area, shown: bool) -> QDockWidget:
        dock = self.docks[name] = QDockWidget(title, self.workspace)
        dock.setObjectName(name)
        dock.setWidget(widget)
        widget.setAccessibleName(widget.accessibleName() or title)
        self._homes[name] = (area, shown)
        self.workspace.addDockWidget(_AREAS[area], dock)
        return dock

    def show_dock(self, name: str, focus: bool) -> None:
        dock = self.docks[name]
        dock.show()
        dock.raise_()
        if focus and (widget := dock.widget()):
            dock.activateWindow()
            widget.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def arrange_docks(self) -> None:
        """The arrangement of a first start: one stack of tabs on each side."""
        for area, side in _AREAS.items():
            docks = [dock for name, dock in self.docks.items() if self._homes[name][0] == area]
            for dock in docks:
                dock.setFloating(False)
                self.workspace.addDockWidget(side, dock)
                if dock is not docks[0]:
                    self.workspace.tabifyDockWidget(docks[0], dock)
                dock.setVisible(self._homes[dock.objectName()][1])
            if docks:
                docks[0].raise_()
                direction = Qt.Orientation.Vertical if area == "bottom" else Qt.Orientation.Horizontal
                self.workspace.resizeDocks(docks[:1], [_SIZES[area]], direction)

    def add_to_toolbar(self, widget: QWidget, order: int) -> None:
        position = bisect_right(self._end_orders, order)
        self._end_orders.insert(position, order)
        self._end_layout.insertWidget(position, widget)

    def add_to_menu(self, action: Action) -> None:
        if action.menu_path:
            self.menu(action.menu_path, action.group)
            self._insert(action.menu_path, action.group, action)

    def menu(self, path: str, group: int = 50) -> QMenu:
        """A menu, or a submenu such as "File/Open Recent", which is made in that group if it is new."""
        if path not in self._menus:
            parent, _, title = path.rpartition("/")
            submenu = self._menus[path] = QMenu(title, self._menus[parent], toolTipsVisible=True)
            self._insert(parent, group, submenu.menuAction())
        return self._menus[path]

    def closeEvent(self, event: QCloseEvent) -> None:
        self.close_requested.emit(event)

    def _new_menu(self, name: str) -> QMenu:
        menu = self.menuBar().addMenu("Ve&rify" if name == "Verify" else f"&{name}")
        menu.setToolTipsVisible(True)
        menu.menuAction().setVisible(False)
        return menu

    def _insert(self, path: str, group: int, action: QAction) -> None:
        menu, entries = self._menus[path], self._entries[path]
        position = bisect_right(entries, group, key=lambda entry: entry[0])
        new = [action]
        if position == 0 or entries[position - 1][0] != group:
            new.insert(0, QAction(menu))
            new[0].setSeparator(True)  # Qt hides one that would come first.
        if position < len(entries):
            menu.insertActions(entries[position][1], new)
        else:
            menu.addActions(new)
        entries[position:position] = [(group, each) for each in new]
        menu.menuAction().setVisible(True)
