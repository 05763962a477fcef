"""One box to find any element and to run any command."""

import asyncio
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QPoint, QSize, Qt
from PySide6.QtGui import QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
)

from workbench.ui import theme
from workbench.ui.actions import WindowAction
from workbench.ui.panels.searching import RuleTexts, matches, search
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button
from workbench.ui.widgets.text import named
from workbench.workers.threads import in_thread

COMMANDS = ">"
_MOST = 60
_ROWS_IN_VIEW = 12
_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class _DetailDelegate(QStyledItemDelegate):
    """Adds a muted remark at the right of a row."""

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        area = option.rect.adjusted(option.fontMetrics.horizontalAdvance(index.data()) + 52, 0, -theme.GAP, 0)
        painter.setPen(theme.color("muted"))
        text = option.fontMetrics.elidedText(index.data(_DETAIL), Qt.TextElideMode.ElideRight, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)


class CommandPalette(QFrame):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window, Qt.WindowType.Popup)
        self._shell = shell
        self._handlers: list[Callable[[], object] | None] = []
        self._task: asyncio.Task[None] | None = None
        theme.set_role(self, "popup")
        self.field = named(QLineEdit(placeholderText="Search the project, or type > for commands"), "Search")
        self.list = named(QListWidget(), "Results")
        self.list.setIconSize(QSize(theme.ICON, theme.ICON))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setItemDelegate(_DetailDelegate(self))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(theme.GAP, theme.GAP, theme.GAP, theme.GAP)
        layout.addWidget(self.field)
        layout.addWidget(self.list)
        self.field.textEdited.connect(self._look)
        self.field.returnPressed.connect(lambda: shell.run(self._choose_when_found()))
        self.field.installEventFilter(self)
        self.list.itemClicked.connect(self._choose)

    def open(self, text: str = "") -> None:
        window = self._shell.window
        self.setFixedWidth(min(620, window.width()))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, window.menuBar().height())))
        self.field.setText(text)
        self.list.clear()
        self._look()
        self.show()
        self.field.setFocus()
        self.field.deselect()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in _LIST_KEYS:
            return QApplication.sendEvent(self.list, event)
        return False

    def _look(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._shell.run(self._fill(self.field.text()))

    async def _fill(self, query: str) -> None:
        document = self._shell.document
        entries = []
        if not query.startswith(COMMANDS):
            entries = await in_thread(search, document.project, self._shell.service(RuleTexts), query, _MOST)
        self.list.clear()
        self._handlers.clear()
        for entry in entries:
            self._add(theme.kind_icon(entry.ref.kind), entry.title, entry.detail, partial(document.reveal, [entry.ref]))
        for action in self._commands(query.removeprefix(COMMANDS)):
            title = f"{action.menu_path.rpartition('/')[2]}: {action.title}" if action.menu_path else action.title
            icon = theme.icon("chevron-right", "disabled") if action.icon().isNull() else action.icon()
            self._add(icon, title, action.reason or action.keys, action.trigger if action.isEnabled() else None)
        if not self._handlers:
            self._add(theme.icon("magnify"), "Nothing matches.", "Try fewer words.", None)
        self.list.setCurrentRow(0)
        self.list.setFixedHeight(min(self.list.count(), _ROWS_IN_VIEW) * self.list.sizeHintForRow(0))
        self.setFixedHeight(self.sizeHint().height())

    def _commands(self, query: str) -> list[WindowAction]:
        wanted = query.casefold().strip()
        terms = wanted.split()

        def rank(action: WindowAction) -> tuple[bool, ...]:
            title = action.title.casefold().removesuffix("…")
            return title != wanted, not action.isEnabled(), not title.startswith(wanted), not matches(terms, title)

        found = (each for each in self._shell.actions if matches(terms, f"{each.menu_path}: {each.title}".casefold()))
        return sorted(found, key=rank)

    def _add(self, icon: QIcon, title: str, detail: str, handler: Callable[[], object] | None) -> None:
        item = QListWidgetItem(icon, " ".join(title[:200].split()), self.list)
        item.setData(_DETAIL, " ".join(detail[:200].split()))
        item.setSizeHint(QSize(0, self.fontMetrics().height() + 12))
        if handler is None:
            item.setForeground(theme.color("disabled"))
        self._handlers.append(handler)

    async def _choose_when_found(self) -> None:
        if self._task:
            await self._task
        self._choose()

    def _choose(self) -> None:
        if self.list.currentRow() >= 0 and (handler := self._handlers[self.list.currentRow()]):
            self.hide()
            handler()


def install(shell: Shell) -> None:
    shell.document.loaded.connect(shell.provide(RuleTexts()).clear)
    palette = shell.provide(CommandPalette(shell))
    add = shell.actions.add
    add("edit.find", "Search…", palette.open, menu="Edit", group=90, keys=("Ctrl+F", "Ctrl+K"), icon="magnify")
    add(
        "view.commands",
        "Command Palette…",
        lambda: palette.open(COMMANDS),
        menu="View",
        group=0,
        keys="Ctrl+Shift+P",
        needs_project=False,
    )


def search_button(shell: Shell) -> QPushButton:
    action = shell.actions["edit.find"]
    return button(f"Search or run a command ({action.keys})", action.trigger, "search", "magnify")
