"""Groups of rules that cannot influence one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from workbench.analysis.pacing import Work, batches, finish
from workbench.model.footprints import Influence, reads
from workbench.model.project import Project
from workbench.model.rules import Rule


class Footprint(NamedTuple):
    rule: Rule
    read: Iterable[Hashable]
    written: Iterable[Hashable]


def partitions(project: Project) -> list[list[str]]:
    """Rule ids. Rules are linked by their Thing or agent, by a variable that both set, and from writer to reader."""
    return finish(partitioning(project))


def partitioning(project: Project) -> Work[list[list[str]]]:
    influence, footprints = Influence(project), []
    for batch in batches(project.rules):
        yield
        footprints += [Footprint(rule, reads(rule), influence.of_rule(rule)) for rule in batch]
    return (yield from group(footprints))


def group(footprints: Sequence[Footprint]) -> Work[list[list[str]]]:
    leaders = list(range(len(footprints)))

    def leader(position: int) -> int:
        while leaders[position] != position:
            leaders[position] = leaders[leaders[position]]
            position = leaders[position]
        return position

    first_with: dict[Hashable, int] = {}
    positions = range(len(footprints))
    for batch in batches(positions, 1024):
        yield
        for position in batch:
            rule, _, written = footprints[position]
            for key in (rule.agent or rule.thing or position, *written):
                if (other := first_with.setdefault(key, position)) != position:
                    leaders[leader(position)] = leader(other)
    for batch in batches(positions, 1024):
        yield
        for position in batch:
            for key in footprints[position].read:
                if key in first_with:
                    leaders[leader(position)] = leader(first_with[key])
    groups = defaultdict(list)
    for position, footprint in enumerate(footprints):
        groups[leader(position)].append(footprint.rule.id)
    return list(groups.values())
