"""What happens between a press and a release. A gesture only paints until it finishes, so cancelling is forgetting."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import Qt

from workbench.diagrams.elements import Edge, End, Node
from workbench.diagrams.emphasis import Emphasis
from workbench.diagrams.geometry import Box, between, heading, minus, plus, snapped
from workbench.diagrams.icons import draw_arrowhead
from workbench.diagrams.painting import Painter
from workbench.diagrams.routing import route, wire
from workbench.model.layout import Point
from workbench.model.refs import Ref
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.distant_view import sketch_edges, sketch_nodes
from workbench.ui.canvas.editor import Editor, Handle, PointerTarget, Stamp
from workbench.ui.canvas.pixel_cache import is_detailed
from workbench.ui.canvas.state_editor import StateEditor
from workbench.ui.widgets.qt_surface import QtSurface, rect_of

_GUIDE_PIXELS = 6
_MOST_GUIDES = 200
_MOST_LIVE = 30  # More nodes or edges than this are sketched while they move.
_MOST_SKETCHED = 2500


class Gesture:
    scrolls = True  # Dragging past the edge of the canvas scrolls it.

    def __init__(self, editor: Editor, start: Point) -> None:
        self.editor, self.view, self.drawing = editor, editor.view, editor.drawing
        self.start = start
        self.hit = PointerTarget(start)
        self.free = False  # Alt is down, so nothing snaps.

    def move(self, hit: PointerTarget, modifiers: Qt.KeyboardModifier) -> None:
        self.hit = hit
        self.free = bool(modifiers & Qt.KeyboardModifier.AltModifier)

    def paint(self, surface: QtSurface) -> None: ...

    def finish(self) -> None: ...

    def cancel(self) -> None: ...


class Pan(Gesture):
    scrolls = False

    def __init__(self, editor: Editor, start: Point) -> None:
        super().__init__(editor, start)
        self._before = self.view.camera

    def move(self, hit: PointerTarget, modifiers: Qt.KeyboardModifier) -> None:
        camera = self.view.camera
        self.view.look(camera.panned(minus(camera.to_widget(hit.point), camera.to_widget(self.start))))

    def cancel(self) -> None:
        self.view.look(self._before)


class Band(Gesture):
    """A rubber band, which selects what it touches and the containers that it encloses."""

    def __init__(self, editor: Editor, start: Point, kept: Sequence[Ref]) -> None:
        super().__init__(editor, start)
        self._kept = kept

    def paint(self, surface: QtSurface) -> None:
        band = Box.spanning((self.start, self.hit.point))
        tint = surface.color("accent")
        tint.setAlphaF(0.08)
        surface.painter.fillRect(rect_of(band), tint)
        surface.box(band, 0, "", "accent", round(1 / self.view.camera.zoom, 1))

    def finish(self) -> None:
        band = Box.spanning((self.start, self.hit.point))
        nodes = (node for node in self.drawing.nodes_in(band) if not node.holds_others or band.encloses(node.box))
        self.view.select(dict.fromkeys((*self._kept, *(node.figure.ref for node in nodes))))


class MoveGesture(Gesture):
    def __init__(self, editor: Editor, start: Point, grabbed: Node) -> None:
        super().__init__(editor, start)
        ref = grabbed.figure.ref
        self._refs = [ref, *(each for each in self.view.selected_nodes() if each != ref)]
        self._grabbed = grabbed
        inside = (ref for ref in editor.diagram.inside(self._refs) if ref in self.drawing.nodes)
        self._nodes = {ref: self.drawing.nodes[ref] for ref in inside}
        self._edges = {edge.key: edge for ref in self._nodes for edge in self.drawing.edges_of(ref)}
        others = self.drawing.node_grid.meeting(self.view.in_view)
        self._others = (
            [box for ref, box in others.items() if ref not in self._nodes] if len(others) < _MOST_GUIDES else []
        )
        self._by: Point = (0, 0)
        self._guides: list[tuple[Point, Point]] = []
        self.view.hide_keys({*self._nodes, *self._edges})

    def move(self, hit: PointerTarget, modifiers: Qt.KeyboardModifier) -> None:
        super().move(hit, modifiers)
        box = self._grabbed.box.moved(minus(hit.point, self.start))
        self._guides = []
        if not self.free:
            on_grid = minus(snapped(box.corner), box.corner)
            box = box.moved((self._guide(box, 0, on_grid[0]), self._guide(box, 1, on_grid[1])))
        self._by = minus(box.corner, self._grabbed.box.corner)

    def paint(self, surface: QtSurface) -> None:
        view, by = self.view, self._by
        container = self.editor.container_for(self._refs, self.hit.point)
        if container and container.figure.ref != self._grabbed.figure.parent:
            surface.box(container.box.grown(5), 12, "", "success", 2.5)
        if max(len(self._nodes), len(self._edges)) > _MOST_LIVE or not is_detailed(self.drawing, view.camera.zoom):
            self._sketch(surface)
        else:
            painter = Painter(surface, view.emphasis)
            nodes = [
                replace(node, box=node.box.moved(by)) for node in sorted(self._nodes.values(), key=lambda n: n.depth)
            ]
            edges = [self._dragged(edge) for edge in self._edges.values()]
            for node in (node for node in nodes if node.holds_others):
                painter.node(node, view.in_view)
            for edge in edges:
                painter.edge(edge, route(edge))
            for node in (node for node in nodes if not node.holds_others):
                painter.node(node, view.in_view)
            for edge in edges:
                painter.label(edge)
        for start, end in self._guides:
            surface.line(start, end, "agent", round(1 / view.camera.zoom, 1))

    def finish(self) -> None:
        self.editor.drop(self._refs, self._by, self.hit.point)

    def _guide(self, box: Box, axis: int, otherwise: float) -> float:
        """The shift that lines the box's middle or first side up with another's, if one is near."""
        best, line = _GUIDE_PIXELS / self.view.camera.zoom, None
        for other in self._others:
            for own, theirs in ((box.centre, other.centre), (box.corner, other.corner)):
                if abs(shift := theirs[axis] - own[axis]) < abs(best) - 0.01:
                    best, line = shift, (theirs, (theirs[0], own[1]) if axis == 0 else (own[0], theirs[1]))
        if line is None:
            return otherwise
        self._guides.append(line)
        return best

    def _dragged(self, edge: Edge) -> Edge:
        def end(each: End) -> End:
            return replace(each, box=each.box.moved(self._by)) if each.ref in self._nodes else each

        share = ((edge.source.ref in self._nodes) + (edge.targets[0].ref in self._nodes)) / 2
        return replace(
            edge,
            source=end(edge.source),
            targets=tuple(map(end, edge.targets)),
            label_at=edge.label_at and plus(edge.label_at, self._by, share),
            bends=tuple(plus(bend, self._by, share // 1) for bend in edge.bends),
        )

    def _sketch(self, surface: QtSurface) -> None:
        camera = self.view.camera
        moved = Camera(camera.zoom, *camera.to_widget(self._by))
        seen = moved.seen_in(Box.at((0, 0), self.view.extent))
        nodes = [node for node in self._nodes.values() if node.box.meets(seen)]
        surface.painter.save()
        surface.painter.resetTransform()
        if len(self._edges) < _MOST_SKETCHED / 10:
            sketch_edges(surface, camera, map(self._dragged, self._edges.values()))
        sketch_nodes(surface, moved, nodes[:: len(nodes) // _MOST_SKETCHED + 1], Emphasis())
        surface.painter.restore()


class Connect(Gesture):
    """Draws a new connection, or carries an end of one."""

    def __init__(self, editor: Editor, handle: Handle) -> None:
        super().__init__(editor, handle.point)
        self._handle = self._anchor = handle
        if handle.edge:
            self._anchor = next(each for each in editor.edge_handles(handle.edge) if (each.end < 0) != (handle.end < 0))
            self.view.hide_keys({handle.edge.key})

    def paint(self, surface: QtSurface) -> None:
        target, tip = self.editor.target_of(self._handle, self.hit), self.hit.point
        if target:
            surface.box(target.grown(2), 8, "", "success", 2.5)
        start, box = self._anchor.point, self.drawing.nodes[self._anchor.ref].box
        if isinstance(self.editor, StateEditor):
            start = start if self._handle.edge else box.nearest(start)
            curve: tuple[Point, ...] = (start, between(start, tip, 0.3), between(start, tip, 0.7), tip)
        else:
            side = 1 if tip[0] >= box.centre[0] else -1
            start = box.right if side > 0 else box.left, start[1]
            curve = wire(start, side, tip, -side)
        surface.curve(curve, "accent", 2, target is None)
        if self._handle.end < 0:
            curve = curve[::-1]
        draw_arrowhead(surface, curve[-1], heading(curve[-2], curve[-1]), "accent")

    def finish(self) -> None:
        self.editor.connect(self._handle, self.hit)


class Reshape(Gesture):
    """Drags a transition's label or, with `bend`, the bend of that number in `bends`."""

    def __init__(self, editor: Editor, start: Point, edge: Edge, bends: Sequence[Point] = (), bend: int = -1) -> None:
        super().__init__(editor, start)
        self._edge, self._bends, self._bend = edge, bends, bend
        self.view.hide_keys({edge.key})

    def paint(self, surface: QtSurface) -> None:
        edge, painter = self._reshaped(), Painter(surface, self.view.emphasis)
        painter.edge(edge, route(edge))
        painter.label(edge)

    def finish(self) -> None:
        edge = self._reshaped()
        if self._bend >= 0:
            self.editor.set_bends(self._edge, edge.bends)
        elif edge.label_at:
            self.editor.move_label(self._edge, edge.label_at)

    def _reshaped(self) -> Edge:
        edge, point = self._edge, self.hit.point
        if self._bend < 0:
            return replace(edge, label_at=plus(edge.label_at or self.start, minus(point, self.start)))
        bends = (*self._bends[: self._bend], point if self.free else snapped(point), *self._bends[self._bend + 1 :])
        return replace(edge, bends=bends, label_at=edge.label_at if edge.bends else edge.label_at and bends[0])


class PlaceGesture(Gesture):
    """Carries a new element from the palette."""

    scrolls = False

    def __init__(self, editor: Editor, stamp: Stamp) -> None:
        super().__init__(editor, (-1e9, -1e9))
        self._stamp = stamp

    def paint(self, surface: QtSurface) -> None:
        box = Box.around(self.hit.point, self._stamp.size)
        surface.box(Box.at(snapped(box.corner), box.size), 8, "~" + self._stamp.tint, self._stamp.tint, 1.5, True)

    def finish(self) -> None:
        if self.view.in_view.holds(self.hit.point):
            self.editor.stamp(self._stamp, self.hit.point)
