"""What the parts of a project read and change, once scripts and calls have been expanded into plain steps."""

import re
from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from workbench.checks.validation import problems_in
from workbench.ir.lower.expansion import expanded
from workbench.model.events import ENTITY_ID, Event, has_entity_id, is_run_local
from workbench.model.expressions import Var
from workbench.model.footprints import Influence, reads
from workbench.model.home import Home
from workbench.model.project import Project
from workbench.model.steps import Invoke, Raise, ToolCall, flatten


class RuleAccess(Struct):
    """What a rule reads and changes: variables, events, Things that get commands, and tools."""

    read: set[Hashable] = set()
    changed: set[Hashable] = set()


def as_checked(project: Project) -> Project:
    """The expanded project or, if validation refuses it, the project as it is."""
    return project if problems_in(project) else expanded(project)


def rule_footprints(project: Project) -> dict[str, RuleAccess]:
    """What each enabled rule reads and changes, by its id.

    A helper rule counts for the rule that it acts for, or else under its own id.
    """
    plain = as_checked(project)
    influence = Influence(plain)
    footprints: dict[str, RuleAccess] = defaultdict(RuleAccess)
    for rule in plain.rules:
        if rule.enabled and not rule.passive:
            footprint = footprints[rule.origin or rule.id]
            footprint.read.update(var for var in reads(rule) if _is_public(var))
            footprint.read.update(("event", each.name) for each in rule.on if isinstance(each, Event))
            footprint.changed.update(var for var in influence.of_rule(rule) if _is_public(var))
            for step in flatten(rule.then):
                if isinstance(step, Raise):
                    footprint.changed.add(("event", step.event))
                elif isinstance(step, ToolCall):
                    footprint.changed.add(("tool", rule.agent, step.tool))
                elif isinstance(step, Invoke) and not rule.on:  # An automation's other calls are messages and logs.
                    footprint.changed.add(("Thing", step.thing))
    _add_unread_targets(project, footprints)
    return dict(footprints)


def _add_unread_targets(project: Project, footprints: dict[str, RuleAccess]) -> None:
    """Count each entity that the text of a partly read rule leads to as changed by that rule."""
    unread = {rule.id for rule in project.rules if rule.enabled and rule.gaps}
    changed = [
        key for each in footprints.values() for key in each.changed if isinstance(key, Var) and has_entity_id(key)
    ]
    for source in project.sources:
        if source.rule in unread:
            named = entities_behind(source.standalone or source.text, project.home)
            footprints[source.rule].changed.update(var for var in changed if var.owner in named)


def entities_behind(text: str, home: Home) -> set[str]:
    """The entities that a text names, and those in the scripts, scenes, groups, areas and blueprints that it names."""
    definitions: dict[str, object] = {**home.entities, **home.registered, **{each.id: each for each in home.scripts}}
    definitions |= {key.rpartition(" ")[2]: members for key, members in home.located.items()}
    definitions |= {re.findall(r"\w+", path.lower())[-2]: held for path, held in home.macros.items()}
    pending = [text, *(held for path, held in home.blueprints.items() if path.split("/", 2)[-1] in text)]
    named: set[str] = set()
    for each in pending:
        fresh = {*ENTITY_ID.findall(each.lower()), *re.findall(r"\w+", each.lower())} - named
        named |= fresh
        pending += (repr(definitions[name]) for name in fresh if name in definitions)
    return {name for name in named if "." in name}


def _is_public(var: Var) -> bool:
    return var.scope not in ("local", "hidden", "state") and not is_run_local(var)
