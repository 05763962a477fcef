"""Works out types, and builds the values and variables that have them."""

from collections.abc import Callable

from msgspec.structs import replace

from workbench.ir.lower.templates.entities import (
    BOOLEAN,
    PLAIN_INTEGER,
    WORD,
    Array,
    ArrayType,
    DataType,
    Entity,
    NamedType,
    Namespace,
    Record,
    RecordType,
    ScalarType,
    parts_of,
    size_of,
)
from workbench.ir.lower.templates.scalars import Integer, known
from workbench.language.templates.syntax import CodeError, Declarator, Name, Term, TypeName

MOST_VALUES = 100_000

_BUILT_IN = {
    "int": PLAIN_INTEGER,
    "bool": BOOLEAN,
    "clock": ScalarType("clock"),
    "chan": ScalarType("channel"),
    "double": ScalarType("statistical"),
    "string": ScalarType("statistical"),
    "void": ScalarType("void"),
}


class Types:
    """Evaluates types. `constant` evaluates a size or a bound."""

    def __init__(self, constant: Callable[[Term, Namespace], int]) -> None:
        self._constant = constant

    def declared(self, declarator: Declarator, scope: Namespace) -> NamedType:
        named = self.named(declarator.type, scope)
        data_type = named.type
        for size in reversed(declarator.sizes):
            if isinstance(size, Name) and isinstance(scope.get(size.text), NamedType):
                size = TypeName(size)
            indices = self.values(size, scope) if isinstance(size, TypeName) else range(self._constant(size, scope))
            if not indices:
                raise CodeError(f"the array {declarator.name.text} needs at least one element", declarator.name.line)
            data_type = ArrayType(data_type, indices)
        if size_of(data_type) > MOST_VALUES:
            raise CodeError(f"{declarator.name.text} has more than {MOST_VALUES:,} elements", declarator.name.line)
        return NamedType(data_type, named.constant)

    def named(self, name: TypeName, scope: Namespace) -> NamedType:
        base, qualifiers = self._base(name, scope), name.qualifiers
        data_type = base.type
        if isinstance(data_type, ScalarType):
            if data_type.kind == "channel":
                urgent, broadcast = "urgent" in qualifiers, "broadcast" in qualifiers
                data_type = replace(
                    data_type, urgent=urgent or data_type.urgent, broadcast=broadcast or data_type.broadcast
                )
            elif "hybrid" in qualifiers:
                data_type = ScalarType("statistical")
            elif "const" in qualifiers and name.base.text == "int" and not name.bounds:
                data_type = WORD
        return NamedType(data_type, base.constant or "const" in qualifiers)

    def values(self, name: TypeName, scope: Namespace) -> range:
        """All the values of a bounded type."""
        data_type = self.named(name, scope).type
        if not isinstance(data_type, ScalarType) or data_type.kind not in ("integer", "boolean"):
            raise CodeError(f"{name.base.text} is not a range of whole numbers", name.base.line)
        if data_type == PLAIN_INTEGER or data_type.high - data_type.low >= MOST_VALUES:
            raise CodeError(f"{name.base.text} has too many values; give it a range, as in int[0, 9]", name.base.line)
        return range(data_type.low, data_type.high + 1)

    def _base(self, name: TypeName, scope: Namespace) -> NamedType:
        text, line = name.base.text, name.base.line
        if name.fields:
            return NamedType(
                RecordType(tuple((each.name.text, self.declared(each, scope).type) for each in name.fields))
            )
        if name.bounds:
            bounds = [self._constant(each, scope) for each in name.bounds]
            if len(bounds) != (2 if text == "int" else 1):
                raise CodeError("a range is written int[low, high] or scalar[size]", line)
            low, high = bounds if text == "int" else (0, bounds[0] - 1)
            return NamedType(ScalarType("integer", low, high))
        found = NamedType(_BUILT_IN[text]) if text in _BUILT_IN else scope.get(text)
        if not isinstance(found, NamedType):
            raise CodeError(f"there is no type {text}", line)
        return found


def default_of(scalar_type: ScalarType) -> Integer:
    """A variable without an initial value starts at 0 or, if its range leaves that out, at its lowest value."""
    return known(0 if scalar_type.low <= 0 <= scalar_type.high else scalar_type.low)


def built(
    data_type: DataType, name: str, initial: Entity | None, leaf: Callable[[ScalarType, str, Entity | None], Entity]
) -> Entity:
    """Something of the type. `leaf` makes each scalar from its type, its full name and its part of `initial`."""
    given = None if initial is None else parts_of(initial)
    if isinstance(data_type, ScalarType):
        if given is not None:
            raise CodeError(f"{name} takes one value, not an array or a record")
        return leaf(data_type, name, initial)
    if isinstance(data_type, ArrayType):
        members = [(f"[{index}]", data_type.element) for index in data_type.indices]
    else:
        members = [(f".{field}", each) for field, each in data_type.fields]
    if initial is not None and len(given or ()) != len(members):
        raise CodeError(f"{name} takes {len(members)} values, and is given {len(given or [initial])}")
    parts = [
        built(each, name + suffix, given[at] if given else None, leaf) for at, (suffix, each) in enumerate(members)
    ]
    if isinstance(data_type, ArrayType):
        return Array(data_type.indices.start, tuple(parts))
    return Record({field: part for (field, _), part in zip(data_type.fields, parts, strict=True)})
