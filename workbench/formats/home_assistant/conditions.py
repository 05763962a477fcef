"""Conditions to expressions."""

import re
from typing import Any

from workbench.formats.home_assistant import purposes
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.devices import device_state
from workbench.formats.home_assistant.documents import Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import (
    ENTITY_ID,
    KIND,
    ON,
    STATE,
    as_json,
    domain_of,
    is_opaque,
    seconds_in,
    state_of,
    time_of_day,
    value_of,
)
from workbench.formats.home_assistant.scope import Scope
from workbench.language.printing import show
from workbench.model.events import SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, TRIGGER_ID, WEEKDAY, WEEKDAYS
from workbench.model.expressions import (
    FALSE,
    And,
    Compare,
    Comparison,
    Expr,
    Not,
    Or,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    rewrite,
)

SUN = state_of("sun.sun")
CLOCK_SENSOR = state_of("sensor.time")
DAYLIGHT = all_of((Compare(">=", SINCE_SUNRISE, constant(0)), Compare("<", SINCE_SUNSET, constant(0))))
CONNECTIVES = ("and", "or", "not")
# The state that a group has if any member has it, by the state that it has otherwise.
GROUP_STATES = {
    constant(idle): constant(active)
    for idle, active in (("off", "on"), ("not_home", "home"), ("closed", "open"), ("locked", "unlocked"))
}

_ACTIVE_STATES = {
    **dict.fromkeys(("person", "device_tracker"), ("home",)),
    **dict.fromkeys(("cover", "valve"), ("open",)),
    "lock": ("unlocked",),
    "climate": purposes.CONDITIONS["climate.is_on", "climate"],
    "media_player": ("on", "idle", "paused", "playing"),
}
_MAX_GROUP_DEPTH = 4
_ATTRIBUTE = re.compile(r"\{\{\s*state\.attributes\.(\w+)\s*(\|\s*float\s*)?\}\}")
_MINUTE = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]")
_HELPERS = ("input_boolean.", "input_datetime.", "input_number.", "input_select.", "input_text.")


def read_conditions(data: Any, scope: Scope, path: str = "") -> Expr:
    """The conjunction. With a path, the meaning of each item is recorded for the export."""
    parts = []
    for index, item in scope.items(data, "a condition"):
        parts.append(in_our_terms(_condition(item, scope), scope.configuration))
        if path:
            scope.meanings.append((f"{path}/{index}", show(parts[-1])))
    return all_of(parts)


def state_values(data: Any, is_attribute: bool) -> tuple[Value, ...]:
    for each in listed(data):
        if isinstance(each, bool) and not is_attribute:
            raise Rejected("a state needs quotes around it: without them YAML reads on and off as true and false")
        if not isinstance(each, str) and not is_attribute:
            raise Rejected(f"a state is text, so {str(each)[:40]} needs quotes around it")
    return tuple(map(value_of, listed(data)))


def with_attribute(item: dict[Any, Any]) -> dict[Any, Any]:
    """A numeric_state whose template only picks an attribute, in the plain spelling."""
    match = _ATTRIBUTE.fullmatch(str(item.get("value_template")).strip())
    return item | {"attribute": match[1], "value_template": None} if match else item


def within_range(variable: Var, item: dict[Any, Any], scope: Scope) -> Expr:
    """`above` and `below` of a numeric_state trigger or condition. Raises NotUnderstood."""
    bounds: dict[Comparison, Any] = {">": item.get("above"), "<": item.get("below")}
    if item.get("value_template"):
        raise NotUnderstood
    tests = []
    for relation, bound in bounds.items():
        if bound is not None:
            value = value_of(bound := scope.literal(bound))
            if not value.is_number and not ENTITY_ID.fullmatch(str(bound)):
                raise Rejected(f"{bound!r} is neither a number nor an entity")
            tests.append(Compare(relation, variable, value if value.is_number else state_of(bound)))
    if not tests:
        raise Rejected("numeric_state needs 'above' or 'below'")
    return all_of(tests)


