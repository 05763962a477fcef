"""Policy files: the properties, declarations and decisions by which a team judges rules that are kept elsewhere."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.gate.gaps import placeless
from workbench.gate.merging import merged
from workbench.model.home import Home
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.rules import Gap, Rule


def notes_on_policy(policy: Path) -> tuple[Problem, ...]:
    held = read_policy(policy)
    if held.machines or any(rule.then for rule in held.rules):
        return (Problem(str(policy), "the rules and machines of a policy are not checked; name it as an input too"),)
    return ()


def with_policy(project: Project, folder: Path, path: Path) -> Project:
    """The project under the policy in a file.

    Raises ProblemsError, also if the policy's checks would silently take the place of the project's own.
    """
    policy = read_policy(path)
    if len({each.settings.checks_file for each in (with_checks_path(project, folder), policy)} - {""}) > 1:
        raise refusal(path, "it names another checks_file than the input does; only one can run")
    return under_policy(project, policy)


def read_policy(path: Path) -> Project:
    imported = registry.read([path])
    if imported.format != registry.PROJECT.key:
        raise refusal(path, f"a policy is a project file, NAME{registry.PROJECT.extensions[0]}")
    return with_checks_path(imported.project, path.parent)


def with_checks_path(project: Project, folder: Path, to: Path | None = None) -> Project:
    """The project with its checks file, now relative to `folder`, made relative to `to` or else absolute."""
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
        home=project.home,
    )


def under_policy(project: Project, policy: Project) -> Project:
    """Add the policy's properties, declarations and decisions. Raises ProblemsError if the two disagree.

    A setting that the policy leaves at its default stays as the project has it.
    """
    own = {claim.id: claim for claim in project.properties}
    for claim in policy.properties:
        if own.get(claim.id, claim) != claim:
            raise refusal("", f'the input and the policy each have a different property "{claim.id}"')
    declarations = replace(policy, rules=(), machines=(), sources=(), home=Home(), things=(), agents=())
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
    holders = {key[0] for key in closed}
    rules = tuple(_with_gaps_accepted(rule, closed) if rule.id in holders else rule for rule in project.rules)
    return replace(project, settings=settings, baseline=baseline, accepted=accepted, rules=rules)


def _with_gaps_accepted(rule: Rule, closed: dict[tuple[str, ...], Gap]) -> Rule:
    pairs = ((gap, closed.get(_gap_key(rule, gap), gap)) for gap in rule.gaps)
    own = tuple(replace(gap, accepted=held.accepted, expires=held.expires) for gap, held in pairs)
    # The gaps of calls are found when the project is expanded, so the rule does not have them yet.
    keys = {_gap_key(rule, gap) for gap in own}
    calls = (gap for key, gap in closed.items() if key[0] == rule.id and gap.command and key not in keys)
    return replace(rule, gaps=(*own, *calls))


def _gap_key(rule: Rule, gap: Gap) -> tuple[str, ...]:
    """What identifies a gap, in whichever file and line its rule stands."""
    return rule.id, gap.thing, gap.command, placeless(gap).reason
