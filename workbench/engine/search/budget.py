"""The limits of one search, and its progress."""

import gc
import mmap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.model.project import SearchOptions
from workbench.model.report import Progress, PropertyResult, Reason, Undecided
from workbench.workers.child import allow_address_space, report_progress
from workbench.workers.jobs import WorkerError

_HEADROOM = 0.85  # Of the limit on memory. The rest is for an array that grows between two looks.
_USAGE = Path("/proc/self/statm")
_ALWAYS_STATES = 32  # So that a small search is not lost to the time that others have taken.
_REPORT_EVERY_S = 0.25
_GAUGE_EVERY_S = 0.02


class Budget:
    def __init__(
        self, seconds: float, most_states: int | None = None, memory_mib: int = SearchOptions().memory_mib
    ) -> None:
        self.states = 0
        self.depth = 0
        self.shortfall: Undecided | None = None  # Why the search is not complete.
        self.has_reached_limit = False  # That on its states.
        self.bytes_per_state = 1024  # An estimate, for systems that do not say how much memory is in use.
        self.partial: Callable[[], PropertyResult | None] = lambda: None
        self._is_too_large: Callable[[], bool] | None = (
            None if most_states is None else lambda: self.states > most_states
        )
        self._most_bytes = int(memory_mib * _HEADROOM) << 20
        self._next_gauge = time.monotonic() + _GAUGE_EVERY_S
        if memory_mib > SearchOptions().memory_mib:
            allow_address_space(4 * memory_mib << 20)
        self._deadline = time.monotonic() + seconds
        self._next_report = time.monotonic() + _REPORT_EVERY_S
        self._memory: int | None = None

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def restart(self) -> None:
        self.states, self.depth, self.shortfall, self.has_reached_limit = 0, 0, None, False

    @contextmanager
    def limited(self, is_too_large: Callable[[], bool]) -> Iterator[None]:
        """A limit on the size of a search for a while. One that gives up by raising there has just reached it."""
        usual, self._is_too_large = self._is_too_large, is_too_large
        try:
            yield
        except WorkerError:
            if not self.has_reached_limit:
                raise
        finally:
            self._is_too_large = usual

    def fall_short(self, reason: Reason, message: str) -> None:
        self.shortfall = self.shortfall or Undecided(reason, message)

    def is_spent(self) -> bool:
        now = time.monotonic()
        if now > self._deadline and self.states > _ALWAYS_STATES:
            return self._stop("timeout", "The time limit was reached")
        if self._is_too_large and self._is_too_large():
            self.has_reached_limit = True
            return self._stop("limit", "The search reached its limit")
        if now > self._next_report:
            report_progress(Progress(f"{self.states:,} states, depth {self.depth}", partial=self.partial()))
            # Describing a large partial result must not crowd out the search.
            self._next_report = time.monotonic() + max(_REPORT_EVERY_S, 20 * (time.monotonic() - now))
        if now > self._next_gauge:
            self._next_gauge = now + _GAUGE_EVERY_S
            if self._is_memory_full():
                return self._stop("limit", "The search reached its memory limit")
        return False

    def _stop(self, reason: Reason, cause: str) -> bool:
        self.shortfall = Undecided(reason, f"{cause} after {self.states:,} states, at depth {self.depth}.")
        return True

    def _is_memory_full(self) -> bool:
        if not _USAGE.exists():
            return self.states * self.bytes_per_state > self._most_bytes
        used = int(_USAGE.read_text().split()[1]) * mmap.PAGESIZE
        if self._memory is None:
            # What an earlier search has freed still counts as used, and is used again first.
            self._memory = max(self._most_bytes, used + (50 << 20))
            if used > self._most_bytes // 4:
                gc.collect()
        return used > self._memory
