"""Cuts the text of each automation out of its file, with the comments that belong to it."""

import contextlib
import re
from bisect import bisect_left
from textwrap import indent
from typing import Any

from workbench.formats.home_assistant.documents import Mapping, Reference, Unreadable, YamlDocument
from workbench.formats.home_assistant.dumping import dump, dump_inline, reads_as
from workbench.formats.home_assistant.folder import Folder
from workbench.model.sources import Source


class Excerpts:
    """The source text of the automations in a file.

    Each excerpt is one item of a list at the left margin, so that excerpts joined together are a file.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._ends: dict[YamlDocument, int] = {}

    def source(self, rule: str, item: Mapping, expanded: Any) -> Source:
        document, earliest = item.document, self._ends.get(item.document, 0)
        text, self._ends[document] = _cut(document.text, item.start, item.end, earliest)
        first, last = (
            bisect_left(document.references, offset, key=lambda each: each.start) for offset in (item.start, item.end)
        )
        standalone = ""
        if expanded is not None and (first < last or not text):
            standalone = self._written_out(item, document.references[first:last], earliest)
            standalone = standalone if reads_as(standalone, [expanded]) else dump([expanded])
        return Source(rule, document.path, item.line, text or standalone, standalone)

    def _written_out(self, item: Mapping, references: list[Reference], earliest: int) -> str:
        """An item's text with its comments, without anchors, and with each alias and include written out."""
        stop = line_end(item.document.text, item.end)
        text, tail = item.document.text[:stop].removesuffix("\n") + "\n", item.document.text[stop:]
        for start, end, value, anchor in reversed(references):
            if anchor:
                text = text[:start] + re.sub(rf"&{re.escape(anchor)}( +(?!#))?", "", text[start:], count=1)
            else:
                with contextlib.suppress(Unreadable):
                    text = _replaced(text, start, end, self._folder.expand(value))
        return _cut(text + tail, item.start, len(text) - 1, earliest)[0]


def _replaced(text: str, start: int, end: int, value: Any) -> str:
    line_start, line_stop = text.rfind("\n", 0, start) + 1, text.index("\n", end)
    opening, rest = text[line_start:start], text[end:line_stop]
    is_block = re.fullmatch(r"( *(?:- +)*)([^\[{]+: +)?", opening)
    if not (is_block and isinstance(value, dict | list) and value and re.fullmatch(r"\s*(#.*)?", rest)):
        return text[:start] + dump_inline(value) + text[end:]
    margin = " " * (len(is_block[1]) + 2 * bool(is_block[2]))
    lines = indent(dump(value), margin).removesuffix("\n")
    if is_block[2] or rest.strip():
        return f"{text[:start].rstrip(' ')}{rest}\n{lines}{text[line_stop:]}"
    return text[:start] + lines.lstrip() + text[line_stop:]


def _cut(text: str, first: int, last: int, earliest: int) -> tuple[str, int]:
    """The item between the offsets, and where its comments end. None that is before `earliest` belongs to it."""
    start = text.rfind("\n", 0, first) + 1
    end = line_end(text, last)
    opening = text[start:first]
    if not opening.strip() and (
        dash := re.search(r"^ *-\s*(#.*\s*)*\Z", text[max(0, start - 500) : start], re.MULTILINE)
    ):
        start -= len(dash[0])
        opening = dash[0].partition("\n")[0] + " "
    if (
        not re.fullmatch(r" *(- .*|-)?", opening)
        or "[" in opening.partition("#")[0]
        or not re.fullmatch(r"\s*(#.*\s*)?", text[last:end])
    ):
        return "", earliest  # It shares its lines with others.
    margin = len(opening) - len(opening.lstrip())
    before = _comments_before(text, earliest, start)
    tail = re.compile(rf"(?:\n* {{{margin + 1},}}#.*\n)*(?:(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:#.*)?\Z)?").match(text, end)
    end = tail.end() if tail else end
    lines = text[start:end].removesuffix("\n").split("\n")
    lines = [line[min(margin, len(line) - len(line.lstrip(" "))) :] for line in lines]
    if not opening.strip():  # A file or key with one automation, which becomes an item.
        lines = ["- " + lines[0], *(line and "  " + line for line in lines[1:])]
    return before + "\n".join(lines) + "\n", end


def line_end(text: str, offset: int) -> int:
    """The offset just past the line in which the text up to the given offset ends."""
    return text.find("\n", offset - 1) + 1 or len(text)


def _comments_before(text: str, earliest: int, start: int) -> str:
    kept: list[str] = []
    for line in reversed(text[earliest:start].split("\n")[:-1]):
        if line.strip() and not line.lstrip().startswith(("#", "---")):
            break
        if not line.startswith("---"):
            kept.append(line.strip(" \t") + "\n")
    return "".join(reversed(kept))
