"""Diagrams as SVG."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from html import escape

from workbench.diagrams.colors import LIGHT, Colors, resolve
from workbench.diagrams.diagram import Diagram, finish
from workbench.diagrams.drawing import Drawing
from workbench.diagrams.elements import Curve
from workbench.diagrams.emphasis import Emphasis, marks_on
from workbench.diagrams.geometry import Box
from workbench.diagrams.painting import Painter
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram
from workbench.diagrams.surface import Align, Surface
from workbench.diagrams.text import Font
from workbench.model.findings import Finding
from workbench.model.layout import Point
from workbench.model.project import Project

_MARGIN = 32.0
_FONTS = "Inter, 'Noto Sans', 'Segoe UI', Helvetica, Arial, sans-serif"
_ANCHORS: dict[Align, str] = {"left": "", "centre": ' text-anchor="middle"', "right": ' text-anchor="end"'}


def diagram_svg(project: Project, machine: str = "", findings: Iterable[Finding] = ()) -> str:
    """The rule diagram or, with `machine`, that machine's, with the findings marked.

    It is an `<svg>` element without ids, scripts or links, so that a page can hold several. Nodes without a stored
    position are laid out in this process, so the window calls it through a worker or not at all.
    """
    diagram: Diagram = StateDiagram(machine) if machine else RuleDiagram()
    finish(diagram.update(project))
    return drawing_svg(diagram.drawing, Emphasis(finish(marks_on(diagram, findings))), machine or "Rules")


def drawing_svg(drawing: Drawing, emphasis: Emphasis, title: str, colors: Colors = LIGHT) -> str:
    page = page_of(drawing)
    return painted_svg(page, lambda surface: Painter(surface, emphasis).paint(drawing, page), title, colors)


def painted_svg(page: Box, paint: Callable[[Surface], object], title: str, colors: Colors = LIGHT) -> str:
    surface = _SvgSurface(colors)
    surface.box(page, 0, "surface")
    paint(surface)
    name = escape("".join(filter(str.isprintable, title)))
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{page.width:.0f}" height="{page.height:.0f}" '
            f'viewBox="{page.left:.0f} {page.top:.0f} {page.width:.0f} {page.height:.0f}" font-family="{_FONTS}" '
            f'stroke-linecap="round" stroke-linejoin="round"><title>{name}</title>',
            *surface.parts,
            "</svg>\n",
        )
    )


def page_of(drawing: Drawing) -> Box:
    return drawing.full_bounds().grown(_MARGIN)


class _SvgSurface:
    def __init__(self, colors: Colors) -> None:
        self.parts: list[str] = []
        self._color = cache(partial(resolve, colors))

    def box(self, box: Box, radius: float, fill: str, stroke: str = "", width: float = 1, dashed: bool = False) -> None:
        place = f'x="{box.left:.1f}" y="{box.top:.1f}" width="{box.width:.1f}" height="{box.height:.1f}"'
        self.parts.append(f'<rect {place} rx="{radius:g}" {self._paint(fill, stroke, width, dashed)}/>')

    def polygon(self, points: Sequence[Point], fill: str, stroke: str = "", width: float = 1) -> None:
        self.parts.append(f'<polygon points="{_listed(points)}" {self._paint(fill, stroke, width)}/>')

    def line(self, start: Point, end: Point, stroke: str, width: float = 1) -> None:
        self.parts.append(f'<path d="M{_listed((start, end))}" {self._paint("", stroke, width)}/>')

    def curve(self, curve: Curve, stroke: str, width: float, dashed: bool = False) -> None:
        path = f"M{_listed(curve[:1])}C{_listed(curve[1:])}"
        self.parts.append(f'<path d="{path}" {self._paint("", stroke, width, dashed)}/>')

    def text(self, at: Point, words: str, font: Font, color: str, align: Align = "left") -> None:
        look = f'font-size="{font.size}" fill="{self._color(color)}"' + ' font-weight="bold"' * font.bold
        self.parts.append(f'<text x="{at[0]:.1f}" y="{at[1]:.1f}" {look}{_ANCHORS[align]}>{escape(words)}</text>')

    def _paint(self, fill: str, stroke: str, width: float, dashed: bool = False) -> str:
        paint = f'fill="{self._color(fill) if fill else "none"}"'
        if stroke:
            paint += f' stroke="{self._color(stroke)}" stroke-width="{width:g}"' + ' stroke-dasharray="5 4"' * dashed
        return paint


def _listed(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
