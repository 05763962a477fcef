"""Baselines and acceptances: telling new findings from known ones, and which no longer block."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.gate.gaps import accept_gaps, gap_owner, rules_with_open_gaps
from workbench.gate.identities import FOLDED, FindingIdentities
from workbench.gate.matching import (
    SAME_MEANING,
    SAME_OR_RENAMED,
    covered_by_folds,
    link_key,
    pair,
    property_part,
    with_fewer_culprits,
)
from workbench.model.expectations import CASCADES, CASCADES_ALLOWED, Acceptance, KnownFinding, Standing
from workbench.model.findings import KINDS, Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report, Undecided

INTENDED = "intended"
_STANDINGS: tuple[Standing, ...] = get_args(Standing)


class Difference(Struct, frozen=True):
    new: tuple[Finding, ...] = ()
    known: tuple[Finding, ...] = ()
    resolved: tuple[KnownFinding, ...] = ()
    evaded: tuple[KnownFinding, ...] = ()  # Violations whose property has since been changed, removed or made vacuous.


def with_expectations(project: Project, report: Report, today: date | None = None) -> Report:
    """The report with its findings marked as accepted or known."""
    if not (project.baseline or project.accepted):
        return report
    findings = list(report.findings)
    identities = FindingIdentities(project)
    lapsed = set()
    for position, acceptance in acceptances_by_finding(project, findings, identities).items():
        if in_force(acceptance, today):
            findings[position] = replace(findings[position], accepted=acceptance.reason.strip())
        elif findings[position].blocks:
            lapsed.add(position)
    for position in _compared(project.baseline or (), project, findings, identities)[0] - lapsed:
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
    intended = (known for known, each in stored.items() if each.expires is None and known.kind in CASCADES)
    links = {link_key(known): known for known in intended}
    held = {}
    for position, known in current.items():
        match = pairs.get(known) or links.get(link_key(known))
        # Whoever accepted that something may happen has not accepted that it does.
        if match and not (match.standing == "possible" and findings[position].certain):
            held[position] = stored[match]
    return held


def with_cascades_allowed(project: Project) -> Project:
    severities = tuple(dict(project.settings.severities + CASCADES_ALLOWED).items())
    return replace(project, settings=replace(project.settings, severities=severities))


def in_force(acceptance: Acceptance, today: date | None = None) -> bool:
    if not acceptance.reason.strip():
        return False
    if acceptance.expires is None:
        return acceptance.finding.kind in CASCADES
    return (today or date.today()) <= acceptance.expires


def accept(project: Project, subjects: Iterable[Finding | Undecided], reason: str, expires: date | None) -> Project:
    """Accept findings, and the gaps that entries of `unverified` report. Raises ProblemsError.

    Only a cascade can be accepted without an expiry date, which marks it as intended.
    """
    subjects, open_rules = list(subjects), rules_with_open_gaps(project)
    findings = [each for each in subjects if isinstance(each, Finding)]
    owners = {gap_owner(each, open_rules): each for each in subjects if isinstance(each, Undecided)}
    if None in owners:
        raise refusal("", f"this is neither a finding nor a gap, so it cannot be accepted: {owners[None].message}")
    if not reason.strip():
        raise refusal("", "give a reason or a ticket")
    if expires is None and (owners or any(finding.kind not in CASCADES for finding in findings)):
        raise refusal("", "give an expiry date; only a cascade can be marked as intended for good")
    if expires is not None and expires < date.today():
        raise refusal("", f"the expiry date {expires} is in the past")
    project = accept_gaps(project, set(filter(None, owners)), reason.strip(), expires)
    identities = FindingIdentities(project)
    entries = [replace(identities.known(each), standing=None if each.certain else "possible") for each in findings]
    added = dict.fromkeys(Acceptance(each, reason.strip(), expires) for each in entries)
    # From now on the acceptance alone lets it pass, so that the baseline does not take over when that ends.
    taken = set(pair(project.baseline or (), entries, SAME_MEANING).values())
    baseline = project.baseline and tuple(replace(e, standing="passing") if e in taken else e for e in project.baseline)
    return replace(project, accepted=(*revoke(project, findings).accepted, *added), baseline=baseline)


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
    """An error whose acceptance has ended is new, even if the baseline has it."""
    change = changes_in(project.baseline or (), project, report)
    held = acceptances_by_finding(project, change.known)
    lapsed = {change.known[position] for position in held if change.known[position].blocks}
    known = tuple(each for each in change.known if each not in lapsed)
    return replace(change, new=change.new + tuple(each for each in change.known if each in lapsed), known=known)


def was_blocking(known: KnownFinding) -> bool:
    return known.standing != "passing" if known.standing else KINDS[known.kind].severity == "error"


def pruned(project: Project, report: Report) -> Project:
    """Without the baseline's resolved entries. It adds none, so it lets nothing new pass."""
    if not project.baseline:
        return project
    gone = set(since_baseline(project, report).resolved)
    return replace(project, baseline=tuple(each for each in project.baseline if each not in gone))


def changes_in(earlier: Sequence[KnownFinding], project: Project, report: Report) -> Difference:
    """A finding that the run may not have looked for is not resolved, nor is a violation whose property says less."""
    change = difference(earlier, project, report.findings)
    if not all(map(is_standing_gap, report.unverified)):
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
    known, resolved = _compared(earlier, project, findings, FindingIdentities(project))
    return Difference(
        new=tuple(finding for position, finding in enumerate(findings) if position not in known),
        known=tuple(finding for position, finding in enumerate(findings) if position in known),
        resolved=resolved,
    )


def _compared(
    earlier: Sequence[KnownFinding], project: Project, findings: Sequence[Finding], identities: FindingIdentities
) -> tuple[set[int], tuple[KnownFinding, ...]]:
    """The positions of the findings that were there before, and the earlier ones that are gone."""
    current = _current(earlier, findings, identities)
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


def _current(
    stored: Iterable[KnownFinding], findings: Sequence[Finding], identities: FindingIdentities
) -> dict[int, KnownFinding]:
    """By position, those of a kind that is stored."""
    kinds = {known.kind for known in stored}
    return {position: identities.known(each) for position, each in enumerate(findings) if each.kind in kinds}
