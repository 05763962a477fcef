"""The moves that a module's rules give a shape. Maude is asked once for each shape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, Step, Variable
from workbench.engine.console.matching import Clause
from workbench.engine.console.modules import Term
from workbench.engine.console.shapes import Shape, Shapes
from workbench.engine.console.signature import Signature, UnreadableError

_MAX_GAPS = 10


class Move(NamedTuple):
    label: str
    guard: Formula
    target: Shape
    values: tuple[Formula, ...]  # For the target's slots, in terms of the source's.

    def step(self, source: Shape, carried: tuple[Variable, ...]) -> Step:
        """With variables in front that keep their values. They get names that no rule uses."""
        kept = tuple(Variable(f"#kept{at}", variable.sort) for at, variable in enumerate(carried))
        return Step(kept + source.slots, self.guard, kept + self.values)


class _Rule:
    def __init__(self, signature: Signature, shapes: Shapes, rule: Any, inner_kinds: set[Any]) -> None:
        self.label, self.result = terms.label_of(rule), terms.own(rule.getRhs())
        self.clause = Clause(signature, shapes, rule.getLhs(), rule.getCondition())
        self.clause.use(self.result)
        self.kind = rule.getLhs().symbol().getRangeSort().kind()
        self.nested = self.kind in inner_kinds
        if signature.smt_sort(rule.getLhs()):
            self.clause.obstacle = "it rewrites an SMT value"


class Transitions:
    def __init__(self, signature: Signature, shapes: Shapes) -> None:
        self._signature, self._shapes = signature, shapes
        self._symbols = list(signature.module.getSymbols())
        inner_kinds = {symbol.domainKind(at) for symbol in self._symbols for at in range(symbol.arity())}
        self._rules = [_Rule(signature, shapes, rule, inner_kinds) for rule in signature.module.getRules()]
        self._moves: dict[Shape, list[Move]] = {}
        self._gaps: dict[Shape, list[str]] = defaultdict(list)

    def gaps(self, shapes: Iterable[Shape]) -> list[str]:
        """Why rules were left out at these shapes: a few examples."""
        return list(dict.fromkeys(gap for shape in shapes for gap in self._gaps.get(shape, ())))[:_MAX_GAPS]

    def from_shape(self, shape: Shape) -> list[Move]:
        if shape not in self._moves:
            moves: dict[Move, None] = {}
            for rule in self._rules:
                try:
                    moves.update(dict.fromkeys(self._apply(rule, shape)))
                except UnreadableError as error:
                    self._gaps[shape].append(f"The rule [{rule.label}] was left out where {error}")
            self._moves[shape] = list(moves)
        return self._moves[shape]

    def _apply(self, rule: _Rule, shape: Shape) -> Iterator[Move]:
        if not rule.nested and rule.kind != shape.term.symbol().getRangeSort().kind():
            return
        for substitution, fill in shape.term.match(
            rule.clause.pattern, maxDepth=maude.UNBOUNDED if rule.nested else -1
        ):
            if rule.nested and self._freezes and self._frozen(fill(self._hole(rule))):
                continue
            if rule.clause.obstacle:
                self._gaps[shape].append(f"The rule [{rule.label}] was left out, because {rule.clause.obstacle}.")
                return
            for match in rule.clause.complete(substitution):
                result = match.instance(rule.result)
                (result := fill(result) if rule.nested else result).reduce()
                yield Move(rule.label, match.guard, *self._shapes.split(result))

    @cached_property
    def _freezes(self) -> bool:
        return any(len(symbol.getFrozen()) for symbol in self._symbols)

    def _hole(self, rule: _Rule) -> Term:
        return self._signature.module.parseTerm(f"#hole:{rule.kind.sort(1)}")

    def _frozen(self, context: Term) -> bool:
        """Matching, unlike rewriting, looks inside frozen arguments."""
        return any(
            any(variable.getVarName() == "#hole" for variable in terms.variables_in(argument))
            for term in terms.subterms(context)
            if (frozen := set(term.symbol().getFrozen()))
            for at, argument in enumerate(term.arguments())
            if min(at, term.symbol().arity() - 1) in frozen
        )
