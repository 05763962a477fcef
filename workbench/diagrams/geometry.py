"""Boxes, segments and a spatial index. Lengths are pixels at 100 % zoom, and y grows downwards."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

from workbench.model.layout import Point

Size: TypeAlias = tuple[float, float]
K = TypeVar("K", bound=Hashable)

GRID_STEP = 8.0


class Box(Struct, frozen=True, gc=False):
    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def at(corner: Point, size: Size) -> "Box":
        return Box(corner[0], corner[1], corner[0] + size[0], corner[1] + size[1])

    @staticmethod
    def around(centre: Point, size: Size) -> "Box":
        return Box.at((centre[0] - size[0] / 2, centre[1] - size[1] / 2), size)

    @staticmethod
    def spanning(points: Iterable[Point]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def corner(self) -> Point:
        return self.left, self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, by: Point) -> "Box":
        return Box(self.left + by[0], self.top + by[1], self.right + by[0], self.bottom + by[1])

    def holds(self, point: Point) -> bool:
        return self.left <= point[0] <= self.right and self.top <= point[1] <= self.bottom

    def encloses(self, other: "Box") -> bool:
        return self.holds(other.corner) and self.holds((other.right, other.bottom))

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def nearest(self, point: Point) -> Point:
        return min(max(point[0], self.left), self.right), min(max(point[1], self.top), self.bottom)

    def crossing(self, start: Point, end: Point) -> tuple[float, float] | None:
        """Where the segment enters and leaves the box, as fractions of its length."""
        enter, leave = 0.0, 1.0
        for origin, goal, low, high in (
            (start[0], end[0], self.left, self.right),
            (start[1], end[1], self.top, self.bottom),
        ):
            if (origin <= low and goal <= low) or (origin >= high and goal >= high):
                return None
            if origin != goal:
                first, second = (low - origin) / (goal - origin), (high - origin) / (goal - origin)
                enter, leave = max(enter, min(first, second)), min(leave, max(first, second))
        return (enter, leave) if enter < leave else None


def union(boxes: Iterable[Box]) -> Box:
    """The smallest box around them all, which is a point at the origin for none."""
    listed = list(boxes) or [Box(0, 0, 0, 0)]
    return Box(
        min([box.left for box in listed]),
        min([box.top for box in listed]),
        max([box.right for box in listed]),
        max([box.bottom for box in listed]),
    )


def plus(point: Point, by: Point, times: float = 1.0) -> Point:
    return point[0] + by[0] * times, point[1] + by[1] * times


def minus(point: Point, other: Point) -> Point:
    return point[0] - other[0], point[1] - other[1]


def between(start: Point, end: Point, fraction: float = 0.5) -> Point:
    return start[0] + (end[0] - start[0]) * fraction, start[1] + (end[1] - start[1]) * fraction


def heading(start: Point, end: Point) -> Point:
    """The unit vector from start to end, which points right if they are the same."""
    length = math.dist(start, end)
    return ((end[0] - start[0]) / length, (end[1] - start[1]) / length) if length > 1e-9 else (1.0, 0.0)


def snapped(point: Point) -> Point:
    return round(point[0] / GRID_STEP) * GRID_STEP, round(point[1] / GRID_STEP) * GRID_STEP


def nearest_segment(point: Point, line: Sequence[Point]) -> tuple[float, int]:
    """The distance to a polyline, and the number of the segment that is nearest."""

    def distance(start: Point, end: Point) -> float:
        (dx, dy), (px, py) = minus(end, start), minus(point, start)
        along = (px * dx + py * dy) / (dx * dx + dy * dy or 1)
        return math.dist(point, between(start, end, min(max(along, 0), 1)))

    return min((distance(start, end), index) for index, (start, end) in enumerate(pairwise(line)))


class Grid(Generic[K]):
    """Finds the keys whose boxes meet an area, in time that does not grow with the diagram."""

    _CELL = 768
    _MOST_CELLS = 64

    def __init__(self) -> None:
        self.boxes: dict[K, Box] = {}
        self._cells: dict[tuple[int, int] | None, dict[K, Box]] = {}

    def put(self, key: K, box: Box) -> None:
        if key in self.boxes:
            self.drop(key)
        self.boxes[key] = box
        for cell in self._cells_under(box, self._MOST_CELLS) or (None,):
            if (members := self._cells.get(cell)) is None:
                self._cells[cell] = {key: box}
            else:
                members[key] = box

    def drop(self, key: K) -> None:
        if box := self.boxes.pop(key, None):
            for cell in self._cells_under(box, self._MOST_CELLS) or (None,):
                del self._cells[cell][key]

    def meeting(self, area: Box) -> dict[K, Box]:
        left, top, right, bottom = area.left, area.top, area.right, area.bottom
        cells = self._cells_under(area, len(self._cells))
        groups = filter(None, map(self._cells.get, (*cells, None))) if cells else (self.boxes,)
        return {
            key: box
            for members in groups
            for key, box in members.items()
            if box.left < right and left < box.right and box.top < bottom and top < box.bottom
        }

    def free_spot(self, wanted: Box, margin: float) -> Box:
        """The nearest place for the box that keeps `margin` from all others; in a crowd, below the crowd."""
        step = max(min(wanted.height / 2, 32.0), 12.0)
        nearby = list(self.meeting(wanted.grown(margin)).values())
        if not nearby:
            return wanted
        nearby = list(self.meeting(wanted.grown(margin + step * _SPIRAL_RINGS)).values())
        for offset in _SPIRAL:
            candidate = wanted.moved((offset[0] * step, offset[1] * step))
            if not any(map(candidate.grown(margin).meets, nearby)):
                return candidate
        while blocking := self.meeting(wanted.grown(margin)):
            wanted = wanted.moved((0, max(box.bottom for box in blocking.values()) + margin + 1 - wanted.top))
        return wanted

    def _cells_under(self, box: Box, most: int) -> list[tuple[int, int]]:
        """The cells that the box covers, or none if there are more than `most`.

        Such large boxes are kept in one list of their own.
        """
        size = self._CELL
        left, right = math.floor(box.left / size), math.floor(box.right / size)
        top, bottom = math.floor(box.top / size), math.floor(box.bottom / size)
        if left == right and top == bottom:
            return [(left, top)]
        if (right - left + 1) * (bottom - top + 1) > most:
            return []
        return list(product(range(left, right + 1), range(top, bottom + 1)))


def _spiral(rings: int) -> Iterator[Point]:
    for ring in range(1, rings + 1):
        count = 8 if ring < 4 else 12
        for turn in range(count):
            angle = math.tau * turn / count
            yield round(ring * math.sin(angle), 2), round(ring * math.cos(angle), 2)


_SPIRAL_RINGS = 10
_SPIRAL = list(_spiral(_SPIRAL_RINGS))
