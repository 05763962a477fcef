"""Edits to the declarations of tools, approvals and tenants, and to whose rule a rule is."""

from collections import defaultdict
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.model.edits.adding import DEFAULT_TENANT
from workbench.model.edits.lookup import EditError, agents_in, fresh_name
from workbench.model.edits.parts import parts_of, substitute
from workbench.model.expressions import Compare, Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import HIGH_IMPACT, AgentStep, Approval, ToolCall, Write, flatten
from workbench.model.tools import ApprovalClass, Tenant, Tool, ToolArgument

Declared = TypeVar("Declared", Tool, ApprovalClass, Tenant)


def put_tool(project: Project, tool: Tool) -> Project:
    return replace(project, tools=_put(project.tools, tool))


def put_approval(project: Project, approval: ApprovalClass) -> Project:
    return replace(project, approvals=_put(project.approvals, approval))


def put_tenant(project: Project, tenant: Tenant) -> Project:
    return replace(project, tenants=_put(project.tenants, tenant))


def add_approval(project: Project) -> tuple[Project, Ref]:
    """Declares a class of approval: one that is in use but not declared, or else a new one."""
    taken = {each.name for each in project.approvals}
    used = (part.category for part in parts_of((project.rules, project.machines)) if isinstance(part, Approval))
    wanted = (name for name in (*(tool.approval for tool in project.tools), *used) if name and name not in taken)
    name = next(wanted, fresh_name("approval1", taken))
    return put_approval(project, ApprovalClass(name)), Ref("approval", name)


def add_tools(project: Project) -> tuple[Project, Ref]:
    """Declare all the tools that are called and not declared, from what their calls say, or else one new tool.

    What the declarations then say is taken off the calls, unless the calls disagree: validation points those out.
    """
    taken = {tool.name for tool in project.tools}
    calls: dict[str, list[tuple[ToolCall, str]]] = defaultdict(list)
    for element in (*project.rules, *project.machines):
        approved = ""
        for part in parts_of(element):
            if isinstance(part, Approval):
                approved = part.category
            elif isinstance(part, ToolCall) and part.tool not in taken:
                calls[part.tool].append((part, approved))
    tools = {name: _inferred(name, its) for name, its in calls.items()}

    def shortened(part: Any) -> Any:
        if isinstance(part, ToolCall) and (tool := tools.get(part.tool)):
            return replace(
                part, capability="", jurisdiction="" if part.jurisdiction == tool.jurisdiction else part.jurisdiction
            )
        return part

    added = tuple(tools.values()) or (Tool(fresh_name("tool1", taken)),)
    rules, machines = substitute((project.rules, project.machines), shortened)
    return replace(project, tools=project.tools + added, rules=rules, machines=machines), Ref("tool", added[0].name)


def fit_for_its_steps(project: Project, rule: Rule) -> Rule:
    """Gives a rule an agent if its steps need one.

    Only an agent calls tools, so a rule that is given such steps becomes a rule of the project's agent.
    """
    if rule.agent or not any(isinstance(step, AgentStep) for step in flatten(rule.then)):
        return rule
    agents = agents_in(project) or [Agent(DEFAULT_TENANT, "agent1")]
    if len(agents) > 1:
        raise EditError("Only an agent can do this. Drag from the rule to one, or choose one in the inspector.")
    return with_agent(project, rule, agents[0])


def with_agent(project: Project, rule: Rule, agent: Agent) -> Rule:
    """Gives the rule to the agent. Its bare names become the tenant's, as they would be had the agent come first."""
    declared = {each.var for each in project.variables}
    # A bare name after `==` or `:=` is likely text without its quotes, and must stay an error.
    doubtful = {part.value for part in parts_of(rule) if isinstance(part, Write)}
    doubtful.update(
        part.right for part in parts_of(rule) if isinstance(part, Compare) and part.operator in ("==", "!=")
    )

    def adopted(part: Any) -> Any:
        is_bare = isinstance(part, Var) and part.scope == "shared" and part not in declared and part not in doubtful
        return Var("tenant", agent.tenant, part.name) if is_bare else part

    return replace(substitute(rule, adopted), agent=agent, thing="")


def _inferred(name: str, calls: list[tuple[ToolCall, str]]) -> Tool:
    """Infers a tool's declaration from its calls.

    Each comes with the class of the last approval before it, and the riskiest counts.
    """
    risky = [approved for call, approved in calls if call.capability == HIGH_IMPACT]
    needed = (call.capability for call, _ in calls if call.capability not in ("", "basic", HIGH_IMPACT))
    return Tool(
        name,
        arguments=tuple(map(ToolArgument, dict.fromkeys(key for call, _ in calls for key, _ in call.arguments))),
        risk="high" if risky else "low",
        approval=next(filter(None, risky), name) if risky else "",
        capability=next(needed, ""),
        jurisdiction=next((call.jurisdiction for call, _ in calls if call.jurisdiction), ""),
    )


def _put(declarations: tuple[Declared, ...], declared: Declared) -> tuple[Declared, ...]:
    return tuple(({each.name: each for each in declarations} | {declared.name: declared}).values())
