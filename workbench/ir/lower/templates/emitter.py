"""Collects the steps that a piece of code comes to, and tracks what is known of each variable on the way."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from workbench.ir.lower.rules import fault
from workbench.ir.lower.templates import scalars
from workbench.ir.lower.templates.entities import ScalarCell, ScalarType
from workbench.ir.lower.templates.scalars import NO, YES, Amount, Integer, Scalar, Truth
from workbench.language.templates.syntax import CodeError
from workbench.model.expressions import (
    FALSE,
    MIRRORED,
    OPPOSITE,
    TRUE,
    UNSET,
    Compare,
    Conditional,
    Expr,
    Not,
    Value,
    Var,
    conjuncts,
    variables_in,
)
from workbench.model.footprints import targets_in
from workbench.model.steps import Branch, Step, Write

T = TypeVar("T")

MOST_STEPS = 20_000
_TEMPORARY = "temporary "


def is_temporary(var: Var) -> bool:
    return var.scope == "state" and var.name.startswith(_TEMPORARY)


class Emitter:
    """Collects the steps of a piece of code. `place` says where the code stands, for the messages of faults."""

    def __init__(self, place: str = "") -> None:
        self.steps: list[Step] = []
        self.temporaries = 0  # How many are in use.
        self.is_reached = True  # False after a fault that is certain.
        self.nesting = 0
        self._place = place
        self._bounds: dict[Var, tuple[int, int]] = {}
        self._types: dict[Var, ScalarType] = {}
        self._effort = self._copies = 0

    def spend(self) -> None:
        self._effort += 1
        if self._effort > 10 * MOST_STEPS:
            raise CodeError("with its loops written out, this is too long to check")

    def temporary(self, scalar_type: ScalarType) -> ScalarCell:
        self.temporaries += 1
        var = Var("state", "", f"{_TEMPORARY}{scalar_type.kind} {self.temporaries}")
        self._bounds.pop(var, None)
        return ScalarCell(var, scalar_type)

    def read(self, cell: ScalarCell) -> Scalar:
        if cell.type.kind in ("clock", "amount"):
            return Amount(cell.var)
        self._types[cell.var] = cell.type
        low, high = self._bounds_of(cell.var)
        if cell.type.kind == "boolean":
            return Truth(Compare("==", cell.var, TRUE)) if low != high else YES if low else NO
        return scalars.bounded(cell.var, low, high)

    def write(self, cell: ScalarCell, value: Scalar) -> None:
        self._types[cell.var] = scalar_type = cell.type
        if scalar_type.kind in ("clock", "amount"):
            amount = scalars.as_number(value)
            if scalar_type.kind == "clock" and isinstance(amount, Integer):
                self.require(scalars.compare(">=", amount, scalars.known(0)), f"{cell.var.name} can be set below 0")
            self._add(Write(cell.var, amount.expression))
        elif scalar_type.kind == "boolean":
            test = scalars.as_truth(value)
            stored = scalars.as_integer(test)
            self._add(Write(cell.var, _as_boolean(test.expression)))
            self._bounds[cell.var] = stored.low, stored.high
        else:
            self._write_integer(cell, scalars.as_integer(value))

    def require(self, test: Truth, problem: str) -> None:
        """Emits a check. A search stops where the test fails, and says why."""

        def fail() -> None:
            self._add(fault(f"{problem}, in {self._place}." if self._place else problem))
            self.is_reached = False

        self.branch(scalars.negated(test), fail, lambda: None)

    def branch(self, test: Truth, then: Callable[[], T], otherwise: Callable[[], T]) -> tuple[T | None, T | None]:
        """Runs each side that may be taken, and gives what they return."""
        if test.expression in (TRUE, FALSE):
            return (then(), None) if test.expression == TRUE else (None, otherwise())
        outer, before, was_reached = self.steps, self._bounds, self.is_reached
        results, blocks, endings = [], [], []
        self.nesting += 1
        for condition, side in ((test.expression, then), (scalars.negated(test).expression, otherwise)):
            self.steps, self._bounds, self.is_reached = [], dict(before), was_reached
            self._assume(condition)
            results.append(side())
            blocks.append(tuple(self.steps))
            endings += [self._bounds] if self.is_reached else []
        self.nesting -= 1
        self.steps, self._bounds, self.is_reached = outer, _hull(endings) if endings else before, bool(endings)
        if any(blocks):
            self.steps.append(Branch(test.expression, blocks[0], blocks[1]))
        return results[0], results[1]

    def held(self, value: Scalar, since: int) -> Scalar:
        """The value as it was when there were only `since` steps."""
        if since == len(self.steps) or {*targets_in(self.steps[since:])}.isdisjoint(variables_in(value.expression)):
            return value
        return self.copied(value, since)

    def copied(self, value: Scalar, position: int) -> Scalar:
        """Keeps the value in a temporary, which is written before the step at that position."""
        if isinstance(value.expression, Value) or not self.is_reached:
            return value
        stored = scalars.as_integer(value)
        # The steps after that position may have used, and given back, any temporary but one of its own.
        self._copies += 1
        var = Var("state", "", f"{_TEMPORARY}copy {self._copies}")
        cell = ScalarCell(var, ScalarType("integer", stored.low, stored.high))
        self.steps.insert(position, Write(cell.var, stored.expression))
        return scalars.as_truth(self.read(cell)) if isinstance(value, Truth) else self.read(cell)

    def finished(self) -> tuple[Step, ...]:
        """The steps without writes that nothing reads. Temporaries end unset, so that they tell no states apart."""
        steps = live_steps(self.steps, set())
        return (*steps, *(Write(var, UNSET) for var in dict.fromkeys(targets_in(steps)) if is_temporary(var)))

    def _add(self, step: Step) -> None:
        self.spend()
        if self.is_reached:
            self.steps.append(step)

    def _write_integer(self, cell: ScalarCell, value: Integer) -> None:
        low, high = cell.type.low, cell.type.high
        # Lowering checks what is computed for a declared variable against its range.
        if is_temporary(cell.var) or value.high < low or value.low > high:
            name = "A local variable, an argument or a result" if is_temporary(cell.var) else cell.var.name
            self.require(scalars.within(value, low, high), f"{name} can be set outside its range of {low} to {high}")
        self._add(Write(cell.var, value.expression))
        self._bounds[cell.var] = min(max(value.low, low), high), max(min(value.high, high), low)

    def _bounds_of(self, var: Var) -> tuple[int, int]:
        return self._bounds.get(var) or (self._types[var].low, self._types[var].high)

    def _assume(self, condition: Expr) -> None:
        for test in conjuncts(condition):
            if isinstance(test, Not) and isinstance(test.operand, Compare):
                test = Compare(OPPOSITE[test.operand.operator], test.operand.left, test.operand.right)
            match test:
                case Compare(sign, Var() as var, Value(_, limit)):
                    self._narrow(var, sign, limit)
                case Compare(sign, Value(_, limit), Var() as var):
                    self._narrow(var, MIRRORED[sign], limit)

    def _narrow(self, var: Var, sign: str, limit: object) -> None:
        if var not in self._types or self._types[var].kind in ("clock", "amount") or not isinstance(limit, int):
            return
        low, high = self._bounds_of(var)
        if sign == "!=":
            low, high = low + (low == limit), high - (high == limit)
        if sign in ("==", ">", ">="):
            low = max(low, int(limit) + (sign == ">"))
        if sign in ("==", "<", "<="):
            high = min(high, int(limit) - (sign == "<"))
        if low <= high:
            self._bounds[var] = low, high


def _as_boolean(test: Expr) -> Expr:
    match test:
        case Value():
            return test
        case Compare("==", Var() as var, Value("boolean", True)):
            return var
    return Conditional(test, TRUE, FALSE, discrete=True)


def _hull(sides: Sequence[dict[Var, tuple[int, int]]]) -> dict[Var, tuple[int, int]]:
    first, last = sides[0], sides[-1]
    return {var: (min(low, last[var][0]), max(high, last[var][1])) for var, (low, high) in first.items() if var in last}


def live_steps(steps: Iterable[Step], needed: set[Var]) -> tuple[Step, ...]:
    """Drops the writes of temporaries that are not read. `needed` becomes the variables that are read at the start."""
    kept: list[Step] = []
    for step in reversed([*steps]):
        if isinstance(step, Branch):
            elsewhere = set(needed)
            then, otherwise = live_steps(step.then, needed), live_steps(step.otherwise, elsewhere)
            needed |= elsewhere
            if then or otherwise:
                needed.update(variables_in(step.condition))
                kept.append(Branch(step.condition, then, otherwise))
        elif isinstance(step, Write) and (step.target in needed or not is_temporary(step.target)):
            needed.discard(step.target)
            needed.update(variables_in(step.value))
            kept.append(step)
    return tuple(reversed(kept))
