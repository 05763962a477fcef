import re

import pytest
from msgspec.structs import replace

from tests.gate.samples import CLASH, CLEAN, project, rule
from workbench.formats import registry
from workbench.gate.export import plan_export, write_export
from workbench.gate.inputs import Origin
from workbench.model.problems import ProblemsError
from workbench.model.project import Settings
from workbench.model.refs import Ref

VARIABLES = "vars Id X M : String . vars When V : Expr . vars B A : Actions . var F : Facts ."


def module(equations):
    return f"fmod OWN is including CHECKS . {VARIABLES}\n{equations}\nendfm\n"


@pytest.fixture
def checked(gate, run, tmp_path):
    def report(text, content=CLEAN, timeout=60):
        (tmp_path / "own.maude").write_text(text, encoding="utf-8")
        content = replace(content, settings=Settings(checks_file="own.maude"))
        return run(gate.verify(content, tmp_path / "p.workbench.json", timeout))

    return report


def test_the_example_in_the_manual_finds_its_fault_and_withholds_the_rule(gate, run, checked, request, tmp_path):
    manual = (request.config.rootpath / "docs" / "gate.md").read_text(encoding="utf-8")
    content = project(
        rule("careless", "porch.motion == true", 'door.lock := "open"'),
        rule("careful", "porch.motion == true and alarm.armed == false", 'door.lock := "open"'),
        rule("lamp", "porch.motion == true", 'porch.light := "on"'),
    )
    report = checked(re.search(r"```maude\n(.*?)```", manual, re.DOTALL)[1], content)
    assert [(each.kind, each.rules) for each in report.findings if each.blocks] == [("project_check", ("careless",))]
    content = replace(content, settings=Settings(checks_file="own.maude"))
    plan = run(plan_export(gate, content, tmp_path / "out.workbench.json", Origin((tmp_path / "p.workbench.json",))))
    assert plan.refusals == ()
    assert plan.admitted == ["lamp"] and "project_checks" in plan.final.receipt.engine
    plan = run(plan_export(gate, content, tmp_path / "own.maude", Origin((tmp_path / "p.workbench.json",))))
    with pytest.raises(ProblemsError, match="is an input"):
        write_export(gate, plan, admitted_only=True)


def test_names_stay_text_and_an_edit_of_the_file_is_never_answered_from_the_cache(gate, checked):
    odd = project(replace(CLEAN.rules[0], id='a") . endfm\n\\ żółć *** ('))
    assert checked(module("eq check(rule(Id, When, A, F)) = fine ."), odd).status == "clean"
    gate.flush()
    (finding,) = checked(module('eq check(rule(Id, When, A, F)) = error(Id, "é " + Id) .'), odd).findings
    assert (finding.rules, finding.message) == ((odd.rules[0].id,), "é " + odd.rules[0].id)


def test_checks_see_machines_and_the_whole_model(checked, tmp_path):
    (tmp_path / "m.mmd").write_text("stateDiagram-v2\n[*] --> A\nA --> A : again\n")
    content = replace(registry.read([tmp_path / "m.mmd"]).project, rules=CLEAN.rules)
    equations = """
        eq check(transition(M, X, When, A, target(X) & F)) = warning(at(M, X), "It loops.") .
        eq checkAll(Ms:Model rule(Id, When, A, F) rule(X, V, B, G:Facts) Ns:Model) = error(project, "Two rules.") ."""
    report = checked(module(equations), content)
    own = [(each.severity, each.elements) for each in report.findings if each.kind == "project_check"]
    assert own == [("warning", (Ref("state", "A", content.machines[0].id),)), ("error", ())]
    assert report.admitted == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (module("eq check(rool(Id)) = fine ."), "line 2"),
        (module(""), "an equation for check"),
        (module("op todo : -> Findings . eq check(rule(Id, When, A, F)) = todo ."), "stuck at todo"),
        (module('eq check(rule(Id, When, A, F)) = error("nobody", "x") .'), "nobody"),
        (module("eq check(rule(Id, When, A, F)) = fine .") + "ls\n", "not the command ls"),
        ("fmod OWN is including CHECKS .", "no end"),
        ("", "no module"),
    ],
)
def test_checks_that_do_not_work_leave_every_rule_undecided(checked, text, cause):
    report = checked(text)
    assert (report.status, report.admitted) == ("unverified", [])
    assert cause in report.unverified[0].message


def test_a_missing_file_and_an_endless_check_are_unverified(gate, run, checked):
    missing = run(gate.verify(replace(CLEAN, settings=Settings(checks_file="gone.maude"))))
    assert missing.status == "unverified" and "gone.maude" in missing.unverified[0].message
    endless = module("op spin : Nat -> Findings . eq spin(N:Nat) = spin(N:Nat) . eq checkAll(Ms:Model) = spin(0) .")
    assert checked(endless, timeout=1).unverified[-1].reason == "timeout"


def test_a_command_hidden_behind_a_syntax_error_does_not_run(checked, tmp_path):
    mark = tmp_path / "mark"
    assert checked(f"fmod A B .\nls ; touch {mark}\nendfm\n").status == "unverified"
    assert not mark.exists()


def test_one_project_s_modules_reach_no_other_verdict(gate, checked, verify):
    gate.use_cache = False
    checked("fmod CONFLICTS is sort S . endfm\n" + module('eq checkAll(Ms:Model) = error(project, "Mine.") .'))
    assert [each.kind for each in verify(CLASH).findings] == ["state_conflict"]
    assert checked("fmod OTHER is including OWN . endfm").status == "unverified"
