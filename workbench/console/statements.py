"""Cuts Maude text into modules and commands."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

MODULE_STARTS = frozenset({"fmod", "mod", "fth", "th", "smod", "sth", "omod", "oth", "view"})
MODULE_ENDS = frozenset({"endfm", "endm", "endfth", "endth", "endsm", "endsth", "endom", "endoth", "endv"})
LOADS = frozenset({"load", "sload", "in"})
QUITS = frozenset({"quit", "q", "exit", "eof"})
SHELL_COMMANDS = frozenset({"ls", "ll", "cd", "pwd", "pushd", "popd"})
VERBATIM = frozenset(
    {"parse", "match", "xmatch", "unify", "irredundant", "variant", "filtered", "get", "show"}
    | {"srewrite", "srew", "dsrewrite", "dsrew", "vu-narrow", "fvu-narrow"}
)
COMMANDS = VERBATIM | {"select", "reduce", "red", "rewrite", "rew", "frewrite", "frew"}
COMMANDS |= {"search", "smt-search", "check", "set", "continue", "cont"}
FOLD = re.compile(r"\{\s*fold\s*\}\s*(?=smt-search)")

_LINE_COMMANDS = LOADS | QUITS | SHELL_COMMANDS | {"help"}
_OPENERS = COMMANDS | MODULE_STARTS | {"load", "sload", "quit"}
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_IN_WORD = r"[^\s()\[\]{},]"
_TOKEN = re.compile(rf"[()\[\]{{}},]|(?:{_STRING}|`[()\[\]{{}},]|{_IN_WORD})+")
# These skip strings and stop only at what they look for: a project's module has millions of tokens.
_COMMENT_START = re.compile(rf"{_STRING}|\*\*\*|---")
_MODULE_EDGE = re.compile(rf"{_STRING}|(?:end\w+|(?:[fs]?(?:mod|th)\s+\S+\s+is|view\s+\S+\s+from))(?!{_IN_WORD})")
_WORD_START = re.compile(rf"(?<!{_IN_WORD})")
# Text copied from a web page has no-break spaces, which Maude would take for letters.
_ODD_SPACE = re.compile(rf"({_STRING})|[^\S\x00-\x7f]")
_PARENTHESES = re.compile(r"(?<!`)[()]")
_BLOCK_COMMENT = re.compile(r"(?:\*\*\*|---)[ \t]*\(")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(Struct, frozen=True, gc=False):
    text: str
    start: int
    end: int
    depth: int  # How many brackets are open around it.


class Statement(Struct, frozen=True):
    kind: Literal["module", "command"]
    text: str  # Without comments and, for a command, without the closing period.
    line: int
    complete: bool = True


def comment_spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each comment, and whether it is closed."""
    position = 0
    while token := _COMMENT_START.search(text, position):
        position = token.end()
        if token[0][0] != '"' and _WORD_START.match(text, token.start()):
            end = _comment_end(text, token.start())
            position = len(text) if end is None else end
            yield token.start(), position, end is not None


def tokens_of(text: str, start: int = 0) -> Iterator[Token]:
    """The tokens of a text that has no comments."""
    depth = 0
    for found in _TOKEN.finditer(text, start):
        change = _NESTING.get(found[0], 0)
        yield Token(found[0], found.start(), found.end(), max(0, min(depth, depth + change)))
        depth = max(0, depth + change)


def split(text: str) -> list[Statement]:
    """Cuts the text into statements. Only the last statement can be incomplete."""
    text, open_comment = _without_comments(text)
    if not text.isascii():
        text = _ODD_SPACE.sub(lambda found: found[1] or " ", text)
    statements: list[Statement] = []
    position, line, counted = 0, 1, 0
    while first := _TOKEN.search(text, position):
        line += text.count("\n", counted, first.start())
        counted = first.start()
        is_module = first[0] in MODULE_STARTS
        end = _module_end(text, counted) if is_module else _command_end(text, counted)
        position = len(text) if end is None else end
        body = text[counted:position].rstrip()
        if is_module:
            statements.append(Statement("module", body, line, end is not None))
        elif body := body.removesuffix(".").rstrip():
            statements.append(Statement("command", body, line, end is not None))
    if open_comment is not None and (not statements or statements[-1].complete):
        statements.append(Statement("module", "", text.count("\n", 0, open_comment) + 1, complete=False))
    return statements


def _comment_end(text: str, start: int) -> int | None:
    if not _BLOCK_COMMENT.match(text, start):
        return _line_end(text, start)
    depth = 0
    for bracket in _PARENTHESES.finditer(text, start):
        depth += _NESTING[bracket[0]]
        if depth == 0:
            return bracket.end()
    return None


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _without_comments(text: str) -> tuple[str, int | None]:
    """The text with its comments blanked, and where a comment starts that never ends."""
    pieces: list[str] = []
    position, unclosed = 0, None
    for start, end, closed in comment_spans(text):
        pieces += text[position:start], re.sub(r"[^\n]", " ", text[start:end])
        position, unclosed = end, None if closed else start
    return "".join(pieces) + text[position:], unclosed


def _module_end(text: str, start: int) -> int | None:
    """Where the module that begins at `start` ends, if it does.

    A meta-level module is a term, so unlike the next module after a missing end it does not follow a period.
    """
    depth = 1
    for edge in _MODULE_EDGE.finditer(text, start + 1):
        if edge[0][0] == '"' or not _WORD_START.match(text, edge.start()):
            continue
        if edge[0] in MODULE_ENDS:
            depth -= 1
        elif not edge[0].startswith("end") and not text[
            max(start, edge.start() - 200) : edge.start()
        ].rstrip().endswith("."):
            depth += 1
        if not depth:
            return edge.end()
    return None


def _command_end(text: str, start: int) -> int | None:
    """Where the command that begins at `start` ends, if it does.

    A period is also an operator, so it ends a command only at the end of a line or before another command.
    """
    tokens = tokens_of(text, start)
    token = next(tokens)
    takes_line = token.text.removesuffix(".") in _LINE_COMMANDS
    for following in tokens:
        ends_line = "\n" in text[token.end : following.start]
        if takes_line and ends_line:
            return token.end
        if token.text.endswith(".") and token.text != "s.t.":
            before_command = following.text in _OPENERS or FOLD.match(text, following.start)
            if (ends_line and (before_command or not token.depth)) or (
                before_command and token.text == "." and not token.depth
            ):
                return token.end
        token = following
    return token.end if takes_line or token.text.endswith(".") else None
