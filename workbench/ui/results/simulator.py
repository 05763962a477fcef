"""Continues a run by hand. Every step comes from the Maude semantics that Verify uses."""

from collections.abc import Awaitable, Callable
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from workbench.model.expressions import Value, Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Move, NextMove, Scenario, Simulation
from workbench.ui.latest_request import LatestRequest
from workbench.ui.results.playback import Playback
from workbench.ui.shell import Shell
from workbench.workers.jobs import WorkerError

_SCRUBBING_PAUSE_S = 0.05


class _Played(Struct, frozen=True):
    project: Project
    simulation: Simulation
    index: int  # The step to select.
    refusal: str = ""  # Why it stops before the end of its scenario.


class Simulator(QObject):
    """Extends the open path one step at a time.

    While it is `watched`, `ahead` tells what can follow the selected step.
    """

    changed = Signal()

    def __init__(self, shell: Shell, playback: Playback) -> None:
        super().__init__(shell)
        self._shell, self._playback = shell, playback
        self.ahead: Simulation | None = None
        self.failure = ""
        self._watched = False
        self._arriving: _Played | None = None
        self._look: LatestRequest[Simulation] = LatestRequest(shell, self._see, self._fail, pause=_SCRUBBING_PAUSE_S)
        self._take: LatestRequest[_Played] = LatestRequest(shell, self._arrive, self._fail)
        playback.moved.connect(self._look_ahead)
        shell.document.changed.connect(self._edited)
        shell.document.fire_requested.connect(self.fire_element)
        shell.document.loaded.connect(self._take.cancel)

    @property
    def options(self) -> tuple[NextMove, ...]:
        return self.ahead.options if self.ahead else ()

    @property
    def busy(self) -> bool:
        return self._look.waiting or self._take.waiting

    def set_watched(self, watched: bool) -> None:
        if watched != self._watched:
            self._watched = watched
            self._look_ahead()
            self._edited()

    def restart(self) -> None:
        project = self._shell.document.project

        async def from_the_start() -> _Played:
            from workbench.checks.simulation_start import starting_states

            start = (
                await self._shell.verifier.compute(starting_states, project, self._shell.document.states)
                if project.is_home
                else ()
            )
            return await self._played(project, Scenario(start), None)

        self._ask(from_the_start)

    def replay(self) -> None:
        """Run the open path again in the project as it is now, as far as it still goes."""
        project, scenario = self._shell.document.project, self._playback.trace.scenario
        self._ask(lambda: self._longest_part(project, scenario, self._playback.index))

    def take(self, move: Move) -> None:
        """Make a move after the selected step, in place of whatever followed it."""
        scenario = self._playback.scenario_so_far()
        self._play(replace(scenario, moves=(*scenario.moves, move)))

    def fire_element(self, element: Ref) -> None:
        shown = self._playback.as_shown
        if option := next((option for option in self.options if element in shown(option.move.fired)), None):
            self.take(option.move)

    def wait(self, seconds: Fraction) -> None:
        self.take(Move("delay", delay=seconds))

    def assign(self, var: Var, value: Value) -> None:
        """Gives a variable a value.

        An input changes now. Anything else gets this value from the start, and the moves so far are replayed.
        """
        if self.ahead and var in self.ahead.inputs:
            self.take(Move("input", values=((var, value),)))
        else:
            scenario = self._playback.scenario_so_far()
            self._play(replace(scenario, start=tuple((dict(scenario.start) | {var: value}).items())))

    def _play(self, scenario: Scenario, index: int | None = None) -> None:
        project = self._shell.document.project
        self._ask(lambda: self._played(project, scenario, index))

    async def _played(self, project: Project, scenario: Scenario, index: int | None) -> _Played:
        simulation = await self._shell.verifier.simulate(project, scenario)
        return _Played(project, simulation, len(simulation.trace.steps) - 1 if index is None else index)

    async def _longest_part(self, project: Project, scenario: Scenario, index: int) -> _Played:
        try:
            return await self._played(project, scenario, index)
        except WorkerError as error:
            if error.reason != "bad_input":
                raise
            refusal = error.message
        best = await self._played(project, replace(scenario, moves=()), None)
        possible, impossible = 0, len(scenario.moves)
        while possible + 1 < impossible:
            length = (possible + impossible) // 2
            try:
                best = await self._played(project, replace(scenario, moves=scenario.moves[:length]), None)
                possible = length
            except WorkerError:
                impossible = length
        return replace(best, refusal=f"The path now ends early. {refusal}")

    def _ask(self, question: Callable[[], Awaitable[_Played]]) -> None:
        self.failure = ""
        self._take.ask(question)
        self.changed.emit()

    def _arrive(self, played: _Played) -> None:
        trace = played.simulation.trace
        self._arriving = played if played.index == len(trace.steps) - 1 else None
        self._playback.branch(trace, played.project, played.index)
        self._arriving = None
        self._edited()

    def _look_ahead(self) -> None:
        playback = self._playback
        arrived = None if playback.stale else self._arriving
        self.ahead, self.failure = (arrived.simulation, arrived.refusal) if arrived else (None, "")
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
            # All or nothing, so that a passing edit cannot cut the user's run short.
            self._play(run.trace.scenario, self._playback.index)
