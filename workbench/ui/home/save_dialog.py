"""The dialog that verifies a project's edits as they would be written into its home, shows the diff, and saves."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QProgressBar, QVBoxLayout

from workbench.gate.dry_runs import DryRun
from workbench.gate.homes.saving import Draft, draft_save, save_draft, verify_draft
from workbench.gate.homes.store import HomeStore
from workbench.language.plurals import counted, first_few
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui import theme
from workbench.ui.gate.commands import origin_in
from workbench.ui.gate.rows import GateRow, RowList, difference_rows, finding_row
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner, Tone
from workbench.ui.widgets.buttons import row
from workbench.ui.widgets.code_view import CodeView
from workbench.ui.widgets.text import ElidedLabel, PlainLabel, named, tooltip

_LISTED_ROWS = 7


class SaveBackDialog(QDialog):
    """Shows the diff of a save into a home. It is accepted once `draft` has been written."""

    def __init__(self, shell: Shell, store: HomeStore, first: Project | None) -> None:
        super().__init__(shell.window)
        self._shell, self._store, self._first = shell, store, first
        self._task: asyncio.Task[None] | None = None
        self._writing = False
        self.draft: Draft | None = None
        self.verdict: DryRun | None = None
        self.setWindowTitle("Save Back")
        self.resize(900, 600)
        self.banner = Banner()
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setMaximumHeight(4)
        self.destination = named(QComboBox(), "File for new automations")
        self._new = PlainLabel()
        self._placing = row(self._new, self.destination, None)
        self._placing.hide()
        self.diff = CodeView("Changes")
        self.list = RowList("What the change does", ("Standing", "Kind", "Finding"))
        self.regardless = QCheckBox("Save it all the same")
        buttons = dialogs.ClosingButtons(self, "Save Back", self._save)
        self.save = buttons.main
        layout = QVBoxLayout(self)
        layout.setSpacing(theme.GAP)
        for widget in (self.banner, self.progress, self._placing, self.diff, self.list, self.regardless):
            layout.addWidget(widget, int(widget is self.diff))
        where = ElidedLabel(f"To {store.location if '://' in store.location else Path(store.location).name}", "muted")
        where.setToolTip(tooltip(store.location))
        layout.addWidget(row(where, buttons))
        self.destination.activated.connect(self._prepare)
        self.regardless.toggled.connect(self._allow_saving)
        self._prepare()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def reject(self) -> None:
        if not self._writing:  # The project would not learn that its edits have been saved.
            super().reject()

    def _prepare(self) -> None:
        self.stop()
        self.draft = self.verdict = None
        self._show("Verifying the files as they would be written…", "info", [], busy=True)
        self._task = self._shell.run(self._verify(self.destination.currentText()))

    async def _verify(self, destination: str) -> None:
        shell = self._shell
        try:
            draft = await asyncio.to_thread(draft_save, self._store, shell.document.project, destination, self._first)
        except ProblemsError as error:
            self._refuse("Nothing can be saved back, for these reasons.", error)
            return
        self._show_draft(draft)
        if not draft.changes:
            is_behind = draft.as_imported.link != shell.document.project.link
            newer = " The home is newer: Import Again takes that in, and Undo Save Back restores its files."
            self._show("The project has no edits to save back." + newer * is_behind, "info", [])
            return
        self.verdict = await verify_draft(shell.gate, draft, origin_in(shell), shell.settings.timeout)
        self._show(*_headline(draft, self.verdict), _rows(self.verdict))

    def _show_draft(self, draft: Draft) -> None:
        self.draft = draft
        self.diff.show_diffs([(each.name + " (new)" * (each.before is None), each.diff) for each in draft.changes])
        self.destination.clear()
        self.destination.addItems(draft.destinations)
        self.destination.setCurrentText(draft.destination)
        self._new.setText(f"Put {first_few(draft.added, 2)[:80]} in")
        self._placing.setVisible(len(draft.destinations) > 1)

    def _refuse(self, text: str, error: ProblemsError) -> None:
        self.verdict = None
        self.diff.show_prose("\n\n".join(map(str, error.problems)))
        self._show(text, "error", [])

    def _show(self, text: str, tone: Tone, rows: list[GateRow], busy: bool = False) -> None:
        self.banner.set_message(text, tone)
        self.progress.setVisible(busy)
        self.list.set_rows(rows)
        self.list.setVisible(bool(rows))
        self.list.setFixedHeight(
            (min(2 * len(rows), _LISTED_ROWS) + 1) * self.list.verticalHeader().defaultSectionSize()
        )
        self.regardless.setChecked(False)
        self.regardless.setVisible(self.verdict is not None and self.verdict.status == "unverified")
        self._allow_saving()

    def _allow_saving(self) -> None:
        status = self.verdict.status if self.verdict else ""
        self.save.setEnabled(status == "clean" or (status == "unverified" and self.regardless.isChecked()))

    def _save(self) -> None:
        async def write(draft: Draft, verdict: DryRun) -> None:
            try:
                await save_draft(self._shell.gate, self._store, draft, verdict)
            except ProblemsError as error:
                self._refuse("The save failed.", error)
            else:
                self.accept()
            finally:
                self._writing = False
                self.destination.setEnabled(True)

        if self.draft and self.verdict and not self._writing:
            self._writing = True
            self.destination.setEnabled(False)
            self._shell.run(write(self.draft, self.verdict))


def _headline(draft: Draft, verdict: DryRun) -> tuple[str, Tone]:
    if verdict.status == "conflicts":
        return f"These changes would add {counted(len(verdict.errors), 'error')}, so they cannot be saved.", "error"
    if verdict.status == "unverified":
        return "Whether these changes add an error could not be decided.", "warning"
    resolved = len(verdict.findings.resolved)
    gain = f", and resolve {counted(resolved, 'finding')}" if resolved else ""
    return f"The changes to {counted(len(draft.changes), 'file')} add no error{gain}. A backup is kept.", "success"


def _rows(verdict: DryRun) -> list[GateRow]:
    return [
        *(GateRow("warning", "Undecided", "", each.message) for each in verdict.undecided),
        *(finding_row(each, "Blocks again") for each in verdict.returned),
        *(each for each in difference_rows(verdict.findings) if each.standing != "Known"),
    ]
