"""A cone of the system at one precision, compiled for the abstract search."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from workbench.engine.abstraction.daytime import Daytime
from workbench.engine.abstraction.evaluation import Evaluator, Program, Test, Valuation
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.ranking import ForgetfulEvaluator
from workbench.engine.abstraction.system import System, deadline_name
from workbench.engine.candidates import Candidates
from workbench.ir.commands import Command
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.footprint import Footprint
from workbench.ir.live_variables import with_forgetting
from workbench.ir.observations import TimerStarted
from workbench.ir.time_stamps import ExactDeadline
from workbench.model.events import CALENDAR
from workbench.model.expressions import TRUE, Compare, Expr, Number, Value, Var, all_of, conjuncts, variables_in
from workbench.model.plain import Drift, Observation, PlainStep, branch, flatten_plain
from workbench.model.steps import Branch, Write


class Precision(NamedTuple):
    """What a search remembers from one instant to the next.

    Without `control` it starts in any state and remembers only the timers that one outside event has started. With
    it, it starts where the project does, and remembers where every run waits and the values of the `tracked` variables.
    A circuit keeps the `deadlines` of these timers apart from their other ones.
    """

    control: bool = False
    tracked: frozenset[Var] = frozenset()
    in_flight: bool = True  # Without `control`: whether timers from before its start can end while it goes on.
    any_wakings: bool = False  # It may even start in the middle of an instant.
    deadlines: tuple[ExactDeadline, ...] = ()
    in_range: bool = False  # Forgotten values keep to their declarations, as a replay needs. That leaves out runs.


class ClockSet(Observation, frozen=True):
    """Marks a step that sets a clock of a machine or a rule."""

    clock: Var
    value: Number


class CompiledAction(NamedTuple):
    guard: Test
    run: Program
    choices: tuple[int, ...]  # The slots that hold nothing after it.
    slots: frozenset[int]  # All that it reads or writes.
    results: dict[Hashable, list[Valuation]]

    def take(self, cases: list[Valuation]) -> list[Valuation]:
        """Runs the steps on cases that meet the guard, and forgets the choices."""
        cases = self.run(cases)
        for case in cases:
            for slot in self.choices:
                case.values.pop(slot, None)
        return cases


class AbstractModel:
    """A cone of influence and its monitor, compiled at one precision.

    If it is `forgetful`, the result of arithmetic is any number. Something outside the cone may write the `volatile`.
    """

    def __init__(
        self,
        system: System,
        cone: Cone,
        monitor: Monitor,
        precision: Precision,
        effort: int,
        forgetful: bool = False,
        volatile: Collection[Var] = (),
    ) -> None:
        self.system = system
        self.cone = cone
        self.monitor = monitor
        self.precision = precision
        self.actions = {action.name: action for action in cone.steps}
        self.machines = {each.name: each for each in cone.steps if each.kind == "machine"}
        self.footprints = {
            action: Footprint.of((), [self._untimed(action.command.guard)], steps)
            for action, steps in cone.steps.items()
        }
        self.declarations = system.network.declarations if precision.in_range else system.declarations
        candidates = self._candidates()
        self.evaluator = evaluator = (ForgetfulEvaluator if forgetful else Evaluator)(
            system.network.encoder, self.declarations, candidates, self._default, system.symbols.unknowns
        )
        evaluator.most_effort = effort
        if isinstance(evaluator, ForgetfulEvaluator):
            evaluator.counters, evaluator.volatile = self.counters, {*system.clocks, *volatile}
        timed = (each for each in self.footprints.values() if not each.read.keys().isdisjoint(CALENDAR))
        tests = dict.fromkeys(each for footprint in timed for each in footprint.conditions)
        ticks = [each for each in cone.steps if each.kind == "tick"]
        self.daytime = Daytime(evaluator, tests if self._reads_calendar else (), ticks)
        self.tasks = [(evaluator.slot(each.flag), each) for each in cone.steps if each.flag]
        self.at_rest = evaluator.program(monitor.at_rest)
        self._compiled: dict[tuple[Command, bool], CompiledAction] = {}
        self._future: dict[Action, frozenset[int]] = {}
        self._live: dict[Hashable, frozenset[int]] = {}
        remembered = [*monitor.lasting, *precision.tracked]
        if precision.control:
            remembered += [var for var in self.variables if var.scope == "state" and not self._is_transient(var)]
        self.remembered = frozenset(map(evaluator.slot, remembered))
        self.volatile_slots = frozenset(map(evaluator.slot, sorted(volatile))) - evaluator.defaults.keys()
        self._watched = frozenset(map(evaluator.slot, (*monitor.transient, *monitor.lasting)))

    @property
    def variables(self) -> list[Var]:
        return sorted(var for var in self.cone.needed if isinstance(var, Var))

    @property
    def roots(self) -> list[Action]:
        """The actions of the cone that can begin an instant."""
        return [each for each in self.cone.steps if each.is_root]

    @property
    def reads_clocks(self) -> bool:
        return not self.system.clocks.isdisjoint(self.cone.needed)

    @cached_property
    def counters(self) -> set[Var]:
        """The variables that get the results of arithmetic, other than the counts that lowering keeps."""
        symbols = self.system.symbols
        steps = (step for listed in self.cone.steps.values() for step in flatten_plain(listed))
        computed = {
            step.target for step in steps if isinstance(step, Write) and not isinstance(step.value, Var | Value)
        }
        return computed.difference(symbols.transient, symbols.persistent)

    def first_valuation(self) -> Valuation:
        network, case = self.system.network, Valuation({})
        for var in self.precision.tracked:
            declared = network.declaration(var)
            is_open = var in self.system.inputs or declared.type == "parameter"
            if declared.initial is not None or not is_open:
                case.values[self.evaluator.slot(var)] = network.encoder.value(network.initial_value(var))
        return case

    def guard_of(self, action: Action) -> Expr:
        """A command's guard, without the tests of timers."""
        return self.footprints[action].conditions[0]

    def compiled(self, command: Command, action: Action | None, is_lean: bool = False) -> CompiledAction:
        """A command compiled for the search. A lean one also forgets what nothing else in the instant reads."""
        if (command, is_lean) not in self._compiled:
            is_own = action is not None and command is action.command
            steps = self.cone.steps[action] if action and is_own else self.cone.sliced(command)
            guard = self._untimed(command.guard)
            footprint = self.footprints[action] if action and is_own else Footprint.of((), [guard], steps)
            used = {*footprint.read, *footprint.written}
            brief = {var for var in used if self.is_momentary(var)}
            choices = tuple(map(self.evaluator.slot, brief))
            if is_lean and action and is_own:
                brief |= {var for var in used if not self._matters_after(action, var)}
            steps = with_forgetting(steps, set(variables_in(guard)), lambda var: var not in brief)
            self._compiled[command, is_lean] = CompiledAction(
                self.evaluator.test(guard),
                self.evaluator.program(self._with_deadlines(steps) if self.system.clocks else steps),
                choices,
                frozenset(map(self.evaluator.slot, used)),
                {},
            )
        return self._compiled[command, is_lean]

    def after(self, compiled: CompiledAction, before: Valuation) -> list[Valuation]:
        """What the command makes of the valuation. It is worked out once for each state of the slots that it uses."""
        values = before.values
        if before.constraints or any(type(held) is str and "x(" in held for held in values.values()):
            cases = compiled.take(compiled.guard(Valuation(values.copy(), before.constraints))[0])
        else:
            own = {slot: held for slot, held in values.items() if slot in compiled.slots}
            if (key := frozenset(own.items())) not in compiled.results:
                compiled.results[key] = compiled.take(compiled.guard(Valuation(own))[0])
            cases = [each.fork() for each in compiled.results[key]]
            others = {slot: held for slot, held in values.items() if slot not in compiled.slots}
            self.evaluator.effort += len(cases)
            for case in cases:
                case.values.update(others)
        for case in cases:
            case.unsure |= before.unsure
        return cases

    def forget_choices(self, case: Valuation) -> None:
        """Drops what does not outlive a command."""
        variables = self.evaluator.encoder.variables
        case.values = {slot: held for slot, held in case.values.items() if not self.is_momentary(variables[slot])}

    def _matters_after(self, action: Action, var: Var) -> bool:
        slot = self.evaluator.slot(var)
        if slot in self.evaluator.defaults or slot in self._always_live or var in self.system.clocks:
            return True
        readers = self._readers.get(var, ())
        if any(each.rule != action.rule or each.kind != action.kind for each in readers if each.kind != "stimulus"):
            return True
        if action.kind != "resume":
            return any(each.kind != "stimulus" for each in readers)
        return any(slot in self._reads_from(each) for each in self._woken_by(action))

    def _woken_by(self, action: Action) -> list[Action]:
        return [self.actions[link.target] for link in action.links if link.delay == 0 and link.target in self.actions]

    @cached_property
    def _readers(self) -> dict[Var, list[Action]]:
        readers: dict[Var, list[Action]] = defaultdict(list)
        for action, footprint in self.footprints.items():
            for var in footprint.read:
                readers[var].append(action)
        return readers

    @cached_property
    def _always_live(self) -> frozenset[int]:
        watched = Footprint.of((), self.monitor.conditions(), self.monitor.at_rest).read
        own = (var for var in (*watched, *self.monitor.keys) if isinstance(var, Var))
        return self.live(()).union(map(self.evaluator.slot, own))

    def live(self, pending: Iterable[Action]) -> frozenset[int]:
        """The slots that matter for the rest of an instant in which these actions can still run."""
        key = tuple(pending)
        if key not in self._live:
            clock = self.daytime.slots.values()
            self._live[key] = self.remembered.union(self._watched, clock, *map(self._reads_from, key))
        return self._live[key]

    def _reads_from(self, action: Action) -> frozenset[int]:
        if action not in self._future:
            following = [
                each for each in self.system.graph.downstream([action], at_once=True) if each in self.footprints
            ]
            read = (var for each in following for var in self.footprints[each].read)
            self._future[action] = frozenset(map(self.evaluator.slot, read))
        return self._future[action]

    @property
    def _reads_calendar(self) -> bool:
        return bool(self.system.sources.calendar.read) and not self.cone.needed.isdisjoint(CALENDAR)

    def _candidates(self) -> Candidates:
        candidates = Candidates(self.declarations, tell_copies_apart=False, enumerate_up_to=64)
        network = self.system.network
        # Scripts are written out at each call, so most steps come many times.
        steps = flatten_plain(
            [step for each, listed in self.cone.steps.items() if each.kind != "machine" for step in listed]
        )
        tests = (
            each
            for action, footprint in self.footprints.items()
            if action.kind != "machine"
            for each in footprint.conditions
        )
        for condition in dict.fromkeys(tests):
            candidates.add_condition(condition)
        candidates.add_steps(tuple(dict.fromkeys(step for step in steps if isinstance(step, Write | Drift))))
        if self.machines:
            for condition in network.conditions:
                candidates.add_condition(condition)
            candidates.add_steps(tuple(network.steps))
        for condition in (*self.monitor.conditions(), network.opening.guard, network.ranges()):
            candidates.add_condition(condition)
        for var in (*self.precision.tracked, *self.system.clocks):
            candidates.add_steps((Write(var, network.initial_value(var)),))
        for clock in self.system.clocks:
            candidates.add_condition(Compare("<", clock, clock))  # No few values stand for a clock.
        return candidates

    def _untimed(self, guard: Expr) -> Expr:
        """The guard without the tests of timers, which the search keeps for itself."""
        if guard == TRUE:
            return guard
        declarations = self.system.network.declarations

        def is_timer(var: Var) -> bool:
            return var.scope == "hidden" and not var.owner and var in declarations and declarations[var].type == "clock"

        return all_of(each for each in conjuncts(guard) if not any(map(is_timer, variables_in(each))))

    def _with_deadlines(self, steps: Iterable[PlainStep]) -> list[PlainStep]:
        """Replaces the setting of clocks by timers.

        Setting a clock starts a timer for each constant that it is compared with, and one for all other bounds.
        """
        result: list[PlainStep] = []
        for step in steps:
            result.append(step)
            if isinstance(step, Write) and step.target in self.system.irregular_clocks:
                result += [ClockSet(step.target, step.value.data)] if isinstance(step.value, Value) else []
                result.append(TimerStarted(deadline_name(step.target, None), None))
            elif isinstance(step, Write) and step.target in self.system.clocks and isinstance(step.value, Value):
                clock, value = step.target, step.value.data
                result.append(ClockSet(clock, value))
                ends = (each for each in self.system.deadlines[clock] if each >= value)
                result += [TimerStarted(deadline_name(clock, each), each - value) for each in ends]
            elif isinstance(step, Branch):
                result[-1] = branch(step.condition, *map(self._with_deadlines, (step.then, step.otherwise)))
        return result

    def _default(self, var: Var) -> Value | None:
        symbols, monitor = self.system.symbols, self.monitor
        if var.scope != "state":
            return None
        known = symbols.temporaries.get(var) or (None if self.precision.any_wakings else symbols.transient.get(var))
        known = known or monitor.transient.get(var) or monitor.lasting.get(var)
        return known or (self.system.network.initial_value(var) if self.precision.control else None)

    def _is_transient(self, var: Var) -> bool:
        return var in self.system.symbols.transient or var in self.monitor.transient

    def is_momentary(self, var: Var) -> bool:
        return var in self.system.symbols.temporaries or (var.scope == "hidden" and var not in self.system.clocks)
