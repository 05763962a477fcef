"""The time of a symbolic model, as registers.

Time is kept for one cohort, the one in which the fault is to happen: each of its timers has a stamp that says when it
can end, and so has the instant. The timers of all other cohorts are `foreign`, and end at any time.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Literal, TypeAlias

from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Signal
from workbench.engine.abstraction.symbolic.encoding import Alternatives, Encoding, Register
from workbench.engine.abstraction.symbolic.execution import Execution
from workbench.ir.dependencies import Action
from workbench.ir.lower.calendar import origin_of
from workbench.ir.observations import TimerStarted
from workbench.ir.time_stamps import OUTSIDE, ExactDeadline, TimeStamp, joins_of, stamp_of, stamps_in
from workbench.model.events import DAY

# An instant of another cohort; or one that waits for its root, for a root of another cohort, or for its first deadline.
Phase: TypeAlias = Literal["foreign", "root", "foreign root", "deadline"]
# A timer of the cohort whose length is not known ends together with another only by a guess.
Due: TypeAlias = TimeStamp | Literal["foreign", "unknown"]

NOW = "now"
HAS_RUN = "has run"  # The calendar comes before all else in an instant.
_PHASES: tuple[Phase, ...] = ("foreign", "root", "foreign root", "deadline")


def deadline_of(timer: str) -> Register:
    return "deadline", timer


def is_ripe(name: str) -> Register:
    """Whether the timer was started in an earlier instant, or the moment of the calendar has not yet had its turn."""
    return "ripe", name


class SymbolicTime:
    """Declares the registers, and says when each deadline can be met. The cohort begins with one of the `roots`."""

    def __init__(self, model: AbstractModel, roots: Iterable[Action], encoding: Encoding) -> None:
        roots = [each for each in roots if each in model.cone.steps]
        origins = {origin_of(each.moment) for each in roots if each.moment}
        ticks = [each for each in model.cone.steps if each.moment and origin_of(each.moment) in origins]
        self.roots = dict.fromkeys((*roots, *ticks))  # All moments of one origin are one cohort.
        self.timers = {each.name: each for each in model.cone.steps if each.timer}
        self._model = model
        self._encoding = encoding
        self._circuit = encoding.circuit
        starts = dict.fromkeys((OUTSIDE, *(stamp_of(each.moment) for each in ticks if each.moment)))
        self.guessed = [each for each in self.timers.values() if each in model.system.guessed_timers]
        starts |= {TimeStamp(each.origin, 0, None): None for each in starts if self.guessed}
        untimed = [*self.guessed, *(each for each in model.cone.steps if each.kind == "lazy")]
        self._times = stamps = stamps_in(model.system.graph, model.cone.steps, self.roots, untimed)
        for name, expiry in self.timers.items():
            exact = stamps.get(expiry, [])
            asked = (each.stamp for each in model.precision.deadlines if each.timer == name)
            pinned = [stamp for stamp in asked if any(each.covers(stamp) for each in exact)]
            own: list[Due] = [*([] if expiry.is_shared_timer else (*pinned, *exact)), *joins_of(exact)]
            if expiry.timer and expiry.timer.unknown:
                own = ["unknown"] if expiry in self.guessed else []
            starts |= dict.fromkeys(each for each in own if isinstance(each, TimeStamp))
            self._declare(deadline_of(name), ["foreign", *dict.fromkeys(own)])
        self.now = self._declare(NOW, [*_PHASES, *starts])
        self.in_cohort = self._circuit.all_of(-self.now[each] for each in _PHASES)
        self.in_instant = self._circuit.all_of(-self.now[each] for each in _PHASES[1:])
        self._stamps = list(starts)
        self._disowned = cache(self._not_of_cohort)
        self._is_open_to_guesses = cache(self._can_be_guessed)
        # When a timer of unknown length ends by itself, the time is any of its cohort's.
        vague = [each for each in starts if each.period is None]
        self._any_time = dict(zip(vague, self._circuit.one_of(len(vague), True), strict=True)) if vague else {}
        for register in (HAS_RUN, *(is_ripe(each.name) for each in model.cone.steps if each.timer or each.moment)):
            self._declare(register, [False, True])

    def start_timer(self, execution: Execution, timer: TimerStarted, path: Signal) -> None:
        if timer.timer not in self.timers:
            return
        options, times = self._encoding.value(deadline_of(timer.timer)), defaultdict(list)
        for time, where in execution.value(NOW).items():
            times[
                _deadline(options, time.later(timer.seconds or 0)) if isinstance(time, TimeStamp) else "foreign"
            ].append(where)
        self._encoding.evaluator.effort += len(self._stamps)
        deadlines = {each: self._circuit.any_of(times[each]) for each in times}
        is_shared = self.timers[timer.timer].is_shared_timer  # Its one stamp covers all its deadlines, and stays.
        is_set = self._circuit.both(path, -deadlines.pop("foreign", NO)) if is_shared else path
        execution.assign(deadline_of(timer.timer), deadlines, is_set)
        if timer.seconds == 0 or not is_shared:
            execution.assign(is_ripe(timer.timer), {timer.seconds == 0: YES}, path)

    def meeting(self, deadlines: Alternatives) -> Alternatives:
        """Where something with these deadlines can be due, by what is then known of the time of the instant."""
        both, now = self._circuit.both, self.now
        times: dict[Due, list[Signal]] = defaultdict(list)
        for deadline, where in deadlines.items():
            if deadline == "foreign":
                times[deadline] += [both(where, now[deadline])] if self._model.precision.control else []
            elif deadline == "unknown":
                for time in self._stamps:
                    times[time].append(both(both(where, now[time]), self._is_open_to_guesses(time)))
                for time, is_chosen in self._any_time.items():
                    times[time].append(both(both(where, is_chosen), now["deadline"]))
            else:
                where = both(where, self._in_its_stretch(deadline))
                times[deadline].append(both(where, now["deadline"]))
                for time in (each for each in self._stamps if each.meets(deadline)):
                    times[deadline if time.covers(deadline) else time].append(both(where, now[time]))
        self._encoding.evaluator.effort += len(deadlines) * len(self._stamps) // 2
        return {time: self._circuit.any_of(listed) for time, listed in times.items() if listed}

    def disown(self, execution: Execution, origin: str, path: Signal) -> None:
        """At a moment of the calendar, makes the timers foreign that are not of its cohort.

        Stamps of different origins never meet by themselves, so this matters only beside timers of unknown length.
        """
        for name, is_lost in self._disowned(origin).items():
            execution.assign(deadline_of(name), {"foreign": YES}, self._circuit.both(path, is_lost))

    def suits(self, task: Action) -> Signal:
        """Whether the dependency graph lets the task run at the time of the instant."""
        if not task.flag:
            return self.in_instant
        own = self._times.get(task, ())
        times = [each for each in self._stamps if any(map(each.meets, own))]
        return self._circuit.any_of(self.now[each] for each in (*times, *["foreign"] * self._model.precision.control))

    def can_outlast(self, name: str, deadline: Due) -> Signal:
        """Whether the timer can have that deadline still to come, as the instant ends."""
        timer = self.timers[name].timer
        if not (timer and timer.seconds and isinstance(deadline, TimeStamp)) or timer.is_shared:
            return YES
        past = (self.now[each] for each in self._stamps if not each.can_precede(deadline, timer.seconds))
        self._encoding.evaluator.effort += len(self._stamps) // 2
        return -self._circuit.both(self._encoding.value(is_ripe(name))[True], self._circuit.any_of(past))

    def keeps(self, deadline: ExactDeadline) -> bool:
        """Whether the deadline is told apart from the timer's others, as far as it can be."""
        name, stamp = deadline
        return self.timers[name].is_shared_timer or stamp in self._encoding.value(deadline_of(name))

    def is_running(self, name: str) -> Signal:
        timer, evaluator = self.timers[name].timer, self._encoding.evaluator
        assert timer is not None
        return self._encoding.value(evaluator.slot(timer.control)).get(evaluator.encoder.value(timer.running), NO)

    def _can_be_guessed(self, time: TimeStamp) -> Signal:
        """Whether a timer of unknown length may end at that time. With the calendar alone it does not.

        After the calendar it can be taken to end before the other timers, so one of those has its deadline still.
        """
        if time.origin == OUTSIDE.origin or time.period is None:
            return YES
        value = self._encoding.value
        no_tick = self._circuit.all_of(
            value(is_ripe(each.name))[True] for each in self._model.cone.steps if each.moment
        )
        due = (
            self._circuit.both(where, value(is_ripe(name))[True])
            for name in self.timers
            for each, where in value(deadline_of(name)).items()
            if isinstance(each, TimeStamp) and each.meets(time)
        )
        return self._circuit.any_of((no_tick, *due))

    def _not_of_cohort(self, origin: str) -> dict[str, Signal]:
        """For each timer, whether it began earlier and is not of the cohort of a moment that has this origin.

        A timer whose end is not known belongs to it only while another, whose end is, keeps that cohort going.
        """
        value, circuit = self._encoding.value, self._circuit

        def ends(name: str, is_meant: Callable[[Due], bool]) -> Signal:
            meant = (where for each, where in value(deadline_of(name)).items() if is_meant(each))
            return circuit.both(value(is_ripe(name))[True], circuit.any_of(meant))

        def is_known(due: Due) -> bool:
            return isinstance(due, TimeStamp) and due.origin == origin and due.period is not None

        def is_alien(due: Due) -> bool:
            return isinstance(due, TimeStamp) and due.origin != origin

        goes_on = circuit.any_of(ends(name, is_known) for name in self.timers)
        return {
            name: circuit.either(
                ends(name, is_alien),
                circuit.both(-goes_on, ends(name, lambda due: due != "foreign" and not is_known(due))),
            )
            for name in self.timers
        }

    def _in_its_stretch(self, stamp: TimeStamp) -> Signal:
        """Whether the reading of the stamp's own dial lies in a stretch that holds one of its times."""
        daytime = self._model.daytime
        origin = next((each for each in daytime.slots if each == stamp.origin), None)
        if origin is None or not (period := stamp.period) or DAY % period:
            return YES

        def has_one(term: str) -> bool:
            spans = daytime.spans(origin, term)
            return any(low + (stamp.offset - low) % period < high for low, high in spans)

        readings = self._encoding.value(daytime.slots[origin])
        return self._circuit.any_of(where for term, where in readings.items() if "x(" in term or has_one(term))

    def _declare(self, register: Register, domain: list[object]) -> Alternatives:
        self._encoding.first_values[register] = domain[0]
        return self._encoding.declare(register, domain)


def _deadline(options: Collection[Due], due: TimeStamp) -> Due:
    """The first option that covers the time. If none does, the true one lies in those that meet it."""
    stamps = [each for each in options if isinstance(each, TimeStamp) and each.meets(due)]
    if "unknown" in options or not stamps:
        return "unknown" if "unknown" in options else "foreign"
    widest = next(each for each in stamps if all(map(each.covers, stamps)))
    return next((each for each in stamps if each.covers(due)), widest)
