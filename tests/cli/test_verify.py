import itertools
import json
import re
from pathlib import Path

import pytest

from tests.cli.running import first_id
from tests.gate.samples import CLASH, FOLLOW, NEXT_WEEK, SHUT, exported_ids, project, rule, saved
from workbench.cli import arguments, invocation
from workbench.formats import registry
from workbench.model.project import Settings
from workbench.paths import EXAMPLES


def test_verify_gives_the_contracts_json_and_exit_codes(command):
    code, report = command("verify", "clash.json", "--json")
    assert (code, report["status"], report["unverified"]) == (1, "conflicts", [])
    assert (report["admitted"], report["withheld"]) == (["lamp"], ["open", "shut"])
    assert report["counts"] == {"rules": 3, "states": 0, "transitions": 0} and report["duration_s"] > 0
    (finding,) = report["findings"]
    assert (finding["kind"], finding["severity"], finding["variable"]) == ("state_conflict", "error", "vent.state")
    assert command("verify", "clean.json")[0] == 0
    assert command("verify", "clash.json", "--no-cache", "--timeout", "0")[0] == 2


@pytest.mark.parametrize("content", [None, b"", b"{", b"\xff\xfe[\x00", b'{"rules": 7}', b"[" * 100_000], ids=range(6))
def test_bad_input_is_one_json_object_too(command, content):
    if content is not None:
        Path("bad.json").write_bytes(content)
    code, report = command("verify", "bad.json", "--json")
    assert (code, report["status"], report["admitted"]) == (2, "unverified", [])
    assert report["unverified"][0]["reason"] == "bad_input" and "bad.json" in report["unverified"][0]["message"]


def test_a_parametric_property_has_a_region_and_a_trace(command):
    code, report = command("verify", EXAMPLES / "coffee-machine.workbench.json", "--json")
    reached = next(each for each in report["properties"] if each["reachable"])
    assert code == 0 and reached["exact"] and len(reached["trace"]) > 1
    rows = [row for part in reached["region"] for row in part]
    assert rows and all(row.keys() == {"coefficients", "constant", "relation"} for row in rows)


def test_several_files_are_checked_apart_or_together(command):
    saved(project(SHUT), Path("more.json"))
    assert command("verify", "clean.json", "more.json", "--apart")[0] == 0
    code, text = command("verify", "clean.json", "more.json")
    assert code == 1 and re.search(r"--apart.\n(clean|more)\.json:\d+: error: ", text)
    assert command("verify", "clean.json", "p.workbench.json", "--together")[0] == 2
    assert command("verify", "missing.json", "clean.json")[0] == 2


def test_reports_go_to_files_but_never_over_an_input(command):
    assert command("verify", "clash.json", "--sarif", "r.sarif", "--junit", "r.xml", "--html", "r.html")[0] == 1
    assert all("vent.state" in Path(name).read_text(encoding="utf-8") for name in ("r.sarif", "r.xml", "r.html"))
    assert command("verify", "clean.json", "--sarif", "clean.json")[0] == 2
    assert exported_ids(Path("clean.json")) == ["open", "lamp"]


def test_only_a_long_run_reports_progress_and_on_standard_error(pool, capsys, monkeypatch, tmp_path):
    options = arguments.parse(["verify", str(saved(CLASH, tmp_path / "a.json")), "--json", "--no-cache"])
    for interval, expected in ((3600, False), (0, True)):
        monkeypatch.setattr(invocation, "_LOG_INTERVAL_S", interval)
        invocation.run_on(pool, options)
        printed = capsys.readouterr()
        assert json.loads(printed.out)["status"] == "conflicts" and bool(printed.err) == expected


NOTHING_PASSES = (
    "fmod OWN is including CHECKS . var Id : String . var W : Expr . var A : Actions . var F : Facts .\n"
    'eq check(rule(Id, W, A, F)) = error(Id, "No.") . endfm'
)


@pytest.mark.parametrize("order", [1, -1])
def test_inputs_that_are_deployed_together_keep_their_checks_and_acceptances(command, order):
    Path("site").mkdir()
    Path("site/own.maude").write_text(NOTHING_PASSES)
    saved(project(SHUT, settings=Settings(checks_file="own.maude")), Path("site/s.workbench.json"))
    saved(project(FOLLOW), Path("follow.json"))
    paths = ["follow.json", "site/s.workbench.json"][::order]
    assert command("verify", *paths, "--together", "--json")[1]["admitted"] == []
    assert command("export", *paths, "out.json")[0] == 1
    command("accept", "p.workbench.json", first_id(command, "clash.json"), "--reason", "r", "--until", NEXT_WEEK)
    saved(project(rule("fan", "attic.temp > 30", "attic.fan := true")), Path("fan.json"))
    assert command("verify", *["fan.json", "p.workbench.json"][::order], "--together")[0] == 0


def test_one_input_does_not_loosen_or_replace_the_policy_of_another(command):
    saved(project(settings=Settings(severities=(("state_conflict", "info"),))), Path("lax.workbench.json"))
    code, printed = command("verify", "lax.workbench.json", "p.workbench.json", "--together")
    assert code == 2 and "setting severities differs" in printed
    for name in "ab":
        saved(project(settings=Settings(checks_file=f"{name}.maude")), Path(f"{name}.workbench.json"))
    code, printed = command("verify", "a.workbench.json", "--policy", "b.workbench.json")
    assert code == 2 and "another checks_file" in printed


def test_two_reports_do_not_share_a_file(command):
    assert command("verify", "clean.json", "--sarif", "report", "--junit", "report")[0] == 2


@pytest.mark.parametrize("words", [("verify", "clean.json"), ("export", "clean.json", "out.json")])
def test_the_timeout_covers_reading(command, monkeypatch, words):
    monkeypatch.setattr("workbench.gate.inputs._LEAST_SECONDS", 0)
    monkeypatch.setattr(registry, "read", lambda paths: any(False for _ in itertools.count()))
    code, report = command(*words, "--timeout", "0.1", "--json")
    assert (code, report["unverified"][0]["reason"]) == (2, "timeout")
    assert "clean.json" in report["unverified"][0]["message"]
