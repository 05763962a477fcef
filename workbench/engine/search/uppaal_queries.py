"""The properties that UPPAAL's queries add: liveness with no fairness, and conditions that speak of deadlock."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.algorithms.cycles import Lasso, lead_in
from workbench.engine.search.algorithms.persistence import PersistenceSearch
from workbench.engine.search.algorithms.reachability import Reachability
from workbench.engine.search.budget import Budget
from workbench.engine.search.counterexamples import Evidence
from workbench.engine.search.states import DiscreteState, SymbolicStep
from workbench.engine.search.targets import Part, Target, condition_target, deadlock_target
from workbench.engine.search.verdicts import lasso_ending
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import unsupported
from workbench.ir.lower.rules import FAULT
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    all_of,
    any_of,
    negation,
    rewrite,
    walk,
)
from workbench.model.project import Project, SearchOptions, is_imitator
from workbench.model.properties import DEADLOCK, Property
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import UNREDUCED, Strategy


def is_unfair(claim: Property) -> bool:
    waits = claim.kind in ("eventually", "leads_to") and claim.within is None
    return claim.kind == "possibly_always" or (claim.is_query and waits)


def names_deadlock(condition: Expr) -> bool:
    return DEADLOCK in walk(condition)


def _assuming(condition: Expr, is_stuck: Expr) -> Expr:
    return rewrite(condition, lambda node: is_stuck if node == DEADLOCK else node)


def deadlock_search(
    project: Project, sought: Expr, pinned: Expr, budget: Budget, strategy: Strategy
) -> tuple[ZoneGraph, Target]:
    """The zone graph and the target for a condition with the word `deadlock` in it."""
    network = Network(project, [_assuming(sought, TRUE), _assuming(sought, FALSE), pinned])
    space = ZoneGraph(Semantics(network), pinned=network.tests[2], strategy=strategy)
    deadlocks = deadlock_target(space, budget)
    when_stuck, when_not = (condition_target(space, test, passing_counts=False) for test in network.tests[:2])

    def parts(state: DiscreteState, zone: Zone) -> list[Part]:
        stuck_ones, others = when_stuck.parts(state, zone), when_not.parts(state, zone)
        stuck = [part.zone for part in deadlocks.parts(state, zone)] if stuck_ones or others else []
        zones = [each.shared_with(part.zone) for part in stuck_ones for each in stuck]
        zones += [each for part in others for each in part.zone.outside(stuck)]
        return [Part(each) for each in zones if each is not None]

    return space, Target(parts, when_not.probes, deadlocks.is_progress)


class UnfairSearch(Reachability):
    """Finds a run on which a condition holds for good: from the start or, for `leads to`, from its premise on."""

    def __init__(
        self,
        project: Project,
        claim: Property,
        pinned: Expr,
        budget: Budget,
        options: SearchOptions,
        strategy: Strategy,
    ) -> None:
        self._claim = claim
        self._may_idle = claim.is_query and not is_imitator(project)  # There a run ends only where it has to.
        awaited = claim.response if claim.kind == "leads_to" else claim.condition
        lasting = awaited if claim.kind == "possibly_always" else negation(awaited)
        if names_deadlock(claim.condition) or names_deadlock(claim.response):
            raise unsupported("The word deadlock can stand only in a query with A[] or E<>.")
        network = Network(
            project, [lasting, claim.condition, pinned], first_test=TRUE if claim.kind == "leads_to" else lasting
        )
        # A change of an input is a step, and a run may take no others.
        space = ZoneGraph(Semantics(network), network.inputs, pinned=network.tests[2], strategy=strategy)
        table = space.table
        if len(table.dimensions) > len(table.clocks) + len(table.parameters):
            raise unsupported("Runs that go on for ever cannot be sought among free readings; give them a small range.")
        # A machine in the middle of a step is in no state. A fault is kept, so that the search meets it and says so.
        self._lasting = any_of([network.tests[0], network.passing, negation(Compare("==", FAULT, FALSE))])
        self._premise = all_of([network.tests[1], negation(network.passing)])
        self._others = space.domain.axes(at for slot, at in table.dimensions.items() if slot not in table.parameters)
        self._persistence = PersistenceSearch(space, budget, self._lasting, self._may_idle)
        self._lasso: Lasso | None = None
        wanted = [slot for slot in table.parameters if network.variables[slot].name in claim.parameters]
        shown = [table.dimensions[slot] for slot in wanted or table.parameters] if pinned == TRUE else []
        evidence = Evidence(space, project, [claim.condition, claim.response])
        super().__init__(space, evidence, budget, replace(options, solutions=1), shown, UNREDUCED)

    def search(self) -> None:
        self.run(Target(lambda state, zone: []), "", self._lasting)

    def _parts(self, target: Target, node: ZoneNode) -> Iterator[Part]:
        if node.parent is None:  # The search may be starting again, with other bounds.
            self._persistence = PersistenceSearch(self._space, self._budget, self._lasting, self._may_idle)
        for lasso, end in self._persistence.runs_from(self._entries(node)):
            self._lasso = lasso
            yield Part(end)
            if self.traces:
                values = end.copy()
                values.free(self._others)
                self._persistence.settled.append(values)

    def _entries(self, node: ZoneNode) -> Iterator[tuple[SymbolicStep, Zone]]:
        if self._claim.kind == "leads_to":
            for way in self._space.test(self._premise, node.discrete):
                if (zone := node.zone.within(way.limits)) is not None:
                    yield node.step._replace(outcome=way), zone
        elif node.parent is None:
            node.closed = True
            if (start := node.step.outcome.after(self._space.domain.universe())) is not None:
                yield node.step, start

    def _add_trace(self, node: ZoneNode, part: Part, ending: str, shows: Expr | None) -> bool:
        assert self._lasso is not None
        lasso, before = self._lasso, lead_in(node) if self._claim.kind == "leads_to" else []
        cycle_from = None if lasso.cycle_from is None else len(before) + lasso.cycle_from
        try:
            trace, self.graph = self._evidence.trace([*before, *lasso.steps], lasso.goal, "", shows, cycle_from)
        except WorkerError as error:
            self._budget.fall_short(error.reason, error.message)
            return False
        self.traces.append(replace(trace, ending=lasso_ending(self._claim, trace, lasso.stops_time)))
        return True
