"""The job that turns a project into the source of a controller."""

from typing import ClassVar

from msgspec import Struct

from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.workers.jobs import Job

LANGUAGES = {"python": "Python", "c": "C"}


class CodeFiles(Struct, frozen=True):
    texts: dict[str, str] = {}  # By file name, the main one first.
    problems: tuple[Problem, ...] = ()  # Why there are none.
    untested: tuple[Ref, ...] = ()  # The transitions and rules that no test takes.


class WriteCode(Job[CodeFiles], frozen=True):
    handler: ClassVar[str] = "workbench.engine.code.export:write_code"

    project: Project  # It is valid, and not expanded.
    language: str
    name: str  # Of the files, without an extension.
    tests: bool = False
    only_fit: bool = False  # It only looks for what the language cannot hold.
