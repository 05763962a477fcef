"""Faults that leave the declarations of tools, or the calls and tests that use them, without a meaning."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.ir.lower.agents.callers import Cast
from workbench.language.expression_parser import ARGUMENTS
from workbench.language.printing import quote, show, show_call_filter, show_step, show_value
from workbench.model.edits.parts import parts_of
from workbench.model.events import HomeTrigger
from workbench.model.expressions import (
    APPROVAL_TESTS,
    TRUE,
    CallFilter,
    Calls,
    Compare,
    Expr,
    Predicate,
    Value,
    Var,
    variables_in,
    walk,
)
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import fits
from workbench.model.steps import HIGH_IMPACT, AgentStep, Approval, Ask, HomeStep, ToolCall
from workbench.model.tools import Tool, ToolArgument, is_call_test, upper_bound

# A test of the calls in a period takes a clock for each call that it counts.
MAX_RECENT_CALLS = 16


def agent_problems(project: Project) -> list[Problem]:
    return list(dict.fromkeys(_AgentValidator(project).problems()))


def inner_expressions(project: Project) -> Iterator[tuple[Ref, Expr]]:
    """The expressions inside tools and inside tests of calls, which a walk over the project's own does not reach."""
    for tool in project.tools:
        yield from ((Ref("tool", tool.name), each) for each in _expressions_of(tool))
    for subject, element in _elements(project):
        yield from ((subject, part.where) for part in parts_of(element) if isinstance(part, CallFilter))


