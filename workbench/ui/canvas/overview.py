"""The Overview tab: all rules in named groups and, once something is chosen, the diagram of what touches it."""

from collections.abc import Iterable, Sequence
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from workbench.diagrams.cards import card_title
from workbench.diagrams.diagram import Work
from workbench.diagrams.elements import CardRow, Edge, Key, Node
from workbench.diagrams.focus_diagram import FocusDiagram
from workbench.diagrams.ports import variable_port
from workbench.diagrams.rule_groups import GROUPINGS, Grouping, best_grouping, grouped
from workbench.language.home_wording import HomeWording
from workbench.language.plurals import counted, first_few
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.ui import elements
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.editor import Entry, Handle, PointerTarget
from workbench.ui.canvas.group_tiles import GroupTiles
from workbench.ui.canvas.rule_editor import RuleEditor
from workbench.ui.canvas.runner import Runner
from workbench.ui.canvas.view import View
from workbench.ui.widgets.buttons import button, column
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.containers import bar
from workbench.ui.widgets.filter_field import FilterField
from workbench.ui.widgets.text import ElidedLabel, named

_NAMED_SUBJECTS = 3


class FocusEditor(RuleEditor):
    """Handles gestures on the diagram of what is in focus.

    Rows are edited in place, but nothing is moved or connected. A double-click on a title turns to that card.
    """

    stamps = ()  # type: ignore[assignment]
    is_read_only = True
    can_delete = True
    empty_hint = ("Nothing to show", "No rule uses this.")

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.focus = cast(FocusDiagram, view.diagram)

    def handles(self, node: Node) -> list[Handle]:
        return []

    def handle_in_row(self, hit: PointerTarget) -> Handle | None:
        return None

    def can_bend(self, edge: Edge) -> bool:
        return False

    def pinned(self) -> Project:
        return self.document.project

    def entries(self, hit: PointerTarget) -> list[Entry]:
        return ["edit.delete"] if hit.node and hit.node.figure.ref.kind == "rule" else []

    def fold(self, refs: Iterable[Ref]) -> None:
        self.focus.toggled ^= frozenset(refs)
        self.view.follow(reframe=True)

    def edit(self, key: Key, row: CardRow | None = None, merge: str = "", made_up: str = "") -> None:
        if isinstance(key, Ref) and not (row and key.kind == "rule"):
            self.view.left_for.emit(key)
        else:
            super().edit(key, row, merge, made_up)


