"""The triggers and conditions that are named for their purpose, such as `motion.detected`, as tests of a state."""

from typing import Any, NamedTuple

from workbench.ir.lower.home.literals import STATE, as_list, domain_of
from workbench.ir.lower.home.thresholds import measure_of

_ARMED = ("armed_away", "armed_home", "armed_night", "armed_vacation")
_ANY_ARMED = (*_ARMED, "armed_custom_bypass")
_HVAC_MODES = ("auto", "cool", "dry", "fan_only", "heat", "heat_cool")
_PLAYING, _STOPPED = ("playing", "buffering"), ("idle", "on", "off")
_PLAYER_ON = (*_PLAYING, "paused", "idle", "on")
_OPEN = ("open", "opening", "closing")
_DETECTORS = ("motion", "occupancy", "moisture", "vibration", "illuminance")
_CONTACTS = ("door", "window", "garage_door")
_OPENINGS = (*_CONTACTS, "gate")
_COVERS = ("awning", "blind", "curtain", "shade", "shutter")
_SWITCHES = ("light", "switch", "fan", "siren", "remote", "humidifier")
_ASSISTING = ("idle", "listening", "processing", "responding")
_ALARMS = {"gas": "gas", "co": "carbon_monoxide", "smoke": "smoke"}  # Each with the class of its sensors.


class StateEdge(NamedTuple):
    """A trigger on a change of state. No change from or to `unavailable` or `unknown` counts."""

    target: tuple[str, ...]
    source: tuple[str, ...] = ()


