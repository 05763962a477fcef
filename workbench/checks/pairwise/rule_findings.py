"""All the findings about level-triggered rules that need no search."""

from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from workbench.checks.pairwise.candidate_pairs import Usage
from workbench.checks.pairwise.escalation_chains import escalation_chains
from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.spelling import misspellings, mixed_numbers, near_misses
from workbench.checks.partitions import group_keys, partitioning
from workbench.language.printing import quote, shortened
from workbench.model.expressions import Var
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.report import Report, Statistics, Undecided
from workbench.model.steps import ToolCall, flatten


def review(project: Project, index: RuleIndex, elsewhere: Collection[Var]) -> Report:
    """Collects the findings about level-triggered rules.

    From an index that is up to date. `elsewhere` are the variables that other parts of the project name.
    """
    findings, undecided = list[Finding](), list[Undecided]()
    for outcome in index.outcomes.values():
        findings += outcome.findings
        undecided += outcome.undecided
    entries = index.entries.values()
    if unknowns := {entry.rule.id: entry.unknowns for entry in entries if entry.unknowns}:
        findings = [_doubted(each, unknowns) for each in findings]
    agents = {entry.rule.id: entry for entry in entries if entry.rule.agent}
    cascades = [each for each in findings if each.kind == "agent_loop_cascade" and not each.folded]
    findings += escalation_chains(cascades, agents)
    findings += [finding for entry in agents.values() for finding in near_misses(entry)]
    calls = (step for entry in agents.values() for step in flatten(entry.rule.then) if isinstance(step, ToolCall))
    if project.settings.jurisdictions is None and next(calls, None):
        message = "The project lists no allowed jurisdictions, so no tool call is checked for where it runs."
        findings.append(Finding("no_jurisdiction_list", "warning", message))
    findings += mixed_numbers(index)
    findings += misspellings(index, elsewhere)
    approximated = [
        f"In rule {quote(entry.rule.id)}, {quote(text)} is treated as unknown."
        for entry in entries
        if entry.unknowns
        for text in dict.fromkeys(entry.unknowns)
    ]
    return Report(tuple(findings), unverified=tuple(undecided), approximated=tuple(sorted(approximated)))


def _doubted(finding: Finding, unknowns: Mapping[str, tuple[str, ...]]) -> Finding:
    """The finding as a possible one, if a rule of it is not wholly understood."""
    texts = tuple(dict.fromkeys(shortened(text) for rule in finding.rules for text in unknowns.get(rule, ())))
    is_sure = not texts or finding.folded or finding.kind == "never_fires"
    return finding if is_sure else replace(finding, certain=False, unknowns=texts)


def statistics(project: Project, index: RuleIndex) -> Statistics:
    if len(index.entries) == len(project.rules) and not any(entry.shape.steps_read for entry in index.entries.values()):
        # The index then knows every link, and is quicker to ask than the rules.
        links = (
            [entry.rule for entry in (*usage.setters, *usage.readers)]
            for var, usage in index.usage.items()
            if usage.setters and var.scope != "hidden" and not _is_at_home(var, usage)
        )
        sizes = list(Counter(group_keys(project.rules, links)).values())
    else:
        added = {rule.id for rule in project.rules if rule.origin or rule.passive}
        sizes = [size for group in partitioning(project) if (size := len(set(group) - added))]
    pairs = len(index.entries) * (len(index.entries) - 1) // 2
    checked = min(pairs, sum(outcome.pairs for outcome in index.outcomes.values()))
    return Statistics(len(sizes), max(sizes, default=0), checked, pairs - checked)


def _is_at_home(var: Var, usage: Usage) -> bool:
    """Whether only the rules of its own Thing use it, which are in one group anyway."""
    for entry in (*usage.setters, *usage.readers):
        if entry.rule.thing != var.owner or entry.rule.agent:
            return False
    return bool(var.owner)
