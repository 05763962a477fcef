"""Delayed writes that land although something newer has happened."""

from functools import partial

from msgspec.structs import replace

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.exclusion import exclusive
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.profiles import Profile, is_same_edge
from workbench.checks.automations.races import may_differ, states_first
from workbench.checks.automations.slicing import slice_for
from workbench.checks.automations.wiring import Wiring
from workbench.checks.automations.wording import written
from workbench.language.printing import show_variable
from workbench.model.events import CALENDAR, DAILY, ENDS, START, Event, is_run_local
from workbench.model.expressions import TRUE, Arithmetic, Expr, InState, Unknown, Var, any_of, variables_in, walk
from workbench.model.footprints import writes
from workbench.workers.automations import QUIET, GoalKind, Question, stimuli_of

_ONCE = (START, "homeassistant.shutdown", QUIET)
_REPEATS = ("outlives", "ignores")


def override_checks(inquiry: Inquiry) -> Checks:
    wiring = inquiry.wiring
    for profile in wiring.profiles.values():
        variables = states_first(profile.delayed)
        rivals: dict[str, list[Var]] = {}
        for variable in variables:
            for other in wiring.givers[variable]:
                if other is not profile and may_differ(variable, profile.delayed[variable], other.requests(variable)):
                    rivals.setdefault(other.rule.id, []).append(variable)
        for rival, contested in rivals.items():
            yield Check(
                (profile.rule.id, rival), partial(_overrides, inquiry, profile, wiring.profiles[rival], contested)
            )
        rule = profile.rule
        yield (
            Check((rule.id,), partial(_outlives, inquiry, profile, variables))
            if variables and rule.on and (rule.mode != "restart" or rule.when != TRUE)
            else None
        )


async def _overrides(inquiry: Inquiry, late: Profile, other: Profile, variables: list[Var]) -> None:
    rules = late.rule.id, other.rule.id
    for variable in variables:
        if inquiry.is_settled("stale_override", variable, rules):
            return
        question = stale_question(inquiry.wiring, "overrides", (late, other), variable)
        answer = await inquiry.ask(question, doubt := stale_doubt(variable))
        if answer.status == "refuted" and other.is_timed:  # The other rule's write may be on its way already.
            later = tuple(each for each in inquiry.wiring.nearest([late]) if each not in _ONCE)
            question = replace(question, first=inquiry.wiring.nearest([other]), later=later, further=1)
            answer = await inquiry.ask(question, doubt)
        if answer.status == "shown":
            stale, newer = map(written, answer.values, (late.outputs[variable], other.outputs[variable]))
            message = (
                f"After a wait, {late.rule.title} sets {show_variable(variable)} to {stale}, "
                f"although {other.rule.title} has set it to {newer} in the meantime."
            )
            inquiry.add("stale_override", message, rules, variable, (question, answer))
        if answer.status != "refuted":
            return


async def _outlives(inquiry: Inquiry, late: Profile, variables: list[Var]) -> None:
    for variable in variables:
        question = stale_question(inquiry.wiring, "outlives", (late,), variable)
        if late.rule.mode == "restart" and _is_steady(late.rule.when, question):
            continue  # It passes the condition again, which cancels the run.
        answer = await inquiry.ask(question, stale_doubt(variable))
        if answer.status == "shown":
            stale = written(answer.values[0], late.outputs[variable])
            message = (
                f"After a wait, {late.rule.title} sets {show_variable(variable)} to {stale}, "
                "although it has been triggered again in the meantime, which does not cancel the run."
            )
            inquiry.add("stale_override", message, (late.rule.id,), variable, (question, answer))
        if answer.status != "refuted":
            return


def _is_steady(condition: Expr, question: Question) -> bool:
    part = question.part
    moving = {*question.later, *CALENDAR, *(each.target for each in part.effects)}
    moving.update(var for rule in part.rules for var in writes(rule))
    return not any(
        isinstance(node, Unknown | Arithmetic | InState)
        or (isinstance(node, Var) and (node in moving or is_run_local(node)))
        for node in walk(condition)
    )


def stale_doubt(variable: Var) -> str:
    return f"whether a delayed write to {show_variable(variable)} can be stale"


def stale_question(wiring: Wiring, goal: GoalKind, subjects: tuple[Profile, ...], variable: Var) -> Question:
    """For a state to be entered again it must first be left, and each wait for an event needs that event."""
    # A script or timer is started by its callers, whose conditions count.
    callers = [] if wiring.is_outside(subjects[0].rule.id) else wiring.givers[subjects[0].rule.id]
    starters = callers if callers and goal == "relays" else subjects[:1]
    stimuli = wiring.nearest((*starters, *subjects[1:]))
    awaits = (each.awaited_events for each in dict.fromkeys(subjects) if not _awaits_only(each, subjects[0]))
    met = [trigger for each in starters for trigger in each.rule.on]
    again = goal in _REPEATS or any(is_same_edge(one, other) for one in met for other in subjects[-1].rule.on)
    further = (2 if again else 1) + sum(min(each, 2) for each in awaits)
    # If the two conditions exclude each other, what they test has to change during the wait.
    ours, theirs = any_of(each.rule.when for each in starters), subjects[-1].rule.when
    flips = [
        var
        for var in variables_in(ours)
        if var not in CALENDAR
        and not is_run_local(var)
        and wiring.is_outside(var)
        and exclusive(ours, theirs, var.__eq__)
    ]
    awaited = [each for trigger in subjects[0].awaited for each in stimuli_of(trigger) if wiring.is_outside(each)]
    later = tuple(
        each
        for each in dict.fromkeys((*wiring.nearest(subjects[-1:]), *awaited, *flips))
        if each not in _ONCE and not (goal in _REPEATS and each == DAILY)
    )
    first = tuple(each for each in stimuli if any(each in wiring.origins(starter) for starter in starters))
    if goal == "relays":  # The wait does not end from outside while it goes on.
        later = tuple(each for each in later if each not in subjects[0].late_signals)
    part = slice_for(wiring, subjects, (variable,), stimuli)
    return Question(part, goal, tuple(each.rule.id for each in subjects), variable, first, later, further + len(flips))


def _awaits_only(caller: Profile, script: Profile) -> bool:
    return set(caller.awaited) == {Event(script.rule.id), Event(script.rule.id + ENDS)}
