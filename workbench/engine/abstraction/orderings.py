"""Decides constraints that only say how real amounts are ordered. They are the most common, and need no solver."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

from workbench.engine.candidates import limits_of
from workbench.model.graphs import strong_components
from workbench.model.rules import Variable

_AMOUNT = r"(x\(\d+\)|-?\d+(?:/\d+)?)"
_ORDERING = re.compile(rf"(neg\()?(positive|nonnegative|zero)\(difference\({_AMOUNT},{_AMOUNT}\)\)(?(1)\))")
_Amount: TypeAlias = str | Fraction
# The first is at most the second, or the two differ, or both.
_Fact: TypeAlias = tuple[_Amount, _Amount, bool, bool]


def can_be_ordered(formulas: Iterable[str], declared: Callable[[int], Variable]) -> bool | None:
    """Whether the formulas can all hold. None if one of them is of another kind, or is about an integer."""
    facts: list[_Fact] = []
    for formula in formulas:
        if (stated := _facts(formula)) is None:
            return None
        facts += stated
    for symbol in {each for fact in facts for each in fact[:2] if isinstance(each, str)}:
        if (variable := declared(int(symbol[2:-1]))).type == "integer":
            return None
        low, high = limits_of(variable)
        facts += [] if low is None else [(Fraction(low), symbol, True, False)]
        facts += [] if high is None else [(symbol, Fraction(high), True, False)]
    constants = sorted({each for fact in facts for each in fact[:2] if not isinstance(each, str)})
    facts += [(less, more, True, True) for less, more in pairwise(constants)]
    above: dict[_Amount, list[_Amount]] = defaultdict(list)
    for less, more, is_at_most, _ in facts:
        above[less] += [more] if is_at_most else []
        above[more] += []
    # The reals are dense, so two amounts can differ unless a cycle forces them to be equal.
    group_of = {each: at for at, group in enumerate(strong_components(above, above.__getitem__)) for each in group}
    return all(group_of[one] != group_of[other] for one, other, _, differ in facts if differ)


@lru_cache(maxsize=20_000)
def _facts(formula: str) -> tuple[_Fact, ...] | None:
    if not (match := _ORDERING.fullmatch(formula)):
        return None
    left, right = (each if each[0] == "x" else Fraction(each) for each in match.group(3, 4))
    if match[2] == "zero":
        return ((left, right, False, True),) if match[1] else ((left, right, True, False), (right, left, True, False))
    is_strict = match[2] == "positive"
    return ((left, right, True, not is_strict),) if match[1] else ((right, left, True, is_strict),)
