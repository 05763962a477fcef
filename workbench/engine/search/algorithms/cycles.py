"""The full graph of symbolic states, and the cycles in it that a real run can follow for ever."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from workbench.engine.linear import CONSTANT, Row
from workbench.engine.search.algorithms.covering import NodeSearch, ZoneNode, kept
from workbench.engine.search.budget import Budget
from workbench.engine.search.states import DiscreteState, SymbolicStep
from workbench.engine.search.witness import spurious
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import TRUE, Expr, Number
from workbench.model.graphs import strong_components
from workbench.model.refs import Ref

Link: TypeAlias = tuple[SymbolicStep, ZoneNode]
Links: TypeAlias = dict[ZoneNode, list[Link]]

_REFINEMENTS = 8


class Lasso(NamedTuple):
    steps: list[SymbolicStep]
    goal: Zone
    cycle_from: int | None
    stops_time: bool = False


class FullGraph(NodeSearch):
    """The zone graph with all its edges, for finding cycles.

    Only equal zones of a `watched` discrete state are one node, since folding by inclusion can close false cycles.

    `successors` may add links to those of the space. The graph may be confined to the discrete states `inside`.
    """

    def __init__(
        self,
        space: ZoneGraph,
        budget: Budget,
        watched: Callable[[DiscreteState], bool],
        keep: Expr = TRUE,
        successors: Callable[[DiscreteState, Zone], Iterable[tuple[SymbolicStep, Zone]]] | None = None,
        inside: Callable[[DiscreteState], bool] | None = None,
    ) -> None:
        super().__init__(space, budget)
        self.links: Links = {}  # Of the nodes that have been expanded, in the order of their distance.
        self.escapes: dict[ZoneNode, set[object]] = defaultdict(set)  # Steps, not inputs, to where `keep` fails.
        self.complete = False
        self._watched = watched
        self._inside = inside
        self._keep = keep
        self._successors = successors or space.successors
        self._stored: dict[object, list[ZoneNode]] = defaultdict(list)
        self._most_depth: int | None = None

    def stages(self, depth: int | None = None) -> Iterator[None]:
        """Builds the graph, and pauses each time it has doubled and at the end, so that a near cycle is found early."""
        self._most_depth, pause_at = depth, 64
        for _ in self.explore():
            if len(self.links) == pause_at and self.waiting:
                pause_at *= 2
                yield
        self.complete = self._budget.shortfall is None
        yield

    def cycles(self, links: Links) -> Iterator[Links]:
        """The strongly connected parts, without the links that a bounded, falling amount lets run only so often."""
        pending = [links]
        while pending:
            whole = pending.pop()
            following = {node: [to for _, to in found if to in whole] for node, found in whole.items()}
            for component in strong_components(whole, following.__getitem__):
                if len(component) == 1 and component[0] not in following[component[0]]:
                    yield {component[0]: []}
                    continue
                members = set(component)
                inner = {node: [link for link in whole[node] if link[1] in members] for node in component}
                if finite := self._finite([step for found in inner.values() for step, _ in found]):
                    pending.append(
                        {
                            node: [link for link in found if link[0].outcome not in finite]
                            for node, found in inner.items()
                        }
                    )
                else:
                    yield inner

    def lasting(self, entry: ZoneNode, cycle: Sequence[SymbolicStep]) -> Zone:
        """Points at the entry from which the cycle can be repeated. A cycle of zones is enough for clocks alone."""
        space = self._space
        if space.table.clocks or not space.table.dimensions:
            return space.domain.universe()
        zone = entry.zone
        for _ in range(_REFINEMENTS):
            earlier: Zone | None = zone
            for step in reversed(cycle):
                earlier = earlier and earlier.within(step.invariant.limits)
                earlier = earlier and step.outcome.before(earlier)
            if earlier and earlier.contains(zone):
                return zone
            if not (narrower := earlier and zone.shared_with(earlier)):
                break
            zone = narrower
        raise spurious()

    def _begin(self) -> Iterable[ZoneNode]:
        arrivals = list(self._space.beginnings())
        if not arrivals:
            self._budget.fall_short("bad_input", "No initial state meets the invariants and the initial constraint.")
        self._follow(None, arrivals)
        return ()

    def _expand(self, node: ZoneNode) -> Iterable[ZoneNode]:
        if self._is_faulty(node):
            return ()
        if self._most_depth is not None and node.depth > self._most_depth:
            self._budget.fall_short("limit", f"The search was cut at depth {self._most_depth}.")
            return ()
        self.links[node] = self._follow(node, self._successors(node.discrete, node.zone))
        return (node,)

    def _follow(self, source: ZoneNode | None, arrivals: Iterable[tuple[SymbolicStep, Zone]]) -> list[Link]:
        links = []
        for step, zone in arrivals:
            pieces = [(step, zone)] if self._keep == TRUE else list(kept(self._space, self._keep, iter([(step, zone)])))
            pieces = pieces if self._inside is None or self._inside(step.discrete) else []
            is_own = step.outcome.command.kind != "input"
            if source and is_own and self._keep != TRUE and zone.outside([piece for _, piece in pieces]):
                self.escapes[source].add(action(step))
            links += [(each, self._node(each, piece, source)) for each, piece in pieces]
        return links

    def _node(self, step: SymbolicStep, zone: Zone, parent: ZoneNode | None) -> ZoneNode:
        exact = self._watched(step.discrete)
        alike = self._stored[step.discrete, step.invariant.may_delay, zone.digest() if exact else None]
        for node in alike:
            if node.zone.equals(zone) if exact else node.zone.contains(zone):
                return node
        node = ZoneNode(step, zone, parent)
        alike.append(node)
        self.waiting.append(node)
        self._budget.states += 1
        return node

    def _finite(self, steps: list[SymbolicStep]) -> set[object]:
        table = self._space.table
        if len(table.dimensions) == len(table.clocks):
            return set()
        clocks = {table.dimensions[slot] for slot in table.clocks}
        outcomes = {step.outcome: step for step in steps}
        finite: set[object] = set()
        for outcome, step in outcomes.items():
            for row in (row for row in outcome.rows if not any(each in clocks for each, _ in row.terms)):
                falls = _shift(row, step)
                if (
                    falls is not None
                    and falls < 0
                    and all((each := _shift(row, other)) is not None and each <= 0 for other in outcomes.values())
                ):
                    finite.add(outcome)
        return finite


def action(step: SymbolicStep) -> tuple[tuple[Ref, ...], str]:
    """What a step does, whichever configuration it does it in."""
    return step.outcome.command.fired, step.outcome.command.event


def lead_in(node: ZoneNode) -> list[SymbolicStep]:
    steps = []
    ancestor: ZoneNode | None = node
    while ancestor:
        steps.append(ancestor.step)
        ancestor = ancestor.parent
    return steps[::-1]


def route(
    links: Links, start: ZoneNode, ends_here: Callable[[ZoneNode], bool], ends_by: Collection[object] = ()
) -> list[Link]:
    """The shortest way to a node that will do, or through a link that has one of the outcomes."""
    came: dict[ZoneNode, tuple[ZoneNode, Link] | None] = {start: None}
    queue = [start]
    for node in queue:
        last = None if ends_here(node) else next((link for link in links[node] if link[0].outcome in ends_by), False)
        if last is not False:
            found = [last] if isinstance(last, tuple) else []
            while step := came[node]:
                node, link = step
                found.append(link)
            return found[::-1]
        for link in links[node]:
            if link[1] not in came:
                came[link[1]] = (node, link)
                queue.append(link[1])
    raise spurious()


def _shift(row: Row, step: SymbolicStep) -> Number | None:
    """By how much the step changes the row's value, if that is a constant."""
    outcome = step.outcome
    total: Number = 0
    for dimension, factor in row.terms:
        if dimension in outcome.loosened:
            return None
        form = outcome.forms.get(dimension, {dimension: 1})
        if {key: each for key, each in form.items() if each and key != CONSTANT} != {dimension: 1}:
            return None
        total += factor * form.get(CONSTANT, 0)
    return total
