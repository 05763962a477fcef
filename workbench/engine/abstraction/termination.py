"""Proves that a cycle of actions ends by looking at it alone, whatever has set it off."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product
from math import prod

from workbench.engine.abstraction.evaluation import EffortError, Valuation
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState, Cohort, Timing
from workbench.engine.abstraction.lassos import Lassos
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.lower.fifo_queue import MANY
from workbench.model.expressions import Compare, Value, Var

_EFFORT = 25_000
_MOST_BEGINNINGS = 64


def ends_by_itself(system: System, core: Collection[Action], endless: Collection[Action]) -> bool:
    """What the other `endless` actions write may change at any time."""
    rules, monitor = {each.rule for each in core}, Monitor()
    own = {each for each in system.graph.downstream(core) if each.rule in rules}
    if any(each.kind in ("lazy", "machine") for each in own):
        return False
    cone = Cone(system.index, core, (), monitor.follow, lambda action, key: action in own)
    model = AbstractModel(system, cone, monitor, Precision(), _EFFORT, forgetful=True)
    foreign = {key for each in endless if each not in cone.steps for key in each.provides} & cone.needed
    graph = _LocalGraph(model, {var for var in foreign if isinstance(var, Var)})
    return Lassos(graph, core).are_ruled_out()


class _LocalGraph(AbstractGraph):
    """It begins in the middle of any instant, with any runs waiting and any number of triggers met."""

    def __init__(self, model: AbstractModel, volatile: Collection[Var]) -> None:
        super().__init__(model, (), closing=True)
        self._volatile = [slot for slot in map(model.evaluator.slot, volatile) if slot not in model.evaluator.defaults]

    def beginnings(self) -> list[AbstractState]:
        raised: dict[int, list[str | None]] = defaultdict(lambda: [None])
        for slot, task in self.model.tasks:
            guard = task.command.guard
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

    def _forget(self, state: AbstractState) -> None:
        for slot in self._volatile:
            state.case.values.pop(slot, None)
        super()._forget(state)
