"""Whole tasks, done with the mouse and the keys in the whole window. Three of them follow the guides."""

import json
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QListWidget

from tests.ui.canvas.hand import Hand
from tests.ui.samples import example
from workbench.formats import project_file
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.files.session import FileSession
from workbench.ui.inventory import Inventory, inventory_of
from workbench.ui.results import results_of

HALL, LAMP = Ref("thing", "hall"), Ref("thing", "lamp")
WELCOME, NIGHT = Ref("rule", "welcome"), Ref("rule", "night")


@pytest.fixture
def hand(user):
    return Hand(user)


def verify(user):
    user.click("Verify")
    user.settle()
    return results_of(user.shell).verification.report


def test_the_examples_conflict_is_fixed_and_a_property_is_proved(shell, document, user, picture):
    shell.window.resize(1480, 860)
    user.press("Ctrl+W")
    user.settle()
    user.click("Small building")
    user.settle()
    assert [each.kind for each in verify(user).findings] == ["state_conflict", "state_cascade"]
    user.press("F8")
    user.settle()
    picture("window")
    user.click("Apply fix")
    assert [each.kind for each in verify(user).findings] == ["state_cascade"]
    user.press("F8")
    user.click("Intended")
    user.settle()
    assert results_of(shell).verification.report.status == "clean"

    user.press("Ctrl+Shift+A")
    dialog = user.dialog()
    user.fill("Condition", 'boiler.state == "on"')
    user.type('window.state == "open"')
    picture("property", dialog)
    user.click("Add")
    user.settle()
    assert verify(user).properties[-1].status == "violated"


def test_two_clashing_rules_are_drawn_found_fixed_and_exported(shell, document, user, hand, picture, tmp_path):
    hand.drop("Thing", (100, 160))
    hand.enter("hall")
    hand.click(hand.row(HALL, "+ add"))
    hand.enter("motion")
    user.click("Add property")
    user.type("night")
    user.press("Return")
    for rule, y, name in ((WELCOME, 80, "motion"), (NIGHT, 270, "night")):
        hand.double_click(QPoint(370, y))
        hand.enter(rule.id)
        hand.drag(hand.row(HALL, name), hand.node(rule))
        user.press("Return")
    hand.drag(hand.handle(WELCOME), QPoint(620, 170))
    hand.enter('lamp.state := "on"')
    hand.drag(hand.handle(NIGHT), hand.row(LAMP, "state"))
    hand.enter('lamp.state := "off"')

    report = verify(user)
    assert report.status == "conflicts"
    assert [(each.kind, set(each.rules)) for each in report.findings] == [("state_conflict", {"welcome", "night"})]
    assert hand.canvas.emphasis.marks[WELCOME] == hand.canvas.emphasis.marks[NIGHT] == "error"

    hand.click(hand.node(NIGHT))
    picture("rules")
    user.choose("Add test", "Compare a variable")
    for text in ("hall.motion", "false"):
        user.type(text)
        user.press("Return")
    assert results_of(shell).verification.stale
    assert verify(user).status == "clean" and not hand.canvas.emphasis.marks

    user.click("Export")
    dialog = user.dialog()
    user.wait_until(dialog.write.isEnabled)
    user.click(dialog.write)
    user.wait_until(lambda: QApplication.activeModalWidget() not in (dialog, None))
    user.choose_file(tmp_path / "hall.json")
    user.settle()
    assert [rule["id"] for rule in json.loads((tmp_path / "hall.json").read_text())["rules"]] == ["welcome", "night"]


def test_a_controller_is_drawn_mended_and_run_as_python(shell, document, user, hand, picture, tmp_path):
    def arrow(position):
        return Ref("transition", document.project.machines[0].transitions[position].id, "charger")

    shell.window.resize(1480, 860)
    user.click("New machine")
    hand.enter("charger")
    chain = (("idle", "checking", "plug"), ("checking", "charging", "after 2s"), ("charging", "hot", "[temp > 70]"))
    for source, name, label in chain:
        hand.click(hand.handle(hand.state(source)))
        hand.enter(name)
        hand.double_click(hand.edge(arrow(-1)))
        hand.enter(label)
    user.click("Declare it as a number")
    hand.click(hand.node(hand.state("charging")))
    user.fill("On entry", "relay := true")
    user.click("Declare it as true or false")
    user.fill("On exit", "relay := false")
    for source in ("charging", "hot"):
        hand.click(hand.node(hand.state(source)))
        user.press("C")
        hand.enter("idle")
        hand.enter("unplug")
    user.press("F")

    user.press("Ctrl+Shift+A")
    user.dialog()
    templates = user.find("Templates", QListWidget)
    (whenever,) = templates.findItems("Whenever", Qt.MatchFlag.MatchStartsWith)
    user.click(templates, templates.visualItemRect(whenever).center())
    for text, key in (("temp > 70", "Tab"), ("not relay", "Tab"), ("1s", "Return")):
        user.type(text)
        user.press(key)
    user.settle()
    (result,) = verify(user).properties
    assert "although charging → hot could be taken" in result.traces[0].steps[-1].text
    user.click("Step through")
    user.settle()
    user.press(*["Alt+Right"] * len(result.traces[0].steps))
    picture("path")

    user.click("Close Path")
    user.settle()
    hand.click(hand.label(arrow(3)))
    user.click("Eager: taken as soon as its guard holds")
    assert verify(user).status == "clean"
    user.click("Export")
    dialog = user.dialog()
    user.click(dialog.tests)
    user.wait_until(lambda: dialog.write.isEnabled() and all(row.standing != "…" for row in dialog.formats.rows))
    picture("export", dialog)
    user.click(dialog.write)
    user.wait_until(lambda: QApplication.activeModalWidget() not in (dialog, None))
    user.choose_file(tmp_path / "charger.py")
    user.settle()

    guide = (Path(__file__).parents[2] / "docs" / "guide-controllers.md").read_text("utf-8")
    script, printed = re.findall(r"```(?:python|text)\n(.*?)```", guide, re.DOTALL)
    (tmp_path / "run.py").write_text(script)
    assert subprocess.check_output([sys.executable, "run.py"], cwd=tmp_path, text=True) == printed
    subprocess.run([sys.executable, "test_charger.py"], cwd=tmp_path, check=True)


