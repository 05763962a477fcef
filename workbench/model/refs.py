"""Names for the elements of a project, shared by findings, the layout and the window's selection."""

from typing import Literal, TypeAlias

from msgspec import Struct

RefKind: TypeAlias = Literal[
    "project",
    "thing",
    "env",
    "agent",
    "rule",
    "variable",
    "effect",
    "machine",
    "state",
    "transition",
    "property",
    "note",
    "tool",
    "approval",
    "tenant",
]


class Ref(Struct, frozen=True, order=True, gc=False):
    """An element. The owner is the machine of a state or transition, and the tenant of an agent.

    A variable's id is its name as the language prints it, and an effect's id is its position.
    """

    kind: RefKind
    id: str = ""
    owner: str = ""
