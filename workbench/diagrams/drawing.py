"""The placed nodes and edges of one diagram: indexed, routed on demand, and aware of what needs repainting."""

import zlib
from collections.abc import Iterable, Iterator

from workbench.diagrams.elements import Edge, Key, Node, PortLink, Route
from workbench.diagrams.geometry import Box, Grid, nearest_segment, union
from workbench.diagrams.routing import route
from workbench.model.layout import Point
from workbench.model.refs import Ref

# Badges, handles, halos and the stubs of far links reach this far beyond a box.
HALO = 34.0

_SWING = 48.0
_DETOUR_REACH = 200.0
_MOST_OBSTACLES = 120
_MOST_FAR_OBSTACLES = 300
_MOST_DAMAGE = 400
EVERYWHERE = Box(-1e9, -1e9, 1e9, 1e9)


class Drawing:
    def __init__(self) -> None:
        self.nodes: dict[Ref, Node] = {}
        self.edges: dict[Key, Edge] = {}
        self.node_grid: Grid[Ref] = Grid()
        self.label_grid: Grid[Key] = Grid()
        self._edge_grid: Grid[Key] = Grid()  # Far links are not in it: they are found through their ends.
        self._incident: dict[Ref, dict[Key, Edge]] = {}
        self._routes: dict[Key, Route] = {}
        self._far_routes: dict[Key, Route] = {}  # Any move drops them all, since no grid says what they pass.
        self._damage: list[Box] | None = []  # None once it is too much to list.
        self._bounds: Box | None = None

    @property
    def bounds(self) -> Box:
        if self._bounds is None:
            self._bounds = union([*self.node_grid.boxes.values(), *self.label_grid.boxes.values()])
        return self._bounds

    def full_bounds(self) -> Box:
        """The box around the drawing with the detours of its edges. Finding it routes them all."""
        return union([self.bounds, *(self.route_of(edge).bounds for edge in self.edges.values() if not edge.far)])

    def put_node(self, node: Node) -> None:
        ref = node.figure.ref
        before = self.nodes.get(ref)
        if node != before:
            self.nodes[ref] = node
            self.node_grid.put(ref, node.box)
            self._disturb(node.box, before.box if before else None)

    def drop_node(self, ref: Ref) -> None:
        if before := self.nodes.pop(ref, None):
            self.node_grid.drop(ref)
            self._disturb(None, before.box)

    def put_edge(self, edge: Edge) -> None:
        key = edge.key
        if before := self.edges.get(key):
            if edge == before:
                return
            self.drop_edge(key)
        self.edges[key] = edge
        for end in (edge.source, *edge.targets):
            self._incident.setdefault(end.ref, {})[key] = edge
        if label := edge.label_box:
            self.label_grid.put(key, label)
            self._disturb(label, None)
        if not edge.far:
            self._edge_grid.put(key, _likely_reach(edge))
        self.touch(key)

    def drop_edge(self, key: Key) -> None:
        if edge := self.edges.get(key):
            self.touch(key)
            del self.edges[key]
            self._routes.pop(key, None)
            self._far_routes.pop(key, None)
            self._edge_grid.drop(key)
            for end in (edge.source, *edge.targets):
                self._incident[end.ref].pop(key, None)
            if label := edge.label_box:
                self.label_grid.drop(key)
                self._disturb(None, label)

    def edges_of(self, ref: Ref) -> list[Edge]:
        return list(self._incident.get(ref, {}).values())

    def far_edges_of(self, ref: Ref) -> list[Edge]:
        return [edge for edge in self._incident.get(ref, {}).values() if edge.far]

    def nodes_in(self, area: Box) -> list[Node]:
        """The nodes that meet the area, outermost first and in the same order whatever the area."""
        nodes = map(self.nodes.__getitem__, self.node_grid.meeting(area))
        return sorted(nodes, key=lambda node: (node.depth, node.box.top, node.box.left))

    def edges_in(self, area: Box) -> list[Edge]:
        return [self.edges[key] for key in self._edge_grid.meeting(area)]

    def ancestors(self, ref: Ref) -> Iterator[Ref]:
        while (node := self.nodes.get(ref)) and node.figure.parent:
            ref = node.figure.parent
            yield ref

    def route_of(self, edge: Edge) -> Route:
        routes = self._far_routes if edge.far else self._routes
        found = routes.get(edge.key)
        if found is None:
            likely = _likely_reach(edge) if edge.far else self._edge_grid.boxes[edge.key]
            found = routes[edge.key] = route(edge, self._obstacles(edge, likely.grown(_DETOUR_REACH)), _lane(edge.key))
            if not edge.far and not likely.encloses(found.bounds.grown(8)):
                self._edge_grid.put(edge.key, union((likely, found.bounds.grown(8))))
                self.touch(edge.key)
        return found

    def is_routed(self, edge: Edge) -> bool:
        return edge.key in (self._far_routes if edge.far else self._routes)

    def node_at(self, point: Point, margin: float = 0.01) -> Node | None:
        nodes = self.nodes_in(Box.at(point, (0, 0)).grown(margin))
        return max(nodes, key=lambda node: (node.depth, node.box.holds(point)), default=None)

    def edge_at(self, point: Point, tolerance: float) -> Edge | None:
        area = Box.at(point, (0, 0)).grown(tolerance)
        for key, box in self.label_grid.meeting(area).items():
            if box.holds(point):
                return self.edges[key]
        near = [
            (nearest_segment(point, line)[0], index, edge)
            for index, edge in enumerate(self.edges_in(area))
            for line in self.route_of(edge).lines
        ]
        distance, _, edge = min(near, key=lambda each: each[:2], default=(0, 0, None))
        return edge if distance <= tolerance else None

    def box_of(self, key: Key) -> Box | None:
        """What must be in view to see the element."""
        if isinstance(key, Ref) and key in self.nodes:
            return self.nodes[key].box
        edge = self.edges.get(key)
        return (edge.label_box or self.route_of(edge).bounds) if edge else None

    def touch(self, key: Key) -> None:
        """Note that the element looks different."""
        if self._damage is None:
            return
        if edge := self.edges.get(key):
            self.spoil((edge.source.box, edge.targets[0].box) if edge.far else (self._edge_grid.boxes[key],))
        elif isinstance(key, Ref) and key in self.nodes:
            self.spoil((self.nodes[key].box,))

    def spoil(self, boxes: Iterable[Box]) -> None:
        if self._damage is not None:
            self._damage += (box.grown(HALO) for box in boxes)
            if len(self._damage) > _MOST_DAMAGE:
                self._damage = None

    def take_damage(self) -> list[Box]:
        """The areas that changed since the last call."""
        damage, self._damage = self._damage, []
        return [EVERYWHERE] if damage is None else damage

    def _disturb(self, new: Box | None, old: Box | None) -> None:
        if new != old:
            self._far_routes.clear()
        # What lies well inside the bounds does not decide them.
        if self._bounds and not all(self._bounds.grown(-1).encloses(box) for box in (new, old) if box):
            self._bounds = None
        if self._damage is None and not self._routes:
            return
        boxes = [box for box in (new, old) if box]
        self.spoil(boxes)
        if self._routes and new != old:
            for box in boxes:
                for key in self._edge_grid.meeting(box.grown(16)):
                    if self._routes.pop(key, None):
                        self.touch(key)

    def _obstacles(self, edge: Edge, area: Box) -> list[Box]:
        nodes = self.node_grid.meeting(area)
        if len(nodes) > (_MOST_FAR_OBSTACLES if edge.far else _MOST_OBSTACLES):
            return []
        ends = {end.ref for end in (edge.source, *edge.targets)}
        # The edge has to cross the containers of its ends, but not their headings or the other things in them.
        entered = {outer for end in ends for outer in self.ancestors(end)}
        boxes = [self.nodes[ref].heading_box for ref in entered]
        for ref, box in nodes.items():
            parent = self.nodes[ref].figure.parent
            if ref not in ends and ref not in entered and (parent is None or parent in entered):
                boxes.append(box)
        return boxes + [box for key, box in self.label_grid.meeting(area).items() if key != edge.key]


def _likely_reach(edge: Edge) -> Box:
    source, target = edge.source, edge.targets[0]
    if source.level is None or target.level is None or edge.bends:
        stops = [Box.around(point, edge.label.size) for point in (*edge.bends, edge.label_at) if point]
        return union([source.box, *(end.box for end in edge.targets), *stops]).grown(_SWING / 2)
    # A link runs in the gap between its cards, or beside them if one is above the other.
    one, other = source.box, target.box
    left, right = (one.right, other.left) if one.left < other.left else (other.right, one.left)
    if left + _SWING / 2 > right:
        left, right = min(one.left, other.left) - _SWING, max(one.right, other.right) + _SWING
    top, bottom = one.top + source.level, other.top + target.level
    if top > bottom:
        top, bottom = bottom, top
    return Box(left - 16, top - 16, right + 16, bottom + 16)


def _lane(key: Key) -> int:
    name = f"{key.user.id} {key.port.name}" if isinstance(key, PortLink) else key.id
    return zlib.crc32(name.encode(errors="replace")) % 4
