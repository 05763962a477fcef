"""Finds the automations, scripts, scenes, groups and helpers of a configuration."""

from contextlib import suppress
from typing import Any

from workbench.formats.home_assistant.blueprints import blueprint_inputs
from workbench.formats.home_assistant.definitions import Definitions
from workbench.formats.home_assistant.documents import (
    Broken,
    Mapping,
    Rejected,
    Tagged,
    Unreadable,
    place_of,
)
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.scalars import slug
from workbench.formats.home_assistant.schema import Schema
from workbench.formats.home_assistant.storage import HELPER_DOMAINS, Storage
from workbench.ir.lower.home.literals import INTENT_SCRIPT
from workbench.ir.lower.home.scene_actions import refused_state
from workbench.model.problems import Problem

MAIN_FILE = "configuration.yaml"

_AUTOMATION_KEYS = frozenset({"trigger", "triggers", "action", "actions", "use_blueprint"})
_PLATFORM_DOMAINS = (
    *("light", "switch", "fan", "cover", "lock", "valve", "binary_sensor", "sensor", "media_player"),
    *("button", "event", "vacuum", "alarm_control_panel", "climate"),
)
_USUAL_FILES = {"automation": "automations.yaml", "script": "scripts.yaml", "scene": "scenes.yaml"}
_PLURALS = {"trigger": "triggers", "condition": "conditions", "action": "actions"}


