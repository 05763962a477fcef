"""Checks of single values, and ways to combine them. A check raises Rejected, and any check passes a `!secret`."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from workbench.formats.home_assistant.documents import Rejected, Tagged, listed, place_of
from workbench.ir.lower.home.literals import REGISTRY_ID, is_template

Check: TypeAlias = Callable[[Any], None]

_NAME = r"(?!_)[\da-z_]+(?<!_)"
_ENTITY_ID = re.compile(rf"(?!.+__){_NAME}\.{_NAME}")
NO = ("0", "false", "no", "off", "disable")
_BOOLEANS = ("1", "true", "yes", "on", "enable", *NO)
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}
_MAX_SECONDS = 999_999_999 * 86400


def check(rule: Check, value: Any) -> None:
    if not isinstance(value, Tagged):
        rule(value)


def shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else repr(value[:40]) if isinstance(value, str) else str(value).lower()[:40]


def expecting(what: str, test: Callable[[Any], object]) -> Check:
    """A check from a test, which may also fail by raising as a conversion does."""

    def run(value: Any) -> None:
        try:
            fits = test(value)
        except (TypeError, ValueError, OverflowError):
            fits = False
        if not fits:
            raise Rejected(f"expected {what}, found {shown(value)}")

    return run


def one_of(choices: Collection[Any], folded: bool = False) -> Check:
    """A check that a value is among the choices. With `folded`, in any letter case."""
    return expecting(" or ".join(map(str, choices)), lambda value: (str(value).lower() if folded else value) in choices)


def either(first: Check, *others: Check) -> Check:
    """A check that passes if any of these does.

    The first check speaks for all, except that a template is told what is wrong with its syntax.
    """

    def run(value: Any) -> None:
        errors = []
        for rule in (first, *others):
            try:
                check(rule, value)
                return
            except Rejected as error:
                errors.append(error)
        if is_template(value):
            template(value)
        raise errors[0]

    return run


def each(rule: Check) -> Check:
    """A check of each item of a list, for which one item or nothing may stand."""

    def run(value: Any) -> None:
        for item in listed(value):
            try:
                check(rule, item)
            except Rejected as error:
                raise Rejected(error.message, error.place or place_of(item) or place_of(value)) from None

    return run


def fields(
    what: str,
    optional: Mapping[str, Check],
    required: Mapping[str, Check] | None = None,
    *,
    some_of: Collection[str] = (),
    exclusive: Collection[Collection[str]] = (),
    closed: bool = True,
) -> Check:
    """A check of a mapping with these keys, at least one of `some_of`, and at most one of each `exclusive` group."""
    rules = {**optional, **(required or {})}

    def run(value: Any) -> None:
        if not isinstance(value, dict):
            raise Rejected(f"expected {what}, found {shown(value)}")
        place = place_of(value)
        for key, entry in value.items():
            if key in rules:
                try:
                    check(rules[key], entry)
                except Rejected as error:
                    raise (error if error.place else Rejected(f"'{key}': {error.message}", place)) from None
            elif closed:
                raise Rejected(f"{what} has no key '{str(key)[:40]}'{_hint(str(key), rules)}", place)
        for key in required or ():
            if key not in value:
                raise Rejected(f"'{key}' is missing", place)
        if some_of and value.keys().isdisjoint(some_of):
            raise Rejected(f"{what} needs {' or '.join(map(repr, some_of))}", place)
        for group in exclusive:
            if len(given := [key for key in group if key in value]) > 1:
                raise Rejected(f"it has both '{given[0]}' and '{given[1]}'", place)

    return run


def _hint(key: str, keys: Collection[str]) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(key[:40], list(keys), 1, 0.75):
        return f"; did you mean '{close[0]}'?"
    return "; what an action is given belongs under 'data'" if "data" in keys else ""


def anything(value: Any) -> None:
    pass


def text(value: Any) -> None:
    """Checks for text. Unlike `scalar`, it is not satisfied by what YAML reads as a number or a truth."""
    if isinstance(value, bool):
        raise Rejected("it needs quotes around it: without them YAML reads on and off as true and false")
    if isinstance(value, int | float):
        raise Rejected("it is text, so a number needs quotes around it")
    if not isinstance(value, str):
        raise Rejected(f"expected text, found {shown(value)}")


scalar = expecting("text", lambda value: isinstance(value, str | int | float))
mapping = expecting("a mapping", lambda value: isinstance(value, dict))
nothing = expecting("nothing", lambda value: value is None)
number = expecting("a number", lambda value: isinstance(float(value), float))
boolean = expecting(
    "true or false", lambda value: isinstance(value, int | float) or str(value).lower().strip() in _BOOLEANS
)


def integer(least: int | None = None) -> Check:
    if least is None:
        return expecting("a whole number", lambda value: isinstance(int(value), int))
    return expecting(f"a whole number of at least {least}", lambda value: int(value) >= least)


def template(value: Any) -> None:
    scalar(value)
    if is_template(value):
        from workbench.formats.home_assistant.schema.jinja import parse_template

        parse_template(value)


def dynamic_template(value: Any) -> None:
    if not is_template(value):
        raise Rejected(f"expected a template, found {shown(value)}")
    template(value)


def nested_templates(value: Any) -> None:
    """Checks that every template in any data is well formed."""
    if isinstance(value, dict | list):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            nested_templates(part)
    elif is_template(value):
        template(value)


def template_mapping(value: Any) -> None:
    mapping(value)
    nested_templates(value)


def template_list(value: Any) -> None:
    if not isinstance(value, list):
        raise Rejected(f"expected a list, found {shown(value)}")
    nested_templates(value)


def variables(value: Any) -> None:
    mapping(value)
    for name, entry in value.items():
        text(name)
        nested_templates(entry)


def is_entity_id(value: Any) -> bool:
    return isinstance(value, str | float) and bool(_ENTITY_ID.fullmatch(str(value).lower()))


entity_id = expecting("an entity id such as light.hall", is_entity_id)
exact_entity_id = expecting(
    "an entity id in lower case", lambda value: is_entity_id(value) and value == str(value).lower()
)
_entity_or_registry_id = expecting(
    "an entity id such as light.hall", lambda value: is_entity_id(value) or REGISTRY_ID.fullmatch(value)
)


def _names(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    if not isinstance(value, list | dict):
        raise Rejected(f"expected an entity id such as light.hall, found {shown(value)}")
    return list(value)


def entity_ids(value: Any) -> None:
    """Checks entity ids: a list, or text with commas."""
    each(entity_id)(_names(value))


def entity_or_registry_ids(value: Any) -> None:
    each(_entity_or_registry_id)(_names(value))


def entity_of(*domains: str) -> Check:
    def fits(value: Any) -> bool:
        (name,) = _names(value)
        return is_entity_id(name) and str(name).lower().partition(".")[0] in domains

    return expecting(f"one entity of the domain {' or '.join(domains)}", fits)


def time_of_day(value: Any) -> None:
    if type(value) is int:
        raise Rejected(f"a time needs quotes around it: without them YAML reads it as the number {value}")
    expecting("a time of day", _is_time)(value)


def _is_time(value: Any) -> bool:
    parts = [int(part) for part in str(value).split(":")[:3]]
    return len(parts) > 1 and all(0 <= part < limit for part, limit in zip(parts, (24, 60, 60), strict=False))


def _seconds(value: Any) -> float:
    """A duration in seconds. Raises ValueError or TypeError."""
    if isinstance(value, dict) and value and value.keys() <= _UNITS.keys():
        return sum(_UNITS[unit] * float(amount) for unit, amount in value.items() if not isinstance(amount, Tagged))
    if isinstance(value, str) and value.count(":") in (1, 2):
        hours, minutes, seconds, *_ = [*value.removeprefix("-" if value[0] == "-" else "+").split(":"), "0"]
        return (-1 if value[0] == "-" else 1) * (int(hours) * 3600 + int(minutes) * 60 + float(seconds))
    return float(value)


offset = expecting("a duration", lambda value: abs(_seconds(value)) <= _MAX_SECONDS)


def duration(value: Any) -> None:
    offset(value)
    if _seconds(value) < 0:
        raise Rejected("a duration cannot be negative")


def _templated_units(value: Any) -> None:
    expecting("a duration", lambda units: isinstance(units, dict) and units)(value)
    for unit, amount in value.items():
        either(one_of(_UNITS), dynamic_template)(unit)
        either(expecting("a duration", lambda part: float(part) >= 0), dynamic_template)(amount)


def templated_duration(value: Any) -> None:
    nested_templates(value)
    either(duration, dynamic_template, _templated_units)(value)
