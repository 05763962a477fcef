"""Groups of rules that cannot influence one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from workbench.checks.pacing import Work, batches
from workbench.model.footprints import Influence, reads
from workbench.model.project import Project
from workbench.model.rules import Rule


def partitioning(project: Project) -> Work[list[list[str]]]:
    """Rule ids. Rules are linked by their Thing or agent, by a variable that both set, and from writer to reader."""
    influence = Influence(project)
    writers: dict[Hashable, list[Rule]] = defaultdict(list)
    readers: dict[Hashable, list[Rule]] = defaultdict(list)
    for batch in batches(project.rules):
        yield
        for rule in batch:
            for var in influence.of_rule(rule):
                writers[var].append(rule)
            for var in reads(rule):
                readers[var].append(rule)
    return (yield from grouped(project.rules, (rules + readers[var] for var, rules in writers.items())))


def grouped(rules: Sequence[Rule], links: Iterable[Sequence[Rule]]) -> Work[list[list[str]]]:
    """Starts from the rules of each Thing or agent, and joins the groups that each link has rules of."""
    homes: dict[Hashable, list[Rule]] = defaultdict(list)
    for batch in batches(rules, 4096):
        yield
        for rule in batch:
            homes[_home(rule)].append(rule)
    for count, linked in enumerate(links):
        if count % 1024 == 0:
            yield
        joined: list[Rule] | None = None
        for rule in linked:
            group = homes[_home(rule)]
            if joined is not None and group is not joined:
                smaller, group = sorted((joined, group), key=len)
                group += smaller
                homes.update((_home(each), group) for each in smaller)
            joined = group
    order: dict[int, list[str]] = defaultdict(list)
    for batch in batches(rules, 4096):
        yield
        for rule in batch:
            order[id(homes[_home(rule)])].append(rule.id)
    return list(order.values())


def _home(rule: Rule) -> Hashable:
    return rule.agent or rule.thing or id(rule)
