"""An error that needs some outcome of an unknown is no conflict, and no proof either."""

import json

import pytest
from msgspec.structs import replace

from tests.gate.samples import CLASH, NEXT_WEEK, blocking, project, rule
from workbench.cli.verify import exit_code
from workbench.gate.acceptances import accept
from workbench.gate.reports.rendering import REPORTS, render_report
from workbench.model.report import Report, Undecided

UNSAFE = project(
    rule("unlock", "porch.motion == true", 'door.lock := "open"'),
    claims={"locked": 'never door.lock == "open"'},
    start={"door.lock": "shut"},
)


@pytest.fixture(autouse=True)
def every_finding_is_possible(gate, monkeypatch):
    real = gate.verifier.verify

    async def doubted(*arguments):
        report = await real(*arguments)
        findings = tuple(replace(each, certain=False, unknowns=("the rain template",)) for each in report.findings)
        return replace(report, findings=findings, assumptions=("Devices answer at once.",))

    monkeypatch.setattr(gate.verifier, "verify", doubted)


def test_a_possible_error_leaves_its_rules_unverified_until_it_is_accepted(verified):
    run = verified(CLASH)
    assert (run.status, run.report.withheld) == ("unverified", ["open", "shut"])
    assert [(each.reason, each.rules) for each in run.report.unverified] == [("possible", ("open", "shut"))]
    assert exit_code([run], "error") == 2
    accepted = verified(accept(CLASH, blocking(run.report), "it never rains", NEXT_WEEK))
    assert (accepted.status, accepted.report.withheld, accepted.report.unverified) == ("clean", [], ())


def test_a_possible_violation_leaves_its_property_unverified(verify):
    report = verify(UNSAFE)
    assert (report.status, report.properties[0].status) == ("unverified", "unverified")
    assert report.unverified[0].subject.id == "locked" and report.properties[0].traces


def test_what_a_check_itself_left_undecided_stays():
    assert Report(unverified=(Undecided("possible", "It may go wrong."),)).status == "unverified"


@pytest.mark.parametrize("kind", REPORTS)
def test_every_report_names_the_unknown_and_the_assumption(kind, gate, run, verified):
    text = run(render_report(kind, [verified(CLASH)], gate.verifier))
    assert "possible" in text.lower() and "the rain template" in text and "Devices answer at once." in text


def test_json_says_certain_only_if_false(gate, run, verified):
    (finding,) = json.loads(run(render_report("json", [verified(CLASH)], gate.verifier)))["findings"]
    assert (finding["certain"], finding["unknowns"]) == (False, ["the rain template"])
