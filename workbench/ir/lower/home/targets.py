"""The entities that the target of a call, trigger or condition stands for."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.ir.lower.home.entities import Entities, is_stand_in, stand_in
from workbench.ir.lower.home.literals import ENTITY_ID, PLACES, REGISTRY_ID, as_list, domain_of, entity_ids
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    Cases,
    JoinedText,
    OneEntity,
    Opaque,
    Selection,
    StateObject,
    Symbol,
    Undefined,
    UnnamedEntities,
    is_constant,
)
from workbench.model.expressions import TRUE, Expr, all_of, negation


class Unnamed(NamedTuple):
    """Entities that the files do not name."""

    thing: str  # What the user's declarations call them.
    description: str
    pattern: str = ".*"  # Which ids they can have.
    is_fixed: bool = True  # They are the same wherever they are called so.
    start: str = ""  # What each of their ids begins with.
    is_one: bool = False  # It is at most one entity, which may be a group.

    def stand_in(self, domain: str) -> str:
        return stand_in(domain, f"id {self.thing}" if REGISTRY_ID.fullmatch(self.thing) else self.thing)

    def may_be_in(self, domain: str) -> bool:
        return self.start.startswith(f"{domain}.") or domain.startswith(self.start)

    def may_be(self, entity: str) -> bool:
        return bool(re.fullmatch(self.pattern, entity, re.DOTALL))

    def pattern_in(self, domain: str) -> str:
        return rf"(?={re.escape(domain)}\.){self.pattern}"


class EntityTarget(NamedTuple):
    what: str | Unnamed
    test: Expr = TRUE


def targets_in(
    settings: dict[str, Symbol], entities: Entities, text: str, domains: Sequence[str] = ()
) -> list[EntityTarget]:
    """The entities that a target stands for.

    `text` is the target as it was written. Of an area and the like only entities of the domains count, if any.
    """
    found = [
        EntityTarget(each, test)
        for test, name in _names(settings.get("entity_id"), TRUE)
        for each in _entities(name, entities, text)
    ]
    for key in PLACES:
        kind = key.removesuffix("_id")
        for test, name in _names(settings.get(key), TRUE):
            for place in map(str, as_list(name)) if is_constant(name) else ():
                if (inside := entities.located(key, place)) is None and place != "none":
                    found.append(EntityTarget(Unnamed(f"{kind} {place}", f"the {kind} {place[:60]}"), test))
                found += [
                    EntityTarget(each, test) for each in inside or () if not domains or domain_of(each) in domains
                ]
            found += [] if is_constant(name) else [EntityTarget(_templated(text, OPAQUE), test)]
    if not isinstance(settings.get("exclude"), dict):
        return found
    spared = [each.what for each in targets_in(settings["exclude"], entities, text) if each.test == TRUE]
    gone = {member for each in spared if isinstance(each, str) for member in (each, *entities.members(each))}
    return [
        EntityTarget(member, test)
        for what, test in found
        for member in (entities.members(what) if isinstance(what, str) and domain_of(what) == "group" else [what])
        if member not in gone
    ]


def _names(symbol: Symbol, test: Expr) -> Iterator[tuple[Expr, Symbol]]:
    if isinstance(symbol, Cases):
        for own, value in symbol.arms:
            yield from _names(value, all_of((test, own)))
            test = all_of((test, negation(own)))
    elif isinstance(symbol, Selection | JoinedText):
        for own, value in symbol.items:
            yield from _names(value, all_of((test, own)))
    elif isinstance(symbol, list | tuple):
        for value in symbol:
            yield from _names(value, test)
    elif not isinstance(symbol, Undefined | None):
        yield test, symbol.entity if isinstance(symbol, StateObject) else symbol


def _entities(name: Symbol, entities: Entities, text: str) -> Iterator[str | Unnamed]:
    if not is_constant(name):
        yield _templated(text, name)
        return
    for each in entity_ids(name) if not is_stand_in(str(name)) else [name]:
        if each == "all":
            yield Unnamed("all", "all")
        elif REGISTRY_ID.fullmatch(each):
            yield entities.home.registered.get(each) or Unnamed(each, f"the entity with the id {each}", is_one=True)
        elif ENTITY_ID.fullmatch(each) or is_stand_in(each):
            yield each


def _templated(text: str, value: Symbol) -> Unnamed:
    pattern, start, is_one = ".*", "", isinstance(value, OneEntity)
    value = value.among if isinstance(value, OneEntity) else value
    if isinstance(value, Opaque):
        pattern, start = value.pattern, value.pattern.partition(".*")[0].replace("\\", "")
    elif isinstance(value, UnnamedEntities):
        pattern, start = value.pattern, f"{value.domain}." if value.domain else ""
    if start.startswith("group."):  # Its members may have any names.
        pattern, start, is_one = ".*", "", False
    return Unnamed(text, f"the target {' '.join(text.split())[:120]}", pattern, False, start, is_one)
