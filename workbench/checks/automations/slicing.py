"""Cuts the rules down to what can matter to one question."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from msgspec.structs import replace

from workbench.checks.automations.exclusion import exclusive
from workbench.checks.automations.profiles import Profile, Signal, profile_of
from workbench.checks.automations.wiring import Origins, Wiring, may_coincide
from workbench.model.events import CALENDAR, TRIGGER_ID, Event, Trigger, event_data
from workbench.model.expressions import Expr, Unknown, Var, variables_in
from workbench.model.footprints import rule_expressions, targets_in
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Delay, Invoke, Step, Stop, While, flatten
from workbench.workers.automations import Slice, Stimulus


def slice_for(
    wiring: Wiring,
    subjects: Iterable[Profile],
    shown: Iterable[Signal],
    stimuli: Collection[Stimulus] | None,
    alone: bool = False,
    without: Collection[str] = (),
    loops: bool = False,
) -> Slice:
    """The subjects with their writes to what is shown, and every rule that the stimuli reach and that can sway them.

    No stimuli stands for all, and keeps whatever bears on how often and when a rule acts.
    With `alone`, no rule is added, and none of those `without` ever is. `loops` keeps those that do nothing.
    """
    kept = {each.rule.id: each for each in subjects}
    wanted: set[Signal] = set(shown)
    swaying: set[Signal] = set()
    heard = [wiring.origins(each) for each in kept.values()] if stimuli and not alone else []

    def is_reached(giver: Profile) -> bool:
        return stimuli is None or any(_shares(each, wiring.origins(giver), heard) for each in stimuli)

    while True:
        given = {signal for each in kept.values() for signal in each.outputs}
        pruned = [
            _pruned(each, frozenset(wanted.intersection(each.outputs)), loops or stimuli is None)
            for each in kept.values()
        ]
        live = [_with_live_triggers(wiring, each, stimuli, given) for each in pruned]
        needs = {signal for rule in live for signal in _needs(wiring, rule)}
        if stimuli is None:  # A level-triggered rule fires again as long as any of its writes changes something.
            needs.update(var for each in kept.values() if _acts_anew(each) for var in targets_in(each.rule.then))
        needs.update(wiring.behind(needs))
        before = len(kept), len(wanted)
        for signal in () if alone else needs - swaying:
            for giver in wiring.givers.get(signal, ()):
                if giver.rule.id not in without and is_reached(giver):
                    kept.setdefault(giver.rule.id, giver)
        swaying |= needs
        wanted |= needs
        if before == (len(kept), len(wanted)):
            break
    variables = wanted.union(wiring.behind(wanted))
    effects = tuple(each for each in wiring.effects if each.target in variables)
    declared = sorted(var for var in variables if isinstance(var, Var) and var in wiring.declarations)
    rules = sorted(live, key=lambda rule: wiring.positions[rule.id])
    if stimuli is not None:
        rules = [_without_twin_triggers(rule, kept.values(), given) for rule in rules]
    return Slice(tuple(rules), effects, tuple(wiring.declarations[var] for var in declared))


def _acts_anew(profile: Profile) -> bool:
    return not profile.rule.on and (profile.waits or not all(isinstance(each, Var) for each in profile.outputs))


def _shares(stimulus: Stimulus, origins: Origins, subjects: list[Origins]) -> bool:
    """All the buttons of a home may send events of one name, so there the data has to fit as well."""
    if stimulus not in origins or not isinstance(stimulus, str):
        return stimulus in origins
    return any(
        may_coincide(one, other) for each in subjects for one in each.get(stimulus, ()) for other in origins[stimulus]
    )


def _needs(wiring: Wiring, rule: Rule) -> list[Signal]:
    profile = profile_of(rule, wiring.effects)
    heard = [signal for trigger in rule.on + profile.awaited for signal in wiring.signals(trigger)]
    return [
        *heard,
        *(var for var in profile.reads if var not in CALENDAR),
        *([Ref("rule", rule.id)] if profile.waits or profile.repeats else ()),
    ]


def _with_live_triggers(wiring: Wiring, rule: Rule, stimuli: Collection[Stimulus] | None, given: set[Signal]) -> Rule:
    if stimuli is None or len(rule.on) < 2:
        return rule
    live = tuple(
        trigger
        for trigger in rule.on
        if any(
            signal in stimuli
            or signal in given
            or any(each in stimuli for each in wiring.causes(signal))
            or any(each in wiring.origins(giver) for giver in wiring.givers.get(signal, ()) for each in stimuli)
            for signal in wiring.signals(trigger)
        )
    )
    return replace(rule, on=live or rule.on)


def _without_twin_triggers(rule: Rule, among: Collection[Profile], given: set[Signal]) -> Rule:
    """Of the events that only this rule hears, and that it cannot tell apart, one stands for all."""
    if sum(isinstance(trigger, Event) for trigger in rule.on) < 2:
        return rule
    read = {var for each in rule_expressions(rule) for var in variables_in(each)}
    heard = [each for profile in among for each in profile.rule.on + profile.awaited if isinstance(each, Event)]

    def likeness(trigger: Trigger) -> object:
        if (
            not isinstance(trigger, Event)
            or trigger.name in given
            or any(event_data(key) in read for key, _ in trigger.data)
            or sum(each.name == trigger.name and may_coincide(each, trigger) for each in heard) > 1
        ):
            return object()
        return trigger.name, TRIGGER_ID in read and trigger.id, tuple(key for key, _ in trigger.data)

    first: dict[object, Trigger] = {}
    for trigger in rule.on:
        first.setdefault(likeness(trigger), trigger)
    return replace(rule, on=tuple(first.values()))


def _is_idle_when(condition: Expr, steps: tuple[Step, ...]) -> bool:
    return all(
        isinstance(step, Branch)
        and (not step.then or exclusive(condition, step.condition))
        and _is_idle_when(condition, step.otherwise)
        for step in steps
    )


def _without_last_waits(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """A run that has nothing left to do holds up no other, if a new one would cancel it."""
    while steps and all(isinstance(step, Delay | Await | Branch | While) for step in flatten(steps[-1:])):
        steps = steps[:-1]
    if steps and isinstance(last := steps[-1], Branch):
        return *steps[:-1], *_branch(last.condition, *map(_without_last_waits, (last.then, last.otherwise)))
    return steps


def _branch(condition: Expr, then: tuple[Step, ...], otherwise: tuple[Step, ...]) -> tuple[Step, ...]:
    """A test goes if it makes no difference, since each one multiplies the cases."""
    if then == otherwise or (not then and _is_idle_when(condition, otherwise)):
        return otherwise
    return (Branch(condition, then, otherwise),)


@lru_cache(maxsize=20_000)
def _pruned(profile: Profile, wanted: frozenset[Signal], with_loops: bool) -> Rule:
    def kept(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        found: list[Step] = []
        for step in steps:
            if isinstance(step, Branch):
                found += _branch(step.condition, kept(step.then), kept(step.otherwise))
            elif isinstance(step, While):
                if (then := kept(step.then)) or (with_loops and not isinstance(step.condition, Unknown)):
                    found.append(While(step.condition, then))
            elif (
                isinstance(step, Delay | Await)
                or step == Stop()
                or any(signal in wanted for signal, _ in profile.outputs_of(step))
            ):
                found.append(Invoke(step.thing, step.command) if isinstance(step, Invoke) else step)
        return tuple(found)

    rule, steps = profile.rule, kept(profile.rule.then)
    restarts = rule.on and rule.mode == "restart" and not (with_loops and profile.repeats)
    return replace(rule, then=_without_last_waits(steps) if restarts else steps, gaps=(), extra="")
