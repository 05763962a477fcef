"""The Unknowns panel: what a home's files leave open, each thing once, to be answered one by one or in bulk."""

from PySide6.QtCore import QItemSelectionModel
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QInputDialog, QWidget

from workbench.gate.unknowns import Answer, OpenUnknown, open_unknowns, with_answers
from workbench.language.plurals import counted
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Invoke
from workbench.ui import theme
from workbench.ui.inspector import creating
from workbench.ui.latest_request import LatestRequest
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.buttons import button, set_reason
from workbench.ui.widgets.containers import bar, fill
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import ElidedLabel

_NO_SELECTION = "Select unknowns first. Ctrl+A selects all."


class UnknownsPanel(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._document = shell, shell.document
        self._listed_for: Project | None = None
        self._listing: LatestRequest[tuple[Project, list[OpenUnknown]]] = LatestRequest(
            shell, self._show, lambda _: None, patience=None
        )
        self._in_front = False
        self._wanted: set[str] = set()  # The rules whose unknowns are selected once the list is current.
        self.unknowns: list[OpenUnknown] = []
        self.table = Table("Open unknowns", self._cell, ("Rules", "What is not known", "Suggested answer"))
        self.table.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.summary = ElidedLabel(role="muted")
        self._suggested = button("Use Suggested Answers", self._use_suggestions, "flat", "check-all")
        self._declare = button("Declare Effect…", self._declare_effect, "flat", "waves")
        self._accept = button("Accept…", lambda: shell.run(self._ask_for_reason()), "flat", "check-decagram")
        tools = bar(self.summary, self._suggested, self._declare, self._accept, stretch=self.summary)
        fill(self, tools, self.table, stretch=self.table)
        self.setFocusProxy(self.table)
        self.table.selectionModel().selectionChanged.connect(self._enable)
        self.table.row_changed.connect(
            lambda row: self._document.reveal(Ref("rule", each) for each in self.unknowns[row].rules)
        )
        self._document.changed.connect(self._list)
        self._enable()

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        self._list()

    def select_those_of(self, rules: set[str]) -> None:
        self._wanted = rules
        if self._is_current:
            self._select_wanted()

    def _select_wanted(self) -> None:
        wanted, self._wanted = self._wanted, set()
        if not wanted:
            return
        flags = QItemSelectionModel.SelectionFlag
        self.table.clearSelection()
        for row, unknown in reversed(list(enumerate(self.unknowns))):
            if wanted.intersection(unknown.rules):
                index = self.table.model().index(row, 0)
                self.table.selectionModel().select(index, flags.Select | flags.Rows)
                self.table.scrollTo(index)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.table.setColumnWidth(0, 64)
        self.table.setColumnWidth(1, (self.width() - 64) * 3 // 5)

    def _list(self) -> None:
        project = self._document.project

        async def listed() -> tuple[Project, list[OpenUnknown]]:
            return project, await self._shell.verifier.compute(open_unknowns, project)

        self._enable()
        if self._in_front and not self._is_current:
            self._listing.ask(listed)

    @property
    def _is_current(self) -> bool:
        return self._listed_for is not None and self._listed_for.means_the_same_as(self._document.project)

    def _show(self, answer: tuple[Project, list[OpenUnknown]]) -> None:
        self._listed_for, self.unknowns = answer
        self.table.set_row_count(len(self.unknowns))
        self.table.set_hint("The files leave nothing open.")
        self.table.wrap_column(1, 2)
        rules = counted(len({rule for each in self.unknowns for rule in each.rules}), "rule")
        text = f"{counted(len(self.unknowns), 'unknown')} in {rules}. Suggestions are guesses from names, so read them."
        self.summary.setText(text if self.unknowns else "")
        self._select_wanted()
        self._enable()

    def _cell(self, row: int, column: int) -> Cell:
        unknown = self.unknowns[row]
        if column == 0:
            return Cell(f"{len(unknown.rules):,}", theme.icon("help-circle", "warning"))
        if column == 1:
            return Cell(unknown.gap.reason[:1].upper() + unknown.gap.reason[1:], wraps=True)
        return Cell(unknown.suggestion.text, wraps=True) if unknown.suggestion else Cell("None", tint="muted")

    def _selected(self) -> list[OpenUnknown]:
        return [self.unknowns[row] for row in self.table.selected_rows()] if self._is_current else []

    def _enable(self) -> None:
        chosen = self._selected()
        set_reason(self._accept, "" if chosen else _NO_SELECTION)
        set_reason(
            self._suggested,
            "" if any(each.suggestion for each in chosen) else "Select unknowns that have a suggested answer.",
        )
        set_reason(
            self._declare, "" if len(chosen) == 1 and chosen[0].gap.thing else "Select one unknown call or scene."
        )

    def _use_suggestions(self) -> None:
        self._answer([(each, each.suggestion) for each in self._selected() if each.suggestion])

    def _declare_effect(self) -> None:
        gap = self._selected()[0].gap
        self._shell.run(creating.add_effect(self._shell, Invoke(gap.thing, gap.command)))

    async def _ask_for_reason(self) -> None:
        chosen, project = self._selected(), self._document.project
        dialog = QInputDialog(self.window())
        dialog.setWindowTitle(f"Accept {counted(len(chosen), 'Unknown')}")
        dialog.setLabelText("The checks then take it to change nothing. Why is that safe?")
        if (
            await dialogs.finished(dialog)
            and (reason := dialog.textValue().strip())
            and project is self._document.project
        ):
            self._answer([(each, Answer(reason)) for each in chosen])

    def _answer(self, answers: list[tuple[OpenUnknown, Answer]]) -> None:
        title = f"Answer {counted(len(answers), 'Unknown')}"
        self._document.apply(title, with_answers(self._document.project, answers))
