"""Zones for a system with clocks, parameters or free readings, and the extrapolation that makes its search end."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from workbench.engine import zones
from workbench.engine.linear import CONSTANT, Form, Row, row_of
from workbench.engine.search.geometry import BoundsGrewError, Geometry
from workbench.engine.zones import Axis, Constraint, Ray, Update, Zone
from workbench.model.expressions import Number


class Polyhedra(Geometry):
    """Above the largest constant that a clock is compared with, its value cannot matter, and is forgotten.

    That holds only for a clock that runs at rate 1, is set to constants, and is compared with constants or other such
    clocks. Constants can depend on the discrete state, so they are learnt as they turn up.
    """

    def __init__(self, dimensions: int, ceilings: Mapping[int, Number]) -> None:
        self._dimensions = dimensions
        self._ceilings = dict(ceilings)
        self._diagonals: dict[Row, None] = {}
        self._largest_reset: Number = 0
        self._widened: set[int] = set()
        self._seen: set[Row] = set()
        self._outdated = False

    def universe(self) -> Zone:
        return Zone.of(self._dimensions)

    def limits(self, rows: Sequence[Row]) -> list[Constraint]:
        for row in rows if self._ceilings else ():
            if row not in self._seen:
                self._seen.add(row)
                self._learn(row)
        return zones.constraints(rows)

    def update(self, forms: Mapping[int, Form]) -> Update | None:
        for target, form in forms.items():
            self._exclude(source for source in form if source != CONSTANT)
            if form.keys() - {CONSTANT}:
                self._exclude([target])
            elif (size := max(form[CONSTANT], -form[CONSTANT])) > self._largest_reset:
                self._largest_reset = size
                for diagonal in list(self._diagonals):
                    self._learn(diagonal)
        return Update(forms, self._dimensions) if forms else None

    def axes(self, dimensions: Iterable[int]) -> list[Axis]:
        return [zones.axis(dimension) for dimension in dimensions]

    def ray(self, rates: Mapping[int, Number]) -> Ray | None:
        return zones.ray(rates)

    def confirm(self) -> None:
        if self._outdated:
            self._outdated, self._widened = False, set()
            raise BoundsGrewError

    def widen(self, zone: Zone) -> Sequence[Zone]:
        self.confirm()
        ceilings = self._ceilings
        if not ceilings:
            return (zone,)
        beyond = zone.far_out(ceilings)
        pieces = [zone]
        for clock in beyond:
            pieces = [part for piece in pieces for part in self._forget(piece, clock)]
        self._widened |= beyond
        return pieces

    def _forget(self, zone: Zone, clock: int) -> list[Zone]:
        above = row_of({clock: 1, CONSTANT: -self._ceilings[clock]}, ">")
        sides: list[list[Row]] = [[above]]
        for diagonal in self._diagonals:
            if any(each == clock for each, _ in diagonal.terms):
                wider = ([*rows, side] for rows in sides for side in (diagonal, *diagonal.negations()))
                sides = [rows for rows in wider if zone.within(zones.constraints(rows))]
        pieces = [low] if (low := zone.within(zones.constraints(above.negations()))) else []
        for rows in sides:
            if high := zone.within(zones.constraints(rows)):
                high.free([zones.axis(clock)])
                high.add_constraints(zones.constraints(rows))
                pieces.append(high)
        return pieces

    def _learn(self, row: Row) -> None:
        clocks = [each for each, _ in row.terms]
        is_diagonal = len(clocks) == 2 and row.terms[0][1] == -row.terms[1][1]
        if not all(each in self._ceilings for each in clocks) or (len(clocks) > 1 and not is_diagonal):
            self._exclude(clocks)
            return
        if is_diagonal and row not in self._diagonals:
            self._diagonals[row] = None
            self._outdated |= not self._widened.isdisjoint(clocks)
        for clock, factor in row.terms:
            ceiling = abs(Fraction(row.constant, factor)) + (self._largest_reset if is_diagonal else 0)
            if ceiling > self._ceilings[clock]:
                self._ceilings[clock] = ceiling.numerator if ceiling.denominator == 1 else ceiling
                self._outdated |= clock in self._widened

    def _exclude(self, dimensions: Iterable[int]) -> None:
        for dimension in list(dimensions):
            if self._ceilings.pop(dimension, None) is not None:
                self._outdated |= dimension in self._widened
                for diagonal in [row for row in self._diagonals if any(each == dimension for each, _ in row.terms)]:
                    self._diagonals.pop(diagonal, None)
                    self._exclude(each for each, _ in diagonal.terms)
