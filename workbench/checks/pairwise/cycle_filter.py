"""Shows without a search that a ring of cascades cannot go round, because it needs a reading to have two values."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from workbench.checks.pairwise.boxes import ANYTHING, Dimension, Interval, boxes_of, hull
from workbench.checks.pairwise.cycles import Feedback, computes
from workbench.checks.pairwise.index import RuleIndex
from workbench.model.findings import Finding
from workbench.model.graphs import strong_components

_LONG_RING = 7  # Variables. A search gets round a shorter one quickly.


def without_broken_rings(groups: list[Feedback], cascades: list[Finding], index: RuleIndex) -> list[Feedback]:
    """The feedback groups that still need a search.

    Rules that compute nothing from their group fire for ever only in a ring of cascades, or in a conflict.
    """
    enables: dict[str, list[str]] = defaultdict(list)
    for cascade in cascades if groups else ():
        enables[cascade.rules[0]] += cascade.rules[1:]
    kept = []
    for group in groups:
        is_eligible = len(group.variables) >= _LONG_RING and not computes(group.variables, index)
        if not (is_eligible and _is_broken(group, enables)):
            kept.append(group)
    return kept


def _is_broken(group: Feedback, enables: Mapping[str, Sequence[str]]) -> bool:
    inside = set(group.variables)
    bounds: dict[Dimension, dict[str, Interval]] = defaultdict(dict)
    for entry in group.writers:
        for dimension, interval in hull(boxes_of(entry.shape.outline.when, entry.variables)).items():
            if dimension[0] not in inside:
                bounds[dimension][entry.rule.id] = interval
    rules = {entry.rule.id for entry in group.writers}
    for intervals in bounds.values():
        lows = {low for low, _ in intervals.values()}
        if max(lows) <= min(high for _, high in intervals.values()):
            continue
        for point in lows:
            awake = {rule for rule in rules if _contains(intervals.get(rule, ANYTHING), point)}
            if _has_ring(awake, enables):
                break
        else:
            return True
    return False


def _contains(interval: Interval, point: float) -> bool:
    return interval[0] <= point <= interval[1]


def _has_ring(rules: Collection[str], enables: Mapping[str, Sequence[str]]) -> bool:
    components = strong_components(rules, lambda rule: (each for each in enables.get(rule, ()) if each in rules))
    return any(len(each) > 1 for each in components)
