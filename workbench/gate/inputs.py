"""Reads the files of one input into a project, remembers where it came from, and saves it back."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from workbench.formats import registry
from workbench.formats.files import MAX_FILE_BYTES, refusal, save_all
from workbench.formats.imported import Imported
from workbench.gate.merging import deployed_together
from workbench.gate.policies import notes_on_policy, with_checks_path, with_policy
from workbench.model.home import Home
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Reason, Report, Undecided
from workbench.workers.jobs import WorkerError
from workbench.workers.process import Limits
from workbench.workers.threads import in_thread, limited

T = TypeVar("T")
STANDARD_INPUT = Path("-")
SEVERAL = "several"  # The format of an input that was put together from files of any formats.
_LEAST_SECONDS = 2.0  # Below this, loading a format's modules on a busy machine would decide the outcome.
_MODELS_OF = {".imiprop": (".imi",), ".q": (".xml", ".xta")}


class Origin(Struct, frozen=True):
    """Where a project came from."""

    paths: tuple[Path, ...] = ()
    format: str = registry.PROJECT.key
    text: str | None = None  # The project is exactly what `format` reads from it, which spares writing it out again.

    @property
    def name(self) -> str:
        return str(self.paths[0].absolute()) if self.paths else ""

    @property
    def folder(self) -> Path:
        return self.paths[0].parent if self.paths else Path()


class _UnderPolicy(Imported, frozen=True):
    """An input with a policy applied, whose project is therefore more than its text says."""


class OverrunError(ProblemsError):
    """An input took more time or memory to read than it may."""

    def __init__(self, place: str, cause: WorkerError) -> None:
        super().__init__([Problem(place, f"cannot be read: {cause.message[0].lower()}{cause.message[1:-1]}")])
        self.reason = cause.reason


def reason_for(error: ProblemsError) -> Reason:
    return error.reason if isinstance(error, OverrunError) else "bad_input"


async def read_within(read: Callable[[], T], paths: Sequence[Path], seconds: float, limits: Limits) -> T:
    """Call a function that reads the paths, under the limits of a verification. Raises ProblemsError."""
    try:
        async with limited(max(seconds, _LEAST_SECONDS), limits.memory_bytes):
            return await in_thread(read)
    except WorkerError as error:
        raise OverrunError(", ".join(map(str, paths[:3])), error) from None


def origin_of(imported: Imported) -> Origin:
    single = len(imported.texts) == 1 and registry.FORMATS[imported.format].single_text
    text = next(iter(imported.texts.values())) if single and not isinstance(imported, _UnderPolicy) else None
    return Origin(imported.paths, imported.format, text)


def separate_inputs(paths: Iterable[Path]) -> list[list[Path]]:
    """Split paths into inputs: one each, but a file of properties or queries goes with the model before it."""
    inputs: list[list[Path]] = []
    for path in paths:
        if inputs and inputs[-1][0].suffix.lower() in _MODELS_OF.get(path.suffix.lower(), ()):
            inputs[-1].append(path)
        else:
            inputs.append([path])
    return inputs


def read_input(paths: Sequence[Path], policy: Path | None = None) -> Imported:
    """All the paths as one project. Raises ProblemsError."""
    if list(paths) == [STANDARD_INPUT]:
        imported = _from_standard_input()
    elif STANDARD_INPUT in paths:
        raise refusal("-", "standard input cannot be read together with files")
    elif len(separate_inputs(paths)) == 1 or all(map(_is_home, paths)):
        imported = registry.read(paths)
    else:
        imported = _together([registry.read(each) for each in separate_inputs(paths)])
    return judged_by(imported, policy)


@cache
def _from_standard_input() -> Imported:
    from workbench.formats.memory_input import read_given

    return read_given(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "<stdin>")


def judged_by(imported: Imported, policy: Path | None) -> Imported:
    """Adds a policy to an import. Raises ProblemsError."""
    if policy is None:
        return imported
    imported = replace(imported, paths=(*imported.paths, policy), notes=imported.notes + notes_on_policy(policy))
    return _UnderPolicy(with_policy(imported.project, imported.paths[0].parent, policy), *astuple(imported)[1:])


def read_among(paths: Sequence[Path], project: Project) -> Imported:
    """Read files; automations get the scripts, scenes, groups and blueprints of the project's home."""
    if project.home != Home() and all(each.is_file() and _is_home(each) for each in paths):
        from workbench.formats import home_assistant

        return home_assistant.read(paths, project.home)
    return read_input(paths)


def read_batch(paths: Sequence[Path], project: Project) -> Project:
    """Read files that are to join the project. Raises ProblemsError."""
    return read_among(paths, project).project


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuses outputs that would destroy a file that was read. Raises ProblemsError."""
    read = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in read:
            raise refusal(path, "this file is an input; choose another name")


def _is_home(path: Path) -> bool:
    return registry.format_of(path).key == "home_assistant"


def _together(parts: Sequence[Imported]) -> Imported:
    home = parts[0].paths[0].parent
    project = deployed_together(
        [replace(each, project=with_checks_path(each.project, each.paths[0].parent, home)) for each in parts]
    )
    return Imported(
        project,
        SEVERAL,
        notes=tuple(note for part in parts for note in part.notes),
        paths=tuple(path for part in parts for path in part.paths),
        places={ref: place for part in parts for ref, place in registry.places(part).items()},
    )


def unreadable(error: ProblemsError) -> Report:
    entries = (
        Undecided(reason_for(error), str(each), (ref.id,) if (ref := each.subject) and ref.kind == "rule" else (), ref)
        for each in error.problems
    )
    return Report(unverified=tuple(entries))


def save_over(imported: Imported, project: Project) -> None:
    """Replace the file that `imported` was read from, unless it has changed since. Raises ProblemsError."""
    path = imported.paths[0]
    if (
        len(imported.paths) > 1
        or path.name in ("<stdin>", "<text>")
        or not registry.FORMATS[imported.format].single_text
    ):
        raise refusal(path, "only a project file or rule JSON is changed in place; convert it to a project first")
    if imported.format == registry.PROJECT.key:
        text = registry.PROJECT.function("write")(project)
    else:
        text = registry.FORMATS[imported.format].function("revise")(imported.texts[path], project)
    save_all({path: str(text)}, {path: imported.texts.get(path)})
