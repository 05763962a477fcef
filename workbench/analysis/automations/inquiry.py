"""Puts questions to Maude in batches, remembers the answers, and collects what comes of them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator

from msgspec.structs import replace

from workbench.analysis.automations.wiring import Wiring
from workbench.analysis.pacing import all_of_them
from workbench.model.expressions import Var
from workbench.model.findings import KINDS, Finding, FindingKind, Severity
from workbench.model.report import Reason, Report, Undecided
from workbench.model.traces import Trace
from workbench.workers.automations import Answer, Ask, Question, Replay
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool

MAX_LISTED = 50  # Findings of one kind on one variable. The rest are folded into one.

_BATCH = 32  # Two are in flight at a time.
_MAX_REMEMBERED = 50_000
_LONGEST_TURN = 0.004
_remembered: dict[Question, Answer] = {}

Group = tuple[FindingKind, Var | None]


class Inquiry:
    def __init__(self, wiring: Wiring, pool: Pool, timeout: float) -> None:
        self.wiring = wiring
        self.findings: dict[Finding, tuple[Question, Answer] | None] = {}
        self.unverified: list[Undecided] = []
        self.approximated: list[str] = []
        self._pool = pool
        self._deadline = time.monotonic() + timeout
        self._turn_ends = 0.0
        self._batch: dict[Question, asyncio.Future[Answer | WorkerError]] = {}
        self._groups: dict[Group, list[Finding]] = defaultdict(list)
        self._named: dict[Group, set[str]] = defaultdict(set)
        self._turns: dict[Group, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[tuple[Reason, str], dict[str, None]] = defaultdict(dict)

    async def carry_out(self, checks: Iterator[Awaitable[None] | None]) -> None:
        """Many checks are under way at once, so that their questions travel together. A None only marks progress."""

        async def work() -> None:
            for check in checks:
                if check:
                    await check
                while time.monotonic() > self._turn_ends:
                    await self._next_turn()

        await all_of_them(work() for _ in range(2 * _BATCH))

    async def _next_turn(self) -> None:
        """All checks share one short turn in each round of the event loop."""
        turn = self._turn_ends
        await asyncio.sleep(0)
        if turn == self._turn_ends:
            self._turn_ends = time.monotonic() + _LONGEST_TURN

    async def ask(self, question: Question, doubt: str = "") -> Answer:
        """If there is no answer and `doubt` says what that leaves open, the question's rules are unverified."""
        answer: Answer | WorkerError = _remembered.get(question) or await self._ask_maude(question)
        if isinstance(answer, Answer) and answer.status != "limit":
            return answer
        if isinstance(answer, WorkerError):
            self._failures[answer.reason, answer.message].update(dict.fromkeys(question.rules))
        elif doubt:
            self._failures["limit", f"There are too many cases to tell {doubt}."].update(dict.fromkeys(question.rules))
        return Answer("limit")

    def is_settled(self, kind: FindingKind, variable: Var | None, rules: Iterable[str]) -> bool:
        """Whether one more finding would only be folded, and name no new rule."""
        return len(self._groups[kind, variable]) > MAX_LISTED and self._named[kind, variable].issuperset(rules)

    def unless_settled(
        self, group: Group, rules: tuple[str, ...], check: Callable[[], Awaitable[None]]
    ) -> Awaitable[None] | None:
        """Once findings fold, checks take turns: one answer about a rule makes all the others about it needless."""

        async def in_turn() -> None:
            async with self._turns[group]:
                if not self.is_settled(*group, rules):
                    await check()

        if len(self._groups[group]) <= MAX_LISTED:
            return check()
        return None if self.is_settled(*group, rules) else in_turn()

    def has(self, kind: FindingKind, variable: Var | None, rules: tuple[str, ...]) -> bool:
        return self._named[kind, variable].issuperset(rules) and any(
            each.rules == rules for each in self._groups[kind, variable]
        )

    def add(
        self,
        kind: FindingKind,
        message: str,
        rules: tuple[str, ...],
        variable: Var | None = None,
        evidence: tuple[Question, Answer] | None = None,
        severity: Severity | None = None,
    ) -> None:
        answer = evidence[1] if evidence else Answer("refuted")
        severity = severity or KINDS[kind].severity
        if answer.blurred:
            self.approximated.append(
                f"{', '.join(rules)}: some guards were taken as unknown, since there are too many cases"
            )
        if answer.guessed:
            message = f"{message.removesuffix('.')}, depending on a template or value that is unknown."
            severity = "warning" if severity == "error" else severity
        values = tuple(value for value in answer.values if value.kind != "unset" and kind != "env_conflict")
        callers = (
            each.rule.id for rule in rules if not self.wiring.is_outside(rule) for each in self.wiring.givers[rule]
        )
        finding = Finding(
            kind, severity, message, rules, variable, values, answer.scenario, implicated=tuple(dict.fromkeys(callers))
        )
        if finding not in self.findings:
            self.findings[finding] = evidence
            self._groups[kind, variable].append(finding)
            self._named[kind, variable].update(rules)

    def report(self) -> Report:
        positions = {rule.id: index for index, rule in enumerate(self.wiring.project.rules)}

        def order(finding: Finding) -> tuple[list[int], str]:
            return [positions[rule] for rule in finding.rules], finding.message

        findings = []
        for (_, variable), group in self._groups.items():
            ordered = sorted(group, key=order)
            findings += ordered if variable is None else ordered[:MAX_LISTED] + _folded(ordered[MAX_LISTED:])
        failures = [Undecided(reason, message, tuple(rules)) for (reason, message), rules in self._failures.items()]
        return Report(tuple(sorted(findings, key=order)), (), (*self.unverified, *failures), tuple(self.approximated))

    async def example(self, wanted: Finding) -> Trace | None:
        for finding, evidence in self.findings.items():
            if (
                evidence
                and finding.example
                and (finding.kind, finding.example) == (wanted.kind, wanted.example)
                and (wanted.folded or finding.rules == wanted.rules)
            ):
                trace = await self._pool.run(Replay(*evidence), max(self._deadline - time.monotonic(), 5))
                return replace(trace, ending=finding.message)
        return None

    async def _ask_maude(self, question: Question) -> Answer | WorkerError:
        if len(self._batch) >= _BATCH:
            self._batch = {}
        batch = self._batch
        leads = not batch
        if question not in batch:
            batch[question] = asyncio.get_running_loop().create_future()
        if leads:  # The first to ask sends the batch, once the others have had their turn.
            await asyncio.sleep(0)
            self._batch = {} if self._batch is batch else self._batch
            for asked, answer in zip(batch, await self._send(tuple(batch)), strict=True):
                batch[asked].set_result(answer)
        return await batch[question]

    async def _send(self, questions: tuple[Question, ...]) -> Iterable[Answer | WorkerError]:
        try:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise WorkerError("timeout", "The time limit was reached.")
            answers = await self._pool.run(Ask(questions), left)
        except WorkerError as error:
            return [error] * len(questions)
        if len(_remembered) > _MAX_REMEMBERED:
            _remembered.clear()
        _remembered.update(zip(questions, answers, strict=True))
        return answers


def forget_answers() -> None:
    _remembered.clear()


def _folded(findings: list[Finding]) -> list[Finding]:
    if not findings:
        return []
    worst = min(findings, key=lambda finding: ("error", "warning", "info").index(finding.severity))
    rules = tuple(dict.fromkeys(rule for finding in findings for rule in finding.rules))
    implicated = tuple(dict.fromkeys(rule for finding in findings for rule in finding.implicated))
    message = f"{len(rules)} rules have further findings like this one: {worst.message}"
    return [replace(worst, message=message, rules=rules, implicated=implicated, folded=True)]
