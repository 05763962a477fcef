"""Splits text into the tokens of the language."""

import re

MAX_LENGTH = 1_000_000
END = ""
KEYWORDS = frozenset({"and", "or", "not", "is", "true", "false", "null", "unset", "env", "leads", "within"})

_QUOTED = re.compile(r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' | `(?:[^`\\\n]|\\.)*+`""", re.VERBOSE)
_TOKEN = re.compile(
    rf"""[^\W\d]\w*
    | [0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?(?:[^\W\d]\w*)?
    | {_QUOTED.pattern}
    | ["'`].*  # Not closed. It takes its line, or every later quote would scan that again.
    | := | [=!<>]= | && | // | \|\| | \n | \S""",
    re.VERBOSE,
)
_WORD = re.compile(r"[^\W\d]\w*")


class ExpressionError(ValueError):
    """Text that is not in the language. `position` counts characters from 0."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message, position)
        self.message = message
        self.position = position

    def __str__(self) -> str:
        return f"{self.message} (column {self.position + 1})"


def is_word(text: str) -> bool:
    """Whether a name can be written without backticks."""
    return _WORD.fullmatch(text) is not None and text.lower() not in KEYWORDS


class Tokens:
    """A cursor over the tokens. Keywords are read in any letter case, and line breaks are skipped but remembered."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ExpressionError(f"an expression may have at most {MAX_LENGTH:,} characters", MAX_LENGTH)
        self._text = text
        self._tokens: list[str] = []
        self._line_starts: set[int] = set()
        for token in _TOKEN.findall(text):
            if token == "\n":
                self._line_starts.add(len(self._tokens))
            elif token[0] in "\"'`" and not _QUOTED.fullmatch(token):
                self._tokens.append(token[0])
            else:
                self._tokens.append(token)
        self._tokens += (END, END)
        self.index = 0
        self.current = self._tokens[0]

    @property
    def following(self) -> str:
        return self._tokens[self.index + 1]

    @property
    def starts_line(self) -> bool:
        return self.index in self._line_starts

    def take(self) -> str:
        token = self.current
        if token != END:
            self.index += 1
            self.current = self._tokens[self.index]
        return token

    def accept(self, *spellings: str) -> bool:
        if self.current.lower() in spellings:
            self.take()
            return True
        return False

    def expect(self, spelling: str) -> None:
        if not self.accept(spelling):
            raise self.expected(f"'{spelling}'" if spelling else "the end")

    def expected(self, what: str) -> ExpressionError:
        if self.current in ('"', "'", "`"):
            return self.error(f"the quote {self.current} is not closed")
        return self.error(f"expected {what}, found {repr(self.current) if self.current else 'the end'}")

    def error(self, message: str, index: int | None = None) -> ExpressionError:
        return ExpressionError(message, self.position(self.index if index is None else index))

    def position(self, index: int) -> int:
        # Only errors need positions, so they are not recorded on the way.
        starts = [match.start() for match in _TOKEN.finditer(self._text) if match[0] != "\n"]
        return starts[index] if index < len(starts) else len(self._text)
