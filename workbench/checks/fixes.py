"""Edits that remove a finding. Each is verified before it is offered."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.pacing import Work, paced
from workbench.checks.partitions import partitioning
from workbench.language.expression_parser import Context
from workbench.language.printing import quote, show, show_number, show_variable
from workbench.model.expressions import (
    TRUE,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    conjuncts,
    negation,
    number,
    variables_in,
)
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.model.rules import Rule
from workbench.model.steps import HIGH_IMPACT, Approval, Grant, Step, ToolCall, Write, expressions_in, flatten

_CLASHES = ("state_conflict", "env_conflict", "tool_call_conflict")
_TRIAL_S = 5.0


class Fix(Struct, frozen=True):
    title: str
    project: Project


class _Edit(Struct, frozen=True):
    title: str
    rule: Rule
    becomes: Rule | None

    def applied_to(self, project: Project) -> Project:
        rules = (self.becomes if rule.id == self.rule.id else rule for rule in project.rules)
        return replace(project, rules=tuple(filter(None, rules)))


async def verified_fixes(
    project: Project, finding: Finding, verify: Callable[[Project, float], Awaitable[Report]]
) -> list[Fix]:
    """A fix removes the finding, brings no new error, leaves nothing more undecided and silences no rule."""
    by_id = {rule.id: rule for rule in project.rules}
    if finding.folded or not all(each in by_id for each in finding.rules):
        return []
    edits = list(_proposals(finding, [by_id[each] for each in finding.rules], project.settings.priority_arbitrates))
    if not edits:
        return []

    async def tried(version: Project) -> Report:
        report = await verify(version, _TRIAL_S)
        if any(entry.reason == "cancelled" for entry in report.unverified):
            raise asyncio.CancelledError
        return report

    trial = await paced(_neighbourhood(project, finding))
    before = await tried(trial)
    fixes = []
    for edit in edits:
        after = await tried(edit.applied_to(trial))
        remains = any(_identity(each) == _identity(finding) for each in after.findings)
        if not remains and _troubles(after) <= _troubles(before) and not _is_incomplete(after):
            fixes.append(Fix(edit.title, edit.applied_to(project)))
    return fixes


def _neighbourhood(project: Project, finding: Finding) -> Work[Project]:
    """An edit here only borrows tests from the finding's own rules, so other partitions cannot notice it."""
    if project.properties or project.machines or any(rule.agent or rule.on for rule in project.rules):
        return project
    groups = yield from partitioning(project)
    near = {rule for group in groups if not set(group).isdisjoint(finding.rules) for rule in group}
    return replace(project, rules=tuple(rule for rule in project.rules if rule.id in near))


def _identity(finding: Finding) -> object:
    return finding.kind, frozenset(finding.rules), finding.variable, finding.elements


def _troubles(report: Report) -> set[object]:
    serious = (each for each in report.findings if each.severity == "error" or each.kind == "never_fires")
    # Which findings are listed and which are folded shifts with any edit, and a property may fail by another path.
    crowded = {(each.kind, each.variable) for each in report.findings if each.folded}
    return {
        each.elements or ((each.kind, each.variable) if (each.kind, each.variable) in crowded else _identity(each))
        for each in serious
    } | {entry.subject or entry.rules for entry in report.unverified}


def _is_incomplete(report: Report) -> bool:
    return any(entry.subject is None and entry.reason not in ("unsupported", "limit") for entry in report.unverified)


def _proposals(finding: Finding, rules: list[Rule], arbitrates: bool) -> Iterator[_Edit]:
    if finding.kind == "approval_gate_bypass":
        yield from _approvals(rules[0])
    elif finding.kind == "overwritten_write" and finding.variable:
        yield _without_lost_writes(rules[0], finding.variable)
    elif len(rules) != 2:
        return
    elif finding.kind == "redundant" and _stands_in(rules[0], rules[1], arbitrates):
        yield _Edit(f"Remove {quote(rules[1].id)}", rules[1], None)
    for rule, other in (rules, rules[::-1]) if len(rules) == 2 else ():
        if finding.kind in _CLASHES:
            yield from _dead_bands(rule, other)
            yield from _narrowed(rule, other)
        elif finding.kind == "capability_shadowing":
            raised = replace(rule, priority=other.priority + 1)
            yield _Edit(f"Give {quote(rule.id)} priority {raised.priority}", rule, raised)
        elif finding.kind == "pack_tool_composition_mismatch" and finding.variable:
            yield from _reshaped(rule, other, finding.variable.name)


