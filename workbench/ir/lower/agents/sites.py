"""The places where tools are called. An argument that a call leaves to the language model can be anything."""

from collections import Counter
from collections.abc import Iterable
from math import ceil, floor

from msgspec import Struct
from msgspec.structs import replace

from workbench.ir.lower.agents.callers import Caller, Cast, choice
from workbench.model.expressions import FALSE, UNSET, CallFilter, Expr, Value, Var, number, rewrite
from workbench.model.rules import Variable
from workbench.model.steps import ToolCall
from workbench.model.tools import Tool, ToolArgument


class Site(Struct, frozen=True, eq=False):
    caller: Caller
    call: ToolCall
    tool: Tool
    arguments: dict[str, Expr]  # Those that are written and those that are chosen.
    choices: tuple[Variable, ...]

    def is_among(self, calls: CallFilter, tenant: str) -> bool:
        """As far as the tool and the agent decide that."""
        agent = self.caller.agent
        return (
            tenant in ("", agent.tenant) and calls.agent in ("", agent.name) and any(map(self.tool.is_in, calls.tools))
        )

    def bound(self, expression: Expr) -> Expr:
        """With this call's arguments in place of their names."""

        def bind(node: Expr) -> Expr:
            return self.arguments.get(node.name, UNSET) if isinstance(node, Var) and node.scope == "argument" else node

        return rewrite(expression, bind)


def sites_of(caller: Caller, cast: Cast) -> list[Site]:
    """In the order of the caller's steps."""
    sites = []
    seen: Counter[str] = Counter()
    for call in (step for step in caller.steps() if isinstance(step, ToolCall)):
        tool, written = cast.tool(call), dict(call.arguments)
        seen[tool.name] += 1
        place = f"{tool.name}{f' {seen[tool.name]}' if seen[tool.name] > 1 else ''} in {caller.title}"
        choices = {
            each.name: _chosen(each, f"{each.name} for {place}", caller)
            for each in tool.arguments
            if each.name not in written
        }
        arguments = written | {name: chosen.var for name, chosen in choices.items()}
        sites.append(Site(caller, call, tool, arguments, tuple(choices.values())))
    return sites


def choices_in(sites: Iterable[Site]) -> list[Variable]:
    return [chosen for site in sites for chosen in site.choices]


def _chosen(argument: ToolArgument, name: str, caller: Caller) -> Variable:
    """A level-triggered rule is sure to fire if it can change something. An input keeps that from forcing a choice."""
    is_input = caller.is_level_triggered
    declared = argument.declaration(Var("ledger", caller.agent.tenant, name) if is_input else choice(name))
    return replace(declared, input=is_input, initial=_some_value(declared))


def _some_value(declared: Variable) -> Value:
    if not declared.is_numeric:
        return FALSE if declared.type == "boolean" else next(iter(declared.listed), Value("text", "…"))
    whole = declared.type == "integer"
    if declared.low is not None:
        return number(ceil(declared.low) if whole else declared.low)
    return number(0 if declared.high is None else min(0, floor(declared.high)))
