"""Lays out a graph in layers, with Graphviz's dot."""

from collections.abc import Sequence
from itertools import pairwise, repeat

from workbench.diagrams.geometry import Size
from workbench.diagrams.layout.jobs import Wire
from workbench.model.layout import Point

_POINTS_PER_INCH = 72
_THOROUGH_UP_TO = 120


def dot(
    sizes: Sequence[Size], wires: Sequence[Wire], rightwards: bool, gaps: Size, pulls: Sequence[tuple[int, int]] = ()
) -> list[Point]:
    """Runs dot, and gives each node's corner.

    `gaps` are between layers and within one. A wire's level is 0 if it may meet anywhere.

    `pulls` gives each wire a weight, which keeps it straight, and the least number of layers that it spans.
    """
    import pygraphviz

    levels: list[set[int]] = [set() for _ in sizes]
    arrows = []
    for (source, target, out, into), (weight, span) in zip(wires, pulls or repeat((1, 1)), strict=False):
        levels[source].add(int(out))
        levels[target].add(int(into))
        tail, head = f":p{int(out)}:e" * (out > 0), f":p{int(into)}:w" * (into > 0)
        arrows.append(f"{source}{tail}->{target}{head}[weight={weight} minlen={span}]")
    effort = "" if len(sizes) + len(wires) <= 2 * _THOROUGH_UP_TO else "nslimit=4;nslimit1=4;mclimit=0.5;"
    source_text = (
        f"digraph{{splines=none;{effort}rankdir={'LR' if rightwards else 'TB'};"
        f"ranksep={gaps[0] / _POINTS_PER_INCH:.3f};nodesep={gaps[1] / _POINTS_PER_INCH:.3f};"
        + ";".join([*(f"{index}[{_shape(size, levels[index])}]" for index, size in enumerate(sizes)), *arrows])
        + "}"
    )
    plain = pygraphviz.AGraph(string=source_text).draw(format="plain", prog="dot").decode()
    centres = {
        int(words[1]): (float(words[2]) * _POINTS_PER_INCH, -float(words[3]) * _POINTS_PER_INCH)
        for line in plain.splitlines()
        if line.startswith("node ") and (words := line.split(maxsplit=4))
    }
    return [
        (centres[index][0] - width / 2, centres[index][1] - height / 2) for index, (width, height) in enumerate(sizes)
    ]


def _shape(size: Size, levels: set[int]) -> str:
    width, height = size
    stops = sorted(level for level in levels if 1 < level < height - 2)
    if not stops or max(size) > 60_000:
        inches = f"width={width / _POINTS_PER_INCH:.3f} height={height / _POINTS_PER_INCH:.3f}"
        return f'shape=box fixedsize=true label="" {inches}'
    # An empty table with a cell that starts at each level is how dot learns the order of a card's rows.
    cells = "".join(
        f'<TR><TD PORT="p{top}" FIXEDSIZE="TRUE" WIDTH="{int(width)}" HEIGHT="{bottom - top}"></TD></TR>'
        for top, bottom in pairwise([0, *stops, int(height)])
    )
    return f'shape=plain label=<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0">{cells}</TABLE>>'
