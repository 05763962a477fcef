"""The states that device triggers and conditions are about."""

from typing import Any

_STATES = {
    "lock": ("locked", "unlocked", "locking", "unlocking", "jammed", "open", "opening"),
    "cover": ("open", "closed", "opening", "closing"),
    "alarm_control_panel": (
        "triggered",
        "disarmed",
        "arming",
        "armed_home",
        "armed_away",
        "armed_night",
        "armed_vacation",
    ),
    "media_player": ("buffering", "idle", "paused", "playing"),
    "vacuum": ("cleaning", "docked"),
}
# The attribute that a type sets against `above` and `below`.
_AMOUNTS = {
    **{each: f"current_{each}" for each in ("position", "tilt_position")},
    **{f"current_{each}_changed": f"current_{each}" for each in ("temperature", "humidity")},
    "target_humidity_changed": "humidity",
}


def as_numeric_state(item: dict[Any, Any]) -> dict[Any, Any] | None:
    """The settings of the `numeric_state` that the trigger or condition comes to, if it does."""
    if item.get("domain") == "sensor":
        return item
    attribute = _AMOUNTS.get(str(item.get("type")).removeprefix("is_"))
    is_bounded = "above" in item or "below" in item
    return item | {"attribute": attribute} if attribute and is_bounded else None


def device_attribute(item: dict[Any, Any]) -> tuple[str, Any] | None:
    """The attribute and the value that the condition tests, if its type names one."""
    name = str(item.get("type")).removeprefix("is_")
    return (name, item[name]) if name in ("preset_mode", "mode") and name in item else None


def device_state(item: dict[Any, Any]) -> str | None:
    """The state that the trigger waits for or the condition tests, if its type names one."""
    domain, kind = str(item.get("domain")), str(item.get("type")).removeprefix("is_")
    if kind in ("on", "off", "turned_on", "turned_off"):
        return "on" if kind.endswith("on") else "off"
    if domain == "binary_sensor" and "type" in item:
        # Each class of sensor has a word and its negation. That of a lock is on while it is not locked.
        return "off" if kind.startswith(("no_", "not_")) != kind.endswith("locked") else "on"
    if kind in ("hvac_mode", "selected_option"):
        return str(item.get("hvac_mode", item.get("option")))
    state = "open" if kind == "opened" else kind
    return state if state in _STATES.get(domain, ()) else None
