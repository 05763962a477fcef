"""Folds the findings about a home that have one cause into one finding.

Acceptances and baselines hold the single findings, so they do not depend on which others there are.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.wording import without_stand_ins
from workbench.language.plurals import listing
from workbench.language.printing import in_sentence, show_variable
from workbench.model.findings import Finding
from workbench.model.folding import unfolded
from workbench.model.home import is_of_a_call
from workbench.model.project import Project
from workbench.model.rules import Rule


class _Cause(NamedTuple):
    told: str  # It follows the count of its findings in a sentence.
    standing: Hashable  # What else they have to have in common.


def with_causes_folded(findings: Iterable[Finding], project: Project) -> tuple[Finding, ...]:
    """The findings, with each such group in the place of its first. Known ones are kept apart from new ones."""
    if not project.is_home:
        return tuple(findings)
    shown, rules = dict(enumerate(unfolded(findings))), {rule.id: rule for rule in project.rules}
    causes = {position: found for position, each in shown.items() if (found := _causes_of(each, rules))}
    for cause, (first, *others) in _groups(causes):
        shown[first] = _as_one(cause, (shown[first], *map(shown.pop, others)), rules)
    return tuple(shown.values())


def _causes_of(finding: Finding, rules: Mapping[str, Rule]) -> list[_Cause]:
    if finding.folded or finding.accepted or not finding.rules:
        return []
    told = []
    if finding.kind == "state_conflict" and finding.blocks:
        told += [f"races depend on {text}" for text in finding.unknowns if is_of_a_call(text)]
        if finding.is_relayed:
            told.append(f"races come from {_title(finding.rules[1], rules)}, which the others can set off")
    elif finding.severity == "warning" and (rule := rules.get(finding.rules[0])) and rule.blueprint:
        told.append(f"warnings come from the blueprint {rule.blueprint}")
    return [_Cause(each, (finding.kind, finding.cause, finding.certain, finding.known)) for each in told]


def _groups(causes: dict[int, list[_Cause]]) -> Iterator[tuple[_Cause, list[int]]]:
    """Each cause with the positions of its findings. One that several would take goes to the commonest."""
    while counts := Counter(cause for each in causes.values() for cause in each):
        ((cause, count),) = counts.most_common(1)
        if count < 2:
            return
        yield cause, [position for position, each in causes.items() if cause in each]
        causes = {position: each for position, each in causes.items() if cause not in each}


def _as_one(cause: _Cause, parts: tuple[Finding, ...], rules: Mapping[str, Rule]) -> Finding:
    named = tuple(dict.fromkeys(rule for each in parts for rule in each.rules))
    variables = [without_stand_ins(show_variable(each.variable)) for each in parts if each.variable]
    where = listing(_title(each, rules) for each in named) + (f", on {listing(variables)}" if variables else "")
    message = f"{len(parts)} {cause.told}. The first: {parts[0].message} In all they are among {where}."
    return replace(parts[0], message=message, rules=named, parts=parts)


def _title(name: str, rules: Mapping[str, Rule]) -> str:
    return in_sentence(rules[name].title if name in rules else name)