class _AgentValidator:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._cast = cast = Cast(project)
        steps = [step for caller in cast.callers for step in caller.steps()]
        self._tools = list(project.tools) or [_as_called(step, cast) for step in steps if isinstance(step, ToolCall)]
        self._classes = {step.category for step in steps if isinstance(step, Approval | Ask)}
        self._classes.update((each.name for each in project.approvals), (tool.approval for tool in project.tools))
        self._agents = {caller.agent for caller in cast.callers}.union(project.agents)

    def problems(self) -> Iterator[Problem]:
        project = self._project
        for subject, faults in self._by_subject():
            yield from (Problem(f"{subject.kind} {quote(subject.id)}", fault, subject) for fault in faults)
        subjects = [
            *(Ref("tool", each.name) for each in project.tools),
            *(Ref("approval", each.name) for each in project.approvals),
            *(Ref("tenant", each.name) for each in project.tenants),
        ]
        for subject, count in Counter(subjects).items():
            if count > 1 or not subject.id.strip():
                fault = f"this name is used {count} times" if subject.id.strip() else "it has no name"
                yield Problem(f"{subject.kind} {quote(subject.id)}", fault, subject)
        if any(map(is_call_test, parts_of(project.initially))):
            yield Problem("initial constraint", "it may speak of parameters and clocks only", Ref("project"))

    def _by_subject(self) -> Iterator[tuple[Ref, Iterable[str]]]:
        project = self._project
        for tool in project.tools:
            yield Ref("tool", tool.name), self._in_tool(tool)
        for approval in project.approvals:
            if approval.expires is not None and approval.expires <= 0:
                yield Ref("approval", approval.name), ["it must last for some time before it expires"]
        for tenant in project.tenants:
            subject = Ref("tenant", tenant.name)
            if tenant.authority is not None and tenant.authority < 0:
                yield subject, ["authority starts from 0"]
            if all(agent.tenant != tenant.name for agent in self._agents):
                yield subject, ["no agent belongs to it"]
        for subject, element in _elements(project):
            yield subject, self._in_tests(element)
        for claim in project.properties:
            if any(map(is_call_test, parts_of(claim.within))):
                yield Ref("property", claim.id), ["a deadline cannot depend on calls"]
        for machine in project.machines:
            subject, step = Ref("machine", machine.id), next(filter(_is_agent_step, parts_of(machine)), None)
            if isinstance(step, AgentStep) and not machine.agent:
                yield subject, [f"the step '{show_step(step)}' needs an agent, and the machine has none"]
            if any(map(is_call_test, parts_of(tuple(each.after for each in machine.transitions)))):
                yield subject, ["'after' cannot depend on calls"]
        for caller in self._cast.callers:
            if caller.rule and any(isinstance(part, HomeStep | HomeTrigger) for part in parts_of(caller.rule)):
                yield (
                    caller.ref,
                    ["an agent rule cannot have Home Assistant's steps or triggers; use if, while and wait"],
                )
            for call in (step for step in caller.steps() if isinstance(step, ToolCall)):
                yield caller.ref, self._in_call(call, must_be_declared=caller.rule is None)

    def _in_tool(self, tool: Tool) -> Iterator[str]:
        if tool.risk == "high" and not tool.approval:
            yield "its risk is high, so it must name the class of approval that it needs"
        if tool.approval_when != TRUE and not tool.approval:
            yield "it says when it needs an approval, but not of which class"
        if tool.budget and tool.cost is None:
            yield "it names a budget, but has no cost"
        if isinstance(tool.cost, Value) and not tool.cost.is_number:
            yield f"its cost {show_value(tool.cost)} is not a number"
        for name, count in Counter(each.name for each in tool.arguments).items():
            if count > 1:
                yield f"it has the argument {quote(name)} {count} times"
        for argument in tool.arguments:
            yield from (f"the argument {quote(argument.name)} {fault}" for fault in _in_argument(argument))
        for expression in _expressions_of(tool):
            yield from _in_arguments_read(expression, [tool])

    def _in_call(self, call: ToolCall, must_be_declared: bool) -> Iterator[str]:
        name, tool = quote(call.tool), self._cast.tools.get(call.tool)
        if must_be_declared and len(dict(call.arguments)) < len(call.arguments):  # Rules have that checked anyway.
            yield f"the call of {name} gives an argument twice"
        if tool is None:
            if self._cast.tools:
                yield f"the tool {name} is not declared; {_choices('tools', self._cast.tools)}"
            elif must_be_declared:
                yield f"the tool {name} is not declared, and a machine calls only declared tools"
            return
        if call.capability not in ("", "basic", tool.capability, *([HIGH_IMPACT] if tool.approval else [])):
            yield f"{name} is not declared to need {quote(call.capability)}; leave out 'needs'"
        if call.jurisdiction not in ("", tool.jurisdiction.strip().lower()):
            yield f"{name} is not declared to run in {call.jurisdiction}; leave out 'in'"
        declared = {each.name: each for each in tool.arguments}
        for key, value in call.arguments:
            if key not in declared:
                yield f"{name} has no argument {quote(key)}; {_choices('arguments', declared)}"
            elif isinstance(value, Value) and not _fits(declared[key], value):
                yield f"the argument {quote(key)} of {name} cannot be {show_value(value)}"

    def _in_tests(self, element: object) -> Iterator[str]:
        parts = list(parts_of(element))
        # How often each test over a period is used in a way that has a meaning.
        allowed = Counter(calls for part in parts if (calls := _recent_calls(part)))
        if isinstance(element, Property) and (rate := upper_bound(element)):
            allowed[rate] += 1
        for part, count in Counter(part for part in parts if isinstance(part, Calls)).items():
            if part.per is not None and part.measure != "called" and count > allowed[part]:
                yield (
                    f"{show(part)} cannot be used so: with 'per', compare calls(…) with a constant of at most "
                    f"{MAX_RECENT_CALLS}, or write a property of its own such as 'always {show(part)} <= 100'"
                )
            tools = self._matching(part.of)
            if part.measure == "cost" and tools and all(tool.cost is None for tool in tools):
                yield f"no tool in {show(part)} has a cost"
        yield from self._in_names(parts)

    def _in_names(self, parts: Iterable[object]) -> Iterator[str]:
        for part in parts:
            if isinstance(part, CallFilter):
                yield from self._in_filter(part)
            elif isinstance(part, Predicate) and part.name in APPROVAL_TESTS:
                yield from self._in_class(part.arguments[0].data)
            named = part.tenant if isinstance(part, Calls | Predicate) and is_call_test(part) else ""
            if named and all(agent.tenant != named for agent in self._agents):
                yield f"no agent belongs to the tenant {quote(named)}"

    def _in_filter(self, calls: CallFilter) -> Iterator[str]:
        for tools in calls.tools:
            if tools.kind not in ("any", "outside") and not any(tool.is_in(tools) for tool in self._tools):
                names = [tool.name for tool in self._tools]
                unknown = f"there is no tool {quote(tools.name)}; {_choices('tools', names)}"
                yield (
                    unknown
                    if tools.kind == "named"
                    else f"no tool is declared as '{show_call_filter(CallFilter((tools,)))}'"
                )
        if calls.agent and all(agent.name != calls.agent for agent in self._agents):
            yield f"there is no agent {quote(calls.agent)}; {_choices('agents', (each.name for each in self._agents))}"
        if calls.without:
            yield from self._in_class(calls.without)
        if tools_meant := self._matching(calls):
            yield from _in_arguments_read(calls.where, tools_meant)

    def _in_class(self, category: str) -> Iterator[str]:
        if category not in self._classes:
            yield f"there is no approval class {quote(category)}; {_choices('classes', filter(None, self._classes))}"

    def _matching(self, calls: CallFilter) -> list[Tool]:
        return [tool for tool in self._tools if any(map(tool.is_in, calls.tools))]


