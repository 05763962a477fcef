"""The layout jobs that diagrams send to a worker. Nodes are known by their position in `sizes`."""

from typing import ClassVar, TypeAlias

from workbench.diagrams.geometry import Box, Size
from workbench.model.layout import Point
from workbench.workers.jobs import Job

# From a card to a card, each with how far down its side the link meets it.
Wire: TypeAlias = tuple[int, int, float, float]
# From a state to a state, with the size of the label.
Arrow: TypeAlias = tuple[int, int, Size]

TOP_LEVEL = -1
PADDING = 20.0


class LayOutCards(Job[list[Point]], frozen=True):
    """The job that lays out cards. It answers with each card's corner."""

    handler: ClassVar[str] = "workbench.diagrams.layout.cards:lay_out"
    sizes: list[Size]
    wires: list[Wire]
    quick: bool = False  # Do without Graphviz.


class LayOutNested(Job[tuple[list[Point], list[Point | None]]], frozen=True):
    """The job that lays out nested nodes.

    It answers with each node's corner, and for each arrow how far its label is from the middle between its ends.
    """

    handler: ClassVar[str] = "workbench.diagrams.layout.nested:lay_out"
    sizes: list[Size]
    parents: list[int]
    arrows: list[Arrow]  # Those that leave an initial state come first.
    quick: bool = False


def container_box(content: Box, heading: Size) -> Box:
    left = content.left - PADDING
    right = max(content.right + PADDING, left + heading[0])
    return Box(left, content.top - heading[1] - PADDING * 0.7, right, content.bottom + PADDING)
