"""Finds where a module depends on how SMT values are spelt. A slot stands for many values, and has no spelling."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import maude

from workbench.engine.console import terms
from workbench.engine.console.matching import tests_of
from workbench.engine.console.modules import Term
from workbench.engine.console.signature import Signature

_CONSEQUENCE = "as written, not by value, so the answers can be wrong"


class Spelling:
    """Each gap is a sentence about one rule or equation. An equation counts only if something can call it."""

    def __init__(self, signature: Signature) -> None:
        self._signature, module = signature, signature.module
        self._definitions = defaultdict(list)
        for statement in (*module.getEquations(), *module.getMembershipAxioms()):
            self._definitions[statement.getLhs().symbol()].append(statement)
        users = [(rule, [rule.getRhs(), *_evaluated(rule.getCondition())]) for rule in module.getRules()]
        self._of_rules = list(self._gaps(users, self._definitions))

    def gaps(self, roots: Iterable[Term], condition: Iterable[Any]) -> list[str]:
        """For a search from the roots, with this condition."""
        users = [("The search", [*roots, *_evaluated(condition)])]
        return [*self._of_rules, *self._gaps(users, dict(self._definitions))]

    def _gaps(self, users: list[tuple[Any, list[Term]]], unvisited: dict[Any, list[Any]]) -> Iterator[str]:
        signature = self._signature
        for owner, used in users:
            symbols = dict.fromkeys(each.symbol() for term in used for each in terms.subterms(term))
            if any(_compares(signature, symbol) for symbol in symbols):
                yield f"{_title(owner)} compares SMT terms with == or =/= {_CONSEQUENCE}. Use === or =/==."
            for symbol in symbols:
                for statement in unvisited.pop(symbol, ()):
                    if not signature.operator(symbol).hook and _inspects(signature, statement):
                        yield f"{_title(statement)} matches or tests SMT terms {_CONSEQUENCE}."
                    results = [statement.getRhs()] if isinstance(statement, maude.Equation) else []
                    conditions = [side for fragment in statement.getCondition() for side in terms.sides(fragment)]
                    users.append((statement, results + conditions))


def _title(owner: Any) -> str:
    if isinstance(owner, maude.Rule):
        return f"The rule [{terms.label_of(owner)}]"
    return owner if isinstance(owner, str) else f"The statement for {owner.getLhs()}"


def _evaluated(condition: Iterable[Any]) -> Iterator[Term]:
    """Without the comparisons that matching turns into formulas."""
    for fragment in condition:
        if isinstance(fragment, maude.EqualityCondition):
            yield from (side for test in tests_of(fragment) for side in test[1:])
        else:
            yield from terms.sides(fragment)


def _compares(signature: Signature, symbol: Any) -> bool:
    return str(symbol) in ("_==_", "_=/=_") and symbol.domainKind(0) in signature.holders


def _inspects(signature: Signature, statement: Any) -> bool:
    patterns = terms.arguments(statement.getLhs())
    for fragment in statement.getCondition():
        if isinstance(fragment, maude.AssignmentCondition):
            patterns.append(terms.sides(fragment)[0])
        elif isinstance(fragment, maude.EqualityCondition) and signature.can_hold_smt(fragment.getLhs()):
            return True
    inside = [each for pattern in patterns for each in terms.subterms(pattern)]
    repeats = Counter(each for each in inside if each.isVariable() and signature.can_hold_smt(each))
    return any(count > 1 for count in repeats.values()) or any(
        signature.operator(each.symbol()).hook for each in inside
    )
