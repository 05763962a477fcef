"""Says where in a project a fault of its code lies."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from workbench.language.printing import quote
from workbench.language.templates.syntax import CodeError
from workbench.model.problems import Problem
from workbench.model.refs import Ref

PROJECT = Ref("project")


class CodeProblem(Struct, frozen=True):
    subject: Ref
    part: str  # Such as "guard" or "declarations".
    line: int  # Within that part, or 0.
    message: str

    @property
    def problem(self) -> Problem:
        subject = self.subject
        places = [f"template {quote(subject.owner)}"] if subject.owner else []
        if subject.kind != "project":
            places.append(f"{'template' if subject.kind == 'machine' else subject.kind} {quote(subject.id)}")
        places += [self.part, *([f"line {self.line}"] if self.line else [])]
        return Problem(", ".join(places), self.message, subject)


class TemplateError(Exception):
    def __init__(self, problem: CodeProblem) -> None:
        super().__init__(problem)
        self.problem = problem


@contextmanager
def located(subject: Ref, part: str, homes: Sequence[Ref] = ()) -> Iterator[None]:
    """Turns a CodeError into a TemplateError. One inside a function lies in the declarations of the last of `homes`."""
    try:
        yield
    except CodeError as error:
        where = (homes[-1], "declarations") if homes else (subject, part)
        raise TemplateError(CodeProblem(*where, error.line, error.message)) from None
    except RecursionError:
        raise TemplateError(CodeProblem(subject, part, 0, "this is nested too deeply")) from None
