"""The discrete half of a symbolic state, and the steps from one to another."""

from typing import NamedTuple

from workbench.engine.linear import Row
from workbench.engine.network import Network, Store
from workbench.engine.search.command_cases import Outcome
from workbench.engine.zones.zone import Axis, Constraint, Ray, Zone
from workbench.model.expressions import Number


class Invariant(NamedTuple):
    """A convex part of a discrete state's invariant, and whether and how time moves in it."""

    rows: tuple[Row, ...]
    limits: list[Constraint]
    may_delay: bool
    ray: Ray | None


class DiscreteState:
    __slots__ = (
        "configurations",
        "dead",
        "edges",
        "firings",
        "invariants",
        "is_settled",
        "origin",
        "rates",
        "slack",
        "store",
    )

    invariants: list[Invariant]
    rates: dict[int, Number]
    dead: list[Axis]
    slack: list[Ray]

    def __init__(self, network: Network, store: Store, origin: "tuple[DiscreteState, Outcome] | None") -> None:
        self.store = store
        self.configurations = network.configurations(store)
        self.is_settled = network.is_settled(store, self.configurations)
        self.origin = origin
        self.firings: dict[int, list[Outcome]] | None = None
        self.edges: list[ZoneEdge] | None = None


class ZoneEdge:
    __slots__ = ("outcome", "target")

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.target: DiscreteState | None = None  # Made only once some zone gets there.


class SymbolicStep(NamedTuple):
    outcome: Outcome
    discrete: DiscreteState
    invariant: Invariant


def settled(zone: Zone, invariant: Invariant, in_place: bool = False) -> Zone | None:
    """All that waiting within the invariant can reach from the zone."""
    if not invariant.limits and invariant.ray is None:
        return zone if in_place else zone.copy()
    inside = zone if in_place else zone.copy()
    inside.add_constraints(invariant.limits)
    if inside.is_empty():
        return None
    if invariant.ray is not None:
        inside.elapse(invariant.ray)
        inside.add_constraints(invariant.limits)
    return inside


def slope(row: Row, discrete: DiscreteState) -> Number:
    return sum(factor * discrete.rates.get(dimension, 0) for dimension, factor in row.terms)
