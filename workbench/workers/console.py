"""The console's questions for its worker."""

from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from workbench.workers.console_results import ConsoleError, Result
from workbench.workers.jobs import Job

Arrow: TypeAlias = Literal["=>1", "=>+", "=>*", "=>!"]


class Chunk(Struct, frozen=True):
    """A piece of a source that the worker loads in one go."""

    # A "reset" stands on each side of a file and restores Maude's automatic imports.
    kind: Literal["reset", "library", "setting", "module", "view"]
    text: str = ""
    source: str = ""
    line: int = 1
    name: str = ""
    imports: tuple[str, ...] = ()


class Fragment(Struct, frozen=True):
    """One part of a condition. Without an operator, `left` is a truth value or a sort test."""

    left: str
    operator: Literal["", "=", ":="] = ""
    right: str = ""


class ConsoleQuestion(Struct, frozen=True, kw_only=True):
    module: str = ""


class Inspect(ConsoleQuestion, frozen=True):
    """Load, and report what Maude said about the chunks from `first` up to `end`."""

    first: int
    end: int


class Select(ConsoleQuestion, frozen=True):
    pass


class Evaluate(ConsoleQuestion, frozen=True):
    how: Literal["reduce", "rewrite", "frewrite"]
    term: str
    bound: int | None = None


class Search(ConsoleQuestion, frozen=True):
    start: str
    arrow: Arrow
    pattern: str
    condition: tuple[Fragment, ...] = ()
    max_solutions: int | None = None
    max_depth: int | None = None
    symbolic: bool = False
    fold: bool = False
    detailed: bool = False  # With the graph, and constraints all along the paths. They cost more than a small search.


class PathTo(ConsoleQuestion, frozen=True):
    """The path to a state of a plain search."""

    start: str
    state: int


class Check(ConsoleQuestion, frozen=True):
    formula: str


class Verbatim(ConsoleQuestion, frozen=True):
    """A command that Maude answers in its own words."""

    text: str


class ConsoleJob(Job[Result | ConsoleError], frozen=True):
    """The job that answers one question of the console.

    The worker first loads whatever it lacks of the program, so a replacement needs no special care.

    An error is returned and not raised, because raising would cost the worker.
    """

    handler: ClassVar[str] = "workbench.engine.console.answers:answer"

    program: tuple[Chunk, ...]
    question: ConsoleQuestion
