"""Symbolic values: what a template stands for before the state of the home is known.

A symbol is a Python constant, a list or dict of symbols, or one of the classes here.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, Literal, TypeAlias, TypeGuard

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.events import TRIGGER_ID
from workbench.model.expressions import (
    FALSE,
    OPPOSITE,
    ORDERINGS,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    conjuncts,
    constant,
    negation,
    number,
    rewrite,
    walk,
)

Symbol: TypeAlias = Any

MAX_CASES = 128
_MAX_NODES = 600
_MAX_SPLIT_NODES, _MAX_SPLIT_IDS = 6000, 8  # Of a test that is looked at for each trigger.
_TOO_LARGE = Unknown("a condition that is too large to follow")
UNSURE = Unknown("")  # A test that cannot be evaluated. It is named after its template when that is known.


class Symbolic(Struct, frozen=True):
    """The base of every symbol that is no constant."""


class Opaque(Symbolic, frozen=True):
    """A value that is not known. As text it matches the regular expression."""

    pattern: str = ".*"


class BoundedNumber(Opaque, frozen=True):
    """A number of which only the least and the greatest value are known."""

    low: float = -math.inf
    high: float = math.inf


class Undefined(Symbolic, frozen=True):
    """What Jinja gives for a name that is not set."""


class Cases(Symbolic, frozen=True):
    """The first value whose test holds. The last test is TRUE."""

    arms: tuple[tuple[Expr, Symbol], ...]


class Reading(Symbolic, frozen=True):
    """The value of a variable."""

    var: Var
    subject: Var  # The state or attribute that it holds, which tells how that spells a number.
    is_text: bool = False
    options: tuple[str, ...] = ()  # All that it can be, if that is known.
    padded: tuple[str, ...] = ()  # Texts that it may hold which spell a number, but are not held as one.


class LinearSum(Symbolic, frozen=True):
    """A linear sum of variables that hold numbers, perhaps rounded to a multiple of the unit."""

    terms: tuple[tuple[Var, Fraction], ...]
    offset: Fraction = Fraction(0)
    rounding: Literal["", "towards zero", "nearest"] = ""
    unit: Fraction = Fraction(1)


class Selection(Symbolic, frozen=True):
    """A list that holds each of these items if its test holds."""

    items: tuple[tuple[Expr, Symbol], ...]


class JoinedText(Opaque, frozen=True):
    """The items of a Selection with commas between them. As a target it is that list."""

    items: tuple[tuple[Expr, Symbol], ...] = ()


class Tally(Symbolic, frozen=True):
    """The number of the tests that hold."""

    tests: tuple[Expr, ...]


class Moment(Symbolic, frozen=True):
    """A date and time, as a number or an Amount of seconds since the start of today."""

    seconds: Symbol


class Span(Symbolic, frozen=True):
    """The time between two Moments, as an Amount of seconds."""

    seconds: Symbol


class ClockText(Symbolic, frozen=True):
    """The time of day as "HH:MM"."""


class MinuteOfHour(Symbolic, frozen=True):
    """`now().minute`."""


class StateObject(Symbolic, frozen=True):
    """An entity's state with its attributes, as it was at a point of the run or else as it is now."""

    entity: str
    point: Any = None
    state: Symbol = None  # Given if a trigger tells it.
    attributes: Symbol = None  # Likewise.


class Attributes(Symbolic, frozen=True):
    owner: StateObject


class PartialRecord(Symbolic, frozen=True):
    """A mapping of which only these entries are known."""

    known: dict[str, Symbol]
    rest: Symbol = Opaque()  # What has the other entries.


class DomainStates(Symbolic, frozen=True):
    """`states`, or `states.DOMAIN`."""

    domain: str = ""


class UnnamedEntities(Symbolic, frozen=True):
    """A list of entities that the files do not all name. The tests are lookaheads that each of their ids passes."""

    domain: str = ""
    domain_tests: tuple[str, ...] = ()
    name_tests: tuple[str, ...] = ()
    as_ids: bool = False  # It holds their ids, and not their state objects.
    is_complete: bool = False  # It holds every entity that passes.
    named: tuple[str, ...] | None = None  # No other entity passes.

    @property
    def pattern(self) -> str:
        """Matches their ids. The name of a stand-in tells only its domain."""
        names = rf"(?:(?=.*\)$)|(?!.*\)$){''.join(self.name_tests)})" if self.name_tests else ""
        start = re.escape(f"{self.domain}.") if self.domain else ""
        return f"{''.join(self.domain_tests)}{names}{start}.*"


