"""What is verified: a project, where it came from, and the policy that it is judged by."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from workbench.formats import registry
from workbench.formats.files import refusal, save_all
from workbench.formats.imported import Imported
from workbench.gate.merging import deployed_together, merged
from workbench.model.home import Home
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report, Undecided
from workbench.model.rules import Gap, Rule

SEVERAL = "several"  # The format of an input that was put together from files of any formats.
_PLACE = re.compile(r"^.*?, line \d+: ")

_MODELS_OF = {".imiprop": (".imi",), ".q": (".xml", ".xta")}


class Origin(Struct, frozen=True):
    """Where a project came from."""

    paths: tuple[Path, ...] = ()
    format: str = registry.PROJECT.key
    text: str | None = None  # The project is exactly what `format` reads from it, which spares writing it out again.

    @property
    def name(self) -> str:
        return str(self.paths[0].absolute()) if self.paths else ""

    @property
    def folder(self) -> Path:
        return self.paths[0].parent if self.paths else Path()


class _UnderPolicy(Imported, frozen=True):
    """Its project is no longer what its text alone says."""


def origin_of(imported: Imported) -> Origin:
    single = len(imported.texts) == 1 and registry.FORMATS[imported.format].single_text
    text = next(iter(imported.texts.values())) if single and not isinstance(imported, _UnderPolicy) else None
    return Origin(imported.paths, imported.format, text)


def separate_inputs(paths: Iterable[Path]) -> list[list[Path]]:
    """Each path is an input of its own, except that a file of properties or queries belongs to the model before it."""
    inputs: list[list[Path]] = []
    for path in paths:
        if inputs and inputs[-1][0].suffix.lower() in _MODELS_OF.get(path.suffix.lower(), ()):
            inputs[-1].append(path)
        else:
            inputs.append([path])
    return inputs


def read_input(paths: Sequence[Path], policy: Path | None = None) -> Imported:
    """All the paths as one project. Raises ProblemsError."""
    if len(separate_inputs(paths)) == 1 or all(map(_is_home, paths)):
        imported = registry.read(paths)
    else:
        imported = _together([registry.read(each) for each in separate_inputs(paths)])
    if policy is None:
        return imported
    imported = replace(imported, paths=(*imported.paths, policy), notes=imported.notes + _unchecked_in(policy))
    return _UnderPolicy(with_policy(imported.project, imported.paths[0].parent, policy), *astuple(imported)[1:])


def _unchecked_in(policy: Path) -> tuple[Problem, ...]:
    held = read_policy(policy)
    if held.machines or any(rule.then for rule in held.rules):
        return (Problem(str(policy), "the rules and machines of a policy are not checked; name it as an input too"),)
    return ()


def with_policy(project: Project, folder: Path, path: Path) -> Project:
    """Raises ProblemsError, also if the policy's checks would silently take the place of the project's own."""
    policy = read_policy(path)
    if len({each.settings.checks_file for each in (moved(project, folder), policy)} - {""}) > 1:
        raise refusal(path, "it names another checks_file than the input does; only one can run")
    return under_policy(project, policy)


def read_among(paths: Sequence[Path], project: Project) -> Imported:
    """Automations mean what the scripts, scenes, groups and blueprints of the project's home make them mean."""
    if project.surroundings and all(each.is_file() and _is_home(each) for each in paths):
        from workbench.formats import home_assistant

        return home_assistant.read(paths, project.surroundings)
    return read_input(paths)


