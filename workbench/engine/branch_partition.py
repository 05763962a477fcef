"""Partitions the steps of a rule, or of two, into groups that have no bearing on each other.

Maude follows every way through the branches. Asked group by group, their numbers add and do not multiply.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeAlias

from workbench.model.expressions import variables_in
from workbench.model.graphs import strong_components
from workbench.model.plain import Argument, Call, Drift, Granted, PlainStep, flatten_plain, variables_of
from workbench.model.steps import Approval, Branch, Write
from workbench.workers.conflicts import NumberedRule

StepGroup: TypeAlias = list[list[int]]  # For each rule, the positions of its steps.

_FEW_BRANCHES = 3
_FEW_STEPS = 64  # Maude looks each write up among all the earlier ones.
_APPROVALS = "approvals"


def independent_parts(rules: Sequence[NumberedRule]) -> list[StepGroup]:
    branches = sum(isinstance(step, Branch) for rule in rules for step in flatten_plain(rule.then))
    if branches <= _FEW_BRANCHES and all(len(rule.then) <= _FEW_STEPS for rule in rules):
        return [[list(range(len(rule.then))) for rule in rules]]
    steps = {(owner, at): step for owner, rule in enumerate(rules) for at, step in enumerate(rule.then)}
    changed = {each for step in steps.values() for each in _changed_by(step)}
    ties = [(place, each) for place, step in steps.items() for each in (*_changed_by(step), *variables_of([step]))]
    awaited: list[tuple[Hashable, Hashable]] = []
    if len(rules) > 1:  # It may take several writes together to enable the other rule.
        awaited = [(owner, var) for owner, rule in enumerate(rules) for var in variables_in(rule.when)]
    else:  # Whether an arm can be taken does not depend on writes that no step reads.
        needed = {_APPROVALS, *variables_of(rules[0].then, targets=False)}
        ties = [(place, each) for place, each in ties if each in needed or not isinstance(steps[place], Branch)]
    neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
    for user, used in (*ties, *awaited):
        if used in changed:
            neighbours[user].append(used)
            neighbours[used].append(user)
    found = []
    for members in strong_components(list[Hashable](steps), neighbours.__getitem__):
        places = sorted(steps.keys() & members)
        found.append([[at for whose, at in places if whose == owner] for owner in range(len(rules))])
    return found


def _changed_by(outer: PlainStep) -> Iterator[Hashable]:
    for step in flatten_plain([outer]):
        match step:
            case Write(target) | Drift(target) | Argument(target) | Granted(target):
                yield target
            case Approval() | Call():
                yield _APPROVALS
