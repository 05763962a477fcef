"""The moves that a module's rules give a shape. Maude is asked once for each shape, unless equations look at values."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.evaluation import SymbolicReduction
from workbench.engine.console.formulas import Formula, SmtVariable, Step, private_name
from workbench.engine.console.matching import Clause
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shape, Shapes
from workbench.engine.console.signature import Signature, UnreadableError


class SymbolicMove(NamedTuple):
    label: str
    guard: Formula
    target: Shape
    values: tuple[Formula, ...]  # For the target's slots, in terms of the source's.

    def step(self, source: Shape | None, carried: tuple[SmtVariable, ...]) -> Step:
        """The move as a relation, with the carried variables in front, which keep their values.

        The move to a first state has no source, and gives them.
        """
        if source is None:
            return Step((), self.guard, carried + self.values)
        kept = renamed(carried)
        return Step(kept + source.slots, self.guard, kept + self.values)


class Moves(NamedTuple):
    moves: list[SymbolicMove]
    gaps: list[str]  # Why there may be others.


def renamed(carried: tuple[SmtVariable, ...]) -> tuple[SmtVariable, ...]:
    """The user's variables under names that no rule uses."""
    return tuple(SmtVariable(private_name(f"kept{at}"), variable.sort) for at, variable in enumerate(carried))


class _Rule:
    def __init__(self, signature: Signature, shapes: Shapes, rule: Any, inner_kinds: set[Any]) -> None:
        self.label, self.result = terms.label_of(rule), terms.own(rule.getRhs())
        self.clause = Clause(signature, shapes, rule.getLhs(), rule.getCondition())
        self.clause.use(self.result)
        self.head = rule.getLhs().symbol()
        self.kind = self.head.getRangeSort().kind()
        self.nested = self.kind in inner_kinds
        if signature.smt_sort(terms.own(rule.getLhs())):
            self.clause.obstacle = "it rewrites an SMT value"


class Transitions:
    def __init__(self, signature: Signature, shapes: Shapes) -> None:
        self._signature, self._shapes = signature, shapes
        self._symbols = list(signature.module.getSymbols())
        inner_kinds = {symbol.domainKind(at) for symbol in self._symbols for at in range(symbol.arity())}
        self._rules = [_Rule(signature, shapes, rule, inner_kinds) for rule in signature.module.getRules()]
        self._general: dict[Shape, Moves] = {}

    def from_shape(self, shape: Shape, evaluation: SymbolicReduction) -> Moves:
        if known := self._general.get(shape):
            return known
        moves, gaps, kind = [], [], shape.term.symbol().getRangeSort().kind()
        for rule in (each for each in self._rules if each.nested or each.kind == kind):
            try:
                for move in self._apply(rule, shape, evaluation):
                    moves.append(move)
            except UnreadableError as error:
                gaps.append(f"The rule [{rule.label}] was left out where {error}.")
        found = Moves(list(dict.fromkeys(moves)), gaps)
        if evaluation.is_general:
            self._general[shape] = found
        return found

    def _apply(self, rule: _Rule, shape: Shape, evaluation: SymbolicReduction) -> Iterator[SymbolicMove]:
        for substitution, fill in shape.term.match(
            rule.clause.pattern, maxDepth=maude.UNBOUNDED if rule.nested else -1
        ):
            if rule.nested and self._freezes and self._frozen(rule, fill(self._hole(rule))):
                continue
            if rule.clause.obstacle:
                raise UnreadableError(rule.clause.obstacle)
            for match in rule.clause.complete(substitution, evaluation.cases):
                result = match.instance(rule.result)
                for guard, state in evaluation.cases(fill(result) if rule.nested else result, match.guard):
                    yield SymbolicMove(rule.label, guard, *self._shapes.split(state))

    @cached_property
    def _freezes(self) -> bool:
        return any(len(symbol.getFrozen()) for symbol in self._symbols)

    def _hole(self, rule: _Rule) -> Term:
        return self._signature.module.parseTerm(f"{private_name('hole')}:{rule.kind.sort(1)}")

    def _frozen(self, rule: _Rule, context: Term) -> bool:
        """Whether a match lies in a frozen argument.

        Matching, unlike rewriting, looks inside frozen arguments. A part of a list is not inside the list.
        """
        return any(
            any(variable.getVarName() == private_name("hole") for variable in terms.variables_in(argument))
            for term in terms.subterms(context)
            if (frozen := set(term.symbol().getFrozen()))
            for at, argument in enumerate(term.arguments())
            if min(at, term.symbol().arity() - 1) in frozen
            and not (argument.isVariable() and rule.head.isAssoc() and term.symbol() == rule.head)
        )
