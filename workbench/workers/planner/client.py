"""The window's side of the planner: starts it, sends it calls, runs its jobs, and replaces it after a fault."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from workbench.workers import frames
from workbench.workers.jobs import CANCELLED, OnProgress, WorkerError, as_worker_error
from workbench.workers.launch import end, start_module
from workbench.workers.planner.wire import DeltaCodec, FromPlanner, RelayedJob, ToPlanner
from workbench.workers.pool import Pool

_CANCEL_PATIENCE_S = 10.0  # A planner that has not ended a cancelled call by then is stuck.


class Planner:
    """Calls the async methods of an object that lives in the planner's process."""

    def __init__(self, pool: Pool, host_class: str, preload: Sequence[str] = ()) -> None:
        """Makes the client. `host_class` is "module:class". It is made there from a stand-in for the pool."""
        self.pool = pool
        self._greeting = (host_class, pool.limits, tuple(preload))
        self._process: _PlannerProcess | None = None
        self._numbers = count()
        self._closed = False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and not self._process.has_ended else None

    def warm(self) -> None:
        """Starts the process ahead of need, and returns at once."""
        with suppress(WorkerError):  # The first call meets the same fault, and reports it.
            self._running()

    async def call(
        self,
        method: str,
        *arguments: object,
        seconds: float | None = None,
        on_progress: OnProgress | None = None,
        answers_cancel: bool = False,
    ) -> Any:
        """The method's result, or WorkerError. After `seconds` the process is taken as stuck, and is ended.

        With `on_progress` the method gets a callback as its last argument. A cancel is passed on to the method. With
        `answers_cancel` the call then waits for what the method still returns.
        """
        process, loop = self._running(), asyncio.get_running_loop()
        call = _OpenCall(next(self._numbers), process, self.pool, on_progress)
        process.begin(call.number, (method, arguments, on_progress is not None), call.deliver)
        late = WorkerError("timeout", "The time limit was reached.")
        if seconds is not None:
            watchdog = loop.call_later(seconds, process.end_if_open, call.number, late)
            call.outcome.add_done_callback(lambda _: watchdog.cancel())
        try:
            return await asyncio.shield(call.outcome)
        except asyncio.CancelledError:
            process.send(ToPlanner("cancel", call.number))
            loop.call_later(_CANCEL_PATIENCE_S, process.end_if_open, call.number, CANCELLED)
            if not answers_cancel:
                raise
            return await asyncio.shield(call.outcome)
        finally:
            call.close()

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.end(CANCELLED)

    def _running(self) -> "_PlannerProcess":
        if self._closed:
            raise WorkerError("cancelled", "The workers were shut down.")
        if self._process is None or self._process.has_ended:
            try:
                self._process = _PlannerProcess(self.pool.limits.memory_bytes, self._greeting)
            except OSError as error:
                raise WorkerError("missing_engine", f"A worker could not be started: {error.strerror}.") from None
        return self._process


class _OpenCall:
    """One call that is under way, and the jobs that run for it."""

    def __init__(self, number: int, process: "_PlannerProcess", pool: Pool, on_progress: OnProgress | None) -> None:
        self.number = number
        self._loop = asyncio.get_running_loop()
        self.outcome: asyncio.Future[Any] = self._loop.create_future()
        self._process = process
        self._pool = pool
        self._on_progress = on_progress
        self._jobs: dict[int, asyncio.Task[None]] = {}

    def deliver(self, message: FromPlanner) -> None:
        """Takes a message from any thread."""
        if not self.outcome.done():
            self._loop.call_soon_threadsafe(self._hear, message)

    def close(self) -> None:
        self.outcome.cancel()
        for job in self._jobs.values():
            job.cancel()

    def _hear(self, message: FromPlanner) -> None:
        if self.outcome.done():
            return
        match message.kind:
            case "answer":
                self.outcome.set_result(message.content)
            case "error":
                self.outcome.set_exception(message.content)
            case "progress" if self._on_progress:
                self._on_progress(message.content)
            case "run_job":
                self._jobs[message.content[0]] = asyncio.ensure_future(self._run_job(*message.content))
            case "cancel_job" if message.content in self._jobs:
                self._jobs[message.content].cancel()

    async def _run_job(self, number: int, job: RelayedJob, timeout: float) -> None:
        send = self._process.send
        try:
            answer = await self._pool.run(job, timeout, lambda each: send(ToPlanner("job_progress", number, each)))
            send(ToPlanner("job_answer", number, answer))
        except WorkerError as error:
            send(ToPlanner("job_error", number, error))
        finally:
            del self._jobs[number]


class _PlannerProcess:
    """One process, with a thread that writes to it and one that reads. Pickling is done in those threads."""

    def __init__(self, memory_bytes: int, greeting: object) -> None:
        self._process = start_module("workbench.workers.planner.server", memory_bytes)
        self.pid = self._process.pid
        self._codec = DeltaCodec()
        self._listeners: dict[int, Callable[[FromPlanner], None]] = {}  # By the number of each open call.
        self._failure: WorkerError | None = None
        self._lock = threading.Lock()  # For the two fields above.
        self._writer = ThreadPoolExecutor(1, "planner-writer")
        self._writer.submit(self._write, greeting)
        threading.Thread(target=self._read, name="planner-reader", daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self._failure is not None or self._process.poll() is not None

    def begin(self, call: int, request: object, listener: Callable[[FromPlanner], None]) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            self._listeners[call] = listener
        self._later(partial(self._write_request, call, request))

    def send(self, message: ToPlanner) -> None:
        self._later(partial(self._write, message))

    def end_if_open(self, call: int, failure: WorkerError) -> None:
        if call in self._listeners:
            self.end(failure)

    def end(self, failure: WorkerError) -> None:
        """Kills the process, and fails every open call."""
        with self._lock:
            if self._failure:
                return
            self._failure = failure
            self._writer.shutdown(wait=False, cancel_futures=True)
        self._process.kill()
        for call in [*self._listeners]:
            self._conclude(FromPlanner("error", call, failure))

    def _later(self, work: Callable[[], None]) -> None:
        with self._lock:
            if not self._failure:
                self._writer.submit(work)

    def _write_request(self, call: int, request: object) -> None:
        try:
            self._write(ToPlanner("call", call, self._codec.pack_request(call, request)))
        except Exception as error:
            self._conclude(FromPlanner("error", call, as_worker_error(error)))

    def _write(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # The process has gone, which the reader reports.
            frames.send(self._process.stdin, message)

    def _read(self) -> None:
        assert self._process.stdout
        try:
            while True:
                message: FromPlanner = frames.receive(self._process.stdout)
                if message.kind == "answer":
                    self._conclude(message._replace(content=self._codec.unpack_answer(message.call, message.content)))
                elif message.kind == "error":
                    self._conclude(message)
                elif listener := self._listeners.get(message.call):
                    listener(message)
        except Exception:
            self.end(WorkerError("crash", "The worker process ended before it answered."))
            end(self._process)

    def _conclude(self, message: FromPlanner) -> None:
        self._codec.forget(message.call)
        if listener := self._listeners.pop(message.call, None):
            listener(message)