# By the kind and the domain of the entity.
TRIGGERS: dict[tuple[str, str], StateEdge] = {
    **{(f"{each}.turned_{state}", each): StateEdge((state,)) for each in _SWITCHES for state in ("on", "off")},
    **{(f"switch.turned_{state}", "input_boolean"): StateEdge((state,)) for state in ("on", "off")},
    ("select.selection_changed", "input_select"): StateEdge(()),
    ("text.changed", "input_text"): StateEdge(()),
    **{(f"{each}.detected", "binary_sensor"): StateEdge(("on",)) for each in _DETECTORS},
    **{(f"{each}.cleared", "binary_sensor"): StateEdge(("off",)) for each in _DETECTORS},
    **{(f"air_quality.{each}_detected", "binary_sensor"): StateEdge(("on",)) for each in _ALARMS},
    **{(f"air_quality.{each}_cleared", "binary_sensor"): StateEdge(("off",)) for each in _ALARMS},
    **{(f"battery.{each}", "binary_sensor"): StateEdge(("on",)) for each in ("became_low", "started_charging")},
    **{(f"battery.{each}", "binary_sensor"): StateEdge(("off",)) for each in ("no_longer_low", "stopped_charging")},
    **{(f"{each}.opened", "binary_sensor"): StateEdge(("on",)) for each in _CONTACTS},
    **{(f"{each}.closed", "binary_sensor"): StateEdge(("off",)) for each in _CONTACTS},
    **{(f"{each}.opened", "cover"): StateEdge(_OPEN, ("closed",)) for each in _OPENINGS},
    **{(f"{each}.closed", "cover"): StateEdge(("closed",)) for each in _OPENINGS},
    **{(f"cover.{each}_opened", "cover"): StateEdge(_OPEN, ("closed",)) for each in _COVERS},
    **{(f"cover.{each}_closed", "cover"): StateEdge(("closed",)) for each in _COVERS},
    **{
        (f"{domain}.{name}", domain): edge
        for domain, edges in {
            "alarm_control_panel": {
                "armed": StateEdge(_ANY_ARMED, ("arming", "disarmed", "disarming", "pending", "triggered")),
                **{each: StateEdge((each,)) for each in (*_ARMED, "disarmed", "triggered")},
            },
            "assist_satellite": {each: StateEdge((each,)) for each in _ASSISTING},
            "climate": {"turned_on": StateEdge(_HVAC_MODES, ("off",)), "turned_off": StateEdge(("off",))},
            "lawn_mower": {
                "returned_to_dock": StateEdge(("docked",)),
                "errored": StateEdge(("error",)),
                "paused_mowing": StateEdge(("paused",)),
                "started_mowing": StateEdge(("mowing",)),
                "started_returning": StateEdge(("returning",)),
                "became_idle": StateEdge(("idle",)),
            },
            "lock": {
                "opened": StateEdge(("open",)),
                **{each: StateEdge((each,)) for each in ("locked", "unlocked", "jammed")},
            },
            "media_player": {
                "turned_on": StateEdge(_PLAYER_ON, ("off",)),
                "turned_off": StateEdge(("off",)),
                "started_playing": StateEdge(_PLAYING, (*_STOPPED, "paused")),
                "paused_playing": StateEdge(("paused",), _PLAYING),
                "stopped_playing": StateEdge(_STOPPED, (*_PLAYING, "paused")),
            },
            "schedule": {"block_started": StateEdge(("on",)), "block_ended": StateEdge(("off",))},
            "select": {"selection_changed": StateEdge(())},
            "text": {"changed": StateEdge(())},
            "update": {"became_available": StateEdge(("on",))},
            "vacuum": {
                "returned_to_dock": StateEdge(("docked",)),
                "errored": StateEdge(("error",)),
                "paused_cleaning": StateEdge(("paused",)),
                "started_cleaning": StateEdge(("cleaning",)),
                "started_returning": StateEdge(("returning",)),
            },
            "valve": {"opened": StateEdge(_OPEN, ("closed",)), "closed": StateEdge(("closed",))},
            "water_heater": {"turned_on": StateEdge((), ("off",)), "turned_off": StateEdge(("off",))},
        }.items()
        for name, edge in edges.items()
    },
}
CONDITIONS: dict[tuple[str, str], tuple[str, ...]] = {
    **{(f"{each}.is_{state}", each): (state,) for each in _SWITCHES for state in ("on", "off")},
    **{(f"switch.is_{state}", "input_boolean"): (state,) for state in ("on", "off")},
    **{(f"{each}.is_detected", "binary_sensor"): ("on",) for each in _DETECTORS},
    **{(f"{each}.is_not_detected", "binary_sensor"): ("off",) for each in _DETECTORS},
    **{(f"air_quality.is_{each}_detected", "binary_sensor"): ("on",) for each in _ALARMS},
    **{(f"air_quality.is_{each}_cleared", "binary_sensor"): ("off",) for each in _ALARMS},
    **{(f"battery.is_{each}", "binary_sensor"): ("on",) for each in ("low", "charging")},
    **{(f"battery.is_not_{each}", "binary_sensor"): ("off",) for each in ("low", "charging")},
    **{(f"cover.{each}_is_open", "cover"): _OPEN for each in _COVERS},
    **{(f"cover.{each}_is_closed", "cover"): ("closed",) for each in _COVERS},
    **{(f"{each}.is_encountering_an_error", each): ("error",) for each in ("lawn_mower", "vacuum")},
    **{(f"{each}.is_open", "binary_sensor"): ("on",) for each in _CONTACTS},
    **{(f"{each}.is_closed", "binary_sensor"): ("off",) for each in _CONTACTS},
    **{(f"{each}.is_open", "cover"): _OPEN for each in _OPENINGS},
    **{(f"{each}.is_closed", "cover"): ("closed",) for each in _OPENINGS},
    **{
        (f"{domain}.is_{state}", domain): (state,)
        for domain, states in {
            "alarm_control_panel": (*_ARMED, "disarmed", "triggered"),
            "assist_satellite": _ASSISTING,
            "climate": ("off",),
            "lawn_mower": ("docked", "idle", "mowing", "paused", "returning"),
            "lock": ("locked", "unlocked", "jammed", "open"),
            "media_player": ("off", "paused", "playing"),
            "schedule": ("on", "off"),
            "timer": ("active", "paused", "idle"),
            "vacuum": ("cleaning", "docked", "paused", "returning"),
            "valve": ("closed",),
            "water_heater": ("off",),
        }.items()
        for state in states
    },
    ("alarm_control_panel.is_armed", "alarm_control_panel"): _ANY_ARMED,
    ("climate.is_on", "climate"): _HVAC_MODES,
    ("calendar.is_event_active", "calendar"): ("on",),
    ("media_player.is_on", "media_player"): _PLAYER_ON,
    ("media_player.is_not_playing", "media_player"): (*_STOPPED, "buffering", "paused"),
    ("update.is_available", "update"): ("on",),
    ("update.is_not_available", "update"): ("off",),
    ("valve.is_open", "valve"): _OPEN,
}
# The types of event that a kind asks of an event entity, in the order of its preference.
EVENT_TYPES = {
    "button.pressed": ("single_press", "press_end", "press_start"),
    "button.held": ("long_press_start", "long_press_end"),
    "button.hold_ended": ("long_press_end",),
    "doorbell.rang": ("ring",),
}
# The kinds that ask for one value of an attribute.
_OF_ATTRIBUTES = {
    f"{domain}.{tense}_{each}": (attribute, each)
    for domain, attribute, doings in (
        ("climate", "hvac_action", ("cooling", "drying", "heating")),
        ("humidifier", "action", ("drying", "humidifying")),
    )
    for each in doings
    for tense in ("started", "is")
}
# The kinds that ask for the values in one of their options: the property, and that option.
_OF_OPTIONS = {
    **dict.fromkeys(("climate.hvac_mode_changed", "climate.is_hvac_mode"), (STATE, "hvac_mode")),
    **dict.fromkeys(("humidifier.mode_changed", "humidifier.is_mode"), ("mode", "mode")),
    **{f"water_heater.{each}": (STATE, "operation_mode") for each in ("operation_mode_changed", "is_operation_mode")},
    "media_player.is_current_source": ("source", "source"),
    "select.is_option_selected": (STATE, "option"),
    "text.is_equal_to": (STATE, "value"),
}
# The families of kinds that are about other domains than their own.
_DOMAINS = {
    "button": ["button", "input_button", "event"],
    "doorbell": ["event"],
    "select": ["select", "input_select"],
    "text": ["text", "input_text"],
    "zone": ["person", "device_tracker"],
}


