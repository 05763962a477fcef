"""The discrete half of a symbolic state, and the steps from one to another."""

from typing import TYPE_CHECKING, NamedTuple

from workbench.engine.linear import Row
from workbench.engine.network import Network, Store
from workbench.engine.search.outcomes import Outcome
from workbench.model.expressions import Number

if TYPE_CHECKING:
    from workbench.engine.zones import Axis, Constraint, Ray, Zone


class Stay(NamedTuple):
    """A convex part of a place's invariant, and whether and how time moves in it."""

    rows: tuple[Row, ...]
    limits: list["Constraint"]
    calm: bool
    ray: "Ray | None"


class Place:
    __slots__ = (
        "configurations",
        "dead",
        "edges",
        "firings",
        "is_settled",
        "origin",
        "rates",
        "slack",
        "stays",
        "store",
    )

    stays: list[Stay]
    rates: dict[int, Number]
    dead: list["Axis"]
    slack: list["Ray"]

    def __init__(self, network: Network, store: Store, origin: "tuple[Place, Outcome] | None") -> None:
        self.store = store
        self.configurations = network.configurations(store)
        self.is_settled = network.is_settled(store, self.configurations)
        self.origin = origin
        self.firings: dict[int, list[Outcome]] | None = None
        self.edges: list[Edge] | None = None


class Edge:
    __slots__ = ("outcome", "target")

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.target: Place | None = None  # Made only once some zone gets there.


class Hop(NamedTuple):
    outcome: Outcome
    place: Place
    stay: Stay


def settled(zone: "Zone", stay: Stay, in_place: bool = False) -> "Zone | None":
    """All that a stay can reach from the zone."""
    if not stay.limits and stay.ray is None:
        return zone if in_place else zone.copy()
    inside = zone if in_place else zone.copy()
    inside.add_constraints(stay.limits)
    if inside.is_empty():
        return None
    if stay.ray is not None:
        inside.elapse(stay.ray)
        inside.add_constraints(stay.limits)
    return inside


def slope(row: Row, place: Place) -> Number:
    return sum(factor * place.rates.get(dimension, 0) for dimension, factor in row.terms)
