"""Diagrams of boxes inside boxes with labelled arrows. A container's box follows from what it holds."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from msgspec import Struct

from workbench.diagrams import text
from workbench.diagrams.diagram import NODE_GAP, Diagram, Placement, Work, gradually
from workbench.diagrams.elements import Edge, EdgeStyle, End, Label, LabelPart, Node
from workbench.diagrams.geometry import Box, Grid, between, heading, minus, plus, union
from workbench.diagrams.layout.jobs import TOP_LEVEL, LayOutNested, container_box
from workbench.diagrams.routing import corners_between
from workbench.model.layout import Point
from workbench.model.refs import Ref

_LABEL_WIDTH = 210.0
_LABEL_GAP = 6.0
_CAREFUL_UP_TO = 300  # Connections.


class NestedEdge(Struct, frozen=True, gc=False):
    ref: Ref
    style: EdgeStyle
    source: Ref
    targets: tuple[Ref, ...]
    label: Label


def label_of(parts: Iterable[tuple[LabelPart, str]]) -> Label:
    lines: list[tuple[LabelPart, str]] = []
    widest = 0.0
    for part, words in parts:
        if words:
            wrapped, width = text.wrap(words, text.BODY, _LABEL_WIDTH, 3)
            lines += ((part, line) for line in wrapped)
            widest = max(widest, width)
    return Label(tuple(lines), (round(widest) + 14, len(lines) * text.BODY.line_height + 6)) if lines else Label()


def label_base(source: Box, target: Box) -> Point:
    """What a label's stored position is measured from."""
    return between(source.centre, target.centre)


