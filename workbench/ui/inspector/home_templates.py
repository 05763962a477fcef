"""The cards of a rule's form that are about the clock, the sun and Home Assistant's actions."""

import json
import re
from collections.abc import Iterable
from typing import Any

from workbench.ir.lower.home.literals import is_template
from workbench.language import parsing, printing
from workbench.language.tokens import ExpressionError
from workbench.model.events import DAY, SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, At
from workbench.model.expressions import Compare, Value, Var, constant
from workbench.model.steps import ActionCall, Require
from workbench.ui.inspector import slots
from workbench.ui.inspector.slots import Scope, SentenceTemplate, Slot, SlotSyntax, fields, optional
from workbench.ui.inventory import inventory_of

_OTHER_ACTIONS = ("scene.turn_on", "script.turn_on", "script.turn_off", "button.press", "notify.send_message")
_SIDES = {">=": "after", "<": "before"}
_SUN = {SINCE_SUNSET: "sunset", SINCE_SUNRISE: "sunrise"}
_ID = re.compile(r"[a-z_][a-z0-9_]*\.[a-z0-9_]+")


def _read_time(text: str, _: Scope) -> int:
    try:
        (moment,) = parsing.parse_triggers(f"at {text}")
    except ExpressionError as error:
        raise ExpressionError(error.message, error.position - len("at ")) from None
    assert isinstance(moment, At)
    return moment.seconds


def _read_offset(text: str, scope: Scope) -> int:
    seconds = slots.SECONDS.read(text.strip().lstrip("+-"), scope)
    if seconds.denominator != 1 or seconds >= DAY:
        raise ValueError("Expected whole seconds, and less than a day.")
    return -int(seconds) if text.strip().startswith("-") else int(seconds)


def _split_calendar_test(test: object, *variables: Var) -> tuple[str, Var, int] | None:
    match test:
        case Compare(">=" | "<" as side, Var() as var, Value("integer", seconds)) if var in variables:
            return (side, var, seconds) if -DAY * (var != TIME_OF_DAY) <= seconds < DAY else None
    return None


def _read_id(text: str, example: str) -> str:
    if is_template(text):
        return text
    if not _ID.fullmatch(name := text.strip().lower()):
        raise ValueError(f"Expected a name such as {example}.")
    return name


def _read_entities(text: str, scope: Scope) -> tuple[str, ...]:
    return tuple(_read_id(each, "light.hall") for each in slots.NAMES.read(text, scope))


def _entities(scope: Scope) -> Iterable[str]:
    known = (*inventory_of(scope.project).things, *scope.project.home.entities)
    return sorted(filter(_ID.fullmatch, set(known)))


def _actions(scope: Scope) -> Iterable[str]:
    from workbench.ir.lower.home.actions import known_actions

    usual = sorted((*known_actions(), *_OTHER_ACTIONS))
    used = filter(_ID.fullmatch, inventory_of(scope.project).names("action"))
    return dict.fromkeys((*sorted(used), *(script.id for script in scope.project.home.scripts), *usual))


def _split_call(step: object) -> tuple[Any, ...] | None:
    return (step.action, step.entities, step.data) if isinstance(step, ActionCall) else None


def read_json_object(text: str, _: Scope) -> str:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise ExpressionError(f"this is not JSON: {error.msg.lower()}", error.pos) from None
    except RecursionError:
        data = None
    if not isinstance(data, dict):
        raise ValueError("Expected a JSON object.")
    return text.strip()


TIME = SlotSyntax(_read_time, lambda seconds, _: printing.show_time_of_day(seconds))
_OFFSET = Slot(
    "plus",
    "Offset",
    optional(SlotSyntax(_read_offset, lambda seconds, _: "-" * (seconds < 0) + printing.show_seconds(abs(seconds))), 0),
    "optional, such as -30min",
    optional=True,
)
SUN_TRIGGER = SentenceTemplate(
    "Sunrise or sunset",
    (Slot("At", "Sunrise or sunset", {name: name for name in _SUN.values()}), _OFFSET),
    lambda origin, seconds: At(seconds, origin),
    lambda e: (e.origin, e.seconds) if isinstance(e, At) and e.origin != "midnight" else None,
)
TIME_TEST = SentenceTemplate(
    "The time of day",
    (Slot("It is", "Before or after", _SIDES), Slot("time", "Time of day", TIME, "22:00")),
    lambda side, seconds: Compare(side, TIME_OF_DAY, constant(seconds)),
    lambda e: (parts := _split_calendar_test(e, TIME_OF_DAY)) and parts[::2],
)
SUN_TEST = SentenceTemplate(
    "The sun",
    (Slot("It is", "Before or after", _SIDES), Slot("today's", "Sunrise or sunset", _SUN), _OFFSET),
    lambda side, var, seconds: Compare(side, var, constant(seconds)),
    lambda e: _split_calendar_test(e, *_SUN),
)
CALL = SentenceTemplate(
    "Call an action",
    (
        Slot(
            "Do",
            "Action",
            SlotSyntax(lambda text, _: _read_id(text, "light.turn_on"), slots.PROSE.write, _actions),
            "light.turn_on",
        ),
        Slot("on", "Entities", SlotSyntax(_read_entities, slots.NAMES.write, _entities), "light.hall", optional=True),
        Slot(
            "with",
            "Data",
            optional(SlotSyntax(read_json_object, slots.PROSE.write), ""),
            '{"brightness": 80}',
            optional=True,
        ),
    ),
    lambda action, entities, data: ActionCall(action, entities, data=data),
    _split_call,
)
REQUIRE = SentenceTemplate(
    "Go on only if",
    (Slot("Only if", "Condition to go on", slots.CONDITION, "condition"),),
    Require,
    fields(Require, "condition"),
)
