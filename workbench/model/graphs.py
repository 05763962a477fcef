"""Strongly connected components. Importing networkx for them would double a small run's time."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import reduce
from operator import or_
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def strong_components(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """The strongly connected components that the roots reach, each before any that leads to it.

    The algorithm is path-based and uses no recursion.
    """
    depth: dict[Node, int] = {}  # Of a node on the stack; -1 once its component is complete.
    stack: list[Node] = []
    boundaries: list[int] = []
    calls: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while calls:
        caller, pending = calls[-1]
        for node in pending:
            if node not in depth:
                depth[node] = len(stack)
                boundaries.append(len(stack))
                stack.append(node)
                calls.append((node, iter(successors(node))))
                break
            while depth[node] >= 0 and depth[node] < boundaries[-1]:
                boundaries.pop()
        else:
            calls.pop()
            if calls and caller is not None and boundaries[-1] == depth[caller]:
                start = boundaries.pop()
                component, stack[start:] = stack[start:], []
                depth.update(dict.fromkeys(component, -1))
                yield component


def reachable_bits(
    roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]], own: Mapping[Node, int]
) -> dict[Node, int]:
    """For each node that the roots reach, the union of its own bits and those of all that it reaches."""
    bits: dict[Node, int] = {}
    for group in strong_components(roots, successors):
        later = (bits.get(other, 0) for each in group for other in successors(each))
        bits |= dict.fromkeys(group, reduce(or_, (*later, *(own.get(each, 0) for each in group))))
    return bits


def cycles_among(nodes: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[list[Node]]:
    """The strong components of the graph on just these nodes, less those that have no cycle."""
    members = dict.fromkeys(nodes)

    def following(node: Node) -> list[Node]:
        return [each for each in successors(node) if each in members]

    groups = strong_components(members, following)
    return [group for group in groups if len(group) > 1 or group[0] in following(group[0])]
