"""Leaves a machine's sends to itself out of a search to which they add nothing."""

from msgspec.structs import replace

from workbench.ir.lower.scxml.blocks import machine_without_writes
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property


def without_own_sends(project: Project, claim: Property) -> Project:
    """The project without the sends that add nothing to a search for the claim.

    What may come from outside at any time need not also be timed and queued, as long as nothing asks about time.
    """
    dispensable = {var for each in project.machines if each.interpreter for var in each.interpreter.dispensable}
    is_timed = any(each.type == "clock" and each.var not in dispensable for each in project.variables) or any(
        way.after is not None for each in project.machines for way in each.transitions
    )
    if claim.kind not in ("never", "always", "reachable") or is_timed or project.rules:
        return project

    def reduced(machine: Machine) -> Machine:
        if not (machine.interpreter and machine.interpreter.dispensable):
            return machine
        return machine_without_writes(
            replace(machine, interpreter=replace(machine.interpreter, duties=())), dispensable
        )

    variables = tuple(each for each in project.variables if each.var not in dispensable)
    return replace(project, machines=tuple(map(reduced, project.machines)), variables=variables)
