"""Starting a worker's process. It imports next to nothing, so that a command can do it before all else."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Protocol

MIB = 1 << 20
MEMORY_BYTES = 4096 * MIB
_WARM_UP = "workbench.engine.maude.interpreter:specification"
_VERSIONS = "workbench.engine.versions:versions"
_SEARCH = "workbench.engine.search.properties"
# What a worker may as well import while the command is still reading an input with this ending.
_LIKELY_NEEDED = {
    ".imi": (_SEARCH, "workbench.engine.zones.polyhedral_domain"),
    ".xml": (_SEARCH,),
    ".xta": (_SEARCH,),
    ".workbench.json": (_SEARCH,),
    ".json": ("workbench.engine.conflicts",),
}


class Process(Protocol):
    """What is needed of `subprocess.Popen`."""

    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


def launch(memory_bytes: int = MEMORY_BYTES, preload: Sequence[str] = ()) -> Process:
    return start_module("workbench.workers.child", memory_bytes, [_WARM_UP, *preload])


def start_module(module: str, memory_bytes: int, arguments: Sequence[str] = ()) -> Process:
    """Runs the module in a new process, with pipes for its standard input and output."""
    import subprocess

    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    return subprocess.Popen(
        # -P keeps the user's working directory off the module path.
        [sys.executable, "-P", "-m", module, str(os.getpid()), str(memory_bytes), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))},
        # After a SIGINT Maude silently gives wrong answers, so the terminal's Ctrl+C must not reach it.
        start_new_session=True,
    )


def end(process: Process) -> None:
    """Kills the process, waits for it, and closes its pipes."""
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


def launch_first(arguments: Sequence[str], own_process: bool) -> Process:
    """The worker of a command with these arguments. In a process of our own, which has no threads yet, it is a fork."""
    endings = (ending for ending in _LIKELY_NEEDED if any(each.lower().endswith(ending) for each in arguments))
    preload = [_VERSIONS, *(module for ending in endings for module in _LIKELY_NEEDED[ending])]
    return _Fork(preload) if own_process and sys.platform == "linux" else launch(preload=preload)


class _Fork:
    """A worker that is forked from this process.

    It saves starting Python again, and importing what the command has imported.
    """

    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def __init__(self, preload: Sequence[str]) -> None:
        while (spare := os.open(os.devnull, os.O_RDWR)) < 3:  # No pipe may get the number of a closed standard stream.
            pass
        (jobs, requests), (replies, answers), parent = os.pipe(), os.pipe(), os.getpid()
        self._status: int | None = None
        self.pid = os.fork()
        if not self.pid:
            try:
                os.setsid()
                for source, target in ((jobs, 0), (answers, 1), (spare, 2)):
                    os.dup2(source, target)
                os.closerange(3, max(jobs, requests, replies, answers) + 1)
                sys.stdin = open(0, closefd=False)  # noqa: SIM115
                from workbench.workers.child import serve

                serve(parent, MEMORY_BYTES, [_WARM_UP, *preload])
            finally:
                os._exit(0)
        for unused in (spare, jobs, answers):
            os.close(unused)
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")

    def poll(self) -> int | None:
        return self._reaped(os.WNOHANG)

    def wait(self) -> int:
        return self._reaped(0) or 0

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def _reaped(self, options: int) -> int | None:
        if self._status is None:
            pid, status = self.pid, 0
            with suppress(ChildProcessError):  # Where SIGCHLD is ignored, the system has reaped it.
                pid, status = os.waitpid(self.pid, options)
            self._status = status if pid else None
        return self._status
