"""What a running Home Assistant holds, written down as the files of a configuration folder."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from workbench.formats.home_assistant.documents import Tagged
from workbench.formats.home_assistant.dumping import dump
from workbench.gate.homes.connection import Connection
from workbench.gate.homes.derived_entities import derived_entities
from workbench.gate.homes.links import data_digest
from workbench.gate.homes.masking import SecretMask

AUTOMATIONS, SCRIPTS = "automations/", "scripts/"
_REGISTRIES = {"entity": "entities", "device": "devices", "area": "areas", "floor": "floors", "label": "labels"}
_HELPER_SETTINGS = {
    "input_select": ("options",),
    "input_number": ("min", "max", "step"),
    "counter": ("initial", "minimum", "maximum", "step"),
    "timer": ("duration",),
}
_GROUP_PLATFORMS = ("light", "switch", "fan", "cover", "lock", "binary_sensor", "media_player")
_PLACEHOLDER = "\0input "
_NAME = re.compile(r"[a-z0-9_]+")


class Snapshot(Struct, frozen=True):
    files: dict[str, str]
    states: dict[str, dict[str, Any]]  # Each entity's `state` and `attributes` at that moment.
    settings: dict[str, dict[str, Any]] = {}  # Of the entities that follow others and that the files do not define.


async def take_snapshot(home: Connection, mask_key: str) -> Snapshot:
    states = {each["entity_id"]: each for each in await home.ask("get_states")}
    registries = {kind: await home.ask(f"config/{kind}_registry/list") for kind in _REGISTRIES}
    files = {
        f".storage/core.{kind}_registry": json.dumps(
            {"version": 1, "data": {key: list(map(_stored, registries[kind]))}}
        )
        for kind, key in _REGISTRIES.items()
    }
    keys = {each["entity_id"]: each.get("unique_id") for each in registries["entity"]}
    # An entry of the registry whose automation is gone still has a state, which is marked as restored.
    live = [entity for entity, state in sorted(states.items()) if not state["attributes"].get("restored")]
    derived = await derived_entities(home, {each: states[each] for each in live}, registries["entity"])
    files[".storage/core.config_entries"] = json.dumps({"version": 1, "data": {"entries": derived.entries}})
    known = [*_names_in(states), *(_stored(each).get("id") for entries in registries.values() for each in entries)]
    plain: dict[str, Any] = {}  # By file: those that hold no secret.
    loaded: dict[str, Any] = {}
    mask = SecretMask(known, mask_key)
    for domain, folder in (("automation", AUTOMATIONS), ("script", SCRIPTS)):
        from_blueprints = await _blueprints(home, domain, plain)
        for entity in (each for each in live if each.startswith(f"{domain}.")):
            name = entity.partition(".")[2]
            key = str(keys.get(entity) or name)
            path = f"{folder}{_checked(name if domain == 'automation' else key)}.yaml"
            data = (await home.ask(f"{domain}/config", entity_id=entity))["config"]
            # Home Assistant parses the whole file for each such request, so only those are made that can matter.
            stored = await home.stored(domain, key) if entity in from_blueprints or mask.masked(data) != data else None
            if stored and (entity in from_blueprints or data_digest(stored) == data_digest(data)):
                plain[path] = stored if entity in from_blueprints else data
            else:
                loaded[path] = data
    mask = SecretMask([known, plain, derived.entries], mask_key)
    files |= {path: dump(data) for path, data in plain.items()}
    files |= {path: dump(mask.masked(data)) for path, data in loaded.items()}
    scenes = {
        each: await home.stored("scene", str(keys[each])) for each in live if _is_editable_scene(each, states, keys)
    }
    defined = {each["entry_id"] for each in derived.entries}
    configuration = {
        "automation": Tagged("!include_dir_list", AUTOMATIONS, "", 0),
        "script": Tagged("!include_dir_named", SCRIPTS, "", 0),
        "scene": [scene | {"name": entity.partition(".")[2]} for entity, scene in scenes.items() if scene],
        **_helpers({entity: states[entity]["attributes"] for entity in live if keys.get(entity) not in defined}),
    }
    files["configuration.yaml"] = dump(configuration)
    return Snapshot(files, states, derived.settings)


def _names_in(states: dict[str, dict[str, Any]]) -> Iterator[Any]:
    """The entity ids with their parts, the names of attributes and zones, and the options that entities offer."""
    for entity, state in states.items():
        attributes = state["attributes"]
        yield entity, *entity.split("."), *attributes
        yield [each for key, each in attributes.items() if key.endswith(("options", "_list", "_modes", "_types"))]
        yield attributes.get("friendly_name") if entity.startswith("zone.") else attributes.get("device_class")


def _stored(entry: dict[str, Any]) -> dict[str, Any]:
    """A registry entry as its file has it. The interface calls an area's id `area_id`, and the file calls it `id`."""
    return entry if "id" in entry or "area_id" not in entry else entry | {"id": entry["area_id"]}


def _is_editable_scene(entity: str, states: dict[str, Any], keys: dict[str, Any]) -> bool:
    return entity.startswith("scene.") and entity in keys and "id" in states[entity]["attributes"]


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(name)
    return name


async def _blueprints(home: Connection, domain: str, files: dict[str, Any]) -> set[str]:
    """Add the blueprints that are in use to the files, and give the entities that use them.

    No command gives a blueprint's text, so each is filled in with placeholders, which are then turned back into inputs.
    """
    users: set[str] = set()
    for path, entry in (await home.ask("blueprint/list", optional=True, domain=domain) or {}).items():
        related = await home.ask("search/related", optional=True, item_type=f"{domain}_blueprint", item_id=path)
        if "metadata" not in entry or not (related or {}).get(domain):
            continue
        inputs: dict[str, Any] = {}
        for name, setting in entry["metadata"].get("input", {}).items():
            inputs |= setting["input"] if setting and "input" in setting else {name: setting}
        given = {name: _PLACEHOLDER + name for name in inputs}
        if filled := await home.ask("blueprint/substitute", optional=True, domain=domain, path=path, input=given):
            body = _with_inputs(filled["substituted_config"])
            files[f"blueprints/{domain}/{path}"] = {"blueprint": entry["metadata"], **body}
            users.update(related[domain])
    return users


def _with_inputs(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _with_inputs(value) for key, value in data.items()}
    if isinstance(data, str) and data.startswith(_PLACEHOLDER):
        return Tagged("!input", data.removeprefix(_PLACEHOLDER), "", 0)
    return list(map(_with_inputs, data)) if isinstance(data, list) else data


def _helpers(attributes: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The settings of helpers and the members of groups, which their states tell."""
    named: dict[str, dict[str, Any]] = defaultdict(dict)
    platforms: dict[str, list[Any]] = defaultdict(list)
    for entity, known in attributes.items():
        domain, _, name = entity.partition(".")
        if domain in _HELPER_SETTINGS:
            named[domain][name] = {key: known[key] for key in _HELPER_SETTINGS[domain] if known.get(key) is not None}
        elif domain == "group" and known.get("entity_id"):
            named[domain][name] = {"entities": known["entity_id"]}
        elif domain in _GROUP_PLATFORMS and isinstance(known.get("entity_id"), list):
            platforms[domain].append({"platform": "group", "name": name, "entities": known["entity_id"]})
    return {**named, **platforms}
