"""The locations that a search in batches has met: packed states, each with one convex part of its invariant."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from workbench.engine.linear import Row
from workbench.engine.network import Store
from workbench.engine.search.batch.arrays import Array, Numbering, grown, marked, ranges
from workbench.engine.search.batch.clocks import ClockEncoding
from workbench.engine.search.batch.lookups import Lookup, StateBatch, TracedConfigurations
from workbench.engine.search.batch.state_set import StateSet
from workbench.engine.search.batch.transitions import BatchTransitions
from workbench.engine.search.handover import UnbatchableError
from workbench.ir.commands import Command
from workbench.ir.lower.configurations import Configuration
from workbench.model.expressions import TRUE, Expr, Var, variables_in
from workbench.model.plain import variables_of

# The flags of a location.
VALID = 1  # Its invariant can hold.
MAY_DELAY = 2  # Time may pass.
KEPT = 4  # The search goes on from it.
UNSETTLED = 8
FAULTY = 16

_Ways: TypeAlias = tuple[tuple[Row, ...], ...]  # The convex parts in which a condition holds.
_ALWAYS: _Ways = ((),)
_PIECE = 1 << 15


class _Alternative(NamedTuple):
    rows: tuple[Row, ...]
    may_delay: bool


class Conditions:
    """Tables of the invariants and of the conditions for delay, each of which depends on a few slots."""

    def __init__(self, transitions: BatchTransitions, keep: Expr) -> None:
        network, graph, lookup = transitions.network, transitions.graph, transitions.lookup
        self.transitions = transitions
        self.keep = None if keep == TRUE else Command("test", keep)
        self.ways: Numbering[_Ways] = Numbering(_ALWAYS, ())
        self.stopped: Numbering[frozenset[Var]] = Numbering(frozenset())

        def ways_of(source: Callable[..., Command], store: Store) -> int:
            test = source(store, TracedConfigurations(network, store))
            if test.guard == TRUE:
                return 0
            ways = tuple(way.rows for way in graph.table.of(test, store))
            if any(ways) and not graph.table.clocks:
                raise UnbatchableError
            return self.ways(ways)

        def invariant(position: int, store: Store, configurations: Sequence[Configuration]) -> Command:
            return configurations[position].invariant

        def delay(condition: Callable[..., Expr], store: Store, configurations: Sequence[Configuration]) -> Command:
            return graph.test_of(condition(store, configurations))

        def configuration(position: int, store: Store) -> int:
            return transitions.configurations(network.configuration(store, position))

        positions = range(len(network.layouts))
        bounded = [at for at in positions if network.layouts[at].invariants or network.layouts[at].timers]
        sources: list[Callable[..., Command]] = [
            *(partial(invariant, at) for at in bounded),
            *network.invariant_sources,
        ]
        self.invariants = [lookup(partial(ways_of, source)) for source in sources]
        self.delays = [lookup(partial(ways_of, partial(delay, each))) for each in network.delay_conditions]
        self.machines = [lookup(partial(configuration, at)) for at in positions]
        self.stopped_clocks = lookup(lambda store: self.stopped(frozenset(network.stopped_clocks(store))))
        tied = {var for layout in network.layouts for test in layout.invariants.values() for var in variables_in(test)}
        self.prompt = [rule for rule in network.rules if rule.fair] if graph.prompt_rules else []
        self.tied = {rule for rule in self.prompt if not tied.isdisjoint(variables_of(rule.steps))}


class Locations:
    """Numbers the locations that a search meets.

    Most states have one location, with the number that the state has. Further ones are appended to the set.

    `vectors` has, for each location, the upper and lower bounds of its invariant, twice L and twice U.
    """

    def __init__(self, conditions: Conditions, encoding: ClockEncoding | None, needs_delays: bool) -> None:
        self.states = StateSet()
        self.flags: Array = np.zeros(0, np.uint8)
        self.vectors: Array = np.zeros((0, 4, encoding.size), encoding.dbm.dtype) if encoding else np.zeros(0)
        # Whether a state can have several locations.
        self.may_split = bool(conditions.transitions.graph.table.dimensions or conditions.prompt)
        self._conditions = conditions
        self._transitions = conditions.transitions
        self._encoding = encoding
        self._needs_delays = needs_delays or encoding is not None
        self._others: Array = np.zeros((0, 2), np.int32)  # The first further location of each state, and how many.
        self._guards: Array = self.vectors[:0, :2] if encoding else self.vectors
        self._needs: Array = self._guards
        self._alternatives: dict[object, list[_Alternative]] = {}

    def batch(self, locations: Array) -> StateBatch:
        return StateBatch(self._transitions.packing, self.states.words.take(locations, axis=1))

    def store(self, location: int) -> Store:
        packing = self._transitions.packing
        return packing.store(packing.numbers(self.states.words[:, location : location + 1])[0])

    def add(self, states: Array) -> Array:
        """The first location of each state, valid or not."""
        first = self.states.count
        numbers = self.states.add(self._transitions.packing.padded(states))
        self.describe(range(first, self.states.count))
        return numbers

    def describe(self, numbers: range) -> None:
        """Works out the locations of states that were just added to the set."""
        for start in numbers[::_PIECE]:
            self._describe(start, min(start + _PIECE, numbers.stop))

    def of(self, states: Array) -> tuple[Array, Array]:
        """The valid locations of the states, and for each the position of its state."""
        return self.valid(self.add(states))

    def valid(self, locations: Array) -> tuple[Array, Array]:
        """As `of`, for the first locations of states."""
        positions = np.flatnonzero(self.flags.take(locations) & VALID)
        locations = locations.take(positions)
        if len(self._others):
            self._others = grown(self._others, self.states.count)
            others, owners = ranges(*self._others.take(locations, axis=0).T)
            return np.concatenate([locations, others]), np.concatenate([positions, positions.take(owners)])
        return locations, positions

    def _describe(self, start: int, end: int) -> None:
        conditions, transitions = self._conditions, self._transitions
        batch = StateBatch(transitions.packing, self.states.words[:, start:end])
        invariants = _varying(conditions.invariants, batch)
        delays = _varying(conditions.delays, batch) if self._needs_delays else []
        counts = np.array([len(ways) for ways in conditions.ways.items])
        valid, may_delay, irregular = np.ones(batch.size, bool), np.ones(batch.size, bool), np.zeros(batch.size, bool)
        for answers in invariants:
            valid &= answers != 1
            if counts.max() > 1:
                irregular |= counts.take(answers) > 1
        for answers in delays:
            may_delay &= answers != 1
            irregular |= answers > 1
        unshared = np.zeros(batch.size, bool)
        for rule in conditions.prompt:
            for label, rows, _ in transitions.take(batch, rule, None):
                outcome = transitions.labels.items[label].outcome
                is_certain = not (outcome.chosen or outcome.rows or rule in conditions.tied)
                (may_delay if is_certain else unshared)[rows] = not is_certain
        kept = np.ones(batch.size, bool)
        if conditions.keep:
            found = [steps.rows for steps in transitions.take(batch, conditions.keep, None)]
            kept = marked(batch.size, np.concatenate([np.empty(0, np.int64), *found]))
        flags = valid * np.uint8(VALID) | may_delay * np.uint8(MAY_DELAY) | kept * np.uint8(KEPT)
        flags |= transitions.fault(batch).view(bool) * np.uint8(FAULTY)
        if not transitions.network.is_always_settled:
            flags |= ~transitions.settled(batch) * np.uint8(UNSETTLED)
        self.flags = grown(self.flags, end)
        self.flags[start:end] = flags
        if self._encoding:
            self._describe_clocks(start, batch, invariants, self._encoding)
        for row in np.flatnonzero((irregular | unshared) & valid).tolist():
            key = (
                None if unshared[row] else (bool(may_delay[row]), *(int(each[row]) for each in (*invariants, *delays)))
            )
            self._split(start + row, key and (*key, len(invariants)))

    def _describe_clocks(self, start: int, batch: StateBatch, invariants: list[Array], encoding: ClockEncoding) -> None:
        conditions, configurations = self._conditions, self._transitions.configurations.items
        machines = [lookup(batch) for lookup in conditions.machines]
        stopped = conditions.stopped_clocks(batch)
        if fresh := conditions.ways.items[len(self._guards) :]:
            guards = [encoding.guard(ways[0] if len(ways) == 1 else ()) for ways in fresh]
            self._guards = np.concatenate([self._guards, guards])
        if unseen := configurations[len(self._needs) :]:
            needs = [encoding.bounds(encoding.activity.needs(each) if each else encoding.everywhere) for each in unseen]
            self._needs = np.concatenate([self._needs, needs])
        guard, bounds = (np.repeat(table[:1], batch.size, axis=0) for table in (self._guards, self._needs))
        for answers in invariants:
            np.minimum(guard, self._guards.take(answers, axis=0), out=guard)
        if stopped.any():
            dead = [[False, *(each in clocks for each in encoding.clocks)] for clocks in conditions.stopped.items]
            bounds[np.repeat(np.array(dead).take(stopped, axis=0)[:, None], 2, axis=1)] = -encoding.dbm.infinity
        for answers in machines:
            np.maximum(bounds, self._needs.take(answers, axis=0), out=bounds)
        self.vectors = grown(self.vectors, start + batch.size)
        self.vectors[start : start + batch.size, :2] = guard
        self.vectors[start : start + batch.size, 2:] = np.maximum(bounds, encoding.bounds_of(guard))

    def _split(self, location: int, key: object) -> None:
        """Asks the zone graph for the parts of an invariant with alternatives, or of a delay up to a bound."""
        alternatives = self._alternatives.get(key) if key else None
        if alternatives is None:
            invariants = self._transitions.graph.state(self.store(location)).invariants
            alternatives = self._alternatives[key] = [_Alternative(each.rows, each.may_delay) for each in invariants]
        first = self.states.append(np.repeat(self.states.words[:, location, None], len(alternatives) - 1, axis=1))
        self.flags, self._others = grown(self.flags, self.states.count), grown(self._others, self.states.count)
        self._others[location] = first, len(alternatives) - 1
        flags = int(self.flags[location]) & ~MAY_DELAY
        for each, (rows, may_delay) in zip([location, *range(first, self.states.count)], alternatives, strict=True):
            self.flags[each] = flags | may_delay * MAY_DELAY
            if self._encoding:
                guard = self._encoding.guard(rows)
                bounds = np.maximum(self.vectors[location, 2:], self._encoding.bounds_of(guard[None])[0])
                self.vectors = grown(self.vectors, self.states.count)
                self.vectors[each] = [*guard, *bounds]


def _varying(lookups: list[Lookup], batch: StateBatch) -> list[Array]:
    """The answers of the lookups that are not always true."""
    return [answers for lookup in lookups if (answers := lookup(batch)).any()]
