"""Filters over lists of entities that the files do not all name, such as `states.light`.

A filter on the name, domain or state narrows which entities the list can hold. Any other leaves some part of it.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from workbench.ir.lower.home.entities import domains_never_in
from workbench.ir.lower.home.literals import ENTITY_ID, as_list, domain_of
from workbench.ir.lower.home.symbols import UNSURE, OneEntity, Selection, StateObject, Symbol, UnnamedEntities
from workbench.model.expressions import TRUE

# With at most two wildcards, so that matching an id is quick.
_NAME_PATTERN = re.compile(r"\^?(?:[\w|-]|\\?\.)*(?:\.[*+](?:[\w|-]|\\?\.)*){0,2}\$?")
_EQUALITIES = ("eq", "equalto", "==")
_SELECTIONS = ("select", "reject", "selectattr", "rejectattr")


def filtered(entities: UnnamedEntities, name: str, arguments: list[Symbol], options: dict[str, Symbol]) -> Symbol:
    """The list after the filter, or None if the filter does not give a list of these entities."""
    if name in ("list", "unique", "sort", "reverse"):
        return entities
    if name == "map":
        is_ids = not arguments and not entities.as_ids and options == {"attribute": "entity_id"}
        return replace(entities, as_ids=True) if is_ids else None
    if name not in _SELECTIONS:
        return None
    is_kept = name.startswith("select")
    match entities.as_ids, name.endswith("attr"), arguments:
        case (True, False, ["is_state", wanted]):
            return _by_state(entities, "in", as_list(wanted), is_kept)
        case (True, False, [str() as test, wanted]) | (True, True, [None, str() as test, wanted]):
            return _by_name(entities, test, wanted, is_kept)
        case (False, True, ["entity_id", str() as test, wanted]):
            return _by_name(entities, test, wanted, is_kept)
        case (False, True, ["state", str() as test, wanted]):
            return _by_state(entities, test, wanted, is_kept)
        case (False, True, ["domain", str() as test, wanted]) if domains := _texts(test, wanted):
            return replace(entities, domain_tests=(*entities.domain_tests, _lookahead(_starts(domains), is_kept)))
    return replace(entities, is_complete=False)


def taken_from(entities: UnnamedEntities, name: str, arguments: list[Symbol]) -> Symbol:
    """What a filter gives that takes ids out of the list, or None for any other filter."""
    if not entities.as_ids:
        return None
    if name in ("first", "last", "random"):
        return OneEntity(among=entities)
    # Entity ids with commas between them name the same targets as their list.
    is_target = name == "join" and len(arguments) == 1 and str(arguments[0]).strip() == ","
    return replace(entities, is_complete=False, named=None) if is_target else None


def one_of(items: Symbol) -> OneEntity | None:
    """Any one item, if this is a list of entity ids."""
    names = _texts("in", items)
    if not (names and all(map(ENTITY_ID.fullmatch, names))):
        return None
    domain, *others = dict.fromkeys(map(domain_of, names))
    if "group" in (domain, *others):  # Its members may have any names.
        return None
    return OneEntity(among=_by_name(UnnamedEntities("" if others else domain, as_ids=True), "in", names, True))


def spelt_out(entities: UnnamedEntities) -> Symbol:
    """The list item by item, once a filter has named all that it can hold."""
    if entities.named is None:
        return entities
    names = [each for each in sorted(set(entities.named)) if re.fullmatch(entities.pattern, each)]
    items = [each if entities.as_ids else StateObject(each) for each in names]
    return Selection(tuple((TRUE if entities.is_complete else UNSURE, each) for each in items))


def _by_name(entities: UnnamedEntities, test: str, wanted: Symbol, is_kept: bool) -> UnnamedEntities:
    if (names := _texts(test, wanted)) is not None:
        pattern = f"(?:{'|'.join(map(re.escape, names))})$"
        if is_kept:
            entities = replace(entities, named=tuple(filter(ENTITY_ID.fullmatch, names)))
    elif test == "contains" and isinstance(wanted, str):
        pattern = f".*{re.escape(wanted)}"
    elif test in ("search", "match") and isinstance(wanted, str) and _NAME_PATTERN.fullmatch(wanted):
        pattern = f"{'.*' if test == 'search' else ''}(?:{wanted})"
    else:
        return replace(entities, is_complete=False)
    return replace(entities, name_tests=(*entities.name_tests, _lookahead(pattern, is_kept)))


def _by_state(entities: UnnamedEntities, test: str, wanted: Symbol, is_kept: bool) -> UnnamedEntities:
    """Narrows a list by a test of the state.

    An entity that can never be in a wanted state is not in the list, whatever happens to it.
    """
    if test in ("ne", "!="):
        test, is_kept = "eq", not is_kept
    states = _texts(test, wanted)
    never = domains_never_in(states) if states and is_kept else []
    tests = (_lookahead(_starts(never), False),) if never else ()
    return replace(entities, domain_tests=(*entities.domain_tests, *tests), is_complete=False)


def _texts(test: str, wanted: Symbol) -> list[str] | None:
    """All the texts that pass the test, if it names them."""
    texts = [wanted] if test in _EQUALITIES else wanted if test == "in" else None
    return list(texts) if isinstance(texts, list | tuple) and all(isinstance(each, str) for each in texts) else None


def _starts(domains: Iterable[str]) -> str:
    return rf"(?:{'|'.join(map(re.escape, domains))})\."


def _lookahead(pattern: str, holds: bool) -> str:
    return f"(?{'=' if holds else '!'}{pattern})"
