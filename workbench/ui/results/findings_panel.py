"""The Findings panel: filters, the list, and the selected finding."""

from collections.abc import Collection

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QComboBox, QStackedWidget, QToolButton, QWidget

from workbench.language.home_wording import HomeWording
from workbench.model.findings import KINDS, Finding
from workbench.model.project import Project
from workbench.model.traces import Trace
from workbench.ui import theme
from workbench.ui.latest_request import LatestRequest
from workbench.ui.results import wording
from workbench.ui.results.examples import can_be_shown, run_showing
from workbench.ui.results.finding_detail import FindingDetail
from workbench.ui.results.findings_list import GROUPINGS, FindingsList, matching
from workbench.ui.results.stepper import Stepper
from workbench.ui.results.wording import Look
from workbench.ui.shell import Shell
from workbench.ui.verification.entries import CATEGORIES, Category, DisplayedReport, Entry
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.buttons import column
from workbench.ui.widgets.containers import bar, fill, split
from workbench.ui.widgets.filter_field import FilterField
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import ElidedLabel, named, tooltip

_MOST_REVEALED = 200
_NO_VERDICT = "Only Verify runs every check. Press F5 for a verdict."


class FindingsPanel(QStackedWidget):
    """Lists the findings, with a filter above and the selected one in detail beside them."""

    def __init__(self, shell: Shell, verification: Verification, stepper: Stepper) -> None:
        super().__init__()
        self._shell, self._verification, self._stepper = shell, verification, stepper
        self._outcome: DisplayedReport | None = None
        self._hidden = 0
        self._example: LatestRequest[tuple[Entry, Project, Trace | None]] = LatestRequest(
            shell, self._open_example, lambda error: self._no_example(error.message)
        )
        self.placeholder = Placeholder("magnify", "", "")
        self.list = FindingsList()
        self.detail = FindingDetail(shell)
        self.filter = named(FilterField("Filter"), "Filter findings", 180)
        self.grouping = named(QComboBox(), "Group findings")
        self.grouping.addItems(list(GROUPINGS))
        self._switches = {category: self._switch(category) for category in CATEGORIES}
        self.source = ElidedLabel(role="muted")
        self.source.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        tools = bar(self.filter, self.grouping, *self._switches.values(), self.source, stretch=self.source)
        self.detail.match_bar(tools)
        self._content = QWidget()
        fill(self._content, split((column(tools, self.list, spacing=0), 11), (self.detail, 9)))
        self.addWidget(self.placeholder)
        self.addWidget(self._content)
        self.setFocusProxy(self.list)
        self._add_actions()

        self.filter.textChanged.connect(self._fill)
        self.filter.returnPressed.connect(lambda: self._advance(1))
        self.grouping.currentTextChanged.connect(self._fill)
        self.list.chosen.connect(self._go_to)
        self.list.row_activated.connect(lambda: self._step_through.trigger())
        self.list.selectionModel().selectionChanged.connect(self._publish_selection)
        verification.selection.offered.connect(self._add_finding_action)
        verification.changed.connect(self._refresh)
        shell.document.loaded.connect(self._reset)
        self._refresh()

    def selected_findings(self) -> list[Finding]:
        """The selected findings that are true of the project as it is now."""
        if self._verification.shown_is_stale:
            return []
        return [entry.finding for entry in self.list.selected_entries() if entry.finding and not entry.outdated]

    def _publish_selection(self) -> None:
        self._verification.selection.select(self.selected_findings())

    def _add_finding_action(self, action: QAction, kinds: Collection[str] = KINDS) -> None:
        self.list.addAction(action)
        if kinds:
            self.detail.add_action(action, kinds)

    def _add_actions(self) -> None:
        add = self._shell.actions.add
        self._movers = [
            add("findings.next", "Next Finding", lambda: self._advance(1), menu="Verify", group=10, keys="F8"),
            add(
                "findings.back", "Previous Finding", lambda: self._advance(-1), menu="Verify", group=10, keys="Shift+F8"
            ),
        ]
        self._step_through = add(
            "findings.example",
            "Step Through Example",
            self._ask_for_example,
            menu="Verify",
            group=10,
            keys="Ctrl+F8",
            icon="debug-step-over",
        )
        self._step_through.setIconText("Step through")
        self._add_finding_action(self._step_through)
        add("findings.copy", "Copy Findings", self._copy, keys="Ctrl+C", icon="content-copy", scope=self.list)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def _switch(self, category: Category) -> QToolButton:
        look = wording.CATEGORY_LOOKS[category]
        switch = named(QToolButton(), f"Show {look.title.lower()}")
        switch.setCheckable(True)
        switch.setChecked(True)
        switch.setIcon(theme.icon(look.icon, look.tint))
        switch.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        switch.setToolTip(tooltip(switch.accessibleName()))
        switch.toggled.connect(self._fill)
        return switch

    def _reset(self) -> None:
        self._example.drop()
        self.filter.clear()
        for switch in self._switches.values():
            switch.setChecked(True)

    def _refresh(self) -> None:
        outcome, stale = self._verification.shown, self._verification.shown_is_stale
        self.list.dimmed = stale
        self.list.viewport().update()
        self.setCurrentWidget(self._content if outcome and outcome.entries else self.placeholder)
        look, sentence, facts = self._summary()
        self.placeholder.icon.set_icon(look.icon, look.tint)
        self.placeholder.set_text(look.title, f"{sentence}\n{facts}".strip())
        if outcome is self._outcome:
            self._describe()
            return
        self._outcome = outcome
        self.list.wording = HomeWording(self._shell.document.project.home)
        for category, switch in self._switches.items():
            count = outcome.counts[category] if outcome else 0
            switch.setText(f"{count:,}")
            switch.setVisible(count > 0)
        self._fill()

    def _fill(self) -> None:
        off = {category for category, switch in self._switches.items() if not switch.isChecked()}
        entries = matching(self._outcome.entries if self._outcome else (), self.filter.text(), off)
        self._hidden = len(self._outcome.entries) - len(entries) if self._outcome else 0
        self.list.show_entries(entries, self.grouping.currentText())
        self._describe()

    def _summary(self) -> tuple[Look, str, str]:
        outcome = self._verification.shown
        if outcome is None:
            return Look("Not verified yet", "magnify", "disabled"), "Press F5 to look for conflicts.", ""
        if self._verification.shown_is_stale:
            return Look("The project has changed", "history", "muted"), "Press F5 to verify it again.", ""
        if not outcome.is_verdict:
            title = wording.tally(outcome) or "Nothing found"
            return Look(f"{title} while editing", "pencil-outline", "muted"), _NO_VERDICT, ""
        look = wording.VERDICTS[outcome.report.status]
        title = ": ".join(filter(None, (look.title, wording.tally(outcome))))
        return replace(look, title=title), wording.meaning(outcome), wording.statistics(outcome.report)

    def _describe(self) -> None:
        outcome, entry, stale = self._outcome, self.list.current_entry, self._verification.shown_is_stale
        source = "Out of date" if stale else "" if outcome and outcome.is_verdict else "While editing"
        self.source.setText(" · ".join(filter(None, (f"{self._hidden:,} hidden" if self._hidden else "", source))))
        for mover in self._movers:
            mover.set_reason("" if self.list.rows else "No findings are listed.")
        self._step_through.set_reason(self._why_no_example(entry))
        if entry and outcome:
            self.detail.show_entry(entry, None if stale or entry.outdated else outcome.project)
        else:
            look, sentence, facts = self._summary()
            self.detail.show_summary(look, f"{sentence} Select a finding, or press F8 for the next.", facts)
        self._publish_selection()

    def _why_no_example(self, entry: Entry | None) -> str:
        if entry is None or entry.finding is None:
            return "Select a finding first."
        has_one = can_be_shown(entry.finding) or self._property_of(entry) is not None
        return "" if has_one else "This finding needs no run to show it."

    def _go_to(self, entry: Entry | None) -> None:
        self._example.drop()
        self._describe()
        if entry and entry.refs:
            self._shell.document.reveal(entry.refs[:_MOST_REVEALED])

    def _advance(self, direction: int) -> None:
        self._shell.show_dock("findings", focus=True)
        self.list.advance(direction)

    def _copy(self) -> None:
        QApplication.clipboard().setText("\n".join(f"{e.title}: {e.message}" for e in self.list.selected_entries()))

    def _property_of(self, entry: Entry) -> str | None:
        """The violated property that it stands for, whose result has every solution and the search graph."""
        if entry.finding is None or entry.finding.kind != "property_violated":
            return None
        return next((ref.id for ref in entry.refs if ref.kind == "property"), None)

    def _ask_for_example(self) -> None:
        entry, verdict = self.list.current_entry, self._verification.verdict
        assert entry is not None and entry.finding is not None and self._outcome is not None
        finding, project = entry.finding, (verdict if entry.outdated and verdict else self._outcome).project
        claim = self._property_of(entry)
        for result in verdict.report.properties if verdict else ():
            if result.id == claim and result.traces:
                self._stepper.open(result.id, result.traces, result.graph, project=project)
                return

        async def replayed() -> tuple[Entry, Project, Trace | None]:
            return entry, project, await run_showing(self._shell.verifier, project, finding)

        self._shell.show_message("Asking Maude for the example…")
        self._example.ask(replayed)

    def _open_example(self, answer: tuple[Entry, Project, Trace | None]) -> None:
        entry, project, trace = answer
        self._shell.show_message("")
        if trace is None:
            self._no_example("The search found no run that gets there.")
        else:
            self._stepper.open(entry.title, [trace], project=project)

    def _no_example(self, reason: str) -> None:
        self._shell.notify(f"The example cannot be shown. {reason}", "warning", key="example")
