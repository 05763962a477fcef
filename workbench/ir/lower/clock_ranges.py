"""Gives each clock the range that its runs have, for the checks that look at every state a declaration allows."""

from msgspec.structs import replace

from workbench.model.expressions import Expr, Value, Var, number
from workbench.model.footprints import every_step
from workbench.model.project import Project
from workbench.model.steps import Write


def with_clock_ranges(project: Project) -> Project:
    """Drops the declared limits of clocks, which time does not heed, and marks the clocks that may be negative.

    Only the checks of rules need the mark.
    """
    clocks = [each for each in project.variables if each.type == "clock"]
    if not clocks:
        return project
    signed = _possibly_negative(project) if project.rules else set()
    ranged = {each: replace(each, low=None, high=None, may_be_negative=each.var in signed) for each in clocks}
    variables = tuple(ranged.get(each, each) for each in project.variables)
    return project if variables == project.variables else replace(project, variables=variables)


def _possibly_negative(project: Project) -> set[Var]:
    """The variables that may start or be set below 0, or run backwards."""

    def is_safe(value: Expr) -> bool:
        return isinstance(value, Value) and value.is_number and value.data >= 0

    writes = (step for step in every_step(project) if isinstance(step, Write))
    states = (state for machine in project.machines for state in machine.states)
    return {
        *(each.var for each in project.variables if each.free_start or not is_safe(each.initial or number(0))),
        *(step.target for step in writes if not is_safe(step.value)),
        *(clock for state in states for clock, rate in state.rates if rate < 0),
    }
