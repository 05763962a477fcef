"""What a reader gives back."""

from pathlib import Path

from msgspec import Struct

from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref


class FileLine(Struct, frozen=True):
    path: Path
    line: int


class Imported(Struct, frozen=True):
    project: Project
    format: str  # A key of `registry.FORMATS`.
    notes: tuple[Problem, ...] = ()  # What the user should know about the import. None of it changes the verdict.
    paths: tuple[Path, ...] = ()  # Every file that was read, the main one first.
    texts: dict[Path, str] = {}  # Exactly what was parsed.
    places: dict[Ref, FileLine] = {}  # Ask `registry.places`, which also fills this in for JSON.
