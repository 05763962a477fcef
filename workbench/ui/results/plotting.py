"""What the timeline and the plot of a parameter region share."""

from collections.abc import Iterable

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from workbench.model.expressions import Number
from workbench.ui import theme


def blank_picture(widget: QWidget) -> QPixmap:
    """An empty pixmap, for what a widget paints once and shows many times."""
    picture = QPixmap(widget.size() * widget.devicePixelRatioF())
    picture.setDevicePixelRatio(widget.devicePixelRatioF())
    picture.fill(theme.color("surface"))
    return picture


def shares_of(amounts: Iterable[Number], low: Number, high: Number) -> list[float]:
    """Scales the amounts.

    From 0 at `low` to 1 at `high`. Quicker than Fractions, and right for numbers too large for a float.
    """
    (start, unit), (span, span_unit) = low.as_integer_ratio(), (high - low).as_integer_ratio()
    ratios = (amount.as_integer_ratio() for amount in amounts)
    return [(top * unit - start * under) * span_unit / (span * unit * under) if span else 0.0 for top, under in ratios]


def share_of(amount: Number, low: Number, high: Number) -> float:
    return shares_of((amount,), low, high)[0]
