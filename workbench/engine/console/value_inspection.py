"""Finds where a module looks at SMT values. Maude would go by their spelling, and a slot has none."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import maude

from workbench.engine.console import terms
from workbench.engine.console.modules import Term
from workbench.engine.console.signature import Signature

_CONSEQUENCE = "as written, not by value"
_REFLECTIVE = ("MetaLevelOpSymbol", "CommutativeDecomposeEqualitySymbol")


class Spelling:
    """Finds the sensitive operators: those whose result can depend on the values in the slots.

    Most can be evaluated case by case. For the others there is a gap, a sentence about the cause, if a search can reach
    them.
    """

    def __init__(self, signature: Signature) -> None:
        self._signature, module = signature, signature.module
        self.equations: dict[Any, list[Any]] = defaultdict(list)
        self._calls: dict[Any, set[Any]] = defaultdict(set)
        self._gaps: dict[Any, str] = {}
        self._obstacles: dict[Any, str] = {}
        self._sensitive: set[Any] = set()
        memberships = []
        for statement in (*module.getEquations(), *module.getMembershipAxioms()):
            if not statement.isNonexec():
                for symbol in self._heads(statement):
                    self._add(symbol, statement)
                    memberships += [(symbol, statement)] * (not isinstance(statement, maude.Equation))
        self._spread()
        for symbol, statement in memberships:
            if self.is_sensitive(*_evaluated(statement)):
                self._gaps[symbol] = _gap_for(statement)
        self._of_rules = _symbols_in(*(term for rule in module.getRules() for term in _evaluated(rule)))

    def is_sensitive(self, *written: Term) -> bool:
        return any(self._is_sensitive(each.symbol()) for term in written for each in terms.subterms(term))

    def obstacle(self, symbol: Any) -> str:
        """Why the equations of the operator cannot go by values, if they cannot."""
        return self._obstacles.get(symbol, "")

    def is_left_to_maude(self, symbol: Any) -> bool:
        return symbol in self._gaps or not self._signature.takes_equations(symbol)

    def inspect(self, *written: Term, with_rules: bool = True) -> tuple[bool, list[str]]:
        """For a search that is asked with these terms: whether it can meet a sensitive operator, and its gaps."""
        reached = {*(self._of_rules if with_rules else ()), *_symbols_in(*written)}
        for symbol in (pending := list(reached)):
            pending += (new := self._calls.get(symbol, set()) - reached)
            reached |= new
        gaps = {gap for symbol in reached if (gap := self._gaps.get(symbol) or self._built_in_gap(symbol))}
        return any(map(self._is_sensitive, reached)), sorted(gaps)

    def _heads(self, statement: Any) -> list[Any]:
        """The operators of the terms that it can apply to. `a REST` also matches a lone `a`, if REST can be empty."""
        left = terms.own(statement.getLhs())
        head = left.symbol()
        identity = head.getIdentity()
        solid = (
            each for each in left.arguments() if not (each.isVariable() and identity.getSort().leq(each.getSort()))
        )
        if left.isVariable() or (identity is not None and len(list(solid)) < 2):
            kind = head.getRangeSort().kind()
            heads = [each for each in self._signature.module.getSymbols() if each.getRangeSort().kind() == kind]
        else:
            heads = [head]
        # An equation for an SMT operator is taken to be a law of arithmetic.
        return [each for each in heads if not self._signature.operator(each).hook]

    def _add(self, symbol: Any, statement: Any) -> None:
        signature, is_equation = self._signature, isinstance(statement, maude.Equation)
        self._calls[symbol] |= _symbols_in(*_evaluated(statement))
        if is_equation:
            self.equations[symbol].append(statement)
        inside = [each for pattern in _patterns(statement) for each in terms.subterms(pattern)]
        values = [each for each in inside if not each.isVariable() and signature.smt_sort(each)]
        repeats = Counter(each for each in inside if each.isVariable() and signature.can_hold_smt(each))
        tests = (each.getLhs() for each in statement.getCondition() if isinstance(each, maude.EqualityCondition))
        if values or any(count > 1 for count in repeats.values()) or any(map(signature.can_hold_smt, tests)):
            self._sensitive.add(symbol)
            if not is_equation or not signature.takes_equations(symbol):
                self._gaps[symbol] = _gap_for(statement)
            elif terms.variables_in(*values):  # A pattern such as X + 1 says nothing about a value.
                self._obstacles[symbol] = (
                    f"the equation for {terms.text_of(statement.getLhs())} takes an SMT term apart"
                )

    def _spread(self) -> None:
        callers = defaultdict(list)
        for caller, called in self._calls.items():
            for symbol in called:
                callers[symbol].append(caller)
        for symbol in (pending := list(filter(self._is_sensitive, callers))):
            pending += (new := set(callers.get(symbol, ())) - self._sensitive)
            self._sensitive |= new

    def _is_sensitive(self, symbol: Any) -> bool:
        signature = self._signature
        compares = signature.operator(symbol).built_in == "EqualitySymbol"
        return symbol in self._sensitive or (compares and symbol.domainKind(0) in signature.holders)

    def _built_in_gap(self, symbol: Any) -> str:
        signature, identity = self._signature, symbol.getIdentity()
        if identity is not None and any(map(signature.smt_sort, terms.subterms(identity))):
            return f"The identity of {symbol} is matched {_CONSEQUENCE}."
        compares = symbol.hasAttr(maude.OP_IDEM) or signature.operator(symbol).built_in in _REFLECTIVE
        if compares and any(symbol.domainKind(at) in signature.holders for at in range(symbol.arity())):
            return f"The operator {symbol} takes SMT terms {_CONSEQUENCE}."
        return ""


def _gap_for(statement: Any) -> str:
    return f"The statement for {terms.text_of(statement.getLhs())} matches or tests SMT terms {_CONSEQUENCE}."


def _symbols_in(*written: Term) -> set[Any]:
    return {each.symbol() for term in written for each in terms.subterms(term)}


def _evaluated(statement: Any) -> Iterator[Term]:
    if isinstance(statement, maude.Equation | maude.Rule):
        yield statement.getRhs()
    yield from terms.sides_of(statement.getCondition())


def _patterns(statement: Any) -> list[Term]:
    matches = (each for each in statement.getCondition() if isinstance(each, maude.AssignmentCondition))
    return [*terms.arguments(statement.getLhs()), *(terms.sides(each)[0] for each in matches)]
