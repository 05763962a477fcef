"""Lays out the rule diagram: causes on the left, effects on the right, in clusters that each fit a screen or two."""

import math
from collections import Counter

from workbench.diagrams.geometry import Size, plus, snapped
from workbench.diagrams.layout.graphviz import dot
from workbench.diagrams.layout.jobs import LayOutCards, Wire
from workbench.diagrams.layout.simple import at_origin, columns, extent, groups, pack, screens
from workbench.model.layout import Point

_GAPS = (64.0, 24.0)
_CLUSTER_GAP = 72.0
_WHOLE_UP_TO = 32  # A larger component is cut into clusters, since its links could not be followed anyway.
_CLUSTER_SIZE = 14
_LEGIBLE_HEIGHT = 750  # A taller diagram is hard to read once it fits a laptop's canvas.
_LONG_COLUMN = 6
_LANE = 52.0
_LEAST_STAGGER = 56.0
_GRAPHVIZ_UP_TO = 2500


def lay_out(job: LayOutCards) -> list[Point]:
    count = len(job.sizes)
    whole = _packed(job, _clusters(count, job.wires))
    if count > _WHOLE_UP_TO or screens(extent(whole, job.sizes)) < _LEGIBLE_HEIGHT:
        return whole
    # Links between clusters are longer, so the cut has to gain something.
    apart = _packed(job, _partitions(count, job.wires))
    return apart if screens(extent(apart, job.sizes)) < 0.85 * screens(extent(whole, job.sizes)) else whole


def _partitions(count: int, wires: list[Wire]) -> list[list[int]]:
    """Groups the cards that are linked by more than a card that is only read.

    Such a card stands with its first reader.
    """
    entered = {target for _, target, _, _ in wires}
    first_reader = {source: target for source, target, _, _ in reversed(wires) if source not in entered}
    return groups(count, [*(wire[:2] for wire in wires if wire[0] in entered), *first_reader.items()])


def _packed(job: LayOutCards, clusters: list[list[int]]) -> list[Point]:
    sizes = job.sizes
    place = {node: (number, index) for number, members in enumerate(clusters) for index, node in enumerate(members)}
    inner: list[list[Wire]] = [[] for _ in clusters]
    for source, target, out, into in job.wires:
        (cluster, one), (same, other) = place[source], place[target]
        if cluster == same and one != other:
            inner[cluster].append((one, other, out, into))
    quick = job.quick or len(sizes) > _GRAPHVIZ_UP_TO
    drawn, extents = [], []
    for members, wires in zip(clusters, inner, strict=True):
        own = [sizes[node] for node in members]
        drawn.append(_cluster(own, wires, quick))
        extents.append(extent(drawn[-1], own))
    origins = pack(extents, _CLUSTER_GAP if len(sizes) > _WHOLE_UP_TO else _GAPS[1] * 1.7)
    corners = (
        plus(origins[cluster], drawn[cluster][index]) for cluster, index in map(place.__getitem__, range(len(sizes)))
    )
    # Only across: dot has lined the rows up, and the grid would put a kink into each link.
    return [(snapped(corner)[0], round(corner[1])) for corner in corners]


def _clusters(count: int, wires: list[Wire]) -> list[list[int]]:
    strength = Counter((source, target) if source < target else (target, source) for source, target, _, _ in wires)
    components = groups(count, strength)
    small = [component for component in components if len(component) <= _WHOLE_UP_TO]
    if len(small) == len(components):
        return small
    settled = {node for component in small for node in component}
    degree = Counter(node for pair in strength for node in pair)
    # A card that few others use says most about where they belong; one that all use says nothing.
    pairs = [pair for pair in strength if pair[0] not in settled]
    pairs.sort(
        key=lambda pair: (min(degree[pair[0]], degree[pair[1]]) > 1, degree[pair[0]] * degree[pair[1]] / strength[pair])
    )
    return small + [cluster for cluster in groups(count, pairs, _CLUSTER_SIZE) if cluster[0] not in settled]


def _cluster(sizes: list[Size], wires: list[Wire], quick: bool) -> list[Point]:
    if not wires:
        return [(0, 0)]
    # Links can leave either side of a card, so two cards that are linked both ways need only one direction.
    forward: dict[tuple[int, int], None] = {}
    aligned = []
    for source, target, out, into in wires:
        if (target, source) in forward:
            aligned.append((target, source, into, out))
        else:
            forward[source, target] = None
            aligned.append((source, target, out, into))
    if quick or len(aligned) > 300:
        return columns(sizes, list(forward), _GAPS)
    # Many links need a wider gap to be told apart in.
    gaps = min(_GAPS[0] + 2 * max(len(aligned) - 10, 0), 152), _GAPS[1]
    plain = _left_aligned(dot(sizes, aligned, True, gaps), sizes)
    left, count = Counter(x for x, _ in plain).most_common(1)[0]
    if count < _LONG_COLUMN or extent(plain, sizes)[1] < _LEGIBLE_HEIGHT * 0.8:
        return plain
    return min(plain, _staggered(plain, sizes, left), key=lambda corners: screens(extent(corners, sizes)))


def _staggered(corners: list[Point], sizes: list[Size], left: float) -> list[Point]:
    """Moves every other card of the column at `left` to the right, so that its links pass between its neighbours."""
    column = sorted((node for node, (x, _) in enumerate(corners) if x == left), key=lambda node: corners[node][1])
    step = max(sizes[node][0] for node in column) + _LANE
    placed: dict[int, Point] = {}
    bottoms, top = [-_LANE, -_LANE], -_LEAST_STAGGER
    for number, node in enumerate(column):
        top = max(bottoms[number % 2] + _LANE, top + _LEAST_STAGGER)
        placed[node], bottoms[number % 2] = (left + step * (number % 2), top), top + sizes[node][1]
    shrunk = max(bottoms) / extent(corners, sizes)[1]
    for x in {x for x, _ in corners} - {left}:
        bottom = -math.inf
        for node in sorted(
            (each for each, (at, _) in enumerate(corners) if at == x), key=lambda each: corners[each][1]
        ):
            half = sizes[node][1] / 2
            top = max((corners[node][1] + half) * shrunk - half, bottom + _GAPS[1])
            placed[node], bottom = (x + (step if x > left else 0) + math.copysign(_LANE, x - left), top), top + 2 * half
    return at_origin([placed[node] for node in range(len(corners))])


def _left_aligned(corners: list[Point], sizes: list[Size]) -> list[Point]:
    """Aligns the cards of each column on the left. dot centres them, but text reads better from a common side."""
    middles = [x + width / 2 for (x, _), (width, _) in zip(corners, sizes, strict=True)]
    lefts = [min(x for (x, _), other in zip(corners, middles, strict=True) if abs(other - own) < 4) for own in middles]
    return at_origin([(left, y) for left, (_, y) in zip(lefts, corners, strict=True)])
