"""A warm pool of worker processes behind asyncio."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from workbench.model.report import Progress
from workbench.workers.jobs import Answer, Job, OnProgress, WorkerError
from workbench.workers.launch import Process
from workbench.workers.process import DEFAULT_LIMITS, Limits, Worker


class Pool:
    """Runs jobs in warm worker processes.

    Maude cannot be interrupted, so a job that is cancelled, late or failed costs its worker, which is replaced.
    """

    def __init__(self, limits: Limits = DEFAULT_LIMITS, launched: "Process | None" = None) -> None:
        """Makes the pool. `launched` is a first worker that was started earlier, with the same limit on memory."""
        self.limits = limits
        self._idle = [Worker(limits, launched)] if launched else []
        self._busy: set[Worker] = set()
        self._turns = asyncio.Semaphore(limits.workers)
        # Pipes are read in threads, which works under every event loop and on every system.
        self._threads = ThreadPoolExecutor(limits.workers, "worker-pipe")
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def busy_pids(self) -> list[int]:
        return [worker.pid for worker in self._busy]

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in (*self._idle, *self._busy)]

    def warm(self, count: int | None = None) -> None:
        """Start workers ahead of need. It returns at once; they load Maude in the background."""
        wanted = min(count or self.limits.workers, self.limits.workers)
        with suppress(OSError):  # The next job meets the same fault, and reports it.
            while not self._closed and len(self._idle) + len(self._busy) < wanted:
                self._idle.insert(0, Worker(self.limits))

    async def run(self, job: Job[Answer], timeout: float, on_progress: OnProgress | None = None) -> Answer:
        """The job's answer, or WorkerError. The timeout includes waiting for a free worker."""
        try:
            async with asyncio.timeout(timeout), self._turns:
                return await self._run_now(job, on_progress)
        except TimeoutError:
            raise WorkerError("timeout", "The time limit was reached.") from None

    def close(self) -> None:
        self._closed = True
        for worker in (*self._idle, *self._busy):
            worker.kill()
        self._idle.clear()
        self._threads.shutdown()

    async def _run_now(self, job: Job[Answer], on_progress: OnProgress | None) -> Answer:
        loop = asyncio.get_running_loop()
        worker = self._take()

        def deliver(progress: Progress) -> None:
            if on_progress and worker in self._busy:
                on_progress(progress)

        def forward(progress: Progress) -> None:
            loop.call_soon_threadsafe(deliver, progress)

        self._busy.add(worker)
        try:
            answer = await asyncio.wrap_future(self._threads.submit(worker.ask, job, forward))
        except BaseException:
            worker.kill()
            self._busy.remove(worker)
            self.warm(len(self.pids) + 1)
            raise
        self._busy.remove(worker)
        self._idle.append(worker)
        return answer

    def _take(self) -> Worker:
        if self._closed:
            raise WorkerError("cancelled", "The workers were shut down.")
        while self._idle:
            worker = self._idle.pop()
            if worker.alive:
                return worker
            worker.kill()
        try:
            return Worker(self.limits)
        except OSError as error:
            raise WorkerError("missing_engine", f"A worker could not be started: {error.strerror}.") from None
