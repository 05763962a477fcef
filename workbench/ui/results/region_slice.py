"""The exact geometry of a parameter region, cut by the plane of two parameters. Floats appear only when it is drawn."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from msgspec import Struct

from workbench.model.regions import Inequality, Region

Point: TypeAlias = tuple[Fraction, Fraction]
Span: TypeAlias = tuple[Fraction, Fraction]
Values: TypeAlias = dict[str, Fraction]

_REFINEMENTS = 6


def round_step(least: Fraction) -> Fraction:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = Fraction(10) ** math.floor(math.log10(least.numerator) - math.log10(least.denominator))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)


def ticks(span: Span, most: int) -> list[Fraction]:
    step = round_step((span[1] - span[0]) / max(most, 1))
    return [step * count for count in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)]


def interesting_span(region: Region, name: str, sample: Mapping[str, Fraction]) -> Span:
    """The parameter's whole domain if that is bounded, and otherwise enough to show where the borders cross it."""
    lows, highs = [], []
    for row in region.domain:
        if len(row.coefficients) == 1 and row.coefficients[0][0] == name:
            factor = row.coefficients[0][1]
            bound = Fraction(-row.constant, factor)
            lows += [bound] if factor > 0 or row.relation == "==" else []
            highs += [bound] if factor < 0 or row.relation == "==" else []
    marks = [Fraction(0), sample[name], *lows, *highs]
    for row in (row for part in (*region.parts, region.domain) for row in part):
        if factor := dict(row.coefficients).get(name, 0):
            marks += [Fraction(-row.constant, factor), -_total(row, {**sample, name: Fraction(0)}) / factor]
    reach = round_step(max(map(abs, marks)) * Fraction(3, 2) or Fraction(10))
    low, high = max(lows, default=-reach), min(highs, default=reach)
    return (low, high) if low < high else (low - 1, low + 1)


class Slice(Struct, frozen=True):
    """A window on the plane. With one parameter `y` is empty, and the plane is a strip."""

    region: Region
    x: str
    y: str
    x_span: Span
    y_span: Span
    fixed: Values  # Of the other parameters.

    def values_at(self, point: Point) -> Values:
        values = {**self.fixed, self.x: point[0], self.y: point[1]}
        return {name: values[name] for name in self.region.parameters}

    def allows(self, point: Point) -> bool:
        values = self.values_at(point)
        return all(row.holds(values) for row in self.region.domain)

    def contains(self, point: Point) -> bool:
        return self.allows(point) and self.region.contains(self.values_at(point))

    def domain_shape(self) -> list[Point]:
        return self._shape(self.region.domain)

    def shapes(self) -> list[list[Point]]:
        """The corners of each part in view. A part may be a mere segment or point."""
        return list(filter(None, (self._shape((*part, *self.region.domain)) for part in self.region.parts)))

    def borders(self, shape: list[Point]) -> list[tuple[Point, Point, bool]]:
        """The edges that part the region from the rest, and whether each belongs to the region."""
        edges = []
        for start, end in zip(shape, shape[1:] + shape[:1], strict=True):
            x, y = middle = _centre([start, end])
            across = (end[1] - start[1]) / 10**6, (start[0] - end[0]) / 10**6
            if not all(self.contains((x + side * across[0], y + side * across[1])) for side in (1, -1)):
                edges.append((start, end, self.contains(middle)))
        return edges

    def snap(self, point: Point, slack: Point, shapes: list[list[Point]] | None = None) -> Point:
        """A point with plain coordinates, about `slack` away at most, on the same side of the region's border.

        Segments and points attract, since no pointer could hit them.
        """
        steps = round_step(slack[0]), round_step(slack[1])
        for shape in self.shapes() if shapes is None else shapes:
            if len(shape) < 3:
                near = _on_segment(shape[0], shape[-1], point, steps)
                if all(abs(near[axis] - point[axis]) <= 2 * steps[axis] for axis in (0, 1)) and self.contains(near):
                    return near
        for refinement in range(_REFINEMENTS):
            rounded = _rounded(point[0], steps[0] / 10**refinement), _rounded(point[1], steps[1] / 10**refinement)
            if self.contains(rounded) == self.contains(point):
                return rounded
        return point

    def _shape(self, rows: Iterable[Inequality]) -> list[Point]:
        rows = list(rows)
        (left, right), (bottom, top) = self.x_span, self.y_span
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        for row in rows:
            for sign in (1, -1) if row.relation == "==" else (1,):
                corners = _clipped(corners, [sign * _total(row, self.values_at(corner)) for corner in corners])
        # Clipping closes open borders, so what is left may lie wholly on one.
        return corners if corners and all(row.holds(self.values_at(_centre(corners))) for row in rows) else []


def _total(row: Inequality, values: Mapping[str, Fraction]) -> Fraction:
    return sum((factor * values[name] for name, factor in row.coefficients), Fraction(row.constant))


def _centre(corners: list[Point]) -> Point:
    return Fraction(sum(x for x, _ in corners), len(corners)), Fraction(sum(y for _, y in corners), len(corners))


def _between(start: Point, end: Point, share: Fraction) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _clipped(corners: list[Point], heights: list[Fraction]) -> list[Point]:
    """The part of a convex polygon where a linear function, given at its corners, is not negative."""
    kept = []
    for index, (corner, height) in enumerate(zip(corners, heights, strict=True)):
        previous = heights[index - 1]
        if previous * height < 0:
            kept.append(_between(corners[index - 1], corner, previous / (previous - height)))
        if height >= 0:
            kept.append(corner)
    return list(dict.fromkeys(kept))


def _rounded(amount: Fraction, step: Fraction) -> Fraction:
    return round(amount / step) * step


def _on_segment(start: Point, end: Point, point: Point, steps: Point) -> Point:
    if start == end:
        return start
    axis = max((0, 1), key=lambda each: abs(end[each] - start[each]) / steps[each])
    share = (_rounded(point[axis], steps[axis]) - start[axis]) / (end[axis] - start[axis])
    return _between(start, end, min(max(share, Fraction(0)), Fraction(1)))
