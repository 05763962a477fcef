"""The planner's process: runs each call as a task, and has the window run the jobs that the calls need."""

import asyncio
import gc
import os
import pickle
import pkgutil
import sys
import threading
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import IO, Any, cast

from workbench.model.problems import ProblemsError
from workbench.workers import frames
from workbench.workers.child import isolate
from workbench.workers.jobs import CANCELLED, Answer, Job, OnProgress, as_worker_error
from workbench.workers.planner.wire import DeltaCodec, FromPlanner, RelayedJob, ToPlanner
from workbench.workers.pool import Pool
from workbench.workers.process import Limits

_call: ContextVar[int] = ContextVar("call")  # The number of the call that a task works for.


class RelayingPool(Pool):
    """Stands in for the window's pool, so that one process owns all the workers and can end them."""

    def __init__(self, limits: Limits, replies: IO[bytes]) -> None:
        super().__init__(limits)
        self._replies = replies
        self._numbers = count()
        self._waiting: dict[int, tuple[asyncio.Future[bytes], OnProgress | None]] = {}

    def warm(self, count: int | None = None) -> None:
        """The window keeps its workers warm."""

    async def run(self, job: Job[Answer], timeout: float, on_progress: OnProgress | None = None) -> Answer:
        number, answer = next(self._numbers), asyncio.get_running_loop().create_future()
        relayed = RelayedJob(pickle.dumps(job, pickle.HIGHEST_PROTOCOL))
        self._waiting[number] = answer, on_progress
        frames.send(self._replies, FromPlanner("run_job", _call.get(), (number, relayed, timeout)))
        try:
            return cast(Answer, pickle.loads(await answer))
        except asyncio.CancelledError:
            frames.send(self._replies, FromPlanner("cancel_job", _call.get(), number))
            raise
        finally:
            del self._waiting[number]

    def hear(self, message: ToPlanner) -> None:
        answer, on_progress = self._waiting.get(message.number, (None, None))
        if answer is None or answer.done():
            return
        if message.kind == "job_answer":
            answer.set_result(message.content)
        elif message.kind == "job_error":
            answer.set_exception(message.content)
        elif on_progress:
            on_progress(message.content)


class PlannerServer:
    """Calls the methods of one object, the host, which is made from a pool."""

    def __init__(self, host_class: str, limits: Limits, replies: IO[bytes]) -> None:
        self._replies = replies
        self._pool = RelayingPool(limits, replies)
        self._host = pkgutil.resolve_name(host_class)(self._pool)
        self._codec = DeltaCodec()
        self._tasks: dict[int, asyncio.Task[Any]] = {}

    def hear(self, message: ToPlanner) -> None:
        if message.kind == "call":
            request = self._codec.unpack_request(message.number, message.content)
            task = self._tasks[message.number] = asyncio.ensure_future(self._run(message.number, *request))
            task.add_done_callback(partial(self._reply, message.number))
        elif message.kind != "cancel":
            self._pool.hear(message)
        elif message.number in self._tasks:
            self._tasks[message.number].cancel()

    async def _run(self, call: int, method: str, arguments: tuple[object, ...], wants_progress: bool) -> object:
        _call.set(call)
        if wants_progress:
            arguments += (lambda progress: frames.send(self._replies, FromPlanner("progress", call, progress)),)
        return await getattr(self._host, method)(*arguments)

    def _reply(self, call: int, task: asyncio.Task[Any]) -> None:
        del self._tasks[call]
        try:
            reply = FromPlanner("answer", call, self._codec.pack_answer(call, task.result()))
        except asyncio.CancelledError:
            reply = FromPlanner("error", call, CANCELLED)
        except ProblemsError as error:
            reply = FromPlanner("error", call, error)
        except Exception as error:
            reply = FromPlanner("error", call, as_worker_error(error))
        self._codec.forget(call)
        frames.send(self._replies, reply)


def serve(parent: int, memory_bytes: int) -> None:
    """Answers calls until the window goes away. Its first message names the host, the limits and modules to load."""
    replies = isolate(parent, memory_bytes)
    host_class, limits, modules = frames.receive(sys.stdin.buffer)
    server, loop = PlannerServer(host_class, limits, replies), asyncio.new_event_loop()
    for module in modules:
        pkgutil.resolve_name(module)
    gc.freeze()
    # After a fault in the exchange itself, the two sides may disagree on what was sent. The window starts another.
    loop.set_exception_handler(lambda _, context: os._exit(1) if "handle" in context else None)

    def listen() -> None:
        try:
            while True:
                loop.call_soon_threadsafe(server.hear, frames.receive(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen).start()
    loop.run_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
