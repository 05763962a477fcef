"""What the automations use of the rest of a configuration, as one text.

An export holds only automations. With this text it reads back as it will run in the home that it came from.
"""

import json
from typing import Any

from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Tagged, Unreadable

_TAG = "!tag"
_TABLES = (
    "blueprints",
    "scripts",
    "scenes",
    "templates",
    "groups",
    "options",
    "counters",
    "timers",
    "registered",
    "located",
)


def surroundings_of(home: Configuration) -> str:
    parts = {
        "blueprints": home.blueprints,
        "scripts": home.used_scripts,
        "scenes": {name: entities for name, entities in home.scenes.items() if name in home.used},
        "templates": {name: entry for name, entry in home.templates.items() if name in home.used},
        "groups": home.groups,
        "all_groups": sorted(home.all_groups),
        "options": home.options,
        "counters": home.counters,
        "timers": {name: entry for name, entry in home.timers.items() if name in home.used},
        "registered": {key: entity for key, entity in home.registered.items() if key in home.used},
        "located": {key: entities for key, entities in home.located.items() if key in home.used},
    }
    present = {key: part for key, part in parts.items() if part}
    return (
        json.dumps(present, ensure_ascii=False, default=lambda each: {_TAG: [each.tag, each.argument]})
        if present
        else ""
    )


def furnish(home: Configuration, surroundings: str) -> None:
    """Raises Unreadable."""

    def revived(data: dict[str, Any]) -> Any:
        return Tagged(data[_TAG][0], data[_TAG][1], "", 0) if _TAG in data else data

    try:
        parts = json.loads(surroundings or "{}", object_hook=revived)
        home.all_groups.update(parts.get("all_groups", ()))
        for name in _TABLES:
            getattr(home, name).update(parts.get(name, {}))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise Unreadable("what the project remembers of its scripts and scenes is damaged; import it again") from None
