"""Carries a drawing over. A location is a small circle there and a box here, so distances grow."""

from itertools import combinations

from workbench.formats.uppaal.document import UppaalAutomaton
from workbench.model.layout import Point

HALF_STATE: Point = (48.0, 22.0)
_ROOM: Point = (200.0, 120.0)  # Two states need this much between their centres, in one direction or the other.
_LEAST_SCALE, _MOST_SCALE = 2.0, 4.0
_MOST_COMPARED = 300


class DrawingScale:
    def __init__(self, automaton: UppaalAutomaton) -> None:
        centres = [each.at for each in automaton.locations if each.at]
        self.is_drawn = len(set(centres)) == len(automaton.locations)
        gaps = (
            max(abs(a[0] - b[0]) / _ROOM[0], abs(a[1] - b[1]) / _ROOM[1])
            for a, b in combinations(centres[:_MOST_COMPARED], 2)
        )
        self._scale = min(max(1 / (min(gaps, default=1) or 1), _LEAST_SCALE), _MOST_SCALE)

    def point(self, at: Point, shift: Point = (0, 0)) -> Point:
        return float(round(at[0] * self._scale - shift[0])), float(round(at[1] * self._scale - shift[1]))


def as_location(at: Point, is_corner: bool = False) -> Point:
    """Converts a bend, or the corner of a state, back to UPPAAL's coordinates."""
    shift = HALF_STATE if is_corner else (0, 0)
    return (at[0] + shift[0]) / _LEAST_SCALE, (at[1] + shift[1]) / _LEAST_SCALE
