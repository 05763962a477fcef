"""What a list of elements can do with those that are selected."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QMenu

from workbench.ui import elements, theme
from workbench.ui.inspector import edit_selection
from workbench.ui.shell import Shell


def add_element_menu(shell: Shell, view: QAbstractItemView) -> None:
    document = shell.document

    def on_selection(handler: Callable[[], None], *_: object) -> None:
        if view.selectionModel().hasSelection():
            handler()

    for title, keys, icon, handler in (
        ("Edit", "F2", "pencil-outline", lambda: edit_selection(shell)),
        ("Duplicate", "Ctrl+D", "content-duplicate", lambda: elements.duplicate(document, document.selection)),
        ("Delete", "Del", "trash-can-outline", lambda: elements.delete(document, document.selection)),
    ):
        action = QAction(theme.icon(icon), title, view)
        action.setShortcut(QKeySequence(keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(partial(on_selection, handler))
        view.addAction(action)

    def show_menu(point: QPoint) -> None:
        menu = QMenu(view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if view.selectionModel().hasSelection():
            menu.addActions(view.actions() if elements.deletable(document.selection) else view.actions()[:1])
            menu.addSeparator()
        menu.addMenu(shell.window.menu("Insert"))
        menu.popup(view.viewport().mapToGlobal(point))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(show_menu)
    view.activated.connect(lambda: view.actions()[0].trigger())
