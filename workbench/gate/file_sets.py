"""Sorts the files on a command line into the sets that have to be checked together."""

from collections.abc import Hashable, Iterable, Sequence
from glob import glob
from itertools import combinations
from pathlib import Path

from workbench.formats import registry
from workbench.gate.footprints import rule_footprints
from workbench.gate.inputs import read_input, separate_inputs
from workbench.gate.receipts import SUFFIX
from workbench.model.expressions import InState
from workbench.model.footprints import Influence, named_variables
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.steps import Write

_EVERY_RULE_SET = "every rule set"


def expand_wildcards(paths: Iterable[Path]) -> list[Path]:
    """Each file once, with wildcards expanded, which neither pre-commit nor Windows does.

    A pattern that matches nothing stays, so that it is reported as a missing file.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        names = [] if path.exists() else sorted(glob(str(path), recursive=True))
        for each in [Path(name) for name in names if not name.endswith(SUFFIX)] or [path]:
            found.setdefault(each.resolve(), each)
    return list(found.values())


def deployments(paths: Sequence[Path], policy: Path | None = None) -> list[list[Path]]:
    """Group the paths into inputs.

    Inputs belong together if one changes what another reads or changes. So do all the rules under one policy.
    """
    inputs = separate_inputs(paths)
    if len(inputs) == 1:
        return inputs
    touched = {position: found for position, each in enumerate(inputs) if (found := _touched(each, policy is not None))}
    groups = {position: [position] for position in range(len(inputs))}
    for first, second in combinations(touched, 2):
        (named, changed), (also_named, also_changed) = touched[first], touched[second]
        if groups[first] is not groups[second] and (changed & also_named or named & also_changed):
            joined = sorted(groups[first] + groups[second])
            groups |= dict.fromkeys(joined, joined)
    return [[path for each in group for path in inputs[each]] for at, group in groups.items() if group[0] == at]


def _touched(paths: Sequence[Path], one_policy: bool) -> tuple[set[Hashable], set[Hashable]] | None:
    """All that an input names, and what of that it changes or defines. None if it cannot be read."""
    try:
        imported = read_input(paths)
    except ProblemsError:
        return None
    project = imported.project
    machines: set[Hashable] = {("machine", each.id) for each in project.machines}
    if imported.format not in (registry.PROJECT.key, "rule_json", "home_assistant"):
        return set(), machines  # Only a file that tests its states is about a diagram.
    footprints = rule_footprints(project).values()
    changed = machines.union(_changed_without_rules(project), *(each.changed for each in footprints))
    # Approvals, budgets and what has been read belong to a tenant, whichever of its rules or machines acts.
    changed.update(("tenant", each.agent.tenant) for each in project.rules if each.agent)
    changed.update(("tenant", each.agent.tenant) for each in project.machines if each.agent)
    is_policy = imported.format != "home_assistant" and not (project.rules or project.machines)
    if one_policy or is_policy:
        changed.add(_EVERY_RULE_SET)
    if imported.format == "home_assistant" and paths[0].is_file():
        changed.add("a part of a home")  # What a call does can depend on the scripts and groups of another file.
    named = (changed - machines).union(named_variables(project), *(each.read for each in footprints), [_EVERY_RULE_SET])
    from workbench.model.edits.parts import parts_of

    tested = (part for part in parts_of((project.rules, project.properties)) if isinstance(part, InState))
    named.update({("machine", each.machine) for each in tested} - machines)
    if not project.rules:  # The bare variables of two machines are alike by chance.
        named, changed = ({key for key in keys if getattr(key, "scope", "") != "shared"} for keys in (named, changed))
    return named, changed


def _changed_without_rules(project: Project) -> Iterable[Hashable]:
    """What the project's machines and physical effects change.

    An effect's cause is among them, since it may be in another file.
    """
    for effect in project.effects:
        yield effect.target
        yield effect.cause.target if isinstance(effect.cause, Write) else ("Thing", effect.cause.thing)
    influence = Influence(project)
    yield from (var for machine in project.machines for var in influence.of_machine(machine))
