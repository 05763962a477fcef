"""The entities that a configuration defines, in YAML or in the interface, with the ids that they are given."""

from collections.abc import Iterable
from typing import Any

from workbench.formats.home_assistant.clock_entities import schedule_settings, times_of_day_settings
from workbench.formats.home_assistant.documents import listed, plain_scalar
from workbench.formats.home_assistant.scalars import slug
from workbench.formats.home_assistant.storage import Follower, Storage
from workbench.ir.lower.home.entities import stand_in
from workbench.ir.lower.home.literals import INTENT_SCRIPT, SECRET, domain_of, entity_ids
from workbench.ir.lower.home.readings import mentioned_in

_TRIGGER_KEYS = ("trigger", "triggers")
_COMPUTED = (
    *("compensation", "derivative", "filter", "integration", "min_max", "statistics"),
    *("bayesian", "history_stats"),
)
_OF_THE_DATE = ("workday", "holiday", "season", "moon", "time_date", "jewish_calendar", "islamic_prayer_times")
_SOURCE_KEYS = ("entity_id", "entity_ids", "source", "value_template")
_SECTION_KEYS = (*_TRIGGER_KEYS, "condition", "conditions", "action", "actions", "variables", "unique_id")
# For each service of an MQTT entity: the key of its payload, the payload by default, and the domains that have it.
_MQTT_COMMANDS = {
    **{f"turn_{way}": (f"payload_{way}", way.upper(), ("switch", "light", "fan", "siren")) for way in ("on", "off")},
    **{f"{way}_cover": (f"payload_{way}", way.upper(), ("cover",)) for way in ("open", "close", "stop")},
    **{way: (f"payload_{way}", way.upper(), ("lock",)) for way in ("lock", "unlock")},
    "press": ("payload_press", "PRESS", ("button",)),
}
# The attribute that each further template of an entity gives.
_FEATURES = {
    "light": {"level": "brightness", "effect": "effect", "temperature": "color_temp_kelvin", "hs": "hs_color"},
    "cover": {"position": "current_position", "tilt": "current_tilt_position"},
    "fan": {each: each for each in ("percentage", "preset_mode", "oscillating", "direction")},
    "vacuum": {"fan_speed": "fan_speed"},
}
# What each kind of entity that stands for a switch calls being on and off, and the actions that make it so.
_DISGUISES = {
    "cover": ("open", "closed", "open_cover", "close_cover"),
    "valve": ("open", "closed", "open_valve", "close_valve"),
    "lock": ("unlocked", "locked", "unlock", "lock"),
}


