"""Conditions and triggers as Home Assistant's YAML data."""

import json
import math
import re
from fractions import Fraction
from typing import Any

from workbench.formats.home_assistant.documents import Tagged
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.literals import ENTITY_ID, SECRET, STATE, as_json, domain_of, is_template
from workbench.language.printing import shortened, show, show_number, show_trigger, show_value, show_variable
from workbench.model import events
from workbench.model.events import At, Becomes, Change, Event, Every, HomeTrigger, Trigger
from workbench.model.expressions import (
    MIRRORED,
    And,
    Compare,
    Expr,
    Not,
    Number,
    Or,
    Template,
    Unknown,
    Value,
    Var,
    conjuncts,
)

Data = dict[str, Any]

EVENT_DATA = "trigger.event.data"

_LOCALS = {
    events.TRIGGER_ID: "trigger.id",
    events.TRIGGER_THING: "trigger.entity_id",
    events.TRIGGER_TO: "trigger.to_state.state",
    events.TRIGGER_FROM: "trigger.from_state.state",
}
_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)
_SUN = {events.SINCE_SUNRISE: "sunrise", events.SINCE_SUNSET: "sunset"}


class Unwritable(Exception):
    """Home Assistant has no way to say this."""


def entity_of(var: Var) -> Data:
    if var.scope != "thing" or not ENTITY_ID.fullmatch(var.owner):
        raise Unwritable(
            f"{show_variable(var)} is not an entity: name the Thing by its entity id, as in light.hall.state"
        )
    return {"entity_id": var.owner} | ({} if var.name == STATE else {"attribute": var.name})


def scalar(value: Value) -> Any:
    if value.kind == "real" and Fraction(repr(float(value.data))) != value.data:
        raise Unwritable(f"the number {show_value(value)} has no exact decimal form")
    if value.kind in ("interval", "jurisdiction", "unset") or is_template(value.data):
        raise Unwritable(f"Home Assistant would not read {shortened(show_value(value))} as a plain value")
    return float(value.data) if value.kind == "real" else value.data


def duration(seconds: Number) -> Any:
    if (seconds * 1000).denominator != 1:
        raise Unwritable(f"{show_number(seconds)} s is not a whole number of milliseconds")
    if seconds.denominator != 1:
        return {"milliseconds": int(seconds * 1000)}
    hours, rest = divmod(abs(int(seconds)), 3600)
    return f"{'-' * (seconds < 0)}{hours:02}:{rest // 60:02}:{rest % 60:02}"


def nested(entries: list[tuple[str, Any]]) -> Data:
    """The mappings that dotted keys stand for."""
    data: Data = {}
    for key, value in entries:
        *parents, last = key.split(".")
        inner = data
        for parent in parents:
            if not isinstance(inner := inner.setdefault(parent, {}), dict):
                raise Unwritable(f"the data has both {parent} and {key}")
        inner[last] = value
    return data


def kept(text: str) -> Any:
    """The data that the model keeps as JSON."""

    def revived(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: revived(each) for key, each in data.items()}
        if isinstance(data, str) and data.startswith(SECRET):
            return Tagged(SECRET.strip(), data.removeprefix(SECRET), "", 0)
        return list(map(revived, data)) if isinstance(data, list) else data

    try:
        return revived(json.loads(text))
    except (ValueError, RecursionError):
        raise Unwritable(f"{shortened(text)} is not plain JSON data") from None


def conditions_data(condition: Expr) -> list[Data]:
    return list(map(_condition, conjuncts(condition)))


def trigger_data(trigger: Trigger) -> Data:
    data = _trigger(trigger)
    if isinstance(trigger, Change | Becomes) and trigger.hold != 0:
        if trigger.hold is None:
            raise Unwritable(f"the duration in '{shortened(show_trigger(trigger))}' is unknown")
        data["for"] = duration(trigger.hold)
    return data | ({"id": trigger.id} if trigger.id else {})


def template(expression: Expr) -> Any:
    if isinstance(expression, Template):
        return kept(as_json(expression.text))
    if isinstance(expression, Unknown) and is_template(expression.text) and expression.text.startswith(("{{", "{%")):
        return expression.text
    return f"{{{{ {_jinja(expression)} }}}}"


