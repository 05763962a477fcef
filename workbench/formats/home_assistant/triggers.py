"""Triggers to the model's triggers. A kind that we do not know is an outside event of its own."""

import contextlib
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant import purposes
from workbench.formats.home_assistant.conditions import (
    CLOCK_SENSOR,
    GROUP_STATES,
    SUN,
    has_state,
    read_conditions,
    required,
    state_values,
    with_attribute,
    within_range,
)
from workbench.formats.home_assistant.devices import device_state
from workbench.formats.home_assistant.documents import Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.event_triggers import event_entries, event_triggers, mqtt_triggers
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import (
    KIND,
    OFF,
    ON,
    STATE,
    as_json,
    domain_of,
    seconds_in,
    state_of,
    time_of_day,
    value_of,
)
from workbench.formats.home_assistant.scope import Scope
from workbench.model.events import At, Becomes, Change, Event, Hold, Trigger
from workbench.model.expressions import Unknown, Var

MOMENTARY = (
    "button",
    "event",
    "input_button",
    "scene",
)  # Their state is the time of their last use, so each use is an event.

_LIMITS = ("from", "to", "not_from", "not_to")
_KEYS = {"state": _LIMITS, "numeric_state": ("above", "below", "value_template")}
_LABELS = ("platform", "trigger", "id", "alias", "enabled", "variables", "metadata", "note", "discovery_id")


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
            settings = with_attribute(settings)
            variables = [state_of(entity, settings.get("attribute")) for entity in entities]
            if kind == "numeric_state":
                return [Becomes(within_range(variable, settings, scope), hold) for variable in variables]
            return [trigger for variable in variables for trigger in _state_triggers(variable, settings, hold, scope)]
        if kind == "device" and (triggers := _device_triggers(settings, hold, scope)):
            return triggers
        if kind == "zone":
            entities = scope.entities(required(settings, "entity_id"))
            return [_zone_trigger(each, scope.literal(settings), scope) for each in entities]
        if "." in kind and (triggers := _purpose_triggers(kind, settings, hold, scope)):
            return triggers
        if kind == "event" and (triggers := _state_events(settings, scope)):
            return triggers
        if kind == "mqtt":
            return mqtt_triggers(
                scope.literal({key: settings[key] for key in ("topic", "payload") if key in settings}),
                settings.get("value_template"),
                scope,
            )
        triggers = event_triggers(kind, scope.literal(settings))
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
    if (domain_of(variable.owner), variable.name) == ("event", "event_type") and target and not source and hold == 0:
        return _of_types([variable.owner], [each.data for each in target])
    whole = not is_attribute and not any(key in item for key in _LIMITS)
    return _followed(Change(variable, source, target, not_source, not_target, whole, hold), scope)


def _followed(change: Change, scope: Scope) -> list[Trigger]:
    variable = change.variable
    if variable == CLOCK_SENSOR and change.target and change.hold == 0:
        with contextlib.suppress(Rejected):
            return [At(time_of_day(each.data)) for each in change.target]
    is_group = variable.owner in scope.configuration.groups and variable.name == STATE
    return (_derived_edges(change, scope) if is_group or (variable == SUN and not change.whole) else []) or [change]


def _derived_edges(change: Change, scope: Scope) -> list[Trigger]:
    """A group or the sun has two states, which follow from other variables."""
    variable, named = change.variable, {*change.source, *change.target, *change.not_source, *change.not_target}
    if variable == SUN:
        pair = value_of("below_horizon"), value_of("above_horizon")
    else:
        pair = next((each for each in GROUP_STATES.items() if named.intersection(each)), (OFF, ON))
    entered = [
        new
        for old, new in (pair, pair[::-1])
        if old in (change.source or pair)
        and new in (change.target or pair)
        and old not in change.not_source
        and new not in change.not_target
    ]
    if variable == SUN and change.hold == 0:
        return [At(0, "sunrise" if new == pair[1] else "sunset") for new in entered]
    return [Becomes(has_state(variable, new, scope.configuration), change.hold) for new in entered]


