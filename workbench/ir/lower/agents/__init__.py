"""Gives tools, calls, approvals, grants and budgets their meaning, as writes and tests of plain variables.

Variables of the scope `ledger` hold what rules can test, such as an unused approval. Those of the scope `monitor`
hold what only properties test. No rule depends on a monitor, so the checks of rules run without them.
"""

from msgspec.structs import replace

from workbench.ir.monitors import rules_keeping
from workbench.model.expressions import And, Compare, Expr, Or, Predicate, Value, Var, walk
from workbench.model.footprints import rule_expressions
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Ask, Revoke, flatten
from workbench.model.tools import is_call_test

_NAMES = (Var, Value)
_plain_rules: tuple[tuple[Rule, ...], frozenset[int]] = ((), frozenset())


def has_agents(project: Project) -> bool:
    return bool(project.tools) or any(each.agent for each in project.rules) or any(m.agent for m in project.machines)


def needs_expansion(project: Project) -> bool:
    """Whether it says more of agents than rule JSON can, or has searches that must follow their calls."""
    if project.tools or project.approvals or project.tenants:
        return True
    return has_agents(project) and bool(project.properties or project.machines or _any_says_more(project.rules))


def _any_says_more(rules: tuple[Rule, ...]) -> bool:
    """Whether some rule says more than rule JSON can.

    Several checks ask, after each edit, so the rules that say no more are remembered.
    """
    global _plain_rules
    earlier, known = _plain_rules
    if rules is not earlier:
        if any(_says_more(rule) for rule in rules if id(rule) not in known):
            return True
        _plain_rules = rules, frozenset(map(id, rules))
    return False


def _says_more(rule: Rule) -> bool:
    if (rule.agent and rule.is_automation) or any(isinstance(step, Ask | Revoke) for step in flatten(rule.then)):
        return True
    return any(map(_tests_calls, rule_expressions(rule)))


def _tests_calls(expression: Expr) -> bool:
    """Whether an expression tests calls. It is quicker than a `walk` on what rule JSON can say."""
    if isinstance(expression, Compare):
        return _tests_calls(expression.left) or _tests_calls(expression.right)
    if isinstance(expression, And | Or):
        return any(map(_tests_calls, expression.operands))
    return not isinstance(expression, _NAMES) and any(
        map(is_call_test, (expression,) if isinstance(expression, Predicate) else walk(expression))
    )


def agents_expanded(project: Project) -> Project:
    """The project with its declarations of tools, approvals and tenants worked into its rules and properties."""
    if not needs_expansion(project):
        return project
    from workbench.ir.lower.agents.expansion import AgentExpansion

    return AgentExpansion(project).project()


def without_monitors(expanded: Project, *, keep_messages: bool = False) -> Project:
    """The rules of an expanded project without the steps that only serve properties and traces."""
    if not has_agents(expanded):
        return expanded
    return replace(expanded, rules=rules_keeping(expanded.rules, (), messages=keep_messages))
