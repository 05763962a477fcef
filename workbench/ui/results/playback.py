"""The open paths and the selected step, which every view of a path follows."""

from collections.abc import Iterable

from msgspec import Struct
from PySide6.QtCore import QObject, QTimer, Signal

from workbench.ir.lower.templates import as_drawn
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Scenario, SearchNode, Trace, TraceStep
from workbench.ui.document import Document
from workbench.ui.results.trace_index import TraceIndex

SIMULATION = "Simulation"
_STEP_MS = 700
_NOTHING = TraceIndex(Trace(Scenario(), ()))


class OpenPath(Struct, frozen=True):
    title: str
    trace: Trace
    project: Project | None  # None for a path of the console's, which is about no project.
    graph: tuple[SearchNode, ...] = ()
    simulated: bool = False


class Playback(QObject):
    changed = Signal()  # Another run, or another way to show it. `moved` follows.
    moved = Signal()
    playing_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.runs: list[OpenPath] = []
        self.position = 0
        self.history = _NOTHING
        self.index = 0
        self.stale = False  # The project has changed since the run was found.
        self._wants_symbolic = False
        self.has_constraints = False
        self.followed = ""  # The instance that its template shows. Otherwise each shows the one that moved last.
        self._clock = QTimer(self, interval=_STEP_MS)
        self._clock.timeout.connect(self._tick)
        document.loaded.connect(self._close_project_runs)
        document.changed.connect(self._edited)

    @property
    def run(self) -> OpenPath | None:
        return self.runs[self.position] if self.runs else None

    @property
    def trace(self) -> Trace:
        return self.history.trace

    @property
    def step(self) -> TraceStep:
        return self.trace.steps[self.index]

    @property
    def last(self) -> int:
        return len(self.trace.steps) - 1

    @property
    def symbolic(self) -> bool:
        return self._wants_symbolic and self.has_constraints

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def open(self, runs: list[OpenPath], position: int = 0, index: int = 0) -> None:
        self.runs, self.position = runs, position
        self.history = TraceIndex(runs[position].trace, runs[position].project) if runs else _NOTHING
        self.index = max(0, min(index, self.last))
        self.has_constraints = any(step.constraints for step in self.trace.steps)
        self.stale = self._is_stale()
        self.set_playing(False)
        self._announce()

    def switch_to(self, position: int) -> None:
        self.open(self.runs, position % len(self.runs))

    def branch(self, trace: Trace, project: Project, index: int) -> None:
        """Show a simulated run. It takes the place of the previous one; the paths that were found stay."""
        found = [run for run in self.runs if not run.simulated and run.project is not None]
        self.open([*found, OpenPath(SIMULATION, trace, project, simulated=True)], len(found), index)

    def go_to(self, index: int) -> None:
        index = max(0, min(index, self.last))
        if index != self.index:
            self.index = index
            self.moved.emit()

    def following(self) -> int | None:
        """The step after the selected one. The last state of an endless run is the first of its cycle."""
        if self.index < self.last:
            return self.index + 1
        start = self.trace.cycle_start
        return start + 1 if start is not None and start + 1 < self.last else None

    def advance(self) -> None:
        if (index := self.following()) is not None:
            self.go_to(index)

    def set_symbolic(self, symbolic: bool) -> None:
        self._wants_symbolic = symbolic
        self._announce()

    @property
    def templates(self) -> dict[str, str]:
        """The template of each machine in the run that goes by another name."""
        project = self.run.project if self.run else None
        machines = (Ref("machine", each) for each in self.history.machines)
        return {each.id: drawn.id for each in machines if project and (drawn := as_drawn(each, project)) != each}

    def follow(self, instance: str) -> None:
        self.followed = instance
        self.moved.emit()

    def as_shown(self, refs: Iterable[Ref]) -> frozenset[Ref]:
        """The elements as they are drawn. Of the instances of one template, only one can be shown at a time."""
        templates, project = self.templates, self.run.project if self.run else None
        moves = (step.move for step in self.trace.steps[: self.index + 1] if step.move and templates)
        rising = [*reversed(templates), *(ref.owner for move in moves for ref in reversed(move.fired)), self.followed]
        shown = {templates[each]: each for each in rising if each in templates}
        kept = (ref for ref in refs if ref.owner not in templates or shown[templates[ref.owner]] == ref.owner)
        return frozenset(as_drawn(ref, project) if project else ref for ref in kept)

    def set_playing(self, playing: bool) -> None:
        if not playing:
            self._clock.stop()
        else:
            if self.following() is None:
                self.go_to(0)
            self._clock.start()
        self.playing_changed.emit()

    def set_speed(self, factor: float) -> None:
        self._clock.setInterval(round(_STEP_MS / factor))

    def scenario_so_far(self) -> Scenario:
        moves = (step.move for step in self.trace.steps[: self.index + 1])
        return Scenario(self.trace.scenario.start, tuple(filter(None, moves)))

    def _tick(self) -> None:
        self.advance()
        if self.following() is None:
            self.set_playing(False)

    def _is_stale(self) -> bool:
        project = self.run.project if self.run else None
        return project is not None and not project.means_the_same_as(self._document.project)

    def _edited(self) -> None:
        if self.stale != self._is_stale():
            self.stale = not self.stale
            self._announce()

    def _close_project_runs(self) -> None:
        if self.run and self.run.project is not None:
            self.open([])

    def _announce(self) -> None:
        self.changed.emit()
        self.moved.emit()
