"""Proves that a cycle of actions ends by looking at it alone, whatever has set it off."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product
from math import prod

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import Valuation
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState, Cohort, Timing
from workbench.engine.abstraction.lassos import Lassos
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.lower.fifo_queue import MANY
from workbench.model.expressions import Compare, Value, Var, conjuncts
from workbench.model.graphs import cycles_among

_EFFORT = 25_000
_MOST_STEPS = 8000  # A larger cone takes longer to compile than the search may take.
_MOST_BEGINNINGS = 64


def ends_by_itself(system: System, core: Collection[Action], cycles: Collection[Action]) -> bool:
    """Whether the core is proved to come to rest from any state. Only what the `cycles` set off can run for ever."""
    graph, rules = system.graph, {each.rule for each in core}
    endless, following = graph.downstream(cycles), graph.downstream(core)
    if _ends(system, core, {each for each in following if each.rule in rules}, endless):
        return True
    if any(each.kind in ("lazy", "machine") for each in core):
        return False
    # Then with all that the core sets off. A run without an end stays in one instant, or has instants without an end.
    at_once = graph.downstream(_within_instants(cycles), at_once=True)
    spinning = _within_instants(core)
    if spinning and not _ends(system, spinning, graph.downstream(spinning, at_once=True), at_once):
        return False
    return not any(each.timer for each in core) or _ends(system, core, following, endless, is_at_rest=True)


def _within_instants(actions: Collection[Action]) -> list[Action]:
    """Those that lie on a cycle without a wait."""
    named = {each.name: each for each in actions}

    def woken(action: Action) -> list[Action]:
        return [
            named[link.target]
            for link in action.links
            if not link.delay and link.delay is not None and link.target in named
        ]

    return [each for group in cycles_among(actions, woken) for each in group]


def _ends(
    system: System,
    core: Collection[Action],
    own: Collection[Action],
    endless: Collection[Action],
    is_at_rest: bool = False,
) -> bool:
    """Searches the `own` actions alone. What the other `endless` ones write may change at any time."""
    if any(each.kind in ("lazy", "machine") for each in own):
        return False
    monitor = Monitor()
    cone = Cone(system.index, core, (), monitor.follow, lambda action, key: action in own, most_steps=_MOST_STEPS)
    if cone.size > _MOST_STEPS:
        return False
    outsiders = {each for each in endless if each not in cone.steps}
    # What they wake runs more often than this search sees. A core that begins with any backlog is covered as it is.
    driven = [each for each in cone.steps if not outsiders.isdisjoint(system.graph.predecessors(each))]
    outsiders.update(each for each in system.graph.downstream(driven) if is_at_rest or each not in core)
    volatile = {key for each in outsiders for key in each.provides & cone.needed if isinstance(key, Var)}
    model = AbstractModel(system, cone, monitor, Precision(), _EFFORT, forgetful=True, volatile=volatile)
    graph = _LocalGraph(model, is_at_rest)
    try:
        return Lassos(graph, core).are_ruled_out()
    except EffortError:
        return False


class _LocalGraph(AbstractGraph):
    """The abstract graph of one component alone. A graph that begins in any state, with any runs waiting.

    Unless it begins at rest, it does so in the middle of an instant, with any number of triggers met.
    """

    def __init__(self, model: AbstractModel, is_at_rest: bool) -> None:
        super().__init__(model, (), closing=True)
        self._is_at_rest = is_at_rest

    def beginnings(self) -> list[AbstractState]:
        raised: dict[int, list[str | None]] = defaultdict(lambda: [None])
        for slot, task in () if self._is_at_rest else self.model.tasks:
            guard, *_ = conjuncts(task.command.guard)
            value = guard.right if task.kind == "resume" and isinstance(guard, Compare) else MANY
            assert isinstance(value, Value)
            raised[slot].append(self._evaluator.encoder.value(value))
        if prod(map(len, raised.values())) > _MOST_BEGINNINGS:
            raise EffortError
        states = []
        for terms in product(*raised.values()):
            values = {slot: term for slot, term in zip(raised, terms, strict=True) if term}
            states.append(AbstractState(Valuation({**values}), Timing(current=Cohort(), is_timed=True)))
            states[-1].closed = True
        return states
