"""Where nothing can be done any more, now or after any delay."""

from typing import TYPE_CHECKING

from workbench.engine.search.space import Place, Space

if TYPE_CHECKING:
    from workbench.engine.zones import Zone


class Stuck:
    """Waiting for an input is not being stuck, and a changing input alone is no way out."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._ways_out: dict[Place, list[Zone]] = {}

    def parts(self, place: Place, zone: "Zone") -> list["Zone"]:
        if self._space.network.fault(place.store):
            return []
        if place not in self._ways_out:
            space = self._space
            loose = space.with_any_inputs(place)
            edges = [edge for edge in space.edges(loose) if edge.outcome.command.kind != "input"]
            self._ways_out[place] = [
                earlier
                for source in space.sources(loose, edges)
                for stay in loose.stays
                if (earlier := space.rewound(source, loose, stay))
            ]
        ways_out = self._ways_out[place]
        return [] if any(each.contains(zone) for each in ways_out) else zone.outside(ways_out)
