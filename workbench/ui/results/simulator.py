"""Continues a run by hand. Every step comes from the Maude semantics that Verify uses."""

from fractions import Fraction

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from workbench.model.expressions import Value, Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Move, Option, Scenario, Simulation
from workbench.ui.results.latest import Latest
from workbench.ui.results.playback import Playback
from workbench.ui.shell import Shell
from workbench.workers.jobs import WorkerError

_SCRUBBING_PAUSE_S = 0.05


class Simulator(QObject):
    """While it is `watched`, `ahead` tells what can follow the selected step."""

    changed = Signal()

    def __init__(self, shell: Shell, playback: Playback) -> None:
        super().__init__(shell)
        self._shell, self._playback = shell, playback
        self.ahead: Simulation | None = None
        self.failure = ""
        self._watched = False
        self._arriving: Simulation | None = None
        self._look: Latest[Simulation] = Latest(shell, self._see, self._fail, pause=_SCRUBBING_PAUSE_S)
        self._take: Latest[tuple[Project, Simulation, int | None]] = Latest(shell, self._arrive, self._fail)
        playback.moved.connect(self._look_ahead)
        shell.document.changed.connect(self._edited)
        shell.document.loaded.connect(self._take.cancel)

    @property
    def options(self) -> tuple[Option, ...]:
        return self.ahead.options if self.ahead else ()

    @property
    def busy(self) -> bool:
        return self._look.waiting or self._take.waiting

    def set_watched(self, watched: bool) -> None:
        if watched != self._watched:
            self._watched = watched
            self._look_ahead()

    def restart(self) -> None:
        self._play(Scenario())

    def replay(self) -> None:
        """Run the open path again in the project as it is now."""
        self._play(self._playback.trace.scenario, self._playback.index)

    def take(self, move: Move) -> None:
        """Make a move after the selected step, in place of whatever followed it."""
        scenario = self._playback.scenario_so_far()
        self._play(replace(scenario, moves=(*scenario.moves, move)))

    def fire_element(self, element: Ref) -> None:
        if option := next((option for option in self.options if element in option.move.fired), None):
            self.take(option.move)

    def wait(self, seconds: Fraction) -> None:
        self.take(Move("delay", delay=seconds))

    def assign(self, var: Var, value: Value) -> None:
        """An input changes now. Anything else gets this value from the start, and the moves so far are replayed."""
        if self.ahead and var in self.ahead.inputs:
            self.take(Move("input", values=((var, value),)))
        else:
            scenario = self._playback.scenario_so_far()
            self._play(replace(scenario, start=tuple((dict(scenario.start) | {var: value}).items())))

    def _play(self, scenario: Scenario, index: int | None = None) -> None:
        project = self._shell.document.project

        async def played() -> tuple[Project, Simulation, int | None]:
            return project, await self._shell.verifier.simulate(project, scenario), index

        self.failure = ""
        self._take.ask(played)
        self.changed.emit()

    def _arrive(self, answer: tuple[Project, Simulation, int | None]) -> None:
        project, simulation, index = answer
        last = len(simulation.trace.steps) - 1
        self._arriving = simulation if index in (None, last) else None
        self._playback.branch(simulation.trace, project, last if index is None else index)
        self._arriving = None
        self._edited()

    def _look_ahead(self) -> None:
        playback = self._playback
        self.ahead, self.failure = None if playback.stale else self._arriving, ""
        project = playback.run.project if playback.run else None
        if project and self._watched and not playback.stale and self.ahead is None:
            self._look.ask(lambda: self._shell.verifier.simulate(project, playback.scenario_so_far()))
        else:
            self._look.drop()
        self.changed.emit()

    def _see(self, simulation: Simulation) -> None:
        self.ahead = simulation
        self.changed.emit()

    def _fail(self, error: WorkerError) -> None:
        self.failure = error.message
        self.changed.emit()

    def _edited(self) -> None:
        run = self._playback.run
        if run and run.simulated and self._playback.stale and self._watched:
            self.replay()
