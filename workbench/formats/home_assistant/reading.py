"""A Home Assistant file or folder to a project."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.home_assistant.automations import Automations, Reading
from workbench.formats.home_assistant.configuration import MAIN_FILE, Configuration
from workbench.formats.home_assistant.documents import Unreadable
from workbench.formats.home_assistant.fingerprints import fingerprinted
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.links import awaited_scripts
from workbench.formats.home_assistant.scalars import ON, STATE, domain_of, state_of, value_of
from workbench.formats.home_assistant.scripts import abandoning
from workbench.formats.home_assistant.sections import IMPLIED_STEPS
from workbench.formats.home_assistant.surroundings import furnish, surroundings_of
from workbench.formats.home_assistant.unfollowed import unfollowed
from workbench.formats.imported import Imported, Place
from workbench.language.printing import show, show_steps
from workbench.model.events import ENDS
from workbench.model.expressions import Compare, Expr, Unknown, Value, Var, all_of, walk
from workbench.model.footprints import reads, rule_expressions
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Gap, Rule, Variable
from workbench.model.sources import Source
from workbench.model.steps import Invoke, Raise, Stop, Write, flatten

_MAX_READINGS = 5
_STATES = {
    **dict.fromkeys(("input_boolean", "automation"), ("on", "off")),
    **dict.fromkeys(("binary_sensor", "light", "switch", "fan"), ("on", "off", "unavailable", "unknown")),
}


def read(paths: Sequence[Path], surroundings: str = "", drafts: dict[str, str] | None = None) -> Imported:
    """Raises ProblemsError only if nothing can be read. A part that cannot be becomes a rule with a gap.

    With the `surroundings` of an earlier import, the files are read as automations of that home.
    """
    root = Path(os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in paths]))
    folder = Folder(root if len(paths) > 1 else paths[0] if paths[0].is_dir() else paths[0].parent, drafts)
    configuration = Configuration(folder)
    try:
        furnish(configuration, surroundings)
        for path in paths:
            if not path.is_dir():
                configuration.read_file(os.path.relpath(os.path.abspath(path), root))
            elif len(paths) == 1:
                configuration.read_folder()
            else:
                raise refusal(path, "give one configuration folder, or files without a folder")
    except Unreadable as error:
        raise refusal(folder.root / error.place if error.place else paths[0], error.message) from None
    settled: dict[str, Reading] = {}
    for _ in range(_MAX_READINGS):
        automations = Automations(configuration, settled)
        automations.read()
        if not configuration.links.learn(automations.rules):
            break
    if not automations.rules and (paths[0].is_dir() or any(folder.load(path.name) != [] for path in paths[:1])):
        raise refusal(paths[0], "no automations were found here")
    written = dict.fromkeys(
        step.target for rule in automations.rules for step in flatten(rule.then) if isinstance(step, Write)
    )
    switches = {
        name: state_of(entity) for entity, (name, _) in automations.entities.items() if state_of(entity) in written
    }
    entities = {name: entity for entity, (name, _) in automations.entities.items()}
    ways = unfollowed(automations.rules, entities, configuration.called)
    pairs = []
    for rule, source in zip(automations.rules, automations.sources, strict=True):
        forced_run = automations.scripts.forced_runs.get(rule.id)
        pair = _taking_over(_with_unfollowed(rule, source, ways.get(rule.id)), source, forced_run)
        pairs.append(_switched(*pair, switches.get(rule.id)))
    project = Project(
        name=root.name if paths[0].is_dir() or paths[0].name == MAIN_FILE else paths[0].stem,
        variables=tuple(_declarations(automations.rules, written, configuration)),
        rules=tuple(rule for rule, _ in pairs),
        sources=tuple(fingerprinted(source, rule) for rule, source in pairs),
        surroundings=surroundings_of(configuration),
    )
    if inert := ", ".join(sorted(configuration.inert)):
        folder.notes.append(
            Problem("", f"These actions are taken to change no state, unless effects are declared for them: {inert}.")
        )
    if foreign := ", ".join(sorted(configuration.foreign)):
        folder.notes.append(Problem("", f"No automation is taken to set off these kinds of trigger: {foreign}."))
    folder.notes.insert(0, Problem("", _summary(project)))
    notes = (
        Problem(note.place and str(folder.root / note.place), note.message, note.subject)
        for note in dict.fromkeys(folder.notes)
    )
    places = {Ref("rule", source.rule): Place(folder.root / source.path, source.line) for source in project.sources}
    return Imported(project, "home_assistant", tuple(notes), paths=tuple(folder.paths), places=places)


def _summary(project: Project) -> str:
    left_out = sum(bool(rule.gaps) for rule in project.rules)
    rough = sum(
        not rule.gaps and any(isinstance(node, Unknown) for each in rule_expressions(rule) for node in walk(each))
        for rule in project.rules
    )
    exact = len(project.rules) - left_out - rough
    return (
        f"Read exactly: {exact}. With unknown guards or values, of which every outcome is explored: {rough}. "
        f"With parts left out, and so unverified: {left_out}."
    )


def _with_unfollowed(rule: Rule, source: Source, way: str | None) -> Rule:
    reason = f"{source.path}, line {source.line}: automations can start it through {way}, which is not followed"
    return replace(rule, gaps=(*rule.gaps, Gap(reason))) if way else rule


def _taking_over(rule: Rule, source: Source, forced_run: str | None) -> tuple[Rule, Source]:
    """A restart also cancels the scripts that the rule waits for, and what `automation.trigger` began."""
    forced = (Stop(forced_run), Raise(forced_run + ENDS)) if forced_run else ()
    steps = (*forced, *abandoning(rule.id, awaited_scripts(rule)))
    if not steps or not source.text:
        return rule, source
    meanings = (*source.meanings, (IMPLIED_STEPS, show_steps(steps)))
    return replace(rule, then=steps + rule.then), replace(source, meanings=meanings)


def _switched(rule: Rule, source: Source, switch: Var | None) -> tuple[Rule, Source]:
    """An automation that others turn on and off runs only while it is on, whatever it starts as."""
    if switch is None or not rule.on:
        return rule, source
    gate = Compare("==", switch, ON)
    return replace(rule, when=all_of((rule.when, gate)), enabled=True), replace(
        source, meanings=(*source.meanings, ("implied", show(gate)))
    )


def _declarations(rules: list[Rule], written: Collection[Var], configuration: Configuration) -> Iterator[Variable]:
    """Whatever an automation writes can also be changed by hand. Known states let a misspelt one be noticed."""
    steps = [step for rule in rules for step in flatten(rule.then)]
    open_ended = {step.thing for step in steps if isinstance(step, Invoke) and step.command == "set_options"}
    used: dict[Var, set[Expr]] = defaultdict(set)
    for step in steps:
        if isinstance(step, Write) and isinstance(step.value, Value):
            used[step.target].add(step.value)
    for var in sorted({*written, *(var for rule in rules for var in reads(rule))}):
        options = _STATES.get(domain_of(var.owner)) or configuration.options.get(var.owner, ())
        values = list(map(value_of, options))
        known = var.name == STATE and "." in var.owner and var.owner not in open_ended and used[var].issubset(values)
        if known and values and all(value.kind == "text" for value in values):
            yield Variable(var, "enumeration", tuple(dict.fromkeys(options)), input=True)
        elif var in written:
            yield Variable(var, input=True)
