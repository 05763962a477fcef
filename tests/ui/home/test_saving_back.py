"""A home is opened, mended and saved back with the mouse and the keys."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from tests.home_assistant.serving import serving
from tests.split_home import FILES, contents, write_home
from workbench.formats import project_file
from workbench.gate.homes.running import RunningStore
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.files.session import FileSession
from workbench.ui.results import results_of

RIVAL = """\
- id: guests_stay
  triggers: [{trigger: time, at: "12:00:00"}]
  actions: [{action: input_boolean.turn_on, target: {entity_id: input_boolean.guests}}]
"""


def verify(user):
    user.press("F5")
    user.settle()
    return results_of(user.shell).verification.report


def add_automation(user, name, time, action, entity):
    user.command("Overview")
    user.click("New Automation")
    user.fill("Name", name)
    user.choose("Add trigger", "A time of day")
    user.fill("Time of day", time)
    user.choose("Add step", "Call an action")
    user.fill("Action", action, "Tab")
    user.fill("Entities", entity)
    user.settle()


def save_dialog(user):
    user.click("Save Back")
    dialog = user.dialog()
    user.wait_until(lambda: not dialog.progress.isVisible())
    return dialog


def save_back(user):
    user.click("Save Back")
    user.wait_until(lambda: not QApplication.activeModalWidget())
    user.activate(user.shell.window)
    user.settle()


def mend_and_add(user, folder):
    assert "stale_override" in [each.kind for each in verify(user).findings]
    user.fill("Filter findings", "stale")
    user.settle()
    user.find("packages/hall.yaml, line 5")
    user.click("Apply fix")
    add_automation(user, "wake", "06:30", "input_boolean.turn_on", "input_boolean.porch_lamp")
    dialog = save_dialog(user)
    user.pick("File for new automations", "rooms/")
    user.wait_until(dialog.save.isEnabled)
    assert "+       mode: restart" in dialog.diff.toPlainText() and contents(folder) == FILES
    save_back(user)


def test_a_finding_is_fixed_and_an_automation_added_in_a_split_home(open_home, user, document, folder):
    open_home()
    mend_and_add(user, folder)
    after = contents(folder)
    assert "at: '06:30:00'" in after.pop("rooms/wake.yaml")
    after["packages/hall.yaml"] = after["packages/hall.yaml"].replace("      mode: restart\n", "")
    assert after == FILES and not document.modified
    assert "stale_override" not in [each.kind for each in verify(user).findings]
    user.click("Undo Save Back…")
    user.answer("Undo Save Back")
    user.settle()
    assert contents(folder) == FILES and not edits.exists(document.project, Ref("rule", "wake"))


@pytest.mark.skipif("HOME_ASSISTANT_PYTHON" not in os.environ, reason="needs Home Assistant")
def test_home_assistant_loads_what_was_saved_back(open_home, user, folder):
    open_home()
    mend_and_add(user, folder)
    with serving(folder) as server:
        store = RunningStore(server.address, server.token)
        project = user.finish(asyncio.to_thread(store.read)).project
    automations = [each for name, each in store.snapshot.states.items() if name.startswith("automation.")]
    assert [each["state"] for each in automations] == ["on"] * 5
    assert edits.rule_of(project, "hall_light").mode == "restart" and edits.rule_of(project, "wake").on


def test_a_running_home_is_opened_and_saved_back_and_its_token_is_kept_nowhere(user, document, folder, own_directories):
    with serving(folder) as server:
        user.command("Connect to Home Assistant")
        dialog = user.dialog()
        user.fill("Address", server.address, None)
        user.fill("Token", "wrong")
        user.wait_until(lambda: "does not accept this token" in dialog.banner.label.text())
        user.fill("Token", server.token)
        user.settle()
        user.activate(user.shell.window)
        assert document.project.home.entities["input_boolean.hall_lamp"].area == "Hall"
        add_automation(user, "wake", "06:30", "input_boolean.turn_on", "input_boolean.porch_lamp")
        save_dialog(user)
        save_back(user)
    assert "id: wake" in contents(folder)["automations.yaml"]
    user.shell.store.sync()
    kept = [path.read_bytes() for path in own_directories.rglob("*") if path.is_file()]
    assert not any(server.token.encode() in each for each in (*kept, project_file.write(document.project).encode()))


def test_a_change_that_adds_an_error_cannot_be_saved(open_home, user, folder):
    open_home()
    add_automation(user, "rival", "12:00", "input_boolean.turn_on", "input_boolean.guests")
    dialog = save_dialog(user)
    assert "add 1 error" in dialog.banner.label.text()
    assert not dialog.save.isEnabled() and not dialog.regardless.isVisible()
    user.answer("Cancel")
    assert contents(folder) == FILES


def test_a_file_that_changes_while_its_diff_is_shown_is_left_alone(open_home, user, folder):
    open_home()
    add_automation(user, "wake", "06:30", "input_boolean.turn_on", "input_boolean.porch_lamp")
    dialog = save_dialog(user)
    (folder / "automations.yaml").write_text(theirs := FILES["automations.yaml"] + "# Mine.\n")
    user.click(dialog.save)
    user.wait_until(lambda: "changed in the meantime" in dialog.diff.toPlainText())
    user.answer("Cancel")
    assert contents(folder)["automations.yaml"] == theirs


def test_verify_judges_the_files_as_they_are_now_and_keeps_the_edits(open_home, user, document, folder):
    open_home()
    add_automation(user, "wake", "06:30", "input_boolean.turn_on", "input_boolean.porch_lamp")
    assert verify(user).status == "clean"
    (folder / "automations.yaml").write_text(FILES["automations.yaml"] + RIVAL)
    assert verify(user).status == "conflicts"
    assert "automations.yaml has changed" in user.banners()[0] and edits.exists(document.project, Ref("rule", "wake"))
    (folder / "configuration.yaml").write_text("automation: [")
    assert verify(user).status == "unverified"


def test_a_saved_project_stays_linked_when_it_moves_with_its_home(open_home, shell, user, document, folder, tmp_path):
    open_home()
    user.press("Ctrl+S")
    user.choose_file(folder / "home.workbench.json")
    user.settle()
    moved = Path(folder).rename(tmp_path / "moved")
    assert json.loads((moved / "home.workbench.json").read_text())["link"]["location"] == "."
    (moved / "automations.yaml").write_text(FILES["automations.yaml"] + RIVAL)
    user.finish(shell.service(FileSession).open([moved / "home.workbench.json"]))
    user.settle()
    assert document.project.link.location == str(moved)
    assert edits.exists(document.project, Ref("rule", "guests_stay"))


def test_a_rule_is_copied_and_shown_as_yaml(open_home, user, document):
    open_home()
    document.select([Ref("rule", "porch_off")])
    user.press("Ctrl+Shift+C")
    copied = QApplication.clipboard().text()
    assert "input_boolean.guests" in copied and "*no_guests" not in copied
    user.press("Ctrl+Shift+Y")
    assert "  21    conditions: *no_guests" in user.find("YAML", within=user.dialog()).toPlainText()


def test_a_fix_inside_a_blueprint_is_described_but_not_applied(open_home, user, folder):
    blueprint = """\
blueprint: {name: Key, domain: automation}
triggers: [{trigger: state, entity_id: binary_sensor.key, to: "on"}]
actions: [{action: lock.unlock, entity_id: lock.door}]
"""
    write_home(
        folder, {"blueprints/automation/key.yaml": blueprint, "rooms/key.yaml": "use_blueprint: {path: key.yaml}\n"}
    )
    open_home()
    verify(user)
    user.fill("Filter findings", "unavailable unlocks")
    user.settle()
    apply = user.find("Apply fix")
    assert not apply.isEnabled() and "blueprint" in apply.toolTip()
