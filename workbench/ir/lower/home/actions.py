"""What each well-known action does to the record of one entity."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from workbench.ir.lower.home.comparisons import compare, linear, sum_of
from workbench.ir.lower.home.literals import (
    OFF,
    PLACES,
    STATE,
    WHOLE,
    Malformed,
    amount_in,
    as_json,
    as_list,
    domain_of,
    is_false,
    seconds_in,
    state_of,
    stored,
    value_of,
)
from workbench.ir.lower.home.memos import computed_from
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    BoundedNumber,
    LinearSum,
    Opaque,
    Reading,
    Symbol,
    is_constant,
    is_number,
    named,
)
from workbench.model.events import CALENDAR
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Arithmetic,
    Compare,
    Expr,
    Unknown,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    number,
)
from workbench.model.steps import Branch, Step, Write

SWITCHABLE = ("light", "switch", "fan", "input_boolean", "automation", "siren", "humidifier", "remote", "media_player")
PLAYBACK = "playback"  # A property of its own, since `playing` is at odds with `off` but not with `on`.
ANNOUNCEMENT = "media_player.announce"  # It stands for `play_media` with `announce`, and for all that call that.
COMPLETION = "todo.update_item to completed"
COLORS = (
    *("color_temp", "color_temp_kelvin", "kelvin", "color_name", "profile"),
    *("rgb_color", "rgbw_color", "rgbww_color", "hs_color", "xy_color", "white"),
)
_ALARM_MODES = ("away", "home", "night", "vacation", "custom_bypass")
_MAX_OPTIONS = 24  # Stepping through them nests a branch for each.

# The constants that an action sets.
CONSTANTS: dict[str, dict[str, Any]] = {
    **{f"{domain}.turn_{state}": {STATE: state} for domain in SWITCHABLE for state in ("on", "off")},
    **{f"alarm_control_panel.alarm_arm_{mode}": {STATE: f"armed_{mode}"} for mode in _ALARM_MODES},
    **{f"{each}.open_{each}": {STATE: "open", "current_position": 100} for each in ("cover", "valve")},
    **{f"{each}.close_{each}": {STATE: "closed", "current_position": 0} for each in ("cover", "valve")},
    **{
        f"{domain}.{service}": {STATE: state}
        for domain, services in {
            "alarm_control_panel": {"alarm_disarm": "disarmed", "alarm_trigger": "triggered"},
            "climate": {"turn_off": "off"},
            "fan": {"set_percentage": "on", "set_preset_mode": "on", "increase_speed": "on"},
            "lawn_mower": {"start_mowing": "mowing", "pause": "paused", "dock": "returning", "stop": "idle"},
            "lock": {"lock": "locked", "unlock": "unlocked", "open": "unlocked"},
            "timer": {"start": "active", "pause": "paused", "cancel": "idle", "finish": "idle"},
            "vacuum": {"start": "cleaning", "clean_spot": "cleaning", "pause": "paused", "stop": "idle"}
            | {"return_to_base": "returning", "clean_area": "cleaning"},
            "water_heater": {"turn_off": "off"},
        }.items()
        for service, state in services.items()
    },
    **{f"camera.turn_{state}": {"is_on": state == "on"} for state in ("on", "off")},
    **{f"camera.{way}_motion_detection": {"motion_detection": way == "enable"} for way in ("enable", "disable")},
    **{f"alert.turn_{state}": {"acknowledged": state == "off"} for state in ("on", "off")},
    "cover.open_cover_tilt": {"current_tilt_position": 100},
    "cover.close_cover_tilt": {"current_tilt_position": 0},
    "media_player.media_play": {PLAYBACK: "playing"},
    "media_player.play_media": {PLAYBACK: "playing"},
    "media_player.media_pause": {PLAYBACK: "paused"},
    "media_player.media_stop": {PLAYBACK: "idle"},
}
# The property that each argument of an action sets.
ARGUMENTS: dict[str, dict[str, str]] = {
    **{f"{domain}.select_option": {"option": STATE} for domain in ("input_select", "select")},
    **{f"{each}.set_value": {"value": STATE} for each in ("input_number", "number", "input_text", "text", "counter")},
    **{f"{each}.set_value": {each: STATE} for each in ("date", "time", "datetime")},
    "device_tracker.see": {"location_name": STATE},
    "remote.turn_on": {"activity": "current_activity"},
    "climate.set_swing_horizontal_mode": {"swing_horizontal_mode": "swing_horizontal_mode"},
    "water_heater.set_away_mode": {"away_mode": "away_mode"},
    "media_player.shuffle_set": {"shuffle": "shuffle"},
    "media_player.repeat_set": {"repeat": "repeat"},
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
    "climate.set_humidity": {"humidity": "humidity"},
    "water_heater.set_operation_mode": {"operation_mode": STATE},
    "water_heater.set_temperature": {"temperature": "temperature", "operation_mode": STATE},
    "humidifier.set_humidity": {"humidity": "humidity"},
    "humidifier.set_mode": {"mode": "mode"},
    "timer.start": {"duration": "duration"},
    "cover.set_cover_position": {"position": "current_position"},
    "cover.set_cover_tilt_position": {"tilt_position": "current_tilt_position"},
    "valve.set_valve_position": {"position": "current_position"},
    "vacuum.set_fan_speed": {"fan_speed": "fan_speed"},
    "media_player.volume_set": {"volume_level": "volume_level"},
    "media_player.volume_mute": {"is_volume_muted": "is_volume_muted"},
    "media_player.select_source": {"source": "source"},
    "media_player.select_sound_mode": {"sound_mode": "sound_mode"},
}
# The property that an action changes by an amount that only the device knows.
_ADJUSTED = {
    "cover.stop_cover": "current_position",
    "cover.stop_cover_tilt": "current_tilt_position",
    "cover.toggle_cover_tilt": "current_tilt_position",
    "valve.stop_valve": "current_position",
    "fan.increase_speed": "percentage",
    "fan.decrease_speed": "percentage",
    "media_player.media_next_track": "media_title",
    "media_player.media_previous_track": "media_title",
    "media_player.volume_up": "volume_level",
    "media_player.volume_down": "volume_level",
}
# After an action that asks for no state: the one that the entity may report, and those that it can have before. Either
# is empty if it may be any.
AFTERMATHS: dict[str, tuple[str, tuple[str, ...]]] = {
    **{f"{each}.stop_{each}": ("open", ("opening", "closing")) for each in ("cover", "valve")},
    **dict.fromkeys(("fan.decrease_speed", "update.install", "update.skip"), ("off", ("on",))),
    "update.clear_skipped": ("on", ("off",)),
    **{f"assist_satellite.{each}": ("responding", ()) for each in ("announce", "ask_question", "start_conversation")},
    "calendar.create_event": ("on", ("off",)),
    "camera.record": ("recording", ()),
    **dict.fromkeys(("alert.toggle", "notify.send_message", "vacuum.send_command"), ("", ())),
    **dict.fromkeys(("todo.update_item", "todo.remove_completed_items", "homeassistant.update_entity"), ("", ())),
    COMPLETION: ("", ()),
    "sensor.calibrate": ("", ()),
    ANNOUNCEMENT: ("playing", ()),
    **{
        f"media_player.{each}": ("playing", ("on", "idle", "paused"))
        for each in ("select_source", "media_next_track", "media_previous_track", "join")
    },
    **{f"media_player.{each}": ("idle", ("playing", "paused")) for each in ("unjoin", "clear_playlist")},
}
# The actions whose aftermath is that of another: that one, and the key or the id of the entities that it is for.
_PASSED_ON = (
    (re.compile(r"tts\.speak"), ANNOUNCEMENT, "media_player_entity_id"),
    (re.compile(r"camera\.play_stream"), ANNOUNCEMENT, "media_player"),
    (
        re.compile(r"tts\.(?!clear_cache)\w+|chime_tts\.say|(media_extractor|music_assistant)\.play_\w+"),
        ANNOUNCEMENT,
        "",
    ),
    (re.compile(r"utility_meter\.calibrate"), "sensor.calibrate", ""),
    (re.compile(r"shopping_list\.\w+"), "todo.update_item", "todo.shopping_list"),
)
# By the state that a command asks for, the one that the device has until it gets there.
PASSING = {
    **{domain: {"open": "opening", "closed": "closing"} for domain in ("cover", "valve")},
    "vacuum": {"docked": "returning"},
    "lock": {"locked": "locking", "unlocked": "unlocking"},
    "alarm_control_panel": {f"armed_{mode}": "arming" for mode in _ALARM_MODES} | {"triggered": "pending"},
}
# For a toggle: the property and the values with which it calls the first action, and the action for all others.
TOGGLES: dict[str, tuple[str, tuple[str, ...], str, str]] = {
    **{f"{domain}.toggle": (STATE, ("on",), "turn_off", "turn_on") for domain in SWITCHABLE},
    **{
        f"{each}.toggle": (STATE, ("closed", "closing"), f"open_{each}", f"close_{each}") for each in ("cover", "valve")
    },
    **{f"{domain}.toggle": (STATE, ("off",), "turn_on", "turn_off") for domain in ("climate", "media_player")},
    "media_player.media_play_pause": (PLAYBACK, ("playing",), "media_pause", "media_play"),
}
_LEVELS = ("brightness", "brightness_pct", "brightness_step", "brightness_step_pct")
_NUMERIC = ("brightness", "percentage", "current_position", "current_tilt_position", "humidity", "volume_level")
_MOST = {"brightness_pct": 100, "percentage": 100, "position": 100, "tilt_position": 100, "volume_level": 1}
ZERO_IS_OFF = ("brightness", "brightness_pct", "percentage", "position")
ABOVE_ZERO = Opaque(r"[0-9.]*[1-9][0-9.]*")
# What these refuse is an error that `continue_on_error` passes over. It does not pass over data that a schema refuses.
PASSED_OVER = ("input_select", "number", "counter", "timer")
_MAX_NAME = 120
_NUMBER_DOMAINS = ("input_number", "number", "counter")


class EntityCommand(NamedTuple):
    """One action on one entity. The arguments hold no Cases."""

    action: str
    entity: str
    arguments: dict[str, Symbol]
    written: dict[str, Any]  # The arguments as they were written, after which unknown values are named.
    settings: dict[str, Any]  # Of the entity, if it is a helper.

    @property
    def service(self) -> str:
        return self.action.partition(".")[2]

    def value(self, key: str, var: Var) -> Expr:
        return expression_of(self.arguments[key], var, self.name_of(key))

    def name_of(self, key: str) -> str:
        return argument_name(key, self.written)


def argument_name(key: str, written: dict[str, Any]) -> str:
    """What findings call its value: the template itself if that is short."""
    text = " ".join(str(written.get(key, written.get(WHOLE, ""))).split())
    return text if 0 < len(text) <= _MAX_NAME else f"the {key} that its template gives"


def is_known(action: str) -> bool:
    return any(action in table for table in (CONSTANTS, ARGUMENTS, _ADJUSTED, TOGGLES, _SPECIAL))


def known_actions() -> list[str]:
    return list(CONSTANTS | ARGUMENTS | _ADJUSTED | TOGGLES | _SPECIAL)


def aftermath_targets(action: str, written: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The action's key in the table of aftermaths, and its target. That is empty if it has no aftermath."""
    kind, key = next(((kind, key) for names, kind, key in _PASSED_ON if names.fullmatch(action)), (action, ""))
    if action == "todo.update_item" and written.get("status") == "completed":
        kind = COMPLETION
    if key:
        return kind, {"entity_id": key if "." in key else written.get(key, written.get(WHOLE))}
    target = {key: written[key] for key in ("entity_id", *PLACES) if key in written}
    return kind, target or {"entity_id": written.get(WHOLE)} if kind in AFTERMATHS else {}


