"""What one rule listens to, reads and gives off."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from workbench.model.events import Becomes, Change, Trigger, is_countdown, is_report, is_run_local, is_script_state
from workbench.model.expressions import TRUE, Expr, Value, Var, variables_in
from workbench.model.footprints import rule_expressions
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Rule
from workbench.model.steps import (
    Await,
    Branch,
    Delay,
    Grant,
    Invoke,
    Raise,
    Step,
    Stop,
    While,
    Write,
    expressions_in,
    flatten,
)
from workbench.workers.automations import is_open_ended

# How one rule can reach another: a variable, an event's name, or the rule whose runs it stops.
Signal: TypeAlias = Var | str | Ref
Output: TypeAlias = tuple[Signal, Any]  # With the value, the event's data, or the direction of a physical effect.


class Profile:
    def __init__(self, rule: Rule, effects: tuple[Effect, ...]) -> None:
        self.rule = rule
        self.effects = effects
        steps = list(flatten(rule.then))
        self.outputs: dict[Signal, list[Any]] = defaultdict(list)
        for step in steps:
            for signal, what in self.outputs_of(step):
                if what not in self.outputs[signal]:
                    self.outputs[signal].append(what)
        awaits = [step for step in steps if isinstance(step, Await)]
        self.awaits = sum(not all(map(is_open_ended, step.on)) for step in awaits)
        self.awaited: tuple[Trigger, ...] = tuple(
            trigger for step in awaits for trigger in step.on if not is_open_ended(trigger)
        )
        self.awaited_events = _events_needed(rule.then, rule.on)
        self.certain_writes = (
            set() if Stop() in steps else {each.target for each in rule.then if isinstance(each, Write)}
        )
        self.repeats = any(isinstance(step, While) for step in steps)
        self.waits = bool(awaits) or any(isinstance(step, Delay) and step.seconds for step in steps)
        self.is_timed = self.waits or any(getattr(trigger, "hold", 0) != 0 for trigger in rule.on)
        read = (var for each in rule_expressions(rule) for var in variables_in(each))
        self.reads = list(dict.fromkeys(var for var in read if not (rule.on and is_run_local(var))))
        self.delayed: dict[Var, list[Any]] = defaultdict(list)  # What it may write after a wait.
        self.late_signals: dict[Signal, None] = {}  # How else it may tell other rules that a wait is over.
        self.late_reads: dict[Var, None] = {}
        if self.waits:
            self._note_waits(rule.then, False, False)

    def requests(self, variable: Var) -> list[Any]:
        """The values that it asks for, and does not merely report."""
        return [] if is_report(self.rule.id, variable) else self.outputs.get(variable, [])

    def outputs_of(self, step: Step) -> Iterator[Output]:
        match step:
            case Write(target, value):
                yield target, value
                if self.effects:
                    yield from self._consequences(target, value, set())
            case Invoke(thing, command):
                for effect in self.effects:
                    if effect.cause == Invoke(thing, command):
                        yield from self._exerted(effect, set())
            case Raise(event, data):
                yield event, data
            case Stop(rule) if rule:
                yield Ref("rule", rule), None
            case Grant(capability) if self.rule.agent:
                yield Var("capability", self.rule.agent.tenant, capability), TRUE

    def _consequences(self, target: Var, value: Expr, seen: set[Effect]) -> Iterator[Output]:
        for effect in self.effects:
            if isinstance(effect.cause, Write) and effect.cause.target == target:
                if value == effect.cause.value or not isinstance(value, Value):
                    yield from self._exerted(effect, seen)
                elif effect.change != "sets":
                    yield effect.target, "undoes"

    def _exerted(self, effect: Effect, seen: set[Effect]) -> Iterator[Output]:
        if effect not in seen:
            seen.add(effect)
            yield effect.target, effect.value or effect.change
            if effect.change == "sets" and effect.value:
                yield from self._consequences(effect.target, effect.value, seen)

    def _note_waits(self, steps: Iterable[Step], waited: bool, timed: bool) -> tuple[bool, bool]:
        """`timed` says that the last wait may have ended by the clock, and not by an event."""
        for step in steps:
            for expression in expressions_in([step]) if waited or isinstance(step, Await | While) else ():
                self.late_reads.update(dict.fromkeys(var for var in variables_in(expression) if not is_run_local(var)))
            if isinstance(step, Branch):
                ends = self._note_waits(step.then, waited, timed), self._note_waits(step.otherwise, waited, timed)
                waited, timed = map(any, zip(*ends, strict=True))
            elif isinstance(step, While):
                waited, timed = True, timed or any(map(_is_timed, flatten(step.then)))
                self._note_waits(step.then, waited, timed)
            elif isinstance(step, Delay | Await):
                waited, timed = True, _is_timed(step)
            elif isinstance(step, Write) and timed and not is_report(self.rule.id, step.target):
                self.delayed[step.target].append(step.value)
            elif timed and (isinstance(step, Raise) or is_countdown(self.rule.id) or _ends_a_script(step)):
                self.late_signals.update(dict.fromkeys(signal for signal, _ in self.outputs_of(step)))
        return waited, timed


@lru_cache(maxsize=20_000)
def profile_of(rule: Rule, effects: tuple[Effect, ...]) -> Profile:
    return Profile(rule, effects)


def _events_needed(steps: Iterable[Step], met: tuple[Trigger, ...]) -> int:
    """The most that take a run through its waits. A state that a trigger has `met` must be left to be entered again."""
    count = 0
    for step in steps:
        if isinstance(step, Branch | While):
            count += max(_events_needed(arm, met) for arm in (step.then, getattr(step, "otherwise", ())))
        elif isinstance(step, Await) and not all(map(is_open_ended, step.on)):
            count += 1 + any(is_same_edge(one, other) for one in step.on for other in met)
            met = step.on
    return count


def is_same_edge(one: Trigger, other: Trigger) -> bool:
    if isinstance(one, Change) and isinstance(other, Change):
        return one.variable == other.variable and bool(
            {*one.target} & {*other.target} or {*one.source} & {*other.source}
        )
    return isinstance(one, Becomes) and isinstance(other, Becomes) and one.condition == other.condition


def _ends_a_script(step: Step) -> bool:
    return isinstance(step, Write) and is_script_state(step.target)


def _is_timed(step: Step) -> bool:
    if isinstance(step, Await):
        return step.timeout is not None or any(map(is_open_ended, step.on))
    return isinstance(step, Delay) and step.seconds > 0
