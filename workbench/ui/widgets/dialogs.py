"""Dialogs that are awaited. `exec` would start a second event loop inside a task, which asyncio forbids."""

import asyncio
import re
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QPlainTextEdit, QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.widgets.text import menu_text


async def finished(dialog: QDialog) -> int:
    """Show a dialog and give its result. It is deleted later, so read its fields before the next `await`."""
    result: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    dialog.open()
    try:
        return await result
    finally:
        dialog.hide()
        dialog.deleteLater()


async def ask(parent: QWidget, question: str, explanation: str, answers: Sequence[str]) -> str | None:
    box = QMessageBox(parent)
    box.setWindowTitle(question)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{explanation}".strip())
    buttons = [box.addButton(menu_text(answer), QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(theme.set_role(buttons[0], "primary"))
    await finished(box)
    return next((answer for answer, each in zip(answers, buttons, strict=True) if each is box.clickedButton()), None)


class ClosingButtons(QDialogButtonBox):
    """Cancel and the default button, in the platform's order. `act` takes the place of accepting the dialog."""

    def __init__(self, dialog: QDialog, text: str, act: Callable[[], object] | None = None) -> None:
        super().__init__(QDialogButtonBox.StandardButton.Cancel)
        self.main = theme.set_role(self.addButton(text, QDialogButtonBox.ButtonRole.AcceptRole), "primary")
        self.main.setDefault(True)
        self.accepted.connect(act or dialog.accept)
        self.rejected.connect(dialog.reject)


def show_text(parent: QWidget, title: str, text: str) -> None:
    view = QPlainTextEdit(text, readOnly=True)
    view.setFont(theme.mono_font())
    view.setAccessibleName(title)
    show_view(parent, title, view, 720, 440)


def show_view(parent: QWidget, title: str, view: QWidget, width: int, height: int) -> None:
    """Opens a dialog that holds the view and a Close button."""
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.resize(width, height)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(view)
    layout.addWidget(buttons)
    dialog.open()


def prepare_to_save(dialog: QFileDialog, name: str) -> None:
    def follow(chosen_filter: str) -> None:
        extension = re.search(r"\*\.([\w.]+)", chosen_filter)
        dialog.setDefaultSuffix(extension[1] if extension else "")

    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.filterSelected.connect(follow)
    follow(dialog.selectedNameFilter())
    dialog.selectFile(name)
