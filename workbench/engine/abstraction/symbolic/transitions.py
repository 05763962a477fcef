"""The steps of an abstract model without machines as symbolic transitions, each made when a search first needs it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from typing import Literal, TypeAlias

from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Signal
from workbench.engine.abstraction.symbolic.encoding import Alternatives, Encoding, Register
from workbench.engine.abstraction.symbolic.execution import Execution
from workbench.engine.abstraction.symbolic.timing import HAS_RUN, NOW, Phase, SymbolicTime, deadline_of, is_ripe
from workbench.ir.dependencies import Action
from workbench.ir.lower.calendar import origin_of
from workbench.ir.observations import TimerStarted
from workbench.ir.time_stamps import OUTSIDE, stamp_of
from workbench.model.expressions import Expr, Var

# How an action comes to run: as the first of its instant, at a deadline, or because something has woken it.
Occurrence: TypeAlias = Literal["root", "deadline", "task"]


class SymbolicTransition:
    """A guard, and what each input of the state becomes."""

    def __init__(self, symbolic: "SymbolicModel") -> None:
        self.next_states: dict[Signal, Signal] = {}
        self._symbolic = symbolic

    @cached_property
    def guard(self) -> Signal:
        raise NotImplementedError

    @cached_property
    def is_guess(self) -> Signal:
        """Whether it rests on the outcome of something that is not understood."""
        raise NotImplementedError

    def next_state(self, signal: Signal) -> Signal:
        if signal not in self.next_states:
            is_exclusion = abs(signal) in self._symbolic.circuit.exclusions
            following = self._next_exclusion(abs(signal)) if is_exclusion else self._next_state(abs(signal))
            self.next_states |= {abs(signal): following, -abs(signal): -following}
        return self.next_states[signal]

    def _next_state(self, bit: Signal) -> Signal:
        raise NotImplementedError

    def _next_exclusion(self, gate: Signal) -> Signal:
        circuit = self._symbolic.circuit
        return circuit.all_of(map(self.next_state, circuit.gates[gate]))


class ActionTransition(SymbolicTransition):
    """One action runs."""

    def __init__(self, symbolic: "SymbolicModel", action: Action, occurrence: Occurrence) -> None:
        super().__init__(symbolic)
        self.action = action
        self.occurrence = occurrence
        self.timers: list[tuple[TimerStarted, Signal]] = []  # Those that it starts, each with the signal that it does.

    @cached_property
    def guard(self) -> Signal:
        return self._run[1]

    @cached_property
    def is_guess(self) -> Signal:
        return self._symbolic.encoding.circuit.any_of(self.execution.guesses)

    @property
    def execution(self) -> Execution:
        return self._run[0]

    def registers(self) -> Iterator[Register]:
        """The registers that the action may write."""
        action, model, time = self.action, self._symbolic.model, self._symbolic.time
        footprint = model.footprints[action]
        yield from map(model.evaluator.slot, footprint.written)
        timers = [each.timer for each in footprint.observations if isinstance(each, TimerStarted)]
        for name in (*timers, action.name) if action.timer or action.moment else timers:
            yield from (deadline_of(name), is_ripe(name))
        yield from [NOW] * (self.occurrence != "task") + [HAS_RUN] * (not action.moment)
        yield from map(deadline_of, time.timers) if action.moment and time.guessed else ()

    def _next_state(self, bit: Signal) -> Signal:
        return self.execution.next_state([bit])

    def _next_exclusion(self, gate: Signal) -> Signal:
        return -self.execution.next_state([-each for each in self._symbolic.circuit.gates[gate]])

    @cached_property
    def _run(self) -> tuple[Execution, Signal]:
        action, symbolic = self.action, self._symbolic
        execution = Execution(symbolic.encoding)
        execution.on_timer = partial(self._start_timer, execution)
        is_time = self._take_its_turn(execution)
        guard = symbolic.encoding.circuit.both(is_time, execution.decide(symbolic.model.guard_of(action)))
        execution.run(symbolic.model.cone.steps[action])
        symbolic.model.evaluator.spend(0)
        return execution, guard

    def _start_timer(self, execution: Execution, timer: TimerStarted, path: Signal) -> None:
        self.timers.append((timer, path))
        self._symbolic.time.start_timer(execution, timer, path)

    def _take_its_turn(self, execution: Execution) -> Signal:
        """Moves the time on, and gives the signal that the action can run now."""
        action, time, encoding = self.action, self._symbolic.time, self._symbolic.encoding
        is_first = encoding.value(HAS_RUN)[False]
        execution.assign(HAS_RUN, {True: YES}, NO if action.moment else YES)
        if self.occurrence == "task":
            return time.suits(action)
        ready: list[Signal] = []
        if self.occurrence == "root":
            times: Alternatives = {OUTSIDE: time.now["root"]} if action in time.roots else {}
            times |= {} if action.timer else {"foreign": time.now["foreign root"]}
        elif action.moment:
            times = time.meeting({"foreign": YES, **({stamp_of(action.moment): YES} if action in time.roots else {})})
            ready = [is_first, encoding.value(is_ripe(action.name))[True]]
        else:
            deadlines = encoding.value(deadline_of(action.name))
            deadlines = deadlines | {"foreign": YES} if action.is_shared_timer else deadlines
            times, ready = time.meeting(deadlines), [encoding.value(is_ripe(action.name))[True]]
            execution.guesses.append(deadlines.get("unknown", NO))
        execution.assign(NOW, times)
        if action.moment and time.guessed:
            time.disown(execution, origin_of(action.moment), -times.get("foreign", NO))
        if action.timer or action.moment:
            execution.assign(is_ripe(action.name), {False: YES})
        if action.timer and not action.is_shared_timer:
            execution.assign(deadline_of(action.name), {"foreign": YES})
        return encoding.circuit.all_of([*ready, encoding.circuit.any_of(times.values())])


class Boundary(SymbolicTransition):
    """One instant ends and the next begins. In a `tie`, the timers of unknown length end together, as a new cohort."""

    def __init__(self, symbolic: "SymbolicModel", phase: Phase | Literal["tie"]) -> None:
        super().__init__(symbolic)
        self.phase = phase
        self._next_time = cache(self._time_after)

    @cached_property
    def guard(self) -> Signal:
        """The signal that the instant can end.

        A search from any state may end an instant early, since it forgets what is left undone.
        """
        symbolic, model = self._symbolic, self._symbolic.model
        flags = {slot for slot, _ in model.tasks} if model.precision.control else ()
        idle = (symbolic.encoding.value(slot)[model.evaluator.defaults[slot]] for slot in flags)
        return symbolic.encoding.circuit.all_of([symbolic.time.in_instant, *idle])

    @cached_property
    def is_guess(self) -> Signal:
        return YES if self.phase == "tie" else NO

    def _next_state(self, bit: Signal) -> Signal:
        symbolic, encoding = self._symbolic, self._symbolic.encoding
        if symbolic.is_remembered(bit):
            return bit
        if bit in encoding.predicates.by_input:
            return symbolic.anything(bit)
        register, member = encoding.meanings[bit]
        if not isinstance(register, int):
            return self._next_time(register).get(member, NO)
        default = symbolic.model.evaluator.defaults.get(register)
        return symbolic.anything(bit) if default is None else YES if member == default else NO

    def _time_after(self, register: Register) -> Alternatives:
        time, encoding, phase = self._symbolic.time, self._symbolic.encoding, self.phase
        if not isinstance(register, tuple):
            return {False if register == HAS_RUN else OUTSIDE if phase == "tie" else phase: YES}
        kind, name = register
        if name not in time.timers:
            return {phase in ("deadline", "foreign"): YES}
        deadlines, running = encoding.value(deadline_of(name)), time.is_running(name)
        if kind == "ripe":
            is_tied = encoding.circuit.both(running, deadlines.get("unknown", NO)) if phase == "tie" else NO
            return {True: YES if phase in ("deadline", "foreign") else is_tied}
        kept = [each for each in deadlines if each == "unknown" or (each != "foreign" and phase != "tie")] * (
            phase != "root"
        )
        own = {each: encoding.circuit.all_of((running, deadlines[each], time.can_outlast(name, each))) for each in kept}
        return {"foreign": -encoding.circuit.any_of(own.values()), **own}


class Havoc(SymbolicTransition):
    """Rules outside the cone give the volatile variables any values."""

    @cached_property
    def guard(self) -> Signal:
        return self._symbolic.time.in_instant

    @cached_property
    def is_guess(self) -> Signal:
        return NO

    def _next_state(self, bit: Signal) -> Signal:
        return self._symbolic.anything(bit) if self._symbolic.volatile_in(bit) else bit


class SymbolicModel:
    """The transitions for a fault in a cohort that begins with one of the `roots`."""

    def __init__(self, model: AbstractModel, roots: Iterable[Action]) -> None:
        self.model = model
        self.encoding = Encoding(model)
        self.circuit = self.encoding.circuit
        self.time = SymbolicTime(model, roots, self.encoding)
        self.replaced: dict[Signal, Signal] = {}  # For each choice of a new value between instants, what it is for.
        phases: list[Phase | Literal["tie"]] = ["root", "deadline"]
        phases += ["foreign root", "foreign"] if model.precision.control else []
        phases += ["tie"] if len(self.time.guessed) > 1 else []
        self._boundaries = [Boundary(self, phase) for phase in phases]
        self._havoc = Havoc(self)
        self._anything: dict[Signal, Signal] = {}
        self._writers: dict[Register, list[SymbolicTransition]] = defaultdict(list)
        for action in model.cone.steps:
            for transition in (ActionTransition(self, action, each) for each in self._occurrences(action)):
                for register in dict.fromkeys(transition.registers()):
                    self._writers[register].append(transition)

    def holds(self, condition: Expr) -> Signal:
        return Execution(self.encoding).decide(condition)

    def first_value(self, bit: Signal) -> bool | None:
        """That of an input of the state, before the first instant. None is either."""
        if bit in self.circuit.exclusions:
            values = [self.first_value(-each) for each in self.circuit.gates[bit]]
            return None if None in values else not any(values)
        register, member = self.encoding.meanings.get(bit, (None, None))
        return self.encoding.first_values[register] == member if register in self.encoding.first_values else None

    def is_transient(self, bit: Signal) -> bool:
        """Whether it has its first value whenever an instant begins."""
        register, _ = self.encoding.meanings.get(bit, (None, None))
        return register in self.model.evaluator.defaults and not self.is_remembered(bit)

    def writers(self, bit: Signal) -> list[SymbolicTransition]:
        """The transitions that may change an input of the state."""
        actions = dict.fromkeys(each for register in self._registers(bit) for each in self._writers.get(register, ()))
        others = [] if self.is_remembered(bit) else self._boundaries
        return [*actions, *others, *([self._havoc] if self.volatile_in(bit) else [])]

    def volatile_in(self, bit: Signal) -> list[Var]:
        """The volatile variables that an input of the state tells of."""
        slots = self.model.volatile_slots.intersection(self._registers(bit))
        return [self.model.evaluator.encoder.variables[slot] for slot in slots]

    def is_remembered(self, bit: Signal) -> bool:
        return self.model.remembered.issuperset(self._registers(bit))

    def anything(self, bit: Signal) -> Signal:
        """A choice for the new value of an input that is forgotten between instants."""
        if bit not in self._anything:
            group = self.circuit.groups.get(bit, (bit,))
            choices = self.circuit.one_of(len(group), True) if len(group) > 1 else (self.circuit.input(True),)
            self._anything |= zip(group, choices, strict=True)
            self.replaced |= zip(choices, group, strict=True)
        return self._anything[bit]

    def _registers(self, bit: Signal) -> list[Register]:
        if predicate := self.encoding.predicates.by_input.get(bit):
            return [slot for slot, _ in predicate.terms]
        return [self.encoding.meanings[-self.circuit.gates[bit][0] if bit in self.circuit.exclusions else bit][0]]

    def _occurrences(self, action: Action) -> Iterator[Occurrence]:
        if action.timer or action.moment:
            yield "deadline"
        elif action.kind != "stimulus":
            yield "task"
        is_foreign = self.model.precision.control and action.kind in ("stimulus", "lazy")
        if is_foreign or (action in self.time.roots and action.kind in ("stimulus", "lazy", "expiry")):
            yield "root"
