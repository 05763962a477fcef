"""Convex polyhedra over clocks, parameters and other amounts. The only module that knows PPLite."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any, Self

from workbench.engine.linear import Form, Relation, Row, integral
from workbench.engine.zones.zone import Axis, Constraint, Ray, Zone
from workbench.model.expressions import Number


@contextmanager
def _without_package_metadata() -> Iterator[None]:
    """PPLite imports gmpy2, which looks up its own version. Nothing reads that, and it takes most of the import."""
    stand_in: Any = SimpleNamespace(version=lambda name: "unknown")
    sys.modules.setdefault("importlib.metadata", stand_in)
    try:
        yield
    finally:
        if sys.modules["importlib.metadata"] is stand_in:
            del sys.modules["importlib.metadata"]


with _without_package_metadata():
    import pplite

_MOST_CUTS = 3
_INCLUDED = pplite.Polyhedron_Constraint_Rel.is_included()
_RELATIONS: dict[str, Relation] = {"equality": "==", "nonstrict_inequality": ">=", "strict_inequality": ">"}


@cache
def axis(dimension: int) -> Axis:
    return pplite.Variable(dimension)


@cache
def _axes(dimensions: int) -> tuple[Axis, ...]:
    return tuple(map(axis, range(dimensions)))


def _expression(terms: Iterable[tuple[int, int]]) -> Any:
    expression = pplite.Linear_Expression()
    for dimension, factor in terms:
        expression += factor * axis(dimension)
    return expression


@lru_cache(maxsize=1 << 16)
def constraint(row: Row) -> Constraint:
    left, right = _expression(row.terms), -row.constant
    return left >= right if row.relation == ">=" else left > right if row.relation == ">" else left == right


def constraints(rows: Iterable[Row]) -> list[Constraint]:
    return [constraint(row) for row in rows]


def ray(rates: Mapping[int, Number]) -> Ray | None:
    """The direction in which time moves a point, or None if every rate is zero."""
    terms = integral(rates)[0]
    return pplite.Ray(_expression(terms)) if terms else None


def row_from(source: Constraint) -> Row:
    factors = enumerate(map(source.coefficient, _axes(source.space_dimension())))
    terms = tuple([(dimension, int(factor)) for dimension, factor in factors if factor])
    return Row(terms, int(source.inhomogeneous_term()), _RELATIONS[source.type()])


class Update:
    """Simultaneous assignments of linear forms, as a sequence that can be applied forwards and backwards."""

    def __init__(self, forms: Mapping[int, Form], dimensions: int) -> None:
        tangled = any(source != target and source in forms for target, form in forms.items() for source in form)
        steps = list(forms.items())
        self.spare = len(forms) if tangled else 0
        if tangled:
            parked = list(enumerate(forms, dimensions))
            steps = [(spare, forms[target]) for spare, target in parked]
            steps += [(target, {spare: 1}) for spare, target in parked]
        self.steps = []
        for target, form in steps:
            terms, constant, denominator = integral(form)
            self.steps.append((axis(target), _expression(terms), constant, denominator))


class Polyhedron(pplite.NNC_Polyhedron, Zone):  # type: ignore[misc]
    """A zone as a convex polyhedron. PPLite has the operations of a `Zone` that are not here."""

    limit = staticmethod(constraint)

    @classmethod
    def of(cls, dimensions: int, rows: Iterable[Row] = ()) -> Self:
        zone = cls(dim_type=dimensions, spec_elem="universe", topology="nnc")
        zone.add_constraints(constraints(rows))
        return zone

    def copy(self) -> "Polyhedron":
        return Polyhedron(nnc_poly=self)

    def is_ahead(self, first: int, second: int) -> bool:
        return bool(self.relation_with(axis(first) >= axis(second)).implies(_INCLUDED))

    def rows(self) -> list[Row]:
        self.minimize()
        return [row for row in map(row_from, self.constraints()) if row.terms or self.is_empty()]

    def elapse(self, direction: Ray) -> None:
        self.add_generator(direction)

    def free(self, axes: Sequence[Axis]) -> None:
        self.unconstain_many(axes)

    def assign(self, update: Update, backwards: bool = False) -> None:
        if update.spare:
            self.add_space_dimensions(update.spare, False)
        if backwards:
            for step in reversed(update.steps):
                self.affine_preimage(*step)
        else:
            for step in update.steps:
                self.affine_image(*step)
        if update.spare:
            self.remove_higher_space_dims(self.space_dimension() - update.spare)

    def swap(self, first: int, second: int) -> None:
        """Exchanges two dimensions by three invertible maps, which spares PPLite a conversion."""
        one, other = axis(first), axis(second)
        self.affine_image(one, one + other, 0, 1)
        self.affine_image(other, one - other, 0, 1)
        self.affine_image(one, one - other, 0, 1)

    def bounds(self, dimension: int) -> tuple[Fraction | None, Fraction | None]:
        interval = self.get_bounds(axis(dimension))
        low = interval.get_lower_bound() if interval.has_lb() else None
        high = interval.get_upper_bound() if interval.has_ub() else None
        return _fraction(low), _fraction(high)

    def far_out(self, ceilings: Mapping[int, Number]) -> set[int]:
        beyond: set[int] = set()
        self.minimize()
        lowest, axes = min(ceilings.values()), _axes(self.space_dimension())
        for limit in self.constraints():
            if (size := abs(int(limit.inhomogeneous_term()))) > lowest:
                named = []
                for dimension, factor in enumerate(map(limit.coefficient, axes[: limit.space_dimension()])):
                    if factor:
                        if dimension not in ceilings or size <= abs(int(factor)) * ceilings[dimension]:
                            break
                        named.append(dimension)
                else:
                    beyond.update(named)
        return beyond

    def merged_with(self, other: "Polyhedron") -> "Polyhedron | None":
        """The union, if one zone goes on from the other across a single facet. Other convex unions are rare."""
        mine = self._exceeded_by(other, _MOST_CUTS)
        if len(mine) > _MOST_CUTS:
            return None
        most = _MOST_CUTS if len(mine) == 1 else 1
        if len(theirs := other._exceeded_by(self, most)) > most:
            return None
        for zone, cuts, others in ((self, mine, theirs), (other, theirs, mine)):
            if len(cuts) == 1:
                # A point of the hull outside both would be joined to `zone` through this facet, outside the other.
                facet = zone.copy()
                facet.topological_closure_assign()
                facet.add_constraint(cuts[0].linear_form() == -cuts[0].inhomogeneous_term())
                if all(facet.relation_with(limit).implies(_INCLUDED) for limit in others):
                    union = self.copy()
                    union.poly_hull_assign(other)
                    return union
        return None

    def _exceeded_by(self, other: "Polyhedron", most: int) -> list[Constraint]:
        """The inequalities that the other zone does not keep. It stops at one more than `most`."""
        exceeded = []
        for limit in self.constraints():
            if other.relation_with(limit).implies(_INCLUDED):
                continue
            if limit.is_equality():
                form, constant = limit.linear_form(), -limit.inhomogeneous_term()
                halves = (form >= constant, form <= constant)
                exceeded += [half for half in halves if not other.relation_with(half).implies(_INCLUDED)]
            else:
                exceeded.append(limit)
            if len(exceeded) > most:
                break
        return exceeded


def _fraction(rational: Any) -> Fraction | None:
    return None if rational is None else Fraction(int(rational.numerator), int(rational.denominator))
