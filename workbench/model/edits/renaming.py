"""Renaming an element in every place that names it."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from workbench.model.edits.arranging import relabelled
from workbench.model.edits.entities import with_entities_renamed
from workbench.model.edits.lookup import EditError, agents_in, exists, machine_of
from workbench.model.edits.parts import parts_of, substitute
from workbench.model.expectations import KnownFinding
from workbench.model.expressions import CallFilter, Calls, Code, InState, Predicate, ToolSet, Var, constant
from workbench.model.identity import carry_over
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref, RefKind
from workbench.model.rules import Agent, Gap, Rule
from workbench.model.sources import Source
from workbench.model.steps import Approval, Ask, Invoke, ToolCall
from workbench.model.tools import ApprovalClass, Tenant, Tool

RENAMEABLE = ("thing", "agent", "rule", "machine", "state", "transition", "property", "tool", "approval")


def rename(project: Project, ref: Ref, name: str) -> tuple[Project, Ref]:
    """Renames an element wherever it is named. For a variable there is `rename_variable`."""
    name = _checked(name)
    if ref.kind == "project":
        return replace(project, name=name), ref
    if ref.kind == "state" and not project.has_code:
        ids = _state_ids(machine_of(project, ref.owner), ref.id, name)
        names = {replace(ref, id=old): new for old, new in ids.items() if old != new}
        return carry_over(project, renamed(project, names)) if names else project, replace(ref, id=ids[ref.id])
    new = replace(ref, id=name)
    if new == ref:
        return project, ref
    if ref.kind not in RENAMEABLE:
        raise EditError("This has no name that could be changed.")
    if exists(project, new):
        raise EditError(f'Another {"Thing" if ref.kind == "thing" else ref.kind} is already called "{name}".')
    return carry_over(project, _renamed_in_code(renamed(project, {ref: name}), ref, name)), new


def _state_ids(machine: Machine, state: str, name: str) -> dict[str, str]:
    """The ids that change when a state is renamed.

    All namesakes get the id of their parent in front, so that none is meant by mistake.
    """
    states = {each.id: each for each in machine.states}
    names = {each.id: each.name for each in machine.states} | {state: name}
    namesakes = [each for each in machine.states if names[each.id] == name]
    if any(each.id != state and each.parent == states[state].parent for each in namesakes):
        raise EditError(f'Another state is already called "{name}".')
    qualified = {each.id for each in machine.states if each.name != each.id} - {state}
    qualified |= {each.id for each in namesakes} if len(namesakes) > 1 else set()
    ids: dict[str, str] = {}

    def id_of(each: str) -> str:
        if each not in ids:
            parent, ids[each] = states[each].parent, names[each]
            ids[each] = f"{id_of(parent)}.{names[each]}" if each in qualified and parent in states else names[each]
        return ids[each]

    if len(set(map(id_of, states))) < len(states):
        raise EditError(f'Another state is already called "{name}".')
    return ids


def _renamed_in_code(project: Project, ref: Ref, name: str) -> Project:
    """Renames a template or one of its states in the code of the system and of the properties."""
    if ref.kind not in ("machine", "state") or not name.isidentifier() or not project.has_code:
        return project
    if ref.kind == "machine":
        pattern = rf"(?<![\w.]){re.escape(ref.id)}\b"
    else:
        owners = (ref.owner, *re.findall(rf"(\w+)\s*(?:\([^()]*\))?\s*:?=\s*{re.escape(ref.owner)}\b", project.system))
        pattern = rf"\b((?:{'|'.join(map(re.escape, owners))})\s*(?:\([^()]*\))?\s*\.\s*){re.escape(ref.id)}\b"

    def edited(code: str) -> str:
        return re.sub(pattern, lambda match: "".join(match.groups()) + name, code)

    properties = substitute(
        project.properties, lambda part: Code(edited(part.text)) if isinstance(part, Code) else part
    )
    return replace(project, system=edited(project.system), properties=properties)


def rename_variable(project: Project, old: Var, new: Var) -> Project:
    _checked(new.name)
    if new == old:
        return project
    if new in parts_of(project):
        raise EditError(f'Another variable is already called "{new.name}".')

    def change(part: Any) -> Any:
        if isinstance(part, Property) and old.scope == "shared" and old.name in part.parameters:
            return replace(part, parameters=tuple(new.name if each == old.name else each for each in part.parameters))
        return new if part == old else part

    return carry_over(project, substitute(project, change))


def rename_tenant(project: Project, old: str, new: str) -> Project:
    new = _checked(new)
    if new != old and any(agent.tenant == new for agent in agents_in(project)):
        raise EditError(f'Another tenant is already called "{new}".')

    def change(part: Any) -> Any:
        if isinstance(part, Agent | Predicate | Calls) and part.tenant == old:
            return replace(part, tenant=new)
        if isinstance(part, Tenant) and part.name == old:
            return replace(part, name=new)
        if isinstance(part, Var) and part.scope != "thing" and part.owner == old:
            return replace(part, owner=new)
        return part

    def moved(ref: Ref) -> Ref:
        return replace(ref, owner=new) if ref.kind == "agent" and ref.owner == old else ref

    return carry_over(project, replace(substitute(project, change), layout=relabelled(project.layout, moved)))


def renamed(project: Project, names: Mapping[Ref, str]) -> Project:
    """Applies all the renamings at once, without checks."""

    entities = {ref.id: new for ref, new in names.items() if ref.kind == "thing" and "." in ref.id}

    def name(kind: RefKind, old: str, owner: str = "") -> str:
        return names.get(Ref(kind, old, owner), old)

    def machine(before: Machine) -> Machine:
        def state(old: str) -> str:
            return name("state", old, before.id)

        states = tuple(
            replace(each, id=state(each.id), parent=state(each.parent), anonymous=False)
            if state(each.id) != each.id and each.kind != "initial"
            else replace(each, id=state(each.id), parent=state(each.parent))
            for each in before.states
        )
        transitions = tuple(
            replace(
                t, id=name("transition", t.id, before.id), source=state(t.source), targets=tuple(map(state, t.targets))
            )
            for t in before.transitions
        )
        return replace(before, id=name("machine", before.id), states=states, transitions=transitions)

    def changed(part: Any) -> Any:
        match part:
            case Var("thing", owner, _):
                return replace(part, owner=name("thing", owner))
            case Invoke():
                return replace(part, thing=name("thing", part.thing))
            case Rule():
                return replace(part, id=name("rule", part.id), thing=name("thing", part.thing))
            case Agent():
                return replace(part, name=name("agent", part.name, part.tenant))
            case Tool():
                return replace(part, name=name("tool", part.name), approval=name("approval", part.approval))
            case ToolCall():
                return replace(part, tool=name("tool", part.tool))
            case ToolSet("named"):
                return replace(part, name=name("tool", part.name))
            case ApprovalClass():
                return replace(part, name=name("approval", part.name))
            case Approval() | Ask():
                return replace(part, category=name("approval", part.category))
            case Predicate("approved" | "pending" | "refused", _, [category]):
                return replace(part, arguments=(constant(name("approval", category.data)),))
            case CallFilter():
                agents = (new for ref, new in names.items() if (ref.kind, ref.id) == ("agent", part.agent))
                return replace(part, agent=next(agents, part.agent), without=name("approval", part.without))
            case InState():
                return InState(name("machine", part.machine), name("state", part.state, part.machine))
            case Machine():
                return machine(part)
            case Property():
                return replace(part, id=name("property", part.id))
            case Source():
                return replace(part, rule=name("rule", part.rule))
            case Gap():
                return replace(part, thing=name("thing", part.thing))
            case KnownFinding():
                return replace(part, rules=tuple(name("rule", rule) for rule in part.rules))
        return part

    def change(part: Any) -> Any:
        new = with_entities_renamed(changed(part), entities, change) if entities else changed(part)
        return part if new == part else new

    def moved(ref: Ref) -> Ref:
        owner = name("machine", ref.owner) if ref.kind in ("state", "transition") else ref.owner
        return Ref(ref.kind, names.get(ref, ref.id), owner)

    notes = tuple(replace(n, id=name("note", n.id), machine=name("machine", n.machine)) for n in project.layout.notes)
    if all(ref.kind == "rule" for ref in names):
        # No expression names a rule, which spares a large project the walk.
        project = replace(substitute(replace(project, rules=()), change), rules=tuple(map(change, project.rules)))
    else:
        project = substitute(project, change)
    return replace(
        project,
        things=tuple(name("thing", thing) for thing in project.things),
        layout=replace(relabelled(project.layout, moved), notes=notes),
    )


def _checked(name: str) -> str:
    if not name.strip():
        raise EditError("A name cannot be empty.")
    return name.strip()
