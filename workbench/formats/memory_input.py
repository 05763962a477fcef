"""Input that is in no file: text in memory or on standard input."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import MAX_FILE_BYTES, confined_to, refusal
from workbench.formats.imported import Imported
from workbench.model.problems import Problem, ProblemsError

# What gives a format away, and its extension. The first that fits counts.
_SIGNS = (
    (r'\A\s*\{(?=[\s\S]*"workbench"\s*:\s*[0-9])', ".workbench.json"),
    (r"\A\s*[\[{]", ".json"),
    (r"<(\w+:)?scxml\b", ".scxml"),
    (r"<nta\b", ".xml"),
    (r"(?m)^[ \t]*(```|~~~)[ \t]*mermaid", ".md"),
    (r"(?m)^[ \t]*stateDiagram", ".mmd"),
    (r"(?m)^[ \t]*automaton[ \t]+\w", ".imi"),
    (r"(?m)^[ \t-]*(triggers?|automation[^:\n]*|use_blueprint)[ \t]*:", ".yaml"),
)


def read_given(content: bytes, name: str, extension: str = "") -> Imported:
    """Read as a file with the extension, or else with the one that the content suggests. Raises ProblemsError.

    Messages and places speak of `name`. The content cannot include other files.
    """
    if len(content) > MAX_FILE_BYTES:
        raise refusal(name, f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    known = [each for chosen in registry.FORMATS.values() for each in chosen.extensions]
    text = content.decode("utf-8-sig", "replace")
    guesses = (extension for sign, extension in _SIGNS if re.search(sign, text))
    extension = "." + extension.strip().lstrip(".").lower() if extension else next(guesses, "")
    if extension not in known:
        cause = f"there is no format {extension}" if extension else "the text is in no format that can be recognised"
        raise refusal(name, f"{cause}; the formats are {', '.join(known)}")
    with TemporaryDirectory(prefix="workbench-") as folder, confined_to(Path(folder)):
        path = Path(folder, "input" + extension)

        def renamed(problem: Problem) -> Problem:
            return replace(problem, place=problem.place.replace(str(path), name).replace(folder + os.sep, ""))

        path.write_bytes(content)
        try:
            imported = registry.read([path])
        except ProblemsError as error:
            raise ProblemsError(map(renamed, error.problems)) from None
    project = imported.project
    return replace(
        imported,
        project=replace(project, name="") if project.name == path.stem else project,
        notes=tuple(map(renamed, imported.notes)),
        paths=(Path(name),),
        texts={Path(name): text for text in imported.texts.values()},
        places={ref: replace(place, path=Path(name)) for ref, place in imported.places.items()},
    )
