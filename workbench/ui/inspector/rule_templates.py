"""The triggers, tests and steps that a rule's form offers. The last of each list fits anything, as text."""

from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from msgspec.structs import astuple

from workbench.language import printing
from workbench.language.tokens import ExpressionError
from workbench.model.events import At, Becomes, Change, Event, Every
from workbench.model.expressions import Compare, InState, Predicate, PredicateName, Value, Var
from workbench.model.steps import (
    DEFAULT_SHAPE,
    HIGH_IMPACT,
    Approval,
    Ask,
    Await,
    Branch,
    Delay,
    Grant,
    Invoke,
    Raise,
    Revoke,
    Stop,
    ToolCall,
    While,
    Write,
)
from workbench.ui.inspector import home_templates, slots
from workbench.ui.inspector.slots import (
    NestedSteps,
    Scope,
    SentenceTemplate,
    Slot,
    SlotSyntax,
    fields,
    name,
    optional,
    single,
)

_COMPARISONS = {"==": "is", "!=": "is not", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_CAPABILITY = name("capability", HIGH_IMPACT)
_JURISDICTION = name("jurisdiction", "eu", "us", lower=True)
_HOLD = Slot("for", "Held for", optional(slots.SECONDS, Fraction(0)), "optional, such as 2min", optional=True)


def _inside(syntax: SlotSyntax, before: str, after: str, field: str, show: Any) -> SlotSyntax:
    """The syntax of one field of an element, which is read by the element's own parser."""

    def read(text: str, scope: Scope) -> Any:
        try:
            return getattr(syntax.read(before + text + after, scope), field)
        except ExpressionError as error:
            raise ExpressionError(error.message, error.position - len(before)) from None

    return SlotSyntax(read, lambda value, _: show(value))


def _as_text(title: str, label: str, syntax: SlotSyntax, hint: str) -> SentenceTemplate:
    return SentenceTemplate(
        title, (Slot(label, title, syntax, hint),), lambda element: element, lambda element: (element,)
    )


def _split_change(trigger: object) -> tuple[Any, ...] | None:
    if not isinstance(trigger, Change):
        return None
    old, new = (next(iter(values), None) for values in (trigger.source, trigger.target))
    return trigger.variable, old, new, trigger.hold or Fraction(0)


_STEP = single(slots.STEPS, "step")
_TRIGGER = single(slots.TRIGGERS, "trigger")
_ARGUMENTS = replace(
    _inside(_STEP, "call tool(", ")", "arguments", printing.show_arguments),
    write=lambda arguments, scope: printing.show_arguments(arguments, scope.context),
    words=slots.VARIABLE.words,
)
_PERIOD = _inside(_TRIGGER, "every ", "", "period", printing.show_seconds)

TRIGGERS = (
    SentenceTemplate(
        "A variable changes",
        (
            Slot("On", "Changing variable", slots.VARIABLE, "hall.motion"),
            Slot("from", "Old value", optional(slots.CONSTANT), "any value", optional=True),
            Slot("to", "New value", optional(slots.CONSTANT), "any value", optional=True),
            _HOLD,
        ),
        lambda var, old, new, hold: Change(var, (old,) if old else (), (new,) if new else (), hold=hold),
        _split_change,
    ),
    SentenceTemplate(
        "A condition becomes true",
        (Slot("Once", "Condition that becomes true", slots.CONDITION, "env.lux < 40"), _HOLD),
        Becomes,
        lambda e: (e.condition, e.hold or Fraction(0)) if isinstance(e, Becomes) else None,
    ),
    SentenceTemplate("An event", (Slot("Event", "Event", name("event"), "doorbell"),), Event, fields(Event, "name")),
    SentenceTemplate(
        "A time of day", (Slot("At", "Time of day", home_templates.TIME, "07:30"),), At, fields(At, "seconds")
    ),
    home_templates.SUN_TRIGGER,
    SentenceTemplate("Again and again", (Slot("Every", "Period", _PERIOD, "5min"),), Every, fields(Every, "period")),
    _as_text("Other trigger", "On", _TRIGGER, "any trigger, as text"),
)

_CALENDAR_TESTS = (home_templates.TIME_TEST, home_templates.SUN_TEST)


def _split_comparison(test: object) -> tuple[Any, ...] | None:
    if isinstance(test, Compare) and isinstance(test.left, Var) and not any(e.split(test) for e in _CALENDAR_TESTS):
        return test.left, test.operator, test.right
    return None


_COMPARISON = SentenceTemplate(
    "Compare a variable",
    (
        Slot("If", "Tested variable", slots.VARIABLE, "hall.motion"),
        Slot("", "Comparison", _COMPARISONS),
        Slot("", "Compared value", slots.VALUE, 'true, 21, "on"'),
    ),
    lambda var, operator, value: Compare(operator, var, value),
    _split_comparison,
)
_IN_STATE = SentenceTemplate(
    "A machine is in a state",
    (
        Slot("If", "Machine", replace(name(), words=lambda scope: (m.id for m in scope.project.machines)), "machine"),
        Slot("is in", "State", replace(name(), words=slots.state_names), "state"),
    ),
    InState,
    fields(InState, "machine", "state"),
)
_EXPRESSION = _as_text("Expression", "If", slots.CONDITION, "a.x > 1 or not b.y")

_PREDICATES: dict[PredicateName, tuple[str, tuple[Slot, ...]]] = {
    "capability_required": ("Capability is required", (Slot("Requires", "Capability", _CAPABILITY, "capability"),)),
    "capability_granted": ("Capability is granted", (Slot("Granted", "Capability", _CAPABILITY, "capability"),)),
    "authority_at_least": ("Authority is at least", (Slot("Authority ≥", "Authority level", slots.NUMBER, "2"),)),
    "authority_required": ("Authority is required", (Slot("Requires level", "Authority level", slots.NUMBER, "2"),)),
    "latency_at_most": ("Latency is at most", (Slot("Latency ≤", "Latency", slots.NUMBER, "200"),)),
    "budget_within": (
        "Budget is within",
        (
            Slot("Budget", "Budget", name(), "tokens"),
            Slot("from", "Least", slots.NUMBER, "0"),
            Slot("to", "Most", slots.NUMBER, "1000"),
        ),
    ),
    "approved": ("An approval is held", (Slot("Holds", "Approval class", name("approval"), "class"),)),
    "pending": ("An approval is awaited", (Slot("Awaits", "Approval class", name("approval"), "class"),)),
    "refused": ("An approval was refused", (Slot("Refused", "Approval class", name("approval"), "class"),)),
    "jurisdiction_allowed": ("Jurisdiction is allowed", (Slot("Allowed", "Jurisdiction", _JURISDICTION, "eu"),)),
    "jurisdiction_forbidden": ("Jurisdiction is forbidden", (Slot("Forbidden", "Jurisdiction", _JURISDICTION, "us"),)),
}


@lru_cache(maxsize=32)
def tests(tenant: str | None) -> tuple[SentenceTemplate, ...]:
    predicates = [] if tenant is None else [_predicate(each, tenant) for each in _PREDICATES]
    return (_COMPARISON, *_CALENDAR_TESTS, *predicates, _IN_STATE, _EXPRESSION)


def _predicate(predicate: PredicateName, tenant: str) -> SentenceTemplate:
    def build(*values: str | Value) -> Predicate:
        return Predicate(predicate, tenant, tuple(Value("text", v) if isinstance(v, str) else v for v in values))

    def split(test: object) -> tuple[Any, ...] | None:
        if isinstance(test, Predicate) and test.name == predicate:
            return tuple(value.data if value.kind == "text" else value for value in test.arguments)
        return None

    return SentenceTemplate(*_PREDICATES[predicate], build, split)


def _block(label: str, title: str, required: bool = True) -> Slot:
    return Slot(label, title, slots.STEPS, "steps" if required else "optional", optional=not required)


SET = SentenceTemplate(
    "Set a variable",
    (Slot("Set", "Written variable", slots.VARIABLE, "lamp.state"), Slot("to", "Written value", slots.VALUE, '"on"')),
    Write,
    fields(Write, "target", "value"),
)
COMMAND = SentenceTemplate(
    "Send a command",
    (Slot("Tell", "Commanded Thing", name("thing"), "Thing"), Slot("to", "Command", name(), "command")),
    Invoke,
    fields(Invoke, "thing", "command"),
)
_COMMAND_WITH_DATA = SentenceTemplate(
    "Send a command with data",
    (
        *COMMAND.slots,
        Slot("with", "Data", SlotSyntax(home_templates.read_json_object, slots.PROSE.write), '{"brightness": 80}'),
    ),
    Invoke,
    fields(Invoke, "thing", "command", "details"),
)
_AGENT_STEPS = (
    SentenceTemplate(
        "Call a declared tool",
        (
            Slot("Call", "Tool", name("tool"), "tool"),
            Slot("with", "Arguments", _ARGUMENTS, "as the model chooses", optional=True),
        ),
        ToolCall,
        fields(ToolCall, "tool", "arguments"),
    ),
    SentenceTemplate(
        "Call a tool",
        (
            Slot("Call", "Tool", name("tool"), "tool"),
            Slot("with", "Arguments", _ARGUMENTS, 'ml = 5, tank = "a"', optional=True),
            Slot("needs", "Needed capability", _CAPABILITY, "capability"),
            Slot("in", "Jurisdiction of the call", _JURISDICTION, "jurisdiction"),
        ),
        ToolCall,
        lambda step: astuple(step) if isinstance(step, ToolCall) and step.capability and step.jurisdiction else None,
    ),
    SentenceTemplate(
        "Require approval",
        (Slot("Approve", "Approval class", name("approval"), "class"),),
        Approval,
        fields(Approval, "category"),
    ),
    SentenceTemplate(
        "Ask, and go on at once",
        (Slot("Ask", "Approval class", name("approval"), "class"),),
        Ask,
        fields(Ask, "category"),
    ),
    SentenceTemplate(
        "Revoke a capability",
        (Slot("Revoke", "Revoked capability", _CAPABILITY, "capability"),),
        Revoke,
        fields(Revoke, "capability"),
    ),
    SentenceTemplate(
        "Grant a capability",
        (
            Slot("Grant", "Granted capability", _CAPABILITY, "capability"),
            Slot("as", "Shape", optional(name(), DEFAULT_SHAPE), DEFAULT_SHAPE, optional=True),
        ),
        Grant,
        fields(Grant, "capability", "shape"),
    ),
)
_FLOW_STEPS = (
    SentenceTemplate(
        "Raise an event", (Slot("Raise", "Raised event", name("event"), "event"),), Raise, fields(Raise, "event")
    ),
    SentenceTemplate("Wait", (Slot("Wait", "Delay", slots.SECONDS, "5s, 2min"),), Delay, fields(Delay, "seconds")),
    SentenceTemplate(
        "Wait for a trigger",
        (
            Slot("Wait for", "Awaited triggers", slots.TRIGGERS, "door.open changes"),
            Slot("at most", "Timeout", optional(slots.SECONDS), "for ever", optional=True),
            Slot("and then", "After the timeout", {False: "go on", True: "stop"}),
        ),
        lambda on, timeout, stops: Await(on, timeout, stops and timeout is not None),
        fields(Await, "on", "timeout", "stops"),
    ),
)
_STOP = SentenceTemplate("Stop the run", (), Stop, fields(Stop))
_OTHER_STEP = _as_text("Other step", "Do", _STEP, "any step, as text")


@cache
def steps(of_agent: bool, depth: int, in_home: bool = False) -> tuple[SentenceTemplate, ...]:
    """The templates for steps. The steps inside branches and loops are cards down to `depth`, and text below that."""

    def holder(title: str, condition: Slot, kind: type, blocks: dict[str, Slot]) -> SentenceTemplate:
        split = fields(kind, "condition", *blocks)
        if depth == 0:
            return SentenceTemplate(title, (condition, *blocks.values()), kind, split)
        inner = steps(of_agent, depth - 1, in_home)
        return SentenceTemplate(
            title, (condition,), kind, split, tuple(NestedSteps(each.label, inner) for each in blocks.values())
        )

    branch = holder(
        "Branch",
        Slot("If", "Branch condition", slots.CONDITION, "condition"),
        Branch,
        {"then": _block("then", "Steps if it holds"), "otherwise": _block("else", "Steps otherwise", required=False)},
    )
    condition = Slot("While", "Loop condition", slots.CONDITION, "condition")
    loop = holder("Repeat", condition, While, {"then": _block("do", "Repeated steps")})
    acts: tuple[SentenceTemplate, ...] = (*_AGENT_STEPS, SET) if of_agent else (SET, COMMAND, _COMMAND_WITH_DATA)
    acts = (home_templates.CALL, *acts, home_templates.REQUIRE) if in_home and not of_agent else acts
    return (*acts, *_FLOW_STEPS, branch, loop, _STOP, _OTHER_STEP)
