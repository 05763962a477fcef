"""Finds runs that go on for ever."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from workbench.engine.automations.exploration import Edge, Node
from workbench.engine.automations.stepper import Stepper, TooLarge
from workbench.model.graphs import strong_components


class Component:
    """Nodes that can all reach each other, with the edges among them."""

    def __init__(self, entry: Edge, edges: dict[Node, list[Edge]]) -> None:
        self.entry = entry
        self.edges = edges

    def fair_stops(self, duties: Callable[[Edge], set[str]]) -> list[Edge]:
        """The edges that a cycle needs so that no rule and no timer is kept waiting for ever; none if it cannot be."""
        edges = [edge for out in self.edges.values() for edge in out]
        stops = edges[:1]
        for duty in sorted(duties(edges[0])) if edges else ():
            relief = (
                edge
                for edge in edges
                if duty in (edge.move, *edge.due, *dict(edge.outcome.report.started)) or duty not in duties(edge)
            )
            if (stop := next(relief, None)) is None:
                return []
            stops.append(stop)
        return stops

    def tour(self, stops: list[Edge]) -> list[Edge]:
        """A cycle from the entry through the given edges."""
        cycle: list[Edge] = []
        for stop in stops:
            assert stop.before
            if any(each is stop for each in cycle):
                continue
            cycle += [*self._between(cycle[-1].node if cycle else self.entry.node, stop.before.node), stop]
        return cycle + self._between(cycle[-1].node, self.entry.node)

    def _between(self, start: Node, end: Node) -> list[Edge]:
        reached: dict[Node, tuple[Node, Edge] | None] = {start: None}
        pending = deque([start])
        while end not in reached:
            node = pending.popleft()
            for edge in self.edges[node]:
                if edge.node not in reached:
                    reached[edge.node] = node, edge
                    pending.append(edge.node)
        edges = []
        while step := reached[end]:
            end = step[0]
            edges.append(step[1])
        return edges[::-1]


class _Closed(Exception):
    def __init__(self, component: Component) -> None:
        self.component = component


def components(
    roots: Iterable[Edge],
    successors: Callable[[Edge], Iterable[Edge]],
    stepper: Stepper,
    enough: Callable[[Component], object] | None = None,
) -> Iterator[Component]:
    """The strongly connected components. Raises TooLarge.

    The first cycle that is `enough` ends the search, since the whole graph may be far too large.
    """
    entries: dict[Node, Edge] = {}
    edges: dict[Node, list[Edge]] = {}
    trail: set[Node] = set()

    def entered(edge: Edge) -> Node:
        if stepper.left < 0:
            raise TooLarge
        if enough and edge.node in trail:
            cycle = [edge]
            while (before := cycle[-1].before) and before.node != edge.node:
                cycle.append(before)
            closed = Component(entries[edge.node], {each.before.node: [each] for each in cycle if each.before})
            if enough(closed):
                raise _Closed(closed)
        return entries.setdefault(edge.node, edge).node

    def following(node: Node) -> Iterator[Node]:
        trail.add(node)
        edges[node] = []
        for edge in successors(entries[node]):
            edges[node].append(edge)
            yield entered(edge)
        trail.remove(node)

    try:
        for nodes in strong_components(map(entered, roots), following):
            members = set(nodes)
            yield Component(
                entries[nodes[0]], {node: [edge for edge in edges[node] if edge.node in members] for node in nodes}
            )
    except _Closed as closed:
        yield closed.component
