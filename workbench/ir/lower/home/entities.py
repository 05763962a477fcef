"""What the files say of a home's entities."""

import re
from functools import cache, cached_property
from typing import Any

from workbench.ir.lower.home.literals import (
    ABSENT,
    PADDED_NUMBER,
    REGISTRY_ID,
    TEXT_DOMAINS,
    as_list,
    domain_of,
    json_object,
)
from workbench.model.home import Entity
from workbench.model.project import Project
from workbench.model.steps import ActionCall, flatten

HELPER_DOMAINS = (
    *("input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text"),
    *("automation", "counter", "group", "scene", "schedule", "script", "timer", "zone"),
)  # They live inside Home Assistant, so they never drop out.
MOMENTARY = ("button", "event", "input_button", "scene")  # Their state is the time of their last use.
UNDISCLOSED = "undisclosed"  # The setting of an entity that follows others, if its definition cannot be had.

_STATES = {
    **dict.fromkeys(("input_boolean", "automation", "schedule"), ("on", "off")),
    **dict.fromkeys(("binary_sensor", "light", "switch", "fan"), ("on", "off", *ABSENT)),
    "timer": ("idle", "active", "paused"),
}
_NOTHING_KNOWN = Entity()


class Entities:
    """What is known of a home's entities.

    With `follows_failures`, a template that may fail for reasons that are not known is followed both ways. Ending a
    run early can break a property, but it makes no race.
    """

    def __init__(self, project: Project) -> None:
        self.home = project.home
        self.follows_failures = bool(project.properties)
        steps = (step for rule in (*project.rules, *project.home.scripts) for step in flatten(rule.then))
        self.calls = [each for each in steps if isinstance(each, ActionCall)]
        self._open_ended = {
            name for each in self.calls if each.action.endswith(".set_options") for name in each.entities
        }
        # A group that a call redefines may have any members.
        redefined = (re.search(r'"object_id": "(\w+)"', each.data) for each in self.calls if each.action == "group.set")
        self._known = project.home.entities | {f"group.{each[1]}": Entity(members=()) for each in redefined if each}
        self.settings = cache(self._settings)
        self._project = project

    def __getitem__(self, entity: str) -> Entity:
        return self._known.get(entity, _NOTHING_KNOWN)

    def _settings(self, entity: str) -> dict[str, Any]:
        return json_object(self[entity].settings)

    def states(self, entity: str) -> tuple[str, ...]:
        """All that it can have, or none if that is not known."""
        if domain_of(entity) == "input_select" and entity not in self._open_ended:
            return tuple(dict.fromkeys(map(str, as_list(self.settings(entity).get("options")))))
        return _STATES.get(domain_of(entity), ())

    def padded_numbers(self, entity: str) -> tuple[str, ...]:
        """For a text entity, the numbers such as "5.0" that are written anywhere near the name of one."""
        return self._padded_numbers if domain_of(entity) in TEXT_DOMAINS else ()

    @cached_property
    def _padded_numbers(self) -> tuple[str, ...]:
        project, home = self._project, self.home
        parts = map(repr, (*project.rules, *project.properties, *home.scripts, *home.updates, *home.entities.items()))
        numbers = (each for part in parts if "text." in part for each in re.findall(r"-?[0-9]+\.[0-9]+", part))
        return tuple(sorted(set(filter(PADDED_NUMBER.fullmatch, numbers))))

    def limits(self, entity: str) -> dict[str, Any]:
        """Its settings, without options that a call replaces."""
        settings = self.settings(entity)
        return (
            {key: each for key, each in settings.items() if key != "options"}
            if entity in self._open_ended
            else settings
        )

    def resolved(self, name: str, domain: str) -> str:
        """The entity id for a name, which may be an id in the registry. One that is not known gets a stand-in."""
        if not REGISTRY_ID.fullmatch(name):
            return name
        return self.home.registered.get(name) or stand_in(domain, f"id {name}")

    def located(self, kind: str, name: str) -> tuple[str, ...] | None:
        """The entities of an area, floor, label or device."""
        return self.home.located.get(f"{kind} {name}")

    def members(self, entity: str) -> list[str]:
        """The entities behind a group, at any depth, or the entity itself."""
        found, pending, seen = [], [entity], set()
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                if members := self[each].members:
                    pending += members[::-1]
                else:
                    found.append(each)
        return found

    def is_undisclosed(self, entity: str) -> bool:
        return self[entity].is_template and UNDISCLOSED in self.settings(entity)

    def has_unknown_members(self, entity: str) -> bool:
        members = self[entity].members
        return members == () or (members is None and domain_of(entity) == "group")


def stand_in(domain: str, description: str) -> str:
    """A name for what the files describe but do not name, such as the lights of an area."""
    return f"{domain}.({description})"


def is_stand_in(entity: str) -> bool:
    return entity.endswith(")")


def may_overlap(first: str, second: str) -> bool:
    """Of two stand-ins. An entity has only one id, and is in one device, area and floor."""
    kinds = {each.partition("(")[2].partition(" ")[0] for each in (first, second)}
    return first != second and (len(kinds) > 1 or kinds.isdisjoint(("id", "device", "area", "floor")))
