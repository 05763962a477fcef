"""Groups of rules that cannot influence one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from workbench.model.footprints import Influence, reads
from workbench.model.project import Project
from workbench.model.rules import Rule


def partitioning(project: Project) -> list[list[str]]:
    """The rule ids of each group.

    Rules are linked by their Thing or agent, by a variable that both set, and from writer to reader.
    """
    influence = Influence(project)
    writers: dict[Hashable, list[Rule]] = defaultdict(list)
    readers: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in project.rules:
        for var in influence.of_rule(rule):
            writers[var].append(rule)
        for var in reads(rule):
            readers[var].append(rule)
    return grouped(project.rules, (rules + readers[var] for var, rules in writers.items()))


def grouped(rules: Sequence[Rule], links: Iterable[Sequence[Rule]]) -> list[list[str]]:
    """Starts from the rules of each Thing or agent, and joins the groups that each link has rules of."""
    homes: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in rules:
        homes[_home(rule)].append(rule)
    for linked in links:
        joined: list[Rule] | None = None
        for rule in linked:
            group = homes[_home(rule)]
            if joined is not None and group is not joined:
                smaller, group = sorted((joined, group), key=len)
                group += smaller
                homes.update((_home(each), group) for each in smaller)
            joined = group
    order: dict[int, list[str]] = defaultdict(list)
    for rule in rules:
        order[id(homes[_home(rule)])].append(rule.id)
    return list(order.values())


def _home(rule: Rule) -> Hashable:
    return rule.agent or rule.thing or id(rule)
