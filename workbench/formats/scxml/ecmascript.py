"""The part of ECMAScript that means the same as our expressions: booleans, whole numbers, text and In()."""

import ast
import json
import re
from collections.abc import Container, Mapping

from workbench.model.expressions import (
    FALSE,
    MAX_NESTING,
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
    shared,
)

IDENTIFIER = re.compile(r"(?:[^\W\d]|\$)[\w$]*")
LARGEST_EXACT = 2**53

_TOKEN = re.compile(
    rf"""{IDENTIFIER.pattern}|[0-9][\w.]*|'[^'\\\n]*'|"(?:[^"\\\n]|\\.)*"|[=!]==?|[<>]=|&&|\|\||\+\+|--|\*\*|\S"""
)
# Python's own parser builds the tree, and nothing is run. Its `~` binds as tightly as ECMAScript's `!`.
_IN_PYTHON = {"&&": "and", "||": "or", "!": "~", "===": "==", "!==": "!="}
_SAME_IN_PYTHON = ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "(", ")")
_COMPARISONS: dict[type, Comparison] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_OPERATORS: dict[type, Operator] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_MAX_LENGTH = 4000
_MAX_TOKENS = 400


class ForeignError(Exception):
    """The text is outside the part that is translated, or the expression has no counterpart."""


class Translator:
    """`meanings` has, for each name that is modelled, what it stands for and its kind of value."""

    def __init__(self, machine: str, states: Container[str], meanings: Mapping[str, tuple[Expr, str]]) -> None:
        self._machine, self._states, self._meanings = machine, states, meanings
        self._words: list[str] = []

    def condition(self, text: str) -> Expr:
        try:
            return self.translate(text, "boolean", as_condition=True)[0]
        except ForeignError:
            return Unknown(text)

    def translate(self, text: str, kind: str = "", *, as_condition: bool = False) -> tuple[Expr, str]:
        self._words = _TOKEN.findall(text) if len(text) <= _MAX_LENGTH else []
        if not 0 < len(self._words) <= _MAX_TOKENS:
            raise ForeignError
        spelled = (
            word if word in _SAME_IN_PYTHON else _IN_PYTHON.get(word, f"_{index}")
            for index, word in enumerate(self._words)
        )
        try:
            tree = ast.parse(" ".join(spelled), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise ForeignError from None
        expression, found = self._node(tree, 0)
        if kind and found != kind:
            raise ForeignError
        return _as_condition(expression) if as_condition else expression, found

    def _node(self, node: ast.expr, depth: int) -> tuple[Expr, str]:
        def operand(inner: ast.expr, kind: str) -> Expr:
            expression, found = self._node(inner, depth + 1)
            if found != kind:  # ECMAScript would convert it, by rules of its own.
                raise ForeignError
            return _as_condition(expression) if kind == "boolean" else expression

        if depth > MAX_NESTING // 4:
            raise ForeignError
        match node:
            case ast.Name(name):
                return self._word(self._words[int(name[1:])])
            case ast.Call(ast.Name(name), [argument], []) if self._words[int(name[1:])] == "In":
                state = operand(argument, "text")
                if isinstance(state, Value) and state.data in self._states:
                    return InState(self._machine, state.data), "boolean"
            case ast.BoolOp(sign, values):
                parts = [operand(value, "boolean") for value in values]
                return all_of(parts) if isinstance(sign, ast.And) else any_of(parts), "boolean"
            case ast.UnaryOp(ast.Invert(), inner):
                return negation(operand(inner, "boolean")), "boolean"
            case ast.UnaryOp(ast.USub(), inner):
                value = operand(inner, "integer")
                return constant(-value.data) if isinstance(value, Value) else Arithmetic(
                    "-", constant(0), value
                ), "integer"
            case ast.BinOp(left, sign, right):
                return Arithmetic(
                    _OPERATORS[type(sign)], operand(left, "integer"), operand(right, "integer")
                ), "integer"
            case ast.Compare(left, [sign], [right]):
                (first, kind), (second, other) = self._node(left, depth + 1), self._node(right, depth + 1)
                comparison = _COMPARISONS[type(sign)]
                if (
                    kind == other
                    and is_value(first)
                    and is_value(second)
                    and (kind == "integer" or comparison in ("==", "!="))
                ):
                    return Compare(comparison, first, second), "boolean"
        raise ForeignError

    def _word(self, word: str) -> tuple[Expr, str]:
        if word in ("true", "false"):
            return TRUE if word == "true" else FALSE, "boolean"
        if len(word) > 1 and word[0] in "'\"":
            try:
                return constant(json.loads(word) if "\\" in word else word[1:-1]), "text"
            except ValueError:
                raise ForeignError from None
        if re.fullmatch("0|[1-9][0-9]{0,14}", word):
            return constant(int(word)), "integer"
        if word not in self._meanings:
            raise ForeignError
        return self._meanings[word]


def is_value(expression: Expr) -> bool:
    return isinstance(expression, Value | Var | Arithmetic)


def _as_condition(expression: Expr) -> Expr:
    return Compare("==", expression, TRUE) if isinstance(expression, Var) else expression


def to_ecmascript(expression: Expr, machine: str, *, nested: bool = False) -> str:
    def inner(operand: Expr) -> str:
        return to_ecmascript(operand, machine, nested=True)

    match expression:
        case Value("boolean" | "text", data):
            text = json.dumps(data, ensure_ascii=not str(data).isprintable())
            return f"'{data}'" if text == f'"{data}"' and "'" not in text else text
        case Value("integer", data) if abs(data) < LARGEST_EXACT:
            return f"({data})" if nested and data < 0 else str(data)
        case Var(name=name) if expression == shared(name):
            return name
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
