"""Rules that one outside event sets against each other, or makes do the same twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product, takewhile
from typing import Any

from msgspec.structs import replace

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.exclusion import exclusive
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.profiles import Profile, profile_of
from workbench.checks.automations.slicing import slice_for
from workbench.checks.automations.wiring import Wiring, coinciding, may_coincide
from workbench.checks.automations.wording import occasion, written
from workbench.language.printing import show_variable
from workbench.model.events import (
    CALENDAR,
    START,
    At,
    Becomes,
    Change,
    Event,
    Trigger,
    event_data,
    is_run_local,
)
from workbench.model.expressions import TRUE, Arithmetic, Compare, Expr, Value, Var, any_of, variables_in
from workbench.model.footprints import targets_in
from workbench.model.steps import Branch, Invoke, Raise, Step, Write, expressions_in, flatten
from workbench.workers.automations import QUIET, Answer, Question, Slice, Stimulus, stimuli_of

MAX_EVENTS_IN_A_RACE = 4  # While runs wait.


def race_checks(inquiry: Inquiry) -> Checks:
    wiring = inquiry.wiring
    seen = set()
    for variable, givers in wiring.givers.items():
        if isinstance(variable, Var) and len(givers) > 1 and any(each.rule.is_automation for each in givers):
            for one, other in _pairs_on_one_stimulus(wiring, givers):
                rules = one.rule.id, other.rule.id
                if rules in seen or inquiry.is_settled("state_conflict", variable, rules):
                    yield None
                    continue
                seen.add(rules)
                shared = (each for each in one.outputs if isinstance(each, Var) and each in other.outputs)
                contested = [each for each in shared if may_differ(each, one.requests(each), other.requests(each))]
                check = Check(rules, partial(_race, inquiry, one, other, contested))
                yield inquiry.unless_settled(("state_conflict", variable), check) if contested else None


def redundancy_checks(inquiry: Inquiry) -> Checks:
    wiring = inquiry.wiring
    doers: dict[Step, list[Profile]] = defaultdict(list)
    for profile in wiring.profiles.values():
        for step in dict.fromkeys(profile.rule.then) if profile.rule.on else ():
            doers[step].append(profile)
        yield None
    for step, profiles in doers.items():
        for pair in _pairs_on_one_stimulus(wiring, profiles) if len(profiles) > 1 else ():
            parts = (
                (one, other)
                for one, other in (pair, pair[::-1])
                if one.rule.then[0] == step and _is_part_of(one, other)
            )
            variable = step.target if isinstance(step, Write) else None
            rules = pair[0].rule.id, pair[1].rule.id
            found = None if inquiry.is_settled("redundant", variable, rules) else next(parts, None)
            yield found and inquiry.unless_settled(
                ("redundant", variable), Check(rules, partial(_same_twice, inquiry, *found))
            )


def may_differ(variable: Var, ours: list[Any], theirs: list[Any]) -> bool:
    def differ(one: Any, other: Any) -> bool:
        if isinstance(one, str) or isinstance(other, str):
            return {one, other} == {"raises", "lowers"}
        counting = all(isinstance(each, Arithmetic) and variable in variables_in(each) for each in (one, other))
        return not counting and (one != other or isinstance(one, Var))

    return any(differ(one, other) for one in ours for other in theirs)


def states_first(variables: Iterable[Var]) -> list[Var]:
    """A finding names a state rather than another property, so states are asked about first."""
    return sorted(variables, key=lambda var: var.name != "state")


def _pairs_on_one_stimulus(wiring: Wiring, givers: list[Profile]) -> Iterator[tuple[Profile, Profile]]:
    """A level-triggered rule may fire at any instant, so it pairs with every automation."""
    earlier: dict[Stimulus, dict[object, dict[object, list[int]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    level = [index for index, each in enumerate(givers) if not each.rule.on]
    for index, giver in enumerate(givers):
        if not giver.rule.is_automation:
            continue
        partners = set(level)
        origins = wiring.origins(giver) if giver.rule.on else {}
        marks = {(stimulus, *_mark(trigger, giver)) for stimulus, triggers in origins.items() for trigger in triggers}
        for stimulus, aspect, value in marks:
            for other_aspect, by_value in earlier[stimulus].items():
                partners.update(*([by_value.get(value, ())] if other_aspect == aspect else by_value.values()))
        for stimulus, aspect, value in marks:
            earlier[stimulus][aspect][value].append(index)
        for other in sorted(partners - {index}):
            yield givers[min(index, other)], givers[max(index, other)]


def _mark(trigger: Trigger | str | None, profile: Profile) -> tuple[object, object]:
    """An aspect and its value. Triggers that differ in the value of one aspect never coincide."""
    if isinstance(trigger, Event) and trigger.data:
        return trigger.data[0]
    return (At, (trigger.origin, trigger.seconds)) if isinstance(trigger, At) and not profile.is_timed else (None, None)


async def _race(inquiry: Inquiry, one: Profile, other: Profile, variables: list[Var]) -> None:
    """One finding for the pair: a state before other properties, and a certain race before a possible one."""
    wiring = inquiry.wiring
    if wiring.project.settings.priority_arbitrates and one.rule.priority != other.rule.priority:
        return None
    if _guarded_apart(wiring, one, other) or _held_apart(one, other):
        return None
    edged = [each for each in (one, other) if each.rule.on]
    if len(edged) == 2:
        stimuli = coinciding(wiring.origins(one), wiring.origins(other), one.is_timed or other.is_timed)
    else:
        stimuli = list(wiring.origins(edged[0])) if edged else [QUIET]
    possible = None
    for variable in states_first(sorted(variables)):
        for stimulus in stimuli:
            question = _race_question(wiring, one, other, variable, stimulus)
            answer = await inquiry.ask(question, f"whether the rules race on {show_variable(variable)}")
            if answer.status == "shown" and not answer.guessed:
                return _report_race(inquiry, one, other, question, answer)
            possible = possible or ((question, answer) if answer.status == "shown" else None)
    if possible:
        _report_race(inquiry, one, other, *possible)
    return None


def _guarded_apart(wiring: Wiring, one: Profile, other: Profile) -> bool:
    """Their conditions exclude each other, on something that both see alike."""

    def is_seen_alike(var: Var) -> bool:
        if var == event_data(var.name):
            return all(each.rule.on and not each.awaits and not wiring.wakers(each) for each in (one, other))
        return not (is_run_local(var) or wiring.givers.get(var) or one.waits or other.waits)

    return exclusive(one.rule.when, other.rule.when, is_seen_alike)


def _held_apart(one: Profile, other: Profile) -> bool:
    """Each acts only at the end of a state that has lasted, and the two states exclude each other."""
    return all(each.rule.on and not each.waits for each in (one, other)) and all(
        exclusive(_lasting(ours), _lasting(theirs), lambda var: var not in CALENDAR)
        for ours in one.rule.on
        for theirs in other.rule.on
    )


def _lasting(trigger: Trigger) -> Expr:
    if isinstance(trigger, Change) and trigger.target and trigger.hold:
        return any_of(Compare("==", trigger.variable, each) for each in trigger.target)
    return trigger.condition if isinstance(trigger, Becomes) and trigger.hold else TRUE


def _race_question(wiring: Wiring, one: Profile, other: Profile, variable: Var, stimulus: Stimulus) -> Question:
    rules = one.rule.id, other.rule.id
    # A run that the stimulus releases was started earlier, and may be that of a rule which leads to one of the two.
    waiters = [
        each
        for each in dict.fromkeys(wiring.lineage(one) + wiring.lineage(other))
        if each.awaits and (each in (one, other) or wiring.releases(stimulus, each))
    ]
    first = tuple(dict.fromkeys((stimulus, *wiring.nearest(waiters))))
    part = slice_for(wiring, (one, other), (variable,), first)
    if not one.is_timed and not other.is_timed and not waiters:
        if spoilers := _spoilers(wiring, part, (one, other), variable):
            part = slice_for(wiring, (one, other), (variable,), first, without=spoilers)
        return Question(part, "clash", rules, variable, first)
    # What the two read may change while one of them waits, and has to if they ask different things of it.
    ours, theirs = (profile_of(rule, wiring.effects) for rule in part.rules if rule.id in rules)
    shared = [var for var in ours.reads if var in theirs.reads and var not in (*first, *CALENDAR)]
    ways = [
        *(var for each in (ours, theirs) for var in (each.late_reads if each.rule.on else each.reads)),
        *shared,
        *(first if waiters else ()),
    ]
    later = tuple(each for each in dict.fromkeys(ways) if wiring.is_outside(each) and each not in (START, QUIET))
    waiting = {each.rule.id for each in waiters}
    needed = sum(profile_of(rule, wiring.effects).awaited_events for rule in part.rules if rule.id in waiting)
    further = max(needed + sum(var in later for var in shared), bool(later))
    return Question(part, "clash", rules, variable, first, later, min(further, MAX_EVENTS_IN_A_RACE))


def _spoilers(wiring: Wiring, part: Slice, pair: tuple[Profile, Profile], variable: Var) -> set[str]:
    """Rules that would race with the pair first. Where nothing waits, they may as well run after it."""
    values = [value for each in pair for value in each.outputs[variable]]
    profiles = [wiring.profiles[rule.id] for rule in part.rules]
    if any(each.is_timed for each in profiles) or not all(isinstance(value, Value) for value in values):
        return set()
    return {
        each.rule.id
        for each in profiles
        if variable in each.certain_writes
        and all(isinstance(value, Value) and value not in values for value in each.outputs[variable])
    }


def _report_race(inquiry: Inquiry, one: Profile, other: Profile, question: Question, answer: Answer) -> None:
    variable = question.variable
    assert variable is not None and answer.scenario is not None
    when = occasion(answer.scenario)
    fired = [ref.id for move in answer.scenario.moves for ref in move.fired]
    if (
        fired[-1] == one.rule.id
        and one.rule.id not in inquiry.wiring.wakers(other)
        and other.rule.id in inquiry.wiring.wakers(one)
    ):
        one, other, answer = other, one, replace(answer, values=answer.values[::-1])  # The cause comes first.
    rules, name = (one.rule.id, other.rule.id), show_variable(variable)
    first, second = one.rule.title, other.rule.title
    if all(only_toggles(rule.then, variable) for rule in question.part.rules if rule.id in rules):
        inquiry.add(
            "redundant",
            f"{when}, {first} and {second} both toggle {name}, so it ends up as it was.",
            rules,
            variable,
            (question, answer),
        )
    elif all(isinstance(what, str) for what in one.outputs[variable]):
        verbs = ("raises", "lowers") if answer.values[0] == TRUE else ("lowers", "raises")
        inquiry.add(
            "env_conflict",
            f"{when}, {first} {verbs[0]} {name} and {second} {verbs[1]} it.",
            rules,
            variable,
            (question, answer),
        )
    else:
        ours, theirs = map(written, answer.values, (one.outputs[variable], other.outputs[variable]))
        physical = variable.scope == "env" or not all(variable in targets_in(each.rule.then) for each in (one, other))
        message = f"{when}, {first} sets {name} to {ours} and {second} sets it to {theirs} at the same instant."
        inquiry.add("env_conflict" if physical else "state_conflict", message, rules, variable, (question, answer))


async def _same_twice(inquiry: Inquiry, one: Profile, other: Profile) -> None:
    wiring = inquiry.wiring
    first, second = sorted((one.rule.id, other.rule.id), key=wiring.positions.__getitem__)
    variable = next((signal for signal in one.outputs if isinstance(signal, Var)), None)
    if variable and only_toggles(one.rule.then, variable):
        return  # It is reported as a race.
    if _guarded_apart(wiring, one, other):
        return
    for stimulus in shared_stimuli(product(one.rule.on, other.rule.on)):
        # A guard sees the other rule's writes, so one that steps back when its work is done is not redundant.
        part = slice_for(wiring, (one, other), [variable] if variable else [], (stimulus,), alone=True)
        question = Question(part, "bothStart", (first, second), None, (stimulus,))
        if (answer := await inquiry.ask(question)).scenario and not inquiry.has("redundant", variable, (first, second)):
            message = f"{occasion(answer.scenario)}, {one.rule.title} does only what {other.rule.title} does as well."
            inquiry.add("redundant", message, (first, second), variable, (question, answer))
            return


def shared_stimuli(pairs: Iterable[tuple[Trigger, Trigger]]) -> list[Stimulus]:
    met = ((ours, theirs) for ours, theirs in pairs if may_coincide(ours, theirs))
    return list(dict.fromkeys(each for ours, theirs in met for each in stimuli_of(ours) if each in stimuli_of(theirs)))


def _is_part_of(one: Profile, other: Profile) -> bool:
    ours, theirs = one.rule.then, other.rule.then
    if not any(isinstance(step, Write | Invoke | Raise) for step in flatten(ours)):
        return False
    if (
        any(is_run_local(var) for each in expressions_in(ours) for var in variables_in(each))
        and one.rule.on != other.rule.on
    ):
        return False
    at_once = list(takewhile(lambda step: isinstance(step, Write | Invoke | Raise), theirs))
    return ours == theirs or all(step in at_once for step in ours)


def only_toggles(steps: tuple[Step, ...], variable: Var) -> bool:
    toggles = sum(isinstance(step, Branch) and step.toggled == variable for step in flatten(steps))
    return 0 < 2 * toggles == targets_in(steps).count(variable)
