"""Parses one YAML text as Home Assistant does (YAML 1.1), and keeps the place of every list and mapping."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import yaml
from msgspec import Struct
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from workbench.model.expressions import MAX_DIGITS

MAX_DEPTH = 100
MAX_MERGED_KEYS = 1_000_000

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_ITEM_START = re.compile(r"^-(?=\s)", re.MULTILINE)
_STRAYS = (
    (r"^ *\t", "it is indented with a tab; use spaces"),
    (r"^[ -]*\xa0|:\xa0", "it has a no-break space in this line or the one before; type a plain space"),
    (r"^\s*```", "it still has the ``` of a code block around it; delete those lines"),
)


class Reference(NamedTuple):
    """An alias or include with what it stands for, or an anchor with the node that it starts."""

    start: int
    end: int
    value: Any = None
    anchor: str = ""


class YamlDocument(Struct, frozen=True, eq=False):
    path: str  # Relative to the imported folder.
    text: str
    references: list[Reference] = []  # In order.
    anchors: list[str] = []


class Located:
    document: YamlDocument
    line: int
    column: int
    start: int
    end: int  # Just past its last scalar or bracket, so that comments after it are not part of it.

    @property
    def place(self) -> str:
        return f"{self.document.path}, line {self.line}"


class Mapping(Located, dict[Any, Any]):
    repeated: tuple[str, ...] = ()  # Keys that are given twice. The last one counts.


class Sequence(Located, list[Any]):
    pass


class Tagged(Struct, frozen=True):
    """`!include`, `!secret`, `!input` and the like, not yet followed."""

    tag: str
    argument: str
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.tag} {self.argument}"


class Unreadable(Exception):
    """A part of the configuration that cannot be read. The rest is not affected."""

    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place


class Rejected(Unreadable):
    """Home Assistant itself refuses to load this."""


class Broken(Struct, frozen=True):
    """An item of a list whose syntax is wrong."""

    error: Unreadable
    document: YamlDocument
    line: int
    text: str


def parse(document: YamlDocument) -> Any:
    """Parses a YAML document into plain data.

    Raises Unreadable. In a file that is one list, a wrong item becomes a Broken and the others are read.
    """
    try:
        return _YamlBuilder(document).build(0, len(document.text))
    except Unreadable:
        starts = [match.start() for match in _ITEM_START.finditer(document.text)]
        header = document.text[: starts[0]].splitlines() if starts else ["not a list"]
        if any(line.strip() and not line.lstrip().startswith(("#", "---")) for line in header):
            raise
    document.references.clear()
    builder, items = _YamlBuilder(document), []
    builder.first_line += len(header)
    for start, end in pairwise([*starts, len(document.text)]):
        try:
            items += builder.build(start, end)
        except Unreadable as error:
            items.append(Broken(error, document, builder.first_line, document.text[start:end]))
        builder.first_line += document.text.count("\n", start, end)
    return items


class _YamlBuilder:
    """Builds plain data from the parser's events, because libyaml's own composer crashes on deep nesting."""

    def __init__(self, document: YamlDocument) -> None:
        self._document = document
        self._anchors: dict[str, Any] = {}
        self._merged = 0
        self._offset = self._end = 0
        self.first_line = 1

    def build(self, start: int, end: int) -> Any:
        self._offset = start
        try:
            self._next: Callable[[], Any] = _Parser(self._document.text[start:end]).get_event
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            value = self._node(self._next(), 0)
            self._next()
            if type(event := self._next()) is not yaml.StreamEndEvent:
                raise self._error("a second YAML document starts here, but a file may hold only one", event.start_mark)
        except yaml.MarkedYAMLError as error:
            cause = self._stray_character(error.problem_mark) or " ".join(filter(None, (error.problem, error.context)))
            raise self._error(f"this is not valid YAML: {cause}", error.problem_mark) from None
        except yaml.YAMLError as error:
            raise Unreadable(f"this is not valid YAML: {str(error).splitlines()[0]}", self._document.path) from None
        return value

    def _node(self, event: Any, depth: int) -> Any:
        kind: object = type(event)
        if kind is yaml.ScalarEvent or kind is yaml.AliasEvent:
            self._end = event.end_mark.index
        if kind is not yaml.AliasEvent and event.anchor:
            self._refer(event, None, event.anchor)
        if kind is yaml.ScalarEvent:
            value = self._scalar(event)
            if (event.tag or "").startswith("!include"):
                self._refer(event, value)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(f"the alias *{event.anchor} has no complete anchor before it", event.start_mark)
            self._refer(event, self._anchors[event.anchor])
            return self._anchors[event.anchor]
        elif depth > MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH} levels deep", event.start_mark)
        else:
            children = self._children(event, depth + 1)
            value = Sequence(children) if kind is yaml.SequenceStartEvent else self._mapping(children, event)
            if isinstance(value, Located):
                mark = event.start_mark
                value.document, value.line, value.column = self._document, self.first_line + mark.line, mark.column
                value.start, value.end = self._offset + mark.index, self._offset + self._end
        if event.anchor:
            self._anchors[event.anchor] = value
            self._document.anchors.append(event.anchor)
        return value

    def _refer(self, event: Any, value: Any, anchor: str = "") -> None:
        start, end = (self._offset + mark.index for mark in (event.start_mark, event.end_mark))
        self._document.references.append(Reference(start, end, value, anchor))

    def _children(self, opening: Any, depth: int) -> Iterator[Any]:
        while type(event := self._next()) not in (yaml.SequenceEndEvent, yaml.MappingEndEvent):
            yield self._node(event, depth)
        if opening.flow_style:
            self._end = event.end_mark.index

    def _mapping(self, children: Iterator[Any], opening: Any) -> "Mapping | Unreadable":
        """The mapping. One with a secret key is valid, and fails only whatever needs it."""
        pairs = list(zip(children, children, strict=True))  # The parser must be past the mapping at any return.
        mapping, inherited = Mapping(), []
        for key, value in pairs:
            if isinstance(key, Tagged) and key.tag == "!secret":
                return Unreadable(f"the key {key} is a secret, and is never read", f"{key.path}, line {key.line}")
            if isinstance(key, dict | list | Tagged):
                raise self._error("a key must be plain text; put quotes around a template", opening.start_mark)
            if key == "<<" and all(isinstance(each, dict) for each in listed(value)):
                inherited += listed(value)
                continue
            if key in mapping:
                mapping.repeated += (str(key),)
            mapping[key] = value
        for other in inherited:
            self._merged += len(other)
            if self._merged > MAX_MERGED_KEYS:
                raise self._error(f"aliases merge more than {MAX_MERGED_KEYS:,} keys", opening.start_mark)
            mapping.update({key: value for key, value in other.items() if key not in mapping})
        return mapping

    def _scalar(self, event: Any) -> Any:
        tag = event.tag
        if tag and not tag.startswith(_STANDARD) and tag != "!":
            return Tagged(tag, event.value.strip(), self._document.path, self.first_line + event.start_mark.line)
        return event.value if event.style or tag == _STANDARD + "str" else plain_scalar(event.value)

    def _stray_character(self, mark: Any) -> str:
        """Names what is hard to see at the place of an error. The parser may notice it only a line later."""
        lines = self._document.text[self._offset :].split("\n", mark.line + 1)[: mark.line + 1][-2:] if mark else ()
        found = (cause for line in reversed(lines) for pattern, cause in _STRAYS if re.search(pattern, line))
        return next(found, "")

    def _error(self, message: str, mark: Any) -> Unreadable:
        return Unreadable(message, f"{self._document.path}, line {self.first_line + (mark.line if mark else 0)}")


@lru_cache(maxsize=4096)
def plain_scalar(text: str) -> Any:
    """What YAML 1.1 makes of text without quotes. Dates stay text."""
    tag = Resolver().resolve(yaml.ScalarNode, text, (True, False))
    if tag.removeprefix(_STANDARD) not in ("bool", "int", "float", "null") or len(text) > MAX_DIGITS:
        return text
    try:
        return SafeConstructor.yaml_constructors[tag](SafeConstructor(), yaml.ScalarNode(tag, text))
    except (ValueError, OverflowError):
        return text


def listed(value: Any) -> list[Any]:
    """The value as a list. One item may stand for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def place_of(value: object) -> str:
    return value.place if isinstance(value, Located) else ""
