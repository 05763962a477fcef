"""A real window on a running asyncio loop. `user` drives it."""

import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import qasync
from PySide6.QtCore import QEvent

from tests.ui.user import User
from workbench.model.project import Project
from workbench.ui.main import build
from workbench.ui.shell import Shell


@pytest.fixture
def loop(qapp):
    """Tasks advance whenever Qt handles events. An exception that escapes from one fails the test."""
    gc.disable()  # A collection in another thread would destroy widgets there, and crash.
    running = qasync.QEventLoop(qapp, already_running=True)
    running.set_default_executor(ThreadPoolExecutor(4))
    failures = []
    running.set_exception_handler(lambda _, context: failures.append(context))
    asyncio.set_event_loop(running)
    yield running
    qapp.aboutToQuit.disconnect(running._after_run_forever)
    running._QEventLoop__is_running = False  # `stop` would also end Qt's own loop for all later tests.
    running.close()
    asyncio._set_running_loop(None)
    asyncio.set_event_loop(None)
    gc.collect()
    gc.freeze()  # pytest still holds the fixtures, and this keeps them from any later collection too.
    gc.enable()
    for failure in failures:
        raise failure.get("exception") or AssertionError(failure["message"])


@pytest.fixture
def open_window(loop, qapp, qtbot, pool):
    """Opens a window with every feature, on its start page; or, given `install` functions, with only those."""
    shells = []

    def opened(*features):
        shell = Shell(pool) if features else build(pool)
        shells.append(shell)
        for install in features:
            install(shell)
        if features:
            shell.window.toolbar.addWidget(shell.window.toolbar_end)
            shell.window.arrange_docks()
        shell.window.resize(1366, 740)
        shell.window.show()
        User(shell, qtbot).activate(shell.window)
        return shell

    yield opened
    for shell in shells:
        shell.shut_down()
        User(shell, qtbot).settle()
        shell.window.hide()
        shell.window.deleteLater()
        shell.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def features():
    """Override it with a tuple of `install` functions to test those alone."""
    return ()


@pytest.fixture
def shell(open_window, features, qapp):
    """A window with an empty project."""
    opened = open_window(*features)
    opened.document.load(Project())
    qapp.processEvents()
    return opened


@pytest.fixture
def document(shell):
    return shell.document


@pytest.fixture
def user(shell, qtbot):
    return User(shell, qtbot)


@pytest.fixture
def picture(shell, user):
    """Takes a screenshot for the manual, if docs/take-screenshots has named a folder for it."""

    def taken(name, widget=None):
        if folder := os.environ.get("SCREENSHOT_FOLDER"):
            user.qtbot.wait(600)
            shell.window.statusBar().clearMessage()
            assert (widget or shell.window).grab().save(f"{folder}/{name}.png", quality=0)

    return taken