def _stands_in(kept: Rule, removed: Rule, arbitrates: bool) -> bool:
    """A rule that needs more authority, or gives way sooner, may not run where the other would."""
    return kept.authority <= removed.authority and not (arbitrates and kept.priority < removed.priority)


def _narrowed(rule: Rule, other: Rule) -> Iterator[_Edit]:
    own = conjuncts(rule.when)
    rest = all_of(test for test in conjuncts(other.when) if test not in own)
    if rest != TRUE:
        added = negation(rest)
        title = f"Let {quote(rule.id)} fire only when {quote(other.id)} cannot: add “{show(added, Context.of(rule))}”"
        yield _Edit(title, rule, replace(rule, when=all_of([rule.when, added])))


def _dead_bands(rule: Rule, other: Rule) -> Iterator[_Edit]:
    """Moves this rule's threshold past the other's, and leaves a gap in which neither fires."""
    for test in conjuncts(rule.when):
        for rival in conjuncts(other.when):
            own, theirs = _threshold(test), _threshold(rival)
            if own and theirs and own[0] == theirs[0] and own[1] != theirs[1]:
                var, rises, _ = own
                gap = Fraction(1, theirs[2].denominator)
                limit = theirs[2] + (gap if rises else -gap)
                moved = Compare(">" if rises else "<", var, number(limit))
                when = all_of(moved if each is test else each for each in conjuncts(rule.when))
                side = "above" if rises else "below"
                title = f"Add a dead band: {quote(rule.id)} fires {side} {show_number(limit)} on {show_variable(var)}"
                yield _Edit(title, rule, replace(rule, when=when))


def _threshold(test: Expr) -> tuple[Var, bool, Fraction] | None:
    """The variable, whether the test holds above the number, and the number."""
    match test:
        case Compare("<" | "<=" | ">" | ">=" as operator, Var() as var, Value("integer" | "real", amount)):
            return var, operator[0] == ">", Fraction(str(float(amount))) if abs(amount) < 1e15 else Fraction(amount)
    return None


def _approvals(rule: Rule) -> Iterator[_Edit]:
    for position, step in enumerate(rule.then):
        calls = [each for each in flatten((step,)) if isinstance(each, ToolCall) and each.capability == HIGH_IMPACT]
        if calls:
            later = next((each for each in rule.then[position:] if isinstance(each, Approval)), None)
            rest = tuple(each for each in rule.then[position:] if each is not later)
            then = (*rule.then[:position], later or Approval(calls[0].tool), *rest)
            verb = "Move the approval" if later else "Add an approval"
            yield _Edit(f"{verb} before the call of {quote(calls[0].tool)}", rule, replace(rule, then=then))
            return


def _without_lost_writes(rule: Rule, var: Var) -> _Edit:
    writes = [position for position, step in enumerate(rule.then) if isinstance(step, Write) and step.target == var]
    read = any(var in variables_in(each) for each in expressions_in(rule.then))
    then = tuple(step for position, step in enumerate(rule.then) if read or position not in writes[:-1])
    return _Edit(f"Keep only the last write of {show_variable(var)}", rule, replace(rule, then=then))


def _reshaped(rule: Rule, other: Rule, capability: str) -> Iterator[_Edit]:
    def is_it(step: Step) -> bool:
        return isinstance(step, Grant) and step.capability == capability

    for grant in filter(is_it, other.then):
        assert isinstance(grant, Grant)
        then = tuple(grant if is_it(step) else step for step in rule.then)
        yield _Edit(f"Let {quote(rule.id)} grant the shape {quote(grant.shape)}", rule, replace(rule, then=then))
        return
