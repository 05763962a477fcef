"""Long computations that share a thread with the window."""

import asyncio
import time
from collections.abc import Coroutine, Generator, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
# A computation that yields wherever it may be interrupted, and returns its result.
Work: TypeAlias = Generator[None, None, T]

_SLICE_S = 0.008
_pause_at = 0.0  # Shared, so that many short computations in a row also pause.


async def paced(work: Work[T]) -> T:
    """Runs the work to its end.

    Gives the event loop a turn every few milliseconds. A thread would fight each repaint for the GIL.
    """
    global _pause_at
    try:
        while True:
            next(work)
            if time.monotonic() > _pause_at:
                await asyncio.sleep(0)
                _pause_at = time.monotonic() + _SLICE_S
    except StopIteration as finished:
        result: T = finished.value
        return result


def batches(items: Sequence[T], size: int = 128) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


async def all_of_them(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Their results in order. After a failure the others are cancelled, which `asyncio.gather` would not do."""
    tasks = [asyncio.ensure_future(each) for each in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def finish(work: Work[T]) -> T:
    """Runs it without a pause."""
    try:
        while True:
            next(work)
    except StopIteration as finished:
        result: T = finished.value
        return result
