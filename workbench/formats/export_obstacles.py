"""Collects what an export cannot write with the same meaning, so that one refusal names all of it."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.language.printing import show_variable
from workbench.model.expressions import Expr, Value, Var
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Write, flatten


class Obstacles:
    def __init__(self, format_title: str) -> None:
        self.subject = Ref("project")  # The element that is being written.
        self._title = format_title
        self._problems: dict[Problem, None] = {}

    def add(self, what: str) -> str:
        """Notes something that the format cannot hold. It gives empty text, which the writer goes on with."""
        problem = Problem(_place_of(self.subject), f"{self._title} cannot hold {what}", self.subject)
        self._problems[problem] = None
        return ""

    def machines_only(self, project: Project) -> None:
        for rule in project.rules:
            self.subject = Ref("rule", rule.id)
            self.add("rules; export one machine alone" if project.machines else "rules")
        self.subject = Ref("project")
        if project.effects:
            self.add("physical effects")
        if not project.machines:
            self.add("a project without a machine")

    def closed_variables(self, project: Project) -> Iterator[Variable]:
        """Goes through the variables, and notes the inputs and ranges that a format of closed systems lacks.

        Each is the subject in its turn.
        """
        written: dict[Var, list[Expr]] = defaultdict(list)
        for machine in project.machines:
            blocks = [
                *(state.entry + state.exit for state in machine.states),
                *(each.steps for each in machine.transitions),
            ]
            for step in flatten(step for block in blocks for step in block):
                if isinstance(step, Write):
                    written[step.target].append(step.value)
        for variable in project.variables:
            self.subject = Ref("variable", show_variable(variable.var))
            if variable.type not in ("clock", "parameter"):
                if variable.initial is None or variable.input or variable.var not in written:
                    self.add("inputs, or variables without a first value")
                elif not all(is_in_range(value, variable) for value in written[variable.var]):
                    self.add("a range that a computed value may leave")
            if variable.var.scope == "shared":
                yield variable
            else:
                self.add("variables of Things, tenants or the environment")

    def raise_any(self) -> None:
        if self._problems:
            raise ProblemsError(self._problems)


def is_in_range(value: Expr, variable: Variable) -> bool:
    if not (isinstance(value, Value) and value.is_number):
        return variable.low is None and variable.high is None
    return (variable.low is None or value.data >= variable.low) and (
        variable.high is None or value.data <= variable.high
    )


def _place_of(ref: Ref) -> str:
    if ref.kind == "project":
        return ""
    return (f'machine "{ref.owner}", ' if ref.owner else "") + f'{ref.kind} "{ref.id}"'
