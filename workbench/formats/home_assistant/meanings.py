"""What a template, or a part of one, stands for, and how such meanings compare and combine."""

import operator
from typing import Any, TypeAlias

from msgspec import Struct

from workbench.formats.home_assistant.documents import Tagged
from workbench.formats.home_assistant.scalars import ENTITY_ID, is_template, value_of
from workbench.model.expressions import (
    FALSE,
    MIRRORED,
    TRUE,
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
    negation,
    number,
)

MAX_LENGTH = 20_000
MAX_CASES = 32

_OPERATORS: dict[str, Comparison] = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}
_OPPOSITE: dict[Comparison, Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class NotUnderstood(Exception):
    pass


class Numeric(Struct, frozen=True):
    """A variable after `| float` or `| int`."""

    var: Var
    default: Value | None
    scale: int = 0  # If not zero, the value is divided by it and rounded down.


class Path(Struct, frozen=True):
    """The start of a name such as `trigger.to_state.state`."""

    parts: tuple[str, ...]


class Waited(Struct, frozen=True):
    """The variable `wait`, after a wait."""

    completed: Expr


class Cases(Struct, frozen=True):
    """The first meaning whose condition holds. The last condition is TRUE."""

    cases: tuple[tuple[Expr, Any], ...]


Meaning: TypeAlias = Expr | Numeric | Path | Waited | Cases | list[Any] | dict[Any, Any]


def cases_of(arms: list[tuple[Expr, Meaning]]) -> Meaning:
    """Flat, without arms that cannot be taken, and no Cases at all if one is left."""
    flat: list[tuple[Expr, Meaning]] = []
    for test, meaning in arms:
        inner = meaning.cases if isinstance(meaning, Cases) else ((TRUE, meaning),)
        flat += [(both, each) for more, each in inner if (both := all_of((test, more))) != FALSE]
        if test == TRUE:
            break
    if len(flat) > MAX_CASES:
        raise NotUnderstood
    return flat[0][1] if len(flat) == 1 else Cases(tuple(flat))


def compare(name: str, left: Meaning, right: Meaning) -> Expr:
    """Jinja's comparison. Unlike ours, its `!=` holds of a missing value."""
    if name in ("ne", "notin"):
        return negation(compare("eq" if name == "ne" else "in", left, right))
    if name == "in":
        if not isinstance(right, list):
            raise NotUnderstood
        return any_of(compare("eq", left, _literal(item)) for item in right)
    if isinstance(left, Cases):
        return _choice([(test, compare(name, meaning, right)) for test, meaning in left.cases])
    relation = _OPERATORS[name]
    if isinstance(left, Value) and isinstance(right, Value):
        holds = left == right if relation == "==" else _ORDERS[relation](amount_in(left), amount_in(right))
        return TRUE if holds else FALSE
    if isinstance(left, Value):
        left, right, relation = right, left, MIRRORED[relation]
    if isinstance(left, Numeric) and isinstance(right, Value):
        return _numeric_test(relation, left, right)
    sides = [
        side.var if isinstance(side, Numeric) and side.default is None and not side.scale else side
        for side in (left, right)
    ]
    if not isinstance(sides[0], Var) or not isinstance(sides[1], Var | Value):
        raise NotUnderstood
    return Compare(relation, sides[0], sides[1])


def _numeric_test(relation: Comparison, left: Numeric, right: Value) -> Expr:
    bound = amount_in(right)
    if relation == "==":
        return all_of((_numeric_test(">=", left, right), _numeric_test("<=", left, right)))
    by_default = left.default is not None and _ORDERS[relation](left.default.data, bound)
    if left.scale:
        if bound.denominator != 1 or bound < 0 or (bound == 0 and relation in ("<", ">=")):
            raise NotUnderstood  # Rounding goes towards zero.
        if relation in (">", "<="):
            relation, bound = ">=" if relation == ">" else "<", bound + 1
        right = number(bound * left.scale)
    return Not(Compare(_OPPOSITE[relation], left.var, right)) if by_default else Compare(relation, left.var, right)


def truth(meaning: Meaning, rendered: bool) -> Expr:
    """Inside a template any value has a truth. What a template renders holds only if it reads "true"."""
    if isinstance(meaning, Cases):
        return _choice([(test, truth(each, rendered)) for test, each in meaning.cases])
    if isinstance(meaning, Compare | And | Or | Not | Unknown):
        return meaning
    if isinstance(meaning, Value) and (not rendered or str(meaning.data).lower() in ("true", "false", "")):
        return TRUE if (str(meaning.data).lower() == "true" if rendered else meaning.data) else FALSE
    if isinstance(meaning, list | dict) and not rendered:
        return TRUE if meaning else FALSE
    raise NotUnderstood


def _choice(arms: list[tuple[Expr, Expr]]) -> Expr:
    if len(arms) > MAX_CASES // 4:
        raise NotUnderstood
    result: Expr = FALSE
    for test, outcome in reversed(arms):
        otherwise = result if outcome == TRUE else all_of((negation(test), result))
        result = any_of((all_of((test, outcome)), otherwise))
    return result


def joined(parts: list[Meaning], strip: bool = False) -> Meaning:
    for index, part in enumerate(parts):
        if isinstance(part, Cases) and not any(isinstance(other, Cases) for other in parts[index + 1 :]):
            before, after = parts[:index], parts[index + 1 :]
            return cases_of([(test, joined([*before, each, *after], strip)) for test, each in part.cases])
    text = "".join(str(scalar_in(part)) for part in parts)
    if len(text) > MAX_LENGTH:
        raise NotUnderstood
    return value_of(text.strip() if strip else text)


def scalar_in(meaning: Meaning) -> Any:
    if not isinstance(meaning, Value):
        raise NotUnderstood
    return float(meaning.data) if meaning.kind == "real" else meaning.data


def _literal(data: Any) -> Value:
    if isinstance(data, Tagged) or is_template(data):
        raise NotUnderstood
    return value_of(data)


def amount_in(meaning: Meaning) -> Any:
    if not isinstance(meaning, Value) or not meaning.is_number:
        raise NotUnderstood
    return meaning.data


def entity_in(meaning: Meaning) -> str:
    if not ENTITY_ID.fullmatch(name := str(scalar_in(meaning)).lower()):
        raise NotUnderstood
    return name
