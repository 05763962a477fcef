"""Two-way conversions between the model and JSON, which go on after a fault so that all faults are listed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import NODEFAULT, Struct
from msgspec.structs import FieldInfo

from workbench.language.expression_parser import Context
from workbench.language.tokens import ExpressionError

# Nesting past the parser's limit takes more characters than this.
_SURELY_READABLE = 120


class Codec(NamedTuple):
    encode: Callable[[Any, Context], Any]
    decode: Callable[[Any, Context], Any]
    holds: str = ""  # What a value that is stored as text is, in words.


class Repeated:
    """Stands for the values of a key that an object has twice."""


class DecodingFault(Struct):
    message: str
    path: tuple[str | int, ...] = ()
    column: int = 0  # Within the value.

    def __str__(self) -> str:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path).removeprefix(".")
        return f"{path}: {self.message}" if path else self.message


class Faults(Exception):
    def __init__(self, *faults: DecodingFault) -> None:
        self.faults = faults

    def under(self, key: str | int) -> list[DecodingFault]:
        return [DecodingFault(fault.message, (key, *fault.path), fault.column) for fault in self.faults]


def expected(what: str, data: object) -> Faults:
    return Faults(DecodingFault("this key is given twice" if isinstance(data, Repeated) else f"expected {what}"))


def plain(kind: type, what: str) -> Codec:
    def decode(data: object, _: Context) -> object:
        if type(data) is not kind:
            raise expected(what, data)
        return data

    return Codec(lambda value, _: value, decode)


def one_of(words: Sequence[str]) -> Codec:
    def decode(data: object, _: Context) -> object:
        word = data.strip().lower() if isinstance(data, str) and data not in words else data
        if word not in words:
            raise expected("one of " + ", ".join(map(str, words)), data)
        return word

    return Codec(lambda value, _: value, decode)


def text(show: Callable[[Any, Context], str], parse: Callable[[str, Context], Any], what: str) -> Codec:
    """A value that is stored as text. `parse` raises ValueError."""

    def decode(data: object, context: Context) -> object:
        if not isinstance(data, str):
            raise expected(f"{what} in quotes", data)
        try:
            return parse(data, context)
        except ExpressionError as error:
            before = data[: error.position]
            raise Faults(DecodingFault(error.message, (), 1 + len(before) + sum(map(before.count, '"\\\n')))) from None
        except ValueError:
            raise expected(what, data) from None

    def encode(value: object, context: Context) -> str:
        shown = show(value, context)
        if len(shown) > _SURELY_READABLE or "/ 0" in shown:
            decode(shown, context)  # Better to refuse the save than to write a file that does not open.
        return shown

    return Codec(encode, decode, what)


def optional(inner: Codec) -> Codec:
    return Codec(
        lambda value, context: None if value is None else inner.encode(value, context),
        lambda data, context: None if data is None else inner.decode(data, context),
    )


def listed(item: Codec, collect: Callable[[Iterable[Any]], Any] = tuple) -> Codec:
    def encode(values: Iterable[Any], context: Context) -> list[Any]:
        ordered = sorted(values) if isinstance(values, frozenset) else values
        return _each(item.encode, enumerate(ordered), context)

    def decode(data: object, context: Context) -> object:
        if not isinstance(data, list):
            raise expected("a list", data)
        return collect(_each(item.decode, enumerate(data), context))

    return Codec(encode, decode)


def fixed(items: Sequence[Codec]) -> Codec:
    def decode(data: object, context: Context) -> object:
        if not isinstance(data, list) or len(data) != len(items):
            raise expected(f"a list of {len(items)}", data)
        pairs = enumerate(zip(items, data, strict=True))
        return tuple(_each(lambda pair, context: pair[0].decode(pair[1], context), pairs, context))

    return Codec(lambda values, context: [c.encode(v, context) for c, v in zip(items, values, strict=True)], decode)


def keyed(key: Codec, item: Codec) -> Codec:
    """A dictionary, in the order of its keys."""

    def encode(values: Mapping[Any, Any], context: Context) -> dict[str, Any]:
        return dict(sorted((key.encode(k, context), item.encode(value, context)) for k, value in values.items()))

    def entry(pair: tuple[str, Any], context: Context) -> tuple[Any, Any]:
        return key.decode(pair[0], context), item.decode(pair[1], context)

    def decode(data: object, context: Context) -> object:
        if not isinstance(data, dict):
            raise expected("an object", data)
        return dict(_each(entry, zip(data, data.items(), strict=True), context))

    return Codec(encode, decode)


def record(
    struct: type[Struct],
    fields: Mapping[str, tuple[FieldInfo, Codec]],
    context_of: Callable[[Mapping[str, Any]], Context] | None = None,
) -> Codec:
    """A struct as an object. `context_of` reads from the object whose variables the bare names in it are."""
    defaults = {
        name: info.default if info.default_factory is NODEFAULT else info.default_factory()
        for name, (info, _) in fields.items()
    }
    required = [name for name, default in defaults.items() if default is NODEFAULT]

    def encode(value: Struct, context: Context) -> dict[str, Any]:
        given = {name: held for name, default in defaults.items() if (held := getattr(value, name)) != default}
        context = Context.of(value) if context_of else context  # type: ignore[arg-type]
        for name, held in given.items():
            try:
                given[name] = fields[name][1].encode(held, context)
            except Faults as faults:
                raise Faults(*faults.under(name)) from None
        return given

    def decode(data: object, context: Context) -> object:
        if not isinstance(data, dict):
            raise expected("an object", data)
        context = context_of(data) if context_of else context
        values, found = {}, [DecodingFault(f'"{name}" is missing') for name in required if name not in data]
        for name, held in data.items():
            try:
                if name not in fields:
                    raise Faults(DecodingFault(f"there is no such key; the keys here are {', '.join(fields)}"))
                values[name] = fields[name][1].decode(held, context)
            except Faults as faults:
                found += faults.under(name)
        if found:
            raise Faults(*found)
        return struct(**values)

    return Codec(encode, decode)


def _each(
    convert: Callable[[Any, Context], Any], entries: Iterable[tuple[str | int, Any]], context: Context
) -> list[Any]:
    results, found = [], []
    for key, entry in entries:
        try:
            results.append(convert(entry, context))
        except Faults as faults:
            found += faults.under(key)
    if found:
        raise Faults(*found)
    return results
