"""Finds what an automation switches on, opens or disables, and means to undo, but which can stay that way."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited, found_if, lasting, monitor
from workbench.ir.ghosts import MONITOR, ghost, holds, lowered, raised
from workbench.ir.run_paths import Facts, admits, follow, is_endless, is_wait, run_on
from workbench.language.printing import shortened, show_seconds, show_trigger
from workbench.model.disturbances import (
    UNAVAILABLE,
    Disturbance,
    can_drop_out,
    domain_of_state,
    keeps_running,
    resting_state,
)
from workbench.model.events import START, At, Becomes, Change, Event, Every, Trigger, trigger_variables
from workbench.model.expressions import TRUE, Compare, Value, Var, all_of, constant, negation
from workbench.model.findings import Cause
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Delay, Raise, Step, Stop, Write, flatten

LONG_WAIT = Fraction(300)
LONG_HOLD = Fraction(60)

_AT_STAKE = ("switch", "valve", "lock", "cover", "climate", "water_heater", "humidifier", "fan", "siren", "automation")
_HOMEWARD = (constant("closing"), constant("locking"))
_ACTIVE = constant("active")
_HOUR = Fraction(3600)
_MOST_RELAYS = 3
_SOURCES = "{sources}"  # In a message, the place for all that set it off.
_OWED, _WAITING, _INHERITED = ghost("owed"), ghost("waiting"), ghost("inherited")


class _Interval(NamedTuple):
    """A run switches the variable on, passes these waits, and switches it back."""

    var: Var
    waits: dict[Step, None]
    seconds: Fraction


def left_on(home: HomeIndex) -> Iterator[Suspicion]:
    for rule in home.automations:
        steps = list(flatten(rule.then))
        switched = dict.fromkeys(each.target for each in steps if isinstance(each, Write) and _switches(each, on=True))
        timers = dict.fromkeys(each.target for each in steps if isinstance(each, Write) and each.value == _ACTIVE)
        waits = any(map(is_wait, steps))
        for interval in _intervals(rule.then) if switched and waits else ():
            yield from _lost_at_restart(home, rule, interval)
            yield from _endless_wait(home, rule, interval)
            yield from _cancelled_run(home, rule, interval.var)
        for var in switched:
            for timer in timers:
                yield from _lost_timer(home, rule, var, timer)
            if waits and rule.mode == "single" and len(rule.on) > 1:
                yield from _dropped_trigger(home, rule, var)
            if domain_of_state(var) == "automation":
                yield from _never_enabled(home, rule, var)
        for trigger in rule.on:
            yield from _lost_at_dropout(home, rule, trigger)


def _switches(step: Step, on: bool, var: Var | None = None) -> bool:
    """Whether the step takes an entity out of its resting state, or back into it."""
    if not (isinstance(step, Write) and step.target == (var or step.target) and isinstance(step.value, Value)):
        return False
    resting = resting_state(step.target) if domain_of_state(step.target) not in ("timer", "script") else None
    return resting is not None and on != (step.value in (resting, *_HOMEWARD))


def _length(wait: Step) -> Fraction:
    if isinstance(wait, Await):
        return wait.timeout if wait.timeout is not None else LONG_WAIT if wait.unknown else Fraction(0)
    return wait.seconds if isinstance(wait, Delay) else Fraction(0)


def _intervals(steps: Iterable[Step]) -> list[_Interval]:
    found: dict[Var, _Interval] = {}

    def transfer(step: Step, facts: Facts[tuple[Var, Step | None]]) -> Facts[tuple[Var, Step | None]]:
        if is_wait(step):
            passed = facts | {(var, step): time for (var, wait), time in facts.items() if wait is None}
            return {key: time + _length(step) for key, time in passed.items()}
        if isinstance(step, Write) and _switches(step, on=True):
            return {(step.target, None): Fraction(0)} | facts
        if isinstance(step, Write) and _switches(step, on=False):
            for (var, wait), time in facts.items():
                if var == step.target and wait:
                    known = found.get(var, _Interval(var, {}, time))
                    found[var] = _Interval(var, known.waits | {wait: None}, max(time, known.seconds))
            return {key: time for key, time in facts.items() if key[0] != step.target}
        return facts

    follow(steps, {}, transfer)
    return list(found.values())


def _undoing(home: HomeIndex, rule: Rule, trigger: Trigger, var: Var, skipped: str = "") -> list[Rule]:
    """The shortest chain of rules through which a run for this trigger switches the variable back, if there is one."""
    chains, seen = [([rule], trigger)], {(rule.id, trigger)}
    for chain, heard in chains:
        steps = list(flatten(run_on(chain[-1], heard)))
        if any(_switches(step, on=False, var=var) for step in steps):
            return chain
        # What a device's new state sets off is too far from the rule to be what it means.
        steps = [step for step in steps if not (isinstance(step, Write) and can_drop_out(step.target))]
        for other, its in (pair for step in steps if len(chain) < _MOST_RELAYS for pair in _woken(home, step)):
            if (other.id, its) not in seen and (len(chain) > 1 or other.id != skipped):
                seen.add((other.id, its))
                chains.append(([*chain, other], its))
    return []


def _woken(home: HomeIndex, step: Step) -> Iterator[tuple[Rule, Trigger]]:
    if isinstance(step, Raise):
        for rule, trigger in home.listeners.get(step.event, ()):
            if isinstance(trigger, Event) and all(
                dict(step.data).get(key, value) == value for key, value in trigger.data
            ):
                yield rule, trigger
    elif isinstance(step, Write):
        value = step.value if isinstance(step.value, Value) else None
        for rule, trigger in home.listeners.get(step.target, ()):
            if not isinstance(trigger, Change) or admits(trigger, target=value):
                yield rule, trigger


def _is_undone_on(home: HomeIndex, var: Var, at_start: bool = False) -> bool:
    """Whether a rule that runs regularly, or at a start, switches it back."""
    starts = home.listeners.get(START, []) if at_start else []
    timed = [(rule, each) for rule in home.writers[var] for each in rule.on if isinstance(each, Every)]
    return any(_undoing(home, rule, trigger, var) for rule, trigger in (*starts, *timed))


def _has_limit(home: HomeIndex, var: Var, but: Trigger | None = None) -> bool:
    """Whether some rule switches it back once it has been on for long enough, however it came on."""
    return any(
        trigger != but
        and isinstance(trigger, Change | Becomes)
        and not (isinstance(trigger, Change) and trigger.target == (resting_state(var),))
        and (but is None or isinstance(trigger, Becomes) or admits(trigger, source=UNAVAILABLE))
        and _undoing(home, rule, trigger, var)
        for rule, trigger in home.listeners.get(var, ())
    )


def _watched(home: HomeIndex, rule: Rule, var: Var, waits: Iterable[Step] | None = None) -> list[Rule]:
    """The rule's family, with ghosts that say whether it has switched the variable on and is at one of the waits."""
    marked = None if waits is None else set(waits)

    def edit(step: Step) -> list[Step]:
        if _switches(step, on=True, var=var):
            return [step, raised(_OWED), lowered(_INHERITED)]
        if _switches(step, on=False, var=var):
            return [step, lowered(_OWED)]
        is_marked = is_wait(step) and (marked is None or step in marked)
        return [raised(_WAITING), step, lowered(_WAITING)] if is_marked else [step]

    return [edited(each, edit) for each in home.family(rule)]


