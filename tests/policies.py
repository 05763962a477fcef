"""Agent policies from a few lines of text."""

from fractions import Fraction

from msgspec.structs import replace

from tests.sketch import project, rule
from workbench.language.expression_parser import ARGUMENTS, Context
from workbench.language.parsing import parse_condition, parse_triggers, parse_value
from workbench.model.tools import ApprovalClass, Tenant, Tool, ToolArgument
from workbench.paths import EXAMPLES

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


SUPPORT_DESK = EXAMPLES / "support-desk.workbench.json"
# What the guide for agent engineers changes in each rule of that example.
MENDED_DESK = {
    "pay": {
        "then": [
            "if order.total > 500 { approve finance }",
            "if capability_granted(payments) { call refund(amount = order.total) }",
        ]
    },
    "answer": {"then": ["approve review", "call send_email()"]},
    "research": {"when": "cost(any) + 4 <= 10"},
    "translate": {"when": "not called(data from eu)"},
    "look-up": {"when": "calls(search per 1min) < 3"},
    "pass-on": {"when": "calls(hand_off since read_ticket) < 3"},
}
