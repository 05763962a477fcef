"""Accepting gaps: the parts of an imported rule that the model leaves out."""

import re
from collections.abc import Callable, Collection
from datetime import date

from msgspec.structs import replace

from workbench.ir.lower.home import with_found_gaps
from workbench.model.project import Project
from workbench.model.report import Undecided
from workbench.model.rules import Gap, Rule


def rules_with_open_gaps(project: Project) -> dict[str, Rule]:
    rules = with_found_gaps(project).rules
    return {rule.id: rule for rule in rules if rule.gaps and rule.enabled and rule.open_gaps(project.effects)}


def gap_owner(entry: Undecided, open_rules: Collection[str]) -> str | None:
    """The rule whose gaps the entry reports, if that is what it reports."""
    about_one = entry.reason == "unsupported" and len(entry.rules) == 1 and entry.rules[0] in open_rules
    return entry.rules[0] if about_one and not (entry.subject and entry.subject.kind == "property") else None


def accept_gaps(project: Project, rules: Collection[str], reason: str, expires: date | None) -> Project:
    """Accept all the gaps of these rules. An empty reason opens them again."""
    return _changed(with_found_gaps(project, rules), lambda rule, gap: rule.id in rules, reason, expires)


def accepted_gaps(project: Project) -> list[tuple[str, Gap]]:
    return [(rule.id, gap) for rule in project.rules for gap in rule.gaps if gap.accepted]


def with_gap_decisions(keeper: Project, before: Project, after: Project) -> Project:
    """Stores in a project, or in a policy, what was decided about gaps between `before` and `after`.

    A policy does not have the rule, so it gets one of that id which holds the accepted gaps and does nothing.
    """
    decided = {new.id: new for old, new in zip(before.rules, after.rules, strict=True) if old.gaps != new.gaps}
    rules = []
    for rule in (*keeper.rules, *(Rule(name) for name in decided if all(name != each.id for each in keeper.rules))):
        if rule.id not in decided:
            rules.append(rule)
        elif rule != Rule(rule.id, gaps=rule.gaps) or keeper.rules == before.rules:
            rules.append(replace(rule, gaps=decided[rule.id].gaps))
        elif gaps := tuple(gap for gap in decided[rule.id].gaps if gap.accepted):
            rules.append(replace(rule, gaps=gaps))
    return replace(keeper, rules=tuple(rules))


def with_expired_gaps_open(project: Project) -> Project:
    """Reopen the gaps whose acceptance has expired. With none, it returns the very same object."""
    today = date.today()
    return _changed(project, lambda rule, gap: gap.expires is not None and gap.expires < today, "", None)


def _changed(project: Project, chosen: Callable[[Rule, Gap], bool], reason: str, expires: date | None) -> Project:
    def changed(rule: Rule) -> Rule:
        gaps = (replace(gap, accepted=reason, expires=expires) if chosen(rule, gap) else gap for gap in rule.gaps)
        return replace(rule, gaps=tuple(gaps))

    if not any(chosen(rule, gap) for rule in project.rules for gap in rule.gaps):
        return project
    return replace(project, rules=tuple(changed(rule) if rule.gaps else rule for rule in project.rules))


def is_lasting(entry: Undecided) -> bool:
    """Whether every run would leave this undecided, as it would not a timeout or a crash."""
    return entry.reason in ("unsupported", "possible") or (entry.reason == "limit" and bool(entry.rules))


def placeless(gap: Gap) -> Gap:
    """The gap without its file, line and acceptance, so that it is recognised after its rule has moved."""
    return replace(gap, reason=re.sub(r"^.*?, line \d+: ", "", gap.reason), accepted="", expires=None)
