"""The state of one evaluation of a template: the cases that it is inside, what it has read, and when it fails."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.ir.lower.home.comparisons import compare
from workbench.ir.lower.home.entities import Entities
from workbench.ir.lower.home.literals import domain_of
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    Cases,
    DomainStates,
    JoinedText,
    LinearSum,
    Opaque,
    Reading,
    Symbol,
    Symbolic,
    Undefined,
    UnnamedEntities,
    arms_of,
    by_spelling,
    cases,
    is_constant,
    is_number,
    is_sure,
    mapped,
    simplified,
)
from workbench.model.events import TIME_OF_DAY, TRIGGER_ID
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Value, Var, all_of, negation

MAX_LENGTH = 20_000  # Of any text or list that is computed.

_MAX_WORK = 5_000
_MAX_TEXTS = 64
_HOUR = LinearSum(((TIME_OF_DAY, Fraction(1, 3600)),), rounding="towards zero")
_ALWAYS_NUMBERS = ("input_number", "counter", "zone")


class TemplateFailure(Exception):
    """The template raises an error in Home Assistant."""


class TooMuchWork(Exception):
    pass


class TemplateContext(Protocol):
    @property
    def entities(self) -> Entities: ...

    def reading(self, var: Var) -> Symbol: ...

    def variable(self, name: str) -> Symbol: ...

    def is_older(self, age: Var, seconds: Fraction | None) -> Expr:
        """Whether the age is at least that long or, without a length, whether the thing has never happened."""

    def recalled(self, symbol: Symbol, point: Any) -> Symbol:
        """The value that the symbol had at an earlier point of the run."""


class Evaluation:
    """One evaluation. It may be for just one `hour` of the day, or for runs with just one `trigger_id`."""

    def __init__(self, surroundings: TemplateContext, hour: int | None = None, trigger_id: Value | None = None) -> None:
        self.surroundings = surroundings
        self.has_read_hour = False
        self.has_overflowed = False  # A value became opaque because it had too many cases.
        self.trigger_ids: dict[Value, None] = {}  # Those that the variables which it has read depend on.
        self._hour, self._trigger_id = hour, trigger_id
        self.reads: dict[Var, None] = {}
        self.failures: dict[Expr, None] = {}
        self._path: list[Expr] = []
        self._left = _MAX_WORK

    def spend(self) -> None:
        self._left -= 1
        if self._left < 0:
            raise TooMuchWork

    def hour(self) -> Symbol:
        self.has_read_hour = True
        return _HOUR if self._hour is None else self._hour

    def variable(self, name: str) -> Symbol:
        """The value of a variable of the run."""

        def decided(atom: Expr) -> Expr:
            match atom:
                case Compare("==", left, Value() as asked) if left == TRIGGER_ID:
                    self.trigger_ids[asked] = None
                    return atom if self._trigger_id is None else TRUE if asked == self._trigger_id else FALSE
            return atom

        value = self.surroundings.variable(name)
        if not isinstance(value, Cases):
            return value
        arms = [(simplified(test, decided), each) for test, each in value.arms]
        return value if self._trigger_id is None else cases(arms)

    def read(self, var: Var) -> Symbol:
        self.reads[var] = None
        return self.surroundings.reading(var)

    def read_unnamed(self, pattern: str = ".*") -> Symbol:
        """Notes that it reads some entities that match. Among the reads they have the scope `hidden`."""
        self.reads[Var("hidden", pattern, "unnamed")] = None
        return OPAQUE

    def listed(self, symbol: Symbol) -> Symbol:
        """Turns `states` and `states.DOMAIN` into lists of entities that the files do not all name."""
        return UnnamedEntities(symbol.domain, is_complete=True) if isinstance(symbol, DomainStates) else symbol

    def consulted(self, symbol: Symbol) -> Symbol:
        """Notes that it reads the entities of such a list. That waits until filters have narrowed the list."""
        for _, each in arms_of(symbol):
            if isinstance(each, UnnamedEntities):
                self.read_unnamed(each.pattern)
        return symbol

    def fail_if(self, test: Expr) -> None:
        if negation(test) not in self._path:
            self.failures[all_of((*self._path, test))] = None

    def over_arms(self, arms: Sequence[tuple[Expr, Any]], function: Callable[[Any], Symbol]) -> Symbol:
        """The function's result in each arm that the enclosing cases allow. An arm in which it fails is left out."""
        depth, results = len(self._path), []
        try:
            for test, value in arms:
                self.spend()
                if depth and negation(test) in self._path[:depth] and is_sure(test):
                    continue
                is_last = test == TRUE or (test in self._path[:depth] and is_sure(test))
                self._path.append(test)
                try:
                    results.append((TRUE if is_last else test, function(value)))
                except TemplateFailure:
                    self.fail_if(TRUE)
                if is_last:
                    break
                self._path[-1] = negation(test)
        finally:
            del self._path[depth:]
        result = cases(results)
        self.has_overflowed |= len(results) > 1 and result is OPAQUE and results[0][1] is not OPAQUE
        return result

    def each(self, function: Callable[..., Symbol], *arguments: Symbol) -> Symbol:
        """The function's result for each combination of the cases of its arguments."""
        for index, argument in enumerate(arguments):
            if isinstance(argument, Cases):
                before, after = arguments[:index], arguments[index + 1 :]
                return self.over_arms(argument.arms, lambda value: self.each(function, *before, value, *after))  # noqa: B023
        return function(*arguments)

    def amount(self, reading: Reading, default: Sequence[Symbol] = ()) -> Symbol:
        """The reading as a number. If it is none, that is the default or else an error."""
        if reading.padded:
            spelt = by_spelling(reading)
            return self.each(lambda each: float(each) if isinstance(each, str) else self.amount(each, default), spelt)
        amount = LinearSum(((reading.var, Fraction(1)),))
        if reading.subject.name == "state" and domain_of(reading.subject.owner) in _ALWAYS_NUMBERS:
            return amount
        if default:
            return self.over_arms(((is_number(reading.var), amount), (TRUE, default[0])), lambda value: value)
        self.fail_if(negation(is_number(reading.var)))
        return amount

    def text(self, parts: list[Symbol], strip: bool = False) -> Symbol:
        """Joins the parts of the output.

        One that stands alone among white space keeps its type, as it does when the output is parsed.
        """
        shown = [each for each in parts if not _is_blank(each)]
        if strip and shown:
            places = [index for index, each in enumerate(parts) if not _is_blank(each)]
            parts = parts[places[0] : places[-1] + 1]
        if len(shown) == 1 and not isinstance(shown[0], str):
            result = mapped(shown[0], lambda value: "" if isinstance(value, Undefined) else value)
        else:
            result = self.joined(parts)
        return mapped(result, _stripped) if strip else result

    def joined(self, parts: list[Symbol]) -> Symbol:
        split = list(map(finite, parts))
        count = 1
        for index, part in enumerate(split):
            count *= len(part.arms) if isinstance(part, Cases) else 1
            if count > _MAX_TEXTS and isinstance(part, Cases):
                split[index], self.has_overflowed = OPAQUE, True
        return self.each(_concatenation, *split)


