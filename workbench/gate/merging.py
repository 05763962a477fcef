"""Putting the contents of two files into one project."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.language.printing import show_variable
from workbench.model.expressions import all_of, conjuncts
from workbench.model.home import Home
from workbench.model.machines import EventDeclaration
from workbench.model.project import Project, Settings
from workbench.model.rules import Variable
from workbench.model.tools import ApprovalClass, Tenant, Tool

T = TypeVar("T")
Named = TypeVar("Named", EventDeclaration, Tool, ApprovalClass, Tenant)


def deployed_together(parts: Sequence[Imported]) -> Project:
    """Merge inputs into one project, with the decisions of all of them. Raises ProblemsError."""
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
    """The value of a setting on which the inputs agree. Raises ProblemsError.

    A default in a project file is a choice too, unless it only says that no list or file is given.
    """
    default, agreed = getattr(Settings(), name), []
    for part in parts:
        value = getattr(part.project.settings, name)
        if value != default or (part.format == registry.PROJECT.key and default not in (None, "")):
            agreed.append(value)
            if (set(value) != set(agreed[0])) if isinstance(value, tuple) else (value != agreed[0]):
                raise refusal(part.paths[0], f"its setting {name} differs from that of an input before it")
    return agreed[0] if agreed else default


def _one_home(known: Home, other: Home) -> Home:
    if Home() in (known, other):
        return other if known == Home() else known
    from workbench.formats.home_assistant.homes import joined

    return joined(known, other)


def _by_name(noun: str, declarations: tuple[Named, ...]) -> tuple[Named, ...]:
    """The declarations without repeats. Raises ProblemsError if two of one name differ."""
    named: dict[str, Named] = {}
    for each in declarations:
        if named.setdefault(each.name, each) != each:
            raise refusal("", f'the {noun} "{each.name}" is declared differently in the two inputs')
    return tuple(named.values())


def _completed(first: Variable, second: Variable) -> Variable:
    """Merge two declarations of one variable.

    One file may give the type and another the first value. Raises ProblemsError if they contradict each other.
    """
    blank, fields = Variable(first.var), {}
    for name in Variable.__struct_fields__:
        unsaid, one, other = (getattr(each, name) for each in (blank, first, second))
        if unsaid not in (one, other) and one != other:
            raise refusal("", f"{show_variable(first.var)} is declared or initialised differently in the two inputs")
        fields[name] = other if one == unsaid else one
    return Variable(**fields)


def merged(project: Project, batch: Project, *, overwrite: bool) -> Project:
    """Merge a batch into the project. Raises ProblemsError.

    With `overwrite`, a rule, machine or property takes the place of the one with its id. Otherwise both stay, and
    validation reports the clash. A batch cannot accept its own findings or widen the allowed jurisdictions.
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
        declared[each.var] = _completed(declared.get(each.var, each), each)
    settings = project.settings
    if settings.jurisdictions is None:
        settings = replace(settings, jurisdictions=batch.settings.jurisdictions)
    replaced = {rule.id for rule in batch.rules}.union(each.rule for each in batch.sources)
    code = (batch.declarations, batch.system) if batch.has_code else (project.declarations, project.system)
    if project.has_code and code != (project.declarations, project.system):
        raise refusal("", "both inputs have templates, with declarations or instances that differ")
    return replace(
        project,
        things=tuple(dict.fromkeys(project.things + batch.things)),
        agents=tuple(dict.fromkeys(project.agents + batch.agents)),
        variables=tuple(declared.values()),
        events=_by_name("event", project.events + batch.events),
        tools=_by_name("tool", project.tools + batch.tools),
        approvals=_by_name("approval", project.approvals + batch.approvals),
        tenants=_by_name("tenant", project.tenants + batch.tenants),
        home=_one_home(project.home, batch.home),
        effects=tuple(dict.fromkeys(project.effects + batch.effects)),
        rules=joined(project.rules, batch.rules, lambda rule: rule.id),
        machines=joined(project.machines, batch.machines, lambda machine: machine.id),
        properties=joined(project.properties, batch.properties, lambda claim: claim.id),
        initially=all_of(dict.fromkeys(conjuncts(project.initially) + conjuncts(batch.initially))),
        sources=tuple(each for each in project.sources if each.rule not in replaced) + batch.sources,
        settings=settings,
        declarations=code[0],
        system=code[1],
    )
