"""The triggers and conditions that are named for their purpose, such as `motion.detected`, as tests of a state."""

from typing import NamedTuple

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
            "climate": {"turned_on": StateEdge(_HVAC_MODES, ("off",)), "turned_off": StateEdge(("off",))},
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
    **{(f"{each}.is_open", "binary_sensor"): ("on",) for each in _CONTACTS},
    **{(f"{each}.is_closed", "binary_sensor"): ("off",) for each in _CONTACTS},
    **{(f"{each}.is_open", "cover"): _OPEN for each in _OPENINGS},
    **{(f"{each}.is_closed", "cover"): ("closed",) for each in _OPENINGS},
    **{
        (f"{domain}.is_{state}", domain): (state,)
        for domain, states in {
            "alarm_control_panel": (*_ARMED, "disarmed", "triggered"),
            "climate": ("off",),
            "lock": ("locked", "unlocked", "jammed", "open"),
            "media_player": ("off", "paused", "playing"),
            "schedule": ("on", "off"),
            "timer": ("active", "paused", "idle"),
        }.items()
        for state in states
    },
    ("alarm_control_panel.is_armed", "alarm_control_panel"): _ANY_ARMED,
    ("climate.is_on", "climate"): _HVAC_MODES,
    ("media_player.is_on", "media_player"): _PLAYER_ON,
}


def domains_of(kind: str) -> list[str]:
    """The domains whose entities the trigger or condition can be about."""
    known = [domain for each, domain in (*TRIGGERS, *CONDITIONS) if each == kind]
    family = kind.partition(".")[0]
    return known or [family, "sensor", "binary_sensor", "number", "climate"]


def device_class_of(kind: str) -> str:
    """The class that an entity must have to count, if any."""
    family, _, name = kind.partition(".")
    if family == "cover":
        return next((each for each in _COVERS if name.startswith(each)), "")
    return family if family in ("motion", "occupancy", "moisture", "vibration", "door", "window") else ""
