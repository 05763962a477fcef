"""A home's triggers, tests and steps as its owner would say them. It is text to read, and cannot be parsed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from workbench.language.printing import show, show_seconds, show_step, show_time_of_day, show_trigger, show_value
from workbench.model.events import (
    CALENDAR,
    DAY,
    SINCE_SUNRISE,
    SINCE_SUNSET,
    TIME_OF_DAY,
    TRIGGER_ID,
    WEEKDAY,
    Becomes,
    Change,
    Event,
    HomeTrigger,
    Trigger,
    has_entity_id,
)
from workbench.model.expressions import And, Compare, Expr, HomeCondition, Not, Or, Unknown, Value, Var
from workbench.model.home import Home
from workbench.model.steps import ActionCall, Await, AwaitCondition, Invoke, Let, Repeat, Require, Step, Write

_VERBS = {"==": "is", "!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
_SIDES = {"<": "before", "<=": "until", ">": "after", ">=": "from"}
_SUN = {SINCE_SUNRISE: "sunrise", SINCE_SUNSET: "sunset"}
_SCRIPT_VERBS = {"script.turn_on": "start", "script.turn_off": "stop", "script.toggle": "start or stop"}
_NOT_WORTH_SHOWING = frozenset({"condition", "alias", "metadata", "device_id", "domain", "enabled", "id"})
_LONGEST_SETTING = 48
_STATE_OF_ENTITY = re.compile(r"\b([a-z_]+\.[a-z0-9_]+)\.state\b")


class HomeWording:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._scripts = {script.id: script.description or script.id for script in home.scripts}

    def name(self, entity: str) -> str:
        """An entity's friendly name, or else its id."""
        entity = self._home.registered.get(entity, entity)
        known = self._home.entities.get(entity)
        return self._scripts.get(entity) or (known and known.name) or _one_line(entity)

    def sentence(self, text: str) -> str:
        """A finding or a step of a path, with friendly names in place of the ids of entities that have one."""

        def named(mention: re.Match[str]) -> str:
            name = self.name(mention[1])
            return mention[0] if name == mention[1] else name

        return _STATE_OF_ENTITY.sub(named, text) if self._home.entities else text

    def variable(self, var: Var) -> str:
        if not has_entity_id(var):
            return var.name.replace("_", " ") if var in CALENDAR else show(var)
        return self.name(var.owner) if var.name == "state" else f"{var.name} of {self.name(var.owner)}"

    def trigger(self, trigger: Trigger) -> str:
        match trigger:
            case Change(variable, source, target, not_source, not_target, whole):
                lists = ("from", source), ("not from", not_source), ("to", target), ("not to", not_target)
                limits = [f"{word} {' or '.join(map(self.value, values))}" for word, values in lists if values]
                text = " ".join([self.variable(variable), "is updated" if whole else "changes", *limits])
            case Becomes(condition):
                text = self.test(condition) + " becomes true" * (not isinstance(condition, Compare))
                text = text.replace(" is ", " goes ", 1) if " is above " in text or " is below " in text else text
            case HomeTrigger(kind, settings=settings):
                text = f"{kind}{self._settings(json.loads(settings or '{}'))}"
            case Event(name, data):
                text = f"event {name}{self._settings({key: self.value(value) for key, value in data})}"
            case _:
                text = show_trigger(replace(trigger, id=""))
        if isinstance(trigger, Change | Becomes) and trigger.hold != 0:
            text += " for a while" if trigger.hold is None else f" for {show_seconds(trigger.hold)}"
        return f"{text} (id {trigger.id})" if trigger.id and not trigger.id.isdigit() else text

    def test(self, test: Expr, nested: bool = False) -> str:
        match test:
            case Or(options) if alike := self._alternatives(options):
                return alike
            case And(parts) | Or(parts):
                text = (" and " if isinstance(test, And) else " or ").join(self.test(each, True) for each in parts)
                return f"({text})" if nested else text
            case Not(Compare("==", left, right)) if left != TRIGGER_ID:
                return self.test(Compare("!=", left, right))
            case Not(operand):
                return f"not {self.test(operand, True)}"
            case Compare(operator, left, Value("integer", seconds)) if operator in _SIDES and left in _SUN:
                offset = f" {'-' if seconds < 0 else '+'} {show_seconds(abs(seconds))}" if seconds else ""
                return f"{'before' if operator[0] == '<' else 'after'} {_SUN[left]}{offset}"
            case Compare(operator, left, Value("integer", seconds)) if operator in _SIDES and left == TIME_OF_DAY:
                return f"{_SIDES[operator]} {show_time_of_day(seconds)}" if 0 <= seconds <= DAY else show(test)
            case Compare("==", left, right) if left in (TRIGGER_ID, WEEKDAY):
                return f"{'on' if left == WEEKDAY else 'triggered by'} {self.value(right)}"
            case Compare(operator, left, right):
                return f"{self.value(left)} {_VERBS[operator]} {self.value(right)}"
            case HomeCondition(text):
                data = json.loads(text)
                return f"{data.get('condition', 'condition')}{self._settings(data)}"
        return self.value(test)

    def value(self, value: Expr) -> str:
        if isinstance(value, Value):
            is_plain = value.kind == "text" and value.data and value.data == " ".join(value.data.split())
            return value.data if is_plain else show_value(value)
        if isinstance(value, Unknown):
            return _one_line(value.text)
        return self.variable(value) if isinstance(value, Var) else show(value)

    def step(self, step: Step) -> str:
        """A step in words. Of one that holds other steps, it gives only the heading."""
        match step:
            case ActionCall():
                return self._call(step)
            case Write(target, value):
                return f"set {self.variable(target)} to {self.value(value)}"
            case Invoke(thing, command):
                return f"{command} {self.name(thing)}"
            case Await(triggers) if triggers:
                return f"wait until {' or '.join(map(self.trigger, triggers))}{_limit(step)}"
            case Await(unknown=unknown) if unknown:
                return f"wait {_one_line(unknown)}"
            case AwaitCondition(condition):
                return f"wait until {self.test(condition)}{_limit(step)}"
            case Require(condition):
                return f"go on only if {self.test(condition)}"
            case Let(name, given):
                return f"let {name} = {self._setting(json.loads(given))}"
            case Repeat(_, count, items, until):
                rounds = self._setting(json.loads(items or count or "null"))
                if until is not None:
                    return f"repeat until {self.test(until)}"
                return f"repeat for each of {rounds}" if items else f"repeat {rounds} times"
        return show_step(step)

    def _call(self, call: ActionCall) -> str:
        names = ", ".join(map(self.name, call.entities))
        settings = self._settings(json.loads(call.target or "{}") | json.loads(call.data or "{}"))
        if call.action in self._scripts:
            return f"run ▸ {self._scripts[call.action]}{settings}"
        if call.action in _SCRIPT_VERBS:
            return f"{_SCRIPT_VERBS[call.action]} ▸ {names}{settings}"
        return f"{_one_line(call.action)} {names}".strip() + settings

    def _alternatives(self, options: tuple[Expr, ...]) -> str:
        """Tests of one variable for several values, as one sentence; empty for any others."""
        tests = [each for each in options if isinstance(each, Compare) and each.operator == "=="]
        if len(tests) < len(options) or len({each.left for each in tests}) != 1:
            return ""
        return " or ".join([self.test(tests[0]), *(self.value(each.right) for each in tests[1:])])

    def _settings(self, settings: Mapping[str, Any]) -> str:
        shown = [f"{key}: {self._setting(value)}" for key, value in settings.items() if key not in _NOT_WORTH_SHOWING]
        return f" ({', '.join(shown)})" if shown else ""

    def _setting(self, value: Any) -> str:
        if isinstance(value, dict):
            text = ", ".join(f"{key}: {self._setting(each)}" for key, each in value.items())
        elif isinstance(value, list):
            text = ", ".join(map(self._setting, value))
        else:
            text = self.name(value) if isinstance(value, str) else json.dumps(value)
        return text if len(text) <= _LONGEST_SETTING else text[: _LONGEST_SETTING - 1] + "…"


def _limit(wait: Await | AwaitCondition) -> str:
    limit = _one_line(wait.unknown) or ("" if wait.timeout is None else show_seconds(wait.timeout))
    return limit and f", at most {limit}" + ", else stop" * wait.stops


def _one_line(text: str) -> str:
    return " ".join(text[:1000].split())
