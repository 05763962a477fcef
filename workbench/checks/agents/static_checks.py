"""The findings of rule JSON that need no search, for agent rules with events or waits and for machines.

Each is outlined as a level-triggered rule with its calls, approvals and grants, and judged as such a rule is.
"""

from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import replace

from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.rule_findings import review
from workbench.ir.lower.agents.callers import Caller, Cast, is_set
from workbench.language.printing import quote
from workbench.model.events import Becomes
from workbench.model.expressions import APPROVAL_TESTS, TRUE, And, Expr, Not, Or, Predicate, Var, all_of, any_of
from workbench.model.findings import KINDS, Finding
from workbench.model.project import Project, Settings
from workbench.model.report import Report
from workbench.model.rules import Rule
from workbench.model.steps import (
    HIGH_IMPACT,
    Approval,
    Await,
    Branch,
    Delay,
    Grant,
    Revoke,
    Step,
    ToolCall,
    While,
    blocks_of,
    flatten,
)
from workbench.workers.jobs import OnProgress
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

_KINDS = (
    "approval_gate_bypass",
    "sovereignty_violation",
    "capability_shadowing",
    "pack_tool_composition_mismatch",
    "authority_escalation",
    "likely_misspelling",
    "no_jurisdiction_list",
)


async def outline_findings(project: Project, pool: Pool, timeout: float, tell: OnProgress) -> Report:
    """Checks the calls and grants of a project with agents, as far as the checks of pairs do not."""
    cast = await in_thread(Cast, project)
    uneven = await in_thread(tuple, _uneven_risks(cast))
    level = {caller.ref.id for caller in cast.callers if caller.is_level_triggered}
    if len(level) == len(cast.callers):
        return Report(uneven)
    rules = tuple(_outline(caller, cast) for caller in cast.callers)
    outlined = Project(rules=rules, settings=Settings(project.settings.jurisdictions))
    index = RuleIndex(outlined, pool)
    await index.update(list(rules), timeout, tell)
    report = await in_thread(review, outlined, index, ())
    machines = {caller.title: caller for caller in cast.callers if not caller.rule}
    level_calls = any(isinstance(step, ToolCall) for c in cast.callers if c.ref.id in level for step in c.steps())
    findings = [
        _about_machine(each, machines[each.rules[0]]) if each.rules and each.rules[0] in machines else each
        for each in report.findings
        if each.kind in _KINDS and not (level.issuperset(each.rules) if each.rules else level_calls)
    ]
    return Report((*uneven, *(replace(each, example=None) for each in findings)), unverified=report.unverified)


def _outline(caller: Caller, cast: Cast) -> Rule:
    serials = count()

    def outlined(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, ToolCall):
                declared = cast.tools.get(step.tool)
                yield ToolCall(step.tool, (), "", declared.jurisdiction) if declared else replace(step, arguments=())
            elif isinstance(step, Approval) or (isinstance(step, Grant) and caller.rule):
                yield step
            else:
                # What a branch tests may change during a wait, so each may go either way, and a loop may not run.
                for arms in [blocks_of(step)] if isinstance(step, Branch) else [(each, ()) for each in blocks_of(step)]:
                    then, otherwise = (tuple(outlined(arm)) for arm in arms)
                    if then or otherwise:
                        yield Branch(is_set(Var("env", "", f"branch {next(serials)}")), then, otherwise)

    steps = tuple(step for body in caller.bodies for step in outlined(body))
    if caller.rule is None:
        return Rule(caller.title, then=steps, agent=caller.agent)
    rule = caller.rule
    when = _outlined_condition(rule)
    return Rule(rule.id, when, steps, agent=rule.agent, priority=rule.priority, authority=rule.authority)


def _outlined_condition(rule: Rule) -> Expr:
    """What the rule's triggers and condition ask of its tenant. Each other test may hold or fail.

    What a trigger has found may have changed by the time of a grant, and so may the condition after a wait or a
    `revoke`. A grant then still enables the rule, and the rule's own grants need no more than its authority.
    """
    flags: dict[object, Expr] = {}

    def free(test: object) -> Expr:
        return flags.setdefault(test, is_set(Var("env", "", f"test {len(flags)} of {rule.id}")))

    def outlined(test: Expr, is_past: bool = False) -> Expr:
        if isinstance(test, And | Or):
            return type(test)(tuple(outlined(each, is_past) for each in test.operands))
        if isinstance(test, Not):
            return Not(outlined(test.operand, is_past))
        if isinstance(test, Predicate) and test.name not in APPROVAL_TESTS:
            return free(test) if is_past and not test.name.startswith("authority") else test
        return test if test == TRUE else free(test)

    def now_or_earlier(test: Expr) -> Expr:
        return any_of(dict.fromkeys([outlined(test), outlined(test, is_past=True)]))

    triggers = [now_or_earlier(each.condition) if isinstance(each, Becomes) else free(each) for each in rule.on]
    interruptions = (Approval | Await | Delay | While | Revoke) if rule.is_automation else Revoke
    may_lapse = any(isinstance(step, interruptions) for step in flatten(rule.then))
    when = now_or_earlier(rule.when) if may_lapse else outlined(rule.when)
    return all_of([any_of(triggers), when]) if triggers else when


def _about_machine(finding: Finding, machine: Caller) -> Finding:
    message = finding.message.replace(quote(machine.title), machine.subject, 1)
    return replace(finding, message=message, rules=(), elements=(machine.ref,))


def _uneven_risks(cast: Cast) -> Iterator[Finding]:
    """Finds undeclared tools that are `high_impact` in only some calls.

    Without a declaration each call states its own risk, and the one that forgets it needs no approval.
    """
    callers: dict[tuple[str, bool], dict[str, None]] = {}
    for caller in () if cast.tools else cast.callers:
        for step in caller.steps():
            if isinstance(step, ToolCall):
                callers.setdefault((step.tool, step.capability == HIGH_IMPACT), {})[caller.ref.id] = None
    for (tool, is_high), rules in callers.items():
        if not is_high and (tool, True) in callers:
            lax, strict = next(iter(rules)), next(iter(callers[tool, True]))
            message = (
                f"{quote(lax)} calls {quote(tool)} as harmless, while {quote(strict)} calls it as {HIGH_IMPACT}. "
                "Declare the tool, so that its risk holds for every call."
            )
            yield Finding("uneven_risk", KINDS["uneven_risk"].severity, message, tuple(rules | {strict: None}))
