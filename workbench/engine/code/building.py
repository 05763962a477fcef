"""Arranges the guarded commands of a project into a program, which makes each choice that the model leaves open."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from workbench.engine.code.channels import ChannelTable
from workbench.engine.code.machine_tables import MachineTable, Occasion, TableEntry
from workbench.engine.code.program import (
    ARGUMENT,
    RESOLUTION,
    Assign,
    Attempt,
    CommandBody,
    Deadline,
    Field,
    IfThenElse,
    Program,
    Reaction,
    Role,
    RuntimeCall,
    Statements,
    unnested,
)
from workbench.engine.code.refusals import Refusals
from workbench.engine.code.static_types import StaticTypes, branching
from workbench.engine.network import Network
from workbench.ir.commands import Command
from workbench.ir.constant_folding import substituted
from workbench.ir.lower.automations import FULL_CAPACITY
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.fifo_queue import MANY
from workbench.ir.lower.rules import FAULT, QUEUE
from workbench.ir.lower.templates import instantiated
from workbench.ir.lower.transitions import MachineStructure
from workbench.language.printing import shortened, show, show_variable
from workbench.model.event_sources import EventSources
from workbench.model.events import START, Event
from workbench.model.expressions import (
    FALSE,
    MIRRORED,
    TRUE,
    UNSET,
    And,
    Arithmetic,
    Compare,
    Expr,
    InState,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    conjuncts,
    constant,
    negation,
    number,
    rewrite,
    variables_in,
)
from workbench.model.footprints import triggers_of
from workbench.model.machines import event_matches, with_steps_changed
from workbench.model.plain import Plain, PlainStep, flatten_plain
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Branch, Invoke, Raise, Step, Write, with_blocks
from workbench.workers.jobs import WorkerError

_OUTPUT = "output"  # The owner of the variables whose writes carry commands and unheard events through the lowering.


def network_of(project: Project) -> Network:
    """The project's network, without its effects.

    Those that are left are on inputs, and leaving an input as it is is one of their outcomes.
    """
    return Network(expanded(replace(project, effects=(), properties=())), capacity=FULL_CAPACITY)


def program_of(project: Project, name: str, refusals: Refusals) -> Program:
    """Builds the program of a controller. Raises ProblemsError."""
    project, _ = instantiated(project)
    refusals.check_project(project)
    refusals.raise_any()
    network = network_of(_with_outputs(project))
    program = _ProgramBuilder(network, refusals).program(name)
    refusals.raise_any()
    return program


def _with_outputs(project: Project) -> Project:
    serials = count()
    awaited = {each.name for rule in project.rules for each in triggers_of(rule) if isinstance(each, Event)}

    def output_of(step: Step) -> str:
        if isinstance(step, Invoke):
            return f"{step.thing}.{step.command} {step.details}".strip()
        if not isinstance(step, Raise) or step.event in awaited:
            return ""
        ways = ((machine, way) for machine in project.machines for way in machine.transitions)
        return "" if any(event_matches(m, e, step.event) for m, way in ways for e in way.events) else step.event

    def marked(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            yield with_blocks(step, marked)
            if output := output_of(step):
                yield Write(Var("state", _OUTPUT, f"output {next(serials)}"), constant(output))

    rules = tuple(replace(rule, then=tuple(marked(rule.then))) for rule in project.rules)
    return replace(project, rules=rules, machines=tuple(with_steps_changed(each, marked) for each in project.machines))


class _ProgramBuilder:
    def __init__(self, network: Network, refusals: Refusals) -> None:
        self._network, self._refusals, self._sources = network, refusals, network.automations
        self._automations = network.automations.automations if network.automations else None
        self._raised = [event for event in network.events if network.may_be_raised(event) and self._is_heard(event)]
        self._tables = {layout.machine.id: self._table(layout) for layout in network.layouts}
        self._channels = ChannelTable(network, self._tables, refusals) if network.synchronisation else None
        tasks = self._automations.tasks if self._automations else []
        self._counts = {task.flag for task in tasks if task.kind == "start"}
        self._counts |= {var for var, each in network.declarations.items() if var.scope == "state" and each.low == -1}
        temporaries = self._automations.symbols.temporaries if self._automations else {}
        self._scratch = {var for var in temporaries if var.owner.startswith("old ")}
        self._inputs = sorted({*network.inputs, *(self._sources.outside.inputs if self._sources else ())})
        self._titles: dict[str, CommandBody] = {}
        self._memories = {
            layout.memory(h.id) for layout in network.layouts for hs in layout.histories.values() for h in hs
        }

    def program(self, name: str) -> Program:
        network = self._network
        plain = Plain(network.vocabulary, "")
        shown = [Ref("state", s.id, each.machine.id) for each in network.layouts for s in each.machine.states
                 if not (s.anonymous or each.is_passed_through(s.id))]  # fmt: skip
        invariants = [
            (plain.condition(InState(layout.machine.id, state)), invariant)
            for layout in network.layouts
            for state, invariant in layout.invariants.items()
            if state
        ]
        urgent = [InState(each.machine.id, s.id) for each in network.layouts for s in each.machine.states if s.urgent]
        outside = list(self._outside_reactions())
        program = Program(
            name,
            {},
            self._action("start", network.opening.steps),
            START if any(each.event == START and each.for_rules is not None for each in outside) else "",
            list(self._urgent_attempts()),
            list(self._other_attempts()),
            [self._reaction("raised", event, (RuntimeCall("dequeue"),), self._tables) for event in self._raised],
            outside,
            {var: self._setter(var) for var in self._inputs},
            self._around_transitions(),
            all_of(any_of([negation(active), invariant]) for active, invariant in invariants),
            any_of([*map(plain.condition, urgent), self._channels.stops_time if self._channels else FALSE]),
            [],
            {ref: plain.condition(InState(ref.owner, ref.id)) for ref in shown},
        )
        if invariants:  # They can hold back a timeout, and time then stops.
            due = (each.condition for name in self._tables for each in self._attempts(name, "timeout"))
            program = program._replace(stops_time=any_of([program.stops_time, *due]))
        watched = [(each.condition, each.action.subject) for each in (*program.urgent, *program.other) if each.action]
        watched += [(all_of([active, Not(invariant)]), Ref("project")) for active, invariant in invariants]
        deadlines = dict.fromkeys(each for test, subject in watched for each in self._deadlines(test, subject))
        return self._typed(program._replace(deadlines=list(deadlines)))

    @property
    def _has_invariants(self) -> bool:
        return any(state for layout in self._network.layouts for state in layout.invariants)

    def _is_heard(self, event: str) -> bool:
        machines = self._network.project.machines
        return any(event_matches(m, each, event) for m in machines for way in m.transitions for each in way.events)

    def _table(self, layout: MachineStructure) -> MachineTable:
        subject = Ref("machine", layout.machine.id)
        for transition in layout.machine.transitions:
            if transition.label and layout.states[transition.source].kind in ("choice", "fork"):
                what = f"the prose {transition.label!r} as a choice; give it a guard"
                self._refusals.add(Ref("transition", transition.id, subject.id), what)
        try:
            return MachineTable(self._network, layout, self._raised)
        except WorkerError as error:
            self._refusals.add(subject, f"this machine: {error.message}")
            self._refusals.raise_any()
            raise

    def _urgent_attempts(self) -> Iterator[Attempt]:
        for name, table in self._tables.items():
            yield from self._attempts(name, "onward")
            passing = table.where(lambda each: TRUE if each.passing else FALSE)
            yield Attempt(passing, None, fault=f"{name} is in a choice that none of its transitions can leave.")
        for name in self._tables:
            for attempt in self._attempts(name, "eager"):
                if attempt.action and set(variables_in(attempt.condition)).intersection(self._network.of_type("clock")):
                    self._refusals.add(
                        attempt.action.subject, "a transition that is taken at once and waits for a clock"
                    )
                yield attempt
        for layout in self._network.layouts:
            if self._has_invariants:
                is_held = self._tables[layout.machine.id].where(lambda each: negation(each.quiet))
                yield Attempt(is_held, None, fault=f"An invariant forbids an eager transition of {layout.machine.id}.")

    def _other_attempts(self) -> Iterator[Attempt]:
        if automations := self._automations:
            for task in automations.tasks:
                if task.kind == "summary":
                    self._refusals.add(Ref("rule", task.rule), f"more than {FULL_CAPACITY.runs} runs at once")
                elif task.kind != "lazy":
                    yield self._rule_attempt(task.command, f"rule {task.rule}: {task.command.event}")
            for timer in automations.timers:
                if timer.unknown:
                    self._refusals.add(Ref("rule", timer.rule), f"an unknown time: {timer.unknown}")
                yield self._rule_attempt(timer.expiry, f"end of {timer.name}", Ref("rule", timer.rule))
            if self._has_invariants:
                urgent = [task.command.guard for task in automations.tasks if task.flag]
                is_held = any_of([*urgent, *(timer.expiry.guard for timer in automations.timers)])
                yield Attempt(is_held, None, fault="An invariant forbids what a rule has to do.")
        for name in self._tables:
            yield from self._attempts(name, "timeout")
        for command in self._network.rules:
            attempt = self._rule_attempt(command, f"rule {command.fired[0].id}")._replace(must_change=True)
            assert attempt.action is not None
            effects = {
                getattr(each, "routine", "assign")
                for each in unnested(attempt.action.statements)
                if not isinstance(each, IfThenElse)
            }
            if "emit" in effects and effects.isdisjoint({"assign", "enqueue"}):
                self._refusals.add(
                    command.fired[0], "a rule that changes nothing, and so never fires; give it a trigger"
                )
            yield attempt
        for name in self._tables:
            yield from (each._replace(must_change=True) for each in self._attempts(name, "lazy"))
        for entry in self._channels.entries if self._channels else ():
            action = self._transition(f"{entry.event} from {entry.fired[0].owner}", entry)
            yield Attempt(entry.guard, action, is_transition=True, must_change=True)

    def _rule_attempt(self, command: Command, title: str, subject: Ref | None = None) -> Attempt:
        action = self._action(title, command.steps, command.fired, command.event, subject or command.fired[0])
        return Attempt(self._condition(command.guard), action)

    def _attempts(self, machine: str, occasion: Occasion, trigger: str = "") -> list[Attempt]:
        entries = (each for each in self._tables[machine].entries if each[:2] == (occasion, trigger))
        if (channels := self._channels) and occasion not in ("onward", "raised"):
            entries = (channels.allowed(each) for each in list(entries) if not self._network.sync_of(each.fired))
        return [Attempt(each.guard, self._transition(machine, each), is_transition=True) for each in entries]

    def _transition(self, machine: str, entry: TableEntry) -> CommandBody:
        transitions = list(filter(None, map(self._network.transition, entry.fired)))
        ends = {each.source for each in transitions}
        arrows = "; ".join(f"{each.source} -> {', '.join(each.targets) or each.source}" for each in transitions)
        # One transition has an action for each set of states that it leaves or restores.
        tests = (each for each in conjuncts(self._condition(entry.guard)) if isinstance(each, Compare))
        own = (
            t.right for t in tests if isinstance(t.left, Var) and t.left.scope == "state" and t.left.owner == machine
        )
        where = [each.data for each in own if isinstance(each, Value) and each.kind == "text" and each.data not in ends]
        title = f"{machine}: {arrows or 'misses ' + entry.event}" + (f" ({', '.join(where)})" if where else "")
        return self._action(title, entry.steps, entry.fired, entry.event, (*entry.fired, Ref("machine", machine))[0])

    def _outside_reactions(self) -> Iterator[Reaction]:
        network, outside = self._network, self._sources.outside if self._sources else None
        sources = EventSources(network.project)
        stimuli = outside.events if outside else {}
        for event in sorted({*filter(sources.comes_from_outside, sources.awaited), *stimuli}):
            listeners = network.listeners(event) if network.comes_from_outside(event) else []
            steps = stimuli[event].command.steps if event in stimuli else outside.heard(event) if outside else ()
            machines = [network.layouts[position].machine.id for position in listeners]
            reaction = self._reaction("outside", event, self._statements(steps), machines)
            yield reaction._replace(for_rules=stimuli[event].command.guard if event in stimuli else None)
        prose: dict[str, list[str]] = {}
        for name, table in self._tables.items():
            for label in dict.fromkeys(e.trigger for e in table.entries if e.occasion == "outside" and not e.event):
                prose.setdefault(label, []).append(name)
        for label, machines in prose.items():
            if len(machines) > 1 or label in sources.awaited or label in stimuli:
                self._refusals.add(Ref("machine", machines[0]), f"the prose {label!r}, which is used elsewhere too")
            yield self._reaction("outside", label, (), machines)

    def _reaction(self, occasion: Occasion, event: str, arrival: Statements, machines: Iterable[str]) -> Reaction:
        ways = {name: self._attempts(name, occasion, event) for name in machines}
        title = f"event {event}" if occasion == "outside" else f"raised event {event}"
        taking = {name: each for name, each in ways.items() if each or occasion == "outside"}
        return Reaction(event, self._unique(CommandBody(title, arrival, event=event)), taking)

    def _setter(self, var: Var) -> Statements:
        argument = Var("hidden", ARGUMENT, repr(var))
        if not (self._sources and var in self._sources.outside.inputs):
            return (Assign(var, argument),)
        stimulus = self._sources.outside.change(var)
        assert stimulus.new_value is not None
        return self._statements(stimulus.command.steps, {stimulus.new_value: argument})

    def _around_transitions(self) -> tuple[Statements, Statements]:
        if not (self._automations and self._automations.each):
            return (), ()
        steps = (step for table in self._tables.values() for entry in table.entries for step in entry.steps)
        written = dict.fromkeys(step.target for step in flatten_plain(list(steps)) if isinstance(step, Write))
        middle = [Write(var, var) for var in written]
        wrapped = self._automations.symbols.tidied(self._automations.watchers.at_once(middle))
        start = wrapped.index(middle[0]) if middle else 0
        self._scratch |= {step.target for step in wrapped[:start] if isinstance(step, Write)}
        return self._statements(wrapped[:start]), self._statements(wrapped[start + len(middle) :])

    def _action(
        self,
        title: str,
        steps: Sequence[PlainStep],
        fired: tuple[Ref, ...] = (),
        event: str = "",
        subject: Ref = Ref("project"),  # noqa: B008
    ) -> CommandBody:
        return self._unique(CommandBody(title, self._statements(steps), fired, event, subject))

    def _unique(self, action: CommandBody) -> CommandBody:
        """Numbers the action's title if another action has it already."""
        titles = (action.title + f" ({serial})" * (serial > 1) for serial in count(1))
        candidates = (action._replace(title=title) for title in titles)
        return next(each for each in candidates if self._titles.setdefault(each.title, each) == each)

    def _statements(self, steps: Iterable[PlainStep], renamed: dict[Var, Expr] | None = None) -> Statements:
        return tuple(statement for step in steps for statement in self._statement(step, renamed or {}))

    def _statement(self, step: PlainStep, renamed: dict[Var, Expr]) -> Statements:
        match step:
            case Branch(Compare("==", first, _), [Write(_, Value(_, event))]) if first == QUEUE[0]:
                return (RuntimeCall("enqueue", event),)
            case Branch(condition, then, otherwise):
                test = self._condition(substituted(condition, renamed) if renamed else condition)
                return branching(test, self._statements(then, renamed), self._statements(otherwise, renamed))
            case Write(target, Value(_, text)) if target == FAULT:
                return (RuntimeCall("halt", text),)
            case Write(Var("state", owner, name), Value(_, text)) if owner == _OUTPUT and name.startswith("output "):
                return (RuntimeCall("emit", text),)
            case Write(target, value) if target in self._counts and value == MANY:
                return (RuntimeCall("halt", f"Too many runs of {target.owner} are waiting."),)
            case Write(target, value) if not (target == value or (target in self._scratch and value == UNSET)):
                return (Assign(target, self._spelled(target, substituted(value, renamed) if renamed else value)),)
        return ()

    def _condition(self, condition: Expr) -> Expr:
        """Simplifies a condition for the controller. A backlog never overflows here, since that is a fault."""

        def simplified(node: Expr) -> Expr:
            match node:
                case Compare("==", left, right) if left in self._counts and right == MANY:
                    return FALSE
                case Compare(operator, Var() as var, right):
                    return Compare(operator, var, self._spelled(var, right))
                case Not(operand):
                    return negation(operand)
                case And(operands) | Or(operands):
                    return all_of(operands) if isinstance(node, And) else any_of(operands)
            return node

        return rewrite(condition, simplified)

    def _spelled(self, var: Var, value: Expr) -> Expr:
        is_memory = var in self._memories and isinstance(value, Value) and value.kind == "text"
        return constant(", ".join(json.loads(value.data))) if is_memory and isinstance(value, Value) else value

    def _deadlines(self, test: Expr, subject: Ref) -> Iterator[Deadline]:
        clocks = set(self._network.of_type("clock"))
        untimed = all_of(each for each in conjuncts(test) if clocks.isdisjoint(variables_in(each)))

        def within(node: Expr, holds: bool) -> Iterator[Deadline]:
            match node:
                case And(operands) | Or(operands):
                    yield from (deadline for each in operands for deadline in within(each, holds))
                case Not(operand):
                    yield from within(operand, not holds)
                case Compare(operator, left, right) if not clocks.isdisjoint(variables_in(node)):
                    if right in clocks:
                        operator, left, right = MIRRORED.get(operator, operator), right, left
                    if isinstance(left, Var) and left in clocks and clocks.isdisjoint(variables_in(right)):
                        yield Deadline(untimed, left, right)
                        if operator in ((">", "!=") if holds else ("<=", "==")) and subject.kind != "project":
                            later = substituted(Arithmetic("+", right, number(RESOLUTION)), {})
                            yield Deadline(untimed, left, later)
                    elif not _stays_the_same(node, clocks):
                        self._refusals.add(subject, f"{shortened(show(node))}; compare one clock with a bound")

        return within(test, True)

    def _typed(self, program: Program) -> Program:
        network = self._network
        tests = list(map(self._condition, program.conditions))
        writes = [each for each in program.statements if isinstance(each, Assign)]
        read = (var for each in (*tests, *(write.value for write in writes)) for var in variables_in(each))
        variables = list(dict.fromkeys([*self._inputs, *sorted({*read, *(write.target for write in writes)})]))
        arguments = {Var("hidden", ARGUMENT, repr(var)): var for var in self._inputs}
        for var in filter(network.is_unknown, (each for each in variables if each not in arguments)):
            self._refusals.add(Ref("project"), f"what is not known: {network.vocabulary.unknowns.get(var, var.name)}")
        declarations = {var: network.declaration(arguments.get(var, var)) for var in variables}
        starts = {var: self._first_value(var) for var in variables}
        unstored = {var: var for var in (*arguments, *self._scratch) if var in starts}
        types = StaticTypes(declarations, starts | unstored, [*self._inputs, *arguments], writes, tests, self._refusals)

        def total(test: Expr) -> Expr:
            return types.total(self._condition(test))

        def action(each: CommandBody) -> CommandBody:
            return each._replace(statements=types.statements(each.statements))

        def tried(listed: list[Attempt]) -> list[Attempt]:
            typed = (a._replace(condition=total(a.condition), action=a.action and action(a.action)) for a in listed)
            return [each for each in typed if each.condition != FALSE]

        def reaction(each: Reaction) -> Reaction:
            machines = {name: tried(ways) for name, ways in each.machines.items()}
            return Reaction(each.event, action(each.arrival), machines, each.for_rules and total(each.for_rules))

        def field(var: Var) -> Field:
            title, role = self._title_and_role(var)
            return Field(var, title, types.kind(var), role, var in types.optional, starts[var], declarations[var])

        return program._replace(
            fields={var: field(var) for var in variables},
            start=action(program.start),
            urgent=tried(program.urgent),
            other=tried(program.other),
            raised=list(map(reaction, program.raised)),
            outside=list(map(reaction, program.outside)),
            setters={var: types.statements(each) for var, each in program.setters.items()},
            around_transitions=(*map(types.statements, program.around_transitions),),  # type: ignore[arg-type]
            invariant=total(program.invariant),
            stops_time=total(program.stops_time),
            deadlines=[
                each._replace(condition=total(all_of([each.condition, Compare("differs", each.bound, UNSET)])))
                for each in program.deadlines
            ],
        )

    def _first_value(self, var: Var) -> Value:
        """A variable's value at the start.

        Beside automations, an enumeration that is an input has one of its values from the start.
        """
        declared = self._network.declaration(var)
        is_free = var in self._inputs and self._automations and self._automations.each and declared.initial is None
        return declared.listed[0] if is_free and declared.values else self._network.initial_value(var)

    def _title_and_role(self, var: Var) -> tuple[str, Role]:
        if var in self._scratch or var.owner == ARGUMENT:
            originals = (each for each in self._network.variables if repr(each) == var.name)
            return f"old {self._title_and_role(next(originals))[0]}", "scratch"
        if any(var in layout.regions.values() for layout in self._network.layouts):
            return f"{var.owner} {var.name}".strip(), "state"
        if var.scope in ("state", "hidden"):
            return var.name if var.owner in var.name else f"{var.owner} {var.name}", "internal"
        return show_variable(var), "input" if var in self._inputs else "output"


def _stays_the_same(test: Compare, clocks: set[Var]) -> bool:
    """Whether it compares two clocks, or their difference with a bound. Passing time changes neither."""
    match test:
        case Compare(_, Arithmetic("-", first, second), bound) | Compare(_, bound, Arithmetic("-", first, second)) if (
            first in clocks and second in clocks
        ):
            return clocks.isdisjoint(variables_in(bound))
    return test.left in clocks and test.right in clocks
