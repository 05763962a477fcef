"""The main loop of a worker process."""

import gc
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import IO

from workbench.model.report import Progress
from workbench.workers import frames
from workbench.workers.jobs import as_worker_error

_PR_SET_PDEATHSIG = 1
# M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. An arena for each thread would use up the cap on address space.
_MALLOC_OPTIONS = ((-1, 64 << 20), (-3, 8 << 20), (-8, 1))
_replies: IO[bytes] | None = None


def report_progress(progress: Progress) -> None:
    """Tell whoever waits for the running job how far it is. Outside a worker nobody does."""
    if _replies is not None:
        frames.send(_replies, ("progress", progress))


def allow_address_space(size: int) -> None:
    """Raises a worker's cap, for a job that has been given more memory than usual."""
    if _replies is not None and sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft != resource.RLIM_INFINITY and soft < size:
            resource.setrlimit(resource.RLIMIT_AS, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))


def isolate(parent: int, memory_bytes: int) -> IO[bytes]:
    """Ties this process to its parent and caps its memory. Gives the pipe for its replies."""
    # Maude prints to the C-level standard output, which must not be the pipe that carries the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "linux":
        import ctypes
        import resource

        # Rewriting holds the GIL, so only the kernel can end a busy worker whose parent has died.
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # Arrays come and go all the time. Handing each back to the kernel costs a tenth of a search in page faults.
        for option, size in _MALLOC_OPTIONS if hasattr(libc, "mallopt") else ():
            libc.mallopt(option, size)
        if os.getppid() != parent:  # It died before that, and may have left a job in the pipe.
            os._exit(0)
        _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
        if hard_limit == resource.RLIM_INFINITY or memory_bytes < hard_limit:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, hard_limit))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # No job multiplies matrices, and numpy's threads are slow to start.
    gc.enable()
    # Searches allocate millions of objects and few cycles. Most jobs end before the first collection.
    gc.set_threshold(1_000_000, 50, 50)
    return replies


def serve(parent: int, memory_bytes: int, preload: Sequence[str]) -> None:
    """Answers jobs until the pool goes away.

    `preload` names modules to import, and functions to call, before the first job.
    """
    global _replies
    _replies = isolate(parent, memory_bytes)
    for name in preload:
        _attempt(name) if ":" in name else _attempt("importlib:import_module", name)
    gc.freeze()  # Modules never become garbage, and walking them would delay the first jobs.
    while True:
        try:
            job = frames.receive(sys.stdin.buffer)
        except EOFError:
            return
        frames.send(_replies, _attempt(job.handler, job))
        # What a job does leave in cycles is collected between jobs, where it delays no answer.
        if gc.get_count()[0] > 10_000:
            gc.collect(1)


def _attempt(function: str, *arguments: object) -> tuple[str, object]:
    try:
        return "answer", pkgutil.resolve_name(function)(*arguments)
    except Exception as error:
        return "error", as_worker_error(error)


if __name__ == "__main__":
    # Handlers import this module by its name, and must find the copy that holds the pipe.
    from workbench.workers import child

    child.serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
