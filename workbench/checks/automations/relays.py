"""Stale writes that one rule makes when the wait of another ends, such as that of a timer or of a called script."""

from functools import partial

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.overrides import stale_doubt, stale_question
from workbench.checks.automations.profiles import Profile
from workbench.checks.automations.races import may_differ, states_first
from workbench.checks.automations.wiring import Wiring
from workbench.checks.automations.wording import running_out, written
from workbench.language.printing import show_variable
from workbench.model.events import ENDS, Event, is_countdown
from workbench.model.expressions import Var
from workbench.model.footprints import targets_in


def relay_checks(inquiry: Inquiry) -> Checks:
    wiring = inquiry.wiring
    for late in wiring.profiles.values():
        for sleeper in _sleepers(wiring, late):
            rivals: dict[Profile, list[Var]] = {}
            for variable in _targets(late):
                for other in wiring.givers[variable]:
                    if other is not sleeper and may_differ(variable, late.requests(variable), other.requests(variable)):
                        rivals.setdefault(other, []).append(variable)
            for other, variables in rivals.items():
                rules = late.rule.id, other.rule.id
                yield Check(rules, partial(_relays, inquiry, sleeper, late, other, variables))
            if Event(sleeper.rule.id + ENDS) in late.awaited and late.rule.mode in ("single", "queued"):
                yield Check((late.rule.id, sleeper.rule.id), partial(_ignores, inquiry, sleeper, late))
        yield None


def _sleepers(wiring: Wiring, profile: Profile) -> list[Profile]:
    """The other rules that may start or release this one as a wait of theirs ends."""
    senses = {signal for signal, _ in wiring.senses(profile)} if profile.rule.on else set()
    wakers = (wiring.profiles[name] for name in wiring.wakers(profile))
    return [each for each in wakers if each is not profile and not senses.isdisjoint(each.late_signals)]


def _targets(profile: Profile) -> list[Var]:
    """A timer that has just run out is no longer in the way of starting it again."""
    found = dict.fromkeys(var for var in targets_in(profile.rule.then) if not var.owner.startswith("timer."))
    return states_first(filter(profile.requests, found))


async def _relays(inquiry: Inquiry, sleeper: Profile, late: Profile, other: Profile, variables: list[Var]) -> None:
    rules = tuple(dict.fromkeys((late.rule.id, other.rule.id)))
    for variable in variables:
        if inquiry.is_settled("stale_override", variable, rules):
            return
        question = stale_question(inquiry.wiring, "relays", (sleeper, late, other), variable)
        answer = await inquiry.ask(question, stale_doubt(variable))
        if answer.status == "shown" and not inquiry.has("stale_override", variable, rules):
            stale, newer = map(written, answer.values, (late.outputs[variable], other.outputs[variable]))
            message = (
                f"{_ending(sleeper)}, {late.rule.title} sets {show_variable(variable)} to {stale}, "
                f"although {'it' if other is late else other.rule.title} has set it to {newer} in the meantime."
            )
            inquiry.add("stale_override", message, rules, variable, (question, answer))
        if answer.status != "refuted":
            return


async def _ignores(inquiry: Inquiry, script: Profile, caller: Profile) -> None:
    for variable in dict.fromkeys((*states_first(script.delayed), *_targets(caller))):
        question = stale_question(inquiry.wiring, "ignores", (script, caller), variable)
        answer = await inquiry.ask(question, stale_doubt(variable))
        if answer.status == "shown":
            stale = written(answer.values[0], [*script.requests(variable), *caller.requests(variable)])
            message = (
                f"After a wait in {script.rule.title}, {show_variable(variable)} is set to {stale}, although "
                f"{caller.rule.title} has been triggered again in the meantime, and could not start it anew "
                f"in the mode {caller.rule.mode}."
            )
            inquiry.add("stale_override", message, (caller.rule.id, script.rule.id), variable, (question, answer))
        if answer.status != "refuted":
            return


def _ending(sleeper: Profile) -> str:
    name = sleeper.rule.title
    return running_out(name) if is_countdown(name) else f"After a wait in {name}"
