from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFocusEvent

from workbench.ui.widgets.table import Cell, Table


def test_only_going_to_a_table_chooses_its_first_row(qapp, qtbot):
    table, chosen = Table("Rows", lambda row, column: Cell("text"), ["Text"]), []
    qtbot.addWidget(table)
    table.set_row_count(2)
    table.row_changed.connect(chosen.append)
    qapp.sendEvent(table, QFocusEvent(QEvent.Type.FocusIn, Qt.FocusReason.PopupFocusReason))
    assert chosen == []
    qapp.sendEvent(table, QFocusEvent(QEvent.Type.FocusIn, Qt.FocusReason.TabFocusReason))
    assert chosen == [0]
