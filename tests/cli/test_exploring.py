"""Looking into a verdict from the command line, and input that is in no file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.policies import SUPPORT_DESK
from workbench import api
from workbench.formats import project_file
from workbench.paths import EXAMPLES

DEAD_END = "stateDiagram-v2\n[*] --> a\na --> b: go\na --> [*]\n"
AUTOMATION = "- id: a\n  triggers: [{trigger: state, entity_id: light.a}]\n  actions: [{delay: 1}]\n"
SCXML = '<scxml xmlns="http://www.w3.org/2005/07/scxml"><final id="a"/></scxml>'


@pytest.fixture
def desk(command):
    return shutil.copy(SUPPORT_DESK, "desk.workbench.json")


def test_findings_come_with_examples_and_fixes(command, desk):
    findings = command("verify", desk, "--json", "--examples")[1]["findings"]
    bypass = next(each for each in findings if each["kind"] == "approval_gate_bypass")
    assert bypass["example"][-1]["messages"][-1] == {"from": "billing", "to": "refund", "text": "refund(amount = 501)"}
    assert all(each.get("example") for each in findings if each["severity"] == "error")
    code, told = command("explain", desk, bypass["id"], "--json")
    assert (code, told["finding"]) == (0, bypass)
    assert told["fixes"][0] == 'Put “approve finance” before the calls of "refund" that need it'
    printed = command("explain", desk, bypass["id"])[1]
    assert "About approval_gate_bypass:\n  **Error.** Some run calls a declared tool without" in printed
    assert command("explain", desk, "0000")[0] == 2


def test_a_property_is_checked_without_being_saved(command, desk):
    claims = ("never called(refund where amount > 5000)", "never called(refund)", "never called(refnud)", "never (")
    assert [command("check", desk, each)[0] for each in claims] == [0, 1, 2, 2]
    assert Path(desk).read_text() == SUPPORT_DESK.read_text()


def test_every_option_of_a_simulation_is_a_step(command, desk):
    steps = ["order.total := 2000", "event refund_request", "pay"]
    options = command("simulate", desk, *steps, "--json")[1]["options"]
    (answer,) = (each for each in options if "Finance" in each)
    outcomes = command("simulate", desk, *steps, answer, "--json")[1]["options"]
    traces = [command("simulate", desk, *steps, answer, each, "--json")[1]["trace"] for each in outcomes]
    assert sorted(trace[-1]["messages"][0]["text"] for trace in traces) == ["granted", "refused"]
    assert len(command("simulate", desk, *steps, answer, "--paths", "1", "--json")[1]["paths"]) == 2
    assert command("simulate", desk, "order.total := 9999")[0] == 2


def test_no_verdict_blocks_a_conversion(command):
    Path("m.mmd").write_text(DEAD_END)
    assert command("convert", "m.mmd", "m.workbench.json")[0] == 0
    assert command("verify", "m.workbench.json", "--json")[1]["findings"][0]["kind"] == "dead_end"
    assert [command("convert", "m.mmd", "m.workbench.json", *more)[0] for more in ((), ("--force",))] == [2, 0]
    assert command("convert", "m.mmd", "m.json")[0] == 2


def test_rules_are_read_from_standard_input(command):
    words = [sys.executable, "-m", "workbench.cli", "verify", "-", "--json"]
    done = subprocess.run(words, input=b"\xef\xbb\xbf" + Path("clash.json").read_bytes(), capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["withheld"]) == (1, ["open", "shut"])


@pytest.mark.parametrize(
    ("text", "size"),
    [(DEAD_END, (0, 1)), (f"```mermaid\n{DEAD_END}```", (0, 1)), (AUTOMATION, (1, 0)), (SCXML, (0, 1))],
)
def test_the_format_of_a_text_is_recognised(text, size):
    project = api.read(api.Text(text))
    assert (len(project.rules), len(project.machines)) == size


@pytest.mark.parametrize(
    "source", [api.Text("hello"), api.Text("{"), api.Text("[]", "doc"), [], [{"id": {1}}], {"rules": 7}]
)
def test_bad_input_in_memory_is_unverified_and_names_no_file(source):
    run = api.verify(source)
    assert (run.status, run.report.unverified[0].reason) == ("unverified", "bad_input")
    assert "workbench-" not in run.report.unverified[0].message


def test_the_schema_accepts_the_examples_and_refuses_a_misspelt_key(command):
    validator = jsonschema.Draft202012Validator(schema := api.schema())
    validator.check_schema(schema)
    for path in EXAMPLES.iterdir():
        validator.validate({"$schema": "s.json"} | json.loads(path.read_text(encoding="utf-8")))
    assert not validator.is_valid({"workbench": 1, "tools": [{"name": "a", "risc": "high"}]})
    assert not validator.is_valid({"workbench": 1, "rules": [{"when": "a.b"}]})


def test_the_published_schema_is_todays(request):
    published = json.loads((request.config.rootpath / "docs" / "project.schema.json").read_text(encoding="utf-8"))
    assert published == api.schema(), "run: workbench schema > docs/project.schema.json"


def test_a_file_keeps_its_link_to_the_schema(tmp_path):
    text = json.dumps({"$schema": "s.json", "workbench": project_file.VERSION, "name": "n"}, indent=2) + "\n"
    (tmp_path / "copy.json").write_text(text)
    assert project_file.write(api.read(tmp_path / "copy.json")) == text
