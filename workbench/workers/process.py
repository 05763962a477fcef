"""One worker process, driven by blocking calls."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import cast

from msgspec import Struct

from workbench.workers import frames
from workbench.workers.jobs import Answer, Job, OnProgress, WorkerError

MIB = 1 << 20


class Limits(Struct, frozen=True):
    workers: int = min(os.cpu_count() or 1, 8)
    reply_bytes: int = 16 * MIB
    memory_bytes: int = 4096 * MIB  # Address space, enforced on Linux.


DEFAULT_LIMITS = Limits()


class Worker:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        home = str(Path(__file__).resolve().parents[2])
        self._process = subprocess.Popen(
            # -P keeps the user's working directory off the module path.
            [sys.executable, "-P", "-m", "workbench.workers.child", str(limits.memory_bytes), _WARM_UP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))},
            # After a SIGINT Maude silently gives wrong answers, so the terminal's Ctrl+C must not reach it.
            start_new_session=True,
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: Job[Answer], on_progress: OnProgress) -> Answer:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        try:
            frames.send(requests, job)
            while True:
                kind, content = frames.receive(replies, self._limits.reply_bytes)
                if kind == "answer":
                    return cast(Answer, content)
                if kind == "error":
                    raise content
                on_progress(content)
        except frames.FrameTooLargeError:
            cap = self._limits.reply_bytes / MIB
            raise WorkerError("reply_too_large", f"The answer is larger than the cap of {cap:g} MiB.") from None
        except (EOFError, OSError, ValueError):
            raise WorkerError("crash", "The worker process ended before it answered.") from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                assert pipe is not None
                pipe.close()


_WARM_UP = "workbench.engine.interpreter:specification"
