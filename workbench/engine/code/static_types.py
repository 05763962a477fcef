"""Gives every variable one static type, and spells out what tests and arithmetic do with a value that is unset."""

from collections.abc import Iterable, Mapping, Sequence

from workbench.engine.code.program import Assign, IfThenElse, Kind, Statements
from workbench.engine.code.refusals import Refusals
from workbench.ir.constant_folding import substituted
from workbench.model.expressions import (
    FALSE,
    UNSET,
    And,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    Not,
    Or,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    rewrite,
    walk,
)
from workbench.model.rules import Variable

_FAMILIES = {"boolean": "truth", "text": "text", "enumeration": "text", "integer": "number", "real": "number"}
_DIVISIONS = ("/", "//", "%")


class StaticTypes:
    """The one type of each variable in exported code.

    `starts` has every variable, with its first value or else itself. `inputs` are those that the caller sets.
    """

    def __init__(
        self,
        declarations: Mapping[Var, Variable],
        starts: Mapping[Var, Expr],
        inputs: Iterable[Var],
        writes: Sequence[Assign],
        conditions: Iterable[Expr],
        refusals: Refusals,
    ) -> None:
        self._declarations, self._refusals = declarations, refusals
        self._groups = {var: {var} for var in starts}
        self._families: dict[Var, set[str]] = {var: set() for var in starts}
        for var, declared in declarations.items():
            self._families[var].add("number" if declared.is_numeric else _FAMILIES.get(declared.type, ""))
        writes = [*writes, *(Assign(var, value) for var, value in starts.items())]
        for write in writes:
            self._relate(write.target, write.value, is_ordered=False)
        for node in (node for each in (*conditions, *(write.value for write in writes)) for node in walk(each)):
            if isinstance(node, Compare | Arithmetic):
                self._relate(node.left, node.right, is_ordered=node.operator not in ("==", "!=", "differs"))
        self._family = {var: self._family_of(var) for var in starts}
        self._reals = {var for var, each in declarations.items() if each.type in ("number", "clock")}
        self._reals |= {var for var in inputs if declarations[var].type == "any" and self._family[var] == "number"}
        self._reals -= {var for var in self._reals if var.scope == "state"}  # Such a copy is like its original.
        self.optional: set[Var] = set()
        size = -1
        while size != (size := len(self._reals) + len(self.optional)):
            self._reals.update(write.target for write in writes if self.is_real(write.value))
            self.optional.update(write.target for write in writes if self._may_be_unset(write.value))

    def kind(self, var: Var) -> Kind:
        family = self._family[var]
        return (
            "truth" if family == "truth" else "text" if family == "text" else "real" if var in self._reals else "whole"
        )

    def is_real(self, value: Expr) -> bool:
        return is_real(value, self._reals)

    def total(self, condition: Expr) -> Expr:
        """The condition with a test for each variable that has to be set, and each divisor that must not be zero."""
        match condition:
            case And(operands):
                return all_of(dict.fromkeys(map(self.total, operands)))
            case Or(operands):
                return any_of(dict.fromkeys(map(self.total, operands)))
            case Not(operand):
                return negation(self.total(operand))
            case Compare() if choice := _first_conditional(condition):
                then, otherwise = _both_ways(condition, choice)
                return self.total(any_of([all_of([choice.test, then]), all_of([Not(choice.test), otherwise])]))
            case Compare(operator, left, right):
                return self._comparison(operator, left, right)
        return condition

    def statements(self, statements: Statements) -> Statements:
        return tuple(each for statement in statements for each in self._statement(statement))

    def _statement(self, statement: Assign | IfThenElse | object) -> Statements:
        match statement:
            case IfThenElse(condition, then, otherwise):
                return branching(self.total(condition), self.statements(then), self.statements(otherwise))
            case Assign(target, value) if choice := _first_conditional(value):
                then, otherwise = ((Assign(target, each),) for each in _both_ways(value, choice))
                return self._statement(IfThenElse(choice.test, then, otherwise))
            case Assign(target, value) if self._family[target] == "number" and value != UNSET:
                return branching(self._defined(value), (statement,), (Assign(target, UNSET),))
        return (statement,)  # type: ignore[return-value]

    def _comparison(self, operator: str, left: Expr, right: Expr) -> Expr:
        is_numeric = any(self._is_number(side) for side in (left, right))
        if UNSET in (left, right):
            return self._defined(right if left == UNSET else left) if operator == "differs" else FALSE
        test = Compare(operator, left, right)  # type: ignore[arg-type]
        if isinstance(left, Value) and isinstance(right, Value):
            return substituted(test, {})
        has_left, has_right = self._defined(left), self._defined(right)
        if operator == "differs" and is_numeric:
            unequal = all_of([has_left, has_right, Compare("!=", left, right)])
            return any_of([all_of([has_left, negation(has_right)]), all_of([negation(has_left), has_right]), unequal])
        if operator == "differs":
            return Compare("!=", left, right)
        if operator == "==" and not is_numeric and not (self._may_be_unset(left) and self._may_be_unset(right)):
            return test
        return all_of(dict.fromkeys([has_left, has_right, test]))

    def _defined(self, value: Expr) -> Expr:
        if isinstance(value, Arithmetic):
            tests = [self._defined(value.left), self._defined(value.right)]
            if value.operator in _DIVISIONS:
                tests.append(substituted(Compare("!=", value.right, number(0)), {}))
            return all_of(dict.fromkeys(tests))
        return FALSE if value == UNSET else Compare("differs", value, UNSET) if value in self.optional else all_of([])

    def _may_be_unset(self, value: Expr) -> bool:
        if isinstance(value, Conditional):
            return self._may_be_unset(value.then) or self._may_be_unset(value.otherwise)
        if isinstance(value, Arithmetic):
            is_risky = value.operator in _DIVISIONS and not (isinstance(value.right, Value) and value.right.data)
            return is_risky or self._may_be_unset(value.left) or self._may_be_unset(value.right)
        return value == UNSET or value in self.optional

    def _is_number(self, value: Expr) -> bool:
        if isinstance(value, Var):
            return self._family[value] == "number"
        return isinstance(value, Arithmetic) or (isinstance(value, Value) and value.is_number)

    def _relate(self, left: Expr, right: Expr, is_ordered: bool) -> None:
        sides = [*_outcomes(left), *_outcomes(right)]
        variables = [each for each in sides if isinstance(each, Var)]
        families = {_FAMILIES.get(each.kind, each.kind) for each in sides if isinstance(each, Value)} - {"unset"}
        families |= {"number"} if is_ordered or any(isinstance(each, Arithmetic) for each in sides) else set()
        is_spelled = any(isinstance(s, Value) and s.kind == "real" and s.data.denominator == 1 for s in sides)
        for var in variables:
            self._families[var] |= families
            if is_spelled and not is_ordered and not self._declarations[var].is_numeric and var.scope != "state":
                self._refusals.add_variable(var, "the difference between 1 and 1.0; declare it as a number")
            if (group := self._groups[var]) is not (first := self._groups[variables[0]]):
                first |= group
                self._groups.update(dict.fromkeys(group, first))

    def _family_of(self, var: Var) -> str:
        families = {family for each in self._groups[var] for family in self._families[each]} - {""}
        if (len(families) > 1 or not families <= {"truth", "text", "number"}) and var.scope not in ("state", "hidden"):
            self._refusals.add_variable(var, f"values of several types ({', '.join(sorted(families))}) in one variable")
        return min(families, default="number")


