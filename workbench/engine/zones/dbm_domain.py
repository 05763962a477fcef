"""Difference-bound matrices as the zones of a search, for a system whose only amounts are ordinary clocks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import cast

from workbench.engine.linear import Form
from workbench.engine.zones.dbm import DBM, shift_of
from workbench.engine.zones.extrapolation import ExtrapolatingDomain
from workbench.engine.zones.zone import Assignment, Axis, Ray, Zone
from workbench.model.expressions import Number


class DBMDomain(ExtrapolatingDomain):
    _limit = staticmethod(lru_cache(maxsize=1 << 16)(DBM.limit))

    def universe(self) -> Zone:
        return DBM.universe(self._dimensions)

    def axes(self, dimensions: Iterable[int]) -> list[Axis]:
        return [dimension + 1 for dimension in dimensions]

    def ray(self, rates: Mapping[int, Number]) -> Ray | None:
        """The direction of time for these rates, which are all 1 or all -1."""
        return (frozenset(self.axes(rates)), 1 in rates.values()) if rates else None

    def extrapolate(self, zone: Zone) -> Sequence[Zone]:
        if self._diagonals or not self._ceilings:
            return super().extrapolate(zone)
        self.confirm()
        relaxed = cast(DBM, zone).copy()
        affected = relaxed.relax(self._ceilings)
        self._extrapolated |= affected
        return (relaxed if affected else zone,)

    def _assignment(self, forms: Mapping[int, Form]) -> Assignment:
        return {target + 1: shift_of(form) for target, form in forms.items()}