def has_state(variable: Var, value: Value, configuration: Configuration) -> Expr:
    """The test for one state, with groups, the sun and the clock in terms of what they follow."""
    if variable == SUN and value.data in ("above_horizon", "below_horizon"):
        return DAYLIGHT if value.data == "above_horizon" else negation(DAYLIGHT)
    if variable == CLOCK_SENSOR and _MINUTE.fullmatch(str(value.data)):
        start = time_of_day(value.data)
        return all_of((Compare(">=", TIME_OF_DAY, constant(start)), Compare("<", TIME_OF_DAY, constant(start + 60))))
    active = GROUP_STATES.get(value, value)
    if variable.name != STATE or variable.owner not in configuration.groups or active not in GROUP_STATES.values():
        return Compare("==", variable, value)
    test = _is_active(variable.owner, active, configuration, set())
    return test if value == active else negation(test)


def _is_active(entity: str, active: Value, configuration: Configuration, above: set[str]) -> Expr:
    """A group of things of several kinds is `on` if one is in its own active state."""
    if entity in configuration.groups and entity not in above and len(above) < _MAX_GROUP_DEPTH:
        tests = [_is_active(each, active, configuration, above | {entity}) for each in configuration.groups[entity]]
        return all_of(tests) if entity in configuration.all_groups else any_of(tests)
    states = _ACTIVE_STATES.get(domain_of(entity)) if active == ON else None
    return any_of(Compare("==", state_of(entity), each) for each in (map(constant, states) if states else (active,)))


def on_weekdays(days: Any) -> Expr:
    if unknown := [day for day in listed(days) if day not in WEEKDAYS]:
        raise Rejected(f"{unknown[0]!r} is not a weekday: they are {', '.join(WEEKDAYS)}")
    return any_of(Compare("==", WEEKDAY, constant(day)) for day in listed(days))


def required(item: dict[Any, Any], key: str) -> Any:
    if item.get(key) is None:
        raise Rejected(f"'{key}' is missing", place_of(item))
    return item[key]


def in_our_terms(condition: Expr, configuration: Configuration) -> Expr:
    def translated(node: Expr) -> Expr:
        match node:
            case Compare("==", Var() as variable, Value() as value):
                if variable == TRIGGER_ID:
                    return Compare("==", variable, constant(str(value.data)))
                return has_state(variable, value, configuration)
            case Not(operand):
                return negation(operand)
            case And(operands) | Or(operands):
                return all_of(operands) if isinstance(node, And) else any_of(operands)
        return node

    return rewrite(condition, translated)


def _condition(item: Any, scope: Scope) -> Expr:
    if isinstance(item, list):
        return read_conditions(item, scope)
    if not isinstance(item, dict):
        return scope.templates.condition(item)
    kind = item.get("condition") or next((key for key in CONNECTIVES if key in item), None)
    if kind is None:
        raise Rejected("a condition needs the key 'condition'", place_of(item))
    if isinstance(kind, list) or is_opaque(kind):
        return read_conditions(kind, scope)
    if kind in CONNECTIVES:
        parts = [
            _condition(each, scope) for _, each in scope.items(item.get("conditions", item.get(kind)), "a condition")
        ]
        return all_of(parts) if kind == "and" else any_of(parts) if kind == "or" else negation(any_of(parts))
    try:
        return _test(str(kind), item, scope)
    except NotUnderstood:
        return Unknown(as_json(item))
    except Unreadable as error:
        raise type(error)(error.message, error.place or place_of(item)) from None


