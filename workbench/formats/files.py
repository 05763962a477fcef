"""Reading and saving files. Every failure is a ProblemsError that names the file and the cause."""

import contextlib
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from workbench.model.problems import Problem, ProblemsError

MAX_FILE_BYTES = 64 << 20
_WAIT_FOR_SAVE_S = 10
_root: ContextVar[Path | None] = ContextVar("root", default=None)


@contextlib.contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    """Confines this task, and those that it starts, to reading and saving inside the folder, whatever links say."""
    token = _root.set(Path(os.path.realpath(folder)))
    try:
        yield
    finally:
        _root.reset(token)


def refuse_outside(path: Path) -> None:
    if (root := _root.get()) and not Path(os.path.realpath(path)).is_relative_to(root):
        raise refusal(path, "this lies outside the folder that may be used")


def read_bytes(path: Path) -> bytes:
    refuse_outside(path)
    try:
        if path.exists() and not path.is_file():
            raise refusal(path, "this is not a file")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise refusal(path, f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
            return file.read()
    except OSError as error:
        raise refusal(path, f"cannot be read: {error.strerror}") from None


def read_text(path: Path, errors: str = "strict") -> str:
    """Reads UTF-8, with or without a byte-order mark. Every line end becomes a line feed."""
    try:
        text = read_bytes(path).decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal(f"{path}, line {line}", "this is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise refusal(path, "this is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def save_text(path: Path, text: str) -> None:
    """Writes a file atomically. After a failure or a crash the file holds its old text or its new one, never a part."""
    save_all({path: text})


def save_all(texts: Mapping[Path, str], expected: Mapping[Path, str | None] | None = None) -> None:
    """Writes several files.

    No file is replaced until all of them are safely on the disk. Links are followed; owner and permissions kept.

    Nothing is saved unless each `expected` file still has that text or, for None, is still missing.
    """
    for path in texts:
        refuse_outside(path)
    targets = {path: Path(os.path.realpath(path)) for path in texts}
    try:
        with contextlib.ExitStack() as cleanup:
            for folder, path in sorted({target.parent: path for path, target in targets.items()}.items()):  # noqa: B007
                cleanup.enter_context(_saving_in(folder))
            for path, was in (expected or {}).items():
                if (read_text(path) if path.exists() else None) != was:
                    raise refusal(path, "another program has changed it in the meantime, so it is left as it is")
            drafts = {}
            for path, target in targets.items():
                if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                    raise refusal(path, "cannot be saved: it is " + ("read-only" if target.is_file() else "not a file"))
                drafts[path] = _draft(target, texts[path])
            for path, draft in drafts.items():
                draft.replace(targets[path])
    except OSError as error:
        cause = error.strerror or "another program is saving in its folder"
        raise refusal(path, f"cannot be saved: {cause}") from None


@contextlib.contextmanager
def _saving_in(folder: Path) -> Iterator[None]:
    """Locks a folder for one save. Any draft that is there at the end is then from a failed or killed save."""
    from filelock import FileLock

    folder.stat()  # The lock would create a missing folder.
    lock = folder / ".saving.lock"
    with FileLock(lock, _WAIT_FOR_SAVE_S, mode=0o666):
        try:
            yield
        finally:
            for leftover in (*folder.glob(f".{'[0-9a-f]' * 12}.saving"), lock):
                with contextlib.suppress(OSError):
                    leftover.unlink()


def _draft(target: Path, text: str) -> Path:
    draft = target.with_name(f".{os.urandom(6).hex()}.saving")
    with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if target.exists():
            old = target.stat()
            # Only root may give a file away, but any member may keep its group. Windows has neither.
            for owner in (-1, old.st_uid):
                with contextlib.suppress(OSError, AttributeError):
                    os.chown(draft, owner, old.st_gid)
            draft.chmod(old.st_mode)
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    return draft


def refusal(place: Path | str, message: str) -> ProblemsError:
    return ProblemsError([Problem(str(place), message)])


def in_file(path: Path, problems: Iterable[Problem]) -> list[Problem]:
    """The problems with the file's name before their place."""
    return [
        Problem(f"{path}, {each.place}" if each.place else str(path), each.message, each.subject) for each in problems
    ]


class Lines:
    """Turns offsets in a text into lines and columns, counted from 1."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._text.split("\n")), initial=0))

    def line(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def place(self, offset: int) -> str:
        line = self.line(offset)
        return f"line {line}, column {offset - self._starts[line - 1] + 1}"
