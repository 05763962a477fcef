"""What the verdict on a home assumes, beyond what it does for any automation."""

from collections.abc import Iterator

from workbench.ir.lower.home.clock_uses import READS_CLOCK
from workbench.ir.lower.home.literals import INTENT_SCRIPT, domain_of
from workbench.ir.lower.home.moments import is_moment
from workbench.model.events import HomeTrigger
from workbench.model.expressions import HomeCondition, Unknown, walk
from workbench.model.footprints import rule_expressions, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Rule


def home_assumptions(authored: Project, core: Project) -> Iterator[str]:
    if not core.home.is_expanded:
        return
    yield "A run is seen halfway only at a wait, or by an automation that it starts and that tests what it takes back."
    nodes = (node for rule in core.rules for each in rule_expressions(rule) for node in walk(each))
    if any(is_moment(each) for rule in core.rules for each in triggers_of(rule)) or any(
        isinstance(node, Unknown) and READS_CLOCK.search(node.text) for node in nodes
    ):
        yield "A time that is read from an entity, a secret or the sun meets another only if the files say so."
    if any("unit_of_measurement" in each for rule in authored.authored for each in _settings_in(rule)):
        yield "A threshold is given in the unit that its entity reports in."
    if authored.home.scripts or not {"scene", INTENT_SCRIPT}.isdisjoint(map(domain_of, authored.home.entities)):
        yield "A script or scene is not started by hand if the files call it, or if it waits or has an unknown call."


def _settings_in(rule: Rule) -> Iterator[str]:
    yield from (each.settings for each in triggers_of(rule) if isinstance(each, HomeTrigger))
    yield from (node.text for each in rule_expressions(rule) for node in walk(each) if isinstance(node, HomeCondition))
