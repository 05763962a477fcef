"""A trace as plain text, for the window, the command line and reports."""

from collections.abc import Iterable

from msgspec import Struct

from workbench.language.printing import show_number, show_value, show_variable
from workbench.model.expressions import Value, Var
from workbench.model.refs import Ref
from workbench.model.traces import Trace


class ToldStep(Struct, frozen=True):
    """One step in words."""

    number: int
    time: str  # Empty in a trace in which no time passes.
    text: str
    states: tuple[str, ...]  # One entry for each machine whose active states changed.
    changes: tuple[str, ...]
    constraints: tuple[str, ...]


def show_held(var: Var, value: Value) -> str:
    """What a variable holds. Text in the hidden scope is a term of Maude's and takes no quotes."""
    return value.data if var.scope == "hidden" and value.kind == "text" else show_value(value)


def show_binding(var: Var, value: Value) -> str:
    name = show_variable(var)
    return f"{name} is unset" if value.kind == "unset" else f"{name} = {show_held(var, value)}"


def states_by_machine(states: Iterable[Ref]) -> dict[str, str]:
    grouped: dict[str, list[str]] = {}
    for state in states:
        grouped.setdefault(state.owner, []).append(state.id)
    return {machine: ", ".join(names) for machine, names in grouped.items()}


def takes_time(trace: Trace) -> bool:
    return any(step.time for step in trace.steps)


def closing_lines(trace: Trace) -> list[str]:
    """What is to be said after the last step."""
    cycle = [] if trace.cycle_start is None else [f"The run goes on from step {trace.cycle_start}, for ever."]
    return [*cycle, trace.ending] if trace.ending else cycle


def narrate_steps(trace: Trace) -> list[ToldStep]:
    timed = takes_time(trace)
    told = []
    before: dict[str, str] = {}
    for number, step in enumerate(trace.steps):
        active = states_by_machine(step.states)
        moved = tuple(f"{machine} is in {names}" for machine, names in active.items() if before.get(machine) != names)
        changes = tuple(show_binding(var, value) for var, value in step.changes)
        time = f"{show_number(step.time)} s" if timed else ""
        told.append(ToldStep(number, time, step.text, moved, changes, step.constraints))
        before = active
    return told


def narrate(trace: Trace, *, symbolic: bool = False) -> str:
    """A numbered line for each step, with what changed beneath it. `symbolic` adds each step's constraints."""
    width = len(str(len(trace.steps) - 1))
    lines = []
    for step in narrate_steps(trace):
        time = f"[{step.time}] " if step.time else ""
        cycle = "  (the cycle starts here)" if step.number == trace.cycle_start else ""
        lines.append(f"{step.number:>{width}}. {time}{step.text}{cycle}")
        details = [*step.states, *step.changes]
        if symbolic and step.constraints:
            details.append("where " + " and ".join(step.constraints))
        lines += (" " * (width + 4) + line for detail in details for line in detail.splitlines())
    return "\n".join(lines + closing_lines(trace))
