"""Verifies the proposals for a finding, and keeps those that remove it and do no harm."""

from collections.abc import Awaitable, Callable, Collection
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.fixes.agent_edits import agent_proposals
from workbench.checks.fixes.automation_edits import automation_proposals
from workbench.checks.fixes.proposals import Proposal
from workbench.checks.fixes.rule_edits import rule_proposals
from workbench.checks.partitions import partitioning
from workbench.ir.lower.expansion import expanded
from workbench.language.plurals import counted
from workbench.model.expressions import Var
from workbench.model.findings import Finding
from workbench.model.folding import unfolded
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.workers.batching import raise_if_cancelled
from workbench.workers.threads import in_thread

_TRIAL_S = 5.0


class Fix(Struct, frozen=True):
    title: str
    project: Project
    side_effects: tuple[str, ...] = ()  # What else it changes, in sentences.
    rule: str = ""  # The one that it changes or adds; empty if it removes one.


async def verified_fixes(
    project: Project, finding: Finding, verify: Callable[[Project, float], Awaitable[Report]]
) -> list[Fix]:
    """The proposals for a finding that pass their trial.

    A fix removes the finding, brings no new error, leaves nothing more undecided and silences no rule.

    One that brings a new warning comes after the others. Of several findings with one cause, it is for the first.
    """
    by_id = {rule.id: rule for rule in project.authored}
    finding = unfolded([finding])[0]
    if finding.folded or not all(each in by_id for each in finding.rules):
        return []
    rules = [by_id[each] for each in finding.rules]
    proposals = [*automation_proposals(project, finding, rules), *rule_proposals(project, finding, rules)]
    proposals += agent_proposals(project, finding)
    if not proposals:
        return []

    async def tried(version: Project) -> Report:
        report = await verify(version, _TRIAL_S)
        raise_if_cancelled()
        return replace(report, findings=tuple(unfolded(report.findings)))

    passed: list[
        tuple[Proposal, list[Finding], int]
    ] = []  # With the warnings that it brings, and how many it resolves.
    remark = ""
    for trial in await _trial_projects(project, finding):
        before = await tried(trial)
        if passed and _is_incomplete(before):
            remark = "Its neighbours could not be checked in time, so verify the whole afterwards."
            break
        if not any(_is_same(each, finding) for each in before.findings):
            continue  # A trial that does not show the finding cannot show that it is gone.
        passed = []
        for proposal in proposals:
            after = await tried(proposal.applied_to(trial))
            remains = any(_is_same(each, finding) for each in after.findings)
            if not remains and _troubles(after) <= _troubles(before) and not _is_incomplete(after):
                resolved = sum(not _is_same(each, finding) for each in _warnings_only_in(before, after))
                passed.append((proposal, _warnings_only_in(after, before), resolved))
        if not (proposals := [each[0] for each in passed]):
            break
    fixes = []
    for proposal, warnings, resolved in sorted(passed, key=lambda each: bool(each[1])):
        side_effects = (
            proposal.side_effect,
            *(f"It brings a warning: {each.message}" for each in warnings),
            f"It also resolves {counted(resolved, 'other finding')}." if resolved else "",
            remark,
        )
        changed = proposal.becomes.id if proposal.becomes else ""
        fixes.append(Fix(proposal.title, proposal.applied_to(project), tuple(filter(None, side_effects)), changed))
    return fixes


async def _trial_projects(project: Project, finding: Finding) -> list[Project]:
    """The part that can notice an edit. In a home the finding's own automations come first, which is far quicker."""
    if project.machines or any(rule.agent for rule in project.rules):
        return [project]
    if not any(rule.on for rule in project.rules):
        # An edit here only borrows tests from the finding's own rules, so other partitions cannot notice it.
        groups = [] if project.properties else await in_thread(partitioning, project)
        near = {rule for group in groups if not set(group).isdisjoint(finding.rules) for rule in group}
        return [project if project.properties else _only(project, near)]
    own = _only(replace(project, properties=()), finding.rules)
    if not project.properties:
        project = _only(project, await in_thread(_automations_near, project, set(finding.rules)))
    return [own, project] if project.is_home and own != project else [project]


def _only(project: Project, rules: Collection[str]) -> Project:
    return replace(project, rules=tuple(rule for rule in project.rules if rule.id in rules))


def _automations_near(project: Project, named: set[str]) -> set[str]:
    """The named automations, and those that write what they read or write, or read what they write.

    Most of a home is one partition.
    """
    read: dict[str, set[Var]] = {}
    written: dict[str, set[Var]] = {}
    for rule in expanded(project).rules:
        read.setdefault(rule.origin or rule.id, set()).update(filter(_is_shared, reads(rule)))
        written.setdefault(rule.origin or rule.id, set()).update(filter(_is_shared, writes(rule)))
    own_reads, own_writes = (set(chain(*(table.get(each, ()) for each in named))) for table in (read, written))
    return named.union(name for name in read if written[name] & (own_reads | own_writes) or read[name] & own_writes)


def _is_shared(var: Var) -> bool:
    return var.scope != "local"


def _identity(finding: Finding) -> object:
    return finding.kind, frozenset(finding.rules), finding.variable, finding.elements, finding.cause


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
