"""Unknown calls that could set off so many automations that no search could try their combinations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.model.events import Becomes, Change, Event, Trigger
from workbench.model.expressions import Unknown, variables_in
from workbench.model.footprints import targets_in, things_followed, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Raise, Step, blocks_of, with_blocks

MOST_WAYS = 3


class WideGuess(NamedTuple):
    rule: Rule
    unknown: str
    ways: int  # The Things that it may reach and triggers follow, and the triggers that may hear its events.


def without_wide_guesses(project: Project) -> tuple[Project, list[WideGuess]]:
    """Gives the project in which those calls reach nothing. No proof about it holds for their rules."""
    triggers = [each for rule in project.rules for each in triggers_of(rule)]
    watched = {thing for each in triggers for thing in _followed(each)}
    heard = Counter(each.name for each in triggers if isinstance(each, Event))
    found: list[WideGuess] = []

    def narrowed(rule: Rule, steps: Sequence[Step]) -> Iterator[Step]:
        things: dict[str, list[set[str]]] = defaultdict(list)
        events: dict[str, set[str]] = defaultdict(set)
        for step in steps:
            if text := _guess(step):
                things[text].append(watched.intersection(var.owner for var in targets_in([step])))
                events[text].update(each.event for each in blocks_of(step)[0] if isinstance(each, Raise))
        ways = {
            text: min(len(set[str]().union(*each)), sum(map(bool, each))) + sum(map(heard.__getitem__, events[text]))
            for text, each in things.items()
        }
        found.extend(WideGuess(rule, text, count) for text, count in ways.items() if count > MOST_WAYS)
        for step in steps:
            if ways.get(_guess(step), 0) <= MOST_WAYS:
                yield with_blocks(step, lambda inner: narrowed(rule, inner))

    rules = tuple(
        replace(rule, then=tuple(narrowed(rule, rule.then))) if rule.is_automation else rule for rule in project.rules
    )
    return (replace(project, rules=rules) if found else project), found


def _guess(step: Step) -> str:
    """The unknown on which it depends whether the step does anything."""
    if isinstance(step, Branch) and isinstance(step.condition, Unknown) and not step.otherwise:
        return step.condition.text
    return ""


def _followed(trigger: Trigger) -> list[str]:
    if isinstance(trigger, Change):
        return [trigger.variable.owner]
    named = variables_in(trigger.condition) if isinstance(trigger, Becomes) else ()
    return [*(var.owner for var in named), *things_followed(trigger)]
