"""Gives an abstract path its times and amounts, by one question to Z3."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from workbench.engine.abstraction.evaluation import GENERATION, SYMBOL, Held, Trail, tree_for
from workbench.engine.abstraction.graph import AbstractState
from workbench.engine.abstraction.model import AbstractModel, ClockSet
from workbench.engine.maude.interpreter import Tree
from workbench.ir.lower.calendar import READINGS, SUN_LIMITS, USUAL_SUN, Origin
from workbench.ir.observations import TimerStarted
from workbench.model.events import DAY, WEEKDAY, WEEKDAYS
from workbench.model.expressions import Number, Value, Var, constant, number
from workbench.model.rules import Variable

_GAPS = (10, 1, Fraction(1, 1000))  # Between instants that nothing ties together, the first that fits.
_REAL = Variable(Var("hidden", "", "amount"), "number")
_WHOLE = Variable(Var("hidden", "", "amount"), "integer")


class Instant(NamedTuple):
    states: list[AbstractState]
    needs: list[dict[int, Held]]  # For each state, what its step found the variables to hold before they were written.


class Schedule(NamedTuple):
    instants: list[Instant]
    times: list[Number]
    calendar: list[tuple[Var, Value]]
    amounts: Mapping[int, Number]


def schedule(model: AbstractModel, path: Sequence[AbstractState]) -> Schedule | None:
    """Times and amounts for an abstract path, or None if none fit."""
    problem = _Problem(model)
    for state in path:
        problem.add(state)
    return problem.solved()


class _Problem:
    def __init__(self, model: AbstractModel) -> None:
        self._model = model
        self._instants: list[Instant] = []
        self._unknowns: dict[int, Variable] = {}
        self._ranges: dict[int, Variable] = {}
        self._numbers = count()
        self._renamed: dict[str, str] = {}
        self._tests: list[Tree] = []
        self._times_left: list[Tree] = []  # Of the timers that go on past an instant.
        self._times: list[Tree] = []
        self._deadlines: dict[str, Tree] = {}
        self._zeros: dict[Var, Tree] = {}  # When each clock was at zero.
        self._day: dict[str, Tree] = {}
        self._reading: dict[Origin, Tree] = {}
        self._turns: Tree = "0"

    def add(self, state: AbstractState) -> None:
        step = state.step
        if step.begins:
            self._begin(state)
        if not self._instants:
            return
        needs: dict[int, Held] = {}
        for slot, held in oldest_first(step.trail):
            if slot < 0:
                self._tests.append(tree_for(self._with_new_numbers(str(held))))
            else:
                needs[slot] = self._noted(slot, held)
        self._instants[-1].states.append(state)
        self._instants[-1].needs.append(needs)
        now = self._times[-1]
        for mark in step.marks:
            if isinstance(mark, TimerStarted) and mark.timer not in self._model.system.shared_timers:
                self._deadlines.pop(mark.timer, None)
                self._deadlines |= {} if mark.seconds is None else {mark.timer: ("sum", now, str(mark.seconds))}
            elif isinstance(mark, ClockSet):
                self._zeros[mark.clock] = ("difference", now, str(mark.value))

    def solved(self) -> Schedule | None:
        from workbench.engine.smt import UndecidableError, solve

        if not self._tests and len(self._times) < 2 and not self._unknowns:
            return Schedule(self._instants, [0] * len(self._times), [], {})
        for gap, liked, unknowns in self._attempts():
            pairs = zip(self._times, self._times[1:], strict=False)
            apart = [_at_least(later, ("sum", earlier, str(gap))) for earlier, later in pairs]
            try:
                amounts = solve(("both", "yes", "yes", *self._tests, *apart, *liked), unknowns)
            except UndecidableError:
                continue
            if amounts is not None:
                return Schedule(
                    self._instants, [_value(each, amounts) for each in self._times], self._start(amounts), amounts
                )
        return None

    def _attempts(self) -> Iterator[tuple[Number, list[Tree], dict[int, Variable]]]:
        """A gap, further tests and the ranges of the unknowns for each try, the best liked first."""
        usual = [_equal(self._day[origin], time) for origin, time in USUAL_SUN.items() if origin in self._day]
        declared = self._unknowns | self._ranges
        in_time: list[Tree] = [("positive", each) for each in self._times_left]
        # The longer a run is, the more time triggers can get in its way.
        waited = sum(each.states[0].step.elapsed or 0 for each in self._instants)
        brief = _at_least(waited + (_GAPS[0] + 1) * len(self._times), self._times[-1])
        yield _GAPS[0], [*usual, brief, *in_time], declared
        yield _GAPS[0], [*usual, *in_time], declared
        yield from ((gap, in_time, declared) for gap in _GAPS[1:])
        if declared != self._unknowns:
            yield _GAPS[-1], in_time, self._unknowns
        if in_time:  # A path may put off a timer past its end. The replay then lets it end, which often does no harm.
            yield _GAPS[1], [brief, *(("neg", ("zero", each)) for each in self._times_left)], declared

    def _begin(self, state: AbstractState) -> None:
        timing = state.timing
        # A run that began on a moment of the calendar would have missed it.
        now = self._new(_REAL) if self._times else "1" if timing.current and timing.current.anchor else "0"
        self._times.append(now)
        self._instants.append(Instant([], []))
        self._reading = {}
        # A timer that its cohort still has is not overdue, whether or not it has been cancelled since.
        running = state.parent.timing.cohorts if state.parent else ()
        for name in (name for cohort in running for name, _ in cohort.timers):
            if (deadline := self._deadlines.get(name)) is not None:
                is_due = name in timing.due or (state.step.action is not None and state.step.action.name == name)
                if is_due:
                    self._tests.append(_equal(now, deadline))
                else:
                    self._times_left.append(("difference", deadline, now))
        if timing.current and (anchor := timing.current.anchor):
            period = self._model.daytime.dials[anchor.origin].period
            turns = ("product", self._new(_WHOLE), str(period))
            self._tests.append(_equal(self._read(anchor.origin), ("sum", turns, str(anchor.position))))

    def _noted(self, slot: int, held: Held) -> Held:
        evaluator, system = self._model.evaluator, self._model.system
        var = evaluator.encoder.variables[slot]
        for origin in (origin for origin, each in self._model.daytime.slots.items() if each == slot):
            spans = self._model.daytime.spans(origin, held)
            within = (
                ("both", _at_least(self._read(origin), low), _at_least(high - 1, self._read(origin)))
                for low, high in spans
            )
            self._tests.append(("either", "no", *within))
        if var == WEEKDAY and WEEKDAY in system.sources.calendar.read:
            self._read("midnight")
            days = (WEEKDAYS.index(evaluator.encoder.read(term).data) for term in evaluator.options(slot, held))
            today = ("sum", ("sum", self._of_day("weekday", 0, 6), self._turns), ("product", self._new(_WHOLE), "7"))
            self._tests.append(("either", "no", *(_equal(today, day) for day in days)))
        if isinstance(held, str) and (symbol := SYMBOL.search(held)):
            amount = self._new(evaluator.symbol_declaration(int(symbol[1])))
            self._ranges[int(amount[1])] = system.network.declaration(
                evaluator.encoder.variables[int(symbol[1]) % GENERATION]
            )
            self._renamed[symbol[1]] = amount[1]
            if var in system.clocks:
                self._tests.append(_equal(amount, ("difference", self._times[-1], self._zeros.get(var, "0"))))
            return self._with_new_numbers(held)
        return held

    def _read(self, origin: Origin) -> Tree:
        """The calendar's variable in this instant."""
        if not self._reading:
            self._turns = self._new(_WHOLE)
            since = ("sum", self._of_day("start", 0, DAY - 1), self._times[-1])
            self._reading["midnight"] = now = ("difference", since, ("product", self._turns, str(DAY)))
            self._tests += [_at_least(now, 0), ("positive", ("difference", str(DAY), now))]
        if origin not in self._reading:
            self._reading[origin] = ("difference", self._reading["midnight"], self._of_day(origin, *SUN_LIMITS[origin]))
        return self._reading[origin]

    def _of_day(self, name: str, low: int, high: int) -> Tree:
        if name not in self._day:
            self._day[name] = self._new(Variable(_WHOLE.var, "integer", low=Fraction(low), high=Fraction(high)))
        return self._day[name]

    def _start(self, amounts: Mapping[int, Number]) -> list[tuple[Var, Value]]:
        day = {name: _value(each, amounts) for name, each in self._day.items()}
        if "start" not in day:
            return []
        values = [
            (var, number(day["start"] - day.get(origin, 0)))
            for origin, var in READINGS.items()
            if origin in (*day, "midnight")
        ]
        return values + ([(WEEKDAY, constant(WEEKDAYS[int(day["weekday"])]))] if "weekday" in day else [])

    def _new(self, declared: Variable) -> Tree:
        self._unknowns[serial := next(self._numbers)] = declared
        return "x", str(serial)

    def _with_new_numbers(self, term: str) -> str:
        return SYMBOL.sub(lambda found: f"x({self._renamed[found[1]]})", term)


def oldest_first(trail: Trail) -> Iterator[tuple[int, Held]]:
    entries: list[tuple[int, Held]] = []
    while trail:
        entries.append(trail[:2])
        trail = trail[2]
    return reversed(entries)


def _term(amount: Tree | Number) -> Tree:
    return str(amount) if isinstance(amount, int | Fraction) else amount


def _equal(left: Tree | Number, right: Tree | Number) -> Tree:
    return "zero", ("difference", _term(left), _term(right))


def _at_least(left: Tree | Number, right: Tree | Number) -> Tree:
    return "nonnegative", ("difference", _term(left), _term(right))


def _value(amount: Tree, amounts: Mapping[int, Number]) -> Number:
    return int(amount) if isinstance(amount, str) else amounts[int(amount[1])]
