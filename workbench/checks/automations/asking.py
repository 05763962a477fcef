"""Runs checks and puts their questions to Maude: the easy ones first and in batches, then the hard ones singly."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import NamedTuple

from workbench.workers.automations import Answer, Ask, Question
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool

MAX_GIVEN_UP = 3  # Hard questions of one kind about one rule. Its further ones are not tried.

_BATCH = 32
_MAX_LANES = 4
_MAX_HARD = 8  # After so many about one rule, the others about it wait for the easy ones too.
_MAX_WAITING = 1000
_MAX_REMEMBERED = 50_000
_LONGEST_TURN = 0.004
_LEAST_SHARE_S = 2.0
_remembered: dict[Question, Answer] = {}


class Check(NamedTuple):
    rules: Sequence[str]  # They are undecided if it is never run.
    run: Callable[[], Awaitable[None]]


Checks = Iterator[Check | None]  # A None only marks progress.


class Asker:
    def __init__(self, pool: Pool, timeout: float) -> None:
        self._pool = pool
        self._deadline = time.monotonic() + timeout
        self._turn_ends = 0.0
        self._batch: dict[Question, asyncio.Future[Answer | WorkerError]] = {}
        self._width = min(pool.limits.workers, _MAX_LANES)
        self._lanes = asyncio.Semaphore(self._width)
        self._slow_lane = asyncio.Lock()  # Rules with many hard questions share one worker.
        self._checks: Checks = iter(())
        self._runners: list[asyncio.Task[None]] = []
        self._active = self._waiting = 0
        self._calm = asyncio.Event()  # No check has an easy question left.
        self._hard: Counter[str] = Counter()
        self._given_up: Counter[tuple[str, str]] = Counter()
        self._wasted_s: dict[tuple[str, str], float] = defaultdict(float)
        self._share_s = timeout / 8
        self.skipped: dict[str, None] = {}  # The rules of the checks for which no time was left.

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    async def carry_out(self, checks: Checks) -> None:
        """Many checks are under way at once, so that their questions travel together."""
        self._checks = checks
        try:
            for _ in range(max(self._width, 2) * _BATCH):
                self._add_runner()
            for runner in self._runners:
                await runner
        finally:
            for runner in self._runners:
                runner.cancel()

    async def ask(self, question: Question) -> Answer | WorkerError:
        if known := _remembered.get(question):
            return known
        if not self._is_costly(question):
            answer = await self._ask_in_batch(question)
            # Any question of a batch may be the one that took too much time or memory.
            if answer.status != "hard" if isinstance(answer, Answer) else answer.reason not in ("timeout", "limit"):
                return answer
        self._hard.update(question.rules)
        return await self._ask_alone(question)

    @asynccontextmanager
    async def holding(self, lock: asyncio.Lock) -> AsyncIterator[None]:
        """Whoever has the lock may be waiting for calm."""
        if lock.locked():
            with self._resting():
                await lock.acquire()
        else:
            await lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _add_runner(self) -> None:
        self._count_active(1)
        self._runners.append(asyncio.create_task(self._run_checks()))

    async def _run_checks(self) -> None:
        try:
            for check in self._checks:
                if check and self.seconds_left > 0:
                    await check.run()
                elif check:
                    self.skipped.update(dict.fromkeys(check.rules))
                while time.monotonic() > self._turn_ends:
                    await self._next_turn()
        finally:
            self._count_active(-1)

    async def _next_turn(self) -> None:
        """All checks share one short turn in each round of the event loop."""
        turn = self._turn_ends
        await asyncio.sleep(0)
        if turn == self._turn_ends:
            self._turn_ends = time.monotonic() + _LONGEST_TURN

    def _count_active(self, change: int) -> None:
        self._active += change
        if self._active:
            self._calm.clear()
        else:
            self._calm.set()

    @contextmanager
    def _resting(self) -> Iterator[None]:
        self._count_active(-1)
        try:
            yield
        finally:
            self._count_active(1)

    async def _ask_in_batch(self, question: Question) -> Answer | WorkerError:
        if len(self._batch) >= _BATCH:
            self._batch = {}
        batch = self._batch
        leads = not batch
        if question not in batch:
            batch[question] = asyncio.get_running_loop().create_future()
        if leads:  # The first to ask sends the batch, once the others have had their turn.
            await asyncio.sleep(0)
            async with self._lanes:
                self._batch = {} if self._batch is batch else self._batch
                answers = await self._send(Ask(tuple(batch)), 1 / 4)
            for asked, answer in zip(batch, answers, strict=True):
                batch[asked].set_result(answer)
        return await batch[question]

    async def _ask_alone(self, question: Question) -> Answer | WorkerError:
        if self._waiting < _MAX_WAITING:
            self._add_runner()
        self._waiting += 1
        with self._resting():
            await self._calm.wait()
            async with self._slow_lane if self._is_costly(question) else nullcontext(), self._lanes:
                self._waiting -= 1
                return _remembered.get(question) or await self._try_thoroughly(question)

    async def _try_thoroughly(self, question: Question) -> Answer | WorkerError:
        """A question that may find an error is not given up for the sake of those that may find a warning."""
        causes = [(rule, question.goal) for rule in question.rules]
        wasted = max(self._wasted_s[each] for each in causes)
        if self.seconds_left > 0 and (
            wasted >= self._share_s or max(map(self._given_up.__getitem__, causes)) >= MAX_GIVEN_UP
        ):
            return Answer("limit")
        started = time.monotonic()
        (answer,) = await self._send(Ask((question,), thorough=True), 1 / 2 if self._waiting else 1)
        if isinstance(answer, WorkerError) or answer.status == "limit":
            for each in causes:
                self._given_up[each] += 1
                self._wasted_s[each] += time.monotonic() - started
        return answer

    def _is_costly(self, question: Question) -> bool:
        return any(self._hard[rule] >= _MAX_HARD for rule in question.rules)

    async def _send(self, job: Ask, share: float) -> Sequence[Answer | WorkerError]:
        try:
            if (left := self.seconds_left) <= 0:
                raise WorkerError("timeout", "The time limit was reached.")
            answers = await self._pool.run(job, min(left, max(left * share, _LEAST_SHARE_S)))
        except WorkerError as error:
            return [error] * len(job.questions)
        if len(_remembered) > _MAX_REMEMBERED:
            _remembered.clear()
        _remembered.update(each for each in zip(job.questions, answers, strict=True) if each[1].status != "hard")
        return answers


def forget_answers() -> None:
    _remembered.clear()
