"""Saves a diagram as SVG, PNG or PDF: all of it, in light colours, with its marks and without the selection."""

import asyncio
import math
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QSaveFile, QSizeF
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter

from workbench.diagrams.colors import LIGHT
from workbench.diagrams.drawing import Drawing
from workbench.diagrams.elements import Edge, Node
from workbench.diagrams.emphasis import Emphasis
from workbench.diagrams.geometry import Box
from workbench.diagrams.painting import Painter
from workbench.diagrams.svg import drawing_svg, page_of
from workbench.ui.canvas.view import View
from workbench.ui.widgets.qt_surface import QtSurface

FILTERS = ("SVG picture (*.svg)", "PNG picture (*.png)", "PDF document (*.pdf)")

_MOST_PIXELS = 48e6
_LONGEST_SIDE = {".png": 16_000, ".pdf": 14_400}  # PDF readers open no larger page.


async def export_picture(view: View, title: str) -> None:
    shell = view.shell
    name = "".join(each if each.isalnum() else "-" for each in title.lower())
    path = await shell.choose_save_path("Export Diagram", f"{name}.svg", FILTERS)
    if path is None:
        return
    if path.suffix.lower() not in (".svg", *_LONGEST_SIDE):
        shell.notify(f"{path.name} was not written: a diagram is saved as .svg, .png or .pdf.", "error")
        return
    emphasis = replace(view.emphasis, selected=frozenset(), selected_variables=frozenset(), enabled=frozenset())
    nodes, edges = list(view.drawing.nodes.values()), list(view.drawing.edges.values())
    with shell.window.busy(f"Writing {path.name}…"):
        failure = await asyncio.to_thread(
            lambda: _save(path, _picture(path.suffix.lower(), nodes, edges, emphasis, title))
        )
    if failure:
        shell.notify(f"{path} cannot be saved: {failure}.", "error")
    else:
        shell.show_message(f"The diagram was saved as {path}.")


def _picture(suffix: str, nodes: list[Node], edges: list[Edge], emphasis: Emphasis, title: str) -> bytes:
    # The window's own drawing may change meanwhile.
    drawing = Drawing()
    for node in nodes:
        drawing.put_node(node)
    for edge in edges:
        drawing.put_edge(edge)
    if suffix == ".svg":
        return drawing_svg(drawing, emphasis, title).encode()
    page, output = page_of(drawing), QBuffer()
    output.open(QIODevice.OpenModeFlag.WriteOnly)
    scale = _LONGEST_SIDE[suffix] / max(page.size)
    if suffix == ".png":
        scale = min(scale, 2, math.sqrt(_MOST_PIXELS / (page.width * page.height)))
        image = QImage(math.ceil(page.width * scale), math.ceil(page.height * scale), QImage.Format.Format_RGB32)
        _paint(image, scale, page, drawing, emphasis)
        QImageWriter(output, b"png").write(image)
    else:
        scale = min(scale, 1)
        writer = QPdfWriter(output)
        writer.setTitle(title)
        writer.setResolution(72)
        writer.setPageSize(
            QPageSize(QSizeF(*page.size) * scale, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        writer.setPageMargins(QMarginsF())
        _paint(writer, scale, page, drawing, emphasis)
    return bytes(output.data().data())


def _paint(device: QPaintDevice, scale: float, page: Box, drawing: Drawing, emphasis: Emphasis) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.translate(-page.left, -page.top)
        surface = QtSurface(painter, LIGHT)
        surface.box(page.grown(4 / scale), 0, "surface")
        Painter(surface, emphasis).paint(drawing, page)


def _save(path: Path, content: bytes) -> str:
    """Writes the file, and gives the reason if that fails. An earlier file is then left as it was."""
    file = QSaveFile(str(path))
    saved = file.open(QIODevice.OpenModeFlag.WriteOnly) and file.write(content) == len(content) and file.commit()
    return "" if saved else file.errorString()
