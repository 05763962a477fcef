"""Gives templates, channels, arrays, records, functions and quantifiers their meaning, as plain machines."""

from msgspec.structs import replace

from workbench.model.machines import VARIANT_MARK
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref


def instantiated(project: Project) -> tuple[Project, list[Problem]]:
    """The project with an instance for each use of a template, and what is wrong with its code."""
    if not project.has_code:
        return project, []
    from workbench.ir.lower.templates.instances import instances_of

    result = instances_of(project)
    return result.project, [each.problem for each in result.problems]


def new_problems(before: Project, after: Project) -> list[Problem]:
    """What is wrong with the code after an edit, and was not before."""
    known = instantiated(before)[1]
    return [each for each in instantiated(after)[1] if each not in known]


def as_drawn(ref: Ref, project: Project) -> Ref:
    """The element of a template that an element of one of its instances stands for. Any other stays as it is."""
    if ref.kind not in ("machine", "state", "transition"):
        return ref
    templates = {}
    if all(machine.id != (ref.owner or ref.id) for machine in project.machines) and project.has_code:
        from workbench.ir.lower.templates.instances import template_ids

        templates = template_ids(project)
    if ref.kind == "machine":
        return replace(ref, id=templates.get(ref.id) or ref.id)
    name = ref.id.partition(VARIANT_MARK)[0] if ref.kind == "transition" else ref.id
    return Ref(ref.kind, name, templates.get(ref.owner) or ref.owner)
