"""A trace indexed by variable and by machine, so that any step can be shown without replaying those before it."""

from bisect import bisect_right
from typing import Generic, TypeVar

from workbench.language.narration import StateNames, takes_time
from workbench.model.expressions import UNSET, Value, Var
from workbench.model.project import Project
from workbench.model.traces import Trace

T = TypeVar("T")


class Track(Generic[T]):
    """The steps at which something changed, and what it became."""

    def __init__(self, first: T) -> None:
        self.steps = [0]
        self.values = [first]

    def record(self, step: int, value: T) -> None:
        if step == 0:
            self.values[0] = value
        elif value != self.values[-1]:
            self.steps.append(step)
            self.values.append(value)

    def at(self, step: int) -> T:
        return self.values[bisect_right(self.steps, step) - 1]

    def changes_at(self, step: int) -> bool:
        return step > 0 and self.steps[bisect_right(self.steps, step) - 1] == step

    @property
    def is_constant(self) -> bool:
        return len(self.steps) == 1


class TraceIndex:
    def __init__(self, trace: Trace, project: Project | None = None) -> None:
        self.trace = trace
        self.timed = takes_time(trace)
        self.machines: dict[str, Track[str]] = {}
        state_names = StateNames(project)
        variables: dict[Var, Track[Value]] = {}
        before: dict[str, str] = {}
        for index, step in enumerate(trace.steps):
            for var, value in step.changes:
                (variables.get(var) or variables.setdefault(var, Track(UNSET))).record(index, value)
            now = state_names.by_machine(step.states)
            for machine, names in now.items():
                if names != before.get(machine):
                    (self.machines.get(machine) or self.machines.setdefault(machine, Track(""))).record(index, names)
            before = now
        self.variables = dict(sorted(variables.items(), key=_rank))

    def values_at(self, step: int) -> dict[Var, Value]:
        return {var: track.at(step) for var, track in self.variables.items()}


def _rank(entry: tuple[Var, Track[Value]]) -> tuple[bool, bool, str, str]:
    """The sort key of a variable.

    What moves comes first, since a large project has far more that stands still. Maude terms keep their order.
    """
    var, track = entry
    return (False, True, "", "") if var.scope == "hidden" else (track.is_constant, False, var.owner, var.name)
