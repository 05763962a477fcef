"""Joins the reports of the single checks into one."""

from collections import defaultdict
from itertools import chain

from msgspec.structs import replace

from workbench.checks.common_causes import with_causes_folded
from workbench.checks.finding_order import Stakes
from workbench.ir.lower.agents import needs_expansion
from workbench.ir.lower.templates import as_drawn
from workbench.model.findings import KINDS, SEVERITY_RANKS, Finding
from workbench.model.project import Project
from workbench.model.report import Report

_KIND_ORDER = {kind: position for position, kind in enumerate(KINDS)}


def merged_report(project: Project, parts: list[Report]) -> Report:
    """Joins the reports, in the author's terms.

    The worst findings come first, then those with most at stake, and within a kind in the order of the rules.
    """
    if needs_expansion(project):
        from workbench.checks.agents.reporting import in_authors_terms

        parts = [in_authors_terms(project, part) for part in parts]
    if project.has_code:
        parts = [
            replace(part, findings=tuple(_on_templates(each, project) for each in part.findings)) for part in parts
        ]
    rules = tuple([rule.id for rule in project.rules])
    place = dict(zip(rules, range(len(rules)), strict=True))
    chosen, stakes = dict(project.settings.severities), Stakes(project)
    groups: dict[tuple[int, int, int, bool], list[Finding]] = defaultdict(list)
    # Both searches for loops look at level-triggered rules whose effects are undone. The later one shows a whole round.
    loops = {frozenset(each.rules): each for part in parts for each in part.findings if _is_sure_loop(each)}
    for each in chain.from_iterable(part.findings for part in parts):
        if loops and _is_sure_loop(each) and loops[frozenset(each.rules)] is not each:
            continue
        # A finding that has been played down, such as a clash that priority settles, stays so.
        if each.kind in chosen and each.severity == KINDS[each.kind].severity:
            each = replace(each, severity=chosen[each.kind])
        groups[SEVERITY_RANKS[each.severity], stakes.rank(each), _KIND_ORDER[each.kind], each.folded].append(each)
    findings: list[Finding] = []
    for key in sorted(groups):
        findings += sorted(
            groups[key], key=lambda each: (place.get(each.rules[0], 0), each.message) if each.rules else (0, "")
        )
    return Report(
        with_causes_folded(findings, project),
        tuple(result for part in parts for result in part.properties),
        tuple(dict.fromkeys(entry for part in parts for entry in part.unverified)),
        tuple(dict.fromkeys(text for part in parts for text in part.approximated)),
        rules,
        assumptions=tuple(dict.fromkeys(text for part in parts for text in part.assumptions)),
    )


def _on_templates(finding: Finding, project: Project) -> Finding:
    return replace(finding, elements=tuple(dict.fromkeys(as_drawn(ref, project) for ref in finding.elements)))


def _is_sure_loop(finding: Finding) -> bool:
    return finding.kind == "loop" and finding.severity == "error" and finding.certain
