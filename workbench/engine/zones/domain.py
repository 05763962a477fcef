"""Makes the zones of one search. The base class is for systems with no clock, parameter or free reading."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from workbench.engine.linear import Form, Row
from workbench.engine.zones.zone import Assignment, Axis, Constraint, Ray, Zone
from workbench.model.expressions import Number


class _Point:
    """The one zone that is not empty when there are no dimensions."""

    def copy(self) -> "_Point":
        return self

    def within(self, limits: object) -> "_Point":
        return self

    shared_with = within

    def contains(self, other: object) -> bool:
        return True

    equals = contains

    def digest(self) -> int:
        return 0

    def is_disjoint_from(self, other: object) -> bool:
        return False

    def outside(self, others: Iterable[object]) -> list["_Point"]:
        return [] if any(others) else [self]

    def rows(self) -> list[Row]:
        return []


class ZoneDomain:
    merges = False  # Whether it pays to look for zones whose union is convex.

    def universe(self) -> Zone:
        return cast(Zone, _Point())

    def limits(self, rows: Sequence[Row]) -> list[Constraint]:
        return []

    def update(self, forms: Mapping[int, Form]) -> Assignment | None:
        return None

    def axes(self, dimensions: Iterable[int]) -> list[Axis]:
        return []

    def ray(self, rates: Mapping[int, Number]) -> Ray | None:
        return None

    def confirm(self) -> None:
        """Raises BoundsGrewError if what the search has reached so far cannot be trusted."""

    def extrapolate(self, zone: Zone) -> Sequence[Zone]:
        """Extrapolates the zone to larger ones with the same behaviour, of which there are finitely many."""
        return (zone,)


class BoundsGrewError(Exception):
    """A constant turned up that makes an earlier extrapolation too coarse. The search starts again."""
