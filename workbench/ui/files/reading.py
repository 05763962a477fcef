"""The slow part of opening and saving. It touches no widget, so it runs in a thread."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import save_text
from workbench.formats.registry import FORMATS, PROJECT, Format, Imported
from workbench.model.project import Project
from workbench.ui.files.change_detection import Stamps, stamps_after_reading
from workbench.ui.files.disk import digest, digest_of_file
from workbench.ui.inventory import inventory_of

if TYPE_CHECKING:
    from workbench.gate.homes.running import RunningStore
    from workbench.ui.preferences import Preferences


def file_filter(title: str, *formats: Format) -> str:
    return f"{title} ({' '.join(f'*{extension}' for each in formats for extension in each.extensions)})"


def import_filters() -> list[str]:
    formats = [each for each in FORMATS.values() if each is not PROJECT]
    return [file_filter("Rules and machines", *formats), *(file_filter(each.title, each) for each in formats)]


class ImportResult(Struct, frozen=True):
    imported: Imported
    digest: str = ""  # Of the first file.
    stamps: Stamps = {}
    states: dict[str, dict[str, Any]] = {}  # Of the entities of a running home.


def read(paths: Sequence[Path]) -> ImportResult:
    started = time.time_ns()
    # The digest comes first: a change in between then looks like a later one, and is not missed.
    known = digest_of_file(paths[0])
    # A drop or a dialog gives files in any order, and an IMITATOR model must come before its property.
    imported = registry.read(sorted(paths, key=lambda path: path.suffix.lower() in (".imiprop", ".q")))
    project = imported.project
    if imported.format == "home_assistant" and len(paths) == 1:
        from workbench.gate.homes.links import linked

        project = linked(project, os.path.abspath(paths[0]))
    elif project.link and not project.link.is_running:
        project = _linked_to(project, os.path.abspath(paths[0].parent / project.link.location))
    inventory_of(project)
    return ImportResult(replace(imported, project=project), known, stamps_after_reading(paths, imported.paths, started))


async def read_in_thread(paths: Sequence[Path], settings: "Preferences") -> ImportResult:
    """Read under the limits of a verification, but with at least a minute. Raises ProblemsError."""
    from workbench.gate.inputs import read_within

    return await read_within(lambda: read(paths), paths, max(settings.timeout, 60), settings.limits)


def read_running(store: "RunningStore") -> ImportResult:
    from workbench.gate.homes.links import linked

    imported = store.read()
    return ImportResult(
        replace(imported, project=linked(imported.project, store.location)), states=store.snapshot.states
    )


def write(project: Project, path: Path) -> str:
    """Save, and give the file's digest."""
    from workbench.formats import project_file

    if project.link and not project.link.is_running:  # So that the two can move together.
        project = _linked_to(project, relative(Path(project.link.location), path.parent))
    text = project_file.write(project)
    save_text(path, text)
    return digest(text.encode())


def moved(project: Project, old_folder: Path, new_folder: Path) -> Project:
    """The project with its checks file named as seen from another folder."""
    checks = project.settings.checks_file
    if not checks or Path(checks).is_absolute() or old_folder == new_folder:
        return project
    return replace(project, settings=replace(project.settings, checks_file=relative(old_folder / checks, new_folder)))


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _linked_to(project: Project, location: str) -> Project:
    return replace(project, link=project.link and replace(project.link, location=location))
