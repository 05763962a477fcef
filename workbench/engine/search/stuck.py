"""Where nothing can be done any more, now or after any delay."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.engine.search.space import Edge, Place, Space
from workbench.engine.system.commands import Command, unsupported

if TYPE_CHECKING:
    from workbench.engine.zones import Zone

_MOST_DETOURS = 20_000


class Stuck:
    """Waiting for an input is not being stuck. A step that does not count is a way out if it leads to one that does."""

    def __init__(self, space: Space, counts: Callable[[Command], bool] = lambda command: True) -> None:
        self._space = space
        self._counts = counts
        self._ways_out: dict[Place, list[Zone]] = {}
        self._complete: set[Place] = set()  # Their ways out include those that start with a detour.

    def parts(self, place: Place, zone: "Zone") -> list["Zone"]:
        loose = self._space.with_any_inputs(place)
        ways_out = self._direct(loose)
        if any(each.contains(zone) for each in ways_out):
            return []
        if loose not in self._complete:
            self._follow_detours(loose)
        return zone.outside(ways_out)

    def _direct(self, place: Place) -> list["Zone"]:
        if place not in self._ways_out:
            space = self._space
            edges = [edge for edge in self._own_edges(place) if self._counts(edge.outcome.command)]
            ways_out = [zone for source in space.sources(place, edges) for zone in self._before(place, source)]
            # Nothing is known of what follows a fault, and the search says so.
            self._ways_out[place] = [space.geometry.universe()] if space.network.fault(place.store) else ways_out
        return self._ways_out[place]

    def _follow_detours(self, start: Place) -> None:
        space, anywhere = self._space, self._space.geometry.universe()
        arriving: dict[Place, list[tuple[Place, Edge]]] = {start: []}
        places = [start]
        for place in places:
            is_known = place in self._complete or any(each.contains(anywhere) for each in self._direct(place))
            for edge in () if is_known else self._own_edges(place):
                if not self._counts(edge.outcome.command):
                    target = space.with_any_inputs(space.target(place, edge))
                    places += [] if target in arriving else [target]
                    arriving.setdefault(target, []).append((place, edge))
            self._check_size(places)
        pending = [(place, zone) for place in places for zone in self._direct(place)]
        for target, zone in pending:
            for place, edge in arriving[target]:
                for earlier in self._before(place, source) if (source := edge.outcome.before(zone)) else ():
                    if not any(each.contains(earlier) for each in self._ways_out[place]):
                        self._ways_out[place].append(earlier)
                        pending.append((place, earlier))
            self._check_size(pending)
        self._complete.update(places)

    def _own_edges(self, place: Place) -> list[Edge]:
        return [edge for edge in self._space.edges(place) if edge.outcome.command.kind != "input"]

    def _before(self, place: Place, zone: "Zone") -> list["Zone"]:
        return [earlier for stay in place.stays if (earlier := self._space.rewound(zone, place, stay))]

    def _check_size(self, work: list[Place] | list[tuple[Place, "Zone"]]) -> None:
        if len(work) > _MOST_DETOURS:
            raise unsupported("The rules can go on for too long to tell whether they will let a machine move again.")
