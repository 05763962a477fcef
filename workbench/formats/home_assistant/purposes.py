"""The triggers and conditions that are named for their purpose, such as `motion.detected`, as tests of a state."""

from typing import Any, NamedTuple

from workbench.formats.home_assistant.scalars import domain_of

ABSENT = ("unavailable", "unknown")  # None of these triggers fires on a change from or to them.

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


class Edge(NamedTuple):
    target: tuple[str, ...]
    source: tuple[str, ...] = ()


# By the kind and the domain of the entity.
TRIGGERS: dict[tuple[str, str], Edge] = {
    **{(f"{each}.turned_{state}", each): Edge((state,)) for each in _SWITCHES for state in ("on", "off")},
    **{(f"switch.turned_{state}", "input_boolean"): Edge((state,)) for state in ("on", "off")},
    **{(f"{each}.detected", "binary_sensor"): Edge(("on",)) for each in _DETECTORS},
    **{(f"{each}.cleared", "binary_sensor"): Edge(("off",)) for each in _DETECTORS},
    **{(f"{each}.opened", "binary_sensor"): Edge(("on",)) for each in _CONTACTS},
    **{(f"{each}.closed", "binary_sensor"): Edge(("off",)) for each in _CONTACTS},
    **{(f"{each}.opened", "cover"): Edge(_OPEN, ("closed",)) for each in _OPENINGS},
    **{(f"{each}.closed", "cover"): Edge(("closed",)) for each in _OPENINGS},
    **{(f"cover.{each}_opened", "cover"): Edge(_OPEN, ("closed",)) for each in _COVERS},
    **{(f"cover.{each}_closed", "cover"): Edge(("closed",)) for each in _COVERS},
    **{
        (f"{domain}.{name}", domain): edge
        for domain, edges in {
            "alarm_control_panel": {
                "armed": Edge(_ANY_ARMED, ("arming", "disarmed", "disarming", "pending", "triggered")),
                **{each: Edge((each,)) for each in (*_ARMED, "disarmed", "triggered")},
            },
            "climate": {"turned_on": Edge(_HVAC_MODES, ("off",)), "turned_off": Edge(("off",))},
            "lock": {"opened": Edge(("open",)), **{each: Edge((each,)) for each in ("locked", "unlocked", "jammed")}},
            "media_player": {
                "turned_on": Edge(_PLAYER_ON, ("off",)),
                "turned_off": Edge(("off",)),
                "started_playing": Edge(_PLAYING, (*_STOPPED, "paused")),
                "paused_playing": Edge(("paused",), _PLAYING),
                "stopped_playing": Edge(_STOPPED, (*_PLAYING, "paused")),
            },
            "vacuum": {
                "returned_to_dock": Edge(("docked",)),
                "errored": Edge(("error",)),
                "paused_cleaning": Edge(("paused",)),
                "started_cleaning": Edge(("cleaning",)),
                "started_returning": Edge(("returning",)),
            },
            "valve": {"opened": Edge(_OPEN, ("closed",)), "closed": Edge(("closed",))},
            "water_heater": {"turned_on": Edge((), ("off",)), "turned_off": Edge(("off",))},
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
            "timer": ("active", "paused", "idle"),
        }.items()
        for state in states
    },
    ("alarm_control_panel.is_armed", "alarm_control_panel"): _ANY_ARMED,
    ("climate.is_on", "climate"): _HVAC_MODES,
    ("media_player.is_on", "media_player"): _PLAYER_ON,
}


def targeted(item: dict[Any, Any]) -> Any:
    """The entities of a target that names nothing else."""
    target = item.get("target")
    return target["entity_id"] if isinstance(target, dict) and target.keys() == {"entity_id"} else None


def covers(table: dict[tuple[str, str], Any], kind: str, entities: list[str]) -> bool:
    return bool(entities) and all((kind, domain_of(each)) in table for each in entities)
