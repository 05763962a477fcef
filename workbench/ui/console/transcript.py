"""The commands that were run and their answers, with links to paths and to lines."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QUrl
from PySide6.QtGui import QShowEvent, QTextCursor
from PySide6.QtWidgets import QApplication, QTextBrowser

from workbench.ui import theme
from workbench.ui.console.highlighting import tinted

_MOST_CHARACTERS = 200_000
_HEAD, _TAIL = 16_000, 2_000


class Piece(NamedTuple):
    text: str
    tint: str = "text"
    follow: Callable[[], object] | None = None


class Transcript(QTextBrowser):
    """Shows the console's commands and answers. Text is inserted as text, never as markup."""

    def __init__(self, hint: str) -> None:
        super().__init__(openLinks=False)
        self.setPlaceholderText(hint)
        self.setUndoRedoEnabled(False)
        self.setAccessibleName("Console output")
        self.setFont(theme.mono_font())
        theme.set_role(self, "flat")
        self._pieces: deque[Piece] = deque()
        self._dropped = 0  # So that a link's number stays valid.
        self._size = 0
        self._following = True
        self.anchorClicked.connect(self._follow)
        scroll_bar = self.verticalScrollBar()
        scroll_bar.rangeChanged.connect(self._keep_end_in_view)
        scroll_bar.valueChanged.connect(self._note_position)
        theme.changes.changed.connect(self._redraw)

    def add(self, *pieces: Piece) -> None:
        self._following = True
        for piece in (part for each in pieces for part in _shortened(each)):
            self._pieces.append(piece)
            self._size += len(piece.text)
            self._insert(piece, self._dropped + len(self._pieces) - 1)
        if self._size > _MOST_CHARACTERS:
            while self._size > _MOST_CHARACTERS // 3:
                self._size -= len(self._pieces.popleft().text)
                self._dropped += 1
            self._redraw()
        self._keep_end_in_view()

    def erase(self) -> None:
        self._pieces.clear()
        self._size = 0
        self.clear()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._keep_end_in_view()

    def _insert(self, piece: Piece, number: int) -> None:
        look = tinted(piece.tint)
        if piece.follow:
            look.setAnchor(True)
            look.setAnchorHref(f"piece:{number}")
            look.setFontUnderline(True)
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(piece.text.lstrip("\n") if self.document().isEmpty() else piece.text, look)

    def _redraw(self) -> None:
        self.clear()
        for number, piece in enumerate(self._pieces, self._dropped):
            self._insert(piece, number)
        self._following = True

    def _follow(self, link: QUrl) -> None:
        if follow := self._pieces[int(link.path()) - self._dropped].follow:
            follow()

    def _note_position(self, value: int) -> None:
        self._following = value == self.verticalScrollBar().maximum()

    def _keep_end_in_view(self) -> None:
        if self._following:
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())


def _shortened(piece: Piece) -> tuple[Piece, ...]:
    """Cuts the middle out of a very long text, which would stall the window.

    The end stays, since it says how a search ended.
    """
    text = piece.text
    if len(text) <= _HEAD + _TAIL:
        return (piece,)
    return (
        piece._replace(text=text[:_HEAD]),
        Piece(f"\n… {len(text) - _HEAD - _TAIL:,} characters are not shown. ", "muted"),
        Piece("Copy all", "accent", lambda: QApplication.clipboard().setText(text.strip())),
        piece._replace(text="\n" + text[-_TAIL:]),
    )
