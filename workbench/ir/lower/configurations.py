"""What a machine can do in one configuration of active states."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

from workbench.ir.commands import Command
from workbench.ir.lower.transitions import CompoundTransition, MachineStructure, Passage, exit_set
from workbench.model import machines
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    rewrite,
)
from workbench.model.machines import EVERY_EVENT, TOP, event_matches, is_private
from workbench.model.plain import PlainStep, branch
from workbench.model.refs import Ref
from workbench.model.steps import Write


class _Pick(NamedTuple):
    test: Expr
    arrow: CompoundTransition | None
    failing: tuple[CompoundTransition, ...]  # Those that were tried before it, and whose guards can be errors.


class Configuration:
    """The active states of a machine.

    `children` has the active child of each active region, and `memories` what each history state would restore.
    """

    def __init__(
        self, layout: MachineStructure, children: Mapping[str, str], memories: Mapping[str, tuple[str, ...]]
    ) -> None:
        self.layout = layout
        self._children = children
        self._memories = memories
        self.active = list(self._inside(TOP))  # Each state comes before its children.
        self.passing = [state for state in self.active if layout.is_passed_through(state)]
        self.is_final = TOP in children and layout.states[children[TOP]].kind == "final"
        self._arrows = [arrow for state in self.active for arrow in self._arrows_from(state)]
        self._duties = [] if self.is_final else layout.duties
        self._reactions: dict[str | None, list[Command]] = {}

    @cached_property
    def refs(self) -> tuple[Ref, ...]:
        return tuple(Ref("state", state, self.layout.machine.id) for state in self.active)

    @cached_property
    def events(self) -> list[str]:
        """What its transitions listen for. A pattern such as `door.*` stands for the shortest event that it matches."""
        listened = (event for arrow in self._arrows for event in arrow.events if not is_private(event))
        return list(dict.fromkeys(event_name(self.layout, event) for event in listened))

    @cached_property
    def invariant(self) -> Command:
        layout = self.layout
        tests = [layout.invariants[state] for state in self.active if state in layout.invariants]
        tests += [layout.invariants[TOP]] if self._duties else []
        for arrow in self._arrows:
            if arrow.after is not None:
                tests.append(
                    any_of([self._has_lapsed(arrow), Compare("<=", layout.timers[arrow.sources[0]], arrow.after)])
                )
        return Command("test", all_of(tests))

    @cached_property
    def rates(self) -> dict[Var, Fraction]:
        return {clock: rate for state in self.active for clock, rate in self.layout.states[state].rates}

    @cached_property
    def quiet(self) -> Expr:
        """The condition that the machine has nothing to do at once, so that it listens for events."""
        eager = [arrow for arrow in self._arrows if arrow.eager]
        errors = [self._unraised(any_of(arrow.guard_error for arrow in eager))] if self.layout.error_raised else []
        return negation(any_of([*(arrow.guard for arrow in eager), *errors]))

    def _unraised(self, error: Expr) -> Expr:
        assert self.layout.error_raised is not None
        return all_of([error, negation(Compare("==", self.layout.error_raised, TRUE))])

    @cached_property
    def may_delay(self) -> Expr:
        """The condition under which the machine lets time pass."""
        urgent = self.passing or any(self.layout.states[state].urgent for state in self.active)
        idle = negation(any_of(arrow.guard for _, arrow in self._duties if arrow.eager))
        return FALSE if urgent else all_of([self.quiet, idle])

    @cached_property
    def onward(self) -> list[Command]:
        """The ways out of the choices, forks and other pseudo-states that it is in."""
        commands = []
        earlier: Expr = TRUE
        for state in self.passing[:1]:
            for arrow in self._arrows_from(state):
                commands.append(self._command([arrow], all_of([earlier, arrow.guard]), fair=True))
                if self.layout.machine.run_to_completion and not arrow.from_outside:
                    earlier = all_of([earlier, negation(arrow.guard)])
        return commands

    @cached_property
    def unprompted(self) -> list[Command]:
        """What it can do without a named event."""
        commands = list(self.reactions(None))
        for arrow in self._arrows:
            if arrow.after is not None:
                commands += self._timeouts(arrow)
            elif not (arrow.events or arrow.eager):
                fair = arrow.is_certain and not arrow.from_outside
                commands.append(self._command([arrow], all_of([self.quiet, arrow.guard]), fair=fair))
        for duty, arrow in self._duties:
            guard = all_of([self.quiet, arrow.guard])
            command = Command("transition", guard, arrow.steps, (), duty.description, fair=not duty.optional)
            commands.append(self.layout.commands.setdefault((guard, arrow), command))
        return commands

    def reactions(self, event: str | None) -> list[Command]:
        """The commands with which the machine can take an event.

        Each region takes the event if it can, and an inner state comes before an outer one. None is no event.
        """
        if event not in self._reactions:
            parents = {self.layout.states[state].parent for state in self.active}
            picks = [self._picks(state, event) for state in self.active if state not in parents]
            found = (self._reaction(combination, event) for combination in product(*picks))
            self._reactions[event] = [command for command in found if command]
        return self._reactions[event]

    def _reaction(self, picks: Sequence[_Pick], event: str | None) -> Command | None:
        layout = self.layout
        arrows = list(dict.fromkeys(pick.arrow for pick in picks if pick.arrow))
        tests = [pick.test for pick in picks]
        errors = [each.guard_error for pick in picks for each in pick.failing]
        first: list[PlainStep] = [branch(error, layout.on_guard_error) for error in errors]
        if len({arrow.sources for arrow in arrows}) < len(arrows):
            return None
        if not arrows and not (event and layout.current_event and is_private(event) and self._is_for_it(event)):
            if not errors:
                return None
            tests.append(any_of(errors) if event else self._unraised(any_of(errors)))
        if layout.error_raised and (arrows or not event):
            first.append(Write(layout.error_raised, FALSE if arrows else TRUE))
        guard = all_of(dict.fromkeys(tests))
        if event and layout.current_event:
            taken = constant(event if is_private(event) else EVERY_EVENT)
            guard = _with_value(guard, layout.current_event, taken)
            first.insert(0, Write(layout.current_event, taken))
        guard = all_of([self.quiet, guard]) if event else guard
        name = event or ("" if arrows else f"an error in a guard of {layout.machine.id}")
        return None if guard == FALSE else self._command(self._compatible(arrows), guard, name, event is None, first)

    def _is_for_it(self, event: str) -> bool:
        return any(event in transition.events for transition in self.layout.machine.transitions)

    def _picks(self, leaf: str, event: str | None) -> list[_Pick]:
        """Which arrow the event selects for this state, and when."""
        machine = self.layout.machine
        picks: list[_Pick] = []
        open_still: Expr = TRUE
        failing: tuple[CompoundTransition, ...] = ()
        for state in (leaf, *self.layout.around(leaf)[:-1]):
            before = open_still
            for arrow in self._arrows_from(state):
                if any(event_matches(machine, each, event) for each in arrow.events) if event else arrow.eager:
                    test = all_of([open_still if machine.run_to_completion else before, arrow.guard])
                    picks.append(_Pick(test, arrow, failing))
                    open_still = all_of([open_still, negation(arrow.guard)])
                    failing += (arrow,) if arrow.guard_error != FALSE else ()
        return [pick for pick in (*picks, _Pick(open_still, None, failing)) if pick.test != FALSE]

    def _compatible(self, arrows: list[CompoundTransition]) -> list[CompoundTransition]:
        """The arrows that can be taken together.

        Of two arrows that leave the same state, the one from further inside wins, or else the earlier.
        """
        kept: list[CompoundTransition] = []
        if len(arrows) < 2:
            return arrows
        exits = {arrow: exit_set(self.layout, arrow, self.active, self._memories) for arrow in arrows}
        for arrow in arrows:
            rivals = [other for other in kept if not exits[arrow].isdisjoint(exits[other])]
            if all(other.sources[0] in self.layout.around(arrow.sources[0]) for other in rivals):
                kept = [other for other in kept if other not in rivals] + [arrow]
        return kept

    def _timeouts(self, arrow: CompoundTransition) -> Iterator[Command]:
        assert arrow.after is not None
        timer, flag = self.layout.timers[arrow.sources[0]], self.layout.lapsed(arrow)
        due = all_of([self.quiet, negation(self._has_lapsed(arrow)), Compare("==", timer, arrow.after)])
        lapse = [Write(flag, TRUE)] if flag else []
        yield self._command([arrow], all_of([due, arrow.guard]), first=lapse)
        if arrow.guard != TRUE:
            event = f"the time of {arrow.fired[0].id} in {self.layout.machine.id}"
            yield Command("transition", all_of([due, negation(arrow.guard)]), lapse, event=event)

    def _has_lapsed(self, arrow: CompoundTransition) -> Expr:
        flag = self.layout.lapsed(arrow)
        return Compare("==", flag, TRUE) if flag else FALSE

    def _command(
        self,
        arrows: list[CompoundTransition],
        guard: Expr,
        event: str = "",
        fair: bool = False,
        first: Sequence[PlainStep] = (),
    ) -> Command:
        steps = (*first, *Passage(self.layout, self.active, self._memories).take(arrows))
        fired = tuple(ref for arrow in arrows for ref in arrow.fired)
        return self.layout.commands.setdefault(
            (guard, steps, fired, event), Command("transition", guard, steps, fired, event, fair)
        )

    def _arrows_from(self, state: str) -> list[CompoundTransition]:
        arrows = self.layout.arrows.get(state, ())
        return [arrow for arrow in arrows if all(source in self.active for source in arrow.sources[1:])]

    def _inside(self, parent: str) -> Iterator[str]:
        layout = self.layout
        if layout.hierarchy.is_parallel(parent):
            children = [each.id for each in layout.hierarchy.children(parent) if not layout.is_passed_through(each.id)]
        else:
            children = [self._children[parent]] if parent in self._children else []
        for child in children:
            yield child
            yield from self._inside(child)


def event_name(layout: MachineStructure, listened: str) -> str:
    return machines.event_name(layout.machine, listened)


def _with_value(condition: Expr, var: Var, value: Value) -> Expr:
    """The condition, simplified for a variable that is known to have this value."""

    def simplified(node: Expr) -> Expr:
        match node:
            case Compare("==" | "!=" as operator, left, Value() as right) if left == var:
                return TRUE if (right == value) == (operator == "==") else FALSE
            case Not(operand):
                return negation(operand)
            case And(operands):
                return all_of(operands)
            case Or(operands):
                return any_of(operands)
        return node

    return rewrite(condition, simplified)
