"""Keeps a copy of unsaved work, so that it comes back after a crash or a kill."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from msgspec import Struct
from PySide6.QtCore import QLockFile, QObject, QTimer

from workbench.formats.files import read_text, refusal, save_text
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui.files.disk import process_lock
from workbench.ui.preferences import state_folder
from workbench.ui.shell import Shell

_DELAY_MS = 400
_SUFFIX = ".unsaved"


class RecoveryHeader(Struct, frozen=True):
    """The first line of a copy. The rest is the project file."""

    title: str
    path: str = ""
    digest: str = ""  # Of the file that the work started from.


class Leftover:
    """The copy of a window that is no longer there. While this holds its lock, no other window offers it."""

    def __init__(self, file: Path, lock: QLockFile) -> None:
        self.file = file
        self.time = file.stat().st_mtime
        self._lock = lock
        try:
            with file.open("rb") as stream:
                self.origin = msgspec.json.decode(stream.readline(), type=RecoveryHeader)
        except (msgspec.DecodeError, UnicodeDecodeError):
            self.origin = RecoveryHeader("Unknown project")

    def read(self) -> Project:
        from workbench.formats import project_file

        try:
            return project_file.read(read_text(self.file).partition("\n")[2])
        except ProblemsError as error:
            raise refusal(self.file, str(error)) from None

    def discard(self) -> None:
        _remove(self.file)
        self.release()

    def release(self) -> None:
        self._lock.unlock()


class Recovery(QObject):
    def __init__(self, shell: Shell, origin: Callable[[], RecoveryHeader]) -> None:
        super().__init__(shell)
        self._shell = shell
        self._origin = origin
        self.file = state_folder() / "recovery" / (os.urandom(8).hex() + _SUFFIX)
        self._lock = process_lock(self.file.with_suffix(".lock"))
        self._lock.tryLock(0)
        self._writer = ThreadPoolExecutor(1, "recovery")  # One thread, so that writes land in their order.
        self._failing = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(lambda: shell.run(self.update()))
        shell.document.changed.connect(self._schedule)
        shell.document.modified_changed.connect(self._schedule)

    def leftovers(self) -> list[Leftover]:
        """The copies of unsaved work that other windows have left, newest first."""
        found = []
        for file in self.file.parent.glob("*" + _SUFFIX):
            lock = process_lock(file.with_suffix(".lock"))
            if file != self.file and lock.tryLock(0):
                with contextlib.suppress(OSError):
                    found.append(Leftover(file, lock))
        return sorted(found, key=lambda each: -each.time)

    async def update(self) -> bool:
        """Bring the copy up to date, and say whether that worked."""
        started = time.monotonic()
        try:
            await asyncio.wrap_future(self._writer.submit(self._job()))
        except ProblemsError as error:
            if not self._failing:
                text = f"Unsaved work cannot be protected against a crash, so save often. {error}"
                self._shell.notify(text, "warning", key="recovery")
            self._failing = True
        else:
            self._failing = False
            self._shell.window.banners.dismiss("recovery")
        # A large project is copied less often, so that copying takes a small share of the time.
        self._timer.setInterval(min(10_000, max(_DELAY_MS, round(5000 * (time.monotonic() - started)))))
        return not self._failing

    def finish(self, keep: bool) -> None:
        """Stops keeping the copy, as the window closes. With `keep`, the next window will offer its unsaved work."""
        self._shell.document.blockSignals(True)
        self._timer.stop()
        last = self._writer.submit(self._job() if keep else lambda: _remove(self.file))
        with contextlib.suppress(ProblemsError):
            last.result()
        self._writer.shutdown()
        self._lock.unlock()

    def _schedule(self) -> None:
        if not self._timer.isActive() and (self._shell.document.modified or self.file.exists()):
            self._timer.start()

    def _job(self) -> Callable[[], None]:
        if not self._shell.document.modified:
            return lambda: _remove(self.file)
        project, origin = self._shell.document.project, self._origin()
        return lambda: _write(self.file, origin, project)


def _write(file: Path, origin: RecoveryHeader, project: Project) -> None:
    from workbench.formats import project_file

    save_text(file, f"{msgspec.json.encode(origin).decode()}\n{project_file.write(project)}")


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()
