"""When a search that goes one state at a time hands over to one in batches.

Importing numpy takes as long as a small search, and a batch has to be wide to repay the calls that it makes.
"""

from workbench.engine.search.budget import Budget
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.model.project import SearchOptions
from workbench.workers.searches import Strategy

_UNTIMED_STATES = 200
_WIDTH = 24
_TIMED_ENTRIES = 4_000  # Of the matrices of all the states so far.
_TIMED_STATES = (4, 200)
# A search that is not spreading may soon end, so it gets as long as the handover would take.
_THIN_ENTRIES = 30_000
_THIN_STATES = 1_500


class UnbatchableError(Exception):
    """The system has something that batches cannot express, such as a difference of clocks or a stored reading."""


def can_batch(graph: ZoneGraph, options: SearchOptions, strategy: Strategy) -> bool:
    is_expressible = not (graph.table.parameters or graph.rules_wait_for_clocks)
    return strategy.batches != "never" and is_expressible and options.folding and options.depth is None


def first_allowance(graph: ZoneGraph, strategy: Strategy) -> int:
    """How many states are searched one at a time."""
    if strategy.batches == "always":
        return 0
    clocks, (fewest, most) = len(graph.table.clocks), _TIMED_STATES
    return min(max(_TIMED_ENTRIES // (clocks + 1) ** 2, fewest), most) if clocks else _UNTIMED_STATES


def has_outgrown(graph: ZoneGraph, budget: Budget, width: int, strategy: Strategy) -> bool:
    """Whether a search should go on in batches.

    `width` is how many states a batch would have. A long, thin run with few clocks is faster without batches.
    """
    if strategy.batches == "always":
        return True
    entries = (len(graph.table.clocks) + 1) ** 2
    is_spreading = width > max(_WIDTH, budget.states // 3)
    is_wide = is_spreading or (width * entries > _WIDTH and budget.states > min(_THIN_ENTRIES // entries, _THIN_STATES))
    return is_wide and budget.states > first_allowance(graph, strategy)
