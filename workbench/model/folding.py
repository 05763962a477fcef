"""Folds the many findings of one kind on one variable into one, and unfolds those of one cause."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from workbench.model.findings import FOLD_AFTER, SEVERITY_RANKS, Finding


def with_rest_folded(findings: Iterable[Finding]) -> list[Finding]:
    """The first findings of each kind on each variable, and the worst of the rest with the rules of them all.

    Lists that were folded apart can be folded again together.
    """
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.kind, finding.variable].append(finding)
    kept: list[Finding] = []
    for group in groups.values():
        listed = [each for each in group if not each.folded]
        count = FOLD_AFTER if group[0].variable else len(listed)
        kept += listed[:count]
        if rest := [*listed[count:], *(each for each in group if each.folded)]:
            worst = min(rest, key=lambda each: (SEVERITY_RANKS[each.severity], not each.certain))
            rules = tuple(dict.fromkeys(rule for each in rest for rule in each.rules))
            kept.append(replace(worst, rules=rules, folded=True))
    return kept


def unfolded(findings: Iterable[Finding]) -> list[Finding]:
    """The findings, with its parts in the place of each that has some."""
    return [part for each in findings for part in each.parts or (each,)]
