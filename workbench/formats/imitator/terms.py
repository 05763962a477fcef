"""IMITATOR's expressions and updates. Names may be declared in a later file, so their uses are only recorded here."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, cast

from msgspec import Struct

from workbench.formats.imitator.scanner import Mark, Scanner, SyntaxFault, is_number
from workbench.model.expressions import (
    FALSE,
    MAX_DIGITS,
    MAX_NESTING,
    TRUE,
    Arithmetic,
    Compare,
    Comparison,
    Expr,
    InState,
    Operator,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
    shared,
)
from workbench.model.steps import Branch, Step, Write

COMPARISONS: dict[str, Comparison] = {"=": "==", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
ACCEPTING = InState("", "")  # Stands for any accepting location, until all of them are known.

_OPERATIONS: dict[str, Callable[[Fraction, Any], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_WORDS: dict[str, Expr] = {"True": TRUE, "False": FALSE, "accepting": ACCEPTING}
_LARGEST = 10**MAX_DIGITS


class Division(Struct):
    """A quotient, with the names beside it that decide whether IMITATOR reads it as one of integers."""

    mark: Mark
    quotient: Expr
    neighbours: list[str]


class Uses(Struct):
    variables: list[Mark] = []
    assigned: list[Mark] = []
    locations: list[tuple[Mark, Mark]] = []
    divisions: list[Division] = []


def calculate(sign: str, left: Expr, right: Expr) -> Expr:
    """The operation, or its result if both sides are numbers and it has one of a bearable size."""
    if isinstance(left, Value) and isinstance(right, Value) and left.is_number and right.is_number:
        result = _OPERATIONS[sign](Fraction(left.data), right.data) if sign != "/" or right.data else None
        if result is not None and max(abs(result.numerator), result.denominator) < _LARGEST:
            return number(result)
    return Arithmetic(cast(Operator, sign), left, right)


class Terms:
    def __init__(self, scanner: Scanner, uses: Uses) -> None:
        self.scanner = scanner
        self.uses = uses
        self._depth = 0
        self._neighbours: list[str] = []

    def condition(self) -> Expr:
        self.scanner.accept("&", "&&")
        self._neighbours = []
        return self._as_condition(self.scanner.mark, self.expression())

    def expression(self) -> Expr:
        start = self.scanner.mark
        left = self._connected(("|", "||", "or"))
        if not self.scanner.accept("=>"):
            return left
        right = self._as_condition(self.scanner.mark, self._connected(("|", "||", "or")))
        if self.scanner.current == "=>":
            raise self.scanner.fault("put brackets around one of the two implications")
        return any_of((negation(self._as_condition(start, left)), right))

    def value_for(self, name: Mark) -> Expr:
        self._neighbours = [name.text]
        return self.expression()

    def accept_assignment(self) -> bool:
        if self.scanner.current == "<" and self.scanner.following == "-":
            self.scanner.expect("<", "-")
            return True
        return self.scanner.accept(":=")

    def updates(self) -> tuple[Step, ...]:
        scanner = self.scanner
        steps: list[Step] = []
        while scanner.current not in ("}", ")", "else", "end"):
            if scanner.accept("if"):
                steps.append(self._branch())
            elif not scanner.accept(",", ";"):
                steps.append(self._assignment())
                if scanner.current not in (",", ";", "}", ")", "else", "end"):
                    raise scanner.expected("',' or '}'")
        return tuple(steps)

    def _assignment(self) -> Step:
        scanner = self.scanner
        if scanner.current in ("var", "for", "while") and scanner.following not in (":=", "<"):
            raise scanner.fault("loops and local variables in updates are not supported")
        target = scanner.name("a variable")
        self._refuse_compound(target)
        if not self.accept_assignment():
            raise scanner.expected("':='")
        self.uses.assigned.append(target)
        value, variable = self.value_for(target), shared(target.text)
        if _is_value(value):
            return Write(variable, value)
        return Branch(value, (Write(variable, TRUE),), (Write(variable, FALSE),))

    def _branch(self) -> Branch:
        def block() -> tuple[Step, ...]:
            bracketed = self.scanner.accept("(")
            steps = self.updates()
            if bracketed:
                self.scanner.expect(")")
            return steps

        with self._nested():
            condition = self.condition()
            self.scanner.expect("then")
            branch = Branch(condition, block(), block() if self.scanner.accept("else") else ())
        self.scanner.expect("end")
        return branch

    def _connected(self, spellings: tuple[str, ...]) -> Expr:
        scanner, either = self.scanner, "|" in spellings
        operands: list[Expr] = []
        while True:
            start = scanner.mark
            operand = self._connected(("&", "&&", "and")) if either else self._comparison()
            more = scanner.accept(*spellings) and scanner.current != ";"
            if not more and not operands:
                return operand
            operands.append(self._as_condition(start, operand))
            self._neighbours = []
            if not more:
                return any_of(operands) if either else all_of(operands)

    def _comparison(self) -> Expr:
        scanner = self.scanner
        if scanner.current == "loc" or scanner.following == "is":
            return self._location_test()
        start = scanner.mark
        left = self._sum()
        if scanner.accept("inside", "in"):
            scanner.expect("[")
            low = self._sum()
            if not scanner.accept(",", ";"):
                raise scanner.expected("','")
            high = self._sum()
            scanner.expect("]")
            return all_of((self._compare(start, ">=", left, low), self._compare(start, "<=", left, high)))
        if scanner.current not in COMPARISONS:
            return left
        test = self._compare(start, COMPARISONS[scanner.take().text], left, self._sum())
        self._neighbours = []
        return test

    def _compare(self, start: Mark, sign: Comparison, left: Expr, right: Expr) -> Expr:
        if _is_value(left) and _is_value(right):
            return Compare(sign, left, right)
        if sign not in ("==", "!="):
            raise SyntaxFault(start.problem("a condition can only be compared with = and <>"))
        left, right = self._as_condition(start, left), self._as_condition(start, right)
        if not (isinstance(left, Compare | Value) or isinstance(right, Compare | Value)) or self._depth > 4:
            # Each level doubles the size.
            raise SyntaxFault(start.problem("a comparison of compound conditions is not supported here"))
        right = right if sign == "==" else negation(right)
        return any_of((all_of((left, right)), all_of((negation(left), negation(right)))))

    def _location_test(self) -> Expr:
        scanner = self.scanner
        if scanner.accept("loc"):
            scanner.expect("[")
            automaton = scanner.name("an automaton")
            scanner.expect("]")
            negated = scanner.accept("<>")
            if not (negated or self.accept_assignment()):
                scanner.expect("=")
        else:
            automaton = scanner.name("an automaton")
            scanner.expect("is")
            negated = scanner.accept("not")
            scanner.expect("in")
        location = scanner.name("a location")
        self.uses.locations.append((automaton, location))
        test = InState(automaton.text, location.text)
        return negation(test) if negated else test

    def _sum(self, signs: tuple[str, str] = ("+", "-")) -> Expr:
        scanner, outer = self.scanner, self._depth
        operand = self._factor if "*" in signs else lambda: self._sum(("*", "/"))
        try:
            left = operand()
            while scanner.current in signs or ("*" in signs and scanner.at_implied_product):
                self._descend()
                mark = scanner.mark
                sign = scanner.take().text if scanner.current in signs else "*"
                right = operand()
                if not (_is_value(left) and _is_value(right)):
                    raise SyntaxFault(mark.problem(f"'{sign}' needs a number on each side"))
                if sign == "/" and right == number(0):
                    raise SyntaxFault(mark.problem("division by zero"))
                left = calculate(sign, left, right)
                if sign == "/":
                    self.uses.divisions.append(Division(mark, left, self._neighbours))
            return left
        finally:
            self._depth = outer

    def _factor(self) -> Expr:
        scanner = self.scanner
        if is_number(scanner.current):
            if len(scanner.current) > MAX_DIGITS:
                raise scanner.fault(f"a number may have at most {MAX_DIGITS} digits")
            return number(Fraction(scanner.take().text))
        if scanner.current in _WORDS:
            return _WORDS[scanner.take().text]
        if scanner.at_name and scanner.following != "(":
            name = scanner.take()
            self._refuse_compound(name)
            self.uses.variables.append(name)
            self._neighbours.append(name.text)
            return shared(name.text)
        with self._nested():
            start = scanner.mark
            if scanner.accept("-"):
                if not _is_value(operand := self._factor()):
                    raise SyntaxFault(start.problem("'-' needs a number"))
                return calculate("-", number(0), operand)
            if scanner.accept("not"):
                return negation(
                    self._as_condition(start, self._factor() if scanner.current == "(" else self._comparison())
                )
            if scanner.accept("rational_of_int"):
                outer, self._neighbours = self._neighbours, []
                converted = self._factor()
                self._neighbours = outer
                return converted
            if scanner.at_name:
                self._refuse_compound(scanner.take())
            if not scanner.accept("("):
                raise scanner.expected("a number, a name or '('")
            inner = self.expression()
            scanner.expect(")")
            return inner

    def _refuse_compound(self, name: Mark) -> None:
        if self.scanner.current == "(":
            raise SyntaxFault(name.problem(f"the function {name.text} is not supported"))
        if self.scanner.current == "[":
            raise SyntaxFault(name.problem(f"the array {name.text} is not supported"))

    def _as_condition(self, start: Mark, expression: Expr) -> Expr:
        if isinstance(expression, Var):
            return Compare("==", expression, TRUE)
        if _is_value(expression) and expression not in (TRUE, FALSE):
            raise SyntaxFault(start.problem("this is a number, where a condition is needed"))
        return expression

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.scanner.fault(f"nested more than {MAX_NESTING} levels deep")

    @contextmanager
    def _nested(self) -> Iterator[None]:
        outer = self._depth
        try:
            self._descend()
            yield
        finally:
            self._depth = outer


def _is_value(expression: Expr) -> bool:
    return isinstance(expression, Value | Var | Arithmetic)
