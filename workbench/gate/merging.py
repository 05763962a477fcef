"""Putting the contents of two files into one project."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.language.printing import show_variable
from workbench.model.expressions import all_of, conjuncts
from workbench.model.project import Project

T = TypeVar("T")


def merged(project: Project, batch: Project, *, overwrite: bool) -> Project:
    """With `overwrite`, a rule, machine or property takes the place of the one with its id.

    Otherwise both stay, and validation reports the clash. The project's policy stands: a batch cannot accept its own
    findings or widen the allowed jurisdictions. Raises ProblemsError.
    """

    def joined(old: tuple[T, ...], new: tuple[T, ...], key: Callable[[T], Hashable]) -> tuple[T, ...]:
        if not overwrite:
            return old + new
        waiting = {key(each): each for each in reversed(new)}
        taken = {key(each): waiting[key(each)] for each in old if key(each) in waiting}
        # A second entry with one id stays too, so that it is reported and not dropped.
        rest = tuple(each for each in new if taken.get(key(each)) is not each)
        return tuple(taken.get(key(each), each) for each in old) + rest

    declared = {each.var: each for each in project.variables}
    for each in batch.variables:
        if declared.setdefault(each.var, each) != each:
            raise refusal("", f"{show_variable(each.var)} is declared or initialised differently in the two inputs")
    settings = project.settings
    if settings.jurisdictions is None:
        settings = replace(settings, jurisdictions=batch.settings.jurisdictions)
    replaced = {rule.id for rule in batch.rules}
    return replace(
        project,
        things=tuple(dict.fromkeys(project.things + batch.things)),
        agents=tuple(dict.fromkeys(project.agents + batch.agents)),
        variables=tuple(declared.values()),
        effects=tuple(dict.fromkeys(project.effects + batch.effects)),
        rules=joined(project.rules, batch.rules, lambda rule: rule.id),
        machines=joined(project.machines, batch.machines, lambda machine: machine.id),
        properties=joined(project.properties, batch.properties, lambda claim: claim.id),
        initially=all_of(dict.fromkeys(conjuncts(project.initially) + conjuncts(batch.initially))),
        sources=tuple(each for each in project.sources if each.rule not in replaced) + batch.sources,
        surroundings=project.surroundings or batch.surroundings,
        settings=settings,
    )
