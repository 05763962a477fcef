"""What a module's sorts and operators mean to a symbolic search."""

from fractions import Fraction
from typing import Any, NamedTuple

import maude

from workbench.engine.console import terms
from workbench.engine.console.formulas import Apply, Formula, SmtVariable, Sort, show, sort_of
from workbench.engine.console.modules import Module, Term

_SORT_MARKS: dict[str, Sort] = {"true": "Boolean", "integers": "Integer", "reals": "Real"}


class UnreadableError(Exception):
    """A term that a symbolic search cannot follow. The message is a clause that says why."""


class Operator(NamedTuple):
    hook: str  # The SMT operator that it stands for, if any.
    built_in: str  # Maude's name for the code behind it, if any.
    sort: Sort | None  # Of its results, if that is an SMT sort.
    overloaded: bool  # Then the sort depends on the arguments.
    commutes: bool
    iterated: bool


class Signature:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.has_memberships = len(module.getMembershipAxioms()) > 0
        self.sorts: dict[Sort, Any] = {}
        for symbol in module.getSymbols():
            if sort := _SORT_MARKS.get(_hooks_of(symbol)[0]):
                self.sorts[sort] = symbol.getRangeSort()
        self._operators: dict[Any, Operator] = {}
        self._formulas: dict[Term, Formula] = {}
        self._terms: dict[tuple[Sort, Formula], Term] = {}
        self.holders, self.sets = self._find_holders(), self._find_sets()

    def operator(self, symbol: Any) -> Operator:
        if (known := self._operators.get(symbol)) is None:
            sort, overloaded = self._smt_sort_above(symbol.getRangeSort()), len(symbol.getOpDeclarations()) > 1
            axioms = symbol.hasAttr(maude.OP_COMM), symbol.hasAttr(maude.OP_ITER)
            known = self._operators[symbol] = Operator(*_hooks_of(symbol), sort, overloaded, *axioms)
        return known

    def smt_sort(self, term: Term) -> Sort | None:
        operator = self.operator(term.symbol())
        return self._smt_sort_above(term.getSort()) if operator.overloaded else operator.sort

    def takes_equations(self, symbol: Any) -> bool:
        """Whether its equations are all that there is to its evaluation."""
        return not self.operator(symbol).built_in or _is_constructor(symbol)

    def can_hold_smt(self, term: Term) -> bool:
        """Whether values of this term's kind can be, or contain, SMT values."""
        return term.symbol().getRangeSort().kind() in self.holders

    def formula_of(self, term: Term) -> Formula:
        """A term of an SMT sort as a formula. Raises UnreadableError."""
        if (known := self._formulas.get(term)) is None:
            known = self._formulas[term] = self._read(term)
        return known

    def term_of(self, atom: Formula) -> Term:
        """A variable or a constant of a formula as a Maude term."""
        key = sort_of(atom), atom
        if (known := self._terms.get(key)) is None:
            sort = self.sorts[key[0]]
            text = f"{atom.name}:{sort}" if isinstance(atom, SmtVariable) else show(atom)
            known = self._terms[key] = self.module.parseTerm(text, sort.kind())
        return known

    def rebuild(self, term: Term, arguments: list[Term]) -> Term:
        symbol = term.symbol()
        for _ in range(term.getIterExponent() if self.operator(symbol).iterated else 1):
            arguments = [symbol.makeTerm(arguments)]
        return arguments[0]

    def _find_holders(self) -> set[Any]:
        symbols = list(self.module.getSymbols())
        defined = {equation.getLhs().symbol() for equation in self.module.getEquations()}
        # An operator with equations can still build data. It is taken not to if it gives a Bool, a Nat or the like.
        plain = {each.getRangeSort().kind() for each in symbols if self.operator(each).built_in and not each.arity()}
        plain |= {each.getRangeSort().kind() for each in symbols if self.operator(each).built_in == "SuccSymbol"}
        builders = [
            (kind, {symbol.domainKind(at) for at in range(symbol.arity())})
            for symbol in filter(self.takes_equations, symbols)
            if (kind := symbol.getRangeSort().kind()) not in plain
            or symbol not in defined
            or symbol.isAssoc()
            or _is_constructor(symbol)
        ]
        kinds = {sort.kind() for sort in self.sorts.values()}
        while more := {kind for kind, arguments in builders if kind not in kinds and arguments & kinds}:
            kinds |= more
        return kinds

    def _find_sets(self) -> dict[Any, Any]:
        """The associative and commutative operators that have the equation `S, S = S`, and the sort of S."""
        found = {}
        for equation in self.module.getEquations():
            symbol = equation.getLhs().symbol()
            if symbol.isAssoc() and self.operator(symbol).commutes and not equation.hasCondition():
                result = terms.own(equation.getRhs())
                if result.isVariable() and terms.arguments(equation.getLhs()) == [result, result]:
                    found[symbol] = result.getSort()
        return found

    def _smt_sort_above(self, sort: Any) -> Sort | None:
        return next((name for name, each in self.sorts.items() if sort.leq(each)), None)

    def _read(self, term: Term) -> Formula:
        hook, sort = self.operator(term.symbol()).hook, self.smt_sort(term)
        if hook in ("true", "false"):
            return hook == "true"
        if hook in _SORT_MARKS:
            text = term.prettyPrint(0).partition(").")[0].lstrip("(")
            return int(text) if hook == "integers" else Fraction(text)
        if hook:
            return Apply(hook, tuple(map(self.formula_of, term.arguments())))
        if sort and term.isVariable() and term.symbol().getRangeSort() == self.sorts[sort]:
            return SmtVariable(term.getVarName(), sort)
        text = terms.text_of(term)
        raise UnreadableError(f"{text} has an SMT sort, but does not reduce to SMT operators, numbers and variables")


def _hooks_of(symbol: Any) -> tuple[str, str]:
    """The SMT operator and the kind of built-in that a symbol is."""
    for purpose, *details in symbol.getIdHooks() if symbol.hasAttr(maude.OP_SPECIAL) else ():
        return details[0] if purpose in ("SMT_Symbol", "SMT_NumberSymbol") else "", purpose
    return "", "SortTestSymbol" if str(symbol).startswith("_::`") else ""


def _is_constructor(symbol: Any) -> bool:
    return any(each.isConstructor() for each in symbol.getOpDeclarations())
