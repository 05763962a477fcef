"""Finding elements, and names that are still free."""

import re
from collections.abc import Container, Iterable
from operator import attrgetter
from typing import TypeVar

from workbench.model.edits.entities import called_entities
from workbench.model.edits.parts import parts_of
from workbench.model.events import is_run_local
from workbench.model.expressions import Var
from workbench.model.layout import Note
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import Invoke

Named = TypeVar("Named", bound=Rule | Machine | State | Transition | Property | Note)

_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})", re.DOTALL)


class EditError(ValueError):
    """An edit that cannot be made. The message is a sentence for the user."""


def fresh_name(wanted: str, taken: Container[str]) -> str:
    """`wanted` if it is free, and otherwise the next free number after it: lamp, lamp_2, lamp_3."""
    if wanted not in taken:
        return wanted
    numbered = _NUMBERED.fullmatch(wanted)
    stem, count = (numbered[1], int(numbered[2]) + 1) if numbered else (wanted + "_", 2)
    while f"{stem}{count}" in taken:
        count += 1
    return f"{stem}{count}"


def ids_of(elements: Iterable[Named]) -> set[str]:
    return {element.id for element in elements}


def rule_of(project: Project, rule: str) -> Rule:
    return _named(project.authored, rule, "rule")


def machine_of(project: Project, machine: str) -> Machine:
    return _named(project.machines, machine, "machine")


def state_of(project: Project, ref: Ref) -> State:
    return _named(machine_of(project, ref.owner).states, ref.id, "state")


def transition_of(project: Project, ref: Ref) -> Transition:
    return _named(machine_of(project, ref.owner).transitions, ref.id, "transition")


def property_of(project: Project, claim: str) -> Property:
    return _named(project.properties, claim, "property")


def note_of(project: Project, note: str) -> Note:
    return _named(project.layout.notes, note, "note")


def thing_named_by(part: object) -> str:
    """The Thing that this very structure names, or nothing."""
    if isinstance(part, Var):
        return part.owner if part.scope == "thing" and not is_run_local(part) else ""
    return part.thing if isinstance(part, Invoke | Rule) else ""


def things_in(project: Project) -> list[str]:
    """The declared Things, and then those that are only mentioned."""
    named = (name for part in parts_of(project) for name in (thing_named_by(part), *called_entities(part)))
    return list(dict.fromkeys((*project.things, *filter(None, named))))


def agents_in(project: Project) -> list[Agent]:
    return list(
        dict.fromkeys(
            (
                *project.agents,
                *(each.agent for each in project.rules if each.agent),
                *(each.agent for each in project.machines if each.agent),
            )
        )
    )


def exists(project: Project, ref: Ref) -> bool:
    """Whether the element is there. Variables exist without a declaration, so they always are."""
    match ref.kind:
        case "thing":
            return ref.id in project.things or any(thing_named_by(part) == ref.id for part in parts_of(project))
        case "agent":
            return Agent(ref.owner, ref.id) in agents_in(project)
        case "rule":
            return ref.id in map(attrgetter("id"), project.authored)
        case "machine":
            return ref.id in ids_of(project.machines)
        case "property":
            return ref.id in ids_of(project.properties)
        case "tool":
            return any(each.name == ref.id for each in project.tools)
        case "approval":
            return any(each.name == ref.id for each in project.approvals)
        case "note":
            return ref.id in ids_of(project.layout.notes)
        case "effect":
            return ref.id in map(str, range(len(project.effects)))
        case "state":
            return any(ref.id in ids_of(each.states) for each in project.machines if each.id == ref.owner)
        case "transition":
            return any(ref.id in ids_of(each.transitions) for each in project.machines if each.id == ref.owner)
        case _:
            return True


def _named(elements: Iterable[Named], name: str, what: str) -> Named:
    for element in elements:
        if element.id == name:
            return element
    raise EditError(f'There is no {what} "{name}".')
