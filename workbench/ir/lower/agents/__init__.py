"""Gives tools, calls, approvals, grants and budgets their meaning, as writes and tests of plain variables.

Variables of the scope `ledger` hold what rules can test, such as an unused approval. Those of the scope `monitor`
hold what only properties test. No rule depends on a monitor, so the checks of rules run without them.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.model.expressions import walk
from workbench.model.footprints import rule_expressions
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Announce, Ask, Branch, Revoke, Step, Write, flatten, with_blocks
from workbench.model.tools import is_call_test


def has_agents(project: Project) -> bool:
    return bool(project.tools) or any(each.agent for each in project.rules) or any(m.agent for m in project.machines)


def needs_expansion(project: Project) -> bool:
    """Whether it says more of agents than rule JSON can, or has searches that must follow their calls."""
    if project.tools or project.approvals or project.tenants:
        return True
    return has_agents(project) and bool(project.properties or project.machines or any(map(_says_more, project.rules)))


def _says_more(rule: Rule) -> bool:
    if (rule.agent and rule.is_automation) or any(isinstance(step, Ask | Revoke) for step in flatten(rule.then)):
        return True
    return any(is_call_test(node) for each in rule_expressions(rule) for node in walk(each))


def agents_expanded(project: Project) -> Project:
    """The project with its declarations of tools, approvals and tenants worked into its rules and properties."""
    if not needs_expansion(project):
        return project
    from workbench.ir.lower.agents.expansion import AgentExpansion

    return AgentExpansion(project).project()


def without_monitors(expanded: Project) -> Project:
    """The rules of an expanded project without the steps that only serve properties and traces."""
    if not has_agents(expanded):
        return expanded
    rules = (
        rule if (then := tuple(_unmonitored(rule.then))) == rule.then else replace(rule, then=then)
        for rule in expanded.rules
    )
    return replace(expanded, rules=tuple(rule for rule in rules if rule.then or not rule.passive))


def _unmonitored(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        kept = with_blocks(step, _unmonitored)
        is_emptied = isinstance(kept, Branch) and kept.implied and kept != step and not (kept.then or kept.otherwise)
        if not (
            is_emptied or isinstance(step, Announce) or (isinstance(step, Write) and step.target.scope == "monitor")
        ):
            yield kept
