"""Deals out the questions of a large project, so that several workers can each answer a part of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from workbench.model.graphs import strong_components
from workbench.workers.interactions import Share

T = TypeVar("T")


def dealt(share: Share, items: Sequence[T], subjects: Callable[[T], Iterable[Hashable]]) -> list[T]:
    """The items that fall to the share, in their order. Those that have a subject in common stay together.

    Every worker comes to the same deal, so no answer depends on which of them is quicker.
    """
    if share.count == 1:
        return list(items)
    neighbours: dict[int, list[int]] = defaultdict(list)
    first_with: dict[Hashable, int] = {}
    for position, item in enumerate(items):
        for first in {first_with.setdefault(subject, position) for subject in subjects(item)}:
            neighbours[position].append(first)
            neighbours[first].append(position)
    hands: list[list[int]] = [[] for _ in range(share.count)]
    groups = strong_components(range(len(items)), neighbours.__getitem__)
    for group in sorted(groups, key=lambda each: (-len(each), min(each))):
        min(hands, key=len).extend(group)
    return [items[position] for position in sorted(hands[share.index])]