def is_real(value: Expr, reals: "set[Var] | frozenset[Var]") -> bool:
    """Whether it may be a fraction."""
    if isinstance(value, Arithmetic):
        sides = is_real(value.left, reals) or is_real(value.right, reals)
        return value.operator == "/" or (value.operator != "//" and sides)
    if isinstance(value, Conditional):
        return is_real(value.then, reals) or is_real(value.otherwise, reals)
    return value.is_number and value.data.denominator != 1 if isinstance(value, Value) else value in reals


def branching(condition: Expr, then: Statements, otherwise: Statements = ()) -> Statements:
    if isinstance(condition, Value) or then == otherwise:
        return otherwise if condition == FALSE else then
    return (IfThenElse(condition, then, otherwise),) if then else (IfThenElse(negation(condition), otherwise, ()),)


def _outcomes(value: Expr) -> list[Expr]:
    return [*_outcomes(value.then), *_outcomes(value.otherwise)] if isinstance(value, Conditional) else [value]


def _first_conditional(expression: Expr) -> Conditional | None:
    return next((node for node in walk(expression) if isinstance(node, Conditional)), None)


def _both_ways(expression: Expr, choice: Conditional) -> tuple[Expr, Expr]:
    def chosen(node: Expr, side: Expr) -> Expr:
        return side if node == choice else node

    return (
        rewrite(expression, lambda node: chosen(node, choice.then)),
        rewrite(expression, lambda node: chosen(node, choice.otherwise)),
    )
