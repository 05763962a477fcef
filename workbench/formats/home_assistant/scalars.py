"""Entity ids, states, durations and times, as Home Assistant reads them."""

import json
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from slugify import slugify

from workbench.formats.home_assistant.documents import Rejected, Tagged, listed
from workbench.model.expressions import Number, Value, Var, constant, number

STATE = "state"
ON, OFF = constant("on"), constant("off")
ENTITY_ID = re.compile(r"[a-z0-9_]+\.[a-z0-9_]+")
KIND = re.compile(r"[a-z0-9_]+(\.[a-z0-9_]+)?")  # Of a trigger or condition.
REGISTRY_ID = re.compile(r"[0-9a-f]{32}")

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_DURATION = re.compile(r"([-+]?)([0-9]{1,9}):([0-9]{1,9})(?::([0-9]{1,9}(?:\.[0-9]{1,9})?))?")
_UNITS: dict[str, Number] = {
    "days": 86400,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "milliseconds": Fraction(1, 1000),
}


def state_of(entity: str, attribute: object = None) -> Var:
    return Var("thing", entity, STATE if attribute is None else str(attribute))


def domain_of(entity: str) -> str:
    return entity.partition(".")[0]


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def is_false(value: object) -> bool:
    """As Home Assistant reads a setting that is on or off."""
    return str(value).lower().strip() in ("false", "no", "off", "disable", "0")


def is_opaque(value: object) -> bool:
    """Whether any part of it is a template or a secret."""
    if isinstance(value, dict | list):
        return any(map(is_opaque, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Tagged) or is_template(value)


def value_of(data: Any) -> Value:
    """States are text in Home Assistant, so `5`, `5.0` and `"5"` are one number here."""
    if isinstance(data, float):
        return number(Fraction(repr(data))) if math.isfinite(data) else constant(str(data))
    if isinstance(data, str) and _NUMBER.fullmatch(data):
        return number(Fraction(data))
    return constant(data if isinstance(data, str | int | None) else as_json(data))


def as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, default=str)


def flat_entries(data: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, under dotted keys."""
    for key, value in data.items() if isinstance(data, dict) else ():
        if isinstance(value, dict):
            yield from flat_entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def entity_ids(value: Any) -> list[str]:
    """From a list, or from text with commas."""
    names = (name.strip().lower() for each in listed(value) if each is not None for name in str(each).split(","))
    return list(dict.fromkeys(filter(None, names)))


def slug(name: str) -> str:
    """What Home Assistant makes of a name in an entity id."""
    return slugify(name, separator="_") or "unknown"


def seconds_in(duration: Any) -> Fraction:
    """Of a number, of "HH:MM" or "HH:MM:SS", or of a mapping of units. It may be negative."""
    if isinstance(duration, dict) and duration and duration.keys() <= _UNITS.keys():
        return sum((_amount(amount) * _UNITS[unit] for unit, amount in duration.items()), Fraction(0))
    if isinstance(duration, str) and (match := _DURATION.fullmatch(duration.strip())):
        total = int(match[2]) * 3600 + int(match[3]) * 60 + Fraction(match[4] or 0)
        return -total if match[1] == "-" else total
    return _amount(duration)


def time_of_day(text: Any) -> int:
    if isinstance(text, int):
        raise Rejected(f"a time needs quotes around it: without them YAML reads it as the number {text}")
    match = _DURATION.fullmatch(str(text).strip())
    if not match or match[1] or int(match[2]) > 23 or int(match[3]) > 59 or Fraction(match[4] or 0) >= 60:
        raise Rejected(f"{text!r} is not a time of day")
    return int(seconds_in(text))


def _amount(data: Any) -> Fraction:
    try:
        return Fraction(repr(float(data if not isinstance(data, bool) else "")))
    except (TypeError, ValueError, OverflowError):
        raise Rejected(f"{str(data)[:40]!r} is not a duration") from None
