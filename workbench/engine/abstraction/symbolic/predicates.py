"""Predicate abstraction of unknown amounts: one input for each bound that a test puts on a linear sum of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.evaluation import SYMBOL
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Circuit, Signal, TernarySimulation
from workbench.engine.candidates import limits_of
from workbench.engine.linear import CONSTANT, Form
from workbench.engine.maude.encoding import nest, term_of
from workbench.engine.maude.interpreter import Tree
from workbench.engine.zones.formulas import form_of
from workbench.model.expressions import Number
from workbench.model.rules import Variable
from workbench.workers.jobs import WorkerError

Terms: TypeAlias = tuple[tuple[int, Number], ...]  # Slots with their factors, of which the first is 1.
LowerBound: TypeAlias = tuple[Number, bool]  # With whether it is strict.

_MOST_DERIVATIONS = 3  # A counter would give a new predicate for each of its steps.


class LinearPredicate(NamedTuple):
    """The sum of the terms is above the bound. `depth` counts the writes through which it was derived from a test."""

    terms: Terms
    bound: LowerBound
    depth: int

    def formula(self) -> str:
        """The predicate as a formula of Maude's, and as a plain ordering if it is one."""
        bound, is_strict = self.bound
        sides: tuple[list[str], list[str]] = [], [str(bound)] if bound else []
        for slot, factor in self.terms:
            sides[factor < 0].append(f"x({slot})" if abs(factor) == 1 else f"product({abs(factor)},x({slot}))")
        left, right = (nest("sum", each, "0") for each in sides)
        return f"{'positive' if is_strict else 'nonnegative'}(difference({left},{right}))"


class Predicates:
    """Turns Maude's formulas over unknown amounts into signals. The amount `x(N)` is that of the slot N.

    Each bound of a sum is defined between its neighbours, so that no values of the inputs contradict each other.
    Bounds of different sums can.
    """

    def __init__(self, circuit: Circuit, is_choice: Callable[[int], bool], declared: Callable[[int], Variable]) -> None:
        self.by_input: dict[Signal, LinearPredicate] = {}
        self._signals: dict[Signal, Signal] = {}  # That of each predicate, by its input.
        self._circuit = circuit
        self._is_choice = is_choice
        self._declared = declared
        self._scales: dict[Terms, tuple[list[LowerBound], list[Signal]]] = defaultdict(lambda: ([], []))

    def holds(self, formula: Tree) -> Signal:
        """The signal that a formula holds. What is not linear may go either way."""
        circuit = self._circuit
        if isinstance(formula, str):
            return YES if formula == "yes" else NO
        if (operator := formula[0]) == "neg":
            return -self.holds(formula[1])
        if operator in ("both", "either"):
            return (circuit.both if operator == "both" else circuit.either)(*map(self.holds, formula[1:]))
        if operator in ("positive", "nonnegative", "zero") and (form := linear(formula[1])) is not None:
            above = self.above(form, operator == "positive")
            return circuit.both(above, -self.above(form, True)) if operator == "zero" else above
        return circuit.input(is_choice=True)

    def above(self, form: Mapping[int, Number], is_strict: bool, depth: int = 0) -> Signal:
        """Whether the form is above zero, or unless `is_strict` at least zero."""
        constant = form.get(CONSTANT, 0)
        listed = sorted((slot, factor) for slot, factor in form.items() if factor and slot != CONSTANT)
        if not listed:
            return YES if constant > 0 or (constant == 0 and not is_strict) else NO
        if (first := listed[0][1]) < 0:
            return -self.above({slot: -factor for slot, factor in form.items()}, not is_strict, depth)
        scale = 1 if first == 1 else 1 / Fraction(first)
        bound = -constant * scale, is_strict
        low, high = limits_of(self._declared(listed[0][0])) if len(listed) == 1 else (None, None)
        if low is not None and bound <= (low, False):
            return YES
        if high is not None and bound >= (high, True):
            return NO
        return self._signal(LinearPredicate(tuple((slot, factor * scale) for slot, factor in listed), bound, depth))

    def contradiction(
        self, given: Collection[Signal], can_all_hold: Callable[[frozenset[str]], bool]
    ) -> frozenset[Signal]:
        """A few predicates that these values of inputs settle in a way that no amounts do, if there are such."""
        own = sorted(abs(each) for each in given if abs(each) in self.by_input)
        if all(len(self.by_input[each].terms) == 1 for each in own):
            return frozenset()
        facts: dict[Signal, str] = {}
        simulation = TernarySimulation.of(self._circuit, given)
        for bit in own:
            signal, formula = self._signals[bit], self.by_input[bit].formula()
            if (holds := simulation.value(signal)) is not None:
                facts |= {signal: formula} if holds else {-signal: f"neg({formula})"}
        if can_all_hold(frozenset(facts.values())):
            return frozenset()
        for signal in list(facts):
            if not can_all_hold(frozenset(formula for each, formula in facts.items() if each != signal)):
                del facts[signal]
        return frozenset(facts)

    def _signal(self, predicate: LinearPredicate) -> Signal:
        circuit, (bounds, signals) = self._circuit, self._scales[predicate.terms]
        if (at := bisect_left(bounds, predicate.bound)) < len(bounds) and bounds[at] == predicate.bound:
            return signals[at]
        is_choice = any(self._is_choice(slot) for slot, _ in predicate.terms)
        looser, tighter = signals[at - 1] if at else YES, signals[at] if at < len(signals) else NO
        is_kept = is_choice or predicate.depth <= _MOST_DERIVATIONS
        own = circuit.input(is_choice or not is_kept)
        signal = circuit.either(tighter, circuit.both(looser, own))
        if is_kept:
            self.by_input[own], self._signals[own] = predicate, signal
            bounds.insert(at, predicate.bound)
            signals.insert(at, signal)
        return signal


@lru_cache(maxsize=20_000)
def linear(amount: Tree) -> Form | None:
    """The amount as a linear form over slots, if it is one."""
    try:
        return form_of(amount, {int(each): int(each) for each in SYMBOL.findall(term_of(amount))})
    except (WorkerError, ZeroDivisionError):
        return None
