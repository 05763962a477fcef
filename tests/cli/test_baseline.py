from pathlib import Path

import pytest

from tests.gate.samples import FOLLOW, project, saved


@pytest.mark.parametrize("place", [("p.workbench.json",), ("clash.json", "--policy", "team.workbench.json")])
def test_with_a_baseline_ci_can_fail_on_new_findings_alone(command, place):
    assert command("baseline", *place)[0] == 0
    assert [command("verify", *place, *more)[0] for more in ((), ("--fail-on", "new"))] == [1, 0]
    saved(project(FOLLOW), Path("more.json"))
    code, report = command("diff", place[0], "more.json", *place[1:], "--json")
    assert (code, len(report["new"]), len(report["known"]), report["resolved"]) == (1, 1, 1, [])
    assert command("baseline", *place, "--clear")[0] == 0
    assert "no baseline" in command("diff", *place)[1]


def test_rule_json_cannot_keep_a_baseline_and_says_where_to_put_it(command):
    code, text = command("baseline", "clash.json")
    assert code == 2 and "--policy" in text