class OneEntity(Opaque, frozen=True):
    """The id of an entity from such a list, or undefined if the list is empty."""

    among: UnnamedEntities = UnnamedEntities()


OPAQUE, UNDEFINED = Opaque(), Undefined()
# This variable and the ages below exist only inside one evaluation.
MIDNIGHT = Var("hidden", "", "midnight")  # The timestamp of the start of today.


def age_of(entity: str, stamp: str) -> Var:
    """The seconds since an entity's `last_changed` or `last_triggered`."""
    return Var("hidden", entity, stamp)


def is_constant(symbol: Symbol) -> bool:
    if isinstance(symbol, list | tuple | dict):
        return all(map(is_constant, symbol.values() if isinstance(symbol, dict) else symbol))
    return not isinstance(symbol, Symbolic)


def is_quoted(symbol: Symbol) -> bool:
    """Whether it is text that begins with a quotation mark, and so is neither a number nor a truth."""
    return isinstance(symbol, Opaque) and symbol.pattern.startswith(("'", '"'))


def arms_of(symbol: Symbol) -> tuple[tuple[Expr, Symbol], ...]:
    return symbol.arms if isinstance(symbol, Cases) else ((TRUE, symbol),)


def boolean(test: Expr) -> Symbol:
    return True if test == TRUE else False if test == FALSE else Cases(((test, True), (TRUE, False)))


def cases(arms: Iterable[tuple[Expr, Symbol]]) -> Symbol:
    """The simplest symbol for the first value whose test holds. The last arm also stands for all other outcomes."""
    flat: list[tuple[Expr, Symbol]] = []
    given = [(_bounded(test), value) for test, value in arms if test != FALSE]
    if all(_is_boolean(value) for _, value in given) and given:
        return boolean(choice([(test, truth(value)) for test, value in given]))
    for test, value in given:
        for inner, leaf in arms_of(value):
            both = inner if test == TRUE else test if inner == TRUE else all_of((test, inner))
            if flat and type(flat[-1][1]) is type(leaf) and flat[-1][1] == leaf:
                flat[-1] = any_of((flat[-1][0], both)), leaf
            else:
                flat.append((both, leaf))
        if test == TRUE:
            break
    if not flat or len(flat) > MAX_CASES:
        return OPAQUE
    return flat[0][1] if len(flat) == 1 else Cases((*flat[:-1], (TRUE, flat[-1][1])))


def mapped(symbol: Symbol, function: Callable[[Symbol], Symbol]) -> Symbol:
    """The function applied to each case."""
    if isinstance(symbol, Cases):
        return cases([(test, function(value)) for test, value in symbol.arms])
    return function(symbol)


def choice(arms: Sequence[tuple[Expr, Expr]]) -> Expr:
    """The outcome of the first test that holds, or else the last outcome."""
    return _bounded(_chosen(arms))


