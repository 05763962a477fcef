"""Baselines and acceptances: telling new findings from known ones, and which no longer block."""

from collections.abc import Iterable, Sequence
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.gate.identities import FindingIdentities
from workbench.gate.matching import SAME_MEANING, SAME_OR_RENAMED, covered_by_folds, pair
from workbench.model.expectations import CASCADES, Acceptance, KnownFinding
from workbench.model.findings import Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report, Undecided

INTENDED = "intended"


class Difference(Struct, frozen=True):
    new: tuple[Finding, ...] = ()
    known: tuple[Finding, ...] = ()
    resolved: tuple[KnownFinding, ...] = ()


def with_expectations(project: Project, report: Report, today: date | None = None) -> Report:
    """The report with its findings marked as accepted or known."""
    if not (project.baseline or project.accepted):
        return report
    findings = list(report.findings)
    identities = FindingIdentities(project)
    for position, acceptance in acceptances_by_finding(project, findings, identities).items():
        if in_force(acceptance, today):
            findings[position] = replace(findings[position], accepted=acceptance.reason.strip())
    for position in _compared(project.baseline or (), findings, identities)[0]:
        findings[position] = replace(findings[position], known=True)
    return replace(report, findings=tuple(findings))


def acceptances_by_finding(
    project: Project, findings: Sequence[Finding], identities: FindingIdentities | None = None
) -> dict[int, Acceptance]:
    """By the finding's position. Expired ones are among them."""
    if not project.accepted:
        return {}
    # A merge, or a policy beside the project's own, can accept one finding twice. The one that lasts longer counts.
    ranked = sorted(project.accepted, key=lambda each: (in_force(each), each.expires or date.max))
    stored = {each.finding: each for each in ranked}
    current = _current(stored, findings, identities or FindingIdentities(project))
    pairs = pair(reversed(stored), current.values(), SAME_MEANING)
    return {position: stored[pairs[known]] for position, known in current.items() if known in pairs}


def in_force(acceptance: Acceptance, today: date | None = None) -> bool:
    if not acceptance.reason.strip():
        return False
    if acceptance.expires is None:
        return acceptance.finding.kind in CASCADES
    return (today or date.today()) <= acceptance.expires


def accept(project: Project, findings: Iterable[Finding], reason: str, expires: date | None) -> Project:
    """Raises ProblemsError. Only a cascade can be accepted without an expiry date, which marks it as intended."""
    findings = list(findings)
    if not reason.strip():
        raise refusal("", "give a reason or a ticket")
    if expires is None and any(finding.kind not in CASCADES for finding in findings):
        raise refusal("", "give an expiry date; only a cascade can be marked as intended for good")
    if expires is not None and expires < date.today():
        raise refusal("", f"the expiry date {expires} is in the past")
    identities = FindingIdentities(project)
    added = dict.fromkeys(Acceptance(identities.known(finding), reason.strip(), expires) for finding in findings)
    return replace(project, accepted=(*revoke(project, findings).accepted, *added))


def revoke(project: Project, findings: Iterable[Finding]) -> Project:
    """Drop the acceptances of these findings, and none that belongs to a look-alike among the other rules."""
    findings = list(findings)
    others = {rule.id for rule in project.rules}.difference(*(finding.rules for finding in findings))
    held = acceptances_by_finding(project, findings).values()
    dropped = {each.finding for each in held if others.isdisjoint(each.finding.rules)}
    return replace(project, accepted=tuple(each for each in project.accepted if each.finding not in dropped))


def snapshot(project: Project, findings: Iterable[Finding]) -> tuple[KnownFinding, ...]:
    """In an order that does not follow that of the rules, so that a file's diff stays small."""
    return tuple(sorted(map(FindingIdentities(project).known, findings), key=lambda each: (each.kind, each.rules)))


def with_baseline(project: Project, report: Report) -> Project:
    """Raises ProblemsError for a run that was cut short, since the findings that it missed would count as new."""
    require_complete(report)
    return replace(project, baseline=snapshot(project, report.findings))


def since_baseline(project: Project, report: Report) -> Difference:
    return changes_in(project.baseline or (), project, report)


def changes_in(earlier: Sequence[KnownFinding], project: Project, report: Report) -> Difference:
    """A finding that the run may not have looked for is not resolved."""
    change = difference(earlier, project, report.findings)
    if not all(map(is_standing_gap, report.unverified)):
        return replace(change, resolved=())
    unsure = {rule for entry in report.undecided for rule in entry.rules}
    return replace(change, resolved=tuple(known for known in change.resolved if unsure.isdisjoint(known.rules)))


def acceptance_states(project: Project, report: Report) -> dict[Acceptance, str]:
    used = set(acceptances_by_finding(project, report.findings).values())
    return {
        each: "expired" if not in_force(each) else "in force" if each in used else "not in use"
        for each in project.accepted
    }


def require_complete(report: Report) -> None:
    if failures := [each for each in report.unverified if not is_standing_gap(each)]:
        raise ProblemsError(Problem("the run is not complete", each.message) for each in failures)


def is_standing_gap(entry: Undecided) -> bool:
    """What is beyond the model, or a fixed limit on some rules, is the same in every run. A timeout or crash is not."""
    return entry.reason in ("unsupported", "possible") or (entry.reason == "limit" and bool(entry.rules))


def difference(earlier: Sequence[KnownFinding], project: Project, findings: Sequence[Finding]) -> Difference:
    known, resolved = _compared(earlier, findings, FindingIdentities(project))
    return Difference(
        new=tuple(finding for position, finding in enumerate(findings) if position not in known),
        known=tuple(finding for position, finding in enumerate(findings) if position in known),
        resolved=resolved,
    )


def _compared(
    earlier: Sequence[KnownFinding], findings: Sequence[Finding], identities: FindingIdentities
) -> tuple[set[int], tuple[KnownFinding, ...]]:
    """The positions of the findings that were there before, and the earlier ones that are gone."""
    current = _current(earlier, findings, identities)
    pairs = pair(earlier, current.values(), SAME_OR_RENAMED)
    old = pairs.keys() | covered_by_folds(current.values(), earlier)
    standing = {*pairs.values(), *covered_by_folds(earlier, current.values())}
    known = {position for position, each in current.items() if each in old}
    return known, tuple(each for each in earlier if each not in standing)


def _current(
    stored: Iterable[KnownFinding], findings: Sequence[Finding], identities: FindingIdentities
) -> dict[int, KnownFinding]:
    """By position, those of a kind that is stored."""
    kinds = {known.kind for known in stored}
    return {position: identities.known(each) for position, each in enumerate(findings) if each.kind in kinds}
