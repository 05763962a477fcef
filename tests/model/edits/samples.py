"""A small project to edit."""

from workbench.language.parsing import parse_property
from workbench.model import edits
from workbench.model.refs import Ref

DOOR = Ref("machine", "door")


def starts(project):
    """Where each region's initial arrow points."""
    machine = project.machines[0]
    dots = {each.id: each.parent for each in machine.states if each.kind == "initial"}
    return {dots[each.source]: each.targets for each in machine.transitions if each.source in dots}


def claiming(project, text):
    return edits.put_property(project, parse_property(text, "claim"))
