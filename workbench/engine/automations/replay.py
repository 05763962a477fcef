"""Plays a scenario through Maude, with exact times, and says what happens."""

import math
from fractions import Fraction

from workbench.engine.automations.calendar import CLOCK, USUAL_SUN, Calendar
from workbench.engine.automations.program import Program, joined
from workbench.engine.automations.schedule import CHOICE, timer_variable
from workbench.engine.automations.stepper import Outcome, Stepper, rule_number
from workbench.engine.automations.wording import Wording
from workbench.language.printing import show_number
from workbench.model.events import CALENDAR, DAY, SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, WEEKDAY, WEEKDAYS
from workbench.model.expressions import UNSET, Number, Value, Var, constant
from workbench.model.traces import Move, Scenario, Trace, TraceStep
from workbench.workers.jobs import WorkerError

MAX_MOVES = 200_000


class Player:
    def __init__(self, program: Program, goal: str, start: dict[Var, Value], armed: list[int]) -> None:
        self.program = program
        self.stepper = Stepper(program, goal, MAX_MOVES)
        self.calendar = calendar = Calendar(program)
        self.wording = Wording(program)
        self.now: Number = 0
        self._midnight = -(_amount(start.get(TIME_OF_DAY), 12 * 3600) % DAY)
        sunrise, sunset = (
            int(-self._midnight - _amount(start.get(var), -self._midnight - usual))
            for var, usual in zip((SINCE_SUNRISE, SINCE_SUNSET), USUAL_SUN, strict=True)
        )
        weekday = next((index for index, day in enumerate(WEEKDAYS) if start.get(WEEKDAY) == constant(day)), 0)
        self.phase = calendar.phase_at(-self._midnight, sunrise, sunset, weekday)
        self.deadlines: dict[str, Number] = {
            name: _amount(
                start.get(timer_variable(name, program)), (each.offset + self._midnight) % each.period or each.period
            )
            for name, each in calendar.pulses.items()
        }
        if calendar.matters:
            self.deadlines[CLOCK] = self.phase.start + calendar.length(self.phase) + self._midnight
        values = {var: start.get(var, UNSET) for var in program.variables} | calendar.tested(self.phase)
        self.outcome = self.stepper.initial(values, armed)
        self._shown: dict[Var, Value] = {}
        self.steps: list[TraceStep] = []
        self._record(None, self.wording.opening(self._time_of_day() if calendar.matters else None))

    @property
    def moves(self) -> tuple[str, ...]:
        return self.outcome.report.urgent + self.outcome.report.optional

    def trace(self, scenario: Scenario, cycle_start: int | None = None, ending: str = "") -> Trace:
        return Trace(scenario, tuple(self.steps), cycle_start, ending)

    def play(self, move: Move) -> None:
        """Raises WorkerError if the move cannot be made."""
        given = dict(move.values)
        if move.kind == "fire":
            rule = self.program.numbers.get(move.fired[0].id) if move.fired else None
            own = [each for each in self.moves if rule_number(each) == rule][int(_amount(given.get(CHOICE), 0)) :]
            if not own:
                raise WorkerError("bad_input", "The rule is not about to run.")
            self._advance(own[0], given)
            self._record(move, self.wording.firing(own[0], self.outcome))
        elif self.outcome.report.urgent:
            raise WorkerError("bad_input", "The rules that were woken must run first.")
        elif move.kind == "delay":
            self._wait(move, given)
        else:
            self._input(move, given)

    def _input(self, move: Move, given: dict[Var, Value]) -> None:
        program, store = self.program, self.stepper.store(self.outcome.state)
        changes = [
            (var, value) for var, value in move.values if var in store and var not in CALENDAR and store[var] != value
        ]
        happenings = [f"change({program.encoder.index(var)},{program.value(var, value)})" for var, value in changes]
        happenings += [f"occur({program.events[move.event]})"] if move.event in program.events else []
        self._advance(f"instant({joined('together', happenings, 'nothing')})", given)
        self._record(move, self.wording.stimulus(move.event, changes, self.outcome))

    def _wait(self, move: Move, given: dict[Var, Value]) -> None:
        calendar, running = self.calendar, self.outcome.report.timers
        self.now += move.delay
        due = tuple(
            each for each in dict.fromkeys((*self.deadlines, *running)) if timer_variable(each, self.program) in given
        )
        if any(self.deadlines.get(each, self.now) < self.now for each in running) or any(
            self.deadlines.get(each, self.now) != self.now for each in due
        ):
            raise WorkerError("bad_input", "The delay does not fit the timers that are running.")
        if CLOCK in due:
            self.phase = calendar.following(self.phase)
            self.deadlines[CLOCK] = self.now + calendar.length(self.phase)
        self.deadlines |= {name: self.now + calendar.pulses[name].period for name in due if name in calendar.pulses}
        expiries = [f"expire({each})" for each in due if each in running]
        self._advance(
            f"instant({joined('together', calendar.happenings(due, self.phase) + expiries, 'nothing')})", given
        )
        told = self.wording.expiries(due, self._time_of_day(), calendar.moments(self.phase))
        passing = f"{show_number(move.delay)} s pass{'es' * (move.delay == 1)}"
        self._record(move, "; ".join([passing] * bool(move.delay or not told) + told))

    def _advance(self, move: str, guesses: dict[Var, Value]) -> None:
        outcome: Outcome | None = self.stepper.outcome(self.outcome.state, move, guesses)
        if outcome is None:
            raise WorkerError("bad_input", "The step is not possible here.")
        self.outcome = outcome
        started = dict(outcome.report.started)
        self.deadlines = {
            name: at
            for name, at in self.deadlines.items()
            if name not in started and ("(" not in name or name in outcome.report.timers)
        }
        self.deadlines |= {
            name: self.now + each[0]
            for name, each in started.items()
            if each and each[0] == each[1] and name in outcome.report.timers
        }

    def _time_of_day(self) -> int:
        return math.floor(self.now - self._midnight) % DAY

    def _record(self, move: Move | None, text: str) -> None:
        values = self.stepper.store(self.outcome.state)
        clock = self.calendar.values(self.phase, self._time_of_day())
        values |= {var: clock[var] for var in self.calendar.variables}
        changes = tuple(
            (var, value) for var, value in values.items() if self._shown.get(var) != value and var.scope != "hidden"
        )
        self._shown = values
        self.steps.append(TraceStep(move, text, changes, time=Fraction(self.now)))


def _amount(value: Value | None, default: Number) -> Number:
    amount: Number = value.data if value and value.is_number else default
    return amount
