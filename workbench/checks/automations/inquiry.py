"""Collects what comes of the questions about a project: findings, and what is left undecided."""

import asyncio
from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from workbench.checks.automations.asking import Asker, Check
from workbench.checks.automations.wiring import Wiring
from workbench.model.expressions import Var
from workbench.model.findings import KINDS, Finding, FindingKind, Severity
from workbench.model.report import Reason, Report, Undecided
from workbench.model.traces import Trace
from workbench.workers.automations import Answer, Question, Replay
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool

MAX_LISTED = 50  # Findings of one kind on one variable. The rest are folded into one.

Group = tuple[FindingKind, Var | None]


class Inquiry:
    def __init__(self, wiring: Wiring, pool: Pool, timeout: float, wanted: Finding | None = None) -> None:
        self.wiring = wiring
        self.findings: dict[Finding, tuple[Question, Answer] | None] = {}
        self.unverified: list[Undecided] = []
        self.approximated: list[str] = []
        self._pool = pool
        self._wanted = set(wanted.rules if wanted and not wanted.folded else ())
        self.asker = Asker(pool, timeout)
        self._groups: dict[Group, list[Finding]] = defaultdict(list)
        self._named: dict[Group, set[str]] = defaultdict(set)
        self._turns: dict[Group, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[tuple[Reason, str], dict[str, None]] = defaultdict(dict)

    async def ask(self, question: Question, doubt: str = "") -> Answer:
        """If there is no answer and `doubt` says what that leaves open, the question's rules are unverified."""
        answer = await self.asker.ask(question)
        if isinstance(answer, Answer) and answer.status != "limit":
            return answer
        if isinstance(answer, WorkerError):
            self._failures[answer.reason, answer.message].update(dict.fromkeys(question.rules))
        elif doubt:
            self._failures["limit", f"There are too many cases to tell {doubt}."].update(dict.fromkeys(question.rules))
        return Answer("limit")

    def is_settled(self, kind: FindingKind, variable: Var | None, rules: Collection[str]) -> bool:
        """Whether one more finding would only be folded, and name no new rule. The one that is wanted never is."""
        if self._wanted.issuperset(rules):
            return False
        return len(self._groups[kind, variable]) > MAX_LISTED and self._named[kind, variable].issuperset(rules)

    def unless_settled(self, group: Group, check: Check) -> Check | None:
        """Once findings fold, checks take turns: one answer about a rule makes all the others about it needless."""

        async def in_turn() -> None:
            async with self.asker.holding(self._turns[group]):
                if not self.is_settled(*group, check.rules):
                    await check.run()

        if len(self._groups[group]) <= MAX_LISTED:
            return check
        return None if self.is_settled(*group, check.rules) else Check(check.rules, in_turn)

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
        if self.asker.skipped:
            self._failures["timeout", "The time limit was reached."].update(self.asker.skipped)
        failures = [Undecided(reason, message, tuple(rules)) for (reason, message), rules in self._failures.items()]
        return Report(tuple(sorted(findings, key=order)), (), (*self.unverified, *failures), tuple(self.approximated))

    async def example(self, wanted: Finding) -> Trace | None:
        """Which findings are folded depends on the order of the answers, so any of them may stand for the rest."""
        for finding, evidence in sorted(self.findings.items(), key=lambda each: each[0].example != wanted.example):
            if (
                evidence
                and finding.example
                and (finding.kind, finding.variable) == (wanted.kind, wanted.variable)
                and (
                    set(finding.rules) <= set(wanted.rules)
                    if wanted.folded
                    else (finding.rules, finding.example) == (wanted.rules, wanted.example)
                )
            ):
                trace = await self._pool.run(Replay(*evidence), max(self.asker.seconds_left, 5))
                return replace(trace, ending=finding.message)
        return None


def _folded(findings: list[Finding]) -> list[Finding]:
    if not findings:
        return []
    worst = min(findings, key=lambda finding: ("error", "warning", "info").index(finding.severity))
    rules = tuple(dict.fromkeys(rule for finding in findings for rule in finding.rules))
    implicated = tuple(dict.fromkeys(rule for finding in findings for rule in finding.implicated))
    message = f"{len(rules)} rules have further findings like this one: {worst.message}"
    return [replace(worst, message=message, rules=rules, implicated=implicated, folded=True)]
