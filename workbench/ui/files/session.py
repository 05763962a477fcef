"""Which project is open, and its way to and from the disk."""

import asyncio
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QCloseEvent

from workbench.formats.registry import FORMATS, PROJECT
from workbench.model.expectations import CASCADES_ALLOWED
from workbench.model.problems import ProblemsError
from workbench.model.project import Project, Settings
from workbench.paths import EXAMPLES
from workbench.ui.files import example_home, reading
from workbench.ui.files.connecting import connect
from workbench.ui.files.disk import WatchedFile, digest_of_file
from workbench.ui.files.importing import Importer
from workbench.ui.files.recent import RecentFiles
from workbench.ui.files.recovery import Leftover, Recovery, RecoveryHeader
from workbench.ui.shell import Shell
from workbench.ui.widgets.banner import Choice
from workbench.ui.window import TITLE

SUFFIX = PROJECT.extensions[0]
_LASTING_BANNERS = {"fault", "history", "keyring", "leftover", "maude file"}  # The others are about one project.


class FileSession(QObject):
    closed = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._document = shell.document
        self.recent = RecentFiles(shell.store)
        self.recovery = Recovery(
            shell, lambda: RecoveryHeader(self.title, str(self._document.path or ""), self._file.known)
        )
        self._file = WatchedFile()
        self._disk = asyncio.Lock()  # A save must not be taken for another program's change.
        self.openers: dict[str, Callable[[Path], None]] = {}  # For files that are no project, by extension.
        self._openings = 0
        self.importer = Importer(shell)
        self._may_close = False
        self._file.touched.connect(lambda: shell.run(self._look_at_disk()))
        for signal in (self._document.changed, self._document.path_changed, self._document.modified_changed):
            signal.connect(self._show_title)
        shell.window.close_requested.connect(self._close_requested)
        shell.closing.connect(self._finish)

    @property
    def title(self) -> str:
        document = self._document
        if document.path:
            return document.path.name.removesuffix(SUFFIX)
        return document.project.name or (document.sources[0].stem if document.sources else "Untitled")

    async def new(self) -> None:
        if await self._may_leave():
            self._load(Project(settings=Settings(severities=CASCADES_ALLOWED)))

    async def close(self) -> None:
        if await self._may_leave():
            self._load(Project())
            self._shell.actions.set_project_open(False)
            self._shell.window.setWindowTitle(TITLE)
            self.closed.emit()

    async def choose_and_open(self) -> None:
        filters = [
            reading.file_filter("Projects, rules and machines", *FORMATS.values()),
            "Maude (*.maude)",
            "All files (*)",
        ]
        await self.open(await self._shell.choose_files("Open", filters, several=True))

    async def choose_and_import(self) -> None:
        await self.open(await self._shell.choose_files("Import", reading.import_filters(), several=True))

    async def choose_and_import_folder(self) -> None:
        if folder := await self._shell.choose_folder("Import a Home Assistant Configuration"):
            await self.open([folder])

    async def open(self, paths: Sequence[Path]) -> bool:
        """Open a project, or import anything else. An example opens as a copy."""
        for path in paths:
            if opener := self.openers.get(path.suffix.lower()):
                opener(path)
        paths = [path.absolute() for path in paths if path.suffix.lower() not in self.openers]
        result = await self._read(paths) if paths else None
        if result is None:
            return False
        await self._shell.window.prepare_workspace()
        if self._document.modified:
            # Only now, since edits can be made while a large file is read.
            if not await self._may_leave():
                return False
            if paths[0] == self._document.path and not self._document.modified:
                return True  # It has just been saved, so what was read is out of date.
        imported, known = result.imported, result.digest
        if paths[0].parent == EXAMPLES:
            self._load(imported.project)
            return True
        if imported.format == PROJECT.key:
            self._load(imported.project, paths[0], known)
            self._shell.run(self.importer.resume())
        else:
            self._load(imported.project, sources=paths)
            self.importer.begin(result)
        if len(paths) == 1:
            self.recent.add(paths[0])
        return True

    async def open_example_home(self) -> None:
        try:
            await self.open([example_home.fresh_copy()])
        except ProblemsError as error:
            self._tell_of_failure("The example could not be copied.", error, "open")

    async def open_running(self) -> None:
        if (opened := await connect(self._shell)) and await self._may_leave():
            await self._shell.window.prepare_workspace()
            self._load(opened[1].imported.project)
            self.importer.begin(opened[1])
            self.importer.running = opened[0]

    async def restore(self, leftover: Leftover) -> bool:
        try:
            project = await asyncio.to_thread(leftover.read)
        except ProblemsError as error:
            self._tell_of_failure("The unsaved work could not be read.", error, "open")
            return False
        if not await self._may_leave():
            return False
        origin = leftover.origin
        self._load(project, Path(origin.path) if origin.path else None, origin.digest, modified=True)
        if await self.recovery.update():
            leftover.discard()
        await self._look_at_disk()
        await self.importer.resume()
        return True

    async def save(self) -> bool:
        path, generation = self._document.path, self._document.generation
        if path is None:
            return await self.save_as()
        async with self._disk:
            foreign = await asyncio.to_thread(digest_of_file, path) not in (self._file.known, "")
        if foreign and generation == self._document.generation:
            question = f"{path.name} has been changed by another program or window."
            answer = await self._shell.ask(question, "Overwriting it loses those changes.", ["Save As…", "Overwrite"])
            if answer != "Overwrite":
                return answer is not None and await self.save_as()
        return await self._write(path, generation)

    async def save_as(self) -> bool:
        generation = self._document.generation
        name = re.sub(r'[\\/:*?"<>|\s]+', "-", self.title) + SUFFIX
        path = await self._shell.choose_save_path("Save As", name, [reading.file_filter(PROJECT.title, PROJECT)])
        if path is None:
            return False
        if not path.name.lower().endswith(SUFFIX):
            # Under another name it could take the place of the very file that was imported.
            path = path.with_name(path.name.removesuffix(".json").removesuffix(".workbench") + SUFFIX)
            if path.exists() and not await self._shell.ask(f"{path.name} exists already.", "", ["Replace"]):
                return False
        if old := self._document.path:
            self._document.apply("Move Checks File", reading.moved(self._document.project, old.parent, path.parent))
        return await self._write(path, generation)

    async def _read(self, paths: Sequence[Path]) -> reading.ImportResult | None:
        self._openings += 1
        turn = self._openings
        try:
            async with self._disk:
                with self._shell.window.busy(f"Reading {paths[0].name}…"):
                    result = await reading.read_in_thread(paths, self._shell.settings)
        except ProblemsError as error:
            self._tell_of_failure(f"{paths[0].name} could not be opened.", error, "open")
            return None
        return result if turn == self._openings else None

    async def _write(self, path: Path, generation: int) -> bool:
        async with self._disk:
            if generation != self._document.generation:
                return False  # Another project has opened meanwhile, and must not land in this one's file.
            project = self._document.project
            try:
                known = await asyncio.to_thread(reading.write, project, path)
            except ProblemsError as error:
                elsewhere = ("Save As…", self._shell.actions["file.save_as"].trigger)
                self._tell_of_failure("Not saved. Your work is still open here.", error, "file", elsewhere)
                return False
            if generation == self._document.generation:
                self._file.follow(path, known)
                self._document.mark_saved(path, project)
        self.recent.add(path)
        self._shell.window.banners.dismiss("file")
        self._shell.show_message(f"Saved {path}")
        return True

    async def _may_leave(self) -> bool:
        while self._document.modified:
            question = f'Save the changes to "{self.title}"?'
            answer = await self._shell.ask(question, "They are lost otherwise.", ["Save", "Discard"])
            if answer != "Save" or not await self.save():
                return answer == "Discard"
        return True

    def _load(
        self,
        project: Project,
        path: Path | None = None,
        known: str = "",
        sources: Sequence[Path] = (),
        modified: bool = False,
    ) -> None:
        self._openings += 1
        for key in self._shell.window.banners.shown.keys() - _LASTING_BANNERS:
            self._shell.window.banners.dismiss(key)
        self._file.follow(path, known)
        self._document.load(project, path, sources=sources, modified=modified)
        if self._file.open_elsewhere:
            text = "This project is also open in another window. Neither overwrites the other's changes without asking."
            self._shell.notify(text, "warning", key="file")

    async def _look_at_disk(self) -> None:
        async with self._disk:
            path = self._document.path
            found = await asyncio.to_thread(digest_of_file, path) if path else ""
        if path is None or path != self._document.path or found == self._file.known:
            return
        if found and not self._document.modified and await self._reload(path, unless_modified=True):
            return
        self._document.undo_stack.resetClean()  # What is open here is no longer on the disk.
        choices: list[Choice] = [("Save As…", self._shell.actions["file.save_as"].trigger)]
        if found:
            choices.insert(0, ("Load Their Version", lambda: self._shell.run(self._reload(path))))
        what = "has been changed by another program or window" if found else "has been removed or cannot be read"
        self._shell.notify(
            f"{path.name} {what}. Your version is still open here.", "warning", choices=choices, key="file"
        )

    async def _reload(self, path: Path, unless_modified: bool = False) -> bool:
        try:
            read = await reading.read_in_thread([path], self._shell.settings)
        except ProblemsError as error:
            self._tell_of_failure(f"{path.name} could not be read again.", error, "open")
            return False
        if path != self._document.path:
            return True
        imported, known = read.imported, read.digest
        if imported.format != PROJECT.key or (unless_modified and self._document.modified):
            return False
        self._document.apply("Load Changed File", imported.project)
        self._document.mark_saved(path, self._document.project)
        self._file.follow(path, known)
        self._shell.window.banners.dismiss("open")
        self._shell.notify(
            f"{path.name} changed on the disk and was loaded again. Undo brings back your version.", key="file"
        )
        return True

    def _tell_of_failure(self, text: str, error: ProblemsError, key: str, *choices: Choice) -> None:
        more = f" (and {len(error.problems) - 1:,} more)" if len(error.problems) > 1 else ""
        details = str(error) if more else ""
        self._shell.notify(f"{text} {error.problems[0]}{more}", "error", details=details, choices=choices, key=key)

    def _show_title(self) -> None:
        self._shell.window.setWindowTitle(f"{' '.join(self.title.split()).replace('[*]', '[*][*]')}[*] – {TITLE}")
        self._shell.window.setWindowModified(self._document.modified)

    def _close_requested(self, event: QCloseEvent) -> None:
        self._shell.actions.commit_typing()
        if self._document.modified and not self._may_close:
            event.ignore()
            self._shell.run(self._ask_and_close())

    async def _ask_and_close(self) -> None:
        if await self._may_leave():
            self._may_close = True
            self._shell.window.close()

    def _finish(self) -> None:
        self.recovery.finish(keep=not self._may_close)
        self._file.follow(None)
