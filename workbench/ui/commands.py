"""The commands of the window itself, and the toolbar."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray, QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMessageBox, QSizePolicy, QWidget

from workbench import __version__
from workbench.ui.actions import MENUS, WindowAction
from workbench.ui.shell import Shell
from workbench.ui.widgets.dialogs import show_text
from workbench.ui.window import TITLE, Area, in_front

_PANELS = "View/Panels"
_ARRANGEMENT = 1  # A stored arrangement of the panels counts only if it has this number.
_SMALL_SCREEN = 790
_TOOLBAR = (("file.new", "file.open", "file.save"), ("edit.undo", "edit.redo"))
_SIDES: tuple[tuple[Area, str, str], ...] = (
    ("left", "Left Panels", "Ctrl+B"),
    ("bottom", "Bottom Panels", "Ctrl+J"),
    ("right", "Right Panels", "Ctrl+Alt+B"),
)


def install(shell: Shell) -> None:
    stack, window, add = shell.document.undo_stack, shell.window, shell.actions.add
    undo = add("edit.undo", "Undo", stack.undo, menu="Edit", group=0, keys="Ctrl+Z", icon="undo")
    redo = add("edit.redo", "Redo", stack.redo, menu="Edit", group=0, keys=("Ctrl+Shift+Z", "Ctrl+Y"), icon="redo")
    for action, signal in ((undo, stack.undoTextChanged), (redo, stack.redoTextChanged)):
        follow = _follower(action, action.title)
        signal.connect(follow)
        follow("")
    for area, title, keys in _SIDES:
        toggle = lambda area=area: window.toggle_area(area)  # noqa: E731
        add(
            f"view.{area}_panels",
            f"Show or Hide {title}",
            toggle,
            menu=_PANELS,
            group=80,
            keys=keys,
            icon=f"dock-{area}",
        )
    add("view.canvas_only", "Show or Hide All Panels", window.toggle_panels, menu=_PANELS, group=80, keys="F11")
    add("view.next_panel", "Next Panel", lambda: _focus_panel(shell, 1), menu=_PANELS, group=80, keys="F6")
    add("view.previous_panel", "Previous Panel", lambda: _focus_panel(shell, -1), keys="Shift+F6")
    rearrange: WindowAction = add(
        "view.rearrange",
        "Rearrange Panels",
        lambda: window.set_rearranging(rearrange.isChecked()),
        menu=_PANELS,
        group=90,
        checked=False,
        tip="Give each panel a title bar to drag it by.",
    )
    add("view.reset", "Reset Panels", window.arrange_docks, menu=_PANELS, group=90)
    add("help.keys", "Keys", lambda: _show_keys(shell), menu="Help", keys="F1", needs_project=False)
    add("help.about", "About", lambda: _show_about(shell), menu="Help", needs_project=False)


def fill_toolbar(shell: Shell, search: QWidget) -> None:
    toolbar = shell.window.toolbar
    for group in _TOOLBAR:
        toolbar.addActions([shell.actions[name] for name in group])
        toolbar.addSeparator()
    toolbar.addActions([shell.actions[f"view.{area}_panels"] for area, _, _ in _SIDES])
    for widget in (_spacer(), search, _spacer(), shell.window.toolbar_end):
        toolbar.addWidget(widget)


def remember_window(shell: Shell) -> None:
    """Put the window and its panels where they were last time, and note where they are at the end."""
    window, store = shell.window, shell.store
    geometry, docks = store.value("window/geometry"), store.value("window/docks")
    if not (isinstance(geometry, QByteArray) and window.restoreGeometry(geometry)):
        room = window.screen().availableSize()
        window.resize((room * 0.85).expandedTo(window.size().boundedTo(room)))
        if room.height() <= _SMALL_SCREEN:
            window.setWindowState(Qt.WindowState.WindowMaximized)
    window.arrange_docks()

    def place_docks() -> None:
        """Restores the docks.

        It waits for a project: behind the start page the workspace is tiny, and would squeeze them.
        """
        if not (isinstance(docks, QByteArray) and window.workspace.restoreState(docks, _ARRANGEMENT)):
            window.size_docks()

    def remember() -> None:
        store.setValue("window/geometry", window.saveGeometry())
        if window.workspace_seen:  # Until then the docks have no sizes.
            store.setValue("window/docks", window.workspace.saveState(_ARRANGEMENT))

    window.workspace_first_shown.connect(place_docks)
    shell.closing.connect(remember)


def _follower(action: WindowAction, verb: str) -> Callable[[str], None]:
    def follow(step: str) -> None:
        action.set_title(f"{verb} {step[:60]}".strip())
        action.set_reason("" if step else f"There is nothing to {verb.lower()}.")

    return follow


def _spacer() -> QWidget:
    spacer = QWidget()
    spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return spacer


def _focus_panel(shell: Shell, step: int) -> None:
    window = shell.window
    docks = filter(in_front, window.docks.values())
    panels = [each for each in (window.views.currentWidget(), *(dock.widget() for dock in docks)) if each]
    panels.sort(key=lambda each: each.mapToGlobal(QPoint(each.width() // 2, 0)).x())
    focused = QApplication.focusWidget()
    at = next((i for i, each in enumerate(panels) if focused and each.isAncestorOf(focused)), -1)
    for distance in range(1, len(panels) + 1):
        if window.focus_inside(panels[(at + step * distance) % len(panels)], Qt.FocusReason.TabFocusReason):
            return


def _show_keys(shell: Shell) -> None:
    menus: dict[str, list[str]] = {name: [] for name in (*MENUS, "")}
    for action in filter(WindowAction.shortcuts, shell.actions):
        keys = ", ".join(each.toString(QKeySequence.SequenceFormat.NativeText) for each in action.shortcuts())
        menus[action.menu_path.partition("/")[0]].append(f"  {action.usual_title:<36}{keys}")
    sections = ("\n".join((name or "Other", *lines)) for name, lines in menus.items() if lines)
    show_text(shell.window, "Keys", "\n\n".join(sections))


def _show_about(shell: Shell) -> None:
    text = (
        f"{TITLE} {__version__}\n\nDraw rules and state machines, and verify them with Maude before export.\n\n"
        "Free software under the GNU General Public License, version 3 or later. It comes with no warranty."
    )
    box = QMessageBox(QMessageBox.Icon.NoIcon, f"About {TITLE}", text, QMessageBox.StandardButton.Close, shell.window)
    box.setIconPixmap(QApplication.windowIcon().pixmap(48))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
