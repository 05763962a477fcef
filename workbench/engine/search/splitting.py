"""Decides whether a condition can be reached from smaller parts of the project, one for each of its alternatives."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from workbench.engine.network import Network
from workbench.engine.search.algorithms.covering import CoveringSearch
from workbench.engine.search.budget import Budget
from workbench.engine.search.reductions.idle_regions import without_idle_regions
from workbench.engine.search.reductions.localization import Localization
from workbench.engine.search.targets import Target, condition_target
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.semantics import Semantics
from workbench.engine.zones.domain import BoundsGrewError
from workbench.ir.slicing import Slicer
from workbench.model.expressions import And, Expr, Not, Or, any_of, negation, variables_in
from workbench.model.footprints import (
    follows_whole_things,
    machine_expressions,
    property_expressions,
    reads,
    writing_only,
)
from workbench.model.project import Project, SearchOptions
from workbench.model.properties import Property
from workbench.workers.jobs import WorkerError

_MOST_LOCAL_STATES = 300


def reduced(project: Project, claim: Property) -> Project:
    """Cuts the project down for one property.

    Without the regions, and the writes of rules, that nothing in the slice reads.
    """
    # For these, any step counts, whatever it changes.
    if (
        claim.kind in ("no_deadlock", "possibly_always")
        or project.effects
        or any(map(follows_whole_things, project.rules))
    ):
        return project
    asked = property_expressions(claim)
    if not claim.is_query:  # Without fairness, any region can hold up the rest.
        project = without_idle_regions(project, asked)
    asked += [each for machine in project.machines for each in machine_expressions(machine)]
    read = {var for each in asked for var in variables_in(each)}.union(*map(reads, project.rules))
    # A counterexample is replayed with every write, so it needs a value for each parameter.
    parameters = {each.var for each in project.variables if each.type == "parameter"}
    rules = tuple(writing_only(rule, read) if parameters.isdisjoint(reads(rule)) else rule for rule in project.rules)
    return project if rules == project.rules else replace(project, rules=rules)


def reaching_graph(project: Project, sought: Expr) -> tuple[ZoneGraph, Target]:
    network = Network(project, [sought])
    graph = ZoneGraph(Semantics(network), only_reaching=True)
    return graph, condition_target(graph, network.tests[0], network.names_pseudo_state(sought))


class Splitting:
    """Decides a condition one alternative at a time.

    Each alternative of the condition is tried on a few neighbourhoods, and then decided on its own slice.
    """

    def __init__(self, project: Project, sought: Expr, budget: Budget) -> None:
        self._project = project
        self._alternatives = list(_disjuncts(sought))
        self._budget = budget
        self._states = 0

    def settles(self, search: Callable[[Project, Expr], bool]) -> bool:
        """Whether the whole need not be searched. `search` decides a slice, and says whether it has found a run."""
        slicer, localization = Slicer(self._project), Localization(self._project)
        slices: dict[object, list[Expr]] = {}
        for alternative in self._alternatives:
            nearby = localization.around(alternative) if localization.applies else ()
            if any(self._excludes(part, alternative) for part in nearby):
                continue
            part = slicer.for_property(Property("", "never", alternative))
            if self._is_whole(reduced(part, Property("", "never", alternative))):
                timeless = without_idle_regions(part, [alternative], with_timed=True)
                if self._is_whole(timeless) or not self._excludes(timeless, alternative):
                    return False
            else:
                slices.setdefault(tuple(map(id, (*part.rules, *part.machines))), []).append(alternative)
        for alternatives in slices.values():
            claim = Property("", "never", any_of(alternatives))
            if self._is_whole(part := reduced(slicer.for_property(claim), claim)):
                return False
            found = search(part, claim.condition)
            self._states += self._budget.states
            if found or self._budget.shortfall:
                return found
        self._budget.states = self._states
        return True

    def _is_whole(self, part: Project) -> bool:
        return len(part.rules) == len(self._project.rules) and part.machines == self._project.machines

    def _excludes(self, part: Project, condition: Expr) -> bool:
        """Whether a short search covers all of the part, and finds neither the condition nor a fault."""
        with suppress(WorkerError):
            graph, target = reaching_graph(reduced(part, Property("", "never", condition)), condition)
            while True:
                budget = Budget(self._budget.seconds_left, _MOST_LOCAL_STATES)
                with suppress(BoundsGrewError):
                    for node in CoveringSearch(graph, budget, SearchOptions()).explore():
                        if target.parts(node.discrete, node.zone):
                            return False
                    graph.domain.confirm()
                    self._states += budget.states
                    return budget.shortfall is None
        return False


def _disjuncts(condition: Expr) -> Iterator[Expr]:
    operands: Iterable[Expr] = ()
    if isinstance(condition, Or):
        operands = condition.operands
    elif isinstance(condition, Not) and isinstance(condition.operand, And):
        operands = map(negation, condition.operand.operands)
    else:
        yield condition
    for operand in operands:
        yield from _disjuncts(operand)
