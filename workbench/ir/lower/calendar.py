"""The time of day, the weekday and the sun, as clocks that go round and tick at each moment that some rule can tell."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from workbench.ir.commands import Command, unsupported
from workbench.ir.constant_folding import guarded
from workbench.ir.lower.symbols import Symbols
from workbench.ir.lower.triggers import Watchers
from workbench.ir.observations import Did
from workbench.ir.tasks import ZERO
from workbench.language.printing import show, show_time_of_day, show_trigger
from workbench.model.events import CALENDAR, DAY, SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, WEEKDAY, WEEKDAYS, At, Every
from workbench.model.expressions import (
    MIRRORED,
    And,
    Arithmetic,
    Compare,
    Expr,
    Not,
    Number,
    Or,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    number,
    variables_in,
    walk,
)
from workbench.model.plain import PlainStep, branch
from workbench.model.rules import Variable
from workbench.model.steps import Write

Origin: TypeAlias = Literal["midnight", "sunrise", "sunset"]

NOON = 12 * 3600
READINGS: dict[Origin, Var] = {"midnight": TIME_OF_DAY, "sunrise": SINCE_SUNRISE, "sunset": SINCE_SUNSET}
# The times of day between which the sun rises and sets, and those that a simulation takes.
SUN_LIMITS: dict[Origin, tuple[int, int]] = {"sunrise": (1, NOON - 1), "sunset": (NOON + 1, DAY - 1)}
USUAL_SUN: dict[Origin, int] = {"sunrise": 6 * 3600 + 1807, "sunset": 18 * 3600 + 1807}

_TIMES = frozenset(READINGS.values())
_CALENDAR = frozenset(CALENDAR)
_MOST_PHASES = 1500


def with_phase_tests(node: Expr) -> Expr:
    """The expression with each test of a time against a constant in its simplest form, and other uses unknown."""
    if isinstance(node, And | Or):
        return type(node)(tuple(map(with_phase_tests, node.operands)))
    if isinstance(node, Not):
        return Not(with_phase_tests(node.operand))
    if isinstance(node, Value) or _TIMES.isdisjoint(variables_in(node)):
        return node
    return (_phase_test(node) if isinstance(node, Compare) else None) or Unknown(show(node))


def _phase_test(test: Compare) -> Compare | None:
    if isinstance(test.left, Value):
        return None if isinstance(test.right, Value) else _phase_test(_mirrored(test))
    match test.left, test.right:
        case Var(), Value():
            return test
        case Arithmetic("+" | "-" as sign, inner, Value() as shift), Value() as bound:
            if shift.is_number and bound.is_number:
                moved = bound.data - shift.data if sign == "+" else bound.data + shift.data
                return _phase_test(Compare(test.operator, inner, number(moved)))
    return None


def _mirrored(test: Compare) -> Compare:
    return Compare(MIRRORED[test.operator], test.right, test.left)


def cuts_in(expressions: Iterable[Expr]) -> dict[Var, set[int]]:
    """For each variable of the calendar that is read, the whole seconds at which a test of it changes."""
    cuts: dict[Var, set[int]] = {}
    # Most read no time, and a trigger's test is one object after every write that it hears.
    distinct = {id(each): each for each in expressions}.values()
    for expression in (each for each in distinct if not _CALENDAR.isdisjoint(variables_in(each))):
        uses = 0
        for node in walk(expression):
            if isinstance(node, Var) and node in CALENDAR:
                cuts.setdefault(node, set())
                uses += node != WEEKDAY
            elif isinstance(node, Compare) and node.operator == "differs" and node.right in _TIMES:
                uses -= isinstance(node.left, Var) and node.left.scope == "state"  # Has the phase changed?
            elif isinstance(node, Compare) and (test := _phase_test(node)) and test.left in _TIMES:
                assert isinstance(test.left, Var) and isinstance(test.right, Value)
                uses -= 1
                if test.right.is_number:
                    marks = cuts.setdefault(test.left, set())
                    marks.update([] if test.operator in (">", "<=") else [math.ceil(test.right.data)])
                    marks.update([] if test.operator in (">=", "<") else [math.floor(test.right.data) + 1])
        if uses:
            raise unsupported(f"Beside rules with events, {show(expression)} can compare a time only with a constant.")
    return cuts


def moment_period(moment: At | Every) -> int:
    """After how long it comes again, at the same place in the day. A pattern starts anew at midnight."""
    return moment.period if isinstance(moment, Every) and DAY % moment.period == 0 else DAY


def positions_of(moment: At | Every, period: int) -> Sequence[int]:
    """When it comes, counted from its origin."""
    if isinstance(moment, Every):
        return range(moment.offset % moment.period, period, moment.period)
    return [moment.seconds % DAY]


def origin_of(moment: At | Every) -> Origin:
    return moment.origin if isinstance(moment, At) else "midnight"


class Dial(NamedTuple):
    """A clock that goes round once in its period, from its origin."""

    origin: Origin
    period: int
    marks: list[int]  # Where it ticks, in order, from 0.
    moments: list[At | Every]

    def phase_at(self, position: Number) -> int:
        return self.marks[bisect_right(self.marks, position) - 1]

    def end_of(self, phase: int) -> int:
        following = bisect_right(self.marks, phase)
        return self.marks[following] if following < len(self.marks) else self.period

    def due_at(self, position: int) -> list[At | Every]:
        return [each for each in self.moments if position in positions_of(each, self.period)]


def dials_for(moments: Iterable[At | Every], cuts: Mapping[Var, Iterable[int]]) -> dict[Origin, Dial]:
    moments = list(moments)
    dials: dict[Origin, Dial] = {}
    for origin, reading in reversed(READINGS.items()):
        own = [each for each in moments if origin_of(each) == origin]
        if own or reading in cuts or (origin == "midnight" and (dials or cuts)):
            period = DAY if dials or cuts else math.lcm(*map(moment_period, own))
            lowest = 0 if origin == "midnight" else -DAY
            marks = {0, *(cut % DAY for cut in cuts.get(reading, ()) if lowest < cut < DAY)}
            marks.update(*(positions_of(each, period) for each in own))
            dials[origin] = Dial(origin, period, sorted(marks), own)
    return dict(reversed(dials.items()))


class Calendar:
    """The clocks and variables for the time of day, the weekday and the sun.

    Between two ticks each variable of the calendar holds the value that it had at the earlier one.
    """

    def __init__(self, symbols: Symbols, watchers: Watchers, cuts: Mapping[Var, Iterable[int]]) -> None:
        self.dials = dials_for(watchers.by_moment, cuts)
        self.read = [var for var in CALENDAR if var in cuts]
        self.clocks = {origin: symbols.clock(f"time since {origin}", free_start=True) for origin in self.dials}
        self.phases = {origin: symbols.control("calendar", origin, 0, DAY) for origin in self.dials}
        self._symbols = symbols
        self._watchers = watchers
        self._ticks: dict[tuple[Origin, int], Command] = {}
        self._invariants: dict[tuple[Origin, int], Command] = {}
        self._first_day = symbols.choice("first weekday")
        symbols.declarations[self._first_day] = Variable(self._first_day, "enumeration", WEEKDAYS, initial=_MONDAY)

    def invariant(self, origin: Origin, phase: int) -> Command:
        if (origin, phase) not in self._invariants:
            end = number(self.dials[origin].end_of(phase))
            self._invariants[origin, phase] = Command("test", Compare("<=", self.clocks[origin], end))
        return self._invariants[origin, phase]

    def tick(self, origin: Origin, phase: int) -> Command:
        """The command that ends the phase."""
        if (origin, phase) not in self._ticks:
            dial, clock = self.dials[origin], self.clocks[origin]
            end = dial.end_of(phase)
            position = end % dial.period
            steps: list[PlainStep] = [Did(self._told(dial, position)), Write(self.phases[origin], number(position))]
            steps += [] if position else [Write(clock, ZERO)]
            steps += self._watchers.at_once(self._readings(origin, position))
            steps += [step for moment in dial.due_at(position) for step in self._watchers.moment(moment)]
            guard = Compare("==", clock, number(end))
            self._ticks[origin, phase] = Command("transition", guard, self._symbols.tidied(steps), event=origin)
        return self._ticks[origin, phase]

    @cached_property
    def start(self) -> Command:
        """The command that starts the calendar at any time of any day."""
        tests: list[Expr] = []
        steps: list[PlainStep] = [Write(WEEKDAY, self._first_day)] if WEEKDAY in self.read else []
        for origin, dial in self.dials.items():
            if len(dial.marks) > _MOST_PHASES:
                raise unsupported(f"The time triggers cut the day into more than {_MOST_PHASES:,} pieces.")
            clock, phase, reading = self.clocks[origin], self.phases[origin], READINGS[origin]
            tests += [Compare(">=", clock, ZERO), Compare("<", clock, number(dial.period))]
            steps += self._located(origin, dial.marks)
            steps += [Write(reading, phase)] if reading in self.read else []
            if origin != "midnight":
                gap, (early, late) = Arithmetic("-", self.clocks["midnight"], clock), SUN_LIMITS[origin]
                tests.append(any_of(_between(gap, early - shift, late - shift) for shift in (0, DAY)))
                steps += guarded(Compare("<", gap, ZERO), self._day_earlier(reading))
        return Command("transition", all_of(tests), steps)

    @property
    def first_steps(self) -> list[PlainStep]:
        """Steps that name all the variables of the start, without working out its phases."""
        steps: list[PlainStep] = [Write(WEEKDAY, self._first_day)] if WEEKDAY in self.read else []
        return steps + [Write(var, ZERO) for var in self.read if var != WEEKDAY]

    def values_at_start(self, given: Mapping[Var, Value]) -> dict[Var, Value]:
        """The state of the calendar that fits what a scenario says of its clocks or its variables."""

        def amount(*variables: Var | None) -> Number | None:
            return next((given[var].data for var in variables if var and var in given and given[var].is_number), None)

        now = amount(self.clocks.get("midnight"), TIME_OF_DAY)
        now = NOON if now is None else now % DAY
        day = given.get(self._first_day) or given.get(WEEKDAY)
        values = {WEEKDAY: day if day and day.data in WEEKDAYS else _MONDAY}
        for origin, dial in self.dials.items():
            since = now if origin == "midnight" else amount(self.clocks[origin], READINGS[origin])
            position = (now - USUAL_SUN[origin] if since is None else since) % dial.period
            phase = dial.phase_at(position)
            values[self.clocks[origin]], values[self.phases[origin]] = number(position), number(phase)
            values[READINGS[origin]] = number(phase - DAY * (origin != "midnight" and position > now))
        return values

    def time_until(self, moment: At | Every, state: Mapping[Var, Value]) -> Number:
        """How long it is from a state of the calendar to the next time that the moment comes."""
        period, position = moment_period(moment), state[self.clocks[origin_of(moment)]].data
        wait: Number = min((each - position) % period for each in positions_of(moment, period))
        return wait

    def readings(self, clocks: Mapping[Origin, Number]) -> dict[Var, Value]:
        """The times to the second, for a timeline."""
        now = clocks.get("midnight", 0) % DAY
        times = {READINGS[origin]: at % DAY - DAY * (at % DAY > now) for origin, at in clocks.items()}
        return {var: number(math.floor(at)) for var, at in times.items() if var in self.read}

    def _readings(self, origin: Origin, position: int) -> list[PlainStep]:
        reading = READINGS[origin]
        steps: list[PlainStep] = [Write(reading, number(position))] if reading in self.read else []
        if origin != "midnight":
            is_yet_to_come = Compare("<", reading, ZERO)
            earlier = [Write(reading, number(position - DAY))]
            return [branch(is_yet_to_come, earlier, steps)] if steps and position else steps
        if position:
            return steps
        steps += [step for sun in (SINCE_SUNRISE, SINCE_SUNSET) for step in self._day_earlier(sun)]
        return steps + (next_weekday() if WEEKDAY in self.read else [])

    def _day_earlier(self, reading: Var) -> list[PlainStep]:
        return [Write(reading, Arithmetic("-", reading, number(DAY)))] if reading in self.read else []

    def _located(self, origin: Origin, marks: Sequence[int]) -> list[PlainStep]:
        if len(marks) == 1:
            return [Write(self.phases[origin], number(marks[0]))]
        middle = len(marks) // 2
        is_early = Compare("<", self.clocks[origin], number(marks[middle]))
        return [branch(is_early, self._located(origin, marks[:middle]), self._located(origin, marks[middle:]))]

    @staticmethod
    def _told(dial: Dial, position: int) -> str:
        if dial.origin != "midnight":
            return f"it is {show_trigger(At(position - DAY * (position > DAY // 2), dial.origin))}"
        return f"it is {show_time_of_day(position)}" if dial.period == DAY else "a time pattern comes round"


_MONDAY = constant(WEEKDAYS[0])


def next_weekday() -> list[PlainStep]:
    steps: list[PlainStep] = [Write(WEEKDAY, _MONDAY)]
    for today, tomorrow in pairwise(WEEKDAYS):
        steps = [branch(Compare("==", WEEKDAY, constant(today)), [Write(WEEKDAY, constant(tomorrow))], steps)]
    return steps


def _between(amount: Expr, low: int, high: int) -> Expr:
    return all_of([Compare(">=", amount, number(low)), Compare("<=", amount, number(high))])
