"""The files that were opened last."""

from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal

_MOST = 8


class RecentFiles(QObject):
    changed = Signal()

    def __init__(self, store: QSettings) -> None:
        super().__init__()
        self._store = store

    def paths(self) -> list[Path]:
        stored = self._store.value("recent", [], list)
        return [Path(str(name)) for name in stored] if isinstance(stored, list) else []

    def add(self, path: Path) -> None:
        self._keep([path, *(each for each in self.paths() if each != path)][:_MOST])

    def forget(self, path: Path) -> None:
        self._keep([each for each in self.paths() if each != path])

    def clear(self) -> None:
        self._keep([])

    def _keep(self, paths: list[Path]) -> None:
        self._store.setValue("recent", list(map(str, paths)))
        self.changed.emit()
