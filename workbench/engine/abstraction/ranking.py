"""Linear ranking functions: a loop ends if each round uses up some of an amount that a test keeps from running out."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from workbench.engine.abstraction.evaluation import SYMBOL, Evaluator, Program, Test, Valuation
from workbench.ir.lower.run_slots import restores
from workbench.model.expressions import OPPOSITE, Arithmetic, Compare, Expr, Number, Value, Var
from workbench.model.rules import Variable
from workbench.model.steps import Write

Form = frozenset[tuple[Var, Number]]  # A linear form without its constant.


class Bounded(NamedTuple):
    """Marks a step that has found the form to be above some constant."""

    form: Form


class Moved(NamedTuple):
    """Marks a write. It adds an amount between `low` and `high`, where None is no bound."""

    variable: Var
    low: Number | None = None
    high: Number | None = None


class ForgetfulEvaluator(Evaluator):
    """Takes the result of arithmetic to be any number, which makes counters finite, and marks how they move."""

    counters: Container[Var] = ()
    volatile: Container[Var] = ()  # They can change without a write, so they bound nothing.

    def write(self, step: Write) -> Program:
        exact, target, value = super().write(step), step.target, step.value
        # Constants keep a variable within bounds. A copy does not, since what it copies may grow.
        if restores(step) or (target not in self.counters and isinstance(value, Value)):
            return exact
        slot, mark = self.slot(target), _movement(step, self._declarations)

        def run(cases: list[Valuation]) -> list[Valuation]:
            cases = exact(cases)
            for case in cases:
                case.marks += (mark,)
                if (
                    target in self.counters
                    and not isinstance(value, Var | Value)
                    and str(case.values.get(slot))[0] in "irn"
                    and slot in case.values
                ):
                    del case.values[slot]
                    self.tidy(case)
                    case.values[slot] = f"n(x({self.unused_symbol(case, slot)}))"
            return cases

        return run

    def tidy(self, case: Valuation) -> None:
        """Also drops the constraints that tie an amount to one that is gone."""
        live = {each for held in case.values.values() if isinstance(held, str) for each in SYMBOL.findall(held)}
        case.constraints = tuple(sorted({each for each in case.constraints if live.issuperset(SYMBOL.findall(each))}))

    def atom(self, test: Compare) -> Test:
        exact = super().atom(test)
        form = linear_form(Arithmetic("-", test.left, test.right))
        is_steady = form and not any(var.scope == "hidden" or var in self.volatile for var in form)
        if not (form and is_steady) or test.operator in ("!=", "differs"):
            return exact
        above, below = (Bounded(frozenset((var, sign * each) for var, each in form.items())) for sign in (1, -1))
        holding = {"==": (above, below), ">": (above,), ">=": (above,)}.get(test.operator, (below,))
        # A test also fails for what is no number, so only its opposite shows a bound.
        opposite = super().atom(Compare(OPPOSITE[test.operator], test.left, test.right))

        def run(case: Valuation) -> tuple[list[Valuation], list[Valuation]]:
            held, failed = exact(case)
            for each in held:
                each.marks += holding
            if test.operator == "==":
                return held, failed
            halves = [opposite(each) for each in failed]
            for each in (each for bounded, _ in halves for each in bounded):
                each.marks += (below if holding == (above,) else above,)
            return held, [each for half in halves for side in half for each in side]

        return run


def linear_form(expression: Expr) -> dict[Var, Number] | None:
    """The coefficient of each variable, if it is linear."""
    if isinstance(expression, Var):
        return {expression: 1}
    if isinstance(expression, Value):
        return {} if expression.is_number else None
    if not isinstance(expression, Arithmetic):
        return None
    left, right = linear_form(expression.left), linear_form(expression.right)
    if left is None or right is None:
        return None
    if expression.operator in ("+", "-"):
        sign = 1 if expression.operator == "+" else -1
        summed = {var: left.get(var, 0) + sign * right.get(var, 0) for var in (*left, *right)}
        return {var: each for var, each in summed.items() if each}
    for form, factor in ((left, expression.right), (right, expression.left)):
        if expression.operator == "*" and isinstance(factor, Value):
            return {var: each * factor.data for var, each in form.items() if factor.data}
    return None


def exhausted(labels: Iterable[tuple[Hashable, ...]]) -> Iterator[tuple[Bounded, set[Moved]]]:
    """Each bound whose form these steps never raise, with the writes that lower it by at least some fixed amount."""
    marks = {mark: None for each in labels for mark in each}
    moves = [each for each in marks if isinstance(each, Moved)]
    for bound in (each for each in marks if isinstance(each, Bounded)):
        factors = dict(bound.form)
        rises = {each: _most(each, factors[each.variable]) for each in moves if each.variable in factors}
        if all(each is not None and each <= 0 for each in rises.values()) and any(rises.values()):
            yield bound, {move for move, each in rises.items() if each}


def _most(move: Moved, factor: Number) -> Number | None:
    limit = move.high if factor > 0 else move.low
    return None if limit is None else limit * factor


def _movement(write: Write, declarations: Mapping[Var, Variable]) -> Moved:
    match write.value:
        case Arithmetic("+", write.target, amount) | Arithmetic("+", amount, write.target):
            return Moved(write.target, *_limits(amount, declarations))
        case Arithmetic("-", write.target, amount):
            low, high = _limits(amount, declarations)
            return Moved(write.target, None if high is None else -high, None if low is None else -low)
    return Moved(write.target)


def _limits(amount: Expr, declarations: Mapping[Var, Variable]) -> tuple[Number | None, Number | None]:
    if isinstance(amount, Value) and amount.is_number:
        return amount.data, amount.data
    declared = declarations.get(amount) if isinstance(amount, Var) else None
    return (declared.low, declared.high) if declared else (None, None)
