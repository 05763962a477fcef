"""ECMAScript's values and operators. A value may be opaque: known by its type alone, or not at all."""

import json
import math
import operator
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from workbench.model.expressions import ORDERINGS

DatumKind: TypeAlias = Literal["undefined", "null", "boolean", "number", "string", "array", "object", "any", "error"]

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": math.fmod}
_LONGEST_TEXT = 400
_LARGEST_WHOLE = 2**53


class Datum(Struct, frozen=True):
    """An ECMAScript value.

    The kind `error` is the outcome of an evaluation that throws. An object's content is its (key, value) pairs.
    """

    kind: DatumKind
    content: Any = None
    known: bool = True

    @property
    def is_nullish(self) -> bool:
        return self.kind in ("undefined", "null")

    @property
    def is_primitive(self) -> bool:
        return self.kind not in ("array", "object", "any")

    def __str__(self) -> str:
        """The value as text. Different values are spelled differently."""
        if not self.known:
            return f"unknown {self.kind}".removesuffix(" any")
        if self.kind == "array":
            return f"[{', '.join(map(str, self.content))}]"
        if self.kind == "object":
            return "{" + ", ".join(f"{json.dumps(key)}: {value}" for key, value in self.content) + "}"
        return self.kind if self.content is None else json.dumps(self.content)


UNDEFINED = Datum("undefined")
ERROR = Datum("error")


def opaque(kind: DatumKind = "any") -> Datum:
    return Datum(kind, known=False)


def datum(content: object) -> Datum:
    """The value of a piece of JSON."""
    match content:
        case bool():
            return Datum("boolean", content)
        case int() | float() if abs(content) < _LARGEST_WHOLE:
            return Datum("number", int(content) if content == int(content) else content)
        case int() | float():
            return opaque("number")
        case str():
            return Datum("string", content) if len(content) <= _LONGEST_TEXT else opaque("string")
        case list():
            return Datum("array", tuple(map(datum, content)))
        case dict():
            return record((key, datum(value)) for key, value in content.items())
    return Datum("null")


def record(fields: Iterable[tuple[str, Datum]]) -> Datum:
    return Datum("object", tuple(dict(fields).items()))


def truth(value: Datum) -> bool | None:
    """A value as ECMAScript's true or false, or None if that is not known."""
    if value.kind in ("array", "object"):
        return True
    return bool(value.content) if value.known else None


def member(owner: Datum, key: Datum) -> Datum:
    """The value of `owner[key]`.

    An unknown key may be inherited from the prototype, so only one that is plainly absent is undefined.
    """
    name = _as_text(key)
    if owner.is_nullish:
        return ERROR
    if name == "length" and owner.kind in ("array", "string"):
        return datum(len(owner.content)) if owner.known and owner.kind == "array" else opaque("number")
    if not owner.known or name is None:
        return opaque()
    if owner.kind == "array" and name.isascii() and name.isdigit() and str(int(name)) == name:
        return owner.content[int(name)] if int(name) < len(owner.content) else UNDEFINED
    if owner.kind == "object" and not name.startswith(_INHERITED):
        fields: dict[str, Datum] = dict(owner.content)
        return fields.get(name, UNDEFINED)
    return opaque()


_INHERITED = ("__", "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIs", "toLocaleS", "toString", "valueOf")


def unary(sign: str, value: Datum) -> Datum:
    if sign == "!":
        return opaque("boolean") if truth(value) is None else datum(not truth(value))
    if sign == "typeof":
        named = {"null": "object", "array": "object"}.get(value.kind, value.kind)
        return opaque("string") if value.kind == "any" else datum(named)
    amount = _as_number(value)
    return opaque("number") if amount is None else datum(-amount if sign == "-" else amount)


def binary(sign: str, left: Datum, right: Datum) -> Datum:
    if sign in ("==", "!=", "===", "!=="):
        equal = _equal(left, right, strictly=len(sign) == 3)
        return opaque("boolean") if equal is None else datum(equal == sign.startswith("="))
    if sign == "in":
        has_key = right.kind == "object" and right.known and _as_text(left) in dict(right.content)
        return ERROR if right.is_primitive else datum(True) if has_key else opaque("boolean")
    if sign == "+" and "string" in (left.kind, right.kind):
        head, tail = _as_text(left), _as_text(right)
        return opaque("string") if head is None or tail is None else datum(head + tail)
    if sign in ORDERINGS and "undefined" in (left.kind, right.kind):
        return datum(False)
    first, second = _as_number(left), _as_number(right)
    if sign in ORDERINGS:
        return opaque("boolean") if first is None or second is None else datum(ORDERINGS[sign](first, second))
    if first is None or second is None or (sign in "/%" and second == 0):
        return opaque("any" if sign == "+" and not (left.is_primitive and right.is_primitive) else "number")
    return datum(_ARITHMETIC[sign](first, second))


def _equal(left: Datum, right: Datum, strictly: bool) -> bool | None:
    if "any" in (left.kind, right.kind):
        return None
    if left.is_nullish or right.is_nullish:
        return left.kind == right.kind or (not strictly and left.is_nullish and right.is_nullish)
    if left.kind != right.kind:
        first, second = _as_number(left), _as_number(right)
        return False if strictly else None if first is None or second is None else first == second
    if not (left.known and right.known):
        return None
    # Two objects with the same content may or may not be one object.
    return left == right if left.is_primitive or left != right else None


def _as_number(value: Datum) -> float | None:
    return float(value.content or 0) if value.known and value.kind in ("number", "boolean", "null") else None


def _as_text(value: Datum) -> str | None:
    if not (value.known and value.is_primitive) or isinstance(value.content, float):
        return None
    return value.content if value.kind == "string" else str(value)
