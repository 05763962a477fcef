"""The findings about machines that need a search: time locks, and transitions that are never taken."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import CoveringSearch, ZoneNode, nodes_along
from workbench.engine.search.algorithms.deadlock import Deadlocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.counterexamples import Evidence
from workbench.engine.search.handover import UnbatchableError, can_batch, has_outgrown
from workbench.engine.search.properties import decide
from workbench.engine.search.reductions.symmetry import Symmetry
from workbench.engine.search.states import DiscreteState, slope
from workbench.engine.search.targets import Part, Target
from workbench.engine.search.witness import path_to
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.zones.domain import BoundsGrewError
from workbench.engine.zones.zone import Zone
from workbench.ir.lower.rules import FAULT
from workbench.language.printing import quote, show_label
from workbench.model.expressions import FALSE, TRUE
from workbench.model.findings import Finding
from workbench.model.graphs import strong_components
from workbench.model.machines import VARIANT_MARK
from workbench.model.project import Project, SearchOptions
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.report import Undecided
from workbench.model.steps import Write
from workbench.model.traces import Trace
from workbench.workers.jobs import WorkerError
from workbench.workers.searches import Decide, SearchMachines

_MOST_LOCKS = 10


def search_machines(job: SearchMachines) -> tuple[list[Finding], Undecided | None]:
    budget = Budget(job.seconds, memory_mib=job.project.settings.search.memory_mib)
    locks: dict[tuple[Ref, ...], Finding] = {}
    try:
        space = ZoneGraph(Semantics(Network(job.project)))
        return _MachineSearch(space, job, budget, locks).findings(), budget.shortfall
    except WorkerError as error:
        if error.reason not in ("unsupported", "timeout"):
            raise
        return list(locks.values()), Undecided(error.reason, error.message)


class _MachineSearch:
    def __init__(
        self, space: ZoneGraph, job: SearchMachines, budget: Budget, locks: dict[tuple[Ref, ...], Finding]
    ) -> None:
        self._space = space
        self._job = job
        self._budget = budget
        self._locks = locks
        self._options = SearchOptions(depth=job.project.settings.search.depth)
        self._deadlocks = Deadlocks(space, budget)
        self._evidence = Evidence(space, job.project, ())
        self._used: set[Ref] = set()  # The states that are visited, and the transitions that are taken.
        self._may_hurry_for_ever = True

    def findings(self) -> list[Finding]:
        budget, job = self._budget, self._job
        in_batches = can_batch(self._space, self._options, job.strategy) and not self._space.network.has_gambles
        while True:
            budget.restart()
            try:
                if not self._ends_one_by_one(in_batches):
                    self._search_in_batches()
                break
            except BoundsGrewError:
                continue
            except UnbatchableError:
                in_batches = False
        dead = [] if budget.shortfall else list(_never_taken(job.project, self._used))
        if self._locks or budget.shortfall or not self._may_hurry_for_ever:
            return [*self._locks.values(), *dead]
        never = Decide(job.project, Property("", "eventually", FALSE), budget.seconds_left, strategy=job.strategy)
        decision = decide(replace(never, only_timelocks=True, inputs_help=True))
        traces = decision.result.traces
        budget.shortfall = None if traces else decision.undecided
        return [*(_lock(trace, "only steps that let no time pass remain") for trace in traces[:1]), *dead]

    def _ends_one_by_one(self, in_batches: bool) -> bool:
        space, budget = self._space, self._budget
        exploration = CoveringSearch(space, budget, self._options)
        hurried: set[DiscreteState] = set()
        for node in exploration.explore():
            self._used.update(_states_of(node.discrete))
            if not _time_is_free(node.discrete):
                hurried.add(node.discrete)
                self._note_lock(node)
            if in_batches and has_outgrown(space, budget, len(exploration.waiting), self._job.strategy):
                return False
        space.domain.confirm()
        self._used.update(ref for command in exploration.taken for ref in command.fired)
        self._may_hurry_for_ever = _has_cycle(hurried)
        return True

    def _search_in_batches(self) -> None:
        from workbench.engine.search.batch.coverage import used_parts
        from workbench.engine.search.batch.search import leads

        space, budget = self._space, self._budget
        budget.restart()
        locked = Target(self._locked_parts, (), lambda command: command.kind != "input")
        for path, _ in leads(space, budget, locked, TRUE, [], self._job.strategy.hull):
            for node in nodes_along(space, path, TRUE, Symmetry(space, [])):
                if fault := space.fault(node.discrete, node.zone):
                    budget.fall_short("unsupported", fault)
                self._note_lock(node)
            if len(self._locks) == _MOST_LOCKS:
                break
        if not budget.shortfall:
            self._used |= used_parts(space, budget, list(_transitions_to_cover(space.network)))

    def _locked_parts(self, state: DiscreteState, zone: Zone) -> list[Part]:
        if _time_is_free(state) or _states_of(state) in self._locks or len(self._locks) == _MOST_LOCKS:
            return []
        return [Part(each) for each in self._deadlocks.parts(state, zone)]

    def _note_lock(self, node: ZoneNode) -> None:
        for part, _ in self._locked_parts(node.discrete, node.zone)[:1]:
            self._space.domain.confirm()
            trace, _ = self._evidence.trace(path_to(self._space, node, part), part, "")
            cause = "no transition can be taken before the time allowed there runs out"
            self._locks[_states_of(node.discrete)] = _lock(trace, cause)


def _states_of(state: DiscreteState) -> tuple[Ref, ...]:
    return tuple(ref for each in state.configurations for ref in each.refs)


def _lock(trace: Trace, cause: str) -> Finding:
    states = trace.steps[-1].states
    message = f"Time can stop in {', '.join(quote(ref.id) for ref in states)}: {cause}."
    return Finding("time_lock", "error", message, example=trace.scenario, elements=states)


def _has_cycle(discrete_states: set[DiscreteState]) -> bool:
    """Whether the discrete states lie on a cycle of their own.

    Steps can hold up time for ever only by going round states that do not let it run freely.
    """
    following = {
        discrete: [edge.target for edge in discrete.edges or () if edge.target in discrete_states and edge.target]
        for discrete in discrete_states
    }
    return any(
        len(part) > 1 or part[0] in following[part[0]]
        for part in strong_components(discrete_states, following.__getitem__)
    )


def _time_is_free(discrete: DiscreteState) -> bool:
    return any(
        invariant.may_delay
        and all(
            slope(row, discrete) == 0 or (row.relation != "==" and slope(row, discrete) > 0) for row in invariant.rows
        )
        for invariant in discrete.invariants
    )


def _never_taken(project: Project, used: set[Ref]) -> Iterator[Finding]:
    """The findings about transitions that are never taken.

    Only the first in a row is named: those from a state that is never reached follow from it.

    A template's transition is named once, and only if no instance takes it with any values.
    """
    templates = {machine.id: machine.instance_of or machine.id for machine in project.machines}
    passed = {(templates.get(ref.owner), ref.id.partition(VARIANT_MARK)[0]) for ref in used if ref.kind == "transition"}
    for machine in project.machines:
        for each in machine.transitions:
            ref, source = Ref("transition", each.id, machine.id), Ref("state", each.source, machine.id)
            drawn = templates[machine.id], each.id.partition(VARIANT_MARK)[0]
            is_report = any(isinstance(step, Write) and step.target == FAULT for step in each.steps)
            if source in used and drawn not in passed and not is_report:
                passed.add(drawn)
                label = f" on {quote(text)}" if (text := each.label or show_label(each)) else ""
                targets = " and ".join(map(quote, each.targets or (each.source,)))
                message = f"The transition from {quote(each.source)} to {targets}{label} can never be taken."
                yield Finding("dead_transition", "warning", message, elements=(ref,))


def _transitions_to_cover(network: Network) -> Iterator[Ref]:
    """The transitions that some run should take.

    Those that lead straight in from an initial or history state are part of another step.
    """
    for layout in network.layouts:
        seen = {state.id for state in layout.machine.states if not layout.is_passed_through(state.id)}
        seen.update(layout.stopovers())
        yield from (
            Ref("transition", each.id, layout.machine.id) for each in layout.machine.transitions if each.source in seen
        )
