"""What steps and invariants say about the clocks, as vectors of bounds, and the L and U bounds of the states."""

from collections.abc import Iterable
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from workbench.engine.linear import CONSTANT, Row
from workbench.engine.search.batch.arrays import Array
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.handover import UnbatchableError
from workbench.engine.search.reductions.clock_bounds import VARYING, ClockActivity, Need, Needs, ceilings
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.engine.zones.dbm import AT_MOST_ZERO, DBM, differences
from workbench.engine.zones.dbm_batch import BatchDBM
from workbench.engine.zones.zone import Zone
from workbench.model.expressions import Number, Var

_TYPES = (np.int16, np.int32, np.int64)
_HEADROOM = 2  # Zones hold sums of a few constants. If that is too little, the search starts again with a wider type.


class EncodingChangedError(Exception):
    """The scale, the type or the L and U bounds have had to grow, so the search starts again."""


class ClockEncoding:
    """Encodes clock constraints as vectors of bounds.

    Index 0 is the zero clock. With `symmetric` bounds L equals U, so a simulation keeps deadlocks too.

    No step that is taken reads the `ignored` clock. Clocks that are `counterparts` trade places and share bounds.
    """

    def __init__(self, graph: ZoneGraph, symmetric: bool, ignored: Var | None, counterparts: list[list[int]]) -> None:
        table, network = graph.table, graph.network
        self.symmetric = symmetric
        self.activity = ClockActivity(network)
        self.clocks = [network.variables[slot] for slot in sorted(table.clocks)]
        self.size = len(self.clocks) + 1
        self.moving = {index: each for each in counterparts for index in each}
        self._ignored = ignored
        self._graph = graph
        self._indices = {table.dimensions[slot]: index for index, slot in enumerate(sorted(table.clocks), 1)}
        self._positions = {clock: index for index, clock in enumerate(self.clocks, 1)}
        plain = ceilings(network)
        if len(plain) < len(self.clocks) or table.parameters:
            raise UnbatchableError
        self._learnt: dict[Need, Number] = {(clock, sign): plain[clock] for clock in plain for sign in (1, -1)}
        self._missed: Needs = {}  # Needs that the text of the system did not show.
        self.scale = lcm(*(each.denominator for each in plain.values()))
        self.dbm = _fitting(2 * self.scale * max(plain.values(), default=0) * _HEADROOM)

    @property
    def everywhere(self) -> Needs:
        needs = self.activity.everywhere
        return {need: needs[need] for need in needs if need[0] != self._ignored} | self._missed

    def widen(self) -> None:
        self.dbm = _fitting(self.dbm.limit + 1)

    def guard(self, rows: Iterable[Row]) -> Array:
        """A guard as its upper and its lower bounds."""
        bounds = np.array([[self.dbm.infinity] * self.size, [AT_MOST_ZERO] * self.size], self.dbm.dtype)
        for row in rows:
            renamed = Row(tuple((self._index(each) - 1, factor) for each, factor in row.terms), *row[1:])
            if (found := differences(renamed)) is None or any(each.i and each.j for each in found):
                raise UnbatchableError
            for each in found:
                bound = self._doubled(Fraction(each.numerator, each.denominator)) + each.weak
                side, clock = (0, each.i) if each.i else (1, each.j)
                bounds[side, clock] = min(bounds[side, clock], bound)
        return bounds

    def effect(self, outcome: Outcome) -> Array:
        """An outcome as arrays: the bounds of its guard, all bits for each clock that it sets, and twice what to."""
        on_clocks = [row for row in outcome.rows if any(each in self._indices for each, _ in row.terms)]
        effect = np.concatenate([self.guard(on_clocks), np.zeros((2, self.size), self.dbm.dtype)])
        for dimension, form in outcome.forms.items():
            if any(factor for each, factor in form.items() if each != CONSTANT) or form.get(CONSTANT, 0) < 0:
                raise UnbatchableError
            effect[2:, self._index(dimension)] = -1, self._doubled(form.get(CONSTANT, 0))
        return effect

    def bounds(self, needs: Needs) -> Array:
        """Twice L and twice U, with minus infinity for none."""
        bounds = np.full((2, self.size), -self.dbm.infinity, self.dbm.dtype)
        bounds[:, 0] = 0
        for (clock, sign), constant in needs.items():
            amount: Any = self._learnt[clock, sign] if constant == VARYING else constant
            bounds[int(sign < 0), self._positions[clock]] = self._doubled(max(amount, 0))
        return self.joined(bounds[None])[0]  # type: ignore[no-any-return]

    def bounds_of(self, guards: Array) -> Array:
        """Twice the L and U that guards [guard, upper or lower, clock] call for."""
        upper, lower, none = guards[:, 0], guards[:, 1], self.dbm.dtype.type(-self.dbm.infinity)
        lowers = np.where(lower < AT_MOST_ZERO, -(lower & -2), none)
        return self.joined(np.stack([lowers, np.where(upper < self.dbm.infinity, upper & -2, none)], axis=1))

    def joined(self, bounds: Array) -> Array:
        if self.symmetric:
            bounds[:, 0] = bounds[:, 1] = np.maximum(bounds[:, 0], bounds[:, 1])
        return bounds

    def require(self, needed: Array, given: Array) -> None:
        """Raises the L and U bounds, and starts again, if a step needs more than its source has.

        So their analysis need not be trusted.
        """
        if not (short := needed > given).any():
            return
        learnt = dict(self._learnt)
        for side, index in np.argwhere(short.any(axis=0)).tolist():
            amount = Fraction(int(needed[:, side, index][short[:, side, index]].max()), 2 * self.scale)
            for need in ((self.clocks[each - 1], -1 if side else 1) for each in self.moving.get(index, [index])):
                if amount <= learnt[need]:
                    self._missed[need] = VARYING
                else:
                    self._learnt[need] = max(amount, 2 * learnt[need], self._learnt[need])
        raise EncodingChangedError

    def matrix(self, zone: Zone) -> Array:
        """A zone as a matrix over its clocks, of which none may be negative."""
        dbm = zone if isinstance(zone, DBM) else DBM.universe(len(self.clocks))
        for row in () if dbm is zone else zone.rows():
            if any(each in self._indices for each, _ in row.terms):
                renamed = Row(tuple((self._index(each) - 1, factor) for each, factor in row.terms), *row[1:])
                if (found := differences(renamed)) is None:
                    raise UnbatchableError
                dbm.add_constraints([found])
        if max(dbm.matrix[0]) > AT_MOST_ZERO:
            raise UnbatchableError

        def encoded(bound: Any) -> int:
            if bound == VARYING:
                return self.dbm.infinity
            return int(self._doubled(Fraction(bound >> 1, dbm.scale)) + (bound & 1))

        codes = {bound: encoded(bound) for bound in set().union(*dbm.matrix)}
        return np.array([[codes[bound] for bound in row] for row in dbm.matrix], self.dbm.dtype)

    def zone(self, matrix: Array) -> Zone:
        """A matrix as a zone of the search that goes one state at a time."""
        universe, infinity = self._graph.domain.universe(), self.dbm.infinity
        dbm = DBM([[VARYING if bound == infinity else bound for bound in row] for row in matrix.tolist()], self.scale)
        if isinstance(universe, DBM):
            return dbm
        dimensions = list(self._indices)
        for row in dbm.rows():
            renamed = Row(tuple((dimensions[each], factor) for each, factor in row.terms), *row[1:])
            universe.add_constraints([universe.limit(renamed)])
        return universe

    def _index(self, dimension: int) -> int:
        if dimension not in self._indices:
            raise UnbatchableError
        return self._indices[dimension]

    def _doubled(self, amount: Number) -> int:
        if self.scale % amount.denominator:
            self.scale = lcm(self.scale, amount.denominator)
            raise EncodingChangedError
        doubled = int(2 * amount * self.scale)
        if abs(doubled) >= self.dbm.limit:
            self.dbm = _fitting(abs(doubled) * _HEADROOM)
            raise EncodingChangedError
        return doubled


def _fitting(bound: Number) -> BatchDBM:
    for dtype in _TYPES:
        if bound <= (dbm := BatchDBM(dtype)).limit:
            return dbm
    raise UnbatchableError
