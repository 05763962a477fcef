"""Sees, for plain conjunctions, that one condition does not imply another. Maude decides all the other pairs."""

from functools import lru_cache
from math import inf
from typing import NamedTuple

from workbench.checks.pairwise.boxes import simple_test
from workbench.checks.pairwise.shapes import RuleShape, ShapedRule
from workbench.model.expressions import Number, conjuncts


class _Range(NamedTuple):
    low: Number | float = -inf
    high: Number | float = inf


class _Conjunction(NamedTuple):
    """A condition that is a plain conjunction of tests on single variables.

    By position. A variable takes values to within `grain` of each end of what is `allowed`, if that is listed.
    """

    tested: dict[int, _Range]
    allowed: dict[int, _Range]
    declared: dict[int, _Range]  # For the variables that can fail a test for equality.
    grain: dict[int, int]


def may_imply(first: ShapedRule, second: ShapedRule) -> bool:
    """Whether the first condition may imply the second.

    It is false only if the first can hold while the second fails.
    """
    mine, theirs = _conjunction(first.shape), _conjunction(second.shape)
    if mine is None or theirs is None:
        return True
    own = first.variables[: first.shape.watched]
    for position, wanted in theirs.tested.items():
        var, grain = second.variables[position], theirs.grain[position]
        allowed = mine.allowed.get(own.index(var)) if var in own else theirs.declared.get(position)
        if allowed and (allowed.low + grain < wanted.low or allowed.high - grain > wanted.high):
            return False
    return True


@lru_cache(maxsize=1 << 14)
def _conjunction(shape: RuleShape) -> _Conjunction | None:
    """The condition as tests on single variables. None unless each part compares one variable with a constant."""
    declarations = {int(each.var.name): each for each in shape.question.declarations}
    found, gappy = _Conjunction({}, {}, {}, {}), set()
    for test in map(simple_test, conjuncts(shape.outline.when)):
        if test is None:
            return None
        operator, position, value = test[0], int(test[1].name), test[2]
        declared = declarations.get(position)
        found.grain[position] = int(bool(declared and declared.type == "integer"))
        if operator == "!=" or not value.is_number:
            gappy.add(position)
        if operator == "!=" or (declared and declared.type == "enumeration" and len(declared.values) < 2):
            continue
        # A value that is no number stands at 0, since only a variable that is not tested at all is compared with it.
        low, high = found.tested.get(position, _Range())
        at = value.data if value.is_number else 0
        found.tested[position] = _Range(
            low if operator[0] == "<" else max(low, at), high if operator[0] == ">" else min(high, at)
        )
        limits = (declared.low, declared.high) if declared else (None, None)
        if not (declared and declared.type in ("clock", "parameter")):
            found.declared[position] = _Range(
                -inf if limits[0] is None else limits[0], inf if limits[1] is None else limits[1]
            )
    for position, (low, high) in found.declared.items():
        if position not in gappy:
            tested = found.tested[position]
            found.allowed[position] = _Range(max(low, tested.low), min(high, tested.high))
    return found
