"""Earlier runs: their receipts, what changed between two, and the way back to an input."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QCheckBox, QWidget

from workbench.gate.database import HistoryError
from workbench.gate.history import MAX_RUNS, History, RecordedRun
from workbench.gate.json_encoding import to_json
from workbench.gate.receipts import Receipt
from workbench.language.plurals import counted
from workbench.ui import theme
from workbench.ui.gate.rows import GateRow, RowList, difference_rows, finding_row
from workbench.ui.latest_request import LatestRequest
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, set_reason
from workbench.ui.widgets.containers import bar, fill, split
from workbench.ui.widgets.dialogs import show_text
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import ElidedLabel

T = TypeVar("T")
_LOOKS = {
    "clean": ("check-circle", "success"),
    "conflicts": (theme.SEVERITY_ICONS["error"], "error"),
    "unverified": ("help-circle", "warning"),
}
_KEPT = 20


class HistoryPanel(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._in_front = False
        self._shell = shell
        self.entries: list[RecordedRun] = []
        self._listing: LatestRequest[list[RecordedRun] | None] = LatestRequest(shell, self._list, lambda error: None)
        self._detailing: LatestRequest[tuple[str, list[GateRow]] | None] = LatestRequest(
            shell, self._detail, lambda error: None
        )
        self.runs = Table("Runs", self._cell, ("Verdict", "Time", "Action", "Input"))
        self.runs.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.runs.set_hint("Every Verify and export is listed here.")
        self.findings = RowList("Findings of the run", ("Standing", "Kind", "Finding"))
        self.everything = QCheckBox("All projects")
        self.summary = ElidedLabel(role="muted")
        self._receipt = button("Receipt", self._show_receipt, "flat", "receipt-text-outline")
        self._restore = button("Restore", lambda: shell.run(self._bring_back()), "flat", "restore")
        prune = button("Prune…", lambda: shell.run(self._prune()), "flat", "broom")
        lists = split((self.runs, 1), (self.findings, 1))
        fill(
            self,
            bar(self._receipt, self._restore, prune, self.summary, self.everything, stretch=self.summary),
            lists,
            stretch=lists,
        )
        self.setFocusProxy(self.runs)
        self.runs.selectionModel().selectionChanged.connect(self._chosen)
        self.runs.row_activated.connect(self._show_receipt)
        self.everything.toggled.connect(self.refresh)
        shell.document.path_changed.connect(self.refresh)

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        if in_front:
            self.refresh()

    def refresh(self) -> None:
        document = self._shell.document
        # Runs on a project that has no file yet go by its name.
        own: list[Path | str] = [document.path or document.project.name, *document.sources[:1]]
        names = [] if self.everything.isChecked() else own
        if self._in_front:
            self._listing.ask(lambda: self._ask(lambda history: history.entries(*names, limit=MAX_RUNS)))

    async def _ask(self, question: Callable[[History], T]) -> T | None:
        try:
            return await asyncio.to_thread(question, self._shell.gate.history)
        except HistoryError as error:
            self._shell.notify(str(error), "warning", key="history")
            return None

    def _list(self, entries: list[RecordedRun] | None) -> None:
        chosen = {each.id for each in self._selected()}
        self.entries = entries or []
        self.runs.set_row_count(len(self.entries))
        self.runs.select_rows([number for number, each in enumerate(self.entries) if each.id in chosen])
        self.runs.fit_column(0, ["Unverified"], theme.ICON + theme.GAP)
        self.runs.fit_column(1, ["0000-00-00 00:00:00"], -theme.PAD)
        self.runs.fit_column(2, [each.receipt.action for each in self.entries])
        self._chosen()

    def _cell(self, number: int, column: int) -> Cell:
        receipt = self.entries[number].receipt
        if column == 0:
            return Cell(receipt.status.capitalize(), theme.icon(*_LOOKS[receipt.status]))
        texts = (receipt.local_time, receipt.action.capitalize(), Path(receipt.source).name or "Untitled")
        return Cell(texts[column - 1], aside=f"run {self.entries[number].id}" if column == 3 else "")

    def _selected(self) -> list[RecordedRun]:
        return [self.entries[number] for number in self.runs.selected_rows()]

    def _chosen(self) -> None:
        chosen = self._selected()
        not_one = "" if len(chosen) == 1 else "Select one run."
        set_reason(self._receipt, not_one)
        set_reason(self._restore, not_one or ("" if chosen[0].receipt.input_sha256 else "Its input could not be read."))
        self.findings.set_rows(())
        self.findings.set_hint("Select a run, or two with Ctrl to compare them." if self.entries else "")
        if len(chosen) in (1, 2):
            self._detailing.ask(lambda: self._ask(lambda history: _details(history, chosen)))
        else:
            self._detailing.drop()
            self.summary.setText("")

    def _detail(self, details: tuple[str, list[GateRow]] | None) -> None:
        self.summary.setText(details[0] if details else "")
        self.findings.set_rows(details[1] if details else ())
        self.findings.set_hint("No findings." if details else "")

    def _show_receipt(self) -> None:
        for entry in self._selected()[:1]:
            show_text(self.window(), f"Receipt of Run {entry.id}", to_json(entry.receipt, indent=2).decode())

    async def _bring_back(self) -> None:
        document, entry = self._shell.document, self._selected()[0]
        before = document.project
        project = await self._ask(lambda history: history.project(entry.id))
        if project is not None and document.project is before:
            document.apply(f"Restore run {entry.id}", project, select=())
            self._shell.show_message(f"Restored the project as of {entry.receipt.local_time}. Undo brings yours back.")

    async def _prune(self) -> None:
        keep = {f"Keep the newest {_KEPT}": _KEPT, "Remove all": 0}
        explanation = "This covers the runs of all projects, and empties the cache. Receipts beside exports stay."
        if answer := await self._shell.ask("Remove earlier runs?", explanation, list(keep)):
            removed = await self._ask(lambda history: history.prune(keep[answer]))
            self._shell.show_message(f"Removed {counted(removed or 0, 'run')}.")
            self.refresh()


def _details(history: History, chosen: list[RecordedRun]) -> tuple[str, list[GateRow]]:
    if len(chosen) == 2:
        earlier, later = sorted(each.id for each in chosen)
        change = history.compare(earlier, later)
        tally = f"{len(change.new):,} new, {len(change.resolved):,} resolved, {len(change.known):,} in both"
        return f"From run {earlier} to run {later}: {tally}", difference_rows(change)
    (entry,) = chosen
    rows = [finding_row(f, "Accepted" if f.accepted else f.severity.capitalize()) for f in history.findings(entry.id)]
    counts = entry.receipt.counts
    nouns = ("rule", "error", "warning") if counts["rules"] else ("error", "warning")
    tally = ", ".join(counted(counts[noun + "s"], noun) for noun in nouns)
    return f"Run {entry.id}: {tally}", _remarks(entry.receipt) + rows


def _remarks(receipt: Receipt) -> list[GateRow]:
    rows = [
        GateRow("warning", "Undecided", each.reason.replace("_", " ").capitalize(), each.message)
        for each in receipt.unverified
    ]
    if export := receipt.export:
        rows += [GateRow("error", "Refused", Path(export.target).name, text) for text in export.refusals]
        rows += [GateRow("success", "Written", name, export.target) for name in export.files]
        rows += [GateRow("warning", "Withheld", rule, reason) for rule, reason in export.withheld.items()]
    return rows
