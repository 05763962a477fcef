"""Compares findings with earlier ones, such as the baseline, to tell which are new, known or resolved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.common_causes import with_causes_folded
from workbench.gate.acceptances import acceptances_by_finding, in_force
from workbench.gate.finding_matching import (
    SAME_OR_RENAMED,
    covered_by_folds,
    pair,
    property_part,
    with_fewer_culprits,
)
from workbench.gate.gaps import is_lasting
from workbench.gate.identities import FOLDED, FindingIdentities, identities_by_position
from workbench.model.expectations import KnownFinding, Standing
from workbench.model.findings import KINDS, Finding
from workbench.model.folding import unfolded
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report

_STANDINGS: tuple[Standing, ...] = get_args(Standing)


class FindingChanges(Struct, frozen=True):
    """The result of comparing today's findings with earlier ones."""

    new: tuple[Finding, ...] = ()
    known: tuple[Finding, ...] = ()
    resolved: tuple[KnownFinding, ...] = ()
    evaded: tuple[KnownFinding, ...] = ()  # Violations whose property has since been changed, removed or made vacuous.


def mark_accepted_and_known(project: Project, report: Report, today: date | None = None) -> Report:
    """The report with its findings marked as accepted or known."""
    if not (project.baseline or project.accepted):
        return report
    findings = unfolded(report.findings)
    identities = FindingIdentities(project)
    lapsed = set()
    for position, acceptance in acceptances_by_finding(project, findings, identities).items():
        if in_force(acceptance, today):
            findings[position] = replace(findings[position], accepted=acceptance.reason.strip())
        elif findings[position].blocks:
            lapsed.add(position)
    for position in _compared(project.baseline or (), project, findings, identities)[0] - lapsed:
        findings[position] = replace(findings[position], known=True)
    return replace(report, findings=with_causes_folded(findings, project))


def snapshot(project: Project, findings: Iterable[Finding]) -> tuple[KnownFinding, ...]:
    """The findings as baseline entries, sorted so that reordering the rules does not change the file."""
    entries = map(FindingIdentities(project).known, unfolded(findings))
    return tuple(sorted(entries, key=lambda each: (each.kind, each.rules)))


def with_baseline(project: Project, report: Report) -> Project:
    """The project with the report's findings as its baseline.

    Raises ProblemsError for a run that was cut short, since the findings that it missed would count as new.
    """
    require_complete(report)
    return replace(project, baseline=snapshot(project, report.findings))


def since_baseline(project: Project, report: Report) -> FindingChanges:
    """Compare the report with the project's baseline. An error whose acceptance has ended is new."""
    change = changes_in(project.baseline or (), project, report)
    known = unfolded(change.known)
    lapsed = {known[position] for position in acceptances_by_finding(project, known) if known[position].blocks}
    return replace(
        change,
        new=change.new + tuple(each for each in known if each in lapsed),
        known=with_causes_folded((each for each in known if each not in lapsed), project),
    )


def was_blocking(known: KnownFinding) -> bool:
    return known.standing != "passing" if known.standing else KINDS[known.kind].severity == "error"


def pruned(project: Project, report: Report) -> Project:
    """The project without its baseline's resolved entries. It adds none, so it lets nothing new pass."""
    if not project.baseline:
        return project
    gone = set(since_baseline(project, report).resolved)
    return replace(project, baseline=tuple(each for each in project.baseline if each not in gone))


def changes_in(earlier: Sequence[KnownFinding], project: Project, report: Report) -> FindingChanges:
    """Compare the report with earlier findings.

    A finding that the run may not have looked for is not resolved, nor is a violation whose property says less.
    """
    change = difference(earlier, project, report.findings)
    if not all(map(is_lasting, report.unverified)):
        return replace(change, resolved=())
    unsure = {rule for entry in report.undecided for rule in entry.rules}
    outcomes = _property_outcomes(project, report) if change.resolved else {}
    gone: dict[str, list[KnownFinding]] = defaultdict(list)
    for known in change.resolved:
        if unsure.isdisjoint(known.rules):
            is_violation = known.kind == "property_violated"
            gone[outcomes.get(property_part(known), "evaded") if is_violation else "resolved"].append(known)
    return replace(change, resolved=tuple(gone["resolved"]), evaded=tuple(gone["evaded"]))


def _property_outcomes(project: Project, report: Report) -> dict[str, str]:
    """What has become of an earlier violation of each property, by the property's digest."""
    outcomes = {Ref("property", claim.id): "resolved" for claim in project.properties}
    for entry in report.unverified:
        if entry.subject in outcomes:
            outcomes[entry.subject] = "open"
    for finding in report.findings:
        if finding.kind in ("vacuous", "property_violated"):
            outcomes[finding.elements[0]] = "evaded" if finding.kind == "vacuous" else "open"
    identities = FindingIdentities(project)
    return {identities.part(ref): outcome for ref, outcome in outcomes.items()}


def require_complete(report: Report) -> None:
    if failures := [each for each in report.unverified if not is_lasting(each)]:
        raise ProblemsError(Problem("the run is not complete", each.message) for each in failures)


def difference(earlier: Sequence[KnownFinding], project: Project, findings: Sequence[Finding]) -> FindingChanges:
    single = unfolded(findings)
    known, resolved = _compared(earlier, project, single, FindingIdentities(project))
    return FindingChanges(
        new=with_causes_folded((each for position, each in enumerate(single) if position not in known), project),
        known=with_causes_folded((each for position, each in enumerate(single) if position in known), project),
        resolved=resolved,
    )


def _compared(
    earlier: Sequence[KnownFinding], project: Project, findings: Sequence[Finding], identities: FindingIdentities
) -> tuple[set[int], tuple[KnownFinding, ...]]:
    """The positions of the findings that were there before, and the earlier ones that are gone."""
    current = identities_by_position(earlier, findings, identities)
    pairs = pair(earlier, current.values(), SAME_OR_RENAMED)
    # Without a rule, a state that must never be reached is no easier to reach. A goal may well be harder.
    safety = {Ref("property", claim.id) for claim in project.properties if claim.kind in ("never", "always")}
    for position, now in current.items():
        if now not in pairs and now.kind == "property_violated" and findings[position].elements[0] in safety:
            pairs.update((now, before) for before in earlier if with_fewer_culprits(now, before))
    old = {now for now, before in pairs.items() if not _is_worse(now, before)}
    folds = [each for each in earlier if each.identity.endswith(FOLDED)]
    old |= {
        now
        for now in covered_by_folds(current.values(), earlier) - pairs.keys()
        if any(fold.kind == now.kind and not _is_worse(now, fold) for fold in folds)
    }
    standing = {*pairs.values(), *covered_by_folds(earlier, current.values())}
    known = {position for position, each in current.items() if each in old}
    return known, tuple(each for each in earlier if each not in standing)


def _is_worse(now: KnownFinding, before: KnownFinding) -> bool:
    return _STANDINGS.index(now.standing or "error") > _STANDINGS.index(before.standing or "error")
