from PySide6.QtCore import Qt

from tests.gate.samples import CLASH, CLEAN
from tests.ui.gate.driving import click_cell, panel, standings
from tests.ui.samples import example


def test_history_compares_two_runs_and_restores_one_as_an_undo_step(shell, document, user, verify):
    document.load(CLASH)
    verify()
    document.apply("Fix", CLEAN)
    verify()
    history = panel(shell, user, "view.history", "history")
    assert history.runs.hasFocus()
    click_cell(user, history.runs, 0)
    click_cell(user, history.runs, 1, modifiers=Qt.KeyboardModifier.ControlModifier)
    user.settle()
    assert standings(history.findings) == ["Resolved"]
    click_cell(user, history.runs, 1)
    user.click("Restore")
    user.settle()
    assert document.project == CLASH
    document.undo_stack.undo()
    assert document.project == CLEAN
    user.click("Prune…")
    user.answer("Remove all")
    user.settle()
    assert history.entries == []


def test_a_new_run_leaves_the_selection_in_the_history(shell, document, user, verify):
    document.load(CLEAN)
    verify()
    history = panel(shell, user, "view.history", "history")
    assert "Select one run." in user.find("Receipt").toolTip()
    click_cell(user, history.runs, 0)
    verify()
    panel(shell, user, "view.history", "history")
    assert len(history.entries) == 2 and history.runs.selected_rows() == [1]
    assert history.findings.hint == "No findings."


def test_the_history_sums_up_a_run_without_rules(shell, document, user, verify):
    document.load(example("fischer"))
    verify()
    history = panel(shell, user, "view.history", "history")
    click_cell(user, history.runs, 0)
    user.settle()
    assert history.summary.text() == "Run 1: 1 error, 0 warnings"
