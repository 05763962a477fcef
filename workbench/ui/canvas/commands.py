"""The canvas's commands, for the menus, the palette and the keys."""

from collections.abc import Callable, Sequence
from functools import partial

from workbench.diagrams.elements import Role
from workbench.diagrams.geometry import union
from workbench.model import edits
from workbench.model.properties import PropertyKind
from workbench.model.refs import Ref
from workbench.ui.actions import Action
from workbench.ui.canvas import arranging, clipboard, pictures
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import NOTE, Stamp
from workbench.ui.canvas.page import INTERACTIONS, RULES, Page, title_of
from workbench.ui.canvas.rule_editor import AGENT, ENV, RULE, THING, RuleEditor
from workbench.ui.canvas.state_editor import STAMPS, StateEditor
from workbench.ui.canvas.tabs import DiagramTabs

_MINIMAP = "canvas/minimap"
_READ_ONLY = "The interaction graph draws itself. Open the Rules tab to edit."
_ALIGNMENTS = (
    ("Left", 0, 0, "align-horizontal-left"),
    ("Centres", 0, 0.5, "align-horizontal-center"),
    ("Right", 0, 1, "align-horizontal-right"),
    ("Top", 1, 0, "align-vertical-top"),
    ("Middles", 1, 0.5, "align-vertical-center"),
    ("Bottom", 1, 1, "align-vertical-bottom"),
)


