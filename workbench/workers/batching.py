"""Helpers for running many jobs: batches, running them at once, and cancelling."""

import asyncio
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


async def all_of_them(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Runs the coroutines at once, and gives their results in order.

    After a failure the others are cancelled, which `asyncio.gather` would not do.
    """
    tasks = [asyncio.ensure_future(each) for each in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def raise_if_cancelled() -> None:
    """Passes on a cancel that a verification has answered with a partial report. No later step may build on that."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
