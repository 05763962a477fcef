"""What automations add to a network: their commands in each state, their urgency and the invariants of their timers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from workbench.engine.maude.encoding import Encoder
from workbench.ir.commands import Command
from workbench.ir.constant_folding import substituted
from workbench.ir.footprint import Footprint
from workbench.ir.lower.automations import Automations
from workbench.ir.lower.calendar import Calendar, Origin
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.outside_events import Outside
from workbench.ir.lower.transitions import CompoundTransition, MachineStructure
from workbench.ir.tasks import Stimulus, Timer, lazy_name
from workbench.model.events import DAY
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Number,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    variables_in,
)
from workbench.model.footprints import reads, writes
from workbench.model.machines import DONE, event_matches
from workbench.model.plain import PlainStep, variables_of
from workbench.model.refs import Ref
from workbench.model.steps import Write
from workbench.model.traces import Move

if TYPE_CHECKING:
    from workbench.engine.network import CommandSource, InvariantSource, Store

NOTHING = "i(0)"
_NO_INVARIANT = Command("test")


class AutomationSources:
    """Gives a network the commands, urgency and invariants of its automations.

    An instant begins with something from outside, and lasts until no urgent task is left.
    """

    def __init__(self, automations: Automations, outside: Outside, calendar: Calendar, encoder: Encoder) -> None:
        self.automations = automations
        self.outside = outside
        self.calendar = calendar
        self.stimuli = [*map(outside.change, outside.inputs), *outside.events.values()]
        self.stimulus_of = {each.command: each for each in self.stimuli}
        self.titles = {each.origin: each.origin for each in automations.project.rules if each.origin}
        self.titles |= {rule.id: rule.title for rule in automations.project.rules if rule.is_automation}
        self._changes = {each.variable: each for each in self.stimuli}
        self._encoder = encoder
        self._watched: dict[tuple[Command, bool], Command] = {}
        self._last_calm: tuple[Store | None, Expr] = None, FALSE
        self._restrictions: dict[tuple[Command, Expr], Command] = {}
        self._urgent: dict[int, list[Command]] = defaultdict(list)
        self._timers: dict[int, dict[str | None, list[Timer]]] = defaultdict(lambda: defaultdict(list))
        self._limits: dict[str, Command] = {}
        for task in automations.tasks:
            if task.flag:
                self._urgent[encoder.index(task.flag)].append(task.command)
        for timer in automations.timers:
            self._timers[encoder.index(timer.control)][encoder.value(timer.running)].append(timer)
            if timer.clock and timer.seconds is not None:
                self._limits[timer.name] = Command("test", Compare("<=", timer.clock, number(timer.seconds)))
        self._phases = {origin: encoder.index(var) for origin, var in calendar.phases.items()}

    def all_commands(self) -> Iterator[Command]:
        """Commands that between them hold every variable, test and write."""
        automations, calendar = self.automations, self.calendar
        yield from (task.command for task in automations.tasks)
        yield from (timer.expiry for timer in automations.timers)
        yield from self._limits.values()
        yield from (each.command for each in self.stimuli)
        for var in self.outside.inputs if automations.project.circumstances else ():
            yield Command("test", self.outside.disturbances.first_value(var, self.outside.first_value(var)))
        for origin, dial in calendar.dials.items():
            yield calendar.tick(origin, dial.marks[-1])
            yield calendar.tick(origin, 0)
        watchers = automations.watchers
        yield Command("test", TRUE, [step for moment in watchers.by_moment for step in watchers.moment(moment)])

    def free_start(self, constraint: Expr, is_open: Callable[[Var], bool]) -> Command:
        """The command that starts the calendar, and each input without a first value, within the constraint."""
        free = {var: self.outside.first_value(var) for var in self.outside.inputs if is_open(var)}
        allowed = map(self.outside.disturbances.first_value, free, free.values())
        guard = all_of([substituted(constraint, free), *allowed, self.calendar.start.guard])
        return Command("transition", guard, [*map(Write, free, free.values()), *self.calendar.start.steps])

    def sources(self, machine_sources: "Callable[[str], CommandSource | None]") -> "list[CommandSource]":
        """Where the commands of a state come from.

        `machine_sources` gives the ways in which machines take an event from outside.
        """
        return [
            *(partial(self._tasks, slot) for slot in self._urgent),
            *(partial(self._expiries, slot) for slot in self._timers),
            *(partial(self._tick, origin) for origin in self._phases),
            *(partial(self._stimulus, each, machine_sources(each.command.event)) for each in self.stimuli),
        ]

    def input_sources(self) -> "list[CommandSource]":
        """Those of the sources that change an input."""
        return [partial(self._stimulus, each, None) for each in self.stimuli if each.variable]

    def invariant_sources(self) -> "list[InvariantSource]":
        return [
            *(partial(self._limit, slot) for slot in self._timers),
            *(partial(self._end_of_phase, origin) for origin in self._phases),
        ]

    def watching(self, source: "CommandSource", from_outside: bool = False) -> "CommandSource":
        """The transitions of machines, with the steps that wake automations."""

        def watched(store: "Store", configurations: Sequence[Configuration]) -> list[Command]:
            if from_outside and not self.is_idle(store):
                return []
            return [self.watched(command, from_outside) for command in source(store, configurations)]

        return watched

    def watched(self, command: Command, from_outside: bool = False) -> Command:
        if (command, from_outside) not in self._watched:
            heard: Sequence[PlainStep] = self.outside.heard(command.event) if from_outside else ()
            self._watched[command, from_outside] = self.automations.watched(command, heard)
        return self._watched[command, from_outside]

    def is_idle(self, store: "Store") -> bool:
        return all(store[slot] == NOTHING for slot in self._urgent)

    def delay_condition(self, store: "Store", configurations: Sequence[Configuration]) -> Expr:
        return TRUE if self.is_idle(store) else FALSE

    def urgent(self, store: "Store") -> list[Command]:
        return [command for slot, commands in self._urgent.items() if store[slot] != NOTHING for command in commands]

    def running_timers(self, store: "Store") -> list[Timer]:
        return [timer for slot, timers in self._timers.items() for timer in timers.get(store[slot], ())]

    def stopped_clocks(self, store: "Store") -> set[Var]:
        """The clocks of timers that are not running. Each is set before it is next read."""
        clocks = {timer.clock for timer in self.automations.timers if timer.clock}
        return clocks.difference(timer.clock for timer in self.running_timers(store))

    def stimulus_for(self, move: Move) -> Stimulus | None:
        """The stimulus that a move of the kind `input` stands for."""
        if move.event:
            return self.outside.events.get(move.event)
        return self._changes.get(move.values[0][0]) if move.values else None

    def choices_of(self, stimulus: Stimulus) -> dict[Var, Var]:
        """The free variable for the input's new value, or for each entry of the event's data."""
        if stimulus.variable and stimulus.new_value:
            return {stimulus.variable: stimulus.new_value}
        return self.outside.data.get(stimulus.command.event, {})

    def next_deadline(self, store: "Store") -> Number | None:
        """How much time can pass before a timer ends or the calendar ticks."""
        ends: list[tuple[Var | None, Number | None]] = [
            (each.clock, each.seconds) for each in self.running_timers(store)
        ]
        dials = self.calendar.dials.items()
        ends += [(self.calendar.clocks[origin], dial.end_of(self.phase(store, origin))) for origin, dial in dials]
        return min((end - self._amount(store, clock) for clock, end in ends if clock and end is not None), default=None)

    def due(self, store: "Store") -> list[Command]:
        """The ticks and expiries that have to come before any more time passes."""
        commands = []
        for origin, dial in self.calendar.dials.items():
            phase = self.phase(store, origin)
            if self._amount(store, self.calendar.clocks[origin]) == dial.end_of(phase):
                commands.append(self.calendar.tick(origin, phase))
        timers = self.running_timers(store)
        return commands + [
            each.expiry for each in timers if each.clock and self._amount(store, each.clock) == each.seconds
        ]

    def readings(self, store: "Store") -> dict[Var, Value]:
        clocks = self.calendar.clocks.items()
        return self.calendar.readings({origin: self._amount(store, clock) for origin, clock in clocks})

    def time_of_day(self, store: "Store") -> int | None:
        """The seconds since midnight, or None if no rule can tell."""
        dial = self.calendar.dials.get("midnight")
        return int(self._amount(store, self.calendar.clocks["midnight"])) if dial and dial.period == DAY else None

    def _amount(self, store: "Store", clock: Var) -> Number:
        amount: Number = self._encoder.read(store[self._encoder.index(clock)] or NOTHING).data
        return amount

    def phase(self, store: "Store", origin: Origin) -> int:
        return int(self._encoder.read(store[self._phases[origin]] or NOTHING).data)

    def _tasks(self, slot: int, store: "Store", configurations: Sequence[Configuration]) -> list[Command]:
        return [] if store[slot] == NOTHING else self._urgent[slot]

    def _expiries(self, slot: int, store: "Store", configurations: Sequence[Configuration]) -> list[Command]:
        timers = self._timers[slot].get(store[slot], ())
        return [self._restricted(each.expiry, self._before_tick(store) if each.clock else TRUE) for each in timers]

    def _before_tick(self, store: "Store") -> Expr:
        """The condition that no tick of the calendar is due.

        At a moment of the calendar the time changes first, so that whatever else happens then reads it right.
        """
        ends = ((origin, dial.end_of(self.phase(store, origin))) for origin, dial in self.calendar.dials.items())
        return all_of(Compare("<", self.calendar.clocks[origin], number(end)) for origin, end in ends)

    def _restricted(self, command: Command, test: Expr) -> Command:
        if test == TRUE:
            return command
        if (command, test) not in self._restrictions:
            guard = all_of([test, command.guard])
            restricted = Command(command.kind, guard, command.steps, event=command.event, fair=command.fair)
            self._restrictions[command, test] = restricted
            if command in self.stimulus_of:
                self.stimulus_of[restricted] = self.stimulus_of[command]
        return self._restrictions[command, test]

    def _tick(self, origin: Origin, store: "Store", configurations: Sequence[Configuration]) -> list[Command]:
        return [self.calendar.tick(origin, self.phase(store, origin))]

    def _limit(self, slot: int, store: "Store", configurations: Sequence[Configuration]) -> Command:
        limits = (self._limits.get(timer.name) for timer in self._timers[slot].get(store[slot], ()))
        return next(filter(None, limits), _NO_INVARIANT)

    def _end_of_phase(self, origin: Origin, store: "Store", configurations: Sequence[Configuration]) -> Command:
        return self.calendar.invariant(origin, self.phase(store, origin))

    def _stimulus(
        self,
        stimulus: Stimulus,
        machines: "CommandSource | None",
        store: "Store",
        configurations: Sequence[Configuration],
    ) -> list[Command]:
        """The commands of one stimulus in a state.

        Nothing comes from outside in a cascade or a macrostep, or at a deadline. A machine takes it if it can.
        """
        # The stimuli are asked in turn about one store. Those of a batch are unpacked on demand, and all compare equal.
        if store is not self._last_calm[0]:
            self._last_calm = store, self._is_calm(store)
        if (is_calm := self._last_calm[1]) == FALSE:
            return []
        tests = [is_calm, *(each.quiet for each in configurations)]
        tests += [negation(any_of(each.guard for each in machines(store, configurations)))] if machines else []
        return [] if (test := all_of(tests)) == FALSE else [self._restricted(stimulus.command, test)]

    def _is_calm(self, store: "Store") -> Expr:
        """The condition that no task can run and no deadline has come."""
        if not self.is_idle(store):
            return FALSE
        timers = (each for each in self.running_timers(store) if each.seconds is not None)
        early = (Compare("<", each.clock, number(each.seconds or 0)) for each in timers if each.clock)
        return all_of([*early, self._before_tick(store)])


def lazy_readers(
    rules: Iterable[Command], layouts: Iterable[MachineStructure], automations: Automations
) -> Iterator[tuple[str, list[Var]]]:
    """Each level-triggered rule and machine, with the variables whose change may let it move."""
    for command in rules:
        footprint = Footprint.of([command])
        yield lazy_name(command.fired[0]), [*footprint.read, *footprint.written]
    for automation in automations.each.values():
        if not (rule := automation.rule).on:
            yield lazy_name(Ref("rule", rule.id)), [*variables_in(automation.flow.when), *reads(rule), *writes(rule)]
    for layout in layouts:
        guards = (arrow.guard for arrows in layout.arrows.values() for arrow in arrows if not arrow.events)
        read = [var for guard in guards for var in variables_in(guard)]
        yield lazy_name(Ref("machine", layout.machine.id)), read


def taken_at_once(layout: MachineStructure, raised: Collection[str]) -> list[CompoundTransition]:
    """The transitions that follow another step with no change of an input between them."""
    machine = layout.machine

    def is_raised(listened: str) -> bool:
        return listened.startswith(DONE) or any(event_matches(machine, listened, each) for each in raised)

    arrows = (arrow for arrows in layout.arrows.values() for arrow in arrows)
    return [each for each in arrows if each.eager or machine.run_to_completion or any(map(is_raised, each.events))]


def read_by(layout: MachineStructure, arrows: Sequence[CompoundTransition]) -> Iterator[Var]:
    """What the machine may read as it takes one of these transitions."""
    for arrow in arrows:
        yield from (*variables_in(arrow.guard), *variables_of(arrow.steps, targets=False))
    for steps in (*layout.entry.values(), *layout.exit.values()) if arrows else ():
        yield from variables_of(steps, targets=False)
