"""Reads the files in `custom_templates` that a home's templates import."""

import re

from workbench.formats.home_assistant.documents import Unreadable
from workbench.formats.home_assistant.folder import Folder
from workbench.model.problems import Problem

_FOLDER = "custom_templates"
_FILE_NAME = re.compile(r"""(?<=['"])(?:[\w-]+/)*[\w.-]*\w\.jinja\b""")
_MAX_LENGTH = 200_000


def imported_macros(folder: Folder, users: object) -> dict[str, str]:
    """The text of each file that the users name, or that those files do. What a missing one gives stays unknown."""
    names = list(dict.fromkeys(_FILE_NAME.findall(repr(users)))) if folder.has(_FOLDER) else []
    found = {}
    for name in (each for each in names if folder.has(f"{_FOLDER}/{each}")):
        try:
            text = folder.text(f"{_FOLDER}/{name}")
        except Unreadable as error:
            folder.notes.append(Problem(f"{_FOLDER}/{name}", f"its macros are unknown: {error.message}"))
            continue
        if len(text) > _MAX_LENGTH:
            message = f"its macros are unknown: it has more than the limit of {_MAX_LENGTH:,} characters"
            folder.notes.append(Problem(f"{_FOLDER}/{name}", message))
        else:
            found[name] = text
            names += (each for each in _FILE_NAME.findall(text) if each not in names)
    return found
