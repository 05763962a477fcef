"""Where things are drawn. Nothing here changes what a project means."""

from typing import TypeAlias

from msgspec import Struct

from workbench.model.refs import Ref

Point: TypeAlias = tuple[float, float]


class Note(Struct, frozen=True):
    id: str
    text: str
    machine: str = ""  # The diagram that it is on; empty for the rules.


class Layout(Struct, frozen=True):
    """Positions, bends, collapsed elements and notes.

    The dictionaries are replaced, never changed, because undo steps share them.
    """

    positions: dict[Ref, Point] = {}
    bends: dict[Ref, tuple[Point, ...]] = {}
    collapsed: frozenset[Ref] = frozenset()
    notes: tuple[Note, ...] = ()
