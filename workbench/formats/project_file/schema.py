"""How each type of the model is stored.

The keys of the file are the fields of the model, so a new field cannot be lost by a save. The stored sample in the
tests notices a change that old files would not survive.
"""

import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from fractions import Fraction
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin

import msgspec
from msgspec.structs import FieldInfo

from workbench.formats.project_file import codecs
from workbench.formats.project_file.codecs import Codec
from workbench.language import parsing, printing
from workbench.language.expression_parser import ARGUMENTS, Context
from workbench.model.events import Trigger
from workbench.model.expressions import Expr, Value, Var
from workbench.model.home import Home
from workbench.model.layout import Point
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref, RefKind
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Invoke, Step, Write
from workbench.model.tools import Tool

_QUOTED = re.compile(r"""`(?:[^`\\]|\\.)*`|'(?:[^'\\]|\\.)*'|"([^"'\\]*)"|"(?:[^"\\]|\\.)*\"""")
_REF_KINDS = get_args(RefKind)


def _language(show: Callable[[Any, Context], str], parse: Callable[[str, Context], Any], what: str) -> Codec:
    def shown(value: object, context: Context) -> str:
        # Single quotes need no backslash inside a JSON string.
        text = show(value, context)
        return (
            _QUOTED.sub(lambda match: match[0] if match[1] is None else f"'{match[1]}'", text) if '"' in text else text
        )

    return codecs.text(shown, parse, what)


def _parse_step(text: str, context: Context) -> Step:
    (step,) = parsing.parse_steps(text, context)
    return step


def _parse_trigger(text: str, context: Context) -> Trigger:
    (trigger,) = parsing.parse_triggers(text, context)
    return trigger


def _parse_cause(text: str, context: Context) -> Step:
    if not isinstance(step := _parse_step(text, context), Write | Invoke):
        raise ValueError(text)
    return step


def _decode_number(data: object, context: Context) -> Fraction:
    value = _CONSTANT.decode(str(data) if type(data) is int else data, context)
    if not value.is_number:
        raise codecs.expected("a number", data)
    return Fraction(value.data)


def _show_ref(ref: Ref, _: Context) -> str:
    parts = (ref.kind, ref.owner, ref.id) if ref.owner else (ref.kind, ref.id)
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def _parse_ref(text: str, _: Context) -> Ref:
    kind, *names = (part.replace("%2F", "/").replace("%25", "%") for part in text.split("/"))
    if kind not in _REF_KINDS or len(names) not in (1, 2):
        raise ValueError(text)
    return Ref(cast(RefKind, kind), *reversed(names))


def _parse_point(text: str, _: Context) -> Point:
    x, y = map(float, text.split(","))
    if not math.isfinite(x + y):
        raise ValueError(text)
    return x, y


def _show_point(point: Point, _: Context) -> str:
    return ", ".join(repr(float(axis) if math.isfinite(axis) else 0.0).removesuffix(".0") for axis in point)


def _rule_context(rule: Mapping[str, Any]) -> Context:
    thing, agent = rule.get("thing"), rule.get("agent")
    tenant = agent.get("tenant") if isinstance(agent, dict) else None
    return Context(thing if isinstance(thing, str) else "", tenant if isinstance(tenant, str) else None)


_CONTEXTS: dict[type, Callable[[Mapping[str, Any]], Context]] = {Rule: _rule_context, Tool: lambda _: ARGUMENTS}
_CONSTANT = _language(
    lambda value, _: printing.show_value(value), lambda text, _: parsing.parse_constant(text), "a constant"
)
LEAVES: dict[object, Codec] = {
    str: codecs.plain(str, "text in quotes"),
    int: codecs.plain(int, "a whole number"),
    bool: codecs.plain(bool, "true or false"),
    date: codecs.text(lambda day, _: day.isoformat(), lambda text, _: date.fromisoformat(text), "a date (YYYY-MM-DD)"),
    Fraction: Codec(
        lambda amount, _: (
            int(amount) if amount.denominator == 1 and abs(amount) < 2**53 else printing.show_number(amount)
        ),
        _decode_number,
    ),
    Value: _CONSTANT,
    Var: _language(printing.show_variable, parsing.parse_variable, "a variable"),
    Expr: _language(printing.show, parsing.parse_condition, "a condition"),
    Expr | None: codecs.optional(_language(printing.show, parsing.parse_value, "a value")),
    Step: _language(printing.show_step, _parse_step, "one step"),
    Trigger: _language(printing.show_trigger, _parse_trigger, "one trigger"),
    Write | Invoke: _language(printing.show_step, _parse_cause, "a write or a command"),
    Ref: codecs.text(_show_ref, _parse_ref, 'an element such as "rule/ID" or "state/MACHINE/ID"'),
    Point: codecs.text(_show_point, _parse_point, 'a point such as "10, 20"'),
}


# Only expansion and searches set these. In a file they could exempt a rule or a property from its checks.
_DERIVED = {
    Project: ("channels", "circumstances", "counts_every_run", "doubts_unknowns", "beside_automations"),
    Rule: ("origin", "passive", "countdown"),
    Variable: ("may_be_negative",),
    Home: ("is_expanded", "assumptions"),
    Machine: ("interpreter", "instance_of", "priority"),
    State: ("running",),
    Transition: ("guard_error",),
    Property: ("obstacle", "undefined", "wording"),
}


def stored_fields(kind: Any) -> list[FieldInfo]:
    return [each for each in msgspec.structs.fields(kind) if each.name not in _DERIVED.get(kind, ())]


@cache
def codec_for(annotation: Any) -> Codec:
    if annotation in LEAVES:
        return LEAVES[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return codecs.one_of(arguments)
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return codecs.optional(codec_for(arguments[0]))
    if origin is frozenset or (origin is tuple and arguments[-1] is ...):
        return codecs.listed(codec_for(arguments[0]), origin)
    if origin is tuple:
        return codecs.fixed([codec_for(argument) for argument in arguments])
    if origin is dict:
        return codecs.keyed(*map(codec_for, arguments))
    fields = {info.name: (info, codec_for(info.type)) for info in stored_fields(annotation)}
    return codecs.record(annotation, fields, _CONTEXTS.get(annotation))


PROJECT = codec_for(Project)
