"""Faults that leave a machine without a meaning."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from workbench.ir.lower.agents import has_agents
from workbench.language.printing import show, show_step
from workbench.model.event_sources import EventSources
from workbench.model.expressions import (
    MAX_NESTING,
    TRUE,
    Expr,
    InState,
    Value,
    Var,
    variables_in,
    walk,
)
from workbench.model.machines import HISTORIES, TOP, Hierarchy, Machine, State, Transition
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import AgentStep, Branch, Invoke, Raise, Script, Step, Write, expressions_in, flatten
from workbench.model.tools import is_call_test

_PASSED_THROUGH = ("initial", "choice", "fork", *HISTORIES)


def machine_problems(project: Project) -> list[Problem]:
    problems = list(_repeats("machine", (Ref("machine", machine.id) for machine in project.machines)))
    problems += _event_problems(project)
    names = _MachineReferences(project)
    for machine in project.machines:
        skeleton = skeleton_problems(machine)
        problems += skeleton
        hierarchy = Hierarchy(machine)
        for state in machine.states:
            faults = [*names.in_state(state), *(() if skeleton else _misplaced(state, hierarchy))]
            problems += (_problem(Ref("state", state.id, machine.id), fault) for fault in dict.fromkeys(faults))
        for each in machine.transitions:
            faults = [*names.in_transition(each), *(() if skeleton else _misdirected(each, hierarchy))]
            problems += (_problem(Ref("transition", each.id, machine.id), fault) for fault in dict.fromkeys(faults))
    return problems


def _event_problems(project: Project) -> Iterator[Problem]:
    sources = EventSources(project)
    for name, count in Counter(each.name for each in project.events).items():
        if count > 1:
            yield Problem(f'event "{name}"', f"it is declared {count} times", Ref("project"))
        elif sources.declared[name] == "outside" and name in sources.raised:
            yield Problem(f'event "{name}"', 'it is raised, so declare it as "internal" or "both"', Ref("project"))


def skeleton_problems(machine: Machine) -> list[Problem]:
    """The faults in a machine's structure.

    Without these the states form a tree and every transition joins states of it, as `Hierarchy` assumes.
    """
    problems = [
        *_repeats("state", (Ref("state", state.id, machine.id) for state in machine.states)),
        *_repeats("transition", (Ref("transition", each.id, machine.id) for each in machine.transitions)),
    ]
    parents = {state.id: state.parent for state in machine.states}
    for state in machine.states:
        ancestor, depth = state.parent, 1
        while ancestor != TOP and ancestor in parents and depth <= MAX_NESTING:
            ancestor, depth = parents[ancestor], depth + 1
        if state.parent != TOP and state.parent not in parents:
            problems.append(_problem(Ref("state", state.id, machine.id), f'there is no parent "{state.parent}"'))
        elif depth > MAX_NESTING:
            message = f"it lies inside itself, or more than {MAX_NESTING} levels deep"
            problems.append(_problem(Ref("state", state.id, machine.id), message))
    for each in machine.transitions:
        missing = (end for end in (each.source, *each.targets) if end not in parents)
        problems += (_problem(Ref("transition", each.id, machine.id), f'there is no state "{end}"') for end in missing)
    return problems


def _problem(subject: Ref, message: str) -> Problem:
    machine = f'machine "{subject.owner}", ' if subject.kind != "machine" else ""
    return Problem(f'{machine}{subject.kind} "{subject.id}"', message, subject)


def _repeats(what: str, refs: Iterable[Ref]) -> Iterator[Problem]:
    for ref, count in Counter(refs).items():
        if not ref.id:
            yield _problem(ref, f"a {what} needs a name")
        elif count > 1:
            yield _problem(ref, f"{count} {what}s have this name")


def _misplaced(state: State, hierarchy: Hierarchy) -> Iterator[str]:
    outgoing, kind = hierarchy.outgoing(state.id), state.kind.replace("_", " ")
    if hierarchy.children(state.id) and state.kind not in ("normal", "parallel"):
        yield f"this {kind} state cannot contain states"
    if hierarchy.is_parallel(state.parent) and state.kind not in ("normal", "parallel", *HISTORIES):
        yield f"this {kind} state must be inside one of the regions of the parallel state"
    if state.kind in (*_PASSED_THROUGH, "join") and (
        state.entry or state.exit or state.rates or state.invariant != TRUE
    ):
        yield f"nothing stays in this {kind} state, so it cannot have an invariant, rates, or entry and exit steps"
    if state.kind == "initial" and state is not next(
        s for s in hierarchy.children(state.parent) if s.kind == "initial"
    ):
        yield "there is already an initial state beside it"
    if state.kind in HISTORIES and len(outgoing) > 1:
        yield "a history state has at most one default transition"
    if state.kind == "fork" and not _concurrent([end for each in outgoing for end in each.targets], hierarchy):
        yield "the targets of a fork must lie in different regions of a parallel state"
    if state.kind == "join" and not _concurrent([each.source for each in hierarchy.incoming(state.id)], hierarchy):
        yield "the sources of a join must lie in different regions of a parallel state; to merge paths use a choice"


def _misdirected(transition: Transition, hierarchy: Hierarchy) -> Iterator[str]:
    source = hierarchy.states[transition.source]
    if source.kind == "final":
        yield "no transition can leave a final state"
    if source.kind in _PASSED_THROUGH and (transition.events or transition.after is not None):
        yield "it leaves a pseudo-state, so it cannot wait for an event or a time"
    if source.kind in (*_PASSED_THROUGH, "join") and not transition.targets:
        yield "it leaves a pseudo-state, so it needs a target"
    if transition.events and transition.after is not None:
        yield "it cannot wait for both an event and a time"
    if transition.eager and (transition.events or transition.after is not None):
        yield "it is eager, so it cannot wait for an event or a time"
    if "" in transition.events:
        yield "an event needs a name"
    for target in transition.targets:
        if hierarchy.states[target].kind == "initial":
            yield "no transition can enter an initial state"
        if source.kind in ("initial", *HISTORIES) and source.parent not in hierarchy.ancestors(target):
            yield f'its target "{target}" must lie inside "{source.parent}"'
    if not _concurrent(transition.targets, hierarchy):
        yield "its targets must lie in different regions of a parallel state"


def _concurrent(states: Sequence[str], hierarchy: Hierarchy) -> bool:
    """Whether all the states can be active at once."""
    active_child: dict[str, str] = {}
    for state in states if len(states) > 1 else ():
        for parent in hierarchy.ancestors(state):
            if not hierarchy.is_parallel(parent) and active_child.setdefault(parent, state) != state:
                return False
            state = parent
    return True


class _MachineReferences:
    """Checks what the expressions and steps of machines refer to."""

    def __init__(self, project: Project) -> None:
        self._has_agents = has_agents(project)
        self._types = {variable.var: variable.type for variable in project.variables}
        self._states = {machine.id: {state.id for state in machine.states} for machine in project.machines}

    def in_state(self, state: State) -> Iterator[str]:
        yield from self._in_steps(state.entry + state.exit, state.invariant)
        for clock, count in Counter(clock for clock, _ in state.rates).items() if state.rates else ():
            if self._types.get(clock) != "clock":
                yield f"{show(clock)} is not a clock, so it has no rate"
            elif count > 1:
                yield f"{show(clock)} is given {count} rates"

    def in_transition(self, transition: Transition) -> Iterator[str]:
        yield from self._in_steps(transition.steps, transition.guard)
        if transition.eager and any(self._types.get(var) == "clock" for var in variables_in(transition.guard)):
            yield "it is taken at once, so it cannot wait for a clock; use 'after', or an invariant"
        if (after := transition.after) is not None:
            yield from self._in_steps((), after)
            if isinstance(after, Value) and not (after.is_number and after.data >= 0):
                yield f"'after' needs a duration such as 5s, not {show(after)}"

    def _in_steps(self, steps: tuple[Step, ...], condition: Expr) -> Iterator[str]:
        expressions = [condition, *expressions_in(steps)]
        for step in flatten(steps):
            if isinstance(step, Write):
                expressions.append(step.target)
                if self._types.get(step.target) == "parameter":
                    yield f"{show(step.target)} is a parameter, which nothing can write"
            elif isinstance(step, AgentStep):
                if not self._has_agents:
                    yield f"the step '{show_step(step)}' needs an agent, and the machine has none"
            elif not isinstance(step, Branch | Invoke | Raise | Script):
                yield f"a machine cannot take the step '{show_step(step)}'; only a rule can"
        for node in (node for expression in expressions for node in walk(expression)):
            if isinstance(node, Var) and node.scope == "shared" and node not in self._types:
                yield f"{show(node)} is not declared; add it as a clock, a parameter or a variable"
            elif is_call_test(node) and not self._has_agents:
                yield f"{show(node)} needs a rule or a machine with an agent, and the project has none"
            elif isinstance(node, InState) and node.machine not in self._states:
                yield f'there is no machine "{node.machine}"'
            elif isinstance(node, InState) and node.state not in self._states[node.machine]:
                yield f'"{node.machine}" has no state "{node.state}"'
