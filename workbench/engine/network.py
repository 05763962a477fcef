"""A project's rules and machines as one system over a store of numbered variables."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from operator import itemgetter
from typing import TypeAlias

from workbench.engine.automation_commands import AutomationSources, lazy_readers, read_by, taken_at_once
from workbench.engine.maude.encoding import Encoder
from workbench.engine.maude.tables import Evaluator, OperatorTables
from workbench.engine.synchronisation import Synchronisation, is_committed, synchronises
from workbench.ir.commands import Command, jointly, unsupported
from workbench.ir.footprint import Footprint
from workbench.ir.lower.automations import FULL_CAPACITY, SEARCH_CAPACITY, Automations
from workbench.ir.lower.calendar import Calendar, cuts_in
from workbench.ir.lower.configurations import Configuration, event_name
from workbench.ir.lower.outside_events import Outside
from workbench.ir.lower.rules import FAULT, QUEUE, Lowering, dequeue
from workbench.ir.lower.runs import Capacity
from workbench.ir.lower.transitions import DONE, MachineStructure, Passage
from workbench.language.printing import quote
from workbench.model.event_sources import EventSources
from workbench.model.events import CALENDAR
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    InState,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    variables_in,
    walk,
)
from workbench.model.footprints import machine_steps, targets_in
from workbench.model.machines import Transition
from workbench.model.plain import Plain, PlainStep, Vocabulary, flatten_plain, variables_of
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Variable
from workbench.model.steps import Invoke, Raise, ToolCall, Write, flatten

# Each variable's value as a Maude term. None leaves it free to be any of its candidates.
Store: TypeAlias = tuple[str | None, ...]
# These two work out one independent part of what a state allows. A search in batches notes which slots and which
# configurations each one reads, and calls it once for each combination of them. So the fewer it reads, the better.
CommandSource: TypeAlias = Callable[[Store, Sequence[Configuration]], Sequence[Command]]
DelayCondition: TypeAlias = Callable[[Store, Sequence[Configuration]], Expr]
InvariantSource: TypeAlias = Callable[[Store, Sequence[Configuration]], Command]

_MOST_COMBINATIONS = 20_000


class Network:
    """A project as variables, clocks and guarded commands.

    `tests` are further conditions that will be asked about. `first_test` is one whose truth at the very start counts.
    `outside` may change although the rules write them.

    An `observed` network is for the checks of races and loops: each change tells the level-triggered rules and the
    machines that read it, and a write that leaves its range just stands. An `abstracted` one is searched instant by
    instant, and needs no clock to tell that time has passed.
    """

    def __init__(
        self,
        project: Project,
        tests: Iterable[Expr] = (),
        extra: Iterable[Variable] = (),
        outside: Collection[Var] = (),
        *,
        first_test: Expr = TRUE,
        still_machines: bool = False,
        capacity: Capacity | None = None,
        observed: bool = False,
        abstracted: bool = False,
    ) -> None:
        self.project = project
        self.vocabulary = vocabulary = Vocabulary(project)
        self.declarations = vocabulary.declarations
        self.declarations.update({each.var: each for each in extra})
        self.encoder = Encoder(self.declarations)
        machines = () if still_machines else project.machines
        lowering = Lowering(vocabulary, machines, checks_ranges=not observed)
        capacity = capacity or (FULL_CAPACITY if project.counts_every_run else SEARCH_CAPACITY)
        automations = Automations(project, vocabulary, lowering, capacity, abstracted)
        # Only then is there a calendar, and an input without a first value starts at any.
        self._has_automations = bool(automations.each) or project.beside_automations
        self.layouts = [MachineStructure(machine, vocabulary, lowering.steps) for machine in machines]
        self.rules = lowering.rules(project)
        plain = Plain(vocabulary, "")
        self.tests = [plain.condition(test) for test in tests]
        self._first_test = plain.condition(first_test)
        self._is_observed = observed
        entering = [step for layout in self.layouts for step in Passage(layout, (), {}).begin()]
        self.opening = Command("transition", plain.condition(project.initially), entering)
        self.conditions, self.steps = self._contents()
        # Lowering leaves out a write that cannot be reached, which must not make an input of its variable.
        self._targets = {var for rule in project.rules if rule.enabled for var in targets_in(rule.then)}
        self.written = _assigned(self.steps)
        self._is_watched = (
            observed
            or project.beside_automations
            or any(rule.is_automation for rule in project.rules)
            or self._has_unwritten_effects()
        )
        self._raised = {
            step.event
            for steps in (*(rule.then for rule in project.rules), *map(machine_steps, machines))
            for step in flatten(steps)
            if isinstance(step, Raise)
        }
        at_once = [(layout, arrows) for layout in self.layouts if (arrows := taken_at_once(layout, self._raised))]
        self._held = {var for each in at_once for var in read_by(*each)}
        # A test also looks at the states between such steps.
        self._held.update(*map(variables_in, self.tests if at_once else ()))
        is_needed = self._is_watched or self._held
        self.automations = self._sources_of(automations, outside, observed) if is_needed else None
        self._number_variables([each.var for each in extra], lowering.has_queue)
        self.written = _assigned(self.steps) if self.automations else self.written
        # Those that are left out change by commands of their own, between instants.
        own = {*self.automations.outside.inputs, *self.automations.calendar.read} if self.automations else ()
        inputs = (var for var in self.variables if var in outside or self._is_input(var, still_machines))
        self.inputs = [var for var in inputs if var not in own]
        self._listeners: dict[str, list[int]] = defaultdict(list)
        for position, layout in enumerate(self.layouts):
            for event in {event_name(layout, each) for arrow in layout.machine.transitions for each in arrow.events}:
                self._listeners[event].append(position)
        self._outside = set(filter(EventSources(project).comes_from_outside, self._listeners))
        self._is_heard = lowering.is_heard
        self._configurations: list[dict[object, Configuration]] = [{} for _ in self.layouts]
        self._private: dict[Configuration, list[Command]] = {}
        self._shared: dict[tuple[str, tuple[Configuration, ...]], list[Command]] = {}
        self._joint: dict[tuple[object, ...], Command] = {}

    @cached_property
    def start(self) -> Command:
        """The opening, from every state that a search has to begin in."""
        if not (self.automations and self._has_automations):
            return self.opening
        free = self.automations.free_start(self.opening.guard, lambda var: self.declaration(var).initial is None)
        return Command("transition", free.guard, [*free.steps, *self.opening.steps])

    @cached_property
    def open_at_start(self) -> list[Var]:
        """The inputs without a first value that can be read before they have had a chance to change.

        Any other can as well start unset and change at once. Beside automations, `start` gives each input a value.
        """
        if self._has_automations:
            return []
        arrows = [each for layout in self.layouts for arrows in layout.arrows.values() for each in arrows]
        tests = [self._first_test, self.opening.guard, *(each.after for each in arrows if each.after is not None)]
        tests += (test for layout in self.layouts for test in layout.invariants.values())
        read = self._held.union(variables_of(self.opening.steps, targets=False), *map(variables_in, tests))
        inputs = read.intersection([*self.inputs, *(self.automations.outside.inputs if self.automations else ())])
        return sorted(var for var in inputs if var.scope != "state" and self.declaration(var).initial is None)

    @property
    def variables(self) -> list[Var]:
        return self.encoder.variables

    def declaration(self, var: Var) -> Variable:
        return self.declarations.get(var) or Variable(var)

    @cached_property
    def _parameters(self) -> list[Var]:
        return self.of_type("parameter")

    def of_type(self, kind: str) -> list[Var]:
        return [var for var in self.variables if var in self.declarations and self.declarations[var].type == kind]

    @cached_property
    def commands_outside_machines(self) -> list[Command]:
        """Commands that between them hold all that rules of either kind, timers and the calendar read and write."""
        return [*self.rules, *(self.automations.all_commands() if self.automations else ())]

    def rules_named(self, fired: tuple[Ref, ...]) -> list[Command]:
        return [self._rules[fired]] if fired in self._rules else []

    @cached_property
    def _rules(self) -> dict[tuple[Ref, ...], Command]:
        return {rule.fired: rule for rule in self.rules}

    def transition(self, ref: Ref) -> Transition | None:
        return self._transitions.get(ref)

    def sync_of(self, fired: Sequence[Ref]) -> str:
        """The channel label of the first of these transitions, if it has one."""
        transition = self.transition(fired[0]) if fired else None
        return transition.sync if transition else ""

    @cached_property
    def calls(self) -> dict[str, list[str]]:
        """The tools and commands of each rule, which leave no other sign in a run."""
        return {
            rule.id: [
                step.tool if isinstance(step, ToolCall) else f"{step.thing}.{step.command}"
                for step in rule.then
                if isinstance(step, ToolCall | Invoke)
            ]
            for rule in self.project.rules
        }

    @cached_property
    def _transitions(self) -> dict[Ref, Transition]:
        return {
            Ref("transition", each.id, machine.id): each
            for machine in self.project.machines
            for each in machine.transitions
        }

    def is_unknown(self, var: Var) -> bool:
        """Whether it stands for the outcome of something that is not modelled, and is chosen anew in each step."""
        return var.scope == "hidden" and var not in self.written and self.declaration(var).type != "clock"

    def is_doubted(self, command: Command) -> bool:
        """Whether the command is no way out, since this search lets an unknown in its guard or trigger fail for good.

        A level-triggered rule has to change something, so its steps are part of its guard.
        """
        if not self.project.doubts_unknowns:
            return False
        if self.automations and command.event in self.automations.outside.guesses:
            return True
        read = variables_of(command.steps, targets=False) if command.kind == "rule" else ()
        return not self.vocabulary.unknowns.keys().isdisjoint((*variables_in(command.guard), *read))

    def is_up_to_the_world(self, command: Command) -> bool:
        """Whether it changes an input, or is an event that no machine takes. No invariant can force these."""
        return command.kind == "input" or bool(self.automations and command in self.automations.stimulus_of)

    def changes_an_input(self, command: Command) -> bool:
        stimulus = self.automations.stimulus_of.get(command) if self.automations else None
        return command.kind == "input" or bool(stimulus and stimulus.variable)

    def leads_onward(self, command: Command) -> bool:
        """Whether it can end a state in which a machine is in the middle of a step, or a raised event waits."""
        return command.kind == "transition" and not self.is_up_to_the_world(command)

    def is_gamble(self, chosen: Iterable[int]) -> bool:
        """Whether this search lets an unknown among the chosen slots have its worst outcome each time."""
        unknowns = self.vocabulary.unknowns
        return self.project.doubts_unknowns and any(self.variables[slot] in unknowns for slot in chosen)

    @cached_property
    def answers_in_machines(self) -> set[Var]:
        """What approvers and language models choose in the steps of machines, if time can stop there."""
        machines = self.project.machines
        is_hurried = any(
            machine.run_to_completion
            or any(state.invariant != TRUE or state.urgent or state.kind == "choice" for state in machine.states)
            or any(
                each.eager or each.after is not None or not self._raised.isdisjoint(each.events)
                for each in machine.transitions
            )
            for machine in machines
        )
        steps = [step for machine in machines if machine.agent and is_hurried for step in machine_steps(machine)]
        return {var for var in variables_of(steps, targets=False) if (var.scope, var.owner) == ("hidden", "outside")}

    @property
    def has_gambles(self) -> bool:
        """Whether a step may be a way out of a time lock only if all its outcomes are."""
        return self.project.doubts_unknowns or bool(self.answers_in_machines)

    def initial_value(self, var: Var) -> Value:
        declared = self.declaration(var)
        if var.scope == "state":
            if self.automations and (idle := self.automations.automations.symbols.idle_value(var)):
                return idle
            return FALSE if var in (FAULT, *QUEUE) or var.name.startswith("lapsed ") else UNSET
        if declared.initial is None:
            return number(0) if declared.type == "clock" else UNSET
        return number(declared.initial.data) if declared.is_numeric and declared.initial.is_number else declared.initial

    def ranges(self) -> Expr:
        """What the declarations say of the parameters, and of the clocks at the start."""
        limits = [(each, self.declarations[each]) for each in self._parameters]
        tests = [Compare(">=", var, number(each.low)) for var, each in limits if each.low is not None]
        return all_of(tests + [Compare("<=", var, number(each.high)) for var, each in limits if each.high is not None])

    def fault(self, store: Store) -> str:
        """Why the model says nothing about what happens next, if it does not."""
        term = store[self.encoder.index(FAULT)]
        return "" if term == "no" or term is None else str(self.encoder.read(term).data)

    def configurations(self, store: Store) -> list[Configuration]:
        return [self.configuration(store, position) for position in range(len(self.layouts))]

    def configuration(self, store: Store, position: int) -> Configuration:
        known, key = self._configurations[position], self._control_keys[position](store)
        if (configuration := known.get(key)) is None:
            control = tuple([store[slot] for slot in self.control[position]])
            configuration = known[key] = self._configuration(self.layouts[position], control)
        return configuration

    @cached_property
    def _control_keys(self) -> list[Callable[[Store], object]]:
        return [itemgetter(*slots) if slots else lambda store: None for slots in self.control]

    @staticmethod
    def is_transient(configuration: Configuration) -> bool:
        """Whether it bears on what other machines may do. `is_settled` and `sources` need only those that do."""
        return bool(configuration.passing) or is_committed(configuration)

    def is_settled(self, store: Store, configurations: Sequence[Configuration]) -> bool:
        """Whether no machine is in the middle of a step, and no raised event waits."""
        return self.next_event(store) is None and not any(each.passing for each in configurations)

    @cached_property
    def passing(self) -> Expr:
        """The condition that some machine is in the middle of a step."""
        tests = (InState(each.machine.id, state) for each in self.layouts for state in each.stopovers())
        return any_of(map(Plain(self.vocabulary, "").condition, tests))

    def names_pseudo_state(self, condition: Expr) -> bool:
        layouts = {layout.machine.id: layout for layout in self.layouts}
        tests = (node for node in walk(condition) if isinstance(node, InState))
        return any(layouts[test.machine].is_passed_through(test.state) for test in tests)

    @property
    def is_always_settled(self) -> bool:
        return self._queue_slot is None and self.passing == FALSE

    def transitions(self, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        """All the commands that `sources` offer.

        A new kind of command belongs there, since searches in batches never call this.
        """
        return list(self.offers(store, configurations))

    def offers(self, store: Store, configurations: Sequence[Configuration]) -> Iterator[Command]:
        """The same one by one, for a caller that looks for one of them."""
        sources = self.sources(store, [each for each in configurations if self.is_transient(each)])
        return (command for source in sources for command in source(store, configurations))

    def transitions_for_any_data(self, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        """The commands for a store of which only the machines' states count.

        `transitions` may go by the data of templates.
        """
        if self.synchronisation:
            store = tuple(
                None if var.scope == "instance" else term for var, term in zip(self.variables, store, strict=False)
            )
        return self.transitions(store, configurations)

    def sources(self, store: Store, transient: Sequence[Configuration]) -> Sequence[CommandSource]:
        """Where the commands of a state come from, other than its rules. Each source must be a lasting object."""
        if passing := next((each for each in transient if each.passing), None):
            is_one_step = passing.layout.machine.run_to_completion or self._has_automations or self._is_observed
            return [self._onward[passing.layout], *(() if is_one_step else self._input_sources)]
        if self.next_event(store) is not None:
            return self._event_sources
        return self.synchronisation.sources(transient) if self.synchronisation else self._settled_sources

    @cached_property
    def synchronisation(self) -> Synchronisation | None:
        if not any(synchronises(layout.machine) for layout in self.layouts):
            return None
        return Synchronisation(self, self._prompted_sources, self._watched)

    @cached_property
    def _onward(self) -> dict[MachineStructure, CommandSource]:
        return {layout: self._watched(partial(_onward, position)) for position, layout in enumerate(self.layouts)}

    @cached_property
    def _input_sources(self) -> list[CommandSource]:
        return self.automations.input_sources() if self.automations else []

    @cached_property
    def _event_sources(self) -> list[CommandSource]:
        eager = (partial(_eventless, position) for position in range(len(self.layouts)))
        return [*map(self._watched, eager), self._watched(self._dispatched)]

    @cached_property
    def _settled_sources(self) -> list[CommandSource]:
        own = (self._watched(partial(_unprompted, position)) for position in range(len(self.layouts)))
        return [*own, *self._prompted_sources]

    @cached_property
    def _prompted_sources(self) -> list[CommandSource]:
        positions = sorted({position for listeners in self._listeners.values() for position in listeners})
        shared = [event for event, listeners in self._listeners.items() if listeners[1:] and event in self._outside]
        return [
            *(self._watched(partial(self._private_events, position), from_outside=True) for position in positions),
            *(self._watched(partial(self._shared_event, event), from_outside=True) for event in sorted(shared)),
            *(self.automations.sources(self._taken_from_outside) if self.automations else ()),
        ]

    def with_listeners(self, command: Command) -> Command:
        """A transition that `dispatch` gave, with the steps that wake automations."""
        return self.automations.watched(command) if self._is_watched and self.automations else command

    def _watched(self, source: CommandSource, from_outside: bool = False) -> CommandSource:
        return self.automations.watching(source, from_outside) if self._is_watched and self.automations else source

    def _taken_from_outside(self, event: str) -> CommandSource | None:
        return partial(self._shared_event, event) if event in self._outside else None

    def _dispatched(self, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        return self.dispatch(self.next_event(store) or "", configurations)

    def _private_events(self, position: int, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        own = configurations[position]
        if own not in self._private:
            events = (event for event in own.events if event in self._outside and len(self._listeners[event]) == 1)
            self._private[own] = [command for event in events for command in own.reactions(event)]
        return self._private[own]

    def _shared_event(self, event: str, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        listeners = self._listeners[event]
        if len(listeners) > 1:
            for listener in listeners:
                if event not in configurations[listener].events:
                    return []
        parts = tuple([configurations[listener] for listener in listeners])
        if (event, parts) not in self._shared:
            self._shared[event, parts] = self.together(event, parts)
        return self._shared[event, parts]

    @property
    def events(self) -> list[str]:
        finished = (DONE + state.id for machine in self.project.machines for state in machine.states)
        return sorted({*self._listeners, *self._raised, *(event for event in finished if self._is_heard(event))})

    def listeners(self, event: str) -> list[int]:
        return self._listeners.get(event, [])

    def may_be_raised(self, event: str) -> bool:
        return event in self._raised or event.startswith(DONE)

    def comes_from_outside(self, event: str) -> bool:
        return event in self._outside

    def together(self, event: str, configurations: Sequence[Configuration]) -> list[Command]:
        """The commands with which the machines that share an event from outside take it, together or not at all."""
        if len(configurations) == 1:
            return configurations[0].reactions(event)
        for each in configurations:
            if event not in each.events:
                return []
        return self._combinations(event, [each.reactions(event) for each in configurations], fair=False)

    def dispatch(self, event: str, configurations: Sequence[Configuration]) -> list[Command]:
        """The commands that deliver a raised event.

        It goes to every machine that can take it, and is lost on the others.
        """
        choices = [[self._dequeue], *(self.responses(each, event) for each in configurations)]
        return self._combinations(event, choices, fair=True)

    def responses(self, configuration: Configuration, event: str) -> list[Command]:
        """A machine's reactions to an event, and doing nothing when it has none."""
        reactions = configuration.reactions(event)
        if (configuration, event) not in self._joint:
            deaf = all_of([configuration.quiet, negation(any_of(command.guard for command in reactions))])
            self._joint[configuration, event] = Command("transition", deaf)
        ignoring = self._joint[configuration, event]
        return reactions if ignoring.guard == FALSE else [*reactions, ignoring]

    def may_delay(self, store: Store, configurations: Sequence[Configuration]) -> Expr:
        """The condition under which time may pass: all the `delay_conditions`, which is where a new one belongs."""
        conditions = [condition(store, configurations) for condition in self.delay_conditions]
        return TRUE if conditions.count(TRUE) == len(conditions) else all_of(conditions)

    @cached_property
    def delay_conditions(self) -> list[DelayCondition]:
        machines: list[DelayCondition] = [partial(_may_delay, position) for position in range(len(self.layouts))]
        machines += self.synchronisation.delay_conditions if self.synchronisation else ()
        return [self._has_no_event, *machines, *([self.automations.delay_condition] if self.automations else [])]

    @cached_property
    def invariant_sources(self) -> list[InvariantSource]:
        """The invariants that are not those of machines."""
        return self.automations.invariant_sources() if self.automations else []

    def invariants(self, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
        """The tests that must hold in a state, and all the while that time passes in it."""
        others = (source(store, configurations) for source in self.invariant_sources)
        return [each for each in (*(chart.invariant for chart in configurations), *others) if each.guard != TRUE]

    def stopped_clocks(self, store: Store) -> set[Var]:
        """The clocks of timers that are not running, whose values cannot matter."""
        return self.automations.stopped_clocks(store) if self.automations else set()

    def _has_no_event(self, store: Store, configurations: Sequence[Configuration]) -> Expr:
        return TRUE if self.next_event(store) is None else FALSE

    def rates(self, store: Store, configurations: Sequence[Configuration]) -> dict[Var, Fraction]:
        """The clock rates that are not 1. Where machines disagree, one that stops the clock wins."""
        rates: dict[Var, Fraction] = {}
        for each in configurations:
            own = each.rates
            if own and (tests := [test for state in each.active for test in each.layout.states[state].running]):
                running = {clock for clock, condition in tests if self._running[condition](store) == "yes"}
                own = {clock: rate for clock, rate in own.items() if clock not in running}
            rates.update({clock: rate for clock, rate in own.items() if rates.get(clock) != 0})
        return rates

    @cached_property
    def _running(self) -> dict[Expr, Evaluator]:
        tables, plain = OperatorTables(self.encoder), Plain(self.vocabulary, "")
        tests = (test for layout in self.layouts for state in layout.machine.states for _, test in state.running)
        return {test: tables.evaluator(plain.condition(test)) for test in tests}

    @cached_property
    def _dequeue(self) -> Command:
        return Command("transition", TRUE, dequeue())

    def _combinations(self, event: str, choices: list[list[Command]], fair: bool) -> list[Command]:
        commands = []
        for parts in product(*choices):
            key = (event, *parts)
            commands.append(self._joint.get(key) or self._joint.setdefault(key, jointly(parts, event, fair)))
            if len(commands) > _MOST_COMBINATIONS:
                raise unsupported(f"The machines can take {quote(event)} in more than {_MOST_COMBINATIONS:,} ways.")
        return commands

    def next_event(self, store: Store) -> str | None:
        term = "no" if self._queue_slot is None else store[self._queue_slot]
        return None if term == "no" or term is None else str(self.encoder.read(term).data)

    def _configuration(self, layout: MachineStructure, control: Store) -> Configuration:
        texts = [self.encoder.read(term or "unset").data for term in control]
        children = {parent: child for parent, child in zip(layout.regions, texts, strict=False) if child is not None}
        histories = (state.id for states in layout.histories.values() for state in states)
        kept = zip(histories, texts[len(layout.regions) :], strict=True)
        return Configuration(layout, children, {history: tuple(json.loads(text)) for history, text in kept if text})

    def _contents(self) -> tuple[list[Expr], list[PlainStep]]:
        conditions = [*self.tests, self.opening.guard, *(rule.guard for rule in self.rules)]
        steps = [step for rule in self.rules for step in rule.steps]
        for layout in self.layouts:
            conditions += layout.invariants.values()
            conditions += (test for state in layout.machine.states for _, test in state.running)
            steps += [step for each in (*layout.entry.values(), *layout.exit.values()) for step in each]
            for source, arrows in layout.arrows.items():
                for arrow in arrows:
                    conditions.append(arrow.guard)
                    steps += arrow.steps
                    if arrow.after is not None:
                        conditions.append(Compare("==", layout.timers[source], arrow.after))
            self.declarations.update({timer: Variable(timer, "clock") for timer in layout.timers.values()})
        return conditions, steps

    def _has_unwritten_effects(self) -> bool:
        """Whether an effect changes a variable where no step says so: as its cause ends, or as an input causes it.

        That adds nothing to what an input can do by itself.
        """
        is_input = partial(self._is_input, still_machines=False)
        return any(
            not is_input(each.target) and (each.change != "sets" or is_input(each.cause.target))
            for each in self.project.effects
            if isinstance(each.cause, Write)
        )

    def _sources_of(
        self, automations: Automations, outside: Collection[Var], observed: bool
    ) -> AutomationSources | None:
        """The sources of the automations' commands, if any are needed.

        Where there are no automations, only the inputs that must hold still for a machine get commands of their own.
        """
        watchers, listening = automations.watchers, automations.listening
        for name, variables in lazy_readers(self.rules, self.layouts, automations) if observed else ():
            for var in dict.fromkeys(variables):
                watchers.readers[var].append(name)
        if self._is_watched:
            regions = [Write(var, var) for layout in self.layouts for var in layout.regions.values()]
            self.rules = [automations.watched(rule) for rule in self.rules]
            self.rules += [task.command for task in automations.tasks if task.kind == "lazy"]
            self.steps = watchers.at_once([*self.steps, *regions])
            self.opening = automations.watched(self.opening)
        own = [*(task.command for task in automations.tasks), *(timer.expiry for timer in automations.timers)]
        footprint = Footprint.of(own, [*self.conditions, *listening.conditions], self.steps)
        read = dict.fromkeys((*footprint.read, *watchers.by_variable, *listening.watched))
        timed = [*footprint.conditions, *footprint.values, *listening.watched] if self._has_automations else []
        calendar = Calendar(automations.symbols, watchers, cuts_in(timed if read.keys() & CALENDAR else ()))
        self.written = footprint.assigned
        known = self._held
        if self._is_watched:
            known = _with_causes({*read, *footprint.written}, watchers.by_thing, self.project.effects)
        inputs = [var for var in known if (var in outside or self._is_input(var, False)) and var not in calendar.read]
        if not (self._is_watched or inputs):
            return None
        sources = AutomationSources(automations, Outside(automations, sorted(inputs)), calendar, self.encoder)
        for command in sources.all_commands():
            self.conditions.append(command.guard)
            self.steps += command.steps
        self.steps += calendar.first_steps
        return sources

    def _number_variables(self, extra: list[Var], has_queue: bool) -> None:
        index = self.encoder.index
        self.control = [
            [index(region) for region in layout.regions.values()]
            + [index(layout.memory(state.id)) for states in layout.histories.values() for state in states]
            for layout in self.layouts
        ]
        flags = [
            flag
            for each in self.layouts
            for state in each.timers
            for arrow in each.arrows[state]
            if (flag := each.lapsed(arrow))
        ]
        clocks = [clock for layout in self.layouts for state in layout.machine.states for clock, _ in state.rates]
        used = [var for condition in self.conditions for var in variables_in(condition)]
        for var in (FAULT, *(QUEUE if has_queue else ()), *flags, *used, *variables_of(self.steps), *clocks, *extra):
            index(var)
        self._queue_slot = index(QUEUE[0]) if has_queue else None

    def _is_input(self, var: Var, still_machines: bool) -> bool:
        declared = self.declaration(var)
        if var.scope in ("state", "hidden", "instance"):
            return still_machines and var.scope == "state" and var != FAULT
        if var.scope in ("ledger", "monitor") or (var.scope == "capability" and declared.initial is not None):
            return declared.input  # Even if each of its writes is in a branch that cannot be taken.
        is_written = var in self.written or var in self._targets
        return declared.input or not (is_written or declared.type in ("clock", "parameter"))


def _assigned(steps: Iterable[PlainStep]) -> set[Var]:
    return {step.target for step in flatten_plain(steps) if isinstance(step, Write)}


def _with_causes(variables: set[Var], things: Collection[str], effects: Iterable[Effect]) -> set[Var]:
    """The variables, and those whose change has an effect on one of them or on one of the Things."""
    links = [(each.cause.target, each.target) for each in effects if isinstance(each.cause, Write)]
    found = variables.union(cause for cause, target in links if target.scope == "thing" and target.owner in things)
    while fresh := {cause for cause, target in links if target in found} - found:
        found |= fresh
    return found


def _unprompted(position: int, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
    return configurations[position].unprompted


def _eventless(position: int, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
    return configurations[position].reactions(None)


def _onward(position: int, store: Store, configurations: Sequence[Configuration]) -> list[Command]:
    return configurations[position].onward


def _may_delay(position: int, store: Store, configurations: Sequence[Configuration]) -> Expr:
    return configurations[position].may_delay
