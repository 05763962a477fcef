"""Runs commands on sets of states. Maude says what each operator gives; each test narrows the values that are left."""

import re
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import count
from typing import TypeAlias

from workbench.engine.abstraction.effort import EffortMeter
from workbench.engine.abstraction.orderings import can_be_ordered
from workbench.engine.candidates import Candidates
from workbench.engine.maude.encoding import Encoder, term_of
from workbench.engine.maude.interpreter import Tree, evaluate
from workbench.engine.maude.tables import OperatorTable
from workbench.ir.live_variables import Forget
from workbench.ir.observations import Woken
from workbench.model.expressions import (
    TRUE,
    And,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    Not,
    Number,
    Or,
    Value,
    Var,
    any_of,
    variables_in,
)
from workbench.model.plain import Drift, PlainStep, branch, is_numeric
from workbench.model.rules import Variable
from workbench.model.steps import Branch, Write

# A term, or the candidates that a variable may still have, as bits.
Held: TypeAlias = str | int
# What a path has found out, newest first: (slot, held, earlier). A slot of -1 stands for a formula.
Trail: TypeAlias = tuple[int, Held, "Trail"] | None
Test: TypeAlias = Callable[["Valuation"], tuple[list["Valuation"], list["Valuation"]]]
Program: TypeAlias = Callable[[list["Valuation"]], list["Valuation"]]

SYMBOL = re.compile(r"x\((\d+)\)")
GENERATION = 1 << 20  # An unknown amount is numbered by its variable, plus a multiple of this if that number is in use.
_SOLVER_EFFORT = 250
_ORDERING_EFFORT = 20
_MOST_CASES = 24  # Past this many, the cases of one command are joined.


class Valuation:
    """A set of states. A variable that is not listed has its default if it has one, and otherwise any value."""

    __slots__ = ("changed", "constraints", "marks", "trail", "unsure", "values")

    def __init__(self, values: dict[int, Held], constraints: tuple[str, ...] = ()) -> None:
        self.values = values
        self.constraints = constraints  # Formulas over the unknown amounts.
        self.trail: Trail = None
        self.unsure = False  # It rests on the outcome of something that is not understood.
        self.changed: tuple[int, ...] = ()
        self.marks: tuple[Hashable, ...] = ()

    def fork(self) -> "Valuation":
        clone = Valuation(self.values.copy(), self.constraints)
        clone.trail, clone.unsure, clone.changed, clone.marks = self.trail, self.unsure, self.changed, self.marks
        return clone


@lru_cache(maxsize=200_000)
def reduced(term: str) -> str:
    return term_of(tree_for(term))


@lru_cache(maxsize=20_000)
def tree_for(term: str) -> Tree:
    return evaluate(term)


