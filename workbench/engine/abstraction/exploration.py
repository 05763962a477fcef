"""Lists the states of an abstract graph, and gives the faults that its monitor reports on the way."""

from collections.abc import Callable, Hashable, Iterator
from heapq import heappop, heappush
from itertools import count

from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.monitors import Fault

_STEPS_PER_STAGE = 8


def explore(
    graph: AbstractGraph, wants_guesses: Callable[[], bool] = lambda: True
) -> Iterator[tuple[Fault, AbstractState]]:
    """Every fault, with the states that rest on something unknown last. Raises EffortError.

    It goes breadth first, but each stage that the monitor has come towards a fault is worth a few steps.
    """
    seen: set[Hashable] = set()
    evaluator, monitor, serials = graph.model.evaluator, graph.model.monitor, count()
    first, postponed = graph.beginnings(), list[AbstractState]()
    evaluator.is_guessing = wants_guesses()
    for is_sure in (True, False):
        queue = [(0, next(serials), 0, each) for each in (first if is_sure else postponed)]
        while queue:
            *_, steps, state = heappop(queue)
            if state.case.unsure and (is_sure or not evaluator.is_guessing):
                postponed += [state] if is_sure else []
            elif (identity := (state.identity, state.has_bystander)) not in seen:
                seen.add(identity)
                for each in () if state.parent and graph.is_hopeless(state) else graph.successors(state):
                    rank = steps + 1 - _STEPS_PER_STAGE * monitor.stage(evaluator, each.case)
                    heappush(queue, (rank, next(serials), steps + 1, each))
                if graph.faults:
                    found, graph.faults = sorted(graph.faults, key=lambda each: each[1].case.unsure), []
                    yield from found
                    evaluator.is_guessing = wants_guesses()
