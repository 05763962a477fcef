"""Convex polyhedra over clocks, parameters and other amounts. The only module that knows PPLite."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, Self, TypeAlias

import pplite

from workbench.engine.linear import Form, Relation, Row, integral, pin, simple_between
from workbench.model.expressions import Number

Constraint: TypeAlias = Any
Ray: TypeAlias = Any
Axis: TypeAlias = Any

_MOST_CUTS = 3
_INCLUDED = pplite.Polyhedron_Constraint_Rel.is_included()
_RELATIONS: dict[str, Relation] = {"equality": "==", "nonstrict_inequality": ">=", "strict_inequality": ">"}


@cache
def axis(dimension: int) -> Axis:
    return pplite.Variable(dimension)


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
    factors = ((each, source.coefficient(axis(each))) for each in range(source.space_dimension()))
    terms = tuple((dimension, int(factor)) for dimension, factor in factors if factor)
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


class Zone(pplite.NNC_Polyhedron):  # type: ignore[misc]
    """Changed in place. `contains`, `equals`, `is_empty`, `is_disjoint_from` and `add_constraints` are inherited."""

    @classmethod
    def of(cls, dimensions: int, rows: Iterable[Row] = ()) -> Self:
        zone = cls(dim_type=dimensions, spec_elem="universe", topology="nnc")
        zone.add_constraints(constraints(rows))
        return zone

    def copy(self) -> "Zone":
        return Zone(nnc_poly=self)

    def within(self, limits: Sequence[Constraint]) -> "Zone | None":
        """A new zone with the part that meets the constraints, if there is any."""
        part = Zone(nnc_poly=self)
        part.add_constraints(limits)
        return None if part.is_empty() else part

    def shared_with(self, other: "Zone") -> "Zone | None":
        return self.within(other.constraints())

    def is_ahead(self, first: int, second: int) -> bool:
        """Whether the first dimension is nowhere below the second."""
        return bool(self.relation_with(axis(first) >= axis(second)).implies(_INCLUDED))

    def rows(self) -> list[Row]:
        self.minimize()
        return [row for row in map(row_from, self.constraints()) if row.terms or self.is_empty()]

    def elapse(self, direction: Ray) -> None:
        self.add_generator(direction)

    def free(self, axes: Sequence[Axis]) -> None:
        """Forget all about these dimensions."""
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
        """Each of the three maps can be undone, which spares PPLite a conversion."""
        one, other = axis(first), axis(second)
        self.affine_image(one, one + other, 0, 1)
        self.affine_image(other, one - other, 0, 1)
        self.affine_image(one, one - other, 0, 1)

    def bounds(self, dimension: int) -> tuple[Fraction | None, Fraction | None]:
        interval = self.get_bounds(axis(dimension))
        low = interval.get_lower_bound() if interval.has_lb() else None
        high = interval.get_upper_bound() if interval.has_ub() else None
        return _fraction(low), _fraction(high)

    def settle(self, dimension: int, highest: bool = False, liked: Sequence[Number] = ()) -> Number:
        """Fix one dimension of a zone that is not empty: at a liked value, at its lowest, or else at a simple one."""
        low, high = self.bounds(dimension)
        if low is not None and low == high:
            return low
        options = (amount for amount in (*liked, high if highest else low) if amount is not None)
        possible = (amount for amount in options if self.within([constraint(pin(dimension, amount))]))
        amount = next(possible, simple_between(low, high))
        self.add_constraint(constraint(pin(dimension, amount)))
        return amount

    def far_out(self, ceilings: Mapping[int, Number]) -> set[int]:
        """The dimensions of each constraint whose constant is beyond the ceilings of all of them."""
        beyond: set[int] = set()
        self.minimize()
        for limit in self.constraints():
            if size := abs(limit.inhomogeneous_term()):
                named = []
                for dimension in range(limit.space_dimension()):
                    if factor := limit.coefficient(axis(dimension)):
                        if dimension not in ceilings or size <= abs(int(factor)) * ceilings[dimension]:
                            break
                        named.append(dimension)
                else:
                    beyond.update(named)
        return beyond

    def minus(self, other: "Zone") -> list["Zone"]:
        """The difference, as disjoint zones."""
        if self.is_disjoint_from(other):
            return [self]
        pieces, rest = [], self.copy()
        for row in () if other.contains(self) else other.rows():
            pieces += [piece for outside in row.negations() if (piece := rest.within([constraint(outside)]))]
            rest.add_constraint(constraint(row))
        return pieces

    def outside(self, others: Iterable["Zone"]) -> list["Zone"]:
        pieces = [self]
        for other in others:
            pieces = [part for piece in pieces for part in piece.minus(other)]
        return pieces

    def merged_with(self, other: "Zone") -> "Zone | None":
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

    def _exceeded_by(self, other: "Zone", most: int) -> list[Constraint]:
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
