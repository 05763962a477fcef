"""One gate for the whole process, on an event loop of its own, for callers that block or have their own loop."""

import asyncio
import atexit
import functools
import os
import threading
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from workbench.checks.verifier import Verifier
from workbench.gate.gate import Gate
from workbench.gate.history import History
from workbench.workers.pool import Pool

T = TypeVar("T")
_starting = threading.Lock()
# Set by a caller that may give up. Once it is done, the work is cancelled.
abandonment: ContextVar[Future[None] | None] = ContextVar("abandoned", default=None)


def call_gate(work: Callable[[Gate], Coroutine[Any, Any, T]], cache: bool = True) -> T:
    """Runs the work on the shared gate, and waits for its result."""
    future = submit_to_gate(work, cache)
    if abandoned := abandonment.get():
        abandoned.add_done_callback(lambda _: future.cancel())
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl+C the workers must not go on.


def submit_to_gate(work: Callable[[Gate], Coroutine[Any, Any, T]], cache: bool) -> Future[T]:
    async def flush() -> None:
        for text in await gate.flushed():
            warnings.warn(text, stacklevel=1)

    async def with_gate() -> T:
        try:
            return await work(gate)
        finally:
            flushing = asyncio.run_coroutine_threadsafe(flush(), loop)
            if abandonment.get() is None:  # A caller with an event loop lives on, and need not wait for the disk.
                await asyncio.wrap_future(flushing)

    with _starting:
        verifier, loop = _background(os.getpid())
        gate = _gate(verifier, History().path, cache)
    return asyncio.run_coroutine_threadsafe(with_gate(), loop)


@functools.lru_cache(maxsize=2)
def _gate(verifier: Verifier, history: Path, cache: bool) -> Gate:
    """The gate for these settings.

    It is kept, since a new one asks for the engine's versions and looks at all its code.
    """
    return Gate(verifier, History(history), use_cache=cache)


@functools.cache
def _background(process: int) -> tuple[Verifier, asyncio.AbstractEventLoop]:
    """The process's verifier, with warm workers and an event loop that any thread may call.

    A forked process gets new ones.
    """
    pool, loop = Pool(), asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="workbench", daemon=True).start()
    atexit.register(lambda: pool.close() if os.getpid() == process else None)
    return Verifier(pool), loop
