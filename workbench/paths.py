"""Where the files that ship with the program are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A checkout keeps them beside the package, where people edit them; a wheel carries them inside it.
_DATA = _PACKAGE.parent if (_PACKAGE.parent / "pyproject.toml").is_file() else _PACKAGE / "data"

SPECIFICATIONS = _DATA / "maude"
FINDINGS_PAGE = _DATA / "docs" / "findings.md"
RESOURCES = _DATA / "resources"
EXAMPLES = RESOURCES / "examples"
EXAMPLE_HOME = RESOURCES / "homes" / "cottage"
