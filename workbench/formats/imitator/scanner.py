"""The tokens of one IMITATOR file."""

import re
from pathlib import Path
from typing import NamedTuple

from workbench.formats.files import Lines, read_text, refusal
from workbench.formats.imported import FileLine
from workbench.model.problems import Problem

END = ""
FINAL = "(*final*)"  # Before a location. IMITATOR has no final states, and takes it for a comment.
_KEYWORDS = """accepting actions automaton bool clock constant continuous discrete do else end False flow goto if in
init inside int invariant is loc not parameter rational stop sync synclabs then True urgent var wait when while"""
KEYWORDS = frozenset(_KEYWORDS.split())
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")

_TOKEN = re.compile(
    re.escape(FINAL) + r"(?= (?:urgent |accepting )*loc )"
    r'|\(\*|#?[A-Za-z]\w*|[0-9]*\.[0-9]+|[0-9]+|"[^"\n]*"|:=|<=|>=|<>|=>|&&|\|\||\S',
    re.ASCII,
)
_COMMENT_MARK = re.compile(r"\(\*|\*\)")


class Mark(NamedTuple):
    """A token in its file."""

    text: str
    offset: int
    path: Path
    lines: Lines

    def problem(self, message: str) -> Problem:
        return Problem(f"{self.path}, {self.lines.place(self.offset)}", message)

    @property
    def place(self) -> FileLine:
        return FileLine(self.path, self.lines.line(self.offset))


class SyntaxFault(Exception):
    """A syntax error. The parser gives up the piece that it is in, and goes on with the next."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Scanner:
    def __init__(self, path: Path) -> None:
        # Names are ASCII, so bytes of another encoding can only be in comments.
        text = read_text(path, errors="replace").replace("\xa0", " ")
        lines = Lines(text)
        self.path, self.text = path, text
        self._marks: list[Mark] = []
        position = 0
        while token := _TOKEN.search(text, position):
            if token[0] == "(*":
                position = _after_comment(text, token.start())
                if position < 0:
                    raise refusal(f"{path}, {lines.place(token.start())}", "this comment is not closed with *)")
            else:
                self._marks.append(Mark(token[0], token.start(), path, lines))
                position = token.end()
        self._marks += [Mark(END, len(text), path, lines)] * 2
        self._index = 0
        self.current = self._marks[0].text

    @property
    def mark(self) -> Mark:
        return self._marks[self._index]

    @property
    def following(self) -> str:
        return self._marks[self._index + 1].text

    @property
    def at_implied_product(self) -> bool:
        """Whether a name follows a number, as in `2 p`.

        The words `and` and `or` are names only where no operator can stand.
        """
        return is_number(self._marks[self._index - 1].text) and self.at_name and self.current not in ("and", "or")

    @property
    def at_name(self) -> bool:
        return self.current not in KEYWORDS and NAME.fullmatch(self.current) is not None

    def take(self) -> Mark:
        mark = self._marks[self._index]
        if mark.text != END:
            self._index += 1
            self.current = self._marks[self._index].text
        return mark

    def accept(self, *spellings: str) -> bool:
        if self.current in spellings:
            self.take()
            return True
        return False

    def expect(self, *sequence: str) -> None:
        for spelling in sequence:
            if not self.accept(spelling):
                raise self.expected(f"'{spelling}'" if spelling else "the end of the file")

    def name(self, what: str) -> Mark:
        if not self.at_name:
            raise self.expected(what)
        return self.take()

    def names(self, what: str, closing: str) -> list[Mark]:
        """Reads a list of names that may be empty or end in a comma."""
        names = []
        while not self.accept(closing):
            names.append(self.name(what))
            if self.current != closing:
                self.expect(",")
        return names

    def skip_to(self, *spellings: str) -> None:
        while self.current not in (*spellings, END):
            self.take()

    def expected(self, what: str) -> SyntaxFault:
        return self.fault(
            f"expected {what}, found {repr(self.current[:40]) if self.current else 'the end of the file'}"
        )

    def fault(self, message: str) -> SyntaxFault:
        return SyntaxFault(self.mark.problem(message))


def is_number(token: str) -> bool:
    return token[-1:].isdigit() and token[0] in "0123456789."


def _after_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "(*" else -1
        if not depth:
            return mark.end()
    return -1
