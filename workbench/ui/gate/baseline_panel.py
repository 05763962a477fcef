"""The findings that are new, resolved or known since the baseline, and the project's acceptances."""

from msgspec.structs import replace
from PySide6.QtWidgets import QStackedWidget, QWidget

from workbench.gate.acceptances import acceptance_states
from workbench.gate.baselines import since_baseline
from workbench.model.expectations import Acceptance
from workbench.model.findings import KINDS
from workbench.model.refs import Ref
from workbench.ui.gate.accepting import change_expectations
from workbench.ui.gate.rows import GateRow, RowList, difference_rows
from workbench.ui.latest_request import LatestRequest
from workbench.ui.shell import Shell
from workbench.ui.verification.entries import DisplayedReport
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.buttons import button, set_reason
from workbench.ui.widgets.containers import bar, fill
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import ElidedLabel
from workbench.workers.threads import in_thread

_STANDINGS = {
    "in force": ("info", "Accepted"),
    "expired": ("warning", "Expired"),
    "not in use": ("muted", "Not in use"),
}


class BaselinePanel(QStackedWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._in_front = False
        self._shell, self._verification = shell, shell.service(Verification)
        self._listing: LatestRequest[tuple[str, list[GateRow]]] = LatestRequest(shell, self._show, lambda error: None)
        take = shell.actions["gate.baseline"].trigger
        hint = "A baseline tells the findings that you know about from new ones. It never changes the verdict."
        self.addWidget(Placeholder("flag-outline", "No baseline", hint, button("Take Baseline", take, "primary")))
        self.summary = ElidedLabel(role="muted")
        self.list = RowList("Changes since the baseline", ("Standing", "Kind", "Finding"), shell.document)
        self.list.set_hint("Findings that are new, resolved or known since the baseline are listed here.")
        self._revoke = button("Revoke Acceptance", self._drop_acceptance, "flat", "undo-variant")
        self._clear = button("Remove Baseline", self._drop_baseline, "flat", "flag-remove-outline")
        tools = bar(
            button("Take Baseline", take, "flat", "flag-outline"),
            self._clear,
            self._revoke,
            self.summary,
            stretch=self.summary,
        )
        content = QWidget()
        fill(content, tools, self.list, stretch=self.list)
        self.addWidget(content)
        self.setFocusProxy(self.list)
        self.list.row_changed.connect(lambda: self._offer_to_revoke())
        self._verification.changed.connect(self._refresh)

    def set_in_front(self, in_front: bool) -> None:
        self._in_front = in_front
        self._refresh()

    def _refresh(self) -> None:
        project, shown = self._shell.document.project, self._verification.shown
        if not self._in_front:
            return
        self.setCurrentIndex(int(project.baseline is not None or bool(project.accepted)))
        set_reason(self._clear, "There is no baseline." if project.baseline is None else "")
        if shown is None or self._verification.shown_is_stale:
            self._listing.drop()
            self._show(("Verify to compare the project as it is now.", []))
        else:
            self._listing.ask(lambda: _listed(self._shell, shown))

    def _show(self, listing: tuple[str, list[GateRow]]) -> None:
        self.summary.setText(listing[0])
        self.list.set_rows(listing[1])
        self._offer_to_revoke()

    def _offer_to_revoke(self) -> None:
        chosen = self.list.current
        set_reason(self._revoke, "" if chosen and chosen.item else "Select an acceptance in the list.")

    def _drop_baseline(self) -> None:
        document = self._shell.document
        change_expectations(self._shell, "Remove baseline", replace(document.project, baseline=None), "baseline")

    def _drop_acceptance(self) -> None:
        document, chosen = self._shell.document, self.list.current
        if chosen:
            kept = tuple(each for each in document.project.accepted if each != chosen.item)
            change_expectations(self._shell, "Revoke acceptance", replace(document.project, accepted=kept), "baseline")


async def _listed(shell: Shell, outcome: DisplayedReport) -> tuple[str, list[GateRow]]:
    project, report = outcome.project, outcome.report
    states = await shell.verifier.compute(acceptance_states, project, report)
    # The check while editing runs no searches, so a finding that it lacks may well still be there.
    unsure = not outcome.is_verdict
    acceptances = [
        _acceptance_row(each, "in force" if unsure and state == "not in use" else state)
        for each, state in states.items()
    ]
    if project.baseline is None:
        return "There is no baseline.", acceptances
    change = await shell.verifier.compute(since_baseline, project, report)
    if unsure:
        change = replace(change, resolved=())
        summary = f"{len(change.new):,} new and {len(change.known):,} known so far. Verify to see what is resolved."
    else:
        summary = f"{len(change.new):,} new, {len(change.resolved):,} resolved, {len(change.known):,} known"
    return summary, await in_thread(difference_rows, change) + acceptances


def _acceptance_row(acceptance: Acceptance, state: str) -> GateRow:
    known = acceptance.finding
    until = f", until {acceptance.expires}" if acceptance.expires else ""
    refs = tuple(Ref("rule", rule) for rule in known.rules[:50]) if state == "in force" else ()
    text = f"{acceptance.reason}{until}: {known.message}"
    return GateRow(*_STANDINGS[state], KINDS[known.kind].title, text, refs, acceptance)
