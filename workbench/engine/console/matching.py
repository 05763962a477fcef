"""Matches a pattern and its condition against a shape. Maude decides what it can, and the rest is a formula."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, all_of, any_of, equation, negation, private_name
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shapes
from workbench.engine.console.signature import Signature


class ConditionFragment(NamedTuple):
    kind: str  # "equal", "differ", "match" (left is the pattern) or "sort" (right is the sort).
    left: Term
    right: Any


class GuardedTerm(NamedTuple):
    guard: Formula
    term: Term


# The normal forms of a term where a guard holds, each with that guard or a narrower one.
Evaluate: TypeAlias = Callable[[Term, Formula], Iterator[GuardedTerm]]


class Match(NamedTuple):
    guard: Formula
    substitution: Any

    def instance(self, term: Term) -> Term:
        return self.substitution.instantiate(term)

    def extended(self, guard: Formula, substitution: Any) -> "Match":
        """The match with a further substitution, merged into one.

        One after the other would also replace the namesakes of its variables in the values.
        """
        return Match(guard, _substitution_of(*self.substitution, *substitution))


def _substitution_of(*pairs: tuple[Term, Term]) -> Any:
    return maude.Substitution([name for name, _ in pairs], [value.copy() for _, value in pairs])


class Clause:
    """A pattern and its condition, prepared for symbolic matching.

    Maude compares terms as they are written, and two slots can be equal without looking it. So in the patterns,
    every SMT subterm but a new variable, and every repeated variable that can hold one, becomes an equality test.
    """

    def __init__(
        self,
        signature: Signature,
        shapes: Shapes,
        pattern: Term,
        condition: Iterable[Any],
        given: Iterable[Term] = (),
        defines: bool = False,
    ) -> None:
        """Prepares the clause.

        The pattern of an equation `defines` its top operator, which stays even if it has an SMT sort.
        """
        self._signature, self._shapes = signature, shapes
        self._known = set(given)
        self._stand_ins = 0
        self._tests: list[ConditionFragment] = []
        self.bound: list[Term] = []
        self.obstacle = ""  # Why it cannot be applied symbolically.
        self.pattern = self._add_pattern(pattern, None, defines)
        for fragment in condition:
            self._add_fragment(fragment)

    def use(self, *used: Term) -> None:
        """Notes the variables of these terms.

        One that nothing has bound stands for any value, which only SMT sorts can.
        """
        for variable in terms.variables_in(*used):
            if variable not in self._known and not self._signature.smt_sort(variable):
                self.obstacle = f"nothing binds {variable}, which has no SMT sort"
            self._known.add(variable)

    def complete(self, substitution: Any, evaluate: Evaluate, guard: Formula = True) -> Iterator[Match]:
        """The ways in which the condition can hold after a match of `pattern`. Raises UnreadableError."""
        if self._signature.has_memberships:
            # Instantiating resets the sorts in the values, which are parts of the matched term unless they are copied.
            substitution = _substitution_of(*substitution)
        return self._solve(0, Match(guard, substitution), evaluate)

    def _add_fragment(self, fragment: Any) -> None:
        left, *right = terms.sides(fragment)
        if isinstance(fragment, maude.RewriteCondition):
            self.obstacle = "its condition rewrites"
        elif isinstance(fragment, maude.SortTestCondition):
            self.use(left)
            self._tests.append(ConditionFragment("sort", left, fragment.getSort()))
        elif isinstance(fragment, maude.AssignmentCondition):
            self.use(*right)
            self._add_pattern(left, *right)
        else:
            self.use(left, *right)
            self._tests += self._tests_of(left, *right)

    def _tests_of(self, left: Term, right: Term) -> list[ConditionFragment]:
        """The tests that an equality in a condition comes to.

        An equality that asserts Maude's `==` or `=/=` needs no cases, and so serves every state of a shape.
        """
        symbol = left.symbol()
        if str(right) in ("true", "(true).Bool"):
            if str(symbol) == "_and_" and str(symbol.getRangeSort()) == "Bool":
                return [test for argument in terms.arguments(left) for test in self._tests_of(argument, right)]
            if self._signature.operator(symbol).built_in == "EqualitySymbol":
                return [ConditionFragment("equal" if str(symbol) == "_==_" else "differ", *terms.arguments(left))]
        return [ConditionFragment("equal", left, right)]

    def _add_pattern(self, pattern: Term, subject: Term | None, defines: bool = False) -> Term:
        equalities: list[ConditionFragment] = []
        pattern = self._linear(terms.own(pattern), equalities, defines)
        if subject is not None:
            self._tests.append(ConditionFragment("match", pattern, subject))
        self.use(*(test.right for test in equalities))
        self._tests += equalities
        return pattern

    def _linear(self, term: Term, equalities: list[ConditionFragment], stays: bool = False) -> Term:
        if term.isVariable() and term not in self._known:
            self._known.add(term.copy())
            self.bound.append(term.copy())
            return term
        signature = self._signature
        smt_sort = None if stays else signature.smt_sort(term)
        if smt_sort or (term.isVariable() and signature.can_hold_smt(term)):
            self._stand_ins += 1
            sort = signature.sorts[smt_sort] if smt_sort else term.getSort()
            stand_in = signature.module.parseTerm(f"{private_name(f'same{self._stand_ins}')}:{sort}")
            equalities.append(ConditionFragment("equal", stand_in, term))
            return stand_in
        before = len(equalities)
        kept = self._repeated_members(term)
        arguments = [each if each in kept else self._linear(each, equalities) for each in term.arguments()]
        return term if len(equalities) == before else self._signature.rebuild(term, arguments)

    def _repeated_members(self, term: Term) -> list[Term]:
        """The variables that a pattern has twice as members of one set, which then needs no test.

        A reduced set has no two equal members, and there would be a test for every two subsets.

        A reduced set has no two equal members, and there would be a test for every two subsets.
        """
        if (sort := self._signature.sets.get(term.symbol())) is None:
            return []
        variables = Counter(each for each in term.arguments() if each.isVariable() and each.getSort().leq(sort))
        repeated = [each for each, count in variables.items() if count > 1 and each not in self._known]
        for variable in repeated:
            self._linear(variable, [])
        return repeated

    def _solve(self, index: int, match: Match, evaluate: Evaluate) -> Iterator[Match]:
        if index == len(self._tests):
            yield match
            return
        for narrower in self._passing(self._tests[index], match, evaluate):
            if narrower.guard is not False:
                yield from self._solve(index + 1, narrower, evaluate)

    def _passing(self, test: ConditionFragment, match: Match, evaluate: Evaluate) -> Iterator[Match]:
        kind, left, right = test
        for guard, value in evaluate(match.instance(right if kind == "match" else left), match.guard):
            if kind == "match":
                yield from (match.extended(guard, found) for found, _ in value.match(match.instance(left)))
            elif kind == "sort":
                yield Match(guard if value.leq(right) else False, match.substitution)
            else:
                for both, other in evaluate(match.instance(right), guard):
                    same = equality(self._signature, self._shapes, value, other)
                    yield Match(all_of((both, negation(same) if kind == "differ" else same)), match.substitution)


def equality(signature: Signature, shapes: Shapes, left: Term, right: Term) -> Formula:
    """Where two normal forms are the same, modulo axioms."""
    if not signature.can_hold_smt(left):
        return bool(left.equal(right))
    if signature.smt_sort(left) and signature.smt_sort(left) == signature.smt_sort(right):
        return equation(signature.formula_of(left), signature.formula_of(right))
    shape, values = shapes.split(right)
    slots = list(map(signature.term_of, shape.slots))
    return any_of(
        all_of(map(equation, (signature.formula_of(found.value(slot)) for slot in slots), values))
        for found, _ in left.match(shape.term.copy())
    )
