"""Runs Python code in a thread that can be stopped, and puts a block of code under limits of time and memory.

It is for work whose input or result is too large to send to a worker cheaply, such as an import or a plan.
"""

import asyncio
import mmap
import sys
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import copy_context
from traceback import walk_stack
from typing import TypeVar, TypeVarTuple

from workbench.workers.jobs import WorkerError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_WATCH_INTERVAL_S = 0.05


async def in_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Like `asyncio.to_thread`, but a cancel also ends the thread.

    That can happen at any bytecode, so whatever the function changes must then be thrown away.
    """
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)
        except SystemExit:
            pass  # It was stopped, and nobody waits for it.

    thread = threading.Thread(target=copy_context().run, args=(run,), name="stoppable", daemon=True)
    finished = asyncio.wrap_future(outcome)
    thread.start()
    try:
        return await finished
    finally:
        if not outcome.done():
            _stop(thread)


@asynccontextmanager
async def limited(seconds: float | None, memory_bytes: int) -> AsyncIterator[None]:
    """Cancels the block and raises WorkerError once it has taken too long, or the process has grown by too much.

    As with `asyncio.timeout`, that happens only where the block awaits. Long computations belong in `in_thread`.
    """
    loop, most = asyncio.get_running_loop(), _resident_bytes() + memory_bytes
    overrun = WorkerError("timeout", "The time limit was reached.")
    too_large = WorkerError("limit", f"It needs more than the limit of {memory_bytes >> 20:,} MiB of memory.")

    async def watch() -> None:
        nonlocal overrun
        while _resident_bytes() <= most:
            await asyncio.sleep(_WATCH_INTERVAL_S)
        if not limit.expired():
            overrun = too_large
            limit.reschedule(loop.time())

    watching = loop.create_task(watch())
    try:
        async with asyncio.timeout(seconds) as limit:
            yield
    except TimeoutError:
        raise overrun from None
    except MemoryError:
        raise too_large from None
    finally:
        watching.cancel()


def _stop(thread: threading.Thread) -> None:
    """Raises SystemExit in the thread at its next bytecode outside an import, whose locks it could leave held."""
    import ctypes

    frame = sys._current_frames().get(thread.ident or 0)
    if frame and any("importlib._bootstrap" in each.f_code.co_filename for each, _ in walk_stack(frame)):
        again = threading.Timer(_WATCH_INTERVAL_S, _stop, [thread])
        again.daemon = True
        again.start()
    elif thread.is_alive():  # Otherwise another thread may have its number by now.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


def _resident_bytes() -> int:
    """The memory that this process uses. As for the workers, it is known and capped on Linux alone."""
    if sys.platform != "linux":
        return 0
    with open("/proc/self/statm", "rb") as figures:
        return int(figures.read().split()[1]) * mmap.PAGESIZE
