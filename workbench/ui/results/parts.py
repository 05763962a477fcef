"""Small pieces that the result panels share."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from workbench.model.expressions import Number
from workbench.ui import theme
from workbench.ui.widgets.text import PlainLabel

W = TypeVar("W", bound=QWidget)


def named(widget: W, name: str, widest: int = 0) -> W:
    """Give a control without a label of its own the name that a screen reader says."""
    widget.setAccessibleName(name)
    if widest:
        widget.setMinimumWidth(widest // 2)
        widget.setMaximumWidth(widest)
    return widget


def bar(*items: QWidget, stretch: QWidget | None = None) -> QFrame:
    """The strip of controls above a panel."""
    frame = theme.set_role(QFrame(), "bar")
    frame.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    layout = QHBoxLayout(frame)
    layout.setContentsMargins(theme.GAP, 3, theme.GAP, 4)
    layout.setSpacing(theme.TIGHT)
    for item in items:
        layout.addWidget(item, int(item is stretch))
    return frame


def split(*panes: tuple[QWidget, int]) -> QSplitter:
    """Panes side by side, each with its share of the width."""
    splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
    for index, (pane, share) in enumerate(panes):
        splitter.addWidget(pane)
        splitter.setStretchFactor(index, share)
    splitter.setSizes([share * 1000 for _, share in panes])
    return splitter


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setMinimumHeight(30)
    area.setWidget(content)
    return area


def fill(panel: QWidget, *items: QWidget, stretch: QWidget | None = None) -> None:
    layout = QVBoxLayout(panel)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for item in items:
        layout.addWidget(item, int(item is stretch))


def blank_picture(widget: QWidget) -> QPixmap:
    """For what a widget paints once and shows many times."""
    picture = QPixmap(widget.size() * widget.devicePixelRatioF())
    picture.setDevicePixelRatio(widget.devicePixelRatioF())
    picture.fill(theme.color("surface"))
    return picture


def shares_of(amounts: Iterable[Number], low: Number, high: Number) -> list[float]:
    """From 0 at `low` to 1 at `high`. Quicker than Fractions, and right for numbers too large for a float."""
    (start, unit), (span, span_unit) = low.as_integer_ratio(), (high - low).as_integer_ratio()
    ratios = (amount.as_integer_ratio() for amount in amounts)
    return [(top * unit - start * under) * span_unit / (span * unit * under) if span else 0.0 for top, under in ratios]


def share_of(amount: Number, low: Number, high: Number) -> float:
    return shares_of((amount,), low, high)[0]


class Paragraph(PlainLabel):
    """Text that wraps and can be copied. It takes no room while it is empty."""

    def __init__(self, role: str = "", longest: int = 2000) -> None:
        super().__init__(role=role, wrap=True)
        self._longest = longest
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # Else one long name would widen the window.
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text if len(text) <= self._longest else text[: self._longest] + "…")
        self.setVisible(bool(text))
