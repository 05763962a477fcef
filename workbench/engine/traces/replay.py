"""Takes the moves of a scenario one by one, and refuses any that the project does not allow."""

from collections.abc import Sequence
from copy import copy
from fractions import Fraction

from msgspec.structs import replace

from workbench.engine.candidates import limits_of
from workbench.engine.linear import simple_between
from workbench.engine.maude.encoding import term_of
from workbench.engine.maude.semantics import Case, Semantics
from workbench.engine.network import Network, Store
from workbench.engine.traces.messages import messages_of
from workbench.ir.commands import Command
from workbench.language.printing import quote, show_event, show_number, show_value, show_variable
from workbench.model.expressions import TRUE, Arithmetic, Expr, Value, Var, all_of, number
from workbench.model.refs import Ref
from workbench.model.rules import fits
from workbench.model.steps import Write
from workbench.model.traces import Bindings, Message, Move, Scenario, Trace, TraceStep
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Illustrate


class Run:
    """A `staged` run starts in any state and may change any variable, to show what could happen there."""

    def __init__(self, semantics: Semantics, scenario: Scenario, staged: bool = False) -> None:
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
        guard = TRUE if staged else all_of([network.start.guard, network.ranges()])
        store = self._after(Command("transition", guard, network.start.steps), scenario.start)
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

    def fork(self) -> "Run":
        twin = copy(self)
        twin.steps = list(self.steps)
        return twin

    def trace(self) -> Trace:
        moves = tuple(step.move for step in self.steps if step.move)
        return Trace(Scenario(self._start, moves), tuple(self.steps), ending=self.network.fault(self.store))

    def commands(self, fired: tuple[Ref, ...] | None = None) -> list[Command]:
        """All that may be enabled, or of the rules only the one that is named."""
        network, configurations = self.network, self.network.configurations(self.store)
        if network.fault(self.store):
            return []
        rules = network.rules if fired is None else network.rules_named(fired)
        return (rules if self._staged or network.is_settled(self.store, configurations) else []) + network.transitions(
            self.store, configurations
        )

    def take(self, move: Move) -> bool:
        if (store := self.outcome(move)) is None:
            return False
        messages = self._messages(move)
        before, self.store = self.store, store
        self.time += move.delay
        self._record(move, describe_move(self.network, move), before, messages)
        return True

    def outcome(self, move: Move) -> Store | None:
        if move.kind == "input":
            return self._changed(move.values)
        if move.kind == "delay":
            return self._after(self.delay(number(move.delay)), ()) if move.delay >= 0 else None
        named = (each for each in self.commands(move.fired) if each.fired == move.fired and each.event == move.event)
        return next((store for each in named if (store := self._after(each, move.values)) is not None), None)

    def delay(self, duration: Expr) -> Command:
        configurations = self.network.configurations(self.store)
        rates = self.network.rates(configurations)
        steps = [
            Write(
                clock,
                Arithmetic("+", clock, Arithmetic("*", number(rates[clock]), duration) if clock in rates else duration),
            )
            for clock in self._clocks
        ]
        return Command("transition", self.network.calm(self.store, configurations), steps)

    def may_hold(self, condition: Expr) -> bool:
        """For a condition in plain form, with some outcome of whatever is unknown in it."""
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
        terms = self.semantics.candidates(slot)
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
        legal = all(var in self._inputs and fits(network.declaration(var), value) for var, value in values)
        store = self.holding(values)
        return store if self._staged or (legal and self._keeps_invariants(store)) else None

    def _after(self, command: Command, outcomes: Bindings) -> Store | None:
        for case in self.cases(command, self.holding([each for each in outcomes if self.network.is_unknown(each[0])])):
            store = list(self.store)
            for slot, value in case.writes:
                store[slot] = term_of(value)
            if self._staged or self._keeps_invariants(tuple(store)):
                return tuple(store)
        return None

    def _messages(self, move: Move) -> tuple[Message, ...]:
        if move.kind != "fire":
            return ()
        named = (each for each in self.commands(move.fired) if each.fired == move.fired and each.event == move.event)
        command = next(each for each in named if self._after(each, move.values) is not None)
        outcomes = [each for each in move.values if self.network.is_unknown(each[0])]
        return tuple(messages_of(self, command, self.holding(outcomes)))

    def _keeps_invariants(self, store: Store) -> bool:
        invariants = tuple(
            each.invariant for each in self.network.configurations(store) if each.invariant.guard != TRUE
        )
        return not invariants or bool(self.cases(self.semantics.conjunction(invariants), store))

    def _record(self, move: Move | None, text: str, before: Store, messages: tuple[Message, ...] = ()) -> None:
        read, store = self.network.encoder.read, self.store
        changes = tuple(
            (var, read(term)) for slot, var in self._shown if (term := store[slot]) and term != before[slot]
        )
        states = tuple(ref for each in self.network.configurations(store) for ref in each.refs)
        self.steps.append(TraceStep(move, text, changes, states, self.time, messages=messages))


def illustrate(job: Illustrate) -> Trace:
    """Two rules that can fire together may disable each other, and then the other order is tried."""
    network = Network(job.project)
    start = Run(Semantics(network), Scenario(job.scenario.start), staged=True)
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


def describe(network: Network, command: Command) -> str:
    return describe_move(network, Move("fire", command.fired, command.event))


def describe_move(network: Network, move: Move) -> str:
    if move.kind == "delay":
        return f"{show_number(move.delay)} s pass{'es' * (move.delay == 1)}"
    if move.kind == "input":
        return ", ".join(f"{show_variable(var)} becomes {show_value(value)}" for var, value in move.values)
    if move.fired and move.fired[0].kind == "rule":
        calls = network.calls.get(move.fired[0].id)
        return f"{quote(move.fired[0].id)} fires" + (f", and calls {', '.join(calls)}" if calls else "")
    if not move.fired:
        return f"{move.event} has no effect"
    arrows = []
    for ref in move.fired:
        transition = network.transition(ref)
        targets = ", ".join(transition.targets or (transition.source,)) if transition else ""
        owner = f"{ref.owner}: " if len(network.layouts) > 1 else ""
        arrows.append(f"{owner}{transition.source} → {targets}" if transition else quote(ref.id))
    return (f"{show_event(move.event)}: " if move.event else "") + "; ".join(arrows)


def _is_shown(network: Network, var: Var) -> bool:
    if var.scope == "hidden":
        return bool(var.owner) and network.declaration(var).type == "clock"
    return var.scope != "state"
