"""A machine's transitions in plain form, and the steps that leave and enter its states."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from workbench.ir.commands import Command, unsupported
from workbench.ir.lower.rules import fault
from workbench.ir.lower.state_tests import with_live_tests
from workbench.language.printing import quote, show
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    variables_in,
)
from workbench.model.machines import DONE as DONE
from workbench.model.machines import HISTORIES, TOP, Duty, Interpreter, Machine, State, Transition
from workbench.model.plain import Plain, PlainStep, Vocabulary, branch, region_variable
from workbench.model.refs import Ref
from workbench.model.steps import Raise, Step, Write

Lower: TypeAlias = Callable[[Plain, Sequence[Step]], tuple[PlainStep, ...]]

Memories: TypeAlias = Mapping[str, tuple[str, ...]]  # The states that each history state would restore.


class CompoundTransition(Struct, frozen=True, eq=False):
    """One transition, or all those that leave a fork or enter a join."""

    fired: tuple[Ref, ...]
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    events: tuple[str, ...]
    guard: Expr
    steps: tuple[PlainStep, ...]
    after: Expr | None
    from_outside: bool  # It has prose in place of an event.
    is_certain: bool  # Its guard has no unknown in it.
    internal: bool
    eager: bool  # It is taken as soon as its guard holds.
    guard_error: Expr = FALSE


class MachineStructure:
    """What does not depend on which states are active."""

    def __init__(self, machine: Machine, vocabulary: Vocabulary, lower: Lower) -> None:
        self.machine = machine = with_live_tests(machine)
        self.hierarchy = hierarchy = vocabulary.hierarchies[machine.id]
        self.states = hierarchy.states
        self.plain = Plain(vocabulary, machine.id, machine.agent)
        self.lower = lower
        self.commands: dict[object, Command] = {}  # Most are the same in many configurations.
        self._around: dict[str, list[str]] = {}
        self._domains: dict[tuple[CompoundTransition, tuple[str, ...]], str] = {}
        self.invariants = {s.id: self.plain.condition(s.invariant) for s in machine.states if s.invariant != TRUE}
        self.entry = {state.id: lower(self.plain, state.entry) for state in machine.states if state.entry}
        self.exit = {state.id: lower(self.plain, state.exit) for state in machine.states if state.exit}
        self.arrows: dict[str, list[CompoundTransition]] = defaultdict(list)
        for group in self._groups():
            self.arrows[group[0].source].append(self._arrow(group))
        self.initials = {state.parent: state for state in machine.states if state.kind == "initial"}
        self.histories: dict[str, list[State]] = defaultdict(list)
        for state in machine.states:
            if state.kind in HISTORIES:
                self.histories[state.parent].append(state)
        parents = dict.fromkeys(state.parent for state in machine.states if not hierarchy.is_parallel(state.parent))
        self.regions = {parent: region_variable(machine.id, parent) for parent in parents}
        self.timers = {
            source: self._timer(source)
            for source, arrows in self.arrows.items()
            if any(arrow.after is not None for arrow in arrows)
        }
        self.duties: list[tuple[Duty, CompoundTransition]] = []
        self.on_guard_error: tuple[PlainStep, ...] = ()
        self.current_event = machine.interpreter.current_event if machine.interpreter else None
        # Set once an error in an eventless guard has been raised, until a transition is taken.
        self.error_raised: Var | None = None
        if machine.interpreter:
            self._add_interpreter(machine.interpreter)

    def memory(self, history: str) -> Var:
        return history_variable(self.machine.id, history)

    def lapsed(self, arrow: CompoundTransition) -> Var | None:
        """For an `after` that may leave its source active, the flag that says that its moment has passed."""
        if arrow.after is None or (arrow.guard == TRUE and arrow.targets and not arrow.internal):
            return None
        return Var("state", self.machine.id, f"lapsed {arrow.fired[0].id!r}")

    def is_passed_through(self, state: str) -> bool:
        kind = self.states[state].kind
        if kind == "join":
            return all(not arrow.events and arrow.after is None for arrow in self.arrows.get(state, ()))
        return kind not in ("normal", "parallel", "final")

    def has_start(self, parent: str) -> bool:
        return parent in self.initials and bool(self.arrows.get(self.initials[parent].id))

    def leads_straight_in(self, state: State) -> bool:
        """Whether an initial or history state has just one way on, which is always open and stays in its parent."""
        arrows = self.arrows.get(state.id, ())
        if len(arrows) != 1 or arrows[0].guard != TRUE or not arrows[0].targets:
            return False
        return all(state.parent in self.around(target) for target in arrows[0].targets)

    def stopovers(self) -> list[str]:
        """The states in which it can be in the middle of a step."""
        return [
            state.id
            for state in self.machine.states
            if self.is_passed_through(state.id)
            and not (state.kind in ("initial", *HISTORIES) and self.leads_straight_in(state))
        ]

    def around(self, state: str) -> list[str]:
        """A state's ancestors, from the parent outwards."""
        return self._around.get(state) or self._around.setdefault(state, self.hierarchy.ancestors(state))

    def domain(self, arrow: CompoundTransition, memories: Memories) -> str:
        """The innermost state that the arrow neither leaves nor enters."""
        targets = self.restored(arrow.targets, memories) if self.machine.run_to_completion else arrow.targets
        if (arrow, targets) not in self._domains:
            source = arrow.sources[0]
            others = [self.around(state) for state in arrow.sources[1:] + targets]
            self._domains[arrow, targets] = next(
                state
                for state in ([source] if arrow.internal else []) + self.around(source)
                if not self.hierarchy.is_parallel(state) and all(state in ancestors for ancestors in others)
            )
        return self._domains[arrow, targets]

    def restored(self, targets: Iterable[str], memories: Memories, passed: tuple[str, ...] = ()) -> tuple[str, ...]:
        """The targets, with the innermost states that a history state leads to in its place."""
        found: list[str] = []
        for target in targets:
            if kept := memories.get(target):
                parents = {self.states[each].parent for each in kept}
                found += (each for each in kept if each not in parents)
            elif self.states[target].kind in HISTORIES and self.arrows.get(target) and target not in passed:
                found += self.restored(self.arrows[target][0].targets, memories, (*passed, target))
            else:
                found.append(target)
        return tuple(found)

    def _add_interpreter(self, interpreter: Interpreter) -> None:
        """Adds the duties of an SCXML interpreter. They belong to no state, and are listed under TOP."""
        plain, deadlines = self.plain, []
        for duty in interpreter.duties:
            guard = plain.condition(duty.guard)
            if duty.due:
                deadlines.append(any_of([negation(guard), Compare("<=", duty.due[0], number(duty.due[1]))]))
                guard = all_of([guard, Compare("==", duty.due[0], number(duty.due[1]))])
            is_eager = not (duty.due or duty.optional)
            arrow = CompoundTransition(
                (), (TOP,), (), (), guard, self.lower(plain, duty.steps), None, False, True, False, is_eager
            )
            self.duties.append((duty, arrow))
        self.invariants[TOP] = all_of(deadlines)
        self.on_guard_error = self.lower(plain, interpreter.on_guard_error)
        failing = [arrow for arrows in self.arrows.values() for arrow in arrows if arrow.guard_error != FALSE]
        if any(arrow.eager for arrow in failing):
            self.error_raised = Var("state", self.machine.id, "guard error is raised")
        noting = [*self.on_guard_error, *([Write(self.error_raised, TRUE)] if self.error_raised else [])]
        self.exit[TOP] = tuple(branch(arrow.guard_error, noting) for arrow in failing)
        self.arrows[TOP] = [arrow for _, arrow in self.duties]

    def _timer(self, state: str) -> Var:
        """The clock for a state's `after`. States that exclude each other share one."""
        parent = self.states[state].parent
        place = f" of {state}" if self.hierarchy.is_parallel(parent) else f" in {parent}" if parent else ""
        return Var("hidden", self.machine.id, f"{self.machine.id} timer{place}")

    def _groups(self) -> Iterable[list[Transition]]:
        groups: dict[object, list[Transition]] = defaultdict(list)
        for each in self.machine.transitions:
            joins = [target for target in each.targets if self.states[target].kind == "join"]
            forks = self.states[each.source].kind == "fork"
            groups[("fork", each.source) if forks else ("join", joins[0]) if joins else each.id].append(each)
        return groups.values()

    def _arrow(self, group: list[Transition]) -> CompoundTransition:
        self.plain.unknowns = ()
        guard = all_of([self.plain.condition(each.guard) for each in group])
        is_certain = not self.plain.unknowns
        events = tuple(dict.fromkeys(event for each in group for event in each.events))
        if len(group) > 1 and any(each.after is not None for each in group):
            raise unsupported(f"A transition into {quote(group[0].targets[0])} cannot have 'after'; time the one out.")
        after = None if group[0].after is None else self._delay(group[0], group[0].after)
        prose = any(each.label for each in group)
        untriggered = not events and after is None
        eager = untriggered and (any(each.eager for each in group) or (self.machine.run_to_completion and not prose))
        return CompoundTransition(
            tuple(Ref("transition", each.id, self.machine.id) for each in group),
            tuple(dict.fromkeys(each.source for each in group)),
            tuple(dict.fromkeys(target for each in group for target in each.targets)),
            events,
            guard,
            tuple(step for each in group for step in self.lower(self.plain, each.steps)),
            after,
            untriggered and prose and not eager,
            is_certain,
            group[0].internal,
            eager,
            self.plain.condition(group[0].guard_error),
        )

    def _delay(self, transition: Transition, after: Expr) -> Expr:
        """The length of an `after`.

        One that can change is read as the state is entered. Otherwise the wait would forbid a write to it.
        """
        delay, source = self.plain.value(after), transition.source
        declarations, read = self.plain.vocabulary.declarations, variables_in(delay)
        is_fixed = all(var in declarations and declarations[var].type == "parameter" for var in read)
        if is_fixed or any(var.scope == "hidden" for var in read):
            return delay
        held = Var("state", self.machine.id, f"delay of {transition.id!r}")
        message = f"The delay {show(after)} can be negative, or not a number, when {quote(source)} is entered."
        hold = branch(Compare(">=", delay, number(0)), [Write(held, delay)], [fault(message), Write(held, number(0))])
        self.entry[source] = (*self.entry.get(source, ()), hold)
        self.exit[source] = (*self.exit.get(source, ()), Write(held, UNSET))
        return held


