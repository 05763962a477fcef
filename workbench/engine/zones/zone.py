"""What a search needs of a convex set of points, whichever way it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Self, TypeAlias

from workbench.engine.linear import Row, pin, simple_between
from workbench.model.expressions import Number

# Each kind of zone has its own form of these, which its `ZoneDomain` makes.
Constraint: TypeAlias = Any
Ray: TypeAlias = Any
Axis: TypeAlias = Any
Assignment: TypeAlias = Any


class Zone:
    """A convex set of values of clocks and other amounts.

    Changed in place. The operations that raise here are each kind's own; the others are built from them.
    """

    @staticmethod
    def limit(row: Row) -> Constraint:
        raise NotImplementedError

    def copy(self) -> Self:
        raise NotImplementedError

    def is_empty(self) -> bool:
        raise NotImplementedError

    def contains(self, other: Self) -> bool:
        raise NotImplementedError

    def equals(self, other: Self) -> bool:
        raise NotImplementedError

    def digest(self) -> int:
        """A number that equal zones share. It sorts zones into groups, and never identifies one."""
        return 0

    def constraints(self) -> Sequence[Constraint]:
        raise NotImplementedError

    def add_constraints(self, limits: Sequence[Constraint]) -> None:
        raise NotImplementedError

    def rows(self) -> list[Row]:
        """Constraints that describe it, none of which follows from the others."""
        raise NotImplementedError

    def bounds(self, dimension: int) -> tuple[Fraction | None, Fraction | None]:
        raise NotImplementedError

    def is_ahead(self, first: int, second: int) -> bool:
        """Whether the first dimension is nowhere below the second."""
        raise NotImplementedError

    def far_out(self, ceilings: Mapping[int, Number]) -> set[int]:
        """The dimensions of each constraint whose constant is beyond the ceilings of all of them."""
        raise NotImplementedError

    def elapse(self, direction: Ray) -> None:
        raise NotImplementedError

    def free(self, axes: Sequence[Axis]) -> None:
        """Forget all about these dimensions."""
        raise NotImplementedError

    def assign(self, update: Assignment, backwards: bool = False) -> None:
        raise NotImplementedError

    def swap(self, first: int, second: int) -> None:
        raise NotImplementedError

    def poly_hull_assign(self, other: Self) -> None:
        """Grow to the smallest zone that holds both."""
        raise NotImplementedError

    def merged_with(self, other: Self) -> Self | None:
        """The union, if it is known to be convex."""
        return None

    def within(self, limits: Sequence[Constraint]) -> Self | None:
        """A new zone with the part that meets the constraints, if there is any."""
        part = self.copy()
        part.add_constraints(limits)
        return None if part.is_empty() else part

    def shared_with(self, other: Self) -> Self | None:
        return self.within(other.constraints())

    def is_disjoint_from(self, other: Self) -> bool:
        return self.shared_with(other) is None

    def settle(self, dimension: int, highest: bool = False, liked: Sequence[Number] = ()) -> Number:
        """Fix one dimension of a zone that is not empty: at a liked value, at its lowest, or else at a simple one."""
        low, high = self.bounds(dimension)
        if low is not None and low == high:
            return low
        options = (amount for amount in (*liked, high if highest else low) if amount is not None)
        possible = (amount for amount in options if self.within([self.limit(pin(dimension, amount))]))
        amount = next(possible, simple_between(low, high))
        self.add_constraints([self.limit(pin(dimension, amount))])
        return amount

    def minus(self, other: Self) -> list[Self]:
        """The difference, as disjoint zones."""
        if self.is_disjoint_from(other):
            return [self]
        pieces, rest = [], self.copy()
        for row in () if other.contains(self) else other.rows():
            pieces += [piece for outside in row.negations() if (piece := rest.within([self.limit(outside)]))]
            rest.add_constraints([self.limit(row)])
        return pieces

    def outside(self, others: Iterable[Self]) -> list[Self]:
        pieces = [self]
        for other in others:
            pieces = [part for piece in pieces for part in piece.minus(other)]
        return pieces
