"""The bars, splitters and scroll areas that panels are built from."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from workbench.ui import theme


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


class LazyPanel(QWidget):
    """A panel that is built when it is first shown. Its content has a method `set_in_front`."""

    def __init__(self, build: Callable[[], QWidget]) -> None:
        super().__init__()
        self._build = build
        self.in_front = False

    @cached_property
    def content(self) -> Any:
        content = self._build()
        fill(self, content, stretch=content)
        content.setVisible(True)
        return content

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocusProxy(self.content)

    def set_in_front(self, in_front: bool) -> None:
        """Qt calls a panel behind another tab visible, so its content has to be told when to rest."""
        self.in_front = in_front
        if in_front or "content" in vars(self):
            self.content.set_in_front(in_front)
