import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication, QPushButton, QTextBrowser

from tests.home_files import imported
from tests.ui.results.projects import CALM, CLASH, COOL, DOOR, MIXED, machine, rule
from tests.ui.samples import example
from workbench.model import edits
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report
from workbench.model.rules import Agent, Gap
from workbench.ui.verification.entries import outcome_of


@pytest.fixture
def panel(results):
    return results.findings


def titles(panel):
    return [row.title for row in panel.list.rows if hasattr(row, "message")]


def test_selecting_a_finding_goes_to_its_rules_and_shows_the_example(verify, panel, click_row, document):
    verify(CLASH)
    revealed = []
    document.reveal_requested.connect(revealed.append)
    click_row(panel.list, 1)
    assert [set(refs) for refs in revealed] == [{Ref("rule", "cool"), Ref("rule", "heat")}]
    assert panel.detail.sentence.text() == panel.selected_findings()[0].message
    assert "Variable: hvac.mode" in panel.detail.facts.text()
    assert "hvac.temp = 25" in panel.detail.facts.text()


def test_a_finding_leads_to_its_entry_in_the_manual(verify, panel, click_row, user):
    verify(CLASH)
    click_row(panel.list, 1)
    user.click("What does this mean?")
    assert user.dialog().windowTitle() == "Conflicting writes"
    shown = user.dialog().findChild(QTextBrowser).toPlainText()
    assert shown.startswith("Error. Two rules can write different values")
    assert "opposed" not in shown


def test_f8_goes_round_the_findings_and_opens_folded_groups(verify, panel, user, click_row):
    verify(MIXED)
    click_row(panel.list, 2)
    assert titles(panel) == ["Conflicting writes"]
    visited = []
    for key in ("F8", "F8", "Shift+F8", "Shift+F8"):
        user.press(key)
        visited.append(panel.list.current_entry.finding.kind)
    assert visited == ["state_conflict", "never_fires", "state_conflict", "never_fires"]


def test_filters_narrow_the_list_and_say_how_much_they_hide(verify, panel, user):
    verify(MIXED)
    user.fill("Filter findings", "DEAD", then=None)
    assert (titles(panel), panel.source.text()) == (["Never fires"], "1 hidden")
    user.fill("Filter findings", "", then=None)
    user.click("Show warnings")
    assert titles(panel) == ["Conflicting writes"]


def test_grouping_by_severity(verify, panel, user, texts):
    verify(MIXED)
    panel.grouping.setFocus()
    user.press("Down")
    assert texts(panel.list)[::2] == ["Errors (1)", "Warnings (1)"]


def test_a_new_check_keeps_the_current_finding_and_leaves_the_selection_alone(verify, panel, user, document):
    verify(MIXED)
    user.press("F8", "F8")
    document.apply("Fix", replace(MIXED, rules=(*CALM.rules, MIXED.rules[2])), select=[Ref("rule", "heat")])
    assert panel.selected_findings() == []
    user.settle()
    assert [finding.kind for finding in panel.selected_findings()] == ["never_fires"]
    assert document.selection == (Ref("rule", "heat"),)


def test_a_fix_is_one_undo_step_that_keeps_the_layout(verify, panel, user, document, results):
    verify(CLASH)
    user.press("F8")
    user.settle()
    moved = edits.move(CLASH, {Ref("rule", "cool"): (5, 5)})
    document.apply("Move", moved)
    user.click(next(each for each in panel.detail.findChildren(QPushButton) if each.isVisible()))
    assert document.project.layout == moved.layout
    user.press("F5")
    user.settle()
    assert results.verification.report.status == "clean"
    document.undo_stack.undo()
    assert document.project == moved


def test_fixes_are_withdrawn_by_an_edit(verify, panel, user, document):
    verify(CLASH)
    user.press("F8")
    user.settle()
    assert any(each.isVisible() for each in panel.detail.findChildren(QPushButton))
    document.apply("Add", replace(CLASH, rules=MIXED.rules))
    assert not any(each.isVisible() for each in panel.detail.findChildren(QPushButton))


