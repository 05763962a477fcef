"""The export dialog: which formats fit, what would be written, what is withheld, and why."""

import asyncio
import re
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QDialog, QHBoxLayout, QProgressBar, QVBoxLayout

from workbench.formats import registry
from workbench.gate.export import ExportPlan, plan_export, record_refusal, write_export
from workbench.gate.export_formats import MAUDE, PYTHON, C, obstacles_to
from workbench.gate.receipts import receipt_path
from workbench.language.plurals import counted
from workbench.language.printing import shortened
from workbench.model.machine_extraction import only_machine
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Progress
from workbench.ui import theme
from workbench.ui.elements import rule_titles
from workbench.ui.gate.commands import file_stem, origin_in, recorded
from workbench.ui.gate.rows import GateRow, RowList
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner, Tone
from workbench.ui.widgets.buttons import row
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.text import Paragraph, PlainLabel

_FORMATS = (
    PYTHON,
    C,
    *(each for each in registry.FORMATS.values() if each != registry.PROJECT),
    registry.PROJECT,
    MAUDE,
)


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
        self.resize(1180, 540)
        project = shell.document.project
        self.format = _usual_format(project)
        self._is_format_chosen = False
        self._format_search: asyncio.Task[None] | None = None
        self.formats = RowList("Formats", ("Fits", "Format", "Why not"))
        machines = {each.id: f'Only the machine "{each.id}"' for each in project.machines if not each.invoked_as}
        self.part = Choice("What to export", {"": "The whole project"} | machines)
        self.part.setMinimumWidth(260)
        self.tests = QCheckBox("With tests that take every transition")
        self.banner = Banner()
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setMaximumHeight(4)
        self.list = RowList("What is exported", ("Standing", "What", "Why"))
        self.detail = Paragraph("muted", 500)
        buttons = dialogs.ClosingButtons(self, "Export…", self._choose_file)
        self.write = buttons.main
        layout = QVBoxLayout(self)
        layout.setSpacing(theme.GAP)
        options = row(PlainLabel("Export"), self.part, self.tests, None)
        layout.addWidget(options)
        options.setVisible(bool(project.machines or project.rules))
        self.part.setEnabled(len(machines) + len(project.rules) > 1 and bool(machines))
        sides, outcome = QHBoxLayout(), QVBoxLayout()
        for widget in (self.banner, self.progress, self.list):
            outcome.addWidget(widget, int(widget is self.list))
        sides.addWidget(self.formats, 1)
        sides.addLayout(outcome, 1)
        layout.addLayout(sides, 1)
        layout.addWidget(self.detail)
        layout.addWidget(buttons)
        self.list.row_changed.connect(lambda number: self.detail.say(self.list.rows[number].text))
        self.formats.row_changed.connect(lambda number: self.choose_format(_FORMATS[number]))
        self.tests.toggled.connect(self._prepare)
        self.part.chosen.connect(self._start_over)
        shell.document.changed.connect(self._start_over)
        self._start_over()

    def stop(self) -> None:
        self._shell.document.changed.disconnect(self._start_over)
        for task in filter(None, (self._task, self._format_search)):
            task.cancel()

    def choose_format(self, chosen: registry.Format) -> None:
        if chosen != self.format:
            self.format, self._is_format_chosen = chosen, True
            self.formats.go_to(_FORMATS.index(chosen))
            self._prepare()

    def _start_over(self) -> None:
        if self._format_search:
            self._format_search.cancel()
        self._show_formats({})
        self._format_search = self._shell.run(self._find_formats())
        self._prepare()

    async def _find_formats(self) -> None:
        """Finds out which formats fit.

        If the usual format does not fit and the user has chosen none, the first that does takes its place.
        """
        project, obstacles = self._shell.document.project, {}
        for each in sorted(_FORMATS, key=lambda each: each != self.format):
            try:
                part = only_machine(project, self.part.value()) if self.part.value() else project
                obstacles[each] = await obstacles_to(self._shell.gate, part, Path(self._name(each)))
            except ProblemsError as error:
                obstacles[each] = tuple(map(str, error.problems))
            self._show_formats(obstacles)
        fitting = [each for each in _FORMATS if not obstacles[each] and each not in (registry.PROJECT, MAUDE)]
        if obstacles[self.format] and fitting and not self._is_format_chosen:
            self.choose_format(fitting[0])
            self._is_format_chosen = False

    def _show_formats(self, obstacles: dict[registry.Format, tuple[str, ...]]) -> None:
        self.formats.set_rows([_format_row(each, obstacles.get(each)) for each in _FORMATS])
        self.formats.go_to(_FORMATS.index(self.format))

    def _prepare(self) -> None:
        self.tests.setEnabled(self.format in (PYTHON, C))

        async def preview() -> None:
            verification = self._shell.service(Verification)
            if verification.verdict is None or verification.stale or verification.running:
                await self._verify_first()
            await self._plan(Path(self._name(self.format)))

        self._start(preview())

    async def _verify_first(self) -> None:
        """Runs Verify, so that the window shows the verdict too. The export rests on runs of its own."""
        verification = self._shell.service(Verification)
        ours = not verification.running
        try:
            await verification.current_report()
        except asyncio.CancelledError:
            if ours and not self.isVisible():
                verification.cancel()
            raise

    def _choose_file(self) -> None:
        async def chosen(seen: ExportPlan) -> None:
            kind = self.format
            patterns = " ".join(f"*{extension}" for extension in kind.extensions)
            if path := await self._shell.choose_save_path("Export", self._name(kind), [f"{kind.title} ({patterns})"]):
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
            shell.gate,
            shell.document.project,
            target,
            origin_in(shell),
            shell.settings.timeout,
            self._progressed,
            machine=self.part.value(),
            tests=self.tests.isEnabled() and self.tests.isChecked(),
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

    def _name(self, kind: registry.Format) -> str:
        stem, extension = self.part.value() or file_stem(self._shell), kind.extensions[0]
        if kind in (PYTHON, C) or self.part.value():
            stem = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "_", stem.lower())).strip("_") or "controller"
        taken = {path.name for path in origin_in(self._shell).paths}
        return f"{stem}-verified{extension}" if stem + extension in taken else stem + extension