def finite(symbol: Symbol) -> Symbol:
    """Splits each state that has few possible values into cases."""

    def split(value: Symbol) -> Symbol:
        is_finite = isinstance(value, Reading) and value.options
        return cases([(compare("==", value, each), each) for each in value.options]) if is_finite else value

    return mapped(symbol, split)


def _is_blank(part: Symbol) -> bool:
    return all(isinstance(each, str) and not each.strip() for _, each in arms_of(part))


def _concatenation(*parts: Symbol) -> Symbol:
    texts = ["" if isinstance(each, Undefined) else str(each) if is_constant(each) else each for each in parts]
    if all(isinstance(each, str) for each in texts):
        return text if len(text := "".join(texts)) <= MAX_LENGTH else OPAQUE
    match [each for each in texts if not _is_blank(each)]:
        case [JoinedText() as names]:  # White space around entity ids means nothing.
            return names
    patterns = (re.escape(each) if isinstance(each, str) else _pattern_of(each) for each in texts)
    # One wildcard from the first unknown part to the last keeps matching linear.
    head, _, rest = "".join(patterns).partition(".*")
    return Opaque(f"{head}.*{rest.rpartition('.*')[2]}")


def _pattern_of(symbol: Symbolic | Symbol) -> str:
    return symbol.pattern if isinstance(symbol, Opaque) else ".*"


def _stripped(value: Symbol) -> Symbol:
    if isinstance(value, Opaque):
        return replace(value, pattern=re.sub(r"^(\\\s)+|(\\\s)+$", "", value.pattern))
    return value.strip() if isinstance(value, str) else value
