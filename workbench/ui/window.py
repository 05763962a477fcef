"""The frame of the window: menus, toolbar, banners, and the docks around the central views."""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QMenu,
    QProgressBar,
    QPushButton,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from workbench.ui import theme
from workbench.ui.actions import MENUS, WindowAction
from workbench.ui.widgets.banner import BannerStack
from workbench.ui.widgets.dock_title import DockTitle
from workbench.ui.widgets.tab_order import move_focus
from workbench.ui.widgets.text import named

Area: TypeAlias = Literal["left", "right", "bottom"]

TITLE = "Rule Workbench"
_AREAS: dict[Area, Qt.DockWidgetArea] = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}
_SIZES: dict[Area, int] = {"left": 200, "right": 296, "bottom": 204}


def in_front(dock: QDockWidget) -> bool:
    """Whether a panel can be seen.

    A panel behind another tab still counts as visible, but Qt moves it out of the window.
    """
    return dock.isVisible() and (dock.isFloating() or dock.geometry().right() > 0)


class _Dock(QDockWidget):
    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus([self], forward) if self.isFloating() else super().focusNextPrevChild(forward)


class Window(QMainWindow):
    workspace_first_shown = Signal()
    key_unused = Signal(QKeySequence)
    close_requested = Signal(QCloseEvent)  # Ignore the event to keep the window open.

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle(TITLE)
        self.resize(1340, 720)
        self.docks: dict[str, QDockWidget] = {}
        self._homes: dict[str, tuple[Area, bool]] = {}
        self._put_away: dict[Area, list[QDockWidget]] = {}
        self._rearranging = False
        self._retitle = QTimer(self, singleShot=True, interval=0)
        self._retitle.timeout.connect(self._update_titles)
        self.workspace_seen = False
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

        self.toolbar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.toolbar.setObjectName("toolbar")
        self.toolbar.toggleViewAction().setVisible(False)
        self.addToolBar(self.toolbar)
        self.pages.currentChanged.connect(lambda index: self.toolbar.setVisible(index == 0))
        self.toolbar_end = QWidget()
        self.toolbar_end.setMinimumWidth(1)  # Else the toolbar hides all of it when it is short of room.
        self._end_layout = QHBoxLayout(self.toolbar_end)
        self._end_layout.setContentsMargins(0, 0, theme.TIGHT, 0)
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
        self.statusBar().setFixedHeight(self.fontMetrics().height() + 9)  # So that what comes and goes moves nothing.

    def show_workspace(self) -> None:
        self.pages.setCurrentWidget(self.workspace)
        if not self.workspace_seen:
            self.workspace_seen = True
            self.workspace.resize(self.pages.size())
            self.workspace_first_shown.emit()
        if view := self.views.currentWidget():
            self.focus_inside(view)

    async def prepare_workspace(self) -> None:
        """Lay the workspace out in a turn of its own. Its first showing is as slow as loading a project."""
        if not self.workspace_seen:
            self.show_workspace()
            await asyncio.sleep(0.002)

    @contextmanager
    def busy(self, text: str) -> Iterator[None]:
        bar = named(QProgressBar(maximum=0), text)
        bar.setMaximumWidth(120)
        self.statusBar().addPermanentWidget(bar)
        self.statusBar().showMessage(text)
        try:
            yield
        finally:
            self.statusBar().clearMessage()
            self.statusBar().removeWidget(bar)
            bar.deleteLater()

    def focus_inside(self, panel: QWidget, reason: Qt.FocusReason = Qt.FocusReason.OtherFocusReason) -> bool:
        """Give the focus to the panel or, if it takes none, to its first control, if it has one."""
        preferred = panel
        while proxy := preferred.focusProxy():
            preferred = proxy
        for control in (preferred, *panel.findChildren(QWidget)):
            if control.focusPolicy() & Qt.FocusPolicy.TabFocus and control.isVisibleTo(panel) and control.isEnabled():
                control.activateWindow()
                control.setFocus(reason)
                return True
        return False

    def add_dock(self, name: str, title: str, widget: QWidget, area: Area, shown: bool) -> QDockWidget:
        dock = self.docks[name] = _Dock(title, self.workspace)
        dock.setObjectName(name)
        dock.setWidget(widget)
        widget.setAccessibleName(widget.accessibleName() or title)
        self._homes[name] = (area, shown)
        dock.setTitleBarWidget(DockTitle(dock))
        for signal in (dock.visibilityChanged, dock.dockLocationChanged, dock.topLevelChanged):
            signal.connect(lambda: self._retitle.start())
        self.workspace.addDockWidget(_AREAS[area], dock)
        return dock

    def show_dock(self, name: str, focus: bool) -> None:
        dock = self.docks[name]
        for area in [area for area, docks in self._put_away.items() if dock in docks]:
            self.toggle_area(area)
        dock.show()
        dock.raise_()
        if focus and (widget := dock.widget()):
            self.focus_inside(widget, Qt.FocusReason.ShortcutFocusReason)

    def toggle_area(self, area: Area) -> None:
        """Put away the panels of one side, or bring them back."""
        there = [dock for dock in self.docks.values() if self.workspace.dockWidgetArea(dock) == _AREAS[area]]
        shown = [dock for dock in there if not dock.isHidden() and not dock.isFloating()]
        if shown:
            self._put_away[area] = sorted(shown, key=in_front)
            for dock in shown:
                dock.hide()
        else:
            for dock in self._put_away.pop(area, there[::-1]):
                dock.show()
                dock.raise_()

    def toggle_panels(self) -> None:
        for area in [area for area in _AREAS if area not in self._put_away] or _AREAS:
            self.toggle_area(area)

    def set_rearranging(self, rearranging: bool) -> None:
        self._rearranging = rearranging
        self._update_titles()

    def arrange_docks(self) -> None:
        """The arrangement of a first start: one stack of tabs on each side."""
        self._put_away.clear()
        for dock in self.docks.values():
            dock.hide()  # On the way they stand side by side, which would widen the window.
        for area, side in _AREAS.items():
            docks = [dock for name, dock in self.docks.items() if self._homes[name][0] == area]
            for dock in docks:
                dock.setFloating(False)
                self.workspace.addDockWidget(side, dock)
                if dock is not docks[0]:
                    self.workspace.tabifyDockWidget(docks[0], dock)
            for dock in docks:
                dock.setVisible(self._homes[dock.objectName()][1])
            if docks:
                docks[0].raise_()
        self.size_docks()

    def size_docks(self) -> None:
        for area, size in _SIZES.items():
            docks = [dock for name, dock in self.docks.items() if self._homes[name][0] == area][:1]
            direction = Qt.Orientation.Vertical if area == "bottom" else Qt.Orientation.Horizontal
            self.workspace.resizeDocks(docks, [size] * len(docks), direction)

    def add_to_toolbar(self, widget: QWidget, order: int) -> None:
        position = bisect_right(self._end_orders, order)
        self._end_orders.insert(position, order)
        self._end_layout.insertWidget(position, widget)

    def sort_menu_group(self, path: str, group: int) -> None:
        """Put the commands of a group in the order of their keys, and those without keys last."""
        actions = [action for each, action in self._entries[path] if each == group and not action.isSeparator()]
        self._entries[path] = [entry for entry in self._entries[path] if entry[1] not in actions]
        for action in sorted(actions, key=lambda action: action.shortcut().toString() or "~"):
            self._menus[path].removeAction(action)
            self._insert(path, group, action)

    def add_to_menu(self, action: WindowAction) -> None:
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

    def focusNextPrevChild(self, forward: bool) -> bool:
        if self.pages.currentWidget() is not self.workspace:
            return move_focus([self.banners, self.pages], forward)
        panels = [self.views, *(dock for dock in self.docks.values() if not dock.isFloating()), *self._tab_bars()]
        # What is behind another tab has been moved out of the window.
        panels = [each for each in panels if each.geometry().intersects(self.workspace.rect())]
        panels.sort(key=lambda each: (each.y(), each.x()))
        view = self.views.currentWidget()
        return move_focus([self.toolbar, self.banners, *panels], forward) or bool(view and self.focus_inside(view))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Lets Enter press the button that has the focus, which Qt does only in dialogs."""
        focused = self.focusWidget()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(focused, QPushButton | QToolButton):
            focused.click()
        else:
            self.key_unused.emit(QKeySequence(event.keyCombination()))
            super().keyPressEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.close_requested.emit(event)

    def _tab_bars(self) -> list[QTabBar]:
        return self.workspace.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)

    def _update_titles(self) -> None:
        """Hides the title of each panel that a tab already names."""
        for tabs in self._tab_bars():
            tabs.setAccessibleName("Panels")
        for dock in self.docks.values():
            tabbed = any(not other.isHidden() for other in self.workspace.tabifiedDockWidgets(dock))
            if isinstance(title := dock.titleBarWidget(), DockTitle):
                title.set_shown(self._rearranging or dock.isFloating() or not tabbed)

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
