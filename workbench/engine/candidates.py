"""Reduces each variable to a few values that stand for all the others, as far as given expressions can tell."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import count, islice, pairwise
from math import ceil, floor

from workbench.engine.linear import simple_between
from workbench.engine.maude.encoding import Encoder
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    Number,
    Value,
    Var,
    number,
    variables_in,
    walk,
)
from workbench.model.plain import Argument, Drift, PlainStep, flatten_plain, is_numeric
from workbench.model.rules import STRAY_TEXTS, Variable
from workbench.model.steps import Branch, Write


class _Group:
    """Variables whose values flow into, or are compared with, one another."""

    def __init__(self, var: Var) -> None:
        self.members = [var]
        self.constants: dict[Value, None] = {}  # Compared by spelling, or written.
        self.thresholds: set[Number] = set()
        self.computed = False  # No finite set of numbers will do.
        self.equated = False  # Members are tested for equality, so each may need a text of its own.
        self.changing = False  # A trigger waits for a member to change, also to a value that passes the same tests.
        self.noticed = False  # A step tells such a change from none.
        self.pushed = False  # An effect moves a member one way, so it cannot come back to an earlier value.
        self.negated = False  # `!=` tells an unset variable from any other.

    @property
    def is_used_up(self) -> bool:
        return self.pushed and self.noticed

    @property
    def alike(self) -> int:
        """How many values that pass the same tests it takes for each member to be able to change."""
        return 1 + sum(each.scope not in ("state", "hidden") for each in self.members) if self.changing else 1


class Candidates:
    """The representative values of each variable.

    With `tell_copies_apart`, two copied values count as different even if no condition can tell.
    """

    def __init__(self, declarations: Mapping[Var, Variable], tell_copies_apart: bool, enumerate_up_to: int = 0) -> None:
        self._declarations = declarations
        self._tell_copies_apart = tell_copies_apart
        self._enumerate_up_to = enumerate_up_to
        self._groups: dict[Var, _Group] = {}
        self.read: dict[Var, None] = {}

    def add_condition(self, condition: Expr, is_branch: bool = False) -> None:
        for node in walk(condition):
            if isinstance(node, Compare):
                self._add_test(node, is_branch)

    def add_steps(self, steps: tuple[PlainStep, ...]) -> None:
        for step in flatten_plain(steps):
            if isinstance(step, Branch):
                self.add_condition(step.condition, is_branch=True)
            elif isinstance(step, Drift):
                self.read.update(dict.fromkeys((step.target, step.outcome)))
                group = self._join([step.target, step.outcome])
                group.thresholds.add(0)
                group.pushed = True
            elif isinstance(step, Argument) and self._tell_copies_apart:
                self.add_steps((Write(step.key, step.value),))
            elif isinstance(step, Write):
                sources = variables_in(step.value)
                self.read.update(dict.fromkeys(sources))
                group = self._join([step.target, *sources])
                if isinstance(step.value, Value):
                    group.constants[step.value] = None
                elif not isinstance(step.value, Var):
                    group.computed = True
                elif self._tell_copies_apart:
                    group.computed = group.equated = True

    def terms(self, var: Var, encoder: Encoder, follows_pushes: bool = False) -> list[str]:
        """A variable's representative values as terms.

        The most telling values come first, and an unknown amount, if one is needed, after all that are known.
        Pushes that a trigger can count use up any few values, so it takes an unknown amount to follow them all.
        """
        declared = self._declarations.get(var) or Variable(var)
        group = self._join([var])
        values, symbolic = self._values(declared, group, group.computed or (follows_pushes and group.is_used_up))
        unknown = f"x({encoder.index(var)})"
        terms = [encoder.value(value) for value in dict.fromkeys(values)]
        if symbolic:
            terms.append(f"n({unknown})")
            if declared.type == "any" and (group.equated or any(each.is_number for each in group.constants)):
                terms.append(f"r({unknown})")
        return terms

    def _values(self, declared: Variable, group: _Group, computed: bool) -> tuple[list[Value], bool]:
        absent = [UNSET] if declared.initial is None and declared.type not in ("clock", "parameter") else []
        constants = [each for each in group.constants if each != UNSET]
        if declared.type in ("boolean", "enumeration"):
            return declared.listed + absent, False
        if declared.type == "text":
            return [each for each in constants if each.kind == "text"] + _other_texts(group) + absent, False
        if not declared.is_numeric:
            return _any_values(constants, group, computed), computed
        if declared.values == STRAY_TEXTS:
            absent += [*declared.listed, *(each for each in constants if not each.is_number)]
            absent += _other_texts(group) if group.equated else ()
        low, high = limits_of(declared)
        if declared.type == "integer" and low is not None and high is not None:
            integers = range(ceil(low), floor(high) + 1)
            if computed and integers.stop - integers.start <= self._enumerate_up_to:
                return [*map(number, integers), *absent], False
        if computed:
            return absent, True
        marks = group.thresholds | {each.data for each in constants if each.is_number} | {low, high}
        amounts = [
            amount
            for amount in _spread((mark for mark in marks if mark is not None), low, group.alike)
            if (low is None or amount >= low)
            and (high is None or amount <= high)
            and (declared.type != "integer" or amount.denominator == 1)
        ]
        return [*map(number, sorted(amounts, key=lambda amount: amount == low)), *absent], False

    def _add_test(self, test: Compare, is_branch: bool) -> None:
        variables = variables_in(test)
        if not variables:
            return
        self.read.update(dict.fromkeys(variables))
        group = self._join(variables)
        group.negated |= test.operator in ("!=", "differs")
        sides = (test.left, test.right)
        if test.operator == "differs" and all(isinstance(each, Var) for each in sides):
            group.changing = True
            group.noticed |= is_branch
            return
        is_equality = test.operator in ("==", "!=", "differs")
        numeric = [each for each in sides if is_numeric(each, self._declarations)]
        by_spelling = is_equality and not numeric
        constant = next((each for each in sides if isinstance(each, Value)), None)
        if constant is None or not any(isinstance(each, Var) for each in sides):
            group.computed = True
            group.equated |= is_equality and all(map(self._may_hold_text, numeric))
        elif constant.is_number and not by_spelling:
            group.thresholds.add(constant.data)
        else:
            group.constants[constant] = None

    def _may_hold_text(self, number: Expr) -> bool:
        return isinstance(number, Var) and self._declarations[number].values == STRAY_TEXTS

    def _join(self, variables: list[Var]) -> _Group:
        groups = [self._groups.get(var) or self._new_group(var) for var in variables]
        largest = groups[0] if len(groups) == 1 else max(groups, key=lambda group: len(group.members))
        for group in groups:
            if self._groups[group.members[0]] is not largest:
                largest.members += group.members
                largest.constants.update(group.constants)
                largest.thresholds |= group.thresholds
                largest.computed |= group.computed
                largest.equated |= group.equated
                largest.negated |= group.negated
                largest.changing |= group.changing
                largest.noticed |= group.noticed
                largest.pushed |= group.pushed
                self._groups.update(dict.fromkeys(group.members, largest))
        return largest

    def _new_group(self, var: Var) -> _Group:
        group = self._groups[var] = _Group(var)
        if declared := self._declarations.get(var):
            group.thresholds.update(limit for limit in (declared.low, declared.high) if limit is not None)
            # What it is compared with or copied to must be able to take these values too.
            group.constants.update(dict.fromkeys(declared.listed))
            if declared.initial is not None and var.scope != "hidden":
                group.constants[declared.initial] = None
        return group


def limits_of(declared: Variable) -> tuple[Number | None, Number | None]:
    if declared.type == "clock":
        return None if declared.may_be_negative else 0, None
    return declared.low, declared.high


def _spread(marks: Iterable[Number], lowest: Number | None = None, alike: int = 1) -> Iterator[Number]:
    """Each mark, and so many `alike` numbers in each interval that the marks leave: integers if it holds them."""
    for low, high in pairwise([None, *sorted(marks), None]):
        # An example is most telling just past a threshold, and far from the end of the range.
        last = high if high is not None and low in (None, lowest) else None
        for _ in range(alike):
            if last is None:
                yield (low := simple_between(low, high))
            else:
                yield (last := -simple_between(-last, None if low is None else -low))
        if high is not None:
            yield high


def _any_values(constants: list[Value], group: _Group, computed: bool) -> list[Value]:
    values = list(constants)
    spelled = [each.data for each in constants if each.is_number]
    if group.thresholds and not computed:
        values += map(number, _spread(group.thresholds.union(spelled), alike=group.alike))
        values += [Value("real", Fraction(amount)) for amount in spelled]
    if group.negated or group.equated:
        return [*values, *_other_texts(group), UNSET]
    # One value that passes no test is enough, and it should look like the others.
    if TRUE in constants and FALSE not in constants:
        return [*values, FALSE]
    if FALSE in constants and TRUE not in constants:
        return [*values, TRUE]
    return [*values, *_other_texts(group)] if any(each.kind == "text" for each in constants) else [*values, UNSET]


def _other_texts(group: _Group) -> list[Value]:
    texts = (Value("text", f"other {serial}" if serial > 1 else "other") for serial in count(1))
    fresh = (text for text in texts if text not in group.constants)
    return list(islice(fresh, len(group.members) if group.equated else group.alike))
