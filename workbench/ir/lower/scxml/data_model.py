"""Evaluates the expressions of one SCXML document over every value that its variables can have.

An expression becomes its cases: each possible value, with the condition on the machine's variables that gives it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from workbench.ir.lower.scxml import values
from workbench.ir.lower.scxml.values import ERROR, UNDEFINED, Datum, datum, opaque
from workbench.language.ecmascript import (
    IDENTIFIER,
    REACHES_ANY_NAME,
    ForeignError,
    Syntax,
    is_malformed,
    parse_expression,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    InState,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    shared,
)
from workbench.model.steps import Branch, Step, Write

Cases: TypeAlias = dict[Datum, Expr]  # The conditions exclude each other, and one of them holds.

_LITERALS = {"true": datum(True), "false": datum(False), "null": datum(None), "undefined": UNDEFINED}
# Calls that change nothing and never throw, with the type of their result.
_HARMLESS: dict[str, values.DatumKind] = {
    "Math": "number",
    "Date": "number",
    "parseInt": "number",
    "parseFloat": "number",
    "Number": "number",
    "String": "string",
    "Boolean": "boolean",
    "isNaN": "boolean",
    "isFinite": "boolean",
    "console": "any",
}
_ONLY_STATE_TESTS = re.compile(r"""(?:In\(['"][^'"]++['"]\)|&&|\|\||[!()\s]|true|false)++""")
_MAY_WRITE = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--|\b(?:delete|function|eval|Function)\b")
_MOST_VALUES = 12  # Of one variable, besides small whole numbers. Any further value is stored as opaque.
_MOST_PAIRS = 400


class DataModel:
    """The values that each variable of a document can have.

    It is run over the document again and again, until no variable gains a value.
    """

    def __init__(
        self, machine: str, states: Container[str], language: str, typed: Mapping[str, Cases], largest: int
    ) -> None:
        """Starts the analysis of a document.

        `typed` are the variables that the import translated. Whole numbers up to `largest` are always followed.
        """
        self.machine = machine
        self.system: dict[str, Cases] = {}
        self.declared: set[str] = set()
        self.is_closed = False  # No host adds names to it.
        self.settled: dict[str, Datum] = {}  # What the steps so far have certainly written.
        self._states, self._language, self._typed, self._largest = states, language, typed, largest
        self._domains: dict[str, dict[Datum, None]] = defaultdict(lambda: {UNDEFINED: None})
        self._spoiled: set[str] = set()
        self._has_foreign_code = False
        self._objects_change = False
        self._unknowns: Counter[str] = Counter()
        self._text = ""

    @property
    def size(self) -> int:
        """A measure that grows with everything that is learned, for telling when the analysis has settled."""
        learned = len(self._spoiled) + len(self.declared) + self._has_foreign_code + self._objects_change
        return learned + sum(map(len, self._domains.values()))

    @property
    def is_scripted(self) -> bool:
        return self._language in ("ecmascript", "jexl", "javascript")

    def start_over(self) -> None:
        self._unknowns.clear()

    def unknown(self, text: str) -> Unknown:
        """A new unknown, with an outcome of its own also where the text is the same."""
        self._unknowns[text] += 1
        return Unknown(text if self._unknowns[text] == 1 else f"{text} ({self._unknowns[text]})")

    def resets(self) -> list[Step]:
        return [Write(self._variable(name), _stored(UNDEFINED)) for name in self._domains]

    def spoil(self, code: str) -> None:
        """Notes code that is not understood, which may write every name in it and change every object."""
        self._spoiled.update(IDENTIFIER.findall(code))
        self._has_foreign_code = self._objects_change = True

    def change_objects(self) -> None:
        self._objects_change = True

    def evaluate(self, text: str) -> Cases:
        self._text = text = text.strip()
        if test := re.fullmatch(r"In\(\s*(['\"]?)([^'\"()]+?)\1\s*\)", text) if not self.is_scripted else None:
            return self._in_state(datum(test[2]))
        if not self.is_scripted and not _ONLY_STATE_TESTS.fullmatch(text):
            return {opaque(): TRUE} if self._language == "cplusplus" else self.may_fail(text)
        try:
            return self.of_tree(parse_expression(text), text)
        except ForeignError:
            if is_malformed(text):
                return {ERROR: TRUE}
            self._objects_change = True
            if _MAY_WRITE.search(text):
                self.spoil(text)
            return self.may_fail(text)

    def condition(self, text: str) -> tuple[Expr, Expr]:
        """A test as two conditions: that it holds, and that it is an error."""
        cases = self.evaluate(text)
        holds = [self._holds(value, test) for value, test in cases.items() if value != ERROR]
        return any_of(holds), cases.get(ERROR, FALSE)

    def may_fail(self, text: str, result: Datum | None = None) -> Cases:
        fails = self.unknown(f"{text} fails")
        return {ERROR: fails, result or opaque(): negation(fails)}

    def missing(self, name: str) -> Expr:
        """The condition that the name does not exist. The host, or code that is not understood, may have made it."""
        if name in self.declared or name in self._typed:
            return FALSE
        is_standard = name in _HARMLESS or name in _STANDARD_NAMES
        certain = self.is_closed and not self._has_foreign_code and not is_standard
        return FALSE if is_standard else TRUE if certain else self.unknown(f"{name} is not defined")

    def assignment(self, name: str, cases: Cases) -> list[Step]:
        """The steps of an assignment, which write nothing in the case of an error."""
        written = {value: test for value, test in cases.items() if value != ERROR}
        self.settled.pop(name, None)
        if name in self._typed:
            return by_case(written, lambda value: [self._typed_write(name, value)])
        if self._is_spoiled(name):
            return []
        admitted = merged((self._admitted(name, value), test) for value, test in written.items())
        if len(cases) == len(written) == 1:
            self.settled[name] = next(iter(written))
        return by_case(admitted, lambda value: [Write(self._variable(name), _stored(value))])

    def of_tree(self, tree: Syntax, text: str) -> Cases:
        self._text = text
        return self._cases(tree)

    def _typed_write(self, name: str, value: Datum) -> Write:
        is_plain = value.known and isinstance(value.content, bool | int | str)
        return Write(shared(name), constant(value.content) if is_plain else self.unknown(self._text))

    def _variable(self, name: str) -> Var:
        return Var("state", self.machine, f"data {name!r}")

    def _is_spoiled(self, name: str) -> bool:
        return name in self._spoiled or not self._spoiled.isdisjoint(REACHES_ANY_NAME)

    def _admitted(self, name: str, value: Datum) -> Datum:
        domain = self._domains[name]
        if value not in domain and not self._is_small(value):
            is_full = sum(not self._is_small(each) for each in domain) >= _MOST_VALUES
            value = opaque(value.kind) if is_full and not value.is_nullish else value
        domain[value] = None
        return value

    def _is_small(self, value: Datum) -> bool:
        return isinstance(value.content, int) and -2 <= value.content <= self._largest

    def _cases(self, tree: Syntax) -> Cases:
        match tree:
            case Syntax("number", text):
                return {datum(float(text)): TRUE}
            case Syntax("string", text):
                return {datum(text): TRUE}
            case Syntax("name", name):
                return self._read(name)
            case Syntax("array", _, items):
                return combined(list(map(self._cases, items)), lambda *parts: Datum("array", parts))
            case Syntax("object", _, parts):
                keys, held = [key.text for key in parts[::2]], list(map(self._cases, parts[1::2]))
                return combined(held, lambda *fields: values.record(zip(keys, fields, strict=True)))
            case Syntax("member", _, (owner, key)):
                return combined([self._present(self._cases(owner)), self._cases(key)], values.member)
            case Syntax("call", _, (callee, *arguments)):
                return self._call(callee, list(map(self._cases, arguments)))
            case Syntax("unary", "typeof", (Syntax("name", name),)):
                cases = merged((UNDEFINED if v == ERROR else v, test) for v, test in self._read(name).items())
                return combined([cases], lambda value: values.unary("typeof", value))
            case Syntax("unary", sign, (operand,)):
                return combined([self._cases(operand)], lambda value: values.unary(sign, value))
            case Syntax("binary", "&&" | "||" as sign, (left, right)):
                rest = self._cases(right)
                return self._decided(left, lambda value, holds: rest if holds == (sign == "&&") else {value: TRUE})
            case Syntax("choice", _, (test, then, otherwise)):
                arms = {True: self._cases(then), False: self._cases(otherwise)}
                return self._decided(test, lambda _, holds: arms[holds])
            case Syntax("binary", sign, (left, right)):
                second = self._present(self._cases(right)) if sign == "in" else self._cases(right)
                return combined([self._cases(left), second], lambda *sides: values.binary(sign, *sides))
        raise ForeignError

    def _read(self, name: str) -> Cases:
        if name in _LITERALS:
            return {_LITERALS[name]: TRUE}
        if name in self._typed:
            return self._typed[name]
        if name in self.system:
            cases = self.system[name]
        elif name not in self.declared:
            missing = self.missing(name)
            return merged([(ERROR, missing), (opaque("object" if name == "Math" else "any"), negation(missing))])
        elif self._is_spoiled(name):
            return {opaque(): TRUE}
        elif name in self.settled:
            cases = {self.settled[name]: TRUE}
        else:
            cases = {value: Compare("==", self._variable(name), _stored(value)) for value in self._domains[name]}
        if self._objects_change and name not in self.system:
            return merged((v if v.is_primitive else opaque(v.kind), test) for v, test in cases.items())
        return merged(cases.items())

    def _present(self, cases: Cases) -> Cases:
        """Splits a value of which nothing is known into an object and an error, since undefined has no members."""
        if opaque() not in cases:
            return cases
        split = self.may_fail(self._text, opaque("object"))
        return expanded_cases(cases, lambda value: split if value == opaque() else {value: TRUE})

    def _call(self, callee: Syntax, arguments: list[Cases]) -> Cases:
        root = callee.parts[0] if callee.kind == "member" else callee
        name = root.text if root.kind == "name" and root.text not in self.declared else ""
        if name == "In" and root is callee and len(arguments) == 1:
            return expanded_cases(arguments[0], self._in_state)
        fails = any_of(each.get(ERROR, FALSE) for each in arguments)
        if name in _HARMLESS:
            return merged([(ERROR, fails), (opaque(_HARMLESS[name]), negation(fails))])
        if _MAY_WRITE.search(self._text):
            self.spoil(self._text)
        self._objects_change = True
        return self.may_fail(self._text)

    def _in_state(self, name: Datum) -> Cases:
        if not name.known:
            return {opaque("boolean"): TRUE}
        active = (
            InState(self.machine, name.content) if name.kind == "string" and name.content in self._states else FALSE
        )
        return merged([(datum(True), active), (datum(False), negation(active))])

    def _decided(self, test: Syntax, outcome: Callable[[Datum, bool], Cases]) -> Cases:
        """Splits a test into the cases in which it is true and false.

        An opaque value that is passed on has been tested, so what it is worth as a test is known from then on.
        """

        def split(value: Datum) -> Cases:
            if (holds := values.truth(value)) is not None:
                return outcome(value, holds)
            guess = self.unknown(self._text)
            sides = ((True, guess), (False, negation(guess)))
            return merged(
                (result, all_of([side, inner]))
                for holds, side in sides
                for result, inner in outcome(datum(holds) if value.kind == "boolean" else value, holds).items()
            )

        return expanded_cases(self._cases(test), split)

    def _holds(self, value: Datum, test: Expr) -> Expr:
        holds = values.truth(value)
        return all_of([test, self.unknown(self._text)]) if holds is None else test if holds else FALSE


_STANDARD_NAMES = ("NaN", "Infinity", "JSON", "Object", "Array", "RegExp", "Error", "Map", "Set", "Promise", "In")


def merged(cases: Iterable[tuple[Datum, Expr]]) -> Cases:
    tests: dict[Datum, list[Expr]] = defaultdict(list)
    for value, test in cases:
        if test != FALSE:
            tests[value].append(test)
    return {value: TRUE if len(tests) == 1 else any_of(dict.fromkeys(each)) for value, each in tests.items()}


def expanded_cases(cases: Cases, follow: Callable[[Datum], Cases]) -> Cases:
    """Replaces each case by those that follow from its value. An error stays one."""

    def pairs() -> Iterator[tuple[Datum, Expr]]:
        for value, test in cases.items():
            following = {ERROR: TRUE} if value == ERROR else follow(value)
            yield from ((result, all_of([test, inner])) for result, inner in following.items())

    return merged(pairs())


def combined(operands: Sequence[Cases], operation: Callable[..., Datum]) -> Cases:
    """The operation on every combination of the operands' values. Past a limit, an operand counts as opaque."""
    rows: list[tuple[tuple[Datum, ...], Expr]] = [((), TRUE)]
    for cases in operands:
        if len(rows) * len(cases) > _MOST_PAIRS:
            cases = merged((value if value == ERROR else opaque(), test) for value, test in cases.items())
        failed = [(row, test) for row, test in rows if ERROR in row]
        going = [(row, test) for row, test in rows if ERROR not in row]
        rows = failed + [((*row, value), all_of([t, test])) for row, t in going for value, test in cases.items()]
    return merged((ERROR if ERROR in row else operation(*row), test) for row, test in rows)


def by_case(cases: Cases, steps_for: Callable[[Datum], Sequence[Step]]) -> list[Step]:
    """The steps for whichever value it has, given that it is no error."""
    chain: list[Step] = []
    for position, (value, test) in enumerate(reversed([each for each in cases.items() if each[0] != ERROR])):
        steps = list(steps_for(value))
        chain = steps if not position or steps == chain else [Branch(test, tuple(steps), tuple(chain))]
    return chain


def _stored(value: Datum) -> Value:
    return constant(str(value))