class Evaluator(EffortMeter):
    """Compiles tests and steps into functions on valuations.

    `defaults` are the values of the variables that are known where a valuation does not list them.
    """

    def __init__(
        self,
        encoder: Encoder,
        declarations: Mapping[Var, Variable],
        candidates: Candidates,
        defaults: Callable[[Var], Value | None],
        unknowns: Container[Var],
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.is_guessing = True  # Otherwise the cases that rest on something unknown may be dropped.
        self.defaults: dict[int, str] = {}
        self._declarations = declarations
        self._candidates = candidates
        self._default_of = defaults
        self._unknowns = unknowns
        self._slots: dict[Var, int] = {}
        self._unsure: set[int] = set()
        self._readings: set[int] = set()
        self._terms: dict[int, list[str]] = {}
        self._tests: dict[Expr, Test] = {}
        self._tables = cache(partial(OperatorTable, reduce=reduced))
        self._guesses: dict[Expr, bool] = {}
        self._satisfiable: dict[frozenset[str], bool] = {}

    def slot(self, var: Var) -> int:
        if var not in self._slots:
            slot = self._slots[var] = self.encoder.index(var)
            if (default := self._default_of(var)) is not None:
                self.defaults[slot] = self.encoder.value(default)
            if var in self._unknowns:
                self._unsure.add(slot)
        return self._slots[var]

    def is_guess(self, expression: Expr) -> bool:
        """Whether it reads the outcome of something that is not understood."""
        if (is_guess := self._guesses.get(expression)) is None:
            is_guess = self._guesses[expression] = any(var in self._unknowns for var in variables_in(expression))
        return is_guess

    def table(self, node: Compare | Arithmetic) -> OperatorTable:
        """What the node's operator gives for each pair of terms in place of its operands."""
        return self._tables(self.encoder.operation(node, "{0}", "{1}"))

    def as_written(self, slot: int, term: str) -> str:
        """A variable that is declared as a number keeps its amounts in their plainest spelling."""
        is_respelt = term[0] == "r" and is_numeric(self.encoder.variables[slot], self.encoder.declarations)
        return reduced(f"plain({term})") if is_respelt else term

    def terms(self, slot: int) -> list[str]:
        if slot not in self._terms:
            self._terms[slot] = self._candidates.terms(self.encoder.variables[slot], self.encoder)
        return self._terms[slot]

    def restrict(self, slot: int, terms: list[str]) -> None:
        """Gives a reading of the calendar these candidates. They depend on one another, so no join widens them."""
        self._terms[slot] = terms
        self._readings.add(slot)

    def held(self, case: Valuation, slot: int) -> Held:
        return case.values.get(slot) or self.defaults.get(slot) or (1 << len(self.terms(slot))) - 1

    def options(self, slot: int, held: Held) -> list[str]:
        return [held] if isinstance(held, str) else [term for at, term in enumerate(self.terms(slot)) if held >> at & 1]

    def put(self, case: Valuation, slot: int, term: str) -> None:
        before = case.values.get(slot) or self.defaults.get(slot)
        if before != term and not (isinstance(before, int) and self.options(slot, before) == [term]):
            case.changed += (slot,)
        if self.defaults.get(slot) == term:
            case.values.pop(slot, None)
        else:
            case.values[slot] = term

    def narrow(self, case: Valuation, slot: int, held: Held) -> Valuation:
        case.values[slot] = held
        case.trail = (slot, held, case.trail)
        case.unsure |= slot in self._unsure
        return case

    def test(self, condition: Expr) -> Test:
        """A function that uses up a valuation, and gives its parts in which the condition holds and fails."""
        if condition not in self._tests:
            self._tests[condition] = self._new_test(condition)
        return self._tests[condition]

    def program(self, steps: Iterable[PlainStep]) -> Program:
        parts = [self._step(step) for step in steps]

        def run(cases: list[Valuation]) -> list[Valuation]:
            for part in parts:
                if cases := cases if self.is_guessing else [each for each in cases if not each.unsure]:
                    self.spend(len(cases))
                    cases = part(cases)
            return cases

        return run

    def values_of(self, expression: Expr, case: Valuation) -> Iterator[tuple[str, Valuation]]:
        """Each value that the expression can have, with the part of the valuation in which it does."""
        if isinstance(expression, Value):
            yield self.encoder.value(expression), case
        elif isinstance(expression, Var):
            yield from self._bound(self.slot(expression), case)
        elif isinstance(expression, Conditional):
            for side, cases in zip(
                (expression.then, expression.otherwise), self.test(expression.test)(case), strict=True
            ):
                yield from (pair for each in cases for pair in self.values_of(side, each))
        else:
            assert isinstance(expression, Arithmetic | Compare)
            table = self.table(expression)
            for left, first in self.values_of(expression.left, case):
                for right, second in self.values_of(expression.right, first):
                    yield table[left, right], second

    def solution(self, formulas: Sequence[str], declared: Callable[[int], Variable]) -> Mapping[int, Number] | None:
        """Amounts for which all the formulas hold. Raises UndecidableError."""
        from workbench.engine.smt import solve

        self.effort += _SOLVER_EFFORT
        numbers = sorted({int(each) for formula in formulas for each in SYMBOL.findall(formula)})
        return solve(("both", "yes", *map(tree_for, formulas)), {each: declared(each) for each in numbers})

    def can_all_hold(self, formulas: frozenset[str]) -> bool:
        """Whether the formulas over unknown amounts are not proved to contradict each other."""
        if formulas not in self._satisfiable:
            self.effort += _ORDERING_EFFORT
            is_possible = can_be_ordered(formulas, self.symbol_declaration)
            self._satisfiable[formulas] = self._is_solvable(sorted(formulas)) if is_possible is None else is_possible
        return self._satisfiable[formulas]

    def symbol_declaration(self, symbol: int) -> Variable:
        var = self.encoder.variables[symbol % GENERATION]
        return self._declarations.get(var) or Variable(var)

    @staticmethod
    def unused_symbol(case: Valuation, slot: int) -> int:
        used = " ".join([*(each for each in case.values.values() if isinstance(each, str)), *case.constraints])
        return next(each for each in count(slot, GENERATION) if f"x({each})" not in used)

    def tidy(self, case: Valuation) -> None:
        """Drops the constraints that no longer bear on any value."""
        live = {each for held in case.values.values() if isinstance(held, str) for each in SYMBOL.findall(held)}
        self.effort += len(case.constraints) ** 2
        case.constraints = tuple(sorted(_linked(case.constraints, live)))

    def write(self, step: Write) -> Program:
        slot = self.slot(step.target)

        def run(cases: list[Valuation]) -> list[Valuation]:
            results = [pair for case in cases for pair in self.values_of(step.value, case)]
            for term, case in results:
                self.put(case, slot, self.as_written(slot, term))
            return self._merged([case for _, case in results])

        return run

    def atom(self, test: Compare) -> Test:
        on_left, on_right = isinstance(test.left, Var), isinstance(test.right, Var)
        if test.left == test.right or not (on_left or on_right):
            return lambda case: self._decided(self.values_of(test, case))
        # The variable that is the more likely to be free keeps its set of values, and the other side is worked out.
        on_left = isinstance(test.left, Var) and not (on_right and test.left.scope in ("hidden", "state"))
        free, other = (test.left, test.right) if on_left else (test.right, test.left)
        assert isinstance(free, Var)
        slot, answers_to, tables = self.slot(free), self.table(test), dict[str, tuple[int, int]]()

        def outcome(ours: str, theirs: str) -> str:
            return answers_to[(ours, theirs) if on_left else (theirs, ours)]

        def run(whole: Valuation) -> tuple[list[Valuation], list[Valuation]]:
            results: list[tuple[str, Valuation]] = []
            for theirs, case in self.values_of(other, whole):
                if isinstance(held := self.held(case, slot), str):
                    results.append((outcome(held, theirs), case))
                    continue
                if theirs not in tables:
                    answers = [outcome(each, theirs) for each in self.terms(slot)]
                    tables[theirs] = _bits(answers, "yes"), _bits(answers, "no")
                yes, no = tables[theirs]
                if held & yes == held or held & no == held:
                    results.append(("yes" if held & yes else "no", case))
                    continue
                for truth, part in (("yes", held & yes), ("no", held & no)):
                    results += [(truth, self.narrow(case.fork(), slot, part))] if part else []
                if rest := held & ~yes & ~no:
                    case.values[slot] = rest
                    results += [(outcome(ours, theirs), each) for ours, each in self._bound(slot, case)]
            return self._decided(results)

        return run

    def _bound(self, slot: int, case: Valuation) -> Iterator[tuple[str, Valuation]]:
        if isinstance(held := self.held(case, slot), str):
            yield held, case
            return
        for term in self.options(slot, held):
            if "x(" in term:
                term = f"{term[0]}(x({self.unused_symbol(case, slot)}))"
            self.effort += 1
            yield term, self.narrow(case.fork(), slot, term)

    def _decided(self, results: Iterable[tuple[str, Valuation]]) -> tuple[list[Valuation], list[Valuation]]:
        holding: list[Valuation] = []
        failing: list[Valuation] = []
        for truth, case in results:
            if truth == "yes" or truth == "no":
                (holding if truth == "yes" else failing).append(case)
                continue
            sides = [(holding, truth), (failing, reduced(f"neg({truth})"))]
            possible = [(side, formula) for side, formula in sides if self._can_hold(formula, case.constraints)]
            for side, formula in possible:
                side.append(part := case.fork())
                if len(possible) > 1:
                    part.constraints, part.trail = (*case.constraints, formula), (-1, formula, case.trail)
        return holding, failing

    def _can_hold(self, formula: str, constraints: tuple[str, ...]) -> bool:
        self.effort += len(constraints)
        return self.can_all_hold(frozenset([formula, *_linked(constraints, set(SYMBOL.findall(formula)))]))

    def _is_solvable(self, formulas: Sequence[str]) -> bool:
        from workbench.engine.smt import UndecidableError

        try:
            return self.solution(formulas, self.symbol_declaration) is not None
        except UndecidableError:
            return True

    def _new_test(self, condition: Expr) -> Test:
        if isinstance(condition, Not):
            inner = self.test(condition.operand)
            return lambda case: inner(case)[::-1]
        if isinstance(condition, Compare):
            return self.atom(condition)
        if not isinstance(condition, And | Or):
            return (lambda case: ([case], [])) if condition == TRUE else (lambda case: ([], [case]))
        # What is not understood comes last, so that a path rests on it only where it has to.
        ordered = sorted(condition.operands, key=self.is_guess)
        parts, goes_on = [self.test(each) for each in ordered], int(isinstance(condition, Or))

        def run(case: Valuation) -> tuple[list[Valuation], list[Valuation]]:
            open_still, settled = [case], list[Valuation]()
            for part in parts:
                halves = [part(each) for each in open_still]
                self.spend(len(halves))
                settled += [each for half in halves for each in half[1 - goes_on]]
                open_still = self._merged([each for half in halves for each in half[goes_on]])
            return (settled, open_still) if goes_on else (open_still, settled)

        return run

    def _step(self, step: PlainStep) -> Program:
        if isinstance(step, Write):
            return self.write(step)
        if isinstance(step, Drift):
            return self._step(drift_as_branch(step))
        if isinstance(step, Forget):
            return partial(self._without, [self.slot(var) for var in step.variables])
        if not isinstance(step, Branch):
            return partial(self._marked, mark=Woken(step.task) if isinstance(step, Woken) else step)
        test, then, otherwise = self.test(step.condition), self.program(step.then), self.program(step.otherwise)

        def run(cases: list[Valuation]) -> list[Valuation]:
            halves = [test(case) for case in cases]
            ours, theirs = ([case for half in halves for case in half[side]] for side in (0, 1))
            return self._merged(then(ours) + otherwise(theirs))

        return run

    def _without(self, slots: list[int], cases: list[Valuation]) -> list[Valuation]:
        """Forgets these slots in the cases. Cases that differed only in them become one."""
        is_changed = False
        for case in cases:
            gone = [case.values.pop(slot) for slot in slots if slot in case.values]
            is_changed |= bool(gone)
            if case.constraints and any(isinstance(each, str) and "x(" in each for each in gone):
                self.tidy(case)
        if not is_changed or len(cases) < 2:
            return cases
        distinct: dict[Hashable, Valuation] = {}
        for case in cases:
            key = frozenset(case.values.items()), case.constraints, frozenset(case.marks), case.unsure
            if (first := distinct.setdefault(key, case)) is not case:
                first.changed = tuple({*first.changed, *case.changed})
        return list(distinct.values())

    @staticmethod
    def _marked(cases: list[Valuation], mark: Hashable) -> list[Valuation]:
        for case in cases:
            case.marks += (mark,)
        return cases

    def _merged(self, cases: list[Valuation]) -> list[Valuation]:
        """Joins cases that have written the same into one that covers them all, once there are many."""
        if len(cases) <= _MOST_CASES:
            return cases
        joined: dict[Hashable, Valuation] = {}
        for case in cases:
            terms = frozenset(
                each for each in case.values.items() if isinstance(each[1], str) or each[0] in self._readings
            )
            first = joined.setdefault((terms, case.constraints, frozenset(case.marks), case.unsure), case)
            for slot, held in list(first.values.items()) if first is not case else ():
                if isinstance(held, int):
                    other = case.values.get(slot)
                    first.values[slot] = held | other if isinstance(other, int) else self.held(Valuation({}), slot)
            first.changed = tuple({*first.changed, *case.changed})
        self.spend(sum(1 + len(each.values) // 16 for each in cases))
        return list(joined.values())


def drift_as_branch(step: Drift) -> PlainStep:
    """The reading takes the outcome if that lies in the direction of the push."""
    beyond = Compare(">" if step.rises else "<", step.outcome, step.target)
    is_unset = Not(any_of(Compare(each, step.target, Value("integer", 0)) for each in ("<", ">=")))
    return branch(any_of([is_unset, beyond]), [Write(step.target, step.outcome)])


def _linked(formulas: Sequence[str], symbols: set[str]) -> set[str]:
    """The formulas that bear on the symbols, also through one another."""
    kept: set[str] = set()
    while more := [each for each in formulas if each not in kept and not symbols.isdisjoint(_symbols_in(each))]:
        kept.update(more)
        symbols = symbols.union(*map(_symbols_in, more))
    return kept


@lru_cache(maxsize=20_000)
def _symbols_in(formula: str) -> frozenset[str]:
    return frozenset(SYMBOL.findall(formula))


def _bits(answers: list[str], truth: str) -> int:
    return sum(1 << at for at, each in enumerate(answers) if each == truth)
