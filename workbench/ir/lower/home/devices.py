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
