"""What each automation reaches through its calls, scripts, scenes and groups. Finding that out takes a worker."""

from collections import defaultdict
from typing import ClassVar

from workbench.diagrams.interaction_graph import Footprint
from workbench.diagrams.layout.simple import groups
from workbench.language.home_wording import HomeWording
from workbench.model.events import has_entity_id
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.workers.jobs import Job


class FindHomeFootprints(Job[tuple[list[Footprint], list[list[str]]]], frozen=True):
    """The job that finds each automation's footprint, and the groups of automations that those join."""

    handler: ClassVar[str] = "workbench.diagrams.home_footprints:find"

    project: Project


def find(job: FindHomeFootprints) -> tuple[list[Footprint], list[list[str]]]:
    from workbench.ir.lower.home import home_expanded

    wording = HomeWording(job.project.home)
    read: dict[str, dict[str, None]] = {rule.id: {} for rule in job.project.rules}
    written: dict[str, dict[str, None]] = {rule.id: {} for rule in job.project.rules}
    for rule in home_expanded(job.project).rules:
        for table, variables in ((read, reads(rule)), (written, writes(rule))):
            names = (wording.name(var.owner) for var in variables if has_entity_id(var))
            table.get(rule.origin or rule.id, {}).update(dict.fromkeys(names))
    rules = list(read)
    users: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(rules):
        for entity in read[name] | written[name]:
            users[entity].append(number)
    changed = {entity for each in written.values() for entity in each}
    joined = groups(
        len(rules), ((each[0], other) for entity, each in users.items() if entity in changed for other in each)
    )
    footprints = [(name, tuple(read[name]), tuple(written[name])) for name in rules]
    return footprints, [[rules[number] for number in group] for group in joined]
