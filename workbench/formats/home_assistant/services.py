"""What the well-known actions write. Reading and export share these tables."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from workbench.formats.home_assistant.documents import Rejected
from workbench.formats.home_assistant.scalars import OFF, ON, STATE, as_json, domain_of, seconds_in, state_of, value_of
from workbench.model.expressions import (
    Arithmetic,
    Compare,
    Expr,
    Unknown,
    Value,
    Var,
    any_of,
    constant,
    negation,
    number,
)
from workbench.model.steps import Branch, Step, Write

SWITCHABLE = ("light", "switch", "fan", "input_boolean", "automation", "siren", "humidifier", "remote", "media_player")
PERCENT = "in percent: "  # Begins the text of an unknown brightness that is given so.
_MAX_OPTIONS = 12  # Stepping through them nests a branch for each.
_ALARM_MODES = ("away", "home", "night", "vacation", "custom_bypass")

# The state that an action sets.
STATES: dict[str, str] = {
    **{f"{domain}.turn_{state}": state for domain in SWITCHABLE for state in ("on", "off")},
    **{f"alarm_control_panel.alarm_arm_{mode}": f"armed_{mode}" for mode in _ALARM_MODES},
    "alarm_control_panel.alarm_disarm": "disarmed",
    "alarm_control_panel.alarm_trigger": "triggered",
    "climate.turn_off": "off",
    "water_heater.turn_off": "off",
    "cover.open_cover": "open",
    "cover.close_cover": "closed",
    "valve.open_valve": "open",
    "valve.close_valve": "closed",
    "lock.lock": "locked",
    "lock.unlock": "unlocked",
    "lock.open": "unlocked",
    "timer.start": "active",
    "timer.pause": "paused",
    "timer.cancel": "idle",
    "timer.finish": "idle",
    "lawn_mower.start_mowing": "mowing",
    "lawn_mower.pause": "paused",
    "lawn_mower.dock": "returning",
    "vacuum.start": "cleaning",
    "vacuum.clean_spot": "cleaning",
    "vacuum.pause": "paused",
    "vacuum.stop": "idle",
    "vacuum.return_to_base": "returning",
}
# By the state that a command asks for, the one that the device has until it gets there.
PASSING = {
    **{domain: {"open": "opening", "closed": "closing"} for domain in ("cover", "valve")},
    "vacuum": {"docked": "returning"},
    "lock": {"locked": "locking", "unlocked": "unlocking"},
    "alarm_control_panel": {f"armed_{mode}": "arming" for mode in _ALARM_MODES} | {"triggered": "pending"},
}
# The property that each argument of an action sets.
ARGUMENTS: dict[str, dict[str, str]] = {
    **{f"{domain}.select_option": {"option": STATE} for domain in ("input_select", "select")},
    **{
        f"{domain}.set_value": {"value": STATE}
        for domain in ("input_number", "number", "input_text", "text", "counter")
    },
    "light.turn_on": {"brightness": "brightness", "effect": "effect"},
    "fan.set_percentage": {"percentage": "percentage"},
    "fan.turn_on": {"percentage": "percentage", "preset_mode": "preset_mode"},
    "fan.set_preset_mode": {"preset_mode": "preset_mode"},
    "fan.oscillate": {"oscillating": "oscillating"},
    "fan.set_direction": {"direction": "direction"},
    "climate.set_swing_mode": {"swing_mode": "swing_mode"},
    "climate.set_hvac_mode": {"hvac_mode": STATE},
    "climate.set_temperature": {key: key for key in ("temperature", "target_temp_low", "target_temp_high")}
    | {"hvac_mode": STATE},
    "climate.set_preset_mode": {"preset_mode": "preset_mode"},
    "climate.set_fan_mode": {"fan_mode": "fan_mode"},
    "water_heater.set_operation_mode": {"operation_mode": STATE},
    "water_heater.set_temperature": {"temperature": "temperature"},
    "humidifier.set_humidity": {"humidity": "humidity"},
    "humidifier.set_mode": {"mode": "mode"},
    "timer.start": {"duration": "duration"},
    "cover.set_cover_position": {"position": "current_position"},
    "cover.set_cover_tilt_position": {"tilt_position": "current_tilt_position"},
    "valve.set_valve_position": {"position": "current_position"},
    "media_player.volume_set": {"volume_level": "volume_level"},
    "media_player.volume_mute": {"is_volume_muted": "is_volume_muted"},
    "media_player.select_source": {"source": "source"},
}
COLORS = (
    "color_temp",
    "color_temp_kelvin",
    "kelvin",
    "rgb_color",
    "rgbw_color",
    "rgbww_color",
    "hs_color",
    "xy_color",
    "color_name",
    "profile",
)

# A property of its own, since `playing` is at odds with `off` but not with `on`.
PLAYBACK = "playback"
_PLAYBACK = {
    "media_player.media_play": "playing",
    "media_player.media_pause": "paused",
    "media_player.media_stop": "idle",
}
_RESUMING = ("climate.turn_on", "water_heater.turn_on")
OTHERS = (*_PLAYBACK, "counter.increment", "counter.decrement")  # The rest of those that an export uses.
SELECTING = ("select_next", "select_previous", "select_first", "select_last")
_STEPPING = (*SELECTING, "increment", "decrement", "set_datetime")
_TOGGLED = {"cover": ("open", "closed"), "valve": ("open", "closed")} | dict.fromkeys(SWITCHABLE, ("on", "off"))


def is_write(action: str) -> bool:
    """Whether the action changes something that the model follows, so that its target must be known."""
    domain, _, service = action.partition(".")
    if any(action in table for table in (STATES, ARGUMENTS, _PLAYBACK, _RESUMING, ("counter.reset",))):
        return True
    return service in _STEPPING or (service == "toggle" and domain in _TOGGLED)


def needs_targets(action: str) -> bool:
    """The same, or it runs a script, an automation or a scene, or presses a button."""
    domain, _, service = action.partition(".")
    if domain in ("homeassistant", "script", "automation", "scene", "button", "input_button"):
        return service in ("turn_on", "turn_off", "toggle", "trigger", "press")
    return is_write(action)


def for_entity(action: str, entity: str) -> str:
    """The action that `homeassistant.turn_on` and its like stand for."""
    domain, _, service = action.partition(".")
    if domain != "homeassistant" or service not in ("turn_on", "turn_off", "toggle"):
        return action
    if (domain := domain_of(entity)) in ("cover", "valve") and service != "toggle":
        service = f"{'open' if service == 'turn_on' else 'close'}_{domain}"
    return f"{domain}.{service}"


def only_in(state: Var, values: Iterable[Expr], steps: Iterable[Step]) -> Branch:
    return Branch(any_of(Compare("==", state, each) for each in values), tuple(steps))


def unless_in(state: Var, values: Iterable[Expr], steps: Iterable[Step]) -> Branch:
    return Branch(negation(only_in(state, values, ()).condition), tuple(steps))


def toggle(variable: Var, domain: str) -> Branch:
    active, idle = map(constant, _TOGGLED[domain])
    return Branch(Compare("==", variable, active), (Write(variable, idle),), (Write(variable, active),))


def writes(
    action: str, entity: str, data: dict[Any, Any], value: Callable[[Any], Expr], counter: dict[Any, Any]
) -> list[Step]:
    """For an action of which `is_write` holds. `value` reads an argument."""
    domain, _, service = action.partition(".")
    state = state_of(entity)
    if service == "toggle":
        return [toggle(state, domain)]
    if action in _RESUMING:
        return [only_in(state, [OFF], [Write(state, Unknown(f"the last mode of {entity}"))])]
    if domain == "counter" and service in ("increment", "decrement"):
        return [Write(state, Arithmetic("+" if service == "increment" else "-", state, value(counter.get("step", 1))))]
    if service in _STEPPING:
        return [Write(state, Unknown(f"{entity} after {service}" + (f" with {as_json(data)}" if data else "")))]
    values: dict[str, Expr] = {}
    if action in STATES:
        values[STATE] = constant(STATES[action])
    elif action in _PLAYBACK:
        values[PLAYBACK] = constant(_PLAYBACK[action])
    elif action == "counter.reset":
        values[STATE] = value(counter.get("initial", 0))
    values |= {name: value(data[key]) for key, name in ARGUMENTS.get(action, {}).items() if key in data}
    if isinstance(values.get("duration"), Value):
        with contextlib.suppress(Rejected):
            values["duration"] = number(seconds_in(data["duration"]))
    if action == "light.turn_on":
        values |= _light_values(data, value)
    if domain in ("cover", "valve") and action in STATES:
        values["current_position"] = constant(100 if STATES[action] == "open" else 0)
    elif isinstance(position := values.get("current_position"), Value):
        values = {STATE: constant("closed" if position.data == 0 else "open")} | values
    elif isinstance(level := values.get("brightness", values.get("percentage")), Value):
        values = {STATE: OFF} if level.data == 0 else {STATE: ON} | values
    elif action in ("fan.set_percentage", "fan.set_preset_mode"):
        values = {STATE: ON} | values
    return [Write(state_of(entity, name), each) for name, each in values.items()]


def selection(service: str, entity: str, options: Sequence[str], cycles: bool) -> list[Step]:
    """For one of SELECTING."""
    state = state_of(entity)
    values = list(map(value_of, options[::-1] if service in ("select_previous", "select_last") else options))
    if service in ("select_first", "select_last"):
        return [Write(state, values[0])]
    if len(values) > _MAX_OPTIONS:
        return [Write(state, Unknown(f"{entity} after {service}"))]
    step: Step = Write(state, values[0 if cycles else -1])
    for current, following in reversed(list(pairwise(values))):
        step = Branch(Compare("==", state, current), (Write(state, following),), (step,))
    return [step]


def scene_writes(entity: str, wanted: Any) -> list[Step]:
    """Scene files do use bare `on` and `off`."""
    settings = wanted if isinstance(wanted, dict) else {STATE: wanted}
    state = settings.get(STATE)
    values: dict[str, Expr] = (
        {} if state is None else {STATE: (ON if state else OFF) if isinstance(state, bool) else value_of(state)}
    )
    if domain_of(entity) == "media_player" and state in _PLAYBACK.values():
        values[PLAYBACK] = constant(state)
    if values.get(STATE) != OFF:
        actions = (names for action, names in ARGUMENTS.items() if domain_of(action) == domain_of(entity))
        known = {name for names in actions for name in names.values()} - {STATE}
        values |= {name: value_of(each) for name, each in settings.items() if name in known and each is not None}
        values |= _light_values(settings, value_of) if domain_of(entity) == "light" else {}
    return [Write(state_of(entity, name), each) for name, each in values.items()]


def _light_values(data: dict[Any, Any], value: Callable[[Any], Expr]) -> dict[str, Expr]:
    values: dict[str, Expr] = {}
    if "brightness_pct" in data:
        level = value(data["brightness_pct"])
        values["brightness"] = (
            number(round(level.data * 255 / 100))
            if isinstance(level, Value) and level.is_number
            else Unknown(PERCENT + str(data["brightness_pct"]).strip())
        )
    if "brightness_step" in data or "brightness_step_pct" in data:
        values["brightness"] = Unknown("the brightness after a step")
    if key := next((key for key in COLORS if data.get(key) is not None), None):
        known = isinstance(value(data[key]), Value)
        text = as_json({"color_temp_kelvin" if key == "kelvin" else key: data[key]})
        values["color"] = constant(text) if known and "{{" not in text[1:-1] else Unknown(str(data[key]).strip())
    return values
