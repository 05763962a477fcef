"""A real window on a running asyncio loop. `user` drives it."""

import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import qasync
import shiboken6
from PySide6.QtCore import QEvent, QObject

from tests.ui.user import User
from workbench.model.project import Project
from workbench.ui.main import build
from workbench.ui.shell import Shell


@pytest.fixture
def loop(qapp):
    """Tasks advance whenever Qt handles events. An exception that escapes from one fails the test."""
    gc.set_debug(gc.DEBUG_SAVEALL)  # Keeps what the collector finds, for `collected_qt_objects`.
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
    gc.set_debug(0)
    gc.garbage.clear()
    gc.collect()
    gc.freeze()  # pytest still holds the fixtures, and this keeps them from any later collection too.
    for failure in failures:
        raise failure.get("exception") or AssertionError(failure["message"])


def collected_qt_objects():
    """The Qt objects that were left to the cycle collector. It runs in any thread, where destroying one can crash."""
    gc.collect()
    alive = (each for each in gc.garbage if isinstance(each, QObject) and shiboken6.isValid(each))
    return [type(each).__name__ for each in alive if shiboken6.ownedByPython(each)]


@pytest.fixture
def open_window(loop, qapp, qtbot, planner):
    """Opens a window with every feature, on its start page; or, given `install` functions, with only those."""
    shells = []

    def opened(*features):
        shell = Shell(planner) if features else build(planner)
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
    strays = collected_qt_objects()
    for shell in shells:
        shell.shut_down()
        User(shell, qtbot).settle()
        shell.window.hide()
        shell.window.deleteLater()
        shell.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not strays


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
