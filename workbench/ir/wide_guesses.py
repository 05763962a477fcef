"""Unknown calls that could set off so many automations that no search could try their combinations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from workbench.model.events import Becomes, Change, Trigger
from workbench.model.expressions import Unknown, variables_in
from workbench.model.footprints import targets_in, things_followed, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, with_blocks

MOST_WATCHED = 3  # Of the Things that one unknown may reach, those that triggers follow.


class WideGuess(NamedTuple):
    rule: Rule
    unknown: str
    watched: int


def without_wide_guesses(project: Project) -> tuple[Project, list[WideGuess]]:
    """The project in which those calls reach nothing. Nothing that is proved of it holds for their rules."""
    watched = {thing for rule in project.rules for each in triggers_of(rule) for thing in _followed(each)}
    found: list[WideGuess] = []

    def narrowed(rule: Rule, steps: Iterable[Step]) -> Iterator[Step]:
        steps = tuple(steps)
        reached: dict[str, list[set[str]]] = defaultdict(list)
        for step in steps:
            if text := _guess(step):
                reached[text].append(watched.intersection(var.owner for var in targets_in([step])))
        counts = {text: min(len(set[str]().union(*each)), sum(map(bool, each))) for text, each in reached.items()}
        wide = {text: count for text, count in counts.items() if count > MOST_WATCHED}
        found.extend(WideGuess(rule, *each) for each in wide.items())
        for step in steps:
            if _guess(step) not in wide:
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