def asked_of(kind: str, item: dict[str, Any]) -> tuple[str, list[Any]] | None:
    """The property and the values that a trigger or condition asks for, by an attribute or an option."""
    if kind in _OF_ATTRIBUTES:
        return _OF_ATTRIBUTES[kind][0], [_OF_ATTRIBUTES[kind][1]]
    return (_OF_OPTIONS[kind][0], as_list(item.get(_OF_OPTIONS[kind][1]))) if kind in _OF_OPTIONS else None


def target_of(kind: str, item: dict[str, Any]) -> Any:
    """Its target. The kinds that are about the sun or about a whole zone have none of their own."""
    if kind.startswith("zone.occupancy_"):
        return {"entity_id": item.get("zone")}
    return {"entity_id": "sun.sun"} if kind.startswith("sun.elevation") else item.get("target")


def domains_of(kind: str, item: dict[str, Any]) -> list[str]:
    """The domains whose entities the trigger or condition can be about."""
    if measure := measure_of(kind, item):
        return list(measure.properties)
    family, known = kind.partition(".")[0], [domain for each, domain in (*TRIGGERS, *CONDITIONS) if each == kind]
    if known or family in _DOMAINS or asked_of(kind, item):
        return known or _DOMAINS.get(family, [family])
    return [family, "sensor", "binary_sensor", "number", "climate"]


def is_of_class(kind: str, entity: str, device_class: str) -> bool:
    """Whether an entity of that class counts. One whose class is not known may."""
    return not device_class or _class_for(kind, domain_of(entity)) in ("", device_class)


def _class_for(kind: str, domain: str) -> str:
    family, _, name = kind.partition(".")
    words = name.removeprefix("is_").split("_")
    if family == "cover":
        return words[0] if words[0] in _COVERS else ""
    if (family, domain) == ("air_quality", "binary_sensor"):
        return _ALARMS.get(words[0], "")
    if family == "battery":
        return "battery_charging" if "charging" in words else family
    if family in ("temperature", "humidity", "power") or (family, domain) == ("illuminance", "sensor"):
        return family if domain == "sensor" else ""
    return family if family in ("motion", "occupancy", "moisture", "vibration", "door", "window") else ""
