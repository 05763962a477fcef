"""A project as actions and their dependency graph, for the checks that span rules, automations and machines."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from functools import cache, cached_property

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.ir.commands import Command
from workbench.ir.cones import StepIndex
from workbench.ir.dependencies import Action, DependencyGraph, Link
from workbench.ir.interference import Interference
from workbench.ir.lower.calendar import READINGS, Origin, cuts_in, next_weekday
from workbench.ir.lower.rules import QUEUE
from workbench.ir.lower.transitions import MachineStructure
from workbench.ir.observations import Pushed, Requested
from workbench.ir.tasks import lazy_name
from workbench.model.events import CALENDAR, DAY, TIME_OF_DAY, WEEKDAY, At, Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Number,
    Value,
    Var,
    all_of,
    conjuncts,
    number,
    variables_in,
    walk,
)
from workbench.model.machines import Machine
from workbench.model.plain import PlainStep, flatten_plain, is_whole
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import STRAY_TEXTS, Variable, fits
from workbench.model.steps import Branch, Write


class System:
    """A project's network, with the dependency graph of its actions."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.rules = {rule.id: rule for rule in project.rules}
        self.network = network = Network(project, observed=True, abstracted=True)
        assert network.automations is not None
        self.sources = network.automations
        self.symbols = self.sources.automations.symbols
        self.inputs = set(self.sources.outside.inputs)
        self.clocks = {var for var in network.of_type("clock") if var.scope != "hidden" or var.owner}
        self.parameters = set(network.of_type("parameter"))
        self.graph = DependencyGraph(self._actions())
        self.index = StepIndex(self.graph, self.symbols.temporaries)
        self._machine_commands: dict[tuple[str | None, ...], list[Command]] = {}
        self._sure_requests: dict[Action, set[Var]] = {}
        self._reach_of = cache(self._set_off_by)
        self.leads = cache(self._leads)
        self._link_up()
        self.order = {name: position for position, name in enumerate(self.rules)}
        self.ticks = [each for each in self.graph.actions.values() if each.moment]
        self.changes = {each.stimulus.variable: each for each in self.graph.actions.values() if each.stimulus}
        # The readings that move back when the value that pushed them ends.
        self.undone = {
            each.target for each in project.effects if each.change != "sets" and isinstance(each.cause, Write)
        }

    @cached_property
    def roots(self) -> list[Action]:
        """The actions that can begin an instant."""
        return [each for each in self.graph.actions.values() if each.is_root]

    @cached_property
    def blocks_every_race(self) -> bool:
        """Whether each race is an error that stands. Otherwise what follows from one has to be found too."""
        lowered = {kind for kind, severity in self.project.settings.severities if severity != "error"}
        return not self.project.accepted and lowered.isdisjoint(
            ("state_conflict", "env_conflict", "tool_call_conflict")
        )

    @cached_property
    def guessed_timers(self) -> set[Action]:
        """The ends of those whose length an author left unknown. A device's own time ends together with nothing."""
        timers = (each for each in self.graph.actions.values() if each.timer and each.timer.unknown)
        return {each for each in timers if not self.rules[each.rule].passive}

    @cached_property
    def shared_timers(self) -> set[str]:
        return {name for name, each in self.graph.actions.items() if each.is_shared_timer}

    @cached_property
    def unhurried(self) -> set[Action]:
        """The level-triggered rules and machines that may put off a step for as long as they like."""
        names = {lazy_name(Ref("machine", each.id)) for each in self.project.machines if _can_put_off(each)}
        actions = self.graph.actions.values()
        return {each for each in actions if (each.kind == "lazy" and each.command.guard != FALSE) or each.name in names}

    @cached_property
    def clock_readers(self) -> list[Action]:
        """The level-triggered rules and machines that the passing of time can enable."""
        actions = self.graph.actions.values() if self.clocks else ()
        return [each for each in actions if each.kind in ("lazy", "machine") and not self.clocks.isdisjoint(each.read)]

    @cached_property
    def interference(self) -> Interference:
        return Interference(self.graph, self.guessed_timers, self.unhurried)

    @cached_property
    def grades_races_apart(self) -> bool:
        """Whether the two kinds of race have different severities, so that neither can stand for the other."""
        severities = dict(self.project.settings.severities)
        return severities.get("state_conflict", "error") != severities.get("env_conflict", "error")

    @cached_property
    def declarations(self) -> dict[Var, Variable]:
        """What holds of each variable in every state: its declaration, less whatever some write can break."""
        declared = dict(self.network.declarations)
        whole = {var for var, each in declared.items() if each.type == "integer"}
        actions = self.graph.actions.values()
        writes = [each for action in actions for listed in action.requests.values() for each in listed]
        values = [(each.target, each.value) for each in writes if isinstance(each, Requested)]
        values += [(each.target, each.value) for action in actions for each in action.reports]
        while fractional := {var for var, value in values if var in whole and not is_whole(value, whole)}:
            whole -= fractional
        open_still = [(var, value) for var, value in values if var in declared and declared[var].type != "clock"]
        while broken := [(var, value) for var, value in open_still if not _keeps_to(declared, var, value)]:
            for var, _ in broken:
                declared[var] = _widened(declared[var], var in whole)
            open_still = [(var, value) for var, value in open_still if (var, value) not in broken]
        return declared

    def _leads(self, one: Ref, other: Ref) -> bool:
        """Whether the first party can set the second off, and has the wider reach. No chain of these is circular."""
        ours, theirs = self._reach_of(one), self._reach_of(other)
        return len(ours) > len(theirs) and any(each.party == other for each in ours)

    def _set_off_by(self, party: Ref) -> Collection[Action]:
        return self.graph.downstream(each for each in self.graph.actions.values() if each.party == party)

    def surely_requests(self, action: Action) -> set[Var]:
        """The variables that the action can write without a guess about something unknown."""
        if action not in self._sure_requests:
            self._sure_requests[action] = set(_sure_requests(action.command.steps, self.symbols.unknowns))
        return self._sure_requests[action]

    @cached_property
    def machine_slots(self) -> list[int]:
        """The variables that say which commands the machines offer."""
        network = self.network
        queue = [network.encoder.index(QUEUE[0])] if QUEUE[0] in network.variables else []
        return [slot for slots in network.control for slot in slots] + queue

    def machine_commands(self, control: tuple[str | None, ...]) -> tuple[list[Command], bool]:
        """The commands that the machines offer for these values of their slots, and whether they are at rest there."""
        network, store = self.network, list(self._first_store)
        for slot, term in zip(self.machine_slots, control, strict=True):
            store[slot] = term or store[slot]
        configurations = network.configurations(tuple(store))
        if control not in self._machine_commands:
            own = {each.command.event for each in self.graph.actions.values() if each.timer} | {*READINGS}
            offered = [
                each
                for each in network.transitions_for_any_data(tuple(store), configurations)
                if each not in self.sources.stimulus_of
            ]
            self._machine_commands[control] = [
                each for each in offered if (each.fired or each.event not in own) and not _is_of_a_rule(each)
            ]
        return self._machine_commands[control], network.is_settled(tuple(store), configurations)

    @cached_property
    def deadlines(self) -> dict[Var, list[Number]]:
        """The constants with which machines and rules compare each of their clocks."""
        found: dict[Var, set[Number]] = {clock: set() for clock in self.clocks}
        for clock, bound in self._clock_tests():
            found[clock].update([] if bound is None else [bound])
        return {clock: sorted(bounds) for clock, bounds in found.items()}

    @cached_property
    def irregular_clocks(self) -> set[Var]:
        """The clocks with rates, computed bounds or computed starts. No constant tells when their tests change."""
        rated = {clock for each in self.project.machines for state in each.states for clock, _ in state.rates}
        writes = (step for step in flatten_plain(self.network.steps) if isinstance(step, Write))
        computed = {step.target for step in writes if not isinstance(step.value, Value)}
        return self.clocks & (rated | computed) | {clock for clock, bound in self._clock_tests() if bound is None}

    def _clock_tests(self) -> Iterator[tuple[Var, Number | None]]:
        """Each clock that a test reads, with its bound if that is a constant."""
        for test in (node for each in self.network.conditions if self.clocks for node in walk(each)):
            if isinstance(test, Compare):
                for side, bound in ((test.left, test.right), (test.right, test.left)):
                    is_plain = isinstance(side, Var) and isinstance(bound, Value) and bound.is_number
                    amount = bound.data if is_plain and isinstance(bound, Value) else None
                    yield from ((clock, amount) for clock in self.clocks.intersection(variables_in(side)))

    @cached_property
    def deadline_of(self) -> dict[str, tuple[Var, Number]]:
        return {deadline_name(clock, each): (clock, each) for clock, ends in self.deadlines.items() for each in ends}

    @staticmethod
    def machine_of(transition: Ref) -> str:
        """The name of the action that stands for the transition's machine."""
        return lazy_name(Ref("machine", transition.owner))

    @cached_property
    def _first_store(self) -> tuple[str | None, ...]:
        network, calendar = self.network, self.sources.calendar.values_at_start({})
        return tuple(
            network.encoder.value(calendar.get(var) or network.initial_value(var)) for var in network.variables
        )

    def _actions(self) -> Iterator[Action]:
        automations = self.sources.automations
        for task in automations.tasks:
            yield Action(task.name, task.kind, task.command, task.rule, flag=task.flag)
        own = {task.command for task in automations.tasks}
        for command in self.network.rules:
            if command not in own:
                yield Action(lazy_name(command.fired[0]), "lazy", command, command.fired[0].id)
        for timer in automations.timers:
            yield Action(timer.name, "expiry", timer.expiry, timer.rule, timer=timer)
        for stimulus in self.sources.stimuli:
            yield Action(f"outside: {stimulus.command.event}", "stimulus", stimulus.command, stimulus=stimulus)
        yield from self._ticks()
        yield from map(self._machine, self.network.layouts)

    def _ticks(self) -> Iterator[Action]:
        watchers = self.sources.automations.watchers
        steps: dict[At, list[PlainStep]] = {}
        for var, cuts in self._watched_cuts().items():
            origin: Origin = next((origin for origin, reading in READINGS.items() if reading == var), "midnight")
            for cut in (cut for cut in cuts if -DAY < cut < DAY and (cut >= 0 or origin != "midnight")):
                moved = [Write(var, number(cut - 1 if cut or origin != "midnight" else DAY - 1))]
                steps.setdefault(At(cut, origin), []).extend([*moved, *watchers.at_once([Write(var, number(cut))])])
            if var != TIME_OF_DAY:
                turned = next_weekday() if var == WEEKDAY else [Write(var, self.symbols.choice(f"next {var.name}"))]
                steps.setdefault(At(0), []).extend(watchers.at_once(turned))
        for moment in dict.fromkeys((*watchers.by_moment, *steps)):
            ticked = [*(steps.get(moment, ()) if isinstance(moment, At) else ()), *watchers.moment(moment)]
            yield Action(f"tick: {moment!r}", "tick", Command("transition", TRUE, ticked), moment=moment)

    def _watched_cuts(self) -> Mapping[Var, set[int]]:
        """The times at which a test changes in a trigger, a level-triggered rule or an eventless transition."""
        watchers, read = self.sources.automations.watchers, self.sources.calendar.read
        listeners = (each for var in read for each in watchers.by_variable.get(var, ()))
        tests = [each.trigger.condition for each in listeners if isinstance(each.trigger, Becomes)]
        arrows = (arrow for each in self.network.layouts for listed in each.arrows.values() for arrow in listed)
        guards = (*(each.guard for each in self.network.rules), *(each.guard for each in arrows if not each.events))
        tests += [each for each in guards if read and not {*read}.isdisjoint(variables_in(each))]
        cuts = cuts_in(tests) | ({WEEKDAY: set[int]()} if WEEKDAY in read and WEEKDAY in watchers.by_variable else {})
        return {var: marks | {0} if var == TIME_OF_DAY else marks for var, marks in cuts.items()}

    def _machine(self, layout: MachineStructure) -> Action:
        """One command that holds all its tests and steps, for the graph alone."""
        arrows = [arrow for listed in layout.arrows.values() for arrow in listed]
        steps: list[PlainStep] = [step for arrow in arrows for step in arrow.steps]
        steps += [step for each in (*layout.entry.values(), *layout.exit.values()) for step in each]
        slots = self.network.control[self.network.layouts.index(layout)]
        shared = [Var("state", "event", event) for arrow in arrows for event in arrow.events]
        shared += [Var("state", "channel", each.sync[:-1]) for each in layout.machine.transitions if each.sync]
        own = [*(self.network.variables[slot] for slot in slots), *layout.timers.values(), *shared]
        steps += [Write(var, var) for var in (*own, *(QUEUE if shared and QUEUE[0] in self.network.variables else ()))]
        heard = [step for arrow in arrows for event in arrow.events for step in self._heard_with(event)]
        tests: list[Expr] = [*(arrow.guard for arrow in arrows), *(arrow.after or TRUE for arrow in arrows)]
        ref = Ref("machine", layout.machine.id)
        named = (Compare("==", var, var) for test in tests for var in variables_in(test) if var not in CALENDAR)
        # Tests of the time stay as they are, since their constants cut the day into stretches.
        guard = all_of([*named, *(test for test in tests if not {*CALENDAR}.isdisjoint(variables_in(test)))])
        whole = Command("transition", guard, steps, (Ref("transition", "", ref.id),))
        return Action(lazy_name(ref), "machine", self.sources.automations.watched(whole, heard))

    def _heard_with(self, event: str) -> list[PlainStep]:
        return self.sources.outside.heard(event) if self.network.comes_from_outside(event) else []

    def _link_up(self) -> None:
        """Adds the links that no observation makes."""
        graph = self.graph
        machines = [each for each in graph.actions.values() if each.kind == "machine"]
        for action in dict.fromkeys((*machines, *self.clock_readers)):
            graph.link(action, Link(action.name, None if action in self.clock_readers else 0))
        for machine in machines:
            # Machines that share an event or the queue move together, and so do those whom a raised event reaches.
            for var in (var for var in machine.read if var == QUEUE[0] or (var.scope, var.owner) == ("state", "event")):
                for other in list(graph.providers[var]):
                    graph.link(other, Link(machine.name, 0))


