"""Triggers to the model's triggers. A kind that we do not know is an outside event of its own."""

from fractions import Fraction
from itertools import pairwise, product
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant.conditions import (
    GROUP_STATES,
    SUN,
    has_state,
    read_conditions,
    required,
    state_values,
    within_range,
)
from workbench.formats.home_assistant.devices import device_state
from workbench.formats.home_assistant.documents import Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import (
    ENTITY_ID,
    KIND,
    OFF,
    ON,
    as_json,
    domain_of,
    flat_entries,
    seconds_in,
    state_of,
    time_of_day,
    value_of,
)
from workbench.formats.home_assistant.scope import Scope
from workbench.model.events import DAILY, DAY, At, Becomes, Change, Event, Every, Hold, Trigger
from workbench.model.expressions import Compare, Unknown, Value, Var, negation

MOMENTARY = (
    "button",
    "event",
    "input_button",
    "scene",
)  # Their state is the time of their last use, so each use is an event.

_LIMITS = ("from", "to", "not_from", "not_to")
_KEYS = {"state": _LIMITS, "numeric_state": ("above", "below", "value_template")}
_LABELS = ("platform", "trigger", "id", "alias", "enabled", "variables", "metadata", "note")


def read_triggers(data: Any, scope: Scope) -> list[tuple[int, list[Trigger]]]:
    """The triggers of each enabled item, by its position. One without an id has its number as its id."""
    found = []
    count = 0
    for index, entry in enumerate(listed(data)):
        nested = entry["triggers"] if isinstance(entry, dict) and entry.keys() == {"triggers"} else entry
        triggers: list[Trigger] = []
        for position, item in scope.items(nested, "a trigger"):
            if not isinstance(item, dict):
                raise Rejected("expected a trigger, found a list", place_of(item))
            try:
                name = str(item.get("id", count + position))
                triggers += [replace(trigger, id=name) for trigger in _triggers(item, scope)]
            except Unreadable as error:
                raise type(error)(error.message, error.place or place_of(item)) from None
        count += len(listed(nested))
        scope.spend(len(triggers))
        found.append((index, triggers))
    return found


def _triggers(item: dict[Any, Any], scope: Scope) -> list[Trigger]:
    if ("platform" in item) == ("trigger" in item):
        raise Rejected("a trigger needs either the key 'trigger' or the key 'platform'")
    kind = str(item.get("trigger", item.get("platform")))
    settings = {key: value for key, value in item.items() if key not in _LABELS}
    if isinstance(settings.get("options"), dict):
        settings = settings.pop("options") | settings
    if not KIND.fullmatch(kind):
        raise Rejected(f"{kind[:40]!r} is not a kind of trigger")
    if kind in _KEYS and (
        odd := [key for key in settings if key not in ("entity_id", "attribute", "for", *_KEYS[kind])]
    ):
        raise Rejected(f"a {kind} trigger has no key '{odd[0]}'")
    hold = scope.duration(settings["for"]) if settings.get("for") else Fraction(0)
    if kind == "template":
        return [Becomes(read_conditions(required(settings, "value_template"), scope), hold)]
    try:
        if kind in ("state", "numeric_state"):
            entities = scope.entities(required(settings, "entity_id"))
            variables = [state_of(entity, settings.get("attribute")) for entity in entities]
            if kind == "numeric_state":
                return [Becomes(within_range(variable, settings, scope), hold) for variable in variables]
            return [trigger for variable in variables for trigger in _state_triggers(variable, settings, hold, scope)]
        if kind == "device" and (triggers := _device_triggers(settings, hold, scope)):
            return triggers
        if kind == "zone":
            entities = scope.entities(required(settings, "entity_id"))
            return [_zone_trigger(each, scope.literal(settings), scope) for each in entities]
        target = settings.get("target")
        if kind.endswith((".turned_on", ".turned_off")) and isinstance(target, dict) and target.keys() == {"entity_id"}:
            entities = scope.entities(target["entity_id"])
            if len(entities) == 1 or settings.get("behavior", "each") in ("any", "each"):
                return [
                    Change(state_of(each), target=(ON if kind.endswith("_on") else OFF,), hold=hold)
                    for each in entities
                ]
        triggers = _events(kind, scope.literal(settings))
        if triggers and getattr(triggers[0], "name", "") == f"{kind} trigger" and kind != "time":
            scope.configuration.foreign.add(kind)
        return triggers
    except NotUnderstood:
        return [Becomes(Unknown(as_json({"trigger": kind} | settings)), hold)]


def _state_triggers(variable: Var, item: dict[Any, Any], hold: Hold, scope: Scope) -> list[Trigger]:
    is_attribute = "attribute" in item
    source, target, not_source, not_target = (
        state_values(scope.literal(item.get(key)), is_attribute) for key in _LIMITS
    )
    if domain_of(variable.owner) in MOMENTARY and not target and not source and not is_attribute:
        return [Event(variable.owner)]
    whole = not is_attribute and not any(key in item for key in _LIMITS)
    if variable == SUN or (variable.owner in scope.configuration.groups and not is_attribute):
        edges = _derived_edges(variable, source, target, hold, scope)
        if edges and not (whole and variable == SUN):
            return edges
    return [Change(variable, source, target, not_source, not_target, whole, hold)]


