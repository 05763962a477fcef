import os
import subprocess
import sys

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication

from tests.ui.process import start_window
from tests.ui.samples import hall
from tests.ui.user import User
from workbench.ui.dock_space import DockSpace
from workbench.ui.preferences import Preferences, load_preferences, state_folder
from workbench.ui.window import in_front

FAULTS = """
    from PySide6.QtCore import QTimer
    async def failing():
        raise LookupError("in a task")
    for cause in (lambda: QTimer.singleShot(0, lambda: 1 / 0), lambda: shell.run(failing())):
        shell.window.banners.dismiss("fault")
        cause()
        while "fault" not in shell.window.banners.shown:
            await asyncio.sleep(0.01)
        print(shell.window.banners.shown["fault"].label.text())
    shell.window.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("settings", [{}, {"QT_QPA_PLATFORM": "no-such-platform"}])
def test_without_a_display_the_command_points_to_verify(settings):
    others = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    program = "import sys; from workbench.cli.main import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", program], env=others | settings, capture_output=True, text=True)
    assert result.returncode == 2 and "workbench verify" in result.stderr and "Traceback" not in result.stderr


def test_an_unexpected_exception_is_shown_and_logged_and_the_window_lives():
    with start_window(FAULTS) as process:
        first, second = process.stdout.read().splitlines()
    assert "ZeroDivisionError" in first and "in a task" in second and process.returncode == 0
    assert (state_folder() / "window.log").read_text().count("Traceback") == 2


def test_the_panels_are_remembered_and_can_be_reset(shell, user, open_window, qtbot):
    user.click("Close Outline")
    shell.shut_down()
    later = User(open_window(), qtbot)
    later.shell.document.load(hall())
    assert not later.shell.window.docks["outline"].isVisible()
    later.command("Reset Panels")
    assert later.shell.window.docks["outline"].isVisible()


def test_panels_that_made_room_for_a_path_are_back_at_the_next_start(shell, user, open_window, qtbot):
    shell.document.load(hall())
    shell.service(DockSpace).make_beside("path")
    assert not shell.window.docks["outline"].isVisible()
    shell.window.hide()
    shell.shut_down()
    later = open_window()
    later.document.load(hall())
    assert all(later.window.docks[name].isVisible() for name in ("outline", "findings", "properties"))


def test_the_panels_keep_their_sizes_through_the_start_page_and_a_restart(shell, user, open_window):
    def sizes(window):
        QApplication.processEvents()
        return window.docks["outline"].width(), window.docks["inspector"].width(), window.docks["findings"].height()

    first = sizes(shell.window)
    for mode in ("dark", "light"):
        later = open_window()
        User(later, user.qtbot).command(mode)
        assert later.settings.theme == mode
        later.document.load(hall())
        assert sizes(later.window) == first and first[0] >= 190
        later.shut_down()


def test_the_canvas_has_room_and_can_have_it_all(shell, user):
    window = shell.window
    before = window.views.size()
    assert before.width() >= 850 and before.height() >= 420 and window.minimumSizeHint().width() <= 1100
    user.press("Ctrl+3", "F11")
    assert window.views.width() == window.width()
    user.press("F11")
    assert window.views.size() == before and in_front(window.docks["rules"])


def test_resetting_the_panels_keeps_the_size_of_the_window(shell, user):
    for name in shell.window.docks:
        shell.show_dock(name)
    size = shell.window.size()
    user.command("Reset Panels")
    assert shell.window.size() == size and in_front(shell.window.docks["findings"])


def test_f6_reaches_every_panel(shell, user):
    shell.document.load(hall())
    user.settle()
    panels = {"canvas": shell.window.views} | shell.window.docks
    visited = set()
    for _ in range(4):
        user.press("F6")
        visited.update(name for name, panel in panels.items() if panel.isAncestorOf(QApplication.focusWidget()))
    assert visited == {"canvas", "outline", "inspector", "findings"}


def test_no_two_commands_share_a_key_and_each_disabled_one_says_why(shell):
    everywhere = [action for action in shell.actions if action in shell.window.actions()]
    keys = [QKeySequence(key).toString() for action in everywhere for key in action.shortcuts()]
    scoped = {key.toString() for action in shell.actions if action not in everywhere for key in action.shortcuts()}
    assert len(keys) == len(set(keys)) and scoped.isdisjoint(keys)
    assert all(action.isEnabled() or action.reason for action in shell.actions)


@pytest.mark.parametrize("line", ["workers=0", "timeout=soon", "theme=pink"])
def test_damaged_settings_give_way_to_the_defaults(tmp_path, line):
    (tmp_path / "window.ini").write_text(f"[General]\n{line}\n")
    assert load_preferences(QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat)) == Preferences()
