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


def gaps_in(signature: Signature, roots: Iterable[Term], condition: Iterable[Any]) -> Iterator[str]:
    """One sentence for each such rule or equation that a search from the roots, with this condition, can use."""
    module = signature.module
    definitions = defaultdict(list)
    for statement in (*module.getEquations(), *module.getMembershipAxioms()):
        definitions[statement.getLhs().symbol()].append(statement)
    pending: list[tuple[Any, list[Term]]] = [("The search", [*roots, *_evaluated(condition)])]
    pending += [(rule, [rule.getRhs(), *_evaluated(rule.getCondition())]) for rule in module.getRules()]
    for owner, used in pending:
        inside = [each for term in used for each in terms.subterms(term)]
        if any(_compares(signature, term) for term in inside):
            yield f"{_title(owner)} compares SMT terms with == or =/= {_CONSEQUENCE}. Use === or =/==."
        for symbol in {term.symbol() for term in inside} & definitions.keys():
            for statement in definitions.pop(symbol):
                if not signature.operator(symbol).hook and _inspects(signature, statement):
                    yield f"{_title(statement)} matches or tests SMT terms {_CONSEQUENCE}."
                results = [statement.getRhs()] if isinstance(statement, maude.Equation) else []
                conditions = [side for fragment in statement.getCondition() for side in terms.sides(fragment)]
                pending.append((statement, results + conditions))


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


def _compares(signature: Signature, term: Term) -> bool:
    return str(term.symbol()) in ("_==_", "_=/=_") and signature.can_hold_smt(next(iter(term.arguments())))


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
