"""The console's one worker. It is never shared, so users' modules cannot reach a verification."""

import asyncio

from msgspec.structs import replace

from workbench.model.report import Progress
from workbench.workers.console import Chunk, ConsoleJob, ConsoleQuestion, Search
from workbench.workers.console_results import ConsoleError, Found, Result, Searched
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.process import Limits


class WorkerChannel:
    def __init__(self, limits: Limits) -> None:
        self.on_progress: OnProgress | None = None
        self._limits = replace(limits, workers=1)
        self._pool = Pool(self._limits)
        self._sent: tuple[Chunk, ...] = ()
        self._turn = asyncio.Lock()
        self._running: asyncio.Timeout | None = None

    @property
    def busy_pids(self) -> list[int]:
        return self._pool.busy_pids

    def warm(self) -> None:
        self._pool.warm()

    def stop(self) -> None:
        if self._running and not self._running.expired():
            self._running.reschedule(0)

    def close(self) -> None:
        self._pool.close()

    async def ask(self, program: tuple[Chunk, ...], question: ConsoleQuestion, timeout: float) -> Result:
        found: list[Found] = []

        def hear(progress: Progress) -> None:
            if isinstance(progress, Found):
                found.append(progress)
            if self.on_progress:
                self.on_progress(progress)

        async with self._turn:
            if program[: len(self._sent)] != self._sent:
                # Maude cannot forget a module, and one that was deleted from its file must not answer.
                self._pool.close()
                self._pool = Pool(self._limits)
            self._sent = program
            try:
                async with asyncio.timeout(None) as self._running:
                    answer = await self._pool.run(ConsoleJob(program, question), timeout, hear)
            except TimeoutError:
                raise ConsoleError("cancelled", "Stopped.", partial=_partial(question, found)) from None
            except WorkerError as error:
                raise ConsoleError(error.reason, _explain(error, timeout), partial=_partial(question, found)) from None
            finally:
                self._running = None
        if isinstance(answer, ConsoleError):
            raise answer
        return answer


def _explain(error: WorkerError, timeout: float) -> str:
    if error.reason == "timeout":
        return f"The time limit of {timeout:g} s was reached."
    if error.reason == "crash" and "ended" in error.message:
        return f"{error.message} Equations that recurse without end are the usual cause."
    return error.message


def _partial(question: ConsoleQuestion, found: list[Found]) -> Searched | None:
    if not isinstance(question, Search):
        return None
    visits = {visit.number: visit for each in found for visit in each.visits}
    return Searched(tuple(each.solution for each in found), "interrupted", question.symbolic, visits)
