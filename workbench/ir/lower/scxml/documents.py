"""Lowers all the SCXML machines of a project together, since sessions send events to each other."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.ir.lower.scxml.blocks import machine_without_writes, without_writes
from workbench.ir.lower.scxml.data_model import Cases, merged
from workbench.ir.lower.scxml.machines import MachineLowering
from workbench.ir.lower.scxml.session import ScxmlSession
from workbench.ir.lower.scxml.values import datum, opaque
from workbench.model.event_sources import EventSources
from workbench.model.events import Event
from workbench.model.expressions import (
    FALSE,
    Compare,
    Expr,
    Unknown,
    Value,
    Var,
    any_of,
    constant,
    negation,
    variables_in,
    walk,
)
from workbench.model.footprints import every_step, machine_expressions, machine_steps
from workbench.model.machines import EVERY_EVENT, EventDeclaration, Machine, event_matches
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Await, Branch, Script, Step, Write, flatten

_COUNTED = range(-1, 13)  # The values of a computed integer that untranslated code tells apart.


def with_interpreters(project: Project, machines: Sequence[Machine]) -> Project:
    """Lowers the SCXML machines. Where the data tells too many events apart, none of it is followed."""
    return _lowered(project, machines, follows_data=True) or _lowered(project, machines, follows_data=False) or project


def _lowered(project: Project, machines: Sequence[Machine], follows_data: bool) -> Project | None:
    sources, typed = EventSources(project), dict(_typed_cases(project))
    is_closed = sources.declared.get(EVERY_EVENT) == "internal" and set(sources.declared.values()) == {"internal"}
    sessions = []
    for machine in machines:
        text = _code_of(machine) if follows_data else ""
        own = {} if machine.invoked_as else {name: cases for name, cases in typed.items() if _owns(machine, name)}
        sessions.append(ScxmlSession(machine, own, text, _Overheard(project, machine), sources))
        sessions[-1].data.is_closed = is_closed
        if not follows_data:
            sessions[-1].data.spoil("eval")
    unclaimed = {each.machine.invoked_as: each for each in sessions if each.machine.invoked_as}
    lowerings = [MachineLowering(each, unclaimed, sources) for each in sessions]
    invoked = {each.child: each for lowering in lowerings for each in lowering.invocations if each.child}
    size = -1
    while size != (size := sum(each.size for each in sessions)):
        lowered = [each.lowered(invoked) for each in lowerings]
        if follows_data and any(each.is_too_fine for each in sessions):
            return None
    by_id = {machine.id: machine for machine in _without_unread(lowered)}
    clocks = (clock for each in sessions for timer in each.timers.values() for clock in timer.clocks)
    return replace(
        project,
        machines=tuple(by_id.get(machine.id, machine) for machine in project.machines),
        variables=(*project.variables, *(Variable(clock, "clock") for clock in clocks)),
        events=(*project.events, *_platform_events(sessions, sources)),
    )


class _Overheard:
    """The events that other machines and rules wait for. It is true if there is any of those, to send or to wait."""

    def __init__(self, project: Project, machine: Machine) -> None:
        others = [each for each in project.machines if each is not machine and not each.invoked_as]
        self._has_company = bool(others or project.rules) and not machine.invoked_as
        self._patterns = {(each.id, event): each for each in others for way in each.transitions for event in way.events}
        self._names = {
            trigger.name
            for rule in project.rules
            for triggers in (rule.on, *(step.on for step in flatten(rule.then) if isinstance(step, Await)))
            for trigger in triggers
            if isinstance(trigger, Event)
        }

    def __bool__(self) -> bool:
        return self._has_company

    def __contains__(self, event: object) -> bool:
        patterns = self._patterns.items()
        return event in self._names or any(event_matches(each, name, str(event)) for (_, name), each in patterns)


def _platform_events(sessions: Sequence[ScxmlSession], sources: EventSources) -> Iterator[EventDeclaration]:
    """Declares what only the interpreter raises as internal, unless an unknown child may be behind it."""
    if not any(each.invokes_unknown for each in sessions):
        for event in sources.awaited.keys() - sources.declared.keys():
            if event == "error.execution" or f"{event}.".startswith("done.invoke."):
                yield EventDeclaration(event, "internal")


def _code_of(machine: Machine) -> str:
    """All the text that the import kept."""
    nodes = [node for each in machine_expressions(machine) for node in walk(each)]
    texts = [node.text for node in nodes if isinstance(node, Unknown)]
    texts += (node.data for node in nodes if isinstance(node, Value) and node.kind == "text")
    texts += (step.text for step in flatten(machine_steps(machine)) if isinstance(step, Script))
    texts += _kept_by(machine)
    return "\n".join(texts)


def _owns(machine: Machine, name: str) -> bool:
    """Whether a name is the project's variable, and not one that the document declares in a <data> that was kept."""
    declaration = f'<data id="{name}"'
    return not any(text.startswith(declaration) for text in _kept_by(machine))


def _kept_by(machine: Machine) -> Iterator[str]:
    return (text for kept in (machine.kept, *(state.kept for state in machine.states)) for _, text in kept)


def _typed_cases(project: Project) -> Iterator[tuple[str, Cases]]:
    writes = [step for step in every_step(project) if isinstance(step, Write)]
    for variable in (each for each in project.variables if each.var.scope == "shared"):
        held = [variable.initial, *(write.value for write in writes if write.target == variable.var)]
        is_listed = len(held) > 1 and not variable.input and all(isinstance(each, Value) for each in held)
        contents = [each.data for each in held if isinstance(each, Value) and each.kind in ("integer", "text")]
        if variable.type == "boolean":
            contents, is_listed = [False, True], variable.initial is not None
        elif variable.type == "integer" and not is_listed:
            contents += _COUNTED
        elif variable.type not in ("integer", "text", "enumeration"):
            contents, is_listed = [], False
        tests = {datum(each): Compare("==", variable.var, constant(each)) for each in contents}
        other = opaque("number" if variable.is_numeric else "any")
        yield (
            variable.var.name,
            merged([*tests.items(), (other, FALSE if is_listed else negation(any_of(tests.values())))]),
        )


def _without_unread(machines: list[Machine]) -> list[Machine]:
    """Drops the writes of data that decides nothing, which would only multiply the states."""
    steps = [step for machine in machines for step in machine_steps(machine)]
    written = {each.target for each in flatten(steps) if isinstance(each, Write)}
    unread = {var for var in written if var.scope == "state" and var.name.startswith(("data ", "block ", "current "))}
    for machine in machines:
        assert machine.interpreter is not None
        guards = [test for each in machine.transitions for test in (each.guard, each.guard_error)]
        unread -= _read_by(guards) | {machine.interpreter.current_event}
    while read := unread & _read_by(_tests_in(without_writes(steps, unread))):
        unread -= read
    return [machine_without_writes(machine, unread) for machine in machines]


def _tests_in(steps: Sequence[Step]) -> list[Expr]:
    return [step.condition for step in flatten(steps) if isinstance(step, Branch)]


def _read_by(expressions: Sequence[Expr]) -> set[Var]:
    return {var for each in expressions for var in variables_in(each)}
