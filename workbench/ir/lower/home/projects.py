"""A whole project through both passes."""

from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.assumptions import home_assumptions
from workbench.ir.lower.home.automations import AutomationExpansion
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.declarations import declarations
from workbench.ir.lower.home.exclusions import wiping_rules
from workbench.ir.lower.home.frames import Frame, Level, Unit, World
from workbench.ir.lower.home.literals import as_json
from workbench.ir.lower.home.manual_commands import manual_commands, manual_starts, manual_timers
from workbench.ir.lower.home.sequences import sequence
from workbench.ir.lower.home.strands import with_strand_gaps
from workbench.ir.lower.home.turns import with_turns
from workbench.ir.lower.home.undisclosed import with_undisclosed_entities
from workbench.ir.lower.home.world_rules import followers, world_rules
from workbench.model.expressions import TRUE
from workbench.model.footprints import Influence, machine_expressions, rule_expressions
from workbench.model.home import Entity, Home
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Gap, Rule

_HELPERS = ("timer.", "counter.", "input_")


class ExpandedHome(NamedTuple):
    project: Project
    unknowns: dict[str, tuple[Gap, ...]]


_last: list[tuple[Project, ExpandedHome]] = []


def expansion_of(project: Project) -> ExpandedHome:
    """Expands a home. The last result is kept, since the window and the verifier each ask for it."""
    for known, result in _last[:]:
        if known is project:
            return result
        if _inputs(known) == _inputs(project):
            made = result.project
            same = replace(
                project, rules=made.rules, variables=made.variables, properties=made.properties, home=made.home
            )
            return result._replace(project=same)
    _last[:] = [(project, result := fresh_expansion(project))]
    return result


def _inputs(project: Project) -> object:
    return project.rules, project.home, project.variables, project.effects, project.properties, project.machines


def fresh_expansion(project: Project, *, by_hand: bool = True) -> ExpandedHome:
    """Expands a home. Without `by_hand`, no person starts the actions of a script, a scene or a template entity."""
    world = World(project, sequence)
    expansions = {
        rule.id: AutomationExpansion(rule, world)
        for rule in project.rules
        if rule.enabled and rule.is_automation and not rule.agent
    }
    manual = [AutomationExpansion(rule, world) for rule in (manual_commands(world) if by_hand else ())]
    # One that starts switched off counts only if another can switch it on.
    while woken := [
        rule
        for rule in project.rules
        if rule.id not in expansions
        and ("turn_on" in world.commanded.get(rule.entity, ()) or rule.entity in world.perhaps_woken)
    ]:
        expansions |= {rule.id: AutomationExpansion(rule, world) for rule in woken}
    starts, unstarted = manual_starts(world, World(project, sequence)) if by_hand else ([], [])
    manual += [AutomationExpansion(rule, world) for rule in starts]
    updates = [AutomationExpansion(rule, world) for rule in project.home.updates]
    properties = tuple(_property(claim, world) for claim in project.properties)
    for rule in project.rules:
        if rule.enabled and rule.id not in expansions:
            world.links.add_pieces(rule.then)
            world.links.add_triggers(rule.on)
            for each in rule_expressions(rule):
                world.links.add_test(each)
    for each in (each for machine in project.machines for each in machine_expressions(machine)):
        world.links.add_test(each)
    helpers = [rule for flag, keepers in world.ages.rules.items() if flag in world.links.read for rule in keepers]
    for rule in helpers:
        world.links.add_triggers(rule.on)
    helpers += followers(world)
    rules = []
    for rule in project.rules:
        own, *more = expansions[rule.id].rules() if rule.id in expansions else [rule if rule.enabled else _idle(rule)]
        rules.append(own)
        helpers += more
    for update in updates:
        helpers += (replace(each, passive=True) for each in update.rules())
    helpers += (rule for each in manual for rule in each.rules())
    for make in world.helpers:
        helpers += make()
    helpers += manual_timers(world) if by_hand else ()
    rules += _with_free_ids([*helpers, *world_rules(world), *wiping_rules(world)], {rule.id for rule in rules})
    rules, undivided = with_turns(
        with_strand_gaps(rules), Influence(project), follows_failures=world.entities.follows_failures
    )
    rules = with_undisclosed_entities(world.ages.with_resets(rules, world.links.read), world, project.effects)
    declared = {each.var for each in project.variables}
    variables = (*project.variables, *(each for each in declarations(rules, world) if each.var not in declared))
    # Their settings say what a restart does to them.
    settings = {name: each for name, each in project.home.entities.items() if name.startswith(_HELPERS)}
    for rule in project.rules:
        if rule.entity and rule.on and (not rule.enabled or "restore" in world.entities.settings(rule.entity)):
            settings[rule.entity] = Entity(settings=as_json({"initial": rule.enabled}))
    assumptions = tuple(home_assumptions(project, rules, world, unstarted, undivided))
    home = Home(entities=settings, is_expanded=True, assumptions=assumptions)
    unknowns = {
        name: tuple(dict.fromkeys(each.unit.unknowns)) for name, each in expansions.items() if each.unit.unknowns
    }
    return ExpandedHome(
        replace(project, rules=tuple(rules), variables=variables, properties=properties, home=home), unknowns
    )


def _idle(rule: Rule) -> Rule:
    return replace(rule, on=(), when=TRUE, then=(), variables=())


def _property(claim: Property, world: World) -> Property:
    root, rule = Level(), Rule(claim.id)
    frame = Frame(world, Unit(rule, rule), root, root, root, [])
    condition, response = (evaluate(each, frame).holds for each in (claim.condition, claim.response))
    world.links.add_test(condition)
    world.links.add_test(response)
    return replace(claim, condition=condition, response=response)


def _with_free_ids(helpers: list[Rule], taken: set[str]) -> list[Rule]:
    """Gives the helper rules ids that are not taken. Those that other rules stop have a serial number already."""
    named = []
    for rule in helpers:
        while rule.id in taken:
            rule = replace(rule, id=f"{rule.id} (itself)")
        taken.add(rule.id)
        named.append(rule)
    return named
