import json

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt

from tests.gate.samples import CASCADE, CLASH, CLEAN, LAMP, OPEN, SHUT, exported_ids, project, rule, saved, with_rules
from tests.ui.samples import example
from workbench.gate.receipts import receipt_path
from workbench.model.refs import Ref
from workbench.ui import gate, results


@pytest.fixture
def features():
    return results.install, gate.install


@pytest.fixture
def verification(shell):
    return results.results_of(shell).verification


@pytest.fixture
def verify(user, verification):
    def pressed():
        user.press("F5")
        user.settle()
        return verification.report.status

    return pressed


def panel(shell, user, action, name):
    shell.actions[action].trigger()
    user.settle()
    return shell.service(gate.GateFeature).panels[name].content


def standings(rows):
    return [each.standing for each in rows.rows]


def click_cell(user, table, row, column=0, modifiers=Qt.KeyboardModifier.NoModifier):
    user.click(table, table.visualRect(table.model().index(row, column)).center(), modifiers)


def planned(user):
    user.press("Ctrl+E")
    dialog = user.dialog()
    user.wait_until(lambda: dialog.plan)
    return dialog


def write(user, dialog, path):
    user.click(dialog.write)
    user.wait_until(lambda: not dialog.isActiveWindow() or user.dialog() is not dialog)
    user.choose_file(path)


def test_export_verifies_a_stale_project_and_offers_the_admitted_rules(document, user, verify, verification, tmp_path):
    document.load(CLEAN)
    assert verify() == "clean"
    document.apply("Add", CLASH)
    dialog = planned(user)
    assert (verification.stale, verification.report.status) == (False, "conflicts")
    assert standings(dialog.list) == ["Withheld", "Withheld", "Admitted"] and "vent.state" in dialog.list.rows[0].text
    assert dialog.write.text() == "Export 1 admitted rule…"
    write(user, dialog, tmp_path / "out.json")
    user.settle()
    assert exported_ids(tmp_path / "out.json") == ["lamp"]
    assert json.loads(receipt_path(tmp_path / "out.json").read_text())["export"]["outcome"] == "admitted"
    assert "2 rules withheld" in user.banners()[0]


def test_an_edit_while_the_export_verifies_is_verified_too(document, user):
    document.load(CLEAN)
    user.press("Ctrl+E")
    dialog = user.dialog()
    document.apply("Add", CLASH)
    assert not dialog.write.isEnabled()
    assert user.wait_until(lambda: dialog.plan).admitted == ["lamp"]
    user.answer("Cancel")


def test_an_edit_while_the_file_is_chosen_needs_a_new_consent(document, user, tmp_path):
    document.load(CLEAN)
    dialog = planned(user)
    user.click(dialog.write)
    user.wait_until(lambda: user.dialog() is not dialog)
    document.apply("Add", CLASH)
    user.wait_until(lambda: dialog.plan)
    user.choose_file(tmp_path / "out.json")
    user.wait_until(
        lambda: dialog.plan and dialog.plan.target.name == "out.json" and "changed" in dialog.banner.label.text()
    )
    assert not (tmp_path / "out.json").exists()
    user.answer("Cancel")


def test_a_format_that_cannot_hold_the_rules_is_refused_by_name(document, user):
    document.load(CLEAN)
    dialog = planned(user)
    user.wait_until(lambda: all(row.standing != "…" for row in dialog.formats.rows))
    fits = {row.subject: (row.standing, row.text) for row in dialog.formats.rows}
    assert (fits["SCXML (.scxml)"], fits["Rule JSON (.json)"]) == (("No", "It cannot hold rules"), ("Yes", ""))
    dialog.formats.go_to(list(fits).index("SCXML (.scxml)"))
    user.wait_until(lambda: dialog.plan)
    assert not dialog.write.isEnabled() and "open" in " ".join(dialog.plan.refusals)
    user.answer("Cancel")


def test_a_finding_is_accepted_with_a_reason_and_revoked(shell, document, user, verify, verification):
    document.load(CLASH)
    assert not shell.actions["gate.accept"].isEnabled()
    verify()
    user.press("F8")
    user.click("Accept…")
    assert not user.find("Accept", within=user.dialog()).isEnabled()
    user.fill("Reason", "OPS-7")
    user.settle()
    assert [each.reason for each in document.project.accepted] == ["OPS-7"]
    assert (verification.stale, verification.report.status) == (False, "clean")
    listed = panel(shell, user, "gate.diff", "baseline")
    assert standings(listed.list) == ["Accepted"]
    click_cell(user, listed.list, 0)
    user.click("Revoke Acceptance")
    assert verify() == "conflicts"


def test_a_cascade_is_marked_as_intended_from_its_rules(shell, document, user, verify):
    document.load(CASCADE)
    verify()
    document.select([])
    assert not shell.actions["gate.intend"].isEnabled()
    document.select([Ref("rule", "lamp"), Ref("rule", "follow")])
    shell.actions["gate.intend"].trigger()
    assert verify() == "clean" and document.project.accepted[0].expires is None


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


