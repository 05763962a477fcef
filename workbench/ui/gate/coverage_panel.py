"""The coverage audit, with the properties that it suggests."""

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from workbench.gate.coverage import Audit, audit, with_suggestions
from workbench.gate.suggested_properties import Suggestion
from workbench.language.printing import show_property
from workbench.model.project import Project
from workbench.ui.gate.commands import origin_in
from workbench.ui.gate.rows import GateRow, RowList
from workbench.ui.latest_request import LatestRequest
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, set_reason
from workbench.ui.widgets.containers import bar, fill, split
from workbench.ui.widgets.text import ElidedLabel

_TONES = {"unchecked": "warning", "approximated": "info", "modelled": "text"}  # Not green: it may be violated.


class CoveragePanel(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._in_front = False
        self._shell = shell
        self._audited: Project | None = None
        self._auditing: LatestRequest[Audit] = LatestRequest(
            shell, self._show, lambda error: self.summary.setText(error.message)
        )
        self.summary = ElidedLabel(role="muted")
        self.list = RowList("Coverage", ("Standing", "", "What"), shell.document)
        self.list.hideColumn(1)
        self.list.set_hint("The audit lists what is modelled, what is approximated and what is unchecked.")
        self.suggested = RowList("Suggested properties", ("", "", "Suggested property"))
        self.suggested.hideColumn(1)
        self._add_all = button("Add All Suggestions", lambda: self._add(self._offered()), "flat", "playlist-plus")
        tools = bar(
            button("Audit Again", self.start, "flat", "refresh"), self.summary, self._add_all, stretch=self.summary
        )
        lists = split((self.list, 3), (self.suggested, 2))
        fill(self, tools, lists, stretch=lists)
        self.setFocusProxy(self.list)
        self.suggested.clicked.connect(self._clicked)
        self.suggested.row_activated.connect(self._entered)
        shell.document.changed.connect(self._edited)
        shell.document.loaded.connect(self._reload)

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        if in_front and not self._is_current():
            self.start()

    def start(self) -> None:
        shell = self._shell
        project = self._audited = shell.document.project
        self.summary.setText("Auditing…")
        set_reason(self._add_all, "The audit is running.")
        self._auditing.ask(lambda: audit(shell.gate, project, origin_in(shell), shell.settings.timeout))

    def _show(self, result: Audit) -> None:
        self.list.set_rows(
            [
                GateRow(
                    _TONES[each.level], each.level.capitalize(), "", each.text, (each.subject,) if each.subject else ()
                )
                for each in result.entries
            ]
        )
        self._offer(list(result.suggestions))
        tally = {level: sum(each.level == level for each in result.entries) for level in _TONES}
        self.summary.setText(", ".join(f"{count:,} {level}" for level, count in tally.items()))
        self._edited()

    def _offer(self, suggestions: list[Suggestion]) -> None:
        rows = [
            GateRow("accent", "Add", "", f"{show_property(each.claim)}  ({each.why})", item=each)
            for each in suggestions
        ]
        self.suggested.set_rows(rows)
        self.suggested.setVisible(bool(rows))
        set_reason(self._add_all, "" if rows else "The audit suggests no property.")

    def _offered(self) -> list[Suggestion]:
        return [row.item for row in self.suggested.rows]

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == 0:
            self._add([self.suggested.rows[index.row()].item])

    def _entered(self, number: int) -> None:
        # The first click of a double click on "Add" has added its row already, and the next row has moved up.
        if number == self.suggested.current_row:
            self._add([self.suggested.rows[number].item])

    def _add(self, chosen: list[Suggestion]) -> None:
        document = self._shell.document
        rest = [each for each in self._offered() if each not in chosen]
        document.apply("Add suggested property", with_suggestions(document.project, chosen))
        self._offer(rest)
        self.start()

    def _is_current(self) -> bool:
        return self._audited is not None and self._audited.means_the_same_as(self._shell.document.project)

    def _edited(self) -> None:
        if self._audited is not None and not self._is_current():
            self.summary.setText("The project has changed since this audit.")
            self._offer([])

    def _reload(self) -> None:
        self._auditing.cancel()
        self._audited = None
        self._show(Audit((), ()))
        if self._in_front:
            self.start()
