import pytest
from PySide6.QtGui import QTextCursor

from tests.console import models
from workbench.formats import registry
from workbench.paths import EXAMPLES
from workbench.ui import console as feature
from workbench.ui import results, theme
from workbench.ui.console.editors import Editors

COUNTER = "mod UP is\nprotecting NAT .\nsort S .\nop c : Nat -> S .\nrl [up] : c(N:Nat) => c(N:Nat + 1) .\nendm\n"


@pytest.fixture
def features():
    return results.install, feature.install


@pytest.fixture
def console(shell, user):
    user.press("Ctrl+`")
    return feature.console_of(shell)


@pytest.fixture
def enter(console, user):
    def run(text):
        console.panel.transcript.erase()
        console.show()
        console.panel.line.setPlainText(text)
        user.press("Return")
        user.settle()
        return console.panel.transcript.toPlainText()

    return run


@pytest.fixture
def sheet(console, user, tmp_path):
    (file := tmp_path / "up.maude").write_text(COUNTER)
    console.open(file)
    user.settle()
    return console.editors.currentWidget()


def follow(user, console, words):
    transcript = console.panel.transcript
    cursor = transcript.document().find(words)
    cursor.setPosition(cursor.selectionStart() + 2)
    transcript.setTextCursor(cursor)
    user.click(transcript, transcript.cursorRect(cursor).center())


def test_a_typed_command_is_answered_as_text_and_remembered(console, user):
    user.type('red in STRING : "<b>" + "x"')
    user.press("Return")
    user.settle()
    assert console.panel.transcript.toPlainText().endswith('result String: "<b>x"')
    user.type("draft")
    user.press("Up")
    assert console.panel.line.toPlainText() == 'red in STRING : "<b>" + "x"'
    user.press("Down")
    assert console.panel.line.toPlainText() == "draft"


def test_escape_stops_a_command_and_the_file_is_still_loaded(console, sheet, user, enter):
    console.show()
    user.type("search c(0) =>* c(1) .")
    user.press("Return")
    user.wait_until(lambda: "Solutions so far" in console.panel.status.text())
    user.press("Escape")
    user.settle()
    assert "Solution 1" in (text := console.panel.transcript.toPlainText()) and "Stopped." in text
    assert "c(2)" in enter("rewrite [2] c(0)")


def test_paths_and_graphs_open_in_the_stepper(console, shell, user, enter):
    stepper = results.results_of(shell).stepper
    enter(models.COFFEE + models.COFFEE_IS_SERVED)
    follow(user, console, "Step through")
    assert [step.text for step in stepper.playback.run.trace.steps][-2:] == ["pour", "tick"]
    enter(models.COFFEE_CLOCKS_CROSS)
    follow(user, console, "Draw the search graph")
    assert stepper.view.graph.isVisible() and len(stepper.view.graph.nodes) == 16


def test_an_edit_is_diagnosed_at_its_line_and_queried_before_it_is_saved(console, sheet, user, enter):
    sheet.go_to(5)
    user.type("eq c(1) = wrong . ")
    user.wait_until(lambda: sheet.diagnostics_at(5))
    sheet.go_to(1)
    assert "line 5" in enter("reduce c(1)")
    follow(user, console, "line 5")
    assert sheet.hasFocus() and sheet.textCursor().blockNumber() == 4
    sheet.find("wrong")
    user.type("c(9)")
    assert enter("reduce c(1)").endswith("c(9)") and not sheet.diagnostics_at(5)
    assert sheet.path.read_text() == COUNTER
    sheet.setFocus()
    user.press("Ctrl+S")
    user.settle()
    assert "eq c(1) = c(9) ." in sheet.path.read_text() and not sheet.modified


def test_a_change_on_disk_is_followed_but_never_takes_an_edit(sheet, user):
    sheet.path.write_text(COUNTER + "*** theirs")
    user.wait_until(lambda: "theirs" in sheet.text)
    sheet.moveCursor(QTextCursor.MoveOperation.End)
    user.type(" mine")
    sheet.path.write_text(COUNTER + "*** newer")
    user.press("Ctrl+S")
    user.answer("Cancel")
    user.settle()
    assert sheet.text.endswith("mine") and sheet.path.read_text().endswith("newer")


def test_unsaved_text_outlives_the_window_until_it_is_discarded(console, shell, user):
    console.editors.new()
    user.type("fmod A is")
    user.wait_until(lambda: "fmod A is" in shell.store.value("console/unsaved", ""))
    assert [each.text for each in Editors(shell, console).sheets] == ["fmod A is"]
    user.press("Ctrl+W")
    user.answer("Discard")
    user.settle()
    assert Editors(shell, console).sheets == []


def test_the_projects_module_follows_the_project(console, shell, user, enter):
    shell.document.load(registry.read([EXAMPLES / "washing-machine.workbench.json"]).project)
    shell.actions["console.drawing"].trigger()
    user.settle()
    first = enter("search [2] initial =>* S:State")
    assert "Solution 2" in first and console.editors.currentWidget().isReadOnly()
    shell.document.load(registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project)
    assert "$p1" in enter("reduce initial") and "$p1" not in first


def test_keywords_and_block_comments_are_coloured(sheet, user):
    sheet.set_text("***( a\nsort ) sort S .")
    user.wait_until(sheet.document().lastBlock().layout().formats)
    spans = [(each.start, each.format.foreground().color()) for each in sheet.document().lastBlock().layout().formats()]
    assert spans == [(0, theme.color("muted")), (7, theme.color("accent"))]
