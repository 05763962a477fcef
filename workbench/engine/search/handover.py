"""When a search that goes one state at a time hands over to one in batches.

Importing numpy takes as long as a small search, and a batch has to be wide to repay the calls that it makes.
"""

from workbench.engine.search.budget import Budget
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.model.project import SearchOptions
from workbench.workers.searches import Strategy

_UNTIMED_STATES = 200
_UNTIMED_WIDTH = 16
_TIMED_ENTRIES = 4_000  # Of the matrices of all the states so far.
_TIMED_STATES = (16, 200)


class UnbatchableError(Exception):
    """The system has something that batches cannot express, such as a difference of clocks or a stored reading."""


def can_batch(graph: ZoneGraph, options: SearchOptions, strategy: Strategy) -> bool:
    return strategy.batches != "never" and not graph.table.parameters and options.folding and options.depth is None


def has_outgrown(graph: ZoneGraph, budget: Budget, waiting: int, strategy: Strategy) -> bool:
    if strategy.batches == "always":
        return True
    if clocks := len(graph.table.clocks):
        fewest, most = _TIMED_STATES
        return budget.states > min(max(_TIMED_ENTRIES // (clocks + 1) ** 2, fewest), most)
    return budget.states > _UNTIMED_STATES and waiting > _UNTIMED_WIDTH