class NestedDiagram(Diagram):
    """A diagram of nested boxes. Subclasses fill `figures`, parents before children, and `connections`."""

    def __init__(self) -> None:
        super().__init__()
        self.connections: list[NestedEdge] = []
        self._containers: set[Ref | None] = set()

    def lay_out(self, refs: Collection[Ref]) -> Work[Placement]:
        index: dict[Ref | None, int] = {ref: number for number, ref in enumerate(self._with_containers(refs))}
        figures = [self.figures[ref] for ref in index if ref]
        arrows = [(each, target) for each in self.connections for target in each.targets]
        arrows = [(each, target) for each, target in arrows if each.source in index and target in index]
        arrows.sort(key=lambda arrow: self.figures[arrow[0].source].shape != "initial")
        corners, offsets = yield LayOutNested(
            [figure.size for figure in figures],
            [index.get(figure.parent, TOP_LEVEL) for figure in figures],
            [(index[each.source], index[target], each.label.size) for each, target in arrows],
        )
        placement = {figure.ref: corner for figure, corner in zip(figures, corners, strict=True)}
        for (each, target), offset in zip(arrows, offsets, strict=True):
            # A line without a label needs no point to pass through if it starts a region or leaves one.
            source = self.figures[each.source]
            direct = not each.label.lines and (
                source.shape == "initial" or source.parent != self.figures[target].parent
            )
            if offset and target == each.targets[0] and not direct:
                placement[each.ref] = offset
        return placement

    def unstored(self) -> Placement:
        stored = self.layout.positions
        offsets = {each.ref: self.label_offset(each) for each in self.connections if each.ref not in stored}
        return super().unstored() | {ref: offset for ref, offset in offsets.items() if offset}

    def label_offset(self, connection: NestedEdge) -> Point | None:
        # Labels are stored together with their states, so one that is missing then was reset on purpose.
        stored = self.layout.positions
        return stored.get(connection.ref) if connection.source in stored else self.home(connection.ref)

    def _with_containers(self, refs: Collection[Ref]) -> list[Ref]:
        """These nodes, and the containers in which nothing has a place yet."""
        wanted, occupied = set(refs), set()
        for ref, figure in reversed(self.figures.items()):
            if ref in self._containers and ref not in occupied and not self.home(ref):
                wanted.add(ref)
            elif ref not in wanted and (ref not in self._containers or ref in occupied):
                occupied.add(figure.parent)
        return [ref for ref in self.figures if ref in wanted]

    def _needs_place(self, ref: Ref) -> bool:
        return ref in self.figures and ref not in self._containers

    def _origin_for(self, missing: list[Ref]) -> Point:
        outer = next((at for ref in self._lineage(missing[0])[1:] if ref and (at := self.home(ref))), None)
        return plus(outer, (NODE_GAP, 2.5 * NODE_GAP)) if outer else super()._origin_for(missing)

    def _lineage(self, ref: Ref) -> list[Ref | None]:
        """The node, its containers from the inside out, and None for the diagram."""
        line: list[Ref | None] = [ref]
        while last := line[-1]:
            line.append(self.figures[last].parent)
        return line

    def _arrange(self, changed: dict[Ref, None]) -> Work[None]:
        if not changed:
            return
        plan = _Plan(self)
        yield from gradually(self.connections, plan.file, 10)
        for scope in (*(ref for ref in reversed(self.figures) if ref in self._containers), None):
            yield from plan.arrange(scope)
        drawing = self.drawing
        edges = {each.ref: each for each in self.connections if each.ref in plan.labels}
        yield from gradually([key for key in drawing.edges if key not in edges], drawing.drop_edge, 5)
        yield from gradually([ref for ref in drawing.nodes if ref not in plan.boxes], drawing.drop_node, 5)

        def put_node(ref: Ref) -> None:
            figure = self.figures[ref]
            outer = drawing.nodes.get(figure.parent) if figure.parent else None
            drawing.put_node(Node(figure, plan.boxes[ref], outer.depth + 1 if outer else 0, ref in self._containers))

        def put_edge(each: NestedEdge) -> None:
            source, *targets = (self._end(ref) for ref in (each.source, *each.targets))
            bends = self.layout.bends.get(each.ref, ())
            drawing.put_edge(
                Edge(each.ref, each.style, source, tuple(targets), each.label, plan.labels[each.ref], bends)
            )

        yield from gradually([ref for ref in self.figures if ref in plan.boxes], put_node, 5)
        yield from gradually(edges.values(), put_edge, 2)

    def _end(self, ref: Ref) -> End:
        node = self.drawing.nodes[ref]
        shape = node.figure.shape
        round_shape = shape in ("initial", "end", "history")
        return End(ref, node.box, None, "circle" if round_shape else "diamond" if shape == "choice" else "box")

    def _suggest_place(self, ref: Ref) -> Point:
        nodes, figure = self.drawing.nodes, self.figures[ref]
        width, height = figure.size
        for each in self.connections:
            leaves = each.source == ref
            beside = nodes.get(each.targets[0]) if leaves else nodes.get(each.source) if ref in each.targets else None
            if beside and beside.figure.parent == figure.parent:
                gap = each.label.size[0] + (32 if figure.shape == "initial" else 72)
                x = beside.box.left - gap - width if leaves else beside.box.right + gap
                return x, beside.heading_box.centre[1] - height / 2
        if siblings := [node.box for node in nodes.values() if node.figure.parent == figure.parent]:
            return union(siblings).left, union(siblings).bottom + 2 * NODE_GAP
        return self._origin_for([ref]) if figure.parent else (0, 0)

    def free_spot(self, ref: Ref, wanted: Box) -> Point:
        others: Grid[object] = Grid()
        around, outer = wanted.grown(600), self._lineage(ref)[1:]
        for key, box in (
            *self.drawing.node_grid.meeting(around).items(),
            *self.drawing.label_grid.meeting(around).items(),
        ):
            if key not in outer:
                others.put(key, box)
        return others.free_spot(wanted, NODE_GAP / 2).corner


