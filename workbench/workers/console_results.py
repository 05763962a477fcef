"""What console commands give back."""

from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.report import Progress, Reason
from workbench.model.traces import SearchNode

ErrorKind: TypeAlias = Literal["parse_error", "unknown_module", "missing_file"] | Reason
Ending: TypeAlias = Literal[
    "exhausted",  # The only ending after which there are no other solutions.
    "solution_bound",
    "depth_bound",
    "incomplete",  # Part of the module could not be treated symbolically; `gaps` says which.
    "interrupted",
]


class Diagnostic(Struct, frozen=True):
    severity: Literal["error", "warning"]
    message: str
    source: str = ""  # A file's path, or the name under which a text was loaded.
    line: int = 0

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.source, f"line {self.line}" if self.line else "")))
        return f"{place}: {self.message}" if place else self.message


class Result(Struct, frozen=True, kw_only=True):
    warnings: tuple[Diagnostic, ...] = ()


class Loaded(Result, frozen=True):
    modules: tuple[str, ...]


class Reduced(Result, frozen=True):
    term: str
    sort: str
    rewrites: int


class Checked(Result, frozen=True):
    answer: Literal["sat", "unsat", "unknown"]
    model: dict[str, str]


class Printed(Result, frozen=True):
    text: str


class Visit(Struct, frozen=True, gc=False):
    """A state of a search, and how it was first reached."""

    number: int
    parent: int | None
    rule: str
    term: str  # Concrete, also in a symbolic search.
    sort: str = ""
    symbolic_term: str = ""
    constraints: tuple[str, ...] = ()


class Solution(Struct, frozen=True, gc=False):
    state: int
    substitution: dict[str, str]
    own_path: tuple[Visit, ...] = ()  # Where the shared visits do not tell it. Use `Searched.path`.
    assignment: dict[str, str] = {}  # In a symbolic search, values for the variables of the query that lead here.


class Searched(Result, frozen=True):
    solutions: tuple[Solution, ...]
    ending: Ending
    symbolic: bool = False
    visits: dict[int, Visit] = {}  # The states of the graph, and those on the paths that solutions share.
    graph: tuple[SearchNode, ...] = ()  # The first states and those on the first path.
    states: int | None = None  # How many were explored, where that is known.
    depth_bound: int | None = None
    gaps: tuple[str, ...] = ()
    seconds: float = 0.0  # Processor time.
    already_shown: int = 0  # How many of the solutions came before a `continue`.

    @property
    def exhausted(self) -> bool:
        return self.ending == "exhausted"

    def path(self, solution: Solution) -> tuple[Visit, ...]:
        if solution.own_path:
            return solution.own_path
        steps = [self.visits[solution.state]]
        while (parent := steps[-1].parent) is not None:
            steps.append(self.visits[parent])
        return tuple(reversed(steps))


class Walk(Result, frozen=True):
    """One path of a search."""

    steps: tuple[Visit, ...]
    style: Literal["states", "labels", "concrete", "symbolic"] = "states"


class Found(Progress, frozen=True, kw_only=True):
    """A solution sent ahead, so that it survives a search that is stopped."""

    solution: Solution
    visits: tuple[Visit, ...] = ()


class ConsoleError(Exception):
    """A command gave no result. An interrupted search leaves what it had found in `partial`."""

    def __init__(
        self, kind: ErrorKind, message: str, diagnostics: tuple[Diagnostic, ...] = (), partial: Searched | None = None
    ) -> None:
        super().__init__(kind, message, diagnostics, partial)
        self.kind = kind
        self.message = message
        self.diagnostics = diagnostics
        self.partial = partial

    def __str__(self) -> str:
        return "\n".join((self.message, *(f"  {diagnostic}" for diagnostic in self.diagnostics)))
