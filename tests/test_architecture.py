"""What keeps the tree readable: the map of it names real files, and a class's name finds one class."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = sorted((ROOT / "workbench").rglob("*.py"))
OF_THE_WHOLE = ("benchmarks", "home_assistant", "released")  # Folders of tests that belong to no one package.


def test_the_architecture_names_only_files_and_folders_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w[\w/]*(?:\.py|/))`", page))
    paths = "\n".join(f"/{each.relative_to(ROOT).as_posix()}" for each in MODULES)
    assert named
    assert [each for each in sorted(named) if f"/{each}" not in paths] == []


def test_no_two_classes_have_one_name():
    names = Counter(name for each in MODULES for name in re.findall(r"^class (\w+)", each.read_text("utf-8"), re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_tests_mirror_the_source():
    """A folder of tests is that of a package, and the tests of a package are in its folder."""
    tests = [each.relative_to(ROOT / "tests") for each in (ROOT / "tests").rglob("test_*.py")]
    mirrored = [ROOT / "workbench" / each for each in tests if each.parts[0] not in OF_THE_WHOLE]
    assert [each for each in mirrored if not (each.parent / "__init__.py").exists()] == []
    assert [each for each in mirrored if (each.parent / each.stem.removeprefix("test_") / "__init__.py").exists()] == []