def keys_read(action: str) -> tuple[str, ...]:
    """The arguments that bear on what the action does."""
    if action in ("light.turn_on", "light.toggle"):
        return (*_LEVELS, "effect", *COLORS)
    if action == "input_select.set_options":
        return ("options",)
    if action == "input_datetime.set_datetime":
        return "date", "time", "datetime", "timestamp"
    return (
        *ARGUMENTS.get(action, ()),
        *("cycle", "announce", "enqueue") * domain_of(action).endswith(("select", "player")),
    )


def expression_of(symbol: Symbol, var: Var, name: str) -> Expr:
    """The value that the variable gets. `name` is for an unknown one."""
    if isinstance(symbol, Reading):
        return symbol.var
    if isinstance(symbol, LinearSum) and not symbol.rounding and all(each not in CALENDAR for each, _ in symbol.terms):
        return sum_of(symbol)
    if not is_constant(symbol):
        return Unknown(name)
    if var.name in _NUMERIC or "temp" in var.name or (var.name == STATE and domain_of(var.owner) in _NUMBER_DOMAINS):
        with contextlib.suppress(Malformed):
            return number(amount_in(symbol))
    return stored(var, str(symbol)) if var.name == STATE else value_of(symbol)


def changes(command: EntityCommand) -> list[Step]:
    """The writes of an action that is no toggle."""
    return _SPECIAL.get(command.action, _plain)(command)


