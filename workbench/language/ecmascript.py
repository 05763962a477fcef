"""Parses the expressions and simple statements of ECMAScript that SCXML documents mostly use. Nothing is run."""

import json
import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal, TypeAlias

from msgspec import Struct

IDENTIFIER = re.compile(r"(?:[^\W\d]|\$)[\w$]*")
_KEYWORDS = """break case catch class const continue debugger default delete do else enum export extends finally for
function if import in instanceof let new return super switch this throw try typeof var void while with"""
KEYWORDS = frozenset(_KEYWORDS.split())
# With one of these, code can reach a variable without naming it.
REACHES_ANY_NAME = frozenset({"eval", "Function", "globalThis", "window", "self", "this"})

_TOKEN = re.compile(
    rf"""{IDENTIFIER.pattern}|\.?[0-9][\w.]*|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/"""
    r"|[=!]==?|[-+*/%<>]=|&&|\|\||\+\+|--|\*\*|<<|>>|=>|\n|\S"
)
_NUMBER = re.compile(r"(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{0,15})?|\.[0-9]{1,15}")
_LEVELS = ("||", "&&", "== != === !==", "< <= > >= in", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_STATEMENT_OPENERS = ("var", "let", "const")
_MAX_TOKENS = 2000
_MAX_DEPTH = 32

SyntaxKind: TypeAlias = Literal[
    "name", "number", "string", "array", "object", "member", "call", "unary", "binary", "choice", "assign", "declare"
]


class Syntax(Struct, frozen=True):
    """A node of the tree. `text` is its name, value or operator; an object's parts are keys and values in turn."""

    kind: SyntaxKind
    text: str = ""
    parts: tuple["Syntax", ...] = ()


class ForeignError(Exception):
    """The text is outside the part of ECMAScript that is read, or an expression has no counterpart in it."""


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Syntax:
    parser = _Parser(text)
    tree = parser.expression()
    parser.accept(";")
    parser.expect("")
    return tree


def parse_statements(text: str) -> list[Syntax]:
    """Parses declarations, assignments and expressions."""
    parser, statements = _Parser(text), []
    while parser.current:
        if not parser.accept(";"):
            statements.append(parser.statement())
    return statements


def is_malformed(text: str) -> bool:
    """Whether it is certain that no version of ECMAScript would take the text for an expression."""
    words = text.split()
    if not words or not all(map(IDENTIFIER.fullmatch, words)):
        return False
    if len(words) == 1:
        return words[0] in KEYWORDS - {"this", "let"}
    operators = KEYWORDS | {"async", "await", "yield", "of"}
    return "\n" not in text.strip() and any(operators.isdisjoint(pair) for pair in pairwise(words))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = []
        self._line_starts: set[int] = set()
        for match in _TOKEN.finditer(text):
            if match[0] == "\n":
                self._line_starts.add(len(self._tokens))
            elif not match[0].startswith(("//", "/*")):
                self._tokens.append(match[0])
            if len(self._tokens) > _MAX_TOKENS:
                raise ForeignError
        self._position = self._depth = 0

    @property
    def current(self) -> str:
        return self._tokens[self._position] if self._position < len(self._tokens) else ""

    def accept(self, *wanted: str) -> str:
        return self._take() if self.current in wanted else ""

    def expect(self, wanted: str) -> None:
        if self._take() != wanted:
            raise ForeignError

    def statement(self) -> Syntax:
        declares = self.accept(*_STATEMENT_OPENERS)
        tree = target = self.expression()
        if self.accept("="):
            tree = Syntax("declare" if declares else "assign", "", (target, self.expression()))
        elif declares:
            raise ForeignError
        elif sign := self.accept("+=", "-=", "*=", "/=", "%="):
            tree = Syntax("assign", "", (target, Syntax("binary", sign[0], (target, self.expression()))))
        elif self._position not in self._line_starts and (sign := self.accept("++", "--")):
            as_number = Syntax("unary", "+", (target,))
            tree = Syntax("assign", "", (target, Syntax("binary", sign[0], (as_number, Syntax("number", "1")))))
        if self.current not in ("", ";") and self._position not in self._line_starts:
            raise ForeignError
        return tree

    def expression(self) -> Syntax:
        depth = self._depth
        self._descend()
        tree = self._binary(1)
        if self.accept("?"):
            then = self.expression()
            self.expect(":")
            tree = Syntax("choice", "", (tree, then, self.expression()))
        self._depth = depth
        return tree

    def _take(self) -> str:
        token = self.current
        self._position += 1
        return token

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ForeignError

    def _binary(self, lowest: int) -> Syntax:
        depth, tree = self._depth, self._unary()
        while _PRECEDENCE.get(self.current, 0) >= lowest:
            self._descend()
            sign = self._take()
            tree = Syntax("binary", sign, (tree, self._binary(_PRECEDENCE[sign] + 1)))
        self._depth = depth
        return tree

    def _unary(self) -> Syntax:
        depth = self._depth
        if sign := self.accept("!", "-", "+", "typeof"):
            self._descend()
            tree = Syntax("unary", sign, (self._unary(),))
        else:
            tree = self._primary()
        while opener := self.accept(".", "[", "("):
            self._descend()
            if opener == "(":
                tree = Syntax("call", "", (tree, *self._listed(")")))
            elif opener == "[":
                tree = Syntax("member", "", (tree, self.expression()))
                self.expect("]")
            elif IDENTIFIER.fullmatch(self.current):
                tree = Syntax("member", "", (tree, Syntax("string", self._take())))
            else:
                raise ForeignError
        self._depth = depth
        return tree

    def _primary(self) -> Syntax:
        token = self._take()
        if token == "(":
            tree = self.expression()
            self.expect(")")
            return tree
        if token == "[":
            return Syntax("array", "", self._listed("]"))
        if token == "{":
            return self._object()
        if IDENTIFIER.fullmatch(token) and token not in KEYWORDS:
            return Syntax("name", token)
        return Syntax("number", token) if _NUMBER.fullmatch(token) else Syntax("string", _unquoted(token))

    def _listed(self, closer: str) -> tuple[Syntax, ...]:
        items = []
        while not self.accept(closer):
            items.append(self.expression())
            if self.current != closer:
                self.expect(",")
        return tuple(items)

    def _object(self) -> Syntax:
        parts: list[Syntax] = []
        while not self.accept("}"):
            key = self._take()
            self.expect(":")
            parts += (Syntax("string", key if IDENTIFIER.fullmatch(key) else _unquoted(key)), self.expression())
            if self.current != "}":
                self.expect(",")
        return Syntax("object", "", tuple(parts))


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"":
        raise ForeignError
    if "\\" not in token:
        return token[1:-1]
    as_json = re.sub(r"""\\.|\"""", lambda match: {"\\'": "'", '"': '\\"'}.get(match[0], match[0]), token[1:-1])
    try:
        text: str = json.loads(f'"{as_json}"')
    except ValueError:
        raise ForeignError from None
    return text
