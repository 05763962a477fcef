"""Colours for Maude text."""

import re

from PySide6.QtGui import QFont, QSyntaxHighlighter, QTextCharFormat, QTextDocument

from workbench.console.statements import COMMANDS, MODULE_ENDS, MODULE_STARTS, comment_spans
from workbench.ui import theme

_STATEMENTS = "sort sorts subsort subsorts op ops var vars eq ceq mb cmb rl crl class subclass msg msgs strat sd csd"
_CLAUSES = "is if then else fi protecting pr extending ex including inc load sload such that using in"
_ATTRIBUTES = "assoc comm id: idem iter ctor memo frozen owise nonexec prec gather format metadata variant narrowing"
_ARROWS = "=> =>1 =>+ =>* =>! -> ~> = := /\\"
_TINTS = dict.fromkeys((*_STATEMENTS.split(), *_CLAUSES.split(), *COMMANDS), "accent")
_TINTS |= dict.fromkeys(_ATTRIBUTES.split(), "env") | dict.fromkeys(_ARROWS.split(), "machine")
_TINTS |= dict.fromkeys(MODULE_STARTS | MODULE_ENDS, "agent")
_WORD = re.compile(r'(?P<text>"(?:[^"\\]|\\.)*")|[^\s()\[\]{},]+')
_NUMBER = re.compile(r"-?\d+(?:[./]\d+)?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_LONGEST_LINE = 5000


def tinted(tint: str, bold: bool = False) -> QTextCharFormat:
    look = QTextCharFormat()
    look.setForeground(theme.color(tint))
    look.setFontWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
    return look


class Highlighter(QSyntaxHighlighter):
    """Colours Maude text. A block's state is the number of parentheses that a comment has left open."""

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._looks: dict[str, QTextCharFormat] = {}
        theme.changes.changed.connect(self._retint)

    def highlightBlock(self, text: str) -> None:
        text = _ASTRAL.sub("__", text[:_LONGEST_LINE])  # Qt counts such a character twice.
        for word in _WORD.finditer(text):
            if tint := "thing" if word["text"] or _NUMBER.fullmatch(word[0]) else _TINTS.get(word[0]):
                self._paint(word.start(), word.end(), tint)
        opening = "***" + "(" * open_before if (open_before := self.previousBlockState()) > 0 else ""
        whole, still_open = opening + text, 0
        if "***" in whole or "---" in whole:
            for start, end, closed in comment_spans(whole):
                self._paint(max(0, start - len(opening)), end - len(opening), "muted")
                still_open = 0 if closed else whole.count("(", start) - whole.count(")", start)
        self.setCurrentBlockState(still_open)

    def _paint(self, start: int, end: int, tint: str) -> None:
        if tint not in self._looks:
            self._looks[tint] = tinted(tint, bold=tint == "agent")
        self.setFormat(start, end - start, self._looks[tint])

    def _retint(self) -> None:
        self._looks.clear()
        self.rehighlight()
