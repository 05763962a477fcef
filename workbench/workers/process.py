"""One worker process, driven by blocking calls."""

import os
from typing import cast

from msgspec import Struct

from workbench.workers import frames
from workbench.workers.jobs import Answer, Job, OnProgress, WorkerError
from workbench.workers.launch import MEMORY_BYTES, MIB, Process, end, launch

__all__ = ["DEFAULT_LIMITS", "MIB", "Limits", "Worker"]


class Limits(Struct, frozen=True):
    workers: int = min(os.cpu_count() or 1, 8)
    reply_bytes: int = 16 * MIB
    memory_bytes: int = MEMORY_BYTES  # Address space, enforced on Linux.


DEFAULT_LIMITS = Limits()


class Worker:
    def __init__(self, limits: Limits, process: "Process | None" = None) -> None:
        self._limits = limits
        self._process = process or launch(limits.memory_bytes)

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
        end(self._process)
