"""Every command, registered once for the menus, the toolbar, the palette and the keys."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from inspect import iscoroutine
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from workbench.ui import theme
from workbench.ui.widgets.expression_field import ExpressionField
from workbench.ui.widgets.text import menu_text, tooltip

MENUS = ("File", "Edit", "Insert", "Arrange", "View", "Verify", "Path", "Tools", "Help")
NO_PROJECT = "Open or create a project first."


class WindowAction(QAction):
    """A command that can say why it is disabled."""

    def __init__(self, title: str, parent: QObject, *, menu: str, group: int, tip: str) -> None:
        super().__init__(menu_text(title), parent)
        self.title = self.usual_title = title
        self.menu_path = menu
        self.group = group
        self._tip = tip
        self._own_reason = ""
        self._general_reason = ""

    @property
    def reason(self) -> str:
        return self._general_reason or self._own_reason

    @property
    def keys(self) -> str:
        return self.shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def set_reason(self, reason: str) -> None:
        """Disable the command for this reason or, if it is empty, enable it."""
        if reason != self._own_reason:
            self._own_reason = reason
            self._refresh()

    def set_title(self, title: str) -> None:
        self.title = title
        self.setText(menu_text(title))
        self._refresh()

    def _refresh(self) -> None:
        heading = self.title.removesuffix("…") + (f" ({self.keys})" if self.keys else "")
        self.setStatusTip(self.reason or self._tip)
        self.setToolTip(tooltip("\n".join(filter(None, (heading, self.reason or self._tip)))))
        self.setEnabled(not self.reason)  # Last, since a button that appears under the pointer shows its tip at once.


class Actions(QObject):
    added = Signal(object)
    typing_refused = Signal(str)  # The name of the field.

    def __init__(self, window: QWidget, run: Callable[[Coroutine[Any, Any, Any]], object]) -> None:
        super().__init__(window)
        self._window = window
        self._run = run
        self._actions: dict[str, WindowAction] = {}
        self._scopes: dict[WindowAction, QWidget] = {}
        self._needing_project: list[WindowAction] = []
        self._project_reason = NO_PROJECT

    def __getitem__(self, name: str) -> WindowAction:
        return self._actions[name]

    def __contains__(self, name: str) -> bool:
        return name in self._actions

    def __iter__(self) -> Iterator[WindowAction]:
        return iter(self._actions.values())

    def add(
        self,
        name: str,
        title: str,
        handler: Callable[[], object],
        *,
        menu: str = "",
        group: int = 50,
        keys: str | Sequence[str] = (),
        icon: str = "",
        tip: str = "",
        checked: bool | None = None,
        scope: QWidget | None = None,
        needs_project: bool = True,
    ) -> WindowAction:
        """Register a command. `handler` takes no arguments and may be a coroutine function.

        `menu` is one of MENUS, or "Edit/Submenu". A menu lists its groups in order, with a line between them.
        With a `scope`, the keys work only while that widget has the focus. `checked` makes it a switch.
        """
        if name in self._actions or (menu and menu.partition("/")[0] not in MENUS):
            raise ValueError(f"The action {name!r} exists already, or there is no menu {menu!r}.")
        action = self._actions[name] = WindowAction(title, self, menu=menu, group=group, tip=tip)
        action.setObjectName(name)
        action.setShortcuts([QKeySequence(key) for key in ([keys] if isinstance(keys, str) else keys) if key])
        if icon:
            action.setIcon(theme.icon(icon))
        if checked is not None:
            action.setCheckable(True)
            action.setChecked(checked)
            action.setIconVisibleInMenu(False)
        if scope is not None:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._scopes[action] = scope or self._window
        self._scopes[action].addAction(action)
        if needs_project:
            self._needing_project.append(action)
            action._general_reason = self._project_reason
        action._refresh()
        action.triggered.connect(lambda: self._call(handler))
        self.added.emit(action)
        return action

    def disabled_at(self, keys: QKeySequence) -> WindowAction | None:
        """The command that these keys would run where the focus is, if it were not disabled."""
        focused = QApplication.focusWidget() or self._window
        meant = (each for each in self if keys in each.shortcuts() and self._scopes[each].isAncestorOf(focused))
        return next((each for each in meant if each.reason), None)

    def set_project_open(self, is_open: bool) -> None:
        self._project_reason = "" if is_open else NO_PROJECT
        for action in self._needing_project:
            action._general_reason = self._project_reason
            action._refresh()

    def commit_typing(self) -> None:
        """Commits the text of the field that has the focus.

        A key or a toolbar button leaves the focus in a field, whose text must still count for the command.
        """
        focused = QApplication.focusWidget()
        if focused and isinstance(field := focused.parentWidget(), ExpressionField) and not field.commit():
            self.typing_refused.emit(field.editor.accessibleName())

    def _call(self, handler: Callable[[], object]) -> None:
        self.commit_typing()
        result = handler()
        if iscoroutine(result):
            self._run(result)
