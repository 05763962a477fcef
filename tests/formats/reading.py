"""Reading and exporting through real files, as the program does."""

from pathlib import Path

import pytest

from workbench.formats import registry
from workbench.formats.files import save_all
from workbench.model.problems import ProblemsError

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    return registry.read([SAMPLES / name])


def imported(path, text):
    path.write_text(text, encoding="utf-8")
    return registry.read([path])


def exported_and_read(project, path):
    save_all(registry.render(project, path))
    return registry.read([path]).project


def problems_of(action, *arguments):
    """Each problem as one line, with file names cut down to their last part."""
    with pytest.raises(ProblemsError) as caught:
        action(*arguments)
    return [f"{Path(each.place).name}: {each.message}" for each in caught.value.problems]


def assert_lines(lines, *expected):
    """One line for each expected tuple of fragments, in order."""
    assert len(lines) == len(expected), lines
    for line, fragments in zip(lines, expected, strict=True):
        assert all(fragment in line for fragment in fragments), line
