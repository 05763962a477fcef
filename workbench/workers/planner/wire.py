"""The messages between the window and its planner, and how projects and reports travel in them."""

import io
import pickle
import pkgutil
from typing import Any, Literal, NamedTuple, TypeAlias

from workbench.model.project import Project
from workbench.model.report import Report
from workbench.workers.jobs import Job
from workbench.workers.planner.deltas import delta, patched

_Shared: TypeAlias = dict[type, Project | Report]  # The last project and the last report of a message.
_BLANK: _Shared = {Project: Project(), Report: Report()}


class ToPlanner(NamedTuple):
    kind: Literal["call", "cancel", "job_answer", "job_error", "job_progress"]
    number: int  # Of the call, or of the job.
    content: Any = None


class FromPlanner(NamedTuple):
    kind: Literal["answer", "error", "progress", "run_job", "cancel_job"]
    call: int
    content: Any = None


class RelayedJob(Job[bytes], frozen=True):
    """A job of the planner on its way through the window's pool. Neither it nor its answer is unpickled there."""

    handler = "workbench.workers.planner.wire:run_relayed"
    pickled: bytes


def run_relayed(relayed: RelayedJob) -> bytes:
    job = pickle.loads(relayed.pickled)
    return pickle.dumps(pkgutil.resolve_name(job.handler)(job), pickle.HIGHEST_PROTOCOL)


class DeltaCodec:
    """Pickles requests and answers, with each project and report as a delta of one that the other side has.

    Each side has a codec, and both see the messages of one direction in the same order. A request builds on the
    requests before it. An answer builds on its own request, or else on the answers before it.
    """

    def __init__(self) -> None:
        self._requested = dict(_BLANK)
        self._answered = dict(_BLANK)
        self._open: dict[int, _Shared] = {}  # What the request of each unanswered call held.

    def pack_request(self, call: int, request: object) -> bytes:
        packed, self._open[call] = _pack(request, self._requested)
        self._requested |= self._open[call]
        return packed

    def unpack_request(self, call: int, packed: bytes) -> Any:
        request, self._open[call] = _unpack(packed, self._requested)
        self._requested |= self._open[call]
        return request

    def pack_answer(self, call: int, answer: object) -> bytes:
        packed, held = _pack(answer, self._answered | self._open[call])
        self._note_answer(call, held)
        return packed

    def unpack_answer(self, call: int, packed: bytes) -> Any:
        answer, held = _unpack(packed, self._answered | self._open[call])
        self._note_answer(call, held)
        return answer

    def forget(self, call: int) -> None:
        self._open.pop(call, None)

    def _note_answer(self, call: int, held: _Shared) -> None:
        self._answered |= {kind: each for kind, each in held.items() if kind not in self._open[call]}


class _DeltaPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, known: _Shared) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._known = known
        self.held: _Shared = {}

    def persistent_id(self, value: Any) -> object:
        """Pickle calls it for each object, which also lets the window's thread have the GIL."""
        if (kind := type(value)) not in self._known:
            return None
        before, self.held[kind] = self.held.get(kind, self._known[kind]), value
        return kind, delta(value, before)


class _DeltaUnpickler(pickle.Unpickler):
    def __init__(self, packed: bytes, known: _Shared) -> None:
        super().__init__(_InterruptibleBytes(packed))
        self._known = known
        self.held: _Shared = {}

    def persistent_load(self, reference: Any) -> object:
        kind, changes = reference
        self.held[kind] = patched(self.held.get(kind, self._known[kind]), changes)
        return self.held[kind]


class _InterruptibleBytes(io.BytesIO):
    """Runs Python code for each frame of a pickle, so that reading a large one does not keep the GIL throughout."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size)


def _pack(message: object, known: _Shared) -> tuple[bytes, _Shared]:
    pickler = _DeltaPickler(packed := io.BytesIO(), known)
    pickler.dump(message)
    return packed.getvalue(), pickler.held


def _unpack(packed: bytes, known: _Shared) -> tuple[Any, _Shared]:
    unpickler = _DeltaUnpickler(packed, known)
    return unpickler.load(), unpickler.held