def deadline_name(clock: Var, value: Number | None) -> str:
    return f"{clock!r} reaches {'a bound' if value is None else value}"


def _can_put_off(machine: Machine) -> bool:
    """Whether it has a transition that needs no event, and need not be taken at once."""
    resting = {each.id for each in machine.states if each.kind in ("normal", "parallel")}
    arrows = (each for each in machine.transitions if each.source in resting and each.after is None)
    return not machine.run_to_completion and any(not (each.events or each.eager) for each in arrows)


def _sure_requests(steps: Iterable[PlainStep], unknowns: Container[Var]) -> Iterator[Var]:
    def is_guess(test: Expr) -> bool:
        named = list(variables_in(test))
        return bool(named) and all(var in unknowns for var in named)

    for step in steps:
        if isinstance(step, Requested | Pushed):
            yield step.target
        elif isinstance(step, Branch) and not is_guess(step.condition):
            yield from () if any(map(is_guess, conjuncts(step.condition))) else _sure_requests(step.then, unknowns)
            yield from _sure_requests(step.otherwise, unknowns)


def _is_of_a_rule(command: Command) -> bool:
    return bool(command.fired) and command.fired[0].kind == "rule"


def _widened(declared: Variable, is_whole: bool) -> Variable:
    if not declared.is_numeric:
        return Variable(declared.var, values=declared.values)
    return Variable(declared.var, "integer" if is_whole else "number", STRAY_TEXTS)


def _keeps_to(declared: Mapping[Var, Variable], target: Var, value: Expr) -> bool:
    ours = declared[target]
    if isinstance(value, Value):
        return fits(ours, value)
    theirs = declared.get(value) if isinstance(value, Var) else None
    if ours.type == "any" or theirs is None:
        return ours.type == "any"
    is_set = theirs.initial is not None or ours.initial is None
    return is_set and replace(theirs, var=target, initial=ours.initial, input=ours.input, unit=ours.unit) == ours
