"""Lays out one connected graph with labelled arrows. A label is a node to dot, so it has room and its line meets it."""

from typing import TypeAlias

from msgspec import Struct

from workbench.diagrams.geometry import Box, Size, minus, union
from workbench.diagrams.layout.graphviz import dot
from workbench.diagrams.layout.jobs import Wire
from workbench.diagrams.layout.simple import columns, screens
from workbench.model.layout import Point

Loops: TypeAlias = list[tuple[int, Size]]  # A node's self loops: each arrow, and the size of its label.

_GAPS = (24.0, 22.0)
_LOOP_GAP = 26.0
_GRAPHVIZ_UP_TO = 400  # Nodes and arrows.
_SPANS_UP_TO = 150
_BAR_HEIGHT = 8


class LabelledArc(Struct, frozen=True, gc=False):
    arrow: int
    source: int  # An end is -1 if it is the container around the graph.
    target: int
    label: Size
    out: float  # For an end that lies inside its node: how far down.
    into: float


class Placed(Struct, frozen=True):
    size: Size
    corners: list[Point]
    labels: dict[int, Point]  # Their centres, by arrow.


def place(sizes: list[Size], arcs: list[LabelledArc], loops: list[Loops], quick: bool) -> Placed:
    load = len(sizes) + len(arcs)
    if not arcs or quick or load > _GRAPHVIZ_UP_TO:
        rooms = [_room(size, own, False, 1) for size, own in zip(sizes, loops, strict=True)]
        gaps = (max([0, *(arc.label[axis] for arc in arcs)]) + gap for axis, gap in enumerate((64, 40)))
        pairs = [(arc.source, arc.target) for arc in arcs if min(arc.source, arc.target) >= 0]
        corners = columns(rooms, pairs, (next(gaps), next(gaps))) if arcs else [(0.0, 0.0)]
        boxes = [
            Box.at((x, y + (room[1] - size[1]) / 2), size)
            for (x, y), room, size in zip(corners, rooms, sizes, strict=True)
        ]
        return _with_loops(boxes, {}, loops, [], False)
    # A fork's bar lies across the flow only if that runs downwards.
    downwards_only = any(height <= _BAR_HEIGHT for _, height in sizes)
    trials = [(_by_dot(sizes, arcs, loops, way), way) for way in ((False,) if downwards_only else (True, False))]
    # Only sideways can dot line a label up with an end that is inside a container.
    bonus = 0.8 if any(arc.out or arc.into for arc in arcs) else 1
    return min(trials, key=lambda trial: screens(trial[0].size) * (bonus if trial[1] else 1))[0]


def _by_dot(sizes: list[Size], arcs: list[LabelledArc], loops: list[Loops], rightwards: bool) -> Placed:
    rooms = [_room(size, own, rightwards, 2) for size, own in zip(sizes, loops, strict=True)]
    order = _order(len(sizes), arcs)
    forward = [arc if order.get(arc.source, -1) < order.get(arc.target, len(order)) else _turned(arc) for arc in arcs]
    wires: list[Wire] = []
    pulls: list[tuple[int, int]] = []
    left: set[int] = set()
    entered: set[int] = set()
    for label, (arc, drawn) in enumerate(zip(forward, arcs, strict=True), len(sizes)):
        # The first way out of and into each node makes a straight spine. A long arrow has its label halfway.
        span = _longest_way(forward, order, arc) if len(arcs) <= _SPANS_UP_TO else 1
        spine = arc is drawn and span == 1 and arc.source not in left and arc.target not in entered
        if spine:
            left.add(arc.source)
            entered.add(arc.target)
        out, into = (level * rightwards for level in (arc.out, arc.into))
        halves = ((arc.source, label, out, 0), (label, arc.target, 0, into))
        wires += (half for half in halves if min(half[:2]) >= 0)
        pulls += [(6 if spine else 1, span)] * (len(wires) - len(pulls))
    labels = [(max(arc.label[0], 2), max(arc.label[1], 2)) for arc in arcs]
    corners = dot(rooms + labels, wires, rightwards, _GAPS, pulls)
    centres = [Box.at(corner, room).centre for corner, room in zip(corners, rooms + labels, strict=True)]
    boxes = [Box.around(centre, size) for centre, size in zip(centres, sizes + labels, strict=True)]
    placed = {arc.arrow: box for arc, box in zip(arcs, boxes[len(sizes) :], strict=True)}
    return _with_loops(boxes[: len(sizes)], placed, loops, arcs, rightwards)


def _room(size: Size, loops: Loops, above: bool, sides: int) -> Size:
    """The size of a node with its self loops. With room on both sides it stays in line with its neighbours."""
    if not loops:
        return size
    out, along = (1, 0) if above else (0, 1)
    depth = size[out] + sides * (_LOOP_GAP + max(label[out] for _, label in loops))
    length = max(size[along], sum(_loop_length(label, along) for _, label in loops))
    return (length, depth) if above else (depth, length)


def _loop_length(label: Size, along: int) -> float:
    return max(label[along], 24) + 8


def _with_loops(
    boxes: list[Box], labels: dict[int, Box], loops: list[Loops], arcs: list[LabelledArc], above: bool
) -> Placed:
    """Places each node's self loops on the side that its other arrows use less, and moves all to the origin."""
    out, along = (1, 0) if above else (0, 1)
    for node, (box, own) in enumerate(zip(boxes, loops, strict=True)):
        if not own:
            continue
        pull = sum(labels[arc.arrow].centre[out] - box.centre[out] for arc in arcs if node in (arc.source, arc.target))
        side = -1 if pull > 1 or (above and pull > -1) else 1
        position = box.centre[along] - sum(_loop_length(label, along) for _, label in own) / 2
        for arrow, label in own:
            away = box.centre[out] + side * (box.size[out] / 2 + _LOOP_GAP + label[out] / 2)
            middle = position + _loop_length(label, along) / 2
            labels[arrow] = Box.around((middle, away) if above else (away, middle), label)
            position += _loop_length(label, along)
    whole = union([*boxes, *labels.values()])
    centres = {arrow: minus(box.centre, whole.corner) for arrow, box in labels.items()}
    return Placed(whole.size, [minus(box.corner, whole.corner) for box in boxes], centres)


def _turned(arc: LabelledArc) -> LabelledArc:
    return LabelledArc(arc.arrow, arc.target, arc.source, arc.label, arc.into, arc.out)


def _order(count: int, arcs: list[LabelledArc]) -> dict[int, int]:
    """Numbers the nodes so that only the arrows that close a cycle lead back, seen from the first arrow's source."""
    following: list[list[int]] = [[] for _ in range(count)]
    for arc in arcs:
        if min(arc.source, arc.target) >= 0:
            following[arc.source].append(arc.target)
    finished: list[int] = []
    seen: set[int] = set()

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for each in following[node]:
                visit(each)
            finished.append(node)

    for node in (max(arcs[0].source, 0), *range(count)):
        visit(node)
    return {node: position for position, node in enumerate(reversed(finished))}


def _longest_way(forward: list[LabelledArc], order: dict[int, int], wanted: LabelledArc) -> int:
    """How many layers lie between the arrow's ends at least."""
    steps = {wanted.source: 0}
    for arc in sorted((arc for arc in forward if min(arc.source, arc.target) >= 0), key=lambda arc: order[arc.source]):
        if arc.source in steps:
            steps[arc.target] = max(steps.get(arc.target, 0), steps[arc.source] + 1)
    return steps.get(wanted.target, 1)
