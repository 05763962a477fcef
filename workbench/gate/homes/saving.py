"""Saving a project's edits back into the home that it was imported from."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.home_assistant.documents import Broken, Unreadable, YamlDocument, listed, parse
from workbench.formats.home_assistant.export import is_edited
from workbench.formats.home_assistant.patching import patched
from workbench.formats.home_assistant.showing import standalone_text
from workbench.formats.home_assistant.splicing import YamlFile, as_own_file
from workbench.formats.imported import Imported
from workbench.gate.dry_runs import DryRun, dry_run
from workbench.gate.gate import Gate
from workbench.gate.homes.backups import keep_backup
from workbench.gate.homes.links import Lineage, digest, lineages, linked, text_digest, texts_of
from workbench.gate.homes.store import FileChange, HomeStore, as_read
from workbench.gate.inputs import Origin
from workbench.gate.reimport import with_additions, with_places_of
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.sources import Source
from workbench.workers.jobs import OnProgress

_USUAL_FILE = "automations.yaml"


class Draft(Struct, frozen=True):
    """What saving back would write, and the home before and after that, under the project's policy."""

    changes: tuple[FileChange, ...]
    before: Project
    after: Project
    as_imported: Project  # The home after the save, with nothing of the project's own.
    added: tuple[str, ...] = ()  # The titles of the new automations.
    destination: str = ""  # Where those go.
    destinations: tuple[str, ...] = ()  # Where they can go. A name that ends in "/" gives each a file of its own.


def draft_save(store: HomeStore, project: Project, destination: str = "", first: Project | None = None) -> Draft:
    """Works out what a save would write.

    `first` is the project as it was imported. Raises ProblemsError, with every edit that cannot be written.
    """
    home = store.read()
    edited = [each for each in lineages(project, home.project) if each.changed_here]
    texts = _texts(project, edited)
    new = [(each, text) for each, text in texts if each.current is None and text]
    destinations = _destinations(store, home) if new else {}
    destination = _chosen(destination, destinations) if new else ""
    files: dict[str, tuple[str | None, YamlFile]] = {}

    def opened(name: str) -> YamlFile:
        if name not in files:
            text = store.text(name)
            _check_valid(name, text or "")
            files[name] = text, YamlFile(name, text or "")
        return files[name][1]

    own_files: list[FileChange] = []
    for each, text in texts:
        if each.current and text:
            opened(each.current.path).replace(each.current, text)
        elif each.current:
            opened(each.current.path).remove(each.current)
        elif each.rule and destination.endswith("/"):
            name = _free_name(store, destination, each.rule.id, [change.name for change in own_files])
            own_files.append(FileChange(name, None, as_own_file(text)))
        elif each.rule:
            opened(destination).append(text, destinations[destination])
    spliced = (FileChange(name, before, file.text) for name, (before, file) in sorted(files.items()))
    changes = (*(each for each in spliced if each.before != each.after), *own_files)
    store.check_writable(changes)
    written = linked(store.read_with(changes).project if changes else home.project, store.location)
    _check_written(home.project, written, texts)
    before, after = (with_additions(each, project, first) for each in (home.project, written))
    added = tuple(each.rule.title for each, _ in new if each.rule)
    return Draft(changes, with_places_of(before, after), after, written, added, destination, tuple(destinations))


async def verify_draft(
    gate: Gate, draft: Draft, origin: Origin, timeout: float, on_progress: OnProgress | None = None
) -> DryRun:
    """Verifies the files as they would be written, and not the project that they were made from."""
    return await dry_run(gate, draft.before, draft.after, replace(origin, text=None), timeout, on_progress)


async def save_draft(gate: Gate, store: HomeStore, draft: Draft, verdict: DryRun) -> Path:
    """Writes the draft, and gives the backup's file. Raises ProblemsError."""

    def write() -> Path:
        with keep_backup(store.location, draft.changes) as backup:
            store.write(draft.changes)
        return backup

    backup = await asyncio.to_thread(write)
    gate.record(verdict.after)
    return backup


