"""Runs one action on a set of states, depth first along the way that a witness takes through its tests."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.evaluation import Evaluator, Held, Valuation
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.symbolic.witnesses import NEEDED, WitnessStep
from workbench.model.expressions import And, Expr, Not, Or
from workbench.model.plain import PlainStep, branch
from workbench.model.steps import Branch, Write

_MOST_CASES = 4


class _Demand(NamedTuple):
    """The test of a branch, or a part of it, must have this outcome."""

    fork: Branch
    test: Expr
    outcome: bool


_Rest: TypeAlias = "tuple[PlainStep | _Demand, _Rest] | None"  # What is still to come, as a linked list.
_Way: TypeAlias = tuple[Valuation, Iterable[PlainStep | _Demand]]


def follow(model: AbstractModel, step: WitnessStep, before: Valuation) -> list[Valuation]:
    """A few of the cases that the step can end in, those nearest to the witness first."""
    whole = branch(model.guard_of(step.action), model.cone.steps[step.action])
    pending = [(before, _prepended([_Demand(whole, whole.condition, True), *whole.then], None))]
    finished: list[Valuation] = []
    while pending and len(finished) < _MOST_CASES:
        case, rest = pending.pop()
        if rest is None:
            model.forget_choices(case)
            finished.append(case)
        else:
            ways = list(_ways(model.evaluator, step, rest[0], case))
            pending += [(each, _prepended(ahead, rest[1])) for each, ahead in reversed(ways)]
    return finished


def distance(evaluator: Evaluator, case: Valuation, step: WitnessStep) -> int:
    """In how many values the case differs from the state of the witness."""
    values = case.values.items()
    return sum(not any(step.agrees(slot, term) for term in evaluator.options(slot, held)) for slot, held in values)


def _ways(evaluator: Evaluator, step: WitnessStep, first: PlainStep | _Demand, case: Valuation) -> Iterator[_Way]:
    """The ways past one step or demand, the likeliest first."""
    evaluator.spend(1)
    match first:
        case Branch(test, then, otherwise):
            agreement = step.agreement(first, test, True)
            for outcome in (agreement >= 0, agreement < 0)[: 1 if abs(agreement) == NEEDED else 2]:
                yield case.fork(), [_Demand(first, test, outcome), *(then if outcome else otherwise)]
            return
        case _Demand(fork, Not(operand), outcome):
            yield case, [_Demand(fork, operand, not outcome)]
            return
        case _Demand(fork, And() | Or() as test, outcome):
            # What is not understood comes last, so that a path rests on it only where it has to.
            ranked = sorted(
                test.operands, key=lambda each: (-step.agreement(fork, each, outcome), evaluator.is_guess(each))
            )
            demands = [_Demand(fork, each, outcome) for each in ranked]
            is_each_needed = isinstance(test, And) == outcome
            yield from [(case, demands)] if is_each_needed else ((case.fork(), [each]) for each in demands)
            return
        case _Demand(_, test, outcome):
            cases = evaluator.test(test)(case)[not outcome]
        case _:
            cases = evaluator.program([first])([case])
            if len(cases) > 1 and isinstance(first, Write) and (term := step.result(first)):
                slot = evaluator.slot(first.target)
                cases = [each for each in cases if _is_like(evaluator.held(each, slot), term)] or cases
    nearest = sorted(cases, key=lambda each: distance(evaluator, each, step)) if len(cases) > 1 else cases
    yield from ((each, ()) for each in nearest)


def _prepended(items: Iterable[PlainStep | _Demand], rest: _Rest) -> _Rest:
    for item in reversed(list(items)):
        rest = item, rest
    return rest


def _is_like(held: Held, term: str) -> bool:
    """Unknown amounts are numbered differently in the two searches."""
    return held == term or ("x(" in term and "x(" in str(held))
