"""The guide for agent engineers, followed with the mouse and the keys."""

import re
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QListWidget

from tests.ui.canvas.hand import Hand
from tests.ui.samples import example
from tests.ui.test_end_to_end import verify
from workbench.checks.validation import problems_in
from workbench.diagrams.sequence_diagram import HEAD_HEIGHT, ROW_HEIGHT
from workbench.language.printing import show_property, show_steps
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.inspector.call_templates import CALL_PROPERTIES
from workbench.ui.results import results_of


def test_the_support_desk_example_is_refuted_mended_and_proved(shell, document, user, picture):
    shell.window.resize(1480, 860)
    user.press("Ctrl+W")
    user.settle()
    user.click("Support desk")
    user.settle()
    document.select([Ref("tool", "refund")])
    picture("agents-tools")
    report = verify(user)
    assert [each.status for each in report.properties] == ["violated"] * 6

    stepper = results_of(shell).stepper
    stepper.open("hand-offs-end", report.properties[-1].traces, project=document.project)
    user.settle()
    view = stepper.view.sequence
    assert view.isVisible()
    assert [each.name for each in view.diagram.chart.lifelines] == ["support", "billing", "hand_off"]
    user.click(view, QPoint(100, HEAD_HEIGHT + ROW_HEIGHT * 3 // 2))
    assert stepper.playback.index == view.diagram.chart.rows[1].step > 0
    picture("agents-sequence")

    shell.store.setValue("inspector/view", "Text")
    guide = (Path(__file__).parents[2] / "docs" / "guide-agents.md").read_text("utf-8")
    for rule, field, text in re.findall(r"^\| `(.*)` \| .* \| (When|Then) \| `(.*)` \|$", guide, re.M):
        document.select([Ref("rule", rule)])
        user.find("Rule view").setCurrentIndex(1)
        user.fill(field, text)
    report = verify(user)
    assert (report.status, [each.status for each in report.properties]) == ("clean", ["holds"] * 6)


def test_the_templates_say_what_the_example_says(document, user):
    desk = example("support-desk")
    document.load(edits.remove(desk, [Ref("property", each.id) for each in desk.properties]))
    blanks = [
        ("refund", "amount > 500", "finance"),
        ("review",),
        ("acme", "10"),
        ("eu",),
        ("search", "3", "1min"),
        ("hand_off", "4", "read_ticket"),
    ]
    for template, texts in zip(CALL_PROPERTIES, blanks, strict=True):
        user.press("Ctrl+Shift+A")
        dialog = user.dialog()
        listed = user.find("Templates", QListWidget, dialog)
        (item,) = (each for each in map(listed.item, range(listed.count())) if each.text() == template.title)
        user.click(listed, listed.visualItemRect(item).center())
        for field, text in zip(dialog.sentence.card.fields(), texts, strict=False):
            user.fill(field, text, then=None)
        user.answer("Add")
        user.settle()
    assert list(map(show_property, document.project.properties)) == list(map(show_property, desk.properties))


def test_tools_are_declared_from_their_calls_edited_and_renamed(document, user):
    document.load(example("dosing-agent"))
    user.command("Insert Tool")
    dose, notify = document.project.tools
    assert (dose.risk, dose.approval, dose.jurisdiction, notify.capability) == ("high", "operator", "de", "messaging")
    user.fill("Arguments", "ml: integer 1..500, speed: slow | fast")
    user.fill("Only when", "ml > 100")
    user.fill("Name", "pump")
    assert [(each.type, each.high) for each in document.project.tools[0].arguments] == [
        ("integer", 500),
        ("enumeration", None),
    ]
    assert show_steps(document.project.rules[1].then) == "call pump(ml = 200)"
    user.command("Insert Approval")
    user.fill("Name", "shift_lead")
    assert document.project.tools[0].approval == document.project.rules[0].then[0].category == "shift_lead"
    document.select([Ref("agent", "auditor", "plant")])
    user.fill("Capabilities", "messaging")
    assert [(each.kind, *each.rules) for each in verify(user).findings if each.blocks] == [
        ("approval_gate_bypass", "emergency-dose")
    ]


@pytest.mark.parametrize("fields", [("When", "Then"), ("Then", "When")])
def test_a_rule_means_the_same_in_whichever_order_it_is_typed(document, user, fields):
    hand, texts = Hand(user), {"When": "ph < 5", "Then": "call dose(ml = ph * 2) needs pump in eu"}
    hand.double_click(QPoint(370, 80))
    hand.enter("dose")
    user.find("Rule view").setCurrentIndex(1)
    for field in fields:
        user.fill(field, texts[field])
    (rule,) = document.project.rules
    assert not problems_in(document.project)
    assert rule.when.left == rule.then[0].arguments[0][1].left
    assert (rule.when.left.scope, rule.when.left.owner) == ("tenant", rule.agent.tenant)
