"""Runs a search in batches, and names the paths that may lead to what is sought."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from workbench.engine.network import Store
from workbench.engine.search.batch.arrays import Array, marked
from workbench.engine.search.batch.clocks import ClockEncoding, EncodingChangedError
from workbench.engine.search.batch.exploration import BatchExploration, ExpandedBatch, UntimedExploration
from workbench.engine.search.batch.locations import FAULTY, UNSETTLED, Conditions, Locations
from workbench.engine.search.batch.passed import AntichainList, HullList
from workbench.engine.search.batch.recorded_graph import Recorded, RecordedGraph, recorded
from workbench.engine.search.batch.symmetry import BatchSymmetry
from workbench.engine.search.batch.timed import TimedExploration
from workbench.engine.search.batch.transitions import BatchTransitions, StepLabel
from workbench.engine.search.budget import Budget
from workbench.engine.search.monitors import WAITED
from workbench.engine.search.reductions.symmetry import seats_of
from workbench.engine.search.reductions.symmetry_detection import SymmetricMachine
from workbench.engine.search.targets import Target
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.dbm_batch import BoundOverflowError
from workbench.ir.commands import Command
from workbench.model.expressions import Expr


class BatchSearch:
    """Keeps the tables that explorations of one zone graph share. States in which `keep` fails are not expanded.

    With `bisimilar`, a zone is covered only by one whose points can do exactly the same, not just as much.
    `probes` are tests that count as steps. The observer that is `ignored` is left out, and so is its clock.
    """

    def __init__(
        self,
        graph: ZoneGraph,
        budget: Budget,
        keep: Expr,
        probes: Sequence[Command],
        bisimilar: bool,
        groups: Sequence[list[SymmetricMachine]] = (),
        ignored: Command | None = None,
    ) -> None:
        self.graph = graph
        self._budget = budget
        extra = [*(each for each in graph.observers if each is not ignored), *probes]
        self.transitions = BatchTransitions(graph, next(store for _, store, _ in graph.first_steps()), extra)
        groups = groups if len(graph.table.dimensions) == len(graph.table.clocks) else ()
        self.symmetric_machines = {
            var.owner for group in groups for each in group for var in each.variables if var.scope == "state"
        }
        self._symmetry = BatchSymmetry(self.transitions, seats_of(graph, list(groups)))
        # A point that cannot get past a choice or a raised event is a fault, which simulation could hide.
        bisimilar |= not graph.network.is_always_settled
        encoding = ClockEncoding(graph, bisimilar, WAITED if ignored else None, self._symmetry.counterparts)
        self.encoding = encoding if encoding.clocks else None
        budget.bytes_per_state = 64 + 2 * encoding.size**2 * encoding.dbm.dtype.itemsize
        self.conditions = Conditions(self.transitions, keep)

    def explore(self, hull: bool, with_edges: bool) -> Iterator[tuple[BatchExploration, ExpandedBatch]]:
        """Gives each expansion with its exploration, which is another one once the search has had to start again."""
        while True:
            self._budget.states = self._budget.depth = 0
            encoding, exploration = self.encoding, self._exploration(hull, with_edges)
            try:
                for expansion in exploration.explore():
                    yield exploration, expansion
                return
            except BoundOverflowError:
                assert encoding
                encoding.widen()
            except EncodingChangedError:
                continue

    def labelled(self, test: Callable[[StepLabel], bool]) -> Callable[[Array], Array]:
        """A function that says which of some labels pass the test."""
        known: list[bool] = []

        def passing(labels: Array) -> Array:
            known.extend(map(test, self.transitions.labels.items[len(known) :]))
            return np.array(known, bool).take(labels)

        return passing

    def _exploration(self, hull: bool, with_edges: bool) -> BatchExploration:
        encoding = self.encoding
        common = (
            self.transitions,
            Locations(self.conditions, encoding, with_edges),
            self._symmetry,
            self._budget,
            with_edges,
        )
        if encoding is None:
            return UntimedExploration(*common)
        return TimedExploration(encoding, HullList(encoding) if hull else AntichainList(encoding), *common)


class FaultFinder:
    """Finds the nodes from which the search cannot go on, although a real system would."""

    def __init__(self, search: BatchSearch) -> None:
        self._graph = search.graph
        self._is_onward = search.labelled(lambda label: search.transitions.network.leads_onward(label.command))

    def first(self, exploration: BatchExploration, expansion: ExpandedBatch) -> int | None:
        flags = exploration.locations.flags.take(expansion.locations)
        suspects = flags & (FAULTY | UNSETTLED) > 0
        if suspects.any() and expansion.total is not None:
            suspects &= ~expansion.covered(self._is_onward(expansion.labels), suspects)
        for position in np.flatnonzero(suspects).tolist():
            state = self._graph.state(exploration.locations.store(expansion.locations[position]))
            if self._graph.fault(state, exploration.zone(position)):
                return int(expansion.nodes[position])
        return None


def leads(
    graph: ZoneGraph, budget: Budget, target: Target, keep: Expr, groups: list[list[SymmetricMachine]], hull_first: bool
) -> Iterator[tuple[list[Store], bool]]:
    """Paths to the target or to a fault, each with whether it is surely real. The caller notes a fault in the budget.

    The hull gives up at the first path that the caller does not settle the matter with. If it has none, none exists.
    """
    search = BatchSearch(graph, budget, keep, target.probes, target.is_progress is not None, groups)
    for hull in (True, False) if hull_first and search.encoding else (False,):
        for path, is_fault in _TargetFinder(search, budget, target).paths(hull):
            yield path, not hull
            if hull and not (is_fault and budget.shortfall):
                break
        else:
            return


class _TargetFinder:
    def __init__(self, search: BatchSearch, budget: Budget, target: Target) -> None:
        self._search = search
        self._budget = budget
        self._target = target
        self._is_probe = search.labelled(lambda label: label.command.kind == "test")
        self._is_step = search.labelled(lambda label: label.command.kind != "test")
        self._is_progress = search.labelled(
            lambda label: bool(target.is_progress and target.is_progress(label.command))
        )

    def paths(self, hull: bool) -> Iterator[tuple[list[Store], bool]]:
        """The paths that are found, each with whether it leads to a fault."""
        faults, current = FaultFinder(self._search), None
        records, idle = list[Recorded](), list[Array]()
        for exploration, expansion in self._search.explore(hull, with_edges=self._target.is_progress is not None):
            if exploration is not current:
                current, records, idle = exploration, [], []
            if not self._budget.shortfall and (fault := faults.first(exploration, expansion)) is not None:
                yield exploration.path(fault), True
            asked = expansion.having(self._is_probe(expansion.labels))
            if self._target.is_progress:
                stuck = ~expansion.covered(self._is_progress(expansion.labels), np.ones(len(expansion.nodes), bool))
                if stuck.any():
                    detouring = stuck & expansion.having(self._is_step(expansion.labels))
                    records += [recorded(expansion, detouring)] if detouring.any() else []
                    idle.append(np.compress(stuck & ~detouring, expansion.nodes))
                    asked |= stuck & ~detouring
            yield from self._confirmed(exploration, expansion, asked)
        if current and records and not self._budget.is_spent():
            yield from self._trapped(RecordedGraph(current, records, self._budget), np.concatenate(idle))

    def _trapped(self, part: RecordedGraph, idle: Array) -> Iterator[tuple[list[Store], bool]]:
        """Of the nodes that can take only steps that are no progress, those from which no such steps lead to any."""
        free = part.attracted(~(part.members | marked(len(part.members), idle)), self._is_step)
        for position, (expansion, _, _) in enumerate(part.records):
            yield from self._confirmed(
                part.exploration, expansion, part.current(position) & ~free.take(expansion.nodes)
            )

    def _confirmed(
        self, exploration: BatchExploration, expansion: ExpandedBatch, nodes: Array
    ) -> Iterator[tuple[list[Store], bool]]:
        for position in np.flatnonzero(nodes).tolist():
            if self._target.is_progress:
                state = self._search.graph.state(exploration.locations.store(expansion.locations[position]))
                if not self._target.parts(state, exploration.zone(position, expansion)):
                    continue
            yield exploration.path(int(expansion.nodes[position])), False
