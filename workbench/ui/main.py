"""Puts the window together and runs it."""

import asyncio
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import qasync
from PySide6.QtWidgets import QApplication

from workbench.ui.shell import Shell
from workbench.workers.pool import Pool

FEATURES = ("canvas", "results", "gate", "console")


def build(pool: Pool | None = None) -> Shell:
    shell = Shell(pool)
    undo = shell.document.undo_stack
    shell.actions.add("edit.undo", "Undo", undo.undo, menu="Edit", group=0, keys="Ctrl+Z", icon="undo")
    shell.actions.add("edit.redo", "Redo", undo.redo, menu="Edit", group=0, keys="Ctrl+Shift+Z", icon="redo")
    for name in FEATURES:
        if find_spec(f"workbench.ui.{name}") and hasattr(module := import_module(f"workbench.ui.{name}"), "install"):
            module.install(shell)
    shell.window.toolbar.addWidget(shell.window.toolbar_end)
    shell.window.arrange_docks()
    return shell


def run(path: Path | None = None) -> int:
    """Open the window, with a file if one is given, and return the exit code."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print("There is no display to open the window on. Without one, use: workbench verify FILE", file=sys.stderr)
        return 2
    application = QApplication(sys.argv[:1])
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        shell = build()
        from workbench.model.project import Project

        project = import_module("workbench.formats.registry").read([path]).project if path else Project()
        loop.call_soon(shell.document.load, project)
        shell.window.show()
        loop.run_forever()
        shell.shut_down()
    return 0
