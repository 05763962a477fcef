"""Collects what an export cannot write with the same meaning, so that one refusal names all of it."""

from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref


class Obstacles:
    def __init__(self, format_title: str) -> None:
        self.subject = Ref("project")  # The element that is being written.
        self._title = format_title
        self._problems: dict[Problem, None] = {}

    def add(self, what: str) -> str:
        """Gives empty text, which the writer goes on with."""
        problem = Problem(place_of(self.subject), f"{self._title} cannot hold {what}", self.subject)
        self._problems[problem] = None
        return ""

    def machines_only(self, project: Project) -> None:
        for rule in project.rules:
            self.subject = Ref("rule", rule.id)
            self.add("rules")
        self.subject = Ref("project")
        if project.effects:
            self.add("physical effects")
        if not project.machines:
            self.add("a project without a machine")

    def raise_any(self) -> None:
        if self._problems:
            raise ProblemsError(self._problems)


def place_of(ref: Ref) -> str:
    if ref.kind == "project":
        return ""
    return (f'machine "{ref.owner}", ' if ref.owner else "") + f'{ref.kind} "{ref.id}"'