def read_batch(paths: Sequence[Path], project: Project) -> Project:
    """Files that are to join the project. Raises ProblemsError."""
    return read_among(paths, project).project


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises ProblemsError if writing would destroy a file that was read."""
    read = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in read:
            raise refusal(path, "this file is an input; choose another name")


def _is_home(path: Path) -> bool:
    return registry.format_of(path).key == "home_assistant"


def _together(parts: Sequence[Imported]) -> Imported:
    home = parts[0].paths[0].parent
    project = deployed_together(
        [replace(each, project=moved(each.project, each.paths[0].parent, home)) for each in parts]
    )
    return Imported(
        project,
        SEVERAL,
        notes=tuple(note for part in parts for note in part.notes),
        paths=tuple(path for part in parts for path in part.paths),
        places={ref: place for part in parts for ref, place in registry.places(part).items()},
    )


def read_policy(path: Path) -> Project:
    imported = registry.read([path])
    if imported.format != registry.PROJECT.key:
        raise refusal(path, f"a policy is a project file, NAME{registry.PROJECT.extensions[0]}")
    return moved(imported.project, path.parent)


def moved(project: Project, folder: Path, to: Path | None = None) -> Project:
    """With the path of its checks as seen from another folder, or else from anywhere."""
    if not project.settings.checks_file:
        return project
    checks = os.path.realpath(folder / project.settings.checks_file)
    if to is not None:
        with suppress(ValueError):  # No relative path leads to another drive.
            checks = Path(os.path.relpath(checks, os.path.realpath(to))).as_posix()
    return replace(project, settings=replace(project.settings, checks_file=checks))


def policy_of(project: Project) -> Project:
    """What a team decides about its rules, as opposed to the rules. Few formats can hold it.

    The baseline is left out, since no verdict depends on it.
    """
    settings = replace(project.settings, jurisdictions=None)
    gaps = ((rule.id, tuple(gap for gap in rule.gaps if gap.accepted)) for rule in project.rules if rule.gaps)
    holders = tuple(Rule(name, gaps=accepted) for name, accepted in gaps if accepted)
    return Project(
        settings=settings,
        accepted=project.accepted,
        effects=project.effects,
        rules=holders,
        surroundings=project.surroundings,
    )


def under_policy(project: Project, policy: Project) -> Project:
    """With the policy's properties, declarations and decisions. Raises ProblemsError if the two disagree.

    A setting that the policy leaves at its default stays as the project has it.
    """
    own = {claim.id: claim for claim in project.properties}
    for claim in policy.properties:
        if own.get(claim.id, claim) != claim:
            raise refusal("", f'the input and the policy each have a different property "{claim.id}"')
    declarations = replace(
        policy, rules=(), machines=(), sources=(), surroundings="", home=Home(), things=(), agents=()
    )
    project = merged(project, declarations, overwrite=True)
    unset = Project().settings
    given = {name: getattr(policy.settings, name) for name in unset.__struct_fields__}
    settings = replace(project.settings, **{name: each for name, each in given.items() if each != getattr(unset, name)})
    if policy.settings.severities:
        settings = replace(
            settings, severities=tuple(dict(project.settings.severities + policy.settings.severities).items())
        )
    baseline = project.baseline if policy.baseline is None else policy.baseline
    accepted = tuple(dict.fromkeys(project.accepted + policy.accepted))
    closed = {_gap_key(rule, gap): gap for rule in policy.rules for gap in rule.gaps if gap.accepted}
    rules = tuple(_with_gaps_accepted(rule, closed) if rule.gaps else rule for rule in project.rules)
    return replace(project, settings=settings, baseline=baseline, accepted=accepted, rules=rules)


def _with_gaps_accepted(rule: Rule, closed: dict[tuple[str, ...], Gap]) -> Rule:
    pairs = ((gap, closed.get(_gap_key(rule, gap), gap)) for gap in rule.gaps)
    return replace(rule, gaps=tuple(replace(gap, accepted=held.accepted, expires=held.expires) for gap, held in pairs))


def _gap_key(rule: Rule, gap: Gap) -> tuple[str, ...]:
    """The same in whichever file and line the rule stands."""
    return rule.id, gap.thing, gap.command, _PLACE.sub("", gap.reason)


def unreadable(error: ProblemsError) -> Report:
    entries = (
        Undecided("bad_input", str(each), (ref.id,) if (ref := each.subject) and ref.kind == "rule" else (), ref)
        for each in error.problems
    )
    return Report(unverified=tuple(entries))


def save_over(imported: Imported, project: Project) -> None:
    """Replace the file that `imported` was read from, unless it has changed since. Raises ProblemsError."""
    path = imported.paths[0]
    if len(imported.paths) > 1 or not registry.FORMATS[imported.format].single_text:
        raise refusal(path, "only a project file or rule JSON is changed in place; export it as a project first")
    if imported.format == registry.PROJECT.key:
        text = registry.PROJECT.function("write")(project)
    else:
        text = registry.FORMATS[imported.format].function("revise")(imported.texts[path], project)
    save_all({path: str(text)}, {path: imported.texts.get(path)})
