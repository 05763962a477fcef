import pytest
from msgspec.structs import replace

from tests.gate.samples import CASCADE, CLASH, OPEN, SHUT, project, rule
from tests.ui.gate.driving import click_cell, panel, standings
from workbench.model.refs import Ref
from workbench.ui import results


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
