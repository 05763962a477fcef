"""Methods that take linear time: grouping, columns for what is too large for dot, and packing."""

import math
from collections.abc import Iterable, Sequence

from workbench.diagrams.geometry import Size
from workbench.model.layout import Point

ASPECT = 2.2  # The shape of the space that a window leaves for the canvas.


def groups(count: int, pairs: Iterable[tuple[int, int]], most: float = math.inf) -> list[list[int]]:
    """Connected groups. Pairs are joined in the order given, unless that would make a group larger than `most`."""
    group_of = [[index] for index in range(count)]
    for one, other in pairs:
        large, small = group_of[one], group_of[other]
        if large is not small and len(large) + len(small) <= most:
            if len(large) < len(small):
                large, small = small, large
            large += small
            for member in small:
                group_of[member] = large
    return [sorted(group) for group in {id(group): group for group in group_of}.values()]


def columns(sizes: Sequence[Size], pairs: Sequence[tuple[int, int]], gaps: Size) -> list[Point]:
    """Lays nodes out in a column for each distance from the sources.

    Long columns fold, and a long row of them wraps.
    """
    area = sum((width + gaps[0]) * (height + gaps[1]) for width, height in sizes)
    tallest, widest = max(math.sqrt(area / ASPECT), 900), max(math.sqrt(area * ASPECT) * 1.3, 2400)
    corners: list[Point] = [(0, 0)] * len(sizes)
    left = top = bottom = 0.0
    for layer in _layers(len(sizes), pairs):
        if left > widest:
            left, top = 0, bottom + gaps[0]
        y, width = top, 0.0
        for node in layer:
            if y - top > tallest:
                left, y, width = left + width + gaps[0], top, 0
            corners[node] = left, y
            y, width = y + sizes[node][1] + gaps[1], max(width, sizes[node][0])
            bottom = max(bottom, y)
        left += width + gaps[0]
    return corners


def pack(sizes: Sequence[Size], gap: float) -> list[Point]:
    """Corners for boxes on shelves, tallest first, in about the shape of a screen. Low boxes stack on a shelf."""
    order = sorted(range(len(sizes)), key=lambda index: -(sizes[index][1] // 48))
    ideal = math.sqrt(sum((width + gap) * (height + gap) for width, height in sizes) * ASPECT)
    trials = [
        _shelved(sizes, order, gap, ideal * f)
        for f in ((0.7, 0.85, 1, 1.15, 1.3, 1.5, 2) if len(sizes) < 100 else (1.05,))
    ]
    return min(trials, key=lambda corners: screens(extent(corners, sizes)))


def extent(corners: Sequence[Point], sizes: Sequence[Size]) -> Size:
    """The size of a layout that begins at the origin."""
    far = [(x + width, y + height) for (x, y), (width, height) in zip(corners, sizes, strict=True)]
    return max((x for x, _ in far), default=0), max((y for _, y in far), default=0)


def at_origin(corners: Sequence[Point]) -> list[Point]:
    left, top = min(x for x, _ in corners), min(y for _, y in corners)
    return [(x - left, y - top) for x, y in corners]


def screens(size: Size) -> float:
    """A measure of how far one has to zoom out to see all of a layout."""
    return max(size[0] / ASPECT, size[1])


def _shelved(sizes: Sequence[Size], order: list[int], gap: float, room: float) -> list[Point]:
    corners: list[Point] = [(0, 0)] * len(sizes)
    left = right = top = y = bottom = 0.0
    for index in order:
        width, height = sizes[index]
        if y + height > bottom:
            left, y = right, top
        if left > 0 and left + width > room:
            left = right = 0
            top = y = bottom + gap
        corners[index] = left, y
        right, bottom = max(right, left + width + gap), max(bottom, y + height)
        y += height + gap
    return corners


def _layers(count: int, pairs: Sequence[tuple[int, int]]) -> list[list[int]]:
    following: list[list[int]] = [[] for _ in range(count)]
    for source, target in pairs:
        following[source].append(target)
    entered = {target for _, target in pairs}
    layers: list[list[int]] = []
    seen: set[int] = set()
    layer, unseen = [node for node in range(count) if node not in entered], iter(range(count))
    while len(seen) < count:
        layer = layer or [next(node for node in unseen if node not in seen)]
        seen.update(layer)
        layers.append(layer)
        layer = list({each: None for node in layer for each in following[node] if each not in seen})
    return layers
