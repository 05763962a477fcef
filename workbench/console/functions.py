"""`load`, `reduce`, `rewrite` and `search` as plain functions, blocking and async, over one session per process."""

import asyncio
import atexit
import functools
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

from workbench.console.session import Session

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_starting = threading.Lock()


@functools.cache
def _background() -> tuple[Session, asyncio.AbstractEventLoop]:
    """The process's session, and an event loop for it.

    A loop of its own lets any thread call, also one whose loop is running, as in a notebook.
    """
    session, loop = Session(), asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="maude-session", daemon=True).start()
    atexit.register(session.close)
    return session, loop


def _both_ways(
    method: Callable[Concatenate[Session, Arguments], Coroutine[Any, Any, Answer]],
) -> tuple[Callable[Arguments, Answer], Callable[Arguments, Coroutine[Any, Any, Answer]]]:
    def submit(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Future[Answer]:
        with _starting:
            session, loop = _background()
        return asyncio.run_coroutine_threadsafe(method(session, *args, **kwargs), loop)

    def blocking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        future = submit(*args, **kwargs)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl+C the worker must not go on.

    async def awaited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        return await asyncio.wrap_future(submit(*args, **kwargs))

    blocking.__doc__ = awaited.__doc__ = method.__doc__
    return blocking, awaited


load, load_async = _both_ways(Session.load)
load_text, load_text_async = _both_ways(Session.load_text)
reduce, reduce_async = _both_ways(Session.reduce)
rewrite, rewrite_async = _both_ways(Session.rewrite)
search, search_async = _both_ways(Session.search)
