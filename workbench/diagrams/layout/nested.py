"""Lays out nested graphs from the inside out: a container takes part in its own level as one node."""

from collections import defaultdict

from workbench.diagrams.geometry import Box, between, minus, plus
from workbench.diagrams.layout.jobs import TOP_LEVEL, LayOutNested, container_box
from workbench.diagrams.layout.labelled import LabelledArc, Placed, place
from workbench.diagrams.layout.simple import extent, groups, pack
from workbench.model.layout import Point

_COMPONENT_GAP = 24.0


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
        extents = [each.size for each in drawn]
        origins = pack(extents, _COMPONENT_GAP)
        if scope != TOP_LEVEL:
            outer = container_box(Box.at((0, 0), extent(origins, extents)), self.sizes[scope])
            self.sizes[scope] = outer.size
            origins = [minus(origin, outer.corner) for origin in origins]
        for members, component, origin in zip(components, drawn, origins, strict=True):
            for member, corner in zip(members, component.corners, strict=True):
                self.corners[nodes[member]] = plus(corner, origin)
            self.labels.update((arrow, (scope, plus(at, origin))) for arrow, at in component.labels.items())

    def _component(self, nodes: list[int], members: list[int], arrows: list[tuple[int, int, int]]) -> Placed:
        local = {member: position for position, member in enumerate(members)} | {-1: -1}
        loops = [[(arrow, self.job.arrows[arrow][2]) for arrow in self.loops.get(nodes[each], ())] for each in members]
        arcs = []
        for arrow, one, other in arrows:
            source, target, label = self.job.arrows[arrow]
            out, into = (self._level(end, nodes[at]) if at >= 0 else 0 for end, at in ((source, one), (target, other)))
            arcs.append(LabelledArc(arrow, local[one], local[other], label, out, into))
        return place([self.sizes[nodes[member]] for member in members], arcs, loops, self.job.quick)

    def _level(self, end: int, outer: int) -> float:
        """How far down in `outer` the end lies, or 0 if it is `outer` itself."""
        level = 0.0 if end == outer else self.sizes[end][1] / 2
        while end != outer:
            level, end = level + self.corners[end][1], self.job.parents[end]
        return level