def _bounded(test: Expr) -> Expr:
    """The test, or if it is too large an unknown, but for the triggers with which little is left of it.

    Tests share their parts, so without a bound a chain of variables makes them grow exponentially.
    """
    if _is_within(test, _MAX_NODES):
        return test
    nodes = list(islice(walk(test), _MAX_SPLIT_NODES))
    tests = (each for each in nodes if isinstance(each, Compare) and each.left == TRIGGER_ID)
    asked: dict[Expr, None] = dict.fromkeys(filter(_is_equality, tests))
    if not 0 < len(asked) <= _MAX_SPLIT_IDS or len(nodes) == _MAX_SPLIT_NODES:
        return _TOO_LARGE

    def left_if(holding: Expr) -> Expr:
        rest = simplified(test, lambda atom: (TRUE if atom == holding else FALSE) if atom in asked else atom)
        return rest if _is_within(rest, _MAX_NODES // (4 * len(asked) + 4)) else _TOO_LARGE

    return _chosen([(each, left_if(each)) for each in (*asked, TRUE)])


def _is_within(test: Expr, size: int) -> bool:
    return isinstance(test, Value | Compare) or next(islice(walk(test), size, None), None) is None


def _chosen(arms: Sequence[tuple[Expr, Expr]]) -> Expr:
    *earlier, (_, result) = arms
    if len(earlier) > 1 and _exclude_each_other([test for test, _ in earlier]):
        others = negation(any_of(test for test, outcome in earlier if outcome != TRUE))
        chosen = [all_of(arm) for arm in earlier if result != TRUE or arm[1] != TRUE]
        return any_of((*chosen, all_of((others, result))))
    for test, outcome in reversed(earlier):
        if isinstance(outcome, Compare) and outcome.operator in ORDERINGS and test == is_number(outcome.left):
            if result == TRUE:
                result = Not(replace(outcome, operator=OPPOSITE[outcome.operator]))
                continue
            if result == FALSE:
                result = outcome
                continue
        if outcome != result:
            first = outcome if result == TRUE else all_of((test, outcome))
            result = any_of((first, result if outcome == TRUE else _both(negation(test), result)))
    return result


def _both(first: Expr, second: Expr) -> Expr:
    """The conjunction. A value that the second asks of a variable settles the tests of that variable in the first."""
    asked = {each.left: each.right for each in conjuncts(second) if _is_equality(each)}

    def settled(atom: Expr) -> Expr:
        if _is_equality(atom) and atom.left in asked:
            return TRUE if asked[atom.left] == atom.right else FALSE
        return atom

    return all_of((simplified(first, settled) if asked else first, second))


def _is_equality(test: Expr) -> TypeGuard[Compare]:
    return isinstance(test, Compare) and test.operator == "==" and isinstance(test.right, Value)


def by_spelling(value: Symbol) -> Symbol:
    """For use as a number: a reading gets a case for each of its padded numbers, such as "5.0"."""
    if not isinstance(value, Reading) or not value.padded:
        return value
    arms = [(Compare("==", value.var, constant(each)), each) for each in value.padded]
    return cases([*arms, (TRUE, replace(value, padded=()))])


def is_number(operand: Expr) -> Expr:
    return Or((Compare(">=", operand, number(0)), Compare("<", operand, number(0))))


def truth(symbol: Symbol) -> Expr:
    """When Jinja takes the value for true."""
    match symbol:
        case Cases(arms):
            return choice([(test, truth(value)) for test, value in arms])
        case Selection(items):
            return any_of(test for test, _ in items)
        case Tally(tests):
            return any_of(tests)
        case Reading(options=options) if options:
            return TRUE
        case Reading(var, is_text=False) if var.owner != "event":
            falsy = (Value("null"), FALSE, number(0), Value("text", ""))
            return negation(any_of(Compare("==", var, each) for each in falsy))
        case Reading(var, is_text=True):
            return negation(Compare("==", var, Value("text", "")))
        case Undefined():
            return FALSE
        case StateObject() | Moment() | ClockText() | PartialRecord():
            return TRUE
        case Symbolic():
            return UNSURE
    return TRUE if symbol else FALSE


def is_sure(test: Expr) -> bool:
    return not any(isinstance(node, Unknown) for node in walk(test))


def named(test: Expr, text: str) -> Expr:
    """The test with its unnamed unknowns called by the text."""
    return rewrite(test, lambda node: Unknown(text) if node == UNSURE else node)


def with_tests(
    symbol: Symbol, change: Callable[[Expr], Expr], leaf: Callable[[Symbol], Symbol] | None = None
) -> Symbol:
    """The symbol with `change` applied to each of its tests, and `leaf` to each other symbolic part."""

    def changed(part: Symbol) -> Symbol:
        match part:
            case Cases(arms) | Selection(arms):
                return type(part)(tuple((change(test), changed(value)) for test, value in arms))
            case JoinedText(items=items):
                return JoinedText(items=tuple((change(test), changed(value)) for test, value in items))
            case Tally(tests):
                return Tally(tuple(map(change, tests)))
            case PartialRecord(known, rest):
                return PartialRecord(changed(known), rest)
            case list():
                return list(map(changed, part))
            case dict():
                return {key: changed(value) for key, value in part.items()}
        return leaf(part) if leaf and isinstance(part, Symbolic) else part

    return changed(symbol)


def simplified(test: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Applies `change` to each comparison or unknown, and folds the constants that result."""
    if isinstance(test, Not):
        return negation(simplified(test.operand, change))
    if isinstance(test, And | Or):
        parts = dict.fromkeys(simplified(each, change) for each in test.operands)
        return all_of(parts) if isinstance(test, And) else any_of(parts)
    return change(test)


def _is_boolean(symbol: Symbol) -> bool:
    return all(isinstance(value, bool) for _, value in arms_of(symbol))


def _exclude_each_other(tests: list[Expr]) -> bool:
    """Whether they all ask one variable for different values."""
    parts = [part for test in tests for part in (test.operands if isinstance(test, Or) else (test,))]
    asked = {(part.left, part.right) for part in parts if _is_equality(part)}
    return len(asked) == len(parts) and len({var for var, _ in asked}) == 1
