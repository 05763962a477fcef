"""Maude's own search, and what it does not tell: whether the depth bound cut it, and the states beside the paths."""

from collections.abc import Iterator
from itertools import count, islice, takewhile
from typing import Any

import maude
from msgspec.structs import replace

from workbench.engine.console import terms
from workbench.engine.console.modules import Module, Term
from workbench.engine.console.progress import GRAPH_STATES, Solutions, graph_of
from workbench.workers.console import PathTo, Search
from workbench.workers.console_results import ConsoleError, Ending, Searched, Solution, Visit, Walk

_ARROWS = {"=>1": maude.ONE_STEP, "=>+": maude.AT_LEAST_ONE_STEP, "=>*": maude.ANY_STEPS, "=>!": maude.NORMAL_FORM}


def search(module: Module, question: Search) -> Searched:
    start = terms.parse(module, question.start)
    pattern = terms.parse(module, question.pattern, start.getSort().kind())
    condition = terms.condition_of(module, question.condition)
    _require_bound_variables(pattern, condition)
    solutions, visits = Solutions(question), dict[int, Visit]()
    one_step = question.arrow == "=>1" and question.max_depth != 0
    depth = 1 if one_step else question.max_depth
    arrow = _ARROWS["=>+" if question.arrow == "=>1" else question.arrow]
    native = start.copy().search(arrow, pattern, None, condition, -1 if depth is None else depth)
    while not solutions.enough and next(native, None):
        state, substitution = native.getStateNr(), native.getSubstitution()  # Its iterator does not keep it alive.
        bindings = {str(variable): terms.text_of(value) for variable, value in substitution}
        cycle = _way_back(start) if state == 0 and question.arrow in ("=>1", "=>+") else ()
        solutions.add(Solution(state, bindings, cycle), _trace_back(native, state, visits))

    ending: Ending = "solution_bound" if solutions.enough else "exhausted"
    if ending == "exhausted" and depth is not None and not one_step:
        ending = "depth_bound" if _goes_deeper(start, depth, question.arrow in ("=>1", "=>+")) else ending
    searched = Searched(tuple(solutions), ending, visits=visits)
    if not question.detailed:
        return searched
    # Going further than the search did could run into equations that never end.
    graph = maude.RewriteGraph(start)
    known = min(GRAPH_STATES, max(visits) + 1) if solutions.enough else GRAPH_STATES
    drawn = sum(1 for _ in takewhile(lambda level: depth is None or level <= depth, islice(_depths(graph), known)))
    states = drawn if drawn < known and not solutions.enough else None
    path = {visit.number: visit for solution in solutions[:1] for visit in searched.path(solution)[::-1]}
    nearby = {number: _visit(graph, number) for number in range(drawn)}
    return replace(searched, visits=nearby | visits, states=states, graph=graph_of((nearby | path).values(), path, {}))


def path_to(module: Module, question: PathTo) -> Walk:
    graph = maude.RewriteGraph(terms.parse(module, question.start))
    if next(islice(_depths(graph), question.state, None), None) is None:
        raise ConsoleError("bad_input", f"There is no state {question.state}: the last is {graph.getNrStates() - 1}.")
    return Walk(tuple(reversed(_trace_back(graph, question.state, {}))))


def _require_bound_variables(pattern: Term, condition: list[Any]) -> None:
    bound = set(terms.variables_in(pattern))
    for fragment in condition:
        used = terms.sides(fragment)[:: -1 if isinstance(fragment, maude.RewriteCondition) else 1]
        matched = used[:1] if isinstance(fragment, maude.AssignmentCondition | maude.RewriteCondition) else ()
        if free := [each for each in terms.variables_in(*used[len(matched) :]) if each not in bound]:
            raise ConsoleError("parse_error", f"The condition uses {free[0]}, which the pattern does not bind.")
        bound.update(terms.variables_in(*matched))


def _depths(graph: Any) -> Iterator[int]:
    """Explores the graph in the order of Maude's search, so with its numbers, and yields the depth of each state."""
    depths = [0]
    yield 0
    for state, following in _arcs(graph):
        if following == len(depths):
            depths.append(depths[state] + 1)
            yield depths[-1]


def _goes_deeper(start: Term, bound: int, return_counts: bool) -> bool:
    """Whether a step from a state at the bound leads somewhere new. For =>+ the first return to the start is."""
    depths = [0]
    for state, following in _arcs(maude.RewriteGraph(start)):
        is_new = following == len(depths)
        if depths[state] == bound and (is_new or (return_counts and following == 0)):
            return True
        return_counts = return_counts and following != 0
        depths += [depths[state] + 1] * is_new
    return False


def _arcs(graph: Any) -> Iterator[tuple[int, int]]:
    for state in takewhile(lambda number: number < graph.getNrStates(), count()):
        for index in count():
            if (following := graph.getNextState(state, index)) < 0:
                break
            yield state, following


def _way_back(start: Term) -> tuple[Visit, ...]:
    """The shortest cycle through the first state, for which Maude gives the empty path."""
    graph = maude.RewriteGraph(start)
    last = next(state for state, following in _arcs(graph) if following == 0)
    path = _trace_back(graph, last, {})[::-1]
    return (*path, replace(path[0], parent=last, rule=terms.label_of(graph.getRule(last, 0))))


def _trace_back(states: Any, number: int | None, visits: dict[int, Visit]) -> list[Visit]:
    """Adds the states on the way to one, and returns those that are new."""
    added = []
    while number is not None and number not in visits:
        visits[number] = visit = _visit(states, number)
        added.append(visit)
        number = visit.parent
    return added


def _visit(states: Any, number: int) -> Visit:
    term, parent = states.getStateTerm(number), states.getStateParent(number)
    if parent < 0:
        return Visit(number, None, "", terms.text_of(term), str(term.getSort()))
    rule = states.getRule(parent, number) if isinstance(states, maude.RewriteGraph) else states.getRule(number)
    return Visit(number, parent, terms.label_of(rule), terms.text_of(term), str(term.getSort()))
