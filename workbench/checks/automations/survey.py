"""Every check of a project's edge-triggered rules."""

from itertools import chain

from workbench.checks.automations.cascades import cascade_checks, loop_checks
from workbench.checks.automations.dead_ends import dead_checks
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.overrides import override_checks
from workbench.checks.automations.races import race_checks, redundancy_checks
from workbench.checks.automations.relays import relay_checks
from workbench.checks.automations.self_races import self_race_checks
from workbench.checks.automations.wiring import Wiring
from workbench.checks.pacing import Work, paced
from workbench.language.printing import shortened, show
from workbench.model.expressions import FALSE, Arithmetic, Unknown, walk
from workbench.model.findings import Finding
from workbench.model.footprints import rule_expressions
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Undecided
from workbench.model.rules import Rule
from workbench.model.steps import Grant, Script, ToolCall, flatten
from workbench.workers.pool import Pool

_MAX_SHOWN = 3


async def survey(project: Project, pool: Pool, timeout: float, wanted: Finding | None = None) -> Inquiry:
    inquiry = Inquiry(Wiring(project), pool, timeout, wanted)
    automations = [rule for rule in project.rules if rule.is_automation and rule.enabled]
    if automations:
        await paced(inquiry.wiring.add_rules())
        await paced(_note_limits(inquiry, automations))
        kinds = (
            race_checks,
            self_race_checks,
            loop_checks,
            override_checks,
            relay_checks,
            redundancy_checks,
            dead_checks,
            cascade_checks,
        )
        await inquiry.asker.carry_out(chain.from_iterable(checks(inquiry) for checks in kinds))
    return inquiry


def _note_limits(inquiry: Inquiry, rules: list[Rule]) -> Work[None]:
    for rule in rules:
        _note_limits_of(inquiry, rule)
        yield


def _note_limits_of(inquiry: Inquiry, rule: Rule) -> None:
    subject = Ref("rule", rule.id)
    reasons = [gap.reason for gap in rule.open_gaps(inquiry.wiring.effects)]
    if any(isinstance(step, ToolCall | Grant | Script) for step in flatten(rule.then)):
        reasons.append("tool calls, grants and scripts are checked only in rules without events, waits and branches")
    if reasons:
        inquiry.unverified.append(Undecided("unsupported", f"{rule.title}: {_some(reasons)}.", (rule.id,), subject))
    if rule.gaps and not rule.on and rule.when == FALSE:
        inquiry.add("never_fires", f"{rule.title} never runs: {rule.gaps[0].reason}.", (rule.id,))
    inquiry.approximated += [
        f"{rule.title}: left out ({gap.accepted}): {gap.reason}" for gap in rule.gaps if gap.accepted
    ]
    nodes = (node for each in rule_expressions(rule) for node in walk(each) if isinstance(node, Unknown | Arithmetic))
    if texts := list(dict.fromkeys(node.text if isinstance(node, Unknown) else show(node) for node in nodes)):
        inquiry.approximated.append(f"{rule.title}: unknown: {_some(list(map(shortened, texts)))}")


def _some(texts: list[str]) -> str:
    more = len(texts) - _MAX_SHOWN
    return "; ".join(texts[:_MAX_SHOWN]) + (f"; and {more} more" if more > 0 else "")
