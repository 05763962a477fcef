"""Asks for the address of a running Home Assistant and a token, and reads the home."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit

from workbench.model.problems import ProblemsError
from workbench.ui import theme
from workbench.ui.files.reading import ImportResult, read_running
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.text import PlainLabel, named

if TYPE_CHECKING:
    from workbench.gate.homes.running import RunningStore

_ADDRESS_KEY = "home/address"
_HELP = (
    "Make a token in Home Assistant: open your profile, then Security, then Long-lived access tokens. "
    "It is sent to this address only, and is never saved in a project."
)


async def connect(
    shell: Shell, address: str = "", *, fixed: bool = False
) -> "tuple[RunningStore, ImportResult] | None":
    """Asks for a connection, and reads the running home. None if the user cancels."""
    await asyncio.to_thread(import_module, "workbench.gate.homes.tokens")  # Its libraries are slow to load.
    dialog = ConnectDialog(shell, address, fixed)
    try:
        await dialogs.finished(dialog)
    finally:
        dialog.stop()
    return dialog.opened


class ConnectDialog(QDialog):
    def __init__(self, shell: Shell, address: str, fixed: bool) -> None:
        from workbench.gate.homes.tokens import usual_address

        super().__init__(shell.window)
        self._shell = shell
        self._task: asyncio.Task[None] | None = None
        self.opened: tuple[RunningStore, ImportResult] | None = None
        self.setWindowTitle("Connect to Home Assistant")
        self.setMinimumWidth(540)
        address = address or usual_address() or str(shell.store.value(_ADDRESS_KEY, ""))
        self.address = named(QLineEdit(address, placeholderText="http://homeassistant.local:8123"), "Address")
        self.address.setReadOnly(fixed)
        self.token = named(QLineEdit(placeholderText="Leave empty to use the one that is remembered"), "Token")
        self.token.setEchoMode(QLineEdit.EchoMode.Password)
        self.remember = QCheckBox("Remember the token in the system's keyring")
        self.banner = Banner("Nothing in Home Assistant changes until you save back.")
        self._buttons = dialogs.ClosingButtons(self, "Connect", self._start)
        form = QFormLayout(self)
        form.setSpacing(theme.PAD)
        form.addRow("Address", self.address)
        form.addRow("Token", self.token)
        form.addRow("", self.remember)
        for widget in (PlainLabel(_HELP, "muted", wrap=True), self.banner, self._buttons):
            form.addRow(widget)
        self.resize(self.minimumWidth(), form.totalHeightForWidth(self.minimumWidth()) + theme.WIDE)
        (self.token if address else self.address).setFocus()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def _start(self) -> None:
        self._buttons.main.setEnabled(False)
        self.banner.set_message("Reading the home…")
        self._task = self._shell.run(self._read())

    async def _read(self) -> None:
        from workbench.gate.homes import tokens
        from workbench.gate.homes.connection import normal_address
        from workbench.gate.homes.running import RunningStore

        try:
            address = normal_address(self.address.text())
            token = self.token.text().strip() or await asyncio.to_thread(tokens.known_token, address)
            if not token:
                self.banner.set_message("No token is remembered for this address. Paste one.", "warning")
                return
            store = RunningStore(address, token)
            read = await asyncio.to_thread(read_running, store)
        except ProblemsError as error:
            self.banner.set_message(f"Not connected. {error}.", "error")
            return
        finally:
            self._buttons.main.setEnabled(True)
        self._shell.store.setValue(_ADDRESS_KEY, address)
        if self.remember.isChecked() and not await asyncio.to_thread(tokens.remember_token, address, token):
            text = "This system has no keyring, so the token is kept only until the project is closed."
            self._shell.notify(text, "warning", key="keyring")
        self.opened = store, read
        self.accept()
