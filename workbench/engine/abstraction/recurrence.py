"""Which links of the dependency graph can be taken for ever while the world keeps still.

What recurs needs a cause that recurs. A task must be woken again and again, and a variable must be given two values
in turn, or else it settles and every test of it comes out one way. A SAT solver says whether all that can be met.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, partial

from workbench.engine.abstraction.effort import EffortError, EffortMeter
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Circuit, Signal
from workbench.engine.abstraction.symbolic.solving import CircuitSolver
from workbench.engine.abstraction.system import System
from workbench.ir.constant_folding import substituted
from workbench.ir.cycles import LastingCycles, goes_on
from workbench.ir.dependencies import Action
from workbench.ir.observations import RunChanged
from workbench.ir.outlines import TOP, CommandOutline
from workbench.model.events import CALENDAR
from workbench.model.expressions import FALSE, And, Compare, Expr, Not, Or, Value, Var, variables_in
from workbench.model.plain import Drift, PlainStep
from workbench.model.steps import Branch, Write

_LEAST_EFFORT, _EFFORT_PER_ACTION = 200_000, 50


class Recurrence:
    """The conditions for each step to recur, as a formula that grows as it is asked."""

    def __init__(self, system: System, cycles: LastingCycles) -> None:
        self._system = system
        self._graph = graph = system.graph
        self._cycles = cycles
        self._endless = graph.downstream(each for group in cycles.groups(graph.actions.values()) for each in group)
        self._circuit = Circuit()
        self._meter = EffortMeter(_LEAST_EFFORT + _EFFORT_PER_ACTION * len(graph.actions))
        self._solver = CircuitSolver(self._circuit, lambda solver, bit: None, self._meter)
        self._claims: dict[Hashable, Signal] = {}
        self._unsupported: list[tuple[Signal, Callable[[], Signal]]] = []
        self._equalities: dict[Var, list[Signal]] = defaultdict(list)
        self._block = cache(self._entry_of)
        self._resumed_by = cache(self._later_tasks_of)
        self._moves = cache(self._keeps_changing)
        self._can_be = cache(self._keeps_coming_out)

    def dies_out(self, action: Action, target: Action) -> bool:
        """Whether the action is proved to set the target off only finitely often."""
        try:
            link = self._link(action, target)
            while self._unsupported:
                claim, support = self._unsupported.pop()
                self._solver.add([self._solver.literal(-claim), self._solver.literal(support())])
            return not self._solver.solve([self._solver.literal(link)])
        except EffortError:
            return False

    def _claim(self, subject: Hashable, support: Callable[[], Signal] | None = None) -> Signal:
        """An input that may hold only if its support does."""
        if subject not in self._claims:
            self._claims[subject] = self._circuit.input(is_choice=False)
            self._unsupported += [(self._claims[subject], support)] if support else []
        return self._claims[subject]

    def _recurs(self, action: Action) -> Signal:
        return self._claim(action, partial(self._is_woken, action)) if action in self._endless else NO

    def _is_woken(self, action: Action) -> Signal:
        if action.kind == "machine":
            return YES
        links = (self._link(each, action) for each in self._graph.predecessors(action))
        needs = [self._circuit.any_of(links)]
        if goes_on(action) and self._cycles.caused_once(action.rule) is None:
            needs.append(self._is_restarted(action.rule))
        return self._circuit.all_of(needs)

    def _is_restarted(self, rule: str) -> Signal:
        beginnings = (each for each in self._graph.by_rule[rule] if each.kind in ("start", "lazy"))
        return self._circuit.any_of(map(self._recurs, beginnings))

    def _link(self, action: Action, target: Action) -> Signal:
        if action not in self._endless or "machine" in (action.kind, target.kind):
            return self._recurs(action)
        sites = self._outline(action).sites.get(("starts", target.name))
        return self._circuit.any_of(self._step(action, each) for each in sites) if sites else self._recurs(action)

    def _keeps_changing(self, var: Var) -> Signal:
        """Whether the variable changes again and again."""
        system = self._system
        if var.scope == "hidden" or var in CALENDAR or var in system.clocks or var in system.symbols.temporaries:
            return YES
        writers = [each for each in self._graph.providers.get(var, ()) if each in self._endless]
        return self._claim(var, partial(self._gets_two_values, var, writers)) if writers else NO

    def _gets_two_values(self, var: Var, writers: list[Action]) -> Signal:
        circuit = self._circuit
        twice = [self._recurs(each) for each in writers if each.kind == "machine"]
        by_value: dict[Expr, list[Signal]] = defaultdict(list)
        for action in (each for each in writers if each.kind != "machine"):
            outline = self._outline(action)
            for number in outline.sites[var]:
                step = outline.steps[number]
                assert isinstance(step, Write | Drift)
                by_value[step.value if isinstance(step, Write) else step.outcome].append(self._step(action, number))
        once = NO
        for value, steps in by_value.items():
            is_given = circuit.any_of(steps)
            twice.append(circuit.both(is_given, circuit.any_of([once, *map(self._moves, variables_in(value))])))
            once = circuit.either(once, is_given)
        return circuit.any_of(twice)

    def _step(self, action: Action, number: int) -> Signal:
        """Whether the step of that number recurs."""
        self._meter.spend(3)
        outline = self._outline(action)
        needs = [self._block(action, *outline.block_of(number))]
        if goes_on(action) and _cause_of(outline.steps[number]) in (self._cycles.caused_once(action.rule) or ()):
            needs.append(self._is_restarted(action.rule))
        return self._circuit.all_of(needs)

    def _entry_of(self, action: Action, branch: int, is_otherwise: bool) -> Signal:
        """Whether one side of a branch is entered again and again."""
        outline = self._outline(action)
        if branch == TOP:
            return self._circuit.both(self._recurs(action), self._can_be(action.command.guard, True))
        test = self._test_at(outline, branch)
        needs = [self._block(action, *outline.block_of(branch)), self._can_be(test, not is_otherwise)]
        # A settled variable has each value that is written to it on this way.
        blocks = {(branch, is_otherwise), *outline.blocks_around(branch)}
        for var in variables_in(test):
            self._meter.spend(1 + len(sites := outline.sites.get(var, ())) // 8)
            writes = (outline.steps[each] for each in sites if outline.block_of(each) in blocks)
            values = (each.value for each in writes if isinstance(each, Write) and _is_exact(each.value))
            needs += [self._can_be(Compare("==", var, each), True) for each in values]
        if onward := self._written_onward(action, (branch, is_otherwise)):
            tested = {var for each, _ in blocks if each != TOP for var in variables_in(self._test_at(outline, each))}
            needs += [self._can_be(Compare("==", it.target, it.value), True) for it in onward if it.target in tested]
        return self._circuit.all_of(needs)

    def _written_onward(self, action: Action, block: tuple[int, bool]) -> list[Write]:
        """The constants that a run is sure to write after a turn which it gives in that block."""
        outline, writes = self._outline(action), list[Write]()
        for task in self._resumed_by(action):
            if any(outline.block_of(each) == block for each in outline.sites["starts", task.name]):
                writes += (each for each in task.command.steps if isinstance(each, Write) and _is_exact(each.value))
                writes += self._written_onward(task, (TOP, False))
        return writes

    def _later_tasks_of(self, action: Action) -> list[Action]:
        """The tasks in which its own run goes on at once, at a later point, if nothing that recurs can cancel that."""
        graph, key = self._graph, ("runs", action.rule)
        own = (each for each, _ in graph.onward(action) if each.kind == "resume" and each.rule == action.rule)
        if not (later := [each for each in own if graph.position[each] > graph.position[action]]):
            return []
        outlines = (self._outline(each) for each in graph.providers[key] if each in self._endless)
        cancelled = RunChanged(action.rule, "cancelled")
        return [] if any(each.steps[at] == cancelled for each in outlines for at in each.sites[key]) else later

    def _test_at(self, outline: CommandOutline, branch: int) -> Expr:
        """The branch's condition, with each temporary that holds a copy replaced by its source."""
        step, temporaries = outline.steps[branch], self._system.symbols.temporaries
        assert isinstance(step, Branch)
        sources: dict[Var, Expr] = {}
        for var in (each for each in variables_in(step.condition) if each in temporaries):
            write = outline.sure_write(var, branch)
            sources |= {var: write.value} if write and isinstance(write.value, Var) else {}
        return substituted(step.condition, sources) if sources else step.condition

    def _keeps_coming_out(self, test: Expr, outcome: bool) -> Signal:
        """Whether the test can have that outcome again and again."""
        circuit = self._circuit
        if isinstance(test, Not):
            return self._can_be(test.operand, not outcome)
        if isinstance(test, And | Or):
            join = circuit.all_of if isinstance(test, And) == outcome else circuit.any_of
            return join(self._can_be(each, outcome) for each in test.operands)
        if not isinstance(test, Compare):
            return YES if (test != FALSE) == outcome else NO
        self._meter.spend(1)
        settled = self._in_the_end(test)
        return circuit.any_of([settled if outcome else -settled, *map(self._moves, variables_in(test))])

    def _in_the_end(self, test: Compare) -> Signal:
        """Whether the comparison holds once its variables have settled."""
        if test.operator == "differs" and test.left == test.right:
            return NO
        is_new, holds = test not in self._claims, self._claim(test)
        if is_new and test.operator == "==" and isinstance(test.left, Var) and _is_exact(test.right):
            for other in self._equalities[test.left]:
                self._solver.add([self._solver.literal(-holds), self._solver.literal(-other)])
            self._equalities[test.left].append(holds)
        return holds

    def _outline(self, action: Action) -> CommandOutline:
        return self._system.index.outline(action.command)


def _is_exact(value: Expr) -> bool:
    """Whether it is a constant that equals itself and no other such constant."""
    return isinstance(value, Value) and value.kind in ("text", "boolean", "integer")


def _cause_of(step: PlainStep) -> object:
    return getattr(step, "cause", None) or getattr(step, "target", None)
