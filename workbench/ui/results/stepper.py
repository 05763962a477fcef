"""The Path panel's commands, and the spotlight that the selected step puts on the canvas."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget

from workbench.model.project import Project
from workbench.model.traces import SearchNode, Trace
from workbench.ui import theme
from workbench.ui.actions import WindowAction
from workbench.ui.dock_space import DockSpace
from workbench.ui.document import Spotlight
from workbench.ui.results.playback import OpenPath, Playback
from workbench.ui.results.simulator import Simulator
from workbench.ui.results.trace_exchange import TraceExchange
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button
from workbench.ui.widgets.placeholder import Placeholder

if TYPE_CHECKING:
    from workbench.ui.results.path_view import PathView

DOCK = "path"
_NO_PATH = "No path is open. Step through a finding, or start a simulation."
_FOREIGN = "This path comes from the console, and is no run of the project."


class Stepper(QStackedWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.playback = Playback(shell.document)
        self.simulator = Simulator(shell, self.playback)
        self._exchange = TraceExchange(shell, self.playback)
        self.view: PathView | None = None
        self._in_front = False
        self._commands: dict[str, WindowAction] = {}
        self._add_commands()
        self._placeholder = Placeholder(
            "map-marker-path",
            "No path is open",
            "Step through a finding's example or a property's result, or run the project by hand.",
            button("Start simulation", self._commands["restart"].trigger, icon="gesture-tap"),
            button("Load trace…", self._commands["load"].trigger, icon="folder-open-outline"),
        )
        self.addWidget(self._placeholder)
        self.playback.changed.connect(self._show_run)
        self.playback.moved.connect(self._enable)
        self.playback.playing_changed.connect(self._enable)
        self.simulator.changed.connect(self._light)  # It follows every move.
        self.simulator.changed.connect(self._tell_failure)
        self._enable()

    def open(
        self, title: str, traces: Sequence[Trace], graph: Sequence[SearchNode] = (), *, project: Project | None = None
    ) -> None:
        """Show paths, one for each solution. `graph` is about the first. Without a project they are only displayed."""
        runs = [
            OpenPath(f"{n + 1} of {len(traces)}: {title}" if len(traces) > 1 else title, trace, project)
            for n, trace in enumerate(trace for trace in traces if trace.steps)
        ]
        if runs:
            runs[0] = OpenPath(runs[0].title, runs[0].trace, project, tuple(graph))
        self.playback.open(runs)
        self._come_forward()
        if self.view:
            self.view.show_found()
        moves = (step.move for run in runs[:1] for step in run.trace.steps if step.move and project)
        if rules := tuple(dict.fromkeys(ref for move in moves for ref in move.fired if ref.kind == "rule")):
            self._shell.document.focus_requested.emit(rules)

    def prepare(self) -> None:
        """Build the view of a path, which the start-up can do without."""
        if self.view is None:
            from workbench.ui.results.path_view import PathView

            self.view = PathView(self._shell, self.playback, self.simulator)
            self.view.tabs.currentChanged.connect(self._watch)
            self.addWidget(self.view)

    def set_in_front(self, in_front: bool) -> None:
        """Tells the stepper whether its dock is in front.

        A dock behind another tab is still visible to Qt, and must not keep the canvas in its spotlight.
        """
        self._in_front = in_front
        if not in_front:
            self.playback.set_playing(False)
        QTimer.singleShot(0, self, self._fit_room)  # Qt is still arranging the docks.
        self._watch()
        self._light()

    def _watch(self) -> None:
        view = self.view
        self.simulator.set_watched(self._in_front and view is not None and view.tabs.currentWidget() is view.moves)

    def _add_commands(self) -> None:
        playback, exchange = self.playback, self._exchange

        def add(name: str, title: str, handler: Callable[[], object], group: int, keys: str, icon: str) -> None:
            def act() -> object:
                if group == 10:
                    self._shell.show_dock(DOCK)
                return handler()

            self._commands[name] = self._shell.actions.add(
                f"path.{name}",
                title,
                act,
                menu="Path",
                group=group,
                keys=keys or (),
                icon=icon,
                needs_project=name in ("restart", "load"),
            )

        add("restart", "Simulate from the Start", self._restart, 0, "F7", "gesture-tap")
        add("continue", "Simulate from This Step", self._continue, 0, "Shift+F7", "source-branch")
        add("replay", "Replay in the Changed Project", self.simulator.replay, 0, "", "replay")
        add("first", "First Step", lambda: playback.go_to(0), 10, "Alt+Home", "page-first")
        add("back", "Previous Step", lambda: playback.go_to(playback.index - 1), 10, "Alt+Left", "chevron-left")
        add("next", "Next Step", playback.advance, 10, "Alt+Right", "chevron-right")
        add("last", "Last Step", lambda: playback.go_to(playback.last), 10, "Alt+End", "page-last")
        add("play", "Play", lambda: playback.set_playing(not playback.playing), 10, "F9", "play")
        add("symbolic", "Symbolic", lambda: playback.set_symbolic(not playback.symbolic), 20, "Shift+F9", "function")
        add("solution", "Next Solution", lambda: playback.switch_to(playback.position + 1), 20, "Ctrl+F9", "")
        add("copy", "Copy Path as Text", exchange.copy, 30, "", "content-copy")
        add("save", "Save Trace…", exchange.save, 30, "", "content-save-outline")
        add("load", "Load Trace…", self._load, 30, "", "folder-open-outline")
        add("close", "Close Path", self._close, 40, "", "close")
        self._commands["symbolic"].setCheckable(True)
        self._commands["replay"].setIconText("Replay")

    def _enable(self) -> None:
        playback, run = self.playback, self.playback.run
        at_start = "This is the first step." if playback.index == 0 else ""
        foreign = _FOREIGN if run and run.project is None else ""
        reasons = {
            "first": at_start,
            "back": at_start,
            "next": "This is the last step." if playback.following() is None else "",
            "last": "This is the last step." if playback.index == playback.last else "",
            "play": "The path has only one step." if playback.last == 0 else "",
            "symbolic": "" if playback.has_constraints else "This path has no constraints on clocks or parameters.",
            "solution": ""
            if len(playback.runs) > 1
            else "There is only this one. The project's settings can ask for more.",
            "continue": foreign,
            "replay": foreign or ("" if playback.stale else "The project has not changed."),
        }
        for name, command in self._commands.items():
            if name not in ("restart", "load"):
                command.set_reason(reasons.get(name, "") if run else _NO_PATH)
        self._commands["symbolic"].setChecked(playback.symbolic)
        play, title = self._commands["play"], "Pause" if playback.playing else "Play"
        if play.title != title:
            play.set_title(title)
            play.setIcon(theme.icon(title.lower()))

    def _show_run(self) -> None:
        if self.playback.run:
            self.prepare()
        page = self.view if self.playback.run and self.view else self._placeholder
        if page is not self.currentWidget():
            self.setCurrentWidget(page)
            self.setFocusProxy(page)
            if self.view and self.playback.run and self.playback.run.simulated:
                self.view.show_moves()

    def _light(self) -> None:
        playback, run = self.playback, self.playback.run
        if run is None or run.project is None or not self._in_front:
            self._shell.document.set_spotlight(None)
            return
        step, index = playback.step, playback.index
        self._shell.document.set_spotlight(
            Spotlight(
                playback.as_shown(step.states),
                playback.as_shown(step.move.fired if step.move else ()),
                playback.history.values_at(index),
                frozenset(var for var, _ in step.changes if playback.history.variables[var].changes_at(index)),
                playback.as_shown(element for option in self.simulator.options for element in option.move.fired),
            )
        )

    def _tell_failure(self) -> None:
        if self.simulator.failure and self.playback.run is None:
            self._shell.notify(f"The simulation cannot start. {self.simulator.failure}", "error", key="simulation")

    def _come_forward(self) -> None:
        self._shell.show_dock(DOCK, focus=True)
        self._shell.service(DockSpace).make_beside(DOCK)

    def _fit_room(self) -> None:
        if not self._in_front:
            self._shell.service(DockSpace).give_back_side()
        elif self.playback.run:
            self._shell.service(DockSpace).make_beside(DOCK)

    def _restart(self) -> None:
        self._shell.window.banners.dismiss("simulation")
        self.simulator.restart()
        self._continue()

    def _continue(self) -> None:
        self._come_forward()
        if self.view:
            self.view.show_moves()

    async def _load(self) -> None:
        if await self._exchange.load():
            self._come_forward()

    def _close(self) -> None:
        self.playback.open([])
        self._shell.service(DockSpace).give_back_side()
        if "inspector" in self._shell.window.docks:
            self._shell.show_dock("inspector")