class HomeConfiguration(Definitions):
    """Gathers what a configuration's files hold.

    A part that cannot be read stands among the automations, so that it keeps the verdict from being clean.
    """

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self.folder = folder
        self.automations: list[Mapping | Broken | Unreadable] = []
        self.scripts: dict[str, Any] = {}
        self.started_anew: list[str] = []  # The automations with an `initial_state`.
        self.blueprints: dict[str, str] = {}  # The text of each that is in use, by its path.
        self._schema = Schema(lambda domain: folder.has(f"custom_components/{domain}"))
        self._mqtt: list[Any] = []
        self._first_with_id: dict[str, tuple[str, int]] = {}
        self._entities: dict[tuple[str, int], str] = {}
        self._doubts: dict[tuple[str, int], list[str]] = {}

    def read_folder(self) -> None:
        if self.folder.has(MAIN_FILE):
            self.read_file(MAIN_FILE)
            return
        self._read_storage()
        if self.folder.has(_USUAL_FILES["automation"]):
            present = self.read_usual_files(*_USUAL_FILES)
            self.folder.notes.append(Problem("", f"without a {MAIN_FILE}, only {', '.join(present)} count"))
        else:
            for name in self.folder.files_in("."):
                try:
                    if not name.startswith("blueprints/"):
                        self.read_file(name)
                except Unreadable as error:
                    self.automations.append(error)

    def read_usual_files(self, *domains: str) -> list[str]:
        """Read files such as scripts.yaml, as the default main file includes them. Gives those that are there."""
        present = {key: _USUAL_FILES[key] for key in domains if self.folder.has(_USUAL_FILES[key])}
        self._package({key: Tagged("!include", name, "", 1) for key, name in present.items()})
        return list(present.values())

    def read_file(self, name: str) -> None:
        """Reads a list of automations, one automation, a package or a main file. Raises Unreadable."""
        content = self.folder.follow(self.folder.load(name))
        if name == MAIN_FILE:
            self._read_storage()
        if isinstance(content, dict) and "blueprint" in content:
            raise Unreadable("this is a blueprint; import the automations that use it", name)
        if isinstance(content, list) or (isinstance(content, dict) and _AUTOMATION_KEYS & content.keys()):
            self._automations(content, 0)
        elif isinstance(content, dict):
            self._package(content)
            core = dict(self._entries(content.get("homeassistant")))
            self._customize(core.get("customize"))
            for _, package in self._entries(core.get("packages")):
                self._package(package)
        elif content is not None:
            raise Unreadable("expected a list of automations or a configuration", name)

    def read_mqtt(self) -> None:
        """Reads the MQTT entities, after all files: one counts only if an automation or a script names its topic."""
        text = repr((self.automations, self.scripts)) if self._mqtt else ""
        for section in (each for value in self._mqtt if "mqtt" in text for each in self._mappings(value)):
            for domain, entries in section.items():
                for entry in self._mappings(entries):
                    self.add_mqtt(str(domain), entry, text)

    def with_blueprint(self, item: dict[Any, Any], domain: str) -> dict[Any, Any]:
        """An automation or script as Home Assistant loads it. Raises Rejected if it would not, or Unreadable."""
        merged = self._filled_in(item, domain)
        self._doubts[_position(item)] = self._schema.check(merged, domain)
        first = self._first_with_id.get(str(item.get("id")), _position(item))
        if first != _position(item):
            raise Rejected(f"an earlier one in {first[0]} has the id '{item['id']}' too", place_of(item))
        return merged

    def doubts(self, item: dict[Any, Any]) -> list[str]:
        """Why Home Assistant may refuse an item although `with_blueprint` has passed it."""
        return self._doubts.get(_position(item), [])

    def entity_of(self, automation: dict[Any, Any]) -> str:
        """An automation's entity id. It is named after its alias, unless the registry remembers an earlier name."""
        key = f"automation {automation.get('id')}"
        return self.registered.get(key) or self._entities.get(_position(automation), "automation.unknown")

    def _filled_in(self, item: dict[Any, Any], domain: str) -> dict[Any, Any]:
        use = item.get("use_blueprint")
        if use is None:
            return item
        if not isinstance(use, dict) or not isinstance(use.get("path"), str):
            raise Rejected("use_blueprint needs a path", place_of(item))
        name = f"blueprints/{domain}/{use['path']}"
        blueprint = self.folder.load(name, place_of(use), self.blueprints.get(name))
        if not isinstance(blueprint, Mapping) or not isinstance(blueprint.get("blueprint"), dict):
            raise Unreadable(f"{use['path']} is not a blueprint", place_of(use))
        self.blueprints[name] = blueprint.document.text
        inputs = blueprint_inputs(blueprint["blueprint"], use, domain)
        body = self.folder.expand({key: value for key, value in blueprint.items() if key != "blueprint"}, inputs)
        merged = Mapping((_PLURALS.get(key, key), value) for part in (body, item) for key, value in part.items())
        merged.__dict__.update(getattr(item, "__dict__", None) or blueprint.__dict__)
        del merged["use_blueprint"]
        return merged

    def _read_storage(self) -> None:
        storage = Storage(self.folder)
        self.automations += storage.errors
        self.add_storage(storage)

    def _package(self, package: Any) -> None:
        for key, value in self._entries(package):
            domain = str(key).split(" ")[0]
            if domain == "automation":
                self._automations(value, 0)
            elif domain == "script":
                for name, script in (entry for part in self._parts(value) for entry in self._entries(part)):
                    self._script(str(name), script)
            elif domain == "group" or domain in HELPER_DOMAINS:
                for name, entry in self._entries(value):
                    self.add_helper(domain, name, self._expanded(entry))
            elif domain == "scene":
                for scene in self._mappings(value):
                    self._scene(scene)
            elif domain == "zone":
                self._zones(value)
            elif domain == "homeassistant" and isinstance(value, dict):
                self.home_zone |= {key: value[key] for key in ("latitude", "longitude", "radius") if key in value}
            elif domain in ("alert", "utility_meter"):
                for name, entry in self._entries(value):
                    if isinstance(entry := self._expanded(entry), dict):
                        self.add_keyed(domain, name, entry)
            elif domain == "mqtt":
                self._mqtt.append(value)
            elif domain == "generic_hygrostat":
                for entry in self._mappings(value):
                    self.add_hygrostat(entry)
            elif domain == "person":
                for person in self._mappings(value):
                    self.add_person(person)
            elif domain == INTENT_SCRIPT:
                for name, entry in self._entries(value):
                    if isinstance(entry := self._expanded(entry), dict) and entry.get("action"):
                        self.add_intent(name, entry["action"])
            elif domain == "template":
                for section in self._mappings(value):
                    self._template_section(section)
            elif domain in _PLATFORM_DOMAINS:
                for entry in self._mappings(value):
                    self.add_platform(domain, entry)

    def _zones(self, value: Any) -> None:
        """Reads the zones. One that cannot be read leaves no gap, since it is then taken to be anywhere."""
        count = len(self.automations)
        for zone in self._mappings(value):
            self.add_zone(zone)
        del self.automations[count:]

    def _scene(self, scene: dict[Any, Any]) -> None:
        if entity := refused_state(scene.get("entities")):
            cause = f"the state of {entity} must be text, so a number needs quotes"
            message = f"Home Assistant will not load the scene '{scene.get('name')}': {cause}"
            self.automations.append(Unreadable(message, place_of(scene)))
        self.add_scene(scene)

    def _script(self, name: str, script: Any) -> None:
        if slug(name) != name or name in ("reload", "toggle", "turn_on", "turn_off"):
            message = f"Home Assistant will not load the script '{name}', which is no name that a script can have"
            self.automations.append(Unreadable(message, place_of(script)))
        elif f"script.{name}" in self.scripts:
            self.folder.notes.append(Problem(place_of(script), f"only the first script named '{name}' counts"))
        else:
            self.scripts[f"script.{name}"] = script
            if entity := self.renamed("script", "script", name):  # Its action keeps the old name.
                self.scripts[entity] = script

    def _template_section(self, section: dict[Any, Any]) -> None:
        try:
            merged = self._filled_in(section, "template")
        except Unreadable as error:
            self.automations.append(error)
            return
        if "use_blueprint" in section:  # What stands beside a blueprint belongs to its one entity.
            own = {key: merged.pop(key) for key in ("name", "unique_id", "default_entity_id") if key in merged}
            for key, entry in merged.items():
                if isinstance(entry, dict) and key not in ("variables", *_PLURALS.values()):
                    entry.update(own)
        self.add_templates(merged)

    def _customize(self, value: Any) -> None:
        """Reads names and device classes from `customize`. A failure to read it is passed over."""
        with suppress(Unreadable):
            entries = self.folder.expand(value)
            for entity, entry in entries.items() if isinstance(entries, dict) else ():
                if isinstance(entry, dict):
                    self.describe(str(entity), name=entry.get("friendly_name"), device_class=entry.get("device_class"))

    def _automations(self, value: Any, depth: int) -> None:
        try:
            content = self.folder.follow(value)
            if isinstance(content, list):
                if depth > 1:
                    raise Unreadable("expected an automation, found a list", place_of(content))
                for item in content:
                    self._automations(item, depth + 1)
            elif isinstance(content, Broken) or (isinstance(content, Mapping) and content):
                self.add_automation(content)
            elif content:
                raise Unreadable(f"expected an automation, found {str(content)[:40]!r}", place_of(content))
        except Unreadable as error:
            self.automations.append(error)

    def add_automation(self, item: Mapping | Broken) -> None:
        self.automations.append(item)
        if isinstance(item, Mapping):
            name = item.get("alias") or f"automation {len(self._entities)}"
            self._entities[_position(item)] = self.new_entity("automation", name, "automation", item.get("id"))
            if item.get("initial_state") is not None:
                self.started_anew.append(self.entity_of(item))
            if isinstance(item.get("id"), str):
                self._first_with_id.setdefault(item["id"], _position(item))

    def _mappings(self, value: Any, depth: int = 0) -> list[dict[Any, Any]]:
        """The items of a list, with their includes filled in. One that cannot be read spares the others."""
        try:
            content = self.folder.follow(value)
        except Unreadable as error:
            content = error
        if isinstance(content, Unreadable | Broken):
            self.automations.append(content.error if isinstance(content, Broken) else content)
        elif isinstance(content, list) and depth < 2:
            return [item for each in content for item in self._mappings(each, depth + 1)]
        elif isinstance(content, dict) and (item := self._expanded(content)):
            return [item]
        return []

    def _parts(self, value: Any) -> list[Any]:
        """The items of a section that is given as a list, or else the section itself."""
        with suppress(Unreadable):  # Whoever reads the section reports that.
            if isinstance(content := self.folder.follow(value), list):
                return content
        return [value]

    def _entries(self, value: Any) -> list[tuple[Any, Any]]:
        try:
            content = self.folder.follow(value)
            if content and not isinstance(content, dict):
                raise Unreadable("expected a mapping", place_of(content))
        except Unreadable as error:
            self.automations.append(error)
            return []
        entries = list(content.items()) if content else []
        self.automations += [entry for _, entry in entries if isinstance(entry, Unreadable)]
        self.note_repeated_keys(content)
        return [(key, entry) for key, entry in entries if not isinstance(entry, Unreadable)]

    def note_repeated_keys(self, content: object) -> None:
        if isinstance(content, Mapping):
            for key in content.repeated:
                self.folder.notes.append(Problem(content.place, f"'{key}' is given twice, and only the last counts"))

    def _expanded(self, value: Any) -> Any:
        try:
            return self.folder.expand(value)
        except Unreadable as error:
            self.automations.append(error)
            return None


def _position(item: dict[Any, Any]) -> tuple[str, int]:
    """The file and offset of an item, which are the same for its expanded copy."""
    return (item.document.path, item.start) if isinstance(item, Mapping) else ("", id(item))
