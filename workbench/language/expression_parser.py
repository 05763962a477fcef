"""Reads conditions and values."""

import re
from fractions import Fraction
from typing import cast, get_args

from msgspec import Struct

from workbench.language.calls import read_calls
from workbench.language.tokens import ExpressionError, Tokens, is_word
from workbench.model.expressions import (
    APPROVAL_TESTS,
    FALSE,
    MAX_DIGITS,
    MAX_NESTING,
    NULL,
    PREDICATE_ARGUMENTS,
    TRUE,
    UNSET,
    And,
    Arithmetic,
    CallMeasure,
    Calls,
    Code,
    Compare,
    Comparison,
    Conditional,
    Expr,
    HomeCondition,
    InState,
    Not,
    Operator,
    Or,
    Predicate,
    Template,
    Unknown,
    Value,
    Var,
    number,
)
from workbench.model.rules import Rule
from workbench.model.tools import Tool

SECONDS = {"ms": Fraction(1, 1000), "s": Fraction(1), "min": Fraction(60), "h": Fraction(3600), "d": Fraction(86400)}
UNSUPPORTED_TESTS = ("contains", "matches")

_CONSTANTS = {"true": TRUE, "false": FALSE, "null": NULL, "unset": UNSET}
_COMPARISONS: dict[str, Comparison] = {"=": "==", "==": "==", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_PRODUCTS = ("*", "/", "//", "%")
_NUMBER = re.compile(r"([0-9]+)(\.[0-9]+)?(?:[eE]([-+]?[0-9]+))?(\w*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_HYPHENATED = re.compile(
    r""" "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'? | `(?:[^`\\]|\\.)*+`?
    | (?<![\w.])([^\W\d]\w*+(?:-\w++)++)\.[^\W\d]""",
    re.VERBOSE,
)


class Context(Struct, frozen=True):
    """Whose variables bare names are: a Thing's, a tenant's, or with neither the project's shared ones."""

    thing: str = ""
    tenant: str | None = None
    arguments: bool = False  # They are the arguments of a tool call.

    @staticmethod
    def of(rule: Rule | Tool) -> "Context":
        if isinstance(rule, Tool):
            return ARGUMENTS
        return Context(rule.thing, rule.agent.tenant if rule.agent else None)


NO_CONTEXT = Context()
ARGUMENTS = Context(arguments=True)


class ExpressionParser:
    """Parses expressions by recursive descent, from the loosest operator to the tightest."""

    def __init__(self, text: str, context: Context = NO_CONTEXT) -> None:
        self.tokens = Tokens(text)
        self.context = context
        self._depth = 0
        if "-" in text:
            _refuse_hyphenated_names(text)

    def condition(self) -> Expr:
        start = self.tokens.index
        return self._as_condition(self._disjunction(), start)

    def condition_on_arguments(self) -> Expr:
        outer, self.context = self.context, ARGUMENTS
        condition = self.condition()
        self.context = outer
        return condition

    def value(self, bare_name: str = "") -> Expr:
        """Reads what stands after `:=` or `==`.

        A variable may stand there without its owner only if it has `bare_name`.
        """
        start = self.tokens.index
        bare = self.tokens.following not in (".", "(")
        value = self._as_value(self.sum(), start)
        if bare and isinstance(value, Var) and value.scope not in ("shared", "argument") and value.name != bare_name:
            # `state == on` would quietly compare two variables, where nearly everyone means the text.
            message = f'write "{value.name}" in quotes for the text, or put the owner before it for a variable'
            raise self.tokens.error(message, start)
        return value

    def sum(self) -> Expr:
        return self._chain(("+", "-"))

    def operand(self) -> Expr:
        """Reads a constant, a variable, or a value in brackets."""
        start = self.tokens.index
        return self._as_value(self._primary(), start)

    def name(self, what: str = "a name") -> str:
        token = self.tokens.current
        if len(token) > 1 and token[0] == "`":
            return _unquote(self.tokens.take())
        if not is_word(token):
            raise self.tokens.expected(what)
        return self.tokens.take()

    def text(self, what: str) -> str:
        """Reads quoted text, or a name that stands for it."""
        token = self.tokens.current
        return _unquote(self.tokens.take()) if len(token) > 1 and token[0] in "\"'" else self.name(what)

    def variable(self) -> Var:
        start = self.tokens.index
        variable = self._primary()
        if not isinstance(variable, Var):
            raise self.tokens.error("expected a variable", start)
        return variable

    def constant(self) -> Value:
        start = self.tokens.index
        value = self.sum()
        if not isinstance(value, Value):
            raise self.tokens.error("expected a constant: a number, true, false, or text in quotes", start)
        return value

    def time_of_day(self) -> int:
        """Reads `07:30` or `07:30:15`, as seconds since midnight."""
        start = self.tokens.index
        parts = [self.tokens.take()]
        while self.tokens.accept(":"):
            parts.append(self.tokens.take())
        if len(parts) in (2, 3) and all(part.isascii() and part.isdigit() and len(part) <= 2 for part in parts):
            hours, minutes, seconds = map(int, [*parts, "0"][:3])
            if hours < 24 and minutes < 60 and seconds < 60:
                return hours * 3600 + minutes * 60 + seconds
        raise self.tokens.error("expected a time of day such as 07:30", start)

    def descend(self, levels: int = 1) -> None:
        self._depth += levels
        if self._depth > MAX_NESTING:
            raise self.tokens.error(f"nested more than {MAX_NESTING} levels deep")

    def _disjunction(self) -> Expr:
        return self._connect(Or, ("or", "||"))

    def _connect(self, connective: type[And] | type[Or], spellings: tuple[str, str]) -> Expr:
        operands: list[Expr] = []
        while True:
            start = self.tokens.index
            operand = self._connect(And, ("and", "&&")) if connective is Or else self._negation()
            more = self.tokens.accept(*spellings)
            if not more and not operands:
                return operand
            operands.append(self._as_condition(operand, start))
            if not more:
                return connective(tuple(operands))

    def _negation(self) -> Expr:
        if not self.tokens.accept("not", "!"):
            return self._comparison()
        self.descend()
        start = self.tokens.index
        operand = self._as_condition(self._negation(), start)
        self.descend(-1)
        return Not(operand)

    def _comparison(self) -> Expr:
        tokens = self.tokens
        if tokens.following.lower() == "is":
            machine = self.name("a machine")
            tokens.take()
            negated = tokens.accept("not")
            path = [self.name("a state")]
            while tokens.accept("."):
                path.append(self.name("a state inside it"))
            test = InState(machine, ".".join(path))
            return Not(test) if negated else test
        start = tokens.index
        left = self.sum()
        tests: list[Expr] = []
        while operator := _COMPARISONS.get(tokens.current):
            left = self._as_value(left, start)
            tokens.take()
            start = tokens.index
            right = self.value() if operator in ("==", "!=") else self._as_value(self.sum(), start)
            tests.append(Compare(operator, left, right))
            left = right
        if tokens.current.lower() in UNSUPPORTED_TESTS:
            raise tokens.error(f"'{tokens.current}' is not supported: text can only be compared with == and !=")
        return And(tuple(tests)) if len(tests) > 1 else tests[0] if tests else left

    def _chain(self, operators: tuple[str, ...]) -> Expr:
        tokens, outer = self.tokens, self._depth
        start = tokens.index
        left = self._chain(_PRODUCTS) if operators[0] == "+" else self._signed()
        while tokens.current in operators:
            self.descend()
            operator, at = cast(Operator, tokens.take()), tokens.index
            right = self._as_value(self._chain(_PRODUCTS) if operators[0] == "+" else self._signed(), at)
            if operator in ("/", "//", "%") and isinstance(right, Value) and right.is_number:
                if right.data == 0:
                    raise tokens.error("division by zero", at)
                if operator == "/" and isinstance(left, Value) and left.is_number:
                    left = Value("real", Fraction(left.data) / right.data)
                    continue
            left = Arithmetic(operator, self._as_value(left, start), right)
        self._depth = outer
        return left

    def _signed(self) -> Expr:
        if self.tokens.current != "-":
            return self._primary()
        self.tokens.take()
        self.descend()
        start = self.tokens.index
        operand = self._as_value(self._signed(), start)
        self.descend(-1)
        if isinstance(operand, Value) and operand.is_number:
            return Value(operand.kind, -operand.data)
        return Arithmetic("-", Value("integer", 0), operand)

    def _primary(self) -> Expr:
        tokens = self.tokens
        token = tokens.current
        if "0" <= token[:1] <= "9":
            return number(self.time_of_day()) if tokens.following == ":" else self._number()
        if len(token) > 1 and token[0] in "\"'":
            return Value("text", _unquote(tokens.take()))
        if token == "(":
            tokens.take()
            self.descend()
            inner = self._disjunction()
            self.descend(-1)
            tokens.expect(")")
            return inner
        if token.lower() in _CONSTANTS:
            return _CONSTANTS[tokens.take().lower()]
        if tokens.accept("env"):
            tokens.expect(".")
            return Var("env", "", self._member())
        if tokens.following == "(" and is_word(token):
            return self._function(self.context.tenant)
        name = self.name("a value or a variable")
        if tokens.accept("."):
            names = [name, self._member()]
            while tokens.accept("."):  # A Thing's name may have dots, as `light.hall` has.
                names.append(self._member())
            return Var("thing", ".".join(names[:-1]), names[-1])
        if self.context.arguments:
            return Var("argument", "", name)
        if self.context.tenant is not None:
            return Var("tenant", self.context.tenant, name)
        return Var("thing", self.context.thing, name) if self.context.thing else Var("shared", "", name)

    def _member(self) -> str:
        # After a dot even a keyword can only be a name.
        return self.tokens.take() if self.tokens.current.isidentifier() else self.name("a property")

    def _number(self) -> Value:
        start = self.tokens.index
        token = self.tokens.take()
        match = _NUMBER.fullmatch(token)
        assert match is not None
        whole, decimals, exponent, unit = match.groups()
        if len(token) > MAX_DIGITS or (exponent and abs(int(exponent)) > MAX_DIGITS):
            raise self.tokens.error(f"a number may have at most {MAX_DIGITS} digits", start)
        digits = token.removesuffix(unit)
        if not unit:
            return Value("real", Fraction(digits)) if decimals or exponent else Value("integer", int(whole))
        if unit == "f" and float(digits) != float("inf"):
            return Value("real", Fraction(float(digits)))
        if unit not in SECONDS:
            raise self.tokens.error(f"cannot read {token!r}: the units are {', '.join(SECONDS)}", start)
        return number(Fraction(digits) * SECONDS[unit])

    def _function(self, tenant: str | None) -> Expr:
        tokens = self.tokens
        start, function = tokens.index, tokens.take().lower()
        tokens.expect("(")
        self.descend()
        result: Expr
        if function in ("tenant", "shared", "unknown", "jurisdiction"):
            text = self.text("a name")
            tokens.expect(")")
            if function == "tenant":
                tokens.expect(".")
                result = self._function(text) if tokens.following == "(" else Var("tenant", text, self._member())
            elif function == "shared":
                result = Var("shared", "", text)
            else:
                result = Unknown(text) if function == "unknown" else Value("jurisdiction", text.lower())
        elif function == "if":
            test = self.condition()
            tokens.expect(",")
            then = self.value()
            tokens.expect(",")
            result = Conditional(test, then, self.value())
            tokens.expect(")")
        elif function == "code":
            result = Code(self.text("the code in quotes"))
            tokens.expect(")")
        elif function in ("template", "condition"):
            result = (Template if function == "template" else HomeCondition)(self.text("text in quotes"))
            tokens.expect(")")
        elif function == "interval":
            result = Value("interval", tuple(bound.data for bound in self._arguments(("number", "number"))))
        elif function in get_args(CallMeasure):
            result = read_calls(self, cast(CallMeasure, function), tenant or "")
        elif function in PREDICATE_ARGUMENTS:
            if tenant is None and function not in APPROVAL_TESTS and not self.context.arguments:
                raise tokens.error(f"{function} needs an agent rule, or tenant(NAME). before it", start)
            arguments = self._arguments(PREDICATE_ARGUMENTS[function])
            if function.startswith("jurisdiction"):
                arguments = (Value("text", arguments[0].data.lower()),)
            result = Predicate(function, tenant or "", arguments)
        elif function in UNSUPPORTED_TESTS:
            raise tokens.error(f"'{function}' is not supported: text can only be compared with == and !=", start)
        else:
            raise tokens.error(f"there is no function '{function}'", start)
        self.descend(-1)
        return result

    def _arguments(self, kinds: tuple[str, ...]) -> tuple[Value, ...]:
        arguments: list[Value] = []
        for kind in kinds:
            if arguments:
                self.tokens.expect(",")
            start = self.tokens.index
            arguments.append(Value("text", self.text("text")) if kind == "text" else self.constant())
            if kind == "number" and not arguments[-1].is_number:
                raise self.tokens.error("expected a number", start)
        self.tokens.expect(")")
        return tuple(arguments)

    def _as_condition(self, expression: Expr, start: int) -> Expr:
        if isinstance(expression, Var | Conditional):
            return Compare("==", expression, TRUE)
        if isinstance(expression, Calls) and expression.measure != "called":
            raise self.tokens.error("this is a number: compare it with something, or write called(…)", start)
        if isinstance(expression, Arithmetic) or (isinstance(expression, Value) and expression.kind != "boolean"):
            raise self.tokens.error("this is a value, not a condition: compare it with something", start)
        return expression

    def _as_value(self, expression: Expr, start: int) -> Expr:
        if isinstance(expression, Calls) and expression.measure != "called":
            return expression
        if not isinstance(expression, Value | Var | Arithmetic | Conditional | Unknown):
            raise self.tokens.error("this is a condition, where a value is needed", start)
        return expression


def _unquote(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) == 5 else _ESCAPED.get(code, code)

    return _ESCAPE.sub(unescape, token[1:-1]) if "\\" in token else token[1:-1]


def _refuse_hyphenated_names(text: str) -> None:
    # `front-door.temp` is also a subtraction, and a guess would verify something that the user did not mean.
    for match in _HYPHENATED.finditer(text):
        if match[1]:
            message = f"write `{match[1]}` in backticks if it is a name, or put spaces around the minus sign"
            raise ExpressionError(message, match.start())
