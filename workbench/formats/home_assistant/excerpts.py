"""Cuts the text of each automation out of its file, with the comments that belong to it."""

import re
from bisect import bisect_left, bisect_right
from typing import Any

from workbench.formats.home_assistant.documents import Document, Mapping
from workbench.formats.home_assistant.dumping import dump
from workbench.model.sources import Source


class Excerpts:
    """Each excerpt is one item of a list at the left margin, so that excerpts joined together are a file."""

    def __init__(self) -> None:
        self._ends: dict[Document, int] = {}

    def source(self, rule: str, item: Mapping, expanded: Any, meanings: list[tuple[str, str]]) -> Source:
        text = self._cut(item)
        references = item.document.references
        refers = bisect_left(references, item.start) < bisect_right(references, item.end)
        standalone = dump([expanded]) if expanded is not None and (refers or not text) else ""
        return Source(rule, item.document.path, item.line, text or standalone, standalone, tuple(meanings))

    def _cut(self, item: Mapping) -> str:
        text = item.document.text
        start = text.rfind("\n", 0, item.start) + 1
        end = line_end(text, item.end)
        opening = text[start : item.start]
        if not opening.strip() and (
            dash := re.search(r"^ *-\s*(#.*\s*)*\Z", text[max(0, start - 500) : start], re.MULTILINE)
        ):
            start -= len(dash[0])
            opening = dash[0].partition("\n")[0] + " "
        if (
            not re.fullmatch(r" *(- .*|-)?", opening)
            or "[" in opening.partition("#")[0]
            or not re.fullmatch(r"\s*(#.*\s*)?", text[item.end : end])
        ):
            return ""  # It shares its lines with others.
        margin = len(opening) - len(opening.lstrip())
        before = _comments_before(text, self._ends.get(item.document, 0), start)
        tail = re.compile(rf"(?:\n* {{{margin + 1},}}#.*\n)*(?:(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:#.*)?\Z)?").match(
            text, end
        )
        self._ends[item.document] = end = tail.end() if tail else end
        lines = text[start:end].removesuffix("\n").split("\n")
        lines = [line[min(margin, len(line) - len(line.lstrip(" "))) :] for line in lines]
        if not opening.strip():  # A file or key with one automation, which becomes an item.
            lines = ["- " + lines[0], *(line and "  " + line for line in lines[1:])]
        return before + "\n".join(lines) + "\n"


def line_end(text: str, offset: int) -> int:
    """Just past the line in which the text up to the offset ends."""
    return text.find("\n", offset - 1) + 1 or len(text)


def _comments_before(text: str, earliest: int, start: int) -> str:
    kept: list[str] = []
    for line in reversed(text[earliest:start].split("\n")[:-1]):
        if line.strip() and not line.lstrip().startswith(("#", "---")):
            break
        if not line.startswith("---"):
            kept.append(line.strip(" \t") + "\n")
    return "".join(reversed(kept))
