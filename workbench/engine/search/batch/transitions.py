"""The discrete side of every step from a batch of states."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import and_, or_
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from workbench.engine.network import CommandSource, Store
from workbench.engine.search.batch.arrays import Array, Numbering, grown, marked
from workbench.engine.search.batch.lookups import Lookup, StateBatch, TracedConfigurations, present, where
from workbench.engine.search.batch.packing import Packing, Writes
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.enabled_rules import equalities
from workbench.engine.search.factoring import DiscreteUpdate
from workbench.engine.search.handover import UnbatchableError
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.ir.commands import Command
from workbench.ir.lower.configurations import Configuration
from workbench.model.expressions import And, Expr, Not, Or, variables_in

Rows: TypeAlias = "Array | None"

_MANY = 48


class StepLabel(NamedTuple):
    """A command, and the outcome of its symbolic part, which says what it does to the clocks."""

    command: Command
    outcome: Outcome


class Steps(NamedTuple):
    """Steps with one label, from these rows of a batch to these packed states."""

    label: int
    rows: Array
    targets: Array


class _Mode(NamedTuple):
    is_settled: bool
    sources: tuple[CommandSource, ...]


class BatchTransitions:
    """Takes each command once for a whole batch. `extra` are further commands, offered in every state."""

    def __init__(self, graph: ZoneGraph, base: Store, extra: Sequence[Command]) -> None:
        self.graph = graph
        self.network = network = graph.network
        self.packing = Packing(network, base)
        self.labels: Numbering[StepLabel] = Numbering()
        self.configurations: Numbering[Configuration | None] = Numbering(None)
        self.fault = self.lookup(lambda store: bool(network.fault(store)), np.int8)
        self._always = extra
        self._transients = [self.lookup(partial(self._transient, each)) for each in range(len(network.layouts))]
        self._modes: Numbering[_Mode] = Numbering()
        self._offers: Numbering[tuple[Command, ...]] = Numbering(())
        self._outcomes: Numbering[tuple[Outcome, ...]] = Numbering(())
        self.writes: Numbering[Writes] = Numbering()
        self._effects = np.zeros((0, 2, 1), np.int64)  # For each of the writes, the bits that it keeps and sets.
        self._effects_for = (0, 0)
        self._indexed, self._unindexed = _rules_by_value(graph)
        self._lookups: dict[object, Lookup] = {}
        self._conditions: dict[int, tuple[Expr, Lookup | None]] = {}

    def lookup(self, function: Any, dtype: type = np.int32) -> Lookup:
        return Lookup(self.packing, function, dtype)

    def possible(self, outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
        """The outcomes whose constraints can be met.

        A free reading that is chosen for one step is decided here. One that is kept in the zone cannot be.
        """
        table = self.graph.table
        if len(table.dimensions) == len(table.clocks) and all(row.terms for each in outcomes for row in each.rows):
            return tuple(outcomes)
        for outcome in outcomes:
            known = {table.dimensions.get(slot) for slot in (*table.clocks, *(slot for slot, _ in outcome.chosen))}
            if not all(dimension in known for row in outcome.rows for dimension, _ in row.terms):
                raise UnbatchableError
        return tuple(each for each in outcomes if not each.rows or each.after(table.domain.universe()))

    def settled(self, batch: StateBatch) -> Array:
        return self._in_modes(self._modes_of(batch), [each.is_settled for each in self._modes.items])

    def steps(self, batch: StateBatch) -> Iterator[Steps]:
        """All the steps from a batch.

        Invariants are not looked at. The targets of the earlier steps may have fewer words than the later.
        """
        modes, faulty = self._modes_of(batch), self.fault(batch).view(bool)
        kinds = present(modes)
        alive = ~faulty if faulty.any() else None
        offering: dict[CommandSource, list[int]] = defaultdict(list)
        for kind in kinds:
            for source in self._modes.items[kind].sources:
                offering[source].append(kind)

        def among(wanted: list[int]) -> "Array | None":
            if len(wanted) == len(kinds):
                return alive
            mask = marked(len(self._modes.items), np.array(wanted, np.int64)).take(modes)
            return mask if alive is None else mask & alive

        if settled := [kind for kind in kinds if self._modes.items[kind].is_settled]:
            yield from self.firings(batch, among(settled))
        for source, wanted in offering.items():
            yield from self._offered(batch, source, among(wanted))
        for command in self._always:
            yield from self.take(batch, command, alive)
        for change in self.graph.changes:
            yield from self._changes(batch, change, alive)

    def firings(self, batch: StateBatch, mask: "Array | None") -> Iterator[Steps]:
        """The firings of rules from a batch.

        Where many rules wait for values of one variable, each is tried only on the states that have its value.
        """
        for rule in self._unindexed:
            yield from self.take(batch, rule, mask)
        rows = np.arange(batch.size) if mask is None else mask.nonzero()[0]
        for slot, waiting in self._indexed.items():
            for code, part in _grouped(batch.column(slot, rows), rows):
                term = self.packing.codes[slot].items[code]
                for rule in waiting.get(self.network.encoder.read(term or "unset").data, ()):
                    yield from self._take_in(batch, rule, part, 0)

    def take(self, batch: StateBatch, command: Command, mask: "Array | None") -> Iterator[Steps]:
        for test in self.graph.table.factors(command).tests:
            if len(test.slots) < 2:
                truth = self._truth(batch, test.condition, None)
                mask = truth if mask is None else mask & truth
        return self._take_in(batch, command, np.arange(batch.size) if mask is None else mask.nonzero()[0], 2)

    def _take_in(self, batch: StateBatch, command: Command, rows: Array, narrowest: int) -> Iterator[Steps]:
        """Takes a command in these rows, where its tests that read fewer slots than `narrowest` are known to hold."""
        factors = self.graph.table.factors(command)
        for test in factors.tests:
            if len(test.slots) >= narrowest and len(rows):
                rows = where(self._truth(batch, test.condition, None if len(rows) == batch.size else rows), rows)
        if not len(rows):
            return
        remainder = self._lookup(factors.remainder, self._remainder)
        for number, part in remainder.groups(batch, rows):
            assert part is not None
            if number:
                yield from self._taken(batch, command, part, self._outcomes.items[number], factors.updates)

    def written(self, states: Array, writes: Array) -> Array:
        """Each state after the `writes` with that number."""
        keep, put = self._current_effects().take(writes, axis=0).transpose(1, 2, 0)
        return self.packing.padded(states) & keep | put  # type: ignore[no-any-return]

    def _taken(
        self,
        batch: StateBatch,
        command: Command,
        rows: Array,
        outcomes: Sequence[Outcome],
        updates: Sequence[DiscreteUpdate],
    ) -> Iterator[Steps]:
        answers = [self._lookup(update.execute, self._update).compact(batch, rows) for update in updates]
        constant = tuple(write for each in answers if isinstance(each, int) for write in self.writes.items[each])
        placed = [self.writes(constant + outcome.writes) for outcome in outcomes]
        effects = self._current_effects()
        before = shared = self.packing.padded(batch.subset(rows))
        for each in answers:
            shared = shared if isinstance(each, int) else self.written(shared, each)
        must_change = command.kind == "rule" and self.graph.table.factors(command).must_change
        for outcome, writes in zip(outcomes, placed, strict=True):
            keep, put = effects[writes, :, :, None]
            targets = shared & keep
            targets |= put
            label = self.labels(StepLabel(command, outcome))
            if must_change and not (changed := (targets != before).any(axis=0)).all():
                yield Steps(label, np.compress(changed, rows), np.compress(changed, targets, axis=1))
            else:
                yield Steps(label, rows, targets)

    def _changes(self, batch: StateBatch, change: Command, mask: "Array | None") -> Iterator[Steps]:
        rows = np.arange(batch.size) if mask is None else mask.nonzero()[0]
        for number, part in self._lookup(change, self._change).groups(batch, rows) if len(rows) else ():
            assert part is not None
            yield from self._taken(batch, change, part, self._outcomes.items[number], ())

    def _offered(self, batch: StateBatch, source: CommandSource, mask: "Array | None") -> Iterator[Steps]:
        rows = None if mask is None else mask.nonzero()[0]
        if rows is not None and not len(rows):
            return
        answers = self._lookup(source, self._offer).compact(batch, rows)
        offers = [answers] if isinstance(answers, int) else present(answers)
        if len(offers) == 1:
            for command in self._offers.items[offers[0]]:
                yield from self.take(batch, command, mask)
            return
        assert not isinstance(answers, int)
        if len(offers) > _MANY:  # A mask for each would cost more than sorting the rows.
            for offer, part in _grouped(answers, np.arange(batch.size) if rows is None else rows):
                for command in self._offers.items[offer]:
                    yield from self._take_in(batch, command, part, 0)
            return
        if rows is not None:
            answers, found = np.zeros(batch.size, np.int32), answers
            answers[rows] = found
        offering: dict[Command, tuple[int, ...]] = defaultdict(tuple)
        for offer in offers:
            for command in self._offers.items[offer]:
                offering[command] += (offer,)
        masks: dict[tuple[int, ...], Array] = {}
        for command, among in offering.items():
            if among not in masks:
                masks[among] = (
                    marked(len(self._offers.items), np.array(among)).take(answers) if among[1:] else answers == among[0]
                )
            yield from self.take(batch, command, masks[among])

    def _truth(self, batch: StateBatch, condition: Expr, rows: Rows) -> Array:
        """Where a discrete condition holds. One over several variables is put together from its operands."""
        if id(condition) not in self._conditions:
            whole = not isinstance(condition, And | Or | Not) or len(variables_in(condition)) < 2
            self._conditions[id(condition)] = condition, self._lookup(condition, self._test, np.int8) if whole else None
        lookup = self._conditions[id(condition)][1]
        if lookup is None:
            if isinstance(condition, Not):
                return ~self._truth(batch, condition.operand, rows)
            assert isinstance(condition, And | Or)
            truths = (self._truth(batch, each, rows) for each in condition.operands)
            return reduce(and_ if isinstance(condition, And) else or_, truths)
        if rows is not None:
            return lookup(batch, rows).view(bool)
        if lookup not in batch.truths:
            batch.truths[lookup] = lookup(batch).view(bool)
        return batch.truths[lookup]

    def _modes_of(self, batch: StateBatch) -> Array:
        """The number of each state's mode. Of the machines, only those in a transient configuration bear on it."""
        transients = [each for each in (lookup(batch) for lookup in self._transients) if each.any()]
        if not transients:
            return self._lookup((), self._mode)(batch)
        kinds = np.zeros(batch.size, np.int64)
        for each in transients:
            _, firsts, kinds = np.unique(kinds << 32 | each, return_index=True, return_inverse=True)
        modes = np.empty(batch.size, np.int32)
        for kind, first in enumerate(firsts.tolist()):
            transient = tuple(self.configurations.items[each[first]] for each in transients if each[first])
            rows = np.flatnonzero(kinds == kind)
            modes[rows] = self._lookup(transient, self._mode)(batch, rows)
        return modes

    def _in_modes(self, modes: Array, values: list[bool]) -> Array:
        return np.array(values).take(modes)

    def _current_effects(self) -> Array:
        packing, writes = self.packing, self.writes.items
        size, known = self._effects_for
        if size != packing.size or known < len(writes):
            placed = [packing.placed(each) for each in writes[known:]]
            if size != packing.size:
                known, placed = 0, [packing.placed(each) for each in writes]
                self._effects = np.zeros((0, 2, packing.width), np.int64)
            self._effects = grown(self._effects, len(writes))
            self._effects[known : len(writes), 0] = ~packing.words([cleared for cleared, _ in placed]).T
            self._effects[known : len(writes), 1] = packing.words([put for _, put in placed]).T
            self._effects_for = packing.size, len(writes)
        return self._effects

    def _lookup(self, key: Any, function: Any, dtype: type = np.int32) -> Lookup:
        """The table of the function, which takes the key before the store."""
        if (known := self._lookups.get(key)) is None:
            known = self._lookups[key] = self.lookup(partial(function, key), dtype)
        return known

    def _transient(self, position: int, store: Store) -> int:
        configuration = self.network.configuration(store, position)
        return self.configurations(configuration) if self.network.is_transient(configuration) else 0

    def _mode(self, transient: tuple[Configuration, ...], store: Store) -> int:
        network = self.network
        return self._modes(_Mode(network.is_settled(store, transient), tuple(network.sources(store, transient))))

    def _offer(self, source: CommandSource, store: Store) -> int:
        return self._offers(tuple(source(store, TracedConfigurations(self.network, store))))

    def _test(self, condition: Expr, store: Store) -> bool:
        test = self.graph.table.factoring.test(condition)
        return test is not None and test.evaluate(store) == "yes"

    def _remainder(self, remainder: Command, store: Store) -> int:
        return self._outcomes(self.possible(self.graph.table.unfactored(remainder, store)))

    def _update(self, execute: Any, store: Store) -> int:
        written: dict[int, str] = {}
        execute(store, written)
        return self.writes(tuple(written.items()))

    def _change(self, change: Command, store: Store) -> int:
        known = list(self.graph.first_store)
        for slot in self.graph.table.semantics.compiled(change).slots:
            known[slot] = store[slot]
        return self._outcomes(self.possible(self.graph.input_changes(change, tuple(known))))


def _grouped(keys: Array, rows: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(keys, kind="stable")
    keys, rows = keys.take(order), rows.take(order)
    cuts = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)]
    return ((int(keys[start]), rows[start:end]) for start, end in pairwise(cuts) if end)


def _rules_by_value(graph: ZoneGraph) -> tuple[dict[int, dict[object, list[Command]]], list[Command]]:
    """The rules that need one of many values of a variable, by its slot and the value, and all the other rules."""
    rules, index = graph.network.rules, graph.network.encoder.index
    wanted = [
        [each for each in equalities(rule.guard) if graph.table.factoring.is_discrete(each[:1])] for rule in rules
    ]
    values = Counter(var for var, _ in {each for found in wanted for each in found})
    indexed: dict[int, dict[object, list[Command]]] = defaultdict(lambda: defaultdict(list))
    others = []
    for rule, found in zip(rules, wanted, strict=True):
        if key := next((each for each in found if values[each[0]] > _MANY), None):
            indexed[index(key[0])][key[1].data].append(rule)
        else:
            others.append(rule)
    return indexed, others
