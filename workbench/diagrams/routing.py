"""Curves for edges, led around whatever is in their way."""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise

from workbench.diagrams.elements import Curve, Edge, End, Route
from workbench.diagrams.geometry import Box, between, heading, minus, plus
from workbench.model.layout import Point

STUB = 20.0  # A link leaves its card straight for this long.

_CLEARANCE = 3.0
_BERTH = 11.0
_TURN_COST = 32.0
_MOST_TRIES = 160
_MOST_FAR_TRIES = 500  # Far links pass many more cards, and only a few of them are shown at a time.
_SAMPLES = 6


def route(edge: Edge, obstacles: Sequence[Box] = (), lane: int = 0) -> Route:
    """Leads an edge around the obstacles. `lane` keeps apart edges that go around the same corner."""
    walls = [box.grown(_CLEARANCE) for box in obstacles]
    berth = _BERTH + 3 * lane
    if edge.source.level is not None:
        curves: tuple[Curve, ...] = (_link(edge, walls, berth),)
    else:
        curves = tuple(_transition(edge, target, walls, berth) for target in edge.targets)
    lines = tuple(map(flattened, curves))
    return Route(curves, lines, Box.spanning(point for line in lines for point in line))


def link_ends(edge: Edge) -> tuple[Point, float, Point, float]:
    """Each end's point, and the direction (1 is right) in which the link leaves the card there."""
    source, target = edge.source, edge.targets[0]
    if edge.bends:
        out = math.copysign(1, edge.bends[0][0] - source.box.centre[0])
        back = math.copysign(1, edge.bends[-1][0] - target.box.centre[0])
    elif source.box.right + STUB <= target.box.left:
        out, back = 1.0, -1.0
    elif target.box.right + STUB <= source.box.left:
        out, back = -1.0, 1.0
    else:
        right = abs(source.box.right - target.box.right) <= abs(source.box.left - target.box.left)
        out = back = 1.0 if right else -1.0
    return _side(source, out), out, _side(target, back), back


def wire(start: Point, out: float, end: Point, back: float) -> Curve:
    """The plain S between two cards, or a C when both ends face the same way."""
    if out == back:
        reach = out * max(start[0] * out, end[0] * out) + out * min(32 + abs(end[1] - start[1]) / 6, 80)
        return start, (reach, start[1]), (reach, end[1]), end
    pull = max(abs(end[0] - start[0]) / 2, STUB)
    return start, (start[0] + out * pull, start[1]), (end[0] + back * pull, end[1]), end


def flattened(curve: Curve) -> tuple[Point, ...]:
    points = [curve[0]]
    weights = _WEIGHTS_OF_ONE if len(curve) == 4 else _WEIGHTS
    for index in range(0, len(curve) - 1, 3):
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = curve[index : index + 4]
        points += [(a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3) for a, b, c, d in weights]
    return tuple(points)


def corners_between(start: Point, goal: Point, obstacles: Sequence[Box]) -> list[Point]:
    """Where a line has to turn on its way. Obstacles that hold one of the ends do not count."""
    return _detour(start, goal, [box.grown(_CLEARANCE) for box in obstacles], _BERTH)


def passes(found: Route, area: Box) -> bool:
    return found.bounds.grown(1).meets(area) and any(
        _first_wall(*leg, (area,)) for line in found.lines for leg in pairwise(line)
    )


def outline_point(end: End, towards: Point) -> Point:
    """Where a line to `towards` leaves the node. From inside a container that is the nearest side."""
    box = end.box
    (x, y), centre = towards, box.centre
    if end.outline != "box":
        dx, dy = heading(centre, towards)
        return plus(centre, (dx, dy), box.width / 2 / (1 if end.outline == "circle" else abs(dx) + abs(dy)))
    if box.holds(towards):
        sides = ((box.left, y), (box.right, y), (x, box.bottom))
        return min(sides, key=lambda side: math.dist(side, towards))
    # Aiming from a little off the centre spreads the ends along the side.
    inner = box.grown(-min(box.width / 2, box.height / 2, 20)).nearest(towards)
    origin = inner if min(box.size) > 90 or min(box.size) < 12 else between(centre, inner, 0.7)
    crossing = box.crossing(origin, towards)
    return between(origin, towards, crossing[1]) if crossing else origin


def _side(end: End, direction: float) -> Point:
    return end.box.right if direction > 0 else end.box.left, end.box.top + (end.level or 0)


def _link(edge: Edge, walls: list[Box], berth: float) -> Curve:
    start, out, end, back = link_ends(edge)
    if not edge.bends and _is_clear(plain := wire(start, out, end, back), walls):
        return plain
    own = [edge.source.box.grown(_CLEARANCE), edge.targets[0].box.grown(_CLEARANCE)]
    first, last = (start[0] + out * STUB, start[1]), (end[0] + back * STUB, end[1])
    corners: list[Point] = []
    for here, there in pairwise([first, *edge.bends, last]):
        corners += (*_detour(here, there, walls + own, berth, _MOST_FAR_TRIES if edge.far else _MOST_TRIES), there)
    corners.pop()
    loose = _spline([start, *corners, end], math.inf, (out, 0), (-back, 0))
    if _is_clear(loose, [*walls, edge.source.box.grown(-1), edge.targets[0].box.grown(-1)]):
        return loose
    return _spline([start, first, *corners, last, end], 10, (out, 0), (-back, 0))


