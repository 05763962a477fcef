"""Properties over tool calls, in plain language."""

from collections.abc import Callable
from typing import Any

from workbench.language.calls import TOOL_GROUPS
from workbench.language.expression_parser import ARGUMENTS
from workbench.language.parsing import parse_condition
from workbench.language.printing import show, show_call_filter, show_name
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import TRUE, CallFilter, Calls, Compare, ToolSet, Value
from workbench.model.properties import Property
from workbench.model.tools import called
from workbench.ui.inspector import slots
from workbench.ui.inspector.slots import Scope, SentenceTemplate, Slot, SlotSyntax, name, optional
from workbench.ui.inventory import inventory_of


def _read_calls(text: str, _: Scope) -> CallFilter:
    opening = "called("
    try:
        test = parse_condition(f"{opening}{text})")
    except ExpressionError as error:
        raise ExpressionError(error.message, min(error.position - len(opening), len(text))) from None
    if not isinstance(test, Calls) or test != Calls("called", test.of):
        raise ValueError("Name a tool, or a group such as any or sends_out.")
    return test.of


_CALLS = SlotSyntax(
    _read_calls,
    lambda calls, _: show_call_filter(calls),
    lambda scope: (*map(show_name, inventory_of(scope.project).names("tool")), *TOOL_GROUPS),
)
_ON_ARGUMENTS = optional(
    SlotSyntax(lambda text, _: parse_condition(text, ARGUMENTS), lambda it, _: show(it, ARGUMENTS)), TRUE
)
_APPROVAL = name("approval")
_AREA = name("jurisdiction", "eu", lower=True)
_ANY = CallFilter((ToolSet("any"),))


def _at_most(measured: Calls, limit: Value) -> Property:
    return Property("", "always", Compare("<=", measured, limit))


def _of_test(parts: Callable[[CallFilter], tuple[Any, ...] | None]) -> Callable[[Property], tuple[Any, ...] | None]:
    return lambda claim: parts(claim.condition.of) if isinstance(claim.condition, Calls) else None


def _of_bound(parts: Callable[[Calls, Value], tuple[Any, ...] | None]) -> Callable[[Property], tuple[Any, ...] | None]:
    def split(claim: Property) -> tuple[Any, ...] | None:
        match claim.condition:
            case Compare(_, Calls() as measured, Value() as limit):
                return parts(measured, limit)
        return None

    return split


_PERIOD = Slot("per", "Period", optional(slots.SECONDS), "in all, or such as 1min", optional=True)

CALL_PROPERTIES = (
    SentenceTemplate(
        "A call is always approved",
        (
            Slot("Calls of", "Tool", name("tool"), "refund"),
            Slot("where", "Condition on its arguments", _ON_ARGUMENTS, "all, or amount > 500", optional=True),
            Slot("need", "Approval class", _APPROVAL, "finance"),
        ),
        lambda tool, where, category: Property("", "never", called("named", tool, where, category)),
        _of_test(lambda calls: (calls.tools[0].name, calls.where, calls.without) if calls.without else None),
    ),
    SentenceTemplate(
        "Nothing goes out after untrusted content",
        (Slot("Unless approved by", "Approval class", optional(_APPROVAL, ""), "no exception", optional=True),),
        lambda category: Property("", "never", called("sends_out", "", called("reads_untrusted"), category)),
        _of_test(lambda calls: (calls.without,)),
    ),
    SentenceTemplate(
        "Calls stay within a budget",
        (
            Slot("Calls of", "Tenant", optional(name(), ""), "all tenants", optional=True),
            Slot("cost at most", "Limit", slots.NUMBER, "100"),
            _PERIOD,
        ),
        lambda tenant, limit, period: _at_most(Calls("cost", _ANY, per=period or None, tenant=tenant), limit),
        _of_bound(lambda measured, limit: (measured.tenant, limit, measured.per)),
    ),
    SentenceTemplate(
        "Data stays in its jurisdiction",
        (Slot("Data from", "Jurisdiction", _AREA, "eu"),),
        lambda area: Property("", "never", called("outside", area, called("data_from", area))),
        _of_test(lambda calls: (calls.tools[0].name,)),
    ),
    SentenceTemplate(
        "A tool is called at most … times",
        (Slot("Calls of", "Tool", _CALLS, "search"), Slot("at most", "Limit", slots.NUMBER, "3"), _PERIOD),
        lambda calls, limit, period: _at_most(Calls("calls", calls, per=period or None), limit),
        _of_bound(lambda measured, limit: (measured.of, limit, measured.per)),
    ),
    SentenceTemplate(
        "Hand-offs or retries end",
        (
            Slot("Calls of", "Tool", _CALLS, "hand_off"),
            Slot("at most", "Limit", slots.NUMBER, "3"),
            Slot("after each", "Tool that begins the work", _CALLS, "read_ticket"),
        ),
        lambda calls, limit, since: _at_most(Calls("calls", calls, since), limit),
        _of_bound(lambda measured, limit: (measured.of, limit, measured.since) if measured.since else None),
    ),
)
CALL_MEANINGS = dict(
    zip(
        (template.title for template in CALL_PROPERTIES),
        (
            "Each such call has an approval of its own before it, from any rule, that has not expired.",
            "Once a tool that reads untrusted content was called, each call that sends data out needs an approval.",
            "The costs of the tools are added up, over the whole run or over every period of this length.",
            "Once a tool has read data from there, no tool is called that runs elsewhere or names no place.",
            "The calls are counted over the whole run, or over every period of this length.",
            "The count starts again at each call that begins a piece of work.",
        ),
        strict=True,
    )
)
