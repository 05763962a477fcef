"""Model-written and model-labelled rule sets, one or more for each kind of conflict."""

import json
from pathlib import Path

import pytest

from tests.sketch import call, verified
from workbench.formats import rule_json

DIRECTED = {"state_cascade", "state_env_cascade", "agent_loop_cascade", "authority_escalation"}


def cases(name):
    listed = json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text(encoding="utf-8"))
    return pytest.mark.parametrize("case", listed, ids=[case["name"] for case in listed])


def key(kind, rules):
    return kind, tuple(rules if kind in DIRECTED else sorted(rules))


@cases("rules")
def test_conflicts(pool, case):
    project = rule_json.read(json.dumps(case["document"]))
    report = verified(pool, project)
    errors = [each for each in report.findings if each.severity == "error" and each.kind != "loop"]
    assert {key(each.kind, each.rules) for each in errors} == {key(**each) for each in case["findings"]}
    assert not report.unverified
    for finding in errors:
        if finding.example:
            assert any(step.move and step.move.fired for step in call(pool, "example", project, finding).steps)


@cases("rules")
def test_an_export_reads_back_the_same(case):
    project = rule_json.read(json.dumps(case["document"]))
    assert rule_json.read(rule_json.write(project)) == project


@cases("properties")
def test_properties(pool, case):
    (result,) = verified(pool, rule_json.read(json.dumps(case["document"]))).properties
    assert result.status == case["status"]
    assert bool(result.traces) == (case["status"] == "violated")
