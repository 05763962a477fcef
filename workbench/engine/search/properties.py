"""Decides one property of a project's slice."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeAlias

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.engine.search.algorithms.cycles import Lasso
from workbench.engine.search.algorithms.liveness import LivenessSearch
from workbench.engine.search.algorithms.reachability import Reachability
from workbench.engine.search.algorithms.timelock import InputsMatterError
from workbench.engine.search.budget import Budget
from workbench.engine.search.counterexamples import Evidence
from workbench.engine.search.handover import UnbatchableError, can_batch, first_allowance, has_outgrown
from workbench.engine.search.monitors import IS_PENDING, PENDING, WAITED, Wait, monitored
from workbench.engine.search.reductions.clock_bounds import ceilings
from workbench.engine.search.reductions.symmetry import Symmetry
from workbench.engine.search.reductions.symmetry_detection import symmetric_groups
from workbench.engine.search.splitting import Splitting, reaching_graph, reduced
from workbench.engine.search.states import DiscreteState
from workbench.engine.search.targets import condition_target, deadlock_target, with_runs_marked
from workbench.engine.search.uppaal_queries import UnfairSearch, deadlock_search, is_unfair, names_deadlock
from workbench.engine.search.verdicts import Evidenced, ending_of, lasso_ending, result_of
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.zones.domain import BoundsGrewError
from workbench.ir.commands import Command
from workbench.model.expressions import (
    FALSE,
    Compare,
    Expr,
    Var,
    all_of,
    negation,
    number,
    shared,
    variables_in,
)
from workbench.model.project import Project, is_imitator
from workbench.model.properties import Property
from workbench.model.report import PropertyResult, Undecided
from workbench.model.steps import Write
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Decide, Decision

_Confinement: TypeAlias = Callable[[DiscreteState], bool] | None
_WaitSearch: TypeAlias = Callable[[_Confinement], bool]  # It says whether it has found a run.

_MOST_LASSOS = 20
_MOST_CONFINED = 20_000  # States of a search that looks into a suspicion.


def decide(job: Decide) -> Decision:
    if obstacle := job.claim.obstacle or _lack_of_value(job):
        return Decision(PropertyResult(job.claim.id, "unverified", obstacle), Undecided("bad_input", obstacle))
    inquiry = _PropertyCheck(job)
    try:
        inquiry.run()
    except WorkerError as error:
        if error.reason not in ("unsupported", "timeout"):
            raise
        inquiry.budget.fall_short(error.reason, error.message)
    return Decision(inquiry.result(), inquiry.budget.shortfall)


def _lack_of_value(job: Decide) -> str:
    if job.claim.undefined == FALSE:
        return ""
    status = decide(replace(job, claim=Property(job.claim.id, "never", job.claim.undefined))).result.status
    if status == "holds":
        return ""
    verb = "has" if status == "violated" else "may have"
    return f"It {verb} no value in some state: an index or a divisor is out of range."


class _PropertyCheck:
    def __init__(self, job: Decide) -> None:
        self.budget = Budget(job.seconds, memory_mib=job.project.settings.search.memory_mib)
        self.budget.partial = self._partial
        self._job = job
        self._claim = job.claim
        self._options = replace(job.project.settings.search, solutions=max(job.project.settings.search.solutions, 1))
        self._project = reduced(job.project, job.claim) if job.strategy.splitting else job.project
        self._pinned = all_of(Compare("==", shared(name), number(amount)) for name, amount in job.fixed)
        self._reaching: Reachability | None = None
        self._found = Evidenced()

    def run(self) -> None:
        claim = self._claim
        if is_unfair(claim):
            self._decide_unfair()
            return
        if claim.kind in ("eventually", "leads_to"):
            if claim.within is not None:
                self._miss_deadline(claim.within)
            # A run in which time stops misses no deadline, and is no answer either.
            if not (self.budget.shortfall or (self._reaching and self._reaching.traces)):
                self._wait_for_ever()
            return
        sought = negation(claim.condition) if claim.kind == "always" else claim.condition
        if names_deadlock(sought):
            space, target = deadlock_search(self._project, sought, self._pinned, self.budget, self._job.strategy)
            self._search(space, space.network.tests[:2]).run(target, ending_of(claim), None)
            return
        # Whether a rule can still change anything depends on the very values that it copies or pushes.
        needs_change = claim.kind == "no_deadlock" and not self._project.machines
        network = Network(with_runs_marked(self._project) if needs_change else self._project, [sought, self._pinned])
        pushed = [each.target for each in self._project.effects if needs_change and each.change != "sets"]
        space = ZoneGraph(
            Semantics(network, needs_change, [var for var in pushed if var not in network.inputs]),
            only_reaching=claim.kind != "no_deadlock",
            pinned=network.tests[1],
            strategy=self._job.strategy,
        )
        if claim.kind == "no_deadlock":
            target = deadlock_target(space, self.budget, network.tests[0])
        else:
            target = condition_target(space, network.tests[0], network.names_pseudo_state(sought))
        shows = None if claim.kind == "no_deadlock" else network.tests[0]
        reaching = self._search(space, [sought])
        splits = shows is not None and not space.table.parameters and not network.names_pseudo_state(sought)
        if splits and self._job.strategy.splitting:
            reaching.shortcut = partial(self._is_settled_in_parts, sought)
        reaching.run(target, ending_of(claim), shows)

    def _is_settled_in_parts(self, sought: Expr) -> bool:
        whole = self._reaching

        def search(part: Project, condition: Expr) -> bool:
            space, target = reaching_graph(part, condition)
            reachability = self._search(space, [sought])
            try:
                reachability.run(target, ending_of(self._claim), space.network.tests[0])
            except WorkerError as error:
                self.budget.fall_short(error.reason, error.message)
            return bool(reachability.traces)

        if Splitting(self._project, sought, self.budget).settles(search):
            return True
        self._reaching = whole
        return False

    def result(self) -> PropertyResult:
        found = self._found
        if self._reaching and not found.traces:
            found = Evidenced(tuple(self._reaching.traces), self._reaching.graph, self._reaching.region())
        return result_of(self._claim, found, self.budget)

    def _partial(self) -> PropertyResult | None:
        if not (self._reaching and self._reaching.traces):
            return None
        found = Evidenced(tuple(self._reaching.traces), self._reaching.graph, self._reaching.region())
        return result_of(self._claim, found, self.budget, unfinished=True)

    def _search(self, space: ZoneGraph, tests: list[Expr]) -> Reachability:
        wanted, table = self._claim.parameters, space.table
        shown = [
            table.dimensions[slot]
            for slot in table.parameters
            if not wanted or space.network.variables[slot].name in wanted
        ]
        evidence = Evidence(space, self._job.project, tests)
        self._reaching = Reachability(
            space, evidence, self.budget, self._options, [] if self._job.fixed else shown, self._job.strategy
        )
        return self._reaching

    def _space(self, network: Network, observers: list[Command], inputs: Iterable[Var] = ()) -> ZoneGraph:
        stored = {var for test in network.tests[:2] for var in variables_in(test)}.union(inputs)
        prompt = self._claim.within is not None
        return ZoneGraph(
            Semantics(network),
            stored,
            observers,
            prompt_rules=prompt,
            pinned=network.tests[3],
            strategy=self._job.strategy,
        )

    def _miss_deadline(self, within: Expr) -> None:
        network, observers, keep = monitored(
            self._project, self._claim, all_of([IS_PENDING, Compare(">", WAITED, within)]), self._pinned, clocked=True
        )
        space = self._space(network, observers)
        target = condition_target(space, network.tests[2], passing_counts=False)
        search = self._search(space, [self._claim.condition, self._claim.response])
        search.run(target, ending_of(self._claim), negation(network.tests[1]), keep)

    def _wait_for_ever(self) -> None:
        tests = [self._claim.condition, self._claim.response]
        plain = Network(self._project, tests)
        clocked = bool(plain.of_type("clock")) and self._claim.within is None
        # Time is counted in steps as long as the largest constant, so that counting adds few states.
        period = number(max([1, *ceilings(plain).values()]))
        due = all_of([IS_PENDING, Compare(">=", WAITED, period)]) if clocked else FALSE
        network, observers, keep = monitored(self._project, self._claim, due, self._pinned, clocked)
        tick = Command("observer", due, [Write(WAITED, number(0))]) if clocked else None
        observers += [tick] if tick else []
        stopping = self._job.only_timelocks or self._claim.within is not None
        wait = Wait(
            "stopping" if stopping else "fair", network.encoder.index(PENDING), keep, tick, self._job.inputs_help
        )
        inputs: set[Var] = set()
        while True:
            space = self._space(network, observers, inputs)
            try:
                return self._decide_wait(space, wait, partial(self._find_lassos, space, wait, tests))
            except InputsMatterError as error:
                inputs |= error.inputs

    def _decide_wait(self, space: ZoneGraph, wait: Wait, search: _WaitSearch) -> None:
        """Decides a liveness property.

        A short search comes first, then a proof in batches, and a full search only for what that leaves open.
        """
        budget, strategy = self.budget, self._job.strategy
        if can_batch(space, self._options, strategy) and not space.network.has_gambles:
            allowance = first_allowance(space, strategy)
            is_deep = wait.runs in ("any", "maximal")  # Its depth says nothing of the width.

            def is_large() -> bool:
                width = 4 * budget.states // (budget.depth + 1)
                return budget.states > allowance and (is_deep or has_outgrown(space, budget, width, strategy))

            with budget.limited(is_large):
                if search(None) or not budget.has_reached_limit:
                    return
            with suppress(UnbatchableError):
                if self._is_settled_in_batches(space, wait, search):
                    return
        search(None)

    def _is_settled_in_batches(self, space: ZoneGraph, wait: Wait, search: _WaitSearch) -> bool:
        from workbench.engine.search.batch.liveness import LivenessProof

        budget = self.budget
        groups = symmetric_groups(space.network, space.observers) if self._job.strategy.symmetry else []
        budget.restart()
        if not any(space.beginnings()):
            return False
        proof, orbit = LivenessProof(space, budget, wait, groups), Symmetry(space, groups).orbit
        for stores in proof.suspects(self._job.strategy.hull):
            orbits = {orbit(space.state(store)) for store in stores}
            with budget.limited(lambda: budget.states > _MOST_CONFINED):
                if search(lambda state: orbit(state) in orbits):  # noqa: B023
                    return True
            if (
                any(space.network.fault(store) for store in stores)
                and budget.shortfall
                and not budget.has_reached_limit
            ):
                return True
            budget.restart()
        return proof.holds or budget.shortfall is not None

    def _find_lassos(self, space: ZoneGraph, wait: Wait, tests: list[Expr], inside: _Confinement) -> bool:
        evidence = Evidence(space, self._job.project, tests)
        while True:
            self.budget.restart()
            with suppress(BoundsGrewError):
                lassos = LivenessSearch(space, self.budget, wait, inside).lassos(self._options.depth)
                for lasso in islice(lassos, _MOST_LASSOS):
                    space.domain.confirm()
                    self._add_lasso(lasso, evidence, negation(space.network.tests[1]))
                    if len(self._found.traces) == self._options.solutions:
                        break
                return bool(self._found.traces)

    def _decide_unfair(self) -> None:
        claim, budget = self._claim, self.budget
        unfair = UnfairSearch(self._project, claim, self._pinned, budget, self._options, self._job.strategy)
        self._reaching = unfair

        def search(inside: _Confinement) -> bool:
            if inside is None:  # Being depth first, it is quick to find a run anywhere.
                unfair.search()
            return bool(unfair.traces)

        if claim.kind == "possibly_always":
            claim = replace(claim, kind="eventually", condition=negation(claim.condition))
        try:
            network, observers, keep = monitored(self._project, claim, FALSE, self._pinned, clocked=False)
        except WorkerError:
            return unfair.search()
        wait = Wait(
            "any" if claim.is_query and not is_imitator(self._project) else "maximal",
            network.encoder.index(PENDING),
            keep,
        )
        return self._decide_wait(self._space(network, observers, network.inputs), wait, search)

    def _add_lasso(self, lasso: Lasso, evidence: Evidence, unanswered: Expr) -> None:
        try:
            trace, graph = evidence.trace(lasso.steps, lasso.goal, "", unanswered, lasso.cycle_from)
        except WorkerError as error:
            self.budget.fall_short(error.reason, error.message)
            return
        trace = replace(trace, ending=lasso_ending(self._claim, trace, lasso.stops_time))
        if trace not in self._found.traces:
            self._found = Evidenced((*self._found.traces, trace), self._found.graph or graph)
