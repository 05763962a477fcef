"""Proves in batches that a wait always ends, or names the states among which it may not.

The graph is folded by covering, or is that of the hulls, so it has every real run and some more. What it rules out is
ruled out. What it leaves is only a suspicion, which the search of one state at a time looks into.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.engine.network import Store
from workbench.engine.search.batch.arrays import Array, Numbering, marked
from workbench.engine.search.batch.digraph import Digraph
from workbench.engine.search.batch.exploration import BatchExploration, ExpandedBatch
from workbench.engine.search.batch.locations import KEPT, MAY_DELAY
from workbench.engine.search.batch.recorded_graph import Recorded, RecordedGraph, recorded
from workbench.engine.search.batch.search import BatchSearch, FaultFinder
from workbench.engine.search.batch.timed import TimedExploration
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.monitors import Wait
from workbench.engine.search.reductions.symmetry_detection import SymmetricMachine
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.dbm import AT_MOST_ZERO
from workbench.ir.commands import Command

_MOST_NEAR = 300
_WORD = (1 << 64) - 1


class LivenessProof:
    def __init__(self, graph: ZoneGraph, budget: Budget, wait: Wait, groups: list[list[SymmetricMachine]]) -> None:
        self.holds = False
        self._budget = budget
        self._wait = wait
        self._search = search = BatchSearch(
            graph, budget, wait.keep, (), bisimilar=True, groups=groups, ignored=wait.tick
        )
        self._is_waiting = search.transitions.lookup(lambda store: store[wait.pending] == "yes", np.int8)
        self._is_fair = search.labelled(lambda label: label.command.fair and not label.outcome.chosen)

    def suspects(self, hull_first: bool) -> Iterator[list[Store]]:
        """Sets of states that may hold a run in which the wait goes on for ever. Afterwards, see `holds`."""
        search, faults = self._search, FaultFinder(self._search)
        for hull in (True, False) if hull_first and search.encoding else (False,):
            current, records, suspect = None, list[Recorded](), None
            for exploration, expansion in search.explore(hull, with_edges=True):
                if exploration is not current:
                    current, records = exploration, []
                if (fault := faults.first(exploration, expansion)) is not None:
                    suspect = exploration.path(fault)
                    break
                waits = self._is_waiting(exploration.locations.batch(expansion.locations)).view(bool)
                if waits.any():
                    records.append(self._recorded(expansion, waits))
            if self._budget.shortfall or current is None:
                return
            if records and not suspect:
                suspect = WaitingGraph(search, current, records, self._wait, self._budget).suspect()
            if not suspect:
                self.holds = True
                return
            yield suspect

    def _recorded(self, expansion: ExpandedBatch, waits: Array) -> Recorded:
        owed = self._is_fair(expansion.labels)
        if expansion.lasting is not None:
            owed &= expansion.lasting
        return recorded(expansion, waits, owed)


class WaitingGraph(RecordedGraph):
    """The subgraph of the nodes in which the wait has begun and not ended."""

    def __init__(
        self, search: BatchSearch, exploration: BatchExploration, records: list[Recorded], wait: Wait, budget: Budget
    ) -> None:
        super().__init__(exploration, records, budget)
        self._search = search
        self._wait = wait
        size = len(self.covers)
        self._locations = exploration.location_of(np.arange(size))
        self._flags = exploration.locations.flags.take(self._locations)
        self._is_unbounded = self._flags & MAY_DELAY > 0
        self._bounded = np.zeros((size, 0), bool)
        if encoding := search.encoding:
            self._bounded = exploration.locations.vectors.take(self._locations, axis=0)[:, 0] < encoding.dbm.infinity
            self._is_unbounded &= ~self._bounded.any(axis=1)

    def suspect(self) -> list[Store]:
        nodes = self._dead_end() if self._wait.runs in ("any", "maximal") else self._time_lock()
        if not nodes and self._wait.runs != "stopping":
            nodes = self._cycle()
        stores = (self.exploration.locations.store(self._locations[node]) for node in nodes)
        return [*self.exploration.path(nodes[0]), *stores] if nodes else []

    def _dead_end(self) -> list[int]:
        """A node in which a run that need not be fair may end, or idle for ever."""
        changes_an_input = self._search.graph.network.changes_an_input
        moves = self._search.labelled(lambda label: not changes_an_input(label.command))
        stuck = self.members & self._is_unbounded if self._wait.runs == "any" else np.zeros(len(self.members), bool)
        for position, (expansion, _, _) in enumerate(self.records):
            current = self.current(position)
            stuck[np.compress(current & ~expansion.covered(moves(expansion.labels), current), expansion.nodes)] = True
        return np.flatnonzero(stuck)[:1].tolist()  # type: ignore[no-any-return]

    def _time_lock(self) -> list[int]:
        """A node from which, with no help from an input, perhaps neither the wait can end nor time go on."""
        wait, graph = self._wait, self.graph
        is_own = self._search.labelled(
            lambda label: wait.inputs_help or not self._needs_the_world(label.command, label.outcome)
        )
        safe = self._flags & KEPT == 0
        if wait.tick or not self._search.encoding:
            safe |= self._is_unbounded
        safe = self.attracted(safe, is_own)
        exploration = self.exploration
        sets_to_zero = isinstance(exploration, TimedExploration) and not exploration.effects[:, 3].any()
        if sets_to_zero and (self.members & ~safe).any():
            # Time also goes on in a run with ever more slowed edges. If a deadline is kept, such a run ends the wait.
            hopeful = self.members | safe
            while (kept := hopeful & self.attracted(safe, is_own, hopeful)).sum() < hopeful.sum():
                hopeful = kept
            safe = hopeful
        trapped = np.flatnonzero(self.members & ~safe)
        # The last has the fewest ways on, so what it leads to is the most likely to be all of its trap.
        return [*graph.near(trapped[0], _MOST_NEAR), *self._with_lead_in(trapped[-1])] if len(trapped) else []

    def _with_lead_in(self, node: int) -> list[int]:
        return [*self.exploration.ancestors(node), *self.graph.near(node, _MOST_NEAR)]

    def _needs_the_world(self, command: Command, outcome: Outcome) -> bool:
        network = self._search.graph.network
        chosen = (network.variables[slot] for slot, _ in outcome.chosen)
        return network.is_up_to_the_world(command) or any(var in network.inputs for var in chosen)

    def _cycle(self) -> list[int]:
        """Emerson and Lei's fixpoint: drop each node that cannot reach all that a run through it has to meet."""
        graph, alive = self.graph, self.members
        words = list(self._obligations())
        stays = alive.copy()
        for word in words:
            stays &= word.required & ~word.met == 0
        while True:
            graph = graph.only(alive.take(graph.sources) & alive.take(graph.targets))
            sinks = ~stays & (graph.degrees == 0)
            alive = alive & ~graph.spread(sinks, every=~stays)
            graph = graph.only(alive.take(graph.sources) & alive.take(graph.targets))
            if not alive.any():
                return []
            before = alive.sum(), len(graph.numbers)
            for word in words:
                labels, reached = self.labels.take(graph.numbers), word.met.copy()
                np.bitwise_or.at(reached, graph.sources, word.met_by.take(labels))
                reached = graph.spread(reached)
                alive = alive & (word.required & ~reached == 0)
                graph = graph.only(word.required_by.take(labels) & ~reached.take(graph.targets) == 0)
            if (alive.sum(), len(graph.numbers)) == before:
                return self._tour(graph, int(alive.argmax()), words)

    def _tour(self, graph: Digraph, start: int, words: "list[_Obligations]") -> list[int]:
        """Nodes that hold a cycle which meets all obligations, and a way to it from the start."""
        nodes, labels = [start], self.labels.take(graph.numbers)
        gains = [word.met.take(graph.targets) | word.met_by.take(labels) for word in words]
        while True:
            entry, edges = nodes[-1], list[int]()
            while True:
                visited = [entry, *graph.targets[edges].tolist()]
                wanted = np.zeros(len(labels), bool)
                for word, gain in zip(words, gains, strict=True):
                    required = np.bitwise_or.reduce([*word.required[visited], *word.required_by[labels[edges]]])
                    wanted |= gain & required & ~np.bitwise_or.reduce([word.met[entry], *gain[edges]]) != 0
                if not wanted.any() and visited[-1] == entry:
                    return nodes + visited
                if not (route := graph.route(visited[-1], wanted if wanted.any() else graph.targets == entry)):
                    break
                edges += route
            if visited[-1] == entry:
                return nodes + visited
            nodes += visited

    def _obligations(self) -> "Iterator[_Obligations]":
        """A fair run lets time pass, takes what stays enabled, and resets each clock that it keeps below a bound."""
        search, graph, size = self._search, self.graph, len(self.members)
        labels = search.transitions.labels.items
        bits: Numbering[object] = Numbering("goes on")
        owed_by, met_by, required_by = ([0] * len(labels) for _ in range(3))
        clock_bits: dict[int, int] = {}
        if self._wait.runs == "fair":
            owed = np.flatnonzero(marked(len(labels), np.compress(self.owed, self.labels))).tolist()
            actions = [(each.command.fired, each.command.event) for each in labels]
            for label in owed:
                if not any(ref.owner in search.symmetric_machines for ref in actions[label][0]):
                    owed_by[label] = 1 << bits(actions[label])
            known = {action: 1 << bit for bit, action in enumerate(bits.items)}
            met_by = [known.get(action, 0) for action in actions]
        else:
            met_by = [1] * len(labels)
        everywhere = (1 << len(bits.items)) - 1
        if self._wait.runs == "fair" and isinstance(self.exploration, TimedExploration) and search.encoding:
            effects, moving = self.exploration.effects, search.encoding.moving
            clock_bits = {index: 1 << bits(index) for index in range(1, effects.shape[2]) if index not in moving}
            delayed: dict[int, int] = defaultdict(int)  # The actions that wait for each clock to be large enough.
            for label, index in np.argwhere(effects[:, 1] < AT_MOST_ZERO).tolist():
                delayed[index] |= owed_by[label]
            for label, index in np.argwhere(effects[:, 2]).tolist():
                met_by[label] |= clock_bits.get(index, 0) | delayed[index]
            for label, index in np.argwhere(effects[:, 0] < search.encoding.dbm.infinity).tolist():
                required_by[label] |= clock_bits.get(index, 0)
        edges = np.flatnonzero(self.owed.take(graph.numbers))
        for shift in range(0, len(bits.items), 64):
            owed_word, met_word, required_word = (
                np.array([each >> shift & _WORD for each in table], np.uint64)
                for table in (owed_by, met_by, required_by)
            )
            owed_here = np.zeros(size, np.uint64)
            np.bitwise_or.at(
                owed_here, graph.sources.take(edges), owed_word.take(self.labels.take(graph.numbers.take(edges)))
            )
            required = np.full(size, everywhere >> shift & _WORD, np.uint64)
            met = required & ~owed_here
            if not shift:
                met ^= ~(self._flags & MAY_DELAY > 0) if self._wait.runs == "fair" else np.uint64(1)
            for index, bit in clock_bits.items():
                required |= self._bounded[:, index] * np.uint64(bit >> shift & _WORD)
            yield _Obligations(required, met, required_word, met_word)


class _Obligations(NamedTuple):
    """Fairness obligations.

    Up to 64, as bits: those that each node and each label brings on a cycle, and those that it meets.
    """

    required: Array
    met: Array
    required_by: Array
    met_by: Array
