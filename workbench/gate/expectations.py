"""Baselines and acceptances: telling new findings from known ones, and which no longer block."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from workbench.analysis.pacing import finish
from workbench.analysis.slicing import Slicer
from workbench.formats.files import refusal
from workbench.model.expectations import CASCADES, Acceptance, KnownFinding
from workbench.model.findings import Finding
from workbench.model.identity import Identities, exact_key, shape_key
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report, Undecided

INTENDED = "intended"

Key = Callable[[KnownFinding], Hashable]
# The closest match comes first, so that a copy of an accepted rule cannot take the acceptance from the original.
_SAME_MEANING: tuple[Key, ...] = (
    lambda known: known,
    lambda known: (exact_key(known), frozenset(known.rules)),
    exact_key,
)
_SAME_OR_RENAMED = (*_SAME_MEANING, shape_key)


class FindingIdentities(Identities):
    """A violated property shows one counterexample of many, so it stands for everything that bears on the property.

    Otherwise a rule that is added later, and violates it too, would pass under the old acceptance.
    """

    def of(self, finding: Finding) -> str:
        identity = super().of(finding)
        named = [ref.id for ref in finding.elements if ref.kind == "property"]
        claims = [claim for claim in self._project.properties if claim.id in named] if named else ()
        return ".".join(
            [identity, *(part for each in claims for part in self.parts_in(self._slicer.for_property(each)))]
        )

    @cached_property
    def _slicer(self) -> Slicer:
        slicer = Slicer(self._project)
        finish(slicer.prepare())
        return slicer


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
    for position in _pair(project.baseline or (), findings, identities, _SAME_OR_RENAMED):
        findings[position] = replace(findings[position], known=True)
    return replace(report, findings=tuple(findings))


def acceptances_by_finding(
    project: Project, findings: Sequence[Finding], identities: Identities | None = None
) -> dict[int, Acceptance]:
    """By the finding's position. Expired ones are among them."""
    if not project.accepted:
        return {}
    stored = [each.finding for each in project.accepted]
    pairs = _pair(stored, findings, identities or FindingIdentities(project), _SAME_MEANING)
    return {position: project.accepted[index] for position, index in pairs.items()}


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
    added = tuple(Acceptance(identities.known(finding), reason.strip(), expires) for finding in findings)
    return replace(project, accepted=revoke(project, findings).accepted + added)


def revoke(project: Project, findings: Iterable[Finding]) -> Project:
    """Drop the acceptances of these findings, and none that belongs to a look-alike among the other rules."""
    findings = list(findings)
    others = {rule.id for rule in project.rules}.difference(*(finding.rules for finding in findings))
    held = acceptances_by_finding(project, findings).values()
    dropped = {each for each in held if others.isdisjoint(each.finding.rules)}
    return replace(project, accepted=tuple(each for each in project.accepted if each not in dropped))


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
    unsure = {rule for entry in report.unverified for rule in entry.rules}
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
    return entry.reason == "unsupported" or (entry.reason == "limit" and bool(entry.rules))


def difference(earlier: Sequence[KnownFinding], project: Project, findings: Sequence[Finding]) -> Difference:
    pairs = _pair(earlier, findings, FindingIdentities(project), _SAME_OR_RENAMED)
    matched = set(pairs.values())
    return Difference(
        new=tuple(finding for position, finding in enumerate(findings) if position not in pairs),
        known=tuple(finding for position, finding in enumerate(findings) if position in pairs),
        resolved=tuple(known for index, known in enumerate(earlier) if index not in matched),
    )


def _pair(
    stored: Sequence[KnownFinding], findings: Sequence[Finding], identities: Identities, keys: Iterable[Key]
) -> dict[int, int]:
    """Finding's position -> stored entry's position. Each entry stands for one finding at most."""
    kinds = {known.kind for known in stored}
    current = {position: identities.known(each) for position, each in enumerate(findings) if each.kind in kinds}
    free = dict(enumerate(stored))
    pairs: dict[int, int] = {}
    for key in keys:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, known in free.items():
            waiting[key(known)].append(index)
        for position in list(current) if free else ():
            if queue := waiting.get(key(current[position])):
                pairs[position] = queue.popleft()
                del current[position], free[pairs[position]]
    return pairs
