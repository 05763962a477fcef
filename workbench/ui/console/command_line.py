"""Where commands are typed. It grows with its text, and remembers what was run."""

import contextlib

import msgspec
from PySide6.QtCore import QEvent, QSettings, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from workbench.console import statements
from workbench.ui import theme
from workbench.ui.console.highlighting import Highlighter

_HISTORY = "console/history"
_REMEMBERED = 200
_MOST_LINES = 5
_HINT = "A Maude command, or help"


class CommandLine(QPlainTextEdit):
    entered = Signal()
    escaped = Signal()

    def __init__(self, store: QSettings) -> None:
        super().__init__(placeholderText=_HINT, tabChangesFocus=True)
        self.setAccessibleName("Maude command")
        self.setFont(theme.mono_font())
        self._highlighter = Highlighter(self.document())
        self._store = store
        self._history: list[str] = []
        with contextlib.suppress(msgspec.DecodeError):
            self._history = msgspec.json.decode(str(store.value(_HISTORY, "[]")), type=list[str])
        self._place, self._draft = len(self._history), ""
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def take(self) -> str:
        """Gives the text, and moves it into the history."""
        text = self.toPlainText().strip()
        self._history = [*(each for each in self._history if each != text), text][-_REMEMBERED:]
        self._store.setValue(_HISTORY, msgspec.json.encode(self._history).decode())
        self._place = len(self._history)
        self.clear()
        return text

    def show_running(self, text: str) -> None:
        """Shows the command that is running, which reaches the output only with its answer."""
        self.setPlaceholderText(" ".join(text.split())[:70] or _HINT)
        self.viewport().update()  # Qt repaints only when a placeholder comes or goes.

    def event(self, event: QEvent) -> bool:
        escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if escape and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, shifted = event.key(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            found = statements.split(self.toPlainText())
            if shifted or (found and found[-1].kind == "module" and not found[-1].complete):
                self.insertPlainText("\n")
            elif found:
                self.entered.emit()
        elif key == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif key == Qt.Key.Key_Up and not shifted and self._recalls(QTextCursor.MoveOperation.Up):
            self._recall(self._place - 1)
        elif key == Qt.Key.Key_Down and not shifted and self._recalls(QTextCursor.MoveOperation.Down):
            self._recall(self._place + 1)
        else:
            super().keyPressEvent(event)

    def _recalls(self, direction: QTextCursor.MoveOperation) -> bool:
        """Whether an arrow key recalls: at the edge of the text, or in a recalled command that is untouched."""
        untouched = self._history[self._place : self._place + 1] == [self.toPlainText()] and self.textCursor().atEnd()
        return untouched or not self.textCursor().movePosition(direction)

    def _recall(self, place: int) -> None:
        if self._place == len(self._history):
            self._draft = self.toPlainText()
        if 0 <= place <= len(self._history):
            self._place = place
            self.setPlainText((*self._history, self._draft)[place])
            self.moveCursor(QTextCursor.MoveOperation.End)

    def _fit(self) -> None:
        lines = min(_MOST_LINES, max(1, int(self.document().size().height())))
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 14)
