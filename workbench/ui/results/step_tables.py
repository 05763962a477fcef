"""The steps of a path, and the state at the selected one."""

from fractions import Fraction
from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QResizeEvent
from PySide6.QtWidgets import QSplitter

from workbench.ir.lower.templates import as_drawn
from workbench.language.home_wording import HomeWording
from workbench.language.narration import show_elapsed, show_held
from workbench.language.printing import as_written, show, show_label, show_steps, show_triggers, show_variable
from workbench.model import edits
from workbench.model.expressions import TRUE, Var
from workbench.model.home import Home
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Move, TraceStep
from workbench.ui import theme
from workbench.ui.results.playback import Playback
from workbench.ui.widgets.buttons import column
from workbench.ui.widgets.containers import scrolling
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import Paragraph

_MOVE_ICONS = {"input": "import", "delay": "timer-sand", "fire": "arrow-right-thin"}
_ROOMY = 170
_CHANGED = "warning_soft"


def move_icon(move: Move) -> QIcon:
    return theme.kind_icon(move.fired[0].kind) if move.fired else theme.icon(_MOVE_ICONS[move.kind])


def step_elements(step: TraceStep) -> tuple[Ref, ...]:
    """What fired or, if nothing did, the active states."""
    return (step.move.fired if step.move else ()) or step.states


class StepsTable(Table):
    def __init__(self, playback: Playback) -> None:
        super().__init__("Steps", self._cell, ("#", "Time", "What happens"))
        self._playback = playback
        self.row_changed.connect(playback.go_to)
        playback.changed.connect(self._show_run)
        playback.moved.connect(lambda: self.show_row(playback.index))
        self._show_run()

    def cuts_off(self, text: str) -> bool:
        is_wrapped = self.rowHeight(self._playback.index) > self.verticalHeader().defaultSectionSize()
        room = self.columnWidth(2) - 2 * theme.ICON - theme.TIGHT
        return not is_wrapped and self.fontMetrics().horizontalAdvance(text[:400]) > room

    def _show_run(self) -> None:
        playback = self._playback
        steps, project = playback.trace.steps, playback.run and playback.run.project
        self.wording = HomeWording(project.home if project else Home())
        self.set_row_count(len(steps))
        self.fit_column(0, [str(playback.last)], 0 if playback.trace.cycle_start is None else 18)
        self.fit_column(1, [_time(step.time) for step in steps[:25] + steps[-25:]], most=110)
        self.setColumnHidden(1, playback.symbolic or not playback.history.timed)
        self.wrap_column(2)
        self.show_row(playback.index)

    def _cell(self, row: int, column: int) -> Cell:
        trace = self._playback.trace
        step = trace.steps[row]
        if column == 0:
            repeats = trace.cycle_start is not None and (row > trace.cycle_start or row == len(trace.steps) - 1)
            return Cell(str(row), theme.icon("sync", "warning") if repeats else None, "muted")
        if column == 1:
            return Cell(_time(step.time), tint="muted")
        if step.move is None:
            return Cell(step.text, theme.icon("ray-start-arrow"), wraps=True)
        any_delay = self._playback.symbolic and step.move.kind == "delay"
        return Cell("Time passes" if any_delay else self.wording.sentence(step.text), move_icon(step.move), wraps=True)


