"""What a module's sorts and operators mean to a symbolic search."""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import maude

from workbench.engine.console.formulas import Apply, Formula, Sort, Variable, show, sort_of
from workbench.engine.console.modules import Module, Term

_SORT_MARKS: dict[str, Sort] = {"true": "Boolean", "integers": "Integer", "reals": "Real"}


class UnreadableError(Exception):
    def __init__(self, term: Term) -> None:
        super().__init__(f"{term} has an SMT sort, but does not reduce to SMT operators, numbers and variables.")


class Operator(NamedTuple):
    hook: str  # The SMT operator that it stands for, if any.
    sort: Sort | None  # Of its results, if that is an SMT sort.
    commutes: bool
    iterated: bool


class Signature:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.sorts: dict[Sort, Any] = {}
        self._hooks: dict[Any, str] = {}
        self._special = set()
        for symbol in module.getSymbols():
            if symbol.hasAttr(maude.OP_SPECIAL):
                self._special.add(symbol)
                for purpose, *details in symbol.getIdHooks():
                    if purpose in ("SMT_Symbol", "SMT_NumberSymbol"):
                        self._hooks[symbol] = details[0]
                        if details[0] in _SORT_MARKS:
                            self.sorts[_SORT_MARKS[details[0]]] = symbol.getRangeSort()
        self._operators: dict[Any, Operator] = {}
        self._formulas: dict[Term, Formula] = {}
        self._terms: dict[tuple[Sort, Formula], Term] = {}

    def operator(self, symbol: Any) -> Operator:
        if (known := self._operators.get(symbol)) is None:
            sort = next((name for name, each in self.sorts.items() if symbol.getRangeSort().leq(each)), None)
            commutes, iterated = symbol.hasAttr(maude.OP_COMM), symbol.hasAttr(maude.OP_ITER)
            known = self._operators[symbol] = Operator(self._hooks.get(symbol, ""), sort, commutes, iterated)
        return known

    def smt_sort(self, term: Term) -> Sort | None:
        return self.operator(term.symbol()).sort

    def can_hold_smt(self, term: Term) -> bool:
        """Whether values of this term's kind can be, or contain, SMT values."""
        return term.symbol().getRangeSort().kind() in self.holders

    @cached_property
    def holders(self) -> set[Any]:
        # An operator with equations builds no data, unless it is declared to or has axioms, as a set's union has.
        defined = {equation.getLhs().symbol() for equation in self.module.getEquations()} | self._special
        builders = [
            (symbol.getRangeSort().kind(), {symbol.domainKind(at) for at in range(symbol.arity())})
            for symbol in self.module.getSymbols()
            if symbol.arity() and (symbol not in defined or _builds_data(symbol))
        ]
        kinds = {sort.kind() for sort in self.sorts.values()}
        while more := {kind for kind, arguments in builders if kind not in kinds and arguments & kinds}:
            kinds |= more
        return kinds

    def formula_of(self, term: Term) -> Formula:
        """Raises UnreadableError."""
        if (known := self._formulas.get(term)) is None:
            known = self._formulas[term] = self._read(term)
        return known

    def term_of(self, atom: Formula) -> Term:
        """A variable or a constant."""
        key = sort_of(atom), atom
        if (known := self._terms.get(key)) is None:
            sort = self.sorts[key[0]]
            text = f"{atom.name}:{sort}" if isinstance(atom, Variable) else show(atom)
            known = self._terms[key] = self.module.parseTerm(text, sort.kind())
        return known

    def rebuild(self, term: Term, arguments: list[Term]) -> Term:
        symbol = term.symbol()
        for _ in range(term.getIterExponent() if self.operator(symbol).iterated else 1):
            arguments = [symbol.makeTerm(arguments)]
        return arguments[0]

    def _read(self, term: Term) -> Formula:
        hook, sort, _, _ = self.operator(term.symbol())
        if hook in ("true", "false"):
            return hook == "true"
        if hook in _SORT_MARKS:
            text = term.prettyPrint(0).partition(").")[0].lstrip("(")
            return int(text) if hook == "integers" else Fraction(text)
        if hook:
            return Apply(hook, tuple(map(self.formula_of, term.arguments())))
        if sort and term.isVariable() and term.symbol().getRangeSort() == self.sorts[sort]:
            return Variable(term.getVarName(), sort)
        raise UnreadableError(term)


def _builds_data(symbol: Any) -> bool:
    return bool(symbol.isAssoc()) or any(each.isConstructor() for each in symbol.getOpDeclarations())
