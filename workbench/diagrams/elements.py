"""What a diagram is made of. All of it is immutable, so a change is found by comparing."""

from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.diagrams.geometry import Box, Size
from workbench.model.expressions import Var
from workbench.model.layout import Point
from workbench.model.link_keys import link_key
from workbench.model.refs import Ref

Shape: TypeAlias = Literal[
    "rule",
    "thing",
    "env",
    "agent",
    "machine",
    "note",
    "state",
    "region",
    "final",
    "initial",
    "end",
    "choice",
    "bar",
    "history",
    "partition",
    "member",
    "variable",
]
Role: TypeAlias = Literal["on", "when", "then", "port", "add", "detail", "hint"]
EdgeStyle: TypeAlias = Literal["condition", "action", "effect", "transition", "feeds", "shares"]
LabelPart: TypeAlias = Literal["event", "guard", "steps", "prose"]

CARD_SHAPES = frozenset({"rule", "thing", "env", "agent", "machine"})


class Port(Struct, frozen=True, gc=False, cache_hash=True):
    """Something that rules read or act on, shown as a row of its owner's card."""

    owner: Ref
    kind: Literal["variable", "command", "tool", "state", "event"]
    name: str
    var: Var | None = None


class PortLink(Struct, frozen=True, gc=False, cache_hash=True):
    """All the reads, or all the writes, of one port by one rule or machine."""

    user: Ref
    port: Port
    style: Literal["condition", "action"]

    @property
    def bends_key(self) -> Ref:
        """What the layout keeps its bends under."""
        return link_key(self.user, self.port.owner, self.style)


Key: TypeAlias = Ref | PortLink


class CardRow(Struct, frozen=True, gc=False):
    top: float  # Below the top of the node.
    height: float
    lines: tuple[str, ...]
    role: Role
    tag: str = ""  # A keyword before the text or, on a port, a remark after it.
    index: int = -1  # Which event, test or step of its rule it shows.
    indent: float = 0
    port: Port | None = None
    ref: Ref | None = None  # The transition that it shows, if that stays in its state, or the script that it calls.

    @property
    def middle(self) -> float:
        """Where links meet it: at its first line."""
        return self.top + min(self.height / 2, 11)


class Figure(Struct, frozen=True, gc=False):
    """How a node looks, wherever it is. A container grows from this size to hold its children."""

    ref: Ref
    shape: Shape
    size: Size
    title: tuple[str, ...] = ()
    subtitle: str = ""
    header: float = 0
    rows: tuple[CardRow, ...] = ()
    folded: bool | None = None  # None if it cannot be collapsed.
    parent: Ref | None = None


class Node(Struct, frozen=True, gc=False):
    figure: Figure
    box: Box
    depth: int = 0
    holds_others: bool = False

    def row_at(self, point: Point) -> CardRow | None:
        down = point[1] - self.box.top
        return next((row for row in self.figure.rows if row.top <= down < row.top + row.height), None)

    def row_box(self, row: CardRow) -> Box:
        return Box(self.box.left, self.box.top + row.top, self.box.right, self.box.top + row.top + row.height)

    @property
    def heading_box(self) -> Box:
        """The part with its own text: all of it, unless it is a container."""
        return Box.at(self.box.corner, self.figure.size) if self.holds_others else self.box

    @property
    def fold_box(self) -> Box:
        return Box(self.box.right - 26, self.box.top + 5, self.box.right - 6, self.box.top + 25)


class End(Struct, frozen=True, gc=False):
    ref: Ref
    box: Box
    level: float | None = None  # A link meets the card's side this far down; a transition meets the outline anywhere.
    outline: Literal["box", "circle", "diamond"] = "box"


class Label(Struct, frozen=True, gc=False):
    lines: tuple[tuple[LabelPart, str], ...] = ()
    size: Size = (0, 0)


class Edge(Struct, frozen=True, gc=False):
    key: Key
    style: EdgeStyle
    source: End
    targets: tuple[End, ...]
    label: Label = Label()
    label_at: Point | None = None  # Its centre. Without bends the line passes through it.
    bends: tuple[Point, ...] = ()
    far: bool = False  # So long that only its ends are drawn, until one of them is selected.

    @property
    def label_box(self) -> Box | None:
        return Box.around(self.label_at, self.label.size) if self.label_at and self.label.lines else None


# A start point, and then two control points and an end point for each cubic piece.
Curve: TypeAlias = tuple[Point, ...]


class Route(Struct, frozen=True, gc=False):
    curves: tuple[Curve, ...]  # One for each target.
    lines: tuple[tuple[Point, ...], ...]  # The same as polylines, for hit tests.
    bounds: Box
