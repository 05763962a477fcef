"""Puts the text of one automation or script into its file, and leaves every other byte of the file as it is."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from workbench.formats.files import refusal
from workbench.model.sources import Source

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BYTE_ORDER_MARK = "\ufeff"


class Hunk(NamedTuple):
    """A change to a file: these lines take the place of those from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


class _Position(NamedTuple):
    """Where an excerpt stands in its file."""

    start: int  # The first line, counted from 0.
    shift: int  # How much further to the right the file has it.
    is_bare: bool  # The excerpt is a list item, but the file holds it without a dash.


class YamlFile:
    """Collects changes to a file. Each is placed by the lines as they were, so their order does not matter."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
        self._lines: list[str] = _LINE.findall(text.removeprefix(_BYTE_ORDER_MARK))
        self._line_end = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        self._hunks: list[Hunk] = []

    @property
    def text(self) -> str:
        lines = _applied(self._lines, self._hunks)
        ended = (line if line.endswith(("\r", "\n")) else line + self._line_end for line in lines[:-1])
        return self._mark + "".join((*ended, *lines[-1:]))

    @property
    def is_empty(self) -> bool:
        """Whether it holds nothing but comments and an empty list."""
        return all(_is_blank(line) or _is_empty_list(line) or line.startswith("---") for line in self._lines)

    def holds_list_item(self, source: Source) -> bool:
        position = self._position(source)
        return position is not None and not position.is_bare and body_of(source.text)[0].startswith("-")

    def holds_only(self, source: Source) -> bool:
        """Whether the file is that one automation, with no list around it."""
        position = self._position(source)
        return position is not None and position.is_bare and position.shift == -2

    def replace(self, source: Source, text: str) -> None:
        """Replaces an item's lines.

        `text` is the excerpt after an edit, with its aliases and includes written out. Raises ProblemsError.
        """
        position, old, new = self._required_position(source), body_of(source.text), body_of(text)
        if source.standalone:
            new = _with_aliases(body_of(source.standalone), old, new)
        for start, end, lines in _hunks(old, new):
            self._put(position.start + start, position.start + end, lines, position)

    def remove(self, source: Source) -> None:
        """Removes an item's lines.

        Comments above it stay, since they may head a whole section. Raises ProblemsError.
        """
        position = self._required_position(source)
        end = position.start + len(body_of(source.text))
        start = position.start
        if position.is_bare and position.shift > -2:  # It stands under a key, such as a script's name.
            start = next((at for at in range(start - 1, -1, -1) if not _is_blank(self._lines[at])), start)
        spaced = end < len(self._lines) and not self._lines[end].strip()
        follows_space = start == 0 or not self._lines[start - 1].strip()
        self._put(start, end + (spaced and follows_space), [], position)

    def append(self, text: str, after: Source | None) -> None:
        """Add an item after another of its list or, in an empty file, as the first. Raises ProblemsError."""
        lines = body_of(text)
        if after is None:
            brackets = [Hunk(at, at + 1, []) for at, line in enumerate(self._lines) if _is_empty_list(line)]
            self._hunks += (each for each in brackets if each not in self._hunks)
            self._put(len(self._lines), len(self._lines), lines, _Position(0, 0, False))
            return
        position = self._required_position(after)
        end = position.start + len(body_of(after.text))
        spaced = position.start > 0 and _is_blank(self._lines[position.start - 1])
        self._put(end, end, [""] * spaced + lines, position)

    def _put(self, start: int, end: int, lines: list[str], position: _Position) -> None:
        self._hunks.append(Hunk(start, end, [_shifted(line, position) + self._line_end for line in lines]))

    def _required_position(self, source: Source) -> _Position:
        if position := self._position(source):
            return position
        message = "the automation shares its lines with others, so it has to be edited in the file"
        raise refusal(f"{self._name}, line {source.line}", message)

    def _position(self, source: Source) -> _Position | None:
        body = body_of(source.text)
        # The source's line is that of the first key, which a dash, a name or comments may come before.
        for start in range(min(source.line, len(self._lines)) - 1, max(source.line - len(body), 1) - 2, -1):
            first, *rest = self._lines[start : start + len(body)]
            if [line.strip() for line in rest] == [line.strip() for line in body[1:]]:
                if first.strip() == body[0].strip():
                    return _Position(start, _margin(first) - _margin(body[0]), False)
                if first.strip() == body[0].removeprefix("- ").strip():
                    return _Position(start, _margin(first) - 2, True)
        return None


def body_of(excerpt: str) -> list[str]:
    """The lines of an excerpt, without the comments before it and those at the margin after it."""
    lines = excerpt.split("\n")
    content = [at for at, line in enumerate(lines) if not _is_blank(line)]
    if not content:
        return []
    end = content[-1] + 1
    while end < len(lines) and lines[end].startswith(" ") and lines[end].strip():
        end += 1
    return lines[content[0] : end]


def as_own_file(text: str) -> str:
    """A list item as the one automation of a file, which is how `!include_dir_list` wants it."""
    return "".join(_shifted(line, _Position(0, -2, True)) + "\n" for line in body_of(text))


def _with_aliases(written_out: list[str], original: list[str], edited: list[str]) -> list[str]:
    """A three-way merge: the edit, with the anchors, aliases and includes that it did not touch put back."""

    def is_touched(alias: Hunk) -> bool:
        return any(
            (edit.start < alias.end and alias.start < edit.end)
            or (edit.start == alias.end > alias.start and _deepens(written_out[alias.start], edit.lines))
            for edit in edits
        )

    edits = _hunks(written_out, edited)
    return _applied(written_out, edits + [each for each in _hunks(written_out, original) if not is_touched(each)])


def _deepens(heading: str, lines: list[str]) -> bool:
    return bool(lines) and _margin(lines[0]) > _margin(heading)


def _hunks(old: list[str], new: list[str]) -> list[Hunk]:
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Hunk(start, end, new[first:last]) for kind, start, end, first, last in opcodes if kind != "equal"]


def _applied(lines: list[str], hunks: list[Hunk]) -> list[str]:
    result, done = [], 0
    for start, end, new in sorted(hunks, key=lambda hunk: hunk[:2]):
        result += lines[done:start] + new
        done = max(done, end)
    return result + lines[done:]


def _shifted(line: str, position: _Position) -> str:
    if position.is_bare and line.startswith("- "):
        line = "  " + line[2:]
    return line and " " * max(_margin(line) + position.shift, 0) + line.lstrip(" ")


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _is_empty_list(line: str) -> bool:
    return line.strip() == "[]"
