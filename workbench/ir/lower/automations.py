"""All the automations of a project, and what the writes of other rules and of machines do to them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from workbench.ir.commands import Command
from workbench.ir.constant_folding import guarded, substituted
from workbench.ir.lower.additions import OrderedAdditions, addend, self_dependent
from workbench.ir.lower.control_flow import BasicBlock, ControlFlow
from workbench.ir.lower.listeners import Listening
from workbench.ir.lower.rules import Lowering, outranked
from workbench.ir.lower.runs import Automation, Capacity, Known
from workbench.ir.lower.symbols import Symbols
from workbench.ir.lower.triggers import Watchers
from workbench.ir.lower.wait_invariants import WaitInvariants
from workbench.ir.observations import Did, Pushed, Reported, Requested, Woken
from workbench.ir.tasks import ZERO, Task, Timer, lazy_name
from workbench.language.printing import show_value, show_variable
from workbench.model.expressions import BOOKKEEPING, Compare, Value, Var, any_of, number
from workbench.model.footprints import machine_steps, reads, targets_in, writes
from workbench.model.plain import Argument, Drift, Plain, PlainStep, Vocabulary, branch
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Raise, Write

SEARCH_CAPACITY = Capacity(runs=2, wakings=2, plain_wakings=4)
FULL_CAPACITY = Capacity(runs=10, wakings=9, plain_wakings=100)


class Automations:
    """Lowers all the automations of a project.

    Lowers in two passes: first each trigger becomes a listener, and then each write wakes those that it meets.
    """

    def __init__(
        self, project: Project, vocabulary: Vocabulary, lowering: Lowering, capacity: Capacity, is_abstracted: bool
    ) -> None:
        self._is_abstracted = is_abstracted
        self.project = project
        self.symbols = symbols = Symbols(vocabulary)
        self.watchers = Watchers(symbols, project.effects)
        self.listening = Listening(symbols, self.watchers, self._things)
        self.each = {
            rule.id: Automation(ControlFlow(rule, vocabulary, symbols), symbols, self.listening, capacity)
            for rule in project.rules
            if rule.is_automation and rule.enabled
        }
        self._plain = Plain(vocabulary, "")
        self._lowering = lowering
        self._blocks: dict[int, Sequence[PlainStep]] = {}
        self._ordered = OrderedAdditions(project)
        self.ranks = self._contested_by_priority() if project.settings.priority_arbitrates else {}
        lowering.wake = self._wake

    @cached_property
    def tasks(self) -> list[Task]:
        flows = [each.flow for each in self.each.values()]
        invariants = WaitInvariants(flows, self._bookkeeping() if self._is_abstracted else ())
        return [task for each in self.each.values() for task in each.tasks(self, invariants.of(each.flow))]

    @cached_property
    def timers(self) -> list[Timer]:
        return list(self.listening.timers())

    @cached_property
    def new_instant(self) -> list[PlainStep]:
        """The steps with which anything from outside begins."""
        return [Write(rank, ZERO) for rank in self.ranks.values()]

    def watched(self, command: Command, before: Sequence[PlainStep] = ()) -> Command:
        """A firing or a transition, with the steps that wake the listeners of all that it changes at once."""
        steps = self.symbols.tidied([*before, *self.watchers.at_once(self._attributed(command))])
        return Command(command.kind, command.guard, steps, command.fired, command.event, command.fair)

    def block(self, flow: ControlFlow, block: BasicBlock, known: Known) -> Sequence[PlainStep]:
        if not block.reads.isdisjoint(known):
            return self._block(flow.rule, block._replace(steps=_propagated(block.steps, known)))
        if id(block) not in self._blocks:
            self._blocks[id(block)] = self._block(flow.rule, block)
        return self._blocks[id(block)]

    def cancel(self, rule: str) -> list[PlainStep]:
        return self.each[rule].cancel() if rule in self.each else []

    def by_hand(self, write: Write) -> list[PlainStep]:
        """A change from outside, with its effects."""
        return self._observed(self._plain.steps([write]), None, atomic=False)

    def _attributed(self, command: Command) -> list[PlainStep]:
        """Its steps, with each write announced in the name of the rule or machine that makes it."""
        if command.parts:
            return [step for part in command.parts for step in self._attributed(part)]
        first = command.fired[0] if command.fired else None
        party = first and (Ref("machine", first.owner) if first.kind == "transition" else first)
        ordered = self_dependent(command.steps).union(self._ordered.of(party) if party else ())
        return self._observed(command.steps, party, atomic=True, ordered=ordered)

    def _block(self, rule: Rule, block: BasicBlock) -> list[PlainStep]:
        party = None if rule.passive else Ref("rule", rule.origin or rule.id)
        ordered = self._ordered.of(Ref("rule", rule.id))
        steps = self._observed(block.steps, party, block.at_once, rule, block.toggled, ordered)
        steps = _only_told(steps, block.interim) if block.interim else steps
        return self.watchers.at_once(steps) if block.at_once else steps

    def _observed(
        self,
        steps: Iterable[PlainStep],
        party: Ref | None,
        atomic: bool,
        rule: Rule | None = None,
        toggled: Var | None = None,
        ordered: Container[Var] = (),
    ) -> list[PlainStep]:
        """The steps with each write announced and, unless they are `atomic`, followed by its listeners.

        Additions to the `ordered` variables do not commute.
        """
        result: list[PlainStep] = []
        for step in steps:
            if isinstance(step, Branch):
                sides = (
                    self._observed(side, party, atomic, rule, toggled, ordered) for side in (step.then, step.otherwise)
                )
                result += guarded(step.condition, *sides)
            elif isinstance(step, Raise):
                heard = self._lowering.raised(step)
                # A level-triggered rule whose event is heard has changed something, so it can fire again.
                again = [Woken(lazy_name(Ref("rule", rule.id)), step.event)] if heard and rule and not rule.on else []
                result += [*heard, *again]
            elif isinstance(step, Woken) and not rule and party and party.kind == "rule":
                result += [step, Woken(lazy_name(party), step.cause)]  # The same, where the raise is lowered already.
            elif isinstance(step, Drift):
                result += [Pushed(party, step.target, step.rises)] if party else []
                result += [step] if atomic else self.watchers.at_once([step])
            elif isinstance(step, Argument) and party:
                result += [Requested(party, step.key, step.value), step]
            elif isinstance(step, Write):
                made = [*_announced(step, party, toggled, ordered), *([step] if atomic else self.watchers.write(step))]
                result += self._ranked(rule, step, made) if rule else made
            else:
                result.append(step)
        return result

    def _ranked(self, rule: Rule, write: Write, steps: list[PlainStep]) -> list[PlainStep]:
        """A write that gives way to one of higher priority which can be made, or was made in this instant."""
        if write.target.scope != "state":
            steps = steps + self._lowering.range_check(write)
        if (rank := self.ranks.get(write.target)) is None or rule.passive:
            return steps
        own = number(self._priorities.index(rule.priority))
        beaten = any_of([Compare(">", rank, own), outranked(self._lowering.claims, write.target, rule.priority)])
        return [*self._lapse_of_ranks, branch(beaten, [], [Write(rank, own), *steps])]

    @cached_property
    def _lapse_of_ranks(self) -> list[PlainStep]:
        """The steps that forget the ranks of an earlier instant.

        An instant can also begin at a deadline. An abstract search forgets the ranks by itself when one ends.
        """
        if self._is_abstracted:
            return []
        clock = self.symbols.clock("time since a ranked write")
        return [branch(Compare(">", clock, ZERO), self.new_instant), Write(clock, ZERO)]

    def _contested_by_priority(self) -> dict[Var, Var]:
        """For each variable that rules of different priorities write, the rank of its last write in this instant."""
        priorities: dict[Var, set[int]] = defaultdict(set)
        for rule in self.project.rules:
            for var in (var for var in writes(rule) if var.scope not in BOOKKEEPING):
                priorities[var].add(rule.priority)
        self._priorities = sorted(set().union(*priorities.values()))
        return {var: self.symbols.flag("rank", repr(var)) for var, each in priorities.items() if len(each) > 1}

    def _wake(self, step: Raise) -> list[PlainStep]:
        return self.watchers.event(step.event, {key: self._plain.value(value) for key, value in step.data})

    def _bookkeeping(self) -> set[Var]:
        """The variables that expansion has added, and that only automations write."""
        rules = self.project.rules
        own = {var for rule in rules if rule.id in self.each for var in targets_in(rule.then) if var.scope == "state"}
        others = [
            *(rule.then for rule in rules if rule.id not in self.each),
            *map(machine_steps, self.project.machines),
        ]
        return own.difference(*map(targets_in, others))

    def _things(self) -> list[Var]:
        used = (var for rule in self.project.rules for var in (*reads(rule), *writes(rule)))
        return [var for var in dict.fromkeys(used) if var.scope == "thing"]


def _announced(write: Write, party: Ref | None, toggled: Var | None, ordered: Container[Var]) -> list[PlainStep]:
    target = write.target
    if target.scope in ("state", "hidden", "ledger", "monitor"):
        return []
    if party is None:
        return [Reported(target, write.value)]
    if target == toggled:
        return [Requested(party, target, write.value, "toggles")]
    return [Requested(party, target, write.value, "adds" if addend(write) and target not in ordered else "sets")]


def _only_told(steps: Iterable[PlainStep], variables: Container[Var]) -> list[PlainStep]:
    """The steps, in which the writes of these variables are in the timeline and ask for nothing."""

    def told(step: PlainStep) -> PlainStep:
        if isinstance(step, Requested) and step.target in variables:
            to = f" to {show_value(step.value)}" if isinstance(step.value, Value) else ""
            return Did(f"sets {show_variable(step.target)}{to}")
        if isinstance(step, Branch):
            return branch(step.condition, _only_told(step.then, variables), _only_told(step.otherwise, variables))
        return step

    return list(map(told, steps))


def _propagated(steps: Iterable[PlainStep], known: Known) -> tuple[PlainStep, ...]:
    result: list[PlainStep] = []
    for step in steps:
        if isinstance(step, Branch):
            sides = (_propagated(side, known) for side in (step.then, step.otherwise))
            result += guarded(substituted(step.condition, known), *sides)
        elif isinstance(step, Write):
            result.append(Write(step.target, substituted(step.value, known)))
        elif isinstance(step, Argument):
            result.append(Argument(step.key, substituted(step.value, known)))
        elif isinstance(step, Raise):
            result.append(Raise(step.event, tuple((key, substituted(value, known)) for key, value in step.data)))
        else:
            result.append(step)
    return tuple(result)
