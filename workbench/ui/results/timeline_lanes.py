"""Where the steps of a path lie on the timeline, and how each lane is drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, cycle, pairwise
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from workbench.language.narration import show_held
from workbench.language.printing import show_variable
from workbench.model.expressions import FALSE, TRUE, UNSET, Value, Var, constant
from workbench.ui import theme
from workbench.ui.results.history import History, Track
from workbench.ui.results.parts import share_of

_TIME_SHARE = 0.6
_LAST_SHARE = 0.14  # The last state is what the path is about, so its name must fit.
_QUIET = (FALSE, UNSET, constant("off"))
_HUES = ("rule", "thing", "machine", "agent", "env", "info")


def step_places(history: History) -> list[float]:
    """Each step's place from 0 to 1, then 1 for the end.

    Delays are to scale among themselves. A step that takes no time gets a sliver, or its state could not be seen.
    """
    steps = history.trace.steps
    end = steps[-1].time if steps else Fraction(0)
    shares = [share_of(step.time, 0, end) for step in steps]
    delays = [later - earlier for earlier, later in pairwise(shares)] + [0.0]
    sliver = (1 - _TIME_SHARE if end else 1) / delays.count(0.0)
    widths = [delay * _TIME_SHARE or sliver for delay in delays]
    widths[-1] = max(widths[-1], _LAST_SHARE)
    total = sum(widths)
    return list(accumulate((width / total for width in widths), initial=0.0))


class Lane:
    """Names in bars, one bar for each stretch in which the value stays the same."""

    def __init__(self, name: str, track: Track[Any], show: Callable[[Any], str], *, machine: bool = False) -> None:
        self.name, self.track, self.show, self.machine = name, track, show, machine
        self.hues: dict[Any, str] = {}

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        metrics = painter.fontMetrics()
        covered = area.left() - 1
        for position, left, right in self._stretches(area, xs):
            if right < covered + 1:
                continue
            covered, value = right, self.track.values[position]
            quiet = value in _QUIET
            box = QRectF(left, area.top(), max(right - left - 1, 1), area.height()).intersected(area)
            painter.fillRect(
                box, _tinted("outline" if quiet else "accent" if value == TRUE else self.hues[value], quiet)
            )
            if box.width() > 22:
                text = metrics.elidedText(self.show(value)[:200], Qt.TextElideMode.ElideRight, int(box.width()) - 6)
                painter.setPen(theme.color("muted" if quiet else "text"))
                painter.drawText(box.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _stretches(self, area: QRectF, xs: list[float]) -> Iterator[tuple[int, float, float]]:
        """Those in view, as their position in the track and their two ends."""
        steps = [*self.track.steps, len(xs) - 1]
        first = max(bisect_right(steps, area.left(), key=xs.__getitem__) - 1, 0)
        end = min(bisect_left(steps, area.right(), key=xs.__getitem__), len(steps) - 1)
        return ((position, xs[steps[position]], xs[steps[position + 1]]) for position in range(first, end))


class NumberLane(Lane):
    """A line. It slopes while time passes, as a clock does, and jumps at any other step."""

    def __init__(self, name: str, track: Track[Value], show: Callable[[Value], str], history: History) -> None:
        super().__init__(name, track, show)
        self._steps = history.trace.steps

    @cached_property
    def _levels(self) -> list[float]:
        amounts = [value.data for value in self.track.values]
        low, high = min(amounts), max(amounts)
        return [share_of(amount, low, high) for amount in amounts]

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        def height(position: int) -> float:
            return area.bottom() - 1 - self._levels[position] * (area.height() - 2)

        points = []
        for position, left, right in self._stretches(area, xs):
            points.append(QPointF(left, height(position)))
            if position + 1 == len(self._levels):
                points.append(QPointF(right, height(position)))
                break
            step = self.track.steps[position + 1]
            gradual = (move := self._steps[step].move) is not None and move.kind == "delay"
            points += (
                QPointF(xs[step - 1] if gradual else right, height(position)),
                QPointF(right, height(position + 1)),
            )
        if not points:
            return
        painter.setPen(QPen(theme.color("accent"), 1))
        if len(points) > area.width():
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        else:
            under = QPainterPath()
            under.addPolygon([QPointF(points[0].x(), area.bottom()), *points, QPointF(points[-1].x(), area.bottom())])
            painter.fillPath(under, _tinted("accent", faint=True))
        painter.drawPolyline(points)


def lanes_of(history: History) -> list[Lane]:
    """One for each machine, and one for each variable that changes."""

    def lane(var: Var, track: Track[Value]) -> Lane:
        def show(value: Value) -> str:
            return show_held(var, value)

        if all(value.is_number for value in track.values):
            return NumberLane(show_variable(var), track, show, history)
        return Lane(show_variable(var), track, show)

    machines = [Lane(name, track, str, machine=True) for name, track in history.machines.items()]
    lanes = machines + [lane(var, track) for var, track in history.variables.items() if not track.is_constant]
    named = dict.fromkeys(value for each in lanes if type(each) is Lane for value in each.track.values)
    hues = dict(zip(named, cycle(_HUES), strict=False))
    for each in lanes:
        each.hues = hues  # A value has one colour in all lanes.
    return lanes


def _tinted(name: str, faint: bool) -> QColor:
    color = theme.color(name)
    color.setAlpha(36 if faint else 80 if theme.colors().dark else 55)
    return color
