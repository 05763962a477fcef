import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import sketch
from tests.gate.samples import CASCADE, CLASH, CLEAN, FOLLOW, NEXT_WEEK, OPEN, SHUT, exported_ids, project, rule, saved
from workbench import __version__
from workbench.cli import arguments, invocation
from workbench.formats import registry
from workbench.gate.gate import Gate
from workbench.model.project import Settings
from workbench.paths import EXAMPLES


def process(*words, flags=()):
    return subprocess.run([sys.executable, *flags, "-m", "workbench.cli", *words], capture_output=True, text=True)


def first_id(command, *words):
    return command("verify", *words, "--json")[1]["findings"][0]["id"]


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


def test_a_fault_of_the_program_does_not_exit_like_a_verdict(command, monkeypatch):
    monkeypatch.delattr(Gate, "run")
    code, report = command("verify", "clean.json", "--json")
    assert (code, report["status"], report["unverified"][0]["reason"]) == (2, "unverified", "crash")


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


def test_export_and_recheck(command):
    code, text = command("export", "clash.json", "out.json")
    assert code == 1 and "--admitted" in text and not Path("out.json").exists()
    code, report = command("export", "clash.json", "out.json", "--admitted", "--json")
    assert (code, report["written"]) == (0, ["out.json", "out.json.receipt.json"])
    assert command("recheck", "out.json")[0] == 0
    saved(CLEAN, Path("out.json"))
    assert command("recheck", "out.json", "--json")[1]["holds"] is False
    for source, target in (("missing.json", "x.json"), ("clean.json", "x.docx"), ("clean.json", "no/folder.json")):
        assert command("export", source, target, "--admitted")[0] == 2


