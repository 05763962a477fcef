"""The Maude view: a tab for each open text, kept loaded in the console's session."""

import asyncio
import contextlib
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Protocol, cast

import msgspec
from PySide6.QtCore import QFileSystemWatcher, Qt, QTimer
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QLineEdit, QTabBar, QTabWidget

from workbench.console.session import Session
from workbench.formats.files import read_text
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.ui import theme
from workbench.ui.console.editor_tab import DRAWING, Sheet
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import action_button, icon_button, row
from workbench.ui.widgets.text import menu_text, named, tooltip
from workbench.workers.console_results import ConsoleError
from workbench.workers.jobs import WorkerError

_UNSAVED = "console/unsaved"
_PAUSE_MS = 700


class SourceRunner(Protocol):
    """The console's panel, as the editors use it."""

    running: bool

    def run_source(self, name: str, text: str | None) -> None: ...

    def show_module(self) -> None: ...


class EditorsHost(Protocol):
    @property
    def session(self) -> Session: ...

    @property
    def panel(self) -> SourceRunner: ...

    def show(self, *, focus: bool = True) -> None: ...


class Editors(QTabWidget):
    def __init__(self, shell: Shell, console: EditorsHost) -> None:
        super().__init__(documentMode=True, movable=True)
        self._shell, self._console, self._session = shell, console, console.session
        self._drawn: Project | None = None  # The project whose module is shown.
        self._syncing = asyncio.Lock()
        self._watcher = QFileSystemWatcher(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._after_pause)
        self._watcher.fileChanged.connect(lambda: self._pause.start())
        shell.document.changed.connect(lambda: self.sheet(DRAWING) and self.isVisible() and self._pause.start())
        shell.window.views.currentChanged.connect(lambda: self.isVisible() and self._pause.start())
        shell.closing.connect(self._keep_unsaved)
        self._search = named(QLineEdit(placeholderText="Find"), "Find in the text")
        self._search.setMaximumWidth(130)
        self._search.returnPressed.connect(self._find)
        self._keys: dict[str, Callable[[], object]] = {
            "Ctrl+S": lambda: shell.run(self._save()),
            "Ctrl+Return": self._run,
            "Ctrl+W": lambda: shell.run(self._close(self._current())),
            "Ctrl+F": lambda: self._search.setFocus(Qt.FocusReason.ShortcutFocusReason),
        }
        tools = [
            *(action_button(shell.actions[f"console.{name}"]) for name in ("new", "open")),
            icon_button("content-save-outline", "Save the text (Ctrl+S)", self._keys["Ctrl+S"]),
            icon_button("play", "Load the text and run its commands (Ctrl+Return)", self._run),
        ]
        self.setCornerWidget(row(self._search, *tools, margin=1, spacing=2))
        self._restore_unsaved()

    @property
    def sheets(self) -> list[Sheet]:
        return [cast(Sheet, self.widget(index)) for index in range(self.count())]

    def sheet(self, name: str) -> Sheet | None:
        return next((each for each in self.sheets if each.name == name), None)

    def new(self) -> None:
        self.reveal(self._add(next(name for n in count(1) if not self.sheet(name := f"Untitled {n}"))))

    def open(self, path: Path, line: int = 0) -> None:
        sheet = self.sheet(str(path := path.resolve()))
        if sheet is None:
            try:
                sheet = self._add(str(path), read_text(path))
            except ProblemsError as error:
                self._shell.notify(f"{path.name} could not be opened. {error}", "error", key="maude file")
                return
        self.reveal(sheet, line)

    def show_drawing(self) -> None:
        self.reveal(self.sheet(DRAWING) or self._add(DRAWING))

    def reveal(self, sheet: Sheet, line: int = 0) -> None:
        self._console.show(focus=False)
        if self._shell.window.views.indexOf(self) < 0:
            self._shell.add_view("maude", "Maude", self)
        self._shell.show_view(self)
        self.setCurrentWidget(sheet)
        sheet.setFocus()
        if line:
            sheet.go_to(line)
        self._shell.run(self.sync())

    async def sync(self) -> None:
        """Give the session the texts as they are now, and mark what Maude says about them."""
        async with self._syncing:
            await self._redraw()
            for sheet in self.sheets:
                sheet.follow_disk()
                await self._load(sheet)
            if files := {each.name for each in self.sheets if each.path and each.path.is_file()}:
                self._watcher.addPaths(list(files))  # Editors that save by renaming end the watch.
            with contextlib.suppress(ConsoleError):
                diagnostics = await self._session.diagnostics()
                for sheet in self.sheets:
                    sheet.set_diagnostics([each for each in diagnostics if each.source == sheet.name])
            self._console.panel.show_module()

    async def _redraw(self) -> None:
        project = self._shell.document.project
        if self.sheet(DRAWING) and not (self._drawn and project.means_the_same_as(self._drawn)):
            try:
                text = await self._shell.verifier.maude_module(project)
            except (WorkerError, ProblemsError) as error:
                text = "".join(f"*** - {line}\n" for line in ("The project has no module:", *str(error).splitlines()))
            if sheet := self.sheet(DRAWING):
                sheet.set_text(text)
                if self._drawn is None:
                    sheet.show_last_module()
                self._drawn = project

    async def _load(self, sheet: Sheet) -> None:
        session, text = self._session, sheet.text
        if sheet.path and sheet.modified:
            session.buffers[sheet.path] = text
        elif sheet.path:
            session.buffers.pop(sheet.path, None)
        if text == sheet.loaded:
            return
        first, selected, sheet.loaded = not sheet.loaded, session.module, text
        try:
            await (session.load(sheet.path) if sheet.path else session.load_text(text, name=sheet.name))
        except ConsoleError as error:
            if not error.diagnostics:
                self._shell.show_message(f"{sheet.title} is not loaded. {error.message}")
        if not first and selected in session.modules:
            session.module = selected

    def _add(self, name: str, stored: str = "", text: str | None = None) -> Sheet:
        sheet = Sheet(self._shell, name, self._keys)
        sheet.stored = stored
        sheet.set_text(stored if text is None else text)
        index = self.addTab(sheet, theme.icon("sitemap" if name == DRAWING else "file-code-outline"), "")
        close = icon_button("close", "Close the text (Ctrl+W)", lambda: self._shell.run(self._close(sheet)))
        close.setFixedSize(18, 18)
        self.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, close)
        sheet.document().contentsChange.connect(lambda: self._pause.start())
        sheet.modificationChanged.connect(self._show_titles)
        self._show_titles()
        return sheet

    def _current(self) -> Sheet:
        return cast(Sheet, self.currentWidget())

    def _after_pause(self) -> None:
        self._show_titles()
        self._keep_unsaved()
        if not self._console.panel.running:  # Otherwise the panel does it when the command ends.
            self._shell.run(self.sync())

    def _show_titles(self) -> None:
        for index, sheet in enumerate(self.sheets):
            self.setTabText(index, menu_text(sheet.title) + " •" * sheet.modified)
            self.setTabToolTip(index, tooltip(sheet.name))

    def _run(self) -> None:
        sheet = self._current()
        self._console.show(focus=False)
        self._console.panel.run_source(sheet.name, None if sheet.path else sheet.text)

    async def _save(self) -> None:
        sheet = self._current()
        before = sheet.name
        if await sheet.save():
            if sheet.name != before:
                self._forget(before)
                sheet.loaded = None
            sheet.document().setModified(False)
            self._after_pause()

    async def _close(self, sheet: Sheet) -> None:
        name = sheet.name
        if await sheet.may_close():
            async with self._syncing:
                self._forget(name)
                self.removeTab(self.indexOf(sheet))
                sheet.deleteLater()
            self._keep_unsaved()
            if not self.count():
                self._shell.window.views.removeTab(self._shell.window.views.indexOf(self))

    def _forget(self, name: str) -> None:
        self._session.unload(name)
        self._session.buffers.pop(Path(name), None)
        self._drawn = None if name == DRAWING else self._drawn

    def _find(self) -> None:
        sheet, wanted = self._current(), self._search.text()
        if not sheet.find(wanted):
            found = sheet.document().find(wanted, QTextCursor(sheet.document()))
            if found.isNull():
                self._shell.show_message(f'"{wanted}" is not in {sheet.title}.')
            else:
                sheet.setTextCursor(found)

    def _keep_unsaved(self) -> None:
        """Stores the unsaved texts for the editor's next use, so that neither quitting nor a crash loses them."""
        unsaved = [(sheet.name, sheet.stored, sheet.text) for sheet in self.sheets if sheet.modified]
        self._shell.store.setValue(_UNSAVED, msgspec.json.encode(unsaved).decode())

    def _restore_unsaved(self) -> None:
        with contextlib.suppress(msgspec.DecodeError):
            kept = str(self._shell.store.value(_UNSAVED, "[]"))
            for name, stored, text in msgspec.json.decode(kept, type=list[tuple[str, str, str]]):
                self._add(name, stored, text)
