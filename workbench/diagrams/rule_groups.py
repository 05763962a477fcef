"""Sorts a project's rules into named groups: by area, by file or by device."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from posixpath import dirname
from typing import Literal, TypeAlias

from workbench.diagrams.diagram import Work
from workbench.diagrams.focus_diagram import ThingFootprint
from workbench.language.home_wording import HomeWording
from workbench.model.home import Entity
from workbench.model.project import Project
from workbench.model.rules import Rule

Grouping: TypeAlias = Literal["area", "file", "device"]
GROUPINGS: tuple[Grouping, ...] = ("area", "file", "device")
REST: dict[Grouping, str] = {"area": "No area", "file": "Not in a file yet", "device": "No device"}
_UNKNOWN = Entity()


def grouped(project: Project, footprints: Mapping[str, ThingFootprint], grouping: Grouping) -> dict[str, list[Rule]]:
    """Sorts the rules into groups. In the order of their names, with the rules that fit none last."""
    name_of = _by_file(project) if grouping == "file" else _by_entity(project, footprints, grouping)
    groups: dict[str, list[Rule]] = defaultdict(list)
    for rule in project.authored:
        groups[name_of(rule) or REST[grouping]].append(rule)
    return dict(sorted(groups.items(), key=lambda group: (group[0] == REST[grouping], group[0].casefold())))


def best_grouping(project: Project, footprints: Mapping[str, ThingFootprint]) -> Work[Grouping]:
    """The first grouping that puts no more than half of the rules into one group, or else the closest to that."""

    def crowding(grouping: Grouping) -> int:
        largest = max(map(len, grouped(project, footprints, grouping).values()), default=0)
        return max(largest, len(project.authored) // 2)

    crowded = {}
    for grouping in GROUPINGS:
        crowded[grouping] = crowding(grouping)
        if crowded[grouping] <= len(project.authored) // 2:
            break
        yield None
    return min(crowded, key=crowded.__getitem__)


def _by_file(project: Project) -> Callable[[Rule], str]:
    """Names each rule's group after its file or, where a folder's files hold only a rule or two each, its folder."""
    paths = {source.rule: source.path for source in project.sources if source.path}
    folders = {path: dirname(path) for path in paths.values()}
    rules, files = Counter(map(folders.get, paths.values())), Counter(folders.values())
    names = {
        rule: f"{folder}/" if (folder := folders[path]) and rules[folder] < 3 * files[folder] else path
        for rule, path in paths.items()
    }
    return lambda rule: names.get(rule.id, "")


def _by_entity(project: Project, footprints: Mapping[str, ThingFootprint], grouping: Grouping) -> Callable[[Rule], str]:
    entities, wording = project.home.entities, HomeWording(project.home)

    def label(entity: str) -> str:
        known = entities.get(entity, _UNKNOWN)
        return known.area if grouping == "area" else known.device or wording.name(entity)

    def name_of(rule: Rule) -> str:
        if grouping == "area" and (own := label(rule.entity or rule.id)):
            return own
        for refs in (footprints[rule.id].acts, footprints[rule.id].reads):
            if labels := Counter(filter(None, (label(ref.id) for ref in refs if ref.kind == "thing"))):
                return labels.most_common(1)[0][0]
        return ""

    return name_of
