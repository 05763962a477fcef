"""Background questions of which only the newest matters."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from workbench.ui.shell import Shell
from workbench.workers.jobs import WorkerError

T = TypeVar("T")


class LatestRequest(Generic[T]):
    """Asks one question at a time and delivers an answer only if no newer question has come.

    Cancelling a job costs a worker, so a question that is overtaken gets `patience` seconds to end by itself.
    """

    def __init__(
        self,
        shell: Shell,
        deliver: Callable[[T], object],
        fail: Callable[[WorkerError], object],
        *,
        pause: float = 0.0,
        patience: float | None = 1.0,
    ) -> None:
        self._shell, self._deliver, self._fail = shell, deliver, fail
        self._pause, self._patience = pause, patience
        self._newest: object | None = None
        self._running: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> bool:
        return self._newest is not None

    def ask(self, question: Callable[[], Awaitable[T]]) -> None:
        ticket = self._newest = object()
        self._shell.run(self._queue(ticket, question))

    def drop(self) -> None:
        """Discards the answer that is awaited."""
        self._newest = None
        if self._running and self._patience is not None:
            self._shell.run(self._outwait(self._running))

    def cancel(self) -> None:
        self._newest = None
        if self._running:
            self._running.cancel()

    async def _queue(self, ticket: object, question: Callable[[], Awaitable[T]]) -> None:
        await asyncio.sleep(self._pause)
        while self._newest is ticket and self._running and not self._running.done():
            await self._outwait(self._running)
        if self._newest is ticket:
            self._running = self._shell.run(self._answer(ticket, question))

    async def _outwait(self, task: asyncio.Task[None]) -> None:
        await asyncio.wait([task], timeout=self._patience)
        task.cancel()

    async def _answer(self, ticket: object, question: Callable[[], Awaitable[T]]) -> None:
        try:
            answer = await question()
        except WorkerError as error:
            if self._claim(ticket):
                self._fail(error)
        else:
            if self._claim(ticket):
                self._deliver(answer)
        finally:
            self._claim(ticket)

    def _claim(self, ticket: object) -> bool:
        wanted = self._newest is ticket
        if wanted:
            self._newest = None
        return wanted