def refusal(command: EntityCommand) -> Expr:
    """When Home Assistant answers the call with an error."""
    domain, settings, given = domain_of(command.entity), command.settings, command.arguments
    if any(is_constant(given[key]) and not _is_within(given[key], most) for key, most in _MOST.items() if key in given):
        return TRUE
    if command.action == "input_select.select_option" and is_constant(option := given.get("option")):
        return TRUE if "options" in settings and str(option) not in map(str, as_list(settings["options"])) else FALSE
    if command.action == "timer.change":
        return Compare("!=", state_of(command.entity), constant("active"))
    if command.service != "set_value" or domain not in _NUMBER_DOMAINS:
        return FALSE
    value, tests = given.get("value"), []
    if isinstance(value, Reading):
        is_sure = value.subject.name == STATE and domain_of(value.subject.owner) in ("input_number", "counter")
        tests, value = [] if is_sure else [negation(is_number(value.var))], LinearSum(((value.var, amount_in(1)),))
    elif is_constant(value):
        try:
            value = amount_in(value)
        except Malformed:
            return TRUE
    else:
        return FALSE
    low, high = _bounds(command)
    tests += [compare("<", value, low)] if low is not None else []
    return named(any_of(tests + ([compare(">", value, high)] if high is not None else [])), command.name_of("value"))


