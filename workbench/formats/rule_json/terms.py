"""Reads the arrays of rule JSON: values, triggers and steps."""

import json
import math
from functools import lru_cache
from typing import Any

from workbench.language.expression_parser import UNSUPPORTED_TESTS
from workbench.model.expressions import (
    MAX_NESTING,
    PREDICATE_ARGUMENTS,
    TRUE,
    And,
    Compare,
    Comparison,
    Expr,
    Not,
    Or,
    Predicate,
    Scope,
    Value,
    Var,
    constant,
)
from workbench.model.steps import Approval, Grant, Invoke, Step, ToolCall, Write

COMPARISONS: dict[str, Comparison] = {"eq": "==", "gt": ">", "lt": "<", "gte": ">=", "lte": "<="}

_TESTS = {f"{kind}_{name}": (kind, operator) for kind in ("prop", "env") for name, operator in COMPARISONS.items()}
_TAGGED = {"int": int, "str": str, "string": str, "bool": bool, "float": float}

# A large file repeats a few constants, which can share their memory.
_constant = lru_cache(maxsize=4096, typed=True)(constant)


class TermError(Exception):
    """A malformed term. Its arguments say what is wrong, one for each fault in the term."""


def shown(term: object) -> str:
    text = json.dumps(term, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."


def name(term: object, what: str) -> str:
    if not isinstance(term, str) or not term.strip():
        raise TermError(f"{what} must be text that is not empty, not {shown(term)}")
    return term


def jurisdiction(term: object) -> str:
    return name(term, "a jurisdiction").strip().lower()


def value(term: Any) -> Value:
    if type(term) is str or type(term) is int:
        return _constant(term)
    if isinstance(term, dict) or (isinstance(term, float) and not math.isfinite(term)):
        raise TermError(f"{shown(term)} is not a value: use text, a finite number, true, false or null")
    if not isinstance(term, list):
        return _constant(term)
    tag = _tag(term, "a value")
    if tag == "interval":
        low, high = (amount(each).data for each in _parts(term, "low", "high"))
        if low > high:
            raise TermError("an interval's low end must not be above its high end")
        return Value("interval", (low, high))
    if tag == "jurisdiction":
        return Value("jurisdiction", jurisdiction(*_parts(term, "code")))
    if len(term) != 2 or type(term[1]) is not _TAGGED.get(tag):
        raise TermError(f"{shown(term)} is not a value")
    return value(term[1])


def amount(term: object) -> Value:
    result = value(term)
    if not result.is_number:
        raise TermError(f"expected a number, not {shown(term)}")
    return result


def trigger(term: Any, scope: Scope, owner: str, depth: int = 0) -> Expr:
    """Reads a trigger as a condition. A property test reads the rule's own Thing or tenant."""
    tag = _tag(term, "a trigger")
    if tag in _TESTS:
        kind, operator = _TESTS[tag]
        key, compared = _parts(term, "name", "value")
        var = Var(scope, owner, name(key, "a property")) if kind == "prop" else Var("env", "", name(key, "a key"))
        return Compare(operator, var, value(compared) if operator == "==" else amount(compared))
    if tag == "always":
        _parts(term)
        return TRUE
    if tag in ("and", "or", "not"):
        return _connective(tag, term, scope, owner, depth)
    if tag in PREDICATE_ARGUMENTS:
        if scope != "tenant":
            raise TermError(f"{tag} is for agent rules, which have an agent_id")
        return Predicate(tag, owner, _predicate_arguments(tag, term))
    if tag.rpartition("_")[2] in UNSUPPORTED_TESTS:
        raise TermError(f"'{tag}' is not supported: text can only be tested for equality")
    raise TermError(f"there is no trigger {shown(term[0])}")


def step(term: Any) -> Step:
    tag = _tag(term, "an action")
    if tag == "set_prop":
        thing, key, written = _parts(term, "thing", "property", "value")
        return Write(Var("thing", name(thing, "a Thing"), name(key, "a property")), value(written))
    if tag == "set_env":
        key, written = _parts(term, "key", "value")
        return Write(Var("env", "", name(key, "a key")), value(written))
    if tag == "invoke":
        thing, command = _parts(term, "thing", "command")
        return Invoke(name(thing, "a Thing"), name(command, "a command"))
    if tag == "require_approval":
        return Approval(name(_parts(term, "class")[0], "an approval class"))
    if tag == "invoke_tool":
        tool, arguments, capability, place = _parts(term, "tool", "arguments", "capability", "jurisdiction")
        if not isinstance(arguments, dict):
            raise TermError(f"a tool's arguments must be an object, not {shown(arguments)}")
        listed = tuple((key, value(each)) for key, each in arguments.items())
        return ToolCall(name(tool, "a tool"), listed, name(capability, "a capability"), jurisdiction(place))
    raise TermError(f"there is no action {shown(term[0])}")


def grant(term: Any) -> Step:
    if isinstance(term, str):
        return Grant(name(term, "a capability"))
    if _tag(term, "a grant") != "cap":
        raise TermError(f'a grant is a name or ["cap", name, shape], not {shown(term)}')
    capability, shape = _parts(term, "name", "shape")
    return Grant(name(capability, "a capability"), name(shape, "a shape"))


def binding(term: Any) -> tuple[Var, Value]:
    tag = _tag(term, "a binding")
    if tag not in ("thing_state", "env_state"):
        raise TermError(f'a binding starts with "thing_state" or "env_state", not {shown(term[0])}')
    *_, key, held = _parts(term, *(("thing", "property") if tag == "thing_state" else ("key",)), "value")
    if tag == "env_state":
        return Var("env", "", name(key, "a key")), value(held)
    return Var("thing", name(term[1], "a Thing"), name(key, "a property")), value(held)


def _connective(tag: str, term: list[Any], scope: Scope, owner: str, depth: int) -> Expr:
    if depth >= MAX_NESTING // 2:  # Its text form adds brackets, and must stay within the language's limit.
        raise TermError(f"triggers are nested more than {MAX_NESTING // 2} levels deep")
    if tag == "not":
        return Not(trigger(_parts(term, "trigger")[0], scope, owner, depth + 1))
    if len(term) < 3:
        raise TermError(f'expected ["{tag}", trigger, trigger]')
    operands: list[Expr] = []
    faults: list[str] = []
    for operand in term[1:]:
        try:
            operands.append(trigger(operand, scope, owner, depth + 1))
        except TermError as error:
            faults += error.args
    if faults:
        raise TermError(*faults)
    return (And if tag == "and" else Or)(tuple(operands))


def _predicate_arguments(tag: str, term: list[Any]) -> tuple[Value, ...]:
    if tag == "budget_within":
        budget, limits = _parts(term, "name", "interval")
        interval = value(limits)
        if interval.kind != "interval":
            raise TermError(f'a budget needs ["interval", low, high], not {shown(limits)}')
        return (constant(name(budget, "a budget")), *map(constant, interval.data))
    (argument,) = _parts(term, "value")
    if tag.startswith("jurisdiction"):
        code = value(argument).data
        return (constant(jurisdiction(code if isinstance(code, str) else argument)),)
    return (constant(name(argument, "a capability")) if tag.startswith("capability") else amount(argument),)


def _tag(term: Any, what: str) -> str:
    if not isinstance(term, list) or not term or not isinstance(term[0], str):
        raise TermError(f"{what} is an array that starts with its kind, not {shown(term)}")
    return term[0].strip().lower()


def _parts(term: list[Any], *expected: str) -> list[Any]:
    if len(term) != len(expected) + 1:
        raise TermError(f"expected [{', '.join((shown(term[0]), *expected))}], not {shown(term)}")
    return term[1:]
