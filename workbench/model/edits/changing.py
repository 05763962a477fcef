"""Putting a changed element in the place of the one with the same id, or at the end if there is none."""

from msgspec.structs import replace

from workbench.model.edits.lookup import Named, machine_of
from workbench.model.layout import Note
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable


def put_rule(project: Project, rule: Rule) -> Project:
    if any(script.id == rule.id for script in project.home.scripts):
        return replace(project, home=replace(project.home, scripts=_put(project.home.scripts, rule)))
    return replace(project, rules=_put(project.rules, rule))


def put_machine(project: Project, machine: Machine) -> Project:
    return replace(project, machines=_put(project.machines, machine))


def put_state(project: Project, machine: str, state: State) -> Project:
    owner = machine_of(project, machine)
    return put_machine(project, replace(owner, states=_put(owner.states, state)))


def put_transition(project: Project, machine: str, transition: Transition) -> Project:
    owner = machine_of(project, machine)
    return put_machine(project, replace(owner, transitions=_put(owner.transitions, transition)))


def put_property(project: Project, claim: Property) -> Project:
    return replace(project, properties=_put(project.properties, claim))


def put_note(project: Project, note: Note) -> Project:
    return replace(project, layout=replace(project.layout, notes=_put(project.layout.notes, note)))


def declare(project: Project, variable: Variable) -> Project:
    if all(each.var != variable.var for each in project.variables):
        return replace(project, variables=(*project.variables, variable))
    return replace(project, variables=tuple(variable if v.var == variable.var else v for v in project.variables))


def _put(elements: tuple[Named, ...], element: Named) -> tuple[Named, ...]:
    for index, each in enumerate(elements):
        if each.id == element.id:
            return (*elements[:index], element, *elements[index + 1 :])
    return (*elements, element)
