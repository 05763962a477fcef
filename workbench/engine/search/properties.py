"""Decides one property of a project's slice."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from msgspec.structs import replace

from workbench.engine.maude.semantics import Semantics
from workbench.engine.network import Network
from workbench.engine.search.algorithms.cycles import Lasso
from workbench.engine.search.algorithms.liveness import LivenessSearch
from workbench.engine.search.algorithms.reachability import Reachability
from workbench.engine.search.algorithms.timelock import InputsMatterError
from workbench.engine.search.budget import Budget
from workbench.engine.search.queries import UnfairSearch, deadlock_search, is_unfair, names_deadlock
from workbench.engine.search.reductions.clock_bounds import ceilings
from workbench.engine.search.splitting import Splitting, reaching_graph, reduced
from workbench.engine.search.targets import condition_target, deadlock_target
from workbench.engine.search.verdicts import Evidenced, ending_of, lasso_ending, result_of
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.traces.evidence import Evidence
from workbench.engine.zones.domain import BoundsGrewError
from workbench.ir.commands import Command, unsupported
from workbench.ir.lower.rules import FAULT
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Var,
    all_of,
    any_of,
    negation,
    number,
    shared,
    variables_in,
)
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult, Undecided
from workbench.model.rules import Variable
from workbench.model.steps import Write
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Decide, Decision

_PENDING = Var("state", "", "pending")
_WAITED = Var("hidden", "", "time waited")
_IS_PENDING = Compare("==", _PENDING, TRUE)
_MOST_LASSOS = 20


def decide(job: Decide, only_timelocks: bool = False) -> Decision:
    """With `only_timelocks`, a wait fails only by runs in which time stops."""
    if obstacle := job.claim.obstacle or _lack_of_value(job):
        return Decision(PropertyResult(job.claim.id, "unverified", obstacle), Undecided("bad_input", obstacle))
    inquiry = _Inquiry(job, only_timelocks)
    try:
        inquiry.run()
    except WorkerError as error:
        if error.reason != "unsupported":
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


class _Inquiry:
    def __init__(self, job: Decide, only_timelocks: bool) -> None:
        self._only_timelocks = only_timelocks
        self.budget = Budget(job.seconds)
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
            search = UnfairSearch(self._project, claim, self._pinned, self.budget, self._options, self._job.reductions)
            self._reaching = search
            search.search()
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
            space, target = deadlock_search(self._project, sought, self._pinned, self._job.reductions)
            self._search(space, space.network.tests[:2]).run(
                target, ending_of(claim), None, reductions=self._job.reductions
            )
            return
        network = Network(self._project, [sought, self._pinned])
        space = ZoneGraph(
            # Whether a rule can still change anything depends on the very values that it copies.
            Semantics(network, tell_copies_apart=claim.kind == "no_deadlock" and not network.layouts),
            only_reaching=claim.kind != "no_deadlock",
            pinned=network.tests[1],
            reductions=self._job.reductions,
        )
        if claim.kind == "no_deadlock":
            target = deadlock_target(space)
        else:
            target = condition_target(space, network.tests[0], network.names_pseudo_state(sought))
        shows = None if claim.kind == "no_deadlock" else network.tests[0]
        reaching = self._search(space, [sought])
        splits = shows is not None and not space.table.parameters and not network.names_pseudo_state(sought)
        if splits and self._job.strategy.splitting:
            reaching.shortcut = partial(self._is_settled_in_parts, sought)
        reaching.run(target, ending_of(claim), shows, reductions=self._job.reductions)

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

    def _observed(self, late: Expr, clocked: bool) -> tuple[Network, list[Command], Expr]:
        """A flag is raised when the wait begins, at any moment at which it may. States that end it are then dropped."""
        claim = self._claim
        begins, ends = (TRUE, claim.condition) if claim.kind == "eventually" else (claim.condition, claim.response)
        extra = [Variable(_PENDING), *([Variable(_WAITED, "clock")] if clocked else [])]
        network = Network(self._project, [begins, ends, late, self._pinned], extra)
        at_rest = negation(network.passing)
        begins, ends = (
            test if network.names_pseudo_state(written) else all_of([test, at_rest])
            for test, written in zip(network.tests, (begins, ends), strict=False)
        )
        # The state after a fault is kept, so that the search meets it and says so.
        network.tests[1] = ends = all_of([ends, Compare("==", FAULT, FALSE)])
        if not set(variables_in(ends)).isdisjoint(network.of_type("clock")):
            raise unsupported("What is waited for cannot test a clock; give a deadline with 'within'.")
        raising = [Write(_PENDING, TRUE), *([Write(_WAITED, number(0))] if clocked else [])]
        keep = any_of([negation(_IS_PENDING), negation(ends)])
        if claim.kind == "eventually":
            network.start = Command("transition", network.start.guard, [*network.start.steps, *raising])
            return network, [], keep
        return network, [Command("observer", all_of([negation(_IS_PENDING), begins, negation(ends)]), raising)], keep

    def _space(self, network: Network, observers: list[Command], inputs: Iterable[Var] = ()) -> ZoneGraph:
        stored = {var for test in network.tests[:2] for var in variables_in(test)}.union(inputs)
        prompt = self._claim.within is not None
        return ZoneGraph(
            Semantics(network),
            stored,
            observers,
            prompt_rules=prompt,
            pinned=network.tests[3],
            reductions=self._job.reductions,
        )

    def _miss_deadline(self, within: Expr) -> None:
        network, observers, keep = self._observed(all_of([_IS_PENDING, Compare(">", _WAITED, within)]), clocked=True)
        space = self._space(network, observers)
        target = condition_target(space, network.tests[2], passing_counts=False)
        search = self._search(space, [self._claim.condition, self._claim.response])
        search.run(target, ending_of(self._claim), negation(network.tests[1]), keep, self._job.reductions)

    def _wait_for_ever(self) -> None:
        tests = [self._claim.condition, self._claim.response]
        plain = Network(self._project, tests)
        clocked = bool(plain.of_type("clock")) and self._claim.within is None
        # Time is counted in steps as long as the largest constant, so that counting adds few states.
        period = number(max([1, *ceilings(plain).values()]))
        due = all_of([_IS_PENDING, Compare(">=", _WAITED, period)]) if clocked else FALSE
        network, observers, keep = self._observed(due, clocked)
        tick = Command("observer", due, [Write(_WAITED, number(0))]) if clocked else None
        observers += [tick] if tick else []
        space, inputs = self._space(network, observers), set()
        while True:
            evidence = Evidence(space, self._job.project, tests)
            try:
                waiting = LivenessSearch(space, self.budget, network.encoder.index(_PENDING), keep, tick)
                if self._only_timelocks or self._claim.within is not None:
                    lassos = waiting.timelocks(self._options.depth, inputs_help=self._only_timelocks)
                else:
                    lassos = waiting.lassos(self._options.depth)
                for lasso in islice(lassos, _MOST_LASSOS):
                    space.domain.confirm()
                    self._add_lasso(lasso, evidence, negation(network.tests[1]))
                    if len(self._found.traces) == self._options.solutions:
                        break
            except BoundsGrewError:
                self.budget.restart()
            except InputsMatterError as error:
                self.budget.restart()
                inputs |= error.inputs
                space = self._space(network, observers, inputs)
            else:
                return

    def _add_lasso(self, lasso: Lasso, evidence: Evidence, unanswered: Expr) -> None:
        try:
            trace, graph = evidence.trace(lasso.hops, lasso.goal, "", unanswered, lasso.cycle_from)
        except WorkerError as error:
            self.budget.fall_short(error.reason, error.message)
            return
        trace = replace(trace, ending=lasso_ending(self._claim, trace, lasso.stops_time))
        if trace not in self._found.traces:
            self._found = Evidenced((*self._found.traces, trace), self._found.graph or graph)
