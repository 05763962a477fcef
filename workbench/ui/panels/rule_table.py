"""Every rule in a table that sorts and filters."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtWidgets import QCheckBox, QHeaderView, QStackedWidget, QTableView, QVBoxLayout, QWidget

from workbench.language.plurals import counted
from workbench.model.findings import SEVERITY_RANKS
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.ui import theme
from workbench.ui.document import Document
from workbench.ui.panels.element_menu import add_element_menu
from workbench.ui.panels.searching import RuleTexts, matches
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import row
from workbench.ui.widgets.filter_field import FilterField
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import PlainLabel, named, tooltip
from workbench.workers.threads import in_thread

COLUMNS = ("Finding", "Rule", "Belongs to", "When", "Then", "Priority")
_WIDTHS = {0: 92, 1: 180, 2: 130, 5: 76}
_NO_PARENT = QModelIndex()
_DISPLAY, _ICON, _TIP = (
    int(role) for role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.DecorationRole, Qt.ItemDataRole.ToolTipRole)
)


class RuleModel(QAbstractTableModel):
    def __init__(self, document: Document, texts: RuleTexts) -> None:
        super().__init__()
        self.rules: Sequence[Rule] = ()
        self.texts = texts
        self._document = document

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rules)

    def columnCount(self, parent: QModelIndex | QPersistentModelIndex = _NO_PARENT) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        return COLUMNS[section] if role == _DISPLAY and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ICON, _TIP):
            return None
        rule, column, marks = self.rules[index.row()], index.column(), self._document.marks
        if role == _ICON:
            return None if column else theme.mark_icon(marks.severities.get(Ref("rule", rule.id)), marks.stale)
        text = str(self._cell(rule, column))
        if role == _DISPLAY:
            return text[:300]
        return tooltip(text if column else marks.messages.get(Ref("rule", rule.id), ""))

    def sort_key(self, rule: Rule, column: int) -> Any:
        if column == 0:
            return SEVERITY_RANKS[self._document.marks.severities.get(Ref("rule", rule.id))]
        cell = self._cell(rule, column)
        return cell.casefold() if isinstance(cell, str) else cell

    def show(self, rules: Sequence[Rule]) -> None:
        if len(rules) == len(self.rules):
            self.rules = rules
            self.dataChanged.emit(self.index(0, 0), self.index(len(rules) - 1, len(COLUMNS) - 1))
        else:
            self.beginResetModel()
            self.rules = rules
            self.endResetModel()

    def _cell(self, rule: Rule, column: int) -> str | int:
        if column == 0:
            return self._document.marks.severities.get(Ref("rule", rule.id), "").capitalize()
        if column in (1, 5):
            return rule.title if column == 1 else rule.priority
        text = self.texts.of(rule)
        return (text.owner, text.when, text.then)[column - 2]


class RuleTable(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._document = shell.document
        self._task: asyncio.Task[None] | None = None
        self._following = False
        self.model = RuleModel(shell.document, shell.service(RuleTexts))
        self.filter = named(FilterField("Filter"), "Filter rules")
        self.filter.setFixedWidth(260)
        self._marked = QCheckBox("Only with findings")
        self._count = PlainLabel(role="muted")
        self.view = self._table()
        self._empty = Placeholder("table", "", "")
        self._pages = QStackedWidget()
        self._pages.addWidget(self._empty)
        self._pages.addWidget(self.view)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.filter, self._marked, None, self._count, margin=6, spacing=theme.PAD))
        layout.addWidget(self._pages)
        self.setFocusProxy(self.filter)
        add_element_menu(shell, self.view)

        self._in_front = False
        self._document.loaded.connect(self.filter.clear)
        for signal in (self._document.changed, self._document.marks_changed, self.filter.textChanged):
            signal.connect(self._refresh)
        self._marked.toggled.connect(self._refresh)
        self.view.horizontalHeader().sortIndicatorChanged.connect(self._refresh)
        self.view.selectionModel().selectionChanged.connect(self._picked)
        self._document.selection_changed.connect(self._follow_selection)

    def set_in_front(self, in_front: bool) -> None:
        """Tells the table whether it is in front. Behind another tab it does no work, although Qt calls it visible."""
        self._in_front = in_front
        self._refresh()

    def show_uses(self) -> None:
        """Filter by the name of what is selected."""
        ref = next(iter(self._document.selection), Ref("project"))
        self.filter.setText("env." if ref.kind == "env" else ref.id or ref.owner)
        self._marked.setChecked(False)
        self._shell.show_dock("rules")

    def _table(self) -> QTableView:
        view = named(QTableView(showGrid=False, wordWrap=False), "Rule table")
        view.setTabKeyNavigation(False)
        view.setModel(self.model)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        for column in range(len(COLUMNS)):
            if column in _WIDTHS:
                header.resizeSection(column, _WIDTHS[column])
            else:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        return view

    def _refresh(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._shell.run(self._fill()) if self._in_front else None

    async def _wanted(self, rules: Sequence[Rule]) -> Sequence[Rule]:
        """The rules that pass the filters, in the chosen order."""
        if self._marked.isChecked():
            marked = {ref.id for ref in self._document.marks.severities if ref.kind == "rule"}
            rules = [rule for rule in rules if rule.id in marked]
        header, terms = self.view.horizontalHeader(), self.filter.text().casefold().split()
        column, descending = header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        if not terms and column < 0:
            return rules
        model = self.model

        def chosen() -> list[Rule]:
            kept = [rule for rule in rules if not terms or matches(terms, model.texts.of(rule).searched)]
            return kept if column < 0 else sorted(kept, key=partial(model.sort_key, column=column), reverse=descending)

        return await in_thread(chosen)

    async def _fill(self) -> None:
        everything = self._document.project.authored
        rules = await self._wanted(everything)
        self.model.show(rules)
        self.view.setColumnHidden(COLUMNS.index("Belongs to"), not any(each.thing or each.agent for each in everything))
        self._follow_selection(scroll=False)
        total = counted(len(everything), "rule")
        self._count.setText(total if len(rules) == len(everything) else f"{len(rules):,} of {total}")
        if everything:
            self._empty.set_text("No rule matches", "Change the filter to see more.")
        else:
            self._empty.set_text("No rules yet", "Add one from the Insert menu, or import those that you have.")
        self._pages.setCurrentWidget(self.view if rules else self._empty)

    def _follow_selection(self, scroll: bool = True) -> None:
        if self._following or not self._in_front:  # It catches up when it is shown.
            return
        selected = {ref.id for ref in self._document.selection if ref.kind == "rule"}
        rows = [index for index, rule in enumerate(self.model.rules) if rule.id in selected] if selected else []
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            span = [index for _, index in run]
            selection.select(self.model.index(span[0], 0), self.model.index(span[-1], len(COLUMNS) - 1))
        self._following = True
        self.view.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if rows and scroll:
            self.view.selectionModel().setCurrentIndex(
                self.model.index(rows[0], 1), QItemSelectionModel.SelectionFlag.NoUpdate
            )
        self._following = False

    def _picked(self) -> None:
        if self._following:
            return
        spans = self.view.selectionModel().selection().toList()
        rules = (self.model.rules[index] for span in spans for index in range(span.top(), span.bottom() + 1))
        self._following = True
        try:
            self._document.reveal(dict.fromkeys(Ref("rule", rule.id) for rule in rules))
        finally:
            self._following = False