def test_invalid_input_and_approximations_are_listed(verify, panel, document):
    verify(replace(DOOR, rules=(COOL, COOL, *DOOR.rules)))
    assert titles(panel) == ["Invalid input", *["Undecided: waits for valid input"] * 2]
    assert document.marks.severities == {Ref("rule", "cool"): "error", Ref("property", "stays-shut"): "warning"}
    verify(replace(DOOR, machines=(machine("m", ("a", "a", '[unknown("x.y()")] / door.open := true')),)))
    assert "Approximated" in titles(panel)


def test_a_violated_property_stays_listed_as_out_of_date_while_editing(verify, panel, user, document, texts):
    verify(DOOR)
    document.apply("Add", replace(DOOR, rules=(*DOOR.rules, COOL)))
    user.settle()
    assert texts(panel.list)[1].endswith("(out of date)")
    assert not document.marks.severities


@pytest.mark.parametrize("name", ["home", "support-desk"])
def test_errors_that_only_verify_finds_stay_listed_after_an_edit(verify, results, document, user, tmp_path, name):
    wrong_target = "- {id: a, triggers: [{trigger: event, event_type: go}], actions: [{action: light.turn_on}]}"
    verify(imported(wrong_target, tmp_path) if name == "home" else example(name))
    errors = results.verification.shown.counts["error"]
    document.apply("Describe", replace(document.project, description="Edited."))
    user.settle()
    assert not results.verification.shown.is_verdict and results.verification.shown.counts["error"] == errors > 0


def test_the_example_of_a_conflict_can_be_stepped_through(verify, user, document):
    verify(CLASH)
    user.press("F8", "Return")
    user.settle()
    fired = set()
    for _ in range(2):
        user.press("Alt+Right")
        fired |= document.spotlight.fired
    assert fired == {Ref("rule", "cool"), Ref("rule", "heat")}


def test_names_stay_text_and_findings_can_be_copied(verify, panel, user):
    verify(Project(rules=(COOL, rule("<b>a&b</b>", "true", 'hvac.mode := "off"'))))
    user.press("F8", "Ctrl+C")
    assert "<b>a&b</b>" in QApplication.clipboard().text()
    assert "&lt;b&gt;a&amp;b" in panel.list.model().index(1, 0).data(3)


def test_statistics_are_shown_while_the_verdict_holds(verify, results, document):
    verify(MIXED)
    assert "2 partitions, the largest with 2 rules" in results.controls.statistics.text()
    document.apply("Fix", CALM)
    assert results.controls.statistics.text() == ""


def test_a_dead_end_comes_with_the_way_to_it(verify, user, document):
    verify(Project(machines=(machine("m", ("a", "b", "go"), ("b", "a", "back"), ("b", "stuck", "fail")),)))
    user.press("F8", "Return")
    user.settle()
    user.press("End")
    assert document.spotlight.states == {Ref("state", "stuck", "m")}


def test_accepted_known_and_new_findings_are_told_apart():
    new = Finding("state_conflict", "error", "They clash.", ("a",))
    report = Report((replace(new, accepted="On purpose.", rules=("b",)), replace(new, known=True), new))
    plain = outcome_of(Project(), report, is_verdict=True)
    outcome = outcome_of(Project(baseline=()), report, is_verdict=True, last=plain)
    standing = [(entry.category, entry.note) for entry in outcome.entries]
    assert standing == [("error", "known"), ("error", "new"), ("info", "accepted")]
    assert outcome.marks.severities == {Ref("rule", "a"): "error", Ref("rule", "b"): "info"}


def test_the_missing_list_of_jurisdictions_leads_to_the_projects_form(verify, user, document):
    call = replace(rule("pay", "true", "call pay() needs basic in eu"), thing="", agent=Agent("shop", "bot"))
    verify(Project(rules=(call,)))
    user.press("F8")
    assert document.selection == (Ref("project"),)


def test_a_withheld_automation_is_named_by_its_alias(verify, user, panel):
    gapped = replace(COOL, id="1699999999999", description="Cool down", gaps=(Gap("a template"),))
    verify(Project(rules=(gapped,)))
    user.press("F8")
    assert panel.detail.facts.text() == "Withholds: Cool down"
