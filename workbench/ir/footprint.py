"""What commands read, write and observe."""

from collections.abc import Iterable

from workbench.ir.commands import Command
from workbench.model.expressions import Compare, Expr, Value, Var, variables_in
from workbench.model.plain import Argument, Drift, Observation, PlainStep
from workbench.model.steps import Branch, Write


class Footprint:
    """What some code reads, writes and observes. Everything is in the order of the text."""

    def __init__(self) -> None:
        self.read: dict[Var, None] = {}
        self.written: dict[Var, None] = {}
        self.assigned: set[Var] = set()  # Those that are written, and not just pushed by an effect.
        self.conditions: list[Expr] = []
        self.values: list[Expr] = []  # Those that are written or passed to a tool, and are not constants.
        self.observations: list[Observation] = []

    @classmethod
    def of(
        cls, commands: Iterable[Command], conditions: Iterable[Expr] = (), steps: Iterable[PlainStep] = ()
    ) -> "Footprint":
        footprint = cls()
        for condition in conditions:
            footprint._add_condition(condition)
        footprint._add_steps(steps)
        for command in commands:
            footprint._add_condition(command.guard)
            footprint._add_steps(command.steps)
        return footprint

    def _add_condition(self, condition: Expr) -> None:
        self.conditions.append(condition)
        if type(condition) is Compare and type(condition.left) is Var and type(condition.right) is Value:
            self.read[condition.left] = None
        else:
            self.read.update(dict.fromkeys(variables_in(condition)))

    def _add_value(self, value: Expr) -> None:
        self.values.append(value)
        self.read.update(dict.fromkeys(variables_in(value)))

    def _add_steps(self, steps: Iterable[PlainStep]) -> None:
        for step in steps:
            if type(step) is Write:
                self.written[step.target] = None
                self.assigned.add(step.target)
                if type(step.value) is not Value:
                    self._add_value(step.value)
            elif type(step) is Branch:
                self._add_condition(step.condition)
                self._add_steps(step.then)
                self._add_steps(step.otherwise)
            elif isinstance(step, Observation):
                self.observations.append(step)
            elif type(step) is Argument and type(step.value) is not Value:
                self._add_value(step.value)
            elif type(step) is Drift:
                self.read.update(dict.fromkeys((step.target, step.outcome)))
                self.written[step.target] = None
