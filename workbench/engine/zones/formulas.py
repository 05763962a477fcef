"""What Maude leaves of a condition, as a union of convex parts."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations

from workbench.engine.linear import CONSTANT, Form, Relation, Row, row_of
from workbench.engine.maude.encoding import rational
from workbench.engine.maude.interpreter import Tree
from workbench.ir.commands import unsupported

_RELATIONS: dict[str, Relation] = {"positive": ">", "nonnegative": ">=", "zero": "=="}
_FEW_PARTS = 8
_MOST_PARTS = 4096


def form_of(amount: Tree, dimensions: Mapping[int, int]) -> Form:
    if isinstance(amount, str):
        return {CONSTANT: rational(amount)}
    if amount[0] == "x":
        return {dimensions[int(amount[1])]: 1}
    if amount[0] not in ("sum", "difference", "product", "quotient"):
        raise unsupported("A search cannot round, or take the remainder of, a clock, a parameter or a free reading.")
    left, right = form_of(amount[1], dimensions), form_of(amount[2], dimensions)
    if amount[0] in ("sum", "difference"):
        for key, factor in right.items():
            left[key] = left.get(key, 0) + (factor if amount[0] == "sum" else -factor)
        return left
    if amount[0] == "product" and left.keys() == {CONSTANT}:
        left, right = right, left
    if right.keys() != {CONSTANT}:
        raise unsupported("A search cannot multiply or divide by a clock, a parameter or a free reading.")
    scale = right[CONSTANT] if amount[0] == "product" else 1 / Fraction(right[CONSTANT])
    return {key: factor * scale for key, factor in left.items()}


def convex_parts(formula: Tree, dimensions: Mapping[int, int], holds: bool = True) -> list[tuple[Row, ...]]:
    if isinstance(formula, str):
        return [()] if (formula == "yes") == holds else []
    operator = formula[0]
    if operator == "neg":
        return convex_parts(formula[1], dimensions, not holds)
    if operator == "whole":  # A polyhedron cannot tell, so both outcomes are explored, and the replay decides.
        return [()]
    if operator in _RELATIONS:
        row = row_of(form_of(formula[1], dimensions), _RELATIONS[operator])
        return [(row,)] if holds else [(outside,) for outside in row.negations()]
    if operator not in ("both", "either"):
        raise unsupported("Too many conditional values in one expression test a clock, a parameter or a free reading.")
    left, right = (convex_parts(side, dimensions, holds) for side in formula[1:])
    if (operator == "both") != holds:
        return _tidied(left + right)
    if len(left) * len(right) > _MOST_PARTS:
        raise unsupported(f"A condition on clocks or parameters falls into more than {_MOST_PARTS} cases.")
    return _tidied([first + second for first in left for second in right])


def _tidied(parts: list[tuple[Row, ...]]) -> list[tuple[Row, ...]]:
    """The parts without those that plainly are empty or lie inside another, which each further test would multiply."""
    if len(parts) <= _FEW_PARTS:
        return parts
    kept: dict[frozenset[Row], tuple[Row, ...]] = {}
    for rows in sorted((tuple(dict.fromkeys(part)) for part in parts), key=len):
        members = frozenset(rows)
        if not any(first.excludes(second) for first, second in combinations(rows, 2)) and not any(
            map(members.issuperset, kept)
        ):
            kept[members] = rows
    return list(kept.values())
