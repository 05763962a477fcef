"""Which zones are so far apart that no one is in both. Their coordinates are not kept in the project."""

import math
from typing import Any

_EARTH_RADIUS_M = 6_371_000
_DEFAULT_RADIUS_M = 100
_ACCURACY_M = 250  # A tracker is in a zone as soon as its circle of accuracy touches it.


def disjoint_zones(zones: dict[str, dict[Any, Any]]) -> dict[str, list[str]]:
    """For each zone whose place is known, those that it cannot overlap."""
    circles = {name: circle for name, settings in zones.items() if (circle := _circle(settings))}
    return {
        name: [other for other, (there, far) in circles.items() if math.dist(here, there) > reach + far]
        for name, (here, reach) in circles.items()
    }


def _circle(zone: dict[Any, Any]) -> tuple[list[float], float] | None:
    """Its centre in space and its reach, in metres."""
    try:
        north, east = (math.radians(float(zone[key])) for key in ("latitude", "longitude"))
        direction = math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)
        return [_EARTH_RADIUS_M * each for each in direction], float(
            zone.get("radius", _DEFAULT_RADIUS_M)
        ) + _ACCURACY_M
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
