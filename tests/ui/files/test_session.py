import errno
import os

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.ui.samples import hall, rule
from tests.ui.user import LEFT, PLAIN, User
from workbench.formats import project_file, registry
from workbench.formats.files import save_all
from workbench.model import edits
from workbench.model.expressions import Value, Var
from workbench.model.project import Project, Settings
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.ui.files.session import FileSession

DIAGRAM = "stateDiagram-v2\n  [*] --> a\n  a --> b: go\n  b --> [*]\n"


def write(path, project):
    path.write_text(project_file.write(project), encoding="utf-8")


def read(path):
    return project_file.read(path.read_text(encoding="utf-8"))


def rename(document, name):
    document.apply("Rename", replace(document.project, name=name))


@pytest.fixture
def session(shell):
    return shell.service(FileSession)


@pytest.fixture
def path(tmp_path, session, user):
    """A project file that is open in the window."""
    file = tmp_path / "hall.workbench.json"
    write(file, hall())
    assert user.finish(session.open([file]))
    return file


def test_save_then_open_from_the_recent_files(shell, document, user, tmp_path):
    document.apply("Draw", hall())
    assert shell.window.isWindowModified()
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "hall")
    user.settle()
    assert document.path == tmp_path / "hall.workbench.json" and not shell.window.isWindowModified()
    user.press("Ctrl+W")
    user.settle()
    assert not document.project.rules
    user.click("hall")
    user.settle()
    assert document.project.rules == hall().rules


def test_saving_takes_in_what_is_still_being_typed(path, document, user):
    document.select([Ref("rule", "air")])
    user.fill("Priority", "7", then="Ctrl+S")
    user.settle()
    assert read(path).rules[2].priority == 7


@pytest.mark.parametrize(
    ("answer", "on_disk", "open_now"), [("Save", "new", ""), ("Discard", "", ""), ("Cancel", "", "new")]
)
def test_unsaved_work_is_asked_about(path, document, user, answer, on_disk, open_now):
    rename(document, "new")
    user.press("Ctrl+N")
    user.answer(answer)
    user.settle()
    assert (read(path).name, document.project.name) == (on_disk, open_now)


def test_closing_the_window_asks_too(shell, path, document, user):
    rename(document, "new")
    assert not shell.window.close()
    user.dialog()
    user.click("Save")
    user.settle()
    assert read(path).name == "new" and not shell.window.isVisible()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_save_that_fails_keeps_the_file_the_work_and_the_window(shell, path, document, user, monkeypatch, code):
    def refuse(_):
        raise OSError(code, os.strerror(code))

    rename(document, "new")
    monkeypatch.setattr(os, "fsync", refuse)
    shell.window.close()
    user.answer("Save")
    user.settle()
    assert any("Not saved" in text and os.strerror(code) in text for text in user.banners())
    assert shell.window.isVisible() and document.modified and read(path) == hall()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"workbench": 99}', "newer version"), ('{"workbench": 1,\n<<<<<<<', "line 2"), (None, "no such file")],
)
def test_a_file_that_cannot_be_opened_leaves_the_work_alone(session, document, user, tmp_path, text, cause):
    bad = tmp_path / "bad.workbench.json"
    if text:
        bad.write_text(text)
    rename(document, "mine")
    assert not user.finish(session.open([bad]))
    assert cause in user.banners()[0] and document.project.name == "mine"


def test_a_change_by_another_program_is_loaded_and_can_be_undone(path, document, user):
    write(path, replace(hall(), name="theirs"))
    user.wait_until(lambda: document.project.name == "theirs")
    assert not document.modified
    user.press("Ctrl+Z")
    assert document.project.name == "" and document.modified


def test_a_change_by_another_program_never_replaces_unsaved_work(path, document, user):
    rename(document, "mine")
    write(path, replace(hall(), name="theirs"))
    user.wait_until(user.banners)
    user.press("Ctrl+S")
    user.answer("Cancel")
    user.settle()
    assert (document.project.name, read(path).name) == ("mine", "theirs")
    user.press("Ctrl+S")
    user.answer("Overwrite")
    user.settle()
    assert read(path).name == "mine" and not user.banners()


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_work_whose_file_is_lost_counts_as_unsaved(path, document, user, damage):
    damage(path)
    user.wait_until(lambda: document.modified)
    assert document.project.rules == hall().rules and "still open here" in user.banners()[-1]