def _suspicion(
    var: Var,
    cause: Cause,
    message: str,
    named: Iterable[Rule],
    experiment: Callable[[], Iterable[Rule]],
    *disturbances: Disturbance,
) -> Suspicion:
    state = {"cover": "open", "valve": "open", "lock": "unlocked", "automation": "off"}.get(domain_of_state(var), "on")
    ids = tuple(dict.fromkeys(rule.origin or rule.id for rule in named if not rule.passive))

    def wording(entities: str, sources: str) -> str:
        return f"{message.replace(_SOURCES, sources)} {entities} {state}."

    return Suspicion("left_on", ids, var, wording, experiment, disturbances, cause=cause)


_PENDING = all_of([holds(_OWED), holds(_WAITING)])


def _lost_at_restart(home: HomeIndex, rule: Rule, interval: _Interval) -> Iterator[Suspicion]:
    var, waits, seconds = interval
    if seconds < LONG_WAIT or domain_of_state(var) not in _AT_STAKE or _is_undone_on(home, var, at_start=True):
        return
    longest = max(waits, key=_length)
    is_known = isinstance(longest, Delay) or (isinstance(longest, Await) and not longest.unknown)
    wait = f"the wait of {show_seconds(_length(longest))}" if is_known else "a wait"
    watcher = monitor(Event(START), _PENDING, *lasting(holds(_OWED), seconds + LONG_HOLD))
    message = f"A restart of Home Assistant during {wait} in {home.title(rule)} drops the run, which leaves"
    yield _suspicion(
        var, "restart", message, [rule], lambda: [*_watched(home, rule, var, [longest]), watcher], "restart"
    )


