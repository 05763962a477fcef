"""Overlaps the array work on one chunk of nodes with the rest of the work on its neighbours, on a second core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def pipelined(
    items: Sequence[Item], prepare: Callable[[Item], Callable[[], Result]], overlap: bool
) -> Iterator[Result]:
    """Prepares a task for each item, and gives the tasks' results in order.

    With `overlap`, the tasks run one after another in a thread, one item ahead of the caller. They must spend their
    time in numpy, which releases the GIL, and must not ask Maude. The results do not depend on timing.
    """
    if len(items) < 2 or not overlap:
        yield from (prepare(item)() for item in items)
        return
    running: Future[Result] = _thread().submit(prepare(items[0]))
    for item in items[1:]:
        earlier, running = running, _thread().submit(prepare(item))
        yield earlier.result()
    yield running.result()


@cache
def _thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "pipeline")
