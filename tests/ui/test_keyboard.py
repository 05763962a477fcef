"""The whole window by keyboard alone."""

import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication

from tests.ui.samples import example, hall
from workbench.model.refs import Ref
from workbench.ui.results import results_of


def focused_name():
    widget = QApplication.focusWidget()
    return widget.accessibleName() or (widget.text() if isinstance(widget, QAbstractButton) else "")


def go_to_finding(user, project):
    user.shell.document.load(project)
    for key in ("F5", "F8"):
        user.press(key)
        user.settle()


def test_tab_leads_from_a_finding_to_its_commands_and_fixes(user):
    go_to_finding(user, hall())
    reached = []
    for _ in range(4):
        user.press("Tab")
        reached.append(focused_name().partition(":")[0])
    assert reached == ["Step through", "Accept…", "What does this mean?", "Apply fix"]
    user.press("Return")
    user.settle()
    assert results_of(user.shell).verification.stale
    assert results_of(user.shell).findings.isAncestorOf(QApplication.focusWidget())


def test_enter_presses_a_button_and_the_focus_stays_near_when_that_goes(user):
    go_to_finding(user, hall())
    user.press("Tab", "Tab", "Return")
    user.dialog()
    user.fill("Reason", "ticket 12")
    user.activate(user.shell.window)
    user.settle()
    assert results_of(user.shell).findings.isAncestorOf(QApplication.focusWidget())
    assert user.find("Verdict").text() == "Clean · 1 accepted"


@pytest.mark.parametrize("panel", ["findings", "properties", "path", "rules", "history", "coverage", "console"])
def test_tab_goes_round_the_named_controls_in_view_and_shift_tab_goes_back(shell, user, panel):
    go_to_finding(user, example("fischer"))
    user.press("Ctrl+F8")
    shell.show_dock(panel, focus=True)
    user.settle()
    stops = []
    while (focused := QApplication.focusWidget()) not in stops:
        assert focused_name(), focused
        assert focused.mapTo(shell.window, focused.rect().center()).x() > 0, focused_name()
        stops.append(focused)
        user.press("Tab")
    assert focused is stops[0] and user.find("Verify") in stops
    user.press("Shift+Backtab")
    assert QApplication.focusWidget() is stops[-1]


def test_the_key_of_a_disabled_command_says_why_it_does_nothing(shell, document, user):
    document.load(hall())
    user.settle()
    user.press("Ctrl+C")
    assert shell.window.statusBar().currentMessage() == "Copy: Select a node on the diagram first."
    document.select([Ref("rule", "air")])
    user.press("Alt+Right")
    assert not document.modified
    assert shell.window.statusBar().currentMessage().startswith("Next Step: No path is open.")