class StateView(QSplitter):
    """The active states and the variables; beneath them what fired as it is written, or the constraints."""

    def __init__(self, playback: Playback, steps: StepsTable) -> None:
        super().__init__(Qt.Orientation.Vertical, handleWidth=1)
        self._playback = playback
        self._steps = steps
        self._machines: list[str] = []
        self._variables: list[Var] = []
        self.table = Table("State", self._cell, ("Name", "Value"))
        self.source = Paragraph(longest=4000)
        self.source.setFont(theme.mono_font())
        self.source.setAccessibleName("Details of the step")
        self.addWidget(self.table)
        self._details = scrolling(column(self.source, None, margin=6, spacing=0))
        self.addWidget(self._details)
        self.setStretchFactor(0, 1)
        self._dragged = False
        self.splitterMoved.connect(self._keep_sizes)
        self.table.row_changed.connect(self._show_details)
        playback.changed.connect(self._show_run)
        playback.moved.connect(self._show_step)
        self._show_run()

    def _show_run(self) -> None:
        playback = self._playback
        project = playback.run.project if playback.run else None
        declared = project.variables if project and playback.symbolic else ()
        constrained = {each.var for each in declared if each.type in ("clock", "parameter")}
        if project and playback.symbolic:
            constrained.update(var for var in playback.history.variables if var.scope == "hidden")  # Timers.
        self._machines = list(playback.history.machines)
        self._variables = [var for var in playback.history.variables if var not in constrained]
        self.table.set_row_count(len(self._machines) + len(self._variables))
        self.table.fit_column(
            0, self._machines + list(map(show_variable, self._variables)), theme.ICON + theme.GAP, 180
        )
        self._share_height()
        self._show_step()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_height()

    def _share_height(self) -> None:
        """Gives the details whatever height the table leaves, until the user says otherwise."""
        if not self._dragged:
            needed = self.table.horizontalHeader().sizeHint().height() + self.table.verticalHeader().length() + 2
            run = self._playback.run
            # In a low pane, the card beside the path has to do for how the step is written.
            is_needed = self.height() > _ROOMY or run is None or run.project is None
            above = min(needed, self.height() - (84 if self._playback.symbolic else 46 * is_needed))
            self._details.setVisible(is_needed or self._playback.symbolic)
            self.setSizes([above, self.height() - above])

    def _keep_sizes(self) -> None:
        self._dragged = True

    def _show_step(self) -> None:
        self._show_details()
        self.table.viewport().update()
        history, index = self._playback.history, self._playback.index
        tracks = (history.variables[var] for var in self._variables)
        changed = next((row for row, track in enumerate(tracks, len(self._machines)) if track.changes_at(index)), 0)
        self.table.scrollTo(self.table.model().index(changed, 0))

    def _show_details(self) -> None:
        playback = self._playback
        if playback.run is None:
            return
        step, project = playback.step, playback.run.project
        if playback.symbolic:
            lines = [",  ".join(map(_unbroken, step.constraints)) or "No constraint"]
        elif project is None:
            row = max(self.table.current_row, 0)
            lines = [self._cell(row, 1).text] if self.table.row_count else []
        else:
            lines = [_source(project, element) for element in step_elements(step)]
            if self._steps.cuts_off(step.text):
                lines.insert(0, step.text)
        self.source.say("\n".join(filter(None, lines)))

    def _cell(self, row: int, column: int) -> Cell:
        history, index = self._playback.history, self._playback.index
        if row < len(self._machines):
            name, icon = self._machines[row], theme.kind_icon("machine")
            states = history.machines[name]
            changed, now, before = states.changes_at(index), states.at(index), states.at(max(index - 1, 0))
        else:
            var = self._variables[row - len(self._machines)]
            name, icon, values = self._steps.wording.sentence(show_variable(var)), None, history.variables[var]
            changed = values.changes_at(index)
            now, before = show_held(var, values.at(index)), show_held(var, values.at(max(index - 1, 0)))
        background = _CHANGED if changed else ""
        if column == 0:
            return Cell(name, icon, background=background, is_name=True)
        return Cell(now, background=background, bold=changed, aside=f"was {before}" if changed else "", text_first=True)


def _unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0") if len(text) < 32 else text


@lru_cache(maxsize=4096)
def _time(seconds: Fraction) -> str:
    return show_elapsed(seconds)


def _source(project: Project, element: Ref) -> str:
    element = as_drawn(element, project)
    if not edits.exists(project, element):
        return ""
    if element.kind == "rule":
        rule = edits.rule_of(project, element.id)
        parts = (("on", show_triggers(rule.on)), ("when", show(rule.when)), ("then", show_steps(rule.then)))
        return " ".join(f"{word} {text}" for word, text in parts if text not in ("", "true"))
    if element.kind == "transition":
        transition = edits.transition_of(project, element)
        return show_label(transition) or transition.label
    if element.kind == "state" and (invariant := edits.state_of(project, element).invariant) != TRUE:
        return f"in {element.id} while {as_written(invariant)}"
    return ""