def _lost_timer(home: HomeIndex, rule: Rule, var: Var, timer: Var) -> Iterator[Suspicion]:
    """Suspects a timer that is not restored, whose end never comes after a restart."""
    defined = home.authored.home
    if domain_of_state(var) not in _AT_STAKE or timer.owner not in defined.entities:
        return
    for countdown, trigger in [pair for pair in home.listeners.get(timer, ()) if pair[0].passive][:1]:
        is_long = any(_length(step) >= LONG_WAIT for step in flatten(countdown.then))
        is_safe = keeps_running(timer.owner, defined) or _is_undone_on(home, var, at_start=True)
        if is_long and not is_safe and (chain := _undoing(home, countdown, trigger, var)):
            message = f"A restart of Home Assistant while {timer.owner} runs means that it never finishes, which leaves"
            yield _suspicion(var, "restart", message, [rule, *chain], lambda: _timed(home, rule, var, timer), "restart")


def _timed(home: HomeIndex, rule: Rule, var: Var, timer: Var) -> list[Rule]:
    running = Branch(Compare("==", timer, _ACTIVE), (raised(_WAITING),), (lowered(_WAITING),), implied=True)
    follower = replace(monitor(Change(timer), TRUE, running), id=f"{MONITOR} of the timer")
    return [*_watched(home, rule, var, ()), follower, monitor(Event(START), _PENDING, *lasting(holds(_OWED), _HOUR))]


def _endless_wait(home: HomeIndex, rule: Rule, interval: _Interval) -> Iterator[Suspicion]:
    var = interval.var
    waits = (each for each in interval.waits if isinstance(each, Await) and is_endless(each) and each.on)
    wait = next((each for each in waits if not any(_is_bound_to_come(t, rule, var) for t in each.on)), None)
    if wait and not (_has_limit(home, var) or _is_undone_on(home, var)):
        awaited = shortened(show_trigger(replace(wait.on[0], id="")))
        message = f"{home.title(rule)} waits with no time limit for “{awaited}”, and if that never comes it leaves"
        watcher = monitor(Becomes(_PENDING, _HOUR))
        yield _suspicion(var, "endless_wait", message, [rule], lambda: [*_watched(home, rule, var, [wait]), watcher])


def _is_bound_to_come(awaited: Trigger, rule: Rule, var: Var) -> bool:
    """Whether a wait is for something that will come.

    That is the reverse of the rule's own trigger, the entity itself, the clock, a timer, or the end of a script.
    """
    if isinstance(awaited, Event):
        return awaited.name.startswith("timer.") or any(getattr(each, "name", "") == awaited.name for each in rule.on)
    own = {var.owner, *(each.owner for each in trigger_variables(rule.on))}
    return isinstance(awaited, At | Every) or any(
        each.scope != "thing" or each.owner in own or each.owner.startswith(("timer.", "sun."))
        for each in trigger_variables([awaited])
    )


def _cancelled_run(home: HomeIndex, rule: Rule, var: Var) -> Iterator[Suspicion]:
    """Suspects a trigger whose new run cancels the waiting one, and then leaves the entity alone."""

    def is_prone(trigger: Trigger) -> bool:
        steps = run_on(rule, trigger)
        return any(each.var == var for each in _intervals(steps)) and _may_skip(steps, var)

    def experiment(trigger: Trigger) -> list[Rule]:
        first, *others = _watched(home, rule, var)
        noted = (Branch(_PENDING, (raised(_INHERITED),), implied=True), lowered(_WAITING))
        abandoned = all_of([holds(_INHERITED), holds(_OWED), negation(holds(_WAITING))])
        return [replace(first, on=(trigger,), then=noted + first.then), *others, monitor(Becomes(abandoned, _HOUR))]

    if rule.mode == "restart" and (prone := next(filter(is_prone, rule.on), None)) and not _has_limit(home, var):
        message = f"When {home.title(rule)} is triggered again, the new run cancels the waiting one and can end leaving"
        yield _suspicion(var, "cancelled_run", message, [rule], partial(experiment, prone))


