"""The guide for home owners, followed step by step."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.split_home import contents, write_home
from tests.ui.home import cottage
from tests.ui.home.test_saving_back import add_automation, save_back, save_dialog, verify
from workbench.ui.canvas.tabs import DiagramTabs
from workbench.ui.results import results_of


@pytest.fixture
def folder(tmp_path):
    return write_home(tmp_path / "cottage", cottage.FILES)


def test_the_guide_for_home_owners(open_home, shell, user, folder, picture):
    open_home()
    shell.window.banners.dismiss("open")
    assert [each.kind for each in verify(user).findings if each.severity != "info"] == ["stale_override"]
    tiles = user.find("Groups")
    assert [line.text for line in tiles.lines[:2]] == ["Hall", "Hall light on motion"]
    picture("home-overview")

    user.press("F8")
    user.settle()
    user.click("Step through")
    user.settle()
    user.press("End")
    steps = results_of(shell).stepper.view.steps
    assert "Hall light" in steps.cell(steps.current_row, 2).text
    assert shell.service(DiagramTabs).canvas.camera.zoom > 0.8
    picture("home-path")
    user.click("Close Path")
    user.settle()

    picture("home-fix")
    user.click("Apply fix")
    user.click("All Groups")
    add_automation(user, "hall_dark", "23:30", "light.turn_off", "light.hall")
    dialog = save_dialog(user)
    user.pick("File for new automations", "packages/hall.yaml")
    user.wait_until(dialog.save.isEnabled)
    picture("home-save", QApplication.activeModalWidget())
    save_back(user)
    assert contents(folder)["packages/hall.yaml"].startswith(cottage.HALL + "    mode: restart\n")
    assert "id: hall_dark" in contents(folder)["packages/hall.yaml"]
