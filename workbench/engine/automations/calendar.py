"""The day, cut into phases within which no rule can tell one time from another."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

from workbench.engine.automations.program import Program
from workbench.model.events import CALENDAR, DAY, SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, WEEKDAY, WEEKDAYS, At, Every
from workbench.model.expressions import Number, Value, Var, constant

CLOCK = "clock"  # The timer that runs until the next phase.
USUAL_SUN = (6 * 3600 + 1807, 18 * 3600 + 1807)  # The odd seconds keep the sun from coinciding with the clock.
SUNRISES, SUNSETS = (2 * 3600, 11 * 3600), (14 * 3600, DAY)

_CLOSE = 67  # Seconds. No usual wait is that long, so none ends just as the next moment comes.


class Phase(NamedTuple):
    sunrise: int
    sunset: int
    start: int
    weekday: int


def pulse_name(pulse: Every) -> str:
    return f"every {pulse.period} {pulse.offset}"


class Calendar:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.variables = [var for var in CALENDAR if var in program.variables]
        self.pulses = {pulse_name(each): each for each in program.events if isinstance(each, Every)}
        self._moments = [each for each in program.events if isinstance(each, At)]
        self._marks = {
            origin: self._marks_of(var, origin)
            for origin, var in (("midnight", TIME_OF_DAY), ("sunrise", SINCE_SUNRISE), ("sunset", SINCE_SUNSET))
        }
        self.has_sun = bool(self._marks["sunrise"] or self._marks["sunset"])
        self.matters = bool(self.variables or self._moments)
        self._cuts = {
            var: sorted(cuts)
            for var in self.variables
            if var not in program.watched and len(program.domains.group(var)) == 1 and (cuts := self._cuts_of(var))
        }
        self._tested: dict[Phase, dict[Var, Value]] = {}
        self._starts: dict[tuple[int, int], list[int]] = {}

    def phases(self) -> Iterator[Phase]:
        """Of days that put sunrise and sunset before, between and after the times that the rules name."""
        weekdays = range(7 if WEEKDAY in self.variables else 1)
        for (sunrise, sunset), weekday in product(self._days, weekdays):
            yield from (Phase(sunrise, sunset, start, weekday) for start in self._starts_on(sunrise, sunset))

    def phase_at(self, time: Number, sunrise: int, sunset: int, weekday: int) -> Phase:
        starts = self._starts_on(sunrise, sunset)
        return Phase(sunrise, sunset, starts[bisect_right(starts, time) - 1], weekday)

    def length(self, phase: Phase) -> int:
        return (self.following(phase).start - phase.start) % DAY or DAY

    def following(self, phase: Phase) -> Phase:
        starts = self._starts_on(phase.sunrise, phase.sunset)
        start = starts[bisect_right(starts, phase.start) % len(starts)]
        return phase._replace(start=start, weekday=(phase.weekday + (start == 0 and WEEKDAY in self.variables)) % 7)

    def values(self, phase: Phase, time: int | None = None) -> dict[Var, Value]:
        time = phase.start if time is None else time
        readings: tuple[int | str, ...] = (time, WEEKDAYS[phase.weekday], time - phase.sunrise, time - phase.sunset)
        return {var: constant(reading) for var, reading in zip(CALENDAR, readings, strict=True)}

    def tested(self, phase: Phase) -> dict[Var, Value]:
        """Times that pass the same tests get one value, so that Maude is asked once for all of them."""
        if phase not in self._tested:
            values = self._tested[phase] = self.values(phase)
            for var, cuts in self._cuts.items():
                place = bisect_right(cuts, values[var].data)
                values[var] = constant(cuts[place - 1] if place else cuts[0] - 1)
        return self._tested[phase]

    def moments(self, phase: Phase) -> list[At]:
        """The triggers that fire as the phase begins."""
        origins = {"midnight": 0, "sunrise": phase.sunrise, "sunset": phase.sunset}
        return [each for each in self._moments if (origins[each.origin] + each.seconds) % DAY == phase.start]

    def happenings(self, due: tuple[str, ...], phase: Phase) -> list[str]:
        """What the calendar's timers among those that are due set off. The phase is the one that holds afterwards."""
        program = self._program
        events: list[At | Every] = [self.pulses[timer] for timer in due if timer in self.pulses]
        ticks = []
        if CLOCK in due:
            values = self.tested(phase)
            ticks = [
                f"tick({program.encoder.index(var)},{program.encoder.value(values[var])})" for var in self.variables
            ]
            events += self.moments(phase)
        return ticks + [f"occur({program.events[each]})" for each in events]

    def _marks_of(self, var: Var, origin: str) -> set[int]:
        return self._cuts_of(var).union(each.seconds for each in self._moments if each.origin == origin)

    def _cuts_of(self, var: Var) -> set[int]:
        marks = set()
        for value in self._program.domains.constants(var):
            if value.is_number and abs(value.data) <= DAY:
                marks.add(math.ceil(value.data))
                if (var, value) in self._program.exact_moments:
                    marks.add(math.floor(value.data) + 1)
        return marks

    def _starts_on(self, sunrise: int, sunset: int) -> list[int]:
        if (sunrise, sunset) not in self._starts:
            origins = {"midnight": 0, "sunrise": sunrise, "sunset": sunset}
            times = {(origins[origin] + mark) % DAY for origin, marks in self._marks.items() for mark in marks}
            self._starts[sunrise, sunset] = sorted(times | {0})
        return self._starts[sunrise, sunset]

    @cached_property
    def _days(self) -> list[tuple[int, int]]:
        """A sunrise and a sunset for each order in which the moments can fall, the usual day first."""
        marks = self._marks
        lengths = {(rise - fall) % DAY for rise in marks["sunrise"] for fall in marks["sunset"]}
        days = []
        for rises, falls in product(self._spans("sunrise", SUNRISES), self._spans("sunset", SUNSETS)):
            for shortest, longest in _between(lengths, (falls[0] - rises[1], falls[1] - rises[0])):
                sunrise = _within(max(rises[0], falls[0] - longest), min(rises[1], falls[1] - shortest), USUAL_SUN[0])
                sunset = _within(max(falls[0], sunrise + shortest), min(falls[1], sunrise + longest), USUAL_SUN[1])
                days.append((sunrise, sunset))
        return sorted(dict.fromkeys(days + self._close_calls()), key=lambda day: day != USUAL_SUN)

    def _spans(self, origin: str, limits: tuple[int, int]) -> list[tuple[int, int]]:
        times = self._marks["midnight"] | {0, DAY}
        return _between({time - offset for time in times for offset in self._marks[origin]}, limits)

    def _close_calls(self) -> list[tuple[int, int]]:
        """Days on which a wait that begins at one moment reaches the next, because they are as close as can be."""
        marks, reach = self._marks, sum(self._program.durations)
        if reach <= _CLOSE:
            return []
        times = sorted({*marks["midnight"], *(time + DAY for time in marks["midnight"] if time < reach)})
        beside = [
            (time, time + side)
            for time, side in product(times, (-_CLOSE, _CLOSE))
            if not any(0 < (other - time) / side <= 1 for other in times)
        ]
        sunrises, sunsets = (
            [
                sun
                for moment, (time, wanted) in product(self._moments, beside)
                if moment.origin == origin
                for sun in [min(max(wanted - moment.seconds, early + _CLOSE), late - _CLOSE)]
                if min((sun + moment.seconds - time) % DAY, (time - sun - moment.seconds) % DAY) <= reach
            ]
            for origin, (early, late) in (("sunrise", SUNRISES), ("sunset", SUNSETS))
        )
        days = [(each, USUAL_SUN[1]) for each in sunrises] + [(USUAL_SUN[0], each) for each in sunsets]
        if marks["sunrise"] and marks["sunset"] and any(each.origin != "midnight" for each in self._moments):
            days += [(SUNRISES[0] + _CLOSE, SUNSETS[1] - _CLOSE), (SUNRISES[1] - _CLOSE, SUNSETS[0] + _CLOSE)]
        return days


def _between(cuts: set[int], limits: tuple[int, int]) -> list[tuple[int, int]]:
    inner = sorted({each for each in cuts if limits[0] < each < limits[1]}.union(limits))
    return [(early, late) for early, late in pairwise(inner) if late - early > 1]


def _within(early: int, late: int, usual: int) -> int:
    return usual if early < usual < late else (early + late) // 2 + 7 * (late - early > 60)
