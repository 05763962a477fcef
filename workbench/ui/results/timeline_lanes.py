"""Where the steps of a path lie on the timeline, and how each lane is drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from workbench.language.narration import show_held
from workbench.language.printing import show_variable
from workbench.model.expressions import FALSE, TRUE, Value, Var
from workbench.ui import theme
from workbench.ui.results.history import History, Track

_TIME_SHARE = Fraction(3, 5)
_HUES = ("rule", "thing", "machine", "agent", "env", "info")


def step_places(history: History) -> list[float]:
    """Each step's place from 0 to 1, then 1 for the end.

    Delays are to scale among themselves. A step that takes no time gets a sliver, or its state could not be seen.
    """
    steps = history.trace.steps
    delays = [later.time - earlier.time for earlier, later in pairwise(steps)] + [Fraction(0)]
    total, instants = sum(delays), sum(not delay for delay in delays)
    sliver = (1 - _TIME_SHARE if total else Fraction(1)) / instants
    return list(accumulate((float(delay * _TIME_SHARE / total if delay else sliver) for delay in delays), initial=0.0))


class Lane:
    """Names in bars, one bar for each stretch in which the value stays the same."""

    def __init__(self, name: str, track: Track[Any], show: Callable[[Any], str], *, machine: bool = False) -> None:
        self.name, self.track, self.show, self.machine = name, track, show, machine

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        hues = {value: _HUES[index % len(_HUES)] for index, value in enumerate(dict.fromkeys(self.track.values))}
        metrics = painter.fontMetrics()
        for position, left, right in self._stretches(area, xs):
            value = self.track.values[position]
            quiet = isinstance(value, Value) and (value == FALSE or value.kind == "unset")
            box = QRectF(left, area.top(), max(right - left - 1, 1), area.height()).intersected(area)
            painter.fillRect(box, _tinted("outline" if quiet else "accent" if value == TRUE else hues[value], quiet))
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

    def paint(self, painter: QPainter, area: QRectF, xs: list[float]) -> None:
        amounts = [value.data for value in self.track.values]
        low, high = min(amounts), max(amounts)

        def height(position: int) -> float:
            return area.bottom() - 1 - float((amounts[position] - low) / ((high - low) or 1)) * (area.height() - 2)

        points = []
        for position, left, right in self._stretches(area, xs):
            points.append(QPointF(left, height(position)))
            if position + 1 == len(amounts):
                points.append(QPointF(right, height(position)))
                break
            step = self.track.steps[position + 1]
            gradual = self._steps[step].time > self._steps[step - 1].time
            points += (
                QPointF(xs[step - 1] if gradual else right, height(position)),
                QPointF(right, height(position + 1)),
            )
        painter.setPen(QPen(theme.color("accent"), 1))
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
    return machines + [lane(var, track) for var, track in history.variables.items() if not track.is_constant]


def _tinted(name: str, faint: bool) -> QColor:
    color = theme.color(name)
    color.setAlpha(45 if faint else 80 if theme.colors().dark else 55)
    return color
