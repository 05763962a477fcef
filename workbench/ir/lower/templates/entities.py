"""What a name in the template language can stand for: types, storage, channels, functions and instances."""

from collections import ChainMap
from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.ir.lower.templates.scalars import Scalar, Truth
from workbench.language.templates.syntax import FunctionDefinition
from workbench.model.expressions import Var
from workbench.model.refs import Ref


class ScalarType(Struct, frozen=True):
    """The type of one value.

    A `statistical` value, such as a `double`, has no part in a search. An `amount` is a project's number.
    """

    kind: Literal["integer", "boolean", "clock", "amount", "channel", "statistical", "void"]
    low: int = 0
    high: int = 1
    urgent: bool = False
    broadcast: bool = False


class ArrayType(Struct, frozen=True):
    element: "DataType"
    indices: range


class RecordType(Struct, frozen=True):
    fields: tuple[tuple[str, "DataType"], ...]


DataType: TypeAlias = ScalarType | ArrayType | RecordType

PLAIN_INTEGER = ScalarType("integer", -32768, 32767)
WORD = ScalarType("integer", -(2**31), 2**31 - 1)
BOOLEAN = ScalarType("boolean")


class NamedType(Struct, frozen=True):
    type: DataType
    constant: bool = False


class ScalarCell(Struct, frozen=True):
    """One scalar variable, or one channel."""

    var: Var
    type: ScalarType
    read_only: bool = False


class Statistical(Struct, frozen=True):
    """A value that only statistical checking reads."""


class Array(Struct, frozen=True):
    first: int
    items: tuple["Entity", ...]


class Record(Struct, frozen=True):
    fields: dict[str, "Entity"]


class IndexedElement(Struct, frozen=True):
    """An element at an index that is known only as the step runs."""

    test: Truth
    then: "Entity"
    otherwise: "Entity"


class Function(Struct, frozen=True):
    definition: FunctionDefinition
    scope: "Namespace"
    home: Ref  # Whose declarations hold it.


class InstanceView(Struct, frozen=True):
    """An instance of a template, as a property sees it."""

    id: str
    states: frozenset[str]
    scope: "Namespace"


class Family(Struct, frozen=True):
    """The instances that a template has for each value of its parameters, with one dimension for each parameter."""

    members: "Entity"


Entity: TypeAlias = (
    Scalar | Statistical | ScalarCell | Array | Record | IndexedElement | Function | InstanceView | Family | NamedType
)
Namespace: TypeAlias = ChainMap[str, Entity]


def size_of(data_type: DataType) -> int:
    if isinstance(data_type, ArrayType):
        return (data_type.indices.stop - data_type.indices.start) * size_of(data_type.element)
    return sum(size_of(each) for _, each in data_type.fields) if isinstance(data_type, RecordType) else 1


def parts_of(entity: Entity) -> tuple[Entity, ...] | None:
    """The elements or fields, or None for what has no parts."""
    if isinstance(entity, IndexedElement):
        if (then := parts_of(entity.then)) is None or (otherwise := parts_of(entity.otherwise)) is None:
            return None
        return tuple(IndexedElement(entity.test, *pair) for pair in zip(then, otherwise, strict=True))
    return (
        entity.items
        if isinstance(entity, Array)
        else tuple(entity.fields.values())
        if isinstance(entity, Record)
        else None
    )


def leaves_of(entity: Entity) -> Iterator[Entity]:
    parts = parts_of(entity)
    if parts is None:
        yield entity
    for part in parts or ():
        yield from leaves_of(part)
