"""Follows includes, inside one folder only, and never into a secrets file."""

import os
import re
from pathlib import Path
from typing import Any

from workbench.formats.files import read_text
from workbench.formats.home_assistant.documents import (
    MAX_DEPTH,
    Located,
    Mapping,
    Sequence,
    Tagged,
    Unreadable,
    YamlDocument,
    parse,
    place_of,
)
from workbench.model.problems import Problem, ProblemsError

MAX_NODES = 100_000  # Of one automation or script, with its aliases and includes written out.

_SECRETS = ("secrets.yaml", "secrets.yml")
_OWN_FOLDER = re.compile(r"^/(config|homeassistant)/+")  # Where Home Assistant finds its configuration.
_FOLDER_TAGS = ("!include_dir_list", "!include_dir_merge_list", "!include_dir_named", "!include_dir_merge_named")


class Folder:
    def __init__(self, root: Path, drafts: dict[str, str] | None = None) -> None:
        """Opens a folder.

        `drafts` are texts, by relative name, that are read in place of the files, whether or not those exist.
        """
        self.root = root
        self._drafts = drafts or {}
        self.paths: list[Path] = []
        self.notes: list[Problem] = []
        self._real_root = Path(os.path.realpath(root))
        self._loaded: dict[str, Any] = {}
        self._total_left = 10 * MAX_NODES  # It grows with the text that is read, so only repetition exhausts it.
        self._left = 0

    def has(self, name: str) -> bool:
        """Whether a file exists. It is also true where that cannot be told, so that the attempt to read it says why."""
        try:
            (self.root / name).lstat()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return name in self._drafts
        except OSError:
            pass
        return True

    def text(self, name: str, place: str = "") -> str:
        path = self._inside(name, place)
        if path.name.lower() in _SECRETS or Path(name).name.lower() in _SECRETS:
            raise Unreadable(f"{name} holds secrets, and is never read", place)
        try:
            text = self._drafts[name] if name in self._drafts else read_text(path)
        except ProblemsError as error:
            raise Unreadable(f"{name}: {error.problems[0].message}", place) from None
        self.paths.append(self.root / name)
        return text

    def load(self, name: str, place: str = "", known_text: str | None = None) -> Any:
        name = Path(os.path.normpath(name)).as_posix()
        if name not in self._loaded:
            text = known_text or self.text(name, place)
            self._total_left += 50 * len(text)
            try:
                self._loaded[name] = parse(YamlDocument(name, text))
            except Unreadable as error:
                self._loaded[name] = error
        if isinstance(content := self._loaded[name], Unreadable):
            raise content
        return content

    def files_in(self, name: str, place: str = "") -> list[str]:
        """The YAML files of a folder in Home Assistant's order, without hidden files and secrets.

        A folder that cannot be listed fails to load.
        """
        self._inside(name, place)
        if not self.has(name):
            self.notes.append(Problem(place, f"the folder {name} does not exist, so it counts as empty"))
            return []
        found = []

        def unreadable(error: OSError) -> None:
            found.append(folder := Path(os.path.relpath(error.filename, self.root)).as_posix())
            self._loaded[folder] = Unreadable(f"the folder cannot be read: {error.strerror}", folder)

        for parent, folders, files in os.walk(self.root / name, onerror=unreadable):
            folders[:] = sorted(folder for folder in folders if not folder.startswith("."))
            here = Path(os.path.relpath(parent, self.root))
            drafted = (draft.name for draft in map(Path, self._drafts) if draft.parent == here)
            for file in sorted({*files, *drafted}):
                relative = Path(os.path.relpath(Path(parent, file), self.root)).as_posix()
                if file.endswith(".yaml") and not file.startswith(".") and file not in _SECRETS:
                    found.append(relative)
                elif file.lower().endswith((".yml", ".yaml")) and not file.startswith(".") and file not in _SECRETS:
                    self.notes.append(Problem(relative, "Home Assistant includes only files that end in .yaml"))
        return found

    def follow(self, value: Any) -> Any:
        """What an include stands for, one level deep. A file of a folder that cannot be read is an Unreadable."""
        seen = set()
        while isinstance(value, Tagged) and value.tag.startswith("!include"):
            place = f"{value.path}, line {value.line}"
            if value in seen:
                raise Unreadable(f"{value.argument} includes itself", place)
            seen.add(value)
            name = self._name_in(value)
            if value.tag == "!include":
                value = self.load(name, place)
            elif value.tag in _FOLDER_TAGS:
                value = self._gather(value.tag, self.files_in(name, place))
            else:
                raise Unreadable(f"there is no tag {value.tag}", place)
        if isinstance(value, Unreadable):
            raise value
        return value

    def expand(self, value: Any, inputs: dict[str, Any] | None = None) -> Any:
        """A copy with every include followed and every `!input` filled in."""
        self._left = allowed = min(MAX_NODES, self._total_left)
        try:
            return self._copy(value, inputs, 0)
        except Unreadable as error:
            raise Unreadable(error.message, error.place or place_of(value)) from None
        finally:
            self._total_left -= allowed - self._left

    def _copy(self, value: Any, inputs: dict[str, Any] | None, depth: int) -> Any:
        self._left -= 1
        if isinstance(value, str):
            return value
        if self._left < 0:
            raise Unreadable(f"its aliases and includes expand to more than the limit of {MAX_NODES:,} values")
        if depth > MAX_DEPTH:
            raise Unreadable(f"it includes itself, or is nested more than {MAX_DEPTH} levels deep")
        value = self.follow(value)
        if isinstance(value, Tagged) and value.tag == "!input":
            if inputs is None or value.argument not in inputs:
                raise Unreadable(f"the blueprint input '{value.argument}' has no value")
            return self._copy(inputs[value.argument], None, depth + 1)
        copy: Mapping | Sequence
        if isinstance(value, dict):
            copy = Mapping((key, self._copy(each, inputs, depth + 1)) for key, each in value.items())
        elif isinstance(value, list):
            copy = Sequence(self._copy(each, inputs, depth + 1) for each in value)
        else:
            return value
        if not isinstance(value, Located):
            return dict(copy) if isinstance(copy, dict) else list(copy)
        copy.__dict__.update(value.__dict__)
        return copy

    def _gather(self, tag: str, names: list[str]) -> Any:
        items: list[Any] = []
        entries: dict[Any, Any] = {}
        for name in names:
            try:
                content = self.load(name)
            except Unreadable as error:
                content = Unreadable(error.message, error.place or name)
            if content is None:
                continue
            if tag == "!include_dir_list" or (tag.endswith("list") and isinstance(content, Unreadable)):
                items.append(content)
            elif tag == "!include_dir_named" or isinstance(content, Unreadable):
                if Path(name).stem in entries:
                    self.notes.append(Problem(name, "it replaces an earlier file of the same name"))
                entries[Path(name).stem] = content
            elif tag.endswith("list") and isinstance(content, list):
                items += content
            elif tag.endswith("named") and isinstance(content, dict):
                entries |= content
            else:
                shape = "list" if tag.endswith("list") else "mapping"
                self.notes.append(Problem(name, f"Home Assistant skips this file, because {tag} needs a {shape}"))
        return items if tag.endswith("list") else entries

    def _name_in(self, include: Tagged) -> str:
        """The file or folder that is meant. A path in Home Assistant's own folder means this one, if it is here."""
        relative = _OWN_FOLDER.sub("", include.argument)
        if relative != include.argument and self.has(relative):
            return relative
        return os.path.join(os.path.dirname(include.path), include.argument)

    def _inside(self, name: str, place: str) -> Path:
        try:
            path = Path(os.path.realpath(self.root / name))
        except ValueError:
            raise Unreadable(f"{name!r} is not a file name", place) from None
        if not path.is_relative_to(self._real_root):
            raise Unreadable(f"{name} is outside the imported folder, and is not read", place)
        return path
