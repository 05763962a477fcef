"""What travels between the pool and a worker."""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeAlias, TypeVar

from msgspec import Struct

from workbench.model.report import Progress, Reason

Answer = TypeVar("Answer")
OnProgress: TypeAlias = Callable[[Progress], None]


class Job(Struct, Generic[Answer], frozen=True):
    """A question for a worker, typed by its answer.

    `handler` is "module:function". The function is imported in the worker alone and called with the job.
    """

    handler: ClassVar[str]


class WorkerError(Exception):
    """A job gave no answer."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


CANCELLED = WorkerError("cancelled", "It was cancelled.")


def as_worker_error(error: Exception) -> WorkerError:
    """Words an exception that has ended a job, in a form that can be sent back."""
    if isinstance(error, WorkerError):
        return error
    if isinstance(error, ImportError):
        purpose = (
            " Parameters, clock rates and comparisons between readings need PPLite." if error.name == "pplite" else ""
        )
        return WorkerError("missing_engine", f"A library is missing or broken: {error}.{purpose}")
    if isinstance(error, MemoryError):
        return WorkerError("limit", "The worker reached its memory limit.")
    return WorkerError("crash", f"The worker failed with {type(error).__name__}: {str(error)[:200]}")
