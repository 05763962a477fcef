"""The names that a project uses, declared or not. After an edit only the rules that changed are read again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, count
from operator import is_not
from typing import Any, Literal, TypeAlias

from msgspec.structs import replace

from workbench.model.edits.lookup import thing_named_by
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import Compare, Predicate, Value, Var
from workbench.model.machines import Transition
from workbench.model.project import Project
from workbench.model.rules import Agent, Rule, Variable
from workbench.model.steps import Approval, Grant, Invoke, Raise, ToolCall, Write

Category: TypeAlias = Literal[
    "thing", "agent", "variable", "text", "command", "event", "tool", "capability", "approval", "jurisdiction"
]


class Inventory:
    """It does not change once it is made, so a thread can prepare it."""

    def __init__(self, project: Project, earlier: "Inventory | None" = None) -> None:
        self.project = project
        self._counts: dict[Category, Counter[Any]] = defaultdict(Counter)
        removed, added = _difference(earlier.project.rules if earlier else (), project.rules)
        self._rest = replace(project, rules=(), baseline=None, accepted=())
        if earlier and len(removed) <= len(project.rules) - len(added):
            self._counts.update((category, counts.copy()) for category, counts in earlier._counts.items())
            if not self._rest.means_the_same_as(earlier._rest):
                self._count(self._rest, 1)
                self._count(earlier._rest, -1)
            self._count(added, 1)
            self._count(removed, -1)
        else:
            self._count((self._rest, project.rules), 1)

    def names(self, category: Category) -> list[Any]:
        return list(self._counts.get(category, ()))

    def has(self, category: Category, name: object) -> bool:
        return name in self._counts.get(category, ())

    @cached_property
    def things(self) -> list[str]:
        return sorted(self.names("thing"), key=str.casefold)

    @cached_property
    def agents(self) -> list[Agent]:
        return sorted(self.names("agent"))

    @cached_property
    def declarations(self) -> dict[Var, Variable]:
        return {each.var: each for each in self.project.variables}

    def variables_of(self, scope: str, owner: str = "") -> list[Var]:
        return sorted(self._by_owner.get((scope, owner), ()))

    @cached_property
    def _by_owner(self) -> dict[tuple[str, str], list[Var]]:
        groups = defaultdict(list)
        for var in self.names("variable"):
            groups[var.scope, var.owner].append(var)
        return groups

    def _count(self, piece: object, step: int) -> None:
        for category, name in _mentions(piece):
            counts = self._counts[category]
            counts[name] += step
            if not counts[name]:
                del counts[name]


_latest: Inventory | None = None


def inventory_of(project: Project) -> Inventory:
    global _latest
    known = _latest
    if known is None or known.project is not project:
        known = _latest = Inventory(project, known)
    return known


def _difference(old: tuple[Rule, ...], new: tuple[Rule, ...]) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
    """What is left of each without the start and the end that they share."""
    shorter = min(len(old), len(new))
    start = next(compress(count(), map(is_not, old, new)), shorter)
    end = min(next(compress(count(), map(is_not, reversed(old), reversed(new))), shorter), shorter - start)
    return old[start : len(old) - end], new[start : len(new) - end]


def _mentions(piece: object) -> Iterator[tuple[Category, object]]:
    for part in parts_of(piece):
        if thing := thing_named_by(part):
            yield "thing", thing
        match part:
            case Var():
                yield "variable", part
            case Value():
                pass
            case Compare(_, Var() as var, Value("text", text)) | Write(var, Value("text", text)):
                yield "text", (var, text)
            case Agent():
                yield "agent", part
            case Invoke():
                yield "command", part
            case Variable():
                yield from (("text", (part.var, text)) for text in part.values)
            case Transition():
                yield from (("event", event) for event in part.events)
            case Raise(event):
                yield "event", event
            case ToolCall(tool, _, capability, jurisdiction):
                yield from (("tool", tool), ("capability", capability), ("jurisdiction", jurisdiction))
            case Grant(capability) | Predicate("capability_required" | "capability_granted", _, [Value(_, capability)]):
                yield "capability", capability
            case Approval(category):
                yield "approval", category
            case Project():
                yield from (("thing", thing) for thing in part.things)
