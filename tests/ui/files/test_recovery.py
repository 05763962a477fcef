import signal
import sys

import pytest
from msgspec.structs import replace

from tests.ui.process import start_window
from tests.ui.samples import hall
from tests.ui.user import User
from workbench.formats import project_file
from workbench.ui.files.session import FileSession
from workbench.ui.preferences import state_folder

EDIT = """
    from msgspec.structs import replace
    from workbench.ui.files.session import FileSession
    while not shell.document.path:
        await asyncio.sleep(0.01)
    shell.document.apply("Rename", replace(shell.document.project, name="unsaved"))
    while {wait} and not shell.service(FileSession).recovery.file.exists():
        await asyncio.sleep(0.01)
    print("edited")
"""


def copies():
    return list((state_folder() / "recovery").glob("*.unsaved"))


def abandon(shell, user):
    """Leave unsaved work behind, as a window does that is told to end."""
    shell.document.apply("Draw", replace(hall(), name="unsaved"))
    user.settle()
    shell.shut_down()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_unsaved_work_comes_back_after_the_process_is_ended(open_window, qtbot, tmp_path, name):
    path = tmp_path / "hall.workbench.json"
    path.write_text(project_file.write(hall()))
    with start_window(EDIT.format(wait=name == "SIGKILL"), path) as process:
        line = process.stdout.readline()
        process.send_signal(getattr(signal, name))
    assert line == "edited\n"
    user = User(open_window(), qtbot)
    user.click("Restore")
    user.settle()
    document = user.shell.document
    assert (document.project, document.path) == (replace(hall(), name="unsaved"), path)
    assert document.modified and not user.banners() and len(copies()) == 1
    user.press("Ctrl+S")
    user.wait_until(lambda: not copies())
    assert project_file.read(path.read_text()).name == "unsaved"


def test_the_work_of_a_living_window_is_not_offered(shell, user, open_window):
    shell.document.apply("Draw", hall())
    user.wait_until(copies)
    assert open_window().service(FileSession).recovery.leftovers() == []


def test_recovered_work_stays_until_it_is_discarded(shell, user, open_window, qtbot):
    abandon(shell, user)
    ignoring = User(open_window(), qtbot)
    ignoring.click("New Project")
    ignoring.settle()
    assert "unsaved" in ignoring.banners()[0]
    ignoring.shell.shut_down()
    third = User(open_window(), qtbot)
    third.click("Discard…")
    assert copies()
    third.answer("Discard")
    third.settle()
    assert not copies()


def test_a_damaged_copy_is_named_and_kept(shell, user, open_window, qtbot):
    abandon(shell, user)
    (copy,) = copies()
    copy.write_bytes(b"\xff" + copy.read_bytes()[:90])
    later = User(open_window(), qtbot)
    later.click("Restore")
    later.settle()
    assert str(copy) in later.banners()[0] and copies()


def test_discarding_on_close_leaves_nothing_behind(shell, user):
    shell.document.apply("Draw", hall())
    user.wait_until(copies)
    shell.window.close()
    user.dialog()
    user.click("Discard")
    user.settle()
    shell.shut_down()
    assert not copies()


def test_the_user_is_told_when_no_copy_can_be_kept(open_window, qtbot, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr("workbench.ui.files.recovery.state_folder", lambda: tmp_path / "file")
    user = User(open_window(), qtbot)
    user.shell.document.load(hall(), modified=True)
    assert "save often" in user.wait_until(user.banners)[0]