def is_passed_over(command: EntityCommand) -> Expr:
    """When a refusal of the call is one that `continue_on_error` passes over."""
    if domain_of(command.entity) not in PASSED_OVER:
        return FALSE
    value = command.arguments.get("value", 0)
    if isinstance(value, Reading):
        return is_number(value.var)
    with contextlib.suppress(Malformed):
        return TRUE if not is_constant(value) or amount_in(value) >= 0 or command.action.startswith("number") else FALSE
    return FALSE


def only_in(state: Var, values: Iterable[str], steps: Iterable[Step], otherwise: Iterable[Step] = ()) -> Branch:
    test = any_of(Compare("==", state, stored(state, each)) for each in values)
    return Branch(test, tuple(steps), tuple(otherwise), implied=True)


def _is_within(given: Any, most: int) -> bool:
    try:
        return 0 <= amount_in(given) <= most
    except Malformed:
        return False


def _bounds(command: EntityCommand) -> Iterator[Any]:
    for keys in (("min", "minimum"), ("max", "maximum")):
        given = next((command.settings[key] for key in keys if command.settings.get(key) is not None), None)
        yield amount_in(given) if isinstance(given, int | float) else None


def _plain(command: EntityCommand) -> list[Step]:
    entity = command.entity
    values: dict[str, Expr] = {name: constant(each) for name, each in CONSTANTS.get(command.action, {}).items()}
    keys = {name: key for key, name in ARGUMENTS.get(command.action, {}).items() if key in command.arguments}
    values |= {name: command.value(key, state_of(entity, name)) for name, key in keys.items()}
    if name := _ADJUSTED.get(command.action, ""):
        values[name] = Unknown(f"the {name} of {entity} after {command.service}")
    steps: list[Step] = []
    for name, value in values.items():
        target = state_of(entity, name)
        given = command.arguments[keys[name]] if name in keys else None
        if (
            isinstance(value, Unknown)
            and isinstance(given, BoundedNumber)
            and command.action.endswith("number.set_value")
        ):
            steps += _within(given, target, value, command)
        elif isinstance(value, Unknown) and name != STATE:  # A state has a type, which a memo would not keep to.
            steps += computed_from(given, name, target, value)
        else:
            steps.append(Write(target, value))
    return steps


