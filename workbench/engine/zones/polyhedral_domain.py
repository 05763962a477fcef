"""Polyhedra as the zones of a search, for a system with parameters, clock rates or free readings."""

from collections.abc import Iterable, Mapping

from workbench.engine.linear import Form
from workbench.engine.zones import polyhedra
from workbench.engine.zones.extrapolation import ExtrapolatingDomain
from workbench.engine.zones.zone import Assignment, Axis, Ray, Zone
from workbench.model.expressions import Number


class PolyhedralDomain(ExtrapolatingDomain):
    merges = True
    _limit = staticmethod(polyhedra.constraint)

    def universe(self) -> Zone:
        return polyhedra.Polyhedron.of(self._dimensions)

    def axes(self, dimensions: Iterable[int]) -> list[Axis]:
        return [polyhedra.axis(dimension) for dimension in dimensions]

    def ray(self, rates: Mapping[int, Number]) -> Ray | None:
        return polyhedra.ray(rates)

    def _assignment(self, forms: Mapping[int, Form]) -> Assignment:
        return polyhedra.Update(forms, self._dimensions)
