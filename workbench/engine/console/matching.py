"""Matches a pattern and its condition against a shape. Maude decides what it can, and the rest is a formula."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, all_of, any_of, equation, negation
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shapes
from workbench.engine.console.signature import Signature


class Test(NamedTuple):
    kind: str  # "equal", "differ", "match" (left is the pattern) or "sort" (right is the sort).
    left: Term
    right: Any


class Match(NamedTuple):
    guard: Formula
    substitutions: tuple[Any, ...]

    def instance(self, term: Term) -> Term:
        for substitution in self.substitutions:
            term = substitution.instantiate(term)
        return term

    def value(self, term: Term) -> Term:
        (term := self.instance(term)).reduce()
        return term


class Clause:
    """Maude compares terms as they are written, and two slots can be equal without looking it. So in the patterns,
    every SMT subterm but a new variable, and every repeated variable that can hold one, becomes an equality test.
    """

    def __init__(
        self, signature: Signature, shapes: Shapes, pattern: Term, condition: Iterable[Any], given: Iterable[Term] = ()
    ) -> None:
        self._signature, self._shapes = signature, shapes
        self._known = set(given)
        self._stand_ins = 0
        self._tests: list[Test] = []
        self.bound: list[Term] = []
        self.obstacle = ""  # Why it cannot be applied symbolically.
        self.pattern = self._add_pattern(pattern, None)
        for fragment in condition:
            self._add_fragment(fragment)

    def use(self, *used: Term) -> None:
        """A variable that nothing has bound stands for any value, which only SMT sorts can."""
        for variable in terms.variables_in(*used):
            if variable not in self._known and not self._signature.smt_sort(variable):
                self.obstacle = f"nothing binds {variable}, which has no SMT sort"
            self._known.add(variable)

    def complete(self, substitution: Any) -> Iterator[Match]:
        """The ways in which the condition can hold after a match of `pattern`. Raises UnreadableError."""
        return self._solve(0, Match(True, (substitution,)))

    def _add_fragment(self, fragment: Any) -> None:
        left, *right = terms.sides(fragment)
        if isinstance(fragment, maude.RewriteCondition):
            self.obstacle = "its condition rewrites"
        elif isinstance(fragment, maude.SortTestCondition):
            self.use(left)
            self._tests.append(Test("sort", left, fragment.getSort()))
        elif isinstance(fragment, maude.AssignmentCondition):
            self.use(*right)
            self._add_pattern(left, *right)
        else:
            self.use(left, *right)
            self._tests += tests_of(fragment)

    def _add_pattern(self, pattern: Term, subject: Term | None) -> Term:
        equalities: list[Test] = []
        pattern = self._linear(terms.own(pattern), equalities)
        if subject is not None:
            self._tests.append(Test("match", pattern, subject))
        self.use(*(test.right for test in equalities))
        self._tests += equalities
        return pattern

    def _linear(self, term: Term, equalities: list[Test]) -> Term:
        if term.isVariable() and term not in self._known:
            self._known.add(term.copy())
            self.bound.append(term.copy())
            return term
        if self._signature.smt_sort(term) or (term.isVariable() and self._signature.can_hold_smt(term)):
            self._stand_ins += 1
            sort = term.symbol().getRangeSort()
            stand_in = self._signature.module.parseTerm(f"#same{self._stand_ins}:{str(sort).replace(',', '`,')}")
            equalities.append(Test("equal", stand_in, term))
            return stand_in
        before = len(equalities)
        arguments = [self._linear(argument, equalities) for argument in term.arguments()]
        return term if len(equalities) == before else self._signature.rebuild(term, arguments)

    def _solve(self, first: int, match: Match) -> Iterator[Match]:
        for index in range(first, len(self._tests)):
            kind, left, right = self._tests[index]
            if kind == "match":
                subject = match.value(right)
                for substitution, _ in subject.match(match.instance(left)):
                    yield from self._solve(index + 1, Match(match.guard, (*match.substitutions, substitution)))
                return
            if kind == "sort":
                holds: Formula = bool(match.value(left).leq(right))
            else:
                holds = self._equality(match.value(left), match.value(right))
            if (guard := all_of((match.guard, negation(holds) if kind == "differ" else holds))) is False:
                return
            match = Match(guard, match.substitutions)
        yield match

    def _equality(self, left: Term, right: Term) -> Formula:
        signature = self._signature
        if not signature.can_hold_smt(left):
            return bool(left.equal(right))
        if signature.smt_sort(left) and signature.smt_sort(left) == signature.smt_sort(right):
            return equation(signature.formula_of(left), signature.formula_of(right))
        shape, values = self._shapes.split(right)
        slots = list(map(signature.term_of, shape.slots))
        return any_of(
            all_of(map(equation, (signature.formula_of(found.value(slot)) for slot in slots), values))
            for found, _ in left.match(shape.term.copy())
        )


def tests_of(fragment: Any) -> list[Test]:
    """An equality in a condition. One that asserts Maude's `==` or `=/=` is about values, not about their spelling."""
    left, right = terms.sides(fragment)
    return _asserted(left, right) if str(right) in ("true", "(true).Bool") else [Test("equal", left, right)]


def _asserted(term: Term, true: Term) -> list[Test]:
    name = str(term.symbol())
    if name == "_and_" and str(term.symbol().getRangeSort()) == "Bool":
        return [test for argument in terms.arguments(term) for test in _asserted(argument, true)]
    if name in ("_==_", "_=/=_"):
        return [Test("equal" if name == "_==_" else "differ", *terms.arguments(term))]
    return [Test("equal", term, true)]
