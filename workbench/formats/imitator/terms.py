"""IMITATOR's expressions and updates. Names may be declared in a later file, so their uses are only recorded here."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, cast

from msgspec import Struct

from workbench.formats.imitator import arrays
from workbench.formats.imitator.arrays import Elements
from workbench.formats.imitator.scanner import Mark, Scanner, SyntaxFault, is_number
from workbench.model.expressions import (
    FALSE,
    MAX_DIGITS,
    MAX_NESTING,
    TRUE,
    Arithmetic,
    Compare,
    Comparison,
    Conditional,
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
    variables_in,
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
    arrays: dict[str, Elements] = {}  # Those that are declared so far.
    indices: dict[Var, int] = {}  # Variables that stand in for computed indices, with the size of the array.


def calculate(sign: str, left: Expr, right: Expr) -> Expr:
    """The operation, or its result if both sides are numbers and it has one of a bearable size."""
    if (
        sign in _OPERATIONS
        and isinstance(left, Value)
        and isinstance(right, Value)
        and left.is_number
        and right.is_number
    ):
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
        self._index_checks: list[Step] = []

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

    def interval(self, clock: Var) -> Expr:
        """Reads `[a, b]` as the test that the clock lies in it.

        Round brackets leave an end out, and b may be `infinity`.
        """
        scanner = self.scanner
        if scanner.current not in ("[", "("):
            raise scanner.expected("'[' or '('")
        start = scanner.take()
        tests = [self._compare(start, ">=" if start.text == "[" else ">", clock, self._sum())]
        scanner.expect(",")
        end = None if scanner.accept("infinity", "inf") else self._sum()
        if scanner.current not in ("]", ")"):
            raise scanner.expected("']' or ')'")
        is_closed = scanner.take().text == "]"
        return all_of([*tests, *([self._compare(start, "<=" if is_closed else "<", clock, end)] if end else [])])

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
                steps += self._assignment()
                if scanner.current not in (",", ";", "}", ")", "else", "end"):
                    raise scanner.expected("',' or '}'")
        return tuple(steps)

    def _assignment(self) -> list[Step]:
        scanner = self.scanner
        if scanner.current in ("var", "for", "while") and scanner.following not in (":=", "<"):
            raise scanner.fault("loops and local variables in updates are not supported")
        target = scanner.name("a variable")
        self._index_checks = []
        place = self._indexed(target)
        if not self.accept_assignment():
            raise scanner.expected("':='")
        self.uses.assigned += self._marks(target)
        pairs = self.paired(target, place, self.value_for(target))
        steps, written = self._index_checks, set[Var]()
        for variable, value in pairs:
            if not written.isdisjoint(variables_in(Compare("==", variable, value))):
                raise SyntaxFault(
                    target.problem("an array cannot be assigned from itself at once; assign its elements")
                )
            written.update(variables_in(variable) if isinstance(variable, Var) else ())
            if _is_value(value):
                steps += arrays.writes(variable, value)
            else:
                steps.append(Branch(value, arrays.writes(variable, TRUE), arrays.writes(variable, FALSE)))
        return steps

    def paired(self, mark: Mark, left: Expr, right: Expr) -> list[tuple[Expr, Expr]]:
        """The two values or, of two arrays, the elements at each index."""
        if arrays.shape_of(left) != arrays.shape_of(right) or isinstance(left, Elements) != isinstance(right, Elements):
            raise SyntaxFault(mark.problem("the two sides are not arrays of one size"))
        return list(zip(arrays.scalars_in(left), arrays.scalars_in(right), strict=True))

    def each_named(self, name: Mark, value: Expr) -> list[tuple[Mark, Expr]]:
        """The variable with its value or, for an array, each element with its own."""
        pairs = self.paired(name, self.uses.arrays.get(name.text, shared(name.text)), value)
        return [(mark, part) for mark, (_, part) in zip(self._marks(name), pairs, strict=True)]

    def _marks(self, name: Mark) -> list[Mark]:
        parts = arrays.scalars_in(self.uses.arrays.get(name.text, shared(name.text)))
        return [name._replace(text=each.name) for each in parts if isinstance(each, Var)]

    def _indexed(self, name: Mark) -> Expr:
        scanner = self.scanner
        found: Expr = self.uses.arrays.get(name.text, shared(name.text))
        if scanner.current == "(":
            raise SyntaxFault(name.problem(f"the function {name.text} is not supported"))
        while scanner.accept("["):
            with self._nested():
                index = self._sum()
            scanner.expect("]")
            if not isinstance(found, Elements) or not _is_value(index):
                raise SyntaxFault(name.problem(f"{name.text} is not declared before here as an array with this index"))
            size = len(found.items)
            if isinstance(index, Value) and not (index.kind == "integer" and 0 <= index.data < size):
                raise SyntaxFault(name.problem(f"the index of {name.text} must be from 0 to {size - 1}"))
            if not isinstance(index, Value):
                # A write out of range stops a search, so an update puts its index in a variable with that range.
                probe = shared(f"index into {size} elements")
                self.uses.indices[probe] = size
                self._index_checks += (Write(probe, index), Write(probe, number(0)))
            found = arrays.element(found, index)
        return found

    def _divided(self) -> Expr:
        """Reads `int_div(a, b)`, which drops the fraction, or `mod(a, b)`, which has the sign of a."""
        scanner = self.scanner
        is_remainder = scanner.take().text == "mod"
        scanner.expect("(")
        left = self._sum()
        scanner.expect(",")
        right = self._sum()
        if not (_is_value(left) and _is_value(right)):
            raise scanner.fault("this function needs two numbers")
        scanner.expect(")")
        zero = number(0)
        upwards = Arithmetic("-", zero, Arithmetic("//", Arithmetic("-", zero, left), right))
        quotient = Conditional(
            Compare(">=", Arithmetic("*", left, right), zero), Arithmetic("//", left, right), upwards
        )
        return Arithmetic("-", left, Arithmetic("*", right, quotient)) if is_remainder else quotient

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
        if isinstance(left, Elements) or isinstance(right, Elements):
            if sign not in ("==", "!="):
                raise SyntaxFault(start.problem("arrays can only be compared with = and <>"))
            same = all_of(self._compare(start, "==", *pair) for pair in self.paired(start, left, right))
            return same if sign == "==" else negation(same)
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
            self.uses.variables.append(first := self._marks(name)[0])
            self._neighbours.append(first.text)
            return self._indexed(name)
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
            if scanner.current in ("int_div", "mod"):
                return self._divided()
            if scanner.at_name:
                return self._indexed(scanner.take())
            if scanner.accept("["):
                items = [self.expression()]
                while scanner.accept(","):
                    items.append(self.expression())
                scanner.expect("]")
                return Elements("", tuple(items))
            if not scanner.accept("("):
                raise scanner.expected("a number, a name or '('")
            inner = self.expression()
            scanner.expect(")")
            return inner

    def _as_condition(self, start: Mark, expression: Expr) -> Expr:
        if isinstance(expression, Var | Conditional):
            return Compare("==", expression, TRUE)
        if isinstance(expression, Elements):
            raise SyntaxFault(start.problem("this is an array, where a condition is needed"))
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
    return isinstance(expression, Value | Var | Arithmetic | Conditional)
