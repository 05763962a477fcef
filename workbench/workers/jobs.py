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
