"""Mistakes in how rules and properties name the entities of a home."""

from collections.abc import Iterator

from workbench.language.printing import quote, show_variable
from workbench.model.expressions import Var, variables_in
from workbench.model.footprints import property_expressions, reads, writes
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import flatten


def entities_without_state(project: Project) -> Iterator[Problem]:
    """Finds entities that are named without an attribute.

    `light.porch` alone would be the property `porch` of a Thing called `light`.
    """
    automations = [rule for rule in project.rules if rule.on]
    used = {Ref("rule", rule.id): [*reads(rule), *writes(rule)] for rule in automations}
    for claim in project.properties if automations else ():
        used[Ref("property", claim.id)] = [var for each in property_expressions(claim) for var in variables_in(each)]
    suspects = {var for found in used.values() for var in found if var.scope == "thing" and "." not in var.owner}
    if not suspects:
        return
    from workbench.model.edits.entities import called_entities

    steps = (step for rule in (*automations, *project.home.scripts) for step in flatten(rule.then))
    entities = {*project.things, *project.home.entities, *(name for step in steps for name in called_entities(step))}
    entities.update(var.owner for found in used.values() for var in found)
    domains = {name.partition(".")[0] for name in entities if "." in name} if project.is_home else set()
    for subject, found in used.items():
        for var in dict.fromkeys(found):
            name = f"{var.owner}.{var.name}"
            if var in suspects and (name in entities or var.owner in domains):
                message = f"{name} is an entity; write {show_variable(Var('thing', name, 'state'))} for its state"
                yield Problem(f"{subject.kind} {quote(subject.id)}", message, subject)


def known_states(project: Project) -> dict[Var, Variable]:
    """For the entities in the properties of an imported home, the states that they can have."""
    if not project.properties or not any(rule.entity for rule in project.rules):
        return {}
    from workbench.ir.lower.home.entities import Entities

    entities = Entities(project)
    named = (var for claim in project.properties for each in property_expressions(claim) for var in variables_in(each))
    states = {var: entities.states(var.owner) for var in named if var.name == "state"}
    return {var: Variable(var, "enumeration", each) for var, each in states.items() if each}
