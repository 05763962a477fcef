"""Entities that follow others in a way that is not known at all, as a template in the YAML of a running home does.

Such an entity may change with any event and after any write. A test of it is unknown each time that it is made, and a
rule that it can start or wake has a gap, unless nothing can come of that rule's running at the wrong moment.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from workbench.ir.lower.home.frames import World
from workbench.language.printing import show
from workbench.model.events import expressions_of
from workbench.model.expressions import Compare, Expr, Unknown, Value, rewrite, variables_in
from workbench.model.footprints import reads, things_followed, triggers_of, writes
from workbench.model.rules import Effect, Gap, Rule
from workbench.model.steps import Invoke, Raise, Stop, Write, flatten, rewrite_steps


def with_undisclosed_entities(rules: list[Rule], world: World, effects: Sequence[Effect]) -> list[Rule]:
    """The expanded rules, with their tests of such entities made unknown and their gaps added."""
    origins = {name: name for name in world.entities.home.entities if world.entities.is_undisclosed(name)}
    if not origins:
        return rules
    while followers := {
        var.owner: origins[heard]
        for rule in rules
        if rule.passive
        for heard in _heard(rule) & origins.keys()
        for var in writes(rule)
        if var.scope == "thing" and var.owner not in origins
    }:
        origins |= followers
    gaps: dict[str, dict[Gap, None]] = {}
    for rule in rules:
        heard = [] if rule.passive else sorted(_heard(rule) & origins.keys())
        if heard and not _is_harmless(rule, world, effects):
            gaps.setdefault(rule.origin or rule.id, {}).update(dict.fromkeys(_gap(origins[each]) for each in heard))

    def unsure(node: Expr) -> Expr:
        is_open = isinstance(node, Compare) and any(var.owner in origins for var in variables_in(node))
        return Unknown(f"whether {show(node)}, which follows entities that are not known") if is_open else node

    def changed(rule: Rule) -> Rule:
        known = {gap.reason for gap in rule.gaps}
        new = tuple(gap for gap in gaps.get(rule.id, ()) if gap.reason not in known)
        if not rule.passive and any(var.owner in origins for var in reads(rule)):
            rule = replace(rule, when=rewrite(rule.when, unsure), then=rewrite_steps(rule.then, unsure))
        return replace(rule, gaps=rule.gaps + new) if new else rule

    return list(map(changed, rules))


def _heard(rule: Rule) -> set[str]:
    """The entities whose changes can start the rule or end one of its waits."""
    triggers = triggers_of(rule)
    named = {var.owner for each in expressions_of(triggers) for var in variables_in(each)}
    return named.union(*map(things_followed, triggers))


def _is_harmless(rule: Rule, world: World, effects: Sequence[Effect]) -> bool:
    """Whether it sets off nothing, and writes only constants that every other writer agrees with."""
    links, causes = world.links, {each.cause.target for each in effects if isinstance(each.cause, Write)}
    for var in writes(rule):
        values = links.written.get(var, ())
        is_agreed = len(values) == 1 and all(isinstance(each, Value) for each in values)
        if var.scope != "local" and (not is_agreed or links.is_observed(var.owner) or var in causes):
            return False
    return not any(
        isinstance(step, Raise)
        or (isinstance(step, Stop) and step != Stop())
        or (isinstance(step, Invoke) and (step.thing, step.command) in world.causes)
        for step in flatten(rule.then)
    )


def _gap(entity: str) -> Gap:
    return Gap(
        f"it reacts to {entity}, and Home Assistant does not tell which entities that follows; "
        "import the configuration folder to have it checked"
    )
