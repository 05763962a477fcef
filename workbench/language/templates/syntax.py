"""The syntax tree of the template language."""

from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import astuple


class CodeError(ValueError):
    """Text that is not in the template language or has no meaning. `line` counts from 1, and is 0 if unknown."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


class Name(Struct, frozen=True):
    text: str
    line: int


class Numeral(Struct, frozen=True):
    value: bool | int | float | str


class Prefixed(Struct, frozen=True):
    operator: str
    operand: "Term"


class Infix(Struct, frozen=True):
    operator: str
    left: "Term"
    right: "Term"


class Ternary(Struct, frozen=True):
    test: "Term"
    then: "Term"
    otherwise: "Term"


class Assignment(Struct, frozen=True):
    """An assignment or an increment.

    `operator` is empty for `=`, and `+` for `+=` and `++`. After a `postfix` step the value is the old one.
    """

    operator: str
    target: "Term"
    value: "Term"
    postfix: bool = False


class Subscript(Struct, frozen=True):
    array: "Term"
    index: "Term"


class Member(Struct, frozen=True):
    owner: "Term"
    name: Name


class Application(Struct, frozen=True):
    """A call of a function, or an instance of a template."""

    callee: "Term"
    arguments: tuple["Term", ...]


class Derivative(Struct, frozen=True):
    clock: "Term"


class Braces(Struct, frozen=True):
    """The initial value of an array or a record."""

    items: tuple["Term", ...]


class TypeName(Struct, frozen=True):
    base: Name
    qualifiers: frozenset[str] = frozenset()
    bounds: tuple["Term", ...] = ()  # Two for `int[a, b]`, one for `scalar[n]`.
    fields: tuple["Declarator", ...] = ()


class Declarator(Struct, frozen=True):
    """A variable, a parameter, a field, or a name that ranges over a type."""

    type: TypeName
    name: Name
    sizes: tuple["Term | TypeName", ...] = ()
    initial: "Term | None" = None
    by_reference: bool = False


class Quantified(Struct, frozen=True):
    quantifier: str
    bound: Declarator
    body: "Term"


Term: TypeAlias = (
    Name
    | Numeral
    | Prefixed
    | Infix
    | Ternary
    | Assignment
    | Subscript
    | Member
    | Application
    | Derivative
    | Braces
    | Quantified
)


class Typedef(Struct, frozen=True):
    declarator: Declarator


class Compound(Struct, frozen=True):
    statements: tuple["Statement", ...]


class IfElse(Struct, frozen=True):
    test: Term
    then: "Statement"
    otherwise: "Statement"


class WhileLoop(Struct, frozen=True):
    test: Term
    body: "Statement"


class RangeLoop(Struct, frozen=True):
    bound: Declarator
    body: "Statement"


class Return(Struct, frozen=True):
    value: Term | None


class Assertion(Struct, frozen=True):
    test: Term


Statement: TypeAlias = Term | Declarator | Typedef | Compound | IfElse | WhileLoop | RangeLoop | Return | Assertion


class FunctionDefinition(Struct, frozen=True):
    result: TypeName
    name: Name
    parameters: tuple[Declarator, ...]
    body: Compound


class Instantiation(Struct, frozen=True):
    """An instance of a template: `name(parameters) = template(arguments);`"""

    name: Name
    parameters: tuple[Declarator, ...]
    template: Name
    arguments: tuple[Term, ...]


class SystemLine(Struct, frozen=True):
    levels: tuple[tuple[Name, ...], ...]  # In rising order of priority.


class ChannelPriorities(Struct, frozen=True):
    levels: tuple[tuple[Term, ...], ...]  # In rising order. The name `default` stands for all that are not listed.


Definition: TypeAlias = Declarator | Typedef | FunctionDefinition | Instantiation | SystemLine | ChannelPriorities


def nodes_in(tree: object) -> Iterator[object]:
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending += astuple(node) if isinstance(node, Struct) else node if isinstance(node, tuple) else ()
