"""The exact geometry of a parameter region, cut by the plane of two parameters. Floats appear only when it is drawn."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from workbench.model.regions import Inequality, Region

Point: TypeAlias = tuple[Fraction, Fraction]
Span: TypeAlias = tuple[Fraction, Fraction]
Values: TypeAlias = dict[str, Fraction]
_Corner: TypeAlias = tuple[int, int, int]  # Two coordinates and their positive divisor.
_Line: TypeAlias = tuple[int, int, int, str]  # The factors of x and y, the constant, and the relation to zero.

_REFINEMENTS = 6
_PARTS_IN_FIRST_VIEW = 20
_BORDER_EFFORT = 2500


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
    # A search finds the parts in order, so those of a long list that are left out lie beyond the first view.
    for row in (row for part in (*region.parts[:_PARTS_IN_FIRST_VIEW], region.domain) for row in part):
        if factor := dict(row.coefficients).get(name, 0):
            others = sum(each * sample[other] for other, each in row.coefficients if other != name)
            marks += [Fraction(-row.constant, factor), Fraction(-row.constant - others, factor)]
    reach = round_step(max(map(abs, marks)) * Fraction(3, 2) or Fraction(10))
    low, high = max(lows, default=-reach if min(marks) < 0 or highs else -reach / 10), min(highs, default=reach)
    return (low, high) if low < high else (low - 1, low + 1)


class Slice:
    """A window on the plane. With one parameter `y` is empty, and the plane is a strip.

    A region can have thousands of parts, so lines and corners are triples of integers, much faster than Fractions.
    """

    def __init__(self, region: Region, x: str, y: str, x_span: Span, y_span: Span, fixed: Values) -> None:
        self.region, self.x, self.y, self.x_span, self.y_span, self.fixed = region, x, y, x_span, y_span, fixed
        self._scale = math.lcm(*(value.denominator for value in fixed.values()))
        self._scaled = {name: int(value * self._scale) for name, value in fixed.items() if name not in (x, y)}
        self._domain = list(map(self._line, region.domain))
        self._parts = [list(map(self._line, part)) for part in region.parts]
        (left, right), (bottom, top) = x_span, y_span
        frame = map(_corner, ((left, bottom), (right, bottom), (right, top), (left, top)))
        allowed = _cut(list(frame), self._domain)
        self.domain_shape = _shape(allowed, self._domain)
        # The corners of each part in view. A part may be a mere segment or point.
        self.shapes = list(filter(None, (_shape(_cut(allowed, part), part + self._domain) for part in self._parts)))

    def values_at(self, point: Point) -> Values:
        values = {**self.fixed, self.x: point[0], self.y: point[1]}
        return {name: values[name] for name in self.region.parameters}

    def allows(self, point: Point) -> bool:
        return _satisfies(_corner(point), self._domain)

    def contains(self, point: Point) -> bool:
        corner = _corner(point)
        return _satisfies(corner, self._domain) and any(_satisfies(corner, part) for part in self._parts)

    def borders(self) -> list[tuple[Point, Point, bool]]:
        """The edges that part the region from the rest, and whether each belongs to it; none if they are too many."""
        areas = [shape for shape in self.shapes if len(shape) > 2]
        edges = []
        for shape in areas if len(areas) * len(self._parts) <= _BORDER_EFFORT else ():
            for start, end in zip(shape, shape[1:] + shape[:1], strict=True):
                x, y = middle = _between(start, end, Fraction(1, 2))
                across = (end[1] - start[1]) / 10**6, (start[0] - end[0]) / 10**6
                if not all(self.contains((x + side * across[0], y + side * across[1])) for side in (1, -1)):
                    edges.append((start, end, self.contains(middle)))
        return edges

    def snap(self, point: Point, slack: Point, thin: Iterable[list[Point]] = ()) -> Point:
        """A point with plain coordinates, about `slack` away at most, on the same side of the region's border.

        The segments and points in `thin` attract, since no pointer could hit them.
        """
        steps = round_step(slack[0]), round_step(slack[1])

        def distance(other: Point) -> Fraction:
            return max(abs(other[axis] - point[axis]) / steps[axis] for axis in (0, 1))

        for near in sorted((_on_segment(shape[0], shape[-1], point, steps) for shape in thin), key=distance):
            if distance(near) <= 2 and self.contains(near):
                return near
        inside = self.contains(point)
        for refinement in range(_REFINEMENTS):
            rounded = _rounded(point[0], steps[0] / 10**refinement), _rounded(point[1], steps[1] / 10**refinement)
            if self.contains(rounded) == inside:
                return rounded
        return point

    def _line(self, row: Inequality) -> _Line:
        factors, scale = dict(row.coefficients), self._scale
        rest = row.constant * scale + sum(factor * self._scaled.get(name, 0) for name, factor in row.coefficients)
        return factors.get(self.x, 0) * scale, factors.get(self.y, 0) * scale, rest, row.relation


def _corner(point: Point) -> _Corner:
    x, y = point
    return _reduced(x.numerator * y.denominator, y.numerator * x.denominator, x.denominator * y.denominator)


def _reduced(x: int, y: int, divisor: int) -> _Corner:
    common = math.gcd(x, y, divisor)
    return x // common, y // common, divisor // common


def _satisfies(corner: _Corner, lines: list[_Line]) -> bool:
    x, y, divisor = corner
    for a, b, c, relation in lines:
        height = a * x + b * y + c * divisor
        if height < 0 or relation == ("==" if height else ">"):
            return False
    return True


def _cut(corners: list[_Corner], lines: list[_Line]) -> list[_Corner]:
    """What is left of a convex polygon, with open borders closed."""
    for a, b, c, relation in lines:
        heights = [a * x + b * y + c * divisor for x, y, divisor in corners]
        kept = []
        for index, (corner, height) in enumerate(zip(corners, heights, strict=True)):
            before = heights[index - 1]
            if before * height < 0:
                pairs = zip(corners[index - 1], corner, strict=True)
                kept.append(_reduced(*(abs(height) * one + abs(before) * other for one, other in pairs)))
            if height == 0 or (height > 0 and relation != "=="):
                kept.append(corner)
        corners = list(dict.fromkeys(kept))
    return corners


def _shape(corners: list[_Corner], lines: list[_Line]) -> list[Point]:
    """The corners of a polygon as points, or none if they lie wholly on an open border."""
    if not corners:
        return []
    x, y, divisor = map(sum, zip(*corners, strict=True))
    return [(Fraction(x, w), Fraction(y, w)) for x, y, w in corners] if _satisfies((x, y, divisor), lines) else []


def _between(start: Point, end: Point, share: Fraction) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _rounded(amount: Fraction, step: Fraction) -> Fraction:
    return round(amount / step) * step


def _on_segment(start: Point, end: Point, point: Point, steps: Point) -> Point:
    if start == end:
        return start
    axis = max((0, 1), key=lambda each: abs(end[each] - start[each]) / steps[each])
    share = (_rounded(point[axis], steps[axis]) - start[axis]) / (end[axis] - start[axis])
    return _between(start, end, min(max(share, Fraction(0)), Fraction(1)))
