"""The list that all the gate's panels and dialogs show: a standing, a subject and a sentence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from PySide6.QtGui import QResizeEvent

from workbench.model.expectations import EVADED
from workbench.model.findings import KINDS, Finding
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.document import Document
from workbench.ui.widgets.table import Cell, Table

if TYPE_CHECKING:
    from workbench.gate.baselines import FindingChanges

_MEASURED_ROWS = 500
_SHORT_TEXT = 80
_ICONS = {"success": "check-circle", "muted": "minus-circle-outline", "accent": "plus-circle-outline"}
_ICONS.update(theme.SEVERITY_ICONS.items(), text="circle-slice-8")


class GateRow(Struct, frozen=True, gc=False):
    tone: str  # A severity, "success", "text", "muted" or "accent".
    standing: str
    subject: str
    text: str
    refs: tuple[Ref, ...] = ()
    item: Any = None


class RowList(Table):
    def __init__(self, name: str, headers: Sequence[str], document: Document | None = None) -> None:
        """Makes the list. With a document, choosing a row goes to its elements."""
        self.rows: Sequence[GateRow] = ()
        super().__init__(name, self._cell, headers)
        if document:
            self.row_changed.connect(lambda row: self.rows[row].refs and document.reveal(self.rows[row].refs))

    @property
    def current(self) -> GateRow | None:
        return self.rows[self.current_row] if 0 <= self.current_row < len(self.rows) else None

    def set_rows(self, rows: Sequence[GateRow]) -> None:
        self.rows = rows
        self.set_row_count(len(rows))
        self._fit_columns()
        self.wrap_column(2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Sets the widths of the columns.

        In a narrow list a long subject gives way, so that the sentence keeps most of the room.
        """
        rows = self.rows[:_MEASURED_ROWS]
        self.fit_column(0, [row.standing for row in rows], theme.ICON + theme.GAP)
        share = 1 / 2 if all(len(row.text) <= _SHORT_TEXT for row in rows) else 1 / 3
        self.fit_column(
            1, [row.subject for row in rows], most=min(280, int((self.width() - self.columnWidth(0)) * share))
        )

    def _cell(self, number: int, column: int) -> Cell:
        row = self.rows[number]
        if column:
            return Cell(row.subject, is_name=True) if column == 1 else Cell(row.text, wraps=True)
        return Cell(row.standing, theme.icon(_ICONS[row.tone], row.tone))


def finding_row(finding: Finding, standing: str, tone: str = "") -> GateRow:
    refs = (*finding.elements, *(Ref("rule", rule) for rule in finding.rules[:50]))
    return GateRow(
        tone or ("info" if finding.accepted else finding.severity),
        standing,
        KINDS[finding.kind].title + ("" if finding.certain else " (possible)"),
        finding.explanation,
        refs,
    )


def difference_rows(change: "FindingChanges") -> list[GateRow]:
    return [
        *(finding_row(each, "New") for each in sorted(change.new, key=lambda each: not each.blocks)),
        *(GateRow("success", "Resolved", KINDS[each.kind].title, each.message) for each in change.resolved),
        *(
            GateRow("warning", "Not resolved", KINDS[each.kind].title, f"{each.message} {EVADED}")
            for each in change.evaded
        ),
        *(finding_row(each, "Known", "muted") for each in change.known),
    ]
