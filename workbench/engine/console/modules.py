"""The modules that users have loaded into this process, and what Maude said about them."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import maude

from workbench.engine.maude import interpreter
from workbench.workers.console import Chunk
from workbench.workers.console_results import ConsoleError, Diagnostic
from workbench.workers.jobs import WorkerError

Module: TypeAlias = Any
Term: TypeAlias = Any

SMT_MODULES = frozenset({"BOOLEAN", "INTEGER", "REAL", "REAL-INTEGER"})

_SCRATCH_FILE = "chunk.maude"
_PLAIN_IMPORTS = "set include BOOL on . set include BOOLEAN off .\n"
_SMT_IMPORTS = "set include BOOL off . set include BOOLEAN on .\n"
_START = re.compile(r"^(?:Warning|Advisory|Error): ", re.MULTILINE)
_PLACE = re.compile(r'(?:"(?P<file>[^"]*)"|<[a-z ]+>)(?:, line (?P<line>\d+))?(?: \((?P<owner>[^\n]*?)\))? ?: ')
# Maude calls everything a warning. After these it has left something out, so answers would be wrong.
_LOSS = re.compile(
    r"no parse|bad token|didn't expect|unexpected|undeclared|does not exist|syntax error|patch|unusable|discard"
    r"|ignor|recover|failed to|unable to|couldn't|cannot|not allowed|mismatch|no module|no view|bad |is keyword"
)
# After a syntax error Maude reads on as if at its prompt, where these words reach files, processes and sockets.
_ESCAPES = re.compile(r"\b(?:ls|ll|cd|pushd|popd|s?load|in|erew|erewrite|loop|debug|set|q|quit)\b(?![-'])")
_DERAILED = re.compile(r"Warning: .*(?:skipped unexpected token|syntax error|unexpected end-of-)")
_RECOVERIES = 5


def diagnostics_in(lines: list[str], chunk: Chunk | None = None) -> list[Diagnostic]:
    found = []
    for entry in _START.split("\n".join(lines))[1:]:
        place = _PLACE.match(entry)
        message = entry[place.end() if place else 0 :].strip().replace(f'"{_SCRATCH_FILE}", ', "")
        here = place is not None and place["file"] == _SCRATCH_FILE and place["line"]
        line = 0 if chunk is None else int(place["line"]) if place and here else chunk.line
        lost = _LOSS.search(message.partition("\n")[0])
        message = " ".join(message.replace("statement\n", "statement: ").split())
        found.append(Diagnostic("error" if lost else "warning", message, chunk.source if chunk else "", line))
    return found


@contextmanager
def _everything_printed() -> Iterator[list[str]]:
    """Collects Maude's output with its warnings."""
    saved = os.dup(1)
    with interpreter.diagnostics() as lines:
        os.dup2(2, 1)
        try:
            yield lines
        finally:
            os.dup2(saved, 1)
            os.close(saved)


def _feed(text: str) -> None:
    """Gives Maude a text through a file.

    `maude.input` keeps what is left of a broken text and prepends it to the next.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _SCRATCH_FILE)
        path.write_text(text + "\n", encoding="utf-8", errors="replace")
        maude.load(str(path))


def feed_safely(text: str, line: int = 1) -> list[str]:
    """Give Maude one module or command, none of which it may read as a further command. Returns what it printed."""
    padding, (opening, rest) = "\n" * (line - 1), re.split(r"(?=[\s(\[{])|$", text, maxsplit=1)
    disarmed = _ESCAPES.sub(lambda word: f"{word[0]}-", rest)
    printed = _feed_and_recover(padding + opening + disarmed)
    if disarmed == rest or _is_derailed(printed):
        return printed
    return _feed_and_recover(padding + text)


def _feed_and_recover(text: str) -> list[str]:
    """Gives Maude a text, and brings its parser back to the top level.

    A syntax error can leave the parser in the middle of a module, where it would swallow the next text.
    """
    with _everything_printed() as printed:
        _feed(text)
    latest = printed
    for _ in range(_RECOVERIES):
        if not _is_derailed(latest):
            return printed
        with _everything_printed() as latest:
            _feed("select BOOL .")
    raise WorkerError("crash", "Maude did not recover from a syntax error.")


def _is_derailed(printed: list[str]) -> bool:
    return any(_DERAILED.match(line) for line in printed)


class Library:
    def __init__(self) -> None:
        self.said: list[list[Diagnostic]] = []  # For each chunk that has been loaded.
        self._latest: dict[str, int] = {}
        self._imports: dict[str, tuple[str, ...]] = {}
        self._libraries = {"prelude"}
        self._smt_asked_for = False

    def catch_up(self, program: tuple[Chunk, ...]) -> None:
        for chunk in program[len(self.said) :]:
            self.said.append(self._load(chunk))

    def module(self, name: str) -> Module:
        """The loaded module of that name.

        A module from which Maude has dropped a statement is refused, and so is one that imports it.
        """
        said = [each for used in self._closure(name) if used in self._latest for each in self.said[self._latest[used]]]
        if errors := tuple(each for each in said if each.severity == "error"):
            raise ConsoleError("parse_error", f"The module {name} has errors.", errors)
        if self.uses_smt(name):
            self._load_library("smt")
        if (module := maude.getModule(name)) is None:
            raise ConsoleError("unknown_module", f"There is no module {name[:80]}.")
        return module

    def uses_smt(self, name: str) -> bool:
        return any(used in SMT_MODULES and used not in self._latest for used in self._closure(name))

    def _closure(self, name: str) -> list[str]:
        names = [name]
        for each in names:
            names += [used for used in dict.fromkeys(self._imports.get(each, ())) if used not in names]
        return names

    def _load(self, chunk: Chunk) -> list[Diagnostic]:
        if chunk.kind in ("module", "view"):
            return self._define(chunk)
        if chunk.kind == "setting":
            return diagnostics_in(feed_safely(chunk.text, chunk.line), chunk)
        if chunk.kind == "library":
            self._load_library(chunk.name)
        if chunk.kind == "reset" or chunk.name == "smt":
            self._smt_asked_for = chunk.kind == "library"
            _feed(_SMT_IMPORTS if self._smt_asked_for else _PLAIN_IMPORTS)
        return []

    def _define(self, chunk: Chunk) -> list[Diagnostic]:
        self._latest[chunk.name], self._imports[chunk.name] = len(self.said), chunk.imports
        # Such a module is read as after `load smt`, which must not take Bool away from the modules that follow.
        unasked = self.uses_smt(chunk.name) and not self._smt_asked_for
        if unasked:
            self._load_library("smt")
            _feed(_SMT_IMPORTS)
        printed = feed_safely(chunk.text, chunk.line)
        with interpreter.diagnostics() as compiling:
            usable = chunk.kind == "view" or maude.getModule(chunk.name) is not None
        if unasked:
            _feed(_PLAIN_IMPORTS)
        said = diagnostics_in(printed + compiling, chunk)
        if not usable and all(each.severity != "error" for each in said):
            said.append(Diagnostic("error", f"Maude cannot use {chunk.name}.", chunk.source, chunk.line))
        return said

    def _load_library(self, name: str) -> None:
        if name not in self._libraries:
            self._libraries.add(name)
            _feed(_PLAIN_IMPORTS)
            maude.load(str(Path(maude.__file__).with_name(f"{name}.maude")))
            _feed(_SMT_IMPORTS if self._smt_asked_for else _PLAIN_IMPORTS)