class Definitions:
    def __init__(self) -> None:
        self.scenes: dict[str, dict[Any, Any]] = {}
        self.groups: dict[str, list[str]] = {}
        self.registered_groups: list[str] = []  # The registry calls them groups, but may not give their members.
        self.all_groups: set[str] = set()  # Groups that are on only when every member is.
        self.helpers: dict[str, dict[Any, Any]] = {}  # The settings of every input, counter, schedule and timer.
        self.templates: dict[str, dict[Any, Any]] = {}  # The entities that follow a template.
        # Each template section with triggers of its own, and the entities that it updates.
        self.template_blocks: list[tuple[dict[Any, Any], dict[str, dict[Any, Any]]]] = []
        self.reactions: dict[str, dict[str, Any]] = {}  # What an entity does to others by itself, as an automation.
        self.zones: dict[str, dict[Any, Any]] = {}
        self.home_zone: dict[Any, Any] = {}  # It holds unless a zone is named Home.
        self.registered: dict[str, str] = {}  # Entity ids by their id in the registry, or by "automation ID".
        self.located: dict[str, list[str]] = {}  # Entity ids by "area_id hall" and the like.
        self.dated: list[str] = []  # The entities that change with the date.
        self.disabled: set[str] = set()
        self.descriptions: dict[str, dict[str, str]] = {}  # What is known of: name, area, device and device_class.
        self._by_unique_id: dict[tuple[str, str, str], str] = {}
        self._platforms: dict[str, str] = {}  # Of the entities in the registry.
        self._named: set[str] = set()

    def add_storage(self, storage: Storage) -> None:
        """Adds what `.storage` holds. That comes before any YAML, whose entities it may have renamed."""
        self.located |= storage.targets()
        for entity in storage.entities:
            name, platform = entity.entity_id, entity.platform
            self.registered[entity.id] = name
            if platform:
                self._platforms[name] = platform
                self._by_unique_id[domain_of(name), platform, str(entity.unique_id)] = name
            if platform == "automation":
                self.registered[f"automation {entity.unique_id}"] = name
            if platform == "group":
                self.registered_groups.append(name)
            if platform in _OF_THE_DATE:
                self.dated.append(name)
            if entity.disabled_by:
                self.disabled.add(name)
            area, device = storage.area_of(entity), storage.devices.get(entity.device_id or "")
            self.describe(
                name,
                name=entity.name or entity.original_name,
                area=area and (area.name or area.id),
                device=device and (device.name_by_user or device.name),
                device_class=entity.device_class or entity.original_device_class,
            )
        for domain, items in storage.helpers.items():
            for item in items:
                self._set_helper(self.new_entity(domain, item.get("name"), domain, item.get("id")), item)
        self.home_zone |= storage.home_zone
        for zone in storage.zones:
            self.add_zone(zone)
        for follower in storage.followers:
            self._add_follower(follower)

    def describe(self, entity: str, /, **facts: object) -> None:
        """Adds facts about an entity. What is known already stands."""
        if known := {key: fact for key, fact in facts.items() if isinstance(fact, str) and fact}:
            self.descriptions[entity] = known | self.descriptions.get(entity, {})

    def renamed(self, domain: str, platform: str, unique_id: object) -> str | None:
        return None if unique_id is None else self._by_unique_id.get((domain, platform, str(unique_id)))

    def new_entity(self, domain: str, name: object, platform: str, unique_id: object = None) -> str:
        """The id that the registry remembers or else the name's slug, with `_2` and so on if that is taken."""
        if not (entity := self.renamed(domain, platform, unique_id)):
            entity = wanted = f"{domain}.{slug(str(name))}"
            copies = 1
            while entity in self._named or self._platforms.get(entity, platform) != platform:
                copies += 1
                entity = f"{wanted}_{copies}"
        self._named.add(entity)
        return entity

    def add_helper(self, domain: str, key: object, entry: Any) -> None:
        entity = self.renamed(domain, domain, key) or f"{domain}.{key}"
        self._named.add(entity)
        if domain == "group":
            self._set_group(entity, entry if isinstance(entry, dict) else {"entities": entry})
        else:
            self._set_helper(entity, entry if isinstance(entry, dict) else {})

    def add_scene(self, scene: dict[Any, Any]) -> None:
        for each in listed(scene.get("states")) if "platform" in scene else [scene]:
            if isinstance(each, dict) and isinstance(each.get("entities"), dict):
                entity = self.new_entity("scene", each.get("name"), "homeassistant", each.get("id"))
                self.scenes[entity] = each["entities"]
                # One that was renamed keeps its entity id, and its own id is then the only trace of that.
                if not self._platforms and isinstance(each.get("id"), str) and not each["id"].isdigit():
                    self.scenes.setdefault(f"scene.{slug(each['id'])}", each["entities"])

    def add_platform(self, domain: str, entry: dict[Any, Any]) -> None:
        """Adds the entities of an item under `light:`, `switch:` and the like."""
        platform, unique_id = entry.get("platform"), entry.get("unique_id")
        if platform == "group":
            self._set_group(self.new_entity(domain, entry.get("name", f"{domain} group"), "group", unique_id), entry)
        elif (domain, platform) == ("light", "switch"):
            light = self.new_entity(domain, entry.get("name", "Light Switch"), "switch")
            self.templates[light] = _disguised(str(entry.get("entity_id")), domain, inverted=False)
        elif platform == "threshold":
            self._set_threshold(self.new_entity(domain, entry.get("name", "Threshold"), "threshold"), entry)
        elif platform == "generic_thermostat":
            climate = self.new_entity(domain, entry.get("name", "Generic Thermostat"), platform, unique_id)
            self._set_thermostat(climate, entry, "heater")
        elif platform in _COMPUTED and "name" in entry:
            self._set_computed(self.new_entity(domain, entry["name"], platform, unique_id), _sources_in(entry))
        elif platform in _OF_THE_DATE and "name" in entry:
            self.dated.append(self.new_entity(domain, entry["name"], platform, unique_id))
        elif platform == "trend" and isinstance(entry.get("sensors"), dict):
            for key, each in entry["sensors"].items():
                self._set_computed(self.new_entity(domain, key, platform), _sources_in(each))
        elif platform == "tod" and (timed := times_of_day_settings(entry)):
            self.templates[self.new_entity(domain, entry.get("name"), platform, unique_id)] = timed
        elif platform == "universal" and isinstance(commands := entry.get("commands", {}), dict):
            player = self.new_entity(domain, entry.get("name"), platform, unique_id)
            sources = [entry.get("children"), *_sources_in({"value_template": entry.get("state_template")})]
            self.templates[player] = commands | {"state": computed_from(sources)}
        elif platform == "template":
            for key, each in (pair for part in entry.values() if isinstance(part, dict) for pair in part.items()):
                if isinstance(each, dict):
                    self._set_template(self.new_entity(domain, key, "template", each.get("unique_id")), each)

    def add_keyed(self, domain: str, key: object, entry: dict[Any, Any]) -> None:
        """Adds the entity of an item under `alert:` or `utility_meter:`."""
        own_domain, name = ("alert", key) if domain == "alert" else ("sensor", entry.get("name", key))
        self._set_computed(self.new_entity(own_domain, name, domain, entry.get("unique_id")), _sources_in(entry))

    def add_mqtt(self, domain: str, entry: dict[Any, Any], automations: str) -> None:
        """Adds an MQTT entity, if the text of the automations names one of its topics."""
        heard, told = (entry.get(key) for key in ("state_topic", "command_topic"))
        heard, told = (each if isinstance(each, str) and each in automations else "" for each in (heard, told))
        if not (heard or told):
            return
        device = entry["device"].get("name") if isinstance(entry.get("device"), dict) else None
        name = str(entry.get("default_entity_id", "")).partition(".")[2] or entry.get("object_id")
        name = name or " ".join(map(str, filter(None, (device, entry.get("name")))))
        entity = self.new_entity(domain, name, "mqtt", entry.get("unique_id"))
        payloads = {
            service: entry.get(key, default)
            for service, (key, default, domains) in _MQTT_COMMANDS.items()
            if told and domain in domains
        }
        actions = {
            service: {"action": "mqtt.publish", "data": {"topic": told, "payload": payload}}
            for service, payload in payloads.items()
        }
        state = {"state": "{{ from_message() }}"} if heard else {}
        section = {"triggers": [{"trigger": "mqtt", "topic": heard}] if heard else []}
        self.template_blocks.append((section, {entity: state | actions}))

    def add_intent(self, name: object, steps: Any) -> None:
        self.template_blocks.append(({"triggers": []}, {self.new_entity(INTENT_SCRIPT, name, ""): {"start": steps}}))

    def add_hygrostat(self, entry: dict[Any, Any]) -> None:
        entity = self.new_entity("humidifier", entry.get("name"), "generic_hygrostat", entry.get("unique_id"))
        self._set_thermostat(entity, entry, "humidifier")
        self.templates[entity] |= dict.fromkeys(("set_humidity", "set_mode"), self.templates[entity]["turn_on"])

    def add_zone(self, entry: dict[Any, Any]) -> None:
        zone = self.new_entity("zone", entry.get("name"), "zone", entry.get("id"))
        self.zones[zone] = entry
        self.describe(zone, name=entry.get("name"))

    def add_person(self, entry: dict[Any, Any]) -> None:
        if entry.get("device_trackers"):
            person = self.new_entity("person", entry.get("name"), "person", entry.get("id"))
            self._set_computed(person, [entry["device_trackers"]])

    def _set_computed(self, entity: str, sources: Iterable[Any]) -> None:
        self.templates[entity] = {"state": computed_from(sources)}

    def add_templates(self, section: dict[Any, Any]) -> None:
        prefix = f"{section['unique_id']}-" if section.get("unique_id") else ""
        entities = {}
        for domain, entries in section.items():
            for entry in listed(entries) if domain not in _SECTION_KEYS else ():
                if isinstance(entry, dict):
                    unique_id = f"{prefix}{entry['unique_id']}" if "unique_id" in entry else None
                    name = str(entry.get("default_entity_id", "")).partition(".")[2] or entry.get("name")
                    entities[self.new_entity(domain, name or f"template {unique_id}", "template", unique_id)] = entry
        if section.keys().isdisjoint(_TRIGGER_KEYS):
            for entity, entry in entities.items():
                if isinstance(section.get("variables"), dict) and isinstance(entry.get("variables", {}), dict):
                    entry["variables"] = section["variables"] | entry.get("variables", {})
                self._set_template(entity, entry)
        else:
            self.template_blocks.append((section, entities))

    def _add_follower(self, follower: Follower) -> None:
        options = dict(follower.options)
        kinds = (options.pop(key, None) for key in ("group_type", "template_type", "target_domain"))
        domain = str(
            next(filter(None, kinds), "climate" if follower.platform == "generic_thermostat" else "binary_sensor")
        )
        entity = self.new_entity(domain, follower.title, follower.platform, follower.unique_id)
        if follower.platform == "group":
            self._set_group(entity, options)
        elif follower.platform == "threshold":
            self._set_threshold(entity, options)
        elif follower.platform == "generic_thermostat":
            self._set_thermostat(entity, options, "heater")
        elif follower.platform == "switch_as_x":
            self.templates[entity] = _disguised(self._source(options), domain, bool(options.get("invert")))
        else:
            for section in ("advanced_options", "additional_options"):
                options |= more if isinstance(more := options.pop(section, None), dict) else {}
            self._set_template(entity, options)

    def _source(self, settings: dict[Any, Any], key: str = "entity_id") -> str:
        name = str(settings.get(key))
        return self.registered.get(name, name)

    def _set_thermostat(self, entity: str, settings: dict[Any, Any], switch_key: str) -> None:
        """Defines what a generic thermostat or hygrostat does to its switch, at a command and at a new reading.

        All commands of one instant agree on which way it goes, so they race only with other writes to the switch. What
        a new setpoint makes of that is left to the control loop, which races with nothing.
        """
        switch, adjusted = self._source(settings, switch_key), f"{entity} is adjusted"
        on, off = ({"action": f"homeassistant.turn_{state}", "entity_id": switch} for state in ("on", "off"))
        as_needed = {"if": f"{{{{ is_state_attr('{entity}', 'demand', 'on') }}}}", "then": on, "else": off}
        command = [{"if": "{{ is_past_tolerance() }}", "then": as_needed}, {"event": adjusted}]
        self.templates[entity] = {
            **dict.fromkeys(("turn_on", "set_temperature", "set_preset_mode"), command),
            "set_hvac_mode": {"if": "{{ hvac_mode == 'off' }}", "then": off, "else": command},
            "turn_off": off,
        }
        reading = {"trigger": "state", "entity_id": self._source(settings, "target_sensor"), "to": None}
        self.reactions[f"the control loop of {entity}"] = {
            "triggers": [{"trigger": "event", "event_type": adjusted}, *[reading] * ("target_sensor" in settings)],
            "conditions": f"{{{{ not is_state('{entity}', 'off') and is_past_tolerance() }}}}",
            "actions": {"if": "{{ is_heat_needed() }}", "then": on, "else": off},
        }

    def _set_threshold(self, entity: str, settings: dict[Any, Any]) -> None:
        """Defines a threshold helper as a template entity. Inside the margin around a limit it keeps its state."""
        reading, margin = f"states('{self._source(settings)}')", settings.get("hysteresis") or 0
        lower, upper = settings.get("lower"), settings.get("upper")
        limits = [(">", lower), ("<", upper)] if None not in (lower, upper) else [("<", lower), (">", upper)]

        def within(strict: bool) -> str:
            relation, shift = ("", {">": "+", "<": "-"}) if strict else ("=", {">": "-", "<": "+"})
            return " and ".join(
                f"{reading} | float {sign}{relation} {limit} {shift[sign]} {margin}"
                for sign, limit in limits
                if limit is not None
            )

        state = f"{{{{ ({within(True)}) or (is_state('{entity}', 'on') and {within(False)}) }}}}"
        self.templates[entity] = {"state": state, "availability": f"{{{{ is_number({reading}) }}}}"}

    def _set_template(self, entity: str, entry: dict[Any, Any]) -> None:
        for key in ("value_template", "availability_template"):
            if key in entry:
                entry["state" if key == "value_template" else "availability"] = entry[key]
        features = {name: entry[key] for key, name in _FEATURES.get(domain_of(entity), {}).items() if key in entry}
        if features and isinstance(entry.get("attributes", {}), dict):
            entry["attributes"] = features | entry.get("attributes", {})
        if "current_position" in features and "state" not in entry and isinstance(entry.get("variables", {}), dict):
            entry["variables"] = entry.get("variables", {}) | {"own_position": features["current_position"]}
            entry["state"] = "{{ own_position | float(0) > 0 }}"
        self.templates[entity] = entry
        self.describe(entity, device_class=entry.get("device_class"))

    def _set_group(self, entity: str, settings: dict[Any, Any]) -> None:
        if members := entity_ids(settings.get("entities")):
            # A secret may name any entities, so it is as a group whose members are not known.
            named = (stand_in("group", name) if name.startswith(SECRET) else name for name in members)
            self.groups[entity] = [self.registered.get(name, name) for name in named]
            if settings.get("all"):
                self.all_groups.add(entity)

    def _set_helper(self, entity: str, settings: dict[Any, Any]) -> None:
        if settings.get("mode") == "password":
            settings.pop("initial", None)
        if domain_of(entity) in ("input_number", "counter"):  # Home Assistant takes their numbers in quotes too.
            settings |= {key: plain_scalar(each.strip()) for key, each in settings.items() if _is_limit(key, each)}
        if domain_of(entity) == "schedule" and (timed := schedule_settings(settings)):
            self.templates[entity] = timed
        self.helpers[entity] = settings
        self.describe(entity, name=settings.get("name"))


