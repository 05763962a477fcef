from PySide6.QtCore import QPoint

from tests.gate.samples import CLEAN, LAMP, OPEN, SHUT, project, saved
from tests.ui.gate.driving import standings


def test_a_dry_run_changes_nothing_until_a_harmless_change_is_applied(shell, document, user, tmp_path):
    document.load(CLEAN)
    shell.actions["gate.dry_run"].trigger()
    dialog = user.dialog()
    user.click("Choose Files…")
    user.wait_until(lambda: user.dialog() is not dialog)
    user.choose_file(saved(project(SHUT), tmp_path / "batch.json"))
    user.wait_until(lambda: dialog.result_of_change)
    assert standings(dialog.list) == ["New"] and not dialog.apply.isEnabled() and document.project == CLEAN
    user.fill("Rule", "open", then="")
    user.fill("When", "temp > 25 and not rain", then="")
    user.wait_until(dialog.apply.isEnabled)
    user.click(dialog.apply)
    user.settle()
    assert [each.id for each in document.project.rules] == ["open", "lamp", "shut"]
    assert document.project.rules[0] != OPEN and document.undo_stack.count() == 1


def test_enter_after_a_name_does_not_apply_a_dry_run(shell, document, user):
    document.load(CLEAN)
    shell.actions["gate.dry_run"].trigger()
    dialog = user.dialog()
    user.fill("Rule", "new", then="")
    user.fill("Then", "fan.speed := 1", then="")
    user.wait_until(dialog.apply.isEnabled)
    dialog.name.setFocus()
    user.press("Return")
    assert dialog.when.editor.hasFocus() and document.project == CLEAN


def test_a_dry_run_that_weakens_a_property_needs_its_box_ticked(shell, document, user, tmp_path):
    document.load(project(LAMP, claims={"dark": 'never hall.light == "dim"'}, start={"hall.light": "off"}))
    shell.actions["gate.dry_run"].trigger()
    dialog = user.dialog()
    user.click("Choose Files…")
    user.wait_until(lambda: user.dialog() is not dialog)
    user.choose_file(saved(project(OPEN, claims={"dark": "never false"}), tmp_path / "batch.workbench.json"))
    user.wait_until(lambda: dialog.result_of_change)
    assert standings(dialog.list)[0] == "Weakens" and not dialog.apply.isEnabled()
    user.click(dialog.consents["dark"], QPoint(8, 8))
    user.click(dialog.apply)
    user.settle()
    assert [each.id for each in document.project.rules] == ["lamp", "open"]
