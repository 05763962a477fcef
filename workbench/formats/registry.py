"""The file formats. Each is imported when it is first used, to keep start-up short."""

import pkgutil
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.files import in_file, read_bytes, read_text, refusal
from workbench.formats.imported import FileLine, Imported
from workbench.language.problem_places import with_transition_ends
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref

__all__ = ["FORMATS", "PROJECT", "FileLine", "Format", "Imported", "format_of", "places", "read", "render"]


class Format(Struct, frozen=True):
    """A file format. The module of a `single_text` format has `read(text) -> Project` and `write(project) -> str`.

    Any other has `read(paths) -> Imported` and `render(project, path) -> dict[Path, str]`.
    """

    key: str
    title: str
    extensions: tuple[str, ...]  # The usual one comes first.
    single_text: bool = False
    several_files: bool = False

    def function(self, name: str) -> Callable[..., object]:
        function: Callable[..., object] = pkgutil.resolve_name(f"workbench.formats.{self.key}:{name}")
        return function


PROJECT = Format("project_file", "Rule Workbench project", (".workbench.json",), single_text=True)
FORMATS = {
    each.key: each
    for each in (
        PROJECT,
        Format("rule_json", "Rule JSON", (".json",), single_text=True),
        Format("home_assistant", "Home Assistant", (".yaml", ".yml"), several_files=True),
        Format("mermaid", "Mermaid state diagram", (".mmd", ".mermaid", ".md")),
        Format("scxml", "SCXML", (".scxml",)),
        Format("imitator", "IMITATOR model", (".imi", ".imiprop"), several_files=True),
        Format("uppaal", "UPPAAL model", (".xml", ".xta", ".q"), several_files=True),
    )
}

_PROJECT_HEADER = re.compile(r'\s*\{\s*("\$schema"\s*:\s*"[^"]*"\s*,\s*)?"workbench"\s*:')


def format_of(path: Path) -> Format:
    """The format of a file. By the extension, in any letter case. A folder is a Home Assistant configuration."""
    if path.is_dir():
        return FORMATS["home_assistant"]
    for each in FORMATS.values():
        if path.name.lower().endswith(each.extensions):
            return each
    known = ", ".join(extension for each in FORMATS.values() for extension in each.extensions)
    raise refusal(path, f"the name does not say what format this is; the extensions are {known}")


def read(paths: Sequence[Path]) -> Imported:
    """Reads the files in their format. Raises ProblemsError with every problem found, each with its file and place."""
    if not paths:
        raise refusal("", "no file was given")
    for path in paths:
        if not path.exists():
            raise refusal(path, "there is no such file or folder")
    chosen = FORMATS["scxml"] if _is_scxml_named_xml(paths[0]) else format_of(paths[0])
    for path in paths[1:]:
        if not chosen.several_files or format_of(path) != chosen:
            raise refusal(path, f"cannot be read together with {paths[0]}; give one project or model at a time")
    imported = _read_single(chosen, paths[0]) if chosen.single_text else chosen.function("read")(paths)
    assert isinstance(imported, Imported)
    return imported if imported.paths else replace(imported, paths=tuple(imported.texts or paths))


def render(project: Project, path: Path) -> dict[Path, str]:
    """The files of an export, for `files.save_all`. Raises ProblemsError, naming all that the format cannot hold."""
    chosen = format_of(path)
    if chosen.key not in ("project_file", "uppaal") and project.machines:
        from workbench.formats.template_instances import without_templates

        project = without_templates(project, chosen.title)
    try:
        texts = (
            {path: chosen.function("write")(project)}
            if chosen.single_text
            else chosen.function("render")(project, path)
        )
    except ProblemsError as error:
        raise ProblemsError(with_transition_ends(error.problems, project)) from None
    assert isinstance(texts, dict)
    return texts


def places(imported: Imported) -> dict[Ref, FileLine]:
    """The file and line of each rule, property, machine, state and transition that has one."""
    if not FORMATS[imported.format].single_text:
        return imported.places
    from workbench.formats.json_places import element_lines

    path = imported.paths[0]
    return {ref: FileLine(path, line) for ref, line in element_lines(imported.texts[path]).items()}


def _is_scxml_named_xml(path: Path) -> bool:
    if path.suffix.lower() != ".xml" or not path.is_file():
        return False
    without_comments = re.sub(rb"<!--.*?(?:-->|\Z)", b"", read_bytes(path).replace(b"\0", b""), flags=re.DOTALL)
    root = re.search(rb"<(?:[\w.-]++:)?+(\w++)", without_comments)
    return root is not None and root[1] == b"scxml"


def _read_single(chosen: Format, path: Path) -> Imported:
    text = read_text(path)
    if _PROJECT_HEADER.match(text):  # Copies get names such as "home.workbench (1).json".
        chosen = PROJECT
    try:
        project = chosen.function("read")(text)
    except ProblemsError as error:
        raise ProblemsError(in_file(path, error.problems)) from None
    assert isinstance(project, Project)
    notes = () if chosen == PROJECT else chosen.function("remarks")(project)
    assert isinstance(notes, tuple)
    return Imported(project, chosen.key, tuple(in_file(path, notes)), texts={path: text})
