"""Edits for a call of a declared tool that lacks its approval or its capability."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from workbench.checks.agents.reporting import broken_obligation
from workbench.checks.fixes.proposals import Proposal
from workbench.ir.lower.agents.call_sites import sites_of
from workbench.ir.lower.agents.callers import Cast
from workbench.language.printing import quote, show_name
from workbench.model.expressions import TRUE, Predicate, Value
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Approval, Branch, Step, ToolCall, with_blocks

_DEFAULT_CLASS = "review"


def agent_proposals(project: Project, finding: Finding) -> Iterator[Proposal]:
    obligation = broken_obligation(project, finding)
    if obligation is None or (rule := obligation.caller.rule) is None:
        return
    caller, tool = obligation.caller, obligation.tool

    def changing(change: Callable[[ToolCall], Iterable[Step]]) -> Rule:
        def changed(steps: Iterable[Step]) -> Iterator[Step]:
            for step in steps:
                is_meant = isinstance(step, ToolCall) and step.tool == tool.name
                yield from change(step) if is_meant and isinstance(step, ToolCall) else [with_blocks(step, changed)]

        return replace(rule, then=tuple(changed(rule.then)))

    if obligation.kind == "missing_capability":
        granted = Predicate("capability_granted", caller.agent.tenant, (Value("text", tool.capability),))
        title = f"Call {quote(tool.name)} only while {quote(tool.capability)} is granted"
        yield Proposal(title, rule, changing(lambda call: [Branch(granted, (call,))]))
        return
    sites = {site.call: site for site in sites_of(caller, Cast(project)) if site.tool == tool}
    is_conditional = obligation.kind == "approval_gate_bypass" and tool.approval_when != TRUE
    for category in obligation.excused_by or (tool.approval or _DEFAULT_CLASS,):
        gate, place = Approval(category), f"“approve {show_name(category)}” before"
        if is_conditional and not any(site.choices for site in sites.values()):
            needed = changing(lambda call: [Branch(sites[call].bound(tool.approval_when), (gate,)), call])  # noqa: B023
            yield Proposal(f"Put {place} the calls of {quote(tool.name)} that need it", rule, needed)
        always = changing(lambda call: [gate, call])  # noqa: B023
        yield Proposal(f"Put {place} every call of {quote(tool.name)}", rule, always)
