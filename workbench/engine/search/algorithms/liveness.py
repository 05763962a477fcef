"""Looks for a run that keeps something waiting for ever."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial

from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.algorithms.cycles import FullGraph, Lasso, Links, action, lead_in, route
from workbench.engine.search.algorithms.timelock import Timelocks
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.monitors import Wait
from workbench.engine.search.states import DiscreteState, SymbolicStep, ZoneEdge
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import Command
from workbench.workers.jobs import WorkerError

_FOLD_FROM = 256  # Nodes.


class LivenessSearch:
    """Searches for a fair run in which a wait never ends.

    A run counts if time goes on in it and whatever stays enabled is taken, or if time stops in it for good.

    With `inside`, only runs that stay among those discrete states are found.
    """

    def __init__(
        self, space: ZoneGraph, budget: Budget, wait: Wait, inside: Callable[[DiscreteState], bool] | None = None
    ) -> None:
        self._space = space
        self._wait = wait
        self._tick = wait.tick
        self._inside = inside
        self._graph = FullGraph(
            space, budget, self._is_pending, wait.keep, self._successors if wait.tick else None, inside
        )
        self._budget = budget
        self._duties: dict[ZoneNode, dict[object, Outcome | bool]] = {}

    def lassos(self, depth: int | None) -> Iterator[Lasso]:
        # Time locks need no cycles, so zones may be folded for them. With clocks, that graph can be far smaller.
        folded = FullGraph(self._space, self._budget, lambda discrete: False, self._wait.keep, inside=self._inside)
        folding = folded.stages(depth)
        if self._wait.runs == "stopping":
            deque(folding, maxlen=0)
            yield from self._timelocks_in(folded)
            return
        graph = self._graph
        for _ in graph.stages(depth):
            fair = [part for part in graph.cycles(self._waiting(graph)) if self._is_fair(part)]
            for part in sorted(fair, key=lambda part: min(node.depth for node in part)):
                try:
                    yield self._lasso(part)
                except WorkerError as error:
                    self._budget.fall_short(error.reason, error.message)
            if self._tick and len(graph.links) >= _FOLD_FROM and graph.waiting and not folded.complete:
                next(folding, None)
                yield from self._timelocks_in(folded) if folded.complete else ()
        if not folded.complete:
            yield from self._timelocks_in(graph)

    def _timelocks_in(self, graph: FullGraph) -> Iterator[Lasso]:
        links = self._waiting(graph) if graph.complete else {}
        return Timelocks(self._space, self._budget, links, self._wait, self._inside).lassos()

    def _waiting(self, graph: FullGraph) -> Links:
        return {node: found for node, found in graph.links.items() if self._is_pending(node.discrete)}

    def _is_pending(self, discrete: DiscreteState) -> bool:
        return discrete.store[self._wait.pending] == "yes"

    def _successors(self, discrete: DiscreteState, zone: Zone) -> Iterator[tuple[SymbolicStep, Zone]]:
        """The successors of a node.

        Getting to a moment at which a clock disables a fair action is a link, since it rules out earlier moments.
        """
        space = self._space
        yield from space.successors(discrete, zone)
        edges = space.edges(discrete) if self._is_pending(discrete) else ()
        for command in dict.fromkeys(edge.outcome.command for edge in edges if edge.outcome.command.fair):
            for obstacle in space.table.obstacles(command, discrete.store):
                if obstacle.rows and (blocked := obstacle.after(zone)):
                    yield from space.arrivals(obstacle, discrete, blocked)

    def _duties_at(self, node: ZoneNode) -> dict[object, Outcome | bool]:
        """For each fair action that is possible here: a way in which it may be disabled, or whether there is one."""
        if node not in self._duties:
            space, discrete = self._space, node.discrete
            duties: dict[object, Outcome | bool] = {}
            for command, edges in self._possible(node).items():
                obstacles = (
                    each
                    for each in space.table.obstacles(command, discrete.store)
                    if not (self._tick and each.rows) and each.after(node.zone)
                )
                blocked = any(self._is_held_back(node, edge) for edge in edges)
                key = (command.fired, command.event)
                duties[key] = duties.get(key, True) and next(obstacles, blocked)
            self._duties[node] = duties
        return self._duties[node]

    def _possible(self, node: ZoneNode) -> dict[Command, list[ZoneEdge]]:
        """The fair commands. The middle of another step only puts them off, so there their guards alone count."""
        space, discrete = self._space, node.discrete
        if not discrete.is_settled:
            commands = [*space.network.rules, *(each for chart in discrete.configurations for each in chart.unprompted)]
            for source in space.network.synchronisation.sources(()) if space.network.synchronisation else ():
                commands += source(discrete.store, discrete.configurations)
            return {
                command: []
                for command in commands
                if command.fair and any(each.after(node.zone) for each in space.table.of(command, discrete.store))
            }
        actions = self._graph.escapes.get(node, set()) | {action(step) for step, _ in self._graph.links[node]}
        edges = defaultdict(list)
        for edge in space.edges(discrete):
            command = edge.outcome.command
            if command.fair and (command.fired, command.event) in actions:
                edges[command].append(edge)
        return edges

    def _is_excused(self, key: object, node: ZoneNode) -> bool:
        return bool(self._duties_at(node).get(key, True))

    def _is_held_back(self, node: ZoneNode, edge: ZoneEdge) -> bool:
        """Whether the invariant where it leads can keep an action from being taken although its guard holds."""
        image = edge.outcome.after(node.zone)
        if image is None:
            return False
        allowed = (image.within(invariant.limits) for invariant in self._space.target(node.discrete, edge).invariants)
        return bool(self._space.table.without_gaps(image.outside([each for each in allowed if each])))

    def _is_fair(self, part: Links) -> bool:
        if not any(self._lets_time_pass(node, links) for node, links in part.items()):
            return False
        owed = {key for key, excuse in self._duties_at(next(iter(part))).items() if not excuse}
        for node, links in part.items():
            owed -= {action(step) for step, _ in links}
            owed = {key for key in owed if not self._is_excused(key, node)}
        return not owed

    def _lets_time_pass(self, node: ZoneNode, links: list[tuple[SymbolicStep, ZoneNode]]) -> bool:
        return (
            any(step.outcome.command is self._tick for step, _ in links)
            if self._tick
            else node.step.invariant.may_delay
        )

    def _lasso(self, part: Links) -> Lasso:
        entry = here = min(part, key=lambda node: node.depth)
        cycle: list[SymbolicStep] = []
        outcomes: dict[object, set[Outcome]] = defaultdict(set)
        for step in (step for links in part.values() for step, _ in links):
            outcomes["tick" if step.outcome.command is self._tick else action(step)].add(step.outcome)

        def go(links: list[tuple[SymbolicStep, ZoneNode]]) -> ZoneNode:
            cycle.extend(step for step, _ in links)
            return links[-1][1] if links else here

        for key in self._duties_at(entry):
            if all(action(step) != key for step in cycle if step.outcome.asking == "successors"):
                here = go(route(part, here, partial(self._is_excused, key), outcomes[key]))
                if isinstance(excuse := self._duties_at(here).get(key), Outcome):
                    cycle.append(SymbolicStep(excuse, here.discrete, here.step.invariant))
        here = go(route(part, here, lambda node: not self._tick and node.step.invariant.may_delay, outcomes["tick"]))
        go(route(part, here, lambda node: node is entry))
        steps = lead_in(entry)
        # Inputs that only have to get out of the way do so once, before the cycle.
        steps += cycle if all(step.outcome.asking == "obstacles" for step in cycle) else []
        return Lasso(steps + cycle, self._graph.lasting(entry, cycle), len(steps))