def _may_skip(steps: tuple[Step, ...], var: Var) -> bool:
    """Whether some path ends without switching the variable back."""
    ends = []

    def transfer(step: Step, facts: Facts[Var]) -> Facts[Var]:
        ends.append(bool(facts) and step == Stop())
        return {} if _switches(step, on=False, var=var) or _switches(step, on=True, var=var) else facts

    def when_available(step: Step) -> Iterable[Step]:
        return (
            step.then
            if isinstance(step, Branch) and step.condition == negation(Compare("==", var, UNAVAILABLE))
            else [step]
        )

    return bool(follow(edited(Rule("", then=steps), when_available).then, {var: Fraction(0)}, transfer)) or any(ends)


def _dropped_trigger(home: HomeIndex, rule: Rule, var: Var) -> Iterator[Suspicion]:
    """Suspects that the mode `single` drops the trigger that would switch it back, while the first run waits."""

    def experiment(dropped: Trigger, waited: Fraction) -> list[Rule]:
        watcher = monitor(dropped, all_of([rule.when, _PENDING]), *lasting(holds(_OWED), waited + _HOUR))
        return [*_watched(home, rule, var), watcher]

    for first in rule.on:
        steps = list(flatten(run_on(rule, first)))
        is_prone = any(_switches(step, on=True, var=var) for step in steps) and any(map(is_wait, steps))
        # A timer that has just started goes on to end it, and the author may drop the echo on purpose.
        is_timed = isinstance(first, Event) and first.name in ("timer.started", "timer.restarted")
        if not is_prone or is_timed or _undoing(home, rule, first, var, skipped=rule.id):
            continue
        waited = sum(map(_length, steps), Fraction(0))
        own = {trigger for step in steps for other, trigger in _woken(home, step) if other.id == rule.id}
        for dropped in rule.on:
            is_likely = dropped in own or (waited >= LONG_HOLD and isinstance(dropped, Change | Becomes | Event))
            if dropped != first and is_likely and (chain := _undoing(home, rule, dropped, var)):
                name = shortened(show_trigger(replace(_as_written(home, rule, dropped), id="")))
                message = f"While {home.title(rule)} waits, its mode single drops the trigger {_SOURCES}, which leaves"
                suspicion = _suspicion(var, "dropped_trigger", message, chain, partial(experiment, dropped, waited))
                yield suspicion._replace(source=f"“{name}”")
                return


def _as_written(home: HomeIndex, rule: Rule, trigger: Trigger) -> Trigger:
    """The author's trigger that this one was expanded from, if its id tells which and it has a plain form."""
    written = (each.on for each in home.authored.rules if each.id == rule.id)
    fitting = [each for on in written for at, each in enumerate(on) if (each.id or str(at)) == trigger.id]
    return fitting[0] if len(fitting) == 1 and isinstance(fitting[0], Change) else trigger


def _never_enabled(home: HomeIndex, rule: Rule, var: Var) -> Iterator[Suspicion]:
    """Suspects that nothing enables a disabled automation again. One that disables itself is meant to run once."""
    steps = (step for each in home.writers[var] for step in flatten(each.then))
    if var.owner != rule.entity and not any(_switches(each, on=False, var=var) for each in steps):
        message = f"No rule enables again what {home.title(rule)} disables, which leaves"
        watcher = monitor(Becomes(holds(_OWED), _HOUR))
        yield _suspicion(var, "no_undo", message, [rule], lambda: [*_watched(home, rule, var, ()), watcher])


def _lost_at_dropout(home: HomeIndex, rule: Rule, trigger: Trigger) -> Iterator[Suspicion]:
    """Suspects a time limit from `from`, `to` and `for`, which ends at a dropout and does not begin again."""
    if not (isinstance(trigger, Change) and trigger.target and can_drop_out(var := trigger.variable)):
        return
    hold = LONG_HOLD if trigger.hold is None else trigger.hold
    if hold < LONG_HOLD or admits(trigger, source=UNAVAILABLE) or resting_state(var) in trigger.target:
        return
    is_limit = any(_switches(step, on=False, var=var) for step in flatten(run_on(rule, trigger)))
    if is_limit and not (_has_limit(home, var, but=trigger) or _is_undone_on(home, var)):
        back = Change(var, (UNAVAILABLE,), trigger.target, hold=hold + LONG_HOLD)
        steps = (Await((Change(var, trigger.target, (UNAVAILABLE,)),)), Await((back,)), found_if(rule.when))
        watcher = monitor(replace(trigger, hold=Fraction(0)), TRUE, *steps)
        message = f"A brief dropout ends the time limit of {home.title(rule)} for good, which leaves"
        yield _suspicion(var, "dropout", message, [rule], lambda: [*home.family(rule), watcher], "by_hand", "dropout")
