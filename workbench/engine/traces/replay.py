"""Takes the moves of a scenario one by one, and refuses any that the project does not allow."""

from collections.abc import Iterator, Sequence
from copy import copy
from fractions import Fraction
from itertools import chain

from msgspec.structs import replace

from workbench.engine.automation_commands import AutomationSources
from workbench.engine.candidates import limits_of
from workbench.engine.linear import simple_between
from workbench.engine.maude.encoding import term_of
from workbench.engine.network import Network, Store
from workbench.engine.semantics import Case, Semantics
from workbench.engine.traces.eagerness_hints import remark_on_laziness
from workbench.engine.traces.messages import messages_of
from workbench.engine.traces.step_wording import describe_move, tell
from workbench.ir.commands import Command
from workbench.language.printing import show_time_of_day
from workbench.model.expressions import TRUE, UNSET, Arithmetic, Expr, Value, Var, all_of, number, variables_in
from workbench.model.refs import Ref
from workbench.model.rules import Variable, fits
from workbench.model.steps import Write
from workbench.model.traces import Bindings, Message, Move, Scenario, Trace, TraceStep
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Illustrate


class ConcreteRun:
    """A run with exact values, taken one move at a time.

    A `staged` run starts in any state and may change any variable, to show what could happen there.

    Without `narrated` its steps have only their moves and times.
    """

    def __init__(self, semantics: Semantics, scenario: Scenario, staged: bool = False, narrated: bool = True) -> None:
        self._narrated = narrated
        self._readings: dict[Var, Value] = {}
        self._sources = sources = semantics.network.automations
        if sources:
            scenario = Scenario(_named_start(sources, scenario.start), scenario.moves)
        self.semantics = semantics
        self.network = network = semantics.network
        self.steps: list[TraceStep] = []
        self.time = Fraction(0)
        self._start = scenario.start
        self._staged = staged
        self._slots = {var: slot for slot, var in enumerate(network.variables)}
        self._shown = [(slot, var) for var, slot in sorted(self._slots.items()) if _is_shown(network, var)]
        self._inputs = set(network.inputs)
        self._clocks = network.of_type("clock")
        self.store: Store = tuple(
            None if network.is_unknown(var) else network.encoder.value(network.initial_value(var))
            for var in self._slots
        )
        self.store = self.holding([each for each in scenario.start if not network.is_unknown(each[0])])
        if sources and sources.calendar.dials:
            self.store = self.holding(list(sources.calendar.values_at_start(dict(scenario.start)).items()))
        guard = TRUE if staged else all_of([network.opening.guard, network.ranges()])
        store = self._after(Command("transition", guard, network.opening.steps), scenario.start)
        if store is None:
            raise WorkerError("bad_input", "The starting values break the initial constraint or an invariant.")
        self.store = store
        if staged:
            self.store = self.holding(scenario.start)
        self._record(None, "Start", (None,) * len(store))
        for move in scenario.moves:
            if not self.take(move):
                raise WorkerError(
                    "bad_input", f"Step {len(self.steps)} is not possible: {describe_move(network, move)}."
                )

    def fork(self) -> "ConcreteRun":
        clone = copy(self)
        clone.steps = list(self.steps)
        return clone

    def trace(self) -> Trace:
        moves = tuple(step.move for step in self.steps if step.move)
        return Trace(Scenario(self._start, moves), tuple(self.steps), ending=self.network.fault(self.store))

    def commands(self, fired: tuple[Ref, ...] | None = None) -> Iterator[Command]:
        """The commands that may be enabled, or of the rules only the one that is named."""
        network, configurations = self.network, self.network.configurations(self.store)
        if network.fault(self.store):
            return iter(())
        rules = network.rules if fired is None else network.rules_named(fired)
        is_free = self._staged or network.is_settled(self.store, configurations)
        return chain(rules if is_free else (), network.offers(self.store, configurations))

    def take(self, move: Move) -> bool:
        if (taken := self._taken(move)) is None:
            return False
        move, command, store = taken
        text, messages = self._told(move, command) if self._narrated else ("", ())
        text += remark_on_laziness(self, move, store) if self._narrated else ""
        self.on_step(move, command, store)
        before, self.store = self.store, store
        self.time += move.delay
        self._record(move, text, before, messages)
        return True

    def on_step(self, move: Move, command: Command | None, store: Store) -> None:
        """Called as each step is about to lead to the store."""

    def value_of(self, var: Var, store: Store | None = None) -> Value | None:
        """A variable's value, or None if nothing in the project uses it."""
        term = (store or self.store)[self._slots[var]] if var in self._slots else None
        return self.network.encoder.read(term) if term else None

    def visible_state(self) -> Store:
        """The store without the clocks, which a cycle that takes time does not bring back."""
        clocks = {self._slots[var] for var in self._clocks}
        return tuple(term for slot, term in enumerate(self.store) if slot not in clocks)

    def outcome(self, move: Move) -> Store | None:
        return taken[2] if (taken := self._taken(move)) else None

    def preview(self, move: Move) -> str:
        """What a move that can be taken would say."""
        taken = self._taken(move) if self._sources else None
        return self._told(*taken[:2])[0] if taken else describe_move(self.network, move)

    def move_of(self, command: Command, choices: Bindings = ()) -> Move:
        """The move that takes a command. What comes from outside is an input, and all else is a firing."""
        stimulus = self._sources.stimulus_of.get(command) if self._sources else None
        if stimulus is None or self._sources is None:
            return Move("fire", command.fired, command.event, choices)
        names = {free: var for var, free in self._sources.choices_of(stimulus).items()}
        values = sorted(((names.get(var, var), value) for var, value in choices), key=_is_hidden)
        return Move("input", event="" if stimulus.variable else command.event, values=tuple(values))

    def chosen(self, command: Command, choices: Bindings, leave_open: int = 0) -> Store:
        """The store with these values for the command's free variables.

        Beside automations, whose commands can have many, all further ones that its guard does not read get a plain
        value, but for the first few to `leave_open`.
        """
        network = self.network
        store = self.holding([each for each in choices if network.is_unknown(each[0])])
        if not (self._sources and self._sources.automations.each):
            return store
        guarding = set(map(network.encoder.index, variables_in(command.guard)))
        free = [slot for slot in self.semantics.compiled(command).slots if store[slot] is None and slot not in guarding]
        filled = list(store)
        for slot in free[leave_open:]:
            filled[slot] = network.encoder.value(_plain_value(network.declaration(network.variables[slot])))
        return tuple(filled)

    def delay(self, duration: Expr) -> Command:
        configurations = self.network.configurations(self.store)
        rates = self.network.rates(self.store, configurations)
        steps = [
            Write(
                clock,
                Arithmetic("+", clock, Arithmetic("*", number(rates[clock]), duration) if clock in rates else duration),
            )
            for clock in self._clocks
        ]
        return Command("transition", self.network.may_delay(self.store, configurations), steps)

    def may_hold(self, condition: Expr) -> bool:
        """Whether a condition in plain form holds for some outcome of whatever is unknown in it."""
        return bool(self.cases(Command("test", condition), self.store))

    def cases(self, command: Command, store: Store, even_if_idle: bool = True) -> list[Case]:
        compiled = self.semantics.compiled(command)
        key = (compiled.body, compiled.view(store), even_if_idle or command.kind != "rule")
        if key not in self.semantics.replayed:
            domains = {slot: self.choices(slot) for slot in compiled.slots if store[slot] is None}
            self.semantics.replayed[key] = self.semantics.cases(
                command, store, domains=domains, even_if_idle=even_if_idle
            )
        return self.semantics.replayed[key]

    def choices(self, slot: int) -> list[str]:
        """The variable's candidates, with a few numbers in place of an unknown amount."""
        terms = self.semantics.candidates(slot, follows_pushes=False)
        if not any("x(" in term for term in terms):
            return terms
        low, high = limits_of(self.network.declaration(self.network.variables[slot]))
        amounts = (amount for amount in (low, simple_between(low, high), high) if amount is not None)
        return [self.network.encoder.value(number(amount)) for amount in amounts] + [
            each for each in terms if "x(" not in each
        ]

    def holding(self, values: Sequence[tuple[Var, Value]]) -> Store:
        """The store with these values. Variables that nothing in the project uses are left out."""
        store = list(self.store)
        for var, value in values:
            if var in self._slots:
                plain = value.is_number and self.network.declaration(var).is_numeric
                store[self._slots[var]] = self.network.encoder.value(number(value.data) if plain else value)
        return tuple(store)

    def _changed(self, values: Bindings) -> Store | None:
        network = self.network
        values = tuple(each for each in values if each[0] in self._slots or not self._sources)
        legal = all(var in self._inputs and fits(network.declaration(var), value) for var, value in values)
        store = self.holding(values)
        return store if self._staged or (legal and self._keeps_invariants(store)) else None

    def _after(self, command: Command, outcomes: Bindings) -> Store | None:
        for case in self.cases(command, self.chosen(command, outcomes)):
            store = list(self.store)
            for slot, value in case.writes:
                store[slot] = term_of(value)
            if self._staged or self._keeps_invariants(tuple(store)):
                return tuple(store)
        return None

    def _taken(self, move: Move) -> tuple[Move, Command | None, Store] | None:
        """The move as a trace keeps it, the command that makes it, and the store after it."""
        if move.kind == "delay":
            store = self._after(self.delay(number(move.delay)), ()) if move.delay >= 0 else None
            return None if store is None else (move, None, store)
        fired, event, choices = move.fired, move.event, self._choices_of(move)
        if move.kind == "input":
            stimulus = self._sources.stimulus_for(move) if self._sources else None
            if stimulus is None or (stimulus.variable and self.holding(move.values[:1]) == self.store):
                store = self._changed(move.values if stimulus is None and not move.event else ())
                return None if store is None else (move, None, store)
            event = stimulus.command.event
        for command in self.commands(fired):
            # An automation that is named without its task does whatever it is about to do.
            is_named = command.event == event or (not event and fired and fired[0].kind == "rule")
            if command.fired == fired and is_named and (store := self._after(command, choices)) is not None:
                return (move if move.kind == "input" else self.move_of(command, choices)), command, store
        return None

    def _choices_of(self, move: Move) -> Bindings:
        """The values of an input, under the names of the free variables of its command."""
        if not (self._sources and move.kind == "input" and (stimulus := self._sources.stimulus_for(move))):
            return move.values
        names = self._sources.choices_of(stimulus)
        return tuple((names.get(var, var), value) for var, value in move.values)

    def _told(self, move: Move, command: Command | None) -> tuple[str, tuple[Message, ...]]:
        if command is None:
            return describe_move(self.network, move), ()
        store = self.chosen(command, self._choices_of(move))
        text = tell(self.network, move, command, store) if self._sources else describe_move(self.network, move)
        return text, tuple(messages_of(self, command, store))

    def _keeps_invariants(self, store: Store) -> bool:
        invariants = tuple(self.network.invariants(store, self.network.configurations(store)))
        return not invariants or bool(self.cases(self.semantics.conjunction(invariants), store))

    def _record(self, move: Move | None, text: str, before: Store, messages: tuple[Message, ...] = ()) -> None:
        if not self._narrated:
            self.steps.append(TraceStep(move, text, (), time=self.time))
            return
        read, store = self.network.encoder.read, self.store
        readings, self._readings = self._readings, self._sources.readings(store) if self._sources else {}
        changes = tuple(
            (var, self._readings.get(var) or read(term))
            for slot, var in self._shown
            if (term := store[slot]) and (term != before[slot] or self._readings.get(var) != readings.get(var))
        )
        if move is None and self._sources and (time := self._sources.time_of_day(store)) is not None:
            text = f"{text}, at {show_time_of_day(time)}"
        states = tuple(ref for each in self.network.configurations(store) for ref in each.refs)
        self.steps.append(TraceStep(move, text, changes, states, self.time, messages=messages))


