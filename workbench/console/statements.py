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
COMMANDS |= {"search", "smt-search", "check", "set"}

_LINE_COMMANDS = LOADS | QUITS | SHELL_COMMANDS | {"help"}
_OPENERS = COMMANDS | MODULE_STARTS | {"load", "sload", "quit"}
_TOKEN = re.compile(r'[()\[\]{},]|(?:"(?:[^"\\\n]|\\.)*"|`[()\[\]{},]|[^\s()\[\]{},])+', re.DOTALL)
# Text copied from a web page has no-break spaces, which Maude would take for letters.
_ODD_SPACE = re.compile(r'("(?:[^"\\\n]|\\.)*")|[^\S\x00-\x7f]')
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
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token[0].startswith(("***", "---")):
            end = _comment_end(text, token.start())
            position = len(text) if end is None else end
            yield token.start(), position, end is not None


def tokens_of(text: str) -> list[Token]:
    """The tokens of a text that has no comments."""
    tokens, depth = [], 0
    for found in _TOKEN.finditer(text):
        change = _NESTING.get(found[0], 0)
        tokens.append(Token(found[0], found.start(), found.end(), max(0, min(depth, depth + change))))
        depth = max(0, depth + change)
    return tokens


def split(text: str) -> list[Statement]:
    """Only the last statement can be incomplete."""
    text, open_comment = _without_comments(text)
    text = _ODD_SPACE.sub(lambda found: found[1] or " ", text)
    tokens = tokens_of(text)
    statements: list[Statement] = []
    index, line, counted = 0, 1, 0
    while index < len(tokens):
        first = tokens[index]
        line += text.count("\n", counted, first.start)
        counted = first.start
        is_module = first.text in MODULE_STARTS
        last = _module_end(tokens, index) if is_module else _command_end(text, tokens, index)
        body = text[first.start : tokens[-1 if last is None else last].end]
        if is_module:
            statements.append(Statement("module", body, line, last is not None))
        elif body := body.removesuffix(".").rstrip():
            statements.append(Statement("command", body, line, last is not None))
        index = len(tokens) if last is None else last + 1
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


def _module_end(tokens: list[Token], index: int) -> int | None:
    return next((at for at in range(index, len(tokens)) if tokens[at].text in MODULE_ENDS), None)


def _command_end(text: str, tokens: list[Token], index: int) -> int | None:
    """A period is also an operator, so it ends a command only at the end of a line or before another command."""
    takes_line = tokens[index].text.removesuffix(".") in _LINE_COMMANDS
    for at in range(index, len(tokens)):
        token = tokens[at]
        if at + 1 == len(tokens):
            return at if takes_line or token.text.endswith(".") else None
        following = tokens[at + 1]
        ends_line = "\n" in text[token.end : following.start]
        if takes_line and ends_line:
            return at
        if token.text.endswith(".") and token.text != "s.t.":
            nested, before_command = token.depth > tokens[index].depth, following.text in _OPENERS
            if (ends_line and before_command) or (not nested and (ends_line or (before_command and token.text == "."))):
                return at
    return None