def _state_text(value: Value, var: Var) -> Any:
    if var.name == STATE and value.kind != "text":
        raise Unwritable(
            f'{show_variable(var)} is text in Home Assistant, such as "on", and cannot be {show_value(value)}'
        )
    return scalar(value)


def _kept_item(unknown: Unknown) -> Data | None:
    """A condition or trigger that is kept as it was written."""
    return dict(kept(unknown.text)) if unknown.text.startswith('{"') else None


def _condition(test: Expr) -> Data:
    match test:
        case And(operands) | Or(operands):
            return {
                "condition": "and" if isinstance(test, And) else "or",
                "conditions": list(map(_condition, operands)),
            }
        case Not(operand):
            return {"condition": "not", "conditions": [_condition(operand)]}
        case Unknown() if item := _kept_item(test):
            return item
        case Compare(operator, Value() as value, Var() as var):
            return _condition(Compare(MIRRORED[operator], var, value))
        case Compare("==", events.TIMED_OUT, Value("boolean", timed_out)):
            return {"condition": "template", "value_template": f"{{{{ {'not ' * timed_out}wait.completed }}}}"}
        case Compare("!=", Var() as var, Value() as value) if var.owner != "event":
            return _condition(Not(Compare("==", var, value)))
        case Compare(_, Var() as var, Value() as value) if var in events.CALENDAR:
            return _calendar(test, var, value)
        case Compare("==", var, Value("text", name)) if var == events.TRIGGER_ID:
            return {"condition": "trigger", "id": name}
        case Compare("==", Var() as var, Value() as value) if not events.is_run_local(var) and not value.is_number:
            return {"condition": "state", **entity_of(var), "state": _state_text(value, var)}
    if bounds := _bounds(test):
        return {"condition": "numeric_state", **bounds}
    return {"condition": "template", "value_template": template(test)}


def _bounds(condition: Expr) -> Data | None:
    """The keys of a numeric_state, if the condition is an open range of one variable."""
    data: Data = {}
    for test in conjuncts(condition):
        match test:
            case Compare("<" | ">" as operator, Var() as var, Value("integer" | "real") as bound):
                key = "below" if operator == "<" else "above"
                if events.is_run_local(var) or var in events.CALENDAR or key in data:
                    return None
                if data and entity_of(var) != {name: data[name] for name in ("entity_id", "attribute") if name in data}:
                    return None
                data |= entity_of(var) | {key: scalar(bound)}
                if data.get("above", -math.inf) >= data.get("below", math.inf):
                    return None  # Home Assistant refuses an empty range.
            case _:
                return None
    return data


def _calendar(test: Compare, var: Var, value: Value) -> Data:
    if var == events.WEEKDAY and test.operator == "==" and value.data in events.WEEKDAYS:
        return {"condition": "time", "weekday": value.data}
    if var != events.WEEKDAY and value.kind == "integer" and test.operator != "==":
        key, seconds = "after" if ">" in test.operator else "before", value.data + (test.operator in (">", "<="))
        if var in _SUN:
            return {"condition": "sun", key: _SUN[var]} | ({f"{key}_offset": duration(seconds)} if seconds else {})
        if 0 < seconds < events.DAY:
            return {"condition": "time", key: duration(seconds)}
    raise Unwritable(f"Home Assistant has no condition for {show(test)}")


def _trigger(trigger: Trigger) -> Data:
    match trigger:
        case Change(var, source, target, not_source, not_target, whole):
            lists = {"from": source, "to": target, "not_from": not_source, "not_to": not_target}
            limits: Data = {key: [_state_text(each, var) for each in values] for key, values in lists.items() if values}
            limits = {key: values if len(values) > 1 else values[0] for key, values in limits.items()}
            if whole and var.name != STATE:
                raise Unwritable(f"only a state can trigger on every update, and {show_variable(var)} is an attribute")
            return {
                "trigger": "state",
                **entity_of(var),
                **(limits or ({"to": None} if not whole and var.name == STATE else {})),
            }
        case Becomes(Unknown() as unknown) if item := _kept_item(unknown):
            return item
        case Becomes(Compare("==", Var() as var, Value("text") as value)) if var not in events.CALENDAR:
            return _trigger(Change(var, target=(value,)))
        case Becomes(condition):
            bounds = _bounds(condition)
            return (
                {"trigger": "numeric_state", **bounds}
                if bounds
                else {"trigger": "template", "value_template": template(condition)}
            )
        case At(seconds, "midnight"):
            return {"trigger": "time", "at": duration(seconds)}
        case At(seconds, origin):
            return {"trigger": "sun", "event": origin} | ({"offset": duration(seconds)} if seconds else {})
        case Every():
            return _pattern(trigger)
        case HomeTrigger(kind, settings=settings):
            return {"trigger": kind, **(_kept_item(Unknown(settings)) or {})}
        case Event():
            return _event(trigger)


