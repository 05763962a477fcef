"""Copies the example home, so that saving back has files of the user's own to write to."""

import shutil
from itertools import count
from pathlib import Path

from workbench.formats.files import refusal
from workbench.gate.database import default_path
from workbench.paths import EXAMPLE_HOME


def fresh_copy() -> Path:
    """Make a new copy in the user's data folder, and leave earlier ones as they are. Raises ProblemsError."""
    copies = (default_path().parent / "examples" / str(number) / EXAMPLE_HOME.name for number in count(1))
    try:
        copy = next(each for each in copies if not each.exists())
        # File by file, since `copytree` would pass on the permissions of a read-only installation.
        for source in filter(Path.is_file, EXAMPLE_HOME.rglob("*")):
            target = copy / source.relative_to(EXAMPLE_HOME)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    except OSError as error:
        raise refusal(error.filename, error.strerror or str(error)) from None
    return copy
