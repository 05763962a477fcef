from tests.gate.samples import CASCADE, CLASH, with_rules
from tests.ui.gate.driving import click_cell, panel, standings
from workbench.model.refs import Ref


def test_the_baseline_shows_new_and_resolved_findings(shell, document, user, verify):
    document.load(CLASH)
    listed = panel(shell, user, "gate.diff", "baseline")
    user.click("Take Baseline")
    user.settle()
    document.apply("Change", with_rules(document.project, *CASCADE.rules))
    verify()
    panel(shell, user, "gate.diff", "baseline")
    assert standings(listed.list) == ["New", "Resolved"]
    click_cell(user, listed.list, 0)
    assert set(document.selection) == {Ref("rule", "lamp"), Ref("rule", "follow")}
