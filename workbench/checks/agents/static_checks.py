"""The findings of rule JSON that need no search, for agent rules with events or waits and for machines.

Each is outlined as a level-triggered rule with its calls, approvals and grants, and judged as such a rule is.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count

from msgspec.structs import replace

from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.rule_findings import review
from workbench.ir.lower.agents.callers import Caller, Cast, is_set
from workbench.language.printing import quote
from workbench.model.events import Becomes
from workbench.model.expressions import (
    APPROVAL_TESTS,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Predicate,
    Var,
    all_of,
    any_of,
    number,
    walk,
)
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
    Stop,
    ToolCall,
    While,
    blocks_of,
    flatten,
)
from workbench.workers.jobs import OnProgress
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

_Pause = Approval | Await | Delay | While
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
    revoked = {
        (c.agent.tenant, step.capability) for c in cast.callers for step in c.steps() if isinstance(step, Revoke)
    }
    waits = _waits(cast)
    rules = (*(_outline(caller, cast, revoked) for caller in cast.callers), *(wait for wait, _ in waits))
    outlined = Project(rules=rules, settings=Settings(project.settings.jurisdictions))
    index = RuleIndex(outlined, pool)
    await index.update(list(rules), timeout, tell)
    report = await in_thread(review, outlined, index, ())
    owners = {wait.id: owner for wait, owner in waits}
    machines = {caller.title: caller for caller in cast.callers if not caller.rule}
    level_calls = any(isinstance(step, ToolCall) for c in cast.callers if c.ref.id in level for step in c.steps())
    findings = [
        _about_machine(each, machines[each.rules[0]]) if each.rules and each.rules[0] in machines else each
        for each in _about_waiting_rules(report.findings, owners)
        if each.kind in _KINDS and not (level.issuperset(each.rules) if each.rules else level_calls)
    ]
    undecided = tuple(replace(each, rules=_owners_of(each.rules, owners)) for each in report.unverified)
    return Report((*uneven, *(replace(each, example=None) for each in findings)), unverified=undecided)


def _outline(caller: Caller, cast: Cast, revoked: Container[tuple[str, str]]) -> Rule:
    """The caller as one level-triggered rule. `revoked` has each tenant and capability that some step revokes."""
    serials = count()
    pauses = 0
    may_lapse = caller.rule is not None and _may_lapse(caller.rule)

    def free() -> Expr:
        return is_set(Var("env", "", f"branch {next(serials)}"))

    def granting(grant: Grant) -> Step:
        """Other rules see the grants of a run that has got only so far, less those that were revoked meanwhile."""
        progress = Var("env", "", f"progress of {caller.title}")
        tests: list[Expr] = [Compare(">=", progress, number(pauses))] if pauses else []
        tests += [free()] if may_lapse and (caller.agent.tenant, grant.capability) in revoked else []
        return Branch(all_of(tests), (grant,), ()) if tests else grant

    def outlined(steps: Iterable[Step]) -> Iterator[Step]:
        nonlocal pauses
        for step in steps:
            pauses += isinstance(step, _Pause | Stop)
            if isinstance(step, ToolCall):
                declared = cast.tools.get(step.tool)
                yield ToolCall(step.tool, (), "", declared.jurisdiction) if declared else replace(step, arguments=())
            elif isinstance(step, Approval):
                yield step
            elif isinstance(step, Grant) and caller.rule:
                yield granting(step)
            else:
                # What a branch tests may change during a wait, so each may go either way, and a loop may not run.
                for arms in [blocks_of(step)] if isinstance(step, Branch) else [(each, ()) for each in blocks_of(step)]:
                    then, otherwise = (tuple(outlined(arm)) for arm in arms)
                    if then or otherwise:
                        yield Branch(free(), then, otherwise)

    steps = tuple(step for body in caller.bodies for step in outlined(body))
    if caller.rule is None:
        return Rule(caller.title, then=steps, agent=caller.agent)
    rule = caller.rule
    called = (cast.tool(step) for step in caller.steps() if isinstance(step, ToolCall))
    when = _outlined_condition(rule, {tool.budget for tool in called})
    return Rule(rule.id, when, steps, agent=rule.agent, priority=rule.priority, authority=rule.authority)


def _may_lapse(rule: Rule) -> bool:
    """Whether what held at the start of a run may no longer hold at its end."""
    return any(isinstance(step, (_Pause | Revoke) if rule.is_automation else Revoke) for step in flatten(rule.then))


def _outlined_condition(rule: Rule, spent: Container[str] = (), awaited: Expr | None = None) -> Expr:
    """What the rule's triggers and condition ask of its tenant. Each other test may hold or fail.

    What a trigger has found may have changed by the time of a grant, and so may the condition after a wait or a
    `revoke`. A grant then still enables the rule, and the rule's own grants need no more than its authority.
    The rule's own calls change the budgets that are `spent`. With `awaited`, it is for going on from that wait.
    """
    flags: dict[object, Expr] = {}

    def free(test: object) -> Expr:
        return flags.setdefault(test, is_set(Var("env", "", f"test {len(flags)} of {rule.id}")))

    def outlined(test: Expr, is_past: bool = False) -> Expr:
        if isinstance(test, And | Or):
            return type(test)(tuple(outlined(each, is_past) for each in test.operands))
        if isinstance(test, Not):
            return Not(outlined(test.operand, is_past))
        if isinstance(test, Predicate) and test.name == "budget_within" and test.arguments[0].data in spent:
            return free(test)
        if isinstance(test, Predicate) and test.name not in APPROVAL_TESTS:
            return free(test) if is_past and not test.name.startswith("authority") else test
        return test if test == TRUE else free(test)

    def now_or_earlier(test: Expr) -> Expr:
        return any_of(dict.fromkeys([outlined(test), outlined(test, is_past=True)]))

    def started(by: Callable[[Expr], Expr], when: Expr) -> Expr:
        triggers = [by(each.condition) if isinstance(each, Becomes) else free(each) for each in rule.on]
        return all_of([any_of(triggers), when]) if triggers else when

    if awaited is not None:
        earlier = partial(outlined, is_past=True)
        return all_of([started(earlier, earlier(rule.when)), outlined(awaited)])
    return started(now_or_earlier, now_or_earlier(rule.when) if _may_lapse(rule) else outlined(rule.when))


def _waits(cast: Cast) -> list[tuple[Rule, str]]:
    """For each wait that a grant may end, a rule without steps that stands for it, and the id of its own rule."""
    taken = {caller.ref.id for caller in cast.callers}
    waits = []
    for rule in filter(None, (caller.rule for caller in cast.callers)):
        names = (name for serial in count(1) if (name := f"{rule.id}, wait {serial}") not in taken)
        for awaited, name in zip(_awaited(rule), names, strict=False):
            if any(isinstance(node, Predicate) and node.name.startswith("capability") for node in walk(awaited)):
                when = _outlined_condition(rule, awaited=awaited)
                waits.append((Rule(name, when, agent=rule.agent, authority=rule.authority), rule.id))
    return waits


def _about_waiting_rules(findings: Sequence[Finding], owners: Mapping[str, str]) -> Iterator[Finding]:
    """The findings with each wait replaced by its rule. Two rules get one of a kind, and no rule enables itself."""
    seen = {(each.kind, each.rules) for each in findings if owners.keys().isdisjoint(each.rules)}
    for finding in findings:
        rules = _owners_of(finding.rules, owners)
        if rules == finding.rules:
            yield finding
        elif (finding.kind, rules) not in seen and (finding.folded or len(rules) == len(finding.rules)):
            seen.add((finding.kind, rules))
            message = finding.message
            for name in owners.keys() & finding.rules:
                message = message.replace(quote(name), quote(owners[name]))
            yield replace(finding, message=message, rules=rules)


def _owners_of(names: Iterable[str], owners: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(owners.get(name, name) for name in names))


def _awaited(rule: Rule) -> Iterator[Expr]:
    """The conditions that let a run go on: those that it waits for, and those that end a `while`."""
    for step in flatten(rule.then):
        if isinstance(step, Await):
            yield from (each.condition for each in step.on if isinstance(each, Becomes))
        elif isinstance(step, While):
            yield Not(step.condition)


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
