"""What keeps the tree readable: the map of it names real files, and a class's name finds one class."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = sorted((ROOT / "workbench").rglob("*.py"))


def test_the_architecture_names_only_files_and_folders_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w[\w/]*(?:\.py|/))`", page))
    paths = "\n".join(f"/{each.relative_to(ROOT).as_posix()}" for each in MODULES)
    assert named
    assert [each for each in sorted(named) if f"/{each}" not in paths] == []


def test_no_two_classes_have_one_name():
    names = Counter(name for each in MODULES for name in re.findall(r"^class (\w+)", each.read_text("utf-8"), re.M))
    assert [name for name, count in names.items() if count > 1] == []