def _within(given: BoundedNumber, target: Var, unknown: Unknown, command: EntityCommand) -> list[Step]:
    """The steps that write any number within the bounds that the entity takes."""
    least, most = _bounds(command)
    low, high = (
        max(given.low, -math.inf if least is None else least),
        min(given.high, math.inf if most is None else most),
    )
    if not -math.inf < low <= high < math.inf:
        return [Write(target, unknown)]
    value, ends = Var("local", target.owner, unknown.text), [number(amount_in(each)) for each in (low, high)]
    fits = all_of((Compare(">=", value, ends[0]), Compare("<=", value, ends[1])))
    return [Write(value, unknown), Branch(fits, (), (Write(value, ends[0]),), implied=True), Write(target, value)]


def is_above_zero(level: Symbol) -> bool:
    """Whether a level that is not known is sure to be above zero, also when it is cut to a whole number."""
    return level == ABOVE_ZERO or (isinstance(level, BoundedNumber) and level.low >= 1)


def _unless_zero(command: EntityCommand, key: str, steps: list[Step], at_zero: list[Step]) -> list[Step]:
    if is_above_zero(command.arguments.get(key, ABOVE_ZERO)):
        return steps
    level = command.arguments[key]
    with contextlib.suppress(Malformed):
        level = amount_in(level) if is_constant(level) else level
    level = LinearSum(((level.var, amount_in(1)),)) if isinstance(level, Reading) else level
    level = OPAQUE if isinstance(level, BoundedNumber) else level
    test = named(compare("<=", level, 0), f"whether {command.name_of(key)} is zero")
    return at_zero if test == TRUE else steps if test == FALSE else [Branch(test, tuple(at_zero), tuple(steps), True)]


def _light_on(command: EntityCommand) -> list[Step]:
    given, steps = command.arguments, _plain(command)
    brightness = state_of(command.entity, "brightness")
    off: list[Step] = [Write(state_of(command.entity), OFF)]
    if key := next((key for key in COLORS if given.get(key) is not None), None):
        color = {"color_temp_kelvin" if key == "kelvin" else key: given[key]}
        target, unknown = state_of(command.entity, "color"), Unknown(command.name_of(key))
        known = [Write(target, constant(as_json(color)))] if is_constant(color) else []
        steps += known or computed_from(given[key], next(iter(color)), target, unknown)
    key = next((key for key in _LEVELS if key in given), "brightness")
    level = given.get(key)
    with contextlib.suppress(Malformed):
        level = amount_in(level) if is_constant(level) else level
    if key.endswith("pct"):
        level = linear(level, amount_in(2.55))
        level = round(level) if isinstance(level, float) else level
    if key == "brightness_pct":
        known = [Write(brightness, number(level))] if isinstance(level, int) else []
        steps += known or computed_from(given[key], key, brightness, Unknown(f"{command.name_of(key)} percent"))
    if "step" not in key:
        return _unless_zero(command, key, steps, off)
    steps.append(Write(brightness, Unknown(f"the brightness of {command.entity} after a step")))
    if level is None or not is_constant(level) or isinstance(level, str):
        return [Branch(Unknown(f"whether {command.name_of(key)} dims it to zero"), tuple(off), tuple(steps), True)]
    if level > 0 or level <= -255:
        return steps if level > 0 else off
    return [Branch(Compare(">", brightness, number(-level)), tuple(steps), tuple(off), implied=True)]


def _fan_speed(command: EntityCommand) -> list[Step]:
    return _unless_zero(command, "percentage", _plain(command), [Write(state_of(command.entity), OFF)])


def _positioned(command: EntityCommand) -> list[Step]:
    state = state_of(command.entity)
    ends = _unless_zero(command, "position", [Write(state, constant("open"))], [Write(state, constant("closed"))])
    return ends + _plain(command)


def _resumed(command: EntityCommand) -> list[Step]:
    state, mode = state_of(command.entity), Var("local", "", "last mode")
    resumed = (
        Write(mode, Unknown(f"the last mode of {command.entity}")),
        only_in(mode, ["off"], [], [Write(state, mode)]),
    )
    return [only_in(state, ["off"], resumed)]


