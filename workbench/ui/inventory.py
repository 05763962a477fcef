"""The names that a project uses, declared or not. After an edit only the rules that changed are read again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, count
from operator import is_not
from typing import Any, Literal, TypeAlias, cast

from msgspec.structs import replace

from workbench.model.edits.lookup import thing_named_by
from workbench.model.edits.parts import parts_of
from workbench.model.events import is_run_local
from workbench.model.expressions import Compare, Predicate, Value, Var
from workbench.model.machines import Transition
from workbench.model.project import Project
from workbench.model.rules import Agent, Rule, Variable
from workbench.model.steps import ActionCall, Approval, Ask, Grant, Invoke, Raise, Revoke, ToolCall, Write
from workbench.model.tools import ApprovalClass, Tool

Category: TypeAlias = Literal[
    "thing", "agent", "variable", "text", "command", "action", "event", "tool", "capability", "approval", "jurisdiction"
]
_Groups: TypeAlias = dict[tuple[str, str], list[Var]]


class Inventory:
    """An index of the names in one version of a project.

    It does not change once it is made, so a thread can prepare it.
    """

    def __init__(self, project: Project, earlier: "Inventory | None" = None) -> None:
        self.project = project
        self._rest = replace(project, rules=(), baseline=None, accepted=(), sources=())
        removed, added = _difference(earlier.project.rules if earlier else (), project.rules)
        if earlier is None or len(removed) > len(project.rules) - len(added):
            earlier, changes = None, Counter(_mentions((self._rest, project.rules)))
        else:
            same = self._rest.means_the_same_as(earlier._rest)
            changes = Counter(_mentions(added if same else (self._rest, added)))
            changes.subtract(_mentions(removed if same else (earlier._rest, removed)))
        self._counts: dict[Category, dict[Any, int]] = dict(earlier._counts) if earlier else {}
        renamed = self._apply(changes)
        self.things: list[str] = earlier.things if earlier and "thing" not in renamed else self._sorted_things()
        self.agents: list[Agent] = sorted(self.names("agent"))
        self._by_owner: _Groups = earlier._by_owner if earlier and "variable" not in renamed else self._grouped()

    def names(self, category: Category) -> list[Any]:
        return list(self._counts.get(category, ()))

    def has(self, category: Category, name: object) -> bool:
        return name in self._counts.get(category, ())

    @cached_property
    def declarations(self) -> dict[Var, Variable]:
        return {each.var: each for each in self.project.variables}

    def variables_of(self, scope: str, owner: str = "") -> list[Var]:
        return sorted(self._by_owner.get((scope, owner), ()))

    def _apply(self, changes: Counter[tuple[Category, object]]) -> set[Category]:
        """Adds the changes to the counts of names, and gives the categories in which a name came or went."""
        copied: set[Category] = set()
        renamed: set[Category] = set()
        for (category, name), step in changes.items():
            if step and category not in copied:
                copied.add(category)
                self._counts[category] = dict(self._counts.get(category, ()))
            if step:
                counts = self._counts[category]
                counts[name] = total = counts.get(name, 0) + step
                if total in (0, step):
                    renamed.add(category)
                if not total:
                    del counts[name]
        return renamed

    def _sorted_things(self) -> list[str]:
        real = (name for name in self.names("thing") if not is_run_local(Var("thing", name, "")))
        return sorted(real, key=str.casefold)

    def _grouped(self) -> _Groups:
        groups = defaultdict(list)
        for var in self.names("variable"):
            groups[var.scope, var.owner].append(var)
        return groups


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


def _named(**names: str) -> Iterator[tuple[Category, object]]:
    return ((cast(Category, category), name) for category, name in names.items() if name)


def _mentions(piece: object) -> Iterator[tuple[Category, object]]:
    for part in parts_of(piece):
        if thing := thing_named_by(part):
            yield "thing", thing
        match part:
            case Var("argument"):
                pass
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
            case ActionCall(action, entities):
                yield "action", action
                yield from (("thing", entity) for entity in entities if "{" not in entity)
            case Variable():
                yield from (("text", (part.var, text)) for text in part.values)
            case Transition():
                yield from (("event", event) for event in part.events)
            case Raise(event):
                yield "event", event
            case ToolCall(tool, _, capability, jurisdiction):
                yield from _named(tool=tool, capability=capability, jurisdiction=jurisdiction)
            case Tool():
                yield from _named(
                    tool=part.name, capability=part.capability, jurisdiction=part.jurisdiction, approval=part.approval
                )
            case (
                Grant(capability)
                | Revoke(capability)
                | Predicate("capability_required" | "capability_granted", _, [Value(_, capability)])
            ):
                yield "capability", capability
            case Approval(category) | Ask(category) | ApprovalClass(category):
                yield "approval", category
            case Project():
                yield from (("thing", thing) for thing in part.things)
