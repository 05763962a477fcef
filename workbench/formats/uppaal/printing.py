"""Writes expressions and steps in UPPAAL's language."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from workbench.formats.export_obstacles import Obstacles
from workbench.formats.uppaal.document import split_at
from workbench.language.printing import show, show_step
from workbench.model.expressions import (
    OPPOSITE,
    TRUE,
    And,
    Arithmetic,
    Code,
    Compare,
    Conditional,
    Expr,
    InState,
    Not,
    Or,
    Value,
    Var,
    variables_in,
)
from workbench.model.plain import PlainStep
from workbench.model.rules import Variable
from workbench.model.steps import Branch, Step, Updates, Write

_RESERVED = re.compile(
    "and|assert|assign|bool|branchpoint|break|broadcast|case|chan|clock|commit|const|continue|deadlock|default|do"
    "|double|else|exists|false|for|forall|guard|hybrid|if|imply|init|int|location|meta|not|or|priority|probability"
    "|process|progress|return|scalar|select|state|string|struct|sum|switch|sync|system|trans|true|typedef|urgent|void"
    "|while|xor"
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$#]*")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not _RESERVED.fullmatch(text)


class UppaalNames:
    """Hands out names that UPPAAL takes, each once, as like the wanted ones as can be."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        name = wanted if is_name(wanted) else "_".join(re.findall(r"[A-Za-z0-9]+", wanted))
        name = f"_{name}" if not _NAME.fullmatch(name) else name
        while name in self._taken or not is_name(name):
            name += "_"
        self._taken.add(name)
        return name


class Speller:
    """Prints expressions and steps in UPPAAL's language.

    `names` has the variables, and the values of enumerations. What cannot be written becomes an obstacle.
    """

    def __init__(self, obstacles: Obstacles, declared: Mapping[Var, Variable], names: dict[Var | Value, str]) -> None:
        self.declared = dict(declared)
        self.names = names
        self._obstacles = obstacles

    def guard(self, condition: Expr) -> str:
        if not self._is_convex(condition, True):
            self._obstacles.add(f"alternatives among the clock values in {show(condition)}")
        return "" if condition == TRUE else self.text(condition)

    def text(self, expression: Expr, in_state: Callable[[InState], str] | None = None) -> str:
        def inner(part: Expr) -> str:
            text = self.text(part, in_state)
            is_closed = isinstance(part, Var | Value) or re.fullmatch(r"!?[\w.]+", text)
            return text if is_closed and not text.startswith("-") else f"({text})"

        match expression:
            case Code(code):
                parts = split_at(code, ",;")
                return parts[0] if len(parts) == 1 else " && ".join(f"({each.lstrip()})" for each in parts)
            case Var("instance", _, name):
                return name
            case Var() | Value() if expression in self.names:
                return self.names[expression]
            case Value("boolean", truth):
                return "true" if truth else "false"
            case Value("integer" | "real", amount) if amount.denominator == 1 and abs(amount) < 2**30:
                return str(int(amount))
            case Compare("==", Var() as var, right) if right == TRUE:
                return inner(var)
            case Not(Compare(sign, left, right)) if sign in OPPOSITE and self._has_clock(expression):
                return self.text(Compare(OPPOSITE[sign], left, right), in_state)
            case Compare(sign, left, right) | Arithmetic(sign, left, right) if self._means_the_same(expression):
                return f"{inner(left)} {'/' if sign == '//' else sign} {inner(right)}"
            case Conditional(test, then, otherwise):
                return f"{inner(test)} ? {inner(then)} : {inner(otherwise)}"
            case Not(operand):
                return f"!{inner(operand)}"
            case And(operands) | Or(operands):
                parts = [self.text(each, in_state) if isinstance(each, Compare) else inner(each) for each in operands]
                return (" && " if isinstance(expression, And) else " || ").join(parts)
            case InState() if in_state:
                return in_state(expression)
        is_state = isinstance(expression, InState) or any(each.scope == "state" for each in variables_in(expression))
        return self._obstacles.add("a test of another machine's state" if is_state else show(expression))

    def updates(self, steps: Sequence[PlainStep], add_function: Callable[[str], str]) -> str:
        """Prints steps as an update.

        An update cannot branch, so a branch becomes a function. `add_function` takes a body and gives a name.
        """
        parts = (
            f"{add_function(self._statement(step))}()" if isinstance(step, Branch) else self._update(step)
            for step in steps
        )
        return ", ".join(parts)

    def _update(self, step: PlainStep) -> str:
        if isinstance(step, Updates):
            return ",".join(split_at(step.text, ",;"))
        if isinstance(step, Write):
            if self._has_clock(step.value):
                self._obstacles.add(f"the step {show_step(step)}, which reads a clock")
            return f"{self.text(step.target)} = {self.text(step.value)}"
        return self._obstacles.add(f"the step {show_step(step)}" if isinstance(step, Step) else "physical effects")

    def _statement(self, step: PlainStep) -> str:
        if not isinstance(step, Branch):
            return f"{self._update(step)};"
        if self._has_clock(step.condition):
            self._obstacles.add(f"a branch on a clock, as in {show(step.condition)}")
        then, otherwise = (" ".join(map(self._statement, block)) for block in (step.then, step.otherwise))
        return f"if ({self.text(step.condition)}) {{ {then} }}" + (f" else {{ {otherwise} }}" if otherwise else "")

    def _has_clock(self, expression: Expr) -> bool:
        return any(var in self.declared and self.declared[var].type == "clock" for var in variables_in(expression))

    def _is_convex(self, condition: Expr, holds: bool) -> bool:
        match condition:
            case Not(operand):
                return self._is_convex(operand, not holds)
            case And(operands) | Or(operands):
                is_choice = isinstance(condition, Or) == holds and sum(map(self._has_clock, operands)) > 1
                return not is_choice and all(self._is_convex(each, holds) for each in operands)
            case Compare(sign):
                return sign != ("!=" if holds else "==") or not self._has_clock(condition)
        return True

    def _means_the_same(self, operation: Compare | Arithmetic) -> bool:
        """Whether the operation has our meaning in UPPAAL.

        There a quotient is cut off towards zero, and truths and the values of enumerations are numbers.
        """
        kinds = {self._kind(operation.left), self._kind(operation.right)}
        if operation.operator in ("//", "%"):
            return self._is_natural(operation.left) and self._is_natural(operation.right)
        if operation.operator in ("==", "!="):
            return len(kinds) == 1
        return kinds == {"number"} and operation.operator != "/"

    def _kind(self, value: Expr) -> str:
        if isinstance(value, Conditional):
            return self._kind(value.then)
        if isinstance(value, Var) and value in self.declared:
            return {"boolean": "boolean", "enumeration": "text"}.get(self.declared[value].type, "number")
        return value.kind if isinstance(value, Value) and not value.is_number else "number"

    def _is_natural(self, value: Expr) -> bool:
        if isinstance(value, Arithmetic):
            return value.operator != "-" and self._is_natural(value.left) and self._is_natural(value.right)
        low = self.declared[value].low if isinstance(value, Var) and value in self.declared else None
        return value.is_number and value.data >= 0 if isinstance(value, Value) else low is not None and low >= 0