def _sources_in(entry: Any) -> list[str]:
    """The entities that the settings of a computed entity name, also in a list such as `observations`."""
    parts = [entry, *listed(entry.get("observations"))] if isinstance(entry, dict) else []
    given = (str(part.get(key, "")) for part in parts if isinstance(part, dict) for key in _SOURCE_KEYS)
    return [var.owner for text in given for var in mentioned_in(text.lower())]


def _is_limit(key: object, value: object) -> bool:
    return key in ("min", "max", "minimum", "maximum", "step", "initial") and isinstance(value, str)


def computed_from(sources: Iterable[Any]) -> str:
    """A template that follows these entities in a way that is not modelled: it calls a function that is not known."""
    names = ", ".join(f"'{name}'" for each in sources for name in entity_ids(each))
    return f"{{{{ computed_from({names}) }}}}"


def _disguised(switch: str, domain: str, inverted: bool) -> dict[str, Any]:
    """An entity of another domain that stands for a switch, as a template entity."""
    on, off, switch_on, switch_off = _DISGUISES.get(domain, ("on", "off", "turn_on", "turn_off"))
    if inverted and domain in _DISGUISES:
        on, off, switch_on, switch_off = off, on, switch_off, switch_on
    test = f"is_state('{switch}', 'on')"
    return {
        switch_on: {"action": "switch.turn_on", "entity_id": switch},
        switch_off: {"action": "switch.turn_off", "entity_id": switch},
        "state": f"{{{{ '{on}' if {test} else '{off}' }}}}" if domain in _DISGUISES else f"{{{{ {test} }}}}",
        "availability": f"{{{{ not is_state('{switch}', 'unavailable') }}}}",
    }
