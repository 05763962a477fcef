"""Finds where a value stands in a JSON text. The decoders keep no positions, and only messages need them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from workbench.formats.files import Lines
from workbench.model.problems import Problem
from workbench.model.refs import Ref, RefKind

JsonPath: TypeAlias = Sequence[str | int]

_BETWEEN = re.compile(r"[\s,:]*")
_SKIP = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
_NOT_JSON: dict[str | tuple[str, ...], str] = {
    "```": "remove the Markdown fence around it",
    ("//", "/*", "#"): "it cannot have comments",
    ("'", "“"): "text needs straight double quotes",
    ("<<<<<<<", "=======", ">>>>>>>"): "a merge conflict is not resolved here",
}
_LISTS: dict[str, RefKind] = {
    "rules": "rule",
    "properties": "property",
    "machines": "machine",
    "states": "state",
    "transitions": "transition",
}


class JsonPlaces:
    """Finds the place of a value in a text that is valid JSON."""

    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self._text = text
        self._members: dict[int, dict[str | int, int]] = {}

    def offset(self, path: JsonPath) -> int:
        """Where the value starts or, if there is none, the nearest value around it."""
        offset = self._next(0)
        for key in path:
            if offset not in self._members:
                self._members[offset] = self._scan(offset)
            if key not in self._members[offset]:
                break
            offset = self._members[offset][key]
        return offset

    def _scan(self, start: int) -> dict[str | int, int]:
        members: dict[str | int, int] = {}
        offset = self._next(start + 1)
        while self._text[start] in "[{" and self._text[offset] not in "]}":
            key: str | int = len(members)
            if self._text[start] == "{":
                key, end = _SKIP(self._text, offset)
                offset = self._next(end)
            members[key] = offset
            offset = self._next(_SKIP(self._text, offset)[1])
        return members

    def _next(self, offset: int) -> int:
        gap = _BETWEEN.match(self._text, offset)
        assert gap is not None
        return gap.end()


def syntax_problem(error: json.JSONDecodeError) -> Problem:
    """Rewords a syntax error. The decoder says what it expected, and people need to hear what it found."""
    found, before = error.doc[error.pos :].lstrip(), error.doc[: error.pos].rstrip()
    cause = next((cause for start, cause in _NOT_JSON.items() if found.startswith(start)), error.msg)
    if before.endswith(",") and found.startswith(("]", "}")):
        cause = "the last entry has a comma after it"
    message = f"this is not valid JSON: {cause}" if found or before else "the file is empty"
    return Problem(f"line {error.lineno}, column {error.colno}", message)


def element_lines(text: str) -> dict[Ref, int]:
    """The line of everything that has an id, in a project file or in rule JSON."""
    document, places = json.loads(text), JsonPlaces(text)
    top = _elements(document, (), "") if isinstance(document, dict) else _listed(document, (), "rule", "")
    return {ref: places.lines.line(places.offset(path)) for ref, path in top}


def _elements(holder: dict[str, Any], path: JsonPath, owner: str) -> Iterator[tuple[Ref, JsonPath]]:
    for key, kind in _LISTS.items():
        yield from _listed(holder.get(key), (*path, key), kind, owner)


def _listed(entries: object, path: JsonPath, kind: RefKind, owner: str) -> Iterator[tuple[Ref, JsonPath]]:
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        if isinstance(entry, dict) and isinstance(entry.get("id"), str):
            yield Ref(kind, entry["id"], owner), (*path, index, "id")
            if kind == "machine":
                yield from _elements(entry, (*path, index), entry["id"])
