"""Finds the automations, scripts, scenes, groups and helpers of a configuration."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from workbench.formats.home_assistant.documents import (
    MAX_DEPTH,
    Broken,
    Mapping,
    Tagged,
    Unreadable,
    listed,
    place_of,
)
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.links import Links
from workbench.formats.home_assistant.scalars import entity_ids, slug
from workbench.model.problems import Problem

MAIN_FILE = "configuration.yaml"

_AUTOMATION_KEYS = frozenset({"trigger", "triggers", "action", "actions", "use_blueprint"})
_GROUP_PLATFORMS = ("light", "switch", "fan", "cover", "lock", "binary_sensor", "media_player")
_USUAL_FILES = {"automation": "automations.yaml", "script": "scripts.yaml", "scene": "scenes.yaml"}
_PLURALS = {"trigger": "triggers", "condition": "conditions", "action": "actions"}


class Configuration:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.automations: list[Mapping | Broken | Unreadable] = []
        self.scripts: dict[str, Any] = {}
        self.scenes: dict[str, dict[Any, Any]] = {}
        self.groups: dict[str, list[str]] = {}
        self.all_groups: set[str] = set()  # Groups that are on only when every member is.
        self.options: dict[str, list[str]] = {}
        self.counters: dict[str, dict[Any, Any]] = {}
        self.timers: dict[str, dict[Any, Any]] = {}
        self.templates: dict[str, dict[Any, Any]] = {}  # The entities that the template integration makes.
        self.links = Links()
        self.called: set[str] = set()  # The actions that are called.
        self.registered: dict[str, str] = {}  # Entity ids by their id in the registry, or by "automation ID".
        self.located: dict[str, list[str]] = defaultdict(list)  # Entity ids by "area_id hall" and the like.
        self.blueprints: dict[str, str] = {}  # The text of each that is in use, by its path.
        self.used_scripts: dict[str, Any] = {}
        self.used: set[str] = set()  # The scenes and the keys of the registries that were asked for.
        self.foreign: set[str] = set()  # Kinds of trigger that are taken as outside events of their own.
        self.inert: set[str] = set()  # Actions of other integrations on entities, of which we know no effect.

    def read_folder(self) -> None:
        root = self.folder.root
        if (root / MAIN_FILE).exists():
            self.read_file(MAIN_FILE)
        elif (root / _USUAL_FILES["automation"]).exists():
            present = {key: name for key, name in _USUAL_FILES.items() if (root / name).exists()}
            self._package({key: Tagged("!include", name, "", 1) for key, name in present.items()})
            self.folder.notes.append(Problem("", f"without a {MAIN_FILE}, only {', '.join(present.values())} count"))
        else:
            for name in self.folder.files_in("."):
                try:
                    if not name.startswith("blueprints/"):
                        self.read_file(name)
                except Unreadable as error:
                    self.automations.append(error)
        self._read_registries()

    def read_file(self, name: str) -> None:
        """A list of automations, one automation, a package or a main file. Raises Unreadable."""
        content = self.folder.follow(self.folder.load(name))
        if isinstance(content, dict) and "blueprint" in content:
            raise Unreadable("this is a blueprint; import the automations that use it", name)
        if isinstance(content, list) or (isinstance(content, dict) and _AUTOMATION_KEYS & content.keys()):
            self._automations(content, 0)
        elif isinstance(content, dict):
            self._package(content)
            core = self._entries(content.get("homeassistant"), vital=True)
            packages = next((value for key, value in core if key == "packages"), None)
            for _, package in self._entries(packages, vital=True):
                self._package(package)
        elif content is not None:
            raise Unreadable("expected a list of automations or a configuration", name)

    def with_blueprint(self, item: dict[Any, Any], domain: str) -> dict[Any, Any]:
        """An automation or script with its blueprint, if it has one, filled in."""
        use = item.get("use_blueprint")
        if use is None:
            return item
        if not isinstance(use, dict) or not isinstance(use.get("path"), str):
            raise Unreadable("use_blueprint needs a path", place_of(item))
        name = f"blueprints/{domain}/{use['path']}"
        blueprint = self.folder.load(name, place_of(use), self.blueprints.get(name))
        if not isinstance(blueprint, Mapping) or not isinstance(blueprint.get("blueprint"), dict):
            raise Unreadable(f"{use['path']} is not a blueprint", place_of(use))
        self.blueprints[name] = blueprint.document.text
        given = use.get("input")
        inputs = dict(_defaults(blueprint["blueprint"].get("input"), 0)) | (given if isinstance(given, dict) else {})
        body = self.folder.expand({key: value for key, value in blueprint.items() if key != "blueprint"}, inputs)
        merged = {_PLURALS.get(key, key): value for part in (body, item) for key, value in part.items()}
        del merged["use_blueprint"]
        return merged

    def script(self, entity: str) -> dict[Any, Any] | None:
        """With its includes and its blueprint filled in. Raises Unreadable."""
        if entity not in self.used_scripts and isinstance(script := self.folder.expand(self.scripts.get(entity)), dict):
            self.used_scripts[entity] = self.with_blueprint(script, "script")
        return self.used_scripts.get(entity)

    def template(self, entity: str) -> dict[Any, Any]:
        """The settings of a template entity; none for any other."""
        self.used.add(entity)
        return self.templates.get(entity, {})

    def members(self, entity: str) -> list[str]:
        """The entities behind a group, at any depth, or the entity itself."""
        found, pending, seen = [], [entity], set()
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                if each in self.groups:
                    pending += self.groups[each][::-1]
                else:
                    found.append(each)
        return found

    def _package(self, package: Any) -> None:
        for key, value in self._entries(package, vital=True):
            domain = str(key).split(" ")[0]
            if domain == "automation":
                self._automations(value, 0)
            elif domain == "script":
                self.scripts |= {f"script.{name}": script for name, script in self._entries(value)}
            elif domain == "scene":
                self._scenes(self._expanded(value))
            elif domain in ("group", "input_select", "counter", "timer"):
                for name, entry in self._entries(value):
                    self._helper(domain, f"{domain}.{name}", self._expanded(entry))
            elif domain == "template":
                self._templates(self._expanded(value))
            elif domain in _GROUP_PLATFORMS:
                for entry in listed(self._expanded(value)):
                    if isinstance(entry, dict) and entry.get("platform") == "group" and "name" in entry:
                        self._helper("group", f"{domain}.{slug(str(entry['name']))}", entry)
                    elif isinstance(entry, dict) and entry.get("platform") == "template":
                        self._old_templates(domain, entry)
                    elif isinstance(entry, dict) and (domain, entry.get("platform")) == ("light", "switch"):
                        name = slug(str(entry.get("name", "Light Switch")))
                        self.templates[f"light.{name}"] = _following(str(entry.get("entity_id")))

    def _automations(self, value: Any, depth: int) -> None:
        try:
            content = self.folder.follow(value)
            if isinstance(content, list):
                if depth > 1:
                    raise Unreadable("expected an automation, found a list", place_of(content))
                for item in content:
                    self._automations(item, depth + 1)
            elif isinstance(content, Broken) or (isinstance(content, Mapping) and content):
                self.automations.append(content)
            elif content:
                raise Unreadable(f"expected an automation, found {str(content)[:40]!r}", place_of(content))
        except Unreadable as error:
            self.automations.append(error)

    def _scenes(self, scenes: Any) -> None:
        for scene in listed(scenes):
            if isinstance(scene, dict) and isinstance(scene.get("entities"), dict):
                self.scenes[f"scene.{slug(str(scene.get('name')))}"] = scene["entities"]

    def _templates(self, sections: Any) -> None:
        """One with triggers of its own does not follow its template."""
        for section in listed(sections):
            if isinstance(section, dict) and section.keys().isdisjoint(("trigger", "triggers")):
                for domain, entry in ((key, each) for key, entries in section.items() for each in listed(entries)):
                    if isinstance(entry, dict):
                        name = entry.get("default_entity_id") or f"{domain}.{slug(str(entry.get('name')))}"
                        self.templates[str(name)] = entry

    def _old_templates(self, domain: str, platform: dict[Any, Any]) -> None:
        for entries in platform.values():
            for name, entry in entries.items() if isinstance(entries, dict) else ():
                if isinstance(entry, dict):
                    entry.update({"state": entry["value_template"]} if "value_template" in entry else {})
                    self.templates[f"{domain}.{name}"] = entry

    def _helper(self, domain: str, entity: str, entry: Any) -> None:
        settings = entry if isinstance(entry, dict) else {"entities": entry}
        if domain == "counter":
            self.counters[entity] = settings
        elif domain == "timer":
            self.timers[entity] = settings
        elif domain == "input_select":
            self.options[entity] = [str(option) for option in listed(settings.get("options"))]
        elif members := entity_ids(settings.get("entities")):
            self.groups[entity] = members
            if settings.get("all"):
                self.all_groups.add(entity)

    def _entries(self, value: Any, vital: bool = False) -> list[tuple[Any, Any]]:
        """A failure is a note, unless the part is vital: it might have held automations."""
        try:
            content = self.folder.follow(value)
            if content and not isinstance(content, dict):
                raise Unreadable("expected a mapping", place_of(content))
        except Unreadable as error:
            if vital:
                self.automations.append(error)
            else:
                self.folder.notes.append(Problem(error.place, error.message))
            return []
        self.note_repeated_keys(content)
        return list(content.items()) if content else []

    def note_repeated_keys(self, content: object) -> None:
        if isinstance(content, Mapping):
            for key in content.repeated:
                self.folder.notes.append(Problem(content.place, f"'{key}' is given twice, and only the last counts"))

    def _expanded(self, value: Any) -> Any:
        try:
            return self.folder.expand(value)
        except Unreadable as error:
            self.folder.notes.append(Problem(error.place, error.message))
            return None

    def _read_registries(self) -> None:
        """With them, the ids of devices, areas and labels name entities."""
        if not (self.folder.root / ".storage/core.entity_registry").exists():
            return
        try:
            entities = json.loads(self.folder.text(".storage/core.entity_registry"))["data"]["entities"]
            self.registered = {entity["id"]: entity["entity_id"] for entity in entities}
            self.registered |= {
                f"automation {each.get('unique_id')}": each["entity_id"]
                for each in entities
                if each.get("platform") == "automation"
            }
            devices = json.loads(self.folder.text(".storage/core.device_registry"))["data"]["devices"]
            by_id = {device["id"]: device for device in devices}
            for entity in entities:
                if entity.get("disabled_by") or entity.get("hidden_by") or entity.get("entity_category"):
                    continue
                device = by_id.get(entity.get("device_id"), {})
                keys = [("device_id", device.get("id")), ("area_id", entity.get("area_id") or device.get("area_id"))]
                keys += [("label_id", label) for label in (*entity.get("labels", ()), *device.get("labels", ()))]
                for kind, name in keys:
                    self.located[f"{kind} {name}"].append(entity["entity_id"])
        except (Unreadable, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.folder.notes.append(Problem(".storage", "the entity and device registries cannot be read"))


def _following(switch: str) -> dict[str, Any]:
    """A light that stands for a switch, as a template entity."""
    actions = {each: {"action": f"switch.{each}", "entity_id": switch} for each in ("turn_on", "turn_off")}
    return actions | {"state": f"{{{{ is_state('{switch}', 'on') }}}}"}


def _defaults(inputs: Any, depth: int) -> Iterator[tuple[str, Any]]:
    for name, entry in inputs.items() if isinstance(inputs, dict) and depth < MAX_DEPTH else ():
        if isinstance(entry, dict) and "default" in entry:
            yield name, entry["default"]
        elif isinstance(entry, dict) and not depth:  # A section.
            yield from _defaults(entry.get("input"), depth + 1)
