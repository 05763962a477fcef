"""What a device or a timer does after a command. It is modelled only where an automation listens for it.

The command raises an event, and a rule of the same name, `ENTITY itself`, reports the states that follow.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from workbench.formats.home_assistant.actions import unknown_wait
from workbench.formats.home_assistant.commands import ACTIVE, IDLE, PAUSED, PLAYING, TIMER_END
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Rejected
from workbench.formats.home_assistant.links import triggers_of
from workbench.formats.home_assistant.scalars import OFF, STATE, domain_of, is_opaque, seconds_in, state_of
from workbench.formats.home_assistant.services import PASSING, only_in, unless_in
from workbench.model.events import ITSELF, Change, Event, event_data, is_itself, trigger_variables
from workbench.model.expressions import Compare, Expr, Value, Var, constant
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Delay, Raise, Step, Write, flatten

_WANTED = event_data(STATE)


def reporting_rules(rules: Sequence[Rule], configuration: Configuration) -> Iterator[Rule]:
    commands: dict[str, list[dict[str, Expr]]] = defaultdict(list)
    for step in (step for rule in rules for step in flatten(rule.then)):
        if isinstance(step, Raise) and is_itself(step.event):
            commands[step.event.removesuffix(ITSELF)].append(dict(step.data))
    for timer in _heard_in_two_ways(rules):
        commands.setdefault(timer, [])
    for entity, given in commands.items():
        name, state = entity + ITSELF, state_of(entity)
        if domain_of(entity) == "timer":
            countdown = _countdown(entity, given, configuration)
            yield Rule(name, then=(countdown,), on=(Change(state), Event(name)), mode="restart")
        else:
            wanted = dict.fromkeys(each[STATE] for each in given)
            report = _playback if domain_of(entity) == "media_player" else _arrival
            steps = (Branch(Compare("==", _WANTED, each), report(state, each)) for each in wanted)
            yield Rule(name, then=tuple(steps), on=(Event(name),), mode="restart")


def _heard_in_two_ways(rules: Sequence[Rule]) -> list[str]:
    """Even a timer that is started by hand becomes idle and raises its event at one instant."""
    triggers = [each for rule in rules for each in triggers_of(rule)]
    ends = {dict(each.data).get("entity_id") for each in triggers if isinstance(each, Event) and each.name == TIMER_END}
    timers = (var.owner for var in trigger_variables(triggers) if domain_of(var.owner) == "timer")
    return [each for each in timers if None in ends or constant(each) in ends]


def _countdown(timer: str, starts: list[dict[str, Expr]], configuration: Configuration) -> Step:
    state = state_of(timer)
    durations = {_seconds(timer, each.get("duration"), configuration) for each in starts or [{}]}
    is_fixed = len(durations) == 1 and configuration.called.isdisjoint(("timer.pause", "timer.change"))
    wait = Delay(seconds) if is_fixed and (seconds := durations.pop()) else unknown_wait(timer)
    end = Raise(TIMER_END, (("entity_id", constant(timer)),))
    return Branch(Compare("==", state, ACTIVE), (wait, Write(state, IDLE), end))


def _seconds(timer: str, given: Expr | None, configuration: Configuration) -> Fraction | None:
    if given is not None:
        return Fraction(given.data) if isinstance(given, Value) and given.is_number and given.data > 0 else None
    configuration.used.add(timer)
    with contextlib.suppress(Rejected):
        if (usual := configuration.timers.get(timer, {}).get("duration")) and not is_opaque(usual):
            return max(seconds_in(usual), Fraction(0))
    return None


def _arrival(state: Var, wanted: Expr) -> tuple[Step, ...]:
    assert isinstance(wanted, Value)
    passing = constant(PASSING[domain_of(state.owner)][wanted.data])
    return unknown_wait(state.owner), only_in(state, [passing], [Write(state, wanted)])


def _playback(state: Var, wanted: Expr) -> tuple[Step, ...]:
    report = [Write(state, wanted)]
    return (unless_in(state, [OFF], report) if wanted == PLAYING else only_in(state, (PLAYING, PAUSED), report),)