def test_a_machine_is_drawn_and_its_counterexample_is_stepped_through(shell, document, user, hand):
    user.click("New machine")
    user.command("Clock")
    user.press("Return")
    idle, busy, late = map(hand.state, ("idle", "busy", "late"))
    for source, name, label in ((idle, "busy", "start / x := 0"), (busy, "late", "[x >= 5]")):
        hand.click(hand.handle(source))
        hand.enter(name)
        arrow = Ref("transition", document.project.machines[0].transitions[-1].id, source.owner)
        hand.double_click(hand.edge(next(key for key in hand.canvas.drawing.edges if key == arrow)))
        hand.enter(label)
    hand.click(hand.handle(late))
    hand.enter("done")
    user.pick("Kind", "Final state")
    hand.canvas.setFocus()
    user.press("F")
    hand.click(hand.node(late))
    user.click("This never happens")

    (result,) = verify(user).properties
    assert result.status == "violated"
    user.click("Step through")
    user.settle()
    lit = [document.spotlight.states]
    for _ in result.traces[0].steps[1:]:
        user.press("Alt+Right")
        lit.append(document.spotlight.states)
    assert list(dict.fromkeys(lit)) == [{idle}, {busy}, {late}]
    assert {var.name: value.data for var, value in document.spotlight.values.items()}["x"] >= 5
    user.press("Alt+Left")
    assert document.spotlight.states == {busy}

    hand.click(hand.node(busy))
    user.fill("Invariant", "x <= 3")
    assert verify(user).properties[0].status == "holds"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_killed_worker_gives_unverified_and_the_next_verify_works(shell, document, user):
    document.load(example("railway-crossing"))
    user.settle()
    verification = results_of(shell).verification
    user.press("F5")

    def kill_whichever_works():
        for pid in shell.pool.busy_pids:
            os.kill(pid, signal.SIGKILL)
        return not verification.running

    while not kill_whichever_works():
        QApplication.processEvents()
    assert verification.report.status == "unverified" and shell.window.isVisible()
    assert verify(user).status == "clean"


@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_undos_saves_and_reloads_lose_nothing(shell, document, user, hand, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "work.workbench.json"
    path.write_text(project_file.write(example("washing-machine")))
    user.finish(shell.service(FileSession).open([path]))
    history, at, saved = [document.project], 0, document.project
    names = (f"{stem}{n}" for n in range(1000) for stem in ("a", "é b", 'q"<i>', "and "))

    def select():
        project = document.project
        refs = [Ref("rule", rule.id) for rule in project.rules] + [Ref("thing", t) for t in edits.things_in(project)]
        refs += [Ref("state", s.id, m.id) for m in project.machines for s in m.states if not s.anonymous]
        document.reveal([chance.choice(refs or [Ref("project")])])
        hand.canvas.setFocus()

    def rename():
        select()
        user.fill("Name", next(names))

    def press_on_selection(key):
        select()
        user.press(key)

    changes = (
        rename,
        rename,
        lambda: press_on_selection("Delete"),
        lambda: press_on_selection("Ctrl+D"),
        lambda: press_on_selection("Right"),
        lambda: shell.actions[chance.choice(("insert.clock", "insert.variable", "insert.machine"))].trigger(),
    )
    for _ in range(60):
        step = chance.choice(("edit",) * 5 + ("undo", "undo", "redo", "save", "reload"))
        hand.canvas.setFocus()
        if step == "edit":
            chance.choice(changes)()
            if document.project != history[at]:
                at = document.undo_stack.index()  # Nudges that follow each other share a step.
                history[at:] = [document.project]
        elif step in ("undo", "redo"):
            user.press("Ctrl+Z" if step == "undo" else "Ctrl+Shift+Z")
            at = max(0, at - 1) if step == "undo" else min(len(history) - 1, at + 1)
        else:
            user.press("Ctrl+S")
            user.settle()
            assert not document.modified
            saved = document.project
            if step == "reload":
                user.finish(shell.service(FileSession).open([path]))
                history, at = [saved], 0
        assert document.project == history[at]
        assert document.modified or document.project == saved == project_file.read(path.read_text())
        assert set(inventory_of(document.project).names("variable")) == set(
            Inventory(document.project).names("variable")
        )
