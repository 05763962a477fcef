"""Accepting findings, marking cascades as intended, and taking either back."""

from collections.abc import Callable
from datetime import date
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QDate
from PySide6.QtWidgets import QDateEdit, QDialog, QFormLayout, QLineEdit, QWidget

from workbench.language.plurals import counted
from workbench.model.expectations import CASCADES
from workbench.model.findings import KINDS, Finding
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui import theme
from workbench.ui.shell import Shell
from workbench.ui.verification.entries import DisplayedReport
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.buttons import set_reason
from workbench.ui.widgets.text import Paragraph, PlainLabel, named

_USUAL_DAYS = 30
_NO_REASON = "Give a reason first."


def change_expectations(shell: Shell, title: str, project: Project, panel: str = "") -> None:
    """Apply a new baseline or new acceptances. They need no new search, so a verdict that was fresh stays so."""
    from workbench.gate.gaps import is_lasting

    verification = shell.service(Verification)
    report = None if verification.stale else verification.report
    shell.document.apply(title, project)

    async def renew() -> None:
        await verification.current_report()
        if panel:
            shell.show_dock(panel)

    if report and all(map(is_lasting, report.unverified)):
        shell.run(renew())


class AcceptDialog(QDialog):
    def __init__(self, parent: QWidget, findings: list[Finding]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Accept Finding" if len(findings) == 1 else f"Accept {len(findings):,} Findings")
        self.setMinimumWidth(520)
        self.reason = named(QLineEdit(placeholderText="Why this may be deployed, or a ticket"), "Reason")
        self.until = named(QDateEdit(QDate.currentDate().addDays(_USUAL_DAYS)), "Expires")
        self.until.setCalendarPopup(True)
        self.until.setMinimumDate(QDate.currentDate())
        self.until.setDisplayFormat("yyyy-MM-dd")
        what = Paragraph(longest=600)
        buttons = dialogs.ClosingButtons(self, "Accept")
        set_reason(buttons.main, _NO_REASON)
        self.reason.textChanged.connect(lambda text: set_reason(buttons.main, "" if text.strip() else _NO_REASON))
        terms = (
            "It stays visible and is named in every receipt. It blocks again after this day, or when its rules change."
        )
        form = QFormLayout(self)
        form.setSpacing(theme.PAD)
        form.addRow(what)
        form.addRow("Reason", self.reason)
        form.addRow("Last day", self.until)
        form.addRow(PlainLabel(terms, "muted", wrap=True))
        form.addRow(buttons)
        what.say("\n".join(each.message for each in findings[:4]) + "\n…" * (len(findings) > 4))
        self.resize(self.minimumWidth(), form.totalHeightForWidth(self.minimumWidth()))
        self.reason.setFocus()


class Accepting:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._verification = shell.service(Verification)
        self._selection = self._verification.selection
        self._indexed: DisplayedReport | None = None  # Whose cascades are kept, since every selection asks for them.
        self._open_cascades: list[Finding] = []
        add = shell.actions.add
        self._accept = add(
            "gate.accept", "Accept Finding…", self.accept, menu="Verify", group=20, icon="check-decagram"
        )
        self._accept_alike = add(
            "gate.accept_alike", "Accept All of This Kind…", self.accept_alike, menu="Verify", group=20
        )
        self._selection.offer(self._accept_alike, ())
        self._intend = add(
            "gate.intend", "Mark Cascade as Intended", self.intend, menu="Verify", group=20, icon="thumb-up-outline"
        )
        self._revoke = add(
            "gate.revoke", "Revoke Acceptance", self.revoke, menu="Verify", group=20, icon="undo-variant"
        )
        for action, short in ((self._accept, "Accept…"), (self._intend, "Intended"), (self._revoke, "Revoke")):
            action.setIconText(short)
            self._selection.offer(action, CASCADES if action is self._intend else KINDS)
        for signal in (self._selection.changed, self._verification.changed, shell.document.selection_changed):
            signal.connect(self._refresh)
        self._refresh()

    async def accept(self) -> None:
        await self._ask(self._open_findings())

    async def accept_alike(self) -> None:
        """Accepts all findings of the selected kinds. Possible findings and certain ones are two kinds here."""
        kinds = {(each.kind, each.certain) for each in self._open_findings()}
        shown = self._verification.shown
        findings = shown.report.findings if shown else ()
        await self._ask([each for each in findings if (each.kind, each.certain) in kinds and not each.accepted])

    async def _ask(self, findings: list[Finding]) -> None:
        project = self._shell.document.project
        dialog = AcceptDialog(self._shell.window, findings)
        if not await dialogs.finished(dialog):
            return
        if not project.means_the_same_as(self._shell.document.project):
            self._shell.notify("The project has changed in the meantime, so nothing was accepted.", "warning")
            return
        self._shell.show_dock("findings", focus=True)  # The button that had the focus is about to go.
        day = dialog.until.date()
        title = f"Accept {counted(len(findings), 'finding')}"
        await self._store(title, findings, dialog.reason.text(), date(day.year(), day.month(), day.day()))

    async def intend(self) -> None:
        from workbench.gate.acceptances import INTENDED

        await self._store("Mark cascade as intended", self._cascades(), INTENDED, None)

    async def revoke(self) -> None:
        from workbench.gate.acceptances import revoke

        await self._change("Revoke acceptance", partial(revoke, findings=self._accepted_findings()))

    async def _store(self, title: str, findings: list[Finding], reason: str, until: date | None) -> None:
        from workbench.gate.acceptances import accept

        try:
            await self._change(title, partial(accept, subjects=findings, reason=reason, expires=until))
        except ProblemsError as error:
            self._shell.notify(f"Nothing was accepted: {error}.", "error")

    async def _change(self, title: str, change: Callable[[Project], Project]) -> None:
        """Changes the acceptances. The planner works that out, since identifying a finding expands the project."""
        document = self._shell.document
        changed = await self._shell.verifier.compute(change, project := document.project)
        if project.means_the_same_as(document.project):
            change_expectations(self._shell, title, replace(changed, layout=document.project.layout))
        else:
            self._shell.notify(
                "The project has changed in the meantime, so its acceptances were left alone.", "warning"
            )

    def _open_findings(self) -> list[Finding]:
        return [finding for finding in self._selection.findings if not finding.accepted]

    def _accepted_findings(self) -> list[Finding]:
        return [finding for finding in self._selection.findings if finding.accepted]

    def _cascades(self) -> list[Finding]:
        """The cascades that are selected in the list or, failing that, lie between the rules selected on the canvas."""
        verification = self._verification
        rules = {ref.id for ref in self._shell.document.selection if ref.kind == "rule"}
        listed = [each for each in self._open_findings() if each.kind in CASCADES]
        if listed and rules <= {rule for each in listed for rule in each.rules}:
            return listed
        if not rules or verification.shown is None or verification.shown_is_stale:
            return []
        if self._indexed is not verification.shown:
            self._indexed = verification.shown
            self._open_cascades = [f for f in self._indexed.report.findings if f.kind in CASCADES and not f.accepted]
        cascades = [each for each in self._open_cascades if not rules.isdisjoint(each.rules)]
        if between := [each for each in cascades if rules.issuperset(each.rules)]:
            return between
        # One rule is enough to name a cascade if it takes part in no other.
        touching = [each for each in cascades if rules <= set(each.rules)]
        return touching if len(touching) == 1 and not touching[0].folded else []

    def _refresh(self) -> None:
        for action in (self._accept, self._accept_alike):
            action.set_reason("" if self._open_findings() else "Select a finding that is not accepted yet.")
        self._revoke.set_reason("" if self._accepted_findings() else "Select an accepted finding.")
        self._intend.set_reason("" if self._cascades() else "Select a cascade, or its two rules on the canvas.")
