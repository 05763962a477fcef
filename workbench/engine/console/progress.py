"""What both kinds of search tell while they run and when they end."""

from collections.abc import Iterable

from workbench.model.traces import SearchNode
from workbench.workers.child import report_progress
from workbench.workers.console import Search
from workbench.workers.console_results import ConsoleError, Found, Solution, Visit

GRAPH_STATES = 100
_SENT_AHEAD = 1000


class Solutions(list[Solution]):
    def __init__(self, question: Search) -> None:
        if question.max_solutions is not None and question.max_solutions < 1:
            raise ConsoleError("bad_input", "The bound on solutions must be at least 1.")
        self._bound = question.max_solutions

    @property
    def enough(self) -> bool:
        return len(self) == self._bound

    def add(self, solution: Solution, visits: Iterable[Visit] = ()) -> None:
        self.append(solution)
        if len(self) <= _SENT_AHEAD and not self.enough:
            report_progress(Found(f"Solutions so far: {len(self)}", solution=solution, visits=tuple(visits)))


def graph_of(visits: Iterable[Visit], path: Iterable[int], folds: dict[int, int]) -> tuple[SearchNode, ...]:
    """The search graph to show. Every visit's parent must be among the visits."""
    ordered, on_path = sorted(visits, key=lambda visit: visit.number), set(path) or {0}
    position = {visit.number: at for at, visit in enumerate(ordered)}
    return tuple(
        SearchNode(
            None if visit.parent is None else position[visit.parent],
            visit.rule,
            "\n".join((visit.symbolic_term or visit.term, *visit.constraints)),
            visit.number in on_path,
            position.get(folds.get(visit.number, -1)),
        )
        for visit in ordered
    )
