"""Runs the commands in the README and the manual, on files of the names that they use, and follows their links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.formats.reading import SAMPLES
from tests.gate.samples import CASCADE, CLASH, saved
from workbench.cli import arguments

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND = re.compile(r"^(\$ )?(?:workbench|packaging/start) +([a-z].*)\n", re.M)
AUTOMATION = """\
- id: {0}
  triggers: [{{trigger: time, at: "19:00:00"}}]
  actions: [{{action: light.turn_on, target: {{entity_id: light.{0}}}}}]
"""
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
    shutil.copytree(ROOT / "resources" / "examples", "resources/examples")


def timeless(text):
    return re.sub(r"\((cached|[0-9.]+ s)\)", "", text)


@pytest.mark.parametrize("page", [each for each in PAGES if any(commands_in(each))], ids=lambda each: each.name)
def test_the_commands_of_a_page_work_in_their_order(command, page):
    """A command on a file that `write_files` does not know, such as FILE, is only parsed."""
    write_files()
    for words, shown in commands_in(page):
        words = words[: next((at for at, word in enumerate(words) if word in ("<", ">", "|")), None)]
        options = arguments.parse(words)
        inputs = [*(getattr(options, "paths", None) or ()), *(getattr(options, "input", None) or ())]
        if inputs and all(path.exists() for path in inputs):
            code, printed = command(*words)
            assert code in (0, 1), (words, printed)
            assert not shown or timeless(printed) == timeless(shown)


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
