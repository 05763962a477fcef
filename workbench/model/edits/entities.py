"""Finds and renames the entities that are named in text: in calls, templates and the settings of a home."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from workbench.model.edits.parts import substitute
from workbench.model.events import HomeTrigger
from workbench.model.expressions import HomeCondition, Template
from workbench.model.home import Home
from workbench.model.steps import ActionCall, Await, AwaitCondition, Let, Repeat

_ENTITY = re.compile(r"(?<![\w.])(states\.)?([a-z0-9_]+\.[a-z0-9_]+)")
_TEXTS: dict[type, tuple[str, ...]] = {
    Template: ("text",),
    HomeCondition: ("text",),
    HomeTrigger: ("settings",),
    ActionCall: ("target", "data"),
    Let: ("value",),
    Repeat: ("count", "items"),
    Await: ("unknown",),
    AwaitCondition: ("unknown",),
}


def called_entities(part: object) -> list[str]:
    """The entities that a call names outright."""
    return [each for each in part.entities if _ENTITY.fullmatch(each)] if isinstance(part, ActionCall) else []


def with_entities_renamed(part: Any, names: Mapping[str, str], change: Callable[[Any], Any]) -> Any:
    """Renames the entities that are named in text.

    For one structure. `change` is the whole renaming, for the steps that a home keeps in its tables.
    """

    def renamed(text: str) -> str:
        return _ENTITY.sub(lambda match: (match[1] or "") + names.get(match[2], match[2]), text)

    if isinstance(part, Home):
        entities = {
            renamed(name): replace(
                each,
                members=each.members and tuple(map(renamed, each.members)),
                settings=renamed(each.settings),
                actions={key: substitute(steps, change) for key, steps in each.actions.items()},
            )
            for name, each in part.entities.items()
        }
        located = {key: tuple(map(renamed, found)) for key, found in part.located.items()}
        registered = {key: renamed(each) for key, each in part.registered.items()}
        return replace(part, entities=entities, located=located, registered=registered)
    if isinstance(part, ActionCall):
        part = replace(part, entities=tuple(map(renamed, part.entities)))
    fields = _TEXTS.get(type(part))
    return replace(part, **{name: renamed(getattr(part, name)) for name in fields}) if fields else part
