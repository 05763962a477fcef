"""Translates the ECMAScript that means the same as our expressions: booleans, whole numbers, text and In()."""

import json
from collections.abc import Container, Mapping
from fractions import Fraction
from typing import cast

from workbench.language.ecmascript import ForeignError, Syntax, parse_expression
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Arithmetic,
    Compare,
    Comparison,
    Expr,
    InState,
    Not,
    Operator,
    Or,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
)

LARGEST_EXACT = 2**53

_COMPARISONS = ("==", "!=", "===", "!==", "<", "<=", ">", ">=")


class Translator:
    """Translates ECMAScript into our expressions.

    `meanings` has, for each name that is modelled, what it stands for and its kind of value.
    """

    def __init__(self, machine: str, states: Container[str], meanings: Mapping[str, tuple[Expr, str]]) -> None:
        self._machine, self._states, self._meanings = machine, states, meanings

    def condition(self, text: str) -> Expr:
        try:
            return self._operand(parse_expression(text), "boolean")
        except ForeignError:
            return Unknown(text)

    def translate(self, text: str, kind: str = "") -> tuple[Expr, str]:
        expression, found = self._node(parse_expression(text))
        if kind and found != kind:
            raise ForeignError
        return expression, found

    def _operand(self, tree: Syntax, kind: str) -> Expr:
        expression, found = self._node(tree)
        if found != kind:  # ECMAScript would convert it, by rules of its own.
            raise ForeignError
        return _as_condition(expression) if kind == "boolean" else expression

    def _node(self, tree: Syntax) -> tuple[Expr, str]:
        match tree:
            case Syntax("name", "true" | "false" as word):
                return TRUE if word == "true" else FALSE, "boolean"
            case Syntax("name", name) if name in self._meanings:
                return self._meanings[name]
            case Syntax("string", text):
                return constant(text), "text"
            case Syntax("number", digits) if digits.isdigit():
                return constant(int(digits)), "integer"
            case Syntax("call", _, (Syntax("name", "In"), argument)):
                state = self._operand(argument, "text")
                if isinstance(state, Value) and state.data in self._states:
                    return InState(self._machine, state.data), "boolean"
            case Syntax("unary", "!", (inner,)):
                return negation(self._operand(inner, "boolean")), "boolean"
            case Syntax("unary", "-", (inner,)):
                value = self._operand(inner, "integer")
                negated = constant(-value.data) if isinstance(value, Value) else Arithmetic("-", constant(0), value)
                return negated, "integer"
            case Syntax("binary", "&&" | "||" as sign, sides):
                parts = [self._operand(side, "boolean") for side in sides]
                return all_of(parts) if sign == "&&" else any_of(parts), "boolean"
            case Syntax("binary", "+" | "-" | "*" as sign, sides):
                return Arithmetic(cast(Operator, sign), *(self._operand(each, "integer") for each in sides)), "integer"
            case Syntax("binary", sign, (left, right)) if sign in _COMPARISONS:
                (first, kind), (second, other) = self._node(left), self._node(right)
                is_comparable = kind == other and (kind == "integer" or sign[0] in "=!")
                if is_comparable and is_value(first) and is_value(second):
                    return Compare(cast(Comparison, sign[:2]), first, second), "boolean"
        raise ForeignError


def is_value(expression: Expr) -> bool:
    return isinstance(expression, Value | Var | Arithmetic)


def _as_condition(expression: Expr) -> Expr:
    return Compare("==", expression, TRUE) if isinstance(expression, Var) else expression


def name_of(var: Var) -> str:
    """A variable's name in ECMAScript. `door.open` becomes `door_open`."""
    return "_".join(filter(None, ("env" if var.scope == "env" else var.owner, var.name)))


def to_ecmascript(expression: Expr, machine: str, *, nested: bool = False) -> str:
    def inner(operand: Expr) -> str:
        return to_ecmascript(operand, machine, nested=True)

    match expression:
        case Value("boolean" | "text", data):
            text = json.dumps(data, ensure_ascii=not str(data).isprintable())
            return f"'{data}'" if text == f'"{data}"' and "'" not in text else text
        case Value("integer", data) if abs(data) < LARGEST_EXACT:
            return f"({data})" if nested and data < 0 else str(data)
        case Value("real", data) if Fraction(repr(float(data))) == data and abs(data) < LARGEST_EXACT:
            return f"({float(data)})" if nested and data < 0 else repr(float(data))
        case Var():
            return name_of(expression)
        case InState(owner, state) if owner == machine:
            return f"In({inner(constant(state))})"
        case Not(operand):
            return f"!{inner(operand)}"
        case Compare("==", Var() as var, right) if right == TRUE:
            return inner(var)
        case Unknown(text):
            pass
        case Compare(sign, left, right) | Arithmetic(sign, left, right) if sign not in ("/", "//", "%"):
            text = f"{inner(left)} {sign} {inner(right)}"
        case And(operands) | Or(operands):
            text = (" && " if isinstance(expression, And) else " || ").join(map(inner, operands))
        case _:
            raise ForeignError
    return f"({text})" if nested else text
