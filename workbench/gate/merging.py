"""Putting the contents of two files into one project."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.language.printing import show_variable
from workbench.model.expressions import all_of, conjuncts
from workbench.model.project import Project, Settings

T = TypeVar("T")


def deployed_together(parts: Sequence[Imported]) -> Project:
    """The policies of all the inputs hold, in whatever order they are named. Raises ProblemsError."""
    project = parts[0].project
    for part in parts[1:]:
        project = merged(project, part.project, overwrite=False)
    baselines = [each.project.baseline for each in parts if each.project.baseline is not None]
    return replace(
        project,
        settings=Settings(**{name: _agreed(parts, name) for name in Settings.__struct_fields__}),
        baseline=sum(baselines, ()) if baselines else None,
        accepted=tuple(entry for each in parts for entry in each.project.accepted),
    )


def _agreed(parts: Sequence[Imported], name: str) -> Any:
    """A default in a project file is a choice too, unless it only says that no list or file is given."""
    default, agreed = getattr(Settings(), name), []
    for part in parts:
        value = getattr(part.project.settings, name)
        if value != default or (part.format == registry.PROJECT.key and default not in (None, "")):
            agreed.append(value)
            if (set(value) != set(agreed[0])) if isinstance(value, tuple) else (value != agreed[0]):
                raise refusal(part.paths[0], f"its setting {name} differs from that of an input before it")
    return agreed[0] if agreed else default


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
    events = {each.name: each for each in project.events}
    for event in batch.events:
        if events.setdefault(event.name, event) != event:
            raise refusal("", f'the event "{event.name}" is declared differently in the two inputs')
    settings = project.settings
    if settings.jurisdictions is None:
        settings = replace(settings, jurisdictions=batch.settings.jurisdictions)
    replaced = {rule.id for rule in batch.rules}
    return replace(
        project,
        things=tuple(dict.fromkeys(project.things + batch.things)),
        agents=tuple(dict.fromkeys(project.agents + batch.agents)),
        variables=tuple(declared.values()),
        events=tuple(events.values()),
        effects=tuple(dict.fromkeys(project.effects + batch.effects)),
        rules=joined(project.rules, batch.rules, lambda rule: rule.id),
        machines=joined(project.machines, batch.machines, lambda machine: machine.id),
        properties=joined(project.properties, batch.properties, lambda claim: claim.id),
        initially=all_of(dict.fromkeys(conjuncts(project.initially) + conjuncts(batch.initially))),
        sources=tuple(each for each in project.sources if each.rule not in replaced) + batch.sources,
        surroundings=project.surroundings or batch.surroundings,
        settings=settings,
    )
