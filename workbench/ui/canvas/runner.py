"""Runs a diagram's work in slices between frames, and its jobs in the workers."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from workbench.diagrams.diagram import Request, Work, answer
from workbench.diagrams.layout.jobs import LayOutCards, LayOutNested
from workbench.ui.shell import Shell
from workbench.workers.jobs import Job, WorkerError

_SLICE_S = 0.012
_LAYOUT_TIMEOUT_S = 8.0
_SMALL_WAIT_S = 2.0


class Runner:
    """Runs a diagram's computations without stalling the window.

    Work runs one piece after another. What never pauses is done before `start` returns.
    """

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._queue: list[Callable[[], Work[Any]]] = []
        self._work: Work[Any] | None = None
        self._job: Request | None = None
        self._answer: object = None
        self._advancing = False
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._work or self._queue)

    def start(self, work: Callable[[], Work[Any]]) -> None:
        """Queues work, unless it is already waiting for its turn."""
        if work not in self._queue:
            self._queue.append(work)
        if self._work is None:  # Paused work has had its slice, and gets the next after a turn of the event loop.
            self._advance(_SLICE_S)
        if self.busy and self._task is None:
            self._task = self._shell.run(self._carry_on())

    def catch_up(self) -> bool:
        """Finish now whatever needs no worker, and say whether that was all."""
        self._advance(math.inf)
        return not self.busy

    def stop(self) -> None:
        self._queue.clear()
        self._work = self._job = None
        if self._task:
            self._task.cancel()

    def _advance(self, budget: float) -> None:
        if self._advancing:
            return
        self._advancing = True
        deadline = time.perf_counter() + budget
        try:
            while self.busy and self._job is None:
                work, self._work = self._work or self._queue.pop(0)(), None
                sent, self._answer = self._answer, None
                try:
                    self._job = work.send(sent)
                except StopIteration:
                    continue
                self._work = work
                if time.perf_counter() > deadline:
                    break
        finally:
            self._advancing = False

    async def _carry_on(self) -> None:
        try:
            while self.busy:
                if self._job is None:
                    await asyncio.sleep(0)
                else:
                    self._answer, self._job = await self._ask(self._job), None
                self._advance(_SLICE_S)
        except Exception:
            self._work = self._job = None
            raise
        finally:
            self._task = None

    async def _ask(self, job: Request) -> object:
        """Runs a job in a worker or, failing that, in this process.

        A diagram must appear even while long searches hold every worker, or when none can start.
        """
        pool = self._shell.pool
        crowded = len(pool.busy_pids) >= pool.limits.workers
        try:
            if not isinstance(job, Job):
                return await self._shell.verifier.compute(job)
            return await pool.run(job, _SMALL_WAIT_S if crowded else _LAYOUT_TIMEOUT_S)
        except WorkerError:
            # Graphviz would hold the interpreter's lock, which plain Python shares with the window.
            plain = replace(job, quick=True) if isinstance(job, LayOutCards | LayOutNested) else job
            return await asyncio.to_thread(lambda: answer(plain))
