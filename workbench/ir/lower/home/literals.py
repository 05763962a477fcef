"""Entity ids, states, durations and times, as Home Assistant reads them."""

import json
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from workbench.ir.lower.home.symbols import Symbolic
from workbench.model.expressions import TRUE, Compare, Expr, Number, Value, Var, constant, number

STATE = "state"
HOME_ZONE = "zone.home"
INTENT_SCRIPT = "intent_script"  # The domain of the made-up entity that has the steps of one, under `start`.
MQTT = "mqtt"  # The event of a message.
BY_HAND = "by_hand"  # The property through which a person gives a command.
ON, OFF, UNAVAILABLE = constant("on"), constant("off"), constant("unavailable")
ABSENT = ("unavailable", "unknown")
SECRET = "!secret "  # Begins the text that stands for a secret.
WITHHELD = re.compile(r"withheld_[0-9a-f]{8}")  # The name of a value that a running home gave, and that was not kept.
WHOLE = "*"  # The key, in a call, of a template that gives all its data or all its target.
ENTITY_ID = re.compile(r"[a-z0-9_]+\.[a-z0-9_]+")
REGISTRY_ID = re.compile(r"[0-9a-f]{32}")
PLACES = ("device_id", "area_id", "floor_id", "label_id")

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_DURATION = re.compile(r"([-+]?)([0-9]{1,9}):([0-9]{1,9})(?::([0-9]{1,9}(?:\.[0-9]{1,9})?))?")
_UNITS: dict[str, Number] = {
    "days": 86400,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "milliseconds": Fraction(1, 1000),
}
TEXT_DOMAINS = ("input_text", "text")
PADDED_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})\.[0-9]{0,29}0")  # Such as 5.0 and 2.50.
_WITHOUT_DECIMALS = ("counter", "input_select", "select")


class Malformed(ValueError):
    """A setting that Home Assistant cannot read either."""


def state_of(entity: str, attribute: object = None) -> Var:
    return Var("thing", entity, STATE if attribute is None else str(attribute))


def domain_of(entity: str) -> str:
    return entity.partition(".")[0]


def is_in_zone(entity: str, zone: str) -> Expr:
    """The input that says whether someone is in a zone which their state does not name."""
    return Compare("==", Var("env", "", f"{entity} in {zone}"), TRUE)


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value or "{#" in value)


def is_literal(data: object) -> bool:
    """Whether no part of it is a template or a secret."""
    if isinstance(data, dict | list):
        return all(map(is_literal, data.values() if isinstance(data, dict) else data))
    if isinstance(data, str):
        return not (is_template(data) or data.startswith(SECRET))
    return isinstance(data, int | float | None)


def is_false(value: object) -> bool:
    """Reads a setting that is on or off."""
    return str(value).lower().strip() in ("false", "no", "off", "disable", "0")


def as_list(value: Any) -> list[Any]:
    """The value as a list. One item may stand for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, default=lambda each: "…" if isinstance(each, Symbolic) else str(each))


def json_object(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text or "{}")
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise Malformed(f"{text[:40]!r} is not a JSON object")
    return data


def value_of(data: Any) -> Value:
    """The value of an attribute or of an event's data. `5` and `5.0` are one number, and `"5"` is text."""
    if isinstance(data, float):
        return number(Fraction(repr(data))) if math.isfinite(data) else constant(str(data))
    if isinstance(data, Fraction):
        return number(data)
    return constant(data if isinstance(data, str | int | None) else as_json(data))


def as_number(value: Value) -> Value:
    """The number that equals a truth, or else the value itself."""
    return number(int(value.data)) if value.kind == "boolean" else value


def stored(var: Var, data: Any) -> Value:
    """The value that a variable has when Home Assistant shows it as `data`.

    A state is text. One that spells a number is held as that number, so that it can be ordered, unless the entity
    never spells a number that way: an `input_number` shows 3 as "3.0", and a counter shows it as "3". A text
    entity can show either, so only the shortest spelling is held as the number.
    """
    if var.name != STATE or not isinstance(data, str) or not (match := _NUMBER.fullmatch(data)):
        return value_of(data)
    domain, amount = domain_of(var.owner), Fraction(data)
    if (domain == "input_number" and data != repr(float(amount))) or (match[2] and domain in _WITHOUT_DECIMALS):
        return constant(data)
    return constant(data) if domain in TEXT_DOMAINS and PADDED_NUMBER.fullmatch(data) else number(amount)


def flat_entries(data: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, under dotted keys."""
    for key, value in data.items() if isinstance(data, dict) else ():
        if isinstance(value, dict):
            yield from flat_entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def entity_ids(value: Any) -> list[str]:
    """The entity ids in a list, or in text with commas."""
    names = (name.strip().lower() for each in as_list(value) if each is not None for name in str(each).split(","))
    return list(dict.fromkeys(filter(None, names)))


def seconds_in(duration: Any) -> Fraction:
    """The seconds in a number, in "HH:MM" or "HH:MM:SS", or in a mapping of units. They may be negative."""
    if isinstance(duration, dict) and duration and duration.keys() <= _UNITS.keys():
        return sum((amount_in(amount) * _UNITS[unit] for unit, amount in duration.items()), Fraction(0))
    if isinstance(duration, str) and (match := _DURATION.fullmatch(duration.strip())):
        total = int(match[2]) * 3600 + int(match[3]) * 60 + Fraction(match[4] or 0)
        return -total if match[1] == "-" else total
    return amount_in(duration)


def time_of_day(text: Any) -> int:
    match = _DURATION.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match or match[1] or int(match[2]) > 23 or int(match[3]) > 59 or Fraction(match[4] or 0) >= 60:
        raise Malformed(f"{text!r} is not a time of day")
    return int(seconds_in(text))


def amount_in(data: Any) -> Fraction:
    """The amount in a number, or in text that spells one."""
    try:
        return data if isinstance(data, Fraction) else Fraction(repr(float(data)))
    except (TypeError, ValueError, OverflowError):
        raise Malformed(f"{str(data)[:40]!r} is not a number") from None
