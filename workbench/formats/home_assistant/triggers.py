"""Triggers to the model's triggers. One that has no plain counterpart is kept as it was written."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant.conditions import LABELS, is_enabled, literal_entities, within_range
from workbench.formats.home_assistant.documents import listed
from workbench.formats.home_assistant.scalars import json_or_nothing
from workbench.ir.lower.home.literals import (
    Malformed,
    flat_entries,
    is_literal,
    is_template,
    seconds_in,
    state_of,
    time_of_day,
    value_of,
)
from workbench.ir.lower.home.patterns import read_pattern
from workbench.model.events import START, At, Becomes, Change, Event, Every, HomeTrigger, Trigger
from workbench.model.expressions import TRUE, Template

_LIMITS = ("from", "to", "not_from", "not_to")
_KEYS = {
    "state": {"entity_id", "attribute", "for", *_LIMITS},
    "numeric_state": {"entity_id", "attribute", "for", "above", "below"},
    "time": {"at"},
    "time_pattern": {"hours", "minutes", "seconds"},
    "sun": {"event", "offset"},
    "event": {"event_type", "event_data"},
    "homeassistant": {"event"},
}


def read_triggers(data: Any, numbered: bool = False) -> list[Trigger]:
    """Reads a list of triggers.

    With `numbered`, one without an id gets its position as its id, as it does in Home Assistant.
    """
    items = enumerate(flat_triggers(data))
    return [each for position, item in items for each in read_trigger(item, str(position) if numbered else "")]


def flat_triggers(data: Any) -> Iterator[Any]:
    for entry in listed(data):
        is_nested = isinstance(entry, dict) and entry.keys() == {"triggers"}
        yield from listed(entry["triggers"]) if is_nested else [entry]


def read_trigger(item: Any, default_id: str = "") -> list[Trigger]:
    if not isinstance(item, dict) or not is_enabled(item):
        return []
    kind = str(item.get("trigger", item.get("platform")))
    settings = {key: each for key, each in item.items() if key not in (*LABELS, "trigger", "platform", "id")}
    settings |= {"enabled": item["enabled"]} if is_template(item.get("enabled")) else {}
    triggers: list[Trigger] = []
    with contextlib.suppress(Malformed):
        triggers = _plain(kind, settings)
    triggers = triggers or [HomeTrigger(kind, settings=json_or_nothing(settings))]
    return [replace(each, id=str(item.get("id", default_id))) for each in triggers]


def _plain(kind: str, item: dict[Any, Any]) -> list[Trigger]:
    hold = seconds_in(item["for"]) if item.get("for") else Fraction(0)
    if kind == "template" and item.keys() <= {"value_template", "for"}:
        return [Becomes(Template(str(item.get("value_template")).strip()), hold)]
    if not is_literal(item) or not item.keys() <= _KEYS.get(kind, set()) or kind not in _KEYS:
        return []
    variables = [state_of(entity, item.get("attribute")) for entity in literal_entities(item)]
    if kind == "state":
        if any(item.get(key) in ("*", []) for key in _LIMITS):
            return []
        source, target, not_source, not_target = (tuple(map(value_of, listed(item.get(key)))) for key in _LIMITS)
        whole = item.keys().isdisjoint(("attribute", *_LIMITS))
        return [Change(each, source, target, not_source, not_target, whole, hold) for each in variables]
    if kind == "numeric_state":
        return [Becomes(within_range(each, item), hold) for each in variables]
    if kind == "time":
        return [At(time_of_day(each)) for each in listed(item.get("at"))]
    if kind == "time_pattern":
        triggers, guard = read_pattern(item)
        return triggers if guard == TRUE and len(triggers) == 1 and isinstance(triggers[0], Every) else []
    if kind == "sun":
        is_rising = str(item.get("event")).lower() == "sunrise"
        return [At(int(seconds_in(item.get("offset") or 0)), "sunrise" if is_rising else "sunset")]
    if kind == "homeassistant":
        return [Event(f"homeassistant.{item.get('event')}")]
    names = [START if each == "homeassistant_started" else str(each) for each in listed(item.get("event_type"))]
    data = tuple((key, value_of(value)) for key, value in flat_entries(item.get("event_data")))
    return [] if "state_changed" in names else [Event(name, data) for name in names]