def test_a_second_window_is_warned_and_follows_saves(path, open_window, qtbot, document, user):
    other = User(open_window(), qtbot)
    other.finish(other.shell.service(FileSession).open([path]))
    assert "another window" in other.banners()[0]
    rename(other.shell.document, "second")
    other.press("Ctrl+S")
    user.wait_until(lambda: document.project.name == "second")


def test_a_dropped_file_is_imported_and_never_saved_over(shell, document, user, tmp_path):
    source = tmp_path / "door.mmd"
    source.write_text(DIAGRAM)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(source)])
    for kind, point in ((QDragEnterEvent, QPointF(600, 300)), (QDropEvent, QPointF(600, 300))):
        QApplication.sendEvent(shell.window.windowHandle(), kind(point, Qt.DropAction.CopyAction, data, LEFT, PLAIN))
    user.settle()
    assert document.path is None and "Imported 1 machine from Mermaid" in user.banners()[0]
    user.press("Ctrl+S")
    user.choose_file(tmp_path / "door.json")
    user.settle()
    assert document.path.name == "door.workbench.json" and source.read_text() == DIAGRAM


def test_importing_again_keeps_the_layout_and_the_properties(session, document, user, tmp_path):
    source = tmp_path / "door.mmd"
    source.write_text(DIAGRAM)
    user.finish(session.open([source]))
    state = Ref("state", "a", document.project.machines[0].id)
    own, _ = edits.add_property(edits.move(document.project, {state: (40.0, 80.0)}), Property("p", "no_deadlock"))
    document.apply("Own work", own)
    source.write_text(DIAGRAM + "  b --> c\n")
    user.command("Import Again")
    user.settle()
    project = document.project
    assert project.layout.positions[state] == (40.0, 80.0) and project.properties == own.properties
    assert edits.exists(project, replace(state, id="c"))


def test_importing_again_forgets_what_left_the_file_and_names_what_it_replaces(
    shell, session, document, user, tmp_path
):
    source = tmp_path / "rules.json"
    started = Variable(Var("env", "", "hour"), initial=Value("integer", 3))
    save_all(registry.render(replace(hall(), variables=(started,)), source))
    user.finish(session.open([source]))
    assert document.project.variables == (started,)
    document.apply("Draw", edits.put_rule(document.project, rule("drawn", then="a.x := 1")))
    save_all(registry.render(hall(), source))
    user.finish(session.importer.import_again())
    assert not document.project.variables and "rule drawn" in shell.window.banners.shown["open"].details


def test_a_project_that_opens_during_a_save_is_not_written_to_the_old_file(shell, session, path, document, user):
    saving = shell.run(session.save())
    shell.run(session.new())
    assert not user.finish(saving) and read(path) == hall()


def test_a_maude_file_opens_beside_the_project(shell, session, path, document, user):
    module = path.with_name("OWN.MAUDE")
    module.write_text("fmod OWN is endfm")
    user.finish(session.open([module]))
    assert document.path == path and shell.window.views.currentWidget().objectName() == "maude"


def test_the_checks_file_is_still_found_after_save_as(path, document, user):
    document.apply("Checks", Project(settings=Settings(checks_file="own.maude")))
    (path.parent / "deeper").mkdir()
    user.press("Ctrl+Shift+S")
    user.choose_file(path.parent / "deeper" / "copy")
    user.settle()
    assert read(document.path).settings.checks_file == "../own.maude"


def test_another_project_takes_away_the_banners_about_the_last(shell, user):
    shell.notify("Exported, verified clean.", "success", key="export")
    shell.notify("A fault.", "error", key="fault")
    user.press("Ctrl+N")
    user.settle()
    assert user.banners() == ["A fault."]


def test_a_new_project_starts_with_cascades_as_notes(session, document, user):
    user.press("Ctrl+N")
    user.settle()
    assert dict(document.project.settings.severities)["state_cascade"] == "info"
