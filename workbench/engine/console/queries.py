"""The two ends of a symbolic search: the states that it starts from, and those that it looks for."""

from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, Step, Variable, all_of, variables_in
from workbench.engine.console.matching import Clause, Match
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shape, Shapes
from workbench.engine.console.signature import Signature
from workbench.engine.console.spelling import Spelling
from workbench.workers.console import Search
from workbench.workers.console_results import ConsoleError


class Goal(NamedTuple):
    guard: Formula
    substitution: tuple[tuple[Term, Term], ...]


class Query:
    """Raises UnreadableError."""

    def __init__(self, signature: Signature, shapes: Shapes, spelling: Spelling, question: Search) -> None:
        module, self._signature = signature.module, signature
        start = terms.parse(module, question.start)
        pattern = terms.parse(module, question.pattern, start.getSort().kind())
        condition = terms.condition_of(module, question.condition, ("Boolean", "Bool"))
        given = terms.variables_in(start)
        if loose := [each for each in given if not signature.smt_sort(each)]:
            raise ConsoleError("unsupported", f"The first state can have SMT variables only, not {loose[0]}.")
        written = [start.copy()] if given else []
        start.reduce()
        self.gaps = spelling.gaps([*written, start], condition)
        self.shape, self._values = shapes.split(start)
        self.variables: tuple[Variable, ...] = tuple(variables_in(*map(signature.formula_of, given)))

        # What the condition says of the first state alone narrows the search from its start.
        assumed: list[Any] = []
        rest: list[Any] = []
        for fragment in (part for each in condition for part in self._conjuncts(each)):
            (assumed if self._is_about(fragment, given) else rest).append(fragment)
        self._assumption = all_of(map(self._formula, assumed))
        self._clause = Clause(signature, shapes, pattern, rest, given)
        if self._clause.obstacle:
            raise ConsoleError("parse_error", f"The condition cannot be tested, because {self._clause.obstacle}.")
        later = terms.variables_in(pattern, *(side for fragment in rest for side in terms.sides(fragment)))
        # The first values of the other variables can be forgotten, so that more states fold.
        self.recalled = tuple(variable for variable, term in zip(self.variables, given, strict=True) if term in later)
        self._goals: dict[Shape, list[Goal]] = {}

    def first_step(self, carried: tuple[Variable, ...]) -> Step:
        return Step((), self._assumption, carried + self._values)

    def goals(self, shape: Shape) -> list[Goal]:
        if shape not in self._goals:
            found = shape.term.match(self._clause.pattern)
            matches = (match for substitution, _ in found for match in self._clause.complete(substitution))
            self._goals[shape] = list(dict.fromkeys(map(self._goal, matches)))
        return self._goals[shape]

    def _goal(self, match: Match) -> Goal:
        return Goal(match.guard, tuple((variable, match.value(variable)) for variable in self._clause.bound))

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
        return self._is_formula(fragment) and all(each in given for each in terms.variables_in(fragment.getLhs()))

    def _formula(self, fragment: Any) -> Formula:
        (term := terms.sides(fragment)[0]).reduce()
        return self._signature.formula_of(term)
