"""Which states a large system visits, and which transitions it takes."""

from collections.abc import Collection

import numpy as np

from workbench.engine.search.batch.lookups import present
from workbench.engine.search.batch.search import BatchSearch
from workbench.engine.search.budget import Budget
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.model.expressions import TRUE
from workbench.model.refs import Ref


def used_parts(graph: ZoneGraph, budget: Budget, wanted: Collection[Ref]) -> set[Ref]:
    """The states and transitions that some run uses. It stops early once it has seen all the `wanted` transitions."""
    search = BatchSearch(graph, budget, TRUE, (), bisimilar=False)
    transitions = search.transitions
    used: set[Ref] = set()
    for exploration, expansion in search.explore(hull=False, with_edges=True):
        batch = exploration.locations.batch(expansion.locations)
        for lookup in search.conditions.machines:
            charts = (transitions.configurations.items[number] for number in present(lookup(batch)))
            used.update(ref for chart in charts if chart for ref in chart.refs)
        labels = np.flatnonzero(np.bincount(expansion.labels)).tolist()
        used.update(ref for label in labels for ref in transitions.labels.items[label].command.fired)
        if used.issuperset(wanted):
            break
    return used