def illustrate(job: Illustrate) -> Trace:
    """Replays the example of a finding.

    Two rules that can fire together may disable each other, and then the other order is tried.
    """
    network = Network(job.project)
    start = ConcreteRun(Semantics(network), Scenario(job.scenario.start), staged=True)
    moves, best = job.scenario.moves, start
    for order in (moves, moves[::-1]) if len(moves) == 2 and moves[0].kind == "fire" else (moves,):
        run, stores = start.fork(), [start.store]
        for move in order:
            if not run.take(move):
                break
            stores.append(run.store)
        else:
            repeated = job.repeats and stores.index(run.store) < len(order)
            return replace(run.trace(), cycle_start=stores.index(run.store) if repeated else None)
        best = max(best, run, key=lambda each: len(each.steps))
    return replace(best.trace(), ending="The next rule could have fired in place of the last one.")


def _named_start(sources: AutomationSources, start: Bindings) -> Bindings:
    """The first values under the inputs' own names. A search picks them through free variables."""
    inputs = {each.new_value: each.variable for each in sources.stimuli}
    return tuple((inputs.get(var) or var, value) for var, value in start)


def _plain_value(declared: Variable) -> Value:
    if declared.is_numeric:
        return number(next((limit for limit in limits_of(declared) if limit is not None), 0))
    return declared.listed[-1] if declared.listed else UNSET


def _is_hidden(binding: tuple[Var, Value]) -> bool:
    return binding[0].scope == "hidden"


def _is_shown(network: Network, var: Var) -> bool:
    if var.scope == "hidden":
        return bool(var.owner) and network.declaration(var).type == "clock"
    if var.scope == "monitor":  # Its flags and clocks say no more than the messages do.
        return network.declaration(var).type in ("integer", "number")
    return var.scope != "state"
