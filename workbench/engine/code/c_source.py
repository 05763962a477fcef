"""Prints a program as C99. A fraction is a whole number of millionths, so its arithmetic is exact or refused."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from workbench.engine.code.program import (
    ARGUMENT,
    RESOLUTION,
    Assign,
    Attempt,
    Field,
    IfThenElse,
    Program,
    RuntimeCall,
    Statements,
    unnested,
)
from workbench.engine.code.refusals import Refusals
from workbench.engine.code.source import ATOM, Identifiers, Printer, bracketed, identifier, level_of
from workbench.language.printing import shortened, show
from workbench.model.expressions import UNSET, Arithmetic, Compare, Expr, Value, Var, walk
from workbench.model.refs import Ref

MILLION = RESOLUTION.denominator
_LARGEST = {"whole": 2**31 - 1, "real": 10**15}
_RESERVED = """alignas alignof asm auto bool break case catch char class const constexpr continue default delete do
double else enum errno explicit export extern false float for friend goto if inline int linux long namespace new
nullptr operator private protected public register restrict return short signed sizeof static struct switch template
this throw true try typedef typeof union unix unsigned using virtual void volatile while and or not xor NULL EOF
stdin stdout stderr INT64_MIN INT64_MAX"""


class Scaled(NamedTuple):
    """Code whose value, divided by `scale`, is the number. Its magnitude is at most `bound`."""

    code: str
    scale: int
    bound: int
    level: int = ATOM
    constant: int | None = None


class CPrinter(Printer):
    AND, OR, NOT = "&&", "||", "!"

    def __init__(self, program: Program, refusals: Refusals) -> None:
        self.prefix = identifier(program.name).lower()
        self.macro = self.prefix.upper()
        super().__init__(
            program, (*_RESERVED.split(), f"{self.macro}_H", f"{self.macro}_NO_NUMBER", f"{self.macro}_UNIT")
        )
        self._refusals = refusals
        self._subject = Ref("project")
        self._constants = Identifiers(("H", "UNSET", "OTHER", "NO_NUMBER", "NO_TRUTH", "UNIT", "NEVER"))
        self.helpers: set[str] = set()
        self.texts = self._texts()
        self.outputs = program.texts_of("emit")
        self.events = list(dict.fromkeys(each.event for each in (*program.outside, *program.raised)))

    @property
    def most_reports(self) -> int:
        """How many steps and outputs one step of the controller can report."""
        emitted = (sum(s[:1] == ("emit",) for s in unnested(each.statements)) for each in self.program.actions)
        machines = max((len(each.machines) for each in (*self.program.outside, *self.program.raised)), default=1)
        return (max(emitted) + 1) * (max(machines, 1) + 1)

    def files(self) -> dict[str, str]:
        self.render("controller.h.jinja")  # The order of the header decides who gets a name that two want.
        self.render("controller.c.jinja")  # This finds the helper functions that it needs.
        return {f"{self.program.name}.{kind}": self.render(f"controller.{kind}.jinja") for kind in "ch"}

    def named(self, kind: str, text: str) -> str:
        return f"{self.macro}_{self._constants.of((kind, text), f'{kind} {text}'.strip() or 'EMPTY')}"

    def state(self, ref: Ref) -> str:
        return f"{self.macro}_{self._constants.of(ref, f'STATE {ref.owner} {ref.id}')}"

    def text(self, text: str) -> str:
        plain = (
            chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode(errors="replace")
        )
        return f'"{"".join(plain)}"'

    def type_of(self, field: Field) -> str:
        if field.kind == "truth":
            return "int8_t" if field.is_optional else "bool"
        return f"{self.prefix}_text" if field.kind == "text" else "int64_t"

    def argument_type(self, field: Field) -> str:
        return {"truth": "bool", "text": f"{self.prefix}_text", "whole": "int32_t", "real": "double"}[field.kind]

    def checks(self, field: Field) -> str:
        declared = field.declared
        if field.kind == "text":
            listed = " && ".join(f"value != {self.named('', each)}" for each in declared.values)
            return listed if declared.type == "enumeration" else f"value == {self.macro}_UNSET"
        scale = MILLION if field.kind == "real" else 1
        tests = [f"value < {math.ceil(declared.low * scale)}"] if declared.low is not None else []
        tests += [f"value > {math.floor(declared.high * scale)}"] if declared.high is not None else []
        return " || ".join(tests)

    def variable(self, var: Var) -> str:
        return "value" if var.owner == ARGUMENT else f"v->{self.field(var)}"

    def constant(self, value: Value) -> str:
        return self.named("", value.data) if value.kind == "text" else str(value.data).lower()

    def reading(self, value: Value) -> str:
        """A value as the argument of a setter."""
        if value.kind == "text" and value.data not in self.texts:
            return f"{self.macro}_OTHER"
        return repr(float(value.data)) if value.kind == "real" else self.constant(value)

    def presence(self, var: Var, is_set: bool) -> str:
        return f"{self.variable(var)} {'!=' if is_set else '=='} {self.stored(var, UNSET)}"

    def comparison(self, test: Compare) -> str:
        if not any(map(self._is_number, (test.left, test.right))):
            left, right = (self._plain(each) for each in (test.left, test.right))
        else:
            left, right = (each.code for each in self._aligned(self._scaled(test.left), self._scaled(test.right), test))
        if left == right:  # Compilers warn of such a test.
            return "true" if test.operator in ("==", "<=", ">=") else "false"
        return f"{left} {test.operator} {right}"

    def stored(self, target: Var, value: Expr) -> str:
        field = self.program.fields[target]
        if value == UNSET:
            return f"{self.macro}_{ {'truth': 'NO_TRUTH', 'text': 'UNSET'}.get(field.kind, 'NO_NUMBER') }"
        if field.kind in ("truth", "text"):
            return self._plain(value)
        scaled, limit = self.in_scale(value, MILLION if field.kind == "real" else 1), self._limit(field)
        if scaled.bound <= limit or (field.role == "internal" and field.kind == "whole" and not field.is_optional):
            return scaled.code
        if scaled.constant is not None:
            self._refusals.add_variable(target, f"the value {shortened(show(value))}, which is too large")
        self.helpers.add("fit")
        return f"fit(c, {scaled.code}, {limit})"

    def in_scale(self, value: Expr, scale: int = MILLION) -> Scaled:
        scaled = self._scaled(value)
        if scale % scaled.scale:
            self._refusals.add(self._subject, f"{shortened(show(value))}, which may be finer than a millionth")
        return self._times(scaled, max(scale // scaled.scale, 1), value)

    def choice(self, attempts: list[Attempt]) -> list[str]:
        arms = (
            f"{self.condition(each.condition, 1)} ? {self.action(each.action)} :" for each in attempts if each.action
        )
        return [*arms, "NULL"]

    def about(self, subject: Ref) -> str:
        """Names the element in the refusals that follow."""
        self._subject = subject
        return ""

    def body(self, statements: Statements) -> str:
        lines = list(self._lines(statements))
        uses_values = any("v->" in line and not line.lstrip().startswith("c->fault") for line in lines)
        return "\n".join([f"{self.prefix}_values *v = &c->values;"] * uses_values + lines)

    def _lines(self, statements: Statements, opener: str = "if") -> Iterator[str]:
        for statement in statements:
            match statement:
                case Assign(target, value):
                    yield f"{self.variable(target)} = {self.stored(target, value)};"
                case IfThenElse(condition, then, otherwise):
                    yield f"{opener} ({self.condition(condition)}) {{"
                    yield from ("    " + line for line in self._lines(then))
                    if len(otherwise) == 1 and isinstance(otherwise[0], IfThenElse):
                        yield from self._lines(otherwise, "} else if")
                        continue
                    if otherwise:
                        yield "} else {"
                        yield from ("    " + line for line in self._lines(otherwise))
                    yield "}"
                case RuntimeCall("halt", text):
                    yield f"halt(c, {self.text(text)});"
                case RuntimeCall("dequeue"):
                    yield "dequeue(c);"
                case RuntimeCall("enqueue", event):
                    yield f"enqueue(c, {self.named('EVENT', event)});"
                case RuntimeCall(_, text):
                    yield f"report(c, NULL, {self.named('OUTPUT', text)});"

    def _texts(self) -> list[str]:
        program = self.program
        expressions = [*program.conditions, *(each.value for each in program.statements if isinstance(each, Assign))]
        expressions += (value for each in self.fields for value in (each.initial, *each.declared.listed))
        nodes = (node for each in expressions for node in walk(each))
        return sorted({node.data for node in nodes if isinstance(node, Value) and node.kind == "text"})

    def _plain(self, value: Expr) -> str:
        assert isinstance(value, Var | Value)
        return self.variable(value) if isinstance(value, Var) else self.constant(value)

    def _is_number(self, value: Expr) -> bool:
        if isinstance(value, Var):
            return self.program.fields[value].kind in _LARGEST
        return not isinstance(value, Value) or value.is_number

    def _limit(self, field: Field) -> int:
        """The largest magnitude that a field can store.

        There is room beyond a declared range, so that a write that leaves it gets the fault that names it.
        """
        low, high, largest = field.declared.low, field.declared.high, _LARGEST[field.kind]
        if low is None or high is None:
            return largest
        scale = MILLION if field.kind == "real" else 1
        return min(math.ceil(2 * max(-low, high) + 16) * scale, largest)

    def _scaled(self, value: Expr) -> Scaled:
        if isinstance(value, Value):
            return _literal(value.data.numerator, value.data.denominator)
        if isinstance(value, Var):
            field = self.program.fields[value]
            return Scaled(self.variable(value), MILLION if field.kind == "real" else 1, self._limit(field))
        assert isinstance(value, Arithmetic)
        left, right, level = self._scaled(value.left), self._scaled(value.right), level_of(value)
        if value.operator == "/" and right.constant:
            right = _literal(right.scale * (1 if right.constant > 0 else -1), abs(right.constant))
        elif value.operator == "/":
            self._refusals.add(self._subject, f"{shortened(show(value))}, a division by a variable; use //")
        if value.operator in ("*", "/"):
            left, right = (right, left) if left.constant is not None else (left, right)
            if right.constant is not None:
                return self._times(left, right.constant, value)._replace(scale=left.scale * right.scale)
            code = f"{bracketed(left.code, left.level, level)} * {bracketed(right.code, right.level, ATOM)}"
            return self._fitting(Scaled(code, left.scale * right.scale, left.bound * right.bound, level), value)
        left, right = self._aligned(left, right, value)
        if value.operator in ("//", "%"):
            self.helpers.add(name := "floor_div" if value.operator == "//" else "floor_mod")
            call = f"{name}({left.code}, {right.code})"
            return Scaled(call, 1, left.bound + 1) if value.operator == "//" else Scaled(call, left.scale, right.bound)
        if left.constant is not None and right.constant is not None:
            return _literal(left.constant + right.constant * (1 if value.operator == "+" else -1), left.scale)
        code = f"{left.code} {value.operator} {bracketed(right.code, right.level, level + 1)}"
        return self._fitting(Scaled(code, left.scale, left.bound + right.bound, level), value)

    def _aligned(self, left: Scaled, right: Scaled, origin: Expr) -> tuple[Scaled, Scaled]:
        scale = math.lcm(left.scale, right.scale)
        first, second = (self._times(each, scale // each.scale, origin)._replace(scale=scale) for each in (left, right))
        return first, second

    def _times(self, value: Scaled, factor: int, origin: Expr) -> Scaled:
        if value.constant is not None:
            return self._fitting(_literal(value.constant * factor, value.scale), origin)
        if factor == 1:
            return value
        code = f"{bracketed(value.code, value.level, 6)} * {factor}"
        return self._fitting(Scaled(code, value.scale, max(value.bound, 1) * max(abs(factor), 1), 6), origin)

    def _fitting(self, value: Scaled, origin: Expr) -> Scaled:
        if value.bound >= 2**62:
            self._refusals.add(self._subject, f"{shortened(show(origin))}, which may overflow; declare narrower ranges")
        return value


def _literal(numerator: int, denominator: int) -> Scaled:
    return Scaled(str(numerator), denominator, abs(numerator), ATOM, numerator)
