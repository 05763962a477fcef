"""Which of a template entity's own actions a call runs."""

from collections.abc import Collection
from typing import Any

# The key under which a template entity has the steps for a service, where that is not the service's name.
TEMPLATE_ACTIONS = {
    "alarm_disarm": "disarm",
    "alarm_trigger": "trigger",
    "oscillate": "set_oscillating",
    **{f"alarm_arm_{mode}": f"arm_{mode}" for mode in ("away", "home", "night", "vacation", "custom_bypass")},
}
# A light runs the first of these that it has and that the data asks for, in place of `turn_on`.
_OF_LIGHTS = {
    "set_temperature": ("color_temp", "color_temp_kelvin", "kelvin"),
    "set_effect": ("effect",),
    **dict.fromkeys(
        ("set_hs", "set_rgbww", "set_rgbw", "set_rgb", "set_xy"),
        ("hs_color", "rgb_color", "rgbw_color", "rgbww_color", "xy_color", "color_name"),
    ),
    "set_level": ("brightness", "brightness_pct", "brightness_step", "brightness_step_pct"),
}
# What a service runs if the entity has no steps of that name, and the variables that it gives them.
_FALLBACKS: dict[str, tuple[str, dict[str, int] | None]] = {
    "open_cover": ("set_cover_position", {"position": 100}),
    "close_cover": ("set_cover_position", {"position": 0}),
    "open_cover_tilt": ("set_cover_tilt_position", {"tilt": 100}),
    "close_cover_tilt": ("set_cover_tilt_position", {"tilt": 0}),
    **dict.fromkeys(("increase_speed", "decrease_speed"), ("set_percentage", None)),
    **{f"select_{which}": ("select_option", None) for which in ("next", "previous", "first", "last")},
}


def actions_run(
    domain: str, service: str, data: dict[str, Any], offered: Collection[str]
) -> list[tuple[str, dict[str, Any] | None]]:
    """The keys of the actions, in order. Each comes with its variables, or with None if those are not known."""
    key = TEMPLATE_ACTIONS.get(service, service)
    if (domain, service) == ("light", "turn_on"):
        special = (
            name for name, asking in _OF_LIGHTS.items() if name in offered and not data.keys().isdisjoint(asking)
        )
        if key := next(special, ""):
            return [(key, data if data.keys() <= {"brightness", "effect", "transition"} else None)]
        key = service
    wanted: list[tuple[str, dict[str, Any] | None]] = [(key, data)]
    if (domain, service) == ("fan", "turn_on"):
        wanted += [(f"set_{each}", data) for each in ("preset_mode", "percentage") if each in data][:1]
    elif key not in offered and service in _FALLBACKS:
        wanted = [_FALLBACKS[service]]
    return [each for each in wanted if each[0] in offered]
