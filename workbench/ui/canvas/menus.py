"""Context menus of the canvas and of its tabs."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QMenu

from workbench.diagrams.emphasis import links_in
from workbench.diagrams.geometry import Box
from workbench.model.expectations import CASCADES
from workbench.model.refs import Ref
from workbench.ui import elements, theme
from workbench.ui.canvas import clipboard, state_menu
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import Entry, PointerTarget
from workbench.ui.canvas.state_editor import StateEditor
from workbench.ui.canvas.tabs import DiagramTabs
from workbench.ui.widgets.text import menu_text

_INTEND = "gate.intend"


def show_canvas_menu(canvas: Canvas, hit: PointerTarget, position: QPoint) -> None:
    editor = canvas.editor
    entries: list[Entry]
    if hit.node or hit.edge:
        own = state_menu.entries(editor, hit) if isinstance(editor, StateEditor) else editor.entries(hit)
        entries = [
            *_cascade_entries(canvas, hit),
            None,
            *own,
            None,
            "view.focus",
            "home.yaml",
            "home.copy",
            "view.fit_selection",
            "arrange.collapse",
        ]
        if not editor.is_read_only:
            entries += ("edit.in_place", None, "edit.cut", "edit.copy", "edit.duplicate", "edit.delete", None)
            entries += ("arrange.left", "arrange.top", "arrange.horizontal", "arrange.vertical")
    else:
        entries = [(f"Add {each.title}", each.icon, partial(editor.stamp, each, hit.point)) for each in editor.stamps]
        if not editor.is_read_only:
            entries += (None, ("Paste Here", "content-paste", partial(clipboard.paste, canvas, hit.point)))
        entries += (None, "edit.select_all", "arrange.auto", "view.fit", "file.export_diagram")
    _show(canvas, entries, position)


def show_tab_menu(tabs: DiagramTabs, position: QPoint) -> None:
    index = tabs.bar.tabAt(position)
    entries: list[Entry] = ["insert.machine"]
    if index >= 0:
        tab = tabs.tabs[index]
        tabs.show_tab(tab)
        entries += ("file.export_diagram", None)
        if tab.kind == "machine":
            entries += (
                ("Rename Machine", "pencil-outline", partial(rename_machine, tabs, index)),
                ("Duplicate Machine", "content-duplicate", partial(elements.duplicate, tabs.document, [tab])),
                ("Delete Machine", "trash-can-outline", partial(elements.delete, tabs.document, [tab])),
            )
    _show(tabs.canvas, entries, tabs.bar.mapToGlobal(position))


def rename_machine(tabs: DiagramTabs, index: int, merge: str = "") -> None:
    if index >= 0 and tabs.tabs[index].kind == "machine":
        canvas = tabs.show_tab(tabs.tabs[index])
        left = canvas.mapFrom(tabs, tabs.bar.mapTo(tabs, tabs.bar.tabRect(index).topLeft())).x()
        below_tab = canvas.camera.seen_in(Box.at((left, 0), (180, 32)))
        canvas.editor.open_field(below_tab, canvas.editor.name_prompt(tabs.tabs[index]), merge)


def _cascade_entries(canvas: Canvas, hit: PointerTarget) -> list[Entry]:
    """The menu's entry for marking a cascade as intended.

    The gate's command works on the selection, so a link of a cascade selects the two rules that it joins.
    """
    if hit.edge:
        cascades = (each for each in canvas.document.marks.findings if each.kind in CASCADES and not each.accepted)
        ends = {hit.edge.source.ref.id, hit.edge.targets[0].ref.id}
        through = [f for f in cascades if not ends.isdisjoint(f.rules) and hit.edge.key in links_in(f, canvas.diagram)]
        if not through:
            return []
        canvas.select(dict.fromkeys(Ref("rule", rule) for each in through for rule in each.rules), hit.edge.key)
    return [_INTEND] if hit.edge or (hit.node and hit.node.figure.ref.kind == "rule") else []


def _show(canvas: Canvas, entries: Iterable[Entry], position: QPoint) -> None:
    """Opens the menu. Commands that cannot run are left out: the menu bar is where they say why."""
    menu, actions = QMenu(canvas), canvas.shell.actions
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        elif not isinstance(entry, str):
            title, icon, handler = entry
            menu.addAction(theme.icon(icon) if icon else QIcon(), menu_text(title), partial(canvas.attempt, handler))
        elif entry in actions and actions[entry].isEnabled():
            menu.addAction(actions[entry])
    menu.popup(position)
