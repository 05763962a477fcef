"""The part of a project that can influence a property, so that unrelated rules cost a search nothing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from msgspec.structs import replace

from workbench.ir.monitors import with_monitors_of
from workbench.ir.surroundings import in_surroundings
from workbench.model.events import CALENDAR, At, Event, Every
from workbench.model.expressions import TRUE, Expr, InState, Value, Var, variables_in, walk
from workbench.model.footprints import (
    Influence,
    machine_expressions,
    machine_steps,
    property_expressions,
    rule_expressions,
    targets_in,
    things_followed,
    time_bounds,
    triggers_of,
    writes,
)
from workbench.model.layout import Layout
from workbench.model.machines import TOP, Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Effect, Rule
from workbench.model.steps import Await, Delay, Raise, Step, Stop, Write, flatten

_Provider: TypeAlias = Rule | Machine | Effect

_TIME = ("time",)
# All that a rule's wait or the calendar can tell of other timing is that time stops.
_TIME_LOCK = ("time lock",)
# Raised events share one queue, so whatever raises or awaits one bears on all the others.
_EVENTS = ("events",)
_COMPLETIONS = ("event", "done")
# A write whose target is not known may be to any Thing.
_THINGS = ("things",)
# Channels, committed states and priorities let one machine hold up any other, and so can a run that is not fair.
_NETWORK = ("network",)


class Slicer:
    """Cuts a project down to what can influence a property.

    Each rule, machine and effect provides some things and depends on others: variables, states, events and time.
    With `keep_monitors` they still count the calls that only other properties ask about.
    """

    def __init__(self, project: Project, *, keep_monitors: bool = False) -> None:
        self._project = project
        self._clocks = {each.var for each in project.variables if each.type == "clock"}
        self._drops_monitors = not keep_monitors and any(each.var.scope == "monitor" for each in project.variables)
        self._influence = Influence(project)
        bounds = (each for machine in project.machines for each in time_bounds(machine))
        self._guarded = {var for each in bounds for var in variables_in(each)}

    @cached_property
    def _has_automations(self) -> bool:
        return self._project.beside_automations or any(rule.is_automation for rule in self._project.rules)

    @cached_property
    def _providers(self) -> dict[Hashable, list[_Provider]]:
        providers = defaultdict(list)
        for provider, provided, steps in self._provisions():
            for key in self._keys(provided, steps):
                providers[key].append(provider)
        return providers

    def _provisions(self) -> Iterator[tuple[_Provider, list[Hashable], Iterable[Step]]]:
        """Each rule, machine and effect, with what it provides and with its steps."""
        for rule in self._project.rules:
            if rule.enabled:
                vague = [_THINGS] if rule.gaps and rule.open_gaps(self._project.effects) else []
                yield rule, [("rule", rule.id), *self._influence.of_rule(rule), *vague], rule.then
        for machine in self._project.machines:
            provided: list[Hashable] = [
                ("machine", machine.id),
                *self._influence.of_machine(machine),
                *_shared_events(machine),
                # An invariant can forbid a write, or a state of another machine.
                *self._needs(time_bounds(machine)),
            ]
            if any(state.kind == "final" and state.parent != TOP for state in machine.states):
                provided.append(_COMPLETIONS)
            if _holds_up_time(machine):
                provided.append(_TIME)
            if _may_lock_time(machine):
                provided.append(_TIME_LOCK)
            if machine.instance_of or any(state.committed for state in machine.states):
                provided.append(_NETWORK)
            yield machine, provided, machine_steps(machine)
        for effect in self._project.effects:
            if isinstance(effect.cause, Write):  # It may be an input, which no rule or machine stands for.
                yield effect, [effect.target], ()

    def for_property(self, claim: Property, beside: Iterable[Rule | Machine] = ()) -> Project:
        """The slice. It also has the rules and machines `beside`, and what can influence those."""
        keys: list[Hashable] = [("rule" if isinstance(each, Rule) else "machine", each.id) for each in beside]
        part = self._cut_for(claim, keys)
        # The counters of other properties would multiply the states, and bring in the rules that they count.
        if self._drops_monitors and (lean := with_monitors_of(part, claim)) is not part:
            part = Slicer(replace(lean, beside_automations=self._has_automations))._cut_for(claim, keys)
            part = replace(part, beside_automations=self._project.beside_automations)
        return in_surroundings(part, claim) if self._has_automations else part

    def _cut_for(self, claim: Property, beside: list[Hashable]) -> Project:
        wanted = [*beside, *self._needs(property_expressions(claim))]
        if claim.within is not None:
            wanted.append(_TIME)
        if claim.is_query or claim.kind == "possibly_always":
            wanted += [("machine", machine.id) for machine in self._project.machines]
        if claim.kind == "possibly_always":  # The steps of any rule can keep a run going.
            wanted += [("rule", rule.id) for rule in self._project.rules]
        if claim.kind == "no_deadlock":
            if not (machines := self._project.machines):
                return part_of(self._project, self._project.rules)
            return self._closure([*beside, *(("machine", machine.id) for machine in machines)], None)
        return self._closure(wanted, claim)

    def _keys(self, provided: Iterable[Hashable], steps: Iterable[Step]) -> set[Hashable]:
        keys = set(provided)
        if self._has_automations:
            keys.update([("thing", var.owner) for var in keys if isinstance(var, Var) and var.scope == "thing"])
        for step in flatten(steps):
            if isinstance(step, Raise):
                keys.update((_EVENTS, ("raised", step.event)))
            elif isinstance(step, Stop) and step.rule:
                keys.add(("runs", step.rule))
        return keys

    def _closure(self, wanted: list[Hashable], claim: Property | None) -> Project:
        seen, kept = set(wanted), set()
        for key in wanted:
            for provider in self._providers.get(key, ()):
                if id(provider) not in kept:
                    kept.add(id(provider))
                    fresh = [need for need in dict.fromkeys(self._dependencies(provider)) if need not in seen]
                    seen.update(fresh)
                    wanted += fresh
        project = self._project
        rules = [rule for rule in project.rules if id(rule) in kept]
        machines = tuple(machine for machine in project.machines if id(machine) in kept)
        # The cause of any other would pass for an input, since its writers are left out.
        effects = tuple(each for each in project.effects if id(each) in kept or not isinstance(each.cause, Write))
        properties = (claim,) if claim else ()
        return replace(part_of(project, rules), machines=machines, effects=effects, properties=properties)

    def _dependencies(self, provider: _Provider) -> Iterator[Hashable]:
        if isinstance(provider, Effect):
            assert isinstance(provider.cause, Write)
            yield from self._needs([provider.cause.target])
            yield from self._guarded.intersection(self._influence.of_steps([provider.cause]))
            return
        if isinstance(provider, Rule):
            yield from self._needs(rule_expressions(provider))
            yield from self._guarded.intersection(writes(provider)) if self._guarded else ()
            if provider.is_automation:
                yield from _listened_to(provider)
                yield from [_TIME_LOCK] if _is_timed(provider) else ()
            if self._project.effects:  # An effect follows only from a write that changes its variable.
                yield from self._influence.of_rule(provider)
            return
        yield from self._needs(machine_expressions(provider))
        yield _NETWORK
        yield from _shared_events(provider)
        yield from self._guarded.intersection(targets_in(machine_steps(provider)))
        if self._project.effects:
            yield from self._influence.of_machine(provider)
        if _holds_up_time(provider):
            yield _TIME
        # A region speaks of these parameters, and another machine's invariant may rule some of their values out.
        yield from (var for var in variables_in(self._project.initially) if var not in self._clocks)
        if any(transition.events for transition in provider.transitions):
            yield _EVENTS

    def _needs(self, expressions: Iterable[Expr]) -> Iterator[Hashable]:
        for node in (node for expression in expressions for node in walk(expression)):
            if isinstance(node, InState):
                yield "machine", node.machine
            elif isinstance(node, Var):
                yield node
                if node.scope == "thing":
                    yield _THINGS
                if node in self._clocks:
                    yield _TIME
                if node in CALENDAR and self._has_automations:
                    yield _TIME_LOCK


def part_of(project: Project, rules: Iterable[Rule]) -> Project:
    """The project with these rules, and without all that a worker has no use for."""
    return replace(
        project, rules=tuple(rules), properties=(), things=(), agents=(), layout=Layout(), baseline=None, accepted=()
    )


def reads_states(project: Project) -> bool:
    return any(
        isinstance(node, InState) for rule in project.rules for each in rule_expressions(rule) for node in walk(each)
    )


def _listened_to(rule: Rule) -> Iterator[Hashable]:
    """What starts, releases or stops its runs, besides the variables that it reads."""
    yield "runs", rule.id
    for trigger in triggers_of(rule):
        if isinstance(trigger, Event):
            yield "raised", trigger.name
            yield "event", trigger.name.partition(".")[0]  # A machine may hear it together with the rule.
        yield from (("thing", thing) for thing in things_followed(trigger))


def _is_timed(rule: Rule) -> bool:
    return any(
        isinstance(each, At | Every) or (not isinstance(each, Event) and each.hold != 0) for each in triggers_of(rule)
    ) or any(
        isinstance(step, Delay) or (isinstance(step, Await) and (step.timeout is not None or bool(step.unknown)))
        for step in flatten(rule.then)
    )


def _may_lock_time(machine: Machine) -> bool:
    delays = (each.after for each in machine.transitions if each.after is not None)
    return any(state.invariant != TRUE or state.urgent or state.committed for state in machine.states) or not all(
        isinstance(each, Value) and each.is_number and each.data > 0 for each in delays
    )


def _shared_events(machine: Machine) -> Iterator[Hashable]:
    for transition in machine.transitions:
        for event in transition.events:
            # Prefixes match under SCXML's rules, so the first word is what can be relied on.
            yield _COMPLETIONS if event == "*" else ("event", event.partition(".")[0])


def _holds_up_time(machine: Machine) -> bool:
    return any(state.invariant != TRUE or state.urgent or state.rates for state in machine.states) or any(
        transition.after is not None or (machine.run_to_completion and not transition.events)
        for transition in machine.transitions
    )
