"""Folds the possible races that rest on one unknown call into one finding.

Acceptances and baselines hold the single races, so they do not depend on which others there are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.ir.lower.home.wording import without_stand_ins
from workbench.language.plurals import listing
from workbench.language.printing import in_sentence, show_variable
from workbench.model.findings import Finding
from workbench.model.folding import unfolded
from workbench.model.home import is_of_a_call
from workbench.model.project import Project


def with_causes_folded(findings: Iterable[Finding], project: Project) -> tuple[Finding, ...]:
    """The findings, with each such group in the place of its first. Known ones are kept apart from new ones."""
    single = unfolded(findings)
    alike: dict[bool, dict[int, Finding]] = defaultdict(dict)
    for position, each in enumerate(single):
        if each.kind == "state_conflict" and each.blocks and not (each.certain or each.folded):
            alike[each.known][position] = each
    shown = dict(enumerate(single))
    for unknown, (first, *others) in (group for each in alike.values() for group in _groups(each)):
        shown[first] = _as_one(unknown, (shown[first], *map(shown.pop, others)), project)
    return tuple(shown.values())


def _groups(findings: dict[int, Finding]) -> Iterator[tuple[str, list[int]]]:
    """Each unknown with the positions of its findings. One that several would take goes to the commonest."""
    while counts := Counter(text for each in findings.values() for text in each.unknowns if is_of_a_call(text)):
        ((unknown, count),) = counts.most_common(1)
        if count < 2:
            return
        yield unknown, [position for position, each in findings.items() if unknown in each.unknowns]
        findings = {position: each for position, each in findings.items() if unknown not in each.unknowns}


def _as_one(unknown: str, parts: tuple[Finding, ...], project: Project) -> Finding:
    titles = {rule.id: rule.title for rule in project.rules}
    rules = tuple(dict.fromkeys(rule for each in parts for rule in each.rules))
    names = listing(in_sentence(titles.get(each, each)) for each in rules)
    variables = listing(without_stand_ins(show_variable(each.variable)) for each in parts if each.variable)
    told = f"{len(parts)} races depend on {unknown}. They are among {names}, on {variables}."
    return replace(parts[0], message=f"{told} The first: {parts[0].message}", rules=rules, parts=parts)
