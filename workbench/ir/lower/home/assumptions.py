"""What the verdict on a home assumes of the world, beyond what it does for any automation."""

from collections.abc import Iterator, Sequence

from workbench.ir.lower.home.clock_uses import CLOCK_ENTITIES, READS_CLOCK
from workbench.ir.lower.home.companions import follows_date
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.literals import domain_of
from workbench.ir.lower.home.wording import without_stand_ins
from workbench.language.plurals import listing
from workbench.model.events import At, Every, HomeTrigger, Trigger
from workbench.model.expressions import HomeCondition, Unknown, walk
from workbench.model.footprints import rule_expressions, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Rule

_REPORTING = ("sensor", "binary_sensor", "calendar")


def home_assumptions(
    authored: Project, rules: Sequence[Rule], world: World, unstarted: Sequence[str], undivided: Sequence[str]
) -> Iterator[str]:
    """The sentences for a home whose expansion has these rules.

    Nobody starts the `unstarted` scripts and scenes by hand, and nothing gets between the calls of the `undivided`.
    """
    if undivided:
        yield _naming("Devices answer so that no other automation runs between two calls of these", undivided)
    watched = sorted({var.owner for var in world.links.watched if var.scope == "thing"})
    if world.moments or any(map(READS_CLOCK.search, _open_templates(rules, watched, world))):
        told = "A time that is read from an entity, a secret or the sun is never that of another trigger"
        yield _naming(f"{told}, unless the files make it so", [moment for _, moment in world.moments])
    if any(_is_due_at_midnight(each) for rule in rules for each in triggers_of(rule)):
        sensors = [each for each in watched if domain_of(each) in _REPORTING and not world.readings.definition(each)]
        dated = [each for each in sensors if follows_date(each, world) or each in CLOCK_ENTITIES]
        if dated != sensors:
            others = f" other than {listing(dated)}" if dated else ""
            yield f"No sensor{others} changes with the date, at the stroke of midnight, unless its template says so."
    if any("unit_of_measurement" in each for rule in authored.authored for each in _settings_in(rule)):
        yield "A threshold is given in the unit that its entity reports in."
    if unstarted:
        yield _naming("Nobody starts these by hand", unstarted)


def _naming(fact: str, names: Sequence[str]) -> str:
    return f"{fact}: {without_stand_ins(listing(names))}." if names else f"{fact}."


def _open_templates(rules: Sequence[Rule], watched: Sequence[str], world: World) -> Iterator[str]:
    """The texts of what is not understood, and of the template entities that triggers follow."""
    nodes = (node for rule in rules for each in rule_expressions(rule) for node in walk(each))
    yield from (node.text for node in nodes if isinstance(node, Unknown))
    yield from (world.entities[each].settings for each in watched if world.entities[each].is_template)


def _is_due_at_midnight(trigger: Trigger) -> bool:
    if isinstance(trigger, Every):
        return trigger.offset % trigger.period == 0
    return isinstance(trigger, At) and (trigger.origin, trigger.seconds) == ("midnight", 0)


def _settings_in(rule: Rule) -> Iterator[str]:
    yield from (each.settings for each in triggers_of(rule) if isinstance(each, HomeTrigger))
    yield from (node.text for each in rule_expressions(rule) for node in walk(each) if isinstance(node, HomeCondition))
