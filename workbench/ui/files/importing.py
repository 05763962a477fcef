"""Keeps an imported project in step with what it was imported from, and tells the user what each import did."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from workbench.formats.files import refusal
from workbench.formats.registry import FORMATS, Imported
from workbench.language.plurals import counted
from workbench.language.printing import show_variable
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui.elements import effect_text
from workbench.ui.files import reading
from workbench.ui.files.change_detection import Stamps, changed_paths
from workbench.ui.files.connecting import connect
from workbench.ui.files.reading import ImportResult
from workbench.ui.shell import Shell

if TYPE_CHECKING:
    from workbench.gate.homes.running import RunningStore
    from workbench.gate.homes.store import HomeStore

_LOOK_EVERY_MS = 2000
_REPLACED = "Replaced or gone, until you undo"


class Importer(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell, self._document = shell, shell.document
        self.first: Project | None = None  # The project as the latest import gave it.
        self.running: RunningStore | None = None  # Once the user has connected to this project's Home Assistant.
        self.busy = asyncio.Lock()
        self._stamps: Stamps = {}
        self._reported = ""  # Why the files could not be read at the last try.
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        self._timer.timeout.connect(lambda: self.busy.locked() or shell.run(self._look()))
        self._document.loaded.connect(self._forget)
        shell.closing.connect(self._timer.stop)
        shell.catch_up_with_files = self.catch_up

    def begin(self, read: ImportResult) -> None:
        """Starts following the files of the import that has just been loaded, and tells the user about it."""
        self._follow(read)
        self._tell(read.imported)

    async def resume(self) -> None:
        """Starts following the home of a saved project that has just been loaded. It may have changed since."""
        link = self._document.project.link
        if link and not link.is_running:
            self._document.sources = (Path(link.location),)
            await self._look(always=True)

    async def store(self) -> "HomeStore | None":
        """The linked home. For a running one the user is asked first, and may cancel."""
        from workbench.gate.homes.store import FolderStore

        link, generation = self._document.project.link, self._document.generation
        if link is None or not link.is_running:
            return FolderStore(Path(link.location)) if link else None
        if self.running is None and (opened := await connect(self._shell, link.location, fixed=True)):
            self.running = opened[0] if generation == self._document.generation else None
        return self.running

    async def import_again(self) -> None:
        link = self._document.project.link
        paths = self._document.sources
        if link and link.is_running:
            if await self.store() is None:
                return
        elif not (paths and all(map(Path.exists, paths))):
            paths = tuple(await self._choose_again(is_home=link is not None))
            if not paths:
                return
        try:
            async with self.busy:
                with self._shell.window.busy("Importing again…"):
                    await self._take(paths, "")
        except ProblemsError as error:
            self._shell.notify(f"Nothing was imported. {error}", "error", key="open")

    async def catch_up(self, always: bool = False) -> bool:
        """Take in what has changed in the files, and say whether anything has. Raises ProblemsError."""
        if not (self._stamps or always):
            return False
        before, generation = self._document.project, self._document.generation
        async with self.busy:
            changed = await asyncio.to_thread(changed_paths, self._stamps)
            if generation == self._document.generation and (changed or always):
                files = [path.name for path in changed if not path.is_dir()]
                cause = f"{files[0]} has" if len(files) == 1 else "The imported files have"
                await self._take(self._document.sources, f"{cause} changed on the disk.")
        return self._document.project is not before

    async def _look(self, always: bool = False) -> None:
        try:
            await self.catch_up(always)
        except ProblemsError as error:
            if self._reported != str(error):
                self._reported = str(error)
                again = [("Import Again", self._shell.actions["file.import_again"].trigger)]
                text = f"The project may no longer be what its files say. {error}"
                self._shell.notify(text, "warning", choices=again, key="open")

    async def _choose_again(self, is_home: bool) -> Sequence[Path]:
        if is_home:
            return list(filter(None, [await self._shell.choose_folder("Where Is the Home Now?")]))
        return await self._shell.choose_files("Import", reading.import_filters(), several=True)

    async def _take(self, paths: Sequence[Path], cause: str) -> None:
        """Imports the files again, and merges them into the project.

        `cause` is empty if the user has asked for it. Raises ProblemsError.
        """
        from workbench.gate.reimport import import_home_again, with_additions

        document, generation = self._document, self._document.generation
        if self.running:
            read = await asyncio.to_thread(reading.read_running, self.running)
        else:
            read = await reading.read_in_thread(paths, self._shell.settings)
        if generation != document.generation:
            return None
        new, current, first = read.imported.project, document.project, self.first
        if new.link and current.link:
            again = await asyncio.to_thread(import_home_again, new, current, first)
            if document.project is not current:
                return await self._take(paths, cause) if generation == document.generation else None
            merged, kept, replaced = again.project, list(again.kept), list(again.replaced)
        else:
            merged, kept = with_additions(new, current, first), []
            known = {*_elements(merged), *_elements(first or Project())}
            replaced = [name for name, element in _elements(current) if (name, element) not in known]
            if cause and replaced and new != first:
                raise refusal("", f"{cause} Importing again would replace your edits.")
        document.sources = tuple(paths)
        self._follow(read)
        if cause and (merged == current or new == first):
            return None
        was_saved = not document.modified and document.path is None
        document.apply("Import Again", merged, select=[ref for ref in document.selection if ref.kind == "rule"])
        if was_saved:
            document.undo_stack.setClean()
        lists = ("Kept from the project", [*kept, *_additions(merged, new)]), (_REPLACED, replaced)
        self._tell(read.imported, cause, *lists)
        return None

    def _follow(self, read: ImportResult) -> None:
        self.first, self._stamps, self._reported = read.imported.project, read.stamps, ""
        self._document.states = read.states
        if self._stamps:
            self._timer.start()

    def _forget(self) -> None:
        self.first = self.running = None
        self._stamps, self._reported = {}, ""
        self._timer.stop()

    def _tell(self, imported: Imported, cause: str = "", *more: tuple[str, list[str]]) -> None:
        project = imported.project
        counts = (
            (len(project.rules), "automation" if project.link else "rule"),
            (len(project.home.scripts), "script"),
            (len(project.machines), "machine"),
        )
        what = " and ".join(counted(count, noun) for count, noun in counts if count) or "no rules or machines"
        lists = (
            ("Rules with parts that are not modelled", list(_gaps(project))),
            ("Notes", list(map(str, imported.notes))),
            *more,
        )
        remarks = "".join(f" {title}: {len(lines):,}." for title, lines in lists if lines)
        details = "\n\n".join("\n  ".join((f"{title}:", *lines)) for title, lines in lists if lines)
        text = f"{cause} Imported {what} from {FORMATS[imported.format].title}.{remarks}".strip()
        needs_care = any(lines for title, lines in lists if title != "Notes" or not project.link)
        self._shell.notify(text, "warning" if needs_care else "info", details=details, key="open")


def _gaps(project: Project) -> Iterable[str]:
    for rule in project.rules:
        if rule.gaps and (gaps := rule.open_gaps(project.effects)):
            yield "\n    ".join((rule.title, *(gap.reason for gap in gaps)))


def _additions(merged: Project, new: Project) -> Iterable[str]:
    declared = set(new.variables)
    yield from (f"property {each.id}" for each in merged.properties if each not in new.properties)
    yield from (f"declaration of {show_variable(each.var)}" for each in merged.variables if each not in declared)
    yield from (f"effect {effect_text(each)}" for each in merged.effects if each not in new.effects)


def _elements(project: Project) -> Iterable[tuple[str, object]]:
    yield from ((f"rule {each.title}", each) for each in project.rules)
    yield from ((f"machine {each.id}", each) for each in project.machines)
    yield from ((f"property {each.id}", each) for each in project.properties)
    yield from ((f"declaration of {show_variable(each.var)}", each) for each in project.variables)
