"""Passive rules for what entities do by themselves. Each is made only where another rule can tell."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from workbench.ir.lower.home.actions import PASSING, expression_of, only_in
from workbench.ir.lower.home.aftermaths import aftermath_rules
from workbench.ir.lower.home.commands import (
    POSITION,
    TARGET_POSITION,
    duration_of,
    is_followed,
    journey_event,
    report_event,
    travels,
)
from workbench.ir.lower.home.companions import causes_of, companion_rules, is_updated_as_one
from workbench.ir.lower.home.comparisons import compare
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.intermediate_steps import by_cases, core_steps
from workbench.ir.lower.home.levels import level_rules
from workbench.ir.lower.home.literals import STATE, Malformed, domain_of, seconds_in, state_of
from workbench.ir.lower.home.moments import offset_rules, times_compared
from workbench.ir.lower.home.readings import is_running
from workbench.ir.lower.home.scripts import IDLE
from workbench.ir.lower.home.sun_positions import is_position, position_rules
from workbench.ir.lower.home.symbols import arms_of, is_sure
from workbench.ir.lower.home.zone_counts import headcount_rules
from workbench.model.disturbances import NO_READING
from workbench.model.events import At, Becomes, Change, Event, Hold, Trigger, event_data
from workbench.model.expressions import NULL, UNSET, Compare, Value, Var, all_of, constant, negation
from workbench.model.rules import Rule
from workbench.model.steps import Atomic, Await, Branch, Delay, Raise, Step, Write, expressions_in

_BY_HAND = constant(1000)  # In place of the number of a call.


def followers(world: World) -> list[Rule]:
    """The passive rules that keep derived entities up to date.

    For groups and template entities that are variables of their own, and for what goes with other changes. It adds to
    the links, so it goes first.
    """
    links, readings = world.links, world.readings
    needed = [var for var in sorted(links.read) if var.scope == "thing"]
    sources: dict[Var, list[Var]] = {}
    for var in needed:
        if var not in sources and readings.is_stored(var) and (definition := readings.definition_of(var)):
            sources[var] = [leaf for each in definition.reads for leaf in _stored_behind(each, world) if leaf != var]
            needed += sources[var]
    watched = set(links.watched)
    noticed = [var for var in sources if var in watched]
    for var in noticed:
        noticed += (each for each in sources[var] if each in sources and each not in noticed)
    ticks = {var: moments for var in noticed if (moments := readings.moments_of(var) + _set_times(var, world))}
    behind = dict.fromkeys(each for var in noticed for each in sources[var])
    accompanying = (each for each in behind if is_position(each) or world.may_report(each) or causes_of(each, world))
    changing = {*links.written, *ticks, *accompanying}
    linked: dict[Var, list[Var]] = {var: [] for var in ticks}
    while True:
        # A source matters if a rule changes it, or if one outside change can start rules through both.
        shared = [each for var in sources if var in watched for each in sources[var]]
        fresh = {
            var: found
            for var, all_of_them in sources.items()
            if (
                found := [
                    each
                    for each in dict.fromkeys(all_of_them)
                    if each in changing or (var in watched and (each in watched or shared.count(each) > 1))
                ]
            )
            != linked.get(var, [])
        }
        if not fresh:
            break
        linked |= fresh
        changing.update(fresh)
    rules = [_follower(var, (*map(Change, each), *ticks.get(var, ())), world) for var, each in linked.items()]
    for rule in rules:
        links.add_triggers(rule.on)
        links.add_pieces(rule.then)
    companions = list(companion_rules(world))
    links.add_triggers(each for rule in companions for each in rule.on if isinstance(each, At | Event))
    return [*rules, *companions, *position_rules(world)]


def _set_times(var: Var, world: World) -> list[Trigger]:
    is_template = var.name == STATE and world.entities[var.owner].is_template
    return times_compared(str(world.entities.settings(var.owner).get("state")), world) if is_template else []


def _stored_behind(var: Var, world: World) -> list[Var]:
    if var.scope == "hidden":  # Entities that a template reads without naming them.
        named = sorted(each for each in {*world.links.written, *world.links.watched} if each.scope == "thing")
        return [each for each in named if each.name == STATE and re.fullmatch(var.owner, each.owner)]
    definition = None if world.readings.is_stored(var) or var.name != STATE else world.readings.definition(var.owner)
    return [leaf for each in definition.reads for leaf in _stored_behind(each, world)] if definition else [var]


def _follower(var: Var, on: tuple[Trigger, ...], world: World) -> Rule:
    definition, settings = world.readings.definition_of(var), world.entities.settings(var.owner)
    assert definition
    name = f"the template of {var.owner}"
    steps = core_steps(by_cases(definition.value, lambda each: [Write(var, expression_of(each, var, name))]))
    if var.name == STATE and (settings.get("delay_on") or settings.get("delay_off")):
        is_on = compare("==", definition.value, "on")
        if all(is_sure(test) for test, _ in arms_of(definition.value)):
            on = (
                Becomes(is_on, _hold(settings.get("delay_on"))),
                Becomes(negation(is_on), _hold(settings.get("delay_off"))),
            )
        else:
            steps = (Await((), unknown=f"the delay of {var.owner}"), *steps)
    is_known = all(map(is_sure, expressions_in(steps)))
    if world.entities.follows_failures and not is_known:
        on = (*on, Event(f"{var.owner} changes by itself"))  # A property would take it to follow these triggers alone.
    return Rule(var.owner, then=steps, on=on, mode="restart", passive=True)


def _hold(duration: object) -> Hold:
    try:
        return max(seconds_in(duration or 0), Fraction(0))
    except Malformed:
        return None


def world_rules(world: World) -> Iterator[Rule]:
    """The passive rules that other rules can notice. It is called after the second pass of all of those."""
    links = world.links
    named = {var.owner for var in (*links.read, *links.written) if var.scope == "thing"}
    ends = (dict(each.data).get("entity_id") for each in links.heard.get("timer.finished", ()))
    for timer in sorted({*named, *world.entities.home.entities, *(str(each.data) for each in ends if each)}):
        if domain_of(timer) == "timer" and is_followed(timer, world):
            yield _countdown(timer, world)
    for entity, wanted in world.reports.items():
        steps = tuple(
            Branch(Compare("==", event_data(STATE), each), _arrival(entity, each), implied=True) for each in wanted
        )
        yield Rule(entity, then=steps, on=(Event(report_event(entity)),), mode="restart", passive=True)
    yield from offset_rules(world)
    yield from aftermath_rules(world)
    yield from (_journey(var) for var in sorted(links.watched) if travels(var, world) and _is_sent(var, world))
    watched: dict[str, list[Var]] = defaultdict(list)
    for var in sorted(links.watched):
        if var.scope == "state" and var.name == "runner":
            yield _run_by_hand(var)
        elif var.scope == "thing" and is_updated_as_one(var.owner):
            watched[var.owner].append(var)
    yield from (_updates(entity, each, world) for entity, each in watched.items() if len(each) > 1)
    yield from level_rules(world)
    yield from headcount_rules(world)
    if world.entities.follows_failures:
        free = (var for var in sorted(world.guessed) if var.scope == "thing" and var not in links.written)
        yield from (_by_itself(var, world) for var in free)


def _countdown(timer: str, world: World) -> Rule:
    state, seconds = state_of(timer), duration_of(timer)
    is_exact = world.commanded[timer].keys().isdisjoint(("pause", "change"))

    def wait(length: Hold) -> Step:
        return Delay(length) if length and is_exact else Await((), unknown=f"how long {timer} runs")

    given = [each for each in world.durations[timer] if each != NULL]
    waits = wait(_hold(world.entities.settings(timer).get("duration")))
    for each in given:
        length = Fraction(each.data) if each.is_number and each.data > 0 else None
        waits = Branch(Compare("==", seconds, each), (wait(length),), (waits,), implied=True)
    forget = [Write(seconds, NULL)] if given else []
    end = (waits, *forget, Write(state, constant("idle")), Raise("timer.finished", (("entity_id", constant(timer)),)))
    step = only_in(state, ["active"], end, [only_in(state, ["idle"], forget)] if forget else [])
    on: tuple[Trigger, ...] = (Change(state), *([Event(report_event(timer))] if world.durations[timer] else []))
    return Rule(timer, then=(step,), on=on, mode="restart", passive=True, countdown=True)


def _arrival(entity: str, wanted: Value) -> tuple[Step, ...]:
    state = state_of(entity)
    report = [Write(state, wanted)]
    if domain_of(entity) == "media_player":
        is_start = wanted.data == "playing"
        return (only_in(state, ["off"], [], report) if is_start else only_in(state, ("playing", "paused"), report),)
    passing = PASSING[domain_of(entity)][wanted.data]
    return Await((), unknown=f"how long {entity} is {passing}"), only_in(state, [passing], report)


def _is_sent(position: Var, world: World) -> bool:
    return state_of(position.owner, TARGET_POSITION) in world.links.written


def _journey(position: Var) -> Rule:
    """The rule by which a cover or valve gets to its position after an unknown time, unless it is sent elsewhere."""
    entity = position.owner
    steps = Await((), unknown=f"how long {entity} travels"), Write(position, event_data(POSITION))
    on = (Event(journey_event(entity)),)
    return Rule(f"the position of {entity}", then=steps, on=on, mode="restart", passive=True)


def _run_by_hand(runner: Var) -> Rule:
    name = f"{runner.owner} is run by hand"
    release = Branch(Compare("==", runner, _BY_HAND), (Write(runner, IDLE),), implied=True)
    steps = (Write(runner, _BY_HAND), Await((), unknown=f"how long {runner.owner} runs"), release)
    return Rule(name, negation(is_running(runner.owner)), steps, on=(Event(name),), passive=True)


def _updates(entity: str, variables: list[Var], world: World) -> Rule:
    """The rule by which a device reports its state and its attributes in one change."""
    writes = [step for var in variables for step in _reported(var, world)]
    name = f"{entity} reports"
    return Rule(name, then=(Atomic(tuple(writes)),), on=(Event(name),), passive=True)


def _by_itself(var: Var, world: World) -> Rule:
    """The rule by which it changes for a cause that no other rule has.

    Where nothing is changed by hand, a property would otherwise take what a passive rule writes to follow that alone.
    """
    name, given = f"the {var.name} of {var.owner} changes by itself", event_data(var.name)
    is_reading = all_of(negation(Compare("==", given, each)) for each in (UNSET, *NO_READING))
    step = Branch(is_reading, tuple(_reported(var, world)), implied=True)
    return Rule(name, then=(step,), on=(Event(name),), passive=True)


def _reported(var: Var, world: World) -> list[Step]:
    given, states = event_data(var.name), world.entities.states(var.owner) if var.name == STATE else ()
    return [only_in(given, [each], [Write(var, constant(each))]) for each in states] or [Write(var, given)]
