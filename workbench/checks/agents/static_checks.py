"""The findings of rule JSON that need no search, for what it cannot say: events, waits, branches and machines.

Each caller is outlined as level-triggered rules, which are judged as any others are.
"""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from workbench.checks.agents.outlines import CallerOutline, Outliner, gates_of
from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.rule_findings import review
from workbench.ir.lower.agents.callers import Caller, Cast
from workbench.language.printing import quote
from workbench.model.findings import KINDS, Finding
from workbench.model.project import Project, Settings
from workbench.model.report import Report
from workbench.model.steps import HIGH_IMPACT, ToolCall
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
    outlines = await in_thread(_outlines, project, cast)
    if not outlines:
        return Report(uneven)
    rules = tuple(each.rule for each in outlines.values())
    outlined = Project(rules=rules, settings=Settings(project.settings.jurisdictions))
    index = RuleIndex(outlined, pool)
    await index.update(list(rules), timeout, tell)
    report = await in_thread(review, outlined, index, ())
    level = {name: each.caller for name, each in outlines.items() if each.is_whole and each.caller.is_level_triggered}
    level_calls = any(isinstance(step, ToolCall) for caller in level.values() for step in caller.steps())
    findings = (
        each
        for each in report.findings
        if each.kind in _KINDS and not (level.keys() >= set(each.rules) if each.rules else level_calls)
    )
    undecided = tuple(replace(each, rules=_rules_among(_callers(each.rules, outlines))) for each in report.unverified)
    return Report((*uneven, *_about_callers(findings, outlines)), unverified=undecided)


def _outlines(project: Project, cast: Cast) -> dict[str, CallerOutline]:
    """The outlines by their ids. There are none if the checks of pairs see all that matters."""
    if all(each.rule and each.is_level_triggered and not gates_of(each.rule) for each in cast.callers):
        return {}
    return {each.rule.id: each for each in Outliner(project, cast).outlines()}


def _about_callers(findings: Iterable[Finding], outlines: Mapping[str, CallerOutline]) -> Iterator[Finding]:
    """The findings with each outline replaced by its caller. Its parts repeat none, and no rule enables itself."""
    seen = set()
    for finding in sorted(findings, key=lambda each: not all(outlines[name].is_whole for name in each.rules)):
        callers, message = _callers(finding.rules, outlines), finding.message
        parts = [name for name in finding.rules if not outlines[name].is_whole]
        for name in parts:
            message = message.replace(quote(name), outlines[name].caller.title)
        key = (finding.kind, callers, finding.variable or message)
        is_alone = len(callers) < len(finding.rules) and not finding.folded and callers[0].rule is not None
        if not (is_alone or (parts and key in seen)):
            seen.add(key)
            machines = tuple(each.ref for each in callers if not each.rule)
            message = message[0].upper() + message[1:]
            yield replace(finding, message=message, rules=_rules_among(callers), elements=machines, example=None)


def _callers(names: Iterable[str], outlines: Mapping[str, CallerOutline]) -> tuple[Caller, ...]:
    return tuple(dict.fromkeys(outlines[name].caller for name in names))


def _rules_among(callers: Iterable[Caller]) -> tuple[str, ...]:
    return tuple(each.ref.id for each in callers if each.rule)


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
