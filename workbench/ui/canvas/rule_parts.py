"""The tests and steps that a drawn link stands for."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams.elements import Port, PortLink
from workbench.diagrams.ports import acted_on_by, read_by, used_by, uses_of, watched_by
from workbench.model import edits
from workbench.model.edits.parts import parts_of, substitute
from workbench.model.events import Change, Event
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    InState,
    Predicate,
    Value,
    Var,
    all_of,
    conjuncts,
    constant,
    number,
)
from workbench.model.project import Project
from workbench.model.rules import Agent, Rule
from workbench.model.steps import ActionCall, Grant, Invoke, Raise, Step, ToolCall, Write, flatten

_ZERO = constant(0)


def with_reading(project: Project, rule: Rule, port: Port, as_event: bool) -> Rule:
    """The rule with a new last test of the port or, `as_event`, with a new last event."""
    rule = _in_tenant_of(project, rule, port)
    if port.kind == "event":
        return replace(rule, on=(*rule.on, Event(port.name)))
    if port.var and as_event:
        return replace(rule, on=(*rule.on, Change(port.var)))
    return replace(rule, when=all_of((*conjuncts(rule.when), _test_of(project, port))))


def with_action(project: Project, rule: Rule, port: Port) -> Rule:
    rule = _in_tenant_of(project, rule, port)
    return replace(rule, then=(*rule.then, _step_on(project, port)))


def without_link(rule: Rule, link: PortLink) -> Rule:
    def doomed(part: Any) -> bool:
        if isinstance(part, ActionCall):
            return list(used_by(part, rule.agent)) == [(link.port, link.style)]
        if link.style == "action":
            return acted_on_by(part, rule.agent) == link.port
        if isinstance(part, Compare | InState | Predicate):
            return (link.port, "condition") in read_by(part)
        if isinstance(part, Change | Event):
            return (link.port, "condition") in watched_by(part)
        return isinstance(part, Write | Raise) and (link.port, "condition") in used_by(part, rule.agent)

    rest = edits.without_uses(rule, doomed)
    if (link.port, link.style) in uses_of(rest):
        raise edits.EditError("This link comes from a template, or from a call with several targets. Edit that step.")
    return rest


def relinked(project: Project, rule: Rule, link: PortLink, port: Port) -> Rule:
    """Moves a rule's link to another port. From one plain variable to another, the tests or values stay as they are."""
    old, new = link.port.var, port.var
    is_called = link.style == "action" and any(
        isinstance(step, ActionCall) and link.port.owner.id in step.entities for step in flatten(rule.then)
    )
    if is_called or not (old and new and {old.scope, new.scope} <= {"thing", "env", "shared", "tenant"}):
        rest = without_link(rule, link)
        return with_action(project, rest, port) if link.style == "action" else with_reading(project, rest, port, False)

    def swapped(part: Struct) -> Struct:
        if link.style == "action":
            return replace(part, target=new) if isinstance(part, Write) and part.target == old else part
        if isinstance(part, Write | Compare | Change | Raise):
            changed = substitute(part, lambda inner: new if inner == old else inner)
            return replace(changed, target=part.target) if isinstance(part, Write) else changed
        return part

    return substitute(_in_tenant_of(project, rule, port), swapped)


def _in_tenant_of(project: Project, rule: Rule, port: Port) -> Rule:
    """Makes the rule an agent rule if the port is an agent's tool or a tenant's variable."""
    if port.owner.kind != "agent":
        return rule
    tenant, name = port.owner.owner, port.owner.id
    if rule.agent is None:
        first = next((agent for agent in edits.agents_in(project) if agent.tenant == tenant), Agent(tenant, "agent1"))
        return edits.with_agent(project, rule, Agent(tenant, name) if name else first)
    if rule.agent.tenant != tenant or name not in ("", rule.agent.name):
        raise edits.EditError(
            f'"{rule.id}" is a rule of the agent "{rule.agent.name}" and cannot use what is another\'s.'
        )
    return rule


def _test_of(project: Project, port: Port) -> Expr:
    var = port.var
    if port.kind == "state":
        return InState(port.owner.id, port.name)
    if var is None:
        raise edits.EditError(f"A {port.kind} has no value to test.")
    name = constant(var.name)
    match var.scope:
        case "capability":
            return Predicate("capability_granted", var.owner, (name,))
        case "jurisdiction":
            return Predicate("jurisdiction_allowed", var.owner, (name,))
        case "authority":
            return Predicate("authority_at_least", var.owner, (constant(1),))
        case "latency":
            return Predicate("latency_at_most", var.owner, (constant(100),))
        case "budget":
            return Predicate("budget_within", var.owner, (name, _ZERO, constant(100)))
    value = _likely_value(project, var)
    return Compare(">" if value.is_number else "==", var, value)


def _step_on(project: Project, port: Port) -> Step:
    var = port.var
    if port.kind == "command":
        return Invoke(port.owner.id, port.name)
    if port.kind == "event":
        return Raise(port.name)
    if port.kind == "tool" and project.tools:
        return ToolCall(port.name, ())
    if port.kind == "tool":
        calls = (step for rule in project.rules for step in rule.then if isinstance(step, ToolCall))
        jurisdiction = (project.settings.jurisdictions or ("eu",))[0]
        return next((call for call in calls if call.tool == port.name), ToolCall(port.name, (), "basic", jurisdiction))
    if var and var.scope == "capability":
        return Grant(var.name)
    if var and var.scope in ("thing", "env", "shared", "tenant"):
        return Write(var, _likely_value(project, var))
    raise edits.EditError(f'A rule cannot change "{port.name}".')


def _likely_value(project: Project, var: Var) -> Value:
    """A value of the variable's type: from its declaration, or else from the first rule that uses it."""
    declared = next((each for each in project.variables if each.var == var and each.type != "any"), None)
    if declared and declared.type != "text":
        if declared.is_numeric:
            return number(declared.low) if declared.low is not None else _ZERO
        return constant(declared.values[0]) if declared.values else TRUE
    used = next(iter(_constants_for(var, project.rules)), constant("") if declared else TRUE)
    return TRUE if used == FALSE else used


def _constants_for(var: Var, rules: Iterable[Rule]) -> Iterable[Value]:
    for part in parts_of(tuple(rules)):
        match part:
            case Compare(_, left, Value() as value) | Write(left, Value() as value) if left == var:
                yield value
