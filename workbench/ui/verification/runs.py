"""Runs Verify and the check while editing, and knows which of their answers still holds."""

import asyncio
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Progress, Report, all_open
from workbench.ui.document import Marks
from workbench.ui.latest_request import LatestRequest
from workbench.ui.shell import Shell
from workbench.ui.verification.entries import DisplayedReport, outcome_of
from workbench.ui.verification.selection import FindingSelection

_EDIT_PAUSE_S = 0.01  # Enough for the edit to be painted first.
_QUICK_CHECK_S = 5.0  # What a large home leaves open by then is for Verify.
_MANY_FINDINGS = 1000
_REPAINT_S = 0.02


class Verification(QObject):
    """Runs Verify, and the quick check after each edit.

    Only Verify gives a verdict. `shown` is what the lists and marks display, and may come from either check.
    """

    changed = Signal()
    progressed = Signal(object)  # A Progress.
    finished = Signal()  # A run of Verify has ended, and `verdict` is its answer.

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._document = shell.document
        self.selection = FindingSelection(self)
        self.verdict: DisplayedReport | None = None
        self.shown: DisplayedReport | None = None
        self.stale = False  # There is a verdict, and it is about another version of the project.
        self.shown_is_stale = False
        self._run: asyncio.Task[None] | None = None
        self._asking: asyncio.Task[Report] | None = None
        # Never cut short: the first check of a large project builds the index that makes the later ones quick.
        self._check: LatestRequest[DisplayedReport] = LatestRequest(
            shell, self._show, lambda error: shell.show_message(error.message), pause=_EDIT_PAUSE_S, patience=None
        )
        self._asked = Project()
        self._seen: Project | None = None
        self._document.loaded.connect(self._forget)
        self._document.changed.connect(self._edited)
        shell.settings_changed.connect(self._catch_up)

    @property
    def report(self) -> Report | None:
        return self.verdict.report if self.verdict else None

    @property
    def project(self) -> Project | None:
        return self.verdict.project if self.verdict else None

    @property
    def running(self) -> bool:
        return self._run is not None

    def start(self) -> None:
        """Verify the project as it is now, in place of any run that is under way."""
        self._abandon()
        self._asked = self._document.project
        if self._asked.is_home:
            self._check.cancel()  # It would keep the workers from Verify.
        self._asking = self._shell.run(self._ask())
        self._run = self._shell.run(self._conclude(self._asking))
        self.changed.emit()

    def cancel(self) -> None:
        if self._asking:
            self._asking.cancel()

    async def current_report(self) -> Report:
        """The report on the project as it is when this returns. If the user cancels, it says so."""
        if not self.running and self.report and any(entry.reason == "cancelled" for entry in self.report.unverified):
            self.start()
        while self.running or self.stale or self.verdict is None:
            if self._run is None:
                self.start()
            assert self._run is not None
            run, asking = self._run, self._asking
            await asyncio.wait([run])
            if run.cancelled() and self._run is None:
                raise asyncio.CancelledError  # The project was closed.
            if asking and asking.cancelling() and self._run is None and self.stale:
                return _cancelled(self._document.project)
        return self.verdict.report

    async def _ask(self) -> Report:
        shell = self._shell
        try:
            if shell.catch_up_with_files and await shell.catch_up_with_files():
                self._asked = self._document.project
        except ProblemsError as error:
            return all_open(self._asked, "bad_input", f"The project is behind its files. {error}")
        return await shell.gate.verify(
            self._asked, path=self._document.path, timeout=shell.settings.timeout, on_progress=self._report_progress
        )

    def _report_progress(self, progress: Progress) -> None:
        if self.running:
            self.progressed.emit(progress)

    async def _conclude(self, asking: asyncio.Task[Report]) -> None:
        try:
            await asyncio.wait([asking])
            project = self._asked
            if asking.cancelled():
                report = _cancelled(project)
            elif error := asking.exception():
                report = all_open(project, "crash", f"Verify failed unexpectedly: {error!r}")
            else:
                report = asking.result()
            self.verdict = await self._prepared(project, report, is_verdict=True)
        finally:
            if self._asking is asking:
                self._run = self._asking = None
        if self.shown is None or self.shown.is_verdict or self.shown_is_stale:
            self.shown = self.verdict
        self._catch_up()
        concluded = self.verdict
        await asyncio.sleep(_REPAINT_S)  # The marks are painted before a panel opens and the canvas is painted again.
        if self.verdict is concluded:
            self.finished.emit()

    def _abandon(self) -> None:
        for task in (self._run, self._asking):
            if task:
                task.cancel()
        self._run = self._asking = None

    def _forget(self) -> None:
        self._abandon()
        self._check.cancel()
        self.verdict = self.shown = self._seen = None

    def _edited(self) -> None:
        before, self._seen = self._seen, self._document.project
        if before is None or not before.means_the_same_as(self._seen):
            self._catch_up()

    def _catch_up(self) -> None:
        project = self._document.project
        self.stale = self.verdict is not None and not self.verdict.project.means_the_same_as(project)
        self._show(self.shown if self.stale else self.verdict or self.shown)
        wanted = self._seen is not None and self._shell.settings.check_while_editing
        if wanted and (self.shown is None or self.shown_is_stale):
            self._check.ask(lambda: self._quick_outcome(project))
        else:
            self._check.drop()

    async def _quick_outcome(self, project: Project) -> DisplayedReport:
        from workbench.gate.baselines import mark_accepted_and_known

        report = await self._shell.verifier.check(project, _QUICK_CHECK_S)
        if project.baseline or project.accepted:
            report = await self._shell.verifier.compute(mark_accepted_and_known, project, report)
        return await self._prepared(project, report, is_verdict=False)

    def _show(self, outcome: DisplayedReport | None) -> None:
        self.shown = outcome
        self.shown_is_stale = outcome is not None and not outcome.project.means_the_same_as(self._document.project)
        self._document.set_marks(replace(outcome.marks, stale=self.shown_is_stale) if outcome else Marks())
        self.changed.emit()

    async def _prepared(self, project: Project, report: Report, *, is_verdict: bool) -> DisplayedReport:
        earlier = None if is_verdict else self.report
        prepare = partial(outcome_of, project, report, is_verdict=is_verdict, earlier=earlier, last=self.shown)
        many = len(report.findings) + len(report.unverified) > _MANY_FINDINGS
        return await asyncio.to_thread(prepare) if many else prepare()


def _cancelled(project: Project) -> Report:
    return all_open(project, "cancelled", "Verify was cancelled before it had decided anything.")
