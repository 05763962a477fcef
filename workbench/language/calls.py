"""Reads what stands between the brackets of `called`, `calls` and `cost`."""

from fractions import Fraction
from typing import TYPE_CHECKING, cast

from workbench.model.expressions import TRUE, CallFilter, CallMeasure, Calls, Expr, ToolSet, ToolSetKind

if TYPE_CHECKING:
    from workbench.language.expression_parser import ExpressionParser

TOOL_GROUPS = ("any", "high_risk", "reads_untrusted", "reads_private", "sends_out")
# A tool with one of these names is written in backticks.
RESERVED = (*TOOL_GROUPS, "outside", "data", "budget")


def read_calls(parser: "ExpressionParser", measure: CallMeasure, tenant: str) -> Calls:
    """Reads `FILTER [since FILTER] [per DURATION]`, and the closing bracket."""
    tokens = parser.tokens
    counted = _filter(parser)
    since = _filter(parser) if tokens.accept("since") else None
    per = None
    if tokens.accept("per"):
        start, period = tokens.index, parser.constant()
        if not period.is_number or period.data <= 0:
            raise tokens.error("expected a duration such as 1min", start)
        per = Fraction(period.data)
    if not tokens.accept(")"):
        raise tokens.expected("')', or in this order 'by', 'where', 'without', 'since' and 'per'")
    return Calls(measure, counted, since, per, tenant)


def _filter(parser: "ExpressionParser") -> CallFilter:
    """Reads `TOOLS [or TOOLS]... [by AGENT] [where CONDITION] [without CLASS]`."""
    tokens = parser.tokens
    tools = [_tools(parser)]
    while tokens.accept("or"):
        tools.append(_tools(parser))
    agent = parser.text("an agent") if tokens.accept("by") else ""
    where: Expr = parser.condition_on_arguments() if tokens.accept("where") else TRUE
    without = parser.text("an approval class") if tokens.accept("without") else ""
    return CallFilter(tuple(tools), agent, where, without)


def _tools(parser: "ExpressionParser") -> ToolSet:
    tokens = parser.tokens
    word = tokens.current.lower()
    if tokens.accept(*TOOL_GROUPS):
        return ToolSet(cast(ToolSetKind, word))
    if tokens.accept("outside"):
        return ToolSet("outside", parser.text("a jurisdiction").lower())
    if tokens.following.lower() == "from" and tokens.accept("data"):
        tokens.take()
        return ToolSet("data_from", parser.text("a jurisdiction").lower())
    if tokens.following != ")" and tokens.accept("budget"):
        return ToolSet("budget", parser.text("a budget"))
    return ToolSet("named", parser.text("a tool, or a group such as any or sends_out"))