class Passage:
    """The steps of arrows that are taken together: exits from the inside out, their own, then entries."""

    def __init__(self, layout: MachineStructure, active: Sequence[str], memories: Memories) -> None:
        self.steps: list[PlainStep] = []
        self._layout = layout
        self._active = dict.fromkeys(active)
        self._memories = dict(memories)
        self._regions: dict[Var, Value] = {}

    def begin(self) -> list[PlainStep]:
        self._fill(TOP, {})
        return self._finished()

    def take(self, arrows: Sequence[CompoundTransition]) -> list[PlainStep]:
        layout = self._layout
        leaving = {state for arrow in arrows for state in exit_set(layout, arrow, self._active, self._memories)}
        for state in leaving:
            self._remember(state)
        for state in reversed([state for state in self._active if state in leaving]):
            self._leave(state)
        self.steps += [step for arrow in arrows for step in arrow.steps]
        for arrow in arrows:
            if arrow.targets:
                self._arrive(layout.domain(arrow, self._memories), arrow.targets)
        return self._finished()

    def _arrive(self, domain: str, targets: tuple[str, ...]) -> None:
        layout = self._layout
        around = [domain, *layout.around(domain)] if layout.machine.run_to_completion else []
        owners = (layout.states[each].parent for each in targets if layout.states[each].kind in HISTORIES)
        if owner := next((each for each in owners if each in around), None):
            # A history state is entered from inside its parent. The algorithm of SCXML then skips the steps of its
            # default transition, and runs the entry steps of the states in between, although it has not left them.
            for state in reversed(around[: around.index(owner)]):
                self.steps += layout.entry.get(state, ())
            targets = layout.restored(targets, self._memories)
        self._fill(domain, self._wanted(targets))

    def _finished(self) -> list[PlainStep]:
        """The steps, and last the changes of state, so that a test among the steps still sees where the machine was."""
        return self.steps + [Write(region, child) for region, child in self._regions.items()]

    def _remember(self, state: str) -> None:
        layout = self._layout
        for history in layout.histories.get(state, ()):
            inside = [each for each in self._active if state in layout.around(each)]
            kept = tuple(
                each for each in inside if history.kind == "deep_history" or layout.states[each].parent == state
            )
            self._memories[history.id] = kept = tuple(each for each in kept if not layout.is_passed_through(each))
            self.steps.append(Write(layout.memory(history.id), Value("text", json.dumps(kept))))

    def _leave(self, state: str) -> None:
        layout = self._layout
        del self._active[state]
        self.steps += layout.exit.get(state, ())
        if state in layout.timers:
            self.steps += [Write(flag, FALSE) for arrow in layout.arrows[state] if (flag := layout.lapsed(arrow))]
        if region := layout.regions.get(layout.states[state].parent):
            self._regions[region] = UNSET

    def _wanted(self, targets: Iterable[str]) -> dict[str, list[str]]:
        """The children to enter, by parent."""
        wanted: dict[str, list[str]] = defaultdict(list)
        for state in targets:
            for parent in self._layout.around(state):
                wanted[parent].append(state)
                state = parent
        return wanted

    def _enter(self, state: State, wanted: dict[str, list[str]]) -> None:
        layout = self._layout
        self._active[state.id] = None
        if region := layout.regions.get(state.parent):
            self._regions[region] = Value("text", state.id)
        if state.id in layout.timers:
            self.steps.append(Write(layout.timers[state.id], number(0)))
        self.steps += layout.entry.get(state.id, ())
        if layout.hierarchy.children(state.id):
            self._fill(state.id, wanted)
        elif state.kind == "final" and state.parent != TOP and not layout.machine.interpreter:
            outer = layout.states[state.parent].parent
            done = [state.parent, *([outer] if layout.hierarchy.is_parallel(outer) and self._is_done(outer) else [])]
            self.steps += layout.lower(layout.plain, [Raise(DONE + each) for each in done])

    def _fill(self, parent: str, wanted: dict[str, list[str]], passed: tuple[str, ...] = ()) -> None:
        layout = self._layout
        chosen = [layout.states[child] for child in wanted.get(parent, ())]
        history = next((state for state in chosen if state.kind in HISTORIES), None)
        if history and self._memories.get(history.id):
            self._fill(parent, self._wanted(self._memories[history.id]))
        elif history and not layout.arrows.get(history.id):
            self._fill(parent, {}, passed)
        elif history and self._goes_straight_in(history, passed):
            return
        elif layout.hierarchy.is_parallel(parent):
            for region in layout.hierarchy.children(parent):
                if not layout.is_passed_through(region.id):
                    self._enter(region, wanted)
        elif chosen:
            self._enter(chosen[0], wanted)
        elif not layout.has_start(parent) and (only := layout.hierarchy.only_child(parent)):
            self._enter(only, {})
        elif parent not in layout.initials or layout.initials[parent].id in passed:
            raise unsupported(f"{quote(parent or layout.machine.id)} has no initial state.")
        elif not self._goes_straight_in(layout.initials[parent], passed):
            self._enter(layout.initials[parent], {})

    def _goes_straight_in(self, state: State, passed: tuple[str, ...]) -> bool:
        """Follows the only way out of an initial or history state, which then is never seen active."""
        if state.id in passed or not self._layout.leads_straight_in(state):
            return False
        (arrow,) = self._layout.arrows[state.id]
        self.steps += arrow.steps
        self._fill(state.parent, self._wanted(arrow.targets), (*passed, state.id))
        return True

    def _is_done(self, state: str) -> bool:
        layout = self._layout
        children = [each for each in layout.hierarchy.children(state) if not layout.is_passed_through(each.id)]
        if layout.hierarchy.is_parallel(state):
            return all(self._is_done(each.id) for each in children)
        return any(each.kind == "final" and each.id in self._active for each in children)


def history_variable(machine: str, history: str) -> Var:
    return Var("state", machine, f"history {history!r}")


def exit_set(
    layout: MachineStructure, arrow: CompoundTransition, active: Iterable[str], memories: Memories
) -> set[str]:
    if not arrow.targets:
        return set()
    domain = layout.domain(arrow, memories)
    return {state for state in active if domain == TOP or domain in layout.around(state)}
