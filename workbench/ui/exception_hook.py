"""Logs and shows an unexpected exception, so that the window lives on."""

import asyncio
import logging
import sys
import traceback
from logging.handlers import RotatingFileHandler
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from workbench import __version__
from workbench.ui.preferences import state_folder
from workbench.ui.shell import Shell


class FaultReporter(QObject):
    # Queued, because the exception may come from another thread or from the middle of painting.
    _caught = Signal(str, str)

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self.log_file = state_folder() / "window.log"
        self._log = RotatingFileHandler(self.log_file, maxBytes=1 << 20, backupCount=1, encoding="utf-8", delay=True)
        self._log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        self._last = ""
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)
        shell.closing.connect(self._log.close)

    def catch_all(self, loop: asyncio.AbstractEventLoop) -> None:
        sys.excepthook = lambda _kind, error, _traceback: self.report(error)
        loop.set_exception_handler(self._from_loop)

    def report(self, error: BaseException) -> None:
        details = f"Rule Workbench {__version__}\n{''.join(traceback.format_exception(error))}"
        if details == self._last and "fault" in self._shell.window.banners.shown:
            return  # A fault in painting comes again with every frame.
        self._last = details
        self._log.handle(logging.makeLogRecord({"msg": details}))
        self._caught.emit(traceback.format_exception_only(error)[-1].strip(), details)

    def _from_loop(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        self.report(context.get("exception") or RuntimeError(context["message"]))

    def _show(self, summary: str, details: str) -> None:
        text = f"Something went wrong inside the program. Your work is still open. {summary}"
        self._shell.notify(text, "error", details=f"{details}\nThis is logged in {self.log_file}", key="fault")
