"""Finds the time locks that need no search: states whose invariant ends before any way out of them opens."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import product

from msgspec import Struct

from workbench.language.printing import quote, shortened, show
from workbench.model.expressions import MIRRORED, And, Compare, Expr, Or, Unknown, Value, Var, conjuncts, walk
from workbench.model.findings import KINDS, Finding
from workbench.model.footprints import machine_steps, targets_in
from workbench.model.machines import Hierarchy, Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref


class _Deadline(Struct, frozen=True):
    """An upper bound that an invariant puts on a clock."""

    clock: Var
    limit: Fraction
    is_strict: bool
    test: Expr


class TimeLocks:
    def __init__(self, project: Project) -> None:
        self._constants: Mapping[Expr, Value] = {
            each.var: each.initial for each in project.variables if each.type == "parameter" and each.initial
        }
        rated = {clock for machine in project.machines for state in machine.states for clock, _ in state.rates}
        ruled = {var for rule in project.rules for var in targets_in(rule.then)}
        self._clocks = {each.var for each in project.variables if each.type == "clock"} - rated - ruled
        self._resetters: dict[Var, set[str]] = {clock: set() for clock in self._clocks}
        for machine in project.machines:
            for clock in self._clocks.intersection(targets_in(machine_steps(machine))):
                self._resetters[clock].add(machine.id)

    def findings(self, machine: Machine, hierarchy: Hierarchy, unreachable: set[str]) -> Iterator[Finding]:
        locked: set[str] = set()
        for state in sorted(machine.states, key=lambda each: len(hierarchy.ancestors(each.id))):
            if state.id in unreachable or not locked.isdisjoint(hierarchy.ancestors(state.id)):
                continue
            message, unknowns = self._lock_in(state, machine, hierarchy)
            if message:
                locked.update([] if unknowns else [state.id])
                yield Finding(
                    "time_lock",
                    KINDS["time_lock"].severity,
                    message,
                    elements=(Ref("state", state.id, machine.id),),
                    certain=not unknowns,
                    unknowns=unknowns,
                )

    def _lock_in(self, state: State, machine: Machine, hierarchy: Hierarchy) -> tuple[str, tuple[str, ...]]:
        """Why time stops in the state, if it does, and the unknown guards that have to fail for that."""
        around = [hierarchy.states[each] for each in hierarchy.ancestors(state.id)[:-1]]
        own = [each for owner in (state, *around) for each in self._deadlines(owner.invariant)]
        if not (own or state.urgent) or state.kind not in ("normal", "parallel", "final"):
            return "", ()
        # Whatever can be active with it may leave it, or reset the clock.
        beside = [each for outer in around if outer.kind == "parallel" for each in hierarchy.descendants(outer.id)]
        together = {each.id for each in (state, *around, *hierarchy.descendants(state.id), *beside)}
        ways = [way for source in together for way in hierarchy.outgoing(source)]
        if state.urgent and ways and all(way.source == state.id and (self._wait(way) or 0) > 0 for way in ways):
            return f"Time stops in {quote(state.id)}: it is urgent, but every way out of it waits.", ()
        deadlines = [each for each in own if self._resetters[each.clock] <= {machine.id}]
        for doubts, deadline in product((False, True), deadlines):
            timely = [way for way in ways if not self._comes_after(way, state, deadline)]
            if not timely:
                return f"Time stops in {quote(state.id)}: {show(deadline.test)} ends before any way out begins.", ()
            if doubts and all(self._opens_after(way.guard, deadline, doubts) for way in timely):
                texts = (node.text for way in timely for node in walk(way.guard) if isinstance(node, Unknown))
                message = (
                    f"Time can stop in {quote(state.id)}: no way out is sure to begin while {show(deadline.test)}."
                )
                return message, tuple(dict.fromkeys(map(shortened, texts)))
        return "", ()

    def _deadlines(self, invariant: Expr) -> Iterator[_Deadline]:
        for test in conjuncts(invariant):
            match self._bound(test):
                case (clock, "<" | "<=" as operator, limit):
                    yield _Deadline(clock, limit, operator == "<", test)

    def _comes_after(self, way: Transition, state: State, deadline: _Deadline) -> bool:
        return self._opens_after(way.guard, deadline) or self._times_out_after(way, state, deadline)

    def _opens_after(self, guard: Expr, deadline: _Deadline, doubts: bool = False) -> bool:
        """Whether the guard fails until the deadline. With `doubts`, so does a test of something unknown."""
        if isinstance(guard, And | Or):
            combine = any if isinstance(guard, And) else all
            return combine(self._opens_after(each, deadline, doubts) for each in guard.operands)
        if doubts and any(isinstance(node, Unknown) for node in walk(guard)):
            return True
        match self._bound(guard):
            case (deadline.clock, ">" | ">=" | "==" as operator, start):
                return start > deadline.limit or (start == deadline.limit and (deadline.is_strict or operator == ">"))
        return False

    def _times_out_after(self, way: Transition, state: State, deadline: _Deadline) -> bool:
        """Whether the transition's `after` ends later than the deadline.

        The clock is at least the time spent in the state, since nothing resets it there.
        """
        wait = self._wait(way) if way.source == state.id else None
        return wait is not None and (wait > deadline.limit or (wait == deadline.limit and deadline.is_strict))

    def _wait(self, way: Transition) -> Fraction | None:
        return None if way.after is None else self._amount(way.after)

    def _bound(self, test: Expr) -> tuple[Var, str, Fraction] | None:
        if isinstance(test, Compare):
            sides = ((test.left, test.operator, test.right), (test.right, MIRRORED[test.operator], test.left))
            for clock, operator, other in sides:
                if isinstance(clock, Var) and clock in self._clocks and (amount := self._amount(other)) is not None:
                    return clock, operator, amount
        return None

    def _amount(self, expression: Expr) -> Fraction | None:
        value = self._constants.get(expression, expression)
        return Fraction(value.data) if isinstance(value, Value) and value.is_number else None
