"""Where a home is kept, seen as a set of named text files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from difflib import unified_diff
from pathlib import Path

from msgspec import Struct

from workbench.formats import home_assistant
from workbench.formats.files import read_bytes, refusal, save_all
from workbench.formats.home_assistant.reading import configuration_folder
from workbench.formats.home_assistant.splicing import YamlFile
from workbench.formats.imported import Imported


class FileChange(Struct, frozen=True):
    """The exact text of a file before and after a save. None stands for no file."""

    name: str
    before: str | None
    after: str | None

    @property
    def diff(self) -> list[str]:
        """The hunks of a unified diff, without its two lines of file names."""
        old, new = ((text or "").removeprefix("\ufeff").splitlines() for text in (self.before, self.after))
        return list(unified_diff(old, new, lineterm=""))[2:]

    def reversed(self) -> "FileChange":
        return FileChange(self.name, self.after, self.before)


class HomeStore(ABC):
    """Reads and writes the files of a home. Every method blocks, and raises ProblemsError."""

    location: str

    @abstractmethod
    def read(self) -> Imported:
        """The home as it is now."""

    @abstractmethod
    def read_with(self, changes: Sequence[FileChange]) -> Imported:
        """The home as it would be after the changes, which are not made."""

    @abstractmethod
    def text(self, name: str) -> str | None:
        """The exact text of a file; None if there is none."""

    @abstractmethod
    def empty_destinations(self, home: Imported) -> list[str]:
        """The files and folders that take new automations, although they may hold none yet."""

    @abstractmethod
    def is_made(self, change: FileChange) -> bool:
        """Whether the home is as the change would leave it."""

    @abstractmethod
    def write(self, changes: Sequence[FileChange]) -> None:
        """Make all the changes or none. A file that no longer holds its `before` is refused."""

    @abstractmethod
    def check_writable(self, changes: Sequence[FileChange]) -> None:
        """Refuse now what `write` would refuse."""


class FolderStore(HomeStore):
    """A configuration folder, or one file with what it includes."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self.root = configuration_folder(self.path) if self.path.is_dir() else self.path.parent
        self.location = str(self.path)

    def read(self) -> Imported:
        return self.read_with(())

    def read_with(self, changes: Sequence[FileChange]) -> Imported:
        if not self.path.exists():
            raise refusal(self.path, "there is no such file or folder")
        drafts = {each.name: as_read(each.after or "") for each in changes}
        return home_assistant.read([self.path], drafts=drafts)

    def text(self, name: str) -> str | None:
        path = self._inside(name)
        return read_bytes(path).decode(errors="replace") if path.exists() else None

    def empty_destinations(self, home: Imported) -> list[str]:
        names = (Path(os.path.relpath(path, self.root)).as_posix() for path in home.paths if "automation" in path.name)
        return [name for name in names if YamlFile(name, self.text(name) or "").is_empty]

    def is_made(self, change: FileChange) -> bool:
        return self.text(change.name) == change.after

    def write(self, changes: Sequence[FileChange]) -> None:
        self.check_writable(changes)
        written = {self._inside(each.name): each for each in changes if each.after is not None}
        expected = {path: each.before and as_read(each.before) for path, each in written.items()}
        save_all({path: each.after or "" for path, each in written.items()}, expected)
        for path in (self._inside(each.name) for each in changes if each.after is None):
            try:
                path.unlink()
            except OSError as error:
                raise refusal(path, f"cannot be removed: {error.strerror}") from None

    def check_writable(self, changes: Sequence[FileChange]) -> None:
        for change in changes:
            if self.text(change.name) != change.before:
                raise refusal(self.root / change.name, "it has changed in the meantime, so nothing was written")

    def _inside(self, name: str) -> Path:
        if not (self.root / name).resolve().is_relative_to(self.root.resolve()):
            raise refusal(name, f"this file is outside {self.root}")
        return self.root / name


def as_read(text: str) -> str:
    """A file's exact text as `read_text` would give it."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
