"""Replays an abstract path in Maude, beside all the rules that could get in its way."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial

from msgspec.structs import replace

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import SYMBOL, Evaluator, Held, Valuation, reduced
from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.scheduling import Schedule, schedule
from workbench.engine.abstraction.system import System
from workbench.engine.linear import simple_between
from workbench.engine.network import Network, Store
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.engine.traces.step_wording import Observer
from workbench.engine.traces.user_moves import expire_due, settle, wait
from workbench.ir.commands import Command
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.observations import Requested
from workbench.model.events import CALENDAR
from workbench.model.expressions import Number, Value, Var
from workbench.model.project import Project
from workbench.model.rules import fits
from workbench.model.traces import Bindings, Move, Scenario
from workbench.workers.jobs import WorkerError

_EFFORT_TO_LOWER = 6  # One step of the rules that take part.
_STEP_EFFORT = 100
_STEPS_ALWAYS_ALLOWED = 200
_JUST_BEFORE = Fraction(-1, 10**6)  # Inputs are given their values before the instant that needs them.


class SpuriousError(Exception):
    """The path is not real, or not as it stands. `blamed` are the variables whose values broke it."""

    def __init__(self, blamed: Iterable[Var] = ()) -> None:
        self.blamed = set(blamed)


class MonitoredRun(ConcreteRun):
    """Hands what Maude observes in each step to the monitor."""

    def __init__(self, model: AbstractModel, semantics: Semantics, start: Bindings) -> None:
        self.model = model
        self.seen = Valuation({})
        self.faults: dict[Fault, tuple[Value, ...]] = {}  # Of the last step.
        self._observers = cache(partial(Observer, semantics.network, is_wanted=model.monitor.follow))
        super().__init__(semantics, Scenario(start), narrated=False)
        self.stores = [self.store]

    def on_step(self, move: Move, command: Command | None, store: Store) -> None:
        self.stores.append(store)
        monitor, evaluator = self.model.monitor, self.model.evaluator
        if move.kind == "input" or move.delay:
            (self.seen,) = self.model.at_rest([self.seen])
            for var in monitor.transient:
                self.seen.values.pop(evaluator.slot(var), None)
        self.faults, self.seen.changed = {}, ()
        if command is None or not monitor.keys:
            return
        for observation, value in self._observers(command).passed(self.chosen(command, self._choices_of(move))):
            known = replace(observation, value=value) if isinstance(observation, Requested) else observation
            (self.seen,) = evaluator.program(monitor.follow(known))([self.seen])
        for fault, _ in monitor.faults(evaluator, self.seen, None):
            held = (evaluator.held(self.seen, evaluator.slot(var)) for var in monitor.values(fault))
            self.faults[fault] = tuple(evaluator.encoder.read(str(each)) for each in held)


class Replay:
    """The concrete run of an abstract path.

    Raises SpuriousError. `marks` has, for each state of the path, the number of steps that lead up to it. A run that
    `goes_on` past its path needs all the rules that could ever get in its way.
    """

    def __init__(self, model: AbstractModel, path: Sequence[AbstractState], goes_on: bool = False) -> None:
        if (planned := schedule(model, path)) is None:
            raise SpuriousError
        self.marks: dict[AbstractState, int] = {}
        self.unknowns: dict[str, None] = {}
        self.doubts: dict[str, None] = {}  # The unknowns that may have stood in for a value which the path needs.
        self._model = model
        self._system = model.system
        self._evaluator: Evaluator = model.evaluator
        self._plan: Schedule = planned
        self._changed: set[Var] = set()  # The inputs that had to change without the path saying so.
        self._needs = [self._first_needs(instant.needs) for instant in planned.instants]
        self._wrong: set[Var] = set()  # The variables that did not have the values that the path needs.
        self._cast = self._rules(math.inf if goes_on else planned.times[-1])
        sizes = (each.size for rule in self._cast for each in model.system.graph.by_rule[rule])
        self._evaluator.note(_EFFORT_TO_LOWER * sum(sizes))
        try:
            self.run = MonitoredRun(model, _semantics(model.system, self._cast), self._start())
            for position in range(len(planned.instants)):
                self._play(position)
        except WorkerError:
            raise SpuriousError(self.blamed) from None

    @property
    def blamed(self) -> set[Var]:
        return self._wrong | self._changed

    @property
    def scenario(self) -> Scenario:
        return replace(self.run.trace().scenario, cast=self._cast)

    def values_in(self, store: Store) -> dict[Var, Value]:
        """The values of the cone's variables and of its running timers."""
        network, actions = self.run.network, self._model.actions
        timers = network.automations.running_timers(store) if network.automations else ()
        variables = [*self._model.variables, *(each.clock for each in timers if each.clock and each.name in actions)]
        kept = (var for var in variables if var not in CALENDAR and (var.scope != "hidden" or not var.owner))
        stopped = network.stopped_clocks(store)
        return {var: value for var in kept if var not in stopped and (value := self.run.value_of(var, store))}

    def again(self, moves: Sequence[Move]) -> bool:
        return all(map(self.run.take, moves))

    def _first_needs(self, needs: list[dict[int, Held]]) -> dict[Var, list[Value]]:
        """The values that each variable may have as the instant begins."""
        variables = self._evaluator.encoder.variables
        found = {slot: held for each in needs for slot, held in each.items()}
        scheduled = {*self._system.clocks, *self._system.sources.calendar.read}
        return {
            variables[slot]: self._values(slot, held)
            for slot, held in found.items()
            if variables[slot].scope != "hidden" and variables[slot] not in scheduled
        }

    def _values(self, slot: int, held: Held) -> list[Value]:
        evaluator = self._evaluator
        if isinstance(held, str):
            exact = SYMBOL.sub(lambda found: str(self._plan.amounts[int(found[1])]), held)
            return [evaluator.encoder.read(reduced(exact))]
        # A set of values passes the same tests whichever of them is taken, and any amount among them is like zero.
        return [evaluator.encoder.read(reduced(SYMBOL.sub("0", term))) for term in evaluator.options(slot, held)]

    def _pick(self, var: Var, position: int) -> Value | None:
        """A value that suits the variable from this instant on for as long as possible."""
        declared = self._system.network.declaration(var)
        options: list[Value] | None = None
        for needs, instant in zip(self._needs[position:], self._plan.instants[position:], strict=True):
            if var in needs:
                fitting = [each for each in needs[var] if fits(declared, each) and (options is None or each in options)]
                if not fitting:
                    break
                options = fitting
            first = instant.states[0].step.action
            if first and first.stimulus and first.stimulus.variable == var:
                break
        return min(options, key=lambda each: each.kind == "unset") if options else None

    def _start(self) -> Bindings:
        network, start = self._system.network, list(self._plan.calendar)
        for var in dict.fromkeys(var for needs in self._needs for var in needs):
            declared = network.declaration(var)
            is_open = (var in self._system.inputs or declared.type == "parameter") and declared.initial is None
            start += [(var, value)] if is_open and (value := self._pick(var, 0)) else []
        return tuple(start)

    def _rules(self, end: Number | float) -> tuple[str, ...]:
        """The rules to replay with.

        They are those of the path, and those that can be set off before the `end` and change what the path depends on.
        In its last instant the path can go first.
        """
        system, graph, plan = self._system, self._system.graph, self._plan
        steps = (
            (each.step, time) for (states, _), time in zip(plan.instants, plan.times, strict=True) for each in states
        )
        used = [(step.action, time) for step, time in steps if step.action]
        changing = {var for needs in self._needs[1:] for var in needs}
        changing.update(var for needs in self._needs[:1] for var in needs if system.network.declaration(var).initial)
        prepared = [(system.changes[var], _JUST_BEFORE) for var in changing if var in system.changes]
        calendar = system.sources.calendar
        start = calendar.values_at_start(dict(plan.calendar))
        ticks = [(each, calendar.time_until(each.moment, start)) for each in system.ticks if each.moment]
        has_time = any(plan.times) or any(each.moment for each, _ in used)
        reachable = graph.reached_before(end, [*used, *prepared, *(ticks if has_time else ())])
        keys = self._model.cone.needed - self._model.monitor.keys
        cone = Cone(
            system.index,
            (each for each, _ in used),
            keys,
            Monitor().follow,
            lambda action, key: action in reachable and bool(action.rule),
        )
        rules = {each.rule for each in cone.actions}
        return tuple(name for name in system.rules if name in rules)

    def _play(self, position: int) -> None:
        instant = self._plan.instants[position]
        first = instant.states[0].step
        if first.action or not first.command:  # The opening, and what it wakes, need no preparation.
            self._prepare(position)
        for state, needs in zip(instant.states, instant.needs, strict=True):
            action, command = state.step[:2]
            if command and action and action.kind != "tick" and not self._take(action, command, needs):
                raise SpuriousError(self.blamed)
            self.marks[state] = len(self.run.steps) - 1

    def _prepare(self, position: int) -> None:
        """Ends the last instant, gives the inputs the values that this one needs, and waits for its time."""
        run, times = self.run, self._plan.times
        instant, now = self._plan.instants[position], times[position]
        settle(run)
        for var in (var for var in self._needs[position] if var in self._system.inputs):
            if not self._suits(var, position):
                self._wait_until(simple_between(times[position - 1], now) if position else now)
                expire_due(run)
                settle(run)
                self._changed.add(var)
                if not ((value := self._pick(var, position)) and run.take(Move("input", values=((var, value),)))):
                    raise SpuriousError([var])
        settle(run)
        self._wait_until(now)
        if not instant.states[0].timing.is_timed:  # What other rules have due then comes before an outside event.
            expire_due(run)
            settle(run)
        self._wrong.update(var for var in self._needs[position] if not self._suits(var, position))
        self._tick()

    def _wait_until(self, time: Fraction | int) -> None:
        """Lets time pass up to a moment.

        A long wait beside a frequent time trigger takes many steps, so they count as effort.
        """
        run, evaluator, before = self.run, self._evaluator, len(self.run.steps)
        most_steps = max(_STEPS_ALWAYS_ALLOWED, before + (evaluator.most_effort - evaluator.effort) // _STEP_EFFORT)
        try:
            has_passed = time <= run.time or wait(run, time - run.time, most_steps)
        except WorkerError:
            if len(run.steps) > most_steps:
                raise EffortError from None
            raise
        finally:
            evaluator.effort += _STEP_EFFORT * max(0, len(run.steps) - before - 1)
        if not has_passed:
            raise SpuriousError(self.blamed)

    def _tick(self) -> None:
        run, sources = self.run, self.run.network.automations
        for command in sources.due(run.store) if sources else ():
            if sources and command.event in sources.calendar.dials:
                run.take(run.move_of(command))

    def _suits(self, var: Var, position: int) -> bool:
        if (value := self.run.value_of(var)) is None:
            return True
        return value in self._needs[position][var] or self._is_alike(var, value, position)

    def _is_alike(self, var: Var, value: Value, position: int) -> bool:
        """Whether the value is a needed one in another spelling, which does not count for a declared number."""
        numeric = self._system.network.declaration(var).is_numeric and value.is_number
        return numeric and any(each.is_number and each.data == value.data for each in self._needs[position][var])

    def _take(self, action: Action, command: Command, needs: dict[int, Held]) -> bool:
        system, variables = self._system, self._evaluator.encoder.variables
        choices = {
            variables[slot]: self._values(slot, held)[0]
            for slot, held in needs.items()
            if variables[slot].scope == "hidden" and variables[slot] not in system.clocks
        }
        unknowns = system.symbols.unknowns
        self.unknowns.update((unknowns[var], None) for var in choices if var in unknowns)
        if (footprint := self._model.footprints.get(action)) and not self._wrong.isdisjoint(footprint.read):
            self.doubts.update((unknowns[var], None) for var in footprint.read if var in unknowns)
        if not (stimulus := action.stimulus):
            return self.run.take(Move("fire", command.fired, command.event, tuple(choices.items())))
        values = [
            (var, choices.pop(free)) for var, free in system.sources.choices_of(stimulus).items() if free in choices
        ]
        if stimulus.variable and not (values and fits(system.network.declaration(stimulus.variable), values[0][1])):
            return False
        event = "" if stimulus.variable else command.event
        return self.run.take(Move("input", event=event, values=(*values, *choices.items())))


@lru_cache(maxsize=16)
def _semantics(system: System, rules: tuple[str, ...]) -> Semantics:
    return Semantics(example_network(replace(system.project, rules=tuple(system.rules[name] for name in rules))))


def example_network(project: Project) -> Network:
    """The network on which examples are replayed. Its writes may leave their ranges, as they do in the abstraction."""
    return Network(project, observed=True)
