"""Breadth-first search over shapes with sets of values. Old variables are eliminated at every step, so a set
describes the present state alone, and a state that adds nothing to the earlier ones can be folded into them.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from workbench.engine.console.domains import Domain, Region
from workbench.engine.console.evaluation import Equations, SymbolicReduction
from workbench.engine.console.explaining import Explainer, SymbolicNode, solver_domain
from workbench.engine.console.formulas import (
    Formula,
    NeedsSolverError,
    SmtVariable,
    Step,
    all_of,
    negation,
    variables_in,
)
from workbench.engine.console.modules import Module
from workbench.engine.console.progress import GRAPH_STATES, Solutions, graph_of
from workbench.engine.console.shapes import Shape, Shapes
from workbench.engine.console.signature import Signature, UnreadableError
from workbench.engine.console.start_and_goal import Goal, Query
from workbench.engine.console.transitions import Moves, SymbolicMove, Transitions, renamed
from workbench.model.report import Progress
from workbench.workers.child import report_progress
from workbench.workers.console import Search
from workbench.workers.console_results import ConsoleError, Ending, Searched

try:
    from workbench.engine.console.polyhedral_domain import Polyhedra

    first_domain: Callable[[], Domain] = Polyhedra
except ImportError:  # PPLite has no build for Windows.
    first_domain = solver_domain

Answer = TypeVar("Answer")

_PROGRESS_EVERY = 512
_MAX_GAPS = 10


class CompiledModule:
    """What searches in one module share."""

    def __init__(self, module: Module) -> None:
        self.signature = Signature(module)
        self.shapes = Shapes(self.signature)
        self.equations = Equations(self.signature, self.shapes)
        self.transitions = Transitions(self.signature, self.shapes)


def search(compiled: CompiledModule, question: Search) -> Searched:
    try:
        return _Search(compiled, question).run()
    except UnreadableError as error:
        raise ConsoleError("unsupported", f"The search cannot be run, because {error}.") from None


class _Search:
    def __init__(self, compiled: CompiledModule, question: Search) -> None:
        signature, shapes = compiled.signature, compiled.shapes
        self._question = question
        self._solutions = Solutions(question)
        self._query = Query(compiled.equations, question)
        self._equations, self._transitions = compiled.equations, compiled.transitions
        self._domain = first_domain()
        self._explainer = Explainer(signature, shapes, self._query, question.detailed)
        self._nodes: list[SymbolicNode] = []
        self._stored: list[SymbolicNode] = []
        self._steps: dict[Shape, list[tuple[SymbolicMove, Step]]] = {}
        self._goals: dict[Shape, list[tuple[Goal, Step]]] = {}
        self._first_path: list[SymbolicNode] = []
        self._gaps = dict.fromkeys(self._query.gaps)
        self._count = 0

    def run(self) -> Searched:
        cut = self._explore()
        gaps = tuple(self._gaps)[:_MAX_GAPS]
        ending: Ending = "depth_bound" if cut else "incomplete" if gaps else "exhausted"
        shown = (*self._nodes[:GRAPH_STATES], *self._first_path) if self._question.detailed else ()
        visits = {node.number: self._explainer.describe(node, self._domain) for node in shown}
        folds = {node.number: node.cover for node in shown if node.cover is not None}
        graph = graph_of(visits.values(), (node.number for node in self._first_path), folds)
        ending = "solution_bound" if self._solutions.enough else ending
        return Searched(tuple(self._solutions), ending, True, visits, graph, self._count, gaps=gaps)

    def _explore(self) -> bool:
        """Searches breadth first, and says whether the depth bound left states out."""
        question, waiting = self._question, deque(self._roots())
        # If a first state is no solution, a later one like it can be, and must not be folded into it.
        for root in waiting if question.arrow in ("=>*", "=>!") else ():
            self._is_new(root)
            self._test(root)
        while waiting and not self._solutions.enough:
            node = waiting.popleft()
            for move, step in self._steps_from(node):
                if (region := self._image(node, step)) is None:
                    continue
                child = self._add(node, move, region)
                if not self._is_new(child):
                    continue
                if node.depth == question.max_depth:
                    self._count -= 1
                    del self._nodes[child.number :]
                    return True
                self._test(child)
                if self._solutions.enough:
                    break
                if question.arrow != "=>1":
                    waiting.append(child)
        return False

    def _roots(self) -> Iterator[SymbolicNode]:
        for move in self._query.starts(self._evaluation(None, ())):
            if (region := self._image(None, move.step(None, self._query.recalled))) is not None:
                yield self._add(None, move, region)

    def _add(self, parent: SymbolicNode | None, move: SymbolicMove, region: Region) -> SymbolicNode:
        node = SymbolicNode(self._count, parent, move, move.target, region)
        self._count += 1
        self._nodes.append(node)
        if self._count % _PROGRESS_EVERY == 0:
            report_progress(Progress(f"{self._count:,} states, depth {node.depth}"))
        return node

    def _image(self, node: SymbolicNode | None, step: Step) -> Region | None:
        return self._exactly(lambda: self._domain.image(node.region if node else self._domain.everything, step))

    def _meets(self, node: SymbolicNode | None, step: Step) -> bool:
        return self._exactly(lambda: self._domain.meets(node.region if node else self._domain.everything, step))

    def _evaluation(self, node: SymbolicNode | None, recalled: tuple[SmtVariable, ...]) -> SymbolicReduction:
        @cache
        def is_possible(guard: Formula) -> bool:
            return self._meets(node, Step(recalled + node.shape.slots if node else (), guard))

        return SymbolicReduction(self._equations, is_possible if self._query.can_be_sensitive else None)

    def _is_new(self, node: SymbolicNode) -> bool:
        if not self._question.fold:
            return True
        region, node.cover = self._domain.fold(node.shape, node.region, node.number)
        if region is not None:
            # A solution's path is taken again with whole sets, and cases are right only in the set that gave them.
            node.region = node.region if self._query.can_be_sensitive else region
            self._stored.append(node)
        elif node.number >= GRAPH_STATES:
            self._nodes.pop()
        return region is not None

    def _test(self, node: SymbolicNode) -> None:
        for goal, step in self._exactly(lambda: self._goals_at(node)):
            if self._solutions.enough or not self._meets(node, step):
                continue
            if self._query.gaps:
                raise ConsoleError("unsupported", f"A solution was found, but it may be false. {self._query.gaps[0]}")
            if solution := self._explainer.solution(node, goal, self._domain):
                self._first_path = self._first_path or node.path()
                self._solutions.add(solution)
            else:
                self._gaps["Z3 could not decide whether a state is a solution."] = None

    def _moves_from(self, node: SymbolicNode) -> tuple[Moves, bool]:
        """The moves of a state, and whether they are those of every state with this shape."""
        evaluation = self._evaluation(node, renamed(self._query.recalled))
        found = self._transitions.from_shape(node.shape, evaluation)
        self._gaps |= dict.fromkeys(found.gaps)
        return found, evaluation.is_general

    def _steps_from(self, node: SymbolicNode) -> list[tuple[SymbolicMove, Step]]:
        if (steps := self._steps.get(node.shape)) is None:
            found, is_general = self._moves_from(node)
            steps = [(move, move.step(node.shape, self._query.recalled)) for move in found.moves]
            if is_general:
                self._steps[node.shape] = steps
        return steps

    def _goals_at(self, node: SymbolicNode) -> list[tuple[Goal, Step]]:
        if (steps := self._goals.get(shape := node.shape)) is None:
            evaluation = self._evaluation(node, self._query.recalled)
            goals, is_general = self._query.goals(shape, evaluation), True
            if goals and self._question.arrow == "=>!":
                found, is_general = self._moves_from(node)
                stuck = not found.gaps and all_of(negation(self._enabled(shape, move)) for move in found.moves)
                goals = [goal._replace(guard=all_of((goal.guard, stuck))) for goal in goals]
            steps = [(goal, Step(self._query.recalled + shape.slots, goal.guard)) for goal in goals]
            if is_general and evaluation.is_general:
                self._goals[shape] = steps
        return steps

    def _enabled(self, shape: Shape, move: SymbolicMove) -> Formula:
        used = set(variables_in(move.guard))
        slots = tuple(slot for slot in shape.slots if slot in used)
        if len(slots) == len(used):
            return move.guard
        region = self._domain.image(self._domain.everything, Step((), move.guard, slots))
        return False if region is None else self._domain.formula(region, slots)

    def _exactly(self, operation: Callable[[], Answer]) -> Answer:
        """Runs an operation on polyhedra for as long as they are exact. After that, Z3 takes over all the states."""
        try:
            return operation()
        except NeedsSolverError:
            before, self._domain = self._domain, solver_domain()
        for node in self._nodes:
            variables = self._explainer.dimensions(node)
            step = Step((), before.formula(node.region, variables), variables)
            node.region = self._domain.image(self._domain.everything, step)
        for node in self._stored:
            self._domain.fold(node.shape, node.region, node.number)
        return operation()
