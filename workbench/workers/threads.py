"""Runs Python code in a thread, under a deadline and a cap on memory.

It is for work whose result is too large to send back from a worker process cheaply, such as an import.
"""

import asyncio
import mmap
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

from workbench.workers.jobs import WorkerError

T = TypeVar("T")
_LEAST_SECONDS = 2.0  # Below this, loading a format's modules on a busy machine would decide the outcome.
_WATCH_INTERVAL_S = 0.05


async def within_limits(work: Callable[[], T], seconds: float, memory_bytes: int) -> T:
    """The result of `work`, which must change nothing outside itself. Raises WorkerError if it had to be stopped."""
    outcome: Future[T] = Future()

    def run() -> None:
        outcome.set_running_or_notify_cancel()
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        except SystemExit:
            pass  # It was stopped, and nobody waits for it.

    deadline, most = time.monotonic() + max(seconds, _LEAST_SECONDS), _resident_bytes() + memory_bytes
    thread = threading.Thread(target=copy_context().run, args=(run,), name="limited", daemon=True)
    finished = asyncio.wrap_future(outcome)
    thread.start()
    try:
        while not (await asyncio.wait([finished], timeout=_WATCH_INTERVAL_S))[0] and not outcome.done():
            if time.monotonic() > deadline:
                raise WorkerError("timeout", "the time limit was reached")
            if _resident_bytes() > most:
                raise WorkerError("limit", f"it needs more than the limit of {memory_bytes >> 20:,} MiB of memory")
        return await finished
    except MemoryError:
        raise WorkerError("limit", "there is not enough memory") from None
    finally:
        if not outcome.done():
            _stop(thread)


def _stop(thread: threading.Thread) -> None:
    """Raise SystemExit in the thread at its next bytecode."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


def _resident_bytes() -> int:
    """As for the workers, memory is capped on Linux alone."""
    if sys.platform != "linux":
        return 0
    with open("/proc/self/statm", "rb") as figures:
        return int(figures.read().split()[1]) * mmap.PAGESIZE
