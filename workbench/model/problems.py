"""Faults in the input itself, as opposed to findings about what it means."""

from collections.abc import Iterable

from msgspec import Struct

from workbench.model.refs import Ref


class Problem(Struct, frozen=True):
    place: str  # For people: "line 3, column 7", 'rule "a", condition'.
    message: str
    subject: Ref | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class ProblemsError(Exception):
    """A file cannot be read or written. It carries every problem that was found."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
