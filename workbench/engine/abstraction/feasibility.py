"""Which links of the dependency graph some state can take. The others lie behind tests that contradict each other."""

from collections.abc import Iterable

from workbench.engine.abstraction.evaluation import EffortError, Valuation
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.observations import TimerStarted, Woken

_EFFORT = 5000


def never_started(system: System, action: Action, targets: Iterable[str]) -> set[str]:
    """Those of the targets that the task starts from no state at all."""
    unseen, monitor = set(targets), Monitor()
    keys = [("starts", each) for each in unseen]
    cone = Cone(system.index, [action], keys, monitor.follow, lambda action, key: False)
    model = AbstractModel(system, cone, monitor, Precision(any_wakings=True), _EFFORT)
    try:
        cases = model.after(model.compiled(action.command, action, is_lean=True), Valuation({}))
    except EffortError:
        return set()
    marks = {mark for case in cases for mark in case.marks}
    woken = (each.task for each in marks if isinstance(each, Woken))
    return unseen.difference(woken, (each.timer for each in marks if isinstance(each, TimerStarted)))
