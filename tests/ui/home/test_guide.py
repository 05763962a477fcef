"""The guide for home owners, followed step by step."""

from PySide6.QtWidgets import QApplication

from tests.split_home import contents
from tests.ui.home.test_saving_back import add_automation, save_back, save_dialog, verify
from workbench.paths import EXAMPLE_HOME
from workbench.ui.canvas.tabs import DiagramTabs
from workbench.ui.results import results_of


def open_cottage(user):
    user.press("Ctrl+W")
    user.settle()
    user.click("Cottage")
    user.settle()
    return user.shell.document.sources[0]


def faults(user):
    return [each.kind for each in verify(user).findings if each.severity != "info"]


def test_the_guide_for_home_owners(shell, document, user, picture):
    shipped, folder = contents(EXAMPLE_HOME), open_cottage(user)
    shell.window.banners.dismiss("open")
    assert faults(user) == ["state_conflict", "stale_override"]
    assert [line.text for line in user.find("Groups").lines[:2]] == ["Bedroom", "Open the bedroom blind"]
    picture("home-overview")

    user.press("F8")
    user.settle()
    picture("home-fix")
    before = document.project
    user.click("Apply fix")
    user.settle()
    user.find("Filter findings").setFocus()  # Where the focus goes when the link that had it disappears.
    user.press("Ctrl+Z")
    assert document.project.rules == before.rules
    user.press("Ctrl+Shift+Z")
    assert faults(user) == ["stale_override"]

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
    user.click("Apply fix")

    user.click("All Groups")
    add_automation(user, "hall_dark", "23:30", "light.turn_off", "light.hall")
    dialog = save_dialog(user)
    user.pick("File for new automations", "packages/hall.yaml")
    user.wait_until(dialog.save.isEnabled)
    picture("home-save", QApplication.activeModalWidget())
    save_back(user)
    saved = contents(folder)
    assert saved["packages/hall.yaml"].startswith(shipped["packages/hall.yaml"] + "    mode: restart\n")
    assert "id: hall_dark" in saved["packages/hall.yaml"] and "condition: not" in saved["automations.yaml"]
    assert faults(user) == []

    assert contents(open_cottage(user)) == contents(EXAMPLE_HOME) == shipped and contents(folder) == saved
