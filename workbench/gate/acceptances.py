"""Accepts findings, so that they stop blocking until a given day, and tells which acceptances apply today."""

from collections.abc import Iterable, Sequence
from datetime import date

from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.gate.finding_matching import (
    SAME_MEANING,
    link_key,
    name_key,
    pair,
)
from workbench.gate.gaps import accept_gaps, gap_owner, rules_with_open_gaps
from workbench.gate.identities import FindingIdentities, identities_by_position
from workbench.model.expectations import CASCADES, CASCADES_ALLOWED, Acceptance
from workbench.model.findings import Finding
from workbench.model.folding import unfolded
from workbench.model.project import Project
from workbench.model.report import Report, Undecided

INTENDED = "intended"


def acceptances_by_finding(
    project: Project, findings: Sequence[Finding], identities: FindingIdentities | None = None
) -> dict[int, Acceptance]:
    """The acceptance that covers each finding, expired or not, by the finding's position."""
    if not project.accepted:
        return {}
    # A merge, or a policy beside the project's own, can accept one finding twice. The one that lasts longer counts.
    ranked = sorted(project.accepted, key=lambda each: (in_force(each), each.expires or date.max))
    stored = {each.finding: each for each in ranked}
    current = identities_by_position(stored, findings, identities or FindingIdentities(project))
    pairs = pair(reversed(stored), current.values(), SAME_MEANING)
    intended = (known for known, each in stored.items() if each.expires is None and known.kind in CASCADES)
    links = {link_key(known): known for known in intended}
    named = {name_key(known): known for known, each in stored.items() if each.by_name}
    imported = {rule.id for rule in project.rules if rule.entity}
    held = {}
    for position, known in current.items():
        match = pairs.get(known) or links.get(link_key(known))
        if not match and known.rules and imported.issuperset(known.rules):
            match = named.get(name_key(known))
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
    findings = unfolded(each for each in subjects if isinstance(each, Finding))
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
    findings = unfolded(findings)
    others = {rule.id for rule in project.rules}.difference(*(finding.rules for finding in findings))
    held = acceptances_by_finding(project, findings).values()
    dropped = {each.finding for each in held if others.isdisjoint(each.finding.rules)}
    return replace(project, accepted=tuple(each for each in project.accepted if each.finding not in dropped))


def acceptance_states(project: Project, report: Report) -> dict[Acceptance, str]:
    used = set(acceptances_by_finding(project, unfolded(report.findings)).values())
    return {
        each: "expired" if not in_force(each) else "in force" if each in used else "not in use"
        for each in project.accepted
    }
