"""Adds a property to the open project, whichever panel asks for it."""

import re

from msgspec.structs import replace

from workbench.language.printing import show_property
from workbench.model import edits
from workbench.model.expressions import InState
from workbench.model.properties import Property, PropertyKind
from workbench.model.refs import Ref
from workbench.ui.shell import Shell


def put_property(shell: Shell, claim: Property) -> None:
    """Add a property under a name made of its own words, unless the project has it already, and select it."""
    project = shell.document.project
    if known := next((each for each in project.properties if replace(each, id=claim.id) == claim), None):
        ref = Ref("property", known.id)
    else:
        text = f"{claim.kind} {claim.condition.state}" if isinstance(claim.condition, InState) else show_property(claim)
        # Of "lamp.state" the Thing says more, and of "hall.motion" the property.
        words = re.findall(r"\w+", re.sub(r"\w+\.(?!state\b)(?=\D)|\.state\b|\b(?:and|or|is)\b", "", text))
        name = "_".join(words[:5])
        project, ref = edits.add_property(project, replace(claim, id=name))
    shell.document.apply("Add Property", project, select=[ref])
    shell.show_message(f'The property "{ref.id}" is in the project. Press F5 to verify it.')


def ask_about(shell: Shell, state: Ref, kind: PropertyKind) -> None:
    put_property(shell, Property("", kind, InState(state.owner, state.id)))
