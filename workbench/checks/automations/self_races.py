"""One event that meets two triggers of a rule, whose runs then disagree."""

from functools import partial
from itertools import combinations

from msgspec.structs import replace

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.profiles import Profile
from workbench.checks.automations.races import may_differ, only_toggles, shared_stimuli, states_first
from workbench.checks.automations.slicing import slice_for
from workbench.checks.automations.wording import occasion, written
from workbench.language.printing import show_variable
from workbench.model.events import Trigger, is_run_local
from workbench.model.expressions import Var, variables_in
from workbench.model.footprints import targets_in
from workbench.model.rules import Rule
from workbench.model.steps import expressions_in
from workbench.workers.automations import Answer, Question, Stimulus


def self_race_checks(inquiry: Inquiry) -> Checks:
    for profile in inquiry.wiring.profiles.values():
        variables = _contested(profile) if len(profile.rule.on) > 1 else []
        yield Check((profile.rule.id,), partial(_self_race, inquiry, profile, variables)) if variables else None


def _read(rule: Rule) -> list[Var]:
    return [var for each in expressions_in(rule.then) for var in variables_in(each)]


def _contested(profile: Profile) -> list[Var]:
    """Two runs differ only by what they know of their trigger, or by seeing each other's writes."""
    targets = dict.fromkeys(targets_in(profile.rule.then))
    if not any(is_run_local(var) or var in targets for var in _read(profile.rule)):
        return []
    varied = (var for var in targets if len(values := profile.requests(var)) > 1 and may_differ(var, values, values))
    return states_first(sorted(varied))


async def _self_race(inquiry: Inquiry, profile: Profile, variables: list[Var]) -> None:
    rule, wiring = profile.rule, inquiry.wiring
    met: dict[Stimulus, dict[Trigger, None]] = {}
    for pair in combinations(rule.on, 2):
        for stimulus in shared_stimuli([pair]) if len({getattr(each, "hold", 0) for each in pair}) == 1 else ():
            met.setdefault(stimulus, {}).update(dict.fromkeys(pair))
    for stimulus, triggers in met.items():
        # A run that the rule itself sets off is no second opinion on the event, and is left to the search for loops.
        if any(signal in profile.outputs for each in triggers for signal in wiring.signals(each)):
            continue
        for variable in variables:
            part = slice_for(wiring, (profile,), (variable,), (stimulus,), alone=True)
            heard = tuple(each for each in part.rules[0].on if each in triggers)
            part = replace(part, rules=(replace(part.rules[0], on=heard or tuple(triggers)),))
            question = Question(part, "splits", (rule.id,), variable, (stimulus,))
            answer = await inquiry.ask(question, f"whether two runs race on {show_variable(variable)}")
            # An unknown guard may come out either way, but alike in two runs that cannot tell their triggers apart.
            if answer.status == "shown" and (not answer.guessed or any(map(is_run_local, _read(part.rules[0])))):
                return _report(inquiry, profile, question, answer)
    return None


def _report(inquiry: Inquiry, profile: Profile, question: Question, answer: Answer) -> None:
    rule, variable = profile.rule, question.variable
    assert variable is not None and answer.scenario is not None
    start, name = f"{occasion(answer.scenario)}, two triggers start {rule.title}", show_variable(variable)
    if only_toggles(question.part.rules[0].then, variable):
        message = f"{start}, which toggles {name} twice, so it ends up as it was."
        inquiry.add("redundant", message, (rule.id,), variable, (question, answer))
    else:
        first, second = (written(value, profile.outputs[variable]) for value in answer.values)
        message = f"{start}, and one run sets {name} to {first} and the other to {second} at the same instant."
        inquiry.add("state_conflict", message, (rule.id,), variable, (question, answer))
