"""The extrapolation that makes a search with clocks end."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

from workbench.engine.linear import CONSTANT, Form, Row, row_of
from workbench.engine.zones.domain import BoundsGrewError, ZoneDomain
from workbench.engine.zones.zone import Assignment, Constraint, Zone
from workbench.model.expressions import Number


class ExtrapolatingDomain(ZoneDomain):
    """A zone domain with maximal-constant extrapolation.

    Above the largest constant that a clock is compared with, its value cannot matter, and is forgotten.

    That holds only for a clock that runs at rate 1, is set to constants, and is compared with constants or other such
    clocks. Constants can depend on the discrete state, so they are learnt as they turn up.
    """

    _limit: Callable[[Row], Constraint]

    def __init__(self, dimensions: int, ceilings: Mapping[int, Number]) -> None:
        self._dimensions = dimensions
        self._ceilings = dict(ceilings)
        self._diagonals: dict[Row, None] = {}
        self._largest_reset: Number = 0
        self._extrapolated: set[int] = set()
        self._seen: set[Row] = set()
        self._outdated = False

    def limits(self, rows: Sequence[Row]) -> list[Constraint]:
        for row in rows if self._ceilings else ():
            if row not in self._seen:
                self._seen.add(row)
                self._learn(row)
        return [self._limit(row) for row in rows]

    def update(self, forms: Mapping[int, Form]) -> Assignment | None:
        for target, form in forms.items():
            self._exclude(source for source in form if source != CONSTANT)
            if form.keys() - {CONSTANT}:
                self._exclude([target])
            elif (size := max(form[CONSTANT], -form[CONSTANT])) > self._largest_reset:
                self._largest_reset = size
                for diagonal in list(self._diagonals):
                    self._learn(diagonal)
        return self._assignment(forms) if forms else None

    def confirm(self) -> None:
        if self._outdated:
            self._outdated, self._extrapolated = False, set()
            raise BoundsGrewError

    def extrapolate(self, zone: Zone) -> Sequence[Zone]:
        self.confirm()
        ceilings = self._ceilings
        if not ceilings:
            return (zone,)
        beyond = zone.far_out(ceilings)
        pieces = [zone]
        while beyond:
            group = self._compared_with(min(beyond))
            pieces = [part for piece in pieces for part in self._forget(piece, group)]
            beyond -= group
            self._extrapolated |= group
        return pieces

    def _assignment(self, forms: Mapping[int, Form]) -> Assignment:
        raise NotImplementedError

    def _compared_with(self, clock: int) -> set[int]:
        """The clock and those that it is compared with, which are forgotten together.

        One at a time, each would learn its value back from the others.
        """
        group = {clock}
        pairs = [{each for each, _ in diagonal.terms} for diagonal in self._diagonals]
        while linked := [pair for pair in pairs if len(pair & group) == 1]:
            group.update(*linked)
        return group

    def _forget(self, zone: Zone, clocks: set[int]) -> list[Zone]:
        above = {clock: row_of({clock: 1, CONSTANT: -self._ceilings[clock]}, ">") for clock in sorted(clocks)}
        pieces = []
        for piece, sides in _cut(zone, above.values()):
            high = [clock for clock, row in above.items() if row in sides]
            diagonals = [row for row in self._diagonals if any(each in high for each, _ in row.terms)]
            for part, slopes in _cut(piece, diagonals):
                if high:
                    part.free(self.axes(high))
                    part.add_constraints([part.limit(row) for row in (*sides, *slopes)])
                pieces.append(part)
        return pieces

    def _learn(self, row: Row) -> None:
        clocks = [each for each, _ in row.terms]
        is_diagonal = len(clocks) == 2 and row.terms[0][1] == -row.terms[1][1]
        if not all(each in self._ceilings for each in clocks) or (len(clocks) > 1 and not is_diagonal):
            self._exclude(clocks)
            return
        if is_diagonal and row not in self._diagonals:
            self._diagonals[row] = None
            self._outdated |= not self._extrapolated.isdisjoint(clocks)
        for clock, factor in row.terms:
            ceiling = abs(Fraction(row.constant, factor)) + (self._largest_reset if is_diagonal else 0)
            if ceiling > self._ceilings[clock]:
                self._ceilings[clock] = ceiling.numerator if ceiling.denominator == 1 else ceiling
                self._outdated |= clock in self._extrapolated

    def _exclude(self, dimensions: Iterable[int]) -> None:
        for dimension in list(dimensions):
            if self._ceilings.pop(dimension, None) is not None:
                self._outdated |= dimension in self._extrapolated
                for diagonal in [row for row in self._diagonals if any(each == dimension for each, _ in row.terms)]:
                    self._diagonals.pop(diagonal, None)
                    self._exclude(each for each, _ in diagonal.terms)


def _cut(zone: Zone, rows: Iterable[Row]) -> list[tuple[Zone, list[Row]]]:
    """The pieces that lie on one side of each row, with those sides."""
    pieces: list[tuple[Zone, list[Row]]] = [(zone, [])]
    for row in rows:
        pieces = [
            (part, [*sides, side])
            for piece, sides in pieces
            for side in (*row.negations(), row)
            if (part := piece.within([piece.limit(side)]))
        ]
    return pieces
