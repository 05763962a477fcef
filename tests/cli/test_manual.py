"""Runs the commands and examples in the README and the manual, and follows their links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.formats.reading import SAMPLES
from tests.gate.samples import CASCADE, CLASH, saved
from workbench.cli import arguments
from workbench.model.findings import KINDS
from workbench.paths import EXAMPLES

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND = re.compile(r"^(\$ )?(?:workbench|packaging/start) +([a-z].*)\n", re.M)
EXAMPLE = re.compile(r"```(json|yaml)\n([^`]*)```\n\nVerdict: `(\w+)`(?:, with `(\w+)`)?\.")
AUTOMATION = """\
- id: {0}
  triggers: [{{trigger: time, at: "19:00:00"}}]
  actions: [{{action: light.turn_on, target: {{entity_id: light.{0}}}}}]
"""
STAND_INS = {"FILE", "PATH"}  # A command on one of these is only parsed.
UNREADABLE = "- id: odd\n  triggers: [{trigger: time, when: soon}]\n  actions: [{delay: 1}]\n"


def commands_in(page):
    """Each with what is shown as its output, which only a line that starts with a prompt has."""
    for block in re.findall(r"```(?:sh|console)?\n(.*?)```|```\w+\n.*?```", page.read_text(encoding="utf-8"), re.S):
        for match in COMMAND.finditer(block):
            shown = block[match.end() :].partition("$ ")[0] if match[1] else ""
            yield shlex.split(match[2].replace("~/", ""), comments=True), shown


def write_files():
    for name, content in (("rules.json", CLASH), ("site.workbench.json", CLASH), ("workflow.json", CASCADE)):
        saved(content, Path(name))
    for home, extra in (("homeassistant", ""), ("config", UNREADABLE)):
        Path(home, "packages").mkdir(parents=True)
        main = "automation: !include automations.yaml\nhomeassistant:\n  packages: !include_dir_named packages\n"
        Path(home, "configuration.yaml").write_text(main)
        Path(home, "automations.yaml").write_text(AUTOMATION.format("hall") + extra)
        Path(home, "packages", "outside.yaml").write_text("automation:\n" + AUTOMATION.format("shed"))
    Path("porch.yaml").write_text(AUTOMATION.format("porch"))
    shutil.copy(SAMPLES / "kettle.imi", "model.imi")
    shutil.copy(SAMPLES / "kettle.imiprop", "property.imiprop")
    shutil.copy(EXAMPLES / "support-desk.workbench.json", "desk.workbench.json")
    for name in ("charger", "project"):
        shutil.copy(EXAMPLES / "railway-crossing.workbench.json", f"{name}.workbench.json")
    shutil.copy(SAMPLES / "kettles.xml", "train-gate.xml")
    Path("model.xta").write_text("process P() { state on; init on; trans on -> on {}; }\nsystem P;\n")
    Path("queries.q").write_text("A[] not deadlock\n")
    for examples in ("resources/examples", "resources/homes"):
        shutil.copytree(ROOT / examples, examples)


def timeless(text):
    return re.sub(r"\((cached|[0-9.]+ s)\)", "", text)


@pytest.mark.parametrize("page", [each for each in PAGES if any(commands_in(each))], ids=lambda each: each.name)
def test_the_commands_of_a_page_work_in_their_order(command, page):
    write_files()
    for words, shown in commands_in(page):
        words = words[: next((at for at, word in enumerate(words) if word in ("<", ">", "|")), None)]
        options = arguments.parse(words)
        inputs = [*(getattr(options, "paths", None) or ()), *(getattr(options, "input", None) or ())]
        if inputs and all(path.exists() for path in inputs):
            code, printed = command(*words)
            assert code in (0, 1), (words, printed)
            assert not shown or timeless(printed) == timeless(shown)
        else:
            assert {path.name for path in inputs if not path.exists()} <= STAND_INS


def blocks_in(name, language):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    return [block for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M) if kind == language]


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True, **options).stdout


def test_the_examples_of_the_console_run(tmp_path):
    session, module, *_ = blocks_in("console.md", "")
    (tmp_path / "tank.maude").write_text(module)
    typed = session.partition("TANK> ")[2]
    assert "Solution 1" in python("-m", "workbench.cli", "maude", "tank.maude", input=typed, cwd=tmp_path)
    (code,) = blocks_in("console.md", "python")
    assert python("-c", code + "print(found.ending)", cwd=tmp_path) == "solution_bound\n"


def test_the_example_of_an_mcp_client_runs(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "support-desk.workbench.json", tmp_path / "desk.workbench.json")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (code,) = blocks_in("mcp.md", "python")
    # The client passes on only a few variables, and the server must not use the real history.
    code = code.replace('"."])', '"."], env=dict(os.environ))')
    assert "9 errors" in python("-c", f"import os\n{code}", cwd=tmp_path)


def examples_in(page):
    """A file that is followed by its verdict, and perhaps by a table of properties with their answers."""
    for section in re.split(r"^##+ ", page.read_text(encoding="utf-8"), flags=re.M):
        if example := EXAMPLE.search(section):
            answers = re.findall(r"^\| `(.*)` \| `(holds|violated)` \|$", section, re.M)
            yield pytest.param(*example.groups(), answers, id=section.partition("\n")[0])


@pytest.mark.parametrize(
    ("language", "text", "status", "kind", "answers"), [each for page in PAGES for each in examples_in(page)]
)
def test_an_example_gets_the_verdict_that_the_manual_gives(command, language, text, status, kind, answers):
    path = Path(
        "example.yaml" if language == "yaml" else "example.workbench.json" if '"workbench"' in text else "a.json"
    )
    path.write_text(text, encoding="utf-8")
    _, report = command("verify", path, "--json")
    assert report["status"] == status
    assert "bad_input" not in [each["reason"] for each in report["unverified"]]
    found = {each["kind"] for each in report["findings"] if each["severity"] != "info"}
    assert kind in found if kind else not found
    assert [(claim, command("check", path, claim, "--json")[1]["status"]) for claim, _ in answers] == answers


def test_no_verdict_in_the_manual_escapes_that_test():
    stated = sum(page.read_text(encoding="utf-8").count("\nVerdict: ") for page in PAGES)
    assert stated == sum(1 for page in PAGES for _ in examples_in(page)) > 0


def test_each_kind_of_finding_has_an_entry_that_begins_with_its_severity():
    entries = re.findall(
        r"^### `(\w+)`\n\n\*\*(\w+)", (ROOT / "docs" / "findings.md").read_text(encoding="utf-8"), re.M
    )
    assert {kind: severity.lower() for kind, severity in entries} == {kind: KINDS[kind].severity for kind in KINDS}


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
