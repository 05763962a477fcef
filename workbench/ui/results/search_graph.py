"""What the search explored around a path. The path runs along the top, and its side branches hang below."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from workbench.model.traces import SearchNode
from workbench.ui import theme
from workbench.ui.results.playback import Playback
from workbench.ui.widgets.arrow_keys import ARROWS
from workbench.ui.widgets.text import tooltip

_WIDTH, _HEIGHT, _COLUMN, _ROW = 124, 38, 150, 46
_NONE = "Only the first path that was found\nfor a property has a search graph."


def grid_places(nodes: Sequence[SearchNode]) -> list[tuple[int, int]]:
    """Column and row of each node: the column is its depth, and no node is above its parent."""
    children: dict[int | None, list[int]] = {}
    for index, node in enumerate(nodes):
        children.setdefault(node.parent, []).append(index)
    places = [(0, 0)] * len(nodes)
    level, column = [(index, 0) for index in children.get(None, [])], 0
    while level:
        free, following = 0, []
        for index, parent_row in sorted(level, key=lambda entry: not nodes[entry[0]].on_path):
            row = max(free, parent_row, int(not nodes[index].on_path))
            places[index], free = (column, row), row + 1
            following += [(child, row) for child in children.get(index, [])]
        level, column = following, column + 1
    return places


class SearchGraph(QAbstractScrollArea):
    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.setAccessibleName("Search graph")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumHeight(40)
        self._playback = playback
        self.nodes: Sequence[SearchNode] = ()
        self._boxes: list[QRectF] = []
        self._steps: dict[int, int] = {}  # The step at which the path enters each of its nodes.
        self.current: int | None = None
        self.aside: int | None = None  # The node that the user looks at, if it is not the current one.
        self._places: list[tuple[int, int]] = []
        for scroll_bar in (self.horizontalScrollBar(), self.verticalScrollBar()):
            scroll_bar.setSingleStep(_ROW)
        playback.changed.connect(self._show_run)
        playback.moved.connect(self._follow)
        self._show_run()

    def box_of(self, node: int) -> QRectF:
        return self._boxes[node].translated(-self.horizontalScrollBar().value(), -self.verticalScrollBar().value())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._measure()
        self._follow()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (node := self._node_at(event.position())) is not None:
            self._open(node)

    def event(self, event: QEvent) -> bool:
        # On the path, Left and Right step through it. Beside it and past its end, they go from node to node.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            at_end = event.key() == Qt.Key.Key_Right and self._playback.index == self._playback.last
            if event.key() in ARROWS and not event.modifiers() and (self.aside is not None or at_end):
                event.accept()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        node = self.current if self.aside is None else self.aside
        if node is not None and event.key() in ARROWS:
            self._go_to(self._neighbour(node, *ARROWS[event.key()]))
        elif node is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open(node)
        else:
            super().keyPressEvent(event)
        if self.aside is not None:
            below = self.viewport().mapToGlobal(self.box_of(self.aside).bottomLeft().toPoint())
            QToolTip.showText(below, tooltip(self._describe(self.aside)), self)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        if (index := self._node_at(QPointF(event.pos()))) is not None:
            QToolTip.showText(event.globalPos(), tooltip(self._describe(index)), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        view = QRectF(self.viewport().rect()).adjusted(-_COLUMN, -_ROW, _COLUMN, 0)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not self.nodes:
                painter.setPen(theme.color("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, _NONE)
            for index, node in enumerate(self.nodes):
                box = self.box_of(index)
                if view.left() < box.left() < view.right():
                    if node.parent is not None:
                        self._draw_edge(painter, self.box_of(node.parent), box, node.on_path)
                    if view.intersects(box):
                        self._draw_node(painter, index, box)

    def _draw_edge(self, painter: QPainter, parent: QRectF, child: QRectF, on_path: bool) -> None:
        start, end = QPointF(parent.right(), parent.center().y()), QPointF(child.left(), child.center().y())
        middle = (start.x() + end.x()) / 2
        path = QPainterPath(start)
        path.cubicTo(QPointF(middle, start.y()), QPointF(middle, end.y()), end)
        painter.strokePath(path, QPen(theme.color("accent" if on_path else "outline"), 2 if on_path else 1))

    def _draw_node(self, painter: QPainter, index: int, box: QRectF) -> None:
        node = self.nodes[index]
        folded = node.folded_into is not None
        border = "warning" if index == self.aside else "accent" if node.on_path else "outline"
        style = Qt.PenStyle.DashLine if folded else Qt.PenStyle.SolidLine
        painter.setPen(QPen(theme.color(border), 2 if index in (self.current, self.aside) else 1, style))
        painter.setBrush(theme.color("accent_soft" if index == self.current else "window" if folded else "surface"))
        painter.drawRoundedRect(box, theme.RADIUS, theme.RADIUS)
        inner = box.adjusted(6, 2, -6, -2)
        lines = (
            (f"{index}  {node.via}", Qt.AlignmentFlag.AlignTop, "muted"),
            (f"folded into {node.folded_into}", Qt.AlignmentFlag.AlignBottom, "warning")
            if folded
            else (node.text.partition("\n")[0], Qt.AlignmentFlag.AlignBottom, "text"),
        )
        for text, alignment, tint in lines:
            painter.setPen(theme.color(tint))
            fitted = self.fontMetrics().elidedText(text[:200], Qt.TextElideMode.ElideRight, int(inner.width()))
            painter.drawText(inner, alignment, fitted)

    def _describe(self, index: int) -> str:
        node = self.nodes[index]
        folded = f"Folded: state {node.folded_into} covers it, so the search stopped here."
        return "\n".join(
            filter(None, (f"State {index}", node.via, node.text, "" if node.folded_into is None else folded))
        )

    def _neighbour(self, node: int, right: int, down: int) -> int:
        """The next in its column or, across, its parent, its child or else the nearest one."""
        (column, row), nodes = self._places[node], self.nodes
        found = (
            (not (right and (nodes[node].parent == other or nodes[other].parent == node)), abs(y - row), other)
            for other, (x, y) in enumerate(self._places)
            if x == column + right and (right or (y - row) * down > 0)
        )
        return min(found, default=(False, 0, node))[2]

    def _open(self, node: int) -> None:
        if (covering := self.nodes[node].folded_into) is None:
            self._go_to(node)
        else:
            self._look_at(covering)

    def _go_to(self, node: int) -> None:
        if node not in self._steps:
            self._look_at(node)
        elif node == self.current:
            self._follow()
        else:
            self._playback.go_to(self._steps[node])

    def _look_at(self, node: int) -> None:
        self.aside = node
        self._bring_into_view(node)

    def _node_at(self, point: QPointF) -> int | None:
        return next((index for index in range(len(self.nodes)) if self.box_of(index).contains(point)), None)

    def _show_run(self) -> None:
        run = self._playback.run
        self.nodes = run.graph if run else ()
        places = self._places = grid_places(self.nodes)
        corner = theme.GAP + 0.5
        self._boxes = [QRectF(corner + x * _COLUMN, corner + y * _ROW, _WIDTH, _HEIGHT) for x, y in places]
        on_path = sorted((index for index, node in enumerate(self.nodes) if node.on_path), key=places.__getitem__)
        steps = self._playback.trace.steps
        discrete = (index for index, step in enumerate(steps) if step.move is None or step.move.kind != "delay")
        self._steps = dict(zip(on_path, discrete, strict=False))
        self._measure()
        self._follow()

    def _measure(self) -> None:
        size = self.viewport().size()
        right = max((box.right() for box in self._boxes), default=0) + theme.GAP
        bottom = max((box.bottom() for box in self._boxes), default=0) + theme.GAP
        self.horizontalScrollBar().setRange(0, max(0, int(right) - size.width()))
        self.horizontalScrollBar().setPageStep(size.width())
        self.verticalScrollBar().setRange(0, max(0, int(bottom) - size.height()))
        self.verticalScrollBar().setPageStep(size.height())

    def _follow(self) -> None:
        reached = [node for node, step in self._steps.items() if step <= self._playback.index]
        if self.aside is not None:
            QToolTip.hideText()
        self.current, self.aside = reached[-1] if reached else None, None
        if self.current is not None:
            self._bring_into_view(self.current)

    def _bring_into_view(self, node: int) -> None:
        self.setAccessibleDescription(self._describe(node))
        if not QRectF(self.viewport().rect()).contains(self.box_of(node)):
            centre = self._boxes[node].center()
            self.horizontalScrollBar().setValue(int(centre.x() - self.viewport().width() / 2))
            self.verticalScrollBar().setValue(int(centre.y() - self.viewport().height() / 2))
        self.viewport().update()
