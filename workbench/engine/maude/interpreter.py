"""The Maude interpreter of this process: loading specifications, and reducing terms to plain data."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import maude

from workbench.paths import SPECIFICATIONS
from workbench.workers.jobs import WorkerError

# A constant or numeral is its text; an application is its operator followed by its arguments.
Tree: TypeAlias = Any

_TOKEN = re.compile(r"[^\s(),]+\(?|\)")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PREFIX_FORM = maude.PRINT_NUMBER | maude.PRINT_RAT | maude.PRINT_FLAT
_FIRST_UNUSED_MODULE = "\nfmod FLOAT is"


@cache
def _start() -> str:
    """Starts Maude with its prelude up to the rationals, and returns the rest, which takes five times as long."""
    maude.init(loadPrelude=False, advise=False)
    prelude = Path(maude.__file__).with_name("prelude.maude").read_text(encoding="utf-8")
    numbers, opening, rest = prelude.partition(_FIRST_UNUSED_MODULE)
    _load_text(f"{numbers}\nset include BOOL on .\n")
    return f"set include BOOL off .{opening}{rest}"


@cache
def load_prelude() -> None:
    """Makes all of Maude's predefined modules available, for the modules that users write."""
    _load_text(_start())


def _load_text(text: str) -> None:
    """Loads it from a file, because `maude.input` would go on counting lines into the user's text."""
    with _scratch_file() as path:
        path.write_text(text, encoding="utf-8")
        maude.load(str(path))


@contextmanager
def _scratch_file() -> Iterator[Path]:
    # Importing tempfile would delay each worker. A Python that was built for an old C library has no `memfd_create`.
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with open(os.memfd_create("maude")) as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "scratch.maude")


@contextmanager
def diagnostics() -> Iterator[list[str]]:
    """Collects Maude's warnings, which go to the C-level standard error. The list is filled when the block ends."""
    lines: list[str] = []
    saved = os.dup(2)
    with _scratch_file() as path, path.open("w+b") as capture:
        os.dup2(capture.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            capture.seek(0)
            lines += COLOUR.sub("", capture.read().decode(errors="replace")).splitlines()


@cache
def specification() -> Any:
    """The module CONFLICTS, which includes the values, expressions and steps."""
    return load_specification("conflicts")


@cache
def load_specification(topic: str) -> Any:
    """Loads `maude/topic.maude`, and returns its module TOPIC."""
    _start()
    with diagnostics() as complaints:
        maude.load(str(SPECIFICATIONS / f"{topic}.maude"))
        module = maude.getModule(topic.upper())
        # The grammar and the equations are compiled on first use.
        first = module and module.parseTerm("true and true")
    # Maude keeps a module from which it has dropped a broken equation, and that would give wrong answers.
    if complaints or not first:
        raise WorkerError("missing_engine", f"The specification {topic}.maude does not load: {' '.join(complaints)}")
    first.reduce()
    return module


def evaluate(term: str) -> Tree:
    """The normal form of a term in prefix notation."""
    parsed = specification().parseTerm(term)
    if parsed is None:
        raise WorkerError("crash", "Maude could not parse a question.")
    parsed.reduce()
    return tree_of(parsed)


def tree_of(term: Any) -> Tree:
    parents: list[list[Tree]] = []
    current: list[Tree] = []
    for token in _TOKEN.findall(term.prettyPrint(_PREFIX_FORM)):
        if token == ")":
            finished, current = tuple(current), parents.pop()
            current.append(finished)
        elif token[-1] == "(":
            parents.append(current)
            current = [token[:-1]]
        else:
            current.append(token)
    return current[0]


def items(tree: Tree, operator: str, identity: str) -> tuple[Tree, ...]:
    """The members of a list that is built with an associative operator."""
    if tree == identity:
        return ()
    return tuple(tree[1:]) if tree[0] == operator else (tree,)
