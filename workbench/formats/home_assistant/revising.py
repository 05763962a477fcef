"""The data of an imported automation after an edit. Items whose meaning is unchanged stay as they are."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.formats.home_assistant.actions import Actions, assigned
from workbench.formats.home_assistant.conditions import CONNECTIVES, read_conditions
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Unreadable, listed
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.scalars import STATE
from workbench.formats.home_assistant.scope import Scope
from workbench.formats.home_assistant.sections import IMPLIED_STEPS, section_key
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.formats.home_assistant.written_actions import actions_data
from workbench.formats.home_assistant.written_conditions import Data, Unwritable, conditions_data, trigger_data
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers
from workbench.model.expressions import Expr, all_of, conjuncts
from workbench.model.rules import Rule
from workbench.model.sources import Source
from workbench.model.steps import Branch, Write

_SPELLINGS = {"action": "service", "trigger": "platform"}
_MOST_ADDED = 3  # Arguments that one edit adds to a call.
_HOLDERS = ("target", "data", "data_template")


class Kind(NamedTuple):
    """Triggers, conditions or steps: from recorded text, to data, and from data."""

    parse: Callable[[str], Sequence[Any]]
    write: Callable[[Sequence[Any]], list[Data]]
    read: Callable[[Data, Scope], Sequence[Any]]


_TRIGGERS = Kind(
    parse_triggers,
    lambda triggers: list(map(trigger_data, triggers)),
    lambda item, scope: [each if "id" in item else replace(each, id="") for each in read_triggers(item, scope)[0][1]],
)
_CONDITIONS = Kind(
    lambda text: conjuncts(parse_condition(text)),
    lambda tests: conditions_data(all_of(tests)),
    lambda item, scope: conjuncts(read_conditions(item, scope)),
)
_STEPS = Kind(parse_steps, actions_data, lambda item, scope: Actions(scope, lambda *_: None).sequence(item))


class Revision:
    def __init__(self, source: Source) -> None:
        self._meanings = dict(source.meanings)
        self._implied = [
            test for place, text in source.meanings if place == "implied" for test in _CONDITIONS.parse(text)
        ]

    def section(self, item: Data, plural: str, rule: Rule) -> Data:
        """The new value of `triggers`, `conditions` or `actions`, under the key that the automation uses."""
        key = section_key(item, plural)
        old = listed(item.get(key))
        if plural == "actions":
            implied = _STEPS.parse(self._meanings.get(IMPLIED_STEPS, ""))
            return {key: self._items(_STEPS, old, key, [each for each in rule.then if each not in implied])}
        if plural == "triggers":
            return {key: self._items(_TRIGGERS, old, key, rule.on)}
        if any(test not in conjuncts(rule.when) for test in self._implied):
            raise Unwritable(
                "part of its condition comes from a trigger's times or from being switched on, and must stay"
            )
        return {
            key: self._items(
                _CONDITIONS, old, key, [each for each in conjuncts(rule.when) if each not in self._implied]
            )
        }

    def _items(self, kind: Kind, items: list[Any], path: str, new: Sequence[Any], first: int = 0) -> list[Any]:
        chunks = []
        for index, item in enumerate(items[first:], first):
            chunks.append((index, list(kind.parse(self._meanings.get(f"{path}/{index}", "")))))
            if kind is _STEPS and _is_guard(item) and chunks[-1][1]:
                break  # Its meaning covers the rest of the list.
        old = [element for _, elements in chunks for element in elements]
        blocks = SequenceMatcher(None, old, list(new), autojunk=False).get_matching_blocks()
        result: list[Any] = []
        changed: list[tuple[int, list[Any]]] = []
        position = done = 0
        for index, elements in chunks:
            block = next(
                (each for each in blocks if each.a <= position and position + len(elements) <= each.a + each.size), None
            )
            if (
                block
                and position + len(elements) == block.a + block.size
                and _continues(elements, new[block.b + block.size :])
            ):
                block = None
            if elements and block:
                start = block.b + position - block.a
                result += self._replacing(kind, items, path, changed, new[done:start])
                kept = items[index:] if kind is _STEPS and _is_guard(items[index]) else [items[index]]
                if kind is _TRIGGERS and elements[0].id and len(result) != index:
                    kept = [items[index] | {"id": items[index].get("id", elements[0].id)}]  # Its number was its id.
                done = start + len(elements)
                result, changed = result + (_fenced(kept) if kind is _STEPS and new[done:] else kept), []
            else:
                changed.append((index, elements))
            position += len(elements)
        return result + self._replacing(kind, items, path, changed, new[done:])

    def _replacing(
        self, kind: Kind, items: list[Any], path: str, old: list[tuple[int, list[Any]]], new: Sequence[Any]
    ) -> list[Any]:
        """Items that mean nothing to us, such as variables and disabled steps, stay where they are."""
        result: list[Any] = []
        rest = list(new)
        for index, elements in old:
            if not elements:
                result.append(items[index])
                continue
            counts = dict.fromkeys(
                count
                for count in (*range(len(elements) + _MOST_ADDED, len(elements) - 1, -1), len(rest), 1)
                if 0 < count <= len(rest)
            )
            options = (
                (count, self._amended(kind, items, f"{path}/{index}", index, elements, rest[:count]))
                for count in counts
            )
            count, amended = next((option for option in options if option[1]), (0, []))
            if (
                not amended
                and (any(assigned(items[index])) or (_is_guard(items[index]) and any(assigned(items[index:]))))
                and kind is _STEPS
            ):
                raise Unwritable("the edit replaces steps that set variables, which would be lost; edit the YAML file")
            rest = rest[count:]
            result += _fenced(amended) if kind is _STEPS and rest else amended
        return result + kind.write(rest)

    def _amended(
        self, kind: Kind, items: list[Any], path: str, index: int, old: list[Any], new: list[Any]
    ) -> list[Any]:
        """The item with only the edited parts changed; nothing if it cannot be made to mean the new thing."""
        item = items[index]
        if not isinstance(item, dict):
            return []
        if kind is _STEPS and "sequence" in item and path + "/sequence/0" in self._meanings:
            return [item | {"sequence": self._items(kind, listed(item["sequence"]), f"{path}/sequence", new)}]
        match old, new:
            case [Branch() as before], [Branch() as after] if not before.toggled or "if" in item:
                return self._branch(items, path, index, before, after)
        with contextlib.suppress(Unwritable, Unreadable):
            scope = Scope(Configuration(Folder(Path())))
            for candidate in _transplants(item, kind.write(old), kind.write(new)):
                if list(kind.read(candidate, scope)) == new:
                    return [candidate]
        return []

    def _branch(self, items: list[Any], path: str, index: int, old: Branch, new: Branch) -> list[Any]:
        item = items[index]
        if _is_guard(item):
            if new.otherwise:
                return []
            guard = [item] if old.condition == new.condition else conditions_data(new.condition)
            return [*guard, *self._items(_STEPS, items, path.rpartition("/")[0], new.then, index + 1)]
        if "if" in item and self._is_written(f"{path}/if", item["if"], old.condition):
            parts = {
                "if": self._part(_CONDITIONS, item, "if", path, conjuncts(old.condition), conjuncts(new.condition)),
                "then": self._part(_STEPS, item, "then", path, old.then, new.then),
                "else": self._part(_STEPS, item, "else", path, old.otherwise, new.otherwise),
            }
            return [item | {key: part for key, part in parts.items() if part is not None}]
        return self._choose(item, path, old, new) if "choose" in item else []

    def _choose(self, item: Data, path: str, old: Branch, new: Branch) -> list[Any]:
        options = []
        before: Sequence[Any] = (old,)
        after: Sequence[Any] = (new,)
        for index, option in enumerate(listed(item["choose"])):
            place = f"{path}/choose/{index}"
            match before, after:
                case [Branch() as was], [Branch() as now] if self._is_written(
                    f"{place}/conditions", option["conditions"], was.condition
                ):
                    parts = {
                        "conditions": self._part(
                            _CONDITIONS, option, "conditions", place, conjuncts(was.condition), conjuncts(now.condition)
                        ),
                        "sequence": self._part(_STEPS, option, "sequence", place, was.then, now.then),
                    }
                    options.append(option | {key: part for key, part in parts.items() if part is not None})
                    before, after = was.otherwise, now.otherwise
                case _ if before == after:
                    options.append(option)
                case _:
                    return []
        default = self._part(_STEPS, item, "default", path, before, after)
        return [item | {"choose": options} | ({} if default is None else {"default": default})]

    def _part(
        self, kind: Kind, item: Data, key: str, path: str, old: Sequence[Any], new: Sequence[Any]
    ) -> list[Any] | None:
        return None if old == new else self._items(kind, listed(item.get(key)), f"{path}/{key}", new)

    def _is_written(self, path: str, items: Any, condition: Expr) -> bool:
        """Whether the condition is the one at this place, and not that of a branch further in."""
        texts = (self._meanings.get(f"{path}/{index}", "") for index in range(len(listed(items))))
        return all_of(map(parse_condition, texts)) == condition


def _is_guard(item: Any) -> bool:
    return isinstance(item, dict) and any(key in item for key in ("condition", *CONNECTIVES))


def _continues(call: list[Any], following: Sequence[Any]) -> bool:
    """Whether the next step is one more argument of the call, such as a brightness."""
    match call[-1:], following[:1]:
        case [Write(last)], [Write(added)]:
            return added.owner == last.owner and added.name != STATE
    return False


def _fenced(items: list[Any]) -> list[Any]:
    """A condition step ends its whole list, so it gets a list of its own when new steps follow."""
    return [{"sequence": items}] if items and _is_guard(items[0]) else items


def _transplants(item: Data, old: list[Data], new: list[Data]) -> Iterator[Data]:
    """The item with each difference between the two made in it, wherever it keeps that key."""
    if len(old) != len(new):
        return
    result = copy.deepcopy(dict(item))
    for before, after in zip(old, new, strict=True):
        was, now = dict(_leaves(before)), dict(_leaves(after))
        for holder, key in {**was, **now}:
            if was.get((holder, key), ...) == now.get((holder, key), ...):
                continue
            places = [result, *(result[name] for name in _HOLDERS if isinstance(result.get(name), dict))]
            name = _SPELLINGS[key] if _SPELLINGS.get(key) in result else key
            place = next((each for each in places if name in each), None)
            place = place if place is not None else result.setdefault(holder, {}) if holder else result
            if (holder, key) not in now:
                place.pop(name, None)
            elif isinstance(place.get(name), list) and was.get((holder, key)) in place[name]:
                place[name] = [now[holder, key] if each == was[holder, key] else each for each in place[name]]
            else:
                place[name] = now[holder, key]
    yield result


def _leaves(item: Data) -> Iterator[tuple[tuple[str, str], Any]]:
    for key, value in item.items():
        yield from (((key, name), each) for name, each in value.items()) if key in _HOLDERS else [(("", key), value)]
