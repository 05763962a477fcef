"""Ghost variables and monitor rules: what a check adds to a project to watch it, and takes out of its traces."""

from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Write
from workbench.model.traces import Scenario, Trace

MONITOR = "the monitor"  # The id of a rule that only watches, and the owner of the ghosts.
FOUND = Var("thing", MONITOR, "found")  # Unlike a write to control state, one to it can be observed.


def ghost(name: str) -> Var:
    """A truth that starts out false, and that no rule of the author's reads."""
    return Var("state", MONITOR, name)


def holds(var: Var) -> Expr:
    return Compare("==", var, TRUE)


def raised(var: Var) -> Write:
    return Write(var, TRUE)


def lowered(var: Var) -> Write:
    return Write(var, FALSE)


def with_ghosts(project: Project) -> Project:
    """The project with the declarations of the ghost variables that its rules use."""
    used = dict.fromkeys(var for rule in project.rules for var in (*writes(rule), *reads(rule)) if var.owner == MONITOR)
    return replace(project, variables=(*project.variables, *(Variable(var, "boolean", initial=FALSE) for var in used)))


def without_monitor(trace: Trace) -> Trace:
    """Takes the monitor's steps out of a trace.

    For a trace in which only the monitor writes ghosts, and never waits.
    """
    kept = [not (step.move and any(ref.id == MONITOR for ref in step.move.fired)) for step in trace.steps]
    steps = tuple(
        replace(step, changes=tuple(each for each in step.changes if each[0].owner != MONITOR))
        for step, is_kept in zip(trace.steps, kept, strict=True)
        if is_kept
    )
    start = tuple(each for each in trace.scenario.start if each[0].owner != MONITOR)
    cycle_start = None if trace.cycle_start is None else sum(kept[1 : trace.cycle_start + 1])
    scenario = Scenario(start, tuple(step.move for step in steps if step.move))
    return replace(trace, scenario=scenario, steps=steps, cycle_start=cycle_start)