class Overview(QStackedWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas, self._document = canvas, canvas.document
        self._diagram = cast(FocusDiagram, canvas.diagram)
        self._footprints = self._diagram.footprints
        self._grouping: Grouping | None = None
        self._groups: dict[str, list[Rule]] = {}
        self._grouped: tuple[Project, Grouping] | None = None
        self.runner = Runner(canvas.shell)
        self.tiles = GroupTiles(self._document)
        self.grouping = Choice("Group by", {each: f"By {each}" for each in GROUPINGS})
        self.grouping.setMinimumContentsLength(8)
        self.filter = named(FilterField("Name or entity"), "Filter rules")
        self.filter.setMaximumWidth(220)
        self.summary, self.heading = ElidedLabel(role="muted"), ElidedLabel(role="heading")
        self.remark = ElidedLabel(role="muted")
        new = button("New Automation", self._add_automation, "link", "plus")
        tools = bar(self.grouping, self.filter, self.summary, new, stretch=self.summary)
        back = button("All Groups", self.show_groups, "link", "arrow-left")
        self._groups_page = column(tools, self.tiles, spacing=0)
        self._focus_page = column(bar(back, self.heading, self.remark, stretch=self.heading), canvas, spacing=0)
        for page in (self._groups_page, self._focus_page):
            self.addWidget(page)
        self.setFocusProxy(self.tiles)
        shortcut = QShortcut(QKeySequence("Alt+Up"), self, self.show_groups)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.grouping.chosen.connect(self._regroup)
        self.filter.textChanged.connect(self._fill)
        self.tiles.chosen.connect(lambda ref: self._document.reveal([ref]))
        self._document.changed.connect(self._follow)
        self._document.marks_changed.connect(self._fill)
        canvas.redrawn.connect(self._describe)

    @property
    def is_focused(self) -> bool:
        return self.currentWidget() is self._focus_page

    def focus_on(self, refs: Sequence[Ref], *, adding: bool = False) -> None:
        """Shows the diagram of these elements.

        With `adding`, they join what is in focus, unless they are on the diagram already.
        """
        variables = (elements.variable_of(ref) for ref in refs)
        subjects = [variable_port(var).owner if var else ref for ref, var in zip(refs, variables, strict=True)]
        subjects = [ref for ref in subjects if ref.kind in ("rule", "thing", "env", "agent", "variable")]
        if adding and self.is_focused:
            new = (ref for ref in subjects if ref not in self._diagram.figures)
            subjects = [*self._diagram.subjects, *new]
        if subjects and (wanted := tuple(dict.fromkeys(subjects))) != self._diagram.subjects:
            self._diagram.subjects, self._diagram.toggled = wanted, frozenset()
            self._canvas.follow(reframe=True)
        if subjects:
            self._turn_to(self._focus_page, self._canvas)

    def show_groups(self) -> None:
        self._turn_to(self._groups_page, self.tiles)
        self._follow()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _turn_to(self, page: QWidget, control: QWidget) -> None:
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        self.setCurrentWidget(page)
        self.setFocusProxy(control)
        if had_focus:
            control.setFocus()
        self._canvas.selection_shown.emit()

    def _regroup(self, grouping: Grouping) -> None:
        self._grouping = grouping
        self._follow()

    def _follow(self) -> None:
        if self.is_focused:
            project, subjects = self._document.project, self._diagram.subjects
            gone = [ref for ref in subjects if ref.kind == "rule" and not edits.exists(project, ref)]
            if len(gone) == len(subjects):  # Deleted or, if a rule is selected, renamed.
                renamed = [ref for ref in self._document.selection if edits.exists(project, ref)]
                self.focus_on(renamed) if renamed else self.show_groups()
        elif self.isVisible():
            self.runner.start(self._group)

    def _group(self) -> Work[None]:
        project = self._document.project
        if self._grouped is None or self._grouped[0] is not project or self._grouped[1] != self._grouping:
            yield from self._footprints.update(project)
            footprints = self._footprints.by_rule  # The focus may update them while this is paused.
            self._grouping = self._grouping or (yield from best_grouping(project, footprints))
            self.grouping.set_value(self._grouping)
            yield None
            self._groups = grouped(project, footprints, self._grouping)
            self._grouped = project, self._grouping
            yield None
        self._fill()

    def _fill(self) -> None:
        if not self.tiles.isVisible() or self._grouped is None:
            return
        project, words = self._grouped[0], self.filter.text().casefold().split()
        wording = HomeWording(project.home)

        def matches(group: str, rule: Rule) -> bool:
            footprint = self._footprints.by_rule.get(rule.id)
            things = [ref.id for ref in (*footprint.reads, *footprint.acts)] if footprint else []
            text = " ".join((group, rule.id, rule.description, *things, *map(wording.name, things))).casefold()
            return all(word in text for word in words)

        kept = {name: [r for r in rules if not words or matches(name, r)] for name, rules in self._groups.items()}
        shown = {name: rules for name, rules in kept.items() if rules}
        self.tiles.show_groups(shown)
        self.summary.setText(f"{counted(sum(map(len, shown.values())), 'rule')} in {counted(len(shown), 'group')}")

    def _describe(self) -> None:
        project, subjects = self._document.project, self._diagram.subjects
        titles, wording = (
            {rule.id: card_title(rule, project.is_home) for rule in project.authored},
            HomeWording(project.home),
        )
        names = [titles.get(ref.id, ref.id) if ref.kind == "rule" else wording.name(ref.id) for ref in subjects]
        self.heading.setText(first_few([*filter(None, names)], _NAMED_SUBJECTS))
        left_out = self._diagram.left_out
        self.remark.setText(f"{left_out:,} more not drawn" if left_out else "")
        self.remark.setToolTip("Double-click the title of a Thing to see the rules that use it." if left_out else "")

    def _add_automation(self) -> None:
        project, ref = edits.add_rule(self._document.project, Rule("new_automation"))
        self._document.apply("Add Automation", project, select=[ref])
        self.focus_on([ref])
        self._canvas.shell.actions["edit.inspect"].trigger()
