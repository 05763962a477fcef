"""One tab of the editor: a file, a text that is not saved yet, or the project's module."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QTextCursor

from workbench.formats.files import read_text, save_text
from workbench.model.problems import ProblemsError
from workbench.ui.console.code_edit import CodeEdit
from workbench.ui.console.texts import FILTERS
from workbench.ui.shell import Shell

DRAWING = "Project"


class Sheet(CodeEdit):
    def __init__(self, shell: Shell, name: str, keys: dict[str, Callable[[], object]]) -> None:
        """Opens a text. The name is a file's whole path, or else a title. The session knows the text by it."""
        super().__init__(keys)
        self._shell = shell
        self.name = name
        self.stored = ""  # The file's text when it was last read or written.
        self.loaded: str | None = None  # What the session was last given.
        self.setReadOnly(name == DRAWING)

    @property
    def path(self) -> Path | None:
        return path if (path := Path(self.name)).is_absolute() else None

    @property
    def title(self) -> str:
        return Path(self.name).name

    @property
    def modified(self) -> bool:
        return not self.isReadOnly() and self.text != self.stored

    def show_last_module(self) -> None:
        """Scrolls to the project's own module, which comes after those that give it its meaning."""
        line = self.text.count("\n", 0, max(0, self.text.rfind("\nmod "))) + 1
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(line)))
        self.verticalScrollBar().setValue(line - 1)

    def on_disk(self) -> str | None:
        try:
            return read_text(self.path) if self.path else None
        except ProblemsError:
            return None

    def follow_disk(self) -> None:
        """Take over another program's change, unless that would lose an edit."""
        if not self.modified and (text := self.on_disk()) not in (None, self.stored):
            self.stored = text or ""
            self.set_text(self.stored)

    async def save(self) -> bool:
        path = self.path
        if path and self.on_disk() not in (None, self.stored):
            question = f"{self.title} has been changed by another program."
            answer = await self._shell.ask(question, "Overwriting it loses those changes.", ["Save As…", "Overwrite"])
            if answer is None:
                return False
            path = path if answer == "Overwrite" else None
        path = path or await self._shell.choose_save_path("Save Maude File", f"{Path(self.name).stem}.maude", FILTERS)
        if path is None:
            return False
        try:
            save_text(path, text := self.text)
        except ProblemsError as error:
            self._shell.notify(f"Not saved. {error}", "error", key="maude file")
            return False
        if self.name != DRAWING:
            self.name, self.stored = str(path.resolve()), text
        self._shell.window.banners.dismiss("maude file")
        self._shell.show_message(f"Saved {path}")
        return True

    async def may_close(self) -> bool:
        if not self.modified:
            return True
        question = f'Save the changes to "{self.title}"?'
        answer = await self._shell.ask(question, "They are lost otherwise.", ["Save", "Discard"])
        return answer == "Discard" or (answer == "Save" and await self.save())
