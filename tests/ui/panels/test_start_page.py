from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QAbstractButton

from tests.ui.samples import example
from tests.ui.user import User
from workbench.ui import theme


def test_an_example_opens_from_the_start_page_as_a_copy(open_window, qtbot):
    shell = open_window()
    user = User(shell, qtbot)
    assert shell.actions["file.save"].reason == "Open or create a project first."
    user.click("Coffee machine")
    user.settle()
    assert shell.document.project.machines == example("coffee-machine").machines and shell.document.path is None
    assert shell.window.workspace.isVisible() and shell.actions["file.save"].isEnabled()
    # What the screen really shows, since `grab` would paint anew.
    window, verify = shell.window, user.find("Verify", QAbstractButton)
    edge = verify.mapTo(window, QPoint(5, verify.height() // 2))
    user.wait_until(
        lambda: window.screen().grabWindow(window.winId()).toImage().pixelColor(edge) == theme.color("accent")
    )
