"""Lays out nested graphs from the inside out. A label is laid out as a node, so it has room and its line meets it."""

from collections import defaultdict

from workbench.diagrams.geometry import Box, Size, between, minus, plus
from workbench.diagrams.layout.graphviz import dot
from workbench.diagrams.layout.jobs import TOP_LEVEL, LayOutNested, Wire, container_box
from workbench.diagrams.layout.simple import at_origin, columns, extent, groups, pack, screens
from workbench.model.layout import Point

_GAPS = (22.0, 26.0)
_COMPONENT_GAP = 28.0
_LOOP_GAP = 26.0
_GRAPHVIZ_UP_TO = 400  # Nodes and arrows of one component.
_BOTH_WAYS_UP_TO = 150


def lay_out(job: LayOutNested) -> tuple[list[Point], list[Point | None]]:
    return _Layout(job).solve()


class _Layout:
    def __init__(self, job: LayOutNested) -> None:
        self.job = job
        self.sizes = list(job.sizes)
        self.children: dict[int, list[int]] = defaultdict(list)
        for node, parent in enumerate(job.parents):
            self.children[parent].append(node)
        # By scope, which is the innermost container of both ends: the arrow, and the children that its ends are in.
        self.arrows: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        self.loops: dict[int, list[int]] = defaultdict(list)
        for arrow, (source, target, _) in enumerate(job.arrows):
            self._file(arrow, self._lineage(source), self._lineage(target))
        # Both are relative to the scope's corner, until `solve` adds those up.
        self.corners: list[Point] = [(0, 0)] * len(job.sizes)
        self.labels: dict[int, tuple[int, Point]] = {}

    def solve(self) -> tuple[list[Point], list[Point | None]]:
        outside_in = [TOP_LEVEL]
        for scope in outside_in:
            outside_in += (child for child in self.children[scope] if child in self.children)
        for scope in reversed(outside_in):
            self._arrange(scope)
        for scope in outside_in[1:]:
            for child in self.children[scope]:
                self.corners[child] = plus(self.corners[child], self.corners[scope])
        offsets: list[Point | None] = [None] * len(self.job.arrows)
        for arrow, (scope, centre) in self.labels.items():
            one, other = (Box.at(self.corners[end], self.sizes[end]).centre for end in self.job.arrows[arrow][:2])
            dx, dy = minus(centre if scope == TOP_LEVEL else plus(centre, self.corners[scope]), between(one, other))
            offsets[arrow] = round(dx), round(dy)
        return [(round(x), round(y)) for x, y in self.corners], offsets

    def _lineage(self, node: int) -> list[int]:
        line = [node]
        while line[-1] != TOP_LEVEL:
            line.append(self.job.parents[line[-1]])
        return line[::-1]

    def _file(self, arrow: int, source: list[int], target: list[int]) -> None:
        if source == target:
            self.loops[source[-1]].append(arrow)
            return
        shared = sum(one == other for one, other in zip(source, target, strict=False))
        # An arrow between a container and something in it has the container itself for one end.
        ends = (line[min(shared, len(line) - 1)] for line in (source, target))
        self.arrows[source[shared - 1]].append((arrow, next(ends), next(ends)))

    def _arrange(self, scope: int) -> None:
        nodes = self.children[scope]
        index = {node: position for position, node in enumerate(nodes)}
        arrows = [(arrow, index.get(one, -1), index.get(other, -1)) for arrow, one, other in self.arrows[scope]]
        components = groups(len(nodes), ((one, other) for _, one, other in arrows if min(one, other) >= 0))
        number = {member: count for count, members in enumerate(components) for member in members}
        filed: list[list[tuple[int, int, int]]] = [[] for _ in components]
        for each in arrows:
            filed[number[max(each[1:])]].append(each)
        drawn = [self._component(nodes, members, own) for members, own in zip(components, filed, strict=True)]
        extents = [extent(corners, sizes) for corners, sizes in drawn]
        origins = pack(extents, _COMPONENT_GAP)
        if scope != TOP_LEVEL:
            outer = container_box(Box.at((0, 0), extent(origins, extents)), self.sizes[scope])
            self.sizes[scope] = outer.size
            origins = [minus(origin, outer.corner) for origin in origins]
        for members, own, (corners, sizes), origin in zip(components, filed, drawn, origins, strict=True):
            boxes = [Box.at(plus(corner, origin), size) for corner, size in zip(corners, sizes, strict=True)]
            for member, box in zip(members, boxes, strict=False):
                self._settle(scope, nodes[member], box)
            for (arrow, _, _), box in zip(own, boxes[len(members) :], strict=False):
                self.labels[arrow] = scope, box.centre

    def _component(
        self, nodes: list[int], members: list[int], arrows: list[tuple[int, int, int]]
    ) -> tuple[list[Point], list[Size]]:
        """Corners and sizes of the members, and then of the arrows' labels if those were laid out too."""
        sizes = [self._room_for(nodes[member]) for member in members]
        if not arrows:
            return [(0, 0)], sizes
        local = {member: position for position, member in enumerate(members)} | {-1: -1}
        pairs = [(local[one], local[other]) for _, one, other in arrows]
        labels = [self.job.arrows[arrow][2] for arrow, _, _ in arrows]
        load = len(sizes) + len(arrows)
        if self.job.quick or load > _GRAPHVIZ_UP_TO:
            gaps = max(width for width, _ in labels) + 64, max(height for _, height in labels) + 40
            return columns(sizes, [pair for pair in pairs if min(pair) >= 0], gaps), sizes
        wires: list[Wire] = []
        for label, (one, other) in enumerate(_acyclic(len(members), pairs), len(members)):
            wires += ((a, b, 0, 0) for a, b in ((one, label), (label, other)) if min(a, b) >= 0)
        sizes += [(max(width, 2), max(height, 2)) for width, height in labels]
        ways = (True, False) if load <= _BOTH_WAYS_UP_TO else (False,)
        trials = [at_origin(dot(sizes, wires, rightwards, _GAPS)) for rightwards in ways]
        return min(trials, key=lambda corners: screens(extent(corners, sizes))), sizes

    def _loop_sizes(self, node: int) -> list[Size]:
        labels = (self.job.arrows[arrow][2] for arrow in self.loops.get(node, ()))
        return [(width, max(height, 24) + 8) for width, height in labels]

    def _room_for(self, node: int) -> Size:
        """The node with its self loops to the right."""
        (width, height), loops = self.sizes[node], self._loop_sizes(node)
        if not loops:
            return width, height
        return width + _LOOP_GAP + max(each[0] for each in loops), max(height, sum(each[1] for each in loops))

    def _settle(self, scope: int, node: int, room: Box) -> None:
        (width, height), loops = self.sizes[node], self._loop_sizes(node)
        self.corners[node] = room.left, room.centre[1] - height / 2
        y = room.centre[1] - sum(each[1] for each in loops) / 2
        for arrow, (label_width, label_height) in zip(self.loops.get(node, ()), loops, strict=True):
            self.labels[arrow] = scope, (room.left + width + _LOOP_GAP + label_width / 2, y + label_height / 2)
            y += label_height


def _acyclic(count: int, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The pairs, with those that lead back towards the first one's source turned round."""
    following: list[list[int]] = [[] for _ in range(count)]
    for source, target in pairs:
        if min(source, target) >= 0:
            following[source].append(target)
    finished: dict[int, int] = {}
    seen: set[int] = set()

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for each in following[node]:
                visit(each)
            finished[node] = len(finished)

    for node in (max(pairs[0][0], 0), *range(count)):
        visit(node)
    return [(b, a) if min(a, b) >= 0 and finished[a] < finished[b] else (a, b) for a, b in pairs]
