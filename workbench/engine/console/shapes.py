"""A state is a shape, which Maude rewrites, and the SMT values in its slots, which a constraint describes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Formula, SmtVariable, Sort, private_name
from workbench.engine.console.modules import Term
from workbench.engine.console.signature import Signature

_WITH_SORTS = maude.PRINT_MIXFIX | maude.PRINT_NUMBER | maude.PRINT_RAT


class Shape:
    """A term with a distinct variable in place of each SMT subterm. Equal shapes are the same object."""

    def __init__(self, term: Term, slots: tuple[SmtVariable, ...]) -> None:
        self.term = term
        self.slots = slots


class _TermOutline(NamedTuple):
    term: Term  # The first that had this outline.
    parts: tuple[int, ...] = ()
    slot: Sort | None = None
    has_slots: bool = False


class Shapes:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._numbers: dict[Any, int] = {}
        self._outlines: list[_TermOutline] = []
        self._seen: dict[Term, tuple[int, tuple[Formula, ...]]] = {}
        self._shapes: dict[int, Shape] = {}

    def split(self, term: Term) -> tuple[Shape, tuple[Formula, ...]]:
        """The shape of a reduced term, and what stands in its slots. Raises UnreadableError."""
        number, values = self._outline(term)
        if number not in self._shapes:
            slots: list[SmtVariable] = []
            built = terms.settled(self._build(number, slots))
            self._shapes[number] = Shape(built, tuple(slots))
        return self._shapes[number], values

    def show(self, term: Term, values: Mapping[SmtVariable, Formula]) -> str:
        """The term with variables or constants in place of its SMT variables."""
        if values:
            keys, atoms = (list(map(self._signature.term_of, each)) for each in (values.keys(), values.values()))
            term = maude.Substitution(keys, atoms).instantiate(term.copy())
        return str(term.prettyPrint(_WITH_SORTS))

    def _outline(self, term: Term) -> tuple[int, tuple[Formula, ...]]:
        if known := self._seen.get(term):
            return known
        symbol = term.symbol()
        operator = self._signature.operator(symbol)
        values: tuple[Formula, ...]
        key: Any
        if sort := self._signature.smt_sort(term):
            key, values = sort, (self._signature.formula_of(term),)
            outline = _TermOutline(term, (), sort, True)
        else:
            inner = [self._outline(argument) for argument in term.arguments()]
            if operator.commutes:
                # Maude's order depends on what is in the slots, and the shape must not.
                inner.sort(key=lambda each: each[0])
            parts, values = tuple(each[0] for each in inner), tuple(value for each in inner for value in each[1])
            detail = str(term) if not parts else term.getIterExponent() if operator.iterated else 0
            key, outline = (symbol, parts, detail), _TermOutline(term, parts, None, bool(values))
        number = self._numbers.setdefault(key, len(self._outlines))
        if number == len(self._outlines):
            self._outlines.append(outline)
        self._seen[term] = number, values
        return number, values

    def _build(self, number: int, slots: list[SmtVariable]) -> Term:
        outline = self._outlines[number]
        if outline.slot:
            slots.append(SmtVariable(private_name(f"slot{len(slots)}"), outline.slot))
            return self._signature.term_of(slots[-1])
        if not outline.has_slots:
            return outline.term
        return self._signature.rebuild(outline.term, [self._build(part, slots) for part in outline.parts])


def fresh_names(taken: set[str]) -> Iterator[str]:
    return (name for number in range(1, 1 << 30) if (name := f"#{number}") not in taken)
