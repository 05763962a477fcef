"""Keeps an eye on the project file while it is open."""

import contextlib
import hashlib
import os
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QLockFile, QObject, QTimer, Signal

from workbench.formats.files import read_bytes
from workbench.model.problems import ProblemsError
from workbench.ui.preferences import state_folder

_SETTLE_MS = 250


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    """A digest of the file's content. Empty for a file that is gone or cannot be read."""
    try:
        return digest(read_bytes(path))
    except ProblemsError:
        return ""


def process_lock(path: Path) -> QLockFile:
    """A lock that is free again as soon as its process has died, and not before."""
    with contextlib.suppress(OSError):  # Taking the lock then fails, and its user deals with that.
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = QLockFile(str(path))
    lock.setStaleLockTime(0)
    return lock


class WatchedFile(QObject):
    touched = Signal()  # It may have changed: compare its digest with `known`.

    def __init__(self) -> None:
        super().__init__()
        self.known = ""  # The digest of what this window last read or wrote.
        self.open_elsewhere = False
        self._path: Path | None = None
        self._lock: QLockFile | None = None
        # Other programs save in several steps, so wait until they are through.
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._settled)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(lambda: self._settle.start())
        self._watcher.directoryChanged.connect(self._folder_changed)

    def follow(self, path: Path | None, known: str = "") -> None:
        self.known, self._path = known, path
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if self._lock:
            self._lock.unlock()
        self._lock, self.open_elsewhere = None, False
        if path:
            self._watcher.addPaths([str(path), str(path.parent)])
            self._lock = process_lock(state_folder() / "open" / digest(os.fsencode(os.path.realpath(path))))
            self.open_elsewhere = (
                not self._lock.tryLock(0) and self._lock.error() == QLockFile.LockError.LockFailedError
            )

    def _folder_changed(self) -> None:
        if not self._watcher.files():  # The file was removed or replaced, and may be back.
            self._settle.start()

    def _settled(self) -> None:
        if self._path:
            self._watcher.addPath(str(self._path))
            self.touched.emit()
