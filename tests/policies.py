"""Agent policies from a few lines of text."""

from fractions import Fraction

from msgspec.structs import replace

from tests.sketch import project, rule
from workbench.language.expression_parser import ARGUMENTS, Context
from workbench.language.parsing import parse_condition, parse_triggers, parse_value
from workbench.model.tools import ApprovalClass, Tenant, Tool, ToolArgument

AMOUNT = ToolArgument("amount", "integer", low=Fraction(1), high=Fraction(1000))


def tool(name, *arguments, when="", cost="", **fields):
    price = parse_value(cost, ARGUMENTS) if cost else None
    return Tool(name, arguments=arguments, approval_when=parse_condition(when, ARGUMENTS), cost=price, **fields)


def acts(name, when, then, agent="desk", on="", **fields):
    return rule(name, when, then, agent, on=parse_triggers(on, Context(tenant="acme")), **fields)


def policy(*parts, **settings):
    def every(kind):
        return tuple(part for part in parts if isinstance(part, kind))

    sketch = project(*parts, **settings)
    return replace(sketch, tools=every(Tool), approvals=every(ApprovalClass), tenants=every(Tenant))
