"""Verifies the proposals for a finding, and keeps those that remove it and do no harm."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.fixes.agent_edits import agent_proposals
from workbench.checks.fixes.automation_edits import automation_proposals
from workbench.checks.fixes.rule_edits import rule_proposals
from workbench.checks.pacing import Work, paced
from workbench.checks.partitions import partitioning
from workbench.ir.lower.expansion import expanded
from workbench.language.plurals import counted
from workbench.model.expressions import Var
from workbench.model.findings import Finding
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.report import Report

_TRIAL_S = 5.0


class Fix(Struct, frozen=True):
    title: str
    project: Project
    side_effects: tuple[str, ...] = ()  # What else it changes, in sentences.
    rule: str = ""  # The one that it changes or adds; empty if it removes one.


async def verified_fixes(
    project: Project, finding: Finding, verify: Callable[[Project, float], Awaitable[Report]]
) -> list[Fix]:
    """A fix removes the finding, brings no new error, leaves nothing more undecided and silences no rule.

    One that brings a new warning comes after the others.
    """
    by_id = {rule.id: rule for rule in project.authored}
    if finding.folded or not all(each in by_id for each in finding.rules):
        return []
    rules = [by_id[each] for each in finding.rules]
    proposals = [*automation_proposals(project, finding, rules), *rule_proposals(project, finding, rules)]
    proposals += agent_proposals(project, finding)
    if not proposals:
        return []

    async def tried(version: Project) -> Report:
        report = await verify(version, _TRIAL_S)
        if any(entry.reason == "cancelled" for entry in report.unverified):
            raise asyncio.CancelledError
        return report

    near = await paced(_neighbourhood(project, finding))
    for trial in (near, project) if len(near.rules) < len(project.rules) else (project,):
        before = await tried(trial)
        if any(_is_same(each, finding) for each in before.findings):
            break
    else:
        return []  # A trial that does not show the finding cannot show that it is gone.
    ranked = []
    for proposal in proposals:
        after = await tried(proposal.applied_to(trial))
        remains = any(_is_same(each, finding) for each in after.findings)
        if not remains and _troubles(after) <= _troubles(before) and not _is_incomplete(after):
            new, gone = _warnings_only_in(after, before), _warnings_only_in(before, after)
            resolved = sum(not _is_same(each, finding) for each in gone)
            side_effects = (
                proposal.side_effect,
                *(f"It brings a warning: {each.message}" for each in new),
                f"It also resolves {counted(resolved, 'other finding')}." if resolved else "",
            )
            changed = proposal.becomes.id if proposal.becomes else ""
            fix = Fix(proposal.title, proposal.applied_to(project), tuple(filter(None, side_effects)), changed)
            ranked.append((bool(new), fix))
    return [fix for _, fix in sorted(ranked, key=lambda each: each[0])]


def _neighbourhood(project: Project, finding: Finding) -> Work[Project]:
    """The part of the project that can notice an edit of the finding's rules."""
    if project.properties or project.machines or any(rule.agent for rule in project.rules):
        return project
    if any(rule.on for rule in project.rules):
        near = yield from _automations_near(project, set(finding.rules))
    else:
        # An edit here only borrows tests from the finding's own rules, so other partitions cannot notice it.
        groups = yield from partitioning(project)
        near = {rule for group in groups if not set(group).isdisjoint(finding.rules) for rule in group}
    return replace(project, rules=tuple(rule for rule in project.rules if rule.id in near))


def _automations_near(project: Project, named: set[str]) -> Work[set[str]]:
    """Those that write what they read or write, or read what they write. Most of a home is one partition."""
    read: dict[str, set[Var]] = {}
    written: dict[str, set[Var]] = {}
    for rule in expanded(project).rules:
        yield
        read.setdefault(rule.origin or rule.id, set()).update(filter(_is_shared, reads(rule)))
        written.setdefault(rule.origin or rule.id, set()).update(filter(_is_shared, writes(rule)))
    own_reads, own_writes = (set(chain(*(table.get(each, ()) for each in named))) for table in (read, written))
    return named.union(name for name in read if written[name] & (own_reads | own_writes) or read[name] & own_writes)


def _is_shared(var: Var) -> bool:
    return var.scope != "local"


def _identity(finding: Finding) -> object:
    return finding.kind, frozenset(finding.rules), finding.variable, finding.elements


def _is_same(one: Finding, other: Finding) -> bool:
    return _identity(one) == _identity(other)


def _warnings_only_in(report: Report, other: Report) -> list[Finding]:
    known = set(map(_identity, other.findings))
    return [each for each in report.findings if each.severity != "info" and _identity(each) not in known]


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
