"""Coarse bounds on where a condition holds, to skip pairs that plainly cannot meet. Maude decides all the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from workbench.model.expressions import MIRRORED, And, Compare, Expr, Not, Or, Value, Var

T = TypeVar("T")
Interval: TypeAlias = tuple[float, float]
# A dimension is a variable, or one test of it, which is 1 where it holds and 0 where it does not.
Dimension: TypeAlias = tuple[Var, Hashable]
Box: TypeAlias = dict[Dimension, Interval]

_LEAF = 8
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}
_ANYTHING = (-math.inf, math.inf)


def point(value: Value) -> float:
    """Rounding keeps order, and values that share a point only cost a question."""
    if not value.is_number:
        return float(hash(value) % (1 << 52))
    return float(max(-1e300, min(value.data, 1e300)))


def box_of(condition: Expr, variables: Sequence[Var], holds: bool = True) -> Box:
    """For a condition over numbered variables, in terms of the real ones."""
    if isinstance(condition, Not):
        return box_of(condition.operand, variables, not holds)
    if isinstance(condition, And | Or):
        parts = [box_of(operand, variables, holds) for operand in condition.operands]
        return _intersection(parts) if isinstance(condition, And) == holds else _hull(parts)
    if not isinstance(condition, Compare):
        return {}
    operator, left, right = condition.operator, condition.left, condition.right
    if isinstance(left, Value):
        operator, left, right = MIRRORED[operator], right, left
    if not isinstance(left, Var) or not isinstance(right, Value):
        return {}
    var, at = variables[int(left.name)], point(right)
    box: Box = {(var, (operator, right)): (float(holds), float(holds))}
    if holds and operator != "!=":
        box[var, None] = (-math.inf if operator[0] == "<" else at, math.inf if operator[0] == ">" else at)
    if holds and operator != "==":
        box[var, (_OPPOSITE[operator], right)] = (0.0, 0.0)
    return box


def after(box: Box, writes: Mapping[Var, Value | None]) -> Box:
    """Where the writes lead from the box. None is a value that is not known."""
    moved = {dimension: interval for dimension, interval in box.items() if dimension[0] not in writes}
    for var, value in writes.items():
        if value is not None and value.kind != "unset":
            moved[var, None] = (point(value), point(value))
            moved[var, ("==", value)] = (1.0, 1.0)
    return moved


def overlap(first: Box, second: Box) -> bool:
    for dimension, (low, high) in first.items():
        other = second.get(dimension)
        if other and (other[1] < low or high < other[0]):
            return False
    return True


def _intersection(parts: list[Box]) -> Box:
    box: Box = {}
    for part in parts:
        for dimension, (low, high) in part.items():
            known = box.get(dimension, _ANYTHING)
            low, high = max(low, known[0]), min(high, known[1])
            box[dimension] = (low, high) if low <= high else known
    # A failed test of order bounds a variable only if a passed one shows that it is a number.
    orders = [
        (var, test[0], test[1], low)
        for (var, test), (low, high) in box.items()
        if isinstance(test, tuple) and test[0][0] in "<>" and test[1].is_number and low == high
    ]
    numbers = {var for var, _, _, holds in orders if holds}
    for var, operator, value, holds in orders:
        if var in numbers and not holds:
            low, high = box.get((var, None), _ANYTHING)
            low, high = (max(low, point(value)), high) if operator[0] == "<" else (low, min(high, point(value)))
            box.update({(var, None): (low, high)} if low <= high else {})
    return box


def _hull(parts: list[Box]) -> Box:
    return {
        dimension: (min(part[dimension][0] for part in parts), max(part[dimension][1] for part in parts))
        for dimension in parts[0]
        if all(dimension in part for part in parts)
    }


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
        self._is_grown = len(members) <= _LEAF

    def matches(self, label: Hashable | None, box: Box) -> Iterator[T]:
        pending = [self]
        while pending:
            node = pending.pop()
            if label is not None and len(node._by_label) == 1 and label in node._by_label:
                continue
            if not node._is_grown:
                node._grow()
            if node._split is None:
                for other, members in node._by_label.items():
                    if label is None or other != label:
                        yield from (member.item for member in members if overlap(box, member.box))
                continue
            dimension, pivot, below, across, above = node._split
            low, high = box.get(dimension, _ANYTHING)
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
            intervals = [box[dimension] for box in sample if dimension in box]
            lows = sorted({low for low, _ in intervals})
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
            low, high = member.box.get(dimension, _ANYTHING)
            parts[0 if high < pivot else 2 if low >= pivot else 1].append(member)
        self._split = (dimension, pivot, BoxTree(parts[0]), BoxTree(parts[1]), BoxTree(parts[2]))