def _derived_edges(
    variable: Var, source: tuple[Value, ...], target: tuple[Value, ...], hold: Hold, scope: Scope
) -> list[Trigger]:
    """A group or the sun has two states, which follow from other variables."""
    if variable == SUN and hold == 0:
        rising = {"above_horizon": bool(target), "below_horizon": not target}
        states = [value.data for value in target or source if value.data in rising] or list(rising)
        return [At(0, "sunrise" if rising[state] else "sunset") for state in states]
    if not source and not target:
        people = all(
            domain_of(each) in ("person", "device_tracker") for each in scope.configuration.members(variable.owner)
        )
        target = tuple(value for pair in GROUP_STATES.items() if (pair[1].data == "home") == people for value in pair)[
            :2
        ]
    tests = [(value, has_state(variable, value, scope.configuration)) for value in target or source]
    if any(test == Compare("==", variable, value) for value, test in tests):
        return []
    return [Becomes(test if target else negation(test), hold) for _, test in tests]


def _device_triggers(item: dict[Any, Any], hold: Hold, scope: Scope) -> list[Trigger]:
    variables = list(map(state_of, scope.entities(item.get("entity_id"))))
    if item.get("above") is not None or item.get("below") is not None:
        return [Becomes(within_range(each, item, scope), hold) for each in variables if item.get("domain") == "sensor"]
    if (state := device_state(item)) is None and item.get("type") != "changed_states":
        return []
    return [Change(variable, target=(state,) if state else (), hold=hold) for variable in variables]


def _zone_trigger(entity: str, item: dict[Any, Any], scope: Scope) -> Trigger:
    """The state tells who is at home. In another zone it is a name that the files may not give."""
    zone, event = item.get("zone"), item.get("event", "enter")
    if zone == "zone.home":
        home = (value_of("home"),)
        return Change(state_of(entity), target=home) if event == "enter" else Change(state_of(entity), source=home)
    scope.configuration.foreign.add("zone")
    return _events("zone", {"entity_id": entity, "zone": zone, "event": event})[0]


def _events(kind: str, item: dict[Any, Any]) -> list[Trigger]:
    if kind == "event":
        data = event_entries(item.get("event_data")) + event_entries({"context": item.get("context") or {}})
        return [Event(str(name), data) for name in listed(required(item, "event_type"))]
    if kind == "homeassistant":
        return [Event(f"homeassistant.{required(item, 'event')}")]
    if kind == "time":
        return [_time_trigger(moment) for moment in listed(required(item, "at"))]
    if kind == "time_pattern":
        return _pattern_triggers(item)
    if kind == "sun":
        rising = str(required(item, "event")).lower() == "sunrise"
        return [At(int(seconds_in(item.get("offset") or 0)), "sunrise" if rising else "sunset")]
    if kind == "mqtt":
        required(item, "topic")
        payload = f"payload as {item['value_template']}" if "value_template" in item else "payload"
        return [
            Event(
                kind,
                event_entries({"topic": item["topic"]} | ({payload: item["payload"]} if "payload" in item else {})),
            )
        ]
    if kind == "tag" and isinstance(item.get("tag_id"), list):
        return [trigger for each in item["tag_id"] for trigger in _events(kind, item | {"tag_id": str(each)})]
    # The settings are one value, so that two such triggers coincide only if they are the same.
    return [Event(f"{kind} trigger", (("settings", value_of(as_json(dict(sorted(item.items(), key=str))))),))]


def event_entries(data: Any) -> tuple[tuple[str, Value], ...]:
    return tuple((key, value_of(value)) for key, value in flat_entries(data))


def _time_trigger(moment: Any) -> Trigger:
    if isinstance(moment, dict) or ENTITY_ID.fullmatch(str(moment)):
        return Event(DAILY, (("settings", value_of(as_json({"at": moment}))),))
    return At(time_of_day(moment))


def _pattern_triggers(item: dict[Any, Any]) -> list[Trigger]:
    hours, minutes, seconds = (item.get(key) for key in ("hours", "minutes", "seconds"))
    if hours is None and minutes is None and seconds is None:
        raise Rejected("time_pattern needs hours, minutes or seconds")
    minutes = 0 if minutes is None and hours is not None else minutes
    parts = (_matching(hours, 24), _matching(minutes, 60), _matching(0 if seconds is None else seconds, 60))
    moments = [hour * 3600 + minute * 60 + second for hour, minute, second in product(*parts)]
    if len(moments) > 1 and len({later - earlier for earlier, later in pairwise([*moments, moments[0] + DAY])}) == 1:
        return [Every(moments[1] - moments[0], moments[0])]
    if len(parts[0]) == 24 and len(moments) <= 24 * 12:
        return [Every(3600, moment) for moment in moments if moment < 3600]
    if len(moments) <= 12:
        return [At(moment) for moment in moments]
    return [Event("time_pattern trigger", (("settings", value_of(as_json(item))),))]


def _matching(pattern: Any, count: int) -> range:
    text = "*" if pattern is None else str(pattern).strip()
    if text == "*":
        return range(count)
    digits = text.removeprefix("/")
    if (
        not (digits.isascii() and digits.isdigit() and len(digits) <= 2)
        or int(digits) >= count
        or (text != digits and not int(digits))
    ):
        raise Rejected(f"{text!r} is not a time pattern")
    return range(int(digits), int(digits) + 1) if text == digits else range(0, count, int(digits))
