"""Puts the window together and runs it."""

import asyncio
import gc
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import qasync
from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from workbench.paths import RESOURCES
from workbench.ui import canvas, commands, console, files, gate, inspector, panels, results
from workbench.ui.exception_hook import FaultReporter
from workbench.ui.files.session import FileSession
from workbench.ui.home import feature as home
from workbench.ui.panels.palette import search_button
from workbench.ui.preferences import APPLICATION
from workbench.ui.shell import Shell
from workbench.workers.planner.client import Planner

NO_DISPLAY = "There is no display to open the window on. To check a file without one, run: workbench verify FILE"

# While a thread reads or saves a large file, each of Qt's calls into Python waits this long for its turn.
_SWITCH_SECONDS = 0.0002
# A full pass of the cycle collector over a large project takes a few frames, so it should be rarer than usual.
_COLLECTOR_THRESHOLDS = (2000, 10, 100)


def build(planner: Planner | None = None) -> Shell:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    shell = Shell(planner)
    for feature in (commands, files, canvas, inspector, results, gate, home, console, panels):
        feature.install(shell)
    shell.service(FileSession).openers[".maude"] = console.console_of(shell).open
    commands.fill_toolbar(shell, search_button(shell))
    commands.remember_window(shell)
    return shell


def run(path: Path | None = None) -> int:
    """Open the window, with a file if one is given, and return the exit code."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print(NO_DISPLAY, file=sys.stderr)
        return 2
    application = _start_qt()
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        loop.set_default_executor(ThreadPoolExecutor(4))  # Unlike qasync's own, it starts threads only on demand.
        shell = build()
        FaultReporter(shell).catch_all(loop)
        if sys.platform != "win32":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(number, application.exit)  # Unsaved work is offered at the next start.
        shell.window.show()
        if path:
            shell.run(shell.service(FileSession).open([path]))
        shell.run(warm_up(shell))
        gc.freeze()  # Spares every later collection the modules that are loaded by now.
        try:
            loop.run_forever()
        finally:
            shell.shut_down()
    return 0


async def warm_up(shell: Shell) -> None:
    """Once the window is up, prepare what the first click would otherwise wait for."""
    await asyncio.sleep(0.1)
    shell.planner.warm()
    shell.pool.warm()
    for module in (
        "workbench.gate.gate",
        "workbench.checks.remote_verifier",
        "workbench.formats.project_file",
        "workbench.ui.results.path_view",
    ):
        await asyncio.to_thread(import_module, module)
    shell.window.workspace.ensurePolished()
    await asyncio.sleep(0.05)
    shell.service(inspector.Inspector).prepare()
    await asyncio.sleep(0.05)
    results.results_of(shell).stepper.prepare()


def _start_qt() -> QApplication:
    complaints: list[str] = []

    def listen(kind: QtMsgType, _context: QMessageLogContext, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt would abort as soon as this returns.
            print(*complaints, NO_DISPLAY, sep="\n", file=sys.stderr, flush=True)
            os._exit(2)
        complaints.append(message)

    qInstallMessageHandler(listen)
    application = QApplication([APPLICATION])
    qInstallMessageHandler(None)
    application.setDesktopFileName(APPLICATION)
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "rule-workbench.svg")))
    return application
