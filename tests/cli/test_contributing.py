"""The three examples in CONTRIBUTING.md work, and the files that it names exist."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from workbench.formats import registry
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.rules import Rule

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")


def example(heading):
    module = ModuleType("example")
    exec(re.search(rf"## {heading}\n.*?```python\n(.*?)```", GUIDE, re.S)[1], vars(module))
    return module


def test_the_files_exist():
    named = re.findall(r"`((?:workbench|docs|tests)/[^` ]+)`", GUIDE)
    assert named and [each for each in named if not (ROOT / each).exists()] == []


def test_the_finding():
    (found,) = example("Add a finding").rules_without_steps(Project(rules=(Rule("idle"),)))
    assert (found.message, found.rules) == ('"idle" does nothing.', ("idle",))


def test_the_format(monkeypatch, command):
    monkeypatch.setitem(sys.modules, "workbench.formats.rule_lines", example("Add a format"))
    entry = eval(re.search(r"`(Format\(.*?\))` to", GUIDE)[1], vars(registry).copy())
    monkeypatch.setitem(registry.FORMATS, entry.key, entry)
    path, text = Path("tank.rules"), 'vent | tank.temp > 50 | tank.valve := "open"\n'
    path.write_text(text)
    assert command("export", path, "out.rules")[0] == command("recheck", "out.rules")[0] == 0
    assert Path("out.rules").read_text() == text
    path.write_text(text + 'shut | tank.temp < 60 | tank.valve := "shut"\n')
    assert "tank.rules:2: error" in command("verify", path)[1]
    path.write_text(text + "shut | tank.temp < | stop\n")
    assert "tank.rules, line 2: expected NAME" in command("verify", path)[1]
    with pytest.raises(ProblemsError, match="more than a condition"):
        registry.render(Project(rules=(Rule("urgent", priority=9),)), path)
