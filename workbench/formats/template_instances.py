"""Writes templates out for the formats that have none."""

import re
from typing import Any

from msgspec.structs import replace

from workbench.formats.export_obstacles import Obstacles
from workbench.ir.lower.templates import instantiated
from workbench.model.edits.lookup import fresh_name
from workbench.model.edits.parts import substitute
from workbench.model.edits.renaming import renamed
from workbench.model.expressions import Var, shared
from workbench.model.layout import Layout
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref


def without_templates(project: Project, format_title: str) -> Project:
    """A machine for each instance, with plain names: `P(1).x` becomes `P_1_x`. Raises ProblemsError."""
    has_code = project.has_code
    project, problems = instantiated(project)
    if problems:
        raise ProblemsError(problems)
    obstacles = Obstacles(format_title)
    for machine in project.machines:
        obstacles.subject = Ref("machine", machine.instance_of or machine.id)
        if any(each.sync for each in machine.transitions) or machine.priority:
            obstacles.add("channels or priorities")
        if any(each.running for each in machine.states):
            obstacles.add("rates that depend on variables")
        if any(each.committed for each in machine.states):
            obstacles.add("committed states")
    obstacles.raise_any()
    if not has_code:
        return project
    taken = {each.var.name for each in project.variables if each.var.scope == "shared"}

    def plain(name: str) -> str:
        taken.add(fresh := fresh_name("_".join(re.findall(r"\w+", name.replace("-", "m"))), taken))
        return fresh

    variables = {each.var: shared(plain(each.var.name)) for each in project.variables if each.var.scope == "instance"}
    taken.clear()
    names = {Ref("machine", machine.id): plain(machine.id) for machine in project.machines}
    for machine in project.machines:
        taken = {state.id for state in machine.states}
        names |= {Ref("state", each.id, machine.id): plain(each.id) for each in machine.states if each.id[0] == "("}

    def change(part: Any) -> Any:
        return variables.get(part, part) if isinstance(part, Var) else part

    machines = tuple(replace(machine, instance_of="") for machine in project.machines)
    return renamed(substitute(replace(project, machines=machines, layout=Layout(), channels=()), change), names)
