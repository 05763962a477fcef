"""What the XML and the text form of a model have in common."""

import re
from typing import NamedTuple

from msgspec import Struct

from workbench.language.templates.labels import COMMENT
from workbench.model.layout import Point


class Excerpt(NamedTuple):
    text: str = ""
    line: int = 0  # Of its first character, in the file.


class UppaalLocation(Struct):
    key: str  # What edges call it.
    name: str
    line: int
    invariant: Excerpt = Excerpt()
    urgent: bool = False
    committed: bool = False
    is_branch_point: bool = False
    at: Point | None = None
    comment: str = ""


class UppaalEdge(Struct):
    source: str
    target: str
    line: int
    labels: dict[str, Excerpt]  # By the names that errors give them: select, guard, channel and updates.
    nails: tuple[Point, ...] = ()
    comment: str = ""


class UppaalAutomaton(Struct):
    name: str
    line: int
    parameters: Excerpt
    declarations: Excerpt
    locations: list[UppaalLocation]
    initial: str
    edges: list[UppaalEdge]


class ModelFile(Struct):
    declarations: Excerpt
    automata: list[UppaalAutomaton]
    system: Excerpt
    queries: list[Excerpt] = []
    left_out: list[Excerpt] = []  # What has no part in a classical check, in words.


def trimmed(text: str, line: int) -> Excerpt:
    return Excerpt(text.strip(), line + text[: len(text) - len(text.lstrip())].count("\n"))


def without_comments(text: str) -> str:
    """Blanks the comments. Every other character keeps its place."""
    return COMMENT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def split_at(code: str, separators: str) -> list[str]:
    """The parts between the separators that are in no bracket and no comment. A blank part joins the one before."""
    plain, parts, depth, start = without_comments(code), list[str](), 0, 0
    for position, character in enumerate(f"{plain},"):
        depth += (character in "([{") - (character in ")]}")
        if (character in separators and not depth) or position == len(plain):
            if plain[start:position].strip() or not parts:
                parts.append(code[start:position])
            else:
                parts[-1] += code[start:position]
            start = position + 1
    return [f"{each}\n" if "//" in each.rpartition("\n")[2] else each for each in parts]
