"""What a diagram is painted on. Colours are names that `colors.resolve` knows; an empty name paints nothing."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from workbench.diagrams.elements import Curve
from workbench.diagrams.geometry import Box
from workbench.diagrams.text import Font
from workbench.model.layout import Point

Align: TypeAlias = Literal["left", "centre", "right"]


class Surface(Protocol):
    def box(self, box: Box, radius: float, fill: str, stroke: str = "", width: float = 1, dashed: bool = False) -> None:
        """Paints a rounded box. With half its size as the radius it is a circle."""

    def polygon(self, points: Sequence[Point], fill: str, stroke: str = "", width: float = 1) -> None: ...

    def line(self, start: Point, end: Point, stroke: str, width: float = 1) -> None: ...

    def curve(self, curve: Curve, stroke: str, width: float, dashed: bool = False) -> None: ...

    def text(self, at: Point, words: str, font: Font, color: str, align: Align = "left") -> None:
        """Paints text, with `at` on its baseline."""
