"""Paints a drawing. The window and every export share this code."""

import math
from collections.abc import Collection

from workbench.diagrams import text
from workbench.diagrams.cards import HANGING, MARGIN, TEXT_LEFT, TITLE_LEFT, VALUE_ROOM
from workbench.diagrams.drawing import HALO, Drawing
from workbench.diagrams.elements import (
    CARD_SHAPES,
    CardRow,
    Edge,
    EdgeStyle,
    Key,
    LabelPart,
    Node,
    PortLink,
    Route,
    Shape,
)
from workbench.diagrams.emphasis import Emphasis
from workbench.diagrams.geometry import Box, heading, plus
from workbench.diagrams.icons import draw_arrowhead, draw_badge, draw_chevron, draw_icon
from workbench.diagrams.routing import link_ends, passes
from workbench.diagrams.surface import Align, Surface
from workbench.model.layout import Point

EDGE_COLORS: dict[EdgeStyle, str] = {
    "condition": "thing",
    "action": "rule",
    "effect": "env",
    "transition": "muted",
    "feeds": "rule",
    "shares": "muted",
}

_RADIUS = 8.0
_STUB = 18.0
_TAG_COLORS = {"on": "machine", "when": "thing", "then": "rule"}
_PART_COLORS: dict[LabelPart, str] = {"event": "text", "guard": "thing", "steps": "rule", "prose": "text"}
_COLORS: dict[Shape, str] = {"note": "warning", "member": "rule", "variable": "thing", "partition": "muted"}
_GROUNDS: dict[Shape, str] = {"region": "canvas", "member": "~rule", "variable": "~thing", "partition": "window"}
_ROUND: tuple[Shape, ...] = ("initial", "end", "history")


def color_of(node: Node) -> str:
    shape = node.figure.shape
    return shape if shape in CARD_SHAPES else "outline" if node.holds_others else _COLORS.get(shape, "machine")


