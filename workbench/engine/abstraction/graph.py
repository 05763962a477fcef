"""The abstract state graph: instants that begin from outside or at a deadline, and the tasks that run in them.

Time is kept as cohorts. The timers of one cohort go back to one outside event, so their distances are exact and they
can end together. Those of different cohorts end in any order, and never at the same instant.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from workbench.engine.abstraction.daytime import Anchor
from workbench.engine.abstraction.evaluation import Trail, Valuation
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Fault
from workbench.engine.abstraction.system import deadline_name
from workbench.ir.commands import Command
from workbench.ir.dependencies import Action
from workbench.ir.observations import TimerStarted, Woken
from workbench.model.expressions import Compare, Number, Value, Var, all_of, conjuncts, number, variables_in

_STATE_EFFORT = 8


class Cohort(NamedTuple):
    timers: frozenset[tuple[str, Number | None]] = frozenset()  # With the time that each has left, if that is known.
    anchor: Anchor | None = None

    def without(self, names: Iterable[str]) -> "Cohort":
        names = set(names)
        return Cohort(frozenset(each for each in self.timers if each[0] not in names), self.anchor)


class Timing(NamedTuple):
    cohorts: frozenset[Cohort] = frozenset()
    current: Cohort | None = None  # That of the instant that is going on, if one is.
    due: frozenset[str] = frozenset()  # The timers that end in this instant and have not yet.
    is_timed: bool = False  # The instant began at a deadline.
    is_vague: bool = False  # That of a timer of unknown length, so the timers that start in it end at unknown times.


class AbstractStep(NamedTuple):
    """The label of an edge of the abstract graph. Without a command it only begins or ends an instant."""

    action: Action | None = None
    command: Command | None = None
    trail: Trail = None
    marks: tuple[Hashable, ...] = ()
    begins: bool = False
    elapsed: Number | None = None  # Since the last instant of its cohort.


class AbstractState:
    """A node of the abstract graph: a valuation and the running timers.

    `armed` are the level-triggered rules and machines that have had news. Once `closed`, the world keeps still.
    """

    __slots__ = ("armed", "case", "closed", "depth", "has_bystander", "key", "parent", "step", "timing")

    def __init__(
        self,
        case: Valuation,
        timing: Timing,
        parent: "AbstractState | None" = None,
        step: AbstractStep | None = None,
        armed: frozenset[str] = frozenset(),
    ) -> None:
        self.case = case
        self.timing = timing
        self.parent = parent
        self.step = step or AbstractStep()
        self.armed = armed
        self.depth: int = parent.depth + 1 if parent else 0
        self.closed: bool = bool(parent and parent.closed)
        self.has_bystander: bool = bool(parent and parent.has_bystander and timing.current is not None)

    @property
    def identity(self) -> Hashable:
        case = self.case
        return frozenset(case.values.items()), case.constraints, self.timing, self.armed, self.closed

    def path(self) -> "list[AbstractState]":
        states: list[AbstractState] = [self]
        while parent := states[-1].parent:
            states.append(parent)
        return states[::-1]


class AbstractGraph:
    """Gives the first states of an abstract model, and the successors of each.

    `roots` may begin an instant, and `always` may run in any. With `closing`, the world keeps still after a root.
    """

    def __init__(
        self, model: AbstractModel, roots: Iterable[Action], always: Iterable[Action] = (), closing: bool = False
    ) -> None:
        self.model = model
        self.faults: list[tuple[Fault, AbstractState]] = []  # Since the caller last emptied it.
        self.is_hopeless: Callable[[AbstractState], bool] = lambda state: False
        self._evaluator = model.evaluator
        self._roots = [each for each in roots if each.name in model.actions]
        self._always = [each for each in always if each in model.cone.steps]
        self._closing = closing
        self._control = model.precision.control
        self._volatile = model.volatile_slots
        timed = model.system.clock_readers
        self._clock_readers = {each.name for each in timed if each.kind == "lazy" and each in model.cone.steps}
        self._expiries = [each for each in model.cone.steps if each.timer]
        # Nothing has to run to the end of an instant, so a task that changes nothing need not run at all.
        self._any_prefix = not (self._control or closing)
        self._machine_slots = (
            [self._evaluator.slot(model.system.network.variables[each]) for each in model.system.machine_slots]
            if model.machines
            else []
        )

    def beginnings(self) -> list[AbstractState]:
        start = AbstractState(self.model.first_valuation(), Timing())
        if not self._control:
            return [start]
        network = self.model.system.network
        opening = Command("transition", all_of([network.opening.guard, network.ranges()]), network.opening.steps)
        opened = list(self._run(start, None, opening, Timing(current=Cohort())))
        still = [AbstractState(each.case, each.timing, start, each.step, each.armed) for each in opened]
        for state in still:
            state.closed = True
        for state in opened:  # An eager transition cannot wait for a later instant.
            state.armed = state.armed.union(self.model.machines)
        return opened + still if self._closing else opened

    def successors(self, state: AbstractState) -> Iterator[AbstractState]:
        self._evaluator.spend(_STATE_EFFORT)
        return self._instants(state) if state.timing.current is None else self._steps(state)

    def pending(self, state: AbstractState) -> list[Action]:
        """The urgent tasks whose flags are up. Their guards say which of those that share a flag can run."""
        values = state.case.values
        return [task for slot, task in self.model.tasks if slot in values]

    def _steps(self, state: AbstractState) -> Iterator[AbstractState]:
        actions, timing = self.model.actions, state.timing
        machine_steps, at_rest = self._machine_steps(state)
        if not at_rest:
            yield from (each for action, command in machine_steps for each in self._run(state, action, command))
            return
        pending = self.pending(state)
        lazy = [actions[name] for name in sorted(state.armed) if name not in self.model.machines]
        due = [actions[name] for name in sorted(timing.due) if name in actions]
        loose = self._loose_timers(state) if timing.is_timed and state.closed else []
        for action in dict.fromkeys((*due, *pending, *lazy, *self._always, *loose)):
            if action.kind != "machine":
                yield from self._run(state, action, action.command)
        for action, command in machine_steps:
            is_due = self._is_timed(command) and bool(timing.due.difference(actions))
            has_news = self._answers_news(state, command) and (action.name in state.armed or action in self._always)
            yield from self._run(state, action, command) if is_due or has_news else ()
        if self._any_prefix or not (
            pending or any(self._is_running(state.case, each.name, surely=True) for each in due)
        ):
            yield from self._end_of_instant(state)

    def _instants(self, state: AbstractState) -> Iterator[AbstractState]:
        cohorts = state.timing.cohorts
        for cohort in sorted(cohorts, key=repr):
            yield from self._deadlines(state, cohort)
        fresh = Timing(cohorts, Cohort())
        if state.closed:
            actions = self.model.actions
            for action in self._loose_timers(state):
                yield from self._run(state, action, action.command, fresh._replace(is_timed=True))
            for action in (actions[name] for name in sorted(state.armed)):
                yield from self._root(state, action, fresh)
        elif self._control or state.parent is None:
            for following in self._from_outside(state, fresh):
                if self._closing and self._control:
                    yield AbstractState(following.case, following.timing, state, following.step, following.armed)
                following.closed = self._closing
                yield following

    def _from_outside(self, state: AbstractState, fresh: Timing) -> Iterator[AbstractState]:
        daytime = self.model.daytime
        for action in self._roots:
            if action.kind == "expiry" and (action.is_shared_timer or not self._control):
                yield from self._run(state, action, action.command, fresh._replace(is_timed=True))
            elif action.kind not in ("expiry", "tick"):
                yield from self._root(state, action, fresh)
        origins = {each.anchor.origin for each in state.timing.cohorts if each.anchor}
        for origin in daytime.dials if any(each.kind == "tick" for each in self._roots) else ():
            for anchor in daytime.anchors(origin, self._timed_ticks) if origin not in origins else ():
                yield from self._tick(state, fresh._replace(current=Cohort(anchor=anchor), is_timed=True), None)

    @cached_property
    def _timed_ticks(self) -> frozenset[Action]:
        """The moments of the calendar that can lead to a timer, which may then end together with a later one."""
        waiting = (self.model.actions[name] for name in (*self.model.machines, *self._clock_readers))
        leading = self.model.system.graph.upstream([*self._expiries, *waiting])
        return frozenset(each for each in leading if each.kind == "tick")

    def _root(self, state: AbstractState, action: Action, fresh: Timing) -> Iterator[AbstractState]:
        if action.kind != "machine":
            yield from () if self._is_early(state, action.command) else self._run(state, action, action.command, fresh)
            return
        for machine, command in self._machine_steps(state)[0]:
            if machine is action and (not state.closed or self._answers_news(state, command)):
                yield from self._run(state, action, command, fresh)

    def _deadlines(self, state: AbstractState, cohort: Cohort) -> Iterator[AbstractState]:
        """The next instant of the cohort, and the end of each of its timers of unknown length."""
        others, actions, daytime = state.timing.cohorts - {cohort}, self.model.actions, self.model.daytime
        unknown = sorted(name for name, left in cohort.timers if left is None)
        rules = self.model.system.rules
        authored = [name for name in unknown if name not in actions or not rules[actions[name].rule].passive]
        for name in unknown:
            rest = cohort.without([name])
            kept = others | {rest} if rest.timers and self._remembers(state) else others
            yield from self._tick(state, Timing(kept, Cohort(), frozenset([name]), True), None)
        for name in authored if len(cohort.timers) > 1 and not state.closed else ():
            vague = Timing(others, Cohort(cohort.without([name]).timers), frozenset([name]), True, is_vague=True)
            yield from self._tick(state, vague, None, unsure=True)
        if len(authored) > 1:
            rest = cohort.without(authored)
            kept = others | {rest} if rest.timers and self._remembers(state) else others
            yield from self._tick(state, Timing(kept, Cohort(), frozenset(authored), True), None, unsure=True)
        lefts = [left for _, left in cohort.timers if left is not None]
        if not lefts:
            return
        anchor = None if state.closed else cohort.anchor
        elapsed = min([*lefts, daytime.until_next(anchor)] if anchor else lefts)
        due = frozenset(name for name, left in cohort.timers if left == elapsed)
        timers = frozenset((name, left and left - elapsed) for name, left in cohort.timers if left != elapsed)
        later = Cohort(timers, anchor and daytime.later(anchor, elapsed))
        yield from self._tick(state, Timing(others, later, due, True), elapsed)
        for name in authored if due else ():
            tied = Timing(others, later.without([name]), due | {name}, True)
            yield from self._tick(state, tied, elapsed, unsure=True)

    def _tick(
        self, state: AbstractState, timing: Timing, elapsed: Number | None, unsure: bool = False
    ) -> Iterator[AbstractState]:
        """Begins an instant at a deadline. The calendar comes first, and the timers then end in any order."""
        assert timing.current is not None
        case, anchor, system = self._fresh(state.case), timing.current.anchor, self.model.system
        case.unsure |= unsure
        for name in timing.due.intersection(system.deadline_of):
            clock, value = system.deadline_of[name]
            case.values[self._evaluator.slot(clock)] = self._evaluator.encoder.value(number(value))
        if anchor:
            self.model.daytime.place(case, anchor)
        armed = state.armed | self._clock_readers if timing.due.difference(self.model.actions) else state.armed
        states = [AbstractState(case, timing, state, AbstractStep(begins=True, elapsed=elapsed), armed)]
        for tick in self.model.daytime.due_at(anchor) if anchor else ():
            states = [each for before in states for each in self._run(before, tick, tick.command)]
        return iter(states)

    def _run(
        self, state: AbstractState, action: Action | None, command: Command, begun: Timing | None = None
    ) -> Iterator[AbstractState]:
        """The states after the command. With `begun` it is the first of an instant."""
        model, evaluator, timing = self.model, self._evaluator, begun or state.timing
        if action and action.timer:
            timing = timing._replace(due=timing.due - {action.name})
        for case in self._cases(state, action, command):
            assert timing.current is not None
            if not model.daytime.is_possible(case, timing.current.anchor):
                continue
            after = self._after(state, action, command, case, timing, begun is not None)
            for fault, part in model.monitor.faults(evaluator, case, action):
                self.faults.append((fault, self._after(state, action, command, part, timing, begun is not None)))
            if not model.monitor.ends_the_run(evaluator, case, action) and not self._is_covered(state, after):
                self._forget(after)
                yield after

    def _cases(self, state: AbstractState, action: Action | None, command: Command) -> list[Valuation]:
        is_lean = not (self._closing or self.model.machines)
        return self.model.after(self.model.compiled(command, action, is_lean), state.case)

    def _after(
        self,
        state: AbstractState,
        action: Action | None,
        command: Command,
        case: Valuation,
        timing: Timing,
        begins: bool,
    ) -> AbstractState:
        actions, armed = self.model.actions, state.armed
        if action and action.kind in ("lazy", "machine"):
            armed = armed | {action.name} if action.kind == "machine" else armed - {action.name}
        marks = case.marks
        if action and action.timer and action.timer.is_shared and action.timer.unknown:
            marks += (TimerStarted(action.name, None),)  # Other runs may still wait for it.
        for mark in marks:
            if isinstance(mark, Woken) and mark.task in actions and actions[mark.task].kind in ("lazy", "machine"):
                armed |= {mark.task}
            elif isinstance(mark, TimerStarted) and timing.current is not None:
                replaced = {mark.timer} - self.model.system.shared_timers
                others = frozenset(each.without(replaced) for each in timing.cohorts)
                timers, due = timing.current.without(replaced).timers, timing.due - replaced
                if mark.seconds == 0:
                    due |= {mark.timer}
                else:
                    timers |= {(mark.timer, None if timing.is_vague else mark.seconds)}
                timing = timing._replace(cohorts=others, current=Cohort(timers, timing.current.anchor), due=due)
        return AbstractState(case, timing, state, AbstractStep(action, command, case.trail, case.marks, begins), armed)

    def _is_covered(self, before: AbstractState, after: AbstractState) -> bool:
        """Whether a run has come and gone without a trace, so that the state before it can do all that this one can.

        A run that only the monitor has seen is a bystander. A fault takes two runs, so one bystander is enough.
        """
        action, case = after.step.action, after.case
        if not (self._any_prefix and action and action.kind == "start" and action.flag) or case.marks:
            return False
        if self._evaluator.slot(action.flag) in case.values:
            return False
        variables, system, monitor = self._evaluator.encoder.variables, self.model.system, self.model.monitor
        changed = [var for slot in case.changed if (var := variables[slot]) not in system.symbols.temporaries]
        seen = [var for var in changed if var in monitor.transient]
        own = (
            var.owner == action.rule and system.symbols.idle_value(var) and var not in system.symbols.persistent
            for var in changed
            if var not in seen
        )
        if not all(own):
            return False
        after.has_bystander = True
        return before.has_bystander or not seen

    def _forget(self, state: AbstractState) -> None:
        """Drops what is volatile or what nothing can read any more, so that states which differ in no more are one."""
        case, model = state.case, self.model
        for slot in self._volatile:
            case.values.pop(slot, None)
        if not (state.closed or self._closing or model.machines):
            due = (model.actions[name] for name in sorted((*state.timing.due, *state.armed)) if name in model.actions)
            live, defaults = model.live((*self.pending(state), *due, *self._always)), self._evaluator.defaults
            case.values = {slot: held for slot, held in case.values.items() if slot in live or slot in defaults}
        if case.constraints:
            self._evaluator.tidy(case)

    def _end_of_instant(self, state: AbstractState) -> Iterator[AbstractState]:
        model, timing, evaluator = self.model, state.timing, self._evaluator
        assert timing.current is not None
        cohorts = set()
        for cohort in (*timing.cohorts, timing.current):
            stopped = [name for name, _ in cohort.timers if not self._is_running(state.case, name)]
            cohorts |= {kept} if (kept := cohort.without(stopped)).timers else set()
        if not (cohorts or self._remembers(state)):
            return
        for case in model.at_rest([self._fresh(state.case)]):
            if state.closed:
                ranks = model.system.sources.automations.ranks.values()
                gone = {*map(evaluator.slot, (*model.monitor.transient, *model.system.clocks, *ranks))}
                case.values = {slot: held for slot, held in case.values.items() if slot not in gone}
            else:
                case.values = {slot: held for slot, held in case.values.items() if slot in model.remembered}
            evaluator.tidy(case)
            armed = state.armed if state.closed else frozenset()
            yield AbstractState(case, Timing(frozenset(cohorts)), state, AbstractStep(trail=case.trail), armed)

    def _remembers(self, state: AbstractState) -> bool:
        return self._control or state.closed

    def _is_running(self, case: Valuation, name: str, surely: bool = False) -> bool:
        if not (timer := name in self.model.actions and self.model.actions[name].timer):
            return bool(self.model.machines or self._clock_readers) and not surely
        slot = self._evaluator.slot(timer.control)
        options = self._evaluator.options(slot, self._evaluator.held(case, slot))
        running = self._evaluator.encoder.value(timer.running)
        return options == [running] if surely else running in options

    def _loose_timers(self, state: AbstractState) -> list[Action]:
        """The timers that may have a deadline which no cohort keeps, such as one from before the search began."""
        if not self.model.precision.in_flight:
            return []
        timing = state.timing
        known = {name for each in (*timing.cohorts, timing.current) if each for name, _ in each.timers}
        loose = (each for each in self._expiries if each.is_shared_timer or not (self._control or each.name in known))
        return [each for each in loose if self._is_running(state.case, each.name)]

    def _machine_steps(self, state: AbstractState) -> tuple[list[tuple[Action, Command]], bool]:
        """What the machines of the cone offer, and whether they are at rest."""
        machines, system = self.model.machines, self.model.system
        if not machines:
            return [], True
        held = (self._evaluator.held(state.case, slot) for slot in self._machine_slots)
        commands, at_rest = system.machine_commands(tuple(each if isinstance(each, str) else None for each in held))
        steps = []
        for command in commands:
            names = (system.machine_of(ref) for ref in command.fired)
            owner = next((machines[name] for name in names if name in machines), None)
            if owner or not command.fired or not at_rest:
                steps.append((owner or next(iter(machines.values())), command))
        return steps, at_rest

    def _is_early(self, state: AbstractState, command: Command) -> bool:
        """Whether the guard needs a clock to have reached a deadline that is still to come."""
        running = {name for each in state.timing.cohorts for name, _ in each.timers} if self._clock_readers else ()
        for test in conjuncts(command.guard) if running else ():
            match test:
                case Compare(">" | ">=" | "==", Var() as clock, Value() as bound) if bound.is_number:
                    if deadline_name(clock, bound.data) in running:
                        return True
        return False

    def _is_timed(self, command: Command) -> bool:
        return not self.model.system.clocks.isdisjoint(variables_in(command.guard))

    def _answers_news(self, state: AbstractState, command: Command) -> bool:
        """Whether the transition can follow a change, rather than only a deadline that is still to come."""
        system, timing, read = self.model.system, state.timing, variables_in(command.guard)
        if not (command.fair and (clocks := system.clocks.intersection(read))):
            return command.fair
        if all(each.scope == "hidden" for each in clocks):  # It has an `after`.
            return False
        running = (name for each in (*timing.cohorts, timing.current) if each for name, _ in each.timers)
        awaited = {system.deadline_of[name][0] for name in running if name in system.deadline_of}
        is_waiting = any(self._evaluator.slot(each) not in state.case.values for each in clocks & awaited)
        return not is_waiting or any(var not in clocks and var.scope != "state" for var in read)

    @staticmethod
    def _fresh(case: Valuation) -> Valuation:
        clone = Valuation(case.values.copy(), case.constraints)
        clone.unsure = case.unsure
        return clone
