"""Rewrites the rules, machines and properties of a project with agents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from msgspec.structs import replace

from workbench.ir.lower.agents.call_sites import Site, choices_in, sites_of
from workbench.ir.lower.agents.call_tests import CallReadings, refusable_classes
from workbench.ir.lower.agents.callers import Caller, Cast, implied, is_set, least_level
from workbench.ir.lower.agents.obligations import obligations
from workbench.ir.lower.agents.properties import CallClaims
from workbench.model.events import Event, expressions_of, rewrite_triggers
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Calls,
    Expr,
    Not,
    Predicate,
    Value,
    Var,
    all_of,
    number,
    walk,
)
from workbench.model.footprints import rule_expressions
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule, Variable
from workbench.model.steps import (
    Announce,
    Approval,
    Ask,
    Branch,
    Grant,
    Raise,
    Revoke,
    Step,
    ToolCall,
    Write,
    blocks_of,
    expressions_in,
    flatten,
    rewrite_steps,
    with_blocks,
)
from workbench.model.tools import Tool
from workbench.model.traces import Message, Participant

# Set from a refusal inside a branch to the end of the same steps, so no state ever has it.
_HALTED = Var("ledger", "", "halted by a refusal")
_OUTSIDE = Participant("outside", "outside")


class AgentExpansion:
    """Replaces the calls and approvals of a project by plain variables.

    First reads every test, and then rewrites the steps, since a call must update whatever some test reads.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._cast = cast = Cast(project)
        self._callers = {caller.ref: caller for caller in cast.callers}
        self._sites = {caller: sites_of(caller, cast) for caller in cast.callers}
        self._readings = CallReadings(project, cast, list(chain.from_iterable(self._sites.values())))
        self._refusable = refusable_classes(project, cast)
        self._raised = {step.event for caller in cast.callers for step in caller.steps() if isinstance(step, Raise)}
        self._listeners = _listeners(project)
        self._needs_approval: dict[Site, Expr] = {}
        self._variables: list[Variable] = []

    def project(self) -> Project:
        project, readings = self._project, self._readings
        rules = list(map(self._rule_read, project.rules))
        machines = list(map(self._machine_read, project.machines))
        sites = list(chain.from_iterable(self._sites.values()))
        for site in (site for site in sites if site.tool.approval):
            needed = readings.expression(site.bound(site.tool.approval_when), site.caller.agent.tenant)
            self._needs_approval[site] = needed
        readings.scope = "monitor"
        claims = CallClaims(project, readings)
        properties = list(map(claims.lowered, project.properties))
        properties += [Property(it.title, "never", readings.breach(it)) for it in obligations(project, self._cast)]
        rules = list(map(self._rule_written, rules))
        machines = list(map(self._machine_written, machines))
        approvers = [rule for state in readings.approvals.values() for rule in state.approver_rules()]
        return replace(
            project,
            rules=(*map(claims.marked, (*rules, *approvers)), *claims.helpers),
            machines=tuple(machines),
            properties=tuple(properties),
            variables=(
                *project.variables,
                *dict.fromkeys([*readings.variables(), *choices_in(sites), *claims.variables, *self._variables]),
            ),
        )

    def _rule_read(self, rule: Rule) -> Rule:
        tenant, when = rule.agent.tenant if rule.agent else "", rule.when
        if not rule.agent and not any(isinstance(part, Calls | Predicate) for part in _nodes(rule)):
            return rule
        project = self._project
        # Without a search the level changes nothing, and the findings stay those of rule JSON.
        if rule.agent and rule.authority and (project.properties or project.tools or project.tenants):
            when = all_of([when, Predicate("authority_at_least", tenant, (number(rule.authority),))])
        on = rewrite_triggers(rule.on, partial(self._readings.node, tenant=tenant))
        self._readings.note_uses(expressions_of(on))
        # A declared level takes the place of the tests, so the rule's own field must say what they asked for.
        needs = max(rule.authority, least_level(when)) if project.tenants else rule.authority
        when, then = self._readings.expression(when, tenant), self._steps_read(rule.then, tenant)
        return replace(rule, on=on, when=when, then=then, authority=needs)

    def _machine_read(self, machine: Machine) -> Machine:
        tenant = machine.agent.tenant if machine.agent else ""
        test, steps = partial(self._readings.expression, tenant=tenant), partial(self._steps_read, tenant=tenant)
        states = (
            replace(s, invariant=test(s.invariant), entry=steps(s.entry), exit=steps(s.exit)) for s in machine.states
        )
        transitions = (replace(each, guard=test(each.guard), steps=steps(each.steps)) for each in machine.transitions)
        return replace(machine, states=tuple(states), transitions=tuple(transitions))

    def _steps_read(self, steps: Sequence[Step], tenant: str) -> tuple[Step, ...]:
        lowered = rewrite_steps(steps, partial(self._readings.node, tenant=tenant))
        self._readings.note_uses(expressions_in(lowered))
        return lowered

    def _rule_written(self, rule: Rule) -> Rule:
        caller = self._callers.get(Ref("rule", rule.id))
        if caller is None:
            return rule
        then = self._body(rule.then, caller, iter(self._sites[caller]))
        match rule.on:
            case [Event(name)] if name not in self._raised:
                then = (Announce(Message(_OUTSIDE, self._cast.participant(caller.agent), name)), *then)
        return replace(rule, then=then)

    def _machine_written(self, machine: Machine) -> Machine:
        caller = self._callers.get(Ref("machine", machine.id))
        if caller is None:
            return machine
        body = partial(self._body, caller=caller, sites=iter(self._sites[caller]))
        states = tuple(replace(each, entry=body(each.entry), exit=body(each.exit)) for each in machine.states)
        transitions = tuple(replace(each, steps=body(each.steps)) for each in machine.transitions)
        return replace(machine, states=states, transitions=transitions)

    def _body(self, steps: Sequence[Step], caller: Caller, sites: Iterator[Site]) -> tuple[Step, ...]:
        lowered = self._steps(steps, caller, sites, nested=False)
        if Write(_HALTED, TRUE) not in flatten(lowered):
            return lowered
        self._variables.append(Variable(_HALTED, "boolean", initial=FALSE))
        return (Write(_HALTED, FALSE), *lowered, Write(_HALTED, FALSE))

    def _steps(self, steps: Sequence[Step], caller: Caller, sites: Iterator[Site], nested: bool) -> tuple[Step, ...]:
        lowered: list[Step] = []
        for position, step in enumerate(steps):
            rest = partial(self._steps, steps[position + 1 :], caller, sites, nested)
            if isinstance(step, Approval) and step.category in self._refusable and not caller.can_wait:
                state = self._readings.approval(step.category, caller.agent.tenant)
                return (*lowered, *state.gate(caller, rest(), [Write(_HALTED, TRUE)] if nested else []))
            if isinstance(step, Branch):
                then, otherwise = (self._steps(arm, caller, sites, nested=True) for arm in (step.then, step.otherwise))
                lowered.append(replace(step, then=then, otherwise=otherwise))
                if Write(_HALTED, TRUE) in flatten(then + otherwise) and (later := rest()):
                    return (*lowered, implied(Not(is_set(_HALTED)), later))
            elif blocks_of(step):
                lowered.append(with_blocks(step, partial(self._steps, caller=caller, sites=sites, nested=True)))
            else:
                lowered += self._call(next(sites), step) if isinstance(step, ToolCall) else self._step(step, caller)
        return tuple(lowered)

    def _step(self, step: Step, caller: Caller) -> list[Step]:
        tenant, me = caller.agent.tenant, self._cast.participant(caller.agent)
        match step:
            case Approval(category) if category in self._refusable:
                return self._readings.approval(category, tenant).waiting_gate(caller)
            case Approval(category):
                return [Announce(Message(me, Participant("approver", category), f"approve {category}")), step]
            case Ask(category):
                return self._readings.approval(category, tenant).ask(caller)
            case Grant(capability):
                written = step if caller.is_level_triggered else Write(Var("capability", tenant, capability), TRUE)
                return [Announce(Message(me, me, f"grant {capability}")), written]
            case Revoke(capability):
                written = Write(Var("capability", tenant, capability), FALSE)
                return [Announce(Message(me, me, f"revoke {capability}")), written]
            case Raise(event):
                hearers = map(self._cast.participant, self._listeners[event])
                return [*(Announce(Message(me, hearer, event)) for hearer in hearers), step]
        return [step]

    def _call(self, site: Site, call: ToolCall) -> list[Step]:
        """The steps of one call.

        The tests of one call all see the approvals and the calls as they were just before it.
        """
        agent, tool = site.caller.agent, site.tool
        message = Message(self._cast.participant(agent), Participant("tool", tool.name), tool.name)
        announced = Announce(message, tuple((site.arguments | dict(call.arguments)).items()))
        if tool.name in self._cast.tools:
            call = ToolCall(call.tool, _plainly_spelt(call, tool), "", tool.jurisdiction)
        made = [announced, call] if site.caller.is_level_triggered or call.arguments else [announced]
        updates = self._readings.updates(site)
        needed = self._needs_approval.get(site, FALSE)
        using = self._readings.approval(tool.approval, agent.tenant).use(site.caller) if needed != FALSE else []
        is_plain = needed == TRUE or not using
        upkeep = [*updates, *using] if is_plain else [implied(needed, (*updates, *using), updates)]
        return [*made, *site.caller.at_once(upkeep)]


def _plainly_spelt(call: ToolCall, tool: Tool) -> tuple[tuple[str, Expr], ...]:
    """The arguments, with one spelling for each constant that is declared a number."""
    return tuple(
        (key, number(value.data) if key in tool.numbers and isinstance(value, Value) else value)
        for key, value in call.arguments
    )


def _nodes(rule: Rule) -> Iterator[Expr]:
    return (node for each in rule_expressions(rule) for node in walk(each))


def _listeners(project: Project) -> dict[str, dict[Agent, None]]:
    """The agents that hear each event."""
    listeners: dict[str, dict[Agent, None]] = defaultdict(dict)
    for rule in project.rules:
        for trigger in rule.on:
            if rule.agent and isinstance(trigger, Event):
                listeners[trigger.name][rule.agent] = None
    for machine in project.machines:
        for transition in machine.transitions:
            for event in transition.events if machine.agent else ():
                assert machine.agent is not None
                listeners[event][machine.agent] = None
    return listeners
