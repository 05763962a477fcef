"""The findings as a list with groups that fold."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from operator import attrgetter

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent

from workbench.language.home_wording import HomeWording
from workbench.model.home import Home
from workbench.ui import theme
from workbench.ui.results.wording import CATEGORY_LOOKS
from workbench.ui.verification.entries import Category, Entry
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import visible_spaces

GROUPINGS: dict[str, Callable[[Entry], str] | None] = {
    "By kind": attrgetter("title"),
    "By severity": lambda entry: CATEGORY_LOOKS[entry.category].title,
    "By cause": lambda entry: entry.cause or "The project",
    "By variable": lambda entry: entry.variable or "No variable",
    "No groups": None,
}
_NEARBY = 200


def matching(entries: Sequence[Entry], text: str, hidden: Collection[Category]) -> list[Entry]:
    kept = [entry for entry in entries if entry.category not in hidden] if hidden else list(entries)
    for word in text.casefold().split():
        kept = [entry for entry in kept if word in entry.search_text]
    return kept


class FindingsList(Table):
    """The list of findings.

    Headings and entries are rows of one flat table, because a tree view visits every child that it opens.
    """

    chosen = Signal(object)  # The user went to this Entry.

    def __init__(self) -> None:
        super().__init__("Findings list", self._cell)
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.rows: list[Entry | str] = []  # A heading is its title.
        self.dimmed = False
        self.wording = HomeWording(Home())
        self._groups: dict[str, list[Entry]] = {}
        self._folded: set[str] = set()
        # An entry that is accepted moves down the list, but the user goes on from where it was.
        self._left_off: tuple[Entry, int] | None = None
        self.row_changed.connect(self._announce)
        self.clicked.connect(lambda index: self._toggle(index.row()))

    @property
    def current_entry(self) -> Entry | None:
        row = self.rows[self.current_row] if self.current_row >= 0 else None
        return row if isinstance(row, Entry) else None

    def selected_entries(self) -> list[Entry]:
        return [row for index in self.selected_rows() if isinstance(row := self.rows[index], Entry)]

    def show_entries(self, entries: list[Entry], grouping: str) -> None:
        """Shows these entries. The one that was current stays so, if it is still there."""
        current, place = self.current_entry, self.current_row
        groups: dict[str, list[Entry]] = defaultdict(list)
        if key := GROUPINGS[grouping]:
            for entry in entries:
                groups[key(entry)].append(entry)
        elif entries:
            groups[""] = entries
        self._groups = groups
        scrolled = self.verticalScrollBar().value()
        self._lay_out()
        self.verticalScrollBar().setValue(scrolled)
        if current:
            everywhere = range(len(self.rows))
            likeliest = chain(everywhere[max(place - _NEARBY, 0) : place + _NEARBY], everywhere)
            self.show_row(next((row for row in likeliest if current.is_same_as(self.rows[row])), -1))
            if (moved := self.current_entry) and moved.category != current.category:
                self._left_off = moved, place

    def advance(self, direction: int) -> None:
        """Go to the next or previous entry, round the ends and into groups that are folded."""
        row = self.current_row if self.current_row >= 0 or direction > 0 else 0
        if self._left_off and self._left_off[0].is_same_as(self.current_entry) and self._left_off[1] < row:
            row = self._left_off[1] - (direction > 0)
        self._left_off = None
        while self.rows:
            row = (row + direction) % len(self.rows)
            group = self.rows[row]
            if isinstance(group, Entry):
                self.show_row(row)
                self._announce(row)
                return
            if group in self._folded:
                self._toggle(row)
                row += 0 if direction > 0 else len(self._groups[group]) + 1

    def keyPressEvent(self, event: QKeyEvent) -> None:
        group = self.rows[self.current_row] if self.current_row >= 0 else None
        if isinstance(group, str):
            arrow = Qt.Key.Key_Right if group in self._folded else Qt.Key.Key_Left
            if event.key() in (arrow, Qt.Key.Key_Return, Qt.Key.Key_Space):
                self._toggle(self.current_row)
                return
        super().keyPressEvent(event)

    def _announce(self, row: int) -> None:
        self.chosen.emit(self.current_entry)

    def _toggle(self, row: int) -> None:
        if isinstance(group := self.rows[row], str):
            self._folded ^= {group}
            self._lay_out()
            self.show_row(row)

    def _lay_out(self) -> None:
        rows = self.rows = []
        for title, entries in self._groups.items():
            if title:
                rows.append(title)
            if title not in self._folded:
                rows += entries
        self.set_row_count(len(self.rows))

    def _cell(self, index: int, column: int) -> Cell:
        row = self.rows[index]
        if isinstance(row, str):
            icon = theme.icon("chevron-right" if row in self._folded else "chevron-down")
            return Cell(row, icon, "muted" if self.dimmed else "text", bold=True, aside=f"{len(self._groups[row]):,}")
        look = CATEGORY_LOOKS[row.category]
        accepted = row.finding is not None and bool(row.finding.accepted)
        faint = self.dimmed or row.outdated or accepted
        icon = theme.icon("check-decagram" if accepted else look.icon, "muted" if faint else look.tint)
        indent = 0 if "" in self._groups else theme.ICON
        return Cell(
            visible_spaces(self.wording.sentence(row.message[:1000])),
            icon,
            "muted" if faint else "text",
            indent=indent,
            aside=row.note,
        )
