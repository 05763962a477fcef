"""What the files say of a home's entities."""

import re
from collections.abc import Collection
from functools import cache, cached_property
from typing import Any

from workbench.ir.lower.home.literals import (
    ABSENT,
    INTENT_SCRIPT,
    PADDED_NUMBER,
    REGISTRY_ID,
    TEXT_DOMAINS,
    as_json,
    as_list,
    domain_of,
    json_object,
)
from workbench.model.expressions import Var
from workbench.model.footprints import triggers_of
from workbench.model.home import Entity
from workbench.model.project import Project
from workbench.model.steps import ActionCall, flatten

HELPER_DOMAINS = (
    *("input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text"),
    *("automation", "counter", "group", "scene", "schedule", "script", "timer", "zone"),
)  # They live inside Home Assistant, so they never drop out.
MOMENTARY = ("button", "event", "input_button", "scene")  # Their state is the time of their last use.
OF_THE_DATE = "follows_date"  # The setting of an entity that its integration updates at midnight.
UNDISCLOSED = "undisclosed"  # The setting of an entity that follows others, if its definition cannot be had.

_STATES = {
    **dict.fromkeys(("input_boolean", "automation", "schedule"), ("on", "off")),
    **dict.fromkeys(("binary_sensor", "light", "switch", "fan"), ("on", "off", *ABSENT)),
    "timer": ("idle", "active", "paused"),
}
# Home Assistant gives these no other states, although the model does not hold them to that.
_USUAL_STATES = {
    **dict.fromkeys(("script", "siren", "remote", "humidifier", "calendar", "update"), ("on", "off")),
    **dict.fromkeys(("cover", "valve"), ("open", "opening", "closed", "closing", "stopped")),
    "lock": ("locked", "locking", "unlocked", "unlocking", "open", "opening", "jammed"),
    "climate": ("off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"),
    "media_player": ("off", "on", "idle", "playing", "paused", "standby", "buffering"),
}
_IN_DIGITS = ("input_number", "number", "counter", "zone", "input_datetime", *MOMENTARY)
_CONVERSION = re.compile(r"\|\s*(float|int)\b(?!\s*\()")  # With no default.
_NOTHING_KNOWN = Entity()
# Sensors that show an attribute of another entity.
_MIRRORS = {
    f"sensor.sun_solar_{each}": Entity(
        settings=as_json({"state": f"{{{{ state_attr('sun.sun', '{each}') }}}}"}), is_template=True
    )
    for each in ("elevation", "azimuth")
}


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
        self.triggered = {name for each in self.calls if each.action == "automation.trigger" for name in each.entities}
        self._open_ended = {
            name for each in self.calls if each.action.endswith(".set_options") for name in each.entities
        }
        # A group that a call redefines may have any members.
        redefined = (re.search(r'"object_id": "(\w+)"', each.data) for each in self.calls if each.action == "group.set")
        self._known = project.home.entities | {f"group.{each[1]}": Entity(members=()) for each in redefined if each}
        self._known |= {name: each for name, each in _MIRRORS.items() if not self[name].is_template}
        self.intents = [name for name in project.home.entities if domain_of(name) == INTENT_SCRIPT]
        self.settings = cache(self._settings)
        self._project = project

    def __getitem__(self, entity: str) -> Entity:
        return self._known.get(entity, _NOTHING_KNOWN)

    def _settings(self, entity: str) -> dict[str, Any]:
        return json_object(self[entity].settings)

    def states(self, entity: str) -> tuple[str, ...]:
        """All the states that an entity can have, or none if that is not known."""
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

    @cached_property
    def are_calls_heard(self) -> bool:
        """Whether some trigger may listen to the event `call_service`."""
        rules = (*self._project.rules, *self.home.scripts, *self.home.updates)
        return any("call_service" in repr(trigger) for rule in rules for trigger in triggers_of(rule))

    def is_only_measured(self, entity: str) -> bool:
        """Whether no action, declared effect or machine can change it."""
        is_affected = any(each.target.owner == entity for each in self._project.effects)
        return domain_of(entity) in ("binary_sensor", "sensor") and not (is_affected or self._project.machines)

    def limits(self, entity: str) -> dict[str, Any]:
        """An entity's settings, without options that a call replaces."""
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

    def hub_of(self, scene: str) -> tuple[str, ...] | None:
        """The entities of the hub that keeps a scene, if the registry tells."""
        hubs = (names for key, names in self.home.located.items() if key.startswith("integration "))
        return next((names for names in hubs if scene in names), None)

    def zones_near(self, zone: str) -> list[str]:
        """The other zones of the files that may overlap it."""
        apart = (zone, *self.settings(zone).get("apart_from", ()))
        return [name for name in self._known if domain_of(name) == "zone" and name not in apart]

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

    def may_fail(self, data: str) -> bool:
        """Whether the templates in the data of a message have to be evaluated, to see if they end the run."""
        return self.follows_failures or bool(_CONVERSION.search(data))

    def is_undisclosed(self, entity: str) -> bool:
        return self[entity].is_template and UNDISCLOSED in self.settings(entity)

    def has_unknown_members(self, entity: str) -> bool:
        members = self[entity].members
        return members == () or (members is None and domain_of(entity) == "group")


def domains_never_in(states: Collection[str]) -> list[str]:
    """The domains whose entities can have none of these states."""
    if not set(states).isdisjoint(ABSENT):
        return []
    domains = [domain for domain, known in (_STATES | _USUAL_STATES).items() if set(states).isdisjoint(known)]
    return domains if any(re.search(r"\d", each) for each in states) else [*domains, *_IN_DIGITS]


def stand_in(domain: str, description: str) -> str:
    """A name for what the files describe but do not name, such as the lights of an area."""
    return f"{domain}.({description})"


def is_stand_in(entity: str) -> bool:
    return entity.endswith(")")


def sole_label(entity: str) -> tuple[str, str] | None:
    """The kind and name behind a stand-in for an id, device, area or floor, of which each entity has only one."""
    kind, _, name = entity.partition("(")[2][:-1].partition(" ")
    return (kind, name) if kind in ("id", "device", "area", "floor") else None


def may_overlap(first: str, second: str) -> bool:
    """Whether two stand-ins may share an entity."""
    ours, theirs = sole_label(first), sole_label(second)
    return first != second and not (ours and theirs and ours[0] == theirs[0])


def may_be_one(one: Var, other: Var) -> bool:
    """Whether two variables are the same property of what may be one entity."""
    is_alike = (domain_of(one.owner), one.name) == (domain_of(other.owner), other.name)
    return one == other or (is_alike and (is_stand_in(one.owner) or is_stand_in(other.owner)))
