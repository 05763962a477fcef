"""A diagram from afar: plain boxes and straight lines, painted in batches."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen

from workbench.diagrams import text
from workbench.diagrams.elements import Edge, Key, Node
from workbench.diagrams.emphasis import Emphasis
from workbench.diagrams.icons import draw_badge
from workbench.diagrams.painting import color_of
from workbench.ui.canvas.camera import Camera
from workbench.ui.widgets.qt_surface import QtSurface

_TITLES_FROM = 0.14
_BADGES_FROM = 0.08


def sketch_edges(surface: QtSurface, camera: Camera, edges: Iterable[Edge], hidden: Collection[Key] = ()) -> None:
    zoom, x, y = camera.zoom, camera.x, camera.y
    lines = []
    for edge in edges:
        if not hidden or edge.key not in hidden:
            one, other = edge.source.box, edge.targets[0].box
            x1, y1, x2, y2 = (
                one.left + one.right,
                one.top + one.bottom,
                other.left + other.right,
                other.top + other.bottom,
            )
            lines.append(QLineF(x1 * zoom / 2 + x, y1 * zoom / 2 + y, x2 * zoom / 2 + x, y2 * zoom / 2 + y))
    surface.painter.setRenderHint(QPainter.RenderHint.Antialiasing, zoom >= _TITLES_FROM)
    surface.painter.setPen(QPen(surface.color("outline"), 0))
    surface.painter.drawLines(lines)


def sketch_nodes(surface: QtSurface, camera: Camera, nodes: Collection[Node], emphasis: Emphasis) -> None:
    """Paints nodes as plain boxes. The painter is not transformed, so outlines, titles and badges keep their size."""
    if not nodes:
        return
    zoom, x, y = camera.zoom, camera.x, camera.y
    painter, marks = surface.painter, emphasis.marks
    special = marks or emphasis.selected or emphasis.active or emphasis.fired
    batches: dict[tuple[int, str, bool], list[QRectF]] = defaultdict(list)
    for node in nodes:
        box, ref = node.box, node.figure.ref
        color, solid = color_of(node), False
        if special:
            if ref in emphasis.selected:
                color, solid = "accent", True
            elif ref in emphasis.active or ref in emphasis.fired:
                color, solid = "success", True
            elif marks.get(ref) in ("error", "warning"):
                color, solid = "muted" if emphasis.stale else marks[ref], True
        width, height = (box.right - box.left) * zoom, (box.bottom - box.top) * zoom
        batch = batches[node.depth, color, solid and not node.holds_others and zoom < _TITLES_FROM]
        batch.append(QRectF(box.left * zoom + x, box.top * zoom + y, width, height))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for (_, color, solid), rects in sorted(batches.items(), key=lambda item: item[0]):
        outline = surface.color(color)
        outline.setAlphaF(1 if solid else 0.55)
        painter.setPen(QPen(outline, 0))
        painter.setBrush(surface.color(color if solid else "~" + color))
        painter.drawRects(rects)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for node in nodes if zoom >= _TITLES_FROM else ():
        box = camera.shown_at(node.box)
        if node.figure.title and box.width > 34 and box.height > 10:
            lines, _ = text.wrap(
                " ".join(node.figure.title), _FONT, box.width - 3, min(max(int(box.height // 11.5), 1), 4)
            )
            for number, line in enumerate(lines):
                surface.text((box.left + 3, box.top + 9.5 + 11 * number), line, _FONT, "text")
    for node in nodes if marks and zoom >= _BADGES_FROM else ():
        if severity := marks.get(node.figure.ref):
            draw_badge(surface, severity, camera.to_widget((node.box.right, node.box.top)), emphasis.stale)


_FONT = text.Font(9)
