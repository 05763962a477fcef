"""A text editor with line numbers, and Maude's diagnostics at their lines."""

from collections.abc import Callable, Iterator, Sequence

from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QTextEdit, QToolTip, QWidget

from workbench.ui import theme
from workbench.ui.console.highlighting import Highlighter
from workbench.ui.widgets.text import tooltip
from workbench.workers.console_results import Diagnostic

_MARK = 14
_MOST_MARKS = 200
_MOST_HIGHLIGHTED = 150_000  # Characters. Qt colours a whole text at once, and the window would stall.


class CodeEdit(QPlainTextEdit):
    def __init__(self, keys: dict[str, Callable[[], object]]) -> None:
        """Makes the editor. `keys` mean something else here than in the rest of the window."""
        super().__init__()
        self.setAccessibleName("Maude text")
        self.setFont(theme.mono_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("    "))
        theme.set_role(self, "flat")
        self._keys = keys
        self._highlighter = Highlighter(self.document())
        self._marks: list[tuple[QTextCursor, Diagnostic]] = []  # A cursor stays with its line during edits.
        self._gutter = _Gutter(self)
        self.blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(self._update_gutter)
        theme.changes.changed.connect(self._shade)
        self._place_gutter()

    @property
    def text(self) -> str:
        # `toPlainText` would turn a no-break space into a plain one.
        return self.document().toRawText().replace("\u2029", "\n")

    def set_text(self, text: str) -> None:
        position, scrolled = self.textCursor().position(), self.verticalScrollBar().value()
        self._highlighter.setDocument(None)
        self.setPlainText(text)
        if len(text) <= _MOST_HIGHLIGHTED:
            self._highlighter.setDocument(self.document())
        cursor = self.textCursor()
        cursor.setPosition(min(position, self.document().characterCount() - 1))
        self.setTextCursor(cursor)
        self.verticalScrollBar().setValue(scrolled)

    def go_to(self, line: int) -> None:
        self.setTextCursor(QTextCursor(self._block(line)))
        self.centerCursor()
        self.setFocus()

    def set_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        errors_first = sorted(diagnostics, key=lambda each: each.severity)[:_MOST_MARKS]
        self._marks = [(QTextCursor(self._block(each.line)), each) for each in errors_first]
        self._shade()

    def diagnostics_at(self, line: int) -> list[Diagnostic]:
        return [each for cursor, each in self._marks if cursor.blockNumber() == line - 1]

    def lines_in_view(self) -> Iterator[tuple[int, QRect]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            box = self.blockBoundingGeometry(block).translated(self.contentOffset()).toRect()
            if box.top() > self.viewport().height():
                return
            yield block.blockNumber() + 1, box
            block = block.next()

    def explain(self, event: QHelpEvent) -> None:
        said = self.diagnostics_at(self.cursorForPosition(QPoint(0, event.pos().y())).blockNumber() + 1)
        QToolTip.showText(event.globalPos(), tooltip("\n".join(each.message for each in said)), self)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._command(event):
            event.accept()
            return True
        return super().event(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            self.explain(event)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if command := self._command(event):
            command()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not self.isReadOnly():
            line = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
            self.insertPlainText("\n" + line[: len(line) - len(line.lstrip())])
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paints the text, and each diagnostic after its line."""
        super().paintEvent(event)
        height = self.fontMetrics().lineSpacing()
        with QPainter(self.viewport()) as painter:
            painter.setFont(QApplication.font())  # So that it does not read as part of the line.
            for line, box in self.lines_in_view() if self._marks else ():
                if said := self.diagnostics_at(line):
                    end = box.left() + self._block(line).layout().lineAt(0).naturalTextWidth()
                    room = QRect(int(end) + theme.WIDE, box.top(), self.viewport().width(), height)
                    painter.setPen(theme.color(said[0].severity))
                    painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, said[0].message)

    def _command(self, event: QKeyEvent) -> Callable[[], object] | None:
        return self._keys.get(QKeySequence(event.keyCombination()).toString())

    def _block(self, line: int) -> QTextBlock:
        return self.document().findBlockByNumber(max(0, min(line, self.blockCount()) - 1))

    def _shade(self) -> None:
        selections = []
        for cursor, diagnostic in reversed(self._marks):
            selections.append(selection := QTextEdit.ExtraSelection())
            selection.cursor = cursor
            selection.format.setBackground(theme.color(f"{diagnostic.severity}_soft"))
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections(selections)
        self._update_gutter()

    def _update_gutter(self) -> None:
        self._gutter.update()

    def _place_gutter(self) -> None:
        width = _MARK + theme.PAD + self.fontMetrics().horizontalAdvance("0" * max(2, len(str(self.blockCount()))))
        self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(self.contentsRect().left(), self.viewport().y(), width, self.viewport().height())


class _Gutter(QWidget):
    def __init__(self, editor: CodeEdit) -> None:
        super().__init__(editor)
        self._editor = editor

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            self._editor.explain(event)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(self._editor.font())
            painter.setPen(theme.color("muted"))
            for line, box in self._editor.lines_in_view():
                painter.drawText(0, box.top(), self.width() - 6, box.height(), Qt.AlignmentFlag.AlignRight, str(line))
                if said := self._editor.diagnostics_at(line):
                    theme.severity_icon(said[0].severity).paint(painter, QRect(2, box.top(), _MARK, _MARK))
