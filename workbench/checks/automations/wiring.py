"""Which rules can reach which. It errs on the side of a connection, since Maude decides."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from workbench.checks.automations.exclusion import exclusive
from workbench.checks.automations.profiles import Profile, Signal, profile_of
from workbench.checks.pacing import Work
from workbench.model.events import ENDS, TIME_OF_DAY, At, Becomes, Change, Event, Every, Trigger, trigger_variables
from workbench.model.expressions import Compare, Expr, Value, Var
from workbench.model.footprints import machine_steps, targets_in
from workbench.model.project import Project
from workbench.model.rules import Effect
from workbench.model.steps import Invoke, Write
from workbench.workers.automations import QUIET, Stimulus, stimuli_of, things_named_in

# By stimulus, the triggers that it meets first: None for any change, and for QUIET the ids of level-triggered rules.
Origins = dict[Stimulus, list[Trigger | str | None]]


class Wiring:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.effects = tuple(map(_without_details, project.effects))
        self.declarations = {each.var: each for each in project.variables}
        self.profiles: dict[str, Profile] = {}
        self.positions: dict[str, int] = {}
        self.givers: dict[Signal, list[Profile]] = defaultdict(list)
        self._written: set[Var] = set()
        self._by_thing: dict[str, list[Var]] = defaultdict(list)
        self._watched: dict[str, dict[Var, None]] = defaultdict(dict)
        self._by_machines = {var for machine in project.machines for var in targets_in(machine_steps(machine))}
        self._wakers: dict[tuple[str, bool], dict[str, Signal]] = {}
        self._origins: dict[str, Origins] = {}

    def add_rules(self) -> Work[None]:
        for rule in self.project.rules:
            if rule.enabled and (rule.on or not rule.gaps) and rule.id not in self.profiles:
                profile = self.profiles[rule.id] = profile_of(rule, self.effects)
                self.positions[rule.id] = len(self.positions)
                self._written.update(targets_in(rule.then))
                for var in trigger_variables(rule.on):
                    self._watched[var.owner][var] = None
                for signal in profile.outputs:
                    if isinstance(signal, Var) and signal not in self.givers:
                        self._by_thing[signal.owner].append(signal)
                    self.givers[signal].append(profile)
            yield

    def is_outside(self, stimulus: Stimulus) -> bool:
        """Any event can come from outside, except the one that starts or ends an imported script or device."""
        if isinstance(stimulus, str):
            return not (stimulus.removesuffix(ENDS) in self.profiles and stimulus in self.givers)
        declared = self.declarations.get(stimulus)
        if declared and declared.type == "parameter":
            return False
        return stimulus not in self._written or stimulus in self._by_machines or bool(declared and declared.input)

    def signals(self, trigger: Trigger) -> list[Stimulus]:
        whole = isinstance(trigger, Change) and trigger.whole and {trigger.variable.owner}
        found = stimuli_of(trigger)
        for thing in sorted(whole or things_named_in(trigger)):
            found += [*self._by_thing.get(thing, ()), *self._watched.get(thing, ())]
        return list(dict.fromkeys(found))

    def senses(self, profile: Profile) -> list[tuple[Stimulus, Trigger | None]]:
        """A level-triggered rule senses every change of what it reads or writes."""
        if not profile.rule.on:
            return [(var, None) for var in dict.fromkeys(profile.reads + targets_in(profile.rule.then))]
        return [(signal, trigger) for trigger in profile.rule.on + profile.awaited for signal in self.signals(trigger)]

    def wakers(self, profile: Profile, starting: bool = False) -> dict[str, Signal]:
        """The rules that may start this one or, unless `starting`, end its wait; each with the first such signal."""
        key = profile.rule.id, starting
        if key not in self._wakers:
            found = self._wakers[key] = {}
            for signal, trigger in self.senses(profile):
                for giver in self.givers.get(signal, ()) if not starting or trigger in (None, *profile.rule.on) else ():
                    if any(_may_match(signal, what, trigger) for what in giver.outputs[signal]):
                        found.setdefault(giver.rule.id, signal)
        return self._wakers[key]

    def lineage(self, profile: Profile) -> list[Profile]:
        """The rule and those that may lead to it, nearest first."""
        line, seen = [profile], {profile.rule.id}
        for each in line:
            line += (self.profiles[waker] for waker in self.wakers(each) if waker not in seen)
            seen.update(self.wakers(each))
        return line

    def origins(self, profile: Profile) -> Origins:
        """What from outside may lead to the rule, nearest first."""
        if profile.rule.id not in self._origins:
            origins: Origins = defaultdict(list)
            for each in self.lineage(profile):
                if not each.rule.on:
                    origins[QUIET].append(each.rule.id)
                for signal, trigger in self.senses(each):
                    for stimulus in self.causes(signal):
                        origins[stimulus].append(trigger if stimulus == signal else None)
            self._origins[profile.rule.id] = dict(origins)
        return self._origins[profile.rule.id]

    def releases(self, stimulus: Stimulus, profile: Profile) -> bool:
        """Whether the stimulus may end a wait of the rule, itself or through other rules."""
        return any(
            stimulus in self.causes(signal)
            or any(stimulus in self.origins(each) for each in self.givers.get(signal, ()))
            for trigger in profile.awaited
            for signal in self.signals(trigger)
        )

    def causes(self, signal: Stimulus) -> list[Stimulus]:
        """The signal if it comes from outside, and the inputs whose physical effect it is."""
        return [each for each in (signal, *self.behind([signal])) if self.is_outside(each)]

    def behind(self, signals: Collection[Signal]) -> list[Var]:
        """The variables whose values have an effect on the signals, directly or through further effects."""
        found: list[Var] = []
        while more := [
            each.cause.target
            for each in self.effects
            if isinstance(each.cause, Write)
            and each.cause.target not in found
            and (each.target in signals or each.target in found)
        ]:
            found += dict.fromkeys(more)
        return found

    def nearest(self, profiles: Iterable[Profile]) -> tuple[Stimulus, ...]:
        """Enough stimuli to reach every trigger of the rules."""
        found: list[Stimulus] = []
        for profile in profiles:
            direct = [stimulus for trigger in profile.rule.on + profile.awaited for stimulus in stimuli_of(trigger)]
            found += direct if direct and all(map(self.is_outside, direct)) else self.origins(profile)
        return tuple(dict.fromkeys(found))


def may_coincide(one: Trigger | str | None, other: Trigger | str | None) -> bool:
    """Whether one outside event may meet both triggers, which share a stimulus."""
    match one, other:
        case Change(), Change() if one.variable == other.variable:
            return all(
                not ours or not theirs or not set(ours).isdisjoint(theirs)
                for ours, theirs in ((one.target, other.target), (one.source, other.source))
            ) or _has_numbers(one)
        case Becomes(), Becomes():
            return not exclusive(one.condition, other.condition) and not _is_hysteresis(one.condition, other.condition)
        case Event(), Event():
            return _agree(one.data, other.data)
        case At(), At():
            return (one.origin, one.seconds) == (other.origin, other.seconds)
        case (At(seconds, origin), Every(period, offset)) | (Every(period, offset), At(seconds, origin)):
            return origin == "midnight" and (seconds - offset) % period == 0
        case str(), str():
            return one == other
    return True


def coinciding(ours: Origins, theirs: Origins, any_time: bool = False) -> list[Stimulus]:
    """With `any_time`, a wait may carry one time of day over to another."""
    return [
        stimulus
        for stimulus, triggers in ours.items()
        if stimulus in theirs
        and (
            (any_time and stimulus == TIME_OF_DAY)
            or any(may_coincide(one, other) for one in triggers for other in theirs[stimulus])
        )
    ]


def _may_match(signal: Stimulus, what: Any, trigger: Trigger | None) -> bool:
    if isinstance(trigger, Event):
        return _agree(trigger.data, what) and dict(trigger.data).keys() <= dict(what).keys()
    if isinstance(trigger, Change) and signal == trigger.variable and isinstance(what, Value):
        if what.is_number:  # A declaration may make 1 and 1.0 the same.
            return not trigger.target or any(each.data == what.data for each in trigger.target)
        return what not in trigger.not_target and (
            what in trigger.target if trigger.target else trigger.source != (what,)
        )
    return True


def _agree(wanted: tuple[tuple[str, Value], ...], given: tuple[tuple[str, Any], ...]) -> bool:
    known = {key: value for key, value in given if isinstance(value, Value)}
    return all(known.get(key, value) == value for key, value in wanted)


def _is_hysteresis(one: Expr, other: Expr) -> bool:
    """A reading falls below one limit, and rises above another. Limits that the user sets are taken not to overlap."""
    match one, other:
        case Compare(first, Var() as reading, low), Compare(second, same, high) if reading == same:
            return {first[0], second[0]} == {"<", ">"} and (isinstance(low, Var) or isinstance(high, Var))
    return False


def _has_numbers(trigger: Change) -> bool:
    return any(value.is_number for value in trigger.source + trigger.target)


def _without_details(effect: Effect) -> Effect:
    cause = effect.cause
    return replace(effect, cause=Invoke(cause.thing, cause.command)) if isinstance(cause, Invoke) else effect
