"""A trace as plain text, for the window, the command line and reports."""

from msgspec import Struct

from workbench.language.printing import show_number, show_time_of_day, show_value, show_variable
from workbench.model.events import DAY, SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY
from workbench.model.expressions import Number, Value, Var
from workbench.model.machines import State
from workbench.model.project import Project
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
    messages: tuple[str, ...] = ()


def show_held(var: Var, value: Value) -> str:
    """What a variable holds. Text in the hidden scope is a term of Maude's and takes no quotes."""
    if var == TIME_OF_DAY and value.is_number and 0 <= value.data < DAY:
        return show_time_of_day(int(value.data))
    if var in (SINCE_SUNRISE, SINCE_SUNSET) and value.is_number:
        return ("-" if value.data < 0 else "") + show_elapsed(abs(value.data))
    return value.data if var.scope == "hidden" and value.kind == "text" else show_value(value)


def show_elapsed(seconds: Number) -> str:
    """A length of time in words, such as `2.5 s`, `10 min` or `7 h 29 min 59 s`."""
    minutes, rest = divmod(seconds, 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "min"), (rest, "s"))
    return " ".join(f"{show_number(amount)} {unit}" for amount, unit in parts if amount) or "0 s"


def show_binding(var: Var, value: Value) -> str:
    name = show_variable(var)
    return f"{name} is unset" if value.kind == "unset" else f"{name} = {show_held(var, value)}"


class StateNames:
    """Names the states that each machine is in.

    Given the project, it names the innermost alone, since they imply the others.
    """

    def __init__(self, project: Project | None = None) -> None:
        self._machines = {machine.id: machine for machine in project.machines} if project else {}
        self._states: dict[str, dict[str, State]] = {}
        self._known: dict[tuple[Ref, ...], dict[str, str]] = {}

    def by_machine(self, active: tuple[Ref, ...]) -> dict[str, str]:
        if active not in self._known:
            grouped: dict[str, list[State]] = {}
            for ref in active:
                grouped.setdefault(ref.owner, []).append(self._state(ref))
            self._known[active] = {machine: _innermost(states) for machine, states in grouped.items()}
        return self._known[active]

    def _state(self, ref: Ref) -> State:
        if ref.owner not in self._states:
            machine = self._machines.get(ref.owner)
            self._states[ref.owner] = {state.id: state for state in machine.states} if machine else {}
        return self._states[ref.owner].get(ref.id) or State(ref.id)


def takes_time(trace: Trace) -> bool:
    return any(step.time for step in trace.steps)


def closing_lines(trace: Trace) -> list[str]:
    """What is to be said after the last step."""
    cycle = [] if trace.cycle_start is None else [f"The run goes on from step {trace.cycle_start}, for ever."]
    return [*cycle, trace.ending] if trace.ending else cycle


def narrate_steps(trace: Trace, project: Project | None = None) -> list[ToldStep]:
    timed, state_names = takes_time(trace), StateNames(project)
    told = []
    before: dict[str, str] = {}
    for number, step in enumerate(trace.steps):
        active = state_names.by_machine(step.states)
        moved = tuple(f"{machine} is in {names}" for machine, names in active.items() if before.get(machine) != names)
        changes = tuple(show_binding(var, value) for var, value in step.changes)
        time = show_elapsed(step.time) if timed else ""
        messages = tuple(f"{each.sender.name} → {each.receiver.name}: {each.text}" for each in step.messages)
        told.append(ToldStep(number, time, step.text, moved, changes, step.constraints, messages))
        before = active
    return told


def narrate(trace: Trace, project: Project | None = None, *, symbolic: bool = False) -> str:
    """A numbered line for each step, with what changed beneath it. `symbolic` adds each step's constraints."""
    width = len(str(len(trace.steps) - 1))
    lines = []
    for step in narrate_steps(trace, project):
        time = f"[{step.time}] " if step.time else ""
        cycle = "  (the cycle starts here)" if step.number == trace.cycle_start else ""
        lines.append(f"{step.number:>{width}}. {time}{step.text}{cycle}")
        details = [*step.messages, *step.states, *step.changes]
        if symbolic and step.constraints:
            details.append("where " + " and ".join(step.constraints))
        lines += (" " * (width + 4) + line for detail in details for line in detail.splitlines())
    return "\n".join(lines + closing_lines(trace))


def _innermost(active: list[State]) -> str:
    parents = {state.parent for state in active}
    return ", ".join(state.id for state in active if state.id not in parents)