def _usual_format(project: Project) -> registry.Format:
    if project.machines:
        return registry.FORMATS.get(project.machines[0].imported_from, PYTHON)
    return registry.FORMATS["home_assistant" if any(rule.is_automation for rule in project.rules) else "rule_json"]


def _format_row(kind: registry.Format, obstacles: tuple[str, ...] | None) -> GateRow:
    name = f"{kind.title} ({kind.extensions[0]})"
    if not obstacles:
        return GateRow("muted", "…", name, "") if obstacles is None else GateRow("success", "Yes", name, "")
    first = obstacles[0].partition(" cannot hold ")
    reason = f"It cannot hold {first[2]}" if first[1] else first[0][:1].upper() + first[0][1:]
    return GateRow("error", "No", name, shortened(reason, 70))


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


def _rows(plan: ExportPlan) -> list[GateRow]:
    notes = {
        rule: f"Accepted ({each.accepted}): {each.message}"
        for each in plan.whole.report.findings
        if each.accepted
        for rule in each.rules
    }
    title = rule_titles(plan.whole.project)
    why_left_out = "only one machine is exported" if plan.machine else "this format does not hold it"
    machines = [each.id for each in (plan.final or plan.whole).project.machines if plan.machine in ("", each.id)]
    passed = ("muted", "Held back") if plan.refusals else ("success", "Admitted")
    return [
        *(GateRow("error", "Refused", "", text[:1].upper() + text[1:]) for text in plan.refusals),
        *(GateRow("warning", "Withheld", title(rule), reason) for rule, reason in plan.withheld.items()),
        *(GateRow("info", "Left out", name, f"It was verified, but {why_left_out}.") for name in plan.left_out),
        *(GateRow("warning", "No test", name, "No run was found that takes it.") for name in plan.untested),
        *(GateRow(*passed, title(rule), notes.get(rule, "")) for rule in plan.admitted),
        *(GateRow(*passed, f'machine "{name}"', "") for name in machines),
    ]
