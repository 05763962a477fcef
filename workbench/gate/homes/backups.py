"""The way back from a save: the texts that it replaced, kept in the user's data folder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from workbench.formats.files import read_bytes, refusal, save_text
from workbench.gate.database import default_path
from workbench.gate.homes.store import FileChange, HomeStore
from workbench.gate.receipts import digest
from workbench.model.problems import ProblemsError

KEPT_BACKUPS = 50  # For each home.


class PartlyWrittenError(ProblemsError):
    """A save failed, and some of its changes may have been made."""


@contextmanager
def keep_backup(location: str, changes: Sequence[FileChange]) -> Iterator[Path]:
    """Store a backup before the changes are made, and drop it if they are refused. Raises ProblemsError."""
    path = _folder(location) / f"{time.time_ns()}.json"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise refusal(path.parent, f"no backup can be kept here, so nothing was written: {error.strerror}") from None
    save_text(path, msgspec.json.format(msgspec.json.encode(changes)).decode())
    try:
        yield path
    except ProblemsError as error:
        if not isinstance(error, PartlyWrittenError):
            path.unlink()
        raise
    for old in _backups(location)[:-KEPT_BACKUPS]:
        old.unlink()


def has_backup(location: str) -> bool:
    return bool(_backups(location))


def undo_save(store: HomeStore) -> list[FileChange]:
    """Take back the latest save that has not been taken back, and give what that changed. Raises ProblemsError."""
    if not has_backup(store.location):
        raise refusal(store.location, "nothing has been saved back to it, so there is nothing to undo")
    path = _backups(store.location)[-1]
    try:
        saved = msgspec.json.decode(read_bytes(path), type=list[FileChange])
    except msgspec.DecodeError:
        raise refusal(path, "this backup is damaged") from None
    changes = [each.reversed() for each in saved if not store.is_made(each.reversed())]
    try:
        store.write(changes)
    except ProblemsError as error:
        raise refusal("", f"{error}. The earlier text is in {path}") from None
    path.unlink()
    return changes


def _folder(location: str) -> Path:
    return default_path().parent / "backups" / digest(location)[:16]


def _backups(location: str) -> list[Path]:
    return sorted(_folder(location).glob("*.json"))
