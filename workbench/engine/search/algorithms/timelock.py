"""Runs in which neither a wait can end nor time go on."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from workbench.engine.search.algorithms.cycles import Lasso, Links, lead_in
from workbench.engine.search.algorithms.deadlock import Traps
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.monitors import Wait
from workbench.engine.search.states import DiscreteState, ZoneEdge
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import unsupported
from workbench.model.expressions import Var


class InputsMatterError(Exception):
    """Time may stop unless these inputs change, so the search starts again with their values in the state."""

    def __init__(self, inputs: set[Var]) -> None:
        self.inputs = inputs


class Timelocks(Traps):
    """Finds the waiting states in which time cannot go on.

    `links` are those of all the nodes that wait. An input may never change, unless `inputs_help`.

    With clocks but no `tick`, a deadline is known to be kept, so time can go on only if the wait ends.
    """

    def __init__(
        self, space: ZoneGraph, budget: Budget, links: Links, wait: Wait, inside: Callable[[DiscreteState], bool] | None
    ) -> None:
        super().__init__(space)
        self._budget = budget
        self._links = links
        self._keep, self._tick, self._inputs_help = wait.keep, wait.tick, wait.inputs_help
        self._inside = inside  # Nothing is known of the other states, so they count as ways out.
        self._inputs = set(space.network.inputs)
        self._reached: dict[DiscreteState, list[Zone]] = defaultdict(list)
        for node in links:
            others = self._reached[node.discrete]
            if not any(each.contains(node.zone) for each in others):
                others[:] = [each for each in others if not node.zone.contains(each)] + [node.zone]

    def lassos(self) -> Iterator[Lasso]:
        trapped = {node: parts for node in self._links if (parts := self.parts(node.discrete, node.zone))}
        self._space.domain.confirm()
        edges = [edge for node in trapped for edge in self._space.edges(node.discrete)]
        # Each input multiplies the states, and those that the machines read themselves mostly settle the matter.
        for kind in ("transition", "rule"):
            of_kind = (edge for edge in edges if edge.outcome.command.kind == kind)
            if needed := {var for edge in of_kind for var in self._inputs_needed(edge)}:
                raise InputsMatterError(needed)
        for node, parts in trapped.items():
            steps, visited, last = lead_in(node), {}, node
            # If all of the node is trapped, the steps that remain can be shown too.
            while last not in visited and last in trapped and trapped[last][0].contains(last.zone):
                open_still = {edge.outcome for edge in self._detours(last.discrete)}
                if not (link := next((link for link in self._links[last] if link[0].outcome in open_still), None)):
                    break
                visited[last] = len(steps)
                step, last = link
                steps.append(step)
            if visited and last in trapped:
                yield Lasso(steps, trapped[last][0], visited.get(last), stops_time=True)
            yield from (Lasso(lead_in(node), part, None, stops_time=True) for part in parts)

    def _exits(self, discrete: DiscreteState) -> list[Zone]:
        space, anywhere = self._space, self._space.domain.universe()
        if self._inside and not self._inside(discrete):
            return [anywhere]
        ended = anywhere.outside([zone for way in space.test(self._keep, discrete) if (zone := way.before(anywhere))])
        if self._tick:
            edges = space.edges(discrete) if discrete in self._reached else ()
            return [*ended, *space.sources(discrete, [edge for edge in edges if edge.outcome.command is self._tick])]
        may_delay = (
            [] if space.table.clocks else [invariant for invariant in discrete.invariants if invariant.may_delay]
        )
        return ended + [zone for invariant in may_delay if (zone := anywhere.within(invariant.limits))]

    def _detours(self, discrete: DiscreteState) -> list[ZoneEdge]:
        return [
            edge
            for edge in (self._space.edges(discrete) if discrete in self._reached else ())
            if edge.outcome.command is not self._tick
            and (self._inputs_help or not self._space.network.is_up_to_the_world(edge.outcome.command))
            and not self._inputs_needed(edge)
            and not self._space.network.is_doubted(edge.outcome.command)
        ]

    def _is_gamble(self, outcome: Outcome) -> bool:
        """That time has to go on cannot force an approver, or a language model, to give a suitable answer."""
        network = self._space.network
        chosen = (network.variables[slot] for slot, _ in outcome.chosen)
        return super()._is_gamble(outcome) or not network.answers_in_machines.isdisjoint(chosen)

    def _inputs_needed(self, edge: ZoneEdge) -> set[Var]:
        """The inputs that are not in the state, and to which the step gives a value that suits it."""
        if self._inputs_help or edge.outcome.command.kind == "input":
            return set()
        return self._inputs.intersection(self._space.network.variables[slot] for slot, _ in edge.outcome.chosen)

    def _is_new(self, discrete: DiscreteState, zone: Zone) -> bool:
        """Whether the zone has reached points that are not yet known.

        Only points that are reached count, or working backwards would go on through ever more negative clocks.
        """
        is_new = super()._is_new
        parts = map(zone.shared_with, self._reached[discrete])
        return is_new(discrete, zone) and any(part and is_new(discrete, part) for part in parts)

    def _check_effort(self, steps: int) -> None:
        if self._budget.is_spent():
            raise unsupported("It is not known whether time can stop.")
