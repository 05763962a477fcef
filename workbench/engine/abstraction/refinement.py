"""Counterexample-guided refinement: search, replay each candidate, and remember whatever broke a replay."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from workbench.engine.abstraction.concretization import SpuriousError
from workbench.engine.abstraction.effort import EffortError
from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.lessons import Lessons
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Doubt, Fault, Monitor
from workbench.engine.abstraction.questions import FEW_RULES, Question
from workbench.engine.abstraction.visibility import InterferenceError, used_twice
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action, Key
from workbench.model.outcomes import Outcome, Proved, Shown, Unsettled

if TYPE_CHECKING:
    from workbench.engine.abstraction.symbolic.search import SymbolicSearch

_LEAST_TO_REFINE = 0.2  # With less of the usual effort, a search that runs out is not followed by a larger one.
_MOST_ROUNDS = 8
_MOST_RETIMINGS = 3
GENEROSITY = 6
_MOST_ACTIONS = 100  # Of a search that remembers where every run waits, at the usual effort.
_MANY_TASKS = 6
_EFFORT_TO_COMPILE = 6  # One step.
_MOST_TO_COMPILE = 3  # Times the effort of the search itself. A larger cone would not be searched to its end.
_MOST_FAILURES = 4  # Of one fault at one precision.


_Search: TypeAlias = tuple[AbstractModel, "SymbolicSearch | None"]


class Refinement:
    """The refinement loop for one question, and its results so far.

    `shown` has the faults that were replayed. Those in `open` are neither shown nor ruled out.
    """

    def __init__(self, question: Question) -> None:
        self.shown: dict[object, tuple[Fault, Shown]] = {}
        self.open: dict[object, Fault] = {}
        self.gave_up = True  # Not even the first search ended, so any fault may be there.
        self.effort = 0
        self._scale = 1.0
        self._is_symbolic = False
        self._was_short = False  # Some search has run out of effort.
        self._shortfalls = 0
        self._paused: dict[object, _Search] = {}  # A SAT search that has run out of effort goes on in the next attempt.
        self._may_start_anywhere = question.starts_anywhere  # Until such a search has ended.
        self._is_misled = False  # The solver's paths have failed, and nothing is left to refine.
        self._seemed_certain: dict[object, Fault] = {}  # A possible one of these is given one more try.
        self._lessons = Lessons(question.system.parameters)
        self._question = question
        self._system = question.system
        self._settled: set[object] | None = None  # Once a search has covered every run, the only faults that can be.

    def outcome(self) -> Outcome:
        if self.open or (self.gave_up and not self.shown):
            return Unsettled("limit")
        return next((shown for _, shown in self.shown.values()), Proved())

    @property
    def is_answered(self) -> bool:
        question = self._question
        self.open = {identity: fault for identity, fault in self.open.items() if question.is_wanted(fault, True)}
        hopeful = (each for each in self._seemed_certain.values() if each.identity in self.shown)
        if question.needs_proof and any(self._is_sought(each, True) for each in hopeful):
            return False
        return (
            not (self.open or self.gave_up) or question.is_exhausted() or bool(self.shown and not question.needs_proof)
        )

    @property
    def needs_more(self) -> bool:
        """Whether more effort could change the answer."""
        return self._was_short and not self.is_answered

    def is_larger_than(self, steps: float) -> bool:
        """Whether even its first cone has more steps, or more than any search takes on."""
        return self._first[0].size > min(steps, self._question.most_steps)

    def run(self) -> "Refinement":
        """Refines until the question is answered or the effort is spent.

        A small project has few questions, so a hard one gets a second try with more effort.
        """
        self.attempt(1)
        if self.needs_more and len(self._system.rules) <= FEW_RULES:
            self.attempt(GENEROSITY)
        return self

    def attempt(self, scale: float, symbolic: bool = False) -> "Refinement":
        """Searches with that many times the question's effort, and keeps what earlier attempts have found.

        Listing the states is quickest if they are few. With `symbolic` a SAT solver is used instead where it can be.
        """
        self._scale, self._was_short = scale, False
        self._is_symbolic = symbolic and self._question.is_symbolic and not self._is_misled
        while True:
            try:
                self._refine(*self._first)
            except InterferenceError as error:
                self._question.visibility.show(error.variables)
                self._paused.clear()
                del self._first
            else:
                return self

    @cached_property
    def _first(self) -> tuple[Cone, Monitor]:
        return self._question.first_cone()

    def _refine(self, first: Cone, monitor: Monitor) -> None:
        if self._may_start_anywhere and not any(each.kind == "machine" for each in first.actions):
            self._search_from_anywhere(first, monitor)
        is_hasty = self._scale < GENEROSITY and self._question.needs_proof
        if self._was_short and (self._scale < _LEAST_TO_REFINE or (is_hasty and not self._lessons.suspects)):
            return
        if not self.is_answered:
            self._search_from_the_start(first)
        self._seemed_certain.clear()

    def _search_from_anywhere(self, first: Cone, monitor: Monitor) -> None:
        shortfalls = self._shortfalls
        for precision, is_complete in self._question.first_searches(first):
            for _ in range(_MOST_RETIMINGS):
                deadlines = self._lessons.deadlines
                self._search(first, monitor, precision._replace(deadlines=deadlines), is_complete)
                if self.is_answered:
                    return
                if deadlines == self._lessons.deadlines:
                    break
        self._may_start_anywhere = self._shortfalls > shortfalls

    def _search_from_the_start(self, first: Cone) -> None:
        """With only some of the rules a search can show a fault. With all that have a say it can also rule one out."""
        scopes = [(each, False) for each in (self._lessons.suspects, first.actions) if each]
        tried: set[object] = set()
        for seeds, is_complete in scopes + [(first.actions, True)] * self._question.needs_proof:
            shortfalls = self._shortfalls
            for _ in range(_MOST_ROUNDS):
                cone, monitor = self._cone(first, seeds, is_complete)
                precision = self._lessons.from_the_start(is_complete)
                if is_complete and len(cone.actions) > _MOST_ACTIONS * self._scale:
                    self._was_short = True
                    break
                if (search := (frozenset(cone.actions), precision.tracked, is_complete)) in tried:
                    break
                tried.add(search)
                self._search(cone, monitor, precision, is_complete)
                if self.is_answered:
                    return
            if self._shortfalls > shortfalls and self._scale < GENEROSITY and self._is_symbolic:
                return  # A wider cone would run out too.

    def _cone(self, first: Cone, seeds: Collection[Action], is_complete: bool) -> tuple[Cone, Monitor]:
        graph, monitor_keys = self._system.graph, self._question.monitor(first).keys
        scope = set(seeds)

        def is_at_hand(action: Action, key: Key) -> bool:
            if key in monitor_keys:
                return action in scope
            if action.kind == "stimulus" and not isinstance(key, tuple):
                return key in self._lessons.tracked
            if is_complete or action in scope or action.kind in ("stimulus", "tick", "expiry"):
                return True
            if isinstance(key, tuple):  # Another rule is needed to set off one that nothing from outside can.
                return not any(each.kind in ("stimulus", "tick", "expiry") for each in graph.providers[key])
            return key in self._lessons.tracked and key not in self._system.inputs

        return self._question.cone(seeds, is_at_hand, whole=True)

    def _search(self, cone: Cone, monitor: Monitor, precision: Precision, is_complete: bool) -> None:
        """Learns from the paths that fail. A complete search that ends rules out what it does not find."""
        question = self._question
        effort = question.effort.symbolic if self._is_symbolic else question.effort[precision.control]
        if cone.size > min(question.most_steps, _MOST_TO_COMPILE * effort * self._scale / _EFFORT_TO_COMPILE):
            self.effort += _EFFORT_TO_COMPILE * cone.size // 2
            self._was_short, self._shortfalls = True, self._shortfalls + 1
            return
        key = frozenset(cone.actions), precision, self._is_symbolic
        model, symbolic = self._paused.pop(key) if key in self._paused else self._compiled(cone, monitor, precision)
        model.evaluator.effort, model.evaluator.most_effort = 0, int(effort * self._scale)
        shortfalls = self._shortfalls
        failures: Counter[object] = Counter()
        found: dict[object, Fault] = {}
        try:
            for fault, state in symbolic.candidates() if symbolic else self._listed(model):
                found[identity := fault.identity] = fault
                if isinstance(state, str):
                    if identity not in self.shown:
                        self.open[identity], self._was_short = fault, True
                        self._shortfalls += state == "undecided"
                elif self._is_sought(fault, not state.case.unsure) and failures[identity] < _MOST_FAILURES:
                    if not self._replays(model, fault, state, is_listed=not symbolic):
                        failures[identity] += 1
                        if precision.control and self._lessons.tracked != precision.tracked:
                            return
                    elif (precision.control or question.is_exhausted()) and self.is_answered:
                        return
        except EffortError:
            self._was_short, self._shortfalls = True, self._shortfalls + 1
            return
        finally:
            self.effort += model.evaluator.effort
            for witness in symbolic.unfollowed if symbolic else ():
                self._lessons.learn_from_witness(precision, witness)
            if symbolic and self._shortfalls > shortfalls:
                self._paused[key] = model, symbolic
        if symbolic and precision.control and self._shortfalls == shortfalls and found.keys() & self.open.keys():
            self._was_short = self._is_misled = True  # Listing finds the shortest path, which may replay.
        if is_complete:
            self._settled, self.gave_up = set(found) if self._settled is None else self._settled & set(found), False
            self.open = {identity: fault for identity, fault in self.open.items() if identity in found}

    def _replays(self, model: AbstractModel, fault: Fault, state: AbstractState, is_listed: bool) -> bool:
        """Whether the path is real as it stands. If not, the next search learns from it."""
        question, identity = self._question, fault.identity
        try:
            _, shown = self.shown[identity] = question.confirmed(model, fault, state)
        except SpuriousError as error:
            if is_listed and (disturbed := used_twice(model, state)):
                raise InterferenceError(disturbed) from None
            self.open |= {} if identity in self.shown else {identity: fault}
            blamed = error.blamed
        else:
            self.open.pop(identity, None)
            question.on_shown(*self.shown[identity])
            if state.case.unsure or not shown.unknowns:
                return True
            blamed = question.doubted
        self._seemed_certain |= {} if state.case.unsure else {identity: fault}
        self._lessons.learn_from_replay(model.precision, state, blamed)
        return False

    def _compiled(self, cone: Cone, monitor: Monitor, precision: Precision) -> _Search:
        question = self._question
        self.effort += _EFFORT_TO_COMPILE * cone.size
        volatile = () if precision.control else question.visibility.volatile_in(cone, question.pool)
        model = AbstractModel(self._system, cone, monitor, precision, 0, volatile=volatile)
        if not self._is_symbolic or model.machines or model.reads_clocks:
            return model, None
        from workbench.engine.abstraction.symbolic.search import SymbolicSearch

        return model, SymbolicSearch(model, question.roots, question.always, self._is_sought)

    def _listed(self, model: AbstractModel) -> Iterable[tuple[Fault, AbstractState | Doubt]]:
        question = self._question
        is_quiet = not model.precision.control and len(model.tasks) >= _MANY_TASKS and question.converges(model)
        return () if is_quiet else question.candidates(question.graph(model))

    def _is_sought(self, fault: Fault, is_sure: bool) -> bool:
        if (known := self.shown.get(fault.identity)) and not (is_sure and known[1].unknowns):
            return False
        return self._question.is_wanted(fault, is_sure) and (self._settled is None or fault.identity in self._settled)