def _purpose_triggers(kind: str, item: dict[Any, Any], hold: Hold, scope: Scope) -> list[Trigger]:
    entities = scope.entities(purposes.targeted(item))
    domains, (domain, _, name) = set(map(domain_of, entities)), kind.partition(".")
    if kind in ("sun.sunrise", "sun.sunset"):
        sign = -1 if item.get("offset_type") == "before" else 1
        return event_triggers(
            "sun", {"event": name, "offset": sign * seconds_in(scope.literal(item.get("offset") or 0))}
        )
    if len(entities) > 1 and item.get("behavior", "each") not in ("any", "each"):
        return []
    if purposes.covers(purposes.TRIGGERS, kind, entities):
        absent = tuple(map(value_of, purposes.ABSENT))
        changes = []
        for entity in entities:
            target, source = (tuple(map(value_of, each)) for each in purposes.TRIGGERS[kind, domain_of(entity)])
            changes.append(
                Change(state_of(entity), source, target, () if source else absent, () if target else absent, hold=hold)
            )
        return [each for change in changes for each in _followed(change, scope)]
    if kind in ("zone.entered", "zone.left") and hold == 0:
        event = {"event": "enter" if name == "entered" else "leave", "zone": scope.literal(item.get("zone"))}
        return [_zone_trigger(each, event, scope) for each in entities]
    if hold != 0:
        return []
    if domains == {domain} and kind == "event.received":
        return _of_types(entities, scope.literal(item.get("event_type")))
    if domains == {"timer"} == {domain} and name != "remaining_time_reached":
        return [Event(kind, event_entries({"entity_id": each})) for each in entities]
    is_plain = kind == "scene.activated" or (kind == "button.pressed" and "event" not in domains)
    return [Event(each) for each in entities] if is_plain else []


def _of_types(entities: list[str], types: Any) -> list[Trigger]:
    return [Event(entity, event_entries({"event_type": each})) for entity in entities for each in listed(types)]


def _state_events(item: dict[Any, Any], scope: Scope) -> list[Trigger]:
    """The event `state_changed` of one entity is its state trigger, but gives a run other data."""
    data = item.get("event_data")
    if item.get("event_type") != "state_changed" or not isinstance(data, dict) or data.keys() != {"entity_id"}:
        return []
    scope.has_event_data = False
    return [Change(state_of(each), whole=True) for each in scope.entities(data["entity_id"])]


def _device_triggers(item: dict[Any, Any], hold: Hold, scope: Scope) -> list[Trigger]:
    entities, kind = scope.entities(item.get("entity_id")), item.get("type")
    variables = list(map(state_of, entities))
    if item.get("above") is not None or item.get("below") is not None:
        return [Becomes(within_range(each, item, scope), hold) for each in variables if item.get("domain") == "sensor"]
    if kind in ("enters", "leaves"):
        return [_zone_trigger(each, {"zone": item.get("zone"), "event": kind[:-1]}, scope) for each in entities]
    if (item.get("domain"), kind) == ("button", "pressed"):
        return [Event(each) for each in entities]
    if kind in ("hvac_mode_changed", "current_option_changed"):
        source, target = (tuple(map(value_of, listed(item.get(key)))) for key in ("from", "to"))
        return [Change(variable, source, target, hold=hold) for variable in variables]
    if (state := device_state(item)) is None and kind != "changed_states":
        return []
    return [Change(variable, target=(state,) if state else (), hold=hold) for variable in variables]


def _zone_trigger(entity: str, item: dict[Any, Any], scope: Scope) -> Trigger:
    """The state tells who is at home. In another zone it is a name that the files may not give."""
    zone, event = item.get("zone"), item.get("event", "enter")
    if zone == "zone.home":
        home = (value_of("home"),)
        return Change(state_of(entity), target=home) if event == "enter" else Change(state_of(entity), source=home)
    scope.configuration.foreign.add("zone")
    return event_triggers("zone", {"entity_id": entity, "zone": zone, "event": event})[0]
