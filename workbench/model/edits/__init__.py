"""Edits: pure functions from a project to a new one that shares its untouched parts.

Those that make or rename something return the project and the element's Ref. A refusal is an EditError.
"""

from workbench.model.edits.adding import (
    add_agent,
    add_machine,
    add_note,
    add_property,
    add_rule,
    add_state,
    add_thing,
    add_transition,
)
from workbench.model.edits.agents import (
    add_approval,
    add_tools,
    fit_for_its_steps,
    put_approval,
    put_tenant,
    put_tool,
    with_agent,
)
from workbench.model.edits.arranging import bend, collapse, keep_layout, move
from workbench.model.edits.changing import (
    declare,
    put_machine,
    put_note,
    put_property,
    put_rule,
    put_state,
    put_transition,
)
from workbench.model.edits.clipboard import copy, duplicate, paste
from workbench.model.edits.connecting import add_condition, add_step, reconnect, reparent, set_initial, set_parallel
from workbench.model.edits.lookup import (
    EditError,
    agents_in,
    exists,
    fresh_name,
    machine_of,
    note_of,
    property_of,
    rule_of,
    state_of,
    things_in,
    transition_of,
)
from workbench.model.edits.removing import remove, remove_variable, without_uses
from workbench.model.edits.renaming import rename, rename_tenant, rename_variable

__all__ = [
    "EditError",
    "add_agent",
    "add_approval",
    "add_condition",
    "add_machine",
    "add_note",
    "add_property",
    "add_rule",
    "add_state",
    "add_step",
    "add_thing",
    "add_tools",
    "add_transition",
    "agents_in",
    "bend",
    "collapse",
    "copy",
    "declare",
    "duplicate",
    "exists",
    "fit_for_its_steps",
    "fresh_name",
    "keep_layout",
    "machine_of",
    "move",
    "note_of",
    "paste",
    "property_of",
    "put_approval",
    "put_machine",
    "put_note",
    "put_property",
    "put_rule",
    "put_state",
    "put_tenant",
    "put_tool",
    "put_transition",
    "reconnect",
    "remove",
    "remove_variable",
    "rename",
    "rename_tenant",
    "rename_variable",
    "reparent",
    "rule_of",
    "set_initial",
    "set_parallel",
    "state_of",
    "things_in",
    "transition_of",
    "with_agent",
    "without_uses",
]