class Painter:
    def __init__(self, surface: Surface, emphasis: Emphasis) -> None:
        self._surface = surface
        self._emphasis = emphasis

    def paint(self, drawing: Drawing, area: Box, hidden: Collection[Key] = ()) -> None:
        """Paints what lies in the area: containers, then edges, then everything else."""
        reach, near = area.grown(HALO), area.grown(16)
        nodes = [node for node in drawing.nodes_in(reach) if node.figure.ref not in hidden]
        edges = [edge for edge in drawing.edges_in(near) if edge.key not in hidden]
        edges.sort(
            key=lambda edge: (self._edge_look(edge)[1], edge.source.box.top, edge.targets[0].box.top, edge.style)
        )
        for node in nodes:
            if node.holds_others:
                self.node(node, area)
        for edge in edges:
            route = drawing.route_of(edge)
            if passes(route, near):
                self.edge(edge, route)
        for node in nodes:
            if not node.holds_others:
                self._stubs(drawing, node, reach, hidden)
                if node.box.meets(near):
                    self.node(node, area)
        for edge in edges:
            if (box := edge.label_box) and box.meets(near):
                self.label(edge)

    def node(self, node: Node, area: Box) -> None:
        figure, box, surface, emphasis = node.figure, node.box, self._surface, self._emphasis
        ref, shape = figure.ref, figure.shape
        radius = box.width / 2 if shape in _ROUND else 3 if shape in ("bar", "note") else _RADIUS
        lit = ref in emphasis.active or ref in emphasis.fired
        severity = emphasis.marks.get(ref)
        stroke, width, dashed = "outline", 1.0, shape == "region"
        if lit or ref in emphasis.enabled:
            stroke, width, dashed = "success", 2, dashed or not lit
        elif severity and severity != "info":
            stroke, width, dashed = ("muted", 1.3, True) if emphasis.stale else (severity, 2, dashed)
        if ref in emphasis.selected:
            surface.box(box.grown(4), radius + 4, "", "accent", 2)
        if shape in CARD_SHAPES:
            self._card(node, area, lit)
            surface.box(box, radius, "", stroke, width, dashed)
        elif shape in ("state", "region", "final", "partition", "member", "variable"):
            ground = _GROUNDS.get(shape, "window" if node.holds_others else "surface")
            surface.box(box, radius, "success_soft" if lit and not node.holds_others else ground, stroke, width, dashed)
            self._state(node, stroke)
        elif shape == "note":
            surface.box(box, radius, "warning_soft", stroke, width * 0.7)
            self._lines(
                figure.rows[0], (box.left + MARGIN, box.top), "muted" if figure.rows[0].role == "hint" else "text"
            )
        else:
            self._dot(node, "text" if stroke == "outline" else stroke)
        if figure.folded is not None:
            draw_chevron(surface, node.fold_box.centre, figure.folded)
        if severity:
            aside = 5 if box.height < 36 and box.width < 60 else -2
            draw_badge(surface, severity, (box.right + aside, box.top - aside), emphasis.stale)

    def edge(self, edge: Edge, route: Route) -> None:
        color, width, dashed = self._edge_look(edge)
        for curve, line in zip(route.curves, route.lines, strict=True):
            tip = curve[-1]
            if edge.style == "shares":
                self._surface.curve(curve, color, width, dashed)
                continue
            behind = next((point for point in reversed(line) if math.dist(point, tip) > 7), line[0])
            direction = heading(behind if edge.source.level is None else curve[-2], tip)
            self._surface.curve((*curve[:-1], plus(tip, direction, -6)), color, width, dashed)
            draw_arrowhead(self._surface, tip, direction, color)
        if edge.source.level is not None:
            self._surface.box(Box.around(route.curves[0][0], (8, 8)), 4, color)
        severity = self._emphasis.marks.get(edge.key)
        if severity and edge.style == "transition" and not edge.label.lines:
            draw_badge(self._surface, severity, route.lines[0][len(route.lines[0]) // 2], self._emphasis.stale)

    def label(self, edge: Edge) -> None:
        if not (box := edge.label_box):
            return
        color, _, dashed = self._edge_look(edge)
        plain = color == EDGE_COLORS[edge.style] and (edge.key not in self._emphasis.marks)
        fill = "success_soft" if edge.key in self._emphasis.fired else "canvas"
        self._surface.box(box, 7, fill, "border" if plain else color, 1 if plain else 1.5, dashed and not plain)
        for number, (part, line) in enumerate(edge.label.lines):
            at = box.centre[0], box.top + 15 + number * text.BODY.line_height
            self._surface.text(at, line, text.BODY, _PART_COLORS[part], "centre")
        if (severity := self._emphasis.marks.get(edge.key)) and edge.style == "transition":
            draw_badge(self._surface, severity, (box.right, box.top), self._emphasis.stale)

    def _edge_look(self, edge: Edge) -> tuple[str, float, bool]:
        emphasis, key = self._emphasis, edge.key
        dashed = edge.style in ("effect", "shares")
        if key in emphasis.selected:
            return "accent", 3, dashed
        if key in emphasis.fired or (isinstance(key, PortLink) and key.user in emphasis.fired):
            return "success", 2.6, dashed
        if key in emphasis.enabled:
            return "success", 2, True
        if severity := emphasis.marks.get(key):
            if severity == "info":
                return "info", 1.5, True
            return ("muted", 2, True) if emphasis.stale else (severity, 2.6, dashed)
        if edge.source.ref in emphasis.selected or edge.targets[0].ref in emphasis.selected:
            return EDGE_COLORS[edge.style], 2.2, dashed
        return EDGE_COLORS[edge.style], 1.4, dashed

    def _stubs(self, drawing: Drawing, node: Node, area: Box, hidden: Collection[Key]) -> None:
        """Paints a node's far links as short lines that end in a ring, one for each row and side."""
        stubs: dict[tuple[Point, float], tuple[float, str]] = {}
        for edge in drawing.far_edges_of(node.figure.ref):
            start, out, end, back = link_ends(edge)
            stub = (start, out) if edge.source.ref == node.figure.ref else (end, back)
            if area.holds(stub[0]) and edge.key not in hidden:
                color, width, _ = self._edge_look(edge)
                stubs[stub] = max(stubs.get(stub, (0, "")), (width, color))
        for (point, direction), (width, color) in stubs.items():
            ring = plus(point, (direction, 0), _STUB)
            self._surface.line(point, ring, color, width)
            self._surface.box(Box.around(ring, (7, 7)), 3.5, "canvas", color, 1.4)

    def _card(self, node: Node, area: Box, lit: bool) -> None:
        figure, box, surface = node.figure, node.box, self._surface
        color = color_of(node)
        tint = "success_soft" if lit else "~" + color
        below = box.top + figure.header
        surface.box(Box(box.left, box.top, box.right, min(below + _RADIUS, box.bottom)), _RADIUS, tint)
        if figure.rows:
            surface.box(Box(box.left, below, box.right, box.bottom - _RADIUS), 0, "surface")
            surface.box(Box(box.left, box.bottom - 2 * _RADIUS, box.right, box.bottom), _RADIUS, "surface")
        draw_icon(surface, figure.shape, (box.left + 17, box.top + 15), color)
        self._title(node, (box.left + TITLE_LEFT, box.top + 19.5), "left")
        for row in figure.rows:
            if area.top - row.height - 2 < box.top + row.top < area.bottom + 2:
                self._row(node, row)

    def _row(self, node: Node, row: CardRow) -> None:
        box, surface = node.box, self._surface
        baseline = box.top + row.top + 15
        if node.figure.shape == "rule":
            if row.tag:
                surface.text((box.left + MARGIN, baseline - 0.5), row.tag.upper(), text.TAG, _TAG_COLORS[row.role])
            color = "accent" if row.ref else "muted" if row.index < 0 else "text"
            self._lines(row, (box.left + TEXT_LEFT + row.indent, box.top), color, HANGING)
            return
        var = row.port.var if row.port else None
        if var in self._emphasis.selected_variables:
            surface.box(node.row_box(row).grown(-1), 3, "accent_soft")
        self._lines(row, (box.left + MARGIN, box.top), "text" if row.port else "muted")
        if var and (value := self._emphasis.values.get(var)) is not None:
            room = max(VALUE_ROOM, box.width - 2 * MARGIN - text.width(row.lines[0], text.BODY)) - 12
            (value,), width = text.wrap(value, text.BODY, room)
            new = var in self._emphasis.changed
            pill = Box(box.right - 18 - width, baseline - 13, box.right - 7, baseline + 5)
            surface.box(pill, 6, "success" if new else "hover")
            surface.text((pill.centre[0], baseline), value, text.BODY, "surface" if new else "text", "centre")
        elif row.tag:
            surface.text((box.right - MARGIN, baseline), row.tag, text.SMALL, "muted", "right")

    def _state(self, node: Node, stroke: str) -> None:
        figure, box, surface = node.figure, node.box, self._surface
        if figure.shape == "final":
            surface.box(box.grown(-3), _RADIUS - 3, "", stroke)
        used = len(figure.title) * text.TITLE.line_height + (text.SMALL.line_height - 2) * bool(figure.subtitle)
        baseline = box.top + (figure.header - used) / 2 + 13
        if figure.folded is None and not node.holds_others:
            self._title(node, (box.centre[0], baseline), "centre")
        else:
            self._title(node, (box.left + MARGIN, baseline), "left")
        if figure.rows or (node.holds_others and figure.shape == "state"):
            below = box.top + figure.header
            surface.line((box.left + 1, below), (box.right - 1, below), "border")
        for row in figure.rows:
            if row.ref and (row.ref in self._emphasis.selected or row.ref in self._emphasis.fired):
                fired = row.ref in self._emphasis.fired
                surface.box(node.row_box(row).moved((0, 1)).grown(-1), 3, "success_soft" if fired else "accent_soft")
            surface.text((box.left + MARGIN, box.top + row.top + 14.5), row.tag.upper(), text.TAG, "machine")
            self._lines(row, (box.left + MARGIN + row.indent, box.top), "text" if row.tag else "muted")

    def _dot(self, node: Node, ink: str) -> None:
        box, surface, shape = node.box, self._surface, node.figure.shape
        x, y = box.centre
        if shape == "choice":
            surface.polygon([(x, box.top), (box.right, y), (x, box.bottom), (box.left, y)], "surface", ink, 1.3)
        elif shape in ("initial", "bar"):
            surface.box(box, min(box.size) / 2, ink)
        else:
            surface.box(box, box.width / 2, "surface", ink, 1.3)
            if shape == "end":
                surface.box(box.grown(-5), box.width / 2 - 5, ink)
            else:
                surface.text((x, y + 4.5), node.figure.title[0], text.STRONG, ink, "centre")

    def _title(self, node: Node, at: Point, align: Align) -> None:
        x, y = at
        for line in node.figure.title:
            self._surface.text((x, y), line, text.TITLE, "text", align)
            y += text.TITLE.line_height
        if node.figure.subtitle:
            self._surface.text((x, y - 3.5), node.figure.subtitle, text.SMALL, "muted", align)

    def _lines(self, row: CardRow, origin: Point, color: str, hanging: float = 0) -> None:
        for number, line in enumerate(row.lines):
            at = origin[0] + hanging * bool(number), origin[1] + row.top + 15 + number * text.BODY.line_height
            self._surface.text(at, line, text.BODY, color)
