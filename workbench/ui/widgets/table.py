"""A table that asks for its cells only as it paints them, so its length costs nothing."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec import Struct
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QFocusEvent, QFont, QFontMetrics, QIcon, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from workbench.ui import theme
from workbench.ui.widgets.text import tooltip

Index: TypeAlias = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_ADD_ROW = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows
_PADDING = 6
_LEAST_ASIDE = 44
_LONGEST_LINE = 400
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_WRAP = Qt.TextFlag.TextWordWrap
_MOST_WRAPPED_ROWS = 300


class Cell(Struct, frozen=True, gc=False):
    text: str = ""
    icon: QIcon | None = None
    tint: str = "text"
    background: str = ""
    bold: bool = False
    indent: int = 0
    aside: str = ""  # Muted, at the right end.
    text_first: bool = False  # The aside gets only the room that the text leaves.
    wraps: bool = False  # It takes as many lines as its row has room for.
    is_name: bool = False  # Names differ at either end, so a long one loses its middle.


class Table(QTableView):
    row_changed = Signal(int)  # By the user, or by `go_to`.
    row_activated = Signal(int)  # Enter or a double click.

    def __init__(self, name: str, cell: Callable[[int, int], Cell], headers: Sequence[str] = ()) -> None:
        super().__init__()
        self.cell = cell
        self.hint = ""
        self._quiet = False
        self._wrapped: tuple[int, ...] = ()
        self._model = _TableModel(self, headers)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumSize(120, 40)
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(1)
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 7)
        columns.setVisible(bool(headers))
        columns.setStretchLastSection(True)
        columns.setHighlightSections(False)
        columns.setSectionsClickable(False)
        columns.setDefaultAlignment(_LEFT)
        self._rewrap = QTimer(self, singleShot=True, interval=0)  # Once the columns have settled.
        self._rewrap.timeout.connect(self._wrap_again)
        columns.sectionResized.connect(lambda: self._rewrap.start())
        self.doubleClicked.connect(lambda index: self.row_activated.emit(index.row()))

    @property
    def row_count(self) -> int:
        return self._model.rows

    @property
    def current_row(self) -> int:
        return self.currentIndex().row()

    def set_row_count(self, rows: int) -> None:
        """Resets the table to this many rows, all with new cells. Nothing is selected afterwards."""
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self.verticalHeader().doItemsLayout()
        self.updateGeometries()  # Or a row could not be scrolled to until the next turn.

    def set_hint(self, hint: str) -> None:
        """Sets what the table says while it has no rows."""
        self.hint = hint
        self.viewport().update()

    def go_to(self, row: int) -> None:
        self.setCurrentIndex(self._model.index(row, 0))

    def show_row(self, row: int) -> None:
        """Select a row without announcing it."""
        self._quiet = True
        self.go_to(row)
        self._quiet = False

    def select_rows(self, rows: Sequence[int]) -> None:
        for row in rows:
            self.selectionModel().setCurrentIndex(self._model.index(row, 0), _ADD_ROW)

    def selected_rows(self) -> list[int]:
        spans = self.selectionModel().selection().toList()
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def fit_column(self, column: int, texts: Sequence[str], extra: int = 0, most: int = 220) -> None:
        widest = max((*texts, *self._model.headers[column : column + 1]), key=len, default="")
        width = self.fontMetrics().horizontalAdvance(widest[:_LONGEST_LINE])
        self.setColumnWidth(column, min(width * 11 // 10 + 3 * _PADDING + extra, most))

    def wrap_column(self, *columns: int) -> None:
        """Make each row as high as its cells in these columns need. A very long table keeps to single lines."""
        if self._wrapped != columns:
            self._wrapped = columns
            self.setVerticalScrollMode(Table.ScrollMode.ScrollPerPixel)
        metrics, usual = self.fontMetrics(), self.verticalHeader().defaultSectionSize()
        for row in range(self.row_count if self.row_count <= _MOST_WRAPPED_ROWS else 0):
            needed = max(self._wrapped_height(row, column) for column in columns)
            self.setRowHeight(row, usual + max(needed - metrics.height(), 0))

    def _wrapped_height(self, row: int, column: int) -> int:
        cell = self.cell(row, column)
        width = self.columnWidth(column) - 2 * _PADDING - (theme.ICON + _PADDING) * bool(cell.icon)
        return self.fontMetrics().boundingRect(QRect(0, 0, max(width, 40), 1000), _WRAP, _line(cell.text)).height()

    def _wrap_again(self) -> None:
        if self._wrapped:
            self.wrap_column(*self._wrapped)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.row_count:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.color("muted"))
                area = self.viewport().rect().adjusted(theme.WIDE, 0, -theme.WIDE, 0)
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.hint)

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and current.row() != previous.row() and not self._quiet:
            self.row_changed.emit(current.row())

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt would go to the first row even when a menu or a dialog only gives the focus back."""
        returned = event.reason() in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)
        super().focusInEvent(QFocusEvent(event.type(), Qt.FocusReason.MouseFocusReason) if returned else event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current_row >= 0:
            self.row_activated.emit(self.current_row)
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End) and not event.modifiers():
            self.go_to(0 if event.key() == Qt.Key.Key_Home else self.row_count - 1)
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Does nothing. Qt's own search would ask for every cell at each key."""


