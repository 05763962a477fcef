"""A text field that grows with its text and offers completions."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from math import ceil

from PySide6.QtCore import QEvent, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QAbstractItemView, QCompleter, QSizePolicy, QTextEdit

from workbench.ui import theme

_WORD_BEFORE_CURSOR = re.compile(r'(?:`[^`]*`|[\w.])*(?:`[^`]*|"\w*)?$')
_MOST_COMPLETIONS = 50
_MOST_LINES = 12
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class TextField(QTextEdit):
    """A text field with completions.

    Enter finishes and Shift+Enter starts a line. Tab takes a completion; Enter does only after an arrow key.
    """

    entered = Signal()
    left = Signal()
    escaped = Signal()

    def __init__(self, completions: Callable[[], Iterable[str]] | None = None) -> None:
        super().__init__()
        self.completions = completions
        self.completer: QCompleter | None = None
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(3)
        self.document().documentLayout().documentSizeChanged.connect(self._follow_text)

    @property
    def popup(self) -> QAbstractItemView | None:
        """The list of completions, while it is open."""
        popup = self.completer.popup() if self.completer else None
        return popup if popup and popup.isVisible() else None

    def sizeHint(self) -> QSize:
        line, margins = self.fontMetrics().lineSpacing(), self.contentsMargins()
        height = min(max(ceil(self.document().size().height()), line + 6), line * _MOST_LINES)
        return QSize(120, height + margins.top() + margins.bottom())

    def minimumSizeHint(self) -> QSize:
        return QSize(40, self.sizeHint().height())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            # With no typing of its own to take back, the field leaves these keys to the project.
            undoing = event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo)
            if undoing and not (self.document().isUndoAvailable() or self.document().isRedoAvailable()):
                return False
            if event.key() == Qt.Key.Key_Escape and (self.popup or self.document().isUndoAvailable()):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, popup = event.key(), self.popup
        if popup and (key == Qt.Key.Key_Tab or (key in _ENTER and popup.currentIndex().isValid())):
            self._complete(popup.model().index(max(popup.currentIndex().row(), 0), 0).data())
        elif key == Qt.Key.Key_Escape and popup:
            popup.hide()
        elif key == Qt.Key.Key_Escape:
            event.setAccepted(self.document().isUndoAvailable())  # With nothing to take back, it closes a dialog.
            self.escaped.emit()
            return
        elif key in _ENTER and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        elif key in _ENTER:
            if popup:
                popup.hide()
            self.entered.emit()
        elif key == Qt.Key.Key_Space and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._offer(at_least=0)
        else:
            super().keyPressEvent(event)
            if popup or (event.text() and event.text().isprintable()):
                self._offer(at_least=1)
            return
        event.accept()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return False if self.popup else super().focusNextPrevChild(forward)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason and not self.popup:
            self.left.emit()

    def _follow_text(self) -> None:
        long = self.document().size().height() > self.fontMetrics().lineSpacing() * _MOST_LINES
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(policy.ScrollBarAsNeeded if long else policy.ScrollBarAlwaysOff)
        self.updateGeometry()

    def _typed_word(self) -> str:
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        match = _WORD_BEFORE_CURSOR.search(cursor.selectedText()[-200:])
        return match[0] if match else ""

    def _offer(self, at_least: int) -> None:
        typed = self._typed_word()
        found = self._matches(typed) if len(typed) >= at_least and not typed[:1].isdigit() else []
        if not found or typed in found:
            if self.popup:
                self.popup.hide()
            return
        if self.completer is None:
            self.completer = QCompleter(self)
            self.completer.setWidget(self)
            self.completer.activated.connect(self._complete)
        self.completer.setModel(QStringListModel(found, self.completer))
        popup = self.completer.popup()
        assert popup is not None
        theme.set_role(popup, "popup").setFont(self.font())
        area = self.cursorRect().translated(-self.fontMetrics().horizontalAdvance(typed), theme.GAP)
        area.setWidth(min(popup.sizeHintForColumn(0) + 32, 480))
        self.completer.complete(area)

    def _matches(self, typed: str) -> list[str]:
        start = typed.casefold()
        words = self.completions() if self.completions else ()
        fitting = (
            word
            for word in words
            if (name := word.casefold()).lstrip("`").startswith(start.lstrip("`")) or f".{start}" in name
        )
        return list(islice(fitting, _MOST_COMPLETIONS))

    def _complete(self, word: str) -> None:
        if self.popup:
            self.popup.hide()
        cursor = self.textCursor()
        typed = len(self._typed_word().encode("utf-16-le", "surrogatepass")) // 2
        cursor.setPosition(cursor.position() - typed, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(word)
        self.setTextCursor(cursor)
