"""Single elements of a project as the JSON that the project file has for them, and edits in those terms."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.project_file.codecs import Faults
from workbench.formats.project_file.schema import codec_for
from workbench.language.expression_parser import NO_CONTEXT
from workbench.language.printing import quote, show_variable
from workbench.model import edits
from workbench.model.machines import State, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable

EditKind: TypeAlias = Literal["rule", "state", "transition", "property", "variable"]
_TYPES = {"rule": Rule, "state": State, "transition": Transition, "property": Property, "variable": Variable}


class Edit(Struct, frozen=True):
    """Puts an element in the place of the one with its id, or adds it, or removes the one that `remove` names."""

    kind: EditKind
    put: Mapping[str, Any] | None = None
    remove: str = ""
    machine: str = ""  # Of a state or a transition. A project with one machine need not name it.


def elements(project: Project) -> Iterator[tuple[Ref, object]]:
    yield from ((Ref("tool", each.name), each) for each in project.tools)
    yield from ((Ref("approval", each.name), each) for each in project.approvals)
    yield from ((Ref("tenant", each.name), each) for each in project.tenants)
    yield from ((Ref("variable", show_variable(each.var)), each) for each in project.variables)
    yield from ((Ref("rule", each.id), each) for each in project.authored)
    for machine in project.machines:
        yield from ((Ref("state", each.id, machine.id), each) for each in machine.states)
        yield from ((Ref("transition", each.id, machine.id), each) for each in machine.transitions)
    yield from ((Ref("property", each.id), each) for each in project.properties)


def as_json(element: object) -> dict[str, Any]:
    """An element as the project file has it. Raises ProblemsError."""
    kind: Any = type(element)
    try:
        return dict(codec_for(kind).encode(element, NO_CONTEXT))
    except Faults as faults:
        raise ProblemsError(Problem("", str(fault)) for fault in faults.faults) from None


def edits_between(before: Project, after: Project) -> Iterator[dict[str, Any]]:
    """The fields of the Edits that make the rules of one project those of the other."""
    old, new = ({rule.id: rule for rule in project.authored} for project in (before, after))
    yield from ({"kind": "rule", "remove": name} for name in old if name not in new)
    yield from ({"kind": "rule", "put": as_json(rule)} for name, rule in new.items() if old.get(name) != rule)


def edited(project: Project, changes: Iterable[Edit]) -> Project:
    """Applies the edits to the project. Raises ProblemsError."""
    for number, edit in enumerate(changes, 1):
        try:
            project = _edited(project, edit)
        except Faults as faults:
            raise ProblemsError(Problem(f"edit {number}", str(fault)) for fault in faults.faults) from None
        except edits.EditError as error:
            raise refusal(f"edit {number}", str(error)) from None
    return project


def _edited(project: Project, edit: Edit) -> Project:
    if edit.kind not in _TYPES or (edit.put is None) == (not edit.remove):
        raise edits.EditError(f"give a kind ({', '.join(_TYPES)}), and either an element to put or an id to remove")
    machine = _machine(project, edit) if edit.kind in ("state", "transition") else ""
    if edit.put is None:
        gone = Ref(edit.kind, edit.remove, machine)
        found = next((element for ref, element in elements(project) if ref == gone), None)
        if found is None:
            raise edits.EditError(f"there is no {edit.kind} {quote(edit.remove)}")
        if isinstance(found, Variable):
            return replace(project, variables=tuple(each for each in project.variables if each is not found))
        return edits.remove(project, [gone])
    # The file's reader takes a decimal as text, so that it stays exact.
    data = json.loads(json.dumps(edit.put), parse_float=str)
    match element := codec_for(_TYPES[edit.kind]).decode(data, NO_CONTEXT):
        case Rule():
            return edits.put_rule(project, element)
        case State():
            return edits.put_state(project, machine, element)
        case Transition():
            return edits.put_transition(project, machine, element)
        case Property():
            return edits.put_property(project, element)
    return edits.declare(project, element)


def _machine(project: Project, edit: Edit) -> str:
    names = [machine.id for machine in project.machines]
    if edit.machine in names or (not edit.machine and len(names) == 1):
        return edit.machine or names[0]
    raise edits.EditError(f"name the machine of the {edit.kind}: {', '.join(names) or 'the project has none'}")