def test_a_picture_is_never_blocked(command):
    assert command("export", "clash.json", "out.svg")[0] == 0
    assert "shut" in Path("out.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("place", [("p.workbench.json",), ("clash.json", "--policy", "team.workbench.json")])
def test_with_a_baseline_ci_can_fail_on_new_findings_alone(command, place):
    assert command("baseline", *place)[0] == 0
    assert [command("verify", *place, *more)[0] for more in ((), ("--fail-on", "new"))] == [1, 0]
    saved(project(FOLLOW), Path("more.json"))
    code, report = command("diff", place[0], "more.json", *place[1:], "--json")
    assert (code, len(report["new"]), len(report["known"]), report["resolved"]) == (1, 1, 1, [])
    assert command("baseline", *place, "--clear")[0] == 0
    assert "no baseline" in command("diff", *place)[1]


@pytest.mark.parametrize("place", [("p.workbench.json",), ("clash.json", "--policy", "team.workbench.json")])
def test_a_finding_is_accepted_listed_and_revoked(command, place):
    name = first_id(command, place[0])
    assert command("accept", *place, name, "--reason", "OPS-1")[0] == 2
    assert command("accept", *place, name, "--intended")[0] == 2
    assert command("accept", *place, "00000000", "--reason", "OPS-1", "--until", NEXT_WEEK)[0] == 2
    assert command("accept", *place, name, "--reason", "OPS-1", "--until", NEXT_WEEK)[0] == 0
    assert command("export", place[0], "out.json", *place[1:])[0] == 0
    assert command("export", place[0], place[-1], *place[1:])[0] == 2
    assert "in force" in command("accept", *place)[1]
    assert command("accept", *place, name, "--revoke")[0] == 0
    assert command("verify", *place)[0] == 1


def test_rule_json_cannot_keep_a_baseline_and_says_where_to_put_it(command):
    code, text = command("baseline", "clash.json")
    assert code == 2 and "--policy" in text


def test_a_cascade_is_marked_as_intended(command):
    saved(CASCADE, Path("c.workbench.json"))
    assert command("accept", "c.workbench.json", first_id(command, "c.workbench.json"), "--intended")[0] == 0
    assert command("verify", "c.workbench.json")[0] == 0


def test_a_change_is_applied_whole_or_not_at_all(command):
    fan, before = rule("fan", "attic.temp > 30", "attic.fan := true"), Path("clean.json").read_bytes()
    saved(project(fan, SHUT), Path("bad.json"))
    saved(project(fan), Path("good.json"))
    assert [
        command(*words)[0] for words in (("dry-run", "clean.json", "good.json"), ("apply", "clean.json", "bad.json"))
    ] == [0, 1]
    assert Path("clean.json").read_bytes() == before
    code, report = command("apply", "clean.json", "bad.json", "--remove", OPEN.id, "--json")
    assert (code, report["applied"], exported_ids(Path("clean.json"))) == (0, True, ["lamp", "fan", "shut"])


def test_audit_adds_the_property_that_it_suggests(command):
    switches = (rule(name, f"den.{name} == true", f"{name}.on := true") for name in ("heater", "cooler"))
    path = saved(project(*switches), Path("den.workbench.json"))
    (suggestion,) = command("audit", path, "--json")[1]["suggestions"]
    assert command("audit", path, "--add", suggestion["id"])[0] == 0
    assert [each.id for each in registry.read([path]).project.properties] == [suggestion["id"]]


def test_history_lists_compares_restores_and_prunes(command):
    command("verify", "clash.json")
    command("verify", "clean.json")
    assert [each["id"] for each in command("history", "list", "clash.json", "--json")[1]["runs"]] == [1]
    assert "conflicts" in command("history")[1] and json.loads(command("history", "show", 2)[1])["status"] == "clean"
    assert "1 resolved" in command("history", "compare", 1, 2)[1]
    assert [command("history", "restore", 1, "back.workbench.json")[0] for _ in range(2)] == [0, 2]
    assert registry.read([Path("back.workbench.json")]).project.rules == CLASH.rules
    assert command("history", "prune", "--keep", 0) == (0, "Removed 2 runs.\n")
    assert command("history", "show", 1)[0] == 2


def test_health_passes_and_fails_when_it_should(command, monkeypatch):
    code, report = command("health", "--json")
    assert (code, [each["fault"] for each in report["tests"] if each["fault"]]) == (0, [])
    monkeypatch.setenv("WORKBENCH_DATA_DIR", "clean.json/below")
    code, text = command("health")
    assert code == 2 and "FAILED  the history" in text


def test_only_a_long_run_reports_progress_and_on_standard_error(pool, capsys, monkeypatch, tmp_path):
    options = arguments.parse(["verify", str(saved(CLASH, tmp_path / "a.json")), "--json", "--no-cache"])
    for interval, expected in ((3600, False), (0, True)):
        monkeypatch.setattr(invocation, "_LOG_INTERVAL_S", interval)
        invocation.run_on(pool, options)
        printed = capsys.readouterr()
        assert json.loads(printed.out)["status"] == "conflicts" and bool(printed.err) == expected


def test_the_real_process_imports_nothing_heavy_and_writes_nothing_beside_its_input(tmp_path):
    source = saved(CLASH, tmp_path / "rules.json")
    assert process("verify", source).returncode == 1
    done = process("verify", source, "--json", "--no-cache", flags=("-X", "importtime"))
    assert json.loads(done.stdout)["status"] == "conflicts"
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "msgspec" in imported
    assert imported.isdisjoint(
        {"PySide6", "maude", "networkx", "sqlite_utils", "jinja2", "lxml", "yaml", "socketserver"}
    )
    assert list(tmp_path.iterdir()) == [source]


def test_version_and_help_import_none_of_the_product():
    done = process("--version", flags=("-X", "importtime"))
    assert __version__ in done.stdout and "msgspec" not in done.stderr and "asyncio" not in done.stderr
    assert "recheck" in process("--help").stdout


@pytest.mark.parametrize(
    "words",
    [["verfy", "a.json"], ["verify"], ["verify", "a", "--timeout", "nan"], ["accept", "a", "--until", "1/2/30"]],
)
def test_a_mistake_in_the_arguments_exits_with_2(words):
    with pytest.raises(SystemExit) as stop:
        arguments.parse(words)
    assert stop.value.code == 2


def test_the_manual_names_every_command_and_option(request, capsys):
    manual = (request.config.rootpath / "docs" / "command-line.md").read_text(encoding="utf-8")
    for name in arguments._COMMANDS:
        with pytest.raises(SystemExit):
            arguments.parse([name, "--help"])
        for word in (f"workbench {name}", *re.findall(r"--[a-z-]{3,}", capsys.readouterr().out)):
            assert word in manual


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


def test_a_finding_across_files_is_accepted_in_a_policy(command):
    saved(project(FOLLOW), Path("follow.json"))
    paths, policy = ("clean.json", "follow.json"), ("--policy", "team.workbench.json")
    assert command("accept", *paths, first_id(command, *paths, "--together"), "--intended", *policy)[0] == 0
    assert command("export", *paths, "out.json", *policy)[0] == 0


def test_a_policy_does_not_claim_to_revoke_what_the_input_accepts(command):
    finding = first_id(command, "p.workbench.json")
    command("accept", "p.workbench.json", finding, "--reason", "r", "--until", NEXT_WEEK)
    code, printed = command("accept", "p.workbench.json", finding, "--revoke", "--policy", "team.workbench.json")
    assert code == 2 and "holds no acceptance" in printed


def test_rule_json_is_not_changed_in_place_if_it_would_lose_a_part_of_the_change(command):
    before = Path("clean.json").read_text()
    batch = sketch.project(
        sketch.variable("vent.temp", "integer"),
        rule("shut", "vent.temp < 26", 'vent.state := "shut"'),
        'reachable vent.state == "shut"',
    )
    code, printed = command(
        "apply", "clean.json", saved(batch, Path("batch.workbench.json")), "--allow-weaker", "vent.temp"
    )
    assert code == 2 and 'variable "vent.temp"' in printed and 'property "p0"' in printed
    assert Path("clean.json").read_text() == before


@pytest.mark.parametrize("wrap", [lambda rules: rules, lambda rules: {"name": "Site", "rules": rules}])
def test_rule_json_keeps_its_form_when_it_is_changed_in_place(command, wrap):
    kept = {"id": "dim", "thing_id": "lamp", "trigger": ["env_gte", "lux", 40], "actions": []}
    Path("r.json").write_text(json.dumps(wrap([kept])))
    assert command("apply", "r.json", "clean.json")[0] == 0
    added = json.loads(Path("clean.json").read_text())["rules"]
    assert json.loads(Path("r.json").read_text()) == wrap([kept, *added])


def test_an_export_names_the_fields_that_no_check_reads(command):
    entry = {"id": "r", "thing_id": "lamp", "trigger": ["always"], "actions": [], "authority_required": 2, "else": []}
    Path("r.json").write_text(json.dumps([entry]))
    assert 'the field "else" is kept' in command("export", "r.json", "out.json")[1]
    assert json.loads(Path("out.json").read_text())["rules"] == [entry | {"priority": 1}]


def test_two_reports_do_not_share_a_file(command):
    assert command("verify", "clean.json", "--sarif", "report", "--junit", "report")[0] == 2


def test_an_export_that_fails_for_another_reason_than_a_conflict_exits_with_2(command):
    assert command("export", "clash.json", "missing/out.json", "--admitted")[0] == 2
    code, printed = command("export", "clash.json", "out.png")
    assert code == 2 and "NAME.svg" in printed


def test_a_dry_run_names_the_property_that_a_batch_replaces(command):
    for name, state in (("site", "open"), ("batch", "ajar")):
        claims = {"safe": f'never vent.state == "{state}"'}
        saved(project(SHUT, claims=claims, start={"vent.state": "shut"}), Path(f"{name}.json"))
    assert 'The property "safe" is replaced.' in command("dry-run", "site.json", "batch.json")[1]
    assert command("dry-run", "site.json", "site.json", "--json")[1]["replaced"] == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
@pytest.mark.parametrize(("redirection", "code"), [(">/dev/full", 2), (">/dev/full 2>&1", 2), (">&-", 0)])
def test_output_that_cannot_be_written_gives_no_traceback(command, redirection, code):
    line = f'"$0" -m workbench.cli verify clean.json --json {redirection}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert done.returncode == code and "Traceback" not in done.stderr


@pytest.mark.parametrize("words", [("verify", "clean.json"), ("export", "clean.json", "out.json")])
def test_the_timeout_covers_reading(command, monkeypatch, words):
    monkeypatch.setattr("workbench.gate.inputs._LEAST_SECONDS", 0)
    monkeypatch.setattr(registry, "read", lambda paths: any(False for _ in itertools.count()))
    code, report = command(*words, "--timeout", "0.1", "--json")
    assert (code, report["unverified"][0]["reason"]) == (2, "timeout")
    assert "clean.json" in report["unverified"][0]["message"]