def _test(kind: str, item: dict[Any, Any], scope: Scope) -> Expr:
    options = item | item["options"] if isinstance(item.get("options"), dict) else item
    if not KIND.fullmatch(kind):
        raise Rejected(f"{kind[:40]!r} is not a kind of condition")
    if kind == "template":
        return scope.templates.condition(required(options, "value_template"))
    if kind == "trigger" and scope.called:
        return FALSE
    if kind == "trigger":
        return any_of(Compare("==", TRIGGER_ID, constant(str(name))) for name in listed(required(options, "id")))
    if kind == "time":
        return _time_window(scope.literal(options))
    if kind == "sun":
        return _sun_window(scope.literal(options))
    if kind in ("sun.is_up", "sun.is_set"):
        return DAYLIGHT if kind == "sun.is_up" else negation(DAYLIGHT)
    if purposes.covers(purposes.CONDITIONS, kind, entities := scope.entities(purposes.targeted(item))):
        tests = [
            any_of(
                Compare("==", state_of(each), constant(state)) for state in purposes.CONDITIONS[kind, domain_of(each)]
            )
            for each in entities
        ]
        test = all_of(tests) if options.get("behavior") == "all" else any_of(tests)
    elif kind == "zone" and options.get("zone") == "zone.home":
        people = scope.entities(required(options, "entity_id"))
        test = all_of(Compare("==", state_of(each), constant("home")) for each in people)
    elif kind == "device" and item.get("domain") == "sensor":
        test = all_of(within_range(state_of(each), item, scope) for each in scope.entities(required(item, "entity_id")))
    elif kind == "device" and (state := device_state(item)):
        (entity, *_) = scope.entities(required(item, "entity_id"))
        test = Compare("==", state_of(entity), state)
    elif kind in ("state", "numeric_state"):
        entities, item = scope.entities(required(item, "entity_id")), with_attribute(item)
        tests = [
            _entity_test(kind, scope.as_triggered(state_of(entity, item.get("attribute"))), item, scope)
            for entity in entities
        ]
        test = any_of(tests) if item.get("match") == "any" else all_of(tests)
    else:
        raise NotUnderstood
    if options.get("for") and (needed := scope.duration(options["for"])) != 0:
        if needed and isinstance(test, Compare) and scope.ages.get(test.left, needed) < needed:
            return FALSE
        return all_of((test, Unknown(f"how long {show(test)} has held")))
    return test


def _entity_test(kind: str, variable: Var, item: dict[Any, Any], scope: Scope) -> Expr:
    if kind == "numeric_state":
        return within_range(variable, item, scope)
    if "state" not in item:
        raise Rejected("'state' is missing")
    values = state_values(scope.literal(item["state"]), "attribute" in item)
    return any_of(
        Compare("==", variable, state_of(value.data) if str(value.data).startswith(_HELPERS) else value)
        for value in values
    )


def _time_window(item: dict[Any, Any]) -> Expr:
    tests: list[Expr] = []
    moments = []
    bounds: dict[Comparison, Any] = {">=": item.get("after"), "<": item.get("before")}
    for relation, bound in bounds.items():
        if isinstance(bound, str) and ENTITY_ID.fullmatch(bound):
            raise NotUnderstood
        if bound is not None:
            moments.append(time_of_day(bound))
            tests.append(Compare(relation, TIME_OF_DAY, constant(moments[-1])))
    window = any_of(tests) if len(moments) == 2 and moments[0] >= moments[1] else all_of(tests)
    return all_of((window, on_weekdays(item["weekday"]))) if item.get("weekday") else window


def _sun_window(item: dict[Any, Any]) -> Expr:
    tests = []
    keys: dict[Comparison, str] = {">=": "after", "<": "before"}
    for relation, key in keys.items():
        if (event := item.get(key)) is not None:
            if (event := str(event).lower()) not in ("sunrise", "sunset"):
                raise Rejected(f"'{key}' must be sunrise or sunset")
            offset = constant(int(seconds_in(item.get(f"{key}_offset") or 0)))
            tests.append(Compare(relation, SINCE_SUNRISE if event == "sunrise" else SINCE_SUNSET, offset))
    return any_of(tests) if [test.left for test in tests] == [SINCE_SUNSET, SINCE_SUNRISE] else all_of(tests)
