"""Prints a program as one Python module, whose arithmetic is exact."""

import json
import keyword
from collections.abc import Iterator
from fractions import Fraction

from workbench.engine.code.program import ARGUMENT, Assign, Attempt, Field, IfThenElse, Program, RuntimeCall, Statements
from workbench.engine.code.source import Printer, bracketed, level_of
from workbench.engine.code.static_types import is_real
from workbench.language.printing import show_number
from workbench.model.expressions import UNSET, Arithmetic, Compare, Expr, Value, Var, constant, number

_TYPES = {"truth": "bool", "text": "str", "whole": "int", "real": "Fraction"}
_BLANK = {"truth": constant(False), "text": constant(""), "whole": number(0), "real": number(0)}
_RESERVED = (*keyword.kwlist, "bool", "str", "int", "Fraction", "field", "self")


class PythonPrinter(Printer):
    def __init__(self, program: Program) -> None:
        super().__init__(program, _RESERVED)
        self._reals = frozenset(var for var, each in program.fields.items() if each.kind == "real")

    def declaration(self, field: Field) -> str:
        start = _BLANK[field.kind] if field.role == "scratch" else field.initial
        first = self.stored(field.var, start)
        first = f"field(default={first}, compare=False, repr=False)" if field.role == "scratch" else first
        return f"{self.field(field.var)}: {_TYPES[field.kind]}{' | None' * field.is_optional} = {first}"

    def argument_type(self, field: Field) -> str:
        return "float | Fraction" if field.kind == "real" else _TYPES[field.kind]

    def checks(self, field: Field) -> str:
        """The condition under which a setter refuses a value, as code."""
        declared = field.declared
        tests = [f"not isinstance(value, {_TYPES[field.kind]})"] if field.kind != "real" else []
        tests += [f"value not in {tuple(declared.values)!r}"] if declared.type == "enumeration" else []
        limits = (("<", declared.low), (">", declared.high))
        return " or ".join(tests + [f"value {sign} {self.constant(number(x))}" for sign, x in limits if x is not None])

    def text(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)

    def variable(self, var: Var) -> str:
        return "value" if var.owner == ARGUMENT else f"v.{self.field(var)}"

    def constant(self, value: Value) -> str:
        if value.is_number:
            return str(int(value.data)) if value.data.denominator == 1 else f'Fraction("{_exactly(value.data)}")'
        return self.text(value.data) if value.kind == "text" else repr(value.data)

    def presence(self, var: Var, is_set: bool) -> str:
        return f"{self.variable(var)} is {'not ' * is_set}None"

    def comparison(self, test: Compare) -> str:
        is_truth = isinstance(test.right, Value) and test.right.kind == "boolean" and isinstance(test.left, Var)
        operator = {"==": "is", "!=": "is not"}[test.operator] if is_truth else test.operator
        return f"{self.value(test.left)} {operator} {self.value(test.right)}"

    def value(self, value: Expr, level: int = 0) -> str:
        if isinstance(value, Arithmetic):
            own = level_of(value)
            left = self.value(value.left, own)
            if value.operator == "/" and not is_real(value.left, self._reals):
                left = f"Fraction({self.value(value.left)})"
            return bracketed(f"{left} {value.operator} {self.value(value.right, own + 1)}", own, level)
        assert isinstance(value, Var | Value)
        return self.variable(value) if isinstance(value, Var) else self.constant(value)

    def stored(self, target: Var, value: Expr) -> str:
        is_widened = target in self._reals and value != UNSET and not is_real(value, self._reals)
        return f"Fraction({self.value(value)})" if is_widened else self.value(value)

    def choice(self, attempts: list[Attempt]) -> list[str]:
        """The lines of an expression for the action of the first attempt whose condition holds."""
        arms = (
            f"self._{self.action(each.action)} if {self.condition(each.condition)} else"
            for each in attempts
            if each.action
        )
        return [*arms, "None"]

    def body(self, statements: Statements) -> str:
        lines = list(self._lines(statements))
        uses_values = any(not isinstance(each, RuntimeCall) for each in statements)
        return "\n".join(["v = self.values"] * uses_values + lines)

    def _lines(self, statements: Statements, opener: str = "if") -> Iterator[str]:
        for statement in statements:
            match statement:
                case Assign(target, value):
                    yield f"{self.variable(target)} = {self.stored(target, value)}"
                case IfThenElse(condition, then, otherwise):
                    yield f"{opener} {self.condition(condition)}:"
                    yield from ("    " + line for line in self._lines(then))
                    if len(otherwise) == 1 and isinstance(otherwise[0], IfThenElse):
                        yield from self._lines(otherwise, "elif")
                    elif otherwise:
                        yield "else:"
                        yield from ("    " + line for line in self._lines(otherwise))
                case RuntimeCall("halt", text):
                    yield f"raise ControllerFault({self.text(text)})"
                case RuntimeCall("dequeue"):
                    yield "del self._queue[0]"
                case RuntimeCall(routine, text):
                    yield f"self._{routine}({self.text(text)})"


def _exactly(amount: Fraction) -> str:
    decimal = show_number(amount).replace(" ", "")
    return decimal if Fraction(decimal) == amount else str(amount)
