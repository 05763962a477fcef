"""Which links of the dependency graph some state can take. The others lie behind tests that contradict each other."""

from collections.abc import Container, Iterable, Iterator

from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.evaluation import Valuation
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.observations import TimerStarted, Woken
from workbench.model.expressions import FALSE, Expr, rewrite
from workbench.model.plain import PlainStep, branch
from workbench.model.steps import Branch

_EFFORT = 5000


def never_started(system: System, action: Action, targets: Iterable[str], origins: set[str] | None) -> set[str]:
    """Those of the targets that the task starts from no state at all, in a run that one of the `origins` began."""
    unseen, monitor = set(targets), Monitor()
    keys = [("starts", each) for each in unseen]
    cone = Cone(system.index, [action], keys, monitor.follow, lambda action, key: False)
    if origins is not None:
        tests = system.sources.automations.each[action.rule].trigger_tests()
        failing = {*tests.values()} - {test for name, test in tests.items() if name in origins}
        cone.steps[action] = list(_with_failing(cone.steps[action], failing))
    model = AbstractModel(system, cone, monitor, Precision(any_wakings=True), _EFFORT)
    try:
        cases = model.after(model.compiled(action.command, action, is_lean=True), Valuation({}))
    except EffortError:
        return set()
    marks = {mark for case in cases for mark in case.marks}
    woken = (each.task for each in marks if isinstance(each, Woken))
    return unseen.difference(woken, (each.timer for each in marks if isinstance(each, TimerStarted)))


def _with_failing(steps: Iterable[PlainStep], tests: Container[Expr]) -> Iterator[PlainStep]:
    for step in steps:
        if isinstance(step, Branch):
            condition = rewrite(step.condition, lambda node: FALSE if node in tests else node)
            yield branch(condition, list(_with_failing(step.then, tests)), list(_with_failing(step.otherwise, tests)))
        else:
            yield step
