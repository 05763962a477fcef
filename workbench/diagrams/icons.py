"""Small drawings: the icons of cards, the badges of findings, and arrowheads."""

import math

from workbench.diagrams.elements import Shape
from workbench.diagrams.geometry import Box, plus
from workbench.diagrams.surface import Surface
from workbench.model.findings import Severity
from workbench.model.layout import Point

_BOLT = ((1.5, -7), (-5, 1), (-0.5, 1), (-1.5, 7), (5, -1), (0.5, -1))
_CUBE = ((0, -6.5), (5.8, -3.2), (5.8, 3.2), (0, 6.5), (-5.8, 3.2), (-5.8, -3.2))
_OCTAGON = tuple((9.5 * math.cos(math.tau * (n + 0.5) / 8), 9.5 * math.sin(math.tau * (n + 0.5) / 8)) for n in range(8))
_TRIANGLE = ((0, -10), (10.5, 8), (-10.5, 8))


def draw_icon(surface: Surface, shape: Shape, centre: Point, color: str) -> None:
    def at(x: float, y: float) -> Point:
        return centre[0] + x, centre[1] + y

    if shape == "rule":
        surface.polygon([at(*point) for point in _BOLT], color)
    elif shape == "thing":
        surface.polygon([at(*point) for point in _CUBE], "", color, 1.3)
        surface.polygon([at(*point) for point in (_CUBE[0], _CUBE[1], (0, 0), _CUBE[5])], color)
        surface.line(centre, at(*_CUBE[3]), color, 1.3)
    elif shape == "env":
        surface.box(Box.around(centre, (7, 7)), 3.5, color)
        for turn in range(8):
            ray = math.cos(math.tau * turn / 8), math.sin(math.tau * turn / 8)
            surface.line(plus(centre, ray, 5.2), plus(centre, ray, 7), color, 1.3)
    elif shape == "agent":
        surface.box(Box.around(at(0, 1.5), (13, 10)), 3, "", color, 1.3)
        surface.line(at(0, -3.5), at(0, -7), color, 1.5)
        for side in (-2.6, 2.6):
            surface.box(Box.around(at(side, 1), (2.6, 2.6)), 1.3, color)
    else:
        surface.line(at(-2, -2), at(2, 2), color, 1.3)
        surface.box(Box.around(at(-4, -4), (6, 6)), 3, color)
        surface.box(Box.around(at(4, 4), (6, 6)), 3, "", color, 1.3)


def draw_badge(surface: Surface, severity: Severity, centre: Point, stale: bool) -> None:
    """Draws the badge of a finding. Each severity has its own outline and sign. A stale one is hollow and grey."""
    fill, stroke, ink = ("surface", "muted", "muted") if stale else (severity, "canvas", "surface")
    if severity == "info":
        surface.box(Box.around(centre, (17, 17)), 8.5, fill, stroke, 1.2)
    else:
        outline = _OCTAGON if severity == "error" else _TRIANGLE
        surface.polygon([plus(centre, point) for point in outline], fill, stroke, 1.2)
    strokes = {
        "error": (((-3.2, -3.2), (3.2, 3.2)), ((-3.2, 3.2), (3.2, -3.2))),
        "warning": (((0, -3.2), (0, 1.4)), ((0, 4.6), (0, 4.8))),
        "info": (((0, -4.2), (0, -4)), ((0, -0.6), (0, 4.2))),
    }
    for start, end in strokes[severity]:
        surface.line(plus(centre, start), plus(centre, end), ink, 1.9)


def draw_chevron(surface: Surface, centre: Point, folded: bool) -> None:
    points = ((-2, -4), (2, 0), (-2, 4)) if folded else ((-4, -2), (0, 2), (4, -2))
    for end in (points[0], points[2]):
        surface.line(plus(centre, end), plus(centre, points[1]), "muted", 1.4)


def draw_arrowhead(surface: Surface, tip: Point, direction: Point, color: str) -> None:
    base, across = plus(tip, direction, -9), (-direction[1], direction[0])
    surface.polygon([tip, plus(base, across, 4.2), plus(base, across, -4.2)], color)
