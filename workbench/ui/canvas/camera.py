"""Which part of a diagram is in view."""

from msgspec import Struct

from workbench.diagrams.geometry import Box, Size
from workbench.model.layout import Point

LEAST_ZOOM, MOST_ZOOM = 0.01, 4.0


class Camera(Struct, frozen=True):
    """The zoom and offset of a view. A point of the diagram is at `point * zoom + (x, y)` in the widget."""

    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @staticmethod
    def centred(point: Point, zoom: float, size: Size) -> "Camera":
        return Camera(zoom, size[0] / 2 - point[0] * zoom, size[1] / 2 - point[1] * zoom)

    @staticmethod
    def fitting(box: Box, size: Size, most: float = 1.0, margin: float = 12) -> "Camera":
        room = max(size[0] - 2 * margin, 1) / max(box.width, 1), max(size[1] - 2 * margin, 1) / max(box.height, 1)
        return Camera.centred(box.centre, max(min(*room, most), 1e-4), size)

    def to_diagram(self, point: Point) -> Point:
        return (point[0] - self.x) / self.zoom, (point[1] - self.y) / self.zoom

    def to_widget(self, point: Point) -> Point:
        return point[0] * self.zoom + self.x, point[1] * self.zoom + self.y

    def seen_in(self, area: Box) -> Box:
        return Box(*self.to_diagram(area.corner), *self.to_diagram((area.right, area.bottom)))

    def shown_at(self, box: Box) -> Box:
        return Box(*self.to_widget(box.corner), *self.to_widget((box.right, box.bottom)))

    def panned(self, by: Point) -> "Camera":
        return Camera(self.zoom, self.x + by[0], self.y + by[1])

    def zoomed(self, factor: float, around: Point) -> "Camera":
        """The camera after a zoom, in which the diagram stays where it is under `around`, a point of the widget."""
        zoom = min(max(self.zoom * factor, min(LEAST_ZOOM, self.zoom)), MOST_ZOOM)
        x, y = self.to_diagram(around)
        return Camera(zoom, around[0] - x * zoom, around[1] - y * zoom)

    def in_pixels(self, ratio: float) -> "Camera":
        """The camera for a screen with this many pixels to a point.

        Its offset is whole, so that a pan can reuse pixels.
        """
        return Camera(self.zoom * ratio, round(self.x * ratio), round(self.y * ratio))
