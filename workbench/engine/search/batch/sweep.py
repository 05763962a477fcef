"""Decides many properties of one closed system in one exploration. What it cannot decide is left to its own search."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from workbench.engine.maude.tables import OperatorTables
from workbench.engine.network import Network, Store
from workbench.engine.search.algorithms.reachability import Reachability
from workbench.engine.search.batch.arrays import Array, marked
from workbench.engine.search.batch.exploration import BatchExploration, ExpandedBatch
from workbench.engine.search.batch.liveness import WaitingGraph
from workbench.engine.search.batch.lookups import Lookup
from workbench.engine.search.batch.recorded_graph import recorded
from workbench.engine.search.batch.search import BatchSearch, FaultFinder
from workbench.engine.search.budget import Budget
from workbench.engine.search.counterexamples import Evidence
from workbench.engine.search.handover import UnbatchableError, can_batch
from workbench.engine.search.monitors import Wait
from workbench.engine.search.reductions.symmetry_detection import symmetric_groups
from workbench.engine.search.targets import condition_target, deadlock_target
from workbench.engine.search.uppaal_queries import names_deadlock
from workbench.engine.search.verdicts import Evidenced, ending_of, result_of
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.zones.domain import BoundsGrewError
from workbench.ir.commands import Command
from workbench.model.expressions import FALSE, TRUE, Expr, negation, variables_in
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Strategy, Sweep

_WAITS = ("eventually", "leads_to")


def sweep(job: Sweep) -> list[PropertyResult]:
    """Answers the job.

    Conditions on clocks get an exploration of their own, since their constants tell more zones apart.
    """
    budget, results = Budget(job.seconds), list[PropertyResult]()
    clocks = {each.var for each in job.project.variables if each.type == "clock"}
    claims = [each for each in job.claims if _is_plain(each)]
    timed = [
        each for each in claims if not clocks.isdisjoint(variables_in(each.condition) + variables_in(each.response))
    ]
    for group in ([each for each in claims if each not in timed], [each for each in timed if each.kind not in _WAITS]):
        with suppress(UnbatchableError, BoundsGrewError, WorkerError):
            if len(group) > 1 and not budget.shortfall:
                _Exploration(job.project, group, budget).decide(results)
    return results


def _is_plain(claim: Property) -> bool:
    is_faulty = bool(claim.obstacle) or claim.undefined != FALSE
    is_special = claim.within is not None or claim.kind == "possibly_always" or bool(claim.unless)
    return not (is_faulty or is_special or names_deadlock(claim.condition) or names_deadlock(claim.response))


def _conditions_of(claim: Property) -> tuple[Expr, Expr]:
    """What must not be reached; or where a wait begins, and where it ends."""
    if claim.kind in _WAITS:
        return (TRUE, claim.condition) if claim.kind == "eventually" else (claim.condition, claim.response)
    return FALSE if claim.kind == "no_deadlock" else negation(
        claim.condition
    ) if claim.kind == "always" else claim.condition, TRUE


class _Exploration:
    def __init__(self, project: Project, claims: Sequence[Property], budget: Budget) -> None:
        self._claims, self._budget = claims, budget
        self._network = network = Network(project, [test for each in claims for test in _conditions_of(each)])
        self._needs_edges = any(each.kind in (*_WAITS, "no_deadlock") for each in claims)
        self._graph = graph = ZoneGraph(Semantics(network), only_reaching=not self._needs_edges)
        is_closed = not network.inputs and not any(map(network.is_unknown, network.variables))
        if not (is_closed and network.is_always_settled and can_batch(graph, project.settings.search, Strategy())):
            raise UnbatchableError
        if not any(graph.beginnings()):
            raise UnbatchableError
        clocks = set(network.of_type("clock"))
        self._probes = {
            Command("test", test): at for at, test in enumerate(network.tests[::2]) if clocks & {*variables_in(test)}
        }
        self._groups = groups = symmetric_groups(network, ())
        self._search = BatchSearch(graph, budget, TRUE, [*self._probes], self._needs_edges, groups)
        self._tables = OperatorTables(network.encoder)
        self._deadlocks = deadlock_target(graph, budget)
        self._is_progress = self._search.labelled(
            lambda label: label.command.kind == "transition" and bool(label.command.fired)
        )
        self._lookups: dict[int, Lookup] = {}

    def decide(self, results: list[PropertyResult]) -> None:
        open_ones = set(range(len(self._claims)))
        for hull in (True, False) if self._search.encoding else (False,):
            proved, leads = self._explored(open_ones, hull)
            decided = {at: result_of(self._claims[at], Evidenced(), self._budget) for at in proved}
            decided |= {at: result for at, path in leads.items() if (result := self._shown(at, path))}
            results += decided.values()
            open_ones -= decided.keys()
            if len(open_ones) < 2 or self._budget.shortfall:
                return

    def _explored(self, open_ones: set[int], hull: bool) -> tuple[set[int], dict[int, list[Store]]]:
        """The claims that are proved, and paths to where the conditions of others may hold."""
        search, left, leads = self._search, set(open_ones), dict[int, list[Store]]()
        faults, current, expansions, checked = FaultFinder(search), None, list[ExpandedBatch](), 0
        for exploration, expansion in search.explore(hull, self._needs_edges):
            if exploration is not current:
                current, expansions, checked = exploration, [], 0
            if faults.first(exploration, expansion) is not None:
                return set(), leads
            expansions.append(expansion)
            leads |= self._probed(left, exploration, expansion)
            if len(expansions) > 2 * checked:
                leads |= self._met(left, exploration, expansions[checked:])
                checked = len(expansions)
            left -= leads.keys() | self._deadlocked(left, exploration, expansion)
            if not left:
                return set(), leads
        if current is None:
            return set(), leads
        leads |= self._met(left, current, expansions[checked:])
        if self._budget.shortfall:
            return set(), leads
        waits = [at for at in left if self._claims[at].kind in _WAITS]
        return left.difference(leads, waits) | self._ending_waits(waits, current, expansions), leads

    def _probed(
        self, left: set[int], exploration: BatchExploration, expansion: ExpandedBatch
    ) -> dict[int, list[Store]]:
        labels, leads = self._search.transitions.labels.items, {}
        for label in np.flatnonzero(marked(len(labels), expansion.labels)).tolist() if self._probes else ():
            if (at := self._probes.get(labels[label].command, -1)) in left:
                leads[at] = exploration.path(
                    int(expansion.nodes[expansion.sources[(expansion.labels == label).argmax()]])
                )
        return leads

    def _met(
        self, left: set[int], exploration: BatchExploration, expansions: list[ExpandedBatch]
    ) -> dict[int, list[Store]]:
        """A path to each of the conditions that the expansions meet.

        Those without clocks are looked up for many nodes at once.
        """
        if not expansions:
            return {}
        nodes, locations = (np.concatenate(each) for each in zip(*(each[:2] for each in expansions), strict=True))
        asked = (at for at in left.difference(self._probes.values()) if self._claims[at].kind not in _WAITS)
        found = ((at, self._holds(2 * at, exploration, locations)) for at in asked)
        return {at: exploration.path(int(nodes[holds.argmax()])) for at, holds in found if holds.any()}

    def _deadlocked(self, left: set[int], exploration: BatchExploration, expansion: ExpandedBatch) -> set[int]:
        if asking := {at for at in left if self._claims[at].kind == "no_deadlock"}:
            stuck = ~expansion.covered(self._is_progress(expansion.labels), np.ones(len(expansion.nodes), bool))
            for position in np.flatnonzero(stuck).tolist():
                state = self._graph.state(exploration.locations.store(expansion.locations[position]))
                if self._deadlocks.parts(state, exploration.zone(position)):
                    return asking
        return set()

    def _shown(self, at: int, path: list[Store]) -> PropertyResult | None:
        """The result, if the path has a real run in it."""
        claim, test, project = self._claims[at], self._network.tests[2 * at], self._network.project
        budget, evidence = Budget(self._budget.seconds_left), Evidence(self._graph, project, ())
        budget.states, budget.depth = self._budget.states, len(path) - 1
        search = Reachability(self._graph, evidence, budget, project.settings.search, [], Strategy())
        target = condition_target(self._graph, test, passing_counts=False)
        if not search.is_done_along(path, target, ending_of(claim), test, TRUE, self._groups):
            return None
        return result_of(claim, Evidenced(tuple(search.traces), search.graph), budget) if search.traces else None

    def _holds(self, test: int, exploration: BatchExploration, locations: Array) -> Array:
        if test not in self._lookups:
            evaluate = self._tables.evaluator(self._network.tests[test])
            self._lookups[test] = self._search.transitions.lookup(lambda store: evaluate(store) == "yes", np.int8)
        return self._lookups[test](exploration.locations.batch(locations)).view(bool)

    def _ending_waits(
        self, waits: list[int], exploration: BatchExploration, expansions: list[ExpandedBatch]
    ) -> set[int]:
        """A wait that no run at all can keep up ends in every fair run, too."""
        if not waits:
            return set()
        covers = exploration.covers()
        locations = exploration.location_of(np.arange(len(covers)))
        sources = covers.take(np.concatenate([each.nodes.take(each.sources) for each in expansions]))
        targets = covers.take(np.concatenate([each.targets for each in expansions if each.targets is not None]))
        ended = set()
        for at in waits:
            lasts = ~self._holds(2 * at + 1, exploration, locations)
            waiting = fresh = lasts & self._holds(2 * at, exploration, locations)
            while fresh.any():
                fresh = marked(len(covers), np.compress(fresh.take(sources), targets)) & lasts & ~waiting
                waiting = waiting | fresh
            records = [recorded(each, inside) for each in expansions if (inside := waiting.take(each.nodes)).any()]
            graph = records and WaitingGraph(self._search, exploration, records, Wait("any", -1, TRUE), self._budget)
            if not (graph and graph.suspect()):
                ended.add(at)
        return ended
