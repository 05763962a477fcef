"""Every path from the selected step, up to a depth."""

from PySide6.QtWidgets import QSpinBox, QWidget

from workbench.checks.verifier import MAX_PATHS
from workbench.language.plurals import counted
from workbench.model.project import Project
from workbench.model.traces import Trace
from workbench.ui import theme
from workbench.ui.latest_request import LatestRequest
from workbench.ui.results.playback import Playback
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, row
from workbench.ui.widgets.containers import fill
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import ElidedLabel, named, tooltip

_HINT = "List every way on from the selected step, up to a depth. Then choose one to step through it."


class PathsView(QWidget):
    def __init__(self, shell: Shell, playback: Playback) -> None:
        super().__init__()
        self._shell, self._playback = shell, playback
        self._traces: list[Trace] = []
        self._project = Project()
        self._origin = 0
        self._listing: LatestRequest[list[Trace]] = LatestRequest(
            shell, self._show, lambda error: self._say(error.message)
        )
        self.table = Table("Paths", self._cell)
        self.table.set_hint(_HINT)
        self._depth = named(QSpinBox(minimum=1, maximum=50, value=3, prefix="Depth "), "Depth")
        self.status = ElidedLabel(role="muted")
        controls = row(self._depth, button("List paths", self._ask), self.status, None, margin=4, spacing=6)
        fill(self, self.table, controls, stretch=self.table)
        self.table.row_changed.connect(self._open)
        playback.changed.connect(self._forget_if_outdated)

    def _ask(self) -> None:
        project, scenario, depth = self._shell.document.project, self._playback.scenario_so_far(), self._depth.value()
        self._show([])
        self._project, self._origin = project, self._playback.index
        self._say("Asking Maude…")
        self._listing.ask(lambda: self._shell.verifier.paths(project, scenario, depth))

    def _show(self, traces: list[Trace]) -> None:
        self._traces = traces
        self.table.set_row_count(len(traces))
        amount = f"The first {MAX_PATHS} paths" if len(traces) >= MAX_PATHS else counted(len(traces), "path")
        self._say(f"{amount} from step {self._origin}.")

    def _say(self, text: str) -> None:
        self.status.setText(text)
        self.status.setToolTip(tooltip(text))

    def _open(self, row: int) -> None:
        trace = self._traces[row]
        self._playback.branch(trace, self._project, len(trace.steps) - 1)

    def _forget_if_outdated(self) -> None:
        run = self._playback.run
        if run is None or not self._project.means_the_same_as(self._shell.document.project):
            self._listing.drop()
            self._show([])
            self._say("")

    def _cell(self, row: int, column: int) -> Cell:
        """A path as text, without what it shares with the one above it, so that the list reads as a tree."""
        steps = self._traces[row].steps[self._origin + 1 :]
        above = self._traces[row - 1].steps[self._origin + 1 :] if row else ()
        shared = next((n for n, (a, b) in enumerate(zip(steps, above, strict=False)) if a.move != b.move), 0)
        text = " › ".join(step.text for step in steps[shared:]) or "Nothing can happen."
        icon = theme.icon("subdirectory-arrow-right") if shared else None
        return Cell(text, icon, indent=min(max(shared - 1, 0), 10) * theme.ICON)