def _texts(project: Project, edited: Iterable[Lineage]) -> list[tuple[Lineage, str]]:
    """Each edited automation with the text that it is to have, which is empty for one that is deleted."""
    problems = [
        Problem(f'machine "{each.id}"', "Home Assistant has no state machines", Ref("machine", each.id))
        for each in project.machines
    ]
    textless = {each.rule: each for each in project.sources if not each.text}
    problems += (
        Problem(
            f'"{rule.title}"', f"it has no text of its own; edit it in {textless[rule.id].path}", Ref("rule", rule.id)
        )
        for rule in project.authored
        if rule.id in textless and is_edited(rule, textless[rule.id])
    )
    texts = []
    for each in edited:
        name, ref = (each.rule.title, Ref("rule", each.rule.id)) if each.rule else (each.name, None)
        place = f'"{name}"' + (f" in {each.current.path}" if each.current else "")
        if each.changed_there and (each.rule or each.current):
            problems.append(Problem(place, "the home has changed it in the meantime; import again first", ref))
            continue
        try:
            texts.append((each, _text(each)))
        except ProblemsError as error:
            problems.append(Problem(place, error.problems[0].message, ref))
    if problems:
        raise ProblemsError(problems)
    return texts


def _text(lineage: Lineage) -> str:
    """The new text of one automation, which keeps the comments that the home has now. Raises ProblemsError."""
    source, current = lineage.source, lineage.current
    text = standalone_text(lineage.rule, source) if lineage.rule else ""
    if text and current and "#" not in text and (source is None or source.text != current.text):
        # A replacement that brings no comments of its own keeps the comments and the layout that are there.
        with suppress(Unreadable):
            return patched(current.standalone or current.text, parse(YamlDocument("", text)))
    return text


def _check_valid(name: str, text: str) -> None:
    """Refuses a file with a syntax error.

    Home Assistant loads nothing from a file with one wrong item, so an edit there would never run.
    """
    with suppress(Unreadable):
        for item in listed(parse(YamlDocument(name, as_read(text)))):
            if isinstance(item, Broken):
                raise refusal(item.error.place, f"{item.error.message}; mend that before saving into this file")


def _destinations(store: HomeStore, home: Imported) -> dict[str, Source | None]:
    """The files and folders that can take a new automation, each with the automation that it would follow."""
    found: dict[str, Source | None] = dict.fromkeys(store.empty_destinations(home))
    automations = {rule.id for rule in home.project.rules}
    for path, last in {each.path: each for each in texts_of(home.project).values() if each.rule in automations}.items():
        file = YamlFile(path, store.text(path) or "")
        if file.holds_list_item(last):
            found[path] = last
        elif file.holds_only(last) and "/" in path:
            found[f"{PurePosixPath(path).parent}/"] = None
    return dict(sorted(found.items(), key=lambda item: (item[0] != _USUAL_FILE, item[0])))


def _chosen(wanted: str, destinations: dict[str, Source | None]) -> str:
    if not destinations:
        raise refusal("", "no file of this home holds a list of automations, so a new one has nowhere to go")
    name = PurePosixPath(wanted).as_posix() if wanted else next(iter(destinations))
    for spelling in (name, f"{name}/"):
        if spelling in destinations:
            return spelling
    raise refusal(wanted, f"a new automation cannot go there; it can go to {', '.join(destinations)}")


def _free_name(store: HomeStore, folder: str, rule: str, taken: Sequence[str]) -> str:
    stem = re.sub(r"\W+", "_", rule).strip("_").lower()[:80] or "automation"
    name, number = f"{folder}{stem}.yaml", 1
    while name in taken or store.text(name) is not None:
        number += 1
        name = f"{folder}{stem}_{number}.yaml"
    return name


def _check_written(home: Project, written: Project, texts: Sequence[tuple[Lineage, str]]) -> None:
    """Refuses files that do not read back as the home with exactly these edits.

    A shared anchor, for one, may prevent that.
    """

    def written_out(sources: Iterable[Source]) -> Counter[str]:
        return Counter(each.standalone or each.text for each in sources)

    expected = written_out(texts_of(home).values()) - written_out(each.current for each, _ in texts if each.current)
    expected.update(text for _, text in texts if text)
    actual = written_out(texts_of(written).values())
    missing, extra = (Counter(map(text_digest, each.elements())) for each in (expected - actual, actual - expected))
    if missing != extra:
        strays = [each for each in texts_of(written).values() if digest(each) in extra - missing]
        where = f"{strays[0].path}, line {strays[0].line}" if strays else ""
        what = (
            "the edit would change this automation too, with which it shares an anchor or a file; edit the YAML"
            if strays
            else "the files would not read back as they were edited, so nothing is written; edit the YAML"
        )
        raise refusal(where, what)
