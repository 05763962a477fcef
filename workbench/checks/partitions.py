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
    groups: dict[Hashable, list[str]] = defaultdict(list)
    links = (rules + readers[var] for var, rules in writers.items())
    for rule, group in zip(project.rules, group_keys(project.rules, links), strict=True):
        groups[group].append(rule.id)
    return list(groups.values())


def group_keys(rules: Sequence[Rule], links: Iterable[Sequence[Rule]]) -> list[Hashable]:
    """A key for the group of each rule. The rules of a Thing or agent are one group, and so are those of a link."""
    parents: dict[Hashable, Hashable] = {}  # A union-find forest, without its roots.

    def root(key: Hashable) -> Hashable:
        while key in parents:
            parents[key] = key = parents.get(parents[key], parents[key])
        return key

    for linked in links:
        first, *others = {root(key) for key in _owners(linked)}
        parents.update(dict.fromkeys(others, first))
    return list(map(root, _owners(rules))) if parents else _owners(rules)


def _owners(rules: Sequence[Rule]) -> list[Hashable]:
    return [rule.agent or rule.thing or id(rule) for rule in rules]
