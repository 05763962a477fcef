"""Describes an immutable value by how it differs from an earlier one, and rebuilds it from that.

Parts are compared by identity. What an edit has left alone therefore stays the very same object on the receiving side
too, which the index of rules and the list of findings rely on.
"""

from itertools import count
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace


class _ChangedFields(NamedTuple):
    deltas: dict[str, object]


class _ChangedItems(NamedTuple):
    positions: list[int | None]  # Of each item in the earlier tuple, or None for the next of `fresh`.
    fresh: list[object]


class _ChangedEntries(NamedTuple):
    keys: object
    values: object


def delta(new: Any, old: Any) -> object:
    """What `patched` needs to make `new` from `old`. If they have nothing in common, that is `new` itself."""
    if type(new) is not type(old):
        return new
    if isinstance(new, Struct):
        pairs = ((name, getattr(new, name), getattr(old, name)) for name in new.__struct_fields__)
        return _ChangedFields({name: delta(now, before) for name, now, before in pairs if now is not before})
    if type(new) is tuple:
        known = dict(zip(map(id, old), count(), strict=False))
        positions = list(map(known.get, map(id, new)))
        return _ChangedItems(positions, [each for each, at in zip(new, positions, strict=True) if at is None])
    if type(new) is dict:
        return _ChangedEntries(delta(tuple(new), tuple(old)), delta(tuple(new.values()), tuple(old.values())))
    return new


def patched(old: Any, changes: object) -> Any:
    match changes:
        case _ChangedFields(deltas):
            fields = {name: patched(getattr(old, name), each) for name, each in deltas.items()}
            return replace(old, **fields) if fields else old
        case _ChangedItems(positions, fresh):
            added = iter(fresh)
            return tuple([next(added) if at is None else old[at] for at in positions])
        case _ChangedEntries(keys, values):
            return dict(zip(patched(tuple(old), keys), patched(tuple(old.values()), values), strict=True))
    return changes
