"""Writes to the history in a background thread, and turns its faults into warnings."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from workbench.gate.database import HistoryError

T = TypeVar("T")


class HistoryWriter:
    """Does its work in the order in which it was given. No verdict waits for it or depends on it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "history")
        self._warnings: list[str] = []

    def later(self, work: Callable[[], object]) -> None:
        self._thread.submit(self.guarded, work)

    def guarded(self, work: Callable[[], T]) -> T | None:
        """Does the work in the calling thread. If it fails, notes a warning and gives None."""
        try:
            return work()
        except HistoryError as error:
            self._warnings.append(str(error))
        except Exception as error:  # Nobody waits on the background thread, so the fault would go unseen.
            self._warnings.append(f"The history failed with {error!r}.")
        return None

    def warnings(self) -> Future[list[str]]:
        """What has gone wrong since the last call, once all work so far is done."""
        return self._thread.submit(self._take_warnings)

    def _take_warnings(self) -> list[str]:
        taken, self._warnings = self._warnings, []
        return list(dict.fromkeys(taken))
