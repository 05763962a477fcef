"""A Home Assistant file or folder to a project."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.home_assistant.automations import RuleReader, automation_rule
from workbench.formats.home_assistant.configuration import MAIN_FILE, HomeConfiguration
from workbench.formats.home_assistant.documents import Unreadable
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.homes import entities_of, home_of, joined, template_rule
from workbench.formats.home_assistant.macros import imported_macros
from workbench.formats.imported import FileLine, Imported
from workbench.ir.lower.home.inertness import is_acting
from workbench.ir.lower.home.literals import ENTITY_ID, domain_of
from workbench.model.home import Home
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import ActionCall, Write, flatten

_NO_HOME = Home()


def read(paths: Sequence[Path], home: Home = _NO_HOME, drafts: dict[str, str] | None = None) -> Imported:
    """Imports a configuration.

    Raises ProblemsError only if nothing can be read. A part that cannot be becomes a rule with a gap.

    With the `home` of an earlier import, the files are read as automations of that home.
    """
    paths = [configuration_folder(path) for path in paths]
    root = Path(os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in paths]))
    folder = Folder(root if len(paths) > 1 else paths[0] if paths[0].is_dir() else paths[0].parent, drafts)
    configuration = HomeConfiguration(folder)
    configuration.blueprints |= home.blueprints
    configuration.registered |= {f"automation {name}": entity for name, entity in home.automations.items()}
    try:
        for path in paths:
            if not path.is_dir():
                configuration.read_file(os.path.relpath(os.path.abspath(path), root))
            elif len(paths) == 1:
                configuration.read_folder()
            else:
                raise refusal(path, "give one configuration folder, or files without a folder")
    except Unreadable as error:
        raise refusal(folder.root / error.place if error.place else paths[0], error.message) from None
    project = project_of(configuration, home)
    if not project.rules and (paths[0].is_dir() or any(folder.load(path.name) != [] for path in paths[:1])):
        raise refusal(paths[0], "no automations were found here")
    project = replace(project, name=root.name if paths[0].is_dir() or paths[0].name == MAIN_FILE else paths[0].stem)
    notes = (
        Problem(note.place and str(folder.root / note.place), note.message, note.subject)
        for note in dict.fromkeys((*_summary(project), *folder.notes))
    )
    places = {Ref("rule", source.rule): FileLine(folder.root / source.path, source.line) for source in project.sources}
    return Imported(project, "home_assistant", tuple(notes), paths=tuple(folder.paths), places=places)


def configuration_folder(path: Path) -> Path:
    """The path itself, unless it is a repository that keeps its one configuration in a folder such as `config`."""
    if not path.is_dir() or any((path / name).exists() for name in (MAIN_FILE, "automations.yaml")):
        return path
    inner = [each.parent for each in path.glob(f"*/{MAIN_FILE}") if not each.parent.is_symlink()]
    return inner[0] if len(inner) == 1 else path


def home_in(root: Path, known: Home) -> Home:
    """The scripts, entities and blueprints in a folder today. Raises ProblemsError.

    A folder with a main file is the whole truth. Otherwise what it lacks stays as it is `known`.
    """
    folder = Folder(root := configuration_folder(root), None)
    configuration, is_whole = HomeConfiguration(folder), folder.has(MAIN_FILE)
    try:
        if is_whole:
            configuration.read_folder()
        else:
            configuration.read_usual_files("script", "scene")
        blueprints = {name: folder.text(name, "") for name in known.blueprints if folder.has(name)}
    except Unreadable as error:
        raise refusal(root / error.place, error.message) from None
    if unread := [each for each in configuration.automations if isinstance(each, Unreadable) and not is_whole]:
        raise refusal(root / unread[0].place, unread[0].message)
    kept = Home() if is_whole else known
    if not is_whole and folder.has("scripts.yaml"):
        kept = replace(kept, scripts=())
    home = project_of(configuration, kept).home
    return replace(home, blueprints=home.blueprints | blueprints, registered=known.registered | home.registered)


def project_of(configuration: HomeConfiguration, known: Home) -> Project:
    configuration.read_mqtt()
    entities, reader = entities_of(configuration), RuleReader(configuration)
    updates = [automation_rule(name, item) for name, item in configuration.reactions.items()]
    for section, updated in configuration.template_blocks:
        rule = template_rule(section, updated)
        if rule.gaps or not all(isinstance(step, Write) for step in rule.then):
            reader.add_stand_in(rule, section)
        elif rule.then and rule.enabled:
            updates.append(rule)
    texts = (
        *(each.standalone or each.text for each in reader.sources),
        *configuration.blueprints.values(),
        repr(entities),
    )
    home = replace(
        home_of(configuration, texts), scripts=tuple(reader.scripts), updates=tuple(updates), entities=entities
    )
    home = replace(home, macros=imported_macros(configuration.folder, (reader.rules, home)))
    return Project(rules=tuple(reader.rules), sources=tuple(reader.sources), home=joined(known, home))


def _summary(project: Project) -> Iterator[Problem]:
    left_out = sum(bool(rule.gaps) for rule in project.rules)
    read = f"Automations read: {len(project.rules) - left_out}. Scripts: {len(project.home.scripts)}."
    yield Problem("", read + (f" With parts left out, and so unverified: {left_out}." if left_out else ""))
    steps = (step for rule in (*project.rules, *project.home.scripts) for step in flatten(rule.then))
    calls = (each for each in steps if isinstance(each, ActionCall) and ENTITY_ID.fullmatch(each.action))
    foreign = {
        each.action for each in calls if any(domain_of(name) != domain_of(each.action) for name in each.entities)
    }
    if inert := ", ".join(sorted(each for each in foreign if not is_acting(each))):
        yield Problem("", f"These actions are taken to change no state, unless effects are declared for them: {inert}.")
