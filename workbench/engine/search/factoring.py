"""Splits a command into independent factors, each of which depends on few variables."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from workbench.engine.maude.encoding import Encoder
from workbench.engine.maude.tables import Evaluator, Executor, OperatorTables
from workbench.ir.commands import Command, CommandKind
from workbench.ir.lower.rules import FAULT
from workbench.model.expressions import Expr, Not, Or, Var, all_of, conjuncts, negation, variables_in
from workbench.model.plain import Drift, PlainStep, flatten_plain, variables_of
from workbench.model.steps import Write


class DiscreteTest(NamedTuple):
    condition: Expr
    slots: tuple[int, ...]
    evaluate: Evaluator


class DiscreteUpdate(NamedTuple):
    """Steps that neither read nor overwrite what the command's other steps write."""

    steps: tuple[PlainStep, ...]
    slots: tuple[int, ...]  # Those that it reads.
    execute: Executor


class Factoring:
    """Splits commands into independent factors.

    `symbolic` are the slots that may lack a known value: clocks, parameters and inputs that are not stored.
    """

    def __init__(self, encoder: Encoder, symbolic: Collection[int]) -> None:
        self._encoder = encoder
        self._symbolic = {encoder.variables[slot] for slot in symbolic}
        self._tables = OperatorTables(encoder)
        self._tests: dict[Expr, DiscreteTest | None] = {}
        self._updates: dict[tuple[PlainStep, ...], DiscreteUpdate] = {}
        self._remainders: dict[object, Command] = {}

    def test(self, condition: Expr) -> DiscreteTest | None:
        """The condition as a discrete test, or None if it is not discrete."""
        if condition not in self._tests:
            read = variables_in(condition)
            self._tests[condition] = (
                DiscreteTest(condition, self._slots(read), self._tables.evaluator(condition))
                if self.is_discrete(read)
                else None
            )
        return self._tests[condition]

    def update(self, steps: tuple[PlainStep, ...]) -> DiscreteUpdate:
        if steps not in self._updates:
            slots = self._slots(variables_of(steps, targets=False))
            self._updates[steps] = DiscreteUpdate(steps, slots, self._tables.executor(steps))
        return self._updates[steps]

    def remainder(self, kind: CommandKind, guard: Expr, steps: tuple[PlainStep, ...]) -> Command:
        """The shared remainder with this guard and steps.

        Commands that differ only in their discrete factors share one, and with it Maude's answers.
        """
        key = (kind, guard, steps)
        return self._remainders.get(key) or self._remainders.setdefault(key, Command(kind, guard, steps))

    def is_discrete(self, variables: Iterable[Var]) -> bool:
        return self._symbolic.isdisjoint(variables)

    def _slots(self, variables: Iterable[Var]) -> tuple[int, ...]:
        return tuple(sorted(set(map(self._encoder.index, variables))))


class Factors:
    """The factors of one command.

    A command is enabled where all its `tests` hold and its `remainder` is. It does what all its factors do.
    """

    def __init__(self, command: Command, factoring: Factoring) -> None:
        self._command = command
        self._factoring = factoring
        parts = [(each, factoring.test(each)) for each in _conjuncts(command.guard)]
        self.tests = [test for _, test in parts if test]
        self._symbolic_guard = all_of(each for each, test in parts if not test)

    @cached_property
    def updates(self) -> list[DiscreteUpdate]:
        steps = self._command.steps
        return [self._factoring.update(tuple(steps[at] for at in group)) for group in self._split[0]]

    @cached_property
    def execute(self) -> Executor:
        """All the updates, in the order of their steps."""
        positions = sorted(at for group in self._split[0] for at in group)
        return self._factoring.update(tuple(self._command.steps[at] for at in positions)).execute

    @cached_property
    def remainder(self) -> Command:
        """The tests and steps that involve a symbolic slot, about which Maude is asked as a whole."""
        steps = tuple(self._command.steps[at] for at in self._split[1])
        kind: CommandKind = "rule" if self._command.kind == "rule" and steps else "transition"
        return self._factoring.remainder(kind, self._symbolic_guard, steps)

    @cached_property
    def must_change(self) -> bool:
        """Whether it counts only where its `updates` change the store, as the firing of a rule does."""
        return self._command.kind == "rule" and not self._split[1]

    @cached_property
    def _split(self) -> tuple[list[list[int]], list[int]]:
        """The positions of the steps of each update, and of those that are left."""
        steps, discrete, symbolic = self._command.steps, [], []
        for group in _independent_groups(steps):
            if self._factoring.is_discrete(variables_of([steps[at] for at in group])):
                discrete.append(group)
            else:
                symbolic += group
        if symbolic and self._command.kind == "rule":  # Whether it changes anything depends on all its writes.
            return [], list(range(len(steps)))
        return discrete, sorted(symbolic)


def _conjuncts(condition: Expr) -> Iterable[Expr]:
    for part in conjuncts(condition):
        if isinstance(part, Not) and isinstance(part.operand, Or):
            yield from _conjuncts(all_of(map(negation, part.operand.operands)))
        else:
            yield part


def _independent_groups(steps: tuple[PlainStep, ...]) -> list[list[int]]:
    """Joins each step to the earlier ones whose writes it reads or overwrites. Which of two faults is named is moot."""
    leaders = list(range(len(steps)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = at = leaders[leaders[at]]
        return at

    last_writer: dict[Var, int] = {}
    for at, step in enumerate(steps):
        written = {each.target for each in flatten_plain([step]) if isinstance(each, Write | Drift)} - {FAULT}
        read = set(variables_of([step], targets=False))
        if FAULT in read:
            return [list(range(len(steps)))]
        for var in (read | written) & last_writer.keys():
            leaders[leader(last_writer[var])] = at
        last_writer.update(dict.fromkeys(written, at))
    groups: dict[int, list[int]] = {}
    for at in range(len(steps)):
        groups.setdefault(leader(at), []).append(at)
    return list(groups.values())
