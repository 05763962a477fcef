"""Cuts the rules down to what can matter to one question."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from msgspec.structs import replace

from workbench.analysis.automations.profiles import Profile, Signal, profile_of
from workbench.analysis.automations.wiring import Wiring
from workbench.model.events import CALENDAR
from workbench.model.expressions import Var
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Delay, Invoke, Step, Stop, While, Write
from workbench.workers.automations import Slice, Stimulus


def slice_for(
    wiring: Wiring,
    subjects: Iterable[Profile],
    shown: Iterable[Signal],
    stimuli: Collection[Stimulus] | None,
    alone: bool = False,
    without: Collection[str] = (),
) -> Slice:
    """The subjects with their writes to what is shown, and every rule that the stimuli reach and that can sway them.

    No stimuli stands for all. With `alone`, no rule is added, and none of those `without` ever is.
    """
    kept = {each.rule.id: each for each in subjects}
    wanted: set[Signal] = set(shown)
    swaying: set[Signal] = set()
    while True:
        given = {signal for each in kept.values() for signal in each.outputs}
        pruned = [_pruned(each, frozenset(wanted.intersection(each.outputs))) for each in kept.values()]
        live = [_with_live_triggers(wiring, each, stimuli, given) for each in pruned]
        needs = {signal for rule in live for signal in _needs(wiring, rule)}
        needs.update(
            each.cause.target for each in wiring.effects if each.target in needs and isinstance(each.cause, Write)
        )
        before = len(kept), len(wanted)
        for signal in () if alone else needs - swaying:
            for giver in wiring.givers.get(signal, ()):
                reached = stimuli is None or any(each in wiring.origins(giver) for each in stimuli)
                if reached and giver.rule.id not in without:
                    kept.setdefault(giver.rule.id, giver)
        swaying |= needs
        wanted |= needs
        if before == (len(kept), len(wanted)):
            break
    effects = tuple(each for each in wiring.effects if each.target in wanted)
    variables = wanted.union(each.cause.target for each in effects if isinstance(each.cause, Write))
    declared = sorted(var for var in variables if isinstance(var, Var) and var in wiring.declarations)
    rules = sorted(live, key=lambda rule: wiring.positions[rule.id])
    return Slice(tuple(rules), effects, tuple(wiring.declarations[var] for var in declared))


def _needs(wiring: Wiring, rule: Rule) -> list[Signal]:
    profile = profile_of(rule, wiring.effects)
    heard = [signal for trigger in rule.on + profile.awaited for signal in wiring.signals(trigger)]
    return [
        *heard,
        *(var for var in profile.reads if var not in CALENDAR),
        *([Ref("rule", rule.id)] if profile.waits else ()),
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


@lru_cache(maxsize=20_000)
def _pruned(profile: Profile, wanted: frozenset[Signal]) -> Rule:
    def kept(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        found: list[Step] = []
        for step in steps:
            if isinstance(step, Branch):
                then, otherwise = kept(step.then), kept(step.otherwise)
                found += then if then == otherwise else [Branch(step.condition, then, otherwise)]
            elif isinstance(step, While):
                found += [While(step.condition, then)] if (then := kept(step.then)) else []
            elif (
                isinstance(step, Delay | Await)
                or step == Stop()
                or any(signal in wanted for signal, _ in profile.outputs_of(step))
            ):
                found.append(Invoke(step.thing, step.command) if isinstance(step, Invoke) else step)
        return tuple(found)

    return replace(profile.rule, then=kept(profile.rule.then), gaps=(), extra="")
