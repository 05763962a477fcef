"""Shows the manual's entry for a kind of finding."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout, QWidget

from workbench.manual import entry_for
from workbench.ui import theme


def show_manual_entry(parent: QWidget, title: str, kind: str) -> None:
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.resize(860, 480)
    view = QTextBrowser()
    view.setAccessibleName(title)
    view.document().setDocumentMargin(theme.GAP)
    view.setMarkdown(entry_for(kind))
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(view)
    layout.addWidget(buttons)
    dialog.open()