def test_the_audit_adds_a_suggested_property_with_one_click(shell, document, user):
    document.load(project(*(rule(name, f"den.{name} == true", f"{name}.on := true") for name in ("heater", "cooler"))))
    coverage = panel(shell, user, "gate.audit", "coverage")
    assert {"Unchecked", "Approximated", "Modelled"} == set(standings(coverage.list))
    click_cell(user, coverage.suggested, 0)
    user.settle()
    assert [each.kind for each in document.project.properties] == ["never"] and not coverage.suggested.rows


def test_a_report_is_saved_and_a_damaged_history_is_announced(shell, document, user, tmp_path):
    shell.gate.history.path.parent.mkdir(parents=True, exist_ok=True)
    shell.gate.history.path.write_text("damaged" * 100)
    document.load(project(LAMP, OPEN, SHUT))
    shell.actions["gate.report"].trigger()
    user.choose_file(tmp_path / "report.html")
    user.settle()
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "damaged" in user.banners()[0]


def test_a_cascade_is_marked_as_intended_and_revoked_beside_the_finding(document, user, verify, verification):
    document.load(CASCADE)
    verify()
    user.press("F8")
    user.click("Intended")
    user.settle()
    assert verification.report.status == "clean"
    user.click("Revoke")
    user.settle()
    assert verification.report.status == "conflicts"


def test_the_export_lists_rules_by_their_titles(document, user):
    document.load(project(replace(LAMP, id="1699999999999", description="Hall lamp")))
    assert [row.subject for row in planned(user).list.rows] == ["Hall lamp"]
    user.answer("Cancel")


def test_f8_goes_on_from_where_an_accepted_finding_was(shell, document, user, verify):
    pairs = (
        (rule(f"a{n}", f"s{n}.go", f"t{n}.v := 1"), rule(f"b{n}", f"t{n}.v == 1", f"u{n}.v := 1")) for n in range(3)
    )
    document.load(project(*(each for pair in pairs for each in pair)))
    verify()
    listed = results.results_of(shell).findings.list
    third = listed.rows[3].refs
    user.press("F8", "F8")
    user.click("Intended")
    user.settle()
    user.press("F8")
    assert listed.current_entry.refs == third


def test_a_new_run_leaves_the_selection_in_the_history(shell, document, user, verify):
    document.load(CLEAN)
    verify()
    history = panel(shell, user, "view.history", "history")
    assert "Select one run." in user.find("Receipt").toolTip()
    click_cell(user, history.runs, 0)
    verify()
    assert len(history.entries) == 2 and history.runs.selected_rows() == [1]
    assert history.findings.hint == "No findings."


def test_only_a_cascade_can_be_called_intended_beside_the_finding(document, user, verify):
    document.load(
        project(rule("a", "s.x == 1", "lamp.on := true; s.y := 1"), rule("b", "s.y == 1", "lamp.on := false"))
    )
    verify()
    user.press("F8")
    with pytest.raises(LookupError):
        user.find("Intended")
    user.press("F8")
    assert user.find("Intended").isEnabled()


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


def test_the_history_sums_up_a_run_without_rules(shell, document, user, verify):
    document.load(example("fischer"))
    verify()
    history = panel(shell, user, "view.history", "history")
    click_cell(user, history.runs, 0)
    user.settle()
    assert history.summary.text() == "Run 1: 1 error, 0 warnings"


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


def test_all_findings_of_one_kind_are_accepted_at_once(shell, document, user, verify):
    document.load(
        project(OPEN, SHUT, replace(SHUT, id="ajar", then=rule("", "a.b", "vent.state := 1").then), *CASCADE.rules)
    )
    verify()
    user.press("F8")
    shell.actions["gate.accept_alike"].trigger()
    user.dialog()
    user.fill("Reason", "OPS-7")
    user.settle()
    assert [each.finding.kind for each in document.project.accepted] == ["state_conflict"] * 3


def test_a_possible_error_is_listed_once_with_its_unknown_and_the_assumptions(
    shell, document, user, verify, monkeypatch
):
    real = shell.verifier.verify

    async def doubted(*arguments):
        report = await real(*arguments)
        findings = tuple(replace(each, certain=False, unknowns=("the rain template",)) for each in report.findings)
        return replace(report, findings=findings, assumptions=("Devices answer at once.",))

    monkeypatch.setattr(shell.verifier, "verify", doubted)
    document.load(CLASH)
    assert verify() == "unverified"
    findings = results.results_of(shell).findings
    user.press("F8")
    assert [each.title for each in results.results_of(shell).verification.shown.entries] == [
        "Possible: conflicting writes",
        "Assumed",
    ]
    assert "the rain template" in findings.detail.sentence.text()
