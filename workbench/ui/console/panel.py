"""The Console panel: runs commands, and shows their outcomes."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import QSpinBox, QWidget

from workbench.console import printing
from workbench.console.session import DEFAULT_TIMEOUT, CommandOutcome, Session
from workbench.console.traces import trace_of, traces_of
from workbench.model.report import Progress
from workbench.ui.console.command_line import CommandLine
from workbench.ui.console.editors import Editors
from workbench.ui.console.texts import NOT_RUNNING
from workbench.ui.console.transcript import Piece, Transcript
from workbench.ui.preferences import RANGES
from workbench.ui.results import results_of
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import action_button, button, icon_button
from workbench.ui.widgets.containers import bar, fill
from workbench.ui.widgets.text import ElidedLabel, named, tooltip
from workbench.workers.console_results import ConsoleError, Diagnostic, Searched, Walk

_TIMEOUT = "console/timeout"
_HINT = "The Tools menu opens a Maude file, or the project as a module. Or try:  reduce in NAT : 1 + 2 + 3 ."
_MOST_DIAGNOSTICS = 30


class PanelHost(Protocol):
    @property
    def session(self) -> Session: ...

    @property
    def editors(self) -> Editors: ...

    @property
    def has_editors(self) -> bool: ...


class Panel(QWidget):
    def __init__(self, shell: Shell, console: PanelHost) -> None:
        super().__init__()
        self._shell, self._console, self._session = shell, console, console.session
        self._stop = shell.actions["console.stop"]
        self._stopping = False
        self.running = False
        self.transcript = Transcript(_HINT)
        self.line = CommandLine(shell.store)
        self.status = ElidedLabel("", "muted")
        self._run_button = button("Run", self._submit)
        low, high = RANGES["timeout"]
        self._timeout = named(QSpinBox(minimum=low, maximum=high, prefix="Limit ", suffix=" s"), "Time limit")
        self._timeout.setToolTip(tooltip("The time limit of one command."))
        stored = str(shell.store.value(_TIMEOUT, ""))
        self._timeout.setValue(min(high, int(stored if stored.isdecimal() else DEFAULT_TIMEOUT)))
        self._timeout.valueChanged.connect(lambda seconds: shell.store.setValue(_TIMEOUT, seconds))
        self._stop.setIconText("Stop")
        tools = [action_button(shell.actions[f"console.{name}"]) for name in ("new", "open", "drawing")]
        tools.append(icon_button("broom", "Clear the output", self.transcript.erase))
        controls = self.status, self.line, self._run_button, action_button(self._stop, labelled=True), self._timeout
        self.status.setFixedWidth(130)
        fill(self, self.transcript, bar(*controls, *tools, stretch=self.line), stretch=self.transcript)
        self.setFocusProxy(self.line)
        self.line.entered.connect(self._submit)
        self.line.escaped.connect(self.stop)
        self._session.channel.on_progress = self._show_progress
        self.show_module()

    def run_source(self, name: str, text: str | None) -> None:
        """Load a file, or a text under that name, and run its commands."""
        if self._is_free():
            self._start(self._session.run_file(name, text), f"load {name}")

    def stop(self) -> None:
        if self.running:
            self._stopping = True
            self._session.stop()

    def show_module(self) -> None:
        if not self.running:
            self.status.setText(self._session.module)
            self.status.setToolTip(tooltip(f"Commands go to the module {self._session.module}."))

    def _is_free(self) -> bool:
        if self.running:
            self._shell.show_message("A console command is running. Wait for it, or stop it.")
        return not self.running

    def _submit(self) -> None:
        if self.line.toPlainText().strip() and self._is_free():
            text = self.line.take()
            self._start(self._session.run(text), text)

    def _start(self, outcomes: AsyncIterator[CommandOutcome], text: str) -> None:
        self.line.show_running(text)
        self._set_running(True)
        self._session.timeout = self._timeout.value()
        self._shell.run(self._run(outcomes))

    async def _run(self, outcomes: AsyncIterator[CommandOutcome]) -> None:
        try:
            if self._console.has_editors:
                await self._console.editors.sync()
            if not self._stopping:
                async for outcome in outcomes:
                    self.transcript.add(*await self._pieces(outcome))
                    if self._stopping:
                        break
        finally:
            self._set_running(False)
            self.line.show_running("")
        if self._console.has_editors:
            await self._console.editors.sync()

    def _set_running(self, running: bool) -> None:
        self.running, self._stopping = running, False
        self._run_button.setEnabled(not running)
        self._stop.set_reason("" if running else NOT_RUNNING)
        self.status.setText("Running…")
        self.show_module()

    def _show_progress(self, progress: Progress) -> None:
        if self.running:
            self.status.setText(progress.text)

    async def _pieces(self, outcome: CommandOutcome) -> list[Piece]:
        result, pieces = outcome.result, [Piece(f"\n\n> {outcome.command}", "accent")]
        if result is None:
            return [*pieces, Piece("\nThe console closes with the window.", "muted")]
        shown = result.partial if isinstance(result, ConsoleError) else result
        if shown is not None and (text := await asyncio.to_thread(printing.body_text, shown)):
            pieces.append(Piece("\n" + text.replace("\n\n", "\n").replace("\nSolution ", "\n\nSolution ")))
        if isinstance(result, ConsoleError):
            pieces.append(Piece(f"\n{printing.error_heading(result)}", "error"))
        for each in (result.diagnostics if isinstance(result, ConsoleError) else result.warnings)[:_MOST_DIAGNOSTICS]:
            reveal = partial(self._reveal, each) if each.source else None
            pieces += Piece("\n  "), Piece(str(each), each.severity, reveal)
        if isinstance(shown, Walk) or (isinstance(shown, Searched) and (shown.solutions or shown.graph)):
            label = "Draw the search graph" if isinstance(shown, Searched) and not shown.solutions else "Step through"
            pieces += Piece("\n"), Piece(label, "accent", partial(self._step_through, outcome.command, shown))
        return pieces

    def _reveal(self, diagnostic: Diagnostic) -> None:
        editors = self._console.editors
        if sheet := editors.sheet(diagnostic.source):
            editors.reveal(sheet, diagnostic.line)
        elif Path(diagnostic.source).is_absolute():
            editors.open(Path(diagnostic.source), diagnostic.line)

    def _step_through(self, command: str, result: Searched | Walk) -> None:
        stepper, title = results_of(self._shell).stepper, " ".join(command.split())
        if isinstance(result, Walk):
            stepper.open(title, [trace_of(result.steps)])
        else:
            stepper.open(title, traces_of(result), result.graph)
            if stepper.view and not result.solutions:
                stepper.view.tabs.setCurrentWidget(stepper.view.graph)
