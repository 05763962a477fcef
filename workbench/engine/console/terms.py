"""Parsing the terms and conditions of a command, and looking inside terms."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import maude

from workbench.engine.console.modules import Module, Term, diagnostics_in
from workbench.engine.maude import interpreter
from workbench.engine.maude.interpreter import COLOUR
from workbench.workers.console import Fragment
from workbench.workers.console_results import ConsoleError


def parse(module: Module, text: str, kind: Any = None) -> Term:
    if (term := attempt(module, text, kind)) is not None:
        return term
    if kind is not None and (other := attempt(module, text)) is not None:
        expected = kind.sort(1)
        raise ConsoleError("parse_error", f"{_short(text)} has the sort {other.getSort()}, not one like {expected}.")
    with interpreter.diagnostics() as lines:
        module.parseTerm(text, kind)
    causes = tuple(each for each in diagnostics_in(lines) if not each.message.startswith("no parse"))
    raise ConsoleError("parse_error", f"{_short(text)} is not a term of {module}.", causes)


def attempt(module: Module, text: str, kind: Any = None) -> Term | None:
    """Parses a term, or gives None.

    Complaints about a text that is no term are dropped; those about an ambiguous one are passed on.
    """
    text = text.replace("\0", " ").encode(errors="replace").decode()
    if not text.strip():
        return None
    with interpreter.diagnostics() as lines:
        term = module.parseTerm(text, kind)
    return module.parseTerm(text, kind) if lines and term is not None else term


def condition_of(module: Module, fragments: tuple[Fragment, ...], truths: tuple[str, ...] = ("Bool",)) -> list[Any]:
    """Parses a condition. A fragment that is only a term must have one of the sorts in `truths`."""
    return [_fragment(module, fragment, truths) for fragment in fragments]


def own(term: Term) -> Term:
    """A copy that is safe to keep and to hash. The bindings lend parts of a term that die when it is next used."""
    return maude.Substitution([], []).instantiate(term.copy())


def reduced(term: Term) -> Term:
    """A reduced copy of the term.

    An instance comes with sorts that ignore memberships, and reducing it in place would keep them.
    """
    (term := term.copy()).reduce()
    return term


def settled(built: Term) -> Term:
    """A term from `makeTerm` in its normal form modulo axioms, with no equation applied."""
    built.getSort()
    return built


def text_of(term: Term) -> str:
    """Prints a term. Without the colours that an operator's format asks for, as the commas of sets and maps do."""
    return COLOUR.sub("", str(term))


def arguments(term: Term) -> list[Term]:
    return list(own(term).arguments())


def subterms(term: Term) -> Iterator[Term]:
    pending = [own(term)]
    while pending:
        yield (each := pending.pop())
        if not each.isVariable():
            pending += reversed(list(each.arguments()))


def variables_in(*terms: Term) -> list[Term]:
    return list(dict.fromkeys(each for term in terms for each in subterms(term) if each.isVariable()))


def sides(fragment: Any) -> tuple[Term, ...]:
    if isinstance(fragment, maude.SortTestCondition):
        return (own(fragment.getLhs()),)
    return own(fragment.getLhs()), own(fragment.getRhs())


def sides_of(condition: Iterable[Any]) -> list[Term]:
    return [side for fragment in condition for side in sides(fragment)]


def label_of(rule: Any) -> str:
    return str(rule.getLabel() or " ".join(f"{text_of(rule.getLhs())} => {text_of(rule.getRhs())}".split()))


def _fragment(module: Module, fragment: Fragment, truths: tuple[str, ...]) -> Any:
    if fragment.operator:
        # Either side may be a constant that several sorts have, such as `true`.
        left = parse(module, fragment.left)
        if (right := attempt(module, fragment.right, left.getSort().kind())) is None:
            right = parse(module, fragment.right)
            left = parse(module, fragment.left, right.getSort().kind())
        return (maude.EqualityCondition if fragment.operator == "=" else maude.AssignmentCondition)(left, right)
    if rewrite := _rewrite_condition(module, fragment.left):
        return rewrite
    subject, _, name = fragment.left.rpartition(" : ")
    if subject and (sort := module.findSort(name.strip())) is not None:
        return maude.SortTestCondition(parse(module, subject, sort.kind()), sort)
    kinds = [sort.kind() for name in truths if (sort := module.findSort(name)) is not None]
    if not kinds:
        raise ConsoleError("parse_error", f"{module} has no sort {truths[0]}, so a condition needs = or :=.")
    kind = next((each for each in kinds[:-1] if attempt(module, fragment.left, each) is not None), kinds[-1])
    return maude.EqualityCondition(parse(module, fragment.left, kind), module.parseTerm("true", kind))


def _rewrite_condition(module: Module, text: str) -> Any:
    for arrow in re.finditer(r"\s=>\s", text):
        left = attempt(module, text[: arrow.start()])
        if left is not None and (right := attempt(module, text[arrow.end() :], left.getSort().kind())) is not None:
            return maude.RewriteCondition(left, right)
    return None


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."