def _pattern(trigger: Every) -> Data:
    units = (("hours", 3600, 24), ("minutes", 60, 60), ("seconds", 1, 60))
    for index, (key, size, count) in enumerate(units):
        steps, rest = divmod(trigger.period, size)
        if steps and not rest and count % steps == 0 and steps < count and trigger.offset < size:
            smaller = {name: trigger.offset // unit % most for name, unit, most in units[index + 1 :]}
            return {"trigger": "time_pattern", key: f"/{steps}", **smaller}
    if trigger.period == events.DAY:
        return _trigger(At(trigger.offset))
    raise Unwritable(f"no time pattern says '{show_trigger(trigger)}'")


def _event(trigger: Event) -> Data:
    name, data = trigger.name, {key: each.data if key == "settings" else scalar(each) for key, each in trigger.data}
    if name.startswith("homeassistant.") and not data:
        return {"trigger": "homeassistant", "event": name.partition(".")[2]}
    if name == "mqtt" and "topic" in data and data.keys() <= {"topic", "payload"}:
        return {"trigger": "mqtt", **{key: str(each) for key, each in data.items()}}
    if name == "mqtt":
        raise Unwritable("an MQTT trigger can be written only with a topic and, if it has one, a plain payload")
    if name.endswith(" trigger") and (settings := _kept_item(Unknown(str(data.get("settings"))))):
        return {"trigger": name.removesuffix(" trigger"), **settings}
    if ENTITY_ID.fullmatch(name) and domain_of(name) in MOMENTARY:
        if data.keys() - {"event_type"}:
            raise Unwritable(f"a trigger on {name} can ask only for an event_type")
        if not data:
            return {"trigger": "state", "entity_id": name}
        options = {"event_type": [data["event_type"]]}
        return {"trigger": "event.received", "target": {"entity_id": name}, "options": options}
    return {"trigger": "event", "event_type": name} | ({"event_data": nested(list(data.items()))} if data else {})


def _jinja(node: Expr) -> str:
    match node:
        case And(operands) | Or(operands):
            return (" and " if isinstance(node, And) else " or ").join(f"({_jinja(each)})" for each in operands)
        case Template(text) if match := _ONE_EXPRESSION.fullmatch(text):
            return match[1].strip()
        case Not(operand):
            return f"not ({_jinja(operand)})"
        case Compare(operator, left, right):
            sides = (left, right)
            if operator in ("==", "!=") and not any(isinstance(each, Value) and each.is_number for each in sides):
                texts = [
                    json.dumps(_state_text(right, left), ensure_ascii=False)
                    if isinstance(left, Var) and isinstance(right, Value)
                    else _jinja(right)
                ]
                return f"{_jinja(left)} {operator} {texts[0]}"
            numbers = [f"{_jinja(each)} | float" if isinstance(each, Var) else _jinja(each) for each in sides]
            checks = [f"is_number({_jinja(each)})" for each in sides if isinstance(each, Var)]
            return " and ".join([*checks, f"{numbers[0]} {operator} {numbers[1]}"])
        case Value() if node.kind != "null":
            return json.dumps(scalar(node), ensure_ascii=False)
        case Var("thing", "event", key):
            return EVENT_DATA + "".join(f"[{json.dumps(part)}]" for part in key.split("."))
        case Var() if node in _LOCALS:
            return _LOCALS[node]
        case Var() if node not in (*events.CALENDAR, events.TIMED_OUT):
            entity = entity_of(node)["entity_id"]
            return f"states('{entity}')" if node.name == STATE else f"state_attr('{entity}', {json.dumps(node.name)})"
    raise Unwritable(f"{shortened(show(node))} cannot be written in a template")
