"""Shows the manual's entry for a kind of finding."""

from PySide6.QtWidgets import QTextBrowser, QWidget

from workbench.manual import entry_for
from workbench.ui import theme
from workbench.ui.widgets.dialogs import show_view


def show_manual_entry(parent: QWidget, title: str, kind: str) -> None:
    view = QTextBrowser()
    view.setAccessibleName(title)
    view.document().setDocumentMargin(theme.GAP)
    view.setMarkdown(entry_for(kind))
    show_view(parent, title, view, 860, 480)
