"""Reduces a term whose normal form depends on the values in its slots, as `f(X)` does after `eq f(0) = a`.

Maude's equations are applied here one at a time, and each that matches for some of the values gives a case.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, all_of, conjuncts, negation
from workbench.engine.console.matching import Clause, GuardedTerm, equality
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shapes
from workbench.engine.console.signature import Signature, UnreadableError
from workbench.engine.console.value_inspection import Spelling

MAX_DEPTH = 48


class Equations:
    """A module's equations as clauses, in the order in which Maude tries them."""

    def __init__(self, signature: Signature, shapes: Shapes) -> None:
        self.signature, self.shapes, self.spelling = signature, shapes, Spelling(signature)
        self._clauses: dict[Any, list[tuple[Clause, Term]]] = {}

    def of(self, symbol: Any) -> list[tuple[Clause, Term]]:
        if symbol not in self._clauses:
            ordered = sorted(self.spelling.equations.get(symbol, ()), key=lambda each: each.isOwise())
            self._clauses[symbol] = list(map(self._clause, ordered))
        return self._clauses[symbol]

    def _clause(self, equation: Any) -> tuple[Clause, Term]:
        clause = Clause(self.signature, self.shapes, equation.getLhs(), equation.getCondition(), defines=True)
        return clause, terms.own(equation.getRhs())


class SymbolicReduction:
    """Reduces a term to guarded cases.

    In one set of values, for which `is_possible` tells whether a formula holds anywhere. That ends recursions, and
    the guards of the cases are right within that set. Without it, no term may be sensitive.
    """

    def __init__(self, equations: Equations, is_possible: Callable[[Formula], bool] | None) -> None:
        self._equations, self._test = equations, is_possible
        self._signature, self._spelling = equations.signature, equations.spelling
        self.is_general = True  # The cases so far hold for any set of values.

    def cases(self, term: Term, guard: Formula, depth: int = 0) -> Iterator[GuardedTerm]:
        """The normal forms where the guard holds. Raises UnreadableError."""
        if self._test is None or not self._spelling.is_sensitive(term):
            yield GuardedTerm(guard, terms.reduced(term))
        elif depth > MAX_DEPTH:
            raise UnreadableError(f"equations recurse more than {MAX_DEPTH} calls deep")
        elif self._is_possible(guard):
            arguments = terms.arguments(term := terms.own(term))
            yield from self._follow(self._strategy(term.symbol(), len(arguments)), term, arguments, guard, depth)

    def _is_possible(self, guard: Formula) -> bool:
        if isinstance(guard, bool) or self._test is None:
            return guard is not False
        self.is_general = False
        return self._test(guard)

    def _strategy(self, symbol: Any, count: int) -> Sequence[int]:
        """The arguments in the order of their evaluation, counted from 1, and 0 for the term itself."""
        if self._signature.operator(symbol).built_in == "BranchSymbol":
            return 1, 0, 2, 3
        declared = list(symbol.getStrategy())
        return declared if declared and count == symbol.arity() else (*range(1, count + 1), 0)

    def _follow(
        self, strategy: Sequence[int], term: Term, arguments: list[Term], guard: Formula, depth: int
    ) -> Iterator[GuardedTerm]:
        if strategy and (at := strategy[0]):
            for case in self.cases(arguments[at - 1], guard, depth):
                changed = [*arguments[: at - 1], case.term, *arguments[at:]]
                yield from self._follow(strategy[1:], term, changed, case.guard, depth)
            return
        whole = terms.settled(self._signature.rebuild(term, arguments))
        if not self._spelling.is_sensitive(whole):
            yield from self.cases(whole, guard)
            return
        if not strategy:
            yield GuardedTerm(guard, whole)
            return
        for guard_after, result in self._first_that_applies(self._steps(whole, guard, depth), guard):
            if result is None:
                yield from self._follow(strategy[1:], term, arguments, guard_after, depth)
            elif result is whole:
                yield GuardedTerm(guard_after, whole)
            else:
                yield from self.cases(result, guard_after, depth + 1)

    def _steps(self, term: Term, guard: Formula, depth: int) -> Iterator[GuardedTerm]:
        """What the term can become in one step, or the term itself once Maude has reduced it."""
        symbol = term.symbol()
        built_in = self._signature.operator(symbol).built_in
        if built_in == "EqualitySymbol":
            results = symbol.getTermHooks()
            same = equality(self._signature, self._equations.shapes, *term.arguments())
            yield GuardedTerm(same, terms.own(results["equalTerm"]))
            yield GuardedTerm(True, terms.own(results["notEqualTerm"]))
        elif built_in == "BranchSymbol":
            test, *branches = term.arguments()
            truths = symbol.getTermHooks()
            yield from (GuardedTerm(True, each) for at, each in enumerate(branches, 1) if test.equal(truths[str(at)]))
        elif obstacle := self._spelling.obstacle(symbol):
            raise UnreadableError(obstacle)
        elif self._spelling.is_left_to_maude(symbol):
            term.reduce()
            yield GuardedTerm(True, term)
        else:
            if symbol in self._signature.sets:
                yield from self._without_a_repeat(term, self._signature.sets[symbol])
            for clause, result in self._equations.of(symbol):
                for substitution, fill in term.match(clause.pattern, maxDepth=0):
                    for match in clause.complete(substitution, partial(self.cases, depth=depth + 1), guard):
                        yield GuardedTerm(match.guard, fill(match.instance(result)))

    def _without_a_repeat(self, term: Term, sort: Any) -> Iterator[GuardedTerm]:
        """Applies the equation `S, S = S`. Matching would compare every two subsets, where the members are enough."""
        members = list(term.arguments())
        for first, second in combinations([at for at, each in enumerate(members) if each.leq(sort)], 2):
            rest = members[:second] + members[second + 1 :]
            same = equality(self._signature, self._equations.shapes, members[first], members[second])
            yield GuardedTerm(same, self._signature.rebuild(term, rest) if len(rest) > 1 else rest[0])

    def _first_that_applies(
        self, steps: Iterator[GuardedTerm], guard: Formula
    ) -> Iterator[tuple[Formula, Term | None]]:
        """Each step where no earlier one applies, and None where none does."""
        known = set(conjuncts(guard))
        for needed, result in steps:
            test = all_of(each for each in conjuncts(needed) if each not in known)
            taken, left = all_of((guard, test)), all_of((guard, negation(test)))
            if test is not True and not self._is_possible(taken):
                continue
            if not self._is_possible(left):
                yield guard, result
                return
            yield taken, result
            guard = left
        yield guard, None
