"""The points from which there is no way out, now or after any delay."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable

from workbench.engine.linear import row_of
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.reductions.clock_bounds import never_negative
from workbench.engine.search.states import DiscreteState, ZoneEdge
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone
from workbench.ir.commands import unsupported
from workbench.workers.jobs import WorkerError

_MOST_DETOURS = 20_000
_ALWAYS_DETOURS = 200  # So that a small search is not lost to the time that others have taken.


class TooManyDetoursError(WorkerError):
    """Rules can fire for too long before a machine moves. A search in batches can still follow them."""


class Traps(ABC):
    """Works backwards from the exits, through delays and the steps that are detours."""

    def __init__(self, space: ZoneGraph) -> None:
        self._space = space
        self._ways_out: dict[DiscreteState, list[Zone]] = {}
        self._complete: set[DiscreteState] = set()  # Their ways out include those that start with a detour.

    def parts(self, discrete: DiscreteState, zone: Zone) -> list[Zone]:
        discrete = self._seen_as(discrete)
        ways_out = self._direct(discrete)
        if any(each.contains(zone) for each in ways_out):
            return []
        if discrete not in self._complete:
            self._follow_detours(discrete)
        return self._space.table.without_gaps(zone.outside(ways_out))

    @abstractmethod
    def _exits(self, discrete: DiscreteState) -> list[Zone]: ...

    @abstractmethod
    def _detours(self, discrete: DiscreteState) -> list[ZoneEdge]: ...

    @abstractmethod
    def _check_effort(self, steps: int) -> None: ...

    def _seen_as(self, discrete: DiscreteState) -> DiscreteState:
        return discrete

    def _is_gamble(self, outcome: Outcome) -> bool:
        return self._space.network.is_gamble(slot for slot, _ in outcome.chosen)

    def _is_new(self, discrete: DiscreteState, zone: Zone) -> bool:
        return not any(each.contains(zone) for each in self._ways_out[discrete])

    def _direct(self, discrete: DiscreteState) -> list[Zone]:
        if discrete not in self._ways_out:
            if self._space.network.fault(discrete.store):  # Nothing is known of what follows, and the search says so.
                self._ways_out[discrete] = [self._space.domain.universe()]
            else:
                self._ways_out[discrete] = [
                    zone for each in self._exits(discrete) for zone in self._before(discrete, each)
                ]
        return self._ways_out[discrete]

    def _follow_detours(self, start: DiscreteState) -> None:
        space, anywhere = self._space, self._space.domain.universe()
        arriving: dict[DiscreteState, list[tuple[DiscreteState, ZoneEdge]]] = {start: []}
        rivals: dict[ZoneEdge, list[ZoneEdge]] = {}
        through: dict[ZoneEdge, list[Zone]] = defaultdict(list)  # From where each edge of a gamble leads out.
        discrete_states = [start]
        for discrete in discrete_states:
            is_known = discrete in self._complete or any(each.contains(anywhere) for each in self._direct(discrete))
            detours = [] if is_known else self._detours(discrete)
            rivals |= self._gambles(detours)
            for edge in detours:
                target = self._seen_as(space.target(discrete, edge))
                discrete_states += [] if target in arriving else [target]
                arriving.setdefault(target, []).append((discrete, edge))
            self._check_effort(len(discrete_states))
        pending = [(discrete, zone) for discrete in discrete_states for zone in self._direct(discrete)]
        for target, zone in pending:
            for discrete, edge in arriving[target]:
                sources = [source] if (source := edge.outcome.before(zone)) else []
                through[edge] += sources if edge in rivals else []
                for other in rivals.get(edge, ()):
                    sources = [both for each in sources for part in through[other] if (both := each.shared_with(part))]
                for earlier in (each for source in sources for each in self._before(discrete, source)):
                    if self._is_new(discrete, earlier):
                        known = self._ways_out[discrete]
                        known[:] = [each for each in known if not earlier.contains(each)] + [earlier]
                        pending.append((discrete, earlier))
            self._check_effort(len(pending))
        self._complete.update(discrete_states)

    def _gambles(self, edges: list[ZoneEdge]) -> dict[ZoneEdge, list[ZoneEdge]]:
        """The edges among which an unknown chooses, each with the others. They lead out only if they all do."""
        commands = {edge.outcome.command for edge in edges if self._is_gamble(edge.outcome)}
        groups = [[edge for edge in edges if edge.outcome.command is command] for command in commands]
        return {edge: [each for each in group if each is not edge] for group in groups for edge in group}

    def _before(self, discrete: DiscreteState, zone: Zone) -> list[Zone]:
        return [
            earlier for invariant in discrete.invariants if (earlier := self._space.rewound(zone, discrete, invariant))
        ]


class Deadlocks(Traps):
    """Finds where no step that `counts` can be taken any more. Waiting for an input is not being stuck."""

    def __init__(
        self,
        space: ZoneGraph,
        budget: Budget,
        counts: Callable[[Outcome], bool] = lambda step: step.command.kind != "input",
    ) -> None:
        super().__init__(space)
        self._budget = budget
        self._counts = counts
        clocks = (space.table.dimensions[space.network.encoder.index(each)] for each in never_negative(space.network))
        self._floors = [row_of({clock: 1}, ">=") for clock in clocks]

    def _is_new(self, discrete: DiscreteState, zone: Zone) -> bool:
        """Whether the zone has points that a run can be in, and that are not yet known.

        Each time that it goes backwards round a cycle, a clock that the cycle does not set gets more negative.
        """
        possible = zone.within([zone.limit(row) for row in self._floors])
        return possible is not None and super()._is_new(discrete, possible)

    def _seen_as(self, discrete: DiscreteState) -> DiscreteState:
        return self._space.with_any_inputs(discrete)

    def _exits(self, discrete: DiscreteState) -> list[Zone]:
        edges = [edge for edge in self._sure_edges(discrete) if self._counts(edge.outcome)]
        return list(self._space.sources(discrete, edges))

    def _detours(self, discrete: DiscreteState) -> list[ZoneEdge]:
        return [edge for edge in self._sure_edges(discrete) if not self._counts(edge.outcome)]

    def _sure_edges(self, discrete: DiscreteState) -> list[ZoneEdge]:
        is_doubted = self._space.network.is_doubted
        edges = [edge for edge in self._space.edges(discrete) if not is_doubted(edge.outcome.command)]
        if any(self._space.table.may_lack_a_whole_input(edge.outcome) for edge in edges):
            raise unsupported("It is not known whether an integer input can meet a guard that pins it to an amount.")
        return edges

    def _check_effort(self, steps: int) -> None:
        if steps > _MOST_DETOURS:
            raise TooManyDetoursError(
                "unsupported", "The rules can go on for too long to tell whether they will let a machine move again."
            )
        if steps > _ALWAYS_DETOURS and self._budget.seconds_left < 0:
            raise WorkerError("timeout", "The time limit was reached while looking for a way out of a state.")
