"""What is asked of the abstraction: which faults, from which roots, and in which cone."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from workbench.engine.abstraction.concretization import Replay, SpuriousError
from workbench.engine.abstraction.convergence import Written, writes_by_instant
from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.exploration import explore
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.system import System
from workbench.engine.abstraction.visibility import Visibility
from workbench.ir.cones import Admission, Cone
from workbench.ir.dependencies import Action, Key
from workbench.model.expressions import Var
from workbench.model.outcomes import Shown

FEW_RULES = 25
_MOST_STEPS = 60_000
_MOST_STEPS_AMONG_MANY = 6000  # A longer turn rarely helps a larger cone, and other questions are waiting.


class Effort(NamedTuple):
    """What one search may do, in units of a few microseconds that do not depend on the machine."""

    first: int = 100_000
    refined: int = 50_000
    symbolic: int = 130_000


class Question:
    """Whether a monitor can report a fault. A subclass says which faults, and may search for them in its own way."""

    effort = Effort()
    needs_proof = True  # Otherwise the answer is only a warning, and the search stops where showing one gets hard.
    starts_anywhere = True
    is_symbolic = False  # Its monitor gives its faults as tests, so a SAT solver can look for them.

    def __init__(self, system: System, seeds: Iterable[Action], roots: Iterable[Action]) -> None:
        self.system = system
        self.seeds = list(seeds)
        self.roots = list(roots)
        self.always: list[Action] = []
        self.pool = system.graph.downstream([*self.roots, *self.seeds])
        self.doubted: set[Var] = set()  # A path needed values of these, and its replay may have used unknowns instead.
        self.visibility = Visibility(system, is_partial=False)
        self.is_wanted: Callable[[Fault, bool], bool] = lambda fault, is_sure: True
        self.is_exhausted: Callable[[], bool] = lambda: False  # No fault is wanted any more.
        self.wants_guesses: Callable[[], bool] = lambda: True  # Some fault is wanted that is only possible.
        self.on_shown: Callable[[Fault, Shown], None] = lambda fault, shown: None

    @property
    def most_steps(self) -> int:
        """The size past which a cone is not searched at any effort."""
        return _MOST_STEPS if self.needs_proof and len(self.system.rules) <= FEW_RULES else _MOST_STEPS_AMONG_MANY

    def monitor(self, cone: Cone | None) -> Monitor:
        """Makes the monitor: without a cone one for a first look, and with the cone of that look the final one."""
        return Monitor()

    def first_searches(self, cone: Cone) -> list[tuple[Precision, bool]]:
        """The precisions of the searches that start in any state, each with whether it covers every run."""
        return [(Precision(), True)]

    def converges(self, model: AbstractModel) -> bool:
        """Whether what the tasks of an instant can write rules the faults out, whatever their order."""
        try:
            return all(map(partial(self.is_harmless, model), writes_by_instant(model, self.roots, self.always)))
        except EffortError:
            return False

    def is_harmless(self, model: AbstractModel, written: Written) -> bool:
        return False

    def candidates(self, graph: AbstractGraph) -> Iterator[tuple[Fault, AbstractState]]:
        return explore(graph, self.wants_guesses)

    def confirmed(self, model: AbstractModel, fault: Fault, state: AbstractState) -> tuple[Fault, Shown]:
        """Replays the path to a candidate fault. Raises SpuriousError."""
        replay = Replay(model, state.path())
        for seen, values in replay.run.faults.items():
            if seen.identity == fault.identity:
                return seen, Shown(replay.scenario, values, self.unknowns(replay, state))
        raise SpuriousError(replay.blamed)

    def unknowns(self, replay: Replay, state: AbstractState) -> tuple[str, ...]:
        if not state.case.unsure:
            self.doubted.update(replay.blamed if replay.doubts else ())
            return tuple(replay.doubts)
        timers = (each.step.action.timer for each in state.path() if each.step.action)
        return tuple(replay.unknowns or dict.fromkeys(each.unknown for each in timers if each and each.unknown))

    def graph(self, model: AbstractModel) -> AbstractGraph:
        return AbstractGraph(model, self.roots_of(model), self.always)

    def roots_of(self, model: AbstractModel) -> list[Action]:
        """A search from the initial state needs all the roots of its cone, to get the runs to where they wait."""
        return model.roots if model.precision.control else self.roots

    def first_cone(self) -> tuple[Cone, Monitor]:
        """The cone for the searches that start in any state."""
        return self.cone(self.seeds, self.is_in_pool, whole=False)

    def is_in_pool(self, action: Action, key: Key) -> bool:
        return action in self.pool and not self.visibility.hides(key)

    def cone(self, seeds: Collection[Action], allowed: Admission, whole: bool) -> tuple[Cone, Monitor]:
        return self.with_final_monitor(self.cone_of(self.monitor(None), seeds, allowed, whole), seeds, allowed, whole)

    def with_final_monitor(
        self, cone: Cone, seeds: Collection[Action], allowed: Admission, whole: bool
    ) -> tuple[Cone, Monitor]:
        """Goes from the cone of a first look to the monitor for it, and to the cone that this monitor needs."""
        first = self.monitor(None)
        if cone.size > self.most_steps:
            return cone, first
        if {*_keys(monitor := self.monitor(cone))} != {*_keys(first)}:
            cone = self.cone_of(monitor, seeds, allowed, whole)
        return cone, monitor

    def cone_of(self, monitor: Monitor, seeds: Iterable[Action], allowed: Admission, whole: bool) -> Cone:
        return Cone(self.system.index, seeds, _keys(monitor), monitor.follow, allowed, whole, self.most_steps)


def _keys(monitor: Monitor) -> list[Key]:
    return [*monitor.keys, *monitor.transient, *monitor.lasting]
