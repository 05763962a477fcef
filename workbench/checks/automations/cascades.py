"""Rules that wake each other, and those that never stop doing so."""

from collections.abc import Iterator
from functools import partial

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.profiles import Profile, Signal
from workbench.checks.automations.slicing import slice_for
from workbench.checks.automations.wiring import Wiring
from workbench.checks.automations.wording import listing, occasion
from workbench.language.printing import show_variable
from workbench.model.events import START, is_countdown, is_itself
from workbench.model.expressions import Var, variables_in
from workbench.model.findings import FindingKind
from workbench.model.footprints import targets_in, writes
from workbench.model.graphs import strong_components
from workbench.model.steps import Await, Delay, Invoke, Step, While, flatten
from workbench.workers.automations import QUIET, Question, stimuli_of

MAX_FURTHER_EVENTS = 2  # While runs wait. Two opposite commands in flight take one.


def cascade_checks(inquiry: Inquiry) -> Checks:
    wiring = inquiry.wiring
    for woken in wiring.profiles.values():
        for name, signal in wiring.wakers(woken, starting=True).items():
            cause = wiring.profiles[name]
            if (
                cause is not woken
                and not is_itself(woken.rule.id)
                and (cause.rule.is_automation or woken.rule.is_automation)
                and (woken.rule.on or signal in woken.reads)
            ):
                yield Check((name, woken.rule.id), partial(_cascade, inquiry, cause, woken, signal))
        yield None


def loop_checks(inquiry: Inquiry) -> Checks:
    """A timer that is started again at its end is a clock, and no loop."""
    timers = tuple(filter(is_countdown, inquiry.wiring.profiles))
    for circle in _circles(inquiry.wiring, [name for name in inquiry.wiring.profiles if not is_countdown(name)]):
        yield Check(circle, partial(_loops, inquiry, circle, set(), timers))
    for name, profile in inquiry.wiring.profiles.items():
        if profile.repeats and any(map(_may_spin, flatten(profile.rule.then))):
            yield Check((name,), partial(_spin, inquiry, profile))


async def _cascade(inquiry: Inquiry, cause: Profile, woken: Profile, signal: Signal) -> None:
    rules = cause.rule.id, woken.rule.id
    variable = signal if isinstance(signal, Var) else None
    kind: FindingKind = "state_env_cascade" if variable and variable.scope == "env" else "state_cascade"
    if inquiry.is_settled(kind, variable, rules):
        return
    first = tuple(dict.fromkeys(each for trigger in cause.rule.on + cause.awaited for each in stimuli_of(trigger))) or (
        QUIET,
    )
    part = slice_for(inquiry.wiring, (cause, woken), (), first, alone=True)
    question = Question(part, "wakes", rules, None, first, first if cause.awaits else (), min(cause.awaits, 1))
    answer = await inquiry.ask(question)
    if answer.status == "shown":
        deed = f"changes {show_variable(variable)}" if variable else f"raises the event {signal}"
        inquiry.add(
            kind,
            f"{cause.rule.title} {deed}, which starts {woken.rule.title}.",
            rules,
            variable,
            (question, answer),
            "info",
        )


async def _loops(inquiry: Inquiry, circle: list[str], named: set[str], without: tuple[str, ...]) -> None:
    wiring = inquiry.wiring
    for question in _loop_questions(wiring, circle, without):
        doubt = "whether the rules can wake each other for ever" if question.further < MAX_FURTHER_EVENTS else ""
        if (answer := await inquiry.ask(question, doubt)).scenario:
            break
    else:
        return
    assert answer.scenario is not None
    rules = tuple(name for name in answer.cycle if name in circle) or answer.cycle
    if named.issuperset(rules):
        return
    named.update(rules)
    titles = listing([wiring.profiles[name].rule.title for name in rules])
    signals = (
        signal for name in rules for waker, signal in wiring.wakers(wiring.profiles[name]).items() if waker in rules
    )
    variable = next((signal for signal in signals if isinstance(signal, Var)), None)
    deed = f"{'keep starting each other' if len(rules) > 1 else 'keeps starting itself'}"
    through = f" through {show_variable(variable)}" if variable else ""
    inquiry.add(
        "loop",
        f"{occasion(answer.scenario, first=True)}, {titles} {deed}{through}, for ever.",
        rules,
        variable,
        (question, answer),
    )
    # The rest may hold a loop of their own, and would be admitted if it went unseen.
    for dropped in dict.fromkeys((rules, *zip(rules))):
        for smaller in _circles(wiring, [name for name in circle if name not in dropped]):
            if not named.issuperset(smaller):
                await _loops(inquiry, smaller, named, without + dropped)


def _may_spin(step: Step) -> bool:
    """A loop that acts on the Thing that it tests is taken to get there, unless the rule writes the very property."""
    if not isinstance(step, While) or any(isinstance(each, Delay | Await) for each in step.then):
        return False
    written = targets_in(step.then)
    touched = {var.owner for var in written} | {each.thing for each in flatten(step.then) if isinstance(each, Invoke)}
    return all(var in written or var.owner not in touched for var in variables_in(step.condition))


async def _spin(inquiry: Inquiry, profile: Profile) -> None:
    wiring, rule = inquiry.wiring, profile.rule
    stimuli = wiring.nearest([profile])
    part = slice_for(wiring, (profile,), (), stimuli, loops=True)
    later = tuple(each for each in stimuli if each not in (START, QUIET))
    question = Question(part, "spin", (rule.id,), None, stimuli, later, profile.awaited_events)
    answer = await inquiry.ask(question, "whether a loop without a wait ends")
    if answer.scenario:
        deed = f"{rule.title} repeats its steps for ever without a wait, since nothing in them ends the loop"
        inquiry.add("loop", f"{occasion(answer.scenario)}, {deed}.", (rule.id,), None, (question, answer))


def _loop_questions(wiring: Wiring, circle: list[str], without: tuple[str, ...]) -> Iterator[Question]:
    """The likeliest ways into a loop come first."""
    members = [wiring.profiles[name] for name in circle]
    stimuli = wiring.nearest(members)
    # A level-triggered rule fires again when what it wrote is undone, though nothing reads that.
    shown = [var for each in members if not each.rule.on for var in writes(each.rule)]
    part = slice_for(wiring, members, shown, stimuli, without=without)
    later = tuple(each for each in stimuli if each not in (START, QUIET))
    timed = any(wiring.profiles[rule.id].is_timed for rule in part.rules)
    for further in range(MAX_FURTHER_EVENTS + 1 if timed else 1):
        yield Question(part, "loop", tuple(circle), None, stimuli, later, further)
    # A rule that wakes them with several writes at once leaves a state that no single change by hand does.
    for stimulus in dict.fromkeys(each for member in members for each in wiring.origins(member) if each not in stimuli):
        part = slice_for(wiring, members, shown, (stimulus,), without=without)
        yield Question(part, "loop", tuple(circle), None, (stimulus,))


def _circles(wiring: Wiring, names: list[str]) -> Iterator[list[str]]:
    """The largest sets of rules that may all wake each other, and that hold an automation."""
    among = set(names)
    profiles = (wiring.profiles[name] for name in names)
    graph = {
        each.rule.id: [name for name in wiring.wakers(each, starting=not each.repeats) if name in among]
        for each in profiles
    }
    for component in strong_components(graph, graph.__getitem__):
        first = next(iter(component))
        if (len(component) > 1 or first in graph[first]) and any(
            wiring.profiles[name].rule.is_automation for name in component
        ):
            yield sorted(component, key=wiring.positions.__getitem__)
