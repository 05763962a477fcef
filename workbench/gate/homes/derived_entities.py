"""What a running Home Assistant tells of the entities that follow others, such as templates and groups."""

from typing import Any, NamedTuple

from workbench.formats.home_assistant.definitions import computed_from
from workbench.formats.home_assistant.storage import FOLLOWERS
from workbench.gate.homes.connection import Connection
from workbench.ir.lower.home.entities import UNDISCLOSED
from workbench.ir.lower.home.literals import domain_of

# The integrations whose entities stand for others, and those whose entities are computed from others.
_COMMANDING = ("template", "switch_as_x", "switch", "generic_thermostat", "generic_hygrostat", "universal")
_COMPUTING = (
    *("threshold", "min_max", "compensation", "derivative", "filter", "integration", "statistics", "history_stats"),
    *("utility_meter", "trend", "bayesian", "mold_indicator"),
)
_KIND_KEYS = {"template": "template_type", "group": "group_type", "switch_as_x": "target_domain"}
_MAY_NEED_ALL = ("group", "light", "switch", "binary_sensor")
_SOURCE_KEYS = ("device_trackers", "entity_ids", "entity_id", "source")


class DerivedEntities(NamedTuple):
    entries: list[dict[str, Any]]  # For those made in the interface, as `.storage/core.config_entries` has them.
    settings: dict[str, dict[str, Any]]  # For the others, by entity id: what stands in for their definition.


async def derived_entities(
    home: Connection, states: dict[str, dict[str, Any]], registry: list[dict[str, Any]]
) -> DerivedEntities:
    """Asks a running home which entities follow others.

    Home Assistant shows the settings of a helper in the form that edits it. It shows none that are in YAML.
    """
    platforms = {entity: source["domain"] for entity, source in (await home.ask("entity/source")).items()}
    registered, found = {each["entity_id"]: each for each in registry}, DerivedEntities([], {})
    for entity, state in states.items():
        platform, entry = platforms.get(entity), registered.get(entity, {})
        options = entry.get("options", {}).get(platform) if platform == "switch_as_x" else None
        if not options and platform in (*FOLLOWERS, *_COMPUTING) and entry.get("config_entry_id"):
            options = await home.helper_options(entry["config_entry_id"])
        if options and platform in FOLLOWERS:
            options |= {_KIND_KEYS[platform]: domain_of(entity)} if platform in _KIND_KEYS else {}
            name = entity.partition(".")[2]
            found.entries.append(
                {"domain": platform, "entry_id": entry["unique_id"], "title": name, "options": options}
            )
        elif settings := _stand_in(entity, platform, state["attributes"] | (options or {}), states):
            found.settings[entity] = settings
    return found


def _stand_in(
    entity: str, platform: str | None, attributes: dict[str, Any], states: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    if platform == "group" and domain_of(entity) in _MAY_NEED_ALL:
        return {"all": _needs_all(entity, attributes.get("entity_id") or [], states)}
    sources = next(filter(None, map(attributes.get, _SOURCE_KEYS)), None)
    if sources and platform in ("person", *_COMPUTING):
        return {"state": computed_from([sources])}
    return {UNDISCLOSED: True} if platform in (*_COMMANDING, *_COMPUTING) else {}


def _needs_all(group: str, members: list[str], states: dict[str, dict[str, Any]]) -> bool | None:
    """Whether a group is on only when all its members are. That shows while they differ; otherwise it is None."""
    active, idle = {"on", "home", "open", "unlocked"}, {"off", "not_home", "closed", "locked"}
    seen = {states[each]["state"] for each in members if each in states}
    if len(members) < 2:
        return False
    return states[group]["state"] in idle if seen & active and seen & idle and seen <= active | idle else None