class _Plan:
    """The boxes and labels of one arrangement, worked out from the innermost containers outwards."""

    def __init__(self, diagram: NestedDiagram) -> None:
        self.boxes: dict[Ref, Box] = {}
        self.labels: dict[Ref, Point | None] = {}
        self._diagram = diagram
        self._children: dict[Ref | None, list[Ref]] = defaultdict(list)
        self._scoped: dict[Ref | None, list[NestedEdge]] = defaultdict(list)
        self._fans: dict[frozenset[Ref], list[NestedEdge]] = defaultdict(list)
        for ref, figure in diagram.figures.items():
            self._children[figure.parent].append(ref)

    def file(self, connection: NestedEdge) -> None:
        """Files an edge under its scope, the innermost container that its label lies in."""
        lineage = self._diagram._lineage
        ends = frozenset((connection.source, *connection.targets))
        common = lineage(connection.source)[1 if len(ends) == 1 else 0 :]
        for target in connection.targets:
            line = set(lineage(target))
            common = [each for each in common if each in line]
        self._scoped[common[0]].append(connection)
        self._fans[ends].append(connection)

    def arrange(self, scope: Ref | None) -> Work[None]:
        diagram = self._diagram
        taken: Grid[Ref] = Grid()
        for ref in self._children[scope]:
            if ref not in self.boxes and (home := diagram.home(ref)):
                self.boxes[ref] = Box.at(home, diagram.figures[ref].size)
        placed = sorted(
            (ref for ref in self._children[scope] if ref in self.boxes), key=lambda r: self.boxes[r].corner[::-1]
        )
        yield from gradually(placed, lambda ref: self._keep_apart(ref, taken), 4)
        if scope and placed:
            # Arrows between the container and its children need a box to aim at before their labels are placed.
            self.boxes[scope] = container_box(union(taken.boxes.values()), diagram.figures[scope].size)
        yield from gradually(self._scoped[scope], lambda each: self._place_label(each, scope, taken), 1)
        if scope and placed:
            bends = [
                Box.at(at, (0, 0)) for each in self._scoped[scope] for at in diagram.layout.bends.get(each.ref, ())
            ]
            self.boxes[scope] = container_box(union([*taken.boxes.values(), *bends]), diagram.figures[scope].size)

    def _keep_apart(self, ref: Ref, taken: Grid[Ref]) -> None:
        box = self.boxes[ref]
        for _ in range(8):
            if not (blocking := taken.meeting(box.grown(2))):
                break
            around = union(blocking.values())
            right, down = around.right + NODE_GAP - box.left, around.bottom + NODE_GAP - box.top
            box = box.moved((right, 0) if right < down else (0, down))
        if box is not self.boxes[ref]:
            self._shift(ref, minus(box.corner, self.boxes[ref].corner))
        taken.put(ref, box)

    def _shift(self, start: Ref, by: Point) -> None:
        inside = [start]
        for ref in inside:
            inside += self._children.get(ref, ())
            if ref in self.boxes:
                self.boxes[ref] = self.boxes[ref].moved(by)
            for each in self._scoped.get(ref, ()):
                if at := self.labels.get(each.ref):
                    self.labels[each.ref] = plus(at, by)

    def _place_label(self, connection: NestedEdge, scope: Ref | None, taken: Grid[Ref]) -> None:
        ends = (connection.source, *connection.targets)
        if not all(end in self.boxes for end in ends):
            return
        source, target = self.boxes[ends[0]], self.boxes[ends[1]]
        size = connection.label.size
        if offset := self._diagram.label_offset(connection):
            wanted: Point | None = plus(label_base(source, target), offset)
        else:
            wanted = self._usual_place(connection, source, target, taken)
        if wanted:
            box = taken.free_spot(Box.around(wanted, (max(size[0], 8), max(size[1], 8))), _LABEL_GAP)
            taken.put(connection.ref, box)
            wanted = box.centre
        self.labels[connection.ref] = wanted

    def _usual_place(self, connection: NestedEdge, source: Box, target: Box, taken: Grid[Ref]) -> Point | None:
        width, height = connection.label.size
        if bends := self._diagram.layout.bends.get(connection.ref):
            middle = between(bends[(len(bends) - 1) // 2], bends[len(bends) // 2])
            return middle if connection.label.lines else None
        fan = self._fans[frozenset((connection.source, *connection.targets))][:16]
        turn = next((index for index, each in enumerate(fan) if each is connection), 0)
        if connection.source == connection.targets[0]:
            return source.centre[0], source.top - 26 - height / 2 - turn * 30
        if len(fan) == 1 and not connection.label.lines and len(connection.targets) == 1:
            return None
        if source.encloses(target) or target.encloses(source):
            inner = target if source.encloses(target) else source
            return inner.left - width / 2 - NODE_GAP, inner.centre[1]
        if len(self._diagram.connections) <= _CAREFUL_UP_TO:
            # If the line has to go around something, the label goes with it, onto its longest stretch.
            others = list(taken.meeting(union((source, target)).grown(200)).items())
            walls = [box.grown(height / 2) for ref, box in others if all(ref != each.ref for each in fan)]
            if corners := corners_between(source.centre, target.centre, walls):
                way = (source.nearest(corners[0]), *corners, target.nearest(corners[-1]))
                return between(*max(pairwise(way), key=lambda leg: math.dist(*leg)))
        first, second = (source, target) if connection.source == fan[0].source else (target, source)
        dx, dy = heading(first.centre, second.centre)
        spreads = [abs(dy) * each.label.size[0] + abs(dx) * each.label.size[1] + 22 for each in fan]
        aside = sum(spreads[:turn]) + spreads[turn] / 2 - sum(spreads) / 2
        start = source.nearest(target.centre)
        middle = between(source.nearest(target.nearest(start)), target.nearest(start))
        if max(*source.size, *target.size) < 240:
            crossings = source.crossing(source.centre, target.centre), target.crossing(source.centre, target.centre)
            if crossings[0] and crossings[1]:
                middle = between(source.centre, target.centre, (crossings[0][1] + crossings[1][0]) / 2)
        return plus(middle, (-dy, dx), aside)
