"""The findings that are selected, and the commands that other features offer on them."""

from collections.abc import Collection

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from workbench.model.findings import KINDS, Finding


class FindingSelection(QObject):
    """The list of findings keeps it up to date, and shows the commands that are offered."""

    changed = Signal()
    offered = Signal(QAction, object)  # A command, and the kinds of finding beside which it gets a button.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.findings: list[Finding] = []  # Only those that are true of the project as it is now.

    def select(self, findings: list[Finding]) -> None:
        self.findings = findings
        self.changed.emit()

    def offer(self, action: QAction, kinds: Collection[str] = KINDS) -> None:
        """Adds a command to the list's context menu, and as a button beside a finding of these kinds."""
        self.offered.emit(action, kinds)
