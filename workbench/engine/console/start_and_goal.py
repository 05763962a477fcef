"""The two ends of a symbolic search: the states that it starts from, and those that it looks for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.evaluation import Equations, SymbolicReduction
from workbench.engine.console.formulas import Formula, SmtVariable, all_of, variables_in
from workbench.engine.console.matching import Clause, Match
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shape
from workbench.engine.console.transitions import SymbolicMove
from workbench.workers.console import Search
from workbench.workers.console_results import ConsoleError


class Goal(NamedTuple):
    guard: Formula
    substitution: tuple[tuple[Term, Term], ...]


class Query:
    """The start and the goal of a symbolic search. Making one raises UnreadableError."""

    def __init__(self, equations: Equations, question: Search) -> None:
        self._signature, self._shapes, self._spelling = equations.signature, equations.shapes, equations.spelling
        signature, module = self._signature, self._signature.module
        start = terms.parse(module, question.start)
        pattern = terms.parse(module, question.pattern, start.getSort().kind())
        condition = terms.condition_of(module, question.condition, ("Boolean", "Bool"))
        given = terms.variables_in(start)
        if loose := [each for each in given if not signature.smt_sort(each)]:
            raise ConsoleError("unsupported", f"The first state can have SMT variables only, not {loose[0]}.")
        self._start = start
        self.can_be_sensitive, self.gaps = self._spelling.inspect(start, pattern, *terms.sides_of(condition))
        self.variables: tuple[SmtVariable, ...] = tuple(variables_in(*map(signature.formula_of, given)))

        # What the condition says of the first state alone narrows the search from its start.
        assumed: list[Any] = []
        rest: list[Any] = []
        for fragment in (part for each in condition for part in self._conjuncts(each)):
            (assumed if self._is_about(fragment, given) else rest).append(fragment)
        self._assumption = all_of(map(self._formula, assumed))
        self._clause = Clause(signature, self._shapes, pattern, rest, given)
        if self._clause.obstacle:
            raise ConsoleError("parse_error", f"The condition cannot be tested, because {self._clause.obstacle}.")
        later = terms.variables_in(pattern, *terms.sides_of(rest))
        # The first values of the other variables can be forgotten, so that more states fold.
        self.recalled = tuple(variable for variable, term in zip(self.variables, given, strict=True) if term in later)

    def starts(self, evaluation: SymbolicReduction) -> Iterator[SymbolicMove]:
        """The moves to the first states, of which there are several if equations tell their values apart."""
        for guard, state in evaluation.cases(self._start, self._assumption):
            yield SymbolicMove("", guard, *self._shapes.split(state))

    def goals(self, shape: Shape, evaluation: SymbolicReduction) -> list[Goal]:
        found = shape.term.match(self._clause.pattern)
        matches = (match for each, _ in found for match in self._clause.complete(each, evaluation.cases))
        return list(dict.fromkeys(map(self._goal, matches)))

    def _goal(self, match: Match) -> Goal:
        return Goal(match.guard, tuple((variable, match.instance(variable)) for variable in self._clause.bound))

    def _is_formula(self, fragment: Any) -> bool:
        if not isinstance(fragment, maude.EqualityCondition):
            return False
        return self._signature.operator(fragment.getRhs().symbol()).hook == "true"

    def _conjuncts(self, fragment: Any) -> list[Any]:
        if not self._is_formula(fragment) or self._signature.operator(fragment.getLhs().symbol()).hook != "and":
            return [fragment]
        formula, true = terms.sides(fragment)
        parts = (maude.EqualityCondition(each, true.copy()) for each in terms.arguments(formula))
        return [inner for part in parts for inner in self._conjuncts(part)]

    def _is_about(self, fragment: Any, given: list[Term]) -> bool:
        if not self._is_formula(fragment) or self._spelling.is_sensitive(fragment.getLhs()):
            return False
        return all(each in given for each in terms.variables_in(fragment.getLhs()))

    def _formula(self, fragment: Any) -> Formula:
        return self._signature.formula_of(terms.reduced(terms.sides(fragment)[0]))
