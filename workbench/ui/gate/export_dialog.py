"""The export dialog: what would be written, what is withheld, and why."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QDialog, QProgressBar, QVBoxLayout

from workbench.formats import registry
from workbench.gate.export import MAUDE, ExportPlan, plan_export, record_refusal, write_export
from workbench.gate.receipts import receipt_path
from workbench.language.plurals import counted
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Progress
from workbench.ui import theme
from workbench.ui.gate.commands import file_stem, origin_in, recorded
from workbench.ui.gate.rows import Row, RowList
from workbench.ui.results import results_of
from workbench.ui.results.wording import rule_titles
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner, Tone
from workbench.ui.widgets.buttons import row
from workbench.ui.widgets.text import Paragraph, PlainLabel, named

_FORMATS = (*(each for each in registry.FORMATS.values() if each != registry.PROJECT), registry.PROJECT, MAUDE)


async def export(shell: Shell) -> None:
    dialog = ExportDialog(shell)
    try:
        await dialogs.finished(dialog)
    finally:
        dialog.stop()
    if dialog.plan and dialog.plan.refusals:
        record_refusal(shell.gate, dialog.plan, dialog.plan.refusals)
    recorded(shell)


class ExportDialog(QDialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._task: asyncio.Task[None] | None = None
        self.plan: ExportPlan | None = None
        self.setWindowTitle("Export")
        self.resize(860, 500)
        self.format = named(QComboBox(), "Format")
        self.format.addItems([f"{each.title} ({each.extensions[0]})" for each in _FORMATS])
        self.format.setCurrentIndex(_FORMATS.index(registry.FORMATS[_usual_format(shell.document.project)]))
        self.banner = Banner()
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setMaximumHeight(4)
        self.list = RowList("What is exported", ("Standing", "What", "Why"))
        self.detail = Paragraph("muted", 500)
        buttons = dialogs.ClosingButtons(self, "Export…", self._choose_file)
        self.write = buttons.main
        layout = QVBoxLayout(self)
        layout.setSpacing(theme.GAP)
        layout.addWidget(row(PlainLabel("Format"), self.format, None))
        for widget in (self.banner, self.progress, self.list, self.detail):
            layout.addWidget(widget, int(widget is self.list))
        layout.addWidget(buttons)
        self.list.row_changed.connect(lambda number: self.detail.say(self.list.rows[number].text))
        self.format.currentIndexChanged.connect(self._prepare)
        shell.document.changed.connect(self._prepare)
        self._prepare()

    def stop(self) -> None:
        self._shell.document.changed.disconnect(self._prepare)
        if self._task:
            self._task.cancel()

    def _prepare(self) -> None:
        async def preview() -> None:
            verification = results_of(self._shell).verification
            if verification.verdict is None or verification.stale or verification.running:
                await self._verify_first()
            await self._plan(Path(self._name()))

        self._start(preview())

    async def _verify_first(self) -> None:
        """So that the window shows the verdict too. The export rests on runs of its own."""
        verification = results_of(self._shell).verification
        ours = not verification.running
        try:
            await verification.current_report()
        except asyncio.CancelledError:
            if ours and not self.isVisible():
                verification.cancel()
            raise

    def _choose_file(self) -> None:
        async def chosen(seen: ExportPlan) -> None:
            kind = _FORMATS[self.format.currentIndex()]
            patterns = " ".join(f"*{extension}" for extension in kind.extensions)
            if path := await self._shell.choose_save_path("Export", self._name(), [f"{kind.title} ({patterns})"]):
                self._start(self._export(path, seen))

        if self.plan:
            self._shell.run(chosen(self.plan))

    async def _export(self, path: Path, seen: ExportPlan) -> None:
        plan = await self._plan(path)
        if plan.refusals:
            return
        # The user agreed to what the list showed, and to nothing else.
        if plan.withheld.keys() != seen.withheld.keys() or plan.whole.project is not seen.whole.project:
            self.banner.set_message(
                "Nothing was written, since the list has changed. Look again, then export.", "warning"
            )
            return
        self.write.setEnabled(False)
        try:
            await asyncio.to_thread(write_export, self._shell.gate, plan, admitted_only=True)
        except ProblemsError as error:
            self.banner.set_message(f"Nothing was written. {error}", "error")
            self.write.setEnabled(True)
            return
        left_out = f" {counted(len(plan.withheld), 'rule')} withheld." if plan.withheld else ""
        text = f"Exported {path.name}, verified clean.{left_out} Its receipt is {receipt_path(path).name}."
        self._shell.notify(text, "success", key="export")
        self.accept()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        if self._task:
            self._task.cancel()
        self.plan = None
        self.banner.set_message("Verifying what would be written…")
        self.progress.show()
        self.write.setEnabled(False)
        self.list.set_rows(())
        self.detail.say("")
        self._task = self._shell.run(work)

    async def _plan(self, target: Path) -> ExportPlan:
        shell = self._shell
        plan = await plan_export(
            shell.gate, shell.document.project, target, origin_in(shell), shell.settings.timeout, self._progressed
        )
        self.list.set_rows(await asyncio.to_thread(_rows, plan))
        self.plan = plan
        self.progress.hide()
        self.write.setEnabled(not plan.refusals and (bool(plan.admitted) or not plan.withheld))
        self.write.setText(
            f"Export {counted(len(plan.admitted), 'admitted rule')}…" if plan.withheld and plan.admitted else "Export…"
        )
        self.banner.set_message(*_headline(plan))
        return plan

    def _progressed(self, progress: Progress) -> None:
        self.banner.set_message(f"Verifying what would be written… {progress.text}")

    def _name(self) -> str:
        stem, extension = file_stem(self._shell), _FORMATS[self.format.currentIndex()].extensions[0]
        taken = {path.name for path in origin_in(self._shell).paths}
        return f"{stem}-verified{extension}" if stem + extension in taken else stem + extension


def _usual_format(project: Project) -> str:
    if project.machines and not project.rules:
        return "imitator" if any(each.type in ("clock", "parameter") for each in project.variables) else "scxml"
    return "home_assistant" if any(rule.is_automation for rule in project.rules) else "rule_json"


def _headline(plan: ExportPlan) -> tuple[str, Tone]:
    total = counted(len(plan.whole.project.rules), "rule")
    if plan.refusals:
        return "Nothing can be exported in this format, for the reasons below.", "error"
    if plan.withheld and not plan.admitted:
        return "Every rule is withheld, so there is nothing to export.", "error"
    if plan.withheld:
        return (
            f"{len(plan.withheld):,} of {total} withheld. The rest were verified again without them, and are clean.",
            "warning",
        )
    relied_on = len(plan.whole.receipt.accepted)
    accepted = f", with {counted(relied_on, 'accepted finding')}" if relied_on else ""
    return f"Verified clean, exactly as it will be written{accepted}.", "success"


def _rows(plan: ExportPlan) -> list[Row]:
    notes = {
        rule: f"Accepted ({each.accepted}): {each.message}"
        for each in plan.whole.report.findings
        if each.accepted
        for rule in each.rules
    }
    title = rule_titles(plan.whole.project)
    passed = ("muted", "Held back") if plan.refusals else ("success", "Admitted")
    return [
        *(Row("error", "Refused", "", text[:1].upper() + text[1:]) for text in plan.refusals),
        *(Row("warning", "Withheld", title(rule), reason) for rule, reason in plan.withheld.items()),
        *(
            Row("info", "Left out", name, "It was verified, but this format does not hold it.")
            for name in plan.left_out
        ),
        *(Row(*passed, title(rule), notes.get(rule, "")) for rule in plan.admitted),
        *(Row(*passed, f'machine "{machine.id}"', "") for machine in (plan.final or plan.whole).project.machines),
    ]
