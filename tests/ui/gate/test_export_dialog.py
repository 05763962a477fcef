import json

from msgspec.structs import replace

from tests.gate.samples import CLASH, CLEAN, LAMP, exported_ids, project
from tests.ui.gate.driving import standings
from workbench.gate.receipts import receipt_path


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


def test_the_export_lists_rules_by_their_titles(document, user):
    document.load(project(replace(LAMP, id="1699999999999", description="Hall lamp")))
    assert [row.subject for row in planned(user).list.rows] == ["Hall lamp"]
    user.answer("Cancel")
