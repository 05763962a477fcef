"""Where the steps of a path lie on the timeline, and how each lane is drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, cycle, pairwise
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from workbench.language.home_wording import HomeWording
from workbench.language.narration import show_held
from workbench.language.printing import show_variable
from workbench.model.expressions import FALSE, TRUE, UNSET, Value, Var, constant
from workbench.ui import theme
from workbench.ui.results.plotting import shares_of
from workbench.ui.results.trace_index import TraceIndex, Track

_TIME_SHARE = 0.6
_LAST_SHARE = 0.14  # The last state is what the path is about, so its name must fit.
_QUIET = (FALSE, UNSET, constant("off"))
_HUES = ("rule", "thing", "machine", "agent", "env", "info")


def step_places(history: TraceIndex) -> list[float]:
    """Each step's place from 0 to 1, then 1 for the end.

    Delays are to scale among themselves. A step that takes no time gets a sliver, or its state could not be seen.
    """
    steps = history.trace.steps
    end = steps[-1].time if steps else Fraction(0)
    shares = shares_of((step.time for step in steps), 0, end)
    delays = [later - earlier for earlier, later in pairwise(shares)] + [0.0]
    sliver = (1 - _TIME_SHARE if end else 1) / delays.count(0.0)
    widths = [delay * _TIME_SHARE or sliver for delay in delays]
    widths[-1] = max(widths[-1], _LAST_SHARE)
    total = sum(widths)
    return list(accumulate((width / total for width in widths), initial=0.0))


class Lane:
    """A lane of names in bars, one bar for each stretch in which the value stays the same."""

    def __init__(self, name: str, track: Track[Any], show: Callable[[Any], str], *, machine: bool = False) -> None:
        self.name, self.track, self.show, self.machine = name, track, show, machine
        self.hues: dict[Any, str] = {}

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        metrics = painter.fontMetrics()
        for position, _, left, right in self._stretches(area, xs):
            value = self.track.values[position]
            quiet = value in _QUIET
            box = QRectF(left, area.top(), max(right - left - 1, 1), area.height()).intersected(area)
            painter.fillRect(
                box, _tinted("outline" if quiet else "accent" if value == TRUE else self.hues[value], quiet)
            )
            if box.width() > 22:
                text = metrics.elidedText(self.show(value)[:200], Qt.TextElideMode.ElideRight, int(box.width()) - 6)
                painter.setPen(theme.color("muted" if quiet else "text"))
                painter.drawText(box.adjusted(4, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _stretches(self, area: QRectF, xs: list[float]) -> Iterator[tuple[int, int, float, float]]:
        """The stretches in view, each as a range of positions in the track and two ends.

        What lies within a pixel is one.
        """
        steps = [*self.track.steps, len(xs) - 1]
        first = max(bisect_right(steps, area.left(), key=xs.__getitem__) - 1, 0)
        end = min(bisect_left(steps, area.right(), key=xs.__getitem__), len(steps) - 1)
        while first < end:
            left = xs[steps[first]]
            after = max(bisect_right(steps, left + 1, first, end + 1, key=xs.__getitem__) - 1, first + 1)
            yield first, after, left, xs[steps[after]]
            first = after


class NumberLane(Lane):
    """A lane that plots a number. Its line slopes while time passes, as a clock does, and jumps at any other step."""

    def __init__(self, name: str, track: Track[Value], show: Callable[[Value], str], history: TraceIndex) -> None:
        super().__init__(name, track, show)
        self._steps = history.trace.steps

    @cached_property
    def _levels(self) -> list[float]:
        amounts = [value.data for value in self.track.values]
        low, high = min(amounts), max(amounts)
        return shares_of(amounts, low, high)

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        levels, floor, span = self._levels, area.bottom() - 1, area.height() - 2
        points: list[QPointF] = []
        for first, after, left, right in self._stretches(area, xs):
            passed = levels[first:after]
            points += (QPointF(left, floor - level * span) for level in dict.fromkeys((min(passed), max(passed))))
            height = floor - passed[-1] * span
            if after == len(levels):
                points.append(QPointF(right, height))
                break
            step = self.track.steps[after]
            gradual = (move := self._steps[step].move) is not None and move.kind == "delay"
            points += QPointF(xs[step - 1] if gradual else right, height), QPointF(right, floor - levels[after] * span)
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


def lanes_of(history: TraceIndex, wording: HomeWording) -> list[Lane]:
    """A lane for each machine, and one for each variable that changes."""

    def lane(var: Var, track: Track[Value]) -> Lane:
        def show(value: Value) -> str:
            return show_held(var, value)

        if all(value.is_number for value in track.values):
            return NumberLane(wording.sentence(show_variable(var)), track, show, history)
        return Lane(wording.sentence(show_variable(var)), track, show)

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