def _transition(edge: Edge, target: End, walls: list[Box], berth: float) -> Curve:
    source = edge.source
    stops = list(edge.bends or ([edge.label_at] if edge.label_at else []))
    if source.ref == target.ref and len(stops) < 2:
        return _loop(source, stops[0] if stops else (source.box.right + 30, source.box.centre[1]))
    if not stops and (source.box.encloses(target.box) or target.box.encloses(source.box)):
        inner, outer = (target, source) if source.box.encloses(target.box) else (source, target)
        stops = [between(outline_point(outer, inner.box.centre), inner.box.centre, 0.1)]
    start = outline_point(source, stops[0] if stops else target.box.nearest(source.box.centre))
    end = outline_point(target, stops[-1] if stops else start)
    if not stops:
        start = outline_point(source, end)
    points = [start]
    for here, there in pairwise([start, *stops, end]):
        points += (*_detour(here, there, walls, berth), there)
    for tip, corner, node in ((0, 1, source), (-1, -2, target)) if len(points) > 2 else ():
        # An end turns towards the corner next to it, if that way is free too.
        if not _first_wall(turned := outline_point(node, points[corner]), points[corner], walls):
            points[tip] = turned
    # A way around something hugs it; a free arc is as round as it can be.
    for slack in (math.inf if len(points) == len(stops) + 2 else 48, 20):
        if _is_clear(curve := _spline(points, slack), walls):
            return curve
    return _spline(points, 6)


def _loop(end: End, apex: Point) -> Curve:
    foot = end.box.nearest(apex) if end.outline == "box" else end.box.centre
    out = heading(foot, apex)
    across = (-out[1], out[0])
    start, finish = (outline_point(end, plus(plus(foot, out, 12), across, side * 16)) for side in (-1, 1))
    pull = math.dist(foot, apex) * 0.55
    there, back = plus(apex, across, -16), plus(apex, across, 16)
    return start, plus(start, out, pull), there, apex, back, plus(finish, out, pull), finish


def _detour(start: Point, goal: Point, walls: list[Box], berth: float, most_tries: int = _MOST_TRIES) -> list[Point]:
    """The corners of a short way around the walls: A*, which looks at a wall's corners only once it is hit."""
    walls = [wall for wall in walls if not wall.holds(start) and not wall.holds(goal)]
    came_from = {start: start}
    tried = {(start, goal)}
    heap = [(0.0, 0.0, start, goal)]
    corners_of: dict[Box, list[Point]] = {}
    tries = 0
    while heap and tries < most_tries:
        _, cost, here, there = heapq.heappop(heap)
        if there in came_from:
            continue
        tries += 1
        if wall := _first_wall(here, there, walls):
            onward = corners_of.get(wall) or corners_of.setdefault(wall, _corners(wall, walls, berth))
        else:
            came_from[there] = here
            if there == goal:
                break
            here, cost, onward = there, cost + math.dist(here, there) + _TURN_COST, [goal]
        for point in onward:
            if (here, point) not in tried:
                tried.add((here, point))
                heapq.heappush(heap, (cost + math.dist(here, point) + math.dist(point, goal), cost, here, point))
    corners = []
    point = came_from.get(goal, start)
    while point != start:
        corners.append(point)
        point = came_from[point]
    return corners[::-1]


def _corners(wall: Box, walls: list[Box], berth: float) -> list[Point]:
    """Waypoints off the corners of a wall, by `berth` or, in a narrow gap, by as much as there is room for."""
    around = wall.grown(2 * berth)
    close = [other for other in walls if other is not wall and other.meets(around)]
    found = []
    for x, dx in ((wall.left, -1), (wall.right, 1)):
        for y, dy in ((wall.top, -1), (wall.bottom, 1)):
            fitting = (
                away
                for away in (berth, berth * 0.6, berth * 0.35)
                if not any(map(Box.spanning(((x, y), (x + dx * away * 1.5, y + dy * away * 1.5))).meets, close))
            )
            away = next(fitting, 1.5)
            found.append((x + dx * away, y + dy * away))
    return found


def _first_wall(start: Point, end: Point, walls: Sequence[Box]) -> Box | None:
    left, right = (start[0], end[0]) if start[0] < end[0] else (end[0], start[0])
    top, bottom = (start[1], end[1]) if start[1] < end[1] else (end[1], start[1])
    first, nearest = None, 2.0
    for wall in walls:
        if wall.left < right and left < wall.right and wall.top < bottom and top < wall.bottom:
            crossing = wall.crossing(start, end)
            if crossing and crossing[0] < nearest:
                first, nearest = wall, crossing[0]
    return first


def _is_clear(curve: Curve, walls: Sequence[Box]) -> bool:
    span = Box.spanning(curve).grown(1)
    near = [wall for wall in walls if wall.meets(span)]
    return not near or not any(_first_wall(start, end, near) for start, end in pairwise(flattened(curve)))


def _spline(points: list[Point], slack: float, leaving: Point | None = None, arriving: Point | None = None) -> Curve:
    """A smooth curve through the points. No handle is longer than `slack`, which bounds how far it swings out."""
    legs = [heading(start, end) for start, end in pairwise(points)]
    turns = [heading((0, 0), plus(before, after)) for before, after in pairwise(legs)]
    tangents = [leaving or legs[0], *turns, arriving or legs[-1]]
    curve = [points[0]]
    for (start, end), (out, into) in zip(pairwise(points), pairwise(tangents), strict=True):
        handle = min(math.hypot(*minus(end, start)) * 0.36, slack)
        curve += (plus(start, out, handle), plus(end, into, -handle), end)
    return tuple(curve)


def _weights(samples: int) -> list[tuple[float, float, float, float]]:
    fractions = [step / samples for step in range(1, samples + 1)]
    return [((1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t * t, t**3) for t in fractions]


_WEIGHTS = _weights(_SAMPLES)
_WEIGHTS_OF_ONE = _weights(2 * _SAMPLES)
