"""Walks over any piece of the model, so that a new kind of step or event needs no new code in the edits."""

from collections.abc import Callable, Iterator
from operator import is_
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple

from workbench.model.expressions import Value, Var
from workbench.model.layout import Layout

T = TypeVar("T")

_LEAVES = (Var, Value, Layout)


def parts_of(piece: object) -> Iterator[Struct]:
    """The piece and every structure inside it, in reading order."""
    pending = [piece]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending += part[::-1]
        elif isinstance(part, Struct):
            yield part
            if not isinstance(part, _LEAVES):
                pending += astuple(part)[::-1]


def substitute(piece: T, change: Callable[[Any], Any]) -> T:
    """Apply `change` to every structure from the leaves up. What does not change stays the same object."""
    if isinstance(piece, tuple):
        items = tuple([substitute(item, change) for item in piece])
        return piece if all(map(is_, items, piece)) else cast(T, items)
    if not isinstance(piece, Struct):
        return piece
    if isinstance(piece, _LEAVES):
        return cast(T, change(piece))
    before = astuple(piece)
    after = substitute(before, change)
    return cast(T, change(piece if after is before else type(piece)(*after)))
