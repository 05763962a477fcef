"""The canvas's commands, for the menus, the palette and the keys."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from workbench.diagrams.elements import Role
from workbench.diagrams.geometry import union
from workbench.model import edits
from workbench.model.properties import PropertyKind
from workbench.model.refs import Ref
from workbench.ui.adding_properties import ask_about
from workbench.ui.canvas import arranging, clipboard, enablement, pictures
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import NOTE, Stamp, undo_step
from workbench.ui.canvas.menus import rename_machine
from workbench.ui.canvas.page import INTERACTIONS, RULES, Page, title_of
from workbench.ui.canvas.rule_editor import AGENT, ENV, RULE, THING, RuleEditor
from workbench.ui.canvas.state_editor import STAMPS, STATE, StateEditor
from workbench.ui.canvas.tabs import DiagramTabs

_MINIMAP = "canvas/minimap"
_CARD_KEYS = {RULE: "R", THING: "T", AGENT: "A", ENV: ""}


class CanvasCommand(Struct, frozen=True):
    name: str
    title: str
    run: Callable[[Canvas], object]
    need: enablement.Need = enablement.nothing
    keys: str | Sequence[str] = ()  # They work while the diagrams have the focus.
    icon: str = ""


def _delete(canvas: Canvas) -> None:
    canvas.editor.delete()


def _edit(canvas: Canvas) -> None:
    canvas.editor.edit(canvas.picked or next(filter(canvas.key_for, canvas.document.selection), Ref("project")))


def _select_connected(canvas: Canvas) -> None:
    found = canvas.selected_nodes()
    seen = set(found)
    for ref in found:
        ends = {end.ref for edge in canvas.drawing.edges_of(ref) for end in (edge.source, *edge.targets)}
        found += sorted(ends - seen)
        seen |= ends
    canvas.select(found)


def _stamp(stamp: Stamp, canvas: Canvas) -> None:
    canvas.setFocus()
    canvas.editor.stamp(stamp)


def _append(role: Role, canvas: Canvas) -> None:
    if isinstance(canvas.editor, RuleEditor) and (ref := enablement.first_node(canvas)):
        canvas.editor.append(ref, role)


def _connect(canvas: Canvas) -> None:
    if isinstance(canvas.editor, StateEditor) and (ref := enablement.first_node(canvas)):
        canvas.editor.connect_by_name(ref)


def _claim(kind: PropertyKind, canvas: Canvas) -> None:
    if ref := enablement.first_node(canvas):
        ask_about(canvas.shell, ref, kind)


def _fold(canvas: Canvas) -> None:
    canvas.editor.fold(canvas.selected_nodes())


def _zoom(factor: float | None, canvas: Canvas) -> None:
    canvas.zoom_by(factor or 1 / canvas.camera.zoom)


def _fit_selection(canvas: Canvas) -> None:
    if boxes := list(filter(None, map(canvas.drawing.box_of, canvas.emphasis.selected))):
        canvas.look(Camera.fitting(union(boxes).grown(24), canvas.extent, 1.5))


def _aligning(title: str, axis: int, share: float, icon: str) -> CanvasCommand:
    run = partial(arranging.align, axis=axis, share=share)
    return CanvasCommand(f"arrange.{title.lower()}", f"Align {title}", run, enablement.nodes(2), icon=f"align-{icon}")


def _distributing(way: str, axis: int) -> CanvasCommand:
    run, icon = partial(arranging.distribute, axis=axis), f"distribute-{way}-center"
    return CanvasCommand(f"arrange.{way}", f"Distribute {way.title()}ly", run, enablement.nodes(3), icon=icon)


_BY_MENU: dict[tuple[str, int], Sequence[CanvasCommand]] = {
    ("Edit", 20): (
        CanvasCommand("edit.cut", "Cut", clipboard.cut, enablement.NODE, "Ctrl+X", "content-cut"),
        CanvasCommand("edit.copy", "Copy", clipboard.copy, enablement.NODE, "Ctrl+C", "content-copy"),
        CanvasCommand("edit.paste", "Paste", clipboard.paste, enablement.editing, "Ctrl+V", "content-paste"),
        CanvasCommand(
            "edit.duplicate", "Duplicate", clipboard.duplicate, enablement.NODE, "Ctrl+D", "content-duplicate"
        ),
        CanvasCommand(
            "edit.delete", "Delete", _delete, enablement.own_selection, ("Del", "Backspace"), "trash-can-outline"
        ),
    ),
    ("Edit", 30): (
        CanvasCommand(
            "edit.in_place", "Edit in Place", _edit, enablement.single, ("F2", "Return", "Enter"), "pencil-outline"
        ),
        CanvasCommand(
            "edit.select_all", "Select All", lambda canvas: canvas.select(canvas.drawing.nodes), keys="Ctrl+A"
        ),
        CanvasCommand("edit.select_connected", "Select Connected", _select_connected, enablement.NODE, "Ctrl+Shift+G"),
    ),
    ("Insert", 12): (
        CanvasCommand("insert.state", "State", partial(_stamp, STATE), enablement.machine, "S", STATE.icon),
        CanvasCommand("insert.note", "Note", partial(_stamp, NOTE), enablement.editing, "N", NOTE.icon),
    ),
    ("Insert/Special State", 12): [
        CanvasCommand(f"insert.{each.kind}", each.title, partial(_stamp, each), enablement.machine, icon=each.icon)
        for each in STAMPS
        if each not in (STATE, NOTE)
    ],
    ("Insert", 14): (
        CanvasCommand("insert.condition", "Condition…", partial(_append, "when"), enablement.RULE, "W"),
        CanvasCommand("insert.action", "Action…", partial(_append, "then"), enablement.RULE, "D"),
        CanvasCommand("insert.event", "Event…", partial(_append, "on"), enablement.RULE, "O"),
        CanvasCommand(
            "insert.property_of_thing", "Property on the Card…", partial(_append, "then"), enablement.OWNER, "P"
        ),
        CanvasCommand("insert.transition", "Transition To…", _connect, enablement.STATE, "C", "arrow-right-thin"),
    ),
    ("Arrange", 10): (
        CanvasCommand(
            "arrange.auto", "Auto-Layout", arranging.auto_layout, enablement.own_drawing, "Ctrl+L", "auto-fix"
        ),
        CanvasCommand(
            "arrange.collapse", "Collapse or Expand", _fold, enablement.foldable, "X", "unfold-less-horizontal"
        ),
    ),
    ("Arrange", 20): (
        _aligning("Left", 0, 0, "horizontal-left"),
        _aligning("Centres", 0, 0.5, "horizontal-center"),
        _aligning("Right", 0, 1, "horizontal-right"),
        _aligning("Top", 1, 0, "vertical-top"),
        _aligning("Middles", 1, 0.5, "vertical-center"),
        _aligning("Bottom", 1, 1, "vertical-bottom"),
    ),
    ("Arrange", 30): (_distributing("horizontal", 0), _distributing("vertical", 1)),
    ("View", 30): (
        CanvasCommand(
            "view.zoom_in", "Zoom In", partial(_zoom, 1.25), keys=("Ctrl++", "Ctrl+="), icon="magnify-plus-outline"
        ),
        CanvasCommand("view.zoom_out", "Zoom Out", partial(_zoom, 0.8), keys="Ctrl+-", icon="magnify-minus-outline"),
        CanvasCommand("view.actual_size", "Zoom to 100%", partial(_zoom, None), keys="Ctrl+0"),
        CanvasCommand("view.fit", "Fit Diagram", Canvas.fit, enablement.drawing, "F", "fit-to-screen-outline"),
        CanvasCommand("view.fit_selection", "Fit Selection", _fit_selection, enablement.selection, "Shift+F"),
    ),
    ("Verify", 30): (
        CanvasCommand(
            "verify.reachable", "Can This Be Reached?", partial(_claim, "reachable"), enablement.STATE, icon="routes"
        ),
        CanvasCommand("verify.never", "This Never Happens", partial(_claim, "never"), enablement.STATE, icon="cancel"),
    ),
}


class Commands:
    def __init__(self, tabs: DiagramTabs) -> None:
        self._tabs, self._shell = tabs, tabs.shell
        self._needs: dict[str, enablement.Need] = {"file.export_diagram": enablement.drawing}
        add = self._shell.actions.add
        for stamp, keys in _CARD_KEYS.items():
            title, run = "Environment" if stamp is ENV else stamp.title, partial(self._add_card, stamp)
            add(f"insert.{stamp.kind}", title, run, menu="Insert", group=10, keys=keys, icon=stamp.icon, scope=tabs)
        add(
            "insert.machine", "Machine", self._add_machine, menu="Insert", group=10, keys="Ctrl+M", icon="state-machine"
        )
        for (menu, group), commands in _BY_MENU.items():
            for each in commands:
                run = partial(self._run, each.run)
                add(each.name, each.title, run, menu=menu, group=group, keys=each.keys, icon=each.icon, scope=tabs)
                self._needs[each.name] = each.need
        view = partial(add, menu="View", group=32)
        view("view.minimap", "Minimap", self._toggle_minimap, checked=self._shell.store.value(_MINIMAP) != "off")
        view(
            "view.side_by_side",
            "Machines Side by Side",
            self._toggle_side_by_side,
            checked=False,
            icon="view-split-vertical",
        )
        view("view.next_diagram", "Next Diagram", partial(self._turn, 1), keys="Ctrl+PgDown")
        view("view.previous_diagram", "Previous Diagram", partial(self._turn, -1), keys="Ctrl+PgUp")
        view("view.overview", "Overview", tabs.show_groups, keys="Ctrl+Shift+O", icon="view-dashboard-outline")
        view("view.interactions", "Interaction Graph", lambda: tabs.show_tab(INTERACTIONS).setFocus(), keys="Ctrl+G")
        tip = "Show the selection with just the rules and Things that touch it."
        view("view.focus", "Focus on Selection", self._focus, keys="Ctrl+Shift+F", icon="target", tip=tip)
        self._shell.document.selection_changed.connect(self._allow_focus)
        self._allow_focus()
        add("file.export_diagram", "Export Diagram as Picture…", self._export, menu="File", group=40)
        tabs.switched.connect(self._refresh)
        tabs.page_made.connect(self._watch)

    def _run(self, run: Callable[[Canvas], object]) -> None:
        canvas = self._tabs.canvas
        canvas.attempt(partial(run, canvas))

    def _watch(self, page: Page) -> None:
        page.minimap.allowed = self._shell.actions["view.minimap"].isChecked()
        page.canvas.selection_shown.connect(self._refresh)

    def _refresh(self) -> None:
        for name, need in self._needs.items():
            self._shell.actions[name].set_reason(need(self._tabs.canvas))
        has_several = len(self._shell.document.project.machines) > 1
        self._shell.actions["view.side_by_side"].set_reason("" if has_several else "It needs two machines or more.")
        # A stray letter must not carry the user off a machine's diagram.
        for stamp, key in _CARD_KEYS.items():
            self._shell.actions[f"insert.{stamp.kind}"].setShortcut("" if self._tabs.canvas.diagram.machine else key)

    def _allow_focus(self) -> None:
        possible = any(ref.kind in ("rule", "thing", "agent", "variable") for ref in self._shell.document.selection)
        self._shell.actions["view.focus"].set_reason("" if possible else "Select a rule, a Thing or a variable first.")

    def _focus(self) -> None:
        self._tabs.focus_on(self._shell.document.selection)
        self._tabs.setFocus()

    def _add_card(self, stamp: Stamp) -> None:
        self._tabs.show_tab(RULES)
        self._run(partial(_stamp, stamp))

    def _add_machine(self) -> None:
        project, ref = edits.add_machine(self._shell.document.project)
        merge = undo_step("Add Machine")
        self._shell.document.apply("Add Machine", project, select=[ref], merge=merge)
        canvas = self._tabs.show_tab(ref)
        canvas.setFocus()
        if canvas.catch_up():
            # A machine grows to the right.
            canvas.look(canvas.camera.panned((48 - canvas.camera.shown_at(canvas.drawing.bounds).left, 0)))
            rename_machine(self._tabs, self._tabs.bar.currentIndex(), merge)

    async def _export(self) -> None:
        await pictures.export_picture(self._tabs.canvas, title_of(self._tabs.current))

    def _turn(self, step: int) -> None:
        tabs = self._tabs
        tabs.show_tab(tabs.tabs[(tabs.bar.currentIndex() + step) % len(tabs.tabs)])
        tabs.setFocus()

    def _toggle_side_by_side(self) -> None:
        self._tabs.set_side_by_side(self._shell.actions["view.side_by_side"].isChecked())

    def _toggle_minimap(self) -> None:
        shown = self._shell.actions["view.minimap"].isChecked()
        self._shell.store.setValue(_MINIMAP, "on" if shown else "off")
        for page in self._tabs.pages.values():
            page.minimap.allowed = shown
            page.minimap.follow()
