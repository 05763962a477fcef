"""Finds, among many boxes, those that overlap a given one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Generic, NamedTuple, TypeVar

from workbench.checks.pairwise.boxes import ANYTHING, Box, Dimension, hull, overlap

T = TypeVar("T")

_LEAF = 8


class Boxed(NamedTuple, Generic[T]):
    item: T
    label: Hashable | None
    box: Box


class BoxTree(Generic[T]):
    """Finds the items whose box overlaps a given one and whose label differs. It grows as it is asked."""

    def __init__(self, members: list[Boxed[T]]) -> None:
        self._members = members
        self._by_label: dict[Hashable | None, list[Boxed[T]]] = defaultdict(list)
        for member in members:
            self._by_label[member.label].append(member)
        self._split: tuple[Dimension, float, BoxTree[T], BoxTree[T], BoxTree[T]] | None = None
        self._hull = hull([member.box for member in members]) if members else {}
        self._is_grown = len(members) <= _LEAF

    def matches(self, label: Hashable | None, box: Box) -> Iterator[T]:
        pending = [self]
        while pending:
            node = pending.pop()
            if label is not None and len(node._by_label) == 1 and label in node._by_label:
                continue
            if not overlap(node._hull, box):
                continue
            if not node._is_grown:
                node._grow()
            if node._split is None:
                for other, members in node._by_label.items():
                    if label is None or other != label:
                        yield from (member.item for member in members if overlap(box, member.box))
                continue
            dimension, pivot, below, across, above = node._split
            low, high = box.get(dimension, ANYTHING)
            if high >= pivot:
                pending.append(above)
            pending.append(across)
            if low < pivot:
                pending.append(below)

    def _grow(self) -> None:
        """Splits where a sample suggests that the two sides are largest."""
        self._is_grown = True
        sample = [member.box for member in self._members[:: len(self._members) // 32 + 1]]
        best: tuple[int, Dimension, float] | None = None
        for dimension, _ in Counter(dimension for box in sample for dimension in box).most_common(8):
            intervals = [box.get(dimension, ANYTHING) for box in sample]
            lows = sorted({box[dimension][0] for box in sample if dimension in box})
            for pivot in {lows[len(lows) * quarter // 4] for quarter in (1, 2, 3)}:
                below, above = sum(high < pivot for _, high in intervals), sum(low >= pivot for low, _ in intervals)
                score = (below + above) * (1 + min(below, above))
                if max(below, above) < len(sample) and score > (best[0] if best else 0):
                    best = (score, dimension, pivot)
        if best is None or best[0] * 8 < len(sample):
            return
        _, dimension, pivot = best
        parts: tuple[list[Boxed[T]], ...] = ([], [], [])
        for member in self._members:
            low, high = member.box.get(dimension, ANYTHING)
            parts[0 if high < pivot else 2 if low >= pivot else 1].append(member)
        self._split = (dimension, pivot, BoxTree(parts[0]), BoxTree(parts[1]), BoxTree(parts[2]))
