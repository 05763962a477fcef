"""Turns a file or a text, with all that it loads, into chunks for the worker."""

import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from msgspec import Struct

from workbench.console import commands, statements
from workbench.console.statements import Statement
from workbench.formats.files import read_text
from workbench.model.problems import ProblemsError
from workbench.workers.console import Chunk
from workbench.workers.console_results import ConsoleError, Diagnostic, ErrorKind

MAX_LOAD_DEPTH = 64

_LIBRARIES = {"prelude", "smt", "model-checker", "linear", "machine-int", "term-order", "time", "metaInterpreter"}
_LIBRARIES |= {"file", "process", "socket"}  # Their declarations are harmless: nothing delivers their messages.
# MaudeSE's scripts load these for its commands, which the console has already.
_MAUDESE_FILES = {"smt-check", "maude-se-meta"}
_IMPORT = re.compile(
    r"\s(?:protecting|pr|extending|ex|including|inc|generated-by|gb|from|to|::)\s(.{1,2000}?)(?=\s\.|\.\s|\sis\s)",
    re.DOTALL,
)


class Scripted(Struct, frozen=True):
    """A command inside a file."""

    text: str
    command: commands.Command
    after: int  # How many of the source's chunks come before it.


class SourceOrigin(Struct, frozen=True):
    """A file, or a text under a name. Loading the same name again replaces it; the empty name never does."""

    name: str
    text: str | None = None
    line: int = 1


class MaudeSource:
    """A file or a text to load. `buffers` holds unsaved texts that stand in for files."""

    def __init__(self, origin: SourceOrigin, buffers: Mapping[Path, str]) -> None:
        self.origin = origin
        self.chunks: list[Chunk] = []
        self.script: list[Scripted] = []
        self.problems: list[Diagnostic] = []
        self.failure: ErrorKind = "parse_error"
        self._buffers = buffers
        self._read: dict[Path, str | ProblemsError] = {}
        if origin.text is None:
            self._add_file(Path(origin.name), origin.name, 0, 0)
        else:
            self._add_text(origin.text, origin.name, Path.cwd(), 0, origin.line)
        if origin.name:
            self.chunks.append(Chunk("reset"))

    @property
    def changed(self) -> bool:
        return any(str(self._text_of(path)) != str(text) for path, text in self._read.items())

    def modules(self, end: int | None = None) -> list[str]:
        return [chunk.name for chunk in self.chunks[:end] if chunk.kind == "module"]

    def _text_of(self, path: Path) -> str | ProblemsError:
        try:
            return self._buffers[path] if path in self._buffers else read_text(path)
        except ProblemsError as error:
            return error

    def _add_file(self, path: Path, source: str, line: int, depth: int) -> None:
        if path in self._read:
            return
        text = self._read[path] = self._text_of(path)
        if isinstance(text, ProblemsError):
            if not path.is_file():
                self.failure = "missing_file"
            place = (source, line) if depth else ("", 0)
            self.problems.append(Diagnostic("error", str(text), *place))
        elif depth > MAX_LOAD_DEPTH:
            self.problems.append(Diagnostic("error", f"Loads nest more than {MAX_LOAD_DEPTH} deep.", source, line))
        else:
            self._add_text(text, str(path), path.parent, depth, 1)

    def _add_text(self, text: str, source: str, folder: Path, depth: int, first_line: int) -> None:
        if source and not depth:
            self.chunks.append(Chunk("reset"))
        for statement in statements.split(text):
            line = statement.line + first_line - 1
            if statement.kind == "module":
                self._add_module(statement, source, line)
                continue
            try:
                command = commands.parse(statement.text)
            except ConsoleError as error:
                skipped = error.kind == "unsupported"
                self.problems.append(Diagnostic("warning" if skipped else "error", error.message, source, line))
                continue
            match command:
                case commands.Simple("quit"):
                    return
                case commands.Load(name):
                    self._add_load(name, folder, source, line, depth)
                case commands.Setting(setting):
                    self.chunks.append(Chunk("setting", f"{setting} .", source, line))
                case _:
                    self.script.append(Scripted(statement.text, command, len(self.chunks)))

    def _add_load(self, name: str, folder: Path, source: str, line: int, depth: int) -> None:
        found = resolve(name, folder)
        if isinstance(found, Path):
            self._add_file(found, source, line, depth + 1)
        else:
            self.chunks.append(Chunk("library", name=found))

    def _add_module(self, statement: Statement, source: str, line: int) -> None:
        words = [token.text for token in islice(statements.tokens_of(statement.text), 2)]
        if not statement.complete:
            what = f"{' '.join(words)} has no end, such as endm or endfm" if words else "This comment has no )"
            self.problems.append(Diagnostic("error", f"{what}.", source, line))
            return
        imports = (token.text for used in _IMPORT.findall(statement.text) for token in statements.tokens_of(used))
        is_view = words[0] == "view"
        self.chunks.append(Chunk("view" if is_view else "module", statement.text, source, line, words[1], (*imports,)))


def resolve(name: str, folder: Path) -> Path | str:
    """Finds what a `load` names: a file beside the one that loads it, or else one of Maude's libraries."""
    try:
        path = folder / Path(name).expanduser()
        for candidate in (path, Path(f"{path}.maude")):
            if candidate.is_file():
                return candidate.resolve()
    except (OSError, RuntimeError, ValueError):
        return folder / name.replace("\0", "")
    library = name.removesuffix(".maude")
    library = "smt" if library in _MAUDESE_FILES else library
    return library if library in _LIBRARIES else path.absolute()
