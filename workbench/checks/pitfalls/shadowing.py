"""Finds a trigger that makes a later branch's test true, while an earlier branch for another trigger is taken."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited, found_if
from workbench.ir.constant_folding import substituted
from workbench.language.printing import shortened, show_trigger
from workbench.model.events import TRIGGER_ID, Trigger, is_run_local, trigger_variables
from workbench.model.expressions import FALSE, Expr, constant, variables_in
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Invoke, Raise, Step, Write, flatten


def shadowed_branches(home: HomeIndex) -> Iterator[Suspicion]:
    for rule in home.automations:
        for earlier in flatten(rule.then) if len(rule.on) > 1 else ():
            if isinstance(earlier, Branch) and not earlier.implied and _is_about_the_world(earlier.condition):
                yield from _shadowed_by(home, rule, earlier)


def _is_about_the_world(test: Expr) -> bool:
    return not any(is_run_local(var) or var.scope == "local" for var in variables_in(test))


def _shadowed_by(home: HomeIndex, rule: Rule, earlier: Branch) -> Iterator[Suspicion]:
    """Suspects the later branches that this one can shadow.

    Branches that act on the same things are a list of priorities, and that is the design.
    """
    watched = {var.owner for var in variables_in(earlier.condition)}
    strangers = [each for each in rule.on if watched.isdisjoint(var.owner for var in trigger_variables([each]))]
    if len(strangers) == len(rule.on) or not (acted_on := _acted_on(earlier.then)):
        return
    later = earlier
    while len(later.otherwise) == 1 and isinstance(following := later.otherwise[0], Branch) and not following.implied:
        later = following
        theirs = _acted_on(later.then)
        if (
            theirs
            and theirs.isdisjoint(acted_on)
            and watched.isdisjoint(v.owner for v in variables_in(later.condition))
        ):
            for trigger in strangers:
                if _belongs_to(later.condition, trigger):
                    yield _suspicion(home, rule, trigger, earlier, later)


def _belongs_to(test: Expr, trigger: Trigger) -> bool:
    read = variables_in(test)
    if TRIGGER_ID in read:
        return substituted(test, {TRIGGER_ID: constant(trigger.id)}) != FALSE
    return not set(read).isdisjoint(trigger_variables([trigger]))


def _acted_on(steps: Iterable[Step]) -> set[object]:
    """The Things, commands and events that the steps act on. Two different messages are two things."""
    writes = (step for step in flatten(steps) if isinstance(step, Write) and step.target.scope == "thing")
    return {*(step.target.owner for step in writes), *(s for s in flatten(steps) if isinstance(s, Invoke | Raise))}


def _suspicion(home: HomeIndex, rule: Rule, trigger: Trigger, earlier: Branch, later: Branch) -> Suspicion:
    def experiment() -> list[Rule]:
        marked = replace(earlier, then=(found_if(later.condition), *earlier.then))
        first, *others = (
            edited(each, lambda step: [marked if step == earlier else step]) for each in home.family(rule)
        )
        return [replace(first, on=(trigger,)), *others]

    def wording(_: str, triggers: str) -> str:
        return f"On {triggers}, {home.title(rule)} can take the earlier branch of another trigger and miss its own."

    source = f"“{shortened(show_trigger(replace(trigger, id='')))}”"
    return Suspicion("shadowed_branch", (rule.id,), None, wording, experiment, ("by_hand",), source)
