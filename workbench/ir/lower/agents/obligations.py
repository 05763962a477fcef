"""What the declarations of tools demand of every run. Each demand becomes a property that nobody has to write."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from workbench.ir.lower.agents.call_sites import sites_of
from workbench.ir.lower.agents.callers import Caller, Cast
from workbench.language.printing import quote, show_seconds
from workbench.model.expressions import (
    CallFilter,
    Calls,
    Expr,
    Not,
    Predicate,
    PredicateName,
    ToolSet,
    ToolSetKind,
    Value,
    all_of,
    conjuncts,
)
from workbench.model.findings import FindingKind
from workbench.model.project import Project
from workbench.model.steps import Revoke, ToolCall
from workbench.model.tools import Tool

# For each tool, the calls that need an approval, and the classes that will do.
_Demands: TypeAlias = dict[str, tuple[CallFilter, tuple[str, ...]]]


class Obligation(Struct, frozen=True):
    """The demand that the caller never makes a call which `forbidden` picks out.

    An approval of one of `excused_by` lifts it.
    """

    kind: FindingKind
    caller: Caller
    tool: Tool
    title: str  # It is also the id of the property.
    message: str  # What to say if it fails.
    forbidden: CallFilter
    excused_by: tuple[str, ...] = ()


def obligations(project: Project, cast: Cast) -> list[Obligation]:
    """The obligations, but for those that hold for a plain reason, such as an `approve` just before the call."""
    if not project.tools:
        return []
    return [*_approvals(project, cast), *_capabilities(project, cast), *_exfiltrations(cast)]


def _approvals(project: Project, cast: Cast) -> Iterator[Obligation]:
    lifetimes = {each.name: each.expires for each in project.approvals}
    gated = (tool for tool in project.tools if tool.approval)
    demands: _Demands = {tool.name: (_calls_of(tool, tool.approval_when), (tool.approval,)) for tool in gated}
    for caller in cast.callers:
        for tool in _unexcused(caller, cast, demands):
            lifetime = lifetimes.get(tool.approval)
            yield Obligation(
                "approval_gate_bypass",
                caller,
                tool,
                f"the approval of {tool.name} in {caller.title}",
                f"{caller.subject} can call {quote(tool.name)} with no unused approval of the class "
                f"{quote(tool.approval)}{f' from the last {show_seconds(lifetime)}' if lifetime else ''}.",
                _calls_of(tool, all_of([tool.approval_when, Not(_test("approved", "", tool.approval))])),
            )


def _capabilities(project: Project, cast: Cast) -> Iterator[Obligation]:
    kept = {(tenant.name, capability) for tenant in project.tenants for capability in tenant.capabilities}
    kept -= {(c.agent.tenant, step.capability) for c in cast.callers for step in c.steps() if isinstance(step, Revoke)}
    for caller in cast.callers:
        tenant = caller.agent.tenant
        for tool in _tools_of([caller], cast):
            if tool.capability and (tenant, tool.capability) not in kept and not _tests_first(caller, tool.capability):
                yield Obligation(
                    "missing_capability",
                    caller,
                    tool,
                    f"the capability for {tool.name} in {caller.title}",
                    f"{caller.subject} can call {quote(tool.name)} while {quote(tenant)} is not granted the capability "
                    f"{quote(tool.capability)}.",
                    _calls_of(tool, Not(_test("capability_granted", tenant, tool.capability))),
                )


def _exfiltrations(cast: Cast) -> Iterator[Obligation]:
    """The obligations against sending private data out.

    A tool that names no approval is covered by any class that no other tool has a claim on.
    """
    approved = (step for caller in cast.callers for step in caller.steps())
    classes = {category for step in approved if (category := getattr(step, "category", ""))}
    unclaimed = tuple(sorted(classes - {tool.approval for tool in cast.tools.values()}))
    excuses = {tool.name: (tool.approval,) if tool.approval else unclaimed for tool in cast.tools.values()}
    sending = CallFilter((ToolSet("sends_out"),))
    senders = {name: (sending, excuse) for name, excuse in excuses.items() if cast.tools[name].sends_out}
    for agent in dict.fromkeys(caller.agent for caller in cast.callers) if senders else ():
        callers = [caller for caller in cast.callers if caller.agent == agent]
        tools = _tools_of(callers, cast)
        untrusted = " or ".join(quote(tool.name) for tool in tools if tool.reads_untrusted)
        private = " or ".join(quote(tool.name) for tool in tools if tool.reads_private)
        for caller in callers if untrusted and private else ():
            for tool in _unexcused(caller, cast, senders):
                yield Obligation(
                    "exfiltration_path",
                    caller,
                    tool,
                    f"what {tool.name} sends out in {caller.title}",
                    f"{caller.subject} can send out with {quote(tool.name)} and no approval, after the agent "
                    f"{quote(agent.name)} has read untrusted content ({untrusted}) and private data ({private}).",
                    CallFilter(sending.tools, agent.name, _has_read(agent.name, tool)),
                    excuses[tool.name],
                )


def _has_read(agent: str, sender: Tool) -> Expr:
    """The test that the agent can be told to send private data. A tool that reads such data can send it at once."""
    traits: list[ToolSetKind] = ["reads_untrusted"] if sender.reads_private else ["reads_untrusted", "reads_private"]
    return all_of(Calls("called", CallFilter((ToolSet(trait),), agent)) for trait in traits)


def _unexcused(caller: Caller, cast: Cast, demands: _Demands) -> list[Tool]:
    """The tools with a demand, and with a call that only a search can tell to be in order."""
    if not any(isinstance(step, ToolCall) and step.tool in demands for step in caller.steps()):
        return []
    sites = (site for site in sites_of(caller, cast) if site.tool.name in demands)
    return list(
        dict.fromkeys(site.tool for site in sites if not site.is_surely_excused(*demands[site.tool.name], cast))
    )


def _tests_first(caller: Caller, capability: str) -> bool:
    """Whether the rule's condition tests the capability, and nothing can revoke it before the rule has ended."""
    if caller.rule is None or caller.can_wait or Revoke(capability) in caller.steps():
        return False
    wanted = _test("capability_granted", caller.agent.tenant, capability).meaning
    return any(isinstance(test, Predicate) and test.meaning == wanted for test in conjuncts(caller.rule.when))


def _tools_of(callers: Iterable[Caller], cast: Cast) -> list[Tool]:
    calls = {step.tool: step for caller in callers for step in caller.steps() if isinstance(step, ToolCall)}
    return list(map(cast.tool, calls.values()))


def _calls_of(tool: Tool, where: Expr) -> CallFilter:
    return CallFilter((ToolSet("named", tool.name),), where=where)


def _test(name: PredicateName, tenant: str, argument: str) -> Predicate:
    return Predicate(name, tenant, (Value("text", argument),))