def _is_agent_step(part: object) -> bool:
    return isinstance(part, AgentStep)


def _elements(project: Project) -> Iterator[tuple[Ref, object]]:
    yield from ((Ref("tool", each.name), each) for each in project.tools)
    yield from ((Ref("rule", each.id), each) for each in project.rules)
    yield from ((Ref("machine", each.id), each) for each in project.machines)
    yield from ((Ref("property", each.id), each) for each in project.properties)


def _expressions_of(tool: Tool) -> list[Expr]:
    return [tool.approval_when, *([] if tool.cost is None else [tool.cost])]


def _as_called(call: ToolCall, cast: Cast) -> Tool:
    return replace(cast.tool(call), arguments=tuple(ToolArgument(key) for key, _ in call.arguments))


def _recent_calls(part: object) -> Calls | None:
    match part:
        case Compare(_, Calls("calls") as calls, Value() as limit) | Compare(
            _, Value() as limit, Calls("calls") as calls
        ):
            return calls if limit.is_number and limit.data <= MAX_RECENT_CALLS else None
    return None


def _in_argument(argument: ToolArgument) -> Iterator[str]:
    if (argument.type == "enumeration") != bool(argument.values):
        yield "must have values if it is an enumeration, and none otherwise"
    if argument.type not in ("integer", "number") and (argument.low is not None or argument.high is not None):
        yield "is not a number, so it has no range"
    if argument.low is not None and argument.high is not None and argument.low > argument.high:
        yield "has its lowest value above its highest"


def _in_arguments_read(expression: Expr, tools: list[Tool]) -> Iterator[str]:
    arguments = [argument for tool in tools for argument in tool.arguments]
    names = [argument.name for argument in arguments]
    for var in variables_in(expression):
        if var.scope == "argument" and var.name not in names:
            yield f"there is no argument {quote(var.name)} (text goes in quotes); {_choices('arguments', names)}"
    for node in walk(expression):
        match node:
            case Compare("==" | "!=", Var("argument", _, name), Value() as value) if name in names:
                if not any(_fits(each, value) for each in arguments if each.name == name):
                    yield f"in {show(node, ARGUMENTS)}, the argument cannot be {show_value(value)}"


def _fits(argument: ToolArgument, value: Value) -> bool:
    return fits(argument.declaration(Var("argument", "", argument.name)), value)


def _choices(plural: str, names: Iterable[str]) -> str:
    listed = sorted(set(names))
    return (
        f"the {plural} are {', '.join(listed[:12])}{', …' * (len(listed) > 12)}" if listed else f"there are no {plural}"
    )
