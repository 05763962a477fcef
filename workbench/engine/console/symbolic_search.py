"""Breadth-first search over shapes with sets of values. Old variables are eliminated at every step, so a set
describes the present state alone, and a state that adds nothing to the earlier ones can be folded into them.
"""

from collections import deque
from collections.abc import Callable
from typing import TypeVar

from workbench.engine.console.domains import Domain, Region
from workbench.engine.console.explaining import Explainer, Node, solver_domain
from workbench.engine.console.formulas import Formula, NeedsSolverError, Step, all_of, negation, variables_in
from workbench.engine.console.modules import Module
from workbench.engine.console.queries import Goal, Query
from workbench.engine.console.reporting import GRAPH_STATES, Solutions, graph_of
from workbench.engine.console.shapes import Shape, Shapes
from workbench.engine.console.signature import Signature, UnreadableError
from workbench.engine.console.spelling import Spelling
from workbench.engine.console.transitions import Move, Transitions
from workbench.model.report import Progress
from workbench.workers.child import report_progress
from workbench.workers.console import Search
from workbench.workers.console_results import ConsoleError, Ending, Searched

try:
    from workbench.engine.console.polyhedra import Polyhedra

    first_domain: Callable[[], Domain] = Polyhedra
except ImportError:  # PPLite has no build for Windows.
    first_domain = solver_domain

Answer = TypeVar("Answer")

_PROGRESS_EVERY = 512


class Compiled:
    """What searches in one module share."""

    def __init__(self, module: Module) -> None:
        self.signature = Signature(module)
        self.shapes = Shapes(self.signature)
        self.spelling = Spelling(self.signature)
        self.transitions = Transitions(self.signature, self.shapes)


def search(compiled: Compiled, question: Search) -> Searched:
    try:
        return _Search(compiled, question).run()
    except UnreadableError as error:
        raise ConsoleError("unsupported", str(error)) from None


class _Search:
    def __init__(self, compiled: Compiled, question: Search) -> None:
        signature, shapes = compiled.signature, compiled.shapes
        self._question = question
        self._solutions = Solutions(question)
        self._query = Query(signature, shapes, compiled.spelling, question)
        self._transitions = compiled.transitions
        self._domain = first_domain()
        self._explainer = Explainer(signature, shapes, self._query, question.detailed)
        self._nodes: list[Node] = []
        self._stored: list[Node] = []
        self._steps: dict[Shape, list[tuple[Move, Step]]] = {}
        self._goals: dict[Shape, list[tuple[Goal, Step]]] = {}
        self._first_path: list[Node] = []
        self._undecided: list[str] = []
        self._count = 0

    def run(self) -> Searched:
        cut = self._explore()
        gaps = (*self._query.gaps, *self._transitions.gaps((*self._steps, *self._goals)), *self._undecided[:1])
        ending: Ending = "depth_bound" if cut else "incomplete" if gaps else "exhausted"
        shown = (*self._nodes[:GRAPH_STATES], *self._first_path) if self._question.detailed else ()
        visits = {node.number: self._explainer.describe(node, self._domain) for node in shown}
        folds = {node.number: node.cover for node in shown if node.cover is not None}
        graph = graph_of(visits.values(), (node.number for node in self._first_path), folds)
        ending = "solution_bound" if self._solutions.enough else ending
        return Searched(tuple(self._solutions), ending, True, visits, graph, self._count, gaps=gaps)

    def _explore(self) -> bool:
        """Whether the depth bound left states out."""
        question, query = self._question, self._query
        region = self._exactly(lambda: self._domain.image(self._domain.everything, query.first_step(query.recalled)))
        if region is None:
            return False
        root = self._add(None, None, region)
        # If the first state is no solution, a later one like it can be, and must not be folded into it.
        if question.arrow in ("=>*", "=>!"):
            self._is_new(root)
            self._test(root)
        waiting = deque([root])
        while waiting and not self._solutions.enough:
            node = waiting.popleft()
            for move, step in self._steps_from(node.shape):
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

    def _add(self, parent: Node | None, move: Move | None, region: Region) -> Node:
        node = Node(self._count, parent, move, move.target if move else self._query.shape, region)
        self._count += 1
        self._nodes.append(node)
        if self._count % _PROGRESS_EVERY == 0:
            report_progress(Progress(f"{self._count:,} states, depth {node.depth}"))
        return node

    def _image(self, node: Node, step: Step) -> Region | None:
        return self._exactly(lambda: self._domain.image(node.region, step))

    def _is_new(self, node: Node) -> bool:
        if not self._question.fold:
            return True
        region, node.cover = self._domain.fold(node.shape, node.region, node.number)
        if region is not None:
            node.region = region
            self._stored.append(node)
        elif node.number >= GRAPH_STATES:
            self._nodes.pop()
        return region is not None

    def _test(self, node: Node) -> None:
        for goal, step in self._exactly(lambda: self._goals_at(node.shape)):
            if self._solutions.enough or not self._meets(node, step):
                continue
            if solution := self._explainer.solution(node, goal, self._domain):
                self._first_path = self._first_path or node.path()
                self._solutions.add(solution)
            else:
                self._undecided.append(f"Z3 could not decide whether state {node.number} is a solution.")

    def _meets(self, node: Node, step: Step) -> bool:
        return self._exactly(lambda: self._domain.meets(node.region, step))

    def _steps_from(self, shape: Shape) -> list[tuple[Move, Step]]:
        if shape not in self._steps:
            moves = self._transitions.from_shape(shape)
            self._steps[shape] = [(move, move.step(shape, self._query.recalled)) for move in moves]
        return self._steps[shape]

    def _goals_at(self, shape: Shape) -> list[tuple[Goal, Step]]:
        if shape not in self._goals:
            goals = self._query.goals(shape)
            if goals and self._question.arrow == "=>!":
                stuck = all_of(negation(self._enabled(shape, move)) for move in self._transitions.from_shape(shape))
                goals = [goal._replace(guard=all_of((goal.guard, stuck))) for goal in goals]
            self._goals[shape] = [(goal, Step(self._query.recalled + shape.slots, goal.guard)) for goal in goals]
        return self._goals[shape]

    def _enabled(self, shape: Shape, move: Move) -> Formula:
        used = set(variables_in(move.guard))
        slots = tuple(slot for slot in shape.slots if slot in used)
        if len(slots) == len(used):
            return move.guard
        region = self._domain.image(self._domain.everything, Step((), move.guard, slots))
        return False if region is None else self._domain.formula(region, slots)

    def _exactly(self, operation: Callable[[], Answer]) -> Answer:
        """Polyhedra serve for as long as they are exact, and then Z3 takes over all the states."""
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