class Commands:
    """Each command has a function that gives the reason why it cannot run now, or nothing."""

    def __init__(self, tabs: DiagramTabs) -> None:
        self._tabs, self._shell, self._document = tabs, tabs.shell, tabs.document
        self._obstacles: list[tuple[Action, Callable[[], str]]] = []
        self._add_editing()
        self._add_inserting()
        self._add_arranging()
        self._add_viewing()
        tabs.switched.connect(self._refresh)
        tabs.page_made.connect(self._watch)

    @property
    def _canvas(self) -> Canvas:
        return self._tabs.canvas

    def _add(
        self,
        name: str,
        title: str,
        handler: Callable[[], object],
        place: tuple[str, int],
        keys: str | Sequence[str] = (),
        icon: str = "",
        unless: Callable[[], str] | None = None,
        anywhere: bool = False,
    ) -> None:
        """Its keys work while the canvas has the focus or, with `anywhere`, in the whole window."""

        def run() -> None:
            self._canvas.attempt(handler)

        scope = None if anywhere else self._tabs
        action = self._shell.actions.add(
            name, title, run, menu=place[0], group=place[1], keys=keys, icon=icon, scope=scope
        )
        if unless:
            self._obstacles.append((action, unless))

    def _add_editing(self) -> None:
        add, at, one = self._add, ("Edit", 20), partial(self._needs_nodes, 1)
        add("edit.cut", "Cut", lambda: clipboard.cut(self._canvas), at, "Ctrl+X", "content-cut", one)
        add("edit.copy", "Copy", lambda: clipboard.copy(self._canvas), at, "Ctrl+C", "content-copy", one)
        add(
            "edit.paste",
            "Paste",
            lambda: clipboard.paste(self._canvas),
            at,
            "Ctrl+V",
            "content-paste",
            self._needs_editing,
        )
        add(
            "edit.duplicate",
            "Duplicate",
            lambda: clipboard.duplicate(self._canvas),
            at,
            "Ctrl+D",
            "content-duplicate",
            one,
        )
        add(
            "edit.delete",
            "Delete",
            lambda: self._canvas.editor.delete(),
            at,
            ("Del", "Backspace"),
            "trash-can-outline",
            self._needs_deletable,
        )
        add(
            "edit.in_place",
            "Edit in Place",
            self._edit,
            ("Edit", 30),
            ("F2", "Return", "Enter"),
            "pencil-outline",
            self._needs_one,
        )
        add(
            "edit.select_all",
            "Select All",
            lambda: self._canvas.select(self._canvas.drawing.nodes),
            ("Edit", 30),
            "Ctrl+A",
        )
        add(
            "edit.select_connected",
            "Select Connected",
            self._select_connected,
            ("Edit", 30),
            "Ctrl+Shift+G",
            unless=one,
        )
        state = partial(self._needs_kind, "a state", "state")
        add(
            "verify.reachable",
            "Can This Be Reached?",
            partial(self._claim, "reachable"),
            ("Verify", 30),
            icon="map-marker-question-outline",
            unless=state,
        )
        add(
            "verify.never",
            "This Never Happens",
            partial(self._claim, "never"),
            ("Verify", 30),
            icon="cancel",
            unless=state,
        )
        action = self._shell.actions.add(
            "file.export_diagram",
            "Export Diagram as Picture…",
            lambda: pictures.export_picture(self._canvas, title_of(self._tabs.current)),
            menu="File",
            group=40,
            icon="image-outline",
        )
        self._obstacles.append((action, self._needs_drawing))

    def _add_inserting(self) -> None:
        add = self._add
        for stamp, keys in ((RULE, "R"), (THING, "T"), (AGENT, "A"), (ENV, "")):
            title = "Environment" if stamp is ENV else stamp.title
            add(f"insert.{stamp.kind}", title, partial(self._stamp, stamp, RULES), ("Insert", 10), keys, stamp.icon)
        add("insert.machine", "Machine", self._add_machine, ("Insert", 10), "Ctrl+M", "state-machine", anywhere=True)
        for stamp in STAMPS[:-1]:
            name, place = ("state", "Insert") if stamp is STAMPS[0] else (stamp.kind, "Insert/Special State")
            add(
                f"insert.{name}",
                stamp.title,
                partial(self._stamp, stamp),
                (place, 12),
                "S" * (name == "state"),
                stamp.icon,
                self._needs_machine,
            )
        add("insert.note", "Note", partial(self._stamp, NOTE), ("Insert", 12), "N", NOTE.icon, self._needs_editing)
        at, rule = ("Insert", 14), partial(self._needs_kind, "a rule", "rule")
        add("insert.condition", "Condition of the Rule…", partial(self._append, "when"), at, "W", unless=rule)
        add("insert.action", "Action of the Rule…", partial(self._append, "then"), at, "D", unless=rule)
        add("insert.event", "Event of the Rule…", partial(self._append, "on"), at, "O", unless=rule)
        owner = partial(self._needs_kind, "a Thing, an agent or the environment", "thing", "agent", "env")
        add("insert.property_of_thing", "Property on the Card…", partial(self._append, "then"), at, "P", "plus", owner)
        state = partial(self._needs_kind, "a state", "state")
        add("insert.transition", "Transition To…", self._connect, at, "C", "arrow-right-thin", state)

    def _add_arranging(self) -> None:
        add = self._add
        add(
            "arrange.auto",
            "Auto-Layout",
            lambda: arranging.auto_layout(self._canvas.editor),
            ("Arrange", 10),
            "Ctrl+L",
            "auto-fix",
            lambda: self._needs_editing() or self._needs_drawing(),
        )
        for title, axis, share, icon in _ALIGNMENTS:
            add(
                f"arrange.{title.lower()}",
                f"Align {title}",
                partial(self._align, axis, share),
                ("Arrange", 20),
                icon=icon,
                unless=partial(self._needs_nodes, 2),
            )
        for axis, way in enumerate(("horizontal", "vertical")):
            add(
                f"arrange.{way}",
                f"Distribute {way.title()}ly",
                partial(self._distribute, axis),
                ("Arrange", 30),
                icon=f"distribute-{way}-center",
                unless=partial(self._needs_nodes, 3),
            )
        add(
            "arrange.collapse",
            "Collapse or Expand",
            lambda: self._canvas.editor.fold(self._canvas.selected_nodes()),
            ("Arrange", 40),
            "X",
            "unfold-less-horizontal",
            self._needs_foldable,
        )

    def _add_viewing(self) -> None:
        add, at = self._add, ("View", 30)
        add(
            "view.zoom_in",
            "Zoom In",
            lambda: self._canvas.zoom_by(1.25),
            at,
            ("Ctrl++", "Ctrl+="),
            "magnify-plus-outline",
        )
        add("view.zoom_out", "Zoom Out", lambda: self._canvas.zoom_by(0.8), at, "Ctrl+-", "magnify-minus-outline")
        add(
            "view.actual_size",
            "Zoom to 100 %",
            lambda: self._canvas.zoom_by(1 / self._canvas.camera.zoom),
            at,
            "Ctrl+0",
        )
        add(
            "view.fit", "Fit Diagram", lambda: self._canvas.fit(), at, "F", "fit-to-screen-outline", self._needs_drawing
        )
        add("view.fit_selection", "Fit Selection", self._fit_selection, at, "Shift+F", unless=self._needs_selection)
        shown = self._shell.store.value(_MINIMAP) != "off"
        self._shell.actions.add("view.minimap", "Minimap", self._toggle_minimap, menu="View", group=30, checked=shown)
        for name, title, step, keys in (("next", "Next", 1, "Ctrl+PgDown"), ("previous", "Previous", -1, "Ctrl+PgUp")):
            add(
                f"view.{name}_diagram", f"{title} Diagram", partial(self._turn, step), ("View", 32), keys, anywhere=True
            )
        add(
            "view.interactions",
            "Interaction Graph",
            lambda: self._tabs.show_tab(INTERACTIONS).setFocus(),
            ("View", 32),
            "Ctrl+G",
            "graph-outline",
            anywhere=True,
        )

    def _watch(self, page: Page) -> None:
        page.minimap.allowed = self._shell.actions["view.minimap"].isChecked()
        page.canvas.selection_shown.connect(self._refresh)

    def _refresh(self) -> None:
        for action, obstacle in self._obstacles:
            action.set_reason(obstacle())

    def _needs_editing(self) -> str:
        return _READ_ONLY if self._canvas.editor.is_read_only else ""

    def _needs_drawing(self) -> str:
        return "" if self._canvas.drawing.nodes else "The diagram is empty."

    def _needs_machine(self) -> str:
        return "" if self._canvas.diagram.machine else "Open a machine's tab, or insert a machine first."

    def _needs_selection(self) -> str:
        return "" if self._canvas.emphasis.selected else "Select something on the diagram first."

    def _needs_deletable(self) -> str:
        return self._needs_editing() or self._needs_selection()

    def _needs_one(self) -> str:
        return "" if len(self._canvas.emphasis.selected) == 1 else "Select one thing on the diagram first."

    def _needs_nodes(self, least: int) -> str:
        wanted = "a node" if least == 1 else f"at least {least} nodes"
        enough = len(self._canvas.emphasis.selected) >= least and self._first_node()
        return self._needs_editing() or ("" if enough else f"Select {wanted} on the diagram first.")

    def _needs_kind(self, what: str, *kinds: str) -> str:
        ref = self._first_node()
        return self._needs_editing() or ("" if ref and ref.kind in kinds else f"Select {what} on the diagram first.")

    def _needs_foldable(self) -> str:
        ref = self._first_node()
        foldable = ref and self._canvas.drawing.nodes[ref].figure.folded is not None
        return "" if foldable else "Select a card, or a state that holds others."

    def _first_node(self) -> Ref | None:
        canvas = self._canvas
        return (
            None if canvas.picked else next(filter(canvas.drawing.nodes.__contains__, self._document.selection), None)
        )

    def _stamp(self, stamp: Stamp, tab: Ref | None = None) -> None:
        canvas = self._tabs.show_tab(tab or self._tabs.current)
        canvas.setFocus()
        canvas.editor.stamp(stamp)

    def _add_machine(self) -> None:
        project, ref = edits.add_machine(self._document.project)
        self._document.apply("Add Machine", project, select=[ref])
        self._tabs.show_tab(ref).setFocus()

    def _edit(self) -> None:
        self._canvas.editor.edit(self._canvas.picked or self._document.selection[0])

    def _append(self, role: Role) -> None:
        if isinstance(editor := self._canvas.editor, RuleEditor) and (ref := self._first_node()):
            editor.append(ref, role)

    def _connect(self) -> None:
        if isinstance(editor := self._canvas.editor, StateEditor) and (ref := self._first_node()):
            editor.connect_by_name(ref)

    def _claim(self, kind: PropertyKind) -> None:
        if isinstance(editor := self._canvas.editor, StateEditor) and (ref := self._first_node()):
            editor.claim(ref, kind)

    def _align(self, axis: int, share: float) -> None:
        arranging.align(self._canvas.editor, axis, share)

    def _distribute(self, axis: int) -> None:
        arranging.distribute(self._canvas.editor, axis)

    def _select_connected(self) -> None:
        found = self._canvas.selected_nodes()
        seen = set(found)
        for ref in found:
            ends = {end.ref for edge in self._canvas.drawing.edges_of(ref) for end in (edge.source, *edge.targets)}
            found += sorted(ends - seen)
            seen |= ends
        self._canvas.select(found)

    def _fit_selection(self) -> None:
        canvas = self._canvas
        boxes = filter(None, map(canvas.drawing.box_of, canvas.emphasis.selected))
        canvas.look(Camera.fitting(union(boxes).grown(24), canvas.extent, 1.5))

    def _turn(self, step: int) -> None:
        tabs = self._tabs
        tabs.show_tab(tabs.tabs[(tabs.bar.currentIndex() + step) % len(tabs.tabs)]).setFocus()

    def _toggle_minimap(self) -> None:
        shown = self._shell.actions["view.minimap"].isChecked()
        self._shell.store.setValue(_MINIMAP, "on" if shown else "off")
        for page in self._tabs.pages.values():
            page.minimap.allowed = shown
            page.minimap.follow()
