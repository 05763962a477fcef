"""The centre of the window: tabs for the overview, the rules, each machine and the interaction graph."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QFrame, QGridLayout, QHBoxLayout, QTabBar, QVBoxLayout, QWidget

from workbench.diagrams.ports import SHARED
from workbench.model import edits
from workbench.model.findings import Severity
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.overview import Overview
from workbench.ui.canvas.page import INTERACTIONS, OVERVIEW, RULES, Page, title_of
from workbench.ui.elements import variable_of
from workbench.ui.shell import Shell
from workbench.ui.widgets.text import menu_text, tooltip

_FEW_RULES = 8  # A home with more opens on its overview.
_MANY_RULES = 30  # Any project with more has an overview.
_MOST_SIDE_BY_SIDE = 6
_ICONS = {OVERVIEW: "view-dashboard-outline", INTERACTIONS: "graph-outline"}


class DiagramTabs(QWidget):
    page_made = Signal(object)
    switched = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell, self.document = shell, shell.document
        self.tabs: list[Ref] = []
        self.pages: dict[Ref, Page] = {}
        self._has_overview = False
        self.bar = QTabBar(expanding=False, usesScrollButtons=True)
        self.bar.setAccessibleName("Diagram tabs")
        self.bar.setElideMode(Qt.TextElideMode.ElideNone)
        self._is_side_by_side = False
        self._shown: list[Ref] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(1)
        top = theme.set_role(QFrame(), "dock-title")
        self.controls = QHBoxLayout(top)
        self.controls.setContentsMargins(0, 0, theme.TIGHT, 0)
        self.controls.setSpacing(0)
        self.controls.addWidget(self.bar)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(top)
        layout.addLayout(self._grid, 1)
        self.bar.currentChanged.connect(self._switch)
        self.document.loaded.connect(self._reset)
        self.document.changed.connect(self._list_machines)
        self.document.marks_changed.connect(self._mark_tabs)
        self.document.reveal_requested.connect(self.reveal)
        self.document.focus_requested.connect(self._show_path)
        self.document.spotlight_changed.connect(self._follow_spotlight)
        QApplication.instance().focusChanged.connect(self._follow_focus)  # type: ignore[union-attr]

    @property
    def current(self) -> Ref:
        return self.tabs[self.bar.currentIndex()]

    @property
    def canvas(self) -> Canvas:
        return self.pages[self.current].canvas

    def show_tab(self, tab: Ref) -> Canvas:
        self.shell.show_view(self)
        self.bar.setCurrentIndex(self.tabs.index(tab))
        return self.canvas

    def set_side_by_side(self, is_on: bool) -> None:
        """Switches on or off that the machines near the open one are shown too."""
        self._is_side_by_side = is_on
        machines = [tab for tab in self.tabs if tab.kind == "machine"]
        if is_on and machines and self.current not in machines:
            self.show_tab(machines[0])
        self._switch()
        for tab in self._shown:
            QTimer.singleShot(0, self.pages[tab], self.pages[tab].canvas.fit)

    def reveal(self, refs: Sequence[Ref], *, may_zoom: bool = True) -> None:
        """Brings the elements into view, on the diagram that is open if that shows any of them."""
        tabs = [tab for ref in refs if (tab := self._tab_of(ref)) in self.tabs]
        if not tabs:
            return
        if tabs[0] == RULES and self.current == OVERVIEW:
            self.focus_on(refs, adding=not may_zoom)
            return
        in_graph = self.current == INTERACTIONS and all(ref.kind == "rule" and self.canvas.key_for(ref) for ref in refs)
        if not in_graph and self.current not in tabs:
            self.show_tab(tabs[0])
        self.canvas.bring_into_view(refs, may_zoom=may_zoom)

    def focus_on(self, refs: Sequence[Ref], *, adding: bool = False) -> None:
        """Show the elements with just what touches them."""
        self._show_overview().focus_on(refs, adding=adding)
        if adding:
            self.canvas.bring_into_view(refs, may_zoom=False)

    def show_groups(self) -> None:
        self._show_overview().show_groups()
        self.setFocus()

    def _show_overview(self) -> Overview:
        self._has_overview = True
        self._list_machines()
        self.show_tab(OVERVIEW)
        overview = self.pages[OVERVIEW].overview
        assert overview is not None
        return overview

    def _tab_of(self, ref: Ref) -> Ref | None:
        if ref.kind in ("state", "transition", "machine"):
            return Ref("machine", ref.owner or ref.id)
        if ref.kind == "note" and edits.exists(self.document.project, ref):
            machine = edits.note_of(self.document.project, ref.id).machine
            return Ref("machine", machine) if machine else RULES
        if ref.kind == "variable" and ref != SHARED:
            return RULES if (var := variable_of(ref)) and var.scope != "shared" else None
        return None if ref.kind == "property" else RULES

    def _reset(self) -> None:
        old, self.pages, self.tabs = self.pages, {}, []
        project = self.document.project
        # It opens on the first machine if that is more of the project than the rules are.
        machine_leads = project.machines and len(project.rules) <= len(project.machines[0].states) // 3
        self._has_overview = project.is_home or len(project.rules) > _MANY_RULES
        overview_leads = project.is_home and len(project.rules) > _FEW_RULES
        self._list_machines(0 if overview_leads else self._has_overview + bool(machine_leads))
        self._close(old.values())
        self.shell.show_view(self)

    def _close(self, pages: Iterable[Page]) -> None:
        for page in pages:
            self._grid.removeWidget(page)
            page.close_down()

    def _list_machines(self, index: int | None = None) -> None:
        machines = dict.fromkeys(Ref("machine", machine.id) for machine in self.document.project.machines)
        tabs = [*[OVERVIEW] * self._has_overview, RULES, *machines, INTERACTIONS]
        if tabs == self.tabs:
            return
        if index is None:
            # A tab that is gone was renamed or deleted: the one in its place, or before it, takes over.
            index = tabs.index(self.current) if self.current in tabs else min(self.bar.currentIndex(), len(tabs) - 2)
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        self.tabs = tabs
        self.bar.blockSignals(True)
        while self.bar.count():
            self.bar.removeTab(0)
        for tab in tabs:
            title = title_of(tab)
            added = self.bar.addTab(menu_text(title if len(title) <= 24 else title[:23] + "…"))
            self.bar.setTabToolTip(added, tooltip(title) if len(title) > 24 else "")
        self.bar.setCurrentIndex(index)
        self.bar.blockSignals(False)
        self._mark_tabs()
        self._switch()
        self._close([self.pages.pop(tab) for tab in self.pages.keys() - set(tabs)])
        if had_focus:
            self.setFocus()

    def _switch(self) -> None:
        shown = self._beside(self.current)
        for tab in shown:
            if tab not in self.pages:
                page = self.pages[tab] = Page(self.shell, tab)
                page.canvas.left_for.connect(self._leave_for)
                self.page_made.emit(page)
        if [self._grid.itemAt(at).widget() for at in range(self._grid.count())] != [self.pages[tab] for tab in shown]:  # type: ignore[union-attr]
            self._arrange(shown)
        self.setFocusProxy(self.pages[self.current])
        self.switched.emit()

    def _beside(self, tab: Ref) -> list[Ref]:
        if not self._is_side_by_side or tab.kind != "machine":
            return [tab]
        machines = [each for each in self.tabs if each.kind == "machine"]
        first = machines.index(tab) // _MOST_SIDE_BY_SIDE * _MOST_SIDE_BY_SIDE
        return machines[first : first + _MOST_SIDE_BY_SIDE]

    def _arrange(self, shown: list[Ref]) -> None:
        """Shows these pages. They come before the old ones are hidden, so that the focus stays among the diagrams."""
        had_focus = any(page.isAncestorOf(self.window().focusWidget() or self) for page in self.pages.values())
        self._shown, old = shown, []
        while item := self._grid.takeAt(0):
            old.append(item.widget())
        columns = 1 if len(shown) == 1 else 2 if len(shown) in (2, 4) else 3
        for at, tab in enumerate(shown):
            self._grid.addWidget(self.pages[tab], *divmod(at, columns))
            self.pages[tab].set_shared(len(shown) > 1)
            self.pages[tab].show()
        for column in range(3):
            self._grid.setColumnStretch(column, int(column < columns))
        if had_focus:
            self.pages[self.current].setFocus()
        for page in old:
            if page and page not in [self.pages[tab] for tab in shown]:
                page.hide()

    def _follow_focus(self, _: QWidget | None, focused: QWidget | None) -> None:
        """Makes the machine that was last clicked the current one, on which commands act."""
        for tab in self._shown if focused and len(self._shown) > 1 else ():
            if tab in self.tabs and tab in self.pages and focused and self.pages[tab].isAncestorOf(focused):
                self.bar.setCurrentIndex(self.tabs.index(tab))

    def _leave_for(self, ref: Ref) -> None:
        if self.current != OVERVIEW:
            self.show_tab(RULES).setFocus()
        self.document.reveal([ref])

    def _mark_tabs(self) -> None:
        marks = self.document.marks
        worst: dict[Ref | None, Severity] = {}
        for ref, found in marks.severities.items():
            if found != "info" and worst.get(home := RULES if ref.kind == "rule" else self._tab_of(ref)) != "error":
                worst[home] = found
        for index, tab in enumerate(self.tabs):
            if severity := worst.get(tab):
                icon = theme.icon(theme.SEVERITY_ICONS[severity], "disabled" if marks.stale else severity)
            else:
                icon = (
                    theme.icon(_ICONS[tab]) if tab in _ICONS else theme.kind_icon("rule" if tab == RULES else "machine")
                )
            self.bar.setTabIcon(index, icon)

    def _show_path(self, rules: Sequence[Ref]) -> None:
        project = self.document.project
        if project.is_home and (present := [ref for ref in rules if edits.exists(project, ref)]):
            self.focus_on(present)

    def _follow_spotlight(self) -> None:
        if light := self.document.spotlight:
            fired = sorted(light.fired)
            states = [ref for ref in sorted(light.states) if not fired or ref.owner in {each.owner for each in fired}]
            if fired or self.current not in (RULES, OVERVIEW) or not self.document.project.rules:
                self.reveal([*fired, *states], may_zoom=False)
            for tab in self._shown if len(self._shown) > 1 else ():
                own = [ref for ref in sorted(light.states) if ref.owner == tab.id]
                self.pages[tab].canvas.bring_into_view(own, may_zoom=False)
