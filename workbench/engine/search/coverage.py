"""The findings about machines that need a search: time locks, and transitions that are never taken."""

from collections.abc import Iterator

from workbench.engine.maude.semantics import Semantics
from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import CoveringSearch, Node
from workbench.engine.search.algorithms.deadlock import Deadlocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.properties import decide
from workbench.engine.search.states import DiscreteState, slope
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.traces.evidence import Evidence
from workbench.engine.traces.witness import path_to
from workbench.engine.zones.domain import BoundsGrewError
from workbench.ir.lower.rules import FAULT
from workbench.language.printing import quote, show_label
from workbench.model.expressions import FALSE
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
        while True:
            try:
                return _search(space, job.project, budget, locks), budget.shortfall
            except BoundsGrewError:
                budget.restart()
    except WorkerError as error:
        if error.reason != "unsupported":
            raise
        return list(locks.values()), Undecided(error.reason, error.message)


def _search(space: ZoneGraph, project: Project, budget: Budget, locks: dict[tuple[Ref, ...], Finding]) -> list[Finding]:
    exploration = CoveringSearch(space, budget, SearchOptions(depth=project.settings.search.depth))
    stuck, evidence = Deadlocks(space), Evidence(space, project, ())
    visited: set[Ref] = set()
    hurried: set[DiscreteState] = set()
    for node in exploration.nodes():
        states = tuple(ref for each in node.place.configurations for ref in each.refs)
        visited.update(states)
        if _time_is_free(node):
            continue
        hurried.add(node.place)
        for part in stuck.parts(node.place, node.zone)[:1] if states not in locks and len(locks) < _MOST_LOCKS else ():
            space.domain.confirm()
            trace, _ = evidence.trace(path_to(space, node, part), part, "")
            locks[states] = _lock(trace, "no transition can be taken before the time allowed there runs out")
    space.domain.confirm()
    taken = {ref for command in exploration.taken for ref in command.fired}
    dead = [] if budget.shortfall else list(_never_taken(project, visited, taken))
    if locks or budget.shortfall or not _has_cycle(hurried):
        return [*locks.values(), *dead]
    never = Decide(project, Property("", "eventually", FALSE), budget.seconds_left)
    decision = decide(never, only_timelocks=True)
    budget.shortfall = None if decision.result.traces else decision.undecided
    return [*(_lock(trace, "only steps that let no time pass remain") for trace in decision.result.traces[:1]), *dead]


def _lock(trace: Trace, cause: str) -> Finding:
    states = trace.steps[-1].states
    message = f"Time can stop in {', '.join(quote(ref.id) for ref in states)}: {cause}."
    return Finding("time_lock", "error", message, example=trace.scenario, elements=states)


def _has_cycle(places: set[DiscreteState]) -> bool:
    """Steps can hold up time for ever only by going round places that do not let it run freely."""
    following = {
        place: [edge.target for edge in place.edges or () if edge.target in places and edge.target] for place in places
    }
    return any(
        len(part) > 1 or part[0] in following[part[0]] for part in strong_components(places, following.__getitem__)
    )


def _time_is_free(node: Node) -> bool:
    return any(
        invariant.calm
        and all(
            slope(row, node.place) == 0 or (row.relation != "==" and slope(row, node.place) > 0)
            for row in invariant.rows
        )
        for invariant in node.place.invariants
    )


def _never_taken(project: Project, visited: set[Ref], taken: set[Ref]) -> Iterator[Finding]:
    """Only the first in a row is named: those from a state that is never reached follow from it.

    A template's transition is named once, and only if no instance takes it with any values.
    """
    templates = {machine.id: machine.instance_of or machine.id for machine in project.machines}
    passed = {(templates.get(ref.owner), ref.id.partition(VARIANT_MARK)[0]) for ref in taken}
    for machine in project.machines:
        for each in machine.transitions:
            ref, source = Ref("transition", each.id, machine.id), Ref("state", each.source, machine.id)
            drawn = templates[machine.id], each.id.partition(VARIANT_MARK)[0]
            is_report = any(isinstance(step, Write) and step.target == FAULT for step in each.steps)
            if source in visited and drawn not in passed and not is_report:
                passed.add(drawn)
                label = f" on {quote(text)}" if (text := each.label or show_label(each)) else ""
                targets = " and ".join(map(quote, each.targets or (each.source,)))
                message = f"The transition from {quote(each.source)} to {targets}{label} can never be taken."
                yield Finding("dead_transition", "warning", message, elements=(ref,))
