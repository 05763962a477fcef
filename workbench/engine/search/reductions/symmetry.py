"""Symmetry reduction: drops a state that has been seen with symmetric machines permuted. Kept states stay real ones."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cmp_to_key
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from workbench.engine.search.reductions.symmetry_detection import SymmetricMachine
from workbench.engine.search.states import DiscreteState
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.zone import Zone


class Seat(NamedTuple):
    """Where one symmetric machine's own variables are, in a store and in a zone."""

    slots: list[int]
    badges: list[tuple[int, str]]
    dimensions: tuple[int, ...]


# The machines of each group in the order of their discrete states, with those that are level together.
_Ranks: TypeAlias = list[list[Seat]]


def seats_of(space: ZoneGraph, groups: list[list[SymmetricMachine]]) -> list[list[Seat]]:
    encoder, dimensions = space.network.encoder, space.table.dimensions

    def seat(member: SymmetricMachine) -> Seat:
        slots = [encoder.index(var) for var in member.variables]
        badges = [(encoder.index(var), encoder.value(value)) for var, value in member.badges]
        return Seat(slots, badges, tuple(dimensions[slot] for slot in slots if slot in dimensions))

    return [[seat(member) for member in group] for group in groups]


class Symmetry:
    """Puts symmetric machines in a standard order before states are compared.

    Any order is sound; a good one folds more.
    """

    def __init__(self, space: ZoneGraph, groups: list[list[SymmetricMachine]]) -> None:
        self._groups = seats_of(space, groups)
        self._seats = [seat for group in self._groups for seat in group]
        self._dimensions = [each for seat in self._seats for each in seat.dimensions]
        self._standard: dict[DiscreteState, tuple[list[Zone], _Ranks]] = {}
        self._seen: dict[Hashable, list[Zone]] = defaultdict(list)
        self._filled: list[list[Zone]] = []

    def is_new(self, discrete: DiscreteState, zone: Zone) -> bool:
        """Whether no permutation of the state has been seen. It is then noted as seen."""
        seen, ranks = self._standard.get(discrete) or self._standard.setdefault(discrete, self._ranked(discrete))
        if self._dimensions:
            zone = self._reseated(zone, ranks)
        if any(other.contains(zone) for other in reversed(seen)):
            return False
        self._filled += [] if seen else [seen]
        seen.append(zone)
        return True

    def forget(self) -> None:
        while self._filled:
            self._filled.pop().clear()

    def orbit(self, discrete: DiscreteState) -> Hashable:
        """A key that is the same for discrete states that differ only by a permutation of symmetric machines."""
        return id((self._standard.get(discrete) or self._standard.setdefault(discrete, self._ranked(discrete)))[0])

    def _ranked(self, discrete: DiscreteState) -> tuple[list[Zone], _Ranks]:
        store, rest = discrete.store, list(discrete.store)

        def state_of(seat: Seat) -> tuple[tuple[str, ...], tuple[bool, ...]]:
            values = tuple((store[slot] or "").replace(f"x({slot})", "x") for slot in seat.slots)
            return values, tuple(store[slot] == term for slot, term in seat.badges)

        for seat in self._seats:
            for slot in (*seat.slots, *(slot for slot, term in seat.badges if store[slot] == term)):
                rest[slot] = "of a member"
        ranks, states = [], []
        for group in self._groups:
            for state, level in groupby(sorted(zip(map(state_of, group), group, strict=True)), itemgetter(0)):
                ranks.append([seat for _, seat in level])
                states += [state] * len(ranks[-1])
        return self._seen[*rest, *states], ranks

    def _reseated(self, zone: Zone, ranks: _Ranks) -> Zone:
        def lead(first: Seat, second: Seat) -> int:
            mine, theirs = first.dimensions, second.dimensions
            return all(map(zone.is_ahead, mine, theirs)) - all(map(zone.is_ahead, theirs, mine))

        wanted = [each for level in ranks for seat in sorted(level, key=cmp_to_key(lead)) for each in seat.dimensions]
        moved, held = zone.copy(), list(self._dimensions)
        for position, dimension in enumerate(wanted):
            if held[position] != dimension:
                other = held.index(dimension)
                moved.swap(self._dimensions[position], self._dimensions[other])
                held[position], held[other] = dimension, held[position]
        return moved
