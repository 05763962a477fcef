"""Saves, loads and copies the open path."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QApplication

from workbench.language.narration import narrate
from workbench.model.problems import ProblemsError
from workbench.ui.results.playback import OpenPath, Playback
from workbench.ui.shell import Shell
from workbench.workers.jobs import WorkerError

_TRACES = "Trace (*.trace)"
_TEXT = "Plain text (*.txt)"
_BANNER = "trace"


class TraceExchange:
    def __init__(self, shell: Shell, playback: Playback) -> None:
        self._shell, self._playback = shell, playback

    def copy(self) -> None:
        if run := self._playback.run:
            QApplication.clipboard().setText(self._as_text(run))
            self._shell.show_message("The path is on the clipboard.")

    async def save(self) -> None:
        from workbench.formats import files, trace_file

        run = self._playback.run
        assert run is not None
        # A path of the console's has no moves that a project could replay.
        path = await self._shell.choose_save_path("Save trace", "path", [_TRACES, _TEXT] if run.project else [_TEXT])
        if path is None:
            return
        if run.project is None or path.suffix.lower() == ".txt":
            text = self._as_text(run)
        else:
            text = await asyncio.to_thread(trace_file.write, run.project, run.title, run.trace)
        try:
            await asyncio.to_thread(files.save_text, path, text)
        except ProblemsError as error:
            self._shell.notify(str(error), "error", key=_BANNER)
        else:
            self._shell.show_message(f"Saved {path.name}.")

    async def load(self) -> bool:
        """Asks for a saved trace and opens it. Says whether one was opened."""
        paths = await self._shell.choose_files("Load trace", [_TRACES, "All files (*)"])
        return bool(paths) and await self.load_from(paths[0])

    async def load_from(self, path: Path) -> bool:
        from workbench.formats import files, trace_file

        shell, project = self._shell, self._shell.document.project
        shell.window.banners.dismiss(_BANNER)
        try:
            saved = await asyncio.to_thread(lambda: trace_file.read(files.read_text(path)))
            replayed = (await shell.verifier.simulate(project, saved.scenario)).trace
        except ProblemsError as error:
            shell.notify(f"{path.name} cannot be loaded. {error}", "error", key=_BANNER)
            return False
        except WorkerError as error:
            shell.notify(f"{path.name} cannot be replayed in this project. {error}", "error", key=_BANNER)
            return False
        trace = await asyncio.to_thread(saved.restore, project, replayed)
        if trace is None:
            shell.notify(
                f"The project or {path.name} has changed since the trace was saved. Its moves are still possible and "
                "were replayed, but they may no longer show what they once did.",
                "warning",
                key=_BANNER,
            )
        self._playback.open([OpenPath(saved.title if trace and saved.title else path.name, trace or replayed, project)])
        return True

    def _as_text(self, run: OpenPath) -> str:
        return f"{run.title}\n{narrate(run.trace, run.project, symbolic=self._playback.symbolic)}\n"
