"""Paints the whole of links that are otherwise stubs."""

import time
from collections.abc import Collection

from PySide6.QtGui import QRegion

from workbench.diagrams.elements import Edge
from workbench.diagrams.painting import Painter
from workbench.ui.canvas.pixel_cache import is_detailed
from workbench.ui.canvas.view import View
from workbench.ui.widgets.qt_surface import QtSurface, rect_of

_ROUTING_S = 0.006


def paint_far_links(view: View, surface: QtSurface, edges: Collection[Edge]) -> bool:
    """Paints the links, and says whether that was all. Those that there was no time to route wait for the next frame.

    A link that has no way around a card passes behind it.
    """
    drawing, painter = view.drawing, Painter(surface, view.emphasis)
    waiting = [edge for edge in edges if not drawing.is_routed(edge)]
    deadline = time.perf_counter() + _ROUTING_S
    while waiting and time.perf_counter() < deadline:
        drawing.route_of(waiting.pop())
    surface.painter.save()
    if is_detailed(drawing, view.camera.zoom):
        free = QRegion(rect_of(view.in_view).toAlignedRect())
        for box in drawing.node_grid.meeting(view.in_view).values():
            free -= QRegion(rect_of(box).toRect())
        surface.painter.setClipRegion(free)
    for edge in filter(drawing.is_routed, edges):
        painter.edge(edge, drawing.route_of(edge))
    surface.painter.restore()
    return not waiting