def _timer_start(command: EntityCommand) -> list[Step]:
    with contextlib.suppress(Malformed):
        if is_constant(duration := command.arguments.get("duration")):
            command = command._replace(arguments={"duration": seconds_in(duration)})
    return _plain(command)


def _played(command: EntityCommand) -> list[Step]:
    """The writes of `play_media`. An announcement or an entry in the queue leaves the playback alone."""
    given = command.arguments
    return [] if given.get("announce") is True or given.get("enqueue") in ("add", "next", True) else _plain(command)


def _counted(command: EntityCommand) -> list[Step]:
    """The steps that count up or down, within the helper's bounds."""
    state, (low, high) = state_of(command.entity), _bounds(command)
    step, is_up = amount_in(command.settings.get("step", 1)), command.service in ("increment", "add_item")
    write = Write(state, Arithmetic("+" if is_up else "-", state, number(step)))
    if (bound := high if is_up else low) is None:
        return [write]
    has_room = Compare("<=", state, number(bound - step)) if is_up else Compare(">=", state, number(bound + step))
    clamp = Branch(Compare("!=", state, number(bound)), (Write(state, number(bound)),), implied=True)
    return [Branch(has_room, (write,), () if step == 1 else (clamp,), implied=True)]


def _selected(command: EntityCommand) -> list[Step]:
    state, service = state_of(command.entity), command.service
    options = [str(each) for each in as_list(command.settings.get("options"))]
    options = options[::-1] if service in ("select_previous", "select_last") else options
    if not options or (len(options) > _MAX_OPTIONS and service in ("select_next", "select_previous")):
        return [Write(state, Unknown(f"{command.entity} after {service}"))]
    if service in ("select_first", "select_last"):
        return [Write(state, stored(state, options[0]))]
    step: Step = Write(state, stored(state, options[-1 if is_false(command.arguments.get("cycle")) else 0]))
    for current, following in reversed(list(pairwise(options))):
        step = only_in(state, [current], [Write(state, stored(state, following))], [step])
    return [step]


def _new_options(command: EntityCommand) -> list[Step]:
    """The steps of `set_options`: a state that is not among the new options gives way to the first of them."""
    state, options = state_of(command.entity), command.arguments.get("options")
    if not options or not is_constant(options):
        unknown = Unknown(f"whether {command.entity} keeps its state with the options {command.name_of('options')}")
        return [Branch(unknown, (), (Write(state, Unknown(f"the first of {command.name_of('options')}")),), True)]
    names = list(map(str, as_list(options)))
    return [only_in(state, names, [], [Write(state, stored(state, names[0]))])]


def _dated(command: EntityCommand) -> list[Step]:
    given = {key: command.arguments[key] for key in keys_read(command.action) if key in command.arguments}
    names = " ".join(map(command.name_of, given))
    state = state_of(command.entity)
    if len(given) == 1 and isinstance(copied := next(iter(given.values())), Reading):
        return [Write(state, copied.var)]
    return [Write(state, constant(" ".join(map(str, given.values()))) if is_constant(given) else Unknown(names))]


_SPECIAL: dict[str, Callable[[EntityCommand], list[Step]]] = {
    "light.turn_on": _light_on,
    "fan.turn_on": _fan_speed,
    "fan.set_percentage": _fan_speed,
    "cover.set_cover_position": _positioned,
    "valve.set_valve_position": _positioned,
    "climate.turn_on": _resumed,
    "water_heater.turn_on": _resumed,
    "input_select.set_options": _new_options,
    **{f"todo.{each}_item": _counted for each in ("add", "remove")},
    "timer.start": _timer_start,
    "timer.change": lambda _: [],
    "media_player.play_media": _played,
    "counter.reset": lambda command: [Write(state_of(command.entity), value_of(command.settings.get("initial", 0)))],
    "input_datetime.set_datetime": _dated,
    **{
        f"{domain}.{service}": _counted
        for domain in ("counter", "input_number")
        for service in ("increment", "decrement")
    },
    **{
        f"{domain}.select_{which}": _selected
        for domain in ("input_select", "select")
        for which in ("next", "previous", "first", "last")
    },
}
