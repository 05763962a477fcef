"""The ways to keep track of calls: a flag, a sum, a sum over one period, and the times of the last few."""

from fractions import Fraction

from workbench.ir.lower.agents.callers import choice, implied, is_set
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Arithmetic,
    Compare,
    Expr,
    Number,
    Value,
    Var,
    all_of,
    any_of,
    number,
)
from workbench.model.rules import Variable
from workbench.model.steps import Step, Write

ZERO = number(0)


class Flag:
    """Whether there has been a call."""

    def __init__(self, var: Var) -> None:
        self.var = var
        self.reading: Expr = is_set(var)
        self.variables = [Variable(var, "boolean", initial=FALSE)]

    def add(self, amount: Expr) -> list[Step]:
        return [Write(self.var, TRUE)]

    def reset(self) -> list[Step]:
        return [Write(self.var, FALSE)]


class Total:
    """A sum. It stops once it is past all that it is compared with, which keeps the number of states finite."""

    def __init__(self, var: Var, whole: bool) -> None:
        self.var = var
        self.reading: Expr = var
        self.variables = [Variable(var, "integer" if whole else "number", initial=ZERO)]
        self._ceiling: Number | None = 0

    def tell_apart(self, threshold: Number | None) -> None:
        """Keep the sum exact up to the threshold, and without one always."""
        self._ceiling = None if threshold is None or self._ceiling is None else max(self._ceiling, threshold)

    def add(self, amount: Expr) -> list[Step]:
        added = Write(self.var, Arithmetic("+", self.var, amount))
        return [added if self._ceiling is None else implied(Compare("<=", self.var, number(self._ceiling)), [added])]

    def reset(self) -> list[Step]:
        return [Write(self.var, ZERO)]


class SampledTotal(Total):
    """A sum over a period that may begin at any call, as a free choice decides.

    Some run watches the fullest period, so one clock decides an upper bound of any size. No other test is exact.
    """

    def __init__(self, var: Var, whole: bool, period: Fraction) -> None:
        super().__init__(var, whole)
        self._age = Var(var.scope, var.owner, f"age of {var.name}")
        restarts = choice(f"restart of {var.name}")
        # One choice serves all the calls of a step, and only the first of them may begin the period.
        is_given_up = all_of([is_set(restarts), Compare(">", self._age, ZERO)])
        self._is_over = any_of([Compare(">=", self._age, number(period)), is_given_up, Compare("==", var, ZERO)])
        self.variables += [Variable(self._age, "clock"), Variable(restarts, "boolean", initial=FALSE)]

    def add(self, amount: Expr) -> list[Step]:
        return [implied(self._is_over, (Write(self._age, ZERO), *self.reset())), *super().add(amount)]


class RecentCalls:
    """Whether there were at least `size` calls in the last period, from a ring of clocks with the age of each."""

    def __init__(self, var: Var, size: int, period: Fraction) -> None:
        self.var = var  # Below `size`, how many clocks are in use. From there on, `size` plus the oldest one's place.
        self._ages = [Var(var.scope, var.owner, f"age {place + 1} of {var.name}") for place in range(size)]
        self.reading = any_of(
            all_of([Compare("==", var, number(size + place)), Compare("<", age, number(period))])
            for place, age in enumerate(self._ages)
        )
        self.variables = [Variable(var, "integer", initial=ZERO), *(Variable(age, "clock") for age in self._ages)]

    def add(self, amount: Expr) -> list[Step]:
        size = len(self._ages)
        steps: tuple[Step, ...] = (Write(self._ages[-1], ZERO), Write(self.var, number(size)))
        for position in reversed(range(2 * size - 1)):
            advance = (Write(self._ages[position % size], ZERO), Write(self.var, number(position + 1)))
            steps = (implied(Compare("==", self.var, number(position)), advance, steps),)
        return [*steps]

    def reset(self) -> list[Step]:
        return [Write(self.var, ZERO)]


def threshold(test: Compare, var: Var) -> Fraction | None:
    """The value of the variable at which the test turns, if the test is linear and reads nothing else."""
    line = _line(Arithmetic("-", test.left, test.right), var)
    return -line[1] / line[0] if line and line[0] else None


def _line(value: Expr, var: Var) -> tuple[Fraction, Fraction] | None:
    """The slope and the offset."""
    if value == var:
        return Fraction(1), Fraction(0)
    if isinstance(value, Value) and value.is_number:
        return Fraction(0), Fraction(value.data)
    if not (isinstance(value, Arithmetic) and (left := _line(value.left, var)) and (right := _line(value.right, var))):
        return None
    if value.operator in "+-":
        sign = 1 if value.operator == "+" else -1
        return left[0] + sign * right[0], left[1] + sign * right[1]
    if value.operator == "*" and not (left[0] and right[0]):
        return left[0] * right[1] + left[1] * right[0], left[1] * right[1]
    return None
