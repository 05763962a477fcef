"""The data of an imported automation after an edit. Items that read as they did stay as they are."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.formats.home_assistant.actions import read_branch, read_option, read_step
from workbench.formats.home_assistant.automations import is_numbered
from workbench.formats.home_assistant.conditions import read_condition
from workbench.formats.home_assistant.documents import Unreadable, listed
from workbench.formats.home_assistant.sections import section_key
from workbench.formats.home_assistant.triggers import flat_triggers, read_trigger
from workbench.formats.home_assistant.written_actions import actions_data, branch_data, option_data
from workbench.formats.home_assistant.written_conditions import Data, Unwritable, conditions_data, trigger_data
from workbench.model.expressions import all_of, conjuncts
from workbench.model.rules import Rule
from workbench.model.steps import Block, Branch, Choose, Option, Parallel, Repeat, While

_SPELLINGS = {"action": "service", "trigger": "platform"}
_HOLDERS = ("target", "data", "data_template", "variables")


class ItemKind(NamedTuple):
    """How one item of a list reads as elements of the model, and how elements are written as items."""

    read: Callable[[Any], Sequence[Any]]
    write: Callable[[Sequence[Any]], list[Data]]


_TRIGGERS = ItemKind(read_trigger, lambda triggers: list(map(trigger_data, triggers)))
_CONDITIONS = ItemKind(lambda item: conjuncts(read_condition(item)), lambda tests: conditions_data(all_of(tests)))
_STEPS = ItemKind(read_step, actions_data)
_OPTIONS = ItemKind(lambda item: [read_option(item)], lambda options: list(map(option_data, options)))
_BRANCHES = ItemKind(read_branch, lambda branches: list(map(branch_data, branches)))


def revised_section(item: Data, plural: str, rule: Rule) -> Data:
    """The new `triggers`, `conditions` or `actions`, under the key that the automation or script uses."""
    key = "sequence" if "sequence" in item else section_key(item, plural)
    if plural == "triggers":
        return {key: _revised_triggers(list(flat_triggers(item.get(key))), rule, is_numbered(item))}
    if plural == "conditions":
        return {key: _revised(_CONDITIONS, item.get(key), conjuncts(rule.when))}
    return {key: _revised(_STEPS, item.get(key), rule.then)}


def _revised_triggers(items: list[Any], rule: Rule, numbered: bool) -> list[Any]:
    """The items of the triggers after an edit. An item whose position was its id is given that id if it moves."""
    if not numbered:
        return _revised(_TRIGGERS, items, rule.on)
    named = [{**item, "id": item.get("id", str(position))} for position, item in enumerate(items)]
    given = {str(item.get("id")) for item in items}
    return [
        {key: each for key, each in item.items() if (key, each) != ("id", str(position)) or each in given}
        for position, item in enumerate(_revised(_TRIGGERS, named, rule.on))
    ]


def _revised(kind: ItemKind, data: Any, new: Sequence[Any]) -> list[Any]:
    chunks = [(item, list(kind.read(item))) for item in listed(data)]
    old = [element for _, elements in chunks for element in elements]
    blocks = SequenceMatcher(None, old, list(new), autojunk=False).get_matching_blocks()
    result: list[Any] = []
    changed: list[tuple[Any, list[Any]]] = []
    position = done = 0
    for item, elements in chunks:
        block = next((each for each in blocks if each.a <= position <= each.a + each.size - len(elements)), None)
        if elements and block:
            start = block.b + position - block.a
            result += [*_replacing(kind, changed, new[done:start]), item]
            done, changed = start + len(elements), []
        else:
            changed.append((item, elements))
        position += len(elements)
    return result + _replacing(kind, changed, new[done:])


def _replacing(kind: ItemKind, old: list[tuple[Any, list[Any]]], new: Sequence[Any]) -> list[Any]:
    """Replaces a run of items by those for the new elements.

    Items that mean nothing to the model, such as disabled steps, stay where they are.
    """
    result: list[Any] = []
    rest = list(new)
    for item, elements in old:
        if not elements:
            result.append(item)
            continue
        spans = ((start, count) for start in range(len(rest)) for count in dict.fromkeys((len(elements), 1)))
        for start, count in spans:
            if amended := _amended(kind, item, elements, rest[start : start + count]):
                result += [*kind.write(rest[:start]), amended]
                rest = rest[start + count :]
                break
    return result + kind.write(rest)


def _amended(kind: ItemKind, item: Any, old: list[Any], new: list[Any]) -> Data | None:
    """The item with only the edited parts changed, if it can be made to read as the new elements."""
    if not isinstance(item, dict) or type(old[0]) is not type(new[0]):
        return None
    with contextlib.suppress(Unreadable, Unwritable):
        candidate = _with_new_parts(item, old[0], new[0]) or _transplanted(item, kind.write(old), kind.write(new))
        if candidate and list(kind.read(candidate)) == [_as_read(each, kind) for each in new]:
            return candidate
    return None


def _as_read(element: Any, kind: ItemKind) -> Any:
    """An element as it reads back once written. A drawn write reads back as the call that makes it."""
    with contextlib.suppress(Unwritable, ValueError):
        (again,) = (each for item in kind.write([element]) for each in kind.read(item))
        return again
    return element


def _with_new_parts(item: Data, old: Any, new: Any) -> Data | None:
    """Revises the lists inside an item, such as the branches of an `if`. None if that is not enough."""

    def part(holder: Data, key: str, kind: ItemKind, field: str) -> Data:
        before, after = getattr(old, field), getattr(new, field)
        if before == after or after is None:
            return {}
        return {key: _revised(kind, holder.get(key), conjuncts(after) if kind is _CONDITIONS else after)}

    match new:
        case Branch() if "if" in item:
            parts = (("if", _CONDITIONS, "condition"), ("then", _STEPS, "then"), ("else", _STEPS, "otherwise"))
            return item | {key: each for given in parts for key, each in part(item, *given).items()}
        case Choose():
            return item | part(item, "choose", _OPTIONS, "options") | part(item, "default", _STEPS, "otherwise")
        case Option():
            return item | part(item, "conditions", _CONDITIONS, "condition") | part(item, "sequence", _STEPS, "then")
        case Parallel():
            return item | part(item, "parallel", _BRANCHES, "branches")
        case Block() if "sequence" in item:
            return item | part(item, "sequence", _STEPS, "then")
        case tuple() if "sequence" in item:
            return item | {"sequence": _revised(_STEPS, item["sequence"], new)}
        case Repeat() | While() if isinstance(inner := item.get("repeat"), dict):
            key, field = ("while", "condition") if isinstance(new, While) else ("until", "until")
            rounds = (
                actions_data([replace(new, then=())])[0]["repeat"] if key == "until" and not getattr(new, field) else {}
            )
            return item | {
                "repeat": inner
                | rounds
                | {"sequence": inner.get("sequence")}
                | part(inner, "sequence", _STEPS, "then")
                | part(inner, key, _CONDITIONS, field)
            }
    return None


def _transplanted(item: Data, old: list[Data], new: list[Data]) -> Data | None:
    """The item with each difference between the two made in it, wherever it keeps that key."""
    if len(old) != len(new):
        return None
    result = copy.deepcopy(dict(item))
    for before, after in zip(old, new, strict=True):
        was, now = dict(_leaves(before)), dict(_leaves(after))
        for holder, key in {**was, **now}:
            if was.get((holder, key), ...) == now.get((holder, key), ...):
                continue
            places = [result, *(result[name] for name in _HOLDERS if isinstance(result.get(name), dict))]
            name = _SPELLINGS[key] if _SPELLINGS.get(key) in result and not holder else key
            place = next((each for each in places[bool(holder) and key != "entity_id" :] if name in each), None)
            place = place if place is not None else result.setdefault(holder, {}) if holder else result
            if (holder, key) not in now:
                place.pop(name, None)
            elif isinstance(place.get(name), list) and was.get((holder, key)) in place[name]:
                place[name] = [now[holder, key] if each == was[holder, key] else each for each in place[name]]
            else:
                place[name] = now[holder, key]
    return result


def _leaves(item: Data) -> Iterator[tuple[tuple[str, str], Any]]:
    for key, value in item.items():
        is_holder = key in _HOLDERS and isinstance(value, dict)
        yield from (((key, name), each) for name, each in value.items()) if is_holder else [(("", key), value)]