class _TableModel(QAbstractTableModel):
    def __init__(self, table: Table, headers: Sequence[str]) -> None:
        super().__init__(table)
        self._table = table
        self.headers = headers
        self.rows = 0

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self.rows

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.headers) or 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headers[section] if wanted and self.headers else None

    def data(self, index: Index, role: int = 0) -> str | None:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole) or index.row() >= self.rows:
            return None
        cell = self._table.cell(index.row(), index.column())
        text = f"{cell.text} ({cell.aside})" if cell.aside else cell.text
        return text if role == Qt.ItemDataRole.DisplayRole else tooltip(text)


class _Painter(QStyledItemDelegate):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell = self._table.cell(index.row(), index.column())
        area = option.rect
        if background := "accent_soft" if option.state & QStyle.StateFlag.State_Selected else cell.background:
            painter.fillRect(area, theme.color(background))
        if index.column() == 0 and self._table.hasFocus() and index.row() == self._table.current_row:
            painter.fillRect(area.left(), area.top(), 2, area.height(), theme.color("accent"))
        area = area.adjusted(_PADDING + cell.indent, 0, -_PADDING, 0)
        if cell.icon:
            cell.icon.paint(painter, QRect(area.left(), area.center().y() - 7, theme.ICON, theme.ICON))
            area.setLeft(area.left() + theme.ICON + _PADDING)
        font = self._table.font()
        if cell.aside and (room := _room_aside(cell, font, area.width())) > _LEAST_ASIDE:
            aside = _fitted(cell.aside, font, room)
            painter.setFont(font)
            painter.setPen(theme.color("muted"))
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, aside)
            area.setWidth(area.width() - QFontMetrics(font).horizontalAdvance(aside) - _PADDING)
        if cell.bold:
            font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(theme.color(cell.tint))
        if cell.wraps and area.height() >= 2 * QFontMetrics(font).height():
            painter.drawText(area, _LEFT | _WRAP, _line(cell.text))
            return
        painter.drawText(area, _LEFT, _fitted(cell.text, font, area.width(), cell.is_name))


def _room_aside(cell: Cell, font: QFont, width: int) -> int:
    needed = QFontMetrics(font).horizontalAdvance(cell.text[:_LONGEST_LINE]) * 11 // 10
    return width - (needed if cell.text_first else min(needed, width // 2)) - _PADDING


def _fitted(text: str, font: QFont, width: int, is_name: bool = False) -> str:
    mode = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
    return QFontMetrics(font).elidedText(_line(text), mode, width)


def _line(text: str) -> str:
    return " ".join(text[:_LONGEST_LINE].split())
