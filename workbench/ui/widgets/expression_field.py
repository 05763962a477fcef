"""A field whose text is parsed as it is typed."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QSizePolicy, QTextEdit, QVBoxLayout, QWidget

from workbench.language.tokens import ExpressionError
from workbench.ui import theme
from workbench.ui.widgets.text import PlainLabel
from workbench.ui.widgets.text_field import TextField

_PAUSE_MS = 600


class ExpressionField(QWidget):
    """A text field that parses its text.

    `parse` turns the text into a value or raises ValueError; an ExpressionError is underlined at its place.

    Enter or leaving the field commits text that has changed and parses. Esc brings back the text that was set.
    """

    committed = Signal(object)  # What `parse` gave.
    finished = Signal()  # Enter was pressed on text that parses, changed or not.
    cancelled = Signal()

    def __init__(
        self,
        name: str,
        parse: Callable[[str], Any],
        completions: Callable[[], Iterable[str]] | None = None,
        placeholder: str = "",
        *,
        code: bool = True,
    ) -> None:
        super().__init__()
        self.parse = parse
        self._settled = self._before = ""
        self.editor = TextField(completions)
        self.editor.setAccessibleName(name)
        self.editor.setPlaceholderText(placeholder)
        if code:
            self.editor.setFont(theme.mono_font())
        self.error = PlainLabel(role="error", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.editor)
        layout.addWidget(self.error)
        self.error.hide()
        self.setFocusProxy(self.editor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)
        # Half-typed text is nearly always wrong, so a complaint waits for a pause.
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._read)
        self.editor.textChanged.connect(self._typed)
        self.editor.entered.connect(self._enter)
        self.editor.left.connect(self.commit)
        self.editor.escaped.connect(self._cancel)

    @property
    def edited(self) -> bool:
        return self.text() != self._settled

    def text(self) -> str:
        return self.editor.toPlainText()

    def set_text(self, text: str) -> None:
        if text != self.text():
            self.editor.setPlainText(text)
            self.editor.moveCursor(QTextCursor.MoveOperation.End)
            self.editor.verticalScrollBar().setValue(0)
        self._settle()
        self._pause.stop()
        self.show_error(None)

    def set_draft(self, text: str) -> None:
        """Bring back text that was typed and never committed."""
        self.editor.setPlainText(text)
        self._read()

    def refuse(self, error: ValueError) -> None:
        """Call this from a slot of `committed` to take the commit back."""
        self._settled = self._before
        self.show_error(error)

    def commit(self) -> bool:
        """Applies the typed text, and says whether it was taken."""
        if not self.edited:
            return True
        parsed = self._read()
        if parsed:
            self._before = self._settled
            self._settle()
            self.committed.emit(parsed[0])
        return not self.edited

    def show_error(self, error: ValueError | None) -> None:
        if error is None and self.error.isHidden():
            return
        message = error.message if isinstance(error, ExpressionError) else str(error or "")
        self.error.setText(message[:1].upper() + message[1:])
        self.error.setVisible(error is not None)
        self.editor.setAccessibleDescription(message)
        theme.set_role(self.editor, "invalid" if error else "")
        self.editor.setExtraSelections([self._underline(error.position)] if isinstance(error, ExpressionError) else [])

    def _settle(self) -> None:
        self._settled = self.text()
        self.editor.document().clearUndoRedoStacks()

    def _read(self) -> tuple[Any] | None:
        self._pause.stop()
        try:
            value = self.parse(self.text())
        except ValueError as error:
            self.show_error(error if self.edited else None)
            return None
        self.show_error(None)
        return (value,)

    def _typed(self) -> None:
        if self.error.isHidden():
            self._pause.start()
        else:
            self._read()

    def _enter(self) -> None:
        if self.commit():
            self.finished.emit()

    def _cancel(self) -> None:
        self.set_text(self._settled)
        self.cancelled.emit()

    def _underline(self, position: int) -> QTextEdit.ExtraSelection:
        cursor = QTextCursor(self.editor.document())
        start = max(0, min(position, len(self.text().rstrip()) - 1))
        cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, n=start)
        cursor.movePosition(QTextCursor.MoveOperation.EndOfWord, QTextCursor.MoveMode.KeepAnchor)
        if not cursor.hasSelection():
            cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, QTextCursor.MoveMode.KeepAnchor)
        style = QTextCharFormat()
        style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        style.setUnderlineColor(theme.color("error"))
        selection = QTextEdit.ExtraSelection()
        selection.cursor, selection.format = cursor, style
        return selection
