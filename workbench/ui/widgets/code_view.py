"""Read-only YAML and diffs, with white space shown where it may be all that differs."""

import re
from collections.abc import Iterable, Sequence

from PySide6.QtGui import QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from workbench.ui import theme

_MOST_LINES = 5000
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_TINTS = {"+": ("text", "success_soft"), "-": ("text", "error_soft"), " ": ("muted", "")}

_Line = tuple[str, str, str]  # Its text, its colour and its background.


class CodeView(QPlainTextEdit):
    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setFont(theme.mono_font())
        self._lines: list[_Line] = []
        theme.changes.changed.connect(self._render)

    def show_prose(self, text: str) -> None:
        self._set([(line, "text", "") for line in text.split("\n")], wrap=True)

    def show_excerpts(self, excerpts: Iterable[tuple[str, int, Sequence[str]]]) -> None:
        """Shows excerpts. Each has a heading, the number of its first line or else 0, and its lines."""
        lines: list[_Line] = []
        for heading, first, texts in excerpts:
            lines.append((heading, "text", "hover"))
            for number, text in enumerate(texts, first):
                tint = "muted" if text.lstrip().startswith("#") else "text"
                lines.append((f"{number if first else '':>4}  {_marked(text)}", tint, ""))
        self._set(lines)

    def show_diffs(self, diffs: Iterable[tuple[str, Sequence[str]]]) -> None:
        """Shows diffs.

        Each has a heading, and the hunks of a unified diff. Lines get the numbers that they will have.
        """
        lines: list[_Line] = []
        for heading, hunks in diffs:
            lines += [("", "text", "")] * bool(lines) + [(heading, "text", "hover")]
            number = 0
            for line in hunks:
                if start := _HUNK.match(line):
                    lines += [("   ⋮", "muted", "")] * bool(number)
                    number = max(int(start[1]), 1)
                    continue
                sign = line[:1] or " "
                lines.append((f"{'' if sign == '-' else number:>4} {sign} {_marked(line[1:])}", *_TINTS[sign]))
                number += sign != "-"
        self._set(lines)

    def _set(self, lines: list[_Line], wrap: bool = False) -> None:
        more = len(lines) - _MOST_LINES
        lines = lines if more <= 0 else [*lines[:_MOST_LINES], (f"and {more:,} more lines", "muted", "")]
        self.setLineWrapMode(self.LineWrapMode.WidgetWidth if wrap else self.LineWrapMode.NoWrap)
        if lines != self._lines:
            self._lines = lines
            self._render()

    def _render(self) -> None:
        self.clear()
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for index, (text, tint, background) in enumerate(self._lines):
            block, letters = QTextBlockFormat(), QTextCharFormat()
            letters.setForeground(theme.color(tint))
            letters.setFontWeight(QFont.Weight.Bold if background == "hover" else QFont.Weight.Normal)
            if background:
                block.setBackground(theme.color(background))
            if index:
                cursor.insertBlock(block)
            cursor.setBlockFormat(block)
            cursor.insertText(text, letters)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)


def _marked(line: str) -> str:
    content = line.rstrip(" ") or line
    return (content + "·" * (len(line) - len(content))).replace("\t", "→").replace("\xa0", "⍽")
